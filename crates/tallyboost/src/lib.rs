//! Fast, reproducible gradient-boosted trees, from table to model.
//!
//! A [`Recipe`] says what to learn from a [`Table`]. A [`Job`] applies it, and then trains or
//! cross-validates. [`predict`], [`evaluate`] and an [`Explainer`] apply the [`Model`] to other
//! tables, and a [`Predictor`] to one row at a time. [`load`] and [`save`] also know the formats of
//! other libraries.
//!
//! ```
//! use std::ops::ControlFlow;
//! use tallyboost::{Job, ReadOptions, Recipe, Table, Threads};
//!
//! let table = Table::read("../../examples/penguins.csv", &ReadOptions::default())?;
//! let mut recipe = Recipe::new("species");
//! recipe.holdout = Some(0.2);
//! recipe.settings.set("rounds", 30)?;
//!
//! let trained = Threads::new(2)?.run(|| {
//!     Job::new(table.clone(), &recipe)?.train(|_| ControlFlow::Continue(()))
//! })?;
//! let holdout = &trained.evaluations[1];
//! assert!(holdout.get("accuracy").is_some_and(|accuracy| accuracy > 0.9));
//!
//! let probabilities = tallyboost::predict(&trained.model, &table, &Default::default())?;
//! assert_eq!(probabilities.values.len(), 3 * table.rows());
//! # Ok::<(), tallyboost::Error>(())
//! ```
//!
//! Work runs in the [`Threads`] that call it, or else in rayon's global pool. Nothing is printed:
//! warnings are values. [`Table::from_columns`] borrows a matrix in memory, and a [`Dataset`] bins
//! a table once for many jobs. [`Job::streaming`] trains on more rows than memory holds, and
//! [`shards`] on the rows of many machines.

mod apply;
mod auto;
mod error;
mod input;
mod job;
mod prepare;
mod recipe;
mod runtime;
pub mod shards;
mod source;
mod warning;

pub use apply::card::model_card;
pub use apply::constraints::check_constraints;
pub use apply::evaluate::{
    Evaluation, EvaluationOptions, Score, ScoreError, evaluate, metrics_named,
};
pub use apply::explain::{Explainer, ExplainerOptions};
pub use apply::formats::{Loaded, ModelFormat, load, save, save_for};
pub use apply::predict::{Predictions, ScoringOptions, columns_to_read, predict};
pub use apply::predictor::Predictor;
pub use apply::stages::Stages;
pub use apply::stream::predict_stream;
pub use auto::{Search, Trial};
pub use error::{Error, Result};
pub use gbm::{Metric, Model, Objective, Params, Preset, Settings};
pub use input::batches::{Batches, Files};
pub use job::Job;
pub use job::cv::{CrossValidation, FoldScores, MeanCurve};
pub use job::dataset::Dataset;
pub use job::folds::ListedFold;
pub use job::out_of_fold::OutOfFold;
pub use job::train::{Kept, Progress, Trained};
pub use prepare::reason::ObjectiveReason;
pub use recipe::{ColumnSpec, Recipe};
pub use report::{ConstraintCheck, Report};
pub use runtime::allocator::Allocator;
pub use runtime::device::Device;
pub use runtime::interrupt::Interrupt;
pub use runtime::memory::require_room_for;
pub use runtime::monitor::{Activity, Monitor};
pub use runtime::threads::Threads;
pub use shards::spill::StorageOptions;
pub use tables::{ReadOptions, Reader, Table, Writer};
pub use warning::Warning;
pub use {exact, gbm, ghist, interop, messages, report, tables};

/// The manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/explanations.md")]
#[doc = include_str!("../../../docs/interchange.md")]
#[doc = include_str!("../../../docs/layers.md")]
#[doc = include_str!("../../../docs/scoring.md")]
struct Manual;
