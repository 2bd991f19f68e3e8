//! The progress bar.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tallyboost::{Interrupt, Job};

use crate::report;
use crate::terminal::{Console, plain};

/// The bar's text is renewed after this many times as long as it last took to compute.
const IDLE_FACTOR: u32 = 100;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// Describes a job, runs its search if it has one, and starts to follow its rounds from `done` on.
pub fn get_ready(console: Console, job: &mut Job, done: usize) -> Result<Watch> {
    report::describe(console, job);
    let mut trials = 0;
    job.tune(&Interrupt::default(), |trial| {
        trials += 1;
        report::trial(console, trials, trial);
    })?;
    job.search().into_iter().for_each(|search| report::search(console, search));
    Watch::start(console, done, job.params().rounds)
}

/// Follows a run of rounds. Dropping it clears the bar.
pub struct Watch {
    bar: ProgressBar,
    next_message: Instant,
}

impl Watch {
    fn start(console: Console, done: usize, rounds: usize) -> Result<Self> {
        let bar =
            if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(rounds as u64) };
        let style =
            ProgressStyle::with_template("{bar:24} round {pos}/{len}, {eta} left  {wide_msg}")?;
        let bar =
            bar.with_style(style).with_position(done as u64).with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        Ok(Self { bar, next_message: Instant::now() })
    }

    /// Notes a round. `message` may be costly: it is called only for a bar that shows, and seldom.
    pub fn round(&mut self, rounds: usize, message: impl FnOnce() -> String) {
        let started = Instant::now();
        if !self.bar.is_hidden() && started >= self.next_message {
            self.bar.set_message(plain(&message()));
            self.next_message = started + SHORTEST_PAUSE.max(started.elapsed() * IDLE_FACTOR);
        }
        self.bar.set_position(rounds as u64);
    }
}
