//! Log loss over any number of classes, with one margin per class.

use exact::{exp, quick_exp, simd_level, vectorised_512};

use super::foreign::{CATBOOST, LIGHTGBM, XGBOOST};
use super::formula::{Formula, MIN_HESSIAN, at_least};
use super::logistic::LOGISTIC;
use super::{Batch, ByOutput, ClosedForm, Description, Hessians, Offsets, Outputs, Rescaling};
use crate::model::Transform;
use metrics::{Metric, Task};

pub(super) const SOFTMAX: Description = Description {
    task: Task::Multiclass,
    outputs: Outputs::PerClass,
    link: Transform::Softmax,
    offsets: Offsets::Refused,
    parameters: &["softmax_damping"],
    hessians: Hessians {
        bound: 0.5,
        search_unit: |first| first.weight * if first.is_sparse { 0.1 } else { 0.03 },
        rescaling: Rescaling::MeanWeight,
    },
    aliases: &[
        XGBOOST.named("multi:softprob multi:softmax").watching("mlogloss"),
        LIGHTGBM.named("multiclass").watching("multi_logloss"),
        CATBOOST.named("MultiClass"),
    ],
    metrics: |_| vec![Metric::LogLoss, Metric::Accuracy, Metric::Auc],
    interval_power: None,
    check_label: |_| Ok(()),
    intercept: LOGISTIC.intercept,
    max_step: None,
    formula: |params, classes| {
        let (chosen, friedman) = (params.softmax_damping, classes as f64 / (classes - 1) as f64);
        Box::new(Softmax { damping: if chosen > 0.0 { chosen } else { friedman } })
    },
};

struct Softmax {
    /// Every class steps at once, each by the Hessian's diagonal alone, and so they overshoot. This
    /// factor on the diagonal makes up for it.
    damping: f64,
}

/// A class's probability is `exp(margin - largest) · factor`.
impl ByOutput for Softmax {
    fn summarise(&self, margins: &[&[f64]], [largest, factors]: [&mut [f64]; 2]) {
        largest.fill(f64::NEG_INFINITY);
        factors.fill(0.0);
        vectorised_512!(simd_level(), {
            for margins in margins {
                for (largest, &margin) in largest.iter_mut().zip(*margins) {
                    *largest = if margin > *largest { margin } else { *largest };
                }
            }
            for margins in margins {
                for ((total, margin), largest) in factors.iter_mut().zip(*margins).zip(&*largest) {
                    *total += quick_exp(margin - largest);
                }
            }
            factors.iter_mut().for_each(|total| *total = 1.0 / *total);
        });
    }

    fn derive(
        &self,
        class: usize,
        labels: &[f64],
        margins: &[f64],
        [largest, factors]: [&[f64]; 2],
        [grads, hessians]: [&mut [f64]; 2],
    ) {
        vectorised_512!(simd_level(), {
            let (class, damping) = (class as f64, self.damping);
            let rows = labels.iter().zip(margins).zip(largest.iter().zip(factors));
            for ((grad, hess), ((&label, margin), (largest, factor))) in
                grads.iter_mut().zip(hessians).zip(rows)
            {
                let probability = quick_exp(margin - largest) * factor;
                *grad = probability - f64::from(label == class);
                *hess = at_least(damping * probability * (1.0 - probability), MIN_HESSIAN);
            }
        });
    }
}

impl Formula for Softmax {
    fn gradients(&self, batch: &mut Batch<'_>) {
        let [mut largest, mut factors] = [(); 2].map(|()| vec![0.0; batch.labels.len()]);
        self.summarise(&batch.margins, [&mut largest, &mut factors]);
        for (class, (grads, hessians)) in
            batch.grads.iter_mut().zip(&mut batch.hessians).enumerate()
        {
            let shared = [&largest[..], &factors];
            self.derive(class, batch.labels, batch.margins[class], shared, [grads, hessians]);
        }
    }

    fn by_output(&self) -> Option<&dyn ByOutput> {
        Some(self)
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        Some(ClosedForm::Softmax { least_hessian: MIN_HESSIAN, damping: self.damping })
    }

    /// How often each class occurs, against how often the offsets alone expect it.
    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        let largest = offsets.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let share = |&offset: &f64| if offset == largest { 1.0 } else { exp(offset - largest) };
        let total: f64 = offsets.iter().map(share).sum();
        for (class, (terms, offset)) in terms.iter_mut().zip(offsets).enumerate() {
            *terms = [f64::from(labels[0] == class as f64), share(offset) / total];
        }
    }
}
