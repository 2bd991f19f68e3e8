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
    /// The least value above `least`.
    second: f64,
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
        second: f64::MAX,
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
            self.most = self.most.max(value + 0.0);
            self.lower(value + 0.0);
            self.has_fraction = self.has_fraction || value as i64 as f64 != value;
            self.has_hours = self.has_hours || value % DAY != 0.0;
        }
    }

    #[inline]
    fn lower(&mut self, value: f64) {
        if value < self.second && value != self.least {
            (self.least, self.second) = (self.least.min(value), self.least.max(value));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.most = self.most.max(other.most);
        self.lower(other.least);
        self.lower(other.second);
        self.missing += other.missing;
        self.negative += other.negative;
        self.has_fraction |= other.has_fraction;
        self.has_hours |= other.has_hours;
    }

    /// The value of all rows, if they have the same. It is NaN if all are missing.
    pub fn only_value(&self) -> Option<f64> {
        match self.missing {
            0 => (self.least == self.most).then_some(self.least),
            _ => (self.least > self.most).then_some(f64::NAN),
        }
    }

    /// The distance from the least value to the greatest, or 0 if there are none. A least one that lies
    /// far below all others is a placeholder, as 1900-01-01 is, and does not count.
    pub fn span(&self) -> f64 {
        let (all, others) = (self.most - self.least, self.most - self.second);
        if others > 0.0 && all > 3.0 * others { others } else { all.max(0.0) }
    }

    /// The last time that counts as known. The next few are closer to the latest rows than to any
    /// guess, and other rows of the same period may lie there.
    pub fn horizon(&self) -> f64 {
        self.most + self.span() / 256.0
    }
}
