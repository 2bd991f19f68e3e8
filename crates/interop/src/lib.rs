//! Other libraries' model files, to and from [`gbm::Model`].
//!
//! [`import`] turns a source's own rules for comparing, missing values and categories into those of
//! the one model type, so the scorer knows nothing of formats.

#![forbid(unsafe_code)]

mod import;
mod lightgbm;
mod note;
mod xgboost;

pub use import::{ImportError, Imported, Source, import};
pub use note::{Note, Topic};
