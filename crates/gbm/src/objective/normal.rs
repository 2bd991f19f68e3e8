//! A normal distribution for each row, whose margins are the mean and the logarithm of `sd`.
//!
//! Both take natural gradients, which are divided by the Fisher information. The mean's is then that of
//! squared error, so no Hessian has the labels' unit, and a row that the mean has fitted closely gains no
//! weight from its small `sd`, which would have it fitted more closely still.

use exact::{exp, ln, simd_level, vectorised_512};

use super::foreign::{CATBOOST, XGBOOST};
use super::formula::{Formula, at_least};
use super::{Batch, Description, Hessians, Intercept, Offsets, Outputs, Rescaling};
use crate::model::Transform;
use metrics::Metric::{Mae, NormalNll, R2, Rmse, StandardisedRmse};
use metrics::Task;

/// What a row weighs in the trees of `sd`, against 1 in those of the mean. A variance takes far more rows
/// to tell than a mean does, so `min_child_weight` and `reg_lambda` hold them back that much more.
const SD_WEIGHT: f64 = 0.05;
/// The largest square of a standardised residual, so that none overflows.
const MOST_SQUARE: f64 = 1e6;
/// `sd` for labels that are all 0. For other labels without noise it is their rounding.
const LEAST_SD: f64 = 1e-280;
/// A normal distribution's `sd` over its mean absolute deviation, `√(π/2)`.
const SD_PER_DEVIATION: f64 = 1.253_314_137_315_500_3;

pub(super) const NORMAL: Description = Description {
    task: Task::Regression,
    outputs: Outputs::Named(&["mean", "sd"]),
    link: Transform::MeanAndSd,
    offsets: Offsets::Refused,
    parameters: &["normal_sd_factor"],
    hessians: Hessians {
        bound: 1.0,
        search_unit: |first| first.weight,
        rescaling: Rescaling::MeanWeight,
    },
    aliases: &[
        XGBOOST.named("reg:normal").watching("normal-nloglik"),
        CATBOOST.named("RMSEWithUncertainty"),
    ],
    metrics: |_| vec![NormalNll, StandardisedRmse, Rmse, Mae, R2],
    interval_power: Some(|_| 0.0),
    check_label: |_| Ok(()),
    intercept: Intercept::Ratio(|mean| mean),
    max_step: None,
    formula: |params, _| {
        let chosen = params.normal_sd_factor;
        Box::new(Normal { factor: if chosen > 0.0 { chosen } else { 1.0 } })
    },
};

struct Normal {
    /// The mean fits its training rows better than new ones, so `sd` is fitted to this multiple of their
    /// residuals. It scales every `sd` alike, and leaves the mean as it is.
    factor: f64,
}

impl Normal {
    /// The size of a residual, as `sd` is to see it.
    #[inline(always)]
    fn deviation(&self, mean: f64, label: f64) -> f64 {
        self.factor * ((mean - label).abs() + f64::EPSILON * label.abs() + LEAST_SD)
    }
}

impl Formula for Normal {
    fn gradients(&self, batch: &mut Batch<'_>) {
        let ([means, ln_sds], [of_mean, of_sd], [mean_hessians, sd_hessians]) =
            (&batch.margins[..], &mut batch.grads[..], &mut batch.hessians[..])
        else {
            unreachable!("the description names two outputs");
        };
        mean_hessians.fill(1.0);
        let rows = batch.labels.iter().zip(means.iter().zip(*ln_sds));
        let places = of_mean.iter_mut().zip(of_sd.iter_mut().zip(sd_hessians.iter_mut()));
        vectorised_512!(simd_level(), {
            for ((&label, (&mean, &ln_sd)), (of_mean, (of_sd, hess))) in rows.zip(places) {
                let z = self.deviation(mean, label) * exp(-ln_sd);
                let square = if z * z > MOST_SQUARE { MOST_SQUARE } else { z * z };
                *of_mean = mean - label;
                *of_sd = 0.5 * SD_WEIGHT * (1.0 - square);
                // Halfway between the expected Hessian and the observed one. A leaf is then the tanh of
                // its exact step, and so neither an outlier nor a perfect fit takes it beyond 1.
                *hess = 0.5 * SD_WEIGHT * (1.0 + square);
            }
        });
    }

    /// Absolute deviations stand in for squares, which would overflow at half the range of the labels.
    fn ratio_terms(&self, labels: &[f64], offsets: &[f64], terms: &mut [[f64; 2]]) {
        terms[0] = [labels[0] - offsets[0], 1.0];
        terms[1] = [self.deviation(offsets[0], labels[0]) * exp(-offsets[1]), 1.0];
    }

    fn intercept(&self, output: usize) -> Option<Intercept> {
        let ln_sd = |deviation| ln(at_least(SD_PER_DEVIATION * deviation, LEAST_SD));
        (output == 1).then_some(Intercept::LaterRatio(ln_sd))
    }
}
