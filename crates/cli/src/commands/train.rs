//! `tallyboost train`

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tallyboost::{Error, Job, Kept, Model, ModelFormat, Progress, Trained};

use crate::args::{JobFiles, ReadArgs, RecipeArgs, StorageArgs};
use crate::invocation::Invocation;
use crate::progress::{Watch, get_ready};
use crate::signals::{self, Hold, Interrupted};
use crate::terminal::{Console, Reported, print, print_json};
use crate::{paths, report};

#[derive(clap::Args)]
pub struct Args {
    /// The file to learn from, a folder of such files, or - for standard input
    data: PathBuf,
    /// Where to save the model; a name that ends in .json gives the JSON form
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// A file to score after every round; early stopping follows the last (repeatable)
    #[arg(long, value_name = "FILE")]
    valid: Vec<PathBuf>,
    /// Validate on this share of the rows, such as 0.2, instead of training on it
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    holdout: Option<f64>,
    /// Set this share of the rows aside, such as 0.2, to calibrate probabilities or `predict --interval` on
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    calibrate: Option<f64>,
    /// Go on from a model or checkpoint, with its settings; --rounds counts its rounds too
    #[arg(long, value_name = "MODEL")]
    continue_from: Option<PathBuf>,
    /// That model has seen none of these rows, so any may be held out or calibrated on
    #[arg(long, requires = "continue_from")]
    new_rows: bool,
    /// Save the model so far as MODEL.checkpoint every N rounds
    #[arg(long, value_name = "N")]
    checkpoint_every: Option<NonZeroUsize>,
    #[command(flatten)]
    storage: StorageArgs,
    /// Print the scores as JSON, with those after every round
    #[arg(long)]
    json: bool,
    /// Report the time of each phase
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console, invocation: &Invocation) -> Result<()> {
        let started = Instant::now();
        self.check_paths()?;
        signals::warn_at_end(&format!(
            "interrupted before there was a new round to save, and {} is untouched; run the same command again",
            self.output.display()
        ));
        let start = self.continue_from.as_ref().map(|path| crate::models::load(path, console));
        let start = start.transpose()?.map(|loaded| loaded.model);
        let done =
            start.as_ref().map_or(0, |model| model.default_rounds().unwrap_or(model.rounds()));
        let mut job = self.prepare(start)?;
        let reading = started.elapsed();
        let watch = get_ready(console, &mut job, done)?;
        let trained = self.train(&job, watch, console, invocation)?;

        console.warn(&trained.warnings);
        let (kept, run) = (trained.model.rounds(), trained.rounds_run);
        if kept < run {
            console.note(format_args!("stopped after round {run}; round {kept} was the best"));
        }
        console.note(format_args!("saved {kept} rounds to {}", self.output.display()));
        if let Some(beyond) = report::beyond_portable(&trained.model) {
            console.note(format_args!("the model has {beyond}"));
        }
        if self.timings {
            show_timings(&trained, reading, started.elapsed());
        }
        Ok(self.print_scores(&job, &trained)?)
    }

    /// Trains, and saves the model. If a signal or a lack of room ends that, it saves a checkpoint.
    fn train(
        &self,
        job: &Job,
        mut watch: Watch,
        console: Console,
        invocation: &Invocation,
    ) -> Result<Trained> {
        // Signals wait from when there is something to lose: the outcome of a search, or a round.
        let hold = RefCell::new(job.search().map(|_| Hold::working()));
        let after_round = |progress: &Progress<'_>| {
            hold.borrow_mut().get_or_insert_with(Hold::working);
            let is_due = self.checkpoint_every.is_some_and(|every| progress.rounds() % every == 0);
            if is_due && progress.rounds() < job.params().rounds {
                let failure = self.save_checkpoint(&progress.checkpoint()).err();
                failure.into_iter().for_each(|error| watch.aside(|| console.warn([error])));
            }
            watch.round(progress.rounds(), || losses(progress));
            ControlFlow::Continue(())
        };
        let mut unfinished = None;
        let outcome = job.train_until(signals::interrupt(), after_round, |kept| {
            match kept {
                Kept::Checkpoint(model) => unfinished = Some(model),
                Kept::Model(model) => {
                    self.save(model)?;
                    hold.take();
                }
            }
            Ok(())
        });
        drop(watch);
        let Some(hold) = hold.take() else { return Ok(outcome?) };
        hold.keep();
        let (error, model) = match (outcome, unfinished) {
            (Err(error), Some(model)) if is_passing(&error) => (error, model),
            (outcome, _) => return Ok(outcome?),
        };

        if let Err(also) = self.save_checkpoint(&model) {
            console.warn([also]);
            return Err(error.into());
        }
        let limit = error.least_memory_limit();
        let resume = format!(
            "{} of {} rounds are saved in {}, and {} is untouched; to go on, run",
            model.rounds(),
            job.params().rounds,
            self.checkpoint_path().display(),
            self.output.display()
        );
        let command = invocation.resuming(&self.checkpoint_path(), limit);
        let interrupted = matches!(error, Error::Interrupted);
        if !interrupted {
            console.error(error);
        }
        console.warn([format!("{}{resume}", if interrupted { "interrupted: " } else { "" })]);
        Console { quiet: false }.note(format_args!("  {command}"));
        Err(if interrupted { Interrupted.into() } else { Reported.into() })
    }

    fn checkpoint_path(&self) -> PathBuf {
        let mut path = self.output.clone().into_os_string();
        path.push(".checkpoint");
        path.into()
    }

    fn check_paths(&self) -> Result<()> {
        let inputs = || [&self.data].into_iter().chain(&self.valid).chain(&self.recipe.config);
        ensure!(
            inputs().filter(|path| path.as_os_str() == "-").count() < 2,
            "standard input can be read only once"
        );
        paths::check_distinct(&self.output, inputs().chain(&self.continue_from))?;
        paths::check_outside(&self.output, inputs())?;
        paths::check_writable(&self.output)?;
        ModelFormat::for_training(&self.output)?;
        if self.checkpoint_every.is_some() || self.checkpoint_path().exists() {
            paths::check_distinct(&self.checkpoint_path(), inputs())?;
            paths::check_writable(&self.checkpoint_path())?;
        }
        Ok(())
    }

    fn prepare(&self, start: Option<Model>) -> Result<Job> {
        let mut recipe = self.recipe.recipe()?;
        recipe.holdout = self.holdout.or(recipe.holdout);
        recipe.calibrate = self.calibrate.or(recipe.calibrate);
        recipe.new_rows = self.new_rows;
        if let Some(model) = &start {
            recipe = recipe.continuing(model)?;
        }
        let files =
            JobFiles { training: &self.data, validation: &self.valid, reading: &self.reading };
        self.storage.job(&files, recipe, start)
    }

    fn save(&self, model: &Model) -> tallyboost::Result<()> {
        let _hold = Hold::saving();
        tallyboost::save(model, ModelFormat::for_training(&self.output)?, &self.output)?;
        // A checkpoint is stale now, whichever run wrote it. Most write none.
        _ = std::fs::remove_file(self.checkpoint_path());
        Ok(())
    }

    fn save_checkpoint(&self, model: &Model) -> tallyboost::Result<()> {
        let _hold = Hold::saving();
        Ok(model.save(self.checkpoint_path())?)
    }

    fn print_scores(&self, job: &Job, trained: &Trained) -> std::io::Result<()> {
        if !self.json {
            return print(&report::scores(&trained.evaluations, Vec::new()));
        }
        let sets: Vec<_> = trained.evaluations.iter().map(report::scores_json).collect();
        let curves: Vec<_> = (trained.curves.iter())
            .map(
                |curve| json!({ "set": curve.set, "metric": curve.metric, "scores": curve.scores }),
            )
            .collect();
        print_json(&json!({
            "objective": trained.model.objective(),
            "rounds": trained.model.rounds(),
            "rounds_run": trained.rounds_run,
            "search": job.search().map(report::search_json),
            "members": report::members(&trained.model),
            "fallbacks": report::fallbacks(&trained.model),
            "beyond_portable": interop::beyond_portable(&trained.model),
            "sets": sets,
            "curves": curves,
        }))
    }
}

