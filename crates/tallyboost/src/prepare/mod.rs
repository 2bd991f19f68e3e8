//! Decides what a recipe means for some rows.

pub(crate) mod infer;
pub(crate) mod plan;
pub(crate) mod reason;
pub(crate) mod resume;
pub(crate) mod target;
