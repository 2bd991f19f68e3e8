//! The losses that compare one margin with one label.

use exact::{exp, ln, simd_level, vectorised};

use super::{Batch, Loss, MIN_HESSIAN, Start, ln_of_odds, require};
use crate::{Metric, Objective, Transform};

/// Under a log link a Newton step is far too long when it is large: this caps it at a factor of e.
const LOG_LINK_STEP: f64 = 1.0;

/// A loss of one margin and one label. See [`Loss`] for the provided methods.
pub(super) trait Pointwise: Send + Sync {
    const TRANSFORM: Transform = Transform::Identity;

    /// The gradient and Hessian. It must not branch, so that the loop over rows vectorises.
    fn derive(&self, output: usize, margin: f64, label: f64) -> (f64, f64);

    fn metric(&self) -> Metric;

    fn check_label(&self, _label: f64) -> Result<(), String> {
        Ok(())
    }

    fn start(&self, _output: usize) -> Start {
        match Self::TRANSFORM {
            Transform::Identity => Start::Ratio(|mean| mean),
            // Labels that are all 0 have no logarithm, but their model should still predict about 0.
            Transform::Exp => Start::Ratio(|mean| ln(if mean == 0.0 { 1e-15 } else { mean })),
            _ => Start::Ratio(ln_of_odds),
        }
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label - offset, 1.0]
    }

    fn leaf_quantile(&self, _output: usize) -> Option<f64> {
        None
    }

    /// The number of outputs, if they all fit the one label and are sorted afterwards.
    fn levels(&self) -> Option<usize> {
        None
    }
}

/// Applies a pointwise loss to each label column.
pub(super) struct EachLabel<P>(pub Objective, pub P);

impl<P: Pointwise> Loss for EachLabel<P> {
    fn name(&self) -> String {
        self.0.to_string()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        let outputs = batch.margins.iter().zip(&mut batch.grads).zip(&mut batch.hessians);
        for (output, ((margins, grads), hessians)) in outputs.enumerate() {
            let rows = margins.iter().zip(grads.iter_mut()).zip(hessians.iter_mut());
            if batch.labels.len() == margins.len() {
                vectorised!(simd_level(), {
                    for (((&margin, grad), hess), &label) in rows.zip(batch.labels) {
                        (*grad, *hess) = self.1.derive(output, margin, label);
                    }
                });
            } else {
                let labels = batch.labels[output..].iter().step_by(batch.margins.len());
                for (((&margin, grad), hess), &label) in rows.zip(labels) {
                    (*grad, *hess) = self.1.derive(output, margin, label);
                }
            }
        }
    }

    fn outputs(&self, labels: usize) -> usize {
        self.1.levels().unwrap_or(labels)
    }

    fn transform(&self) -> Transform {
        if self.1.levels().is_some() { Transform::Sorted } else { P::TRANSFORM }
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        self.1.check_label(label)
    }

    fn metric(&self) -> Metric {
        self.1.metric()
    }

    fn start(&self, output: usize) -> Start {
        self.1.leaf_quantile(output).map_or_else(|| self.1.start(output), Start::Quantile)
    }

    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        for ((terms, &label), &offset) in terms.iter_mut().zip(labels).zip(offsets) {
            *terms = self.1.ratio_terms(label, offset);
        }
    }

    fn leaf_quantile(&self, output: usize) -> Option<f64> {
        self.1.leaf_quantile(output)
    }

    fn max_step(&self) -> Option<f64> {
        (P::TRANSFORM == Transform::Exp).then_some(LOG_LINK_STEP)
    }
}

#[inline(always)]
fn at_least(value: f64, floor: f64) -> f64 {
    if value < floor { floor } else { value }
}

/// `(m - y)² / 2`
pub(super) struct Squared;

impl Pointwise for Squared {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        (margin - label, 1.0)
    }

    fn metric(&self) -> Metric {
        Metric::Rmse
    }
}

/// `((m - y) / y)² / 2`
pub(super) struct RelativeSquared;

impl Pointwise for RelativeSquared {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let hess = 1.0 / (label * label);
        ((margin - label) * hess, hess)
    }

    fn metric(&self) -> Metric {
        Metric::RelativeRmse
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        require(
            (label * label).is_normal(),
            "a label that is not 0, between 1e-153 and 1e153 in size",
        )
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label - offset, 1.0].map(|term| term / (label * label))
    }
}

/// Half the squared residual up to this size, and linear beyond it.
pub(super) struct Huber(pub f64);

