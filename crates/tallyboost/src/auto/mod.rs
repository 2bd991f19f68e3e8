//! The `auto` preset: a short search among a few settings, whose outcome is ordinary parameters.
//!
//! Every decision follows from scores and from an estimate of work, never from a clock, unless the
//! recipe has a time limit. So the same rows give the same choice everywhere.

mod cost;
mod curve;
mod search;
mod space;

use gbm::{Dataset, Metric, Params, Trainer};

use crate::Result;
pub(crate) use search::search;
pub(crate) use space::rounded;

/// What the `auto` preset tried, and what it chose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Search {
    /// The name of the metric that trials were compared by.
    pub metric: String,
    /// The rows that it was measured on, in words.
    pub validated_on: String,
    /// In the order in which they ran.
    pub trials: Vec<Trial>,
    /// The parameters that the search set, with their values.
    pub chosen: Vec<(&'static str, String)>,
    /// Whether the time limit cut the search or the final run's plan short.
    pub timed_out: bool,
}

/// One setting, run at a high learning rate until it stopped improving.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The parameters that the search varies, with their values.
    pub parameters: Vec<(&'static str, String)>,
    /// The best number of rounds.
    pub rounds: usize,
    /// The score after those.
    pub score: f64,
    /// Whether it replaced the best so far, which takes more than a chance difference.
    pub improved: bool,
}

/// All that a search needs of a job.
pub(crate) trait TrialRunner: Sync {
    /// Starts a run that scores the validation set, if there is one, by the loss's own metric.
    fn start(&self, dataset: &Dataset, params: &Params) -> Result<Trainer<'_>>;

    /// The name of that set and its number of rows. Without one, trials are scored on folds.
    fn validation_set(&self) -> Option<(&str, usize)>;

    /// Whether early stopping in the final run would follow the loss's `own` metric, and no other.
    fn stops_only_on(&self, own: &Metric) -> bool;
}
