//! Reading, converting, printing and selecting the values of Arrow arrays.
//!
//! Arrow's own kernels hold a loop for every pair of types, and compiling them takes longer than
//! compiling the learner. Here every type is read as a [`Value`], so each rule is written once.

mod cast;
mod print;
mod select;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use cast::cast;
pub(crate) use select::{filter, select};
pub(crate) use value::{Value, Values, per_second};
