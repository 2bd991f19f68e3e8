//! What other libraries call our parameters. Every front end reads this list.
//!
//! A spelling is here only with the meaning that it has in its own library. The sources are LightGBM's
//! `docs/Parameters.rst` and `config.h`, XGBoost's `doc/parameter.rst`, and the documentation of
//! CatBoost's and scikit-learn's classes.

use super::{ParamKind, Params};
use Translation::{Idle, Lacking, Only, Ours, Rule, Run};

#[derive(Clone, Copy)]
pub(super) enum Translation {
    /// This parameter of ours.
    Ours(&'static str),
    /// No one parameter of ours. Settings keep it under its first spelling, with a value of this kind.
    Rule(ParamKind),
    /// This setting of a front end.
    Run(&'static str),
    /// It changes no result there either.
    Idle,
    /// We always behave as with these values.
    Only(&'static [&'static str]),
    /// We have no equal, and this advice.
    Lacking(&'static str),
}

const NAMES: ParamKind = ParamKind::List("names of metrics");
const CUTOFFS: ParamKind = ParamKind::List("whole numbers from 1 up, such as 1,5,10");

/// Spellings, between spaces, and what they mean.
const PARAMETERS: &[(&str, Translation)] = &[
    ("loss application app objective_type loss_function", Ours("objective")),
    (
        "n_estimators num_boost_round num_iterations num_iteration num_round num_rounds nrounds \
         num_tree num_trees n_iter max_iter iterations",
        Ours("rounds"),
    ),
    ("eta shrinkage_rate", Ours("learning_rate")),
    ("depth", Ours("max_depth")),
    ("num_leaves num_leaf max_leaf max_leaf_nodes", Ours("max_leaves")),
    ("lambda lambda_l2 l2_regularization l2_leaf_reg", Ours("reg_lambda")),
    ("lambda_l1 l1_regularization", Ours("reg_alpha")),
    ("gamma min_split_loss min_gain_to_split", Ours("min_split_gain")),
    (
        "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian",
        Ours("min_child_weight"),
    ),
    ("min_data_in_leaf min_data_per_leaf min_data min_samples_leaf", Ours("min_child_samples")),
    ("max_leaf_output max_tree_output", Ours("max_delta_step")),
    ("feature_fraction sub_feature", Ours("colsample_bytree")),
    ("rsm", Ours("colsample_bylevel")),
    ("feature_fraction_bynode sub_feature_bynode", Ours("colsample_bynode")),
    ("monotone_constraint monotonic_cst mc", Ours("monotone_constraints")),
    ("quantile_alpha", Ours("quantiles")),
    ("huber_slope", Ours("huber_delta")),
    ("lambdarank_truncation_level", Ours("lambdamart_truncation")),
    ("aft_loss_distribution", Ours("aft_distribution")),
    ("aft_loss_distribution_scale", Ours("aft_scale")),
    ("early_stopping_round early_stopping n_iter_no_change od_wait", Ours("early_stopping_rounds")),
    ("min_delta tol", Ours("early_stopping_min_delta")),
    ("max_bins", Ours("max_bin")),
    ("random_state random_seed", Ours("seed")),
    ("alpha", Rule(ParamKind::Number { min: 0.0, max: f64::INFINITY })),
    ("bagging_fraction sub_row bagging", Rule(ParamKind::Positive { max: 1.0 })),
    ("bagging_freq subsample_freq", Rule(ParamKind::Integer { min: 0, max: u64::MAX })),
    ("extra_trees extra_tree", Rule(ParamKind::Flag)),
    ("is_unbalance unbalance unbalanced_sets", Rule(ParamKind::Flag)),
    ("num_class num_classes", Rule(ParamKind::Integer { min: 0, max: 10_000 })),
    ("border_count", Rule(ParamKind::Integer { min: 1, max: 65_534 })),
    ("one_hot_max_size", Rule(ParamKind::Integer { min: 0, max: 1 << 16 })),
    ("validation_fraction", Rule(ParamKind::Between { min: 0.0, max: 1.0 })),
    ("first_metric_only", Rule(ParamKind::Flag)),
    ("metric eval_metric metrics metric_types", Rule(NAMES)),
    ("eval_at ndcg_eval_at ndcg_at map_eval_at map_at", Rule(CUTOFFS)),
    ("threads n_jobs nthread nthreads num_thread num_threads thread_count", Run("threads")),
    (
        "categorical_feature categorical_features cat_feature categorical_column cat_column \
         cat_features",
        Run("categorical_feature"),
    ),
    ("device device_type task_type", Run("device")),
    ("verbose verbosity silent metric_freq output_freq validate_parameters", Idle),
    ("enable_categorical use_label_encoder deterministic force_col_wise force_row_wise", Idle),
    ("feature_pre_filter subsample_for_bin bin_construct_sample_cnt histogram_pool_size", Idle),
    ("logging_level metric_period allow_writing_files train_dir num_target", Idle),
    // What a model records beside its parameters, so that all of those can be given back.
    ("imported_from rows_aside rows_aside_by unsaved fallbacks_due", Idle),
    ("booster boosting_type boosting boost", Only(&["gbtree", "gbdt", "gbrt"])),
    ("tree_method", Only(&["hist", "auto"])),
    ("od_type", Only(&["Iter"])),
    ("task", Only(&["train"])),
    ("missing", Only(&["NaN"])),
    ("data_sample_strategy", Only(&["bagging"])),
    ("boost_from_average use_missing lambdarank_norm", Only(&["true"])),
    ("linear_tree linear_trees zero_as_missing reg_sqrt", Only(&["false"])),
    ("path_smooth monotone_penalty random_strength", Only(&["0"])),
    ("sigmoid", Only(&["1"])),
    (
        "bagging_seed bagging_fraction_seed feature_fraction_seed extra_seed data_random_seed",
        Lacking("seed decides every draw"),
    ),
    ("cat_l2 min_data_per_group", Lacking("cat_smooth holds back splits on many categories")),
    ("min_data_in_bin", Lacking("max_bin alone decides the bins")),
    ("max_features", Lacking("give the share of the features as colsample_bynode")),
    ("bootstrap_type bagging_temperature", Lacking("subsample and sampling_method draw the rows")),
    (
        "class_weights auto_class_weights",
        Lacking("class_weight takes a factor by label, or majority"),
    ),
    ("custom_metric custom_loss", Lacking("name every metric in metric")),
    ("use_best_model", Lacking("early_stopping_rounds drops the rounds after the best")),
];

/// Every spelling of a parameter, ours first, with the name that it is kept under and its meaning.
pub(super) fn spellings() -> impl Iterator<Item = (&'static str, &'static str, Translation)> {
    let ours = Params::TABLE.iter().map(|entry| entry.name).chain(["preset"]);
    let theirs = PARAMETERS.iter().flat_map(|&(spellings, meaning)| {
        let first = spellings.split(' ').next().unwrap_or_default();
        spellings.split(' ').map(move |spelling| match meaning {
            Ours(name) | Run(name) => (spelling, name, meaning),
            Rule(_) => (spelling, first, meaning),
            Idle | Only(_) | Lacking(_) => (spelling, spelling, meaning),
        })
    });
    ours.map(|name| (name, name, Ours(name))).chain(theirs)
}

pub(super) fn parameter(spelling: &str) -> Option<(&'static str, Translation)> {
    spellings().find(|entry| entry.0 == spelling).map(|(_, name, meaning)| (name, meaning))
}
