//! Other libraries' model files, to and from [`gbm::Model`].
//!
//! [`import()`] turns a source's own rules for comparing, missing values and categories into those of
//! the one model type, so the scorer knows nothing of formats. [`export()`] lists whatever a format
//! cannot hold, and fails rather than write a model that scores the training rows differently.
//!
//! ```
//! use gbm::{Model, PredictOptions, Transform};
//! use ghist::{Features, Schema};
//! use interop::Format;
//!
//! let model = Model::new(Schema::numeric(1), "squared", vec![2.5], Transform::Identity)?;
//! let exported = interop::export(&model, Format::Lightgbm)?;
//! exported.notes.iter().for_each(|note| eprintln!("{note}"));
//!
//! let model = interop::import(&exported.bytes)?.model;
//! assert_eq!(model.predict(&Features::row_major(&[0.0], 1)?, PredictOptions::default())?, [2.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod export;
mod import;
mod json;
mod label;
mod lightgbm;
mod note;
pub mod onednn;
#[cfg(feature = "onnx")]
mod onnx;
mod xgboost;

pub use export::portable::beyond_portable;
pub use export::{ExportError, Exported, Format, ScoringInput, export, export_for};
pub use import::{ImportError, ImportFormat, Imported, import};
pub use note::{Note, Topic};
pub use xgboost::to_ubjson;
