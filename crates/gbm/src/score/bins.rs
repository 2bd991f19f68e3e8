//! Columns of bytes, on which every numeric split is one comparison.
//!
//! A value's byte is its rank among the model's thresholds for that feature. A feature gets a column
//! for each way in which its splits treat missing values, where those take the lowest or the highest
//! byte, and a further one for every 255 thresholds.

use std::collections::BTreeMap;

use super::block::{ROWS, RowBlock};
use super::thresholds::ThresholdIndex;
use crate::model::known_code;
use crate::{Model, Rule, Side};

/// The thresholds that one byte can tell apart.
const WINDOW: u32 = u8::MAX as u32;
/// The stand-in for the code of an unknown category. Features with more codes are not binned.
pub(super) const UNKNOWN: u8 = 254;
/// The stand-in for the code of a missing category.
pub(super) const MISSING: u8 = 255;
/// The column that no feature fills, for the outcome of a categorical split.
pub(super) const SPARE: u32 = 0;

/// One byte for each row of a block. They are signed, because vector comparisons are.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Bytes(pub(super) [i8; ROWS]);

impl Bytes {
    pub(super) const ZERO: Self = Self([0; ROWS]);
}

/// What a numeric column holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ColumnKind {
    /// The rank that the lowest byte stands for.
    base: u32,
    missing_right: bool,
    zero_is_missing: bool,
}

struct Numeric {
    thresholds: Vec<f64>,
    index: ThresholdIndex,
    columns: BTreeMap<ColumnKind, u32>,
}

/// Which columns there are, and how to fill them.
pub(super) struct Binner {
    numeric: BTreeMap<u32, Numeric>,
    /// The first of each feature's two columns: a code's byte in a set of 256 bits, then its bit.
    categorical: BTreeMap<u32, u32>,
    pub(super) columns: u32,
}

impl Binner {
    /// A binner for splits at these features and thresholds, as yet without columns.
    pub(super) fn new(splits: impl Iterator<Item = (u32, f64)>) -> Self {
        let mut lists = BTreeMap::<u32, Vec<f64>>::new();
        splits.for_each(|(feature, threshold)| lists.entry(feature).or_default().push(threshold));
        let numeric = lists.into_iter().map(|(feature, mut thresholds)| {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            thresholds.shrink_to_fit();
            let index = ThresholdIndex::new(&thresholds);
            (feature, Numeric { thresholds, index, columns: BTreeMap::new() })
        });
        Self { numeric: numeric.collect(), categorical: BTreeMap::new(), columns: SPARE + 1 }
    }

    /// The column for one of those splits, and the limit below which its bytes go left.
    pub(super) fn numeric(
        &mut self,
        feature: u32,
        threshold: f64,
        missing: Side,
        zero_is_missing: bool,
    ) -> (u32, i8) {
        let numeric = self.numeric.get_mut(&feature).expect("the binner was made for this split");
        let rank = numeric.thresholds.partition_point(|&other| other < threshold) as u32;
        let base = rank / WINDOW * WINDOW;
        let view = ColumnKind { base, missing_right: missing == Side::Right, zero_is_missing };
        let column = numeric.columns.entry(view).or_insert_with(|| claim(&mut self.columns, 1));
        (*column, byte(rank + 1, base))
    }

    /// The first column for a categorical feature that [`fits_a_byte`].
    pub(super) fn categorical(&mut self, feature: u32) -> u32 {
        *self.categorical.entry(feature).or_insert_with(|| claim(&mut self.columns, 2))
    }

    /// Fills the columns of the features that the block holds.
    #[inline(always)]
    pub(super) fn fill(&self, block: &RowBlock<'_>, columns: &mut [Bytes]) {
        let mut ranks = [0; ROWS];
        for (&feature, numeric) in &self.numeric {
            let Some(values) = block.column(feature) else { continue };
            let any_missing = numeric.index.rank(values, &mut ranks);
            for (view, &column) in &numeric.columns {
                let bytes = &mut columns[column as usize].0;
                for (out, &rank) in bytes.iter_mut().zip(&ranks) {
                    *out = byte(rank, view.base);
                }
                if any_missing || view.zero_is_missing {
                    let band = if view.zero_is_missing { Rule::ZERO_BAND } else { -1.0 };
                    let missing = if view.missing_right { i8::MAX } else { i8::MIN };
                    for (out, value) in bytes.iter_mut().zip(values) {
                        *out = if value.abs() > band { *out } else { missing };
                    }
                }
            }
        }
        for (&feature, &column) in &self.categorical {
            let Some(values) = block.column(feature) else { continue };
            let categories = block.categories(feature);
            let (places, bits) = columns[column as usize..].split_at_mut(1);
            for ((place, bit), &value) in places[0].0.iter_mut().zip(&mut bits[0].0).zip(values) {
                let other = if value.is_nan() { MISSING } else { UNKNOWN };
                let code = known_code(value, categories).map_or(other, |code| code as u8);
                (*place, *bit) = ((code / 8) as i8, 1 << (code % 8));
            }
        }
    }
}

/// Whether a feature's codes leave room in a byte for [`UNKNOWN`] and [`MISSING`].
pub(super) fn fits_a_byte(model: &Model, feature: u32) -> bool {
    model.categories(feature).is_some_and(|all| all.len() <= UNKNOWN.into())
}

fn claim(next: &mut u32, count: u32) -> u32 {
    std::mem::replace(next, *next + count)
}

#[inline(always)]
fn byte(rank: u32, base: u32) -> i8 {
    rank.saturating_sub(base).min(WINDOW) as i8 ^ i8::MIN
}
