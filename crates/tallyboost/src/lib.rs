//! Fast, reproducible gradient-boosted trees, from table to model.
//!
//! A [`Recipe`] says what to learn from a [`Table`]. A [`Job`] applies it, and then trains or
//! cross-validates. [`predict`], [`evaluate`] and an [`Explainer`] apply the [`Model`] to other
//! tables. [`load`] and [`save`] also know the formats of other libraries.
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

mod allocator;
mod aside;
mod auto;
mod batches;
mod calibrate;
mod config;
mod cv;
mod dataset;
mod error;
mod evaluate;
mod explain;
mod formats;
mod inspect;
mod interrupt;
mod job;
mod memory;
mod predict;
mod recipe;
mod report;
mod resume;
mod rows;
mod scale;
mod set;
mod settle;
pub mod shards;
mod sight;
mod spill;
mod split;
mod stopping;
mod stream;
mod target;
mod threads;
mod train;
mod warning;

pub use allocator::Allocator;
pub use auto::{Search, Trial};
pub use batches::{Batches, Files};
pub use cv::{CrossValidation, FoldScores, Folds};
pub use dataset::Dataset;
pub use error::{Error, Result};
pub use evaluate::{Evaluation, Score, evaluate, metrics_named, usual_metrics};
pub use explain::{Explainer, ExplainerOptions};
pub use formats::{Loaded, ModelFormat, load, save};
pub use gbm::{Metric, Model, Objective, Params, Preset, Settings};
pub use inspect::{ConstraintCheck, check_constraints};
pub use interrupt::Interrupt;
pub use job::Job;
pub use memory::require_room_for;
pub use predict::{Predictions, ScoringOptions, columns_to_read, predict};
pub use recipe::Recipe;
pub use report::Report;
pub use spill::StorageOptions;
pub use stream::predict_stream;
pub use tables::{ReadOptions, Reader, Table, Writer};
pub use threads::Threads;
pub use train::{Kept, Progress, Trained};
pub use warning::Warning;
pub use {exact, gbm, ghist, interop, tables};

/// The manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/explanations.md")]
#[doc = include_str!("../../../docs/interchange.md")]
#[doc = include_str!("../../../docs/layers.md")]
#[doc = include_str!("../../../docs/scoring.md")]
struct Manual;
