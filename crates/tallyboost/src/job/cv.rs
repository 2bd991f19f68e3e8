//! Cross-validation: the rows are binned once, and the folds' models grow in step.

use std::ops::ControlFlow;
use std::sync::Arc;

use gbm::{EarlyStopping, Fold, Metric, Model, Params, Scope, Trainer};

use super::Job;
use super::evaluate::scan_scores;
use super::folds::FoldData;
use crate::error::ensure;
use crate::runtime::memory::TreeGuard;
use crate::{Activity, Evaluation, Interrupt, Recipe, Result, Score, Warning};

/// The outcome of [`Job::cross_validate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The rounds that the scores are for: with early stopping, those with the best mean.
    pub rounds: usize,
    /// The name of the metric in `curve`.
    pub metric: String,
    /// The first metric's mean over the folds, after every round that was run. It leaves out any members.
    pub curve: Vec<f64>,
    /// The same for each of the [watched](Job::watched) metrics, and then for each measure of your own.
    pub curves: Vec<MeanCurve>,
    /// Each fold's scores on its validation rows.
    pub folds: Vec<Evaluation>,
    /// For each measure of your own, its score in each fold.
    pub measures: Vec<Vec<f64>>,
    /// Warnings about the models.
    pub warnings: Vec<Warning>,
    pub(super) models: Vec<(Fold, Arc<Model>)>,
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
        let summarise = |(i, score): (usize, &Score)| {
            let values = self.folds.iter().map(|fold| fold.scores[i].value.clone().ok());
            let mean_and_deviation = values.collect::<Option<_>>().map(mean_and_deviation);
            FoldScores { metric: score.metric.clone(), mean_and_deviation }
        };
        let scores = self.folds.first().into_iter().flat_map(|fold| &fold.scores);
        scores.enumerate().map(summarise).collect()
    }
}

fn mean_and_deviation(values: Vec<f64>) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
    (mean, (squares / (values.len() - 1) as f64).sqrt())
}

/// One metric over the folds, round by round.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MeanCurve {
    /// The mean after each round.
    pub means: Vec<f64>,
    /// The sample standard deviation.
    pub deviations: Vec<f64>,
}

impl MeanCurve {
    /// Takes in the newest round of the curve at this `place` among each trainer's.
    fn extend(&mut self, place: usize, trainers: &[Trainer<'_>]) {
        let scores =
            trainers.iter().map(|trainer| trainer.curves()[place].scores[self.means.len()]);
        let (mean, deviation) = mean_and_deviation(scores.collect());
        self.means.push(mean);
        self.deviations.push(deviation);
    }
}

impl Job {
    /// Trains and scores a model for each of the [recipe's folds](crate::Recipe::folds), or else of the
    /// usual number. `after_round` gets the [curves](CrossValidation::curves) so far, and may break to end the
    /// run. Early stopping follows the mean. The `auto` preset searches once, on all rows, and the
    /// folds share its choice.
    ///
    /// # Errors
    /// As [`Job::train`], and if a fold would be empty, or the job has validation rows of its own.
    pub fn cross_validate(
        &self,
        mut after_round: impl FnMut(&[MeanCurve]) -> ControlFlow<()>,
    ) -> Result<CrossValidation> {
        ensure!(
            self.validation.is_empty() && self.plan.start.is_none() && self.calibration.is_none(),
            Conflict,
            "cross-validation takes no hold-out, calibration, validation set or model to continue"
        );
        self.check_measures_of_folds()?;
        let folds = self.fold_count();
        self.reserve_runs(folds, self.rows().div_ceil(folds))?;
        // A search must know of the folds, to keep their labels out of what they share.
        let mut job = self.clone();
        job.plan.recipe.folds.get_or_insert(Recipe::FOLDS);
        let job = job.tuned(&Interrupt::default())?;
        job.fit_folds(&job.divide()?, &mut after_round)
    }

    pub(super) fn check_measures_of_folds(&self) -> Result<()> {
        ensure!(
            self.measures.is_empty() || !self.plan.has_members(self.rows()),
            Conflict,
            "cross-validation scores your own metric round by round, which leaves out a model's \
             members; use a built-in metric, or the auto preset"
        );
        Ok(())
    }

