//! `tallyboost cv`

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use tallyboost::tables::Columns;
use tallyboost::{CrossValidation, Files, Job, Reader, Recipe, Table, Writer};

use crate::args::{JobFiles, ReadArgs, RecipeArgs, StorageArgs};
use crate::progress::get_ready;
use crate::signals::{self, Hold, Interrupted};
use crate::terminal::{Console, print, print_json};
use crate::{paths, report};

#[derive(clap::Args)]
pub struct Args {
    /// The file to learn from, a folder of such files, or - for standard input
    data: PathBuf,
    /// The number of folds; classes are spread evenly over them
    #[arg(long, value_name = "K", default_value_t = Recipe::FOLDS)]
    folds: usize,
    /// Write each row's fold, and its prediction by the model that did not train on it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An input column to copy in front of those (repeatable)
    #[arg(long, value_name = "COL", requires = "output")]
    keep: Vec<String>,
    #[command(flatten)]
    storage: StorageArgs,
    /// Print the scores as JSON, with the mean after every round
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let mut recipe = self.recipe.recipe()?;
        // The folds take the place of the rows that a config file sets aside.
        recipe.holdout = None;
        recipe.calibrate = None;
        recipe.folds = Some(self.folds);
        let output = self.output(&recipe)?;
        let files = JobFiles { training: &self.data, validation: &[], reading: &self.reading };
        let mut job = self.storage.job(&files, recipe, None)?;
        let mut watch = get_ready(console, &mut job, 0)?;

        let mut interrupted = false;
        let outcome = job.cross_validate(|curves| {
            let curve = &curves[0].means;
            // From here on there are scores to report.
            if curve.len() == 1 {
                Hold::working().keep();
            }
            watch.round(curve.len(), || {
                format!("mean score {}", report::number(curve[curve.len() - 1]))
            });
            interrupted = signals::interrupt().is_raised();
            if interrupted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        drop(watch);
        let outcome = outcome?;
        console.warn(&outcome.warnings);
        console.warn(interrupted.then(|| {
            let (run, asked) = (outcome.curve.len(), job.params().rounds);
            format!("interrupted, so these are the scores of {run} rounds, not of {asked}")
        }));
        if self.json {
            print_json(&as_json(&job, &outcome))?
        } else {
            print(&as_text(&outcome))?
        }
        ensure!(!signals::interrupt().is_raised(), Interrupted);
        if let Some((reader, writer)) = output {
            job.out_of_fold(&outcome)?.write(reader.map(|it| (it, &self.keep[..])), writer)?;
        }
        Ok(())
    }

    /// Where the predictions go, and the columns to keep. A fault in either shows before the work.
    fn output(&self, recipe: &Recipe) -> Result<Option<(Option<Reader>, Writer)>> {
        let Some(output) = &self.output else { return Ok(None) };
        ensure!(output.as_os_str() != "-", "standard output has the scores, so -o needs a file");
        let mut reader = None;
        if !self.keep.is_empty() {
            let weights = recipe.columns.weight.iter().cloned().chain([Table::WEIGHT.into()]);
            let columns = Columns::Only(self.keep.iter().cloned().chain(weights).collect());
            let files = Files::new(&self.data, &self.reading.options(columns))?;
            for first in files.reader()?.batches(1).take(1) {
                let first = first?;
                self.keep.iter().try_for_each(|name| first.column(name).map(drop))?;
            }
            reader = Some(files.reader()?);
        }
        let inputs = [&self.data].into_iter().chain(&self.recipe.config);
        Ok(Some((reader, paths::writer(Some(output), None, inputs)?)))
    }
}

fn as_text(outcome: &CrossValidation) -> String {
    let summary = outcome.summary();
    let row = |name: &str, pick: fn((f64, f64)) -> f64| {
        let values = summary
            .iter()
            .map(|all| all.mean_and_deviation.map(pick).map_or("-".into(), report::number));
        [name.into(), String::new()].into_iter().chain(values).collect()
    };
    let table = report::scores(
        &outcome.folds,
        vec![row("mean", |both| both.0), row("deviation", |both| both.1)],
    );
    match (outcome.rounds, outcome.curve.len()) {
        (rounds, run) if rounds == run => format!("{table}after {rounds} rounds\n"),
        (rounds, run) => {
            format!("{table}after {rounds} rounds, the best of {run} by mean {}\n", outcome.metric)
        }
    }
}

fn as_json(job: &Job, outcome: &CrossValidation) -> Value {
    let summary = outcome.summary();
    let each = |pick: fn((f64, f64)) -> f64| -> Map<_, _> {
        summary
            .iter()
            .map(|all| (all.metric.to_string(), json!(all.mean_and_deviation.map(pick))))
            .collect()
    };
    json!({
        "objective": job.params().objective.to_string(),
        "rounds": outcome.rounds,
        "folds": outcome.folds.iter().map(report::scores_json).collect::<Vec<_>>(),
        "mean": each(|both| both.0),
        "deviation": each(|both| both.1),
        "curve": { "metric": outcome.metric, "scores": outcome.curve },
    })
}
