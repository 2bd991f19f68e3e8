//! Cross-validation: the rows are binned once, and the folds' models grow in step.

use std::ops::ControlFlow;

use gbm::{Metric, Trainer};
use tables::Table;

use crate::error::ensure;
use crate::input::rows::Rows;
use crate::job::train::no_splits;
use crate::runtime::memory::Growth;
use crate::source::Set;
use crate::source::split::Split;
use crate::{Evaluation, Job, Result, Warning};

/// How to divide rows for cross-validation. By default: five folds at random, with classes spread
/// evenly and queries kept whole.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folds {
    /// The number of folds.
    pub count: usize,
    /// Rows that share a value in this column share a fold. The column is not a feature.
    pub fold_by: Option<String>,
    /// Each fold trains on rows that come before its own in this column of times or numbers.
    pub time_by: Option<String>,
}

impl Default for Folds {
    fn default() -> Self {
        Self { count: 5, fold_by: None, time_by: None }
    }
}

impl Folds {
    /// The most folds. All of them are in memory at once.
    pub const MAX: usize = 1000;

    pub(crate) fn check(&self) -> Result<()> {
        ensure(
            (2..=Self::MAX).contains(&self.count),
            format_args!("--folds must be from 2 to {}", Self::MAX),
        )
    }

    /// Each row's group or time, if the folds go by one.
    pub(crate) fn keys(&self, table: &Table) -> Result<Vec<f64>> {
        self.check()?;
        if let Some(name) = &self.fold_by {
            ensure(self.time_by.is_none(), "give --fold-by or --time-by, not both")?;
            return Ok(table.column(name)?.groups()?.into_iter().map(f64::from).collect());
        }
        let Some(name) = &self.time_by else { return Ok(Vec::new()) };
        let column = table.column(name)?;
        let times = column.numbers()?;
        match times.iter().position(|time| time.is_nan()) {
            Some(row) => {
                Err(column.locate(row).error("the time is missing, but every row needs one").into())
            }
            None => Ok(times),
        }
    }
}

/// The outcome of [`Job::cross_validate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The rounds that the scores are for: with early stopping, those with the best mean.
    pub rounds: usize,
    /// The name of the metric in `curve`.
    pub metric: String,
    /// The first metric's mean over the folds, after every round that was run.
    pub curve: Vec<f64>,
    /// Each fold's scores on its validation rows.
    pub folds: Vec<Evaluation>,
    /// For each measure of your own, its score in each fold.
    pub measures: Vec<Vec<f64>>,
    /// Remarks on the models.
    pub warnings: Vec<Warning>,
}

/// One metric over all folds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FoldScores {
    /// The metric.
    pub metric: Metric,
    /// The mean and the sample standard deviation, unless some fold has no value.
    pub mean_and_deviation: Option<(f64, f64)>,
}

impl CrossValidation {
    /// Each metric over all folds.
    pub fn summary(&self) -> Vec<FoldScores> {
        let summarise = |i: usize| {
            let values = self.folds.iter().map(|fold| fold.scores[i].value.clone().ok());
            let values: Vec<f64> = values.collect::<Option<_>>()?;
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
            Some((mean, (squares / (values.len() - 1) as f64).sqrt()))
        };
        let scores = self.folds.first().into_iter().flat_map(|fold| &fold.scores).enumerate();
        scores
            .map(|(i, score)| FoldScores {
                metric: score.metric.clone(),
                mean_and_deviation: summarise(i),
            })
            .collect()
    }
}

impl Job {
    /// Trains and scores a model per fold. `after_round` gets the mean score of every round so far, and
    /// may break to end the run. Early stopping follows that mean. The `auto` preset searches once, on
    /// all rows, and the folds share its choice.
    ///
    /// # Errors
    /// As [`Job::train`], and if a fold would be empty, or the job has validation rows of its own.
    pub fn cross_validate(
        &self,
        after_round: impl FnMut(&[f64]) -> ControlFlow<()>,
    ) -> Result<CrossValidation> {
        ensure(
            self.validation.is_empty() && self.plan.start.is_none() && self.calibration.is_none(),
            "cross-validation takes no hold-out, calibration, validation set or model to continue",
        )?;
        self.rows.in_memory("cross-validation")?;
        self.require_run(Some(self.folds.0.count))?;
        self.tuned()?.folded(after_round)
    }

