//! Has the `auto` preset's search run on a job's rows.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use gbm::{Dataset, Fold, Metric, NewValues, Params, Trainer};

use super::Job;
use crate::auto::{self, JudgingSet, Pilot, TrialRunner};
use crate::input::moments::{Moments, Variable};
use crate::input::profile::FeatureProfile;
use crate::source::Workload;
use crate::source::scan::{Scan, unexpected_reply};
use crate::{Activity, Interrupt, Result, Search, Trial};

/// A validation set tests new values of a feature if it has them in this share of its rows or its time.
const MUCH_IS_NEW: f64 = 0.25;

impl Job {
    /// Whether [`Job::tune`] has a search to run: the preset is `auto` or `best`, `rounds` or `learning_rate` is
    /// unset, no model is continued, and the loss is built in.
    pub fn needs_tuning(&self) -> bool {
        self.plan.asks_for_search(self.rows()) && !self.is_tuned && self.loss.is_none()
    }

    /// Settles what the `auto` preset leaves to the rows, by a search if one is
    /// [needed](Job::needs_tuning), and makes that the job's [parameters](Job::params). Under any preset
    /// it also measures a `normal_sd_factor` that is unset. Training does all that itself, but unwatched.
    ///
    /// # Errors
    /// As [`Job::train`], and if `interrupt` is raised.
    pub fn tune(&mut self, interrupt: &Interrupt, after_trial: impl FnMut(&Trial)) -> Result<()> {
        if self.plan.recipe.folds.is_some() {
            self.check_measures_of_folds()?;
        }
        self.apply_preset(interrupt, after_trial)?;
        self.measure_sd_factor(interrupt)
    }

    fn apply_preset(
        &mut self,
        interrupt: &Interrupt,
        mut after_trial: impl FnMut(&Trial),
    ) -> Result<()> {
        if !self.awaits_preset() {
            return Ok(());
        }
        // The final run uses the same bins.
        self.binned.get_or_insert_with(Arc::default);
        let dataset = self.bin()?;
        let mut scale = None;
        if self.loss.is_none() && self.plan.recipe.fits_aft_scale(&self.plan.params) {
            let fitted = auto::aft_scale(self, &self.plan, &dataset, interrupt)?;
            self.plan.recipe.settings.set("aft_scale", &fitted)?;
            (self.plan.params, scale) = (self.plan.params_with(&[])?, Some(("aft_scale", fitted)));
        }
        if self.needs_tuning() {
            let mut trials = 0;
            self.monitor.set(Activity::Searching { trials });
            let mut record = |trial: &Trial| {
                trials += 1;
                self.monitor.set(Activity::Searching { trials });
                after_trial(trial);
            };
            self.search = Some(auto::search(self, &self.plan, &dataset, interrupt, &mut record)?);
        }
        let chosen = match self.search.as_ref().filter(|search| !search.chosen.is_empty()) {
            Some(search) => search.chosen.clone(),
            None => auto::limits(self, &self.plan, &dataset)?,
        };
        (self.plan.params, self.is_tuned) = (self.plan.params_with(&chosen)?, true);
        self.search.iter_mut().for_each(|search| search.chosen.extend(scale.take()));
        Ok(())
    }

    fn measure_sd_factor(&mut self, interrupt: &Interrupt) -> Result<()> {
        if !self.awaits_sd_factor() {
            return Ok(());
        }
        self.binned.get_or_insert_with(Arc::default);
        let (dataset, mut params) = (self.bin_for(self.params())?, self.plan.params.clone());
        self.monitor.set(Activity::MeasuringSd);
        if !self.can_stop() {
            params.early_stopping_rounds = 0;
        }
        let deadline = self.plan.time_left().and_then(|left| Instant::now().checked_add(left / 4));
        let pilot = Pilot { runner: self, interrupt, deadline };
        let factor = pilot.factor(&self.plan, &dataset, &params)?;
        (self.pilot_timed_out, self.plan.params.normal_sd_factor) = (pilot.is_late(), factor);
        if let Some(search) = self.search.as_mut().filter(|search| !search.chosen.is_empty()) {
            search.chosen.push(("normal_sd_factor", factor.to_string()));
        }
        Ok(())
    }