/// Whether the run could go on another time, as it could not after a fault in the data or the numbers.
fn is_passing(error: &Error) -> bool {
    matches!(
        error,
        Error::Interrupted
            | Error::MemoryLimit { .. }
            | Error::OutOfMemory { .. }
            | Error::Spill { .. }
            | Error::Device(_)
            | Error::File(_)
    )
}

/// The training loss, and the first score on the set that early stopping follows.
fn losses(progress: &Progress<'_>) -> String {
    let score = progress.training_score();
    let training =
        score.value.map(|value| format!("training {} {}", score.metric, report::number(value)));
    let curves = progress.curves();
    let watched = curves.last().and_then(|last| curves.iter().find(|curve| curve.set == last.set));
    let validation = watched.and_then(|curve| {
        Some(format!("  validation {} {}", curve.metric, report::number(*curve.scores.last()?)))
    });
    training.unwrap_or_default() + &validation.unwrap_or_default()
}

fn show_timings(trained: &Trained, reading: Duration, total: Duration) {
    let phases = [("reading", reading)]
        .into_iter()
        .chain(trained.timings.phases())
        .chain([("total", total)]);
    for (phase, time) in phases {
        Console { quiet: false }.note(format_args!("{phase:<12} {:9.3} s", time.as_secs_f64()));
    }
}
