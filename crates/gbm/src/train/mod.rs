//! Training: the boosting loop, and the state that it keeps per row.

mod booster;
mod bridge;
mod dataset;
mod error;
mod examples;
mod gradients;
mod output;
mod planter;
mod quantile;
mod rows;
mod sample;
mod setup;
mod timing;
mod validation;

use std::ops::ControlFlow;
use std::sync::Arc;

use ghist::Schema;

pub use dataset::Dataset;
pub use error::{Input, TrainError};
pub use examples::Examples;
pub use timing::Timings;
pub use validation::Curve;

use crate::{Loss, Measure, Metric, Model, Objective, Params};
use booster::Booster;
use error::ensure;
use timing::Stopwatch;
use validation::Validation;

/// Bins some rows and trains on them, in the current rayon pool. [`Trainer`] offers the rest.
///
/// ```
/// use gbm::{Examples, Params, PredictOptions};
/// use ghist::{Features, Schema};
///
/// let xs: Vec<f64> = (0..100).map(f64::from).collect();
/// let ys: Vec<f64> = xs.iter().map(|&x| if x < 50.0 { 1.0 } else { 3.0 }).collect();
/// let features = Features::row_major(&xs, 1)?;
/// let model = gbm::train(Schema::numeric(1), Examples::new(features.clone(), &ys), &Params::default())?;
/// assert!((model.predict(&features, PredictOptions::default())?[99] - 3.0).abs() < 0.001);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As [`Dataset::new`], [`Trainer::new`] and [`Trainer::step`].
pub fn train(schema: Schema, examples: Examples<'_>, params: &Params) -> Result<Model, TrainError> {
    let dataset = Dataset::new(schema, &[examples], params.max_bin)?;
    Trainer::new(&dataset, params)?.run(|_| ControlFlow::Continue(()))
}

/// A training run that can be watched, validated, stopped and resumed. It works in the current rayon
/// pool, whose size never changes the model.
pub struct Trainer<'a> {
    booster: Booster,
    model: Model,
    labels_per_row: usize,
    validation: Validation<'a>,
    /// Set while a round is half done. If it fails, the margins no longer match the model.
    broken: bool,
}

impl<'a> Trainer<'a> {
    /// Starts a run with the objective that `params` names.
    ///
    /// # Errors
    /// If a parameter is out of range or does not fit the data, or a label does not suit the objective.
    pub fn new(dataset: &Dataset, params: &Params) -> Result<Self, TrainError> {
        Self::with_loss(dataset, params, setup::loss_for(dataset, params)?)
    }

    /// Starts a run with your own loss, in place of `params.objective`.
    ///
    /// # Errors
    /// As [`Trainer::new`].
    pub fn with_loss(
        dataset: &Dataset,
        params: &Params,
        loss: Arc<dyn Loss>,
    ) -> Result<Self, TrainError> {
        let mut shards = setup::row_states(dataset, params, &*loss)?;
        let grow_params = bridge::grow_params(params, &dataset.schema, &*loss)?;
        let mut model = setup::first_model(dataset, &*loss, &mut shards)?;
        let mut parameters = params.pairs();
        parameters.retain(|(name, text)| name != "objective" || *text == loss.name());
        model.set_parameters(parameters);

        let booster = Booster::new(dataset, (params.clone(), grow_params), loss, shards);
        let (labels_per_row, validation) = (dataset.labels_per_row(), Validation::default());
        Ok(Self { booster, model, labels_per_row, validation, broken: false })
    }

