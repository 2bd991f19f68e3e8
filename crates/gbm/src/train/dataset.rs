//! Binned training data, which any number of runs can share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ghist::{BinIndex, Cuts, Features, Schema, ViewError};

use super::error::ensure;
use super::examples::Answers;
use super::{Examples, TrainError};
use crate::{Roles, Target};

/// Rows that are checked and binned. It owns its data, and clones share it.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) schema: Schema,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: u32,
    pub(super) target: Target,
    pub(super) roles: Roles,
    pub(super) parts: Vec<Arc<Part>>,
    pub(super) binning_time: Duration,
}

/// One shard's rows.
#[derive(Debug)]
pub(super) struct Part {
    pub index: BinIndex,
    pub answers: Answers,
}

impl Dataset {
    /// Bins the rows of all `shards`, in the current rayon pool. How the rows are divided among them
    /// never changes a model, as long as no query is cut.
    ///
    /// # Errors
    /// If a label, weight or offset is not a finite number, a weight is negative, no row has any
    /// weight, or the shapes do not agree.
    pub fn new(schema: Schema, shards: &[Examples<'_>], max_bin: u32) -> Result<Self, TrainError> {
        let started = Instant::now();
        let (features, answers): (Vec<_>, Vec<_>) = prepare(shards)?.into_iter().unzip();
        let cuts = Cuts::fit(&schema, &features, max_bin as usize)?;
        let part = |(features, answers)| {
            Ok(Arc::new(Part { index: BinIndex::new(features, &cuts)?, answers }))
        };
        let parts: Vec<_> =
            features.iter().zip(answers).map(part).collect::<Result<_, TrainError>>()?;

        let needs_offset = parts.iter().any(|part| part.answers.offsets_per_row > 0);
        let roles = Roles { needs_offset, ..Roles::default() };
        let (cuts, target, binning_time) = (Arc::new(cuts), Target::default(), started.elapsed());
        Ok(Self { schema, cuts, max_bin, target, roles, parts, binning_time })
    }

    /// Says what the labels are, for the model to record. Class labels also set the number of classes.
    #[must_use]
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Names the columns that had a special job, for the model to record.
    #[must_use]
    pub fn with_roles(self, mut roles: Roles) -> Self {
        roles.needs_offset |= self.roles.needs_offset;
        Self { roles, ..self }
    }

    /// Some of the rows of a data set with one shard, with the same cuts and without binning them
    /// again. `rows` are their numbers in its [`Examples`].
    ///
    /// # Errors
    /// If there are several shards, no row has any weight, or a query's rows are no longer adjacent.
    pub fn select(&self, rows: &[u32]) -> Result<Self, TrainError> {
        ensure(self.parts.len() == 1, "rows can only be selected from a data set with one shard")?;
        let Part { index, answers } = &*self.parts[0];
        let mut sources: Vec<_> =
            (0..answers.rows).map(|row| (answers.source_row(row), row as u32)).collect();
        sources.sort_unstable();
        if let Some(&index) = rows.iter().find(|&&row| row as usize >= answers.given_rows) {
            return Err(ViewError::IndexRange { index, limit: answers.given_rows }.into());
        }
        let kept = |row| Some(sources[sources.binary_search_by_key(row, |pair| pair.0).ok()?].1);
        let rows: Vec<u32> = rows.iter().filter_map(kept).collect();
        if rows.is_empty() {
            return Err(TrainError::NoRows);
        }
        let part = Part { index: index.select(&rows), answers: answers.select(&rows) };
        part.answers.check_groups()?;
        Ok(Self { parts: vec![Arc::new(part)], binning_time: Duration::ZERO, ..self.clone() })
    }

    /// The features.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The bins of each feature.
    pub fn cuts(&self) -> &Cuts {
        &self.cuts
    }

    /// The number of rows whose weight is above 0.
    pub fn rows(&self) -> usize {
        self.answers().map(|answers| answers.rows).sum()
    }

    pub(super) fn answers(&self) -> impl Iterator<Item = &Answers> {
        self.parts.iter().map(|part| &part.answers)
    }

    pub(super) fn labels_per_row(&self) -> usize {
        self.answers().map(|answers| answers.labels_per_row).max().unwrap_or(0)
    }
}

/// Checks shards, numbering their rows through all of them.
pub(super) fn prepare<'a>(
    shards: &[Examples<'a>],
) -> Result<Vec<(Features<'a>, Answers)>, TrainError> {
    let mut first_row = 0;
    let prepare = |shard: &Examples<'a>| {
        first_row += shard.rows();
        shard.prepare(first_row - shard.rows())
    };
    let prepared: Vec<_> = shards.iter().map(prepare).collect::<Result<_, _>>()?;
    let mut shapes = prepared.iter().filter(|(_, answers)| answers.rows > 0).map(|(_, answers)| {
        (answers.labels_per_row, answers.offsets_per_row, answers.groups.is_some())
    });
    let shape = shapes.next().ok_or(TrainError::NoRows)?;
    ensure(
        shapes.all(|other| other == shape),
        "the shards differ in their labels, offsets or groups per row",
    )?;
    Ok(prepared)
}
