//! Accelerated failure time: the margin is the logarithm of the event's time, less noise.

use exact::ln;

use super::foreign::{MaxDeltaStep, XGBOOST};
use super::formula::{Formula, MIN_HESSIAN};
use super::{Alias, Batch, Description, Hessians, Intercept, Offsets, Outputs};
use crate::model::Transform;
use metrics::{AftDistribution, Metric, Survival, Task};

pub(super) const AFT: Description = Description {
    task: Task::Survival,
    outputs: Outputs::Named(&["time"]),
    link: Transform::Exp,
    offsets: Offsets::Added,
    parameters: &["aft_distribution", "aft_scale"],
    hessians: Hessians::UNBOUNDED,
    aliases: &[Alias {
        max_delta_step: MaxDeltaStep::Unbounded,
        ..XGBOOST.named("survival:aft").watching("aft-nloglik")
    }],
    metrics: |_| vec![Metric::AftNloglik, Metric::Concordance],
    interval_power: None,
    check_label: |_| Ok(()),
    intercept: Intercept::Newton,
    // In the tails of the logistic and extreme distributions, a row has a gradient but hardly any Hessian.
    max_step: Some(5.0),
    formula: |params, _| {
        Box::new(Aft { distribution: params.aft_distribution, scale: params.aft_scale })
    },
};

/// No row has a larger gradient or Hessian, in units of the scale. At a scale of 1 that is XGBoost's bound.
const LARGEST: f64 = 15.0;

struct Aft {
    distribution: AftDistribution,
    scale: f64,
}

impl Formula for Aft {
    fn gradients(&self, batch: &mut Batch<'_>) {
        let rows = batch.labels.as_chunks().0.iter().zip(batch.margins[0]);
        let places = batch.grads[0].iter_mut().zip(batch.hessians[0].iter_mut());
        for ((&[lower, upper], margin), (grad, hess)) in rows.zip(places) {
            let noise = |time| (ln(time) - margin) / self.scale;
            let least = noise(lower);
            let most = if upper == lower { least } else { noise(upper) };
            let [first, second] = self.distribution.derivatives([least, most]);
            *grad = first.clamp(-LARGEST, LARGEST) / self.scale;
            *hess = second.clamp(MIN_HESSIAN, LARGEST) / (self.scale * self.scale);
        }
    }

    /// The mean logarithm of the known bounds, as if nothing were censored.
    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        let known = labels.iter().map(|&time| ln(time)).find(|bound| bound.is_finite());
        terms[0] = known.map_or([0.0; 2], |bound| [bound - offsets[0], 1.0]);
    }

    fn survival(&self) -> Option<Survival> {
        Some(Survival::Aft { distribution: self.distribution, scale: self.scale })
    }
}
