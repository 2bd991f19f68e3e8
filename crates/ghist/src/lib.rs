//! Column views, exact cuts and the bin index for histogram tree learners.
//!
//! 1. [`Features`] borrows the caller's numbers, dense or sparse, and a [`Schema`] says what they mean.
//!    A [`Column`] may be strided and have nulls, so ndarray, Arrow and polars data is not copied.
//! 2. `Cuts` map each feature's values to bins. They are exact order statistics, so neither the order
//!    of the rows nor their division into shards changes them.
//! 3. A `BinIndex` stores every row's bins in the `Layout` that the cuts imply.
//!
//! The last two need the default `index` feature. The `bin_table` example shows all three steps.

#![forbid(unsafe_code)]

#[cfg(feature = "index")]
mod bucketiser;
#[cfg(feature = "index")]
mod cuts;
mod distribution;
mod fields;
pub mod float32;
#[cfg(feature = "index")]
mod index;
#[cfg(feature = "index")]
mod key;
#[cfg(feature = "index")]
mod layout;
mod notation;
mod per_feature;
mod schema;
mod seen;
#[cfg(feature = "index")]
mod tile;
mod view;
mod vocabulary;

pub use distribution::{Distribution, Groups};
pub use fields::Fields;
pub use notation::{Anchors, IntegerType, Notation, Originals, Scalar};
pub use per_feature::PerFeature;
pub use schema::{Absent, Categories, Field, Kind, Schema};
pub use seen::Seen;
pub use view::{Column, Csr, CsrBuf, Element, Features, ViewError};
pub use vocabulary::{Tokenizer, Vocabulary};
#[cfg(feature = "index")]
pub use {
    cuts::{CutError, Cuts, FeatureCuts, MISSING_BIN, Probe, ProbeCounts, Survey},
    index::{
        Access, BinIndex, BinRecords, BundlePlane, ColumnBins, Digit, JointPanel, JointRecords,
        Pager, SlabBins, SparseRows,
    },
    layout::{Lane, Layout, Panel, Slab, Storage},
};
