//! Benchmarks: what their programs and tests share.

pub mod raw;
#[cfg(feature = "real")]
pub mod real;
