//! Rows with their labels, as callers supply them.

use std::sync::Arc;

use ghist::Features;

use super::{Input, MetaInfo, TrainError};

/// Borrowed rows to train or validate on.
///
/// ```
/// let features = ghist::Features::row_major(&[1.0, 2.0, 3.0], 1)?;
/// let examples = gbm::Examples::new(features, &[0.0, 0.0, 1.0]).weights(&[1.0, 1.0, 5.0]);
/// # Ok::<(), ghist::ViewError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Examples<'a> {
    features: Features<'a>,
    labels: &'a [f64],
    /// The owner of `labels`, if they need not be copied.
    shared_labels: Option<&'a Arc<Vec<f64>>>,
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    groups: Option<&'a [u32]>,
    split_keys: Option<&'a [u64]>,
}

impl<'a> Examples<'a> {
    /// Rows with one label each, or row by row with several. A class is its number from 0.
    pub fn new(features: Features<'a>, labels: &'a [f64]) -> Self {
        Self {
            features,
            labels,
            shared_labels: None,
            weights: None,
            offsets: None,
            groups: None,
            split_keys: None,
        }
    }

    /// As [`Examples::new`], but a [`Dataset`](crate::Dataset) shares the labels rather than copy them.
    pub fn sharing(features: Features<'a>, labels: &'a Arc<Vec<f64>>) -> Self {
        Self { shared_labels: Some(labels), ..Self::new(features, labels) }
    }

    /// Gives each row a weight. A row of weight 0 is as good as left out.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Adds to the margins: one offset per row, or row by row one per output. The model then asks for
    /// offsets to predict.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// Gives each row the id of its query. The rows of a query must be adjacent.
    pub fn groups(self, groups: &'a [u32]) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// Gives each row the [key](super::SplitRows::keys) that folds by groups or time go by.
    pub fn split_keys(self, keys: &'a [u64]) -> Self {
        Self { split_keys: Some(keys), ..self }
    }

    /// Checks the rows, which are numbered from `first_row`, and leaves out those of weight 0.
    pub(crate) fn prepare(&self, first_row: usize) -> Result<(Features<'a>, MetaInfo), TrainError> {
        let rows = self.features.rows();
        let per_row = |input, found: usize, several: bool| match found.checked_div(rows) {
            None if found == 0 => Ok(0),
            Some(each) if each * rows == found && (each == 1 || (several && each > 1)) => Ok(each),
            _ => Err(TrainError::Length { input, found, rows }),
        };
        let all = MetaInfo {
            rows,
            given_rows: rows,
            first_row,
            source_rows: None,
            labels_per_row: per_row(Input::Label(0), self.labels.len(), true)?,
            offsets_per_row: self
                .offsets
                .map_or(Ok(0), |all| per_row(Input::Offset, all.len(), true))?,
            labels: self.shared_labels.map_or_else(|| Arc::new(self.labels.to_vec()), Arc::clone),
            weights: self.weights.map(<[f64]>::to_vec),
            offsets: self.offsets.unwrap_or_default().to_vec(),
            groups: self.groups.map(<[u32]>::to_vec),
            split_keys: self.split_keys.map(<[u64]>::to_vec),
        };
        self.weights.map_or(Ok(0), |all| per_row(Input::Weight, all.len(), false))?;
        self.groups.map_or(Ok(0), |all| per_row(Input::Group, all.len(), false))?;
        self.split_keys.map_or(Ok(0), |all| per_row(Input::Group, all.len(), false))?;
        all.check_numbers()?;

        let (features, kept) = match self.weights.filter(|weights| weights.contains(&0.0)) {
            None => (self.features.clone(), all),
            Some(weights) => {
                let kept: Vec<u32> =
                    (0..).zip(weights).filter(|(_, w)| **w > 0.0).map(|(row, _)| row).collect();
                (self.features.select(&kept)?, all.select(&kept))
            }
        };
        kept.check_groups()?;
        Ok((features, kept))
    }
}

/// Checks shards, numbering their rows through all of them.
pub(crate) fn prepare<'a>(
    shards: &[Examples<'a>],
) -> Result<Vec<(Features<'a>, MetaInfo)>, TrainError> {
    let (mut prepared, mut first_row) = (Vec::new(), 0);
    for shard in shards {
        prepared.push(shard.prepare(first_row)?);
        first_row += shard.features.rows();
    }
    let has_rows = prepared.iter().any(|(_, meta)| meta.rows > 0);
    if has_rows { Ok(prepared) } else { Err(TrainError::NoRows) }
}
