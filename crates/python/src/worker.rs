//! Runs work on a pool of threads while the calling thread, without the interpreter lock, waits.
//!
//! The work owns all that it uses. So after Ctrl-C the caller returns at once, whatever the work is
//! doing, and the work ends by itself at its next look at the [`Interrupt`]. Python code only ever
//! runs on the calling thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tallyboost::{Interrupt, Threads};

use crate::errors::raise;

/// How often the waiting thread looks for signals.
const PATIENCE: Duration = Duration::from_millis(50);
/// The most idle pools to keep.
const IDLE_POOLS: usize = 8;

/// Idle pools, each with the process that started it and what decided its size. A call has a
/// pool to itself, so that calls from several threads, or from a callback, never wait on each other.
/// It is locked only under the interpreter lock, and so is never locked in a forked child.
static IDLE: Mutex<Vec<(Key, Threads)>> = Mutex::new(Vec::new());

type Key = (u32, usize, Option<usize>);

type Call = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// The work's way to have Python called on the calling thread. `None` says that the work has ended.
#[derive(Clone)]
pub struct CallbackChannel {
    calls: Sender<Option<Call>>,
    pub interrupt: Interrupt,
}

impl CallbackChannel {
    /// Runs `call` on the calling thread. If that raises, so does [`run`], and this gives `None`.
    pub fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Option<T> {
        let (reply, answer) = mpsc::channel();
        self.calls.send(Some(Box::new(move |py| call(py).map(|it| _ = reply.send(it))))).ok()?;
        answer.recv().ok()
    }
}

/// Does `work` on `threads` threads, or for 0 on all that are available.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(CallbackChannel) -> tallyboost::Result<T> + Send + 'static,
) -> PyResult<T> {
    run_watched(py, threads, &|| Ok(()), work)
}

/// As [`run`], and calls `watch` whenever it looks for signals.
pub fn run_watched<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    watch: &dyn Fn() -> PyResult<()>,
    work: impl FnOnce(CallbackChannel) -> tallyboost::Result<T> + Send + 'static,
) -> PyResult<T> {
    let key = (std::process::id(), threads, Threads::limit());
    let pool = take_idle(key).map_or_else(|| Threads::new(threads).map_err(raise), Ok)?;
    let (calls, mut inbox) = mpsc::channel();
    let (finish, outcome) = mpsc::channel();
    let interrupt = Interrupt::default();
    let channel = CallbackChannel { calls: calls.clone(), interrupt: interrupt.clone() };
    pool.spawn(move || {
        _ = finish.send(catch_unwind(AssertUnwindSafe(|| work(channel))));
        _ = calls.send(None);
    });
    let mut looked = Instant::now();
    loop {
        let inbox = &mut inbox;
        let served = match py.detach(move || inbox.recv_timeout(PATIENCE)) {
            Ok(None) => break,
            Ok(Some(call)) => call(py),
            Err(_) => Ok(()),
        };
        served.inspect_err(|_| interrupt.raise())?;
        if looked.elapsed() >= PATIENCE {
            py.check_signals().and_then(|()| watch()).inspect_err(|_| interrupt.raise())?;
            looked = Instant::now();
        }
    }
    if let Ok(mut idle) = IDLE.try_lock() {
        idle.insert(0, (key, pool));
        idle.truncate(IDLE_POOLS);
    }
    let outcome = outcome.recv().expect("the outcome is sent before the end is");
    outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(raise)
}

fn take_idle(key: Key) -> Option<Threads> {
    let mut idle = IDLE.try_lock().ok()?;
    // A parent's pool has no threads here, and even dropping it could wait on one of their locks.
    idle.extract_if(.., |((process, ..), _)| *process != key.0).for_each(std::mem::forget);
    let found = idle.iter().position(|(other, _)| *other == key)?;
    Some(idle.remove(found).1)
}
