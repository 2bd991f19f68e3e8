//! Log loss for two classes, or for probabilities: `ln(1 + e^m) - y·m`.

use exact::{exp, ln};

use super::description::require;
use super::foreign::{CATBOOST, LIGHTGBM, XGBOOST};
use super::formula::{MIN_HESSIAN, Pointwise, at_least};
use super::{ClosedForm, Description, Hessians, Intercept, Offsets, Outputs, Rescaling};
use crate::model::Transform;
use metrics::{Metric, Task};

pub(super) const LOGISTIC: Description = Description {
    task: Task::Binary,
    outputs: Outputs::PerLabel,
    link: Transform::LOGISTIC,
    offsets: Offsets::Added,
    parameters: &[],
    hessians: Hessians {
        bound: 0.25,
        search_unit: |first| first.hessian.max(0.25 * first.weight),
        rescaling: Rescaling::MeanWeight,
    },
    aliases: &[
        XGBOOST.named("binary:logistic"),
        XGBOOST.named("reg:logistic").for_fractions(),
        LIGHTGBM.named("binary").watching("binary_logloss"),
        LIGHTGBM.named("cross_entropy xentropy").for_fractions(),
        CATBOOST.named("Logloss MultiLogloss"),
        CATBOOST.named("CrossEntropy MultiCrossEntropy").for_fractions(),
    ],
    metrics: |_| vec![Metric::LogLoss, Metric::Accuracy, Metric::Auc, Metric::AveragePrecision],
    interval_power: None,
    check_label: |y| require((0.0..=1.0).contains(&y), "one of two classes, or a probability"),
    // It stays finite for a class that never or always occurs.
    intercept: Intercept::Ratio(|odds| ln(odds.clamp(1e-15, 1e15))),
    max_step: None,
    formula: |_, _| Box::new(Logistic),
};

struct Logistic;

impl Pointwise for Logistic {
    #[inline(always)]
    fn derive(&self, _: usize, margin: f64, label: f64) -> (f64, f64) {
        let [one, zero] = probabilities(margin);
        (one - label, at_least(one * zero, MIN_HESSIAN))
    }

    fn closed_form(&self) -> Option<ClosedForm> {
        Some(ClosedForm::Logistic { least_hessian: MIN_HESSIAN })
    }

    /// The Mantel-Haenszel estimate: for any offset, the terms' expectations are in the ratio `e^b`.
    fn ratio_terms(&self, label: f64, offset: f64) -> [f64; 2] {
        let [one, zero] = if offset == 0.0 { [0.5; 2] } else { probabilities(offset) };
        [label * zero, (1.0 - label) * one]
    }
}

/// The probabilities of 1 and of 0. Neither loses its digits by being taken from the other.
#[inline(always)]
pub(super) fn probabilities(margin: f64) -> [f64; 2] {
    let odds = exp(-margin.abs());
    let likely = 1.0 / (1.0 + odds);
    if margin >= 0.0 { [likely, odds * likely] } else { [odds * likely, likely] }
}
