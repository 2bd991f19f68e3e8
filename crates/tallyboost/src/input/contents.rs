//! Hashes of what rows hold, and a sample of those that tells how rows repeat.

use std::collections::{BTreeMap, BTreeSet};

use exact::Draws;
use gbm::MetaInfo;
use ghist::Features;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::profile::BLOCK;

/// The most different rows in a sample.
const SAMPLE: usize = 1 << 14;
/// Values are counted in as many buckets as a tree has bins, in tables up to this wide.
const BUCKETS: usize = 256;
const MOST_COUNTED: usize = 256;
/// So many counts have no common divisor by chance.
const DIVIDED: usize = 16;

/// What one value adds to its row's hash. Sparse rows leave out what is 0 or missing, so neither counts.
pub(crate) fn term(column: usize, value: f64) -> u64 {
    if value == 0.0 || value.is_nan() { 0 } else { Draws::new(column as u64).bits(value.to_bits()) }
}

/// A hash of each row's features but the `skipped` ones, in any storage.
pub(crate) fn feature_hashes(features: &Features<'_>, skipped: &[usize]) -> Vec<u64> {
    let mut hashes = vec![0u64; features.rows()];
    // There are thousands if a text is among them.
    let skipped = BTreeSet::from_iter(skipped);
    let counts = |feature: &usize| !skipped.contains(feature);
    hashes.par_chunks_mut(BLOCK).enumerate().for_each(|(block, hashes)| {
        let (first, mut values) = (block * BLOCK, vec![0.0; hashes.len()]);
        for feature in (0..features.dense_width()).filter(counts) {
            features.read(feature, first, &mut values);
            let pairs = hashes.iter_mut().zip(&values);
            pairs.for_each(|(hash, &value)| *hash = hash.wrapping_add(term(feature, value)));
        }
        for (row, hash) in (first..).zip(hashes) {
            let stored = features.stored(row).filter(|(feature, _)| counts(feature));
            *hash =
                stored.map(|(feature, value)| term(feature, value)).fold(*hash, u64::wrapping_add);
        }
    });
    hashes
}

/// A hash of each row's labels, weight and offsets.
pub(super) fn outcome_hashes(meta: &MetaInfo) -> impl Iterator<Item = u64> {
    let lists = [Some(&*meta.labels), meta.weights.as_ref(), meta.offsets.as_ref()];
    (0..meta.rows()).map(move |row| {
        let own = lists.iter().flatten().flat_map(|all| {
            let each = all.len() / meta.rows();
            &all[row * each..][..each]
        });
        own.fold(0, |hash, value| Draws::new(hash).bits((value + 0.0).to_bits()))
    })
}

/// The times that every observation with some outcome was written, as when a class is oversampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CopyFactors {
    by_outcome: BTreeMap<u64, u64>,
    usual: u64,
}

impl CopyFactors {
    pub fn of(&self, outcome: u64) -> u64 {
        self.by_outcome.get(&outcome).copied().unwrap_or(self.usual)
    }
}

/// The rows whose features have the lowest hashes. It is the same however the rows are divided.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ContentSample {
    /// The rows with each hash of the features, and then of the outcome.
    rows: BTreeMap<(u64, u64), u64>,
    /// By feature, all rows with each hash of its value, unless there are too many features.
    values: Vec<Vec<u64>>,
}

impl ContentSample {
    pub fn of(features: &Features<'_>, meta: &MetaInfo, skipped: &[usize]) -> Self {
        let hashes = feature_hashes(features, skipped).into_iter().map(|it| Draws::new(it).bits(0));
        let mut contents: Vec<_> = hashes.zip(outcome_hashes(meta)).collect();
        contents.par_sort_unstable();
        let copies = contents.chunk_by(|a, b| a == b).take(SAMPLE);
        let rows = copies.map(|copies| (copies[0], copies.len() as u64)).collect();
        let is_narrow = features.width() <= MOST_COUNTED;
        let counted = (0..features.width()).filter(|it| is_narrow && !skipped.contains(it));
        let values =
            Vec::from_iter(counted).into_par_iter().map(|it| buckets(features, it)).collect();
        Self { rows, values }
    }

    pub fn merge(&mut self, other: Self) {
        other
            .rows
            .into_iter()
            .for_each(|(content, rows)| *self.rows.entry(content).or_default() += rows);
        while self.rows.len() > SAMPLE {
            self.rows.pop_last();
        }
        let pairs = self.values.iter_mut().flatten().zip(other.values.iter().flatten());
        pairs.for_each(|(ours, theirs)| *ours += theirs);
    }

    /// Whether equal rows are separate observations of a few possible ones, rather than copies. New rows
    /// will then repeat them too, and a fold that held out all of one kind would be judged on a gap.
    pub fn repeats_by_nature(&self) -> bool {
        // Copies agree in their outcome.
        let disputed = self.by_features().into_iter().filter(|(_, outcomes)| outcomes.len() > 1);
        let disputed: u64 =
            disputed.flat_map(|(_, outcomes)| outcomes).filter(|&rows| rows > 1).sum();
        // So do rows without noise, but those fill the space that their features span.
        let chance: f64 = self.values.iter().map(|buckets| agreement(buckets)).product();
        let fills_space = !self.values.is_empty() && chance * self.different_rows() >= 0.5;
        let has_copies = self.rows.values().any(|&rows| rows > 1);
        has_copies && (fills_space || disputed as f64 > 0.15 * self.sampled())
    }

