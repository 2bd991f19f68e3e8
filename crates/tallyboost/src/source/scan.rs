//! Passes over encoded rows. Their outputs merge, so the rows may come in any number of pieces.

use std::collections::BTreeMap;
use std::sync::Arc;

use exact::Draws;
use gbm::{ClassMargins, Fold, FoldRole, KeyCounts, KeyProbe, Metric, Model, Splitter};
use ghist::Absent;
use serde::{Deserialize, Serialize};

use super::split::SplitSummary;
use crate::apply::evaluate::{Summary, summaries};
use crate::input::contents::{ContentSample, feature_hashes, term};
use crate::input::counters::{CounterEvidence, WholeRange};
use crate::input::moments::{Moments, Variable};
use crate::input::profile::FeatureProfile;
use crate::input::rows::EncodedRows;
use crate::input::survival::ByCensoring;
use crate::{Error, Result};

/// What to compute. Each gives the [`ScanOutput`] of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Scan {
    Profile,
    Counters(Vec<WholeRange>),
    Censoring,
    /// A sample of the rows, without these features.
    Contents(Vec<usize>),
    /// Those of each group of variables, in all rows or in those that `fold` trains on.
    Moments {
        groups: Vec<Vec<Variable>>,
        absent: Absent,
        fold: Option<Fold>,
    },
    /// Every row's key.
    RowKeys,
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
    ClassMargins(#[serde(with = "gbm::backend::remote::as_file")] Arc<Model>),
    /// Predicts the rows that a fold holds out.
    HeldOut(#[serde(with = "gbm::backend::remote::as_file")] Arc<Model>, Fold),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ScanOutput {
    Profile(Vec<FeatureProfile>),
    Counters(Vec<CounterEvidence>),
    Censoring(ByCensoring),
    Contents(ContentSample),
    Moments(Vec<Moments>),
    /// By the number of a piece's first row.
    RowKeys(BTreeMap<u64, Vec<u64>>),
    Keys(KeyCounts),
    Split(SplitSummary),
    Fingerprint(u64),
    /// One for each metric, or none if there are no rows.
    Scores(Vec<Summary>),
    /// The rows are in any order, but the same in each list. They have keys if training rows do.
    Predictions {
        labels: Vec<f64>,
        values: Vec<f64>,
        keys: Vec<u64>,
    },
    ClassMargins(ClassMargins),
    /// The rows' numbers in the order that they were given in, and their predictions.
    HeldOut(Vec<u64>, Vec<f64>),
}

impl Scan {
    /// The output for some rows, which are numbered from `first_row`.
    pub fn run(&self, rows: &EncodedRows, first_row: u64) -> Result<ScanOutput> {
        let with_role = |fold: &Fold, wanted: FoldRole| {
            let roles = fold.roles(&rows.meta.split_rows(first_row));
            rows.filter(roles.into_iter().map(|role| role == wanted))
        };
        Ok(match self {
            Self::Profile => ScanOutput::Profile(FeatureProfile::of(&rows.features()?)),
            Self::Counters(wanted) => {
                let features = rows.features()?;
                let evidence = |&range: &_| CounterEvidence::of(&features, &rows.meta, range);
                ScanOutput::Counters(wanted.iter().map(evidence).collect())
            }
            Self::Censoring => ScanOutput::Censoring(ByCensoring::of(rows)?),
            Self::Contents(skipped) => {
                ScanOutput::Contents(ContentSample::of(&rows.features()?, &rows.meta, skipped))
            }
            Self::Moments { groups, absent, fold } => {
                let training = fold.as_ref().map(|fold| with_role(fold, FoldRole::Training));
                let of =
                    |group: &Vec<_>| Moments::of(training.as_ref().unwrap_or(rows), group, *absent);
                ScanOutput::Moments(groups.iter().map(of).collect::<Result<_>>()?)
            }
            Self::RowKeys => {
                let keys = rows.meta.split_keys.clone().unwrap_or_default();
                ScanOutput::RowKeys([(first_row, keys)].into())
            }
            Self::Keys(probe) => ScanOutput::Keys(probe.count(&rows.meta.split_rows(first_row))),
            Self::Split { splitter, categorical } => {
                ScanOutput::Split(SplitSummary::of(rows, first_row, splitter, categorical)?)
            }
            Self::Fingerprint => ScanOutput::Fingerprint(fingerprint(rows)?),
            Self::Scores { model, metrics, fold } => {
                let held_out = fold.as_ref().map(|fold| with_role(fold, FoldRole::HeldOut));
                let rows = held_out.as_ref().unwrap_or(rows);
                let metrics = if rows.is_empty() { &[] } else { &metrics[..] };
                ScanOutput::Scores(summaries(rows, model, metrics)?)
            }
            Self::Predictions(model) => {
                let values = model.predict(&rows.features()?, rows.predict_options())?;
                let keys = rows.meta.split_keys.clone().unwrap_or_default();
                ScanOutput::Predictions { labels: rows.meta.labels.to_vec(), values, keys }
            }
            Self::ClassMargins(model) => {
                ScanOutput::ClassMargins(ClassMargins::of(model, &rows.features()?, &rows.meta)?)
            }
            Self::HeldOut(model, fold) => {
                let rows = with_role(fold, FoldRole::HeldOut);
                let number = |row| first_row + u64::from(rows.meta.source_row(row));
                let values = model.predict(&rows.features()?, rows.predict_options())?;
                ScanOutput::HeldOut((0..rows.len()).map(number).collect(), values)
            }
        })
    }
}

impl ScanOutput {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        use ScanOutput::*;
        match (self, other) {
            (Profile(ours), Profile(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Counters(ours), Counters(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Censoring(ours), Censoring(theirs)) => ours.merge(theirs),
            (Contents(ours), Contents(theirs)) => ours.merge(theirs),
            (Moments(ours), Moments(theirs)) => {
                ours.iter_mut().zip(&theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (RowKeys(ours), RowKeys(theirs)) => ours.extend(theirs),
            (Keys(ours), Keys(theirs)) => ours.merge(theirs),
            (Split(ours), Split(theirs)) => ours.merge(theirs),
            (Fingerprint(ours), Fingerprint(theirs)) => *ours = ours.wrapping_add(theirs),
            (Scores(ours), Scores(theirs)) if ours.is_empty() => *ours = theirs,
            (Scores(ours), Scores(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| merge_summary(ours, theirs));
            }
            (
                Predictions { labels, values, keys },
                Predictions { labels: more_labels, values: more_values, keys: more_keys },
            ) => {
                labels.extend(more_labels);
                values.extend(more_values);
                keys.extend(more_keys);
            }
            (ClassMargins(ours), ClassMargins(theirs)) => ours.merge(theirs),
            (HeldOut(rows, values), HeldOut(more_rows, more_values)) => {
                rows.extend(more_rows);
                values.extend(more_values);
            }
            _ => return Err(unexpected_reply()),
        }
        Ok(())
    }

    pub fn into_profile(self) -> Result<Vec<FeatureProfile>> {
        if let Self::Profile(all) = self { Ok(all) } else { Err(unexpected_reply()) }
    }

    pub fn into_contents(self) -> Result<ContentSample> {
        if let Self::Contents(sample) = self { Ok(sample) } else { Err(unexpected_reply()) }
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
    let (features, width) = (rows.features()?, rows.meta.labels.len() / rows.len().max(1));
    let of_row = |(row, hash): (usize, u64)| {
        let labels = (features.width()..).zip(&rows.meta.labels[row * width..][..width]);
        let terms = labels.map(|(column, &label)| term(column, label));
        Draws::new(terms.fold(hash, u64::wrapping_add)).bits(0)
    };
    Ok(feature_hashes(&features, &[])
        .into_iter()
        .enumerate()
        .map(of_row)
        .fold(0, u64::wrapping_add))
}