    fn awaits_sd_factor(&self) -> bool {
        self.plan.params.lacks_sd_factor() && self.loss.is_none()
    }

    /// The outcome of [`Job::tune`], if it ran a search.
    pub fn search(&self) -> Option<&Search> {
        self.search.as_ref()
    }

    fn awaits_preset(&self) -> bool {
        self.plan.is_auto() && !self.is_tuned
    }

    /// The job with its final parameters.
    pub(super) fn tuned(&self, interrupt: &Interrupt) -> Result<Cow<'_, Self>> {
        let mut job = Cow::Borrowed(self);
        if self.awaits_preset() || self.awaits_sd_factor() {
            job.to_mut().tune(interrupt, |_| {})?;
        }
        if (self.validation.is_empty() && self.plan.may_drop_stopping()) || self.refuses_to_stop() {
            job.to_mut().plan.params.early_stopping_rounds = 0;
        }
        Ok(job)
    }
}

impl TrialRunner for Job {
    fn start(&self, dataset: &Dataset, params: &Params, validates: bool) -> Result<Trainer<'_>> {
        let mut trainer = self.trainer(dataset, params)?;
        if let Some(set) = self.judging().filter(|_| validates) {
            let metric = Arc::new(trainer.metric().for_search());
            set.rows.validate(&mut trainer, &set.name, &[metric])?;
        }
        Ok(trainer)
    }

    fn bin(&self, params: &Params) -> Result<Dataset> {
        self.bin_for(params)
    }

    fn moments(&self, variables: Vec<Variable>, fold: Option<&Fold>) -> Result<Moments> {
        self.scan_moments(vec![variables], fold)?.pop().ok_or_else(unexpected_reply)
    }

    fn reserve_margins(&self, rows: usize) -> Result<()> {
        let predicted_rows = Workload::ROWS_PER_AVERAGED_ROW * rows;
        self.training
            .reserve(Workload { runs: 1, predicted_rows, ..Workload::default() }, &self.plan)
    }

    fn judging_set(&self) -> Result<Option<JudgingSet>> {
        let Some(set) = self.judging() else { return Ok(None) };
        let (rows, profile) = (set.rows.len(), set.rows.scan(Scan::Profile)?.into_profile()?);
        let is_new =
            |(feature, theirs): &(usize, &FeatureProfile)| match self.plan.new_values(*feature) {
                Some(NewValues::Above(last)) => {
                    let is_time = self.plan.time_features().any(|time| time == *feature);
                    is_time && theirs.most - last > MUCH_IS_NEW * theirs.span()
                }
                Some(_) => theirs.negative as f64 >= MUCH_IS_NEW * rows as f64,
                None => false,
            };
        let new_in =
            profile.iter().enumerate().filter(is_new).map(|(feature, _)| feature).collect();
        Ok(Some(JudgingSet { name: set.name.clone(), rows, new_in }))
    }

    fn stops_only_on(&self, own: &Metric) -> bool {
        let is_own = |metric: &Metric| {
            metric.clone().for_search() == *own || (metric, own) == (&Metric::Mse, &Metric::Rmse)
        };
        let metrics = self.watched();
        let mut followed = self.followed_metrics().into_iter();
        let follows_holdout = self.has_holdout() && self.followed_set() == Some(0);
        !follows_holdout
            && followed.all(|place| metrics.get(place).is_some_and(|(_, it)| is_own(it)))
    }

    fn can_stop(&self) -> bool {
        self.plan.recipe.folds.is_some() || self.validation.iter().any(|set| !set.is_training)
    }

    fn has_own_loss(&self) -> bool {
        self.loss.is_some()
    }
}
