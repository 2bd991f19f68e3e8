//! The rows that a metric is given: their checks, and what each adds to a mean.

use exact::ln;

use super::{Metric, MetricError};
use crate::most_likely_class;

/// Log loss takes no probability for less, so that one confident mistake does not make it infinite.
const LEAST_PROBABILITY: f64 = 1e-15;

/// Rows with their labels and predictions.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scored<'a> {
    labels: &'a [f64],
    predictions: &'a [f64],
    pub(super) outputs: usize,
    weights: Option<&'a [f64]>,
}

impl<'a> Scored<'a> {
    /// Rows of `outputs` predictions each, all of weight 1.
    ///
    /// For regression there is a label per prediction. For classification each row has one label, the
    /// number of its class, and either one probability per class or only that of class 1 out of two.
    pub fn new(labels: &'a [f64], predictions: &'a [f64], outputs: usize) -> Self {
        Self { labels, predictions, outputs, weights: None }
    }

    /// Gives each row a weight. A row of weight 0 counts for nothing.
    pub fn weights(self, weights: Option<&'a [f64]>) -> Self {
        Self { weights, ..self }
    }

    /// The number of rows, if all the lengths agree.
    pub(super) fn check_shape(&self, metric: Metric) -> Result<usize, MetricError> {
        let (labels, predictions) = (self.labels.len(), self.predictions.len());
        let outputs = self.outputs;
        let whole_rows = predictions.checked_rem(outputs) == Some(0);
        if !whole_rows || labels != predictions / outputs * self.labels_per_row(metric) {
            return Err(MetricError::Shape { metric, labels, predictions, outputs });
        }
        match (predictions / outputs, self.weights.map(<[f64]>::len)) {
            (rows, Some(weights)) if weights != rows => {
                Err(MetricError::WeightCount { weights, rows })
            }
            (rows, _) => Ok(rows),
        }
    }

    /// A checked row, or `None` if its weight is 0.
    #[inline]
    pub(super) fn row(&self, metric: Metric, row: usize) -> Result<Option<Row<'a>>, MetricError> {
        let labels = &self.labels[row * self.labels_per_row(metric)..];
        let labels = &labels[..self.labels_per_row(metric)];
        let predictions = &self.predictions[row * self.outputs..][..self.outputs];
        let weight = self.weights.map_or(1.0, |weights| weights[row]);
        let require = |what, bad: Option<&f64>, expected| match bad {
            Some(&value) => Err(MetricError::Value { metric, row, what, value, expected }),
            None => Ok(()),
        };
        let bad_weight = Some(&weight).filter(|weight| !(0.0..f64::INFINITY).contains(*weight));
        require("weight", bad_weight, "a finite number from 0 up")?;
        require("label", labels.iter().find(|y| !y.is_finite()), "a finite number")?;
        if weight == 0.0 {
            return Ok(None);
        }
        require("prediction", predictions.iter().find(|p| !p.is_finite()), "a finite number")?;
        if metric.is_for_classes() {
            let improbable = |p: &&f64| !(0.0..=1.0).contains(*p);
            let no_class = |&&y: &&f64| y as usize as f64 != y || y as usize >= self.outputs.max(2);
            // AUC needs only an order, so margins will do.
            if metric != Metric::Auc {
                require("prediction", predictions.iter().find(improbable), "a probability")?;
            }
            if metric == Metric::LogLoss && self.outputs == 1 {
                require("label", labels.iter().find(improbable), "a number from 0 to 1")?;
            } else {
                require("label", labels.iter().find(no_class), "the number of a class")?;
            }
        }
        Ok(Some(Row { labels, predictions, weight }))
    }

    fn labels_per_row(&self, metric: Metric) -> usize {
        if metric.is_for_classes() { 1 } else { self.outputs }
    }
}

/// One row whose values suit the metric, with a weight above 0.
pub(super) struct Row<'a> {
    pub(super) labels: &'a [f64],
    pub(super) predictions: &'a [f64],
    pub(super) weight: f64,
}

impl Row<'_> {
    /// The mean over the outputs of a function of the label and the prediction.
    #[inline]
    pub(super) fn mean(&self, loss: impl Fn(f64, f64) -> f64) -> f64 {
        let losses = self.labels.iter().zip(self.predictions).map(|(&y, &p)| loss(y, p));
        losses.sum::<f64>() / self.labels.len() as f64
    }

    #[inline]
    pub(super) fn log_loss(&self) -> f64 {
        let surprise = |p: f64| -ln(p.max(LEAST_PROBABILITY));
        match (self.labels[0], self.predictions) {
            // A label of 0 or 1 needs only one of the two logarithms.
            (0.0, &[p]) => surprise(1.0 - p),
            (1.0, &[p]) => surprise(p),
            (y, &[p]) => y * surprise(p) + (1.0 - y) * surprise(1.0 - p),
            (class, all) => surprise(all[class as usize]),
        }
    }

    #[inline]
    pub(super) fn is_right(&self) -> bool {
        most_likely_class(self.predictions) == self.labels[0] as usize
    }
}
