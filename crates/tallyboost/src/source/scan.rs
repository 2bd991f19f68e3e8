//! Passes over encoded rows. Their outputs merge, so the rows may come in any number of pieces.

use std::sync::Arc;

use exact::Draws;
use gbm::{Fold, FoldRole, KeyCounts, KeyProbe, Metric, Model, Splitter};
use serde::{Deserialize, Serialize};

use super::split::SplitSummary;
use crate::apply::evaluate::{Summary, summaries};
use crate::input::rows::EncodedRows;
use crate::{Error, Result};

/// What to compute. Each gives the [`ScanOutput`] of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Scan {
    /// A step of the search for a splitter's bounds.
    Keys(KeyProbe),
    /// What a splitter makes of the rows, and which values the training rows have in these
    /// categorical features.
    Split {
        splitter: Arc<Splitter>,
        categorical: Vec<usize>,
    },
    Fingerprint,
    /// Scores all rows, or those that `fold` holds out.
    Scores {
        #[serde(with = "gbm::backend::remote::as_file")]
        model: Arc<Model>,
        metrics: Vec<Metric>,
        fold: Option<Fold>,
    },
    Predictions(#[serde(with = "gbm::backend::remote::as_file")] Arc<Model>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ScanOutput {
    Keys(KeyCounts),
    Split(SplitSummary),
    Fingerprint(u64),
    /// One for each metric, or none if there are no rows.
    Scores(Vec<Summary>),
    /// The rows are in any order, but the same in both.
    Predictions {
        labels: Vec<f64>,
        values: Vec<f64>,
    },
}

impl Scan {
    /// The output for some rows, which are numbered from `first_row`.
    pub fn run(&self, rows: &EncodedRows, first_row: u64) -> Result<ScanOutput> {
        Ok(match self {
            Self::Keys(probe) => ScanOutput::Keys(probe.count(&rows.meta.split_rows(first_row))),
            Self::Split { splitter, categorical } => {
                ScanOutput::Split(SplitSummary::of(rows, first_row, splitter, categorical)?)
            }
            Self::Fingerprint => ScanOutput::Fingerprint(fingerprint(rows)?),
            Self::Scores { model, metrics, fold } => {
                let held_out = fold.as_ref().map(|fold| {
                    let roles = fold.roles(&rows.meta.split_rows(first_row));
                    rows.filter(roles.into_iter().map(|role| role == FoldRole::HeldOut))
                });
                let rows = held_out.as_ref().unwrap_or(rows);
                let metrics = if rows.is_empty() { &[] } else { &metrics[..] };
                ScanOutput::Scores(summaries(rows, model, metrics)?)
            }
            Self::Predictions(model) => {
                let values = model.predict(&rows.features()?, rows.predict_options())?;
                ScanOutput::Predictions { labels: rows.meta.labels.to_vec(), values }
            }
        })
    }
}

impl ScanOutput {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        use ScanOutput::{Fingerprint, Keys, Predictions, Scores, Split};
        match (self, other) {
            (Keys(ours), Keys(theirs)) => ours.merge(theirs),
            (Split(ours), Split(theirs)) => ours.merge(theirs),
            (Fingerprint(ours), Fingerprint(theirs)) => *ours = ours.wrapping_add(theirs),
            (Scores(ours), Scores(theirs)) if ours.is_empty() => *ours = theirs,
            (Scores(ours), Scores(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| merge_summary(ours, theirs));
            }
            (Predictions { labels, values }, Predictions { labels: more, values: theirs }) => {
                labels.extend(more);
                values.extend(theirs);
            }
            _ => return Err(unexpected_reply()),
        }
        Ok(())
    }
}

fn merge_summary(ours: &mut Summary, theirs: Summary) {
    let Ok(total) = ours else { return };
    if let Err(problem) = theirs.and_then(|it| Ok(total.merge(&it)?)) {
        *ours = Err(problem);
    }
}

pub(crate) fn unexpected_reply() -> Error {
    Error::Cluster("a worker answered another request than it was sent".into())
}

/// A hash of the features and labels of some rows, in any order and storage. Those of parts add up.
pub(super) fn fingerprint(rows: &EncodedRows) -> Result<u64> {
    const BLOCK: usize = 4096;
    let (features, width) = (rows.features()?, rows.meta.labels.len() / rows.len().max(1));
    // Sparse rows leave out what is 0 or missing, so neither may count.
    let term = |column: usize, value: f64| match value == 0.0 || value.is_nan() {
        true => 0,
        false => Draws::new(column as u64).bits(value.to_bits()),
    };
    let (mut total, mut values) = (0u64, Vec::new());
    for first in (0..rows.len()).step_by(BLOCK) {
        let mut sums = vec![0u64; BLOCK.min(rows.len() - first)];
        values.resize(sums.len(), 0.0);
        for feature in 0..features.dense_width() {
            features.read(feature, first, &mut values);
            let pairs = sums.iter_mut().zip(&values);
            pairs.for_each(|(sum, &value)| *sum = sum.wrapping_add(term(feature, value)));
        }
        for (row, sum) in (first..).zip(sums) {
            let labels = rows.meta.labels[row * width..][..width].iter().copied();
            let entries = features.stored(row).chain((features.width()..).zip(labels));
            let terms = entries.map(|(column, value)| term(column, value));
            total = total.wrapping_add(Draws::new(terms.fold(sum, u64::wrapping_add)).bits(0));
        }
    }
    Ok(total)
}
