//! What the trainer asks of a loss, built in or not.

use crate::model::Transform;
use metrics::{Metric, Survival};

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

    /// Whether all training rows must come in one batch, as when the loss keeps data of its own per row.
    /// They are then gathered from the shards every round.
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
    fn intercept(&self, _output: usize) -> Intercept {
        Intercept::Zero
    }

    /// One row's numerator and denominator for each output that has a [`Intercept::Ratio`] or [`Intercept::Newton`].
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
    fn by_output(&self) -> Option<&dyn ByOutput> {
        None
    }

    /// Its gradients' formula, if a back end may have a twin of that.
    #[doc(hidden)]
    fn closed_form(&self) -> Option<ClosedForm> {
        None
    }

    /// What its predictions mean, if its labels are the bounds on a time. With [`Survival::Cox`], the
    /// trainer takes the gradients from sums over the shards, and neither gathers rows nor asks the loss.
    fn survival(&self) -> Option<Survival> {
        None
    }
}

/// The built-in formulas that a back end can compute by itself, with their constants.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClosedForm {
    Squared,
    Logistic { least_hessian: f64 },
    Poisson { least_hessian: f64, damping: f64 },
    Softmax { least_hessian: f64, damping: f64 },
}

/// A loss whose outputs depend on each other only through two numbers per row.
pub trait ByOutput: Sync {
    /// Finds those numbers, from each output's margins.
    fn summarise(&self, margins: &[&[f64]], shared: [&mut [f64]; 2]);

    /// Fills in one output's gradients and Hessians, from its own margins and those numbers.
    fn derive(
        &self,
        output: usize,
        labels: &[f64],
        margins: &[f64],
        shared: [&[f64]; 2],
        out: [&mut [f64]; 2],
    );
}

/// How an intercept is found. Each way gives the same bits in any row order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Intercept {
    /// It is 0.
    Zero,
    /// It is this function of the weighted sum of [`Loss::ratio_terms`]' numerators over that of their
    /// denominators.
    Ratio(fn(f64) -> f64),
    /// As [`Intercept::Ratio`], but after the other outputs' intercepts, which the offsets then include.
    LaterRatio(fn(f64) -> f64),
    /// It is this weighted quantile of the labels less the offsets.
    Quantile(f64),
    /// It is where the gradients of a convex loss with one output sum to 0. Newton's method finds that, from
    /// the plain ratio of [`Loss::ratio_terms`].
    Newton,
}

/// Consecutive rows for [`Loss::gradients`]. It holds whole queries.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The labels, row by row.
    pub labels: &'a [f64],
    /// Each row's query, if the data has groups.
    pub groups: Option<&'a [u32]>,
    /// For a loss that [needs all rows](Loss::needs_all_rows), any weights, which the trainer applies.
    pub weights: Option<&'a [f64]>,
    /// Per output, each row's margin.
    pub margins: Vec<&'a [f64]>,
    /// Per output, the place for each row's first derivative by that margin.
    pub grads: Vec<&'a mut [f64]>,
    /// Per output, the place for each row's second derivative, or a positive stand-in.
    pub hessians: Vec<&'a mut [f64]>,
}

impl<'a> Batch<'a> {
    /// The rows with these fields, for a back end that calls a loss.
    pub fn new(
        labels: &'a [f64],
        groups: Option<&'a [u32]>,
        margins: Vec<&'a [f64]>,
        grads: Vec<&'a mut [f64]>,
        hessians: Vec<&'a mut [f64]>,
    ) -> Self {
        Self { labels, groups, weights: None, margins, grads, hessians }
    }
}
