//! Losses: what boosting minimises.

mod pointwise;
mod rank;
mod softmax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::{Metric, Objective, Params, Transform};
use pointwise::{
    EachLabel, Gamma, Huber, Logistic, Pinball, Poisson, RelativeSquared, Squared, Tweedie,
};

/// A Hessian never falls below this, so that no leaf divides by zero.
const MIN_HESSIAN: f64 = 1e-16;

/// A loss that boosting can minimise. Implement it for your own, and pass it to
/// [`Trainer::with_loss`](crate::Trainer::with_loss).
///
/// The trainer applies row weights itself. For the model to be the same everywhere, a row's gradient
/// must depend only on that row or its query, and use [`exact`]'s functions rather than the platform's.
///
/// ```
/// use gbm::{Batch, Loss};
///
/// /// Squared error that minds predicting too little three times as much.
/// struct Cautious;
///
/// impl Loss for Cautious {
///     fn name(&self) -> String {
///         "cautious".into()
///     }
///
///     fn gradients(&self, batch: &mut Batch<'_>) {
///         for (row, label) in batch.labels.iter().enumerate() {
///             let residual = batch.margins[0][row] - label;
///             let weight = if residual < 0.0 { 3.0 } else { 1.0 };
///             (batch.grads[0][row], batch.hessians[0][row]) = (weight * residual, weight);
///         }
///     }
/// }
/// ```
pub trait Loss: Send + Sync {
    /// The name that the model records.
    fn name(&self) -> String;

    /// Fills in every gradient and Hessian of some rows. A negative Hessian drops its row from the
    /// tree. Batches run on several threads at once.
    fn gradients(&self, batch: &mut Batch<'_>);

    /// Whether a shard's rows must come in one batch, as when the loss keeps data of its own per row.
    fn needs_all_rows(&self) -> bool {
        false
    }

    /// The number of margins per row, given the number of labels per row.
    fn outputs(&self, labels: usize) -> usize {
        labels
    }

    /// The function from margins to predictions.
    fn transform(&self) -> Transform {
        Transform::Identity
    }

    /// Refuses a finite label, with a phrase for what is needed, such as "a positive number".
    ///
    /// # Errors
    /// If the loss is not defined for the label.
    fn check_label(&self, _label: f64) -> Result<(), String> {
        Ok(())
    }

    /// The metric that reports progress, unless the caller chooses others.
    fn metric(&self) -> Metric {
        Metric::Rmse
    }

    /// How an output's intercept is found.
    fn start(&self, _output: usize) -> Start {
        Start::Zero
    }

    /// One row's numerator and denominator for each output that has a [`Start::Ratio`].
    fn ratio_terms(&self, _labels: &[f64], _offsets: &[f64], _terms: &mut [[f64; 2]]) {}

    /// If set, each leaf takes this quantile of its residuals in place of a Newton step.
    fn leaf_quantile(&self, _output: usize) -> Option<f64> {
        None
    }

    /// The bound on leaf values when `max_delta_step` sets none.
    fn max_step(&self) -> Option<f64> {
        None
    }

    /// The same gradients one output at a time, so that they need not be kept for all.
    #[doc(hidden)]
    fn by_output(&self) -> Option<&dyn ByOutput> {
        None
    }
}

/// A loss whose outputs depend on each other only through two numbers per row. It cannot be named
/// outside this crate.
pub trait ByOutput: Sync {
    /// Finds those numbers, from each output's margins.
    fn summarise(&self, margins: &[&[f64]], shared: [&mut [f64]; 2]);

    /// Fills `out` with one output's gradients and Hessians. `rows` are the labels and its margins.
    fn derive(&self, output: usize, rows: [&[f64]; 2], shared: [&[f64]; 2], out: [&mut [f64]; 2]);
}

/// How an intercept is found. Each way gives the same bits in any row order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Start {
    /// It is 0.
    Zero,
    /// It is this function of the weighted sum of [`Loss::ratio_terms`]' numerators over that of their
    /// denominators.
    Ratio(fn(f64) -> f64),
    /// It is this weighted quantile of the labels less the offsets.
    Quantile(f64),
}

/// Consecutive rows for [`Loss::gradients`]. It holds whole queries.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The labels, row by row.
    pub labels: &'a [f64],
    /// Each row's query, if the data has groups.
    pub groups: Option<&'a [u32]>,
    /// Per output, each row's margin.
    pub margins: Vec<&'a [f64]>,
    /// Per output, the place for each row's first derivative by that margin.
    pub grads: Vec<&'a mut [f64]>,
    /// Per output, the place for each row's second derivative, or a positive stand-in.
    pub hessians: Vec<&'a mut [f64]>,
}

/// The loss that `params` names, for labels with this many classes.
pub(crate) fn built_in(params: &Params, classes: usize) -> Arc<dyn Loss> {
    let objective = params.objective;
    match objective {
        Objective::Squared => Arc::new(EachLabel(objective, Squared)),
        Objective::RelativeSquared => Arc::new(EachLabel(objective, RelativeSquared)),
        Objective::Absolute => Arc::new(EachLabel(objective, Pinball(None))),
        Objective::Huber => Arc::new(EachLabel(objective, Huber(params.huber_delta))),
        Objective::Quantile => {
            Arc::new(EachLabel(objective, Pinball(Some(params.quantiles.0.clone()))))
        }
        Objective::Poisson => {
            Arc::new(EachLabel(objective, Poisson(exact::exp(params.poisson_max_delta_step))))
        }
        Objective::Gamma => Arc::new(EachLabel(objective, Gamma)),
        Objective::Tweedie => {
            Arc::new(EachLabel(objective, Tweedie(params.tweedie_variance_power)))
        }
        Objective::Logistic => Arc::new(EachLabel(objective, Logistic)),
        Objective::Softmax => Arc::new(softmax::Softmax::new(classes, params.softmax_damping)),
        Objective::LambdaMart => {
            Arc::new(rank::LambdaMart { truncation: params.lambdamart_truncation })
        }
    }
}

/// The logarithm of odds or of a share, kept finite for a class that never or always occurs.
fn ln_of_odds(odds: f64) -> f64 {
    exact::ln(odds.clamp(1e-15, 1e15))
}

fn require(holds: bool, needed: impl ToString) -> Result<(), String> {
    if holds { Ok(()) } else { Err(needed.to_string()) }
}
