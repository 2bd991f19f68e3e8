//! What each dense feature's values are like, in summaries that merge.

use ghist::Features;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Rows that are read at a time, so that those of a row-major matrix stay in cache.
pub(super) const BLOCK: usize = 2048;
pub(crate) const DAY: f64 = 86_400.0;

/// One feature's values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FeatureProfile {
    /// Among the finite values. With none, `least` is above `most`.
    pub least: f64,
    pub most: f64,
    pub missing: u64,
    /// Among categories, these are the unknown ones.
    pub negative: u64,
    pub has_fraction: bool,
    /// Whether any is not a whole number of days.
    pub has_hours: bool,
}

impl FeatureProfile {
    const EMPTY: Self = Self {
        least: f64::MAX,
        most: f64::MIN,
        missing: 0,
        negative: 0,
        has_fraction: false,
        has_hours: false,
    };

    /// One for each dense feature.
    pub fn of(features: &Features<'_>) -> Vec<Self> {
        let none = || vec![Self::EMPTY; features.dense_width()];
        let add_block = |mut all: Vec<Self>, first: usize| {
            let mut values = vec![0.0; BLOCK.min(features.rows() - first)];
            for (feature, profile) in all.iter_mut().enumerate() {
                features.read(feature, first, &mut values);
                values.iter().for_each(|&value| profile.add(value));
            }
            all
        };
        let blocks = (0..features.rows()).into_par_iter().step_by(BLOCK);
        blocks.fold(none, add_block).reduce(none, |mut ours, theirs| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            ours
        })
    }

    #[inline]
    fn add(&mut self, value: f64) {
        self.missing += u64::from(value.is_nan());
        self.negative += u64::from(value < 0.0);
        if value.is_finite() {
            // The sum makes -0 equal to 0.
            (self.least, self.most) = (self.least.min(value + 0.0), self.most.max(value + 0.0));
            self.has_fraction = self.has_fraction || value as i64 as f64 != value;
            self.has_hours = self.has_hours || value % DAY != 0.0;
        }
    }

    pub fn merge(&mut self, other: Self) {
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        self.missing += other.missing;
        self.negative += other.negative;
        self.has_fraction |= other.has_fraction;
        self.has_hours |= other.has_hours;
    }

    /// The distance from the least value to the greatest, or 0 if there are none.
    pub fn span(&self) -> f64 {
        (self.most - self.least).max(0.0)
    }

    /// The last time that counts as known. The next few are closer to the latest rows than to any
    /// guess, and other rows of the same period may lie there.
    pub fn horizon(&self) -> f64 {
        self.most + self.span() / 256.0
    }
}

/// Which of a feature's lowest whole numbers occur, and in how many rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LowestValues {
    rows: u64,
    /// A bit for each number from the feature's least on.
    occur: Vec<u64>,
}

impl LowestValues {
    const NUMBERS: usize = 1 << 13;
    /// This many repeats, if chance would give them, are never all absent by chance.
    const EXPECTED_REPEATS: f64 = 12.0;

    pub fn of(features: &Features<'_>, feature: usize, least: f64) -> Self {
        let mut lowest = Self { rows: 0, occur: vec![0; Self::NUMBERS / 64] };
        for first in (0..features.rows()).step_by(BLOCK) {
            let mut values = vec![0.0; BLOCK.min(features.rows() - first)];
            features.read(feature, first, &mut values);
            let places = values.into_iter().map(|value| (value - least) as usize);
            for place in places.filter(|&place| place < Self::NUMBERS) {
                lowest.rows += 1;
                lowest.occur[place / 64] |= 1 << (place % 64);
            }
        }
        lowest
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.occur.iter_mut().zip(other.occur).for_each(|(ours, theirs)| *ours |= theirs);
    }

    /// Whether they were handed out: so close together that measured ones would repeat, yet they hardly do.
    pub fn count_rows(&self, span: f64) -> bool {
        let distinct: u32 = self.occur.iter().map(|bits| bits.count_ones()).sum();
        let (rows, numbers) = (self.rows as f64, (span + 1.0).min(Self::NUMBERS as f64));
        let expected = rows * rows / (2.0 * numbers);
        expected >= Self::EXPECTED_REPEATS
            && rows - f64::from(distinct) <= 0.02 * expected.min(rows)
    }
}
