//! Why no tree can be grown, loaded or applied.

use ghist::CutError;
use hist_kernels::NotFinite;

/// Why a [`DecisionTree`](crate::DecisionTree) cannot be fitted, loaded or applied.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Cuts(#[from] CutError),
    #[error(transparent)]
    Grow(#[from] GrowError),
    #[error("there are {labels} labels for {rows} rows")]
    Labels { labels: usize, rows: usize },
    #[error("row {row} has the label {label}, but needs a finite number")]
    Label { row: usize, label: f64 },
    #[error("there are {found} features, but the schema has {expected}")]
    Width { found: usize, expected: usize },
    #[error("the tree is not valid: node {node} {problem}")]
    Node { node: usize, problem: &'static str },
}

/// Why a [`Grower`](crate::Grower) cannot grow a tree.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum GrowError {
    #[error(transparent)]
    NotFinite(#[from] NotFinite),
    #[error("{name} is {value}, but must be {expected}")]
    Param { name: &'static str, value: f64, expected: &'static str },
    #[error("{name} names feature {feature}, which is not {expected}")]
    Feature { name: &'static str, feature: usize, expected: &'static str },
    #[error("the rows were binned with other cuts than those that the grower was made for")]
    Layout,
    #[error("there are {grads} gradients and {hessians} Hessians for {rows} rows")]
    Length { grads: usize, hessians: usize, rows: usize },
    #[error("there are no rows, or all have a negative Hessian, which drops a row")]
    NoRows,
    #[error("the rows' answer to `{request}` has another size or type than was asked for")]
    Answer { request: &'static str },
}

/// Refuses an answer of [`TreeRows`](crate::TreeRows) unless it `fits` the request.
pub(crate) fn check_answer(fits: bool, request: &'static str) -> Result<(), GrowError> {
    if fits { Ok(()) } else { Err(GrowError::Answer { request }) }
}