    fn fit_folds(
        &self,
        folds: &[FoldData],
        after_round: &mut dyn FnMut(&[MeanCurve]) -> ControlFlow<()>,
    ) -> Result<CrossValidation> {
        let Params { rounds: most_rounds, early_stopping_rounds: patience, .. } = self.plan.params;
        let (members, mut trainers) = (self.plan_members()?, self.fold_trainers(folds)?);
        let measures = self.all_measures();
        let (mut curves, followed) =
            (vec![MeanCurve::default(); measures.len()], self.followed_metrics());
        let mut stopping = vec![EarlyStopping::of(&self.plan.params); followed.len()];

        let (mut guard, mut stopped, mut timed_out) = (TreeGuard::default(), false, false);
        for rounds in 1..=most_rounds {
            trainers.iter_mut().try_for_each(|trainer| trainer.step().map(drop))?;
            self.monitor.set(Activity::Training { rounds, planned: most_rounds });
            self.check_hessians(&trainers[0], &folds[0].dataset)?;
            guard.check(trainers.iter().map(Trainer::tree_bytes).sum())?;
            curves.iter_mut().enumerate().for_each(|(place, curve)| curve.extend(place, &trainers));
            for (rule, &place) in stopping.iter_mut().zip(&followed) {
                let mean = curves[place].means[rounds - 1];
                rule.record(rounds, if measures[place].higher_is_better() { -mean } else { mean });
            }
            stopped = after_round(&curves).is_break();
            let is_over = stopped || stopping.iter().any(EarlyStopping::has_stalled);
            timed_out = !is_over && rounds < most_rounds && self.is_out_of_time();
            if is_over || timed_out {
                break;
            }
        }

        let decider = EarlyStopping::decider(&stopping, most_rounds);
        let best = stopping[decider].best().filter(|_| patience > 0);
        let (metric, curve) = (measures[followed[0]].name(), curves[followed[0]].means.clone());
        let rounds = best.map_or(curve.len(), |(rounds, _)| rounds);
        let measures = self.own_scores(&trainers, rounds);
        let no_splits = trainers.iter().find_map(Trainer::warning);
        let mut models: Vec<_> = trainers.into_iter().map(Trainer::finish).collect();
        models.iter_mut().for_each(|model| model.truncate(rounds));
        if !timed_out {
            let members =
                Vec::from_iter(members.iter().map(|it| it.beside(rounds, most_rounds, stopped)));
            let mut each: Vec<_> = folds.iter().map(|it| Some(&it.fold)).zip(&mut models).collect();
            timed_out = !self.add_members(&mut each, &members, 0, &Interrupt::default())?;
        }
        self.monitor.set(Activity::Finishing);
        let models = Vec::from_iter(models.into_iter().map(Arc::new));
        Ok(CrossValidation {
            rounds,
            metric,
            curve,
            curves,
            measures,
            warnings: self.run_warnings(no_splits, timed_out),
            folds: self.evaluate_folds(folds, &models),
            models: folds.iter().map(|it| it.fold.clone()).zip(models).collect(),
        })
    }

    /// They do not stop by themselves, since only their mean counts.
    fn fold_trainers(&self, folds: &[FoldData]) -> Result<Vec<Trainer<'_>>> {
        let largest = folds.iter().map(|fold| fold.dataset.held_out_rows()).max();
        self.reserve_runs(folds.len(), largest.unwrap_or(0))?;
        let mut params = self.plan.params.clone();
        params.early_stopping_rounds = 0;
        let start = |fold: &FoldData| {
            let mut trainer = self.trainer(&fold.dataset, &params)?;
            trainer.validate_on_scope(&fold.name, Scope::HeldOut, &self.all_measures())?;
            Ok(trainer)
        };
        folds.iter().map(start).collect()
    }

    /// For each measure of the user's own, each fold's score after so many rounds.
    fn own_scores(&self, trainers: &[Trainer<'_>], rounds: usize) -> Vec<Vec<f64>> {
        let of_folds = |place: usize| {
            let curves = trainers.iter().map(|trainer| &trainer.curves()[place].scores[..rounds]);
            curves.map(|scores| scores.last().copied().unwrap_or(f64::NAN)).collect()
        };
        (self.watched().len()..).take(self.measures.len()).map(of_folds).collect()
    }

    fn evaluate_folds(&self, folds: &[FoldData], models: &[Arc<Model>]) -> Vec<Evaluation> {
        let mut evaluations = Vec::new();
        for (FoldData { name, fold, dataset }, model) in folds.iter().zip(models) {
            let metrics = self.final_metrics(model);
            let scores =
                |it: &[Metric]| scan_scores(&*self.training, Some(fold.clone()), model, it);
            evaluations.push(self.evaluation(name, dataset.held_out_rows(), &metrics, scores));
        }
        evaluations
    }
}
