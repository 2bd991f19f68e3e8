//! How a recipe divides its rows: into subsets that are set aside, or into folds.

use messages::Opt;
use serde::{Deserialize, Serialize};

use super::Recipe;
use crate::Result;
use crate::error::ensure;

/// Rows that are set aside, and not trained on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subset {
    Calibration,
    Holdout,
}

impl Subset {
    /// In the order in which they are taken.
    pub const ALL: [Self; 2] = [Self::Calibration, Self::Holdout];

    /// The option that sets its share. A model records the share under the same name.
    pub fn option(self) -> Opt {
        [Opt::Calibrate, Opt::Holdout][self as usize]
    }

    pub fn share(self, recipe: &Recipe) -> Option<f64> {
        [recipe.calibrate, recipe.holdout][self as usize]
    }

    pub fn share_mut(self, recipe: &mut Recipe) -> &mut Option<f64> {
        match self {
            Self::Calibration => &mut recipe.calibrate,
            Self::Holdout => &mut recipe.holdout,
        }
    }
}

/// How to divide rows for cross-validation. By default: five folds at random, with classes spread
/// evenly and queries kept whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Folds {
    /// The number of folds.
    pub count: usize,
    /// Rows that share a value in this column share a fold. The column is not a feature.
    pub fold_by: Option<String>,
    /// Each fold trains on rows that come before its own in this column of times or numbers.
    pub time_by: Option<String>,
}

impl Default for Folds {
    fn default() -> Self {
        Self { count: 5, fold_by: None, time_by: None }
    }
}

impl Folds {
    /// The most folds. All of them train at once.
    pub const MAX: usize = 1000;

    /// The column that the folds go by.
    pub(crate) fn column(&self) -> Option<&String> {
        self.fold_by.as_ref().or(self.time_by.as_ref())
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_in_range = (2..=Self::MAX).contains(&self.count);
        ensure!(is_in_range, InvalidOption, "{} must be from 2 to {}", Opt::Folds, Self::MAX);
        let has_both = self.fold_by.is_some() && self.time_by.is_some();
        ensure!(!has_both, Conflict, "give {} or {}, not both", Opt::FoldBy, Opt::TimeBy);
        Ok(())
    }
}
