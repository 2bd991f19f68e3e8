//! Tables as a model's inputs: read in batches, checked and encoded.

pub(crate) mod batches;
pub(crate) mod binning;
pub(crate) mod contents;
pub(crate) mod counters;
pub(crate) mod expression;
pub(crate) mod keys;
pub(crate) mod moments;
pub(crate) mod profile;
pub(crate) mod rows;
mod sent_schema;
pub(crate) mod survival;
