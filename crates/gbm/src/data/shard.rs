//! One shard's binned rows, and what all shards add up to.

use exact::Sum;
use ghist::BinIndex;
use serde::{Deserialize, Serialize};

use super::{Examples, Fold, FoldRole, MetaInfo, SplitRows, TrainError, ensure};

/// Some of the rows that a back end keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// Those that shape the trees.
    Training,
    /// Those that the data set's fold [holds out](crate::Dataset::holding_out).
    HeldOut,
    /// The validation set with this number, which lies in shards of its own.
    Set(usize),
}

/// What no run changes.
#[derive(Debug)]
pub(crate) struct ShardData {
    pub index: BinIndex,
    pub meta: MetaInfo,
    /// The rows in earlier shards, which number this one's for random draws.
    pub first_row: u64,
    /// The validation set that it belongs to, unless it is trained on.
    pub set: Option<usize>,
}

impl ShardData {
    pub fn rows(&self) -> usize {
        self.meta.rows
    }

    pub fn holds(&self, scope: Scope) -> bool {
        self.rows() > 0 && self.set == if let Scope::Set(set) = scope { Some(set) } else { None }
    }

    pub fn split_rows(&self) -> SplitRows<'_> {
        SplitRows { bins: Some(&self.index), ..self.meta.split_rows(self.first_row) }
    }

    pub fn summary(&self, fold: Option<&Fold>) -> DataSummary {
        let Some(fold) = fold else { return DataSummary::new(&self.meta) };
        let roles = fold.roles(&self.split_rows());
        let with_role = |role| (0..).zip(&roles).filter(move |it| *it.1 == role).map(|it| it.0);
        let training = self.meta.select(&Vec::from_iter(with_role(FoldRole::Training)));
        DataSummary {
            held_out: with_role(FoldRole::HeldOut).count(),
            label_range: DataSummary::new(&self.meta).label_range,
            ..DataSummary::new(&training)
        }
    }
}

/// The totals of the training rows, and what they all have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataSummary {
    pub(crate) rows: usize,
    pub(crate) held_out: usize,
    pub(crate) weight: Box<Sum>,
    pub(crate) least_weight: f64,
    pub(crate) label_range: [f64; 2],
    /// The least label above 0, or else infinity.
    pub(crate) least_positive: f64,
    pub(crate) labels_per_row: usize,
    pub(crate) offsets_per_row: usize,
    pub(crate) has_groups: bool,
    pub(crate) has_split_keys: bool,
}

impl DataSummary {
    /// The summary of some rows.
    ///
    /// # Errors
    /// As [`Dataset::new`](crate::Dataset::new).
    pub fn of(examples: &Examples<'_>) -> Result<Self, TrainError> {
        Ok(Self::new(&examples.prepare(0)?.1))
    }

    fn new(meta: &MetaInfo) -> Self {
        let mut weight = Box::<Sum>::default();
        meta.weights.as_deref().unwrap_or(&[meta.rows as f64]).iter().for_each(|&w| weight.add(w));
        Self {
            rows: meta.rows,
            held_out: 0,
            weight,
            least_weight: meta
                .weights
                .as_deref()
                .unwrap_or(&[1.0])
                .iter()
                .copied()
                .fold(f64::MAX, f64::min),
            label_range: meta.labels.iter().copied().fold([f64::MAX, f64::MIN], widen),
            least_positive: meta.labels.iter().fold(f64::INFINITY, |least, &label| {
                if label > 0.0 { label.min(least) } else { least }
            }),
            labels_per_row: meta.labels_per_row,
            offsets_per_row: meta.offsets_per_row,
            has_groups: meta.groups.is_some(),
            has_split_keys: meta.split_keys.is_some(),
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) -> Result<(), TrainError> {
        self.rows += other.rows;
        self.held_out += other.held_out;
        self.weight.merge(&other.weight);
        self.least_weight = self.least_weight.min(other.least_weight);
        self.label_range = other.label_range.into_iter().fold(self.label_range, widen);
        self.least_positive = self.least_positive.min(other.least_positive);
        self.has_split_keys &= other.has_split_keys;
        let form = |of: &Self| (of.labels_per_row, of.offsets_per_row, of.has_groups);
        let problem = "the shards differ in their labels, offsets or groups per row";
        ensure(form(self) == form(other), problem)
    }
}

fn widen([least, most]: [f64; 2], value: f64) -> [f64; 2] {
    [least.min(value), most.max(value)]
}
