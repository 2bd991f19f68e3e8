//! The rows that a metric is given, and the checks of their shape.

use std::collections::HashSet;
use std::ops::Range;

use super::{Metric, MetricError, Survival};

/// Rows with their labels and predictions.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scored<'a> {
    labels: &'a [f64],
    predictions: &'a [f64],
    outputs: usize,
    has_sd: bool,
    weights: Option<&'a [f64]>,
    groups: Option<&'a [u32]>,
    survival: Option<Survival>,
}

impl<'a> Scored<'a> {
    /// Rows of `outputs` predictions each, all of weight 1.
    ///
    /// | Task | A row's labels | Its predictions |
    /// |---|---|---|
    /// | Regression | one per output | numbers |
    /// | Quantiles | one | one per level |
    /// | Distributions, [with `sd`](Scored::with_sd) | one | the mean and the standard deviation |
    /// | Classification | the number of its class | one probability per class, or only that of class 1 out of two |
    /// | Several labels | 0 or 1 for each output | the probability of each |
    /// | Ranking | its relevance | one score |
    /// | [`Survival`] | the two bounds on its time | a hazard ratio or a time |
    pub fn new(labels: &'a [f64], predictions: &'a [f64], outputs: usize) -> Self {
        Self {
            labels,
            predictions,
            outputs,
            has_sd: false,
            weights: None,
            groups: None,
            survival: None,
        }
    }

    /// Says whether each row's two predictions are a mean and a standard deviation. A metric for plain
    /// numbers then takes the mean.
    pub fn with_sd(self, has_sd: bool) -> Self {
        Self { has_sd, ..self }
    }

    /// Gives each row a weight. A row of weight 0 counts for nothing.
    pub fn weights(self, weights: Option<&'a [f64]>) -> Self {
        Self { weights, ..self }
    }

    /// Gives each row the id of its query. The rows of a query must be adjacent.
    pub fn groups(self, groups: Option<&'a [u32]>) -> Self {
        Self { groups, ..self }
    }

    /// Says that the predictions are those of a survival model.
    pub fn survival(self, survival: Option<Survival>) -> Self {
        Self { survival, ..self }
    }

    /// What the predictions mean, if they are those of a survival model.
    pub fn survival_model(&self) -> Option<Survival> {
        self.survival
    }

    /// The labels, row after row.
    pub fn labels(&self) -> &'a [f64] {
        self.labels
    }

    /// The predictions, row after row.
    pub fn predictions(&self) -> &'a [f64] {
        self.predictions
    }

    /// The number of predictions per row.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.predictions.len().checked_div(self.outputs).unwrap_or(0)
    }

    /// Each row's weight, if rows have weights.
    pub fn row_weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// The id of each row's query, if rows have queries.
    pub fn row_groups(&self) -> Option<&'a [u32]> {
        self.groups
    }

    /// The number of a row's predictions that stand for labels or classes, which is all but an `sd`.
    pub(super) fn estimates(&self) -> usize {
        self.outputs.saturating_sub(self.has_sd.into())
    }

    /// The number of labels per row, if the rows have the shape that the metric takes.
    pub(super) fn check_shape(&self, metric: &Metric) -> Result<usize, MetricError> {
        let (labels, predictions) = (self.labels.len(), self.predictions.len());
        let (rows, outputs) = (self.rows(), self.outputs);
        let takes_classes = metric.is_for_classes() || *metric == Metric::Gini;
        let (labels_per_row, expected) = match metric {
            _ if metric.is_for_survival() != self.survival.is_some() => {
                let what = self.survival.map_or(
                    "a survival model",
                    |_| "labels that are not censored; a survival model takes concordance",
                );
                return Err(MetricError::Needs { metric: metric.clone(), what: what.into() });
            }
            _ if metric.is_for_survival() => (2, 1),
            Metric::Pinball(levels) => (1, levels.len() + usize::from(self.has_sd)),
            _ if self.has_sd => (1, 2),
            _ if metric.is_for_distributions() => {
                return Err(MetricError::NoSd { metric: metric.clone() });
            }
            _ if metric.is_for_queries() => (1, 1),
            _ if takes_classes && labels != predictions => (1, outputs),
            _ => (outputs, outputs),
        };
        if outputs != expected {
            return Err(MetricError::Outputs { metric: metric.clone(), outputs, expected });
        }
        if predictions.checked_rem(outputs) != Some(0) || labels != rows * labels_per_row {
            return Err(MetricError::Shape {
                metric: metric.clone(),
                labels,
                predictions,
                outputs,
            });
        }
        if let Some(weights) = self.weights.map(<[f64]>::len).filter(|&count| count != rows) {
            return Err(MetricError::WeightCount { weights, rows });
        }
        if let Some(ids) = self.groups.map(<[u32]>::len).filter(|&count| count != rows) {
            return Err(MetricError::GroupCount { ids, rows });
        }
        if metric.is_for_queries() {
            self.check_queries(metric)?;
        }
        Ok(labels_per_row)
    }

    fn check_queries(&self, metric: &Metric) -> Result<(), MetricError> {
        let ids = self.groups.ok_or_else(|| MetricError::NoGroups { metric: metric.clone() })?;
        if ids.is_sorted() {
            return Ok(());
        }
        let mut seen = HashSet::new();
        match self.queries(0..ids.len()).find(|rows| !seen.insert(ids[rows.start])) {
            Some(Range { start: row, .. }) => Err(MetricError::Scattered { query: ids[row], row }),
            None => Ok(()),
        }
    }

    /// The runs of these rows that share a query id.
    pub(super) fn queries(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let ids = self.groups.map_or(&[][..], |ids| &ids[rows.clone()]);
        ids.chunk_by(u32::eq).scan(rows.start, |end, query| {
            *end += query.len();
            Some(*end - query.len()..*end)
        })
    }
}
