//! Gradient-boosted tree ensembles: the model, scoring, files and training.
//!
//! A [`Model`] holds everything needed to score new rows, and is checked as it is built or loaded.
//! Without the default `train` feature the crate only loads, scores and evaluates, on one thread unless
//! `parallel` is on.
//!
//! ```
//! use gbm::{Model, Node, PredictOptions, Rule, Side, Transform, Tree};
//! use ghist::{Features, Schema};
//!
//! let mut model = Model::new(Schema::numeric(1), "squared", vec![10.0], Transform::Identity)?;
//! let split = Node::Split { feature: 0, rule: Rule::at_most(0.5, Side::Right), left: 1, right: 2 };
//! model.push_round(vec![Tree::new(0, &[split, Node::Leaf(-1.0), Node::Leaf(1.0)])?])?;
//!
//! let rows = Features::row_major(&[0.5, 0.75, f64::NAN], 1)?;
//! assert_eq!(model.predict(&rows, PredictOptions::default())?, [9.0, 11.0, 11.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "train")]
pub mod backend;
#[cfg(feature = "train")]
mod data;
mod explain;
mod file;
mod model;
#[cfg_attr(not(feature = "train"), allow(dead_code, reason = "only parameters make a loss"))]
mod objective;
#[cfg(feature = "train")]
mod params;
mod score;
#[cfg(feature = "train")]
mod stats;
#[cfg(feature = "train")]
mod train;

#[cfg(feature = "train")]
pub use backend::Timings;
#[cfg(feature = "train")]
pub use data::{
    Examples, Fold, FoldRole, Input, KeyCounts, KeyProbe, MetaInfo, Scope, SplitBy, SplitRows,
    Splitter, TrainError,
};
pub use explain::{ExplainError, ExplainOptions};
pub use file::{FileError, replace_file};
pub use metrics::{AftDistribution, CoxTies, EventTime, Survival};
pub use metrics::{
    Average, Measure, Metric, MetricError, MetricSummary, Scored, Task, most_likely_class,
};
pub use model::{
    Arithmetic, Baseline, Calendar, CalendarPart, Calibration, ColumnDrift, Derivation, Derived,
    Gate, GrossChange, Importance, LinearLeaf, Lookup, Model, ModelError, Monotonicity, NewValues,
    Node, Operation, Roles, Rule, Side, Statistics, Target, Transform, Tree,
};
pub use objective::{
    Alias, Batch, ByOutput, Description, FirstRound, ForeignObjective, Hessians, Intercept,
    Library, Loss, Objective, Offsets, Outputs, Rescaling,
};
#[cfg(feature = "train")]
pub use params::{
    BaseScore, CategoryEncoding, ClassWeight, Expressions, Fallback, Fallbacks, FeatureNames,
    FeatureWeights, GrowPolicy, Interactions, LearningRates, Member, Members, Monotones,
    MultiStrategy, ParamError, ParamKind, Parameter, Params, Preset, Quantiles, Sampling, Settings,
    Ungrouped, UnknownCategories,
};
pub use score::{PredictError, PredictOptions, Value};
#[cfg(feature = "train")]
pub use train::{
    ClassMargins, Curve, Dataset, EarlyStopping, MAX_OUTPUTS, Margins, Trainer, train,
};
pub use {exact, ghist};
