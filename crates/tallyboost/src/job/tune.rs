//! Has the `auto` preset's search run on a job's rows.

use std::borrow::Cow;
use std::sync::Arc;

use gbm::{Dataset, Metric, Params, Trainer};

use super::Job;
use crate::auto::{self, TrialRunner};
use crate::{Interrupt, Result, Search, Trial};

impl Job {
    /// Whether [`Job::tune`] has a search to run: the preset is `auto`, neither `rounds` nor
    /// `learning_rate` is set, no model is continued, and the loss is built in.
    pub fn needs_tuning(&self) -> bool {
        self.plan.asks_for_search(self.rows()) && self.search.is_none() && self.loss.is_none()
    }

    /// Runs the search of the `auto` preset if it is [needed](Job::needs_tuning), and makes its outcome
    /// the job's [parameters](Job::params). Training does so itself, but unwatched.
    ///
    /// # Errors
    /// As [`Job::train`], and if `interrupt` is raised.
    pub fn tune(
        &mut self,
        interrupt: &Interrupt,
        mut after_trial: impl FnMut(&Trial),
    ) -> Result<()> {
        if !self.needs_tuning() {
            return Ok(());
        }
        // The final run uses the same bins.
        self.binned.get_or_insert_with(Arc::default);
        let search = auto::search(self, &self.plan, self.bin()?, interrupt, &mut after_trial)?;
        self.plan.params = self.plan.params_with(&search.chosen)?;
        self.search = Some(search);
        Ok(())
    }

    /// The outcome of [`Job::tune`], if it ran a search.
    pub fn search(&self) -> Option<&Search> {
        self.search.as_ref()
    }

    /// The job with its final parameters.
    pub(super) fn tuned(&self) -> Result<Cow<'_, Self>> {
        let mut job = Cow::Borrowed(self);
        if self.needs_tuning() {
            job.to_mut().tune(&Interrupt::default(), |_| {})?;
        }
        if self.validation.is_empty() && self.plan.may_drop_stopping() {
            job.to_mut().plan.params.early_stopping_rounds = 0;
        }
        Ok(job)
    }
}

impl TrialRunner for Job {
    fn start(&self, dataset: &Dataset, params: &Params) -> Result<Trainer<'_>> {
        let mut trainer = self.trainer(dataset, params)?;
        if let Some(set) = self.last_held_out() {
            set.rows.validate(&mut trainer, &set.name, &[])?;
        }
        Ok(trainer)
    }

    fn validation_set(&self) -> Option<(&str, usize)> {
        self.last_held_out().map(|set| (set.name.as_str(), set.rows.len()))
    }

    fn stops_only_on(&self, own: &Metric) -> bool {
        let is_own =
            |metric: &Metric| metric == own || (metric, own) == (&Metric::Mse, &Metric::Rmse);
        let metrics = self.watched();
        let mut followed = self.followed_metrics().into_iter();
        followed.all(|place| metrics.get(place).is_some_and(|(_, it)| is_own(it)))
    }
}
