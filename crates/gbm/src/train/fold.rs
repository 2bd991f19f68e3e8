//! Divides rows into folds by their numbers alone, so that shards need not agree on anything else.

use exact::Draws;
use serde::{Deserialize, Serialize};

/// One of `count` nearly equal parts of a data set, drawn with a run's seed. A query stays whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Fold {
    /// Which part, from 0.
    pub index: u32,
    /// The number of parts.
    pub count: u32,
}

/// The fold of each of a shard's `rows`, which are numbered from `first`.
///
/// Each run of `count` rows has one in every fold, which also spreads the classes of sorted data.
pub(super) fn folds(
    draws: Draws,
    count: u32,
    (first, rows): (u64, usize),
    groups: Option<&[u32]>,
) -> impl Iterator<Item = u32> {
    let (count, mut query_start) = (u64::from(count), 0);
    (0..rows).map(move |row| match groups {
        None => {
            let number = first + row as u64;
            ((number + draws.bits(number / count) % count) % count) as u32
        }
        Some(groups) => {
            if groups[row] != groups[query_start] {
                query_start = row;
            }
            (draws.bits(first + query_start as u64) % count) as u32
        }
    })
}
