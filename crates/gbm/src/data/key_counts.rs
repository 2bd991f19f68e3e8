//! Counts of the keys by which a [`Splitter`](super::Splitter) orders rows, in bounded memory.

use serde::{Deserialize, Serialize};

use super::{SplitBy, SplitRows};

/// The most cells of a pass, unless it looks into so many that it needs more to make progress.
const CELLS: usize = 1 << 14;
/// A pass divides each cell that it looks into by at least this.
const LEAST_DIVISION: usize = 16;

/// One pass over the rows, which a [`Splitter`](super::Splitter) asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyProbe {
    pub(crate) by: SplitBy,
    pub(super) seed: u64,
    /// The cells to look into, by their rising first keys. Each is `2^bits` keys wide.
    pub(super) cells: Vec<u128>,
    pub(super) bits: u32,
}

impl KeyProbe {
    /// The answer for some rows.
    pub fn count(&self, rows: &SplitRows<'_>) -> KeyCounts {
        let most = CELLS.max(LEAST_DIVISION * self.cells.len());
        let mut counts = KeyCounts { most, bits: 0, cells: Vec::new() };
        for unit in rows.units(self.by, self.seed) {
            if self.cells.binary_search(&(unit.key >> self.bits << self.bits)).is_ok() {
                counts.cells.push((unit.key, unit.size));
                if counts.cells.len() >= 8 * most {
                    counts.compact();
                }
            }
        }
        counts.compact();
        counts
    }
}

/// The answer to a [`KeyProbe`]: counts in the narrowest cells of which there are not too many. That
/// width depends only on the set of keys, so answers merge in any order. By default, that of no rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyCounts {
    most: usize,
    pub(super) bits: u32,
    /// The first key and the count of each cell that is not empty, rising.
    pub(super) cells: Vec<(u128, u64)>,
}

impl KeyCounts {
    /// Takes in the answer for other rows.
    pub fn merge(&mut self, other: Self) {
        self.most = self.most.max(other.most);
        self.bits = self.bits.max(other.bits);
        self.cells.extend(other.cells);
        self.compact();
    }

    /// The number of different keys, if they are few, and otherwise some thousands.
    pub fn different_keys(&self) -> usize {
        self.cells.len()
    }

    /// The count of each class that has any.
    pub(super) fn by_class(&self) -> impl Iterator<Item = u64> {
        let classes = self.cells.chunk_by(|a, b| a.0 >> u64::BITS == b.0 >> u64::BITS);
        classes.map(|cells| cells.iter().map(|cell| cell.1).sum())
    }

    fn compact(&mut self) {
        self.cells.sort_unstable_by_key(|cell| cell.0);
        self.join_equal_cells();
        // A cell never spans two classes.
        while self.cells.len() > self.most && self.bits < u64::BITS {
            self.bits += 1;
            self.join_equal_cells();
        }
    }

    fn join_equal_cells(&mut self) {
        self.cells.iter_mut().for_each(|cell| cell.0 = cell.0 >> self.bits << self.bits);
        self.cells.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
            next.0 == kept.0
        });
    }
}
