//! What is scored after every round, and which of those scores early stopping follows.

use std::sync::Arc;

use gbm::{Measure, Metric, Preset, Trainer};
use messages::Opt;

use super::Job;
use crate::error::ensure;
use crate::prepare::plan::TrainingPlan;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::source::{RowStore, Workload};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct ValidationSet {
    pub name: String,
    pub rows: Arc<dyn RowStore>,
    /// Whether it holds just the rows that the job was given to train on, or under the `auto` preset
    /// more of them than fresh rows would.
    pub is_training: bool,
}

impl Job {
    /// Scores validation sets by your own metric too, after those of the recipe.
    pub fn add_measure(&mut self, measure: Arc<dyn Measure>) {
        self.measures.push(measure);
    }

    /// As [`Job::add_measure`], and early stopping takes it for the first metric.
    pub fn add_first_measure(&mut self, measure: Arc<dyn Measure>) {
        self.first_measure = Some(self.measures.len());
        self.measures.push(measure);
    }

    /// Goes on scoring by the usual metrics if none is named, although there is a measure of your own.
    pub fn keep_usual_metrics(&mut self) {
        self.keeps_usual_metrics = true;
    }

    /// The built-in metrics that are scored after every round, with the user's names for them. If the
    /// user gave none and no measure either, they are the preset's or else the loss's own.
    pub fn watched(&self) -> Vec<(String, Metric)> {
        let TrainingPlan { metrics, params, recipe, .. } = &self.plan;
        if !metrics.is_empty() || !(self.measures.is_empty() || self.keeps_usual_metrics) {
            return metrics.clone();
        }
        match self.loss.as_ref().map(|loss| loss.metric()) {
            Some(own) => vec![(own.to_string(), own)],
            None => recipe.settings.usual_metrics(params),
        }
    }

    /// The place among the validation sets of the one that early stopping looks at first.
    pub fn followed_set(&self) -> Option<usize> {
        self.followed_sets().first().copied()
    }

    /// Whether the first validation set is a share of the job's own rows.
    pub fn has_holdout(&self) -> bool {
        self.plan.recipe.holdout.is_some()
    }

    pub(super) fn add_validation(&mut self, name: &str, rows: Arc<dyn RowStore>) -> Result<()> {
        let holdout = self.validation.first().filter(|_| self.has_holdout()).map(|set| &set.rows);
        let given = [Some(&self.training), holdout, self.calibration.as_ref()];
        let mut is_training =
            rows.len() == given.iter().flatten().map(|set| set.len()).sum::<usize>();
        if is_training {
            let subsets = self.plan.fingerprints.iter().copied();
            let given = subsets.fold(fingerprint(&*self.training)?, u64::wrapping_add);
            is_training = fingerprint(&*rows)? == given;
        }
        if !is_training && self.plan.is_auto() && self.heeds_validation() {
            let sample = || Ok::<_, Error>(Scan::Contents(self.plan.ignored_columns()?));
            let training = self.training.scan(sample()?)?.into_contents()?;
            is_training = training.leaks_into(&rows.scan(sample()?)?.into_contents()?);
        }
        self.validation.push(ValidationSet { name: name.into(), rows, is_training });
        Ok(())
    }

    /// Whether a validation set may have a say in the model.
    fn heeds_validation(&self) -> bool {
        self.plan.recipe.may_search() || self.plan.params.early_stopping_rounds > 0
    }

    /// The set that scores a search: the last without training rows. It is never the hold-out, whose
    /// score must not be tuned on.
    pub(super) fn judging(&self) -> Option<&ValidationSet> {
        self.validation.iter().skip(self.has_holdout().into()).rfind(|set| !set.is_training)
    }

    /// Whether early stopping was asked for, but under the `auto` preset has only training rows to follow.
    pub(super) fn refuses_to_stop(&self) -> bool {
        let asked =
            self.plan.recipe.settings.get("early_stopping_rounds").is_some_and(|it| it != "0");
        let sets = &self.validation;
        asked && self.plan.is_auto() && !sets.is_empty() && sets.iter().all(|set| set.is_training)
    }

    fn followed_sets(&self) -> Vec<usize> {
        let settings = &self.plan.recipe.settings;
        let mut held_out =
            (0..self.validation.len()).filter(|&set| !self.validation[set].is_training);
        let last = self.validation.len().checked_sub(1);
        match settings.first_metric_only() {
            Some(_) => held_out.collect(),
            None if settings.preset == Preset::Xgboost => last.into_iter().collect(),
            None => held_out.next_back().or(last).into_iter().collect(),
        }
    }

    /// All that is scored after every round, in the order of a set's curves.
    pub(super) fn all_measures(&self) -> Vec<Arc<dyn Measure>> {
        let built_in = self.watched().into_iter().map(|(_, metric)| Arc::new(metric) as _);
        built_in.chain(self.measures.iter().cloned()).collect()
    }

    /// The places of the metrics that early stopping follows, among a set's curves.
    pub(super) fn followed_metrics(&self) -> Vec<usize> {
        let built_in = self.watched().len();
        let first = self.first_measure.map_or(0, |measure| built_in + measure);
        let follows_all = self.plan.recipe.settings.first_metric_only() == Some(false);
        let others = (0..built_in + self.measures.len()).filter(|&it| follows_all && it != first);
        std::iter::once(first).chain(others).collect()
    }

    /// Makes a trainer score every validation set, and stop early as the job says.
    pub(super) fn validate<'a>(&'a self, trainer: &mut Trainer<'a>) -> Result<()> {
        let (measures, metrics) = (self.all_measures(), self.followed_metrics());
        for set in &self.validation {
            set.rows.validate(trainer, &set.name, &measures)?;
        }
        let curves_per_set = measures.len();
        let of_set = |set| metrics.iter().map(move |metric| set * curves_per_set + metric);
        Ok(trainer.follow(self.followed_sets().into_iter().flat_map(of_set).collect())?)
    }

    /// Refuses so many `runs` at once if they cannot fit. Each scores `held_out` of the training rows.
    pub(super) fn reserve_runs(&self, runs: usize, held_out: usize) -> Result<()> {
        let sets = self.validation.iter().map(|set| set.rows.len());
        let scored = sets.clone().fold(held_out, usize::max);
        let rankings: usize = self.watched().iter().map(|(_, metric)| metric.sorting_cost()).sum();
        let needs_all_rows = self.loss.as_ref().is_some_and(|loss| loss.needs_all_rows());
        let workload = Workload {
            runs,
            validation_rows: sets.sum(),
            ranked_rows: rankings * scored,
            predicted_rows: if self.measures.is_empty() { 0 } else { scored },
            loss_rows: if needs_all_rows {
                self.rows()
            } else {
                self.plan.risk_set_rows(self.rows())
            },
        };
        self.training.reserve(workload, &self.plan)
    }

    pub(super) fn check_early_stopping(&self) -> Result<()> {
        ensure!(
            self.plan.params.early_stopping_rounds == 0
                || !self.validation.is_empty()
                || self.plan.may_drop_stopping(),
            MissingOption,
            "early stopping needs {} or {}; {} turns it off",
            Opt::Valid,
            Opt::Holdout,
            Opt::EarlyStoppingRounds.with(0)
        );
        Ok(())
    }
}

fn fingerprint(rows: &dyn RowStore) -> Result<u64> {
    match rows.scan(Scan::Fingerprint)? {
        ScanOutput::Fingerprint(fingerprint) => Ok(fingerprint),
        _ => Err(unexpected_reply()),
    }
}
