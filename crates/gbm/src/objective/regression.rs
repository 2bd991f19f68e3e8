//! The objectives that predict a number as it is.

use exact::ln_1p;

use super::description::require;
use super::foreign::{CATBOOST, LIGHTGBM, ONEDNN, SKLEARN, XGBOOST};
use super::formula::{Pointwise, at_least};
use super::{Alias, Description, Hessians, Intercept, Offsets, Outputs, Rescaling};
use crate::model::Transform;
use metrics::Metric::{self, Mae, Mape, R2, RelativeRmse, Rmse, Rmsle};
use metrics::Task;

pub(super) const SQUARED: Description = Description {
    task: Task::Regression,
    outputs: Outputs::PerLabel,
    link: Transform::Identity,
    offsets: Offsets::Added,
    parameters: &[],
    hessians: Hessians { bound: 1.0, ..Hessians::UNBOUNDED },
    aliases: &[
        XGBOOST.named("reg:squarederror reg:linear"),
        LIGHTGBM.watching("l2").named(
            "regression regression_l2 l2 mse mean_squared_error rmse l2_root root_mean_squared_error",
        ),
        CATBOOST.named("RMSE MultiRMSE"),
        SKLEARN.named("squared_error"),
        ONEDNN.named("1"),
    ],
    metrics: |_| vec![Rmse, Mae, Mape, R2],
    interval_power: Some(|_| 0.0),
    check_label: |_| Ok(()),
    intercept: Intercept::Ratio(|mean| mean),
    max_step: None,
    formula: |_, _| Box::new(Squared),
};

/// `(m - y)² / 2`
struct Squared;

impl Pointwise for Squared {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        (margin - label, 1.0)
    }

    fn closed_form(&self) -> Option<super::ClosedForm> {
        Some(super::ClosedForm::Squared)
    }
}

pub(super) const RELATIVE_SQUARED: Description = Description {
    hessians: Hessians::UNBOUNDED,
    aliases: &[ONEDNN.named("2")],
    metrics: |_| vec![RelativeRmse, Mape, Rmse, R2],
    check_label: |y| {
        require((y * y).is_normal(), "a label that is not 0, between 1e-153 and 1e153 in size")
    },
    formula: |_, _| Box::new(RelativeSquared),
    ..SQUARED
};

/// `((m - y) / y)² / 2`
struct RelativeSquared;

impl Pointwise for RelativeSquared {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let hess = 1.0 / (label * label);
        ((margin - label) * hess, hess)
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label - offset, 1.0].map(|term| term / (label * label))
    }
}

pub(super) const SQUARED_LOG: Description = Description {
    link: Transform::ExpMinusOne,
    aliases: &[Alias { has_other_link: true, ..XGBOOST.named("reg:squaredlogerror") }],
    metrics: |_| vec![Rmsle, Rmse, Mae],
    interval_power: None,
    check_label: |y| require(y > -1.0, "a label above -1"),
    formula: |_, _| Box::new(SquaredLog),
    ..SQUARED
};

/// `(m - ln(1 + y))² / 2`
struct SquaredLog;

impl Pointwise for SquaredLog {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        (margin - ln_1p(label), 1.0)
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [ln_1p(label) - offset, 1.0]
    }
}

pub(super) const HUBER: Description = Description {
    parameters: &["huber_delta"],
    // The rows at the median outweigh all others.
    hessians: Hessians {
        // One row is the median itself, and has a Hessian of 1 however large the residuals are.
        search_unit: |first| (first.hessian - first.weight / first.rows as f64).max(0.0),
        rescaling: Rescaling::Zero,
        ..SQUARED.hessians
    },
    aliases: &[
        Alias { ignores_sqrt: true, ..LIGHTGBM.named("huber").watching("huber") },
        CATBOOST.named("Huber").taking("delta", "huber_delta"),
    ],
    metrics: |params| vec![Metric::Huber(params.huber_delta), Rmse, Mae, R2],
    intercept: Intercept::Quantile(0.5),
    formula: |params, _| Box::new(Huber { delta: params.huber_delta }),
    ..SQUARED
};

/// Half the squared residual up to `delta`, and linear beyond it.
struct Huber {
    delta: f64,
}

impl Pointwise for Huber {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        // The true Hessian is 0 beyond delta. This one, of the parabola that touches the loss from
        // above, takes steps that fit the size of the residuals and never overshoot.
        let hess = self.delta / at_least((margin - label).abs(), self.delta);
        ((margin - label) * hess, hess)
    }
}

pub(super) const ABSOLUTE: Description = Description {
    aliases: &[
        XGBOOST.named("reg:absoluteerror"),
        LIGHTGBM.named("regression_l1 l1 mae mean_absolute_error").watching("l1"),
        CATBOOST.named("MAE"),
        SKLEARN.named("absolute_error"),
    ],
    metrics: |_| vec![Mae, Rmse, R2],
    formula: |_, _| Box::new(Pinball(None)),
    ..SQUARED
};

pub(super) const QUANTILE: Description = Description {
    outputs: Outputs::PerQuantile,
    link: Transform::Sorted,
    parameters: &["quantiles"],
    aliases: &[
        XGBOOST.named("reg:quantileerror").watching("quantile"),
        LIGHTGBM.named("quantile").watching("quantile"),
        CATBOOST.named("Quantile MultiQuantile").taking("alpha", "quantiles"),
    ],
    metrics: |params| vec![Metric::Pinball(params.quantiles.clone())],
    formula: |params, _| Box::new(Pinball(Some(params.quantiles.clone()))),
    ..SQUARED
};

/// Pinball loss at these levels, or absolute error.
struct Pinball(Option<Vec<f64>>);

impl Pointwise for Pinball {
    #[inline(always)]
    fn derive(&self, output: usize, margin: f64, label: f64) -> (f64, f64) {
        let (under, over) =
            self.0.as_ref().map_or((1.0, 1.0), |all| (all[output], 1.0 - all[output]));
        (over * f64::from(margin > label) - under * f64::from(margin < label), 1.0)
    }

    fn leaf_quantile(&self, output: usize) -> Option<f64> {
        Some(self.0.as_ref().map_or(0.5, |levels| levels[output]))
    }
}
