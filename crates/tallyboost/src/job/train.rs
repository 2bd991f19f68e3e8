//! Trains one model, round by round.

use std::ops::ControlFlow;
use std::sync::Arc;

use gbm::{Curve, Dataset, Derivation, Derived, Metric, Model, Timings, Trainer};

use super::Job;
use super::evaluate::scan_scores;
use crate::input::rows::EncodedRows;
use crate::prepare::plan::TrainingPlan;
use crate::prepare::resume::unsaved;
use crate::runtime::memory::TreeGuard;
use crate::source::RowStore;
use crate::{Activity, Error, Evaluation, Interrupt, Result, Score, ScoreError, Warning};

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
    /// The validation scores after every round. With members, they are those of the mean's rounds.
    pub curves: Vec<Curve>,
    /// The time per phase.
    pub timings: Timings,
    /// Warnings about the model. [`Job::warnings`] has those about the data.
    pub warnings: Vec<Warning>,
}

/// What a run hands over for safe keeping.
pub enum Kept<'a> {
    /// The finished model, before it is evaluated.
    Model(&'a Model),
    /// All whole rounds of a run that failed or was interrupted.
    Checkpoint(Box<Model>),
}

/// How the rounds of a run ended.
#[derive(Clone, Copy, Default)]
struct Ending {
    stopped: bool,
    timed_out: bool,
}

