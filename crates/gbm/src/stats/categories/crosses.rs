//! Which pairs of categorical features to cross.

use super::sums::{CategorySums, KeyFeatures};
use crate::params::CategoryEncoding;

/// Pairs are formed among this many features: those whose effects gain most.
const CROSSED_FEATURES: usize = 10;
/// The effects of pairs that are kept, over all outputs. Wide crosses have every pair for one output.
const CROSSES: usize = 16;
const WIDE_CROSSES: usize = 45;
/// This bounds the model's size, and what shards send.
const MAX_KEYS: usize = 1 << 16;

/// How many pairs are kept, and the most keys of one.
pub(crate) struct Limits {
    pub pairs: usize,
    pub keys: usize,
}

impl Limits {
    /// With fewer than two rows for each key, most rows have nothing to go by. But what the others have
    /// is specific, so wide crosses are worth their size on some data.
    pub fn new(encoding: CategoryEncoding, rows: usize, outputs: usize) -> Self {
        let (effects, keys) = match encoding {
            CategoryEncoding::WideCrosses => (WIDE_CROSSES, rows),
            _ => (CROSSES, rows / 2),
        };
        Self { pairs: effects.div_ceil(outputs), keys: keys.min(MAX_KEYS) }
    }
}

/// The pairs worth summing. With interaction `groups`, both features are in one.
pub(crate) fn pairs(
    singles: &[CategorySums],
    groups: &[Vec<usize>],
    compared: usize,
) -> Vec<KeyFeatures> {
    let features = singles.iter().map(|sums| (sums.features.0[0], sums.gain(compared)));
    let features = best(features.collect(), CROSSED_FEATURES);
    let pairs = (features.iter().enumerate())
        .flat_map(|(i, &a)| features[i + 1..].iter().map(move |&b| vec![a, b]));
    let together = |pair: &Vec<usize>| {
        groups.is_empty() || groups.iter().any(|group| pair.iter().all(|f| group.contains(f)))
    };
    pairs.filter(together).map(KeyFeatures).collect()
}

/// The `count` pairs that gain most over the better of their features.
pub(crate) fn crosses(
    pairs: Vec<CategorySums>,
    singles: &[CategorySums],
    count: usize,
    compared: usize,
) -> Vec<CategorySums> {
    let singles: Vec<_> = singles.iter().map(|sums| (sums, sums.gain(compared))).collect();
    let rate = |pair: CategorySums| {
        let own =
            || singles.iter().filter(|(single, _)| pair.features.0.contains(&single.features.0[0]));
        // A feature that follows from the other adds no keys, and nothing else.
        let adds_keys = own().all(|(single, _)| single.keys.len() < pair.keys.len());
        let excess = pair.gain(compared) - own().map(|&(_, gain)| gain).fold(f64::MIN, f64::max);
        adds_keys.then_some((pair, excess))
    };
    best(pairs.into_iter().filter_map(rate).collect(), count)
}

/// The `count` items with the highest scores, in their first order. Earlier ones win ties.
fn best<T>(items: Vec<(T, f64)>, count: usize) -> Vec<T> {
    let mut ranked: Vec<_> = items.into_iter().enumerate().collect();
    ranked.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
    ranked.truncate(count);
    ranked.sort_by_key(|&(position, _)| position);
    ranked.into_iter().map(|(_, (item, _))| item).collect()
}
