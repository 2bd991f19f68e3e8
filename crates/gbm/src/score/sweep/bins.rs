//! The sets of rows that follow directly from a block's values, and each split in terms of those.
//!
//! A feature's *bins* lie between the values that its splits tell apart. A categorical feature has a
//! set for each bin. A numeric one has a set for each bin together with all below it, which is the
//! left side of a split. Any other split is the exclusive or of a few sets.

use std::collections::BTreeMap;

use exact::fearless_simd::prelude::*;

use super::conditions::Condition;
use super::rows::RowSet;
use super::thresholds::ThresholdIndex;
use crate::score::block::RowBlock;
use crate::{Model, Rule, Side};

/// A position in a thread's list of sets.
pub(super) type Slot = u32;
/// The slot that holds no row.
pub(super) const NONE: Slot = 0;
/// The slot that holds every row.
pub(super) const ALL: Slot = 1;

/// The ends of the range that `zero_is_missing` covers, as thresholds.
const ZERO_ENDS: [f64; 2] = [(-Rule::ZERO_BAND).next_down(), Rule::ZERO_BAND];

/// A feature, and whether splits take it for categories.
type Key = (u32, bool);

/// One feature's sets: one per bin, and then that of its missing values.
struct Column {
    first: Slot,
    index: ThresholdIndex,
    /// Where most of its conditions send missing values. On the left, each numeric set includes them.
    missing: Side,
}

impl Column {
    fn bin(&self, value: f64) -> Slot {
        self.first + self.index.thresholds().partition_point(|&other| other < value) as Slot
    }

    fn missing_bin(&self) -> Slot {
        self.first + self.index.thresholds().len() as Slot + 1
    }

    fn numeric_terms(&self, threshold: f64, missing: Side, zero_is_missing: bool) -> Vec<Slot> {
        let mut terms = Vec::new();
        if zero_is_missing {
            let mut ends = [threshold, ZERO_ENDS[0], ZERO_ENDS[1]];
            ends.sort_unstable_by(f64::total_cmp);
            // From the top down, each change of side takes a term.
            let mut side = Side::Right;
            for end in ends.into_iter().rev() {
                let is_zero = end.abs() <= Rule::ZERO_BAND;
                let below = if is_zero { missing } else { Side::left_if(end <= threshold) };
                terms.extend((std::mem::replace(&mut side, below) != below).then(|| self.bin(end)));
            }
        } else {
            terms.push(self.bin(threshold));
        }
        let so_far = Side::left_if(self.missing == Side::Left && terms.len() % 2 == 1);
        terms.extend((so_far != missing).then(|| self.missing_bin()));
        terms
    }

    fn categorical_terms(&self, codes: &[u32], missing: Side, unknown: Side) -> Vec<Slot> {
        let last = self.missing_bin();
        let mut left = Vec::from_iter((unknown == Side::Left).then_some(self.first));
        left.extend(codes.iter().map(|&code| self.bin(code.into())));
        left.extend((unknown == Side::Left).then_some(last - 1));
        left.extend((missing == Side::Left).then_some(last));
        if 2 * left.len() <= (last - self.first + 2) as usize {
            return left;
        }
        let right = (self.first..=last).filter(|slot| left.binary_search(slot).is_err());
        [ALL].into_iter().chain(right).collect()
    }
}

/// Which sets there are, and how to fill them.
pub(super) struct Binner {
    columns: BTreeMap<Key, Column>,
    /// The slot after its last.
    pub(super) end: Slot,
}

impl Binner {
    /// A binner for splits with these conditions.
    pub(super) fn new(model: &Model, conditions: &[Condition]) -> Self {
        // A fraction is cut off, so a code stands for the values up to the next one.
        let before = |code: u32| f64::from(code).next_down();
        let mut lists = BTreeMap::<Key, (Vec<f64>, isize)>::new();
        for &Condition { feature, ref rule } in conditions {
            let (thresholds, votes_left) = lists.entry(key(feature, rule)).or_default();
            match *rule {
                Rule::Numeric { threshold, missing, zero_is_missing } => {
                    thresholds.push(threshold);
                    thresholds.extend(ZERO_ENDS.iter().filter(|_| zero_is_missing));
                    *votes_left += if missing == Side::Left { 1 } else { -1 };
                }
                Rule::Categorical { ref codes, .. } => {
                    thresholds.extend([0, model.category_count(feature)].map(before));
                    thresholds.extend(codes.iter().flat_map(|&code| [code, code + 1].map(before)));
                }
            }
        }
        let mut end = ALL + 1;
        let columns = lists.into_iter().map(|(key, (mut thresholds, votes_left))| {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            let (index, missing) =
                (ThresholdIndex::new(&thresholds), Side::left_if(votes_left > 0));
            let column = Column { first: end, index, missing };
            end = column.missing_bin() + 1;
            (key, column)
        });
        Self { columns: columns.collect(), end }
    }

    /// The sets whose exclusive or is the left side of one of those splits.
    pub(super) fn terms(&self, &Condition { feature, ref rule }: &Condition) -> Vec<Slot> {
        let column = &self.columns[&key(feature, rule)];
        match *rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                column.numeric_terms(threshold, missing, zero_is_missing)
            }
            Rule::Categorical { ref codes, missing, unknown } => {
                column.categorical_terms(codes, missing, unknown)
            }
        }
    }

    /// Fills the sets of the features that the block holds.
    #[inline(always)]
    pub(super) fn fill<S: Simd>(&self, simd: S, block: &RowBlock<'_>, sets: &mut [RowSet]) {
        for (&(feature, is_categorical), column) in &self.columns {
            let Some(values) = block.column(feature) else { continue };
            let sets = &mut sets[column.first as usize..=column.missing_bin() as usize];
            sets.fill(RowSet::NONE);
            column.index.mark(values, sets);
            if !is_categorical && let [bins @ .., missing] = sets {
                let start = if column.missing == Side::Left { missing } else { &RowSet::NONE };
                let mut so_far = start.load(simd);
                for bin in bins {
                    so_far |= bin.load(simd);
                    bin.store(so_far);
                }
            }
        }
    }
}

fn key(feature: u32, rule: &Rule) -> Key {
    (feature, matches!(rule, Rule::Categorical { .. }))
}
