//! A small summary of a feature's training values, to compare other rows with.

use serde::{Deserialize, Serialize};

/// How the rows of one feature were spread. Weights play no part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Distribution {
    /// What tells the groups apart.
    pub groups: Groups,
    /// The rows in each group, and last those without a value.
    pub counts: Vec<u64>,
}

/// The groups of a [`Distribution`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Groups {
    /// Ranges of numbers with about equally many rows.
    Ranges {
        /// The ascending upper ends of all ranges but the last.
        ends: Vec<f64>,
        /// The least and the greatest value.
        extent: [f64; 2],
        /// Bounds on the median size of the values that are not 0. They are 0 if there are none.
        size: [f64; 2],
    },
    /// The codes of the commonest categories, from the commonest down. One more group has all others.
    Categories(Vec<u32>),
}

impl Distribution {
    /// Only so many of a schema's features have one, which keeps a model of wide sparse rows small.
    pub const FEATURES: usize = 4096;

    /// The distribution with these parts, if they fit each other.
    pub fn new(groups: Groups, counts: Vec<u64>) -> Option<Self> {
        let (bounds, is_ordered) = match &groups {
            Groups::Ranges { ends, .. } => (ends.len(), ends.is_sorted_by(|a, b| a < b)),
            Groups::Categories(codes) => (codes.len(), true),
        };
        let rows = counts.iter().try_fold(0, |rows: u64, &count| rows.checked_add(count))?;
        (is_ordered && counts.len() == bounds + 2 && rows > 0).then_some(Self { groups, counts })
    }

    /// A value's place among the counts. An unknown category is among the others.
    pub fn group(&self, value: f64) -> usize {
        match &self.groups {
            _ if value.is_nan() => self.counts.len() - 1,
            Groups::Ranges { ends, .. } => ends.partition_point(|&end| end < value),
            Groups::Categories(codes) => {
                codes.iter().position(|&code| f64::from(code) == value).unwrap_or(codes.len())
            }
        }
    }

    /// The share of the rows that had no value.
    pub fn missing_share(&self) -> f64 {
        self.counts[self.counts.len() - 1] as f64 / self.counts.iter().sum::<u64>() as f64
    }
}
