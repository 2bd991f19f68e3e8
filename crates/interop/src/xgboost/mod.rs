//! XGBoost's JSON and UBJSON models.

mod cats;
mod document;
mod estimator;
mod objective;
mod read;
mod syntax;
mod ubjson;
mod write;

pub(crate) use read::{read_json, read_ubjson};
pub(crate) use write::write;

/// The first release that sorts each row's quantiles.
const SORTS_QUANTILES: [u32; 3] = [3, 4, 0];
pub use ubjson::to_ubjson;
