//! Trains one model, round by round.

use std::ops::ControlFlow;
use std::sync::Arc;

use gbm::{Curve, Dataset, Metric, Model, Timings, Trainer};

use crate::job::calibrate::calibration;
use crate::recipe::resume::unsaved;
use crate::runtime::memory::Growth;
use crate::shards::merges_small;
use crate::source::Set;
use crate::{Evaluation, Interrupt, Job, Recipe, Result, Score, Warning};

/// A model, and how its training went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model. After early stopping it ends with the best round.
    pub model: Model,
    /// The number of rounds that there were before those after the best were dropped.
    pub rounds_run: usize,
    /// Whether the callback ended the run.
    pub stopped: bool,
    /// The model's scores on the training rows, and then on each validation set. There are none if
    /// the callback ended a run on batches or a cluster.
    pub evaluations: Vec<Evaluation>,
    /// The validation scores after every round.
    pub curves: Vec<Curve>,
    /// The time per phase.
    pub timings: Timings,
    /// Remarks on the model. [`Job::warnings`] has those on the data.
    pub warnings: Vec<Warning>,
}

/// What a run hands over for safe keeping.
#[doc(hidden)]
pub enum Kept<'a> {
    /// The finished model, before it is evaluated.
    Model(&'a Model),
    /// All whole rounds of a run that failed or was interrupted.
    Checkpoint(Box<Model>),
}

/// How the rounds of a run ended.
#[derive(Default)]
struct Ending {
    stopped: bool,
    late: bool,
}

/// The state of a run after a round, for a callback.
pub struct Progress<'a> {
    trainer: &'a Trainer<'a>,
    recipe: &'a Recipe,
}

impl Progress<'_> {
    /// The number of rounds so far, with those of a model that is continued.
    pub fn rounds(&self) -> usize {
        self.trainer.model().rounds()
    }

    /// Every validation score so far, by set and then by metric.
    pub fn curves(&self) -> &[Curve] {
        self.trainer.curves()
    }

    /// The objective's own metric on the training rows. It costs a pass over them.
    pub fn training_score(&self) -> Score {
        training_score(self.trainer, self.trainer.metric())
    }

    /// The model so far, which [`Job::continuing`] can take up.
    pub fn checkpoint(&self) -> Model {
        self.recipe.stamp(self.trainer.model().clone())
    }
}

