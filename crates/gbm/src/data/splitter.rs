//! Divides rows into parts, for a hold-out, calibration, cross-validation and the search.
//!
//! Each row has a *key*: its class, and then a hash or its time. A part is some ranges of keys. Their
//! bounds come from counts that merge, so the parts are the same however the rows are sharded.

use std::cmp::Reverse;
use std::ops::Range;

use ghist::BinIndex;
use serde::{Deserialize, Serialize};

use super::{KeyCounts, KeyProbe, Purpose};

/// What decides a row's part. A query always stays whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SplitBy {
    /// Chance: a hash of the row's [key](SplitRows::keys), or if there are none of its number.
    Rows,
    /// The same, with each class spread evenly, unless there are queries.
    Classes,
    /// Chance, with rows of equal [`SplitRows::keys`] together.
    Groups,
    /// The order of [`SplitRows::keys`]. A query has the time of its last row.
    Time,
    /// That order, from the latest row back.
    Recency,
    /// As by groups, which are the categories of this feature.
    Category(usize),
    /// As by time, which is the bin of this feature.
    Bin(usize),
}

impl SplitBy {
    /// Whether a fold trains on the parts before the one that it holds out.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Time | Self::Recency | Self::Bin(_))
    }

    /// Whether it reads the rows' [bins](SplitRows::bins).
    pub fn needs_bins(self) -> bool {
        matches!(self, Self::Category(_) | Self::Bin(_))
    }
}

/// What a splitter needs to know of some consecutive rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitRows<'a> {
    /// The number of rows in earlier shards.
    pub first_row: u64,
    /// The number of these rows.
    pub rows: usize,
    /// Each row's class, to split by classes.
    pub labels: &'a [f64],
    /// Each row's query, if they have any.
    pub queries: Option<&'a [u32]>,
    /// A hash of each row's content or group, or [`exact::ordered_bits`] of its time.
    pub keys: &'a [u64],
    /// The rows' bins, to split by a feature.
    pub bins: Option<&'a BinIndex>,
}

/// Rows that share a key: a query, or else one.
pub(crate) struct Unit {
    pub rows: Range<usize>,
    pub key: u128,
    /// What it counts for when parts are balanced.
    pub size: u64,
}

impl SplitRows<'_> {
    pub(crate) fn units(&self, by: SplitBy, seed: u64) -> impl Iterator<Item = Unit> {
        let draws = Purpose::Splits.draws(seed);
        let column = match by {
            SplitBy::Category(feature) | SplitBy::Bin(feature) => {
                self.bins.and_then(|bins| bins.column(feature))
            }
            _ => None,
        };
        let key_of = move |row: usize| match by.needs_bins() {
            true => column.map_or(0, |bins| bins.bin(row as u32).into()),
            false => self.keys[row],
        };
        let unit_at = move |first: usize| {
            let length =
                |ids: &[u32]| ids[first..].iter().take_while(|&&id| id == ids[first]).count();
            let rows = first..first + self.queries.map_or(1, length);
            let keys = rows.clone().map(key_of);
            let (key, size) = match by {
                SplitBy::Rows | SplitBy::Classes if self.keys.is_empty() => {
                    (draws.bits(self.first_row + first as u64), 1)
                }
                SplitBy::Rows | SplitBy::Classes => {
                    (draws.bits(keys.fold(0, u64::wrapping_add)), 1)
                }
                SplitBy::Groups | SplitBy::Category(_) => (draws.bits(key_of(first)), rows.len()),
                SplitBy::Time | SplitBy::Bin(_) => (keys.fold(0, u64::max), rows.len()),
                SplitBy::Recency => (!keys.fold(0, u64::max), rows.len()),
            };
            let has_class = by == SplitBy::Classes && self.queries.is_none();
            let class = if has_class { self.labels[first] as u32 } else { 0 };
            Unit { rows, key: u128::from(class) << u64::BITS | u128::from(key), size: size as u64 }
        };
        let from = move |first: usize| (first < self.rows).then(|| unit_at(first));
        std::iter::successors(from(0), move |unit| from(unit.rows.end))
    }
}

/// A division of rows into numbered parts. Its constructors call `count` for a few passes over all
/// rows, and fail only if that does.
///
/// ```
/// use gbm::{KeyProbe, SplitBy, SplitRows, Splitter};
///
/// let rows = SplitRows { rows: 10, ..SplitRows::default() };
/// let count = |probe: &KeyProbe| Ok::<_, ()>(probe.count(&rows));
/// let parts = Splitter::shares(&[0.2], SplitBy::Rows, 7, count).unwrap().parts(&rows);
/// assert_eq!(parts.iter().filter(|&&part| part == 0).count(), 2);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Splitter {
    by: SplitBy,
    seed: u64,
    /// The first key of each range, rising, and its part.
    ranges: Vec<(u128, u32)>,
}

