//! From a survey's counts to a feature's [`Distribution`].

use std::cmp::Reverse;

use rayon::prelude::*;

use super::probe::Bucket;
use crate::tile::for_each_run;
use crate::{Absent, Distribution, Features, Groups, key};

/// The most ranges, and the most categories with a count of their own.
const GROUPS: usize = 10;
const RUN_ROWS: usize = 2048;

/// That of the `present` buckets. It goes by whole bins, since buckets depend on the order of the rows.
pub(super) fn of_numbers(
    thresholds: &[f64],
    present: &[Bucket],
    missing: u64,
) -> Option<Distribution> {
    let mut rest = present;
    let next_bin = |&top: &f64| {
        let end = rest.partition_point(|bucket| key::value(bucket.min) <= top);
        rest.split_off(..end).filter(|parts| !parts.is_empty())
    };
    let whole = |parts: &[Bucket]| {
        let ends = [parts[0].min, parts[parts.len() - 1].max].map(key::value);
        Bin { ends, rows: parts.iter().map(|it| it.count).sum() }
    };
    let bins: Vec<_> =
        thresholds.iter().chain([&f64::INFINITY]).filter_map(next_bin).map(whole).collect();
    let total: u64 = bins.iter().map(|bin| bin.rows).sum();

    let (mut ends, mut counts, mut open) = (Vec::new(), Vec::new(), 0);
    for (bin, &top) in bins.iter().zip(thresholds) {
        open += bin.rows;
        if open * GROUPS as u64 >= total {
            ends.push(top);
            counts.push(std::mem::take(&mut open));
        }
    }
    counts.extend([total - counts.iter().sum::<u64>(), missing]);
    let extent = bins.first().zip(bins.last()).map_or([0.0; 2], |(a, b)| [a.ends[0], b.ends[1]]);
    Distribution::new(Groups::Ranges { ends, extent, size: median_size(bins) }, counts)
}

struct Bin {
    ends: [f64; 2],
    rows: u64,
}

fn median_size(bins: Vec<Bin>) -> [f64; 2] {
    let sizes = |Bin { ends: [low, high], rows }| {
        let least = if low <= 0.0 && high >= 0.0 { 0.0 } else { low.abs().min(high.abs()) };
        Bin { ends: [least, low.abs().max(high.abs())], rows }
    };
    let mut sizes: Vec<_> = bins.into_iter().map(sizes).filter(|it| it.ends[1] > 0.0).collect();
    sizes.sort_by(|a, b| a.ends[1].total_cmp(&b.ends[1]));
    let (total, mut seen) = (sizes.iter().map(|it| it.rows).sum::<u64>(), 0);
    let reaches_half = |bin: &&Bin| {
        seen += bin.rows;
        2 * seen >= total
    };
    sizes.iter().find(reaches_half).map_or([0.0; 2], |bin| bin.ends)
}

/// The rows in each bin of some features, which come with their numbers of categories.
pub(super) fn count_categories(
    features: &Features<'_>,
    categorical: &[(usize, usize)],
    absent: Absent,
) -> Vec<(usize, Vec<u64>)> {
    let add = |by_bin: &mut [u64], code: f64, rows: u64| {
        let unknown = by_bin.len() - 2;
        let place = if code >= 0.0 { unknown.min(code as usize) } else { unknown };
        by_bin[if code.is_nan() { 0 } else { place + 1 }] += rows;
    };
    let mut counted: Vec<_> =
        categorical.iter().map(|&(i, count)| (i, vec![0; count + 2])).collect();
    let dense = categorical.partition_point(|it| it.0 < features.dense_width());
    let (dense, sparse) = counted.split_at_mut(dense);
    dense.par_iter_mut().for_each(|(feature, by_bin)| {
        for_each_run(features, &[*feature], 0..features.rows(), RUN_ROWS, |_, _, codes| {
            codes.iter().for_each(|&code| add(by_bin, code, 1));
        });
    });
    if !sparse.is_empty() {
        for (feature, code) in (0..features.rows()).flat_map(|row| features.stored(row)) {
            if let Ok(at) = sparse.binary_search_by_key(&feature, |it| it.0) {
                add(&mut sparse[at].1, code, 1);
            }
        }
    }
    for (_, by_bin) in sparse {
        let unstored = features.rows() as u64 - by_bin.iter().sum::<u64>();
        add(by_bin, absent.value(), unstored);
    }
    counted
}

/// That of the rows in each bin of a categorical feature, with the unknown values last.
pub(super) fn of_categories(by_bin: &[u64]) -> Option<Distribution> {
    let (&missing, known) = by_bin[..by_bin.len() - 1].split_first()?;
    let mut codes: Vec<_> = (0..known.len() as u32).filter(|&it| known[it as usize] > 0).collect();
    codes.sort_by_key(|&code| Reverse(known[code as usize]));
    codes.truncate(GROUPS);
    let mut counts: Vec<_> = codes.iter().map(|&code| known[code as usize]).collect();
    counts.extend([by_bin[1..].iter().sum::<u64>() - counts.iter().sum::<u64>(), missing]);
    Distribution::new(Groups::Categories(codes), counts)
}