    /// Goes on from `model`, keeping its intercepts and all its rounds, which count towards
    /// `params.rounds`. `shards` are the rows that the data set was made from. With the same rows and
    /// parameters, the result equals a run that was never interrupted.
    ///
    /// # Errors
    /// If the run has begun, the model has other features, classes or outputs or another objective, or
    /// it needs offsets that the rows lack.
    pub fn resume(mut self, mut model: Model, shards: &[Examples<'_>]) -> Result<Self, TrainError> {
        let fresh = &self.model;
        let unused = fresh.rounds() == 0 && self.validation.curves.is_empty();
        ensure(unused, "resume comes before any round or validation set")?;
        ensure(
            model.schema() == fresh.schema(),
            "the model to continue has other features or categories",
        )?;
        ensure(
            fresh.roles().needs_offset || !model.roles().needs_offset,
            "the model to continue was trained with offsets, so these rows need them too",
        )?;
        // A name that is not ours, as in an imported model, says nothing about the loss.
        let same_loss = model.objective() == fresh.objective()
            || model.objective().parse::<Objective>().is_err();
        ensure(
            same_loss
                && (model.outputs(), model.transform(), model.classes())
                    == (fresh.outputs(), fresh.transform(), fresh.classes()),
            format_args!(
                "a {} model cannot continue with {} on these labels",
                model.objective(),
                fresh.objective()
            ),
        )?;
        let prepared = dataset::prepare(shards)?;
        let same_rows = prepared.iter().map(|(_, answers)| answers.rows).eq(self
            .booster
            .shards
            .iter()
            .map(|s| s.rows()));
        ensure(same_rows, "resume needs the rows that the data set was made from")?;
        for ((features, _), shard) in prepared.iter().zip(&mut self.booster.shards) {
            shard.start_from_model(&model, features)?;
        }
        model.set_default_rounds(None)?;
        model.set_roles(fresh.roles().clone());
        model.set_parameters(fresh.parameters().to_vec());
        self.model = model;
        Ok(self)
    }

    /// Scores these rows after every round, by `metrics` or, if there are none, by the loss's own.
    /// Early stopping follows the first metric of the last set.
    ///
    /// # Errors
    /// If the rows are not like the training rows, or a label or weight is not allowed.
    pub fn validate_on(
        &mut self,
        name: &str,
        examples: Examples<'a>,
        metrics: &[Arc<dyn Measure>],
    ) -> Result<(), TrainError> {
        let (features, answers) = dataset::prepare(&[examples])?.remove(0);
        answers.check_for(&*self.booster.loss, self.labels_per_row, self.model.outputs())?;
        let has_offsets = answers.offsets_per_row > 0 || !self.model.roles().needs_offset;
        ensure(
            has_offsets,
            "the training rows have offsets, so the validation rows need them too",
        )?;
        let metrics =
            if metrics.is_empty() { vec![Arc::new(self.metric()) as _] } else { metrics.to_vec() };
        self.validation.add(name, (features, answers), metrics, &self.model)
    }

    /// Adds a round, unless the run is over. Returns whether it did.
    ///
    /// # Errors
    /// If the numbers overflow, a metric is undefined, or early stopping has no validation set. The
    /// model so far stays valid, but the run cannot go on.
    pub fn step(&mut self) -> Result<bool, TrainError> {
        let Params { rounds, early_stopping_rounds: patience, .. } = self.booster.params;
        ensure(!self.broken, "training cannot go on after an error")?;
        ensure(
            patience == 0 || !self.validation.curves.is_empty(),
            "early_stopping_rounds needs a validation set",
        )?;
        let done = self.model.rounds();
        if done >= rounds
            || self.best().is_some_and(|(best, _)| patience > 0 && done - best >= patience)
        {
            return Ok(false);
        }

        self.broken = true;
        let trees = self.booster.round(self.model.trees().len());
        self.model.push_round(trees.map_err(|_| TrainError::Diverged { round: done + 1 })?)?;
        let mut watch = Stopwatch::start();
        self.validation.score(&self.model)?;
        watch.lap(&mut self.booster.timings.validation);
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

    /// The model with every round so far. Saved, it is a checkpoint for [`Trainer::resume`].
    pub fn model(&self) -> &Model {
        &self.model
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
        let mut shards = self.booster.shards.iter().filter(|shard| shard.rows() > 0);
        let mut total = shards.next().ok_or(TrainError::NoRows)?.summarise(&self.model, metric)?;
        shards.try_for_each(|shard| total.merge(&shard.summarise(&self.model, metric)?))?;
        Ok(total.value()?)
    }

    /// Every validation score so far, by set and then by metric.
    pub fn curves(&self) -> &[Curve] {
        &self.validation.curves
    }

    /// The number of rounds that early stopping would keep, and their score.
    pub fn best(&self) -> Option<(usize, f64)> {
        self.validation.best
    }

    /// The time spent so far.
    pub fn timings(&self) -> Timings {
        self.booster.timings()
    }
}
