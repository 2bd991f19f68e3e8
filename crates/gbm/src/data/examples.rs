//! Rows with their labels, as callers supply them.

use std::borrow::Cow;

use ghist::Features;

use super::{MetaInfo, TrainError};

/// Rows to train or validate on.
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
    meta: Cow<'a, MetaInfo>,
}

impl<'a> Examples<'a> {
    /// Rows with one label each, or row by row with several. A class is its number from 0, and the
    /// time of an event is [two bounds](crate::Survival).
    pub fn new(features: Features<'a>, labels: &[f64]) -> Self {
        Self { meta: Cow::Owned(MetaInfo::new(features.rows(), labels.to_vec())), features }
    }

    /// Rows with all that `meta` holds. A [`Dataset`](crate::Dataset) shares its labels rather than copy them.
    pub fn with_meta(features: Features<'a>, meta: &'a MetaInfo) -> Self {
        Self { features, meta: Cow::Borrowed(meta) }
    }

    /// Gives each row a weight. A row of weight 0 is as good as left out.
    pub fn weights(mut self, weights: &[f64]) -> Self {
        self.meta.to_mut().weights = Some(weights.to_vec());
        self
    }

    /// Adds to the margins: one offset per row, or row by row one per output. The model then asks for
    /// offsets to predict.
    pub fn offsets(mut self, offsets: &[f64]) -> Self {
        self.meta.to_mut().offsets = Some(offsets.to_vec());
        self
    }

    /// Gives each row the id of its query. The rows of a query must be adjacent.
    pub fn groups(mut self, groups: &[u32]) -> Self {
        self.meta.to_mut().groups = Some(groups.to_vec());
        self
    }

    /// Gives each row the [key](super::SplitRows::keys) that folds go by.
    pub fn split_keys(mut self, keys: &[u64]) -> Self {
        self.meta.to_mut().split_keys = Some(keys.to_vec());
        self
    }

    /// Checks the rows, which are numbered from `first_row`, and leaves out those of weight 0.
    pub(crate) fn prepare(&self, first_row: usize) -> Result<(Features<'a>, MetaInfo), TrainError> {
        let all = self.meta.checked(self.features.rows(), first_row)?;
        let Some(weights) = all.weights.as_ref().filter(|weights| weights.contains(&0.0)) else {
            return all.check_groups().map(|()| (self.features.clone(), all));
        };
        let rows = (0..).zip(weights).filter(|(_, weight)| **weight > 0.0);
        let rows: Vec<u32> = rows.map(|(row, _)| row).collect();
        let kept = all.select(&rows);
        kept.check_groups()?;
        Ok((self.features.select(&rows)?, kept))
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
