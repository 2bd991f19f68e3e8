//! The `auto` preset: a short race between a few settings, whose outcome is ordinary parameters.
//!
//! Every decision follows from scores and from a reckoning of work, never from a clock, unless the
//! recipe has a time limit. So the same rows give the same choice everywhere.

mod cost;
mod curve;
mod search;
mod space;

use std::borrow::Cow;
use std::sync::Arc;

use gbm::Preset;

use crate::prepare::plan::Plan;
use crate::{Interrupt, Job, Result};
use search::Race;
pub(crate) use space::rounded;

/// With fewer rows, a held-out score says nothing, and the preset's values are those of `plain`.
const FEWEST_ROWS: usize = 30;

/// What the `auto` preset tried, and what it chose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Search {
    /// The name of the metric that settings were compared by.
    pub metric: String,
    /// The rows that it was measured on, in words.
    pub judged_on: String,
    /// In the order in which they ran.
    pub trials: Vec<Trial>,
    /// The parameters that the search set, with their values.
    pub chosen: Vec<(&'static str, String)>,
    /// Whether the time limit cut the search or the final run's plan short.
    pub hurried: bool,
}

/// One setting, run at a high learning rate until it stopped improving.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The parameters that the race varies, with their values.
    pub setting: Vec<(&'static str, String)>,
    /// The best number of rounds.
    pub rounds: usize,
    /// The score after those.
    pub score: f64,
    /// Whether it replaced the best so far, which takes more than a chance difference.
    pub leads: bool,
}

impl Plan {
    pub(crate) fn asks_for_search(&self, rows: usize) -> bool {
        let settings = &self.recipe.settings;
        settings.preset == Preset::Auto
            && !settings.is_set("rounds")
            && !settings.is_set("learning_rate")
            && self.start.is_none()
            && rows >= FEWEST_ROWS
    }
}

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
    pub fn tune(&mut self, interrupt: &Interrupt, after_trial: impl FnMut(&Trial)) -> Result<()> {
        if !self.needs_tuning() {
            return Ok(());
        }
        // The final run uses the same bins.
        self.bins.get_or_insert_with(Arc::default);
        let search = Race::new(self, interrupt)?.run(after_trial)?;
        self.plan.params = self.params_with(&search.chosen)?;
        self.search = Some(search);
        Ok(())
    }

    /// The outcome of [`Job::tune`], if it ran a search.
    pub fn search(&self) -> Option<&Search> {
        self.search.as_ref()
    }

    pub(crate) fn tuned(&self) -> Result<Cow<'_, Self>> {
        let mut job = Cow::Borrowed(self);
        if self.needs_tuning() {
            job.to_mut().tune(&Interrupt::default(), |_| {})?;
        }
        if self.validation.is_empty() && self.plan.may_drop_patience() {
            job.to_mut().plan.params.early_stopping_rounds = 0;
        }
        Ok(job)
    }

    /// The recipe's parameters, with `more` as if the user had set them too.
    fn params_with(&self, more: &[(&'static str, String)]) -> Result<gbm::Params> {
        let mut settings = self.plan.recipe.settings.clone();
        more.iter().try_for_each(|(name, text)| settings.set(name, text).map(drop))?;
        Ok(settings.resolve_for(self.plan.params.objective)?)
    }
}