    fn folded(
        &self,
        mut after_round: impl FnMut(&[f64]) -> ControlFlow<()>,
    ) -> Result<CrossValidation> {
        let rows = self.rows.in_memory("cross-validation")?;
        let splits = self.splits(rows)?;
        let mut params = self.plan.params.clone();
        let patience = std::mem::take(&mut params.early_stopping_rounds);
        let held_out: Vec<(_, Set)> = (1..)
            .zip(&splits)
            .map(|(number, split)| {
                (format!("fold {number}"), rows.select(&split.validation).into())
            })
            .collect();
        let (dataset, mut trainers) = (self.bin()?, Vec::new());
        for (split, (name, rows)) in splits.iter().zip(&held_out) {
            let mut trainer = self.trainer(&dataset.select(&split.training)?, &params)?;
            self.watch(&mut trainer, name, rows)?;
            trainers.push(trainer);
        }
        let weight = dataset.weight() / dataset.rows() as f64;
        drop(dataset);

        // Per metric that early stopping follows, its mean after every round and its best rounds.
        let followed = self.followed_metrics();
        let (mut means, mut bests) = (vec![Vec::new(); followed.len()], vec![0; followed.len()]);
        let (mut stalled, mut hurried) = (None, self.was_hurried());
        let mut growth = Growth::default();
        for round in 0..params.rounds {
            trainers.iter_mut().try_for_each(|trainer| trainer.step().map(drop))?;
            if let Some(job) = self.rescaled(&trainers[0], (splits[0].training.len(), weight))? {
                drop(trainers);
                return job.folded(after_round);
            }
            growth.check(trainers.iter().map(Trainer::tree_bytes).sum())?;
            for ((&place, curve), best) in followed.iter().zip(&mut means).zip(&mut bests) {
                let scores = trainers.iter().map(|trainer| trainer.curves()[place].scores[round]);
                curve.push(scores.sum::<f64>() / trainers.len() as f64);
                let sign = if self.higher_is_better(place) { -1.0 } else { 1.0 };
                if patience == 0 || *best == 0 || sign * curve[round] < sign * curve[*best - 1] {
                    *best = round + 1;
                }
            }
            stalled =
                bests.iter().copied().find(|best| patience > 0 && round + 1 - best >= patience);
            if after_round(&means[0]).is_break() || stalled.is_some() {
                break;
            }
            if round + 1 < params.rounds && self.is_out_of_time() {
                hurried = true;
                break;
            }
        }

        let (best, curve) = (stalled.unwrap_or(bests[0]), means.swap_remove(0));
        let metric = trainers[0].curves()[followed[0]].metric.clone();
        let at_best = |place: usize| {
            let curves = trainers.iter().map(|trainer| &trainer.curves()[place].scores);
            curves.map(|scores| scores[..best].last().copied().unwrap_or(f64::NAN)).collect()
        };
        let measures = (self.watched().len()..).take(self.measures.len()).map(at_best).collect();
        let (mut folds, warning) = (Vec::new(), trainers.iter().find_map(no_splits));
        for (mut model, (name, rows)) in trainers.into_iter().map(Trainer::finish).zip(&held_out) {
            model.truncate(best);
            folds.push(Evaluation::of(name, rows, &model, &self.metrics(&model))?);
        }
        Ok(CrossValidation {
            rounds: best,
            metric,
            curve,
            folds,
            measures,
            warnings: warning.into_iter().chain(hurried.then_some(Warning::TimeLimit)).collect(),
        })
    }

    fn splits(&self, rows: &Rows) -> Result<Vec<Split>> {
        let (Folds { count, fold_by, time_by }, keys) = &self.folds;
        let keys = (0..rows.len()).map(|row| keys[rows.source(row)]);
        let queries = rows.groups.as_deref();
        let splits = if fold_by.is_some() {
            let groups: Vec<u32> = keys.map(|group| group as u32).collect();
            let cuts_query = |queries: &[u32]| {
                (1..groups.len())
                    .find(|&i| queries[i] == queries[i - 1] && groups[i] != groups[i - 1])
            };
            if let Some(row) = queries.and_then(cuts_query) {
                let mut place = rows.locate(row);
                place.column.clone_from(fold_by);
                return Err(place
                    .error("the rows of one --group differ here, so folds would cut it")
                    .into());
            }
            self.units(rows, Some(&groups)).folds(*count)
        } else if time_by.is_some() {
            self.units(rows, queries).periods(&keys.collect::<Vec<_>>(), *count)
        } else {
            self.units(rows, queries).folds(*count)
        };
        ensure(
            splits.iter().all(|split| !split.training.is_empty() && !split.validation.is_empty()),
            format_args!(
                "there are too few rows, groups or different times for {count} folds; lower --folds"
            ),
        )?;
        Ok(splits)
    }
}
