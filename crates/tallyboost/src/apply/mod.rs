//! All that is done with a finished model.

pub(crate) mod card;
pub(crate) mod constraints;
pub(crate) mod evaluate;
pub(crate) mod explain;
pub(crate) mod formats;
pub(crate) mod predict;
pub(crate) mod predictor;
mod segments;
pub(crate) mod stages;
pub(crate) mod stream;
