//! The one list of training parameters. A new parameter is one more entry.

use super::{
    BaseScore, CategoryEncoding, ClassWeight, Expressions, Fallbacks, FeatureNames, FeatureWeights,
    GrowPolicy, Interactions, LearningRates, Members, Monotones, MultiStrategy, ParamKind,
    Parameter, Quantiles, Sampling, Ungrouped, UnknownCategories,
};
use crate::objective::Objective;
use metrics::{AftDistribution, CoxTies};

/// Makes [`Params`], its defaults and [`Params::TABLE`] from entries of the form
/// `name: type = default, kind;`, each under one line of help.
macro_rules! parameters {
    ($(#[doc = $help:literal] $name:ident: $type:ty = $default:expr, $kind:expr;)*) => {
        /// The resolved training parameters. The default is the `plain` preset.
        ///
        /// They decide the model, and are saved in it. How a run uses the machine is not among them.
        /// `calendar`, `arithmetic_features`, `members`, `fallbacks` and `portable` are for the `tallyboost`
        /// crate; a trainer only records them. That crate also measures a `normal_sd_factor` of 0, which a trainer takes for 1.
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
                read: |params| params.$name.to_string(),
                write: |params, text| text.parse().map(|value| params.$name = value).is_ok(),
            },)*];
        }
    };
}

const NOT_NEGATIVE: ParamKind = ParamKind::Number { min: 0.0, max: f64::INFINITY };
const SHARE: ParamKind = ParamKind::Positive { max: 1.0 };