impl Pointwise for Huber {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        // The true Hessian is 0 beyond delta. This one, of the parabola that touches the loss from
        // above, takes steps that fit the size of the residuals and never overshoot.
        let hess = self.0 / at_least((margin - label).abs(), self.0);
        ((margin - label) * hess, hess)
    }

    fn metric(&self) -> Metric {
        Metric::Huber(self.0)
    }

    fn start(&self, _: usize) -> Start {
        Start::Quantile(0.5)
    }
}

/// Pinball loss at these levels, or absolute error.
pub(super) struct Pinball(pub Option<Vec<f64>>);

impl Pointwise for Pinball {
    #[inline(always)]
    fn derive(&self, output: usize, margin: f64, label: f64) -> (f64, f64) {
        let (under, over) =
            self.0.as_ref().map_or((1.0, 1.0), |all| (all[output], 1.0 - all[output]));
        (over * f64::from(margin > label) - under * f64::from(margin < label), 1.0)
    }

    fn metric(&self) -> Metric {
        self.0.clone().map_or(Metric::Mae, Metric::Pinball)
    }

    fn leaf_quantile(&self, output: usize) -> Option<f64> {
        Some(self.0.as_ref().map_or(0.5, |levels| levels[output]))
    }

    fn levels(&self) -> Option<usize> {
        self.0.as_ref().map(Vec::len)
    }
}

/// `e^m - y·m`, with this factor on the Hessian.
pub(super) struct Poisson(pub f64);

impl Pointwise for Poisson {
    const TRANSFORM: Transform = Transform::Exp;

    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let mean = exp(margin);
        (mean - label, at_least(mean * self.0, f64::MIN_POSITIVE))
    }

    fn metric(&self) -> Metric {
        Metric::PoissonDeviance
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        require(label >= 0.0, "a label that is not negative")
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label, exp(offset)]
    }
}

/// `y·e^-m + m`
pub(super) struct Gamma;

impl Pointwise for Gamma {
    const TRANSFORM: Transform = Transform::Exp;

    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let ratio = label * exp(-margin);
        (1.0 - ratio, at_least(ratio, MIN_HESSIAN))
    }

    fn metric(&self) -> Metric {
        Metric::GammaDeviance
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        require(label > 0.0, "a label above 0")
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label * exp(-offset), 1.0]
    }
}

/// `e^((2-p)m) / (2-p) - y·e^((1-p)m) / (1-p)`, for this power `p`.
pub(super) struct Tweedie(pub f64);

impl Tweedie {
    /// The two terms of the gradient: what was observed, and what the margin expects.
    #[inline(always)]
    fn terms(&self, margin: f64, label: f64) -> [f64; 2] {
        [label * exp((1.0 - self.0) * margin), exp((2.0 - self.0) * margin)]
    }
}

impl Pointwise for Tweedie {
    const TRANSFORM: Transform = Transform::Exp;

    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let [observed, expected] = self.terms(margin, label);
        let hess = (self.0 - 1.0) * observed + (2.0 - self.0) * expected;
        (expected - observed, at_least(hess, f64::MIN_POSITIVE))
    }

    fn metric(&self) -> Metric {
        Metric::TweedieDeviance(self.0)
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        Poisson(1.0).check_label(label)
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        self.terms(offset, label)
    }
}

/// `ln(1 + e^m) - y·m`
pub(super) struct Logistic;

impl Logistic {
    /// The probabilities of 1 and of 0. Neither loses its digits by being taken from the other.
    #[inline(always)]
    pub fn probabilities(margin: f64) -> [f64; 2] {
        let odds = exp(-margin.abs());
        let likely = 1.0 / (1.0 + odds);
        if margin >= 0.0 { [likely, odds * likely] } else { [odds * likely, likely] }
    }
}

impl Pointwise for Logistic {
    const TRANSFORM: Transform = Transform::LOGISTIC;

    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let [one, zero] = Self::probabilities(margin);
        (one - label, at_least(one * zero, MIN_HESSIAN))
    }

    fn metric(&self) -> Metric {
        Metric::LogLoss
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        require((0.0..=1.0).contains(&label), "one of two classes, or a probability")
    }

    /// The Mantel-Haenszel estimate: for any offset, the terms' expectations are in the ratio `e^b`.
    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        let [one, zero] = if offset == 0.0 { [0.5; 2] } else { Self::probabilities(offset) };
        [label * zero, (1.0 - label) * one]
    }
}