impl Splitter {
    /// A part for each share, taken in turn from what is left of each class, and then one for the rest.
    /// That keeps a row of every class, unless equal keys take them all. By time, the latest rows go first.
    ///
    /// # Errors
    /// If `count` fails.
    pub fn shares<E>(
        shares: &[f64],
        by: SplitBy,
        seed: u64,
        count: impl FnMut(&KeyProbe) -> Result<KeyCounts, E>,
    ) -> Result<Self, E> {
        let by = if by == SplitBy::Time { SplitBy::Recency } else { by };
        // Rounding running totals keeps many small classes from all rounding the same way.
        let mut totals = vec![(0, 0); shares.len()];
        Self::by_rank(by, seed, count, |mut left| {
            let mut sizes = Vec::new();
            for (share, (seen, taken)) in shares.iter().zip(&mut totals) {
                *seen += left;
                let due = ((*seen as f64 * share).round() as u64).saturating_sub(*taken);
                let size = due.min(left - 1).min((left as f64 * share).ceil() as u64);
                sizes.push(size);
                *taken += size;
                left -= size;
            }
            sizes.push(left);
            sizes
        })
    }

    /// Nearly equal parts for this many [`Fold`](super::Fold)s. The only row of a class is in none of them. By time,
    /// there is one more, and equal times share a part.
    ///
    /// # Errors
    /// If `count` fails.
    pub fn folds<E>(
        folds: u32,
        by: SplitBy,
        seed: u64,
        mut count: impl FnMut(&KeyProbe) -> Result<KeyCounts, E>,
    ) -> Result<Self, E> {
        if matches!(by, SplitBy::Groups | SplitBy::Category(_)) {
            let groups = count(&Self::first_probe(by, seed))?.cells;
            return Ok(Self { by, seed, ranges: balanced(groups, folds) });
        }
        // Dealing on from class to class evens out the remainders.
        let parts = u64::from(folds.max(1)) + u64::from(by.is_ordered());
        let mut dealt = 0;
        Self::by_rank(by, seed, count, |size| {
            if size == 1 {
                return (0..=parts).map(|part| u64::from(part == parts)).collect();
            }
            let share = |total: u64, part| (total + parts - 1 - part) / parts;
            dealt += size;
            (0..parts).map(|part| share(dealt, part) - share(dealt - size, part)).collect()
        })
    }

    /// Each row's part.
    pub fn parts(&self, rows: &SplitRows<'_>) -> Vec<u32> {
        let mut parts = Vec::with_capacity(rows.rows);
        for unit in rows.units(self.by, self.seed) {
            let range = self.ranges.partition_point(|&(first, _)| first <= unit.key);
            parts.resize(unit.rows.end, self.ranges[..range].last().map_or(0, |range| range.1));
        }
        parts
    }

    /// What it splits by.
    pub fn by(&self) -> SplitBy {
        self.by
    }

    fn first_probe(by: SplitBy, seed: u64) -> KeyProbe {
        KeyProbe { by, seed, cells: vec![0], bits: u128::BITS - 1 }
    }

    /// Cuts each class, in the order of its keys, into parts of the `sizes` that its own size gives.
    fn by_rank<E>(
        by: SplitBy,
        seed: u64,
        mut count: impl FnMut(&KeyProbe) -> Result<KeyCounts, E>,
        sizes: impl FnMut(u64) -> Vec<u64>,
    ) -> Result<Self, E> {
        let mut counts = count(&Self::first_probe(by, seed))?;
        let (mut bounds, mut rank) = (Vec::new(), 0);
        for (part, size) in counts.by_class().map(sizes).flat_map(|sizes| (0..).zip(sizes)) {
            bounds.extend((size > 0).then_some(Bound { part, key: 0, to_pass: rank }));
            rank += size;
        }
        loop {
            advance(&mut bounds, &counts);
            let open = bounds.iter().filter(|bound| bound.to_pass > 0);
            let mut cells: Vec<_> = open.map(|bound| bound.key).collect();
            cells.dedup();
            if cells.is_empty() {
                let ranges = bounds.iter().map(|bound| (bound.key, bound.part)).collect();
                return Ok(Self { by, seed, ranges });
            }
            counts = count(&KeyProbe { by, seed, cells, bits: counts.bits })?;
        }
    }
}

/// The start of a range: it lies `to_pass` units after `key`.
struct Bound {
    part: u32,
    key: u128,
    to_pass: u64,
}

/// Moves each bound to the start of the cell that it falls into, or past equal keys that it would cut.
fn advance(bounds: &mut [Bound], counts: &KeyCounts) {
    let mut ranks = vec![0];
    counts.cells.iter().for_each(|cell| ranks.push(ranks[ranks.len() - 1] + cell.1));
    for bound in bounds.iter_mut().filter(|bound| bound.to_pass > 0) {
        let rank = ranks[counts.cells.partition_point(|cell| cell.0 < bound.key)] + bound.to_pass;
        let cell = ranks.partition_point(|&first| first <= rank) - 1;
        (bound.key, bound.to_pass) = match counts.cells.get(cell) {
            Some(&(key, _)) if counts.bits > 0 => (key, rank - ranks[cell]),
            Some(&(key, _)) => (key + u128::from(rank > ranks[cell]), 0),
            None => (u128::MAX, 0),
        };
    }
}

/// Gives each group, from the largest down, to the emptiest fold.
fn balanced(mut groups: Vec<(u128, u64)>, folds: u32) -> Vec<(u128, u32)> {
    groups.sort_by_key(|&(_, rows)| Reverse(rows));
    let (mut ranges, mut filled) = (Vec::new(), vec![0; folds.max(1) as usize]);
    for (key, rows) in groups {
        let emptiest = (0..filled.len()).min_by_key(|&fold| filled[fold]).unwrap_or(0);
        filled[emptiest] += rows;
        ranges.push((key, emptiest as u32));
    }
    ranges.sort_unstable();
    ranges
}
