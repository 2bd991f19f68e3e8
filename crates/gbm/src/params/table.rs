//! The one list of training parameters. A new parameter is one more entry.

use super::{ParamKind, Parameter};

/// Makes [`Params`], its defaults and [`Params::TABLE`] from entries of the form
/// `name: type = default, kind, [other libraries' names];`, each under one line of help.
macro_rules! parameters {
    ($(#[doc = $help:literal] $name:ident: $type:ty = $default:expr, $kind:expr, $aliases:expr;)*) => {
        /// The resolved training parameters. The default is the `plain` preset.
        ///
        /// They decide the model, and are saved in it. How a run uses the machine is not among them.
        ///
        /// ```
        /// let mut params = gbm::Params::default();
        /// params.rounds = 500;
        /// params.set("learning_rate", "0.05")?;
        /// assert_eq!(params.learning_rate, 0.05);
        /// # Ok::<(), gbm::ParamError>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub struct Params {
            $(#[doc = $help] pub $name: $type,)*
        }

        impl Default for Params {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Params {
            /// Every parameter, in the order in which help and models list them.
            pub const TABLE: &[Parameter] = &[$(Parameter {
                name: stringify!($name),
                kind: $kind,
                help: $help.trim_ascii(),
                aliases: &$aliases,
                read: |params| params.$name.to_string(),
                write: |params, text| text.parse().map(|value| params.$name = value).is_ok(),
            },)*];
        }
    };
}

const NOT_NEGATIVE: ParamKind = ParamKind::Number { min: 0.0, max: f64::INFINITY };

parameters! {
    /// The number of boosting rounds.
    rounds: usize = 100, ParamKind::Integer { min: 0, max: 10_000_000 },
        ["n_estimators", "num_boost_round", "num_iterations"];
    /// The factor by which every leaf is shrunk.
    learning_rate: f64 = 0.1, ParamKind::Positive { max: f64::INFINITY }, ["eta"];
    /// The most splits from the root to a leaf; 0 or -1 for no limit.
    max_depth: u32 = 6, ParamKind::Limit { max: 1 << 16 }, [];
    /// The most leaves in a tree; 0 for no limit. Set alone, it means lossguide with no depth limit.
    max_leaves: u32 = 0, ParamKind::Limit { max: 1 << 24 }, ["num_leaves"];
    /// Whether trees grow level by level (depthwise) or best split first (lossguide).
    grow_policy: GrowPolicy = GrowPolicy::Depthwise, ParamKind::Choice(GrowPolicy::NAMES), [];
    /// The L2 penalty on leaf values.
    reg_lambda: f64 = 1.0, NOT_NEGATIVE, ["lambda", "lambda_l2"];
    /// The L1 penalty on leaf values.
    reg_alpha: f64 = 0.0, NOT_NEGATIVE, ["alpha", "lambda_l1"];
    /// The gain that a split must exceed.
    min_split_gain: f64 = 0.0, NOT_NEGATIVE, ["gamma", "min_split_loss", "min_gain_to_split"];
    /// The least sum of Hessians in a leaf.
    min_child_weight: f64 = 1.0, NOT_NEGATIVE, ["min_sum_hessian_in_leaf"];
    /// The most bins for a numeric feature, including the one for missing values.
    max_bin: u32 = 256, ParamKind::Integer { min: 2, max: 1 << 16 }, [];
    /// The seed of every random draw.
    seed: u64 = 0, ParamKind::Integer { min: 0, max: u64::MAX }, ["random_state"];
}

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
    GrowPolicy for "grow_policy" {
        /// Level by level.
        Depthwise = "depthwise",
        /// The leaf with the highest gain first.
        Lossguide = "lossguide",
    }
}

choices! {
    /// A set of values for whatever the user leaves unset.
    #[derive(Default)]
    #[non_exhaustive]
    Preset for "preset" {
        /// The best model without tuning. It equals `plain`.
        #[default]
        Auto = "auto",
        /// The textbook algorithm: [`Params::default`].
        Plain = "plain",
    }
}

impl Preset {
    /// The preset's value for every parameter.
    pub fn params(self) -> Params {
        match self {
            Self::Auto | Self::Plain => Params::default(),
        }
    }
}
