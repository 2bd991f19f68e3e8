//! What a back end reports for the metrics of one round.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::{MetaInfo, Scope, TrainError};
use crate::model::Transform;
use crate::score::predictions;
use metrics::{Metric, MetricSummary, Survival};

/// Asks how some rows score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scoring {
    /// The rows.
    pub scope: Scope,
    /// The metrics to summarise.
    pub metrics: Vec<Metric>,
    /// Whether held-out rows also have the weights of their classes, as in the loss.
    pub weighs_classes: bool,
    /// Whether to send the labels and margins too, for a loss or metric that needs all rows at once.
    pub gathers: bool,
}

impl Scoring {
    pub(crate) fn new(scope: Scope, metrics: Vec<Metric>) -> Self {
        Self { scope, metrics, weighs_classes: false, gathers: false }
    }

    /// The answer for the rows of the shard at `first_row`, from their row-major margins.
    pub(crate) fn answer(
        &self,
        first_row: u64,
        meta: &MetaInfo,
        margins: Vec<f64>,
        (transform, survival): (Transform, Option<Survival>),
    ) -> Result<RoundScores, TrainError> {
        let mut scores = RoundScores::default();
        if self.gathers {
            scores.rows.insert(first_row, (meta.clone(), margins.clone()));
        }
        let outputs = margins.len() / meta.rows;
        let values = predictions(transform, outputs, margins);
        let scored = meta.scored(&values, transform.width(outputs)).with_sd(transform.has_sd());
        let scored = scored.survival(survival);
        for metric in &self.metrics {
            scores.summaries.push(metric.summarise(&scored)?);
        }
        Ok(scores)
    }
}

/// The answer to a [`Scoring`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RoundScores {
    pub(crate) summaries: Vec<MetricSummary>,
    /// The labels and row-major margins that were gathered, by their shard's first row.
    pub(crate) rows: BTreeMap<u64, (MetaInfo, Vec<f64>)>,
}

impl From<Vec<MetricSummary>> for RoundScores {
    fn from(summaries: Vec<MetricSummary>) -> Self {
        Self { summaries, rows: BTreeMap::new() }
    }
}

impl RoundScores {
    pub(crate) fn merge(&mut self, other: Self) -> Result<(), TrainError> {
        self.rows.extend(other.rows);
        let mut pairs = self.summaries.iter_mut().zip(&other.summaries);
        Ok(pairs.try_for_each(|(ours, theirs)| ours.merge(theirs))?)
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        let gathered =
            self.rows.values().map(|(meta, margins)| 8 * (2 * meta.rows + margins.len()));
        self.summaries.iter().map(MetricSummary::bytes).chain(gathered).sum::<usize>().max(1)
    }

    /// By a shard's first row, the place of its own among the gathered ones.
    pub(crate) fn starts(&self) -> BTreeMap<u64, usize> {
        let mut end = 0;
        let start = |(&first_row, (meta, _)): (_, &(MetaInfo, _))| {
            end += meta.rows;
            (first_row, end - meta.rows)
        };
        self.rows.iter().map(start).collect()
    }

    /// The gathered rows of all shards, in order.
    pub(crate) fn into_rows(self) -> (MetaInfo, Vec<f64>) {
        let (mut all, mut all_margins) = (MetaInfo::default(), Vec::new());
        for (meta, margins) in self.rows.into_values() {
            all.append(meta);
            all_margins.extend(margins);
        }
        (all, all_margins)
    }
}
