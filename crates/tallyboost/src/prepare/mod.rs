//! Decides what a recipe means for some rows.

pub(crate) mod features;
pub(crate) mod infer;
pub(crate) mod plan;
pub(crate) mod reason;
pub(crate) mod resume;
mod splits;
mod survival;
pub(crate) mod target;
pub(crate) mod vector_leaves;
