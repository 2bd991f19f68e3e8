//! What is scored after every round, and which of those scores early stopping follows.

use std::sync::Arc;

use gbm::{Measure, Metric, Preset, Trainer};

use crate::error::ensure;
use crate::prepare::plan::Plan;
use crate::source::Set;
use crate::{Job, Result};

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

    /// The built-in metrics that are scored after every round, with the user's names for them. If the
    /// user gave none and no measure either, they are the preset's or else the loss's own.
    #[doc(hidden)]
    pub fn watched(&self) -> Vec<(String, Metric)> {
        let Plan { metrics, params, recipe, .. } = &self.plan;
        if !metrics.is_empty() || !self.measures.is_empty() {
            return metrics.clone();
        }
        let own = self.loss.as_ref().map(|loss| loss.metric());
        own.map_or_else(
            || recipe.settings.usual_metrics(params),
            |own| vec![(own.to_string(), own)],
        )
    }

    /// The place among the validation sets of the one that early stopping looks at first.
    #[doc(hidden)]
    pub fn followed_set(&self) -> Option<usize> {
        self.followed_sets().first().copied()
    }

    /// Whether the first validation set is a share of the job's own rows.
    #[doc(hidden)]
    pub fn has_holdout(&self) -> bool {
        self.plan.recipe.holdout.is_some()
    }

    /// Adds a set to validate on, and notes whether it holds just the rows to train on.
    pub(crate) fn add_validation(&mut self, name: String, set: Set) -> Result<()> {
        let holdout = self.validation.iter().take(self.has_holdout().into());
        let aside =
            holdout.map(|(_, set)| set.len()).chain(self.calibration.iter().map(|it| it.len()));
        if set.len() == self.rows.len() + aside.sum::<usize>() {
            let aside = self.plan.recipe.rows_aside.iter().copied();
            if set.fingerprint()? == aside.fold(self.rows.fingerprint()?, u64::wrapping_add) {
                self.training_sets.push(self.validation.len());
            }
        }
        self.validation.push((name, set));
        Ok(())
    }

    /// The last validation set that is not the training rows.
    pub(crate) fn judge(&self) -> Option<&(String, Set)> {
        self.held_out().last().map(|&set| &self.validation[set])
    }

    fn held_out(&self) -> Vec<usize> {
        (0..self.validation.len()).filter(|set| !self.training_sets.contains(set)).collect()
    }

    fn followed_sets(&self) -> Vec<usize> {
        let (settings, held_out) = (&self.plan.recipe.settings, self.held_out());
        let last = self.validation.len().checked_sub(1);
        match settings.first_metric_only() {
            Some(_) => held_out,
            None if settings.preset == Preset::Xgboost => last.into_iter().collect(),
            None => held_out.last().copied().or(last).into_iter().collect(),
        }
    }

    fn curves_per_set(&self) -> usize {
        self.watched().len() + self.measures.len()
    }

    /// The places of the metrics that early stopping follows, among a set's curves.
    pub(crate) fn followed_metrics(&self) -> Vec<usize> {
        let first = self.first_measure.map_or(0, |measure| self.watched().len() + measure);
        let follows_all = self.plan.recipe.settings.first_metric_only() == Some(false);
        let others = (0..self.curves_per_set()).filter(|&other| follows_all && other != first);
        std::iter::once(first).chain(others).collect()
    }

    /// Makes a trainer score a set after every round, by all of the job's metrics.
    pub(crate) fn watch<'a>(
        &self,
        trainer: &mut Trainer<'a>,
        name: &str,
        set: &'a Set,
    ) -> Result<()> {
        let metrics: Vec<_> = self.watched().into_iter().map(|(_, metric)| metric).collect();
        set.watch(trainer, name, (&metrics, &self.measures))
    }

    /// Makes a trainer score every validation set, and stop early as the job says.
    pub(crate) fn watch_all<'a>(&'a self, trainer: &mut Trainer<'a>) -> Result<()> {
        self.validation.iter().try_for_each(|(name, set)| self.watch(trainer, name, set))?;
        let (metrics, width) = (self.followed_metrics(), self.curves_per_set());
        let of_set = |set| metrics.iter().map(move |metric| set * width + metric);
        Ok(trainer.follow(self.followed_sets().into_iter().flat_map(of_set).collect())?)
    }

    pub(crate) fn check_early_stopping(&self) -> Result<()> {
        ensure(
            self.plan.params.early_stopping_rounds == 0
                || !self.validation.is_empty()
                || self.plan.may_drop_patience(),
            "early stopping needs --valid or --holdout; --early-stopping-rounds 0 turns it off",
        )
    }

    /// Whether early stopping would follow the loss's `own` metric, and no other.
    pub(crate) fn follows(&self, own: &Metric) -> bool {
        let is_own =
            |metric: &Metric| metric == own || (metric, own) == (&Metric::Mse, &Metric::Rmse);
        let watched = self.watched();
        self.followed_metrics()
            .iter()
            .all(|&place| watched.get(place).is_some_and(|it| is_own(&it.1)))
    }

    /// Whether the metric at this place among a set's curves is better when higher.
    pub(crate) fn higher_is_better(&self, place: usize) -> bool {
        let named = self.watched().into_iter().map(|(_, metric)| metric.higher_is_better());
        let own = self.measures.iter().map(|measure| measure.higher_is_better());
        named.chain(own).nth(place) == Some(true)
    }
}
