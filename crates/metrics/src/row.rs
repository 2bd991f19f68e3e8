//! One row: the checks of its values, and what it adds to a mean.

use exact::{exp, ln, ln_1p};

use super::{Metric, MetricError, Scored};
use crate::most_likely_class;

/// Log loss takes no probability for less, so that one confident mistake does not make it infinite.
const LEAST_PROBABILITY: f64 = 1e-15;
/// Up to this relevance, no query has enough rows for its gains to overflow.
const MAX_RELEVANCE: f64 = 512.0;
/// `ln √(2π)`
const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

/// One row whose values suit the metric, with a weight above 0.
pub(super) struct ScoredRow<'a> {
    pub(super) labels: &'a [f64],
    /// Without the `sd`, which is 1 if the rows have none.
    pub(super) predictions: &'a [f64],
    pub(super) sd: f64,
    pub(super) weight: f64,
}

impl<'a> ScoredRow<'a> {
    /// Checks a row, of data whose shape has been checked. It is `None` if its weight is 0.
    #[inline]
    pub(super) fn read(
        metric: &Metric,
        scored: &Scored<'a>,
        labels_per_row: usize,
        row: usize,
    ) -> Result<Option<Self>, MetricError> {
        let outputs = scored.outputs();
        let labels = &scored.labels()[row * labels_per_row..][..labels_per_row];
        let predictions = &scored.predictions()[row * outputs..][..outputs];
        let weight = scored.row_weights().map_or(1.0, |weights| weights[row]);
        let require = |what: &'static str, bad: Option<&f64>, expected: &'static str| match bad {
            Some(&value) => {
                let (what, expected) = (what.into(), expected.into());
                Err(MetricError::Value { metric: metric.clone(), row, what, value, expected })
            }
            None => Ok(()),
        };
        let bad_weight = Some(&weight).filter(|weight| !(0.0..f64::INFINITY).contains(*weight));
        require("weight", bad_weight, "a finite number from 0 up")?;
        require("label", labels.iter().find(|y| !y.is_finite()), "a finite number")?;
        if weight == 0.0 {
            return Ok(None);
        }
        require("prediction", predictions.iter().find(|p| !p.is_finite()), "a finite number")?;
        let (predictions, sd) = predictions.split_at(scored.estimates());
        let (outputs, sd) = (predictions.len(), sd.first().copied().unwrap_or(1.0));

        let improbable = |p: &&f64| !(0.0..=1.0).contains(*p);
        match metric {
            Metric::LogLoss
            | Metric::Accuracy
            | Metric::Error
            | Metric::BalancedAccuracy
            | Metric::Precision(_)
            | Metric::Recall(_)
            | Metric::F1(_)
            | Metric::Mcc => {
                require("prediction", predictions.iter().find(improbable), "a probability")?;
            }
            Metric::Rmsle | Metric::Msle => {
                require("prediction", predictions.iter().find(|&&p| p <= -1.0), "one above -1")?;
            }
            Metric::NormalNll | Metric::StandardisedRmse | Metric::SdWeightedRmse => {
                require("sd", Some(&sd).filter(|&&sd| sd <= 0.0), "one above 0")?;
            }
            Metric::PoissonDeviance
            | Metric::GammaDeviance
            | Metric::TotalGammaDeviance
            | Metric::TweedieDeviance(_) => {
                require("prediction", predictions.iter().find(|&&p| p <= 0.0), "a mean above 0")?;
            }
            _ => {}
        }
        let (mut labelled, one_per_output) = (labels.iter(), labels_per_row == outputs);
        let (bad_label, expected) = match metric {
            Metric::PoissonDeviance | Metric::TweedieDeviance(_) => {
                (labelled.find(|&&y| y < 0.0), "a number from 0 up")
            }
            Metric::GammaDeviance | Metric::TotalGammaDeviance => {
                (labelled.find(|&&y| y <= 0.0), "a number above 0")
            }
            Metric::Rmsle | Metric::Msle => (labelled.find(|&&y| y <= -1.0), "a number above -1"),
            Metric::Ndcg(_) => {
                (labelled.find(|y| !(0.0..=MAX_RELEVANCE).contains(*y)), "a number from 0 to 512")
            }
            Metric::Gini if one_per_output => (None, ""),
            _ if !metric.is_for_classes() && *metric != Metric::Gini => (None, ""),
            Metric::LogLoss if one_per_output => {
                (labelled.find(improbable), "a number from 0 to 1")
            }
            _ if one_per_output => (labelled.find(|&&y| y != 0.0 && y != 1.0), "0 or 1"),
            _ => {
                let no_class = |&&y: &&f64| y as usize as f64 != y || y as usize >= outputs;
                (labelled.find(no_class), "the number of a class")
            }
        };
        require("label", bad_label, expected)?;
        Ok(Some(Self { labels, predictions, sd, weight }))
    }

