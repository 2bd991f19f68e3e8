//! Short parallel steps in the current rayon pool, by threads that stay awake between them.
//!
//! A tree on a small table is some fifteen steps of tens of microseconds. Rayon's threads fall asleep
//! in such gaps, and waking one takes as long as a step. Work is also always halved in the same places,
//! so that a thread finds its rows in its own cache.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rayon::Yield;

/// A thread that has found no work for this long leaves the waiting to rayon, and so sleeps.
const PATIENCE: Duration = Duration::from_micros(150);
/// The longest that a thread stays for more steps, since it may have put work of its own aside.
const LONGEST_STAY: Duration = Duration::from_millis(2);
/// Fewer rows than this, some microseconds of work, do not repay another thread.
const MIN_ROWS: usize = 1 << 12;
/// A few bytes for each of so many rows fit the second-level cache.
const MAX_ROWS: usize = 1 << 16;

thread_local! {
    static IS_WAITING: Cell<bool> = const { Cell::new(false) };
}

/// The rows in each task of a pass over so many: an equal share for each thread, and a multiple of 64.
pub fn rows_per_task(rows: usize) -> usize {
    let fewest = rows.div_ceil(MAX_ROWS).max(1);
    let even = fewest.next_multiple_of(rayon::current_num_threads());
    rows.div_ceil(even.min(rows / MIN_ROWS).max(fewest)).max(1).next_multiple_of(64)
}

/// What `work` makes of each item, in order. Each is a task.
///
/// ```
/// assert_eq!(hist_kernels::tasks::map(1..4, |n| n * n), [1, 4, 9]);
/// ```
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if rayon::current_num_threads() == 1 {
        return items.into_iter().map(work).collect();
    }
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    by_halves(&mut slots, &|(item, result)| *result = item.take().map(&work));
    slots.into_iter().filter_map(|(_, result)| result).collect()
}

fn by_halves<T: Send>(slots: &mut [T], work: &(dyn Fn(&mut T) + Sync)) {
    if slots.len() <= 1 {
        return slots.iter_mut().for_each(work);
    }
    let (front, back) = slots.split_at_mut(slots.len() / 2);
    join(&mut || by_halves(front, work), &mut || by_halves(back, work));
}

/// Does `front` on this thread, and `back` on any that is free.
pub(crate) fn join(front: &mut (dyn FnMut() + Send), back: &mut (dyn FnMut() + Send)) {
    let (is_taken, is_done) = (AtomicBool::new(false), AtomicBool::new(false));
    rayon::join_context(
        |_| {
            front();
            if is_taken.load(Ordering::Relaxed) {
                help_until(|| is_done.load(Ordering::Relaxed));
            }
        },
        |context| {
            is_taken.store(true, Ordering::Relaxed);
            back();
            if context.migrated() && !IS_WAITING.get() {
                stay_for_more();
            }
            is_done.store(true, Ordering::Relaxed);
        },
    );
}

/// Keeps this thread awake once its present task has ended.
fn stay_for_more() {
    let thread = rayon::current_thread_index();
    rayon::spawn(move || {
        if rayon::current_thread_index() == thread && !IS_WAITING.get() {
            let began = Instant::now();
            help_until(|| began.elapsed() > LONGEST_STAY);
        }
    });
}

/// Does the pool's other tasks until `is_over`, or until there have been none for a while.
fn help_until(is_over: impl Fn() -> bool) {
    let was_waiting = IS_WAITING.replace(true);
    let mut idle_since = Instant::now();
    while !is_over() && idle_since.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(Yield::Executed) => idle_since = Instant::now(),
            _ => std::thread::yield_now(),
        }
    }
    IS_WAITING.set(was_waiting);
}
