//! Tables as a model's inputs: read in batches, checked and encoded.

pub(crate) mod batches;
pub(crate) mod rows;