    /// The row's term in a metric that is a mean over rows.
    #[inline]
    pub(super) fn loss(&self, metric: &Metric) -> f64 {
        match *metric {
            Metric::Rmse | Metric::Mse => self.mean(|y, p| (y - p) * (y - p)),
            Metric::RelativeRmse => self.mean(|y, p| ((y - p) / y) * ((y - p) / y)),
            Metric::Mae => self.mean(|y, p| (y - p).abs()),
            Metric::Mape => self.mean(|y, p| ((y - p) / y).abs()),
            Metric::FlooredMape => self.mean(|y, p| (y - p).abs() / y.abs().max(1.0)),
            Metric::Huber(delta) => self.mean(|y, p| huber((y - p).abs(), delta)),
            Metric::Pinball(ref levels) => {
                let pairs = levels.iter().zip(self.predictions);
                let losses = pairs.map(|(&level, &p)| pinball(self.labels[0] - p, level));
                losses.sum::<f64>() / levels.len() as f64
            }
            Metric::PoissonDeviance => self.deviance(poisson),
            Metric::GammaDeviance | Metric::TotalGammaDeviance => {
                self.deviance(|y, mean| (y / mean - 1.0) - ln(y / mean))
            }
            Metric::TweedieDeviance(power) => self.deviance(|y, mean| tweedie(y, mean, power)),
            Metric::Rmsle | Metric::Msle => self.mean(|y, p| square(ln_1p(y) - ln_1p(p))),
            Metric::NormalNll => LN_ROOT_TAU + ln(self.sd) + 0.5 * self.standardised_square(),
            Metric::StandardisedRmse => self.standardised_square(),
            Metric::LogLoss => match self.class() {
                Some(class) => surprise(self.predictions[class]),
                None => self.mean(binary_log_loss),
            },
            Metric::Accuracy => self.accuracy(),
            Metric::Error => 1.0 - self.accuracy(),
            Metric::R2
            | Metric::Auc
            | Metric::WeightedAuc
            | Metric::AveragePrecision
            | Metric::Aucpr
            | Metric::Concordance
            | Metric::CoxNloglik
            | Metric::AftNloglik
            | Metric::Gini
            | Metric::SdWeightedRmse
            | Metric::BalancedAccuracy
            | Metric::Precision(_)
            | Metric::Recall(_)
            | Metric::F1(_)
            | Metric::Mcc
            | Metric::Ndcg(_)
            | Metric::Map(_) => {
                unreachable!("{metric} is not a mean over rows")
            }
        }
    }

    /// The square of the error as a multiple of `sd`.
    #[inline]
    pub(super) fn standardised_square(&self) -> f64 {
        square((self.labels[0] - self.predictions[0]) / self.sd)
    }

    #[inline]
    fn accuracy(&self) -> f64 {
        match self.class() {
            Some(class) => f64::from(most_likely_class(self.predictions) == class),
            None => self.mean(|y, p| f64::from(most_likely_class(&[p]) == y as usize)),
        }
    }

    /// Whether the row has the class or the label that this output scores.
    #[inline]
    pub(super) fn is_positive(&self, output: usize) -> bool {
        self.class().map_or_else(|| self.labels[output] == 1.0, |class| class == output)
    }

    /// The label of this output, which for a class is 1 or 0.
    #[inline]
    pub(super) fn label(&self, output: usize) -> f64 {
        self.class().map_or_else(|| self.labels[output], |class| f64::from(class == output))
    }

    /// The output of the row's class, unless each output has a label of its own.
    #[inline]
    pub(super) fn class(&self) -> Option<usize> {
        (self.labels.len() < self.predictions.len()).then(|| self.labels[0] as usize)
    }

    /// The mean over the outputs of a function of the label and the prediction.
    #[inline]
    fn mean(&self, loss: impl Fn(f64, f64) -> f64) -> f64 {
        let losses = self.labels.iter().zip(self.predictions).map(|(&y, &p)| loss(y, p));
        losses.sum::<f64>() / self.labels.len() as f64
    }

    /// Rounding can take a near-perfect fit just below 0. `abs` mends that and, unlike `max`, lets an
    /// overflow show.
    #[inline]
    fn deviance(&self, half: impl Fn(f64, f64) -> f64) -> f64 {
        self.mean(|y, mean| 2.0 * half(y, mean).abs())
    }
}

fn square(value: f64) -> f64 {
    value * value
}

fn huber(distance: f64, delta: f64) -> f64 {
    let within = distance.min(delta);
    within * (distance - 0.5 * within)
}

fn pinball(residual: f64, level: f64) -> f64 {
    residual * if residual < 0.0 { level - 1.0 } else { level }
}

fn poisson(y: f64, mean: f64) -> f64 {
    if y == 0.0 { mean } else { y * ln(y / mean) - (y - mean) }
}

/// Written in the ratio of label to mean, so that a perfect fit gives exactly 0.
fn tweedie(y: f64, mean: f64, power: f64) -> f64 {
    let (ratio, a) = (y / mean, 2.0 - power);
    let raised = |x: f64| exp(a * ln(x));
    raised(mean) * (a * (ratio - 1.0) - (raised(ratio) - 1.0)) / (a * (power - 1.0))
}

fn surprise(probability: f64) -> f64 {
    -ln(probability.max(LEAST_PROBABILITY))
}

fn binary_log_loss(y: f64, p: f64) -> f64 {
    match y {
        // A label of 0 or 1 needs only one of the two logarithms.
        0.0 => surprise(1.0 - p),
        1.0 => surprise(p),
        _ => y * surprise(p) + (1.0 - y) * surprise(1.0 - p),
    }
}
