//! The penalised second-order objective, in the units of a grid.
//!
//! Working in units keeps every square far from overflow, whatever the scale of the labels.

use exact::scale;
use hist_kernels::{Counted, Grid, Sums, Wide};

use crate::{GrowParams, Monotone};

/// A penalty of 2^300 units already outweighs any sum, and its square is still finite.
const MAX_PENALTY_POWER: i32 = 300;
/// A gain below 2^-48 of the score may be the rounding of the score's few operations.
const NOISE_POWER: i32 = -48;

/// The interval that a node's weight must lie in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The least weight.
    pub low: f64,
    /// The greatest weight.
    pub high: f64,
}

impl Bounds {
    /// Any weight.
    pub const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The bounds of a root whose weights stay within `±limit`.
    pub(crate) fn within(limit: Option<f64>) -> Self {
        limit.map_or(Self::NONE, |limit| Self { low: -limit, high: limit })
    }

    /// The nearest weight within the interval.
    pub fn clamp(self, weight: f64) -> f64 {
        weight.max(self.low).min(self.high)
    }

    /// The children's bounds. Under a constraint they meet between the children's weights, so that no
    /// leaf below one child can cross a leaf below the other.
    pub(crate) fn divide(self, monotone: Monotone, weights: [f64; 2]) -> [Self; 2] {
        let middle = self.clamp(self.clamp(weights[0]).midpoint(self.clamp(weights[1])));
        let (below, above) = (Self { high: middle, ..self }, Self { low: middle, ..self });
        match monotone {
            Monotone::Free => [self; 2],
            Monotone::Increasing => [below, above],
            Monotone::Decreasing => [above, below],
        }
    }
}

/// The parameters that terms a split, converted to grid units.
#[derive(Clone, Copy, Debug)]
pub struct Criterion {
    /// The L2 penalty.
    pub lambda: f64,
    /// The L1 penalty.
    pub alpha: f64,
    /// The Hessian of the prior that pulls each category towards 0.
    pub cat_prior: f64,
    /// The least Hessian of a leaf. It is at least one unit, so that no leaf is empty.
    pub min_hess: f64,
    /// The fewest rows of a leaf, or 0 if rows are not counted.
    pub min_count: f64,
    /// `None` when any split will do, because pruning judges it later.
    min_gain: Option<f64>,
    /// A unit of weight, and of gain, is two to this power.
    weight_power: i32,
    gain_power: i32,
}

impl Criterion {
    pub(crate) fn new(params: &GrowParams, grid: Grid) -> Self {
        let (grad_power, hess_power) = (grid.grad_power(), grid.hess_power());
        let gain_power = 2 * grad_power - hess_power;
        let penalty = |real, power: i32| scale(real, -power).min(scale(1.0, MAX_PENALTY_POWER));
        let left_to_pruning = params.prune_gain > 0.0 && params.min_split_gain == 0.0;
        let regularised = params.reg_lambda > 0.0 || params.counts_rows();
        Self {
            cat_prior: if regularised { penalty(params.cat_smooth, hess_power) } else { 0.0 },
            lambda: penalty(params.reg_lambda, hess_power),
            alpha: penalty(params.reg_alpha, grad_power),
            min_hess: scale(params.min_child_weight, -hess_power).max(1.0),
            min_count: if params.counts_rows() { params.min_child_samples as f64 } else { 0.0 },
            min_gain: (!left_to_pruning).then(|| scale(params.min_split_gain, -gain_power)),
            weight_power: grad_power - hess_power,
            gain_power,
        }
    }

    pub(crate) fn with_lambda(&self, lambda: f64) -> Self {
        Self { lambda, ..*self }
    }

    pub(crate) fn root_bounds(&self, params: &GrowParams) -> Bounds {
        Bounds::within(params.max_delta_step.map(|step| scale(step, -self.weight_power)))
    }

    /// The weight that minimises the objective, before any bounds.
    pub fn weight(&self, sums: Wide) -> f64 {
        let shrunk = sums.grad - sums.grad.clamp(-self.alpha, self.alpha);
        if shrunk == 0.0 { 0.0 } else { -shrunk / (sums.hess + self.lambda).max(1.0) }
    }

    /// Twice what the best weight within `bounds` takes off the objective.
    pub fn score(&self, sums: Wide, bounds: Bounds) -> f64 {
        let weight = bounds.clamp(self.weight(sums));
        let linear = sums.grad * weight + self.alpha * weight.abs();
        -(2.0 * linear + (sums.hess + self.lambda) * weight * weight)
    }

    /// Whether these sums are enough for `leaves` leaves.
    #[inline]
    pub fn is_enough_for(&self, sums: Counted, leaves: f64) -> bool {
        (sums.wide().hess >= leaves * self.min_hess) & (sums.count() >= leaves * self.min_count)
    }

    /// The gain of children with this score, if it is worth a split.
    pub(crate) fn gain(&self, children: f64, parent: Wide, bounds: Bounds) -> Option<f64> {
        let gain = children - self.score(parent, bounds);
        let noise = scale(children.abs(), NOISE_POWER);
        self.min_gain.is_none_or(|least| gain > least.max(noise)).then_some(gain)
    }

    pub(crate) fn real_weight(&self, units: f64) -> f64 {
        scale(units, self.weight_power)
    }

    pub(crate) fn real_gain(&self, units: f64) -> f64 {
        scale(units, self.gain_power).clamp(f64::MIN, f64::MAX)
    }
}
