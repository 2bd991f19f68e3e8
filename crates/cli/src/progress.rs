//! The line of progress.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use tallyboost::{Activity, Interrupt, Job, Monitor};

use crate::report;
use crate::terminal::{Console, plain};

/// The scores are renewed after this many times as long as they last took to compute.
const IDLE_FACTOR: u32 = 100;
/// How often the line is drawn, whether or not a round has ended.
const TICK: Duration = Duration::from_millis(100);
const BAR_WIDTH: usize = 12;

/// Describes a job, runs its search if it has one, and starts to follow its rounds from `done` on.
pub fn get_ready(console: Console, job: &mut Job, done: usize) -> Result<Watch> {
    report::describe(console, job);
    let (watch, mut trials) = (Watch::start(console, job)?, report::TrialLog::default());
    job.tune(&Interrupt::default(), |trial| watch.aside(|| trials.note(console, trial)))?;
    watch.aside(|| job.search().into_iter().for_each(|search| report::search(console, search)));
    watch.bar.set_length(job.params().rounds as u64);
    watch.bar.set_position(done as u64);
    watch.bar.reset_eta();
    Ok(watch)
}

/// Shows what a job is doing, if standard error is a terminal. Dropping it clears the line.
pub struct Watch {
    /// It counts the main rounds, for the time that is left.
    bar: ProgressBar,
    scores: Arc<Mutex<String>>,
    next_scores: Instant,
}

impl Watch {
    fn start(console: Console, job: &mut Job) -> Result<Self> {
        let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let bar = bar.with_style(ProgressStyle::with_template("{elapsed_precise} {wide_msg}")?);
        let watch = Self { bar, scores: Arc::default(), next_scores: Instant::now() };
        if !watch.bar.is_hidden() {
            let monitor = Monitor::default();
            job.report_to(monitor.clone());
            let (bar, scores) = (watch.bar.clone(), Arc::clone(&watch.scores));
            // A job can do without its line.
            _ = thread::Builder::new().spawn(move || keep_drawing(&bar, &monitor, &scores));
        }
        Ok(watch)
    }

    /// Takes the line out of the way of what `write` has to say.
    pub fn aside(&self, write: impl FnOnce()) {
        self.bar.suspend(write);
    }

    /// Notes a round. `scores` may be costly: it is called only for a line that shows, and seldom.
    pub fn round(&mut self, rounds: usize, scores: impl FnOnce() -> String) {
        let started = Instant::now();
        if !self.bar.is_hidden() && started >= self.next_scores {
            let scores = plain(&scores());
            *self.scores.lock().unwrap_or_else(PoisonError::into_inner) = scores;
            self.next_scores = started + TICK.max(started.elapsed() * IDLE_FACTOR);
        }
        self.bar.set_position(rounds as u64);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn keep_drawing(bar: &ProgressBar, monitor: &Monitor, scores: &Mutex<String>) {
    while !bar.is_finished() {
        let scores = scores.lock().unwrap_or_else(PoisonError::into_inner).clone();
        bar.set_message(line(&monitor.activity(), bar.eta(), &scores));
        thread::sleep(TICK);
    }
}

fn line(activity: &Activity, left: Duration, scores: &str) -> String {
    let bar = |rounds: usize, planned: usize| {
        let full = "█".repeat((BAR_WIDTH * rounds).checked_div(planned).unwrap_or(0));
        format!("{full:░<BAR_WIDTH$}")
    };
    match *activity {
        Activity::Training { rounds, planned } => {
            let left = indicatif::HumanDuration(left);
            format!("{} round {rounds}/{planned}, {left:#} left  {scores}", bar(rounds, planned))
        }
        Activity::Member { rounds, planned, .. } | Activity::Fallback { rounds, planned, .. } => {
            format!("{} {activity}", bar(rounds, planned))
        }
        _ => activity.to_string(),
    }
}
