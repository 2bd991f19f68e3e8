//! The boosting loop.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::validation::Validation;
use crate::backend::{
    Booster, Change, Question, Round, RoundScores, Run, Scoring, SuppliedGradients, Timings,
};
use crate::data::{Scope, TrainError, ensure};
use crate::model::{Model, Tree};
use crate::objective::{Batch, Hazards, Loss};
use metrics::{Metric, Survival};

/// A training run that can be watched, validated, stopped and resumed. It works in the current rayon
/// pool, whose size never changes the model.
pub struct Trainer<'a> {
    pub(super) booster: Booster,
    pub(super) run: Box<dyn Run>,
    pub(super) model: Model,
    pub(super) validation: Validation<'a>,
    pub(super) labels_per_row: usize,
    pub(super) tree_bytes: usize,
    /// The time outside the back end.
    pub(super) timings: Timings,
    /// Set while a round is half done. If it fails, the margins no longer match the model.
    pub(super) broken: bool,
}

impl Trainer<'_> {
    /// Adds a round, unless the run is over. Returns whether it did.
    ///
    /// # Errors
    /// If the numbers overflow, a metric is undefined, or early stopping has no validation set. The
    /// model so far stays valid, but the run cannot go on.
    pub fn step(&mut self) -> Result<bool, TrainError> {
        let Self { booster, run, model, validation, .. } = self;
        if self.broken {
            return Err(TrainError::Misuse("training cannot go on after an error"));
        }
        let can_stop = booster.params.early_stopping_rounds == 0 || !validation.curves.is_empty();
        ensure(can_stop, "early_stopping_rounds needs a validation set")?;
        if model.rounds() >= booster.params.rounds || validation.has_stalled() {
            return Ok(false);
        }

        self.broken = true;
        let began = Instant::now();
        supply_gradients(&*booster.loss, &mut **run, Some(model))?;
        self.timings.gradients += began.elapsed();

        let trees = run.boost(&Round { booster, model, tree_bytes: self.tree_bytes })?;
        self.tree_bytes += Tree::bytes_of(&trees);
        model.push_round(trees)?;

        let began = Instant::now();
        validation.score_last_round(model, &**run)?;
        self.timings.validation += began.elapsed();
        self.broken = false;
        Ok(true)
    }

    /// Runs to the end, or until `after_round` breaks, and returns [`Trainer::finish`]'s model.
    ///
    /// # Errors
    /// As [`Trainer::step`].
    pub fn run(
        mut self,
        mut after_round: impl FnMut(&Self) -> ControlFlow<()>,
    ) -> Result<Model, TrainError> {
        while self.step()? && after_round(&self).is_continue() {}
        Ok(self.finish())
    }

    /// Ends the run. With early stopping, the rounds after the best are dropped.
    pub fn finish(mut self) -> Model {
        if let Some((best, _)) =
            self.best().filter(|_| self.booster.params.early_stopping_rounds > 0)
        {
            self.model.truncate(best);
        }
        self.model
    }

    /// Makes [`Trainer::step`] give up its round, with [`TrainError::Stopped`], once `flag` is raised.
    pub fn stop_on(&mut self, flag: Arc<AtomicBool>) {
        self.booster.stop = flag;
    }

    /// The model with every round so far. Saved, it is a checkpoint for [`Trainer::resume`].
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Counts so many bytes of other models' trees with its own, for a back end with a memory limit.
    pub fn count_beside(&mut self, bytes: usize) {
        self.tree_bytes += bytes;
    }

    /// About the memory that the model's trees take.
    pub fn tree_bytes(&self) -> usize {
        self.tree_bytes
    }

    /// Why the model has learnt nothing, if it has rounds but not one split. Show it to the user.
    pub fn warning(&self) -> Option<String> {
        let trees = self.model.trees();
        let cover = trees.first()?.statistics().covers.first()?;
        let least = self.booster.params.min_child_weight;
        let cause = match *cover < 2.0 * least {
            true => format!(
                "min_child_weight is {least}, but the Hessians of all rows sum to {cover:.3e}; \
                 lower it and reg_lambda, or scale the weights up"
            ),
            false => {
                "the features say nothing about the label, or the limits forbid every split".into()
            }
        };
        trees.iter().all(|tree| tree.leaves() == 1).then(|| format!("no tree has a split: {cause}"))
    }

    /// The loss's own metric.
    pub fn metric(&self) -> Metric {
        self.booster.loss.metric()
    }

    /// A metric on the training rows, from their margins. It costs a pass over them.
    ///
    /// # Errors
    /// If the metric does not suit the labels, or is undefined on them.
    pub fn training_score(&self, metric: &Metric) -> Result<f64, TrainError> {
        self.score(Scoring::new(Scope::Training, vec![metric.clone()]))
    }

    /// A metric on the rows that the data set [holds out](super::Dataset::holding_out), weighted as the
    /// loss is.
    ///
    /// # Errors
    /// As [`Trainer::training_score`], and if there are none.
    pub fn held_out_score(&self, metric: &Metric) -> Result<f64, TrainError> {
        let scoring = Scoring::new(Scope::HeldOut, vec![metric.clone()]);
        self.score(Scoring { weighs_classes: true, ..scoring })
    }

    fn score(&self, scoring: Scoring) -> Result<f64, TrainError> {
        let scores: RoundScores =
            self.run.ask(Question::Score(scoring), Some(&self.model))?.single()?;
        Ok(scores.summaries.first().ok_or(TrainError::WrongReply)?.value()?)
    }

    /// The time spent so far.
    pub fn timings(&self) -> Timings {
        self.timings.plus(self.run.timings(), 1)
    }
}

/// If the loss needs all rows at once, gathers those that are trained on and gives the run their gradients.
pub(super) fn supply_gradients(
    loss: &dyn Loss,
    run: &mut dyn Run,
    model: Option<&Model>,
) -> Result<(), TrainError> {
    if let Some(Survival::Cox(ties)) = loss.survival() {
        let hazards = Hazards::new(&run.ask(Question::RiskSets, model)?.try_into()?, ties);
        return run.change(Change::Supply(Arc::new(SuppliedGradients::Hazards(hazards))));
    }
    if !loss.needs_all_rows() {
        return Ok(());
    }
    let scoring = Scoring { gathers: true, ..Scoring::new(Scope::Training, Vec::new()) };
    let gathered: RoundScores = run.ask(Question::Score(scoring), model)?.single()?;
    let starts = gathered.starts();
    let (meta, by_row) = gathered.into_rows();
    let outputs = by_row.len() / meta.rows;
    let of_output = |output| by_row[output..].iter().step_by(outputs).copied().collect();
    let margins: Vec<Vec<f64>> = (0..outputs).map(of_output).collect();
    drop(by_row);

    let mut pairs = vec![[vec![0.0; meta.rows], vec![0.0; meta.rows]]; outputs];
    let (grads, hessians) = pairs.iter_mut().map(|[g, h]| (&mut g[..], &mut h[..])).unzip();
    let margins = margins.iter().map(Vec::as_slice).collect();
    let batch = Batch::new(&meta.labels, meta.groups.as_deref(), margins, grads, hessians);
    loss.gradients(&mut Batch { weights: meta.weights.as_deref(), ..batch });
    run.change(Change::Supply(Arc::new(SuppliedGradients::Rows { starts, pairs })))
}
