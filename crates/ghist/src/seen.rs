//! The facts about a feature's training values that decide whether another format can hold a model.

use serde::{Deserialize, Serialize};

use crate::Absent;

/// What a numeric feature's training values were like. Scoring needs none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seen {
    /// Whether any was 0.
    pub zero: bool,
    /// Whether any was missing.
    pub missing: bool,
    /// The ascending thresholds between two values that are the same float32. Rounding to float32
    /// takes no training value across any other threshold.
    pub fine_cuts: Vec<f64>,
}

impl Seen {
    /// That of a sparse feature which no row stores.
    pub fn only(absent: Absent) -> Self {
        Self {
            zero: absent == Absent::Zero,
            missing: absent == Absent::Missing,
            fine_cuts: Vec::new(),
        }
    }
}
