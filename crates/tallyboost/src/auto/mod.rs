//! The `auto` and `best` presets: a search among a few settings, whose outcome is ordinary parameters.
//!
//! Every decision follows from scores and from an estimate of work, never from a clock, unless the
//! recipe has a time limit. So the same rows give the same choice everywhere.

mod aft_scale;
mod best;
mod cost;
mod curve;
mod fallbacks;
mod folds;
mod limits;
mod omissions;
mod runs;
mod schedule;
mod sd_factor;
mod search;
mod searcher;
mod space;
mod texts;
mod trials;

use gbm::{Dataset, Fold, Metric, Params, Trainer};

use crate::Result;
use crate::input::moments::{Moments, Variable};
pub(crate) use aft_scale::aft_scale;
pub(crate) use limits::{limits, rounded};
pub(crate) use sd_factor::Pilot;
pub(crate) use search::search;

/// Names of parameters, with their values.
type Named = Vec<(&'static str, String)>;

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
    /// The column whose new values it is for, if it is a fallback's. Its score is then on such values.
    pub fallback: Option<String>,
    /// Whether it is a candidate for the mean of the `best` preset. It then lists only how it differs from
    /// the search's winner.
    pub is_member: bool,
    /// The parameters that the search varies, with their values.
    pub parameters: Vec<(&'static str, String)>,
    /// The best number of rounds.
    pub rounds: usize,
    /// The score after those.
    pub score: f64,
    /// Whether it replaced the best so far, which takes more than a chance difference.
    pub improved: bool,
}

/// A validation set that scores trials in place of folds.
pub(crate) struct JudgingSet {
    pub name: String,
    pub rows: usize,
    /// The features in which much of it is new.
    pub new_in: Vec<usize>,
}

/// All that a search needs of a job.
pub(crate) trait TrialRunner: Sync {
    /// Starts a run. If it `validates`, it scores the judging set by the search's metric.
    fn start(&self, dataset: &Dataset, params: &Params, validates: bool) -> Result<Trainer<'_>>;

    /// All rows, with the arithmetic features of `params`.
    fn bin(&self, params: &Params) -> Result<Dataset>;

    /// Those of all rows, or of those that `fold` trains on.
    fn moments(&self, variables: Vec<Variable>, fold: Option<&Fold>) -> Result<Moments>;

    /// Refuses to keep every candidate's margins for so many rows, if they cannot fit.
    fn reserve_margins(&self, rows: usize) -> Result<()>;

    fn judging_set(&self) -> Result<Option<JudgingSet>>;

    /// Whether early stopping in the final run would follow the loss's `own` metric on that set alone.
    fn stops_only_on(&self, own: &Metric) -> bool;

    /// Whether the final run has something to stop on, if it is asked to.
    fn can_stop(&self) -> bool;

    /// Whether the loss is not the objective's.
    fn has_own_loss(&self) -> bool;
}