/// The state of a run after a round, for a callback.
pub struct Progress<'a> {
    trainer: &'a Trainer<'a>,
    plan: &'a TrainingPlan,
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
        let metric = self.trainer.metric();
        Score { value: training_score(self.trainer, &metric), metric }
    }

    /// The model so far, which [`Job::continuing`] can take up.
    pub fn checkpoint(&self) -> Model {
        self.plan.before_side_runs(self.plan.annotate(self.trainer.model().clone()))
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
    pub fn train_until(
        &self,
        interrupt: &Interrupt,
        mut after_round: impl FnMut(&Progress<'_>) -> ControlFlow<()>,
        mut keep: impl FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        self.check_early_stopping()?;
        self.reserve_runs(1, 0)?;
        let job = self.tuned(interrupt)?;
        job.fit(&job.bin_for(job.params())?, interrupt, &mut after_round, &mut keep)
    }

    fn fit(
        &self,
        dataset: &Dataset,
        interrupt: &Interrupt,
        after_round: &mut dyn FnMut(&Progress<'_>) -> ControlFlow<()>,
        keep: &mut dyn FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        let (members, fallbacks) = (self.plan_members()?, self.plan_fallbacks()?);
        let mut trainer = self.validated_trainer(dataset, self.plan.start.as_ref())?;
        trainer.stop_on(Arc::clone(&interrupt.0));

        let (mut ending, mut guard) = (Ending::default(), TreeGuard::default());
        while !ending.stopped && !ending.timed_out {
            let (rounds, planned) = (trainer.model().rounds(), self.plan.params.rounds);
            self.monitor.set(Activity::Training { rounds, planned });
            let stepped = guard.check(trainer.tree_bytes()).and_then(|()| Ok(trainer.step()?));
            let progress = Progress { trainer: &trainer, plan: &self.plan };
            match stepped {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    keep(Kept::Checkpoint(unsaved(progress.checkpoint())))?;
                    return Err(error);
                }
            }
            self.check_hessians(&trainer, dataset)?;
            ending.timed_out = progress.rounds() < planned && self.is_out_of_time();
            ending.stopped = after_round(&progress).is_break();
        }
        let add_side_runs = |model: &mut Model| {
            // Whoever interrupts a run wants its model now, and may continue it.
            if ending.stopped && interrupt.is_raised() {
                *model = self.plan.before_side_runs(model.clone());
                return Ok(true);
            }
            // Under a time limit, rows with new values need their trees more than the others need a mean.
            let grown = self.grow_fallbacks(model, &fallbacks, dataset, interrupt)?;
            let mut has_all = !grown.timed_out;
            if !members.is_empty() {
                let (kept, planned) = (model.rounds(), self.plan.params.rounds);
                let wanted = members.iter().filter(|_| !ending.timed_out);
                let wanted =
                    &Vec::from_iter(wanted.map(|it| it.beside(kept, planned, ending.stopped)));
                has_all &=
                    self.add_members(&mut [(None, model)], wanted, grown.bytes(), interrupt)?;
            }
            if !fallbacks.is_empty() {
                grown.join_to(model)?;
            }
            Ok(has_all)
        };
        self.conclude(trainer, ending, add_side_runs, keep)
    }

    fn conclude(
        &self,
        trainer: Trainer<'_>,
        ending: Ending,
        add_side_runs: impl FnOnce(&mut Model) -> Result<bool>,
        keep: &mut dyn FnMut(Kept<'_>) -> Result<()>,
    ) -> Result<Trained> {
        // Whoever stops a run wants its model now, not after another pass over the files.
        let evaluates = self.evaluates && (!ending.stopped || self.training.resident().is_some());
        let metrics = self.final_metrics(trainer.model());
        let from_margins = (evaluates && self.margins_are_final(&trainer)).then(|| {
            let values = |metrics: &[Metric]| {
                metrics.iter().map(|it| training_score(&trainer, it)).collect()
            };
            self.evaluation("training", self.rows(), &metrics, values)
        });
        let rounds_run = trainer.model().rounds();
        let (mut curves, timings) = (trainer.curves().to_vec(), trainer.timings());
        let no_splits = trainer.warning();

        let mut model = self.plan.annotate(trainer.finish());
        if ending.timed_out {
            // The recorded parameters become those of a run that was meant to end here.
            model.set_parameter("rounds", rounds_run.to_string());
        }
        let has_all = match add_side_runs(&mut model) {
            Ok(has_all) => has_all,
            Err(error) => {
                keep(Kept::Checkpoint(unsaved(self.plan.before_side_runs(model))))?;
                return Err(error);
            }
        };
        self.monitor.set(Activity::Finishing);
        let has_members = self.plan.gained_members(&model);
        let warnings = self.run_warnings(no_splits, ending.timed_out || !has_all);
        // A checkpoint is calibrated when it is resumed, so its trees must not be yet.
        let raw = self.plan.calibrates_classes().then(|| model.clone());
        let finished = self.calibrate(&mut model).and_then(|()| self.fit_baseline(&mut model));
        if let Err(error) = finished.and_then(|()| keep(Kept::Model(&model))) {
            keep(Kept::Checkpoint(unsaved(raw.unwrap_or(model))))?;
            return Err(error);
        }

        if has_members && !curves.is_empty() {
            curves = self.curves_of(&model)?;
        }
        let (model, mut evaluations) = (Arc::new(model), Vec::new());
        if evaluates {
            let evaluate = |name: &str, rows: &dyn RowStore| {
                let values = |metrics: &[Metric]| scan_scores(rows, None, &model, metrics);
                self.evaluation(name, rows.len(), &metrics, values)
            };
            evaluations.push(from_margins.unwrap_or_else(|| evaluate("training", &*self.training)));
            evaluations.extend(self.validation.iter().map(|set| evaluate(&set.name, &*set.rows)));
        }
        let (model, stopped) = (Arc::unwrap_or_clone(model), ending.stopped);
        Ok(Trained { model, rounds_run, stopped, evaluations, curves, timings, warnings })
    }

    /// A run that scores the validation sets, and has scored them for the rounds of any `start`.
    fn validated_trainer(&self, dataset: &Dataset, start: Option<&Model>) -> Result<Trainer<'_>> {
        let mut trainer = self.trainer(dataset, &self.plan.params)?;
        if let Some(model) = start {
            // A back end that keeps the rows elsewhere reads them again itself.
            let rows = self.training.resident().map(EncodedRows::examples).transpose()?;
            trainer = trainer.resume(model.clone(), rows.as_slice())?;
        }
        self.validate(&mut trainer).map(|()| trainer)
    }

    fn curves_of(&self, model: &Model) -> Result<Vec<Curve>> {
        Ok(self.validated_trainer(&self.bin_for(self.params())?, Some(model))?.curves().to_vec())
    }

    /// Whether a trainer's margins save scoring the training rows again. They do not if rounds are to
    /// go, classes have weights or are calibrated, members are to come, or the rows saw statistics as their folds do.
    fn margins_are_final(&self, trainer: &Trainer<'_>) -> bool {
        let params = &self.plan.params;
        let is_lookup = |it: &Derived| matches!(it.derivation(), Derivation::Lookup(_));
        params.early_stopping_rounds == 0
            && !params.weighs_classes()
            && !self.plan.calibrates_classes()
            && params.members.0.is_empty()
            && !trainer.model().derived().iter().any(is_lookup)
    }

    /// `no_splits` is a trainer's warning.
    pub(super) fn run_warnings(&self, no_splits: Option<String>, timed_out: bool) -> Vec<Warning> {
        let no_splits = no_splits.map(|explanation| Warning::NoSplits { explanation });
        let cut_search = self.search.as_ref().is_some_and(|search| search.timed_out);
        let time_limit =
            (timed_out || cut_search || self.pilot_timed_out).then_some(Warning::TimeLimit);
        let no_stop = self.refuses_to_stop().then_some(Warning::NothingToStopOn);
        self.plan.counters_left_out().chain(no_splits).chain(time_limit).chain(no_stop).collect()
    }
}

fn training_score(trainer: &Trainer<'_>, metric: &Metric) -> Result<f64, ScoreError> {
    Ok(trainer.training_score(metric).map_err(Error::from)?)
}
