//! Why no tree can be grown.

use hist_kernels::NotFinite;

/// Why no tree can be grown.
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
    #[error("no row has a Hessian of 0 or more, and a negative one drops its row")]
    NoRows,
}
