//! Benchmarks: what their programs and tests share.

#[cfg(feature = "real")]
pub mod real;