parameters! {
    /// The loss to minimise.
    objective: Objective = Objective::Squared, ParamKind::Choice(Objective::NAMES);
    /// The number of boosting rounds.
    rounds: usize = 100, ParamKind::Integer { min: 0, max: 10_000_000 };
    /// The factor by which every leaf is shrunk.
    learning_rate: f64 = 0.1, ParamKind::Positive { max: f64::INFINITY };
    /// That factor for each of the first rounds, in place of learning_rate.
    learning_rates: LearningRates = LearningRates::default(), LearningRates::KIND;
    /// The prediction before any tree, for all outputs or for each; if there is none, it is fitted.
    base_score: BaseScore = BaseScore::default(), BaseScore::KIND;
    /// The most splits from the root to a leaf; 0 or -1 for no limit.
    max_depth: u32 = 6, ParamKind::Limit { max: 1 << 16 };
    /// The most leaves in a tree; 0 for no limit. Set alone, it means lossguide with no depth limit.
    max_leaves: u32 = 0, ParamKind::Limit { max: 1 << 24 };
    /// Whether trees grow level by level (depthwise) or best split first (lossguide).
    grow_policy: GrowPolicy = GrowPolicy::Depthwise, ParamKind::Choice(GrowPolicy::NAMES);
    /// The L2 penalty on leaf values.
    reg_lambda: f64 = 1.0, NOT_NEGATIVE;
    /// The L1 penalty on leaf values.
    reg_alpha: f64 = 0.0, NOT_NEGATIVE;
    /// The gain that a split must exceed.
    min_split_gain: f64 = 0.0, NOT_NEGATIVE;
    /// The least sum of Hessians in a leaf.
    min_child_weight: f64 = 1.0, NOT_NEGATIVE;
    /// The fewest rows in a leaf, truly counted.
    min_child_samples: u64 = 1, ParamKind::Integer { min: 0, max: 1 << 53 };
    /// The fewest rows in a node that is split.
    min_samples_split: u64 = 2, ParamKind::Integer { min: 2, max: 1 << 53 };
    /// After growth, undo splits that gain less, unless a stronger one lies below them.
    prune_gain: f64 = 0.0, NOT_NEGATIVE;
    /// The largest leaf value before shrinking; 0 for no limit, or 1 with poisson, gamma, tweedie and cox, and 5 with aft.
    max_delta_step: f64 = 0.0, NOT_NEGATIVE;
    /// The share of the rows that each tree sees.
    subsample: f64 = 1.0, SHARE;
    /// Whether those rows are drawn evenly (uniform) or by the size of their gradient (mvs).
    sampling_method: Sampling = Sampling::Uniform, ParamKind::Choice(Sampling::NAMES);
    /// The share of the features that a tree may use.
    colsample_bytree: f64 = 1.0, SHARE;
    /// The share of the tree's features that a level may use.
    colsample_bylevel: f64 = 1.0, SHARE;
    /// The share of the level's features that a node may use.
    colsample_bynode: f64 = 1.0, SHARE;
    /// How likely each feature is to be among those shares.
    feature_weights: FeatureWeights = FeatureWeights::default(), FeatureWeights::KIND;
    /// The thresholds that a node tries per feature, from a random start; 0 for all, 1 for extra trees.
    random_thresholds: usize = 0, ParamKind::Integer { min: 0, max: 1 << 16 };
    /// The trees per round and output. They fit the same gradients and share the learning rate.
    num_parallel_tree: usize = 1, ParamKind::Integer { min: 1, max: 100_000 };
    /// Whether each class or target gets a tree of its own, or all share one with vector leaves.
    multi_strategy: MultiStrategy = MultiStrategy::OneOutputPerTree, ParamKind::Choice(MultiStrategy::NAMES);
    /// The features that may only raise (+1) or only lower (-1) the prediction.
    monotone_constraints: Monotones = Monotones::default(), Monotones::KIND;
    /// The groups of features that may share a path in a tree.
    interaction_constraints: Interactions = Interactions::default(), Interactions::KIND;
    /// Whether a feature in none of those groups stands alone on its paths, or is unused.
    ungrouped_features: Ungrouped = Ungrouped::Alone, ParamKind::Choice(Ungrouped::NAMES);
    /// The features that no tree splits on.
    ignored_features: FeatureNames = FeatureNames::default(), FeatureNames::KIND;
    /// Whether trees also see the hour, weekday, day of the month and day of the year of each time.
    calendar: bool = false, ParamKind::Flag;
    /// Sums, differences, products and ratios of numeric columns, which trees see as further features.
    arithmetic_features: Expressions = Expressions::default(), Expressions::KIND;
    /// Further runs with parameters of their own, whose margins are averaged with the main trees'.
    members: Members = Members::default(), Members::KIND;
    /// The columns whose unknown categories or later times get trees of their own, grown without the column.
    fallbacks: Fallbacks = Fallbacks::default(), Fallbacks::KIND;
    /// Whether a category that training did not have scores as a missing value, or as the others do on average.
    unknown_categories: UnknownCategories = UnknownCategories::Missing, ParamKind::Choice(UnknownCategories::NAMES);
    /// Whether to keep to what XGBoost and LightGBM can hold: no calendar, arithmetic, crosses or free text, and unknown categories as missing.
    portable: bool = false, ParamKind::Flag;
    /// Whether trees see many categories as sets, codes, statistics of the label, or crosses of a few or many pairs too.
    category_encoding: CategoryEncoding = CategoryEncoding::Sets, ParamKind::Choice(CategoryEncoding::NAMES);
    /// How strongly splits on more than four categories are held back.
    cat_smooth: f64 = 10.0, NOT_NEGATIVE;
    /// The most categories that a split may single out.
    max_cat_threshold: usize = 32, ParamKind::Integer { min: 1, max: 1 << 16 };
    /// A split singles out just one category of a feature that has fewer than this.
    max_cat_to_onehot: usize = 0, ParamKind::Integer { min: 0, max: 1 << 32 };
    /// A factor on the weight of each class's rows.
    class_weight: ClassWeight = ClassWeight::None, ClassWeight::KIND;
    /// A factor on the weight of the rows whose label is 1, with logistic.
    scale_pos_weight: f64 = 1.0, ParamKind::Positive { max: f64::INFINITY };
    /// The levels that the quantile objective predicts, one output each.
    quantiles: Quantiles = Quantiles::default(), Quantiles::KIND;
    /// The residual at which the huber objective turns from squared to linear.
    huber_delta: f64 = 1.0, ParamKind::Positive { max: f64::INFINITY };
    /// The logarithm of a factor on the Hessian of poisson, which shortens its steps.
    poisson_max_delta_step: f64 = 0.0, ParamKind::Number { min: 0.0, max: 100.0 };
    /// The power of the mean that the variance follows, with tweedie.
    tweedie_variance_power: f64 = 1.5, ParamKind::Between { min: 1.0, max: 2.0 };
    /// With normal, the factor from the training rows' residuals to sd; 0 to measure it on held-out rows.
    normal_sd_factor: f64 = 0.0, ParamKind::Number { min: 0.0, max: 1e6 };
    /// The factor on the Hessian of softmax; 0 for K / (K - 1) with K classes.
    softmax_damping: f64 = 0.0, NOT_NEGATIVE;
    /// With lambdamart, a pair of rows counts if one of them ranks this high in its query.
    lambdamart_truncation: usize = 30, ParamKind::Integer { min: 1, max: 1 << 20 };
    /// Whether cox takes events at the same time by Efron's method or by Breslow's.
    cox_ties: CoxTies = CoxTies::Efron, ParamKind::Choice(CoxTies::NAMES);
    /// The distribution of the noise in the logarithm of the time, with aft.
    aft_distribution: AftDistribution = AftDistribution::Normal, ParamKind::Choice(AftDistribution::NAMES);
    /// The scale of that noise. The auto preset fits it to the rows.
    aft_scale: f64 = 1.0, ParamKind::Between { min: 1e-6, max: 1e6 };
    /// Stop when the validation score has not improved for this many rounds; 0 never stops.
    early_stopping_rounds: usize = 0, ParamKind::Integer { min: 0, max: 10_000_000 };
    /// A validation score improves on the best so far only by more than this.
    early_stopping_min_delta: f64 = 0.0, NOT_NEGATIVE;
    /// The most bins for a numeric feature, including the one for missing values.
    max_bin: u32 = 256, ParamKind::Integer { min: 2, max: 1 << 16 };
    /// The seed of every random draw.
    seed: u64 = 0, ParamKind::Integer { min: 0, max: u64::MAX };
}
