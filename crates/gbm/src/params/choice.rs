//! The parameters whose value is one of a few words.

use super::{ParamKind, Params, Quantiles};
use crate::objective::Library;

/// Makes an enum whose variants print as, and parse from, their names.
macro_rules! choices {
    ($(#[$meta:meta])* $type:ident for $parameter:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $type {
            /// The name of every choice.
            pub const NAMES: &[&str] = &[$($name),*];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(Self::NAMES[*self as usize])
            }
        }

        impl std::str::FromStr for $type {
            type Err = super::ParamError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let kind = ParamKind::Choice(Self::NAMES);
                match kind.canonical(text).as_deref() {
                    $(Some($name) => Ok(Self::$variant),)*
                    _ => Err(kind.refuse($parameter, text)),
                }
            }
        }
    };
}

choices! {
    /// The order in which a tree's nodes are split.
    #[non_exhaustive]
    GrowPolicy for "grow_policy" {
        /// Level by level.
        Depthwise = "depthwise",
        /// The leaf with the highest gain first.
        Lossguide = "lossguide",
    }
}

choices! {
    /// How the trees of a round are shared among several outputs.
    #[non_exhaustive]
    MultiStrategy for "multi_strategy" {
        /// Each output gets a tree of its own.
        OneOutputPerTree = "one_output_per_tree",
        /// One tree serves all, with a vector of values in each leaf.
        MultiOutputTree = "multi_output_tree",
    }
}

choices! {
    /// How the rows of a subsample are drawn.
    #[non_exhaustive]
    Sampling for "sampling_method" {
        /// Every row with the same probability.
        Uniform = "uniform",
        /// Minimal variance sampling: rows with large gradients more often, and weighted to match.
        Mvs = "mvs",
    }
}

choices! {
    /// What becomes of a feature that is in no group of `interaction_constraints`, if there are any.
    #[non_exhaustive]
    Ungrouped for "ungrouped_features" {
        /// It shares a path with no other feature, as in XGBoost.
        Alone = "alone",
        /// No tree uses it, as in LightGBM.
        Unused = "unused",
    }
}

choices! {
    /// What trees see of a categorical feature with more than four categories.
    #[non_exhaustive]
    CategoryEncoding for "category_encoding" {
        /// The categories themselves, of which a split singles out a set.
        Sets = "sets",
        /// Each category's place in sorted order, as a number.
        Codes = "codes",
        /// The codes, each category's count, and its smoothed effect on the label.
        Statistics = "statistics",
        /// The statistics, and the same for the most promising pairs of categorical features.
        Crosses = "crosses",
        /// The same for many more pairs, even those with a value for nearly every row.
        WideCrosses = "wide_crosses",
    }
}

choices! {
    /// What a category gets that training did not have.
    #[non_exhaustive]
    UnknownCategories for "unknown_categories" {
        /// What a missing value gets, as in LightGBM.
        Missing = "missing",
        /// What the rare categories get, and otherwise about the average of all.
        Average = "average",
    }
}

choices! {
    /// A set of values for whatever the user leaves unset.
    #[derive(Default)]
    #[non_exhaustive]
    Preset for "preset" {
        /// A good and safe model in seconds. The `tallyboost` crate searches for it, from nearly `plain`'s values.
        #[default]
        Auto = "auto",
        /// The lowest loss that minutes can buy: `auto`, and then a mean of several kinds of trees.
        Best = "best",
        /// The textbook algorithm: [`Params::default`].
        Plain = "plain",
        /// XGBoost's defaults.
        Xgboost = "xgboost",
        /// LightGBM's defaults.
        Lightgbm = "lightgbm",
        /// The defaults of scikit-learn's `GradientBoostingRegressor` and its classifier.
        Sklearn = "sklearn",
    }
}

impl CategoryEncoding {
    /// A feature with up to this many categories is always seen as sets.
    pub const FEW: usize = 4;

    /// Whether it has statistics of pairs.
    pub fn has_crosses(self) -> bool {
        matches!(self, Self::Crosses | Self::WideCrosses)
    }
}

impl Preset {
    /// Whether it leaves what is unset to a search, as `auto` and `best` do.
    pub fn searches(self) -> bool {
        matches!(self, Self::Auto | Self::Best)
    }

    /// The library whose meaning a name has, where XGBoost and LightGBM disagree.
    pub(super) fn library(self) -> Option<Library> {
        match self {
            Self::Auto | Self::Best | Self::Plain | Self::Sklearn => None,
            Self::Xgboost => Some(Library::Xgboost),
            Self::Lightgbm => Some(Library::Lightgbm),
        }
    }

    /// The preset's value for every parameter.
    pub fn params(self) -> Params {
        match self {
            Self::Auto | Self::Best => Params {
                unknown_categories: UnknownCategories::Average,
                calendar: true,
                ..Params::default()
            },
            Self::Plain => Params::default(),
            Self::Xgboost => Params {
                learning_rate: 0.3,
                max_cat_threshold: 64,
                poisson_max_delta_step: 0.7,
                softmax_damping: 2.0,
                cox_ties: metrics::CoxTies::Breslow,
                ..Params::default()
            },
            Self::Sklearn => Params {
                max_depth: 3,
                reg_lambda: 0.0,
                min_child_weight: 0.0,
                quantiles: Quantiles(vec![0.9]),
                ..Params::default()
            },
            Self::Lightgbm => Params {
                max_depth: 0,
                max_leaves: 31,
                grow_policy: GrowPolicy::Lossguide,
                reg_lambda: 0.0,
                min_child_weight: 1e-3,
                min_child_samples: 20,
                ungrouped_features: Ungrouped::Unused,
                poisson_max_delta_step: 0.7,
                huber_delta: 0.9,
                quantiles: Quantiles(vec![0.9]),
                ..Params::default()
            },
        }
    }
}
