//! What each objective has to say about itself.

use super::formula::Formula;
use super::{Alias, Intercept};
use crate::model::Transform;
use metrics::{AftDistribution, CoxTies, Metric, Task};

/// All that is known about an [`Objective`](super::Objective).
///
/// ```
/// let poisson = gbm::Objective::Poisson.description();
/// assert_eq!((poisson.link, poisson.offsets), (gbm::Transform::Exp, gbm::Offsets::Exposure));
/// ```
#[derive(Debug)]
pub struct Description {
    /// What it takes the labels for.
    pub task: Task,
    /// What a row's margins stand for.
    pub outputs: Outputs,
    /// The function from margins to predictions.
    pub link: Transform,
    /// Which columns may add to a row's margins.
    pub offsets: Offsets,
    /// The parameters that no other objective uses.
    pub parameters: &'static [&'static str],
    /// The size of its Hessians.
    pub hessians: Hessians,
    /// What other libraries call it. Exports and presets take a library's first.
    pub(crate) aliases: &'static [Alias],
    /// The metrics that suit it, its own loss first.
    pub(crate) metrics: fn(&LossParams) -> Vec<Metric>,
    /// The power of the prediction that an interval's width follows, if it can be calibrated.
    pub(crate) interval_power: Option<fn(&LossParams) -> f64>,
    /// Refuses a finite label, with a phrase for what is needed.
    pub(super) check_label: fn(f64) -> Result<(), &'static str>,
    /// How the intercept is found, unless it is the quantile that the leaves take.
    pub(super) intercept: Intercept,
    /// The bound on leaf values when `max_delta_step` sets none.
    pub(super) max_step: Option<f64>,
    /// Its gradients, for this many classes.
    pub(super) formula: fn(&LossParams, usize) -> Box<dyn Formula>,
}

/// The parameters of the objectives, as `Params` documents them.
pub(crate) struct LossParams {
    pub quantiles: Vec<f64>,
    pub huber_delta: f64,
    pub poisson_max_delta_step: f64,
    pub tweedie_variance_power: f64,
    pub normal_sd_factor: f64,
    pub softmax_damping: f64,
    pub lambdamart_truncation: usize,
    pub cox_ties: CoxTies,
    pub aft_distribution: AftDistribution,
    pub aft_scale: f64,
}

/// What a row's margins stand for. All but the first take a single label, or its two bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outputs {
    /// One for each label column.
    PerLabel,
    /// One for each class.
    PerClass,
    /// One for each level of `quantiles`.
    PerQuantile,
    /// Always those with these names.
    Named(&'static [&'static str]),
}

/// Which columns may add to a row's margins. One number for a row goes to every output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offsets {
    /// None, as the same number on every output would be of no use.
    Refused,
    /// An offset.
    Added,
    /// An offset, and the logarithm of an exposure.
    Exposure,
}

/// The size of an objective's Hessians, in which `min_child_weight` and `reg_lambda` are measured.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hessians {
    /// The most that a row of weight 1 has, which limits the leaves of a tree. It may be infinite.
    pub bound: f64,
    /// The Hessian of a typical row, in multiples of which a search tries those parameters.
    pub search_unit: fn(&FirstRound) -> f64,
    /// What they are scaled by if their defaults keep every tree from splitting.
    pub rescaling: Rescaling,
}

/// The training rows, as the first round finds them.
#[derive(Clone, Copy, Debug)]
pub struct FirstRound {
    /// Their number.
    pub rows: usize,
    /// Their mean weight.
    pub weight: f64,
    /// The mean of their weighted Hessians.
    pub hessian: f64,
    /// The least label above 0, or else infinity.
    pub least_positive_label: f64,
    /// Whether nearly all values are absent, as with counts of words.
    pub is_sparse: bool,
}

/// The factor for [`Hessians::rescaling`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rescaling {
    /// The rows' mean Hessian.
    MeanHessian,
    /// Their mean weight: a rare class has tiny Hessians, but needs no less evidence for that.
    MeanWeight,
    /// 0, where no mean is typical and the steps need no brake.
    Zero,
}

impl Hessians {
    /// Those that follow the labels' unit, so that only their mean can tell their size.
    pub(super) const UNBOUNDED: Self = Self {
        bound: f64::INFINITY,
        search_unit: |first| first.hessian,
        rescaling: Rescaling::MeanHessian,
    };
}

pub(super) fn require(holds: bool, needed: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(needed) }
}