impl Job {
    /// Bins the rows, [tunes](Job::tune) if that is still to do, and trains to the end,
    /// or until `after_round` breaks.
    ///
    /// # Errors
    /// If a parameter does not fit the data, a label does not suit the objective, a validation metric
    /// is undefined, or the numbers overflow.
    pub fn train(
        &self,
        after_round: impl FnMut(&Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Trained> {
        self.train_until(&Interrupt::default(), after_round, |_| Ok(()))
    }

    /// As [`Job::train`], but `interrupt` ends it within a round, and `keep` gets what is worth saving.
    ///
    /// # Errors
    /// As [`Job::train`], and if `interrupt` is raised or `keep` fails.
    #[doc(hidden)]
    pub fn train_until(
        &self,
        interrupt: &Interrupt,
        mut after_round: impl FnMut(&Progress<'_>) -> ControlFlow<()>,
        mut keep: impl FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        self.check_early_stopping()?;
        let job = self.tuned()?;
        job.fit(&job.bin()?, interrupt, &mut after_round, &mut keep)
    }

    fn fit(
        &self,
        dataset: &Dataset,
        interrupt: &Interrupt,
        after_round: &mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
        keep: &mut dyn FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        let mut trainer = self.ready_trainer(dataset)?;
        trainer.stop_on(Arc::clone(&interrupt.0));
        let (mut ending, weight) = (Ending::default(), dataset.weight() / self.rows() as f64);
        let mut growth = Growth::default();
        while !ending.stopped && !ending.late {
            let stepped = growth.check(trainer.tree_bytes()).and_then(|()| Ok(trainer.step()?));
            let progress = Progress { trainer: &trainer, recipe: &self.plan.recipe };
            match stepped {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    return keep(Kept::Checkpoint(unsaved(progress.checkpoint()).into()))
                        .and(Err(error));
                }
            }
            if let Some(job) = self.rescaled(&trainer, (self.rows(), weight))? {
                drop(trainer);
                return job.fit(dataset, interrupt, after_round, keep);
            }
            ending.late = progress.rounds() < self.plan.params.rounds && self.is_out_of_time();
            ending.stopped = after_round(&progress).is_break();
        }
        self.conclude(trainer, ending, keep)
    }

    /// A trainer that has taken up any model to continue, and watches the validation sets.
    fn ready_trainer(&self, dataset: &Dataset) -> Result<Trainer<'_>> {
        let mut trainer = self.trainer(dataset, &self.plan.params)?;
        if let Some(model) = &self.plan.start {
            let rows = match &self.rows {
                Set::Memory(rows) => vec![rows.examples()?],
                Set::Shards(_) => Vec::new(),
            };
            trainer = trainer.resume(model.clone(), &rows)?;
        }
        self.watch_all(&mut trainer)?;
        Ok(trainer)
    }

    fn conclude(
        &self,
        trainer: Trainer<'_>,
        Ending { stopped, late }: Ending,
        keep: &mut dyn FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        let stops_early = self.plan.params.early_stopping_rounds > 0;
        let (rounds_run, metrics) = (trainer.model().rounds(), self.metrics(trainer.model()));
        // The trainer's margins save scoring the rows again, unless rounds go, classes have weights, or
        // the rows saw derived features as their folds do.
        let weighs_classes = self.plan.params.class_weight != gbm::ClassWeight::None
            || self.plan.params.scale_pos_weight != 1.0;
        let scores = (self.evaluates
            && !stops_early
            && !weighs_classes
            && trainer.model().derived().is_empty())
        .then(|| metrics.iter().map(|metric| training_score(&trainer, metric.clone())).collect());
        let (curves, timings) = (trainer.curves().to_vec(), trainer.timings());
        let hurried = (late || self.was_hurried()).then_some(Warning::TimeLimit);
        let warnings = no_splits(&trainer).into_iter().chain(hurried).collect();
        let mut model = self.plan.recipe.stamp(trainer.finish());
        if late {
            let mut parameters = model.parameters().to_vec();
            let rounds = parameters.iter_mut().filter(|(name, _)| name == "rounds");
            rounds.for_each(|(_, text)| *text = rounds_run.to_string());
            model.set_parameters(parameters);
        }
        if let Some(rows) = &self.calibration {
            model.set_calibration(Some(calibration(&model, &self.plan.params, rows)?));
        }
        if let Err(error) = keep(Kept::Model(&model)) {
            return keep(Kept::Checkpoint(unsaved(model).into())).and(Err(error));
        }
        let evaluations = Vec::new();
        let mut trained =
            Trained { model, rounds_run, stopped, evaluations, curves, timings, warnings };
        // Whoever stops a run wants its model now, not after another pass over the files.
        if self.evaluates && (!stopped || matches!(self.rows, Set::Memory(_))) {
            trained.evaluations = self.evaluate(&trained.model, &metrics, scores)?;
        }
        Ok(trained)
    }

    /// The scores on the training rows, unless they are known, and on each validation set.
    fn evaluate(
        &self,
        model: &Model,
        metrics: &[Metric],
        known: Option<Vec<Score>>,
    ) -> Result<Vec<Evaluation>> {
        let mut evaluations = vec![match known {
            Some(scores) => Evaluation {
                name: "training".into(),
                rows: self.rows(),
                scores,
                warnings: Vec::new(),
            },
            None => Evaluation::of("training", &self.rows, model, metrics)?,
        }];
        for (name, rows) in &self.validation {
            evaluations.push(Evaluation::of(name, rows, model, metrics)?);
        }
        Ok(evaluations)
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.time_left().is_some_and(|left| left.is_zero())
    }

    pub(crate) fn was_hurried(&self) -> bool {
        self.search.as_ref().is_some_and(|search| search.hurried)
    }

    /// The metrics to report at the end.
    pub(crate) fn metrics(&self, model: &Model) -> Vec<Metric> {
        if self.plan.recipe.metrics.is_empty() {
            let mut usual = model.usual_metrics();
            usual.retain(|metric| matches!(self.rows, Set::Memory(_)) || merges_small(metric));
            usual
        } else {
            self.plan.recipe.metrics.clone()
        }
    }
}

fn training_score(trainer: &Trainer<'_>, metric: Metric) -> Score {
    Score { value: trainer.training_score(&metric).map_err(|error| error.to_string()), metric }
}

pub(crate) fn no_splits(trainer: &Trainer<'_>) -> Option<Warning> {
    trainer.warning().map(|explanation| Warning::NoSplits { explanation })
}
