//! A built-in [`Loss`]: an objective's description together with its formula.

use std::sync::Arc;

use exact::{simd_level, vectorised_512};

use super::description::LossParams;
use super::{Batch, ByOutput, ClosedForm, Intercept, Loss, Objective, Outputs};
use crate::model::Transform;
use metrics::{Metric, Survival};

/// A Hessian never falls below this, so that no leaf divides by zero.
pub(super) const MIN_HESSIAN: f64 = 1e-16;

/// The methods of [`Loss`] that depend on rows or parameters.
pub(super) trait Formula: Send + Sync {
    fn gradients(&self, batch: &mut Batch<'_>);

    fn ratio_terms(&self, _labels: &[f64], _offsets: &[f64], _terms: &mut [[f64; 2]]) {}

    fn leaf_quantile(&self, _output: usize) -> Option<f64> {
        None
    }

    fn by_output(&self) -> Option<&dyn ByOutput> {
        None
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        None
    }

    /// How an output's intercept is found, if not as the description says.
    fn intercept(&self, output: usize) -> Option<Intercept> {
        self.leaf_quantile(output).map(Intercept::Quantile)
    }

    fn survival(&self) -> Option<Survival> {
        None
    }
}

/// A formula that compares one margin with one label.
pub(super) trait Pointwise: Send + Sync {
    /// The gradient and Hessian. It must not branch, so that the loop over rows vectorises.
    fn derive(&self, output: usize, margin: f64, label: f64) -> (f64, f64);

    fn closed_form(&self) -> Option<ClosedForm> {
        None
    }

    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        [label - offset, 1.0]
    }

    fn leaf_quantile(&self, _output: usize) -> Option<f64> {
        None
    }
}

impl<P: Pointwise> Formula for P {
    fn gradients(&self, batch: &mut Batch<'_>) {
        let outputs = batch.margins.iter().zip(&mut batch.grads).zip(&mut batch.hessians);
        for (output, ((margins, grads), hessians)) in outputs.enumerate() {
            let rows = margins.iter().zip(grads.iter_mut()).zip(hessians.iter_mut());
            if batch.labels.len() == margins.len() {
                vectorised_512!(simd_level(), {
                    for (((&margin, grad), hess), &label) in rows.zip(batch.labels) {
                        (*grad, *hess) = self.derive(output, margin, label);
                    }
                });
            } else {
                let labels = batch.labels[output..].iter().step_by(batch.margins.len());
                for (((&margin, grad), hess), &label) in rows.zip(labels) {
                    (*grad, *hess) = self.derive(output, margin, label);
                }
            }
        }
    }

    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        for ((terms, &label), &offset) in terms.iter_mut().zip(labels).zip(offsets) {
            *terms = Pointwise::ratio_terms(self, label, offset);
        }
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        Pointwise::closed_form(self)
    }

    fn leaf_quantile(&self, output: usize) -> Option<f64> {
        Pointwise::leaf_quantile(self, output)
    }
}

/// The larger of the two, in a form that vectorises and lets NaN through.
#[inline(always)]
pub(super) fn at_least(value: f64, floor: f64) -> f64 {
    if value < floor { floor } else { value }
}

struct BuiltIn {
    objective: Objective,
    formula: Box<dyn Formula>,
    metric: Metric,
    classes: usize,
    quantiles: usize,
}

impl Objective {
    pub(crate) fn loss(self, params: &LossParams, classes: usize) -> Arc<dyn Loss> {
        let classes = classes.max(2);
        let formula = (self.description().formula)(params, classes);
        let metric = (self.description().metrics)(params).swap_remove(0);
        let quantiles = params.quantiles.len();
        Arc::new(BuiltIn { objective: self, formula, metric, classes, quantiles })
    }
}

impl Loss for BuiltIn {
    fn name(&self) -> String {
        self.objective.to_string()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        self.formula.gradients(batch);
    }

    fn outputs(&self, labels: usize) -> usize {
        match self.objective.description().outputs {
            Outputs::PerLabel => labels,
            Outputs::PerClass => self.classes,
            Outputs::PerQuantile => self.quantiles,
            Outputs::Named(names) => names.len(),
        }
    }

    fn transform(&self) -> Transform {
        self.objective.description().link
    }

    fn check_label(&self, label: f64) -> Result<(), String> {
        let description = self.objective.description();
        let is_class = || label == label as usize as f64 && (label as usize) < self.classes;
        if description.outputs == Outputs::PerClass && !is_class() {
            return Err(format!("a class from 0 to {}", self.classes - 1));
        }
        Ok((description.check_label)(label)?)
    }

    fn metric(&self) -> Metric {
        self.metric.clone()
    }

    fn intercept(&self, output: usize) -> Intercept {
        self.formula.intercept(output).unwrap_or(self.objective.description().intercept)
    }

    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        self.formula.ratio_terms(labels, offsets, terms);
    }

    fn leaf_quantile(&self, output: usize) -> Option<f64> {
        self.formula.leaf_quantile(output)
    }

    fn max_step(&self) -> Option<f64> {
        self.objective.description().max_step
    }

    fn by_output(&self) -> Option<&dyn ByOutput> {
        self.formula.by_output()
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        self.formula.closed_form()
    }

    fn needs_all_rows(&self) -> bool {
        matches!(self.survival(), Some(Survival::Cox(_)))
    }

    fn survival(&self) -> Option<Survival> {
        self.formula.survival()
    }
}
