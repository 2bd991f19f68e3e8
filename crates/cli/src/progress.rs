//! The progress bar, and Ctrl-C.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::SIGINT;
use tallyboost::{Interrupt, Job};

use crate::report;
use crate::terminal::{Console, plain};

/// The exit status after Ctrl-C, as shells have it.
pub const INTERRUPTED: u8 = 130;
/// The bar's text is renewed after this many times as long as it last took to compute.
const IDLE_FACTOR: u32 = 100;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// The end of a command that Ctrl-C cut short, after it has reported what it had.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Describes a job, runs its search if it has one, and starts to follow its rounds from `done` on.
/// Until then there is no model to keep, so Ctrl-C simply ends the process.
pub fn get_ready(console: Console, job: &mut Job, done: usize) -> Result<Watch> {
    if !job.needs_tuning() {
        let watch = Watch::start(console, done, job.params().rounds)?;
        report::describe(console, job);
        return Ok(watch);
    }
    report::describe(console, job);
    let mut trials = 0;
    job.tune(&Interrupt::default(), |trial| {
        trials += 1;
        report::trial(console, trials, trial);
    })?;
    let watch = Watch::start(console, done, job.params().rounds)?;
    job.search().into_iter().for_each(|search| report::search(console, search));
    Ok(watch)
}

/// Follows a run of rounds. The first Ctrl-C ends it after the round, and a second ends the process.
pub struct Watch {
    bar: ProgressBar,
    next_message: Instant,
    interrupted: Arc<AtomicBool>,
}

impl Watch {
    fn start(console: Console, done: usize, rounds: usize) -> Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_shutdown(
            SIGINT,
            INTERRUPTED.into(),
            Arc::clone(&interrupted),
        )?;
        signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;

        let bar =
            if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(rounds as u64) };
        let style =
            ProgressStyle::with_template("{bar:24} round {pos}/{len}, {eta} left  {wide_msg}")?;
        let bar =
            bar.with_style(style).with_position(done as u64).with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        Ok(Self { bar, next_message: Instant::now(), interrupted })
    }

    /// Notes a round. `message` may be costly: it is called only for a bar that shows, and seldom.
    pub fn round(&mut self, rounds: usize, message: impl FnOnce() -> String) -> ControlFlow<()> {
        let started = Instant::now();
        if !self.bar.is_hidden() && started >= self.next_message {
            self.bar.set_message(plain(&message()));
            self.next_message = started + SHORTEST_PAUSE.max(started.elapsed() * IDLE_FACTOR);
        }
        self.bar.set_position(rounds as u64);
        if self.interrupted.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Clears the bar, and says whether Ctrl-C was pressed.
    pub fn finish(self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
