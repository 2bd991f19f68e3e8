//! Exact, vectorised gradient histograms.
//!
//! Gradients and Hessians are rounded once onto a [`Grid`] of whole numbers. From then on addition
//! is exact, so threads, vector widths and shards may add in any order, and a child's histogram is its
//! parent's less its sibling's.
//!
//! | To | Use |
//! |---|---|
//! | sum one feature from plain slices | [`FeatureHistogram::add_rows`] |
//! | sum a whole [`ghist::BinIndex`] from plain slices | [`NodeHistogram::of_rows`] |
//! | sum some rows, at full speed | [`Grid::round_narrow`], then a [`Sweep`] |
//! | combine histograms | [`merge`], [`subtract`], [`total`] |
//!
//! The `two_shards` example builds one histogram from rows in two places.

#![forbid(unsafe_code)]

mod cell;
mod grid;
mod histogram;
mod rows;
mod scratch;
mod sweep;
pub mod tasks;

pub use cell::{Counted, Narrow, NarrowCounted, RowValue, Sums, Wide};
pub use exact::{SimdLevel, simd_level};
pub use grid::{Grid, MaxAbs, NotFinite, RoundingStats};
pub use histogram::{FeatureHistogram, NodeHistogram, merge, subtract, total};
pub use rows::RowSet;
pub use scratch::{AlignedBuffer, Scratch};
pub use sweep::Sweep;
