//! The columns of the training table that are not features.

use ghist::Kind;
use serde::{Deserialize, Serialize};

/// What a model was trained to predict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The label columns: none if the data had no names, several for several targets.
    pub columns: Vec<String>,
    /// How their values become labels. A class label is a category, whose code is its class.
    pub kind: Kind,
}

impl Target {
    /// These columns, which all have this kind.
    pub fn new(columns: Vec<String>, kind: Kind) -> Self {
        Self { columns, kind }
    }
}

impl Default for Target {
    /// A number without a name.
    fn default() -> Self {
        Self::new(Vec::new(), Kind::Number)
    }
}

/// The names of the columns that had a special job in training.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Roles {
    /// Each row's weight.
    pub weight: Option<String>,
    /// A number added to each row's margin.
    pub offset: Option<String>,
    /// A number whose logarithm is added to each row's margin.
    pub exposure: Option<String>,
    /// Each row's query.
    pub group: Option<String>,
    /// Whether each row's time is that of its event, in a survival model.
    pub event: Option<String>,
    /// Whether training had offsets, so that predicting without them must be asked for. A model sets
    /// it whenever `offset` or `exposure` is named.
    pub needs_offset: bool,
}
