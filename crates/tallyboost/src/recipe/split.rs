//! The subsets of its rows that a recipe sets aside.

use messages::Opt;

use super::Recipe;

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
