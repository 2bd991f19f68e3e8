//! The objectives for counts and amounts, whose margin is the logarithm of the mean.

use exact::{exp, ln};

use super::description::require;
use super::foreign::{CATBOOST, LIGHTGBM, MaxDeltaStep, XGBOOST};
use super::formula::{MIN_HESSIAN, Pointwise, at_least};
use super::{Alias, ClosedForm, Description, FirstRound, Hessians, Intercept, Offsets, Outputs};
use crate::model::Transform;
use metrics::Metric::{GammaDeviance, Mae, Mape, PoissonDeviance, Rmse, TweedieDeviance};
use metrics::Task;

pub(super) const POISSON: Description = Description {
    task: Task::Regression,
    outputs: Outputs::PerLabel,
    link: Transform::Exp,
    offsets: Offsets::Exposure,
    parameters: &["poisson_max_delta_step"],
    hessians: Hessians { search_unit: poisson_unit, ..Hessians::UNBOUNDED },
    aliases: &[
        Alias {
            max_delta_step: MaxDeltaStep::Shared { with: "poisson_max_delta_step", usual: "0.7" },
            ..XGBOOST.named("count:poisson")
        },
        Alias { max_delta_step: MaxDeltaStep::Unbounded, ..LIGHTGBM.named("poisson") },
        CATBOOST.named("Poisson"),
    ],
    metrics: |_| vec![PoissonDeviance, Rmse, Mae],
    interval_power: Some(|_| 0.5),
    check_label: |label| require(label >= 0.0, "a label that is not negative"),
    // Labels that are all 0 have no logarithm, but their model should still predict about 0.
    intercept: Intercept::Ratio(|mean| ln(if mean == 0.0 { 1e-15 } else { mean })),
    // Under a log link a large Newton step is far too long. This caps it at a factor of e.
    max_step: Some(1.0),
    formula: |params, _| Box::new(Poisson { damping: exp(params.poisson_max_delta_step) }),
};

/// A rare event has tiny Hessians, but needs no less evidence for that.
fn poisson_unit(first: &FirstRound) -> f64 {
    // Rare events need no less evidence than common ones. The least label is one, in any unit.
    let event = Some(first.least_positive_label).filter(|label| label.is_finite()).unwrap_or(1.0);
    first.hessian.max(0.25 * first.weight * event)
}

/// `e^m - y·m`, with the factor `damping` on the Hessian.
struct Poisson {
    damping: f64,
}

impl Pointwise for Poisson {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let mean = exp(margin);
        (mean - label, at_least(mean * self.damping, f64::MIN_POSITIVE))
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        Some(ClosedForm::Poisson { least_hessian: f64::MIN_POSITIVE, damping: self.damping })
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label, exp(offset)]
    }
}

pub(super) const GAMMA: Description = Description {
    parameters: &[],
    hessians: Hessians::UNBOUNDED,
    // Our bound on leaves stays under their presets, since the first steps overshoot without one.
    aliases: &[XGBOOST.named("reg:gamma").watching("gamma-deviance"), LIGHTGBM.named("gamma")],
    metrics: |_| vec![GammaDeviance, Rmse, Mae, Mape],
    interval_power: Some(|_| 1.0),
    check_label: |label| require(label > 0.0, "a label above 0"),
    formula: |_, _| Box::new(Gamma),
    ..POISSON
};

/// `y·e^-m + m`
struct Gamma;

impl Pointwise for Gamma {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let ratio = label * exp(-margin);
        (1.0 - ratio, at_least(ratio, MIN_HESSIAN))
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label * exp(-offset), 1.0]
    }
}

pub(super) const TWEEDIE: Description = Description {
    parameters: &["tweedie_variance_power"],
    hessians: Hessians::UNBOUNDED,
    aliases: &[
        Alias { max_delta_step: MaxDeltaStep::Unbounded, ..XGBOOST.named("reg:tweedie") },
        Alias { max_delta_step: MaxDeltaStep::Unbounded, ..LIGHTGBM.named("tweedie") },
        CATBOOST.named("Tweedie").taking("variance_power", "tweedie_variance_power"),
    ],
    metrics: |params| vec![TweedieDeviance(params.tweedie_variance_power), Rmse, Mae],
    interval_power: Some(|params| params.tweedie_variance_power / 2.0),
    formula: |params, _| Box::new(Tweedie { power: params.tweedie_variance_power }),
    ..POISSON
};

/// `e^((2-p)m) / (2-p) - y·e^((1-p)m) / (1-p)`, for the power `p`.
struct Tweedie {
    power: f64,
}

impl Pointwise for Tweedie {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let [observed, expected] = self.ratio_terms(label, margin);
        let hess = (self.power - 1.0) * observed + (2.0 - self.power) * expected;
        (expected - observed, at_least(hess, f64::MIN_POSITIVE))
    }

    /// The two terms of the gradient: what was observed, and what the margin expects.
    #[inline(always)]
    fn ratio_terms(&self, label: f64, margin: f64) -> [f64; 2] {
        [label * exp((1.0 - self.power) * margin), exp((2.0 - self.power) * margin)]
    }
}