    /// The share of new rows that will be copies of these, if their source makes copies by chance. It is
    /// Good and Turing's estimate from the rows that occur twice. Rows that were copied on purpose do not
    /// thin out from once to twice to three times, and twins that differ in their outcome are no copies.
    pub fn recurring_share(&self) -> f64 {
        let occurring = |times: u64| self.rows.values().filter(|&&rows| rows == times).count();
        let (once, twice, thrice) = (occurring(1), occurring(2), occurring(3));
        let disputed = self.by_features().values().filter(|outcomes| outcomes.len() > 1).count();
        let is_by_chance =
            once > 4 * twice && twice > 2 * thrice && thrice > 0 && 20 * disputed < twice;
        if is_by_chance { 2.0 * twice as f64 / self.sampled() } else { 0.0 }
    }

    /// How often each observation was written, among rows that repeat by nature. Without noise in the
    /// outcomes, copies do no harm and cannot be told.
    pub fn copy_factors(&self) -> CopyFactors {
        let has_noise = self.by_features().values().any(|outcomes| outcomes.len() > 1);
        let mut by_outcome = BTreeMap::<u64, Vec<u64>>::new();
        for (&(_, outcome), &rows) in self.rows.iter().filter(|_| has_noise) {
            by_outcome.entry(outcome).or_default().push(rows);
        }
        let divisor =
            |counts: &[u64]| (counts.len() >= DIVIDED).then(|| counts.iter().copied().fold(0, gcd));
        let usual =
            divisor(&by_outcome.values().flatten().copied().collect::<Vec<_>>()).unwrap_or(1);
        let own =
            by_outcome.iter().filter_map(|(&outcome, counts)| Some((outcome, divisor(counts)?)));
        CopyFactors { by_outcome: own.filter(|&(_, factor)| factor != usual).collect(), usual }
    }

    /// Whether `other` has more of these rows than fresh rows from the same source would.
    pub fn leaks_into(&self, other: &Self) -> bool {
        let (features, bound) = (self.by_features(), self.bound());
        let theirs = || other.rows.iter().filter(|(content, _)| content.0 <= bound);
        let rows_where = |is_ours: &dyn Fn(&(u64, u64)) -> bool| -> f64 {
            theirs().filter(|(content, _)| is_ours(content)).map(|(_, &rows)| rows as f64).sum()
        };
        let (compared, is_natural) = (rows_where(&|_| true), self.repeats_by_nature());
        // A fresh row is as likely to be among ours as one of ours is to be among the others.
        let exceeds = |shared: f64, repeated: u64| {
            let share = repeated as f64 / self.sampled();
            let share = if is_natural { share } else { (1.5 * share).min(0.4) };
            let chance = 3.0 * (compared * share * (1.0 - share)).sqrt();
            shared > (share + 0.02) * compared + chance + 2.0
        };
        let factors = self.copy_factors();
        let repeated = self.rows.iter().filter(|&(content, &rows)| rows > factors.of(content.1));
        let twins =
            features.values().map(|outcomes| outcomes.iter().sum::<u64>()).filter(|&rows| rows > 1);
        // The features alone also find rows that have lost their weights.
        exceeds(
            rows_where(&|content| self.rows.contains_key(content)),
            repeated.map(|it| it.1).sum(),
        ) || exceeds(rows_where(&|content| features.contains_key(&content.0)), twins.sum())
    }

    /// For each hash of the features, the rows of each outcome.
    fn by_features(&self) -> BTreeMap<u64, Vec<u64>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        self.rows
            .iter()
            .for_each(|(&(features, _), &rows)| all.entry(features).or_default().push(rows));
        all
    }

    /// The highest hash that the sample covers.
    fn bound(&self) -> u64 {
        let last = self.rows.keys().next_back().filter(|_| self.rows.len() == SAMPLE);
        last.map_or(u64::MAX, |&(features, _)| features)
    }

    fn sampled(&self) -> f64 {
        self.rows.values().sum::<u64>() as f64
    }

    /// About how many different rows of features there are in all.
    fn different_rows(&self) -> f64 {
        self.by_features().len() as f64 * u64::MAX as f64 / self.bound().max(1) as f64
    }
}

/// The rows with each hash of a feature's value.
fn buckets(features: &Features<'_>, feature: usize) -> Vec<u64> {
    let mut counts = vec![0; BUCKETS];
    for row in 0..features.rows() {
        counts[term(feature, features.get(row, feature).unwrap_or(0.0)) as usize % BUCKETS] += 1;
    }
    counts
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The chance that two rows are in the same bucket.
fn agreement(buckets: &[u64]) -> f64 {
    let rows = buckets.iter().sum::<u64>() as f64;
    buckets.iter().map(|&count| (count as f64 / rows) * (count as f64 / rows)).sum()
}
