//! Training: the boosting loop, and the state that it keeps per row.

mod answers;
mod booster;
mod bridge;
mod dataset;
mod draws;
mod encoding;
mod error;
mod examples;
mod fold;
mod gradients;
mod output;
mod planter;
mod plot;
mod protocol;
mod quantile;
#[doc(hidden)]
pub mod remote;
mod rows;
mod sample;
mod setup;
mod shards;
mod timing;
mod validation;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ghist::Schema;

pub use dataset::Dataset;
pub use error::{Input, TrainError};
pub use examples::Examples;
pub use fold::Fold;
pub use timing::Timings;
pub use validation::Curve;

use crate::{Loss, Measure, Metric, MetricSummary, Model, Objective, Params, Tree};
use booster::Booster;
use bridge::Bridge;
use dataset::Parts;
use encoding::Encoding;
use error::ensure;
use protocol::{Change, Question, Scope};
use shards::Shards;
use timing::Stopwatch;
use validation::{Source, Validation};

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
        Self::start(dataset, params, setup::loss_for(dataset, params)?)
    }

    /// Starts a run with your own loss, in place of `params.objective`.
    ///
    /// # Errors
    /// As [`Trainer::new`], and if the shards are remote.
    pub fn with_loss(
        dataset: &Dataset,
        params: &Params,
        loss: Arc<dyn Loss>,
    ) -> Result<Self, TrainError> {
        let is_local = matches!(dataset.parts, Parts::Local(_));
        ensure(is_local, "a loss of your own needs all rows in memory")?;
        Self::start(dataset, params, loss)
    }

    fn start(dataset: &Dataset, params: &Params, loss: Arc<dyn Loss>) -> Result<Self, TrainError> {
        let mut shards = setup::shards(dataset, params, &loss)?;
        let mut grow_params = bridge::grow_params(params, &dataset.schema, &*loss)?;
        let mut model = setup::first_model(dataset, &*loss, &mut shards)?;
        let mut parameters = params.pairs();
        parameters.retain(|(name, text)| name != "objective" || *text == loss.name());
        model.set_parameters(parameters);
        if let Some(fold) = dataset.held_out {
            ensure(fold.index < fold.count && fold.count > 1, "there is no such fold to hold out")?;
            shards.change(Change::HoldOut { fold, seed: params.seed })?;
        }

        let (mut cuts, width) = (Arc::clone(&dataset.cuts), dataset.schema.fields.len());
        let groups = &grow_params.interactions;
        if let Some(encoding) = Encoding::fit(dataset, params, groups, model.outputs(), &shards)? {
            encoding.derived().into_iter().try_for_each(|of| model.push_derived(of).map(drop))?;
            bridge::admit_derived(&mut grow_params, model.derived(), width);
            cuts = Arc::clone(&encoding.cuts);
            shards.change(Change::Encode(Arc::new(encoding)))?;
        }
        let bridge = Bridge { cuts, width, earlier_derived: 0 };
        let mut booster =
            Booster::new((params.clone(), grow_params), (loss, model.outputs()), bridge, shards)?;
        booster.timings.binning = dataset.binning_time;
        let (labels_per_row, validation) = (dataset.shape.labels_per_row, Validation::default());
        Ok(Self { booster, model, labels_per_row, validation, broken: false })
    }

    /// Goes on from `model`, keeping its intercepts and all its rounds, which count towards
    /// `params.rounds`. `shards` are the rows that the data set was made from, unless it is remote. With
    /// the same rows and parameters, the result equals a run that was never interrupted.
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
        let transform = |of: &Model| match of.transform() {
            crate::Transform::Sorted if of.outputs() == 1 => crate::Transform::Identity,
            other => other,
        };
        ensure(
            same_loss
                && (model.outputs(), transform(&model), model.classes())
                    == (fresh.outputs(), transform(fresh), fresh.classes()),
            format_args!(
                "a {} model cannot continue with {} on these labels",
                model.objective(),
                fresh.objective()
            ),
        )?;
        // Other rows give other statistics. The old trees keep theirs, and the new get their own.
        if !model.derived().ends_with(fresh.derived()) {
            fresh.derived().iter().try_for_each(|of| model.push_derived(of.clone()).map(drop))?;
        }
        self.booster.bridge.earlier_derived = model.derived().len() - fresh.derived().len();
        match &mut self.booster.shards {
            Shards::Remote(remote) => remote.resume(&model),
            Shards::Local(states) => {
                let prepared = dataset::prepare(shards)?;
                let labels = prepared.iter().map(|(_, answers)| &answers.labels);
                let same_rows = labels.eq(states.iter().map(|state| &state.part.answers.labels));
                ensure(same_rows, "resume needs the rows that the data set was made from")?;
                for ((features, _), state) in prepared.iter().zip(states) {
                    state.resume(&model, features)?;
                }
            }
        }
        let patience = model.parameters().iter().find(|pair| pair.0 == "early_stopping_rounds");
        self.validation.earlier_patience = patience.map_or(Some(0), |pair| pair.1.parse().ok());
        model.set_default_rounds(None)?;
        model.set_roles(fresh.roles().clone());
        model.see_more(fresh.seen().unwrap_or_default());
        model.set_parameters(fresh.parameters().to_vec());
        self.booster.tree_bytes = Tree::bytes_of(model.trees());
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
        let mut margins = answers.starting_margins(self.model.intercepts());
        self.model.add_rounds(0..0, &features, &mut margins)?;
        let source = Source::Local { features, answers: Box::new(answers), margins };
        self.validation.add(name, source, metrics, (&self.model, &self.booster.shards))
    }

    /// As [`Trainer::validate_on`], for the remote shards whose [`Role`](remote::Role) is this `set`.
    ///
    /// # Errors
    /// If the link fails, or a metric is undefined in a round that the model already has.
    #[doc(hidden)]
    pub fn validate_on_shards(
        &mut self,
        name: &str,
        set: usize,
        metrics: &[Metric],
    ) -> Result<(), TrainError> {
        let metrics = if metrics.is_empty() { vec![self.metric()] } else { metrics.to_vec() };
        let measures = metrics.iter().map(|metric| Arc::new(metric.clone()) as _).collect();
        let source = Source::Remote(Scope::Set(set), metrics);
        self.validation.add(name, source, measures, (&self.model, &self.booster.shards))
    }

    /// Makes [`Trainer::step`] give up its round, with [`TrainError::Stopped`], once `flag` is raised.
    #[doc(hidden)]
    pub fn stop_on(&mut self, flag: Arc<AtomicBool>) {
        self.booster.stop = flag;
    }

    /// About the memory that the model's trees take.
    #[doc(hidden)]
    pub fn tree_bytes(&self) -> usize {
        self.booster.tree_bytes
    }

    /// Makes early stopping follow these of the [curves](Trainer::curves). The run ends when one of them
    /// stalls, and keeps that one's best rounds, or else the first one's.
    ///
    /// # Errors
    /// If there is no such curve.
    pub fn follow(&mut self, curves: Vec<usize>) -> Result<(), TrainError> {
        ensure(curves.iter().all(|&curve| curve < self.curves().len()), "there is no such curve")?;
        self.validation.followed = Some(curves);
        Ok(())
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
        let trees = self.booster.round(&self.model)?;
        self.model.push_round(trees)?;
        let mut watch = Stopwatch::start();
        self.validation.score(&self.model, &self.booster.shards)?;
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
        self.score(Scope::Training, metric)
    }

    /// A metric on the rows that the data set [holds out](Dataset::holding_out), weighted as the loss is.
    ///
    /// # Errors
    /// As [`Trainer::training_score`].
    #[doc(hidden)]
    pub fn held_out_score(&self, metric: &Metric) -> Result<f64, TrainError> {
        self.score(Scope::HeldOut, metric)
    }

    fn score(&self, rows: Scope, metric: &Metric) -> Result<f64, TrainError> {
        let question = Question::Score { rows, metrics: vec![metric.clone()] };
        let summaries: Vec<MetricSummary> =
            self.booster.shards.ask_after(Some(&self.model), question)?;
        Ok(summaries.first().ok_or_else(protocol::unfit)?.value()?)
    }

    /// Every validation score so far, by set and then by metric.
    pub fn curves(&self) -> &[Curve] {
        &self.validation.curves
    }

    /// The number of rounds that early stopping would keep, and their score.
    pub fn best(&self) -> Option<(usize, f64)> {
        let Params { rounds, early_stopping_rounds: patience, .. } = self.booster.params;
        let (bests, done) = (self.validation.followed_bests(), self.model.rounds());
        let stalls =
            |best: &&(usize, f64)| patience > 0 && done < rounds && done - best.0 >= patience;
        bests.iter().find(stalls).or(bests.first()).copied()
    }

    /// The time spent so far.
    pub fn timings(&self) -> Timings {
        self.booster.timings()
    }
}
