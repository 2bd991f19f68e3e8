//! Exact weighted quantiles of residuals, per leaf, by radix selection.
//!
//! Each pass sums whole-number weights by the next digit of the residuals' keys. Those sums merge
//! across shards, and tell which digit the answer has. Rows with another are then forgotten, so after
//! the first passes almost none are left.

use exact::{from_ordered_bits, ordered_bits, scale};
use hist_kernels::Grid;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::add;
use crate::data::{TASK_ROWS, TrainError};

/// A tree with many leaves gets narrower digits and more passes, to keep to this many sums.
const MAX_SUMS: usize = 1 << 20;
/// Weights keep this many bits more than the coarse grid's 17, and 2^34 rows still fit a sum.
pub(crate) const EXTRA_BITS: i32 = 13;

/// One pass of the search for quantiles: sum by the digit of `bits` bits at `shift`, below each
/// group's prefix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RadixPass {
    prefixes: Vec<u64>,
    shift: usize,
    bits: usize,
}

#[derive(Clone, Copy)]
struct Residual {
    key: u64,
    group: u32,
    weight: u32,
}

/// One shard's remaining candidates, in a part per thread.
pub(crate) struct Residuals(Vec<Vec<Residual>>);

impl Residuals {
    /// `row` gives a row's group, residual and weight. `weights` is the weights' coarse grid, as
    /// Hessians, and rows without a positive one are left out.
    pub fn new(rows: usize, weights: Grid, row: impl Fn(usize) -> (u32, f64, f64) + Sync) -> Self {
        let item = |(group, residual, weight): (u32, f64, f64)| {
            let units = scale(weight, EXTRA_BITS - weights.hess_power()) as u32;
            let key = ordered_bits(residual);
            (weight > 0.0).then_some(Residual { key, group, weight: units.max(1) })
        };
        let part_rows = rows.div_ceil(rayon::current_num_threads()).max(TASK_ROWS);
        let part = |first: usize| {
            (first..rows.min(first + part_rows)).map(&row).filter_map(item).collect()
        };
        Self((0..rows).into_par_iter().step_by(part_rows).map(part).collect())
    }

    /// Keeps the rows whose higher digits are their group's prefix, and sums their weights by digit.
    pub fn count(&mut self, &RadixPass { ref prefixes, shift, bits }: &RadixPass) -> Vec<u64> {
        let empty = || vec![0; prefixes.len() << bits];
        let count = |items: &mut Vec<Residual>| {
            let (mut sums, mut kept) = (empty(), 0);
            for i in 0..items.len() {
                let item = items[i];
                let matches = item.key >> shift >> bits == prefixes[item.group as usize];
                let digit = (item.key >> shift) as usize & ((1 << bits) - 1);
                sums[((item.group as usize) << bits) + digit] +=
                    u64::from(matches) * u64::from(item.weight);
                items[kept] = item;
                kept += usize::from(matches);
            }
            items.truncate(kept);
            sums
        };
        self.0.par_iter_mut().map(count).reduce_with(add).unwrap_or_else(empty)
    }
}

/// For each group, the least residual up to which lies `level` of its weight, or 0 if it is empty.
/// `count` is [`Residuals::count`] over all shards.
pub(crate) fn quantiles(
    mut count: impl FnMut(RadixPass) -> Result<Vec<u64>, TrainError>,
    groups: usize,
    level: f64,
) -> Result<Vec<f64>, TrainError> {
    let mut prefixes = vec![0; groups];
    // The weight that is still to be passed, among the rows with the prefix. It is 0 in an empty group.
    let mut wanted = Vec::new();
    let bits = [8, 4].into_iter().find(|bits| groups << bits <= MAX_SUMS).unwrap_or(2);
    for shift in (0..64).step_by(bits).rev() {
        let sums = count(RadixPass { prefixes: prefixes.clone(), shift, bits })?;
        for (group, sums) in sums.chunks(1 << bits).enumerate() {
            if wanted.len() == group {
                let total: u64 = sums.iter().sum();
                wanted.push(((total as f64 * level).ceil() as u64).max(1).min(total));
            }
            let mut digit = 0;
            while sums[digit] < wanted[group] {
                wanted[group] -= sums[digit];
                digit += 1;
            }
            prefixes[group] = prefixes[group] << bits | digit as u64;
        }
    }
    let value = |(key, wanted)| if wanted == 0 { 0.0 } else { from_ordered_bits(key) };
    Ok(prefixes.into_iter().zip(wanted).map(value).collect())
}
