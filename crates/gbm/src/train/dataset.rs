//! Binned training data, which any number of runs can share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use exact::Sum;
use ghist::{BinIndex, Cuts, Features, Schema, ViewError};
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::error::ensure;
use super::protocol::Scope;
use super::remote::Connection;
use super::{Examples, Fold, TrainError};
use crate::{Roles, Target};

/// Rows that are checked and binned. It owns its data, and clones share it.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) schema: Schema,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: u32,
    pub(super) target: Target,
    pub(super) roles: Roles,
    pub(super) shape: Shape,
    pub(super) parts: Parts,
    pub(super) held_out: Option<Fold>,
    pub(super) binning_time: Duration,
}

#[derive(Clone, Debug)]
pub(super) enum Parts {
    Local(Vec<Arc<Part>>),
    Remote(Arc<Connection>),
}

/// One shard's rows.
#[derive(Debug)]
pub(super) struct Part {
    pub index: BinIndex,
    pub answers: Answers,
    /// The rows in earlier shards, which number this one's for random draws.
    pub rows_before: u64,
    pub scope: Scope,
}

/// What all shards with rows must have in common, and their totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    rows: usize,
    weight: Box<Sum>,
    pub labels_per_row: usize,
    pub offsets_per_row: usize,
    pub grouped: bool,
}

impl Shape {
    pub fn of(answers: &Answers) -> Self {
        let &Answers { rows, labels_per_row, offsets_per_row, .. } = answers;
        let mut weight = Box::<Sum>::default();
        answers.weights.as_deref().unwrap_or(&[rows as f64]).iter().for_each(|&w| weight.add(w));
        Self { rows, weight, labels_per_row, offsets_per_row, grouped: answers.groups.is_some() }
    }

    pub fn merge(&mut self, other: &Self) -> Result<(), TrainError> {
        let form = |of: &Self| (of.labels_per_row, of.offsets_per_row, of.grouped);
        self.rows += other.rows;
        self.weight.merge(&other.weight);
        ensure(
            form(self) == form(other),
            "the shards differ in their labels, offsets or groups per row",
        )
    }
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
        let mut shapes = answers.iter().filter(|answers| answers.rows > 0).map(Shape::of);
        let mut shape = shapes.next().ok_or(TrainError::NoRows)?;
        shapes.try_for_each(|other| shape.merge(&other))?;

        let (cuts, mut rows) = (Cuts::fit(&schema, &features, max_bin as usize)?, 0);
        let part = |(features, answers): (_, Answers)| {
            let (index, rows_before) = (BinIndex::new(features, &cuts)?, rows);
            rows += answers.rows as u64;
            Ok(Arc::new(Part { index, answers, rows_before, scope: Scope::Training }))
        };
        let parts = features.iter().zip(answers).map(part).collect::<Result<_, TrainError>>()?;
        let dataset = Self::of(schema, (cuts, max_bin), shape, Parts::Local(parts));
        Ok(Self { binning_time: started.elapsed(), ..dataset })
    }

    pub(super) fn of(
        schema: Schema,
        (cuts, max_bin): (Cuts, u32),
        shape: Shape,
        parts: Parts,
    ) -> Self {
        let roles = Roles { needs_offset: shape.offsets_per_row > 0, ..Roles::default() };
        let (cuts, target, binning_time) = (Arc::new(cuts), Target::default(), Duration::ZERO);
        Self { schema, cuts, max_bin, target, roles, shape, parts, held_out: None, binning_time }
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

    /// The same rows, of which a fold only follows the trees and shapes none. It costs no copy, and
    /// [`Trainer::held_out_score`](super::Trainer::held_out_score) no scoring. Cuts and intercepts
    /// still come from all rows.
    #[must_use]
    #[doc(hidden)]
    pub fn holding_out(&self, fold: Fold) -> Self {
        Self { held_out: Some(fold), ..self.clone() }
    }

    /// Some of the rows of a data set with one shard, with the same cuts and without binning them
    /// again. `rows` are their numbers in its [`Examples`].
    ///
    /// # Errors
    /// If there are several shards, no row has any weight, or a query's rows are no longer adjacent.
    pub fn select(&self, rows: &[u32]) -> Result<Self, TrainError> {
        let parts = self.local_parts();
        ensure(parts.len() == 1, "rows can only be selected from a data set with one local shard")?;
        let Part { index, answers, .. } = &*parts[0];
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
        let (index, answers) = (index.select(&rows), answers.select(&rows));
        answers.check_groups()?;
        let shape = Shape::of(&answers);
        let part = Part { index, answers, rows_before: 0, scope: Scope::Training };
        let parts = Parts::Local(vec![Arc::new(part)]);
        Ok(Self { shape, parts, binning_time: Duration::ZERO, ..self.clone() })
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
        self.shape.rows
    }

    /// The sum of their weights.
    pub fn weight(&self) -> f64 {
        self.shape.weight.value()
    }

    pub(super) fn local_parts(&self) -> &[Arc<Part>] {
        match &self.parts {
            Parts::Local(parts) => parts,
            Parts::Remote(_) => &[],
        }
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
    match prepared.iter().any(|(_, answers)| answers.rows > 0) {
        true => Ok(prepared),
        false => Err(TrainError::NoRows),
    }
}
