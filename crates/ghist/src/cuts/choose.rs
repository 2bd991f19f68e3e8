//! The rule that places cuts, applied to a column that is known only bucket by bucket.
//!
//! With `n` bins for values, and a cut halfway between two neighbouring values:
//!
//! 1. If there are at most `n` distinct values, each gets a bin.
//! 2. Otherwise a value that would fill two bins is *heavy*, and is cut off on both sides. That leaves
//!    fewer rows for each remaining bin, so the step repeats until no new value is heavy.
//! 3. The remaining cuts follow the values at evenly spaced ranks among the other rows.
//!
//! [`place`](super::place) then moves the rare cut that rounding to float32 would take a value across.
//!
//! Where a bucket is too coarse to apply the rule, the answer is the list of such buckets. So the
//! cuts depend on the multiset of values alone, never on how it was bucketed.

use super::place::Gap;
use super::probe::Bucket;
use crate::key;

pub(super) enum CutChoice {
    Gaps(Vec<Gap>),
    /// The positions of the buckets to look into.
    Refine(Vec<usize>),
}

/// Applies the rule to the ascending buckets of a column's present values.
pub(super) fn choose(buckets: &[Bucket], bins: usize) -> CutChoice {
    // `cut[i]` separates bucket i from the next; `needed` ones must each hold one value.
    let few = buckets.len() <= bins;
    let (mut cut, mut needed) = (vec![few; buckets.len()], vec![few; buckets.len()]);
    let mut movable = vec![false; buckets.len()];
    if !few {
        let (light_rows, light_bins) = isolate_heavy(buckets, bins, &mut cut, &mut needed);
        let light = buckets.iter().enumerate().filter(|&(i, b)| !(needed[i] && b.is_single()));
        let (mut seen, mut reached, mut at_ranks) = (0, 0, Vec::new());
        for (i, bucket) in light {
            seen += u128::from(bucket.count);
            // Cut k follows the value of rank ⌈k · light_rows / light_bins⌉.
            if reached + 1 < light_bins && seen * light_bins >= (reached + 1) * light_rows {
                reached = seen * light_bins / light_rows;
                at_ranks.push(i);
            }
        }
        at_ranks.into_iter().for_each(|i| (movable[i], cut[i], needed[i]) = (!cut[i], true, true));
    }
    // A model records whether 0 occurred.
    let around_zero = buckets.iter().position(|b| (b.min..=b.max).contains(&key::key(0.0)));
    around_zero.into_iter().for_each(|i| needed[i] = true);
    let coarse: Vec<_> =
        (0..buckets.len()).filter(|&i| needed[i] && !buckets[i].is_single()).collect();
    if !coarse.is_empty() {
        return CutChoice::Refine(coarse);
    }
    let gap = |i: usize| {
        let (low, high) = (key::value(buckets[i].max), key::value(buckets[i + 1].min));
        Gap { low, high, is_movable: movable[i] }
    };
    CutChoice::Gaps((0..buckets.len().saturating_sub(1)).filter(|&i| cut[i]).map(gap).collect())
}

/// Marks the heavy values, and the buckets that may hide one. Returns the rows and bins left over.
fn isolate_heavy(
    buckets: &[Bucket],
    bins: usize,
    cut: &mut [bool],
    needed: &mut [bool],
) -> (u128, u128) {
    let mut rows: u64 = buckets.iter().map(|bucket| bucket.count).sum();
    let mut bins = bins as u64;
    loop {
        let (heavy_from, rows_before) = ((2 * rows).div_ceil(bins), rows);
        for (i, bucket) in buckets.iter().enumerate() {
            if needed[i] || bucket.count < heavy_from {
                continue;
            }
            needed[i] = true;
            if bucket.is_single() {
                rows -= bucket.count;
                for gap in &mut cut[i.saturating_sub(1)..(i + 1).min(buckets.len() - 1)] {
                    bins -= u64::from(!std::mem::replace(gap, true));
                }
            }
        }
        if rows == rows_before {
            return (rows.into(), bins.into());
        }
    }
}
