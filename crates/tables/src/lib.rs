//! Reads CSV, JSON Lines, Parquet, Arrow and libsvm files, and folders of them, into typed columns.
//!
//! A [`Table`] holds a file's columns as they were written. [`Table::infer`] chooses a
//! [`ghist::Schema`] for training, and [`Table::encode`] turns any table into numbers under a schema.
//! Labels, weights and the like come from a [`Column`], and results leave through a [`Writer`].
//!
//! ```
//! use tables::{InferOptions, ReadOptions, Reader};
//!
//! let csv = "size;town;sold\n1,5;Oslo;yes\n2,25;Bergen;no\n";
//! let table = Reader::new("homes.csv", csv.as_bytes(), &ReadOptions::default())?.read_all()?;
//! let mut options = InferOptions::default();
//! options.exclude.push("sold".into());
//! let (schema, _warnings) = table.infer(&options)?;
//! let (encoded, _warnings) = table.encode(&schema)?;
//!
//! let mut sizes = [0.0; 2];
//! encoded.features().read(0, 0, &mut sizes);
//! assert_eq!(sizes, [1.5, 2.25]);
//! assert_eq!(table.column("sold")?.classes()?.codes, [1, 0]);
//! # Ok::<(), tables::Error>(())
//! ```
//!
//! Work runs in the caller's rayon pool. Nothing is printed: warnings are values.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(feature = "files"),
    allow(dead_code, unused_imports, reason = "only files need some parts")
)]

mod arrays;
mod cells;
mod column;
mod encode;
mod error;
mod frame;
mod index;
mod infer;
mod matrix;
mod names;
mod numerals;
mod options;
mod origin;
mod parse;
mod period;
#[cfg(feature = "files")]
mod read;
mod table;
mod text;
mod warning;
#[cfg(feature = "files")]
mod write;

/// The Arrow that [`Table::from_arrow`], [`Table::from_columns`], [`Column::array`] and [`Output::new`]
/// speak. Name its types through this path, since a later release may move to a later Arrow.
pub use arrow_array;
pub use column::{Classes, Column, Content};
pub use encode::row::{EncodedRow, RowValue};
pub use encode::{Encoded, Encoder};
pub use error::{Error, Location, Position, Result};
pub use infer::{Census, Facts, Levels, Profile};
pub use matrix::Matrix;
pub use options::{Columns, DateOrder, Decimal, Format, InferOptions, LibsvmLabels, ReadOptions};
pub use period::plain_values;
#[cfg(feature = "files")]
pub use read::{Folder, Reader, without_decoder_panics};
pub use table::Table;
pub use warning::{Warning, Warnings};
#[cfg(feature = "files")]
pub use write::{Output, Writer};

/// Sizes past which input is refused, or sampled.
pub mod limits {
    /// The most columns in a CSV, Parquet or Arrow table.
    pub const COLUMNS: usize = 1 << 20;
    /// The most rows in one table. A stream of batches may have more.
    pub const ROWS: usize = u32::MAX as usize;
    /// The most bytes in one row of a text file.
    pub const LINE_BYTES: usize = 64 << 20;
    /// The most levels of a column in a Parquet file. A plain column has one, and a list three.
    pub const NESTING: usize = 128;
    /// The highest feature index in a libsvm file. A schema has a field for every index up to the highest.
    pub const SPARSE_INDEX: u32 = 1 << 22;
    /// The most distinct labels in a column of classes.
    pub const CLASSES: usize = ghist::Categories::MAX;
    /// The most tokens in the vocabulary of a column of free text. Rarer ones are left out.
    pub const TOKENS: usize = 20_000;
    /// About the most bytes of that column that the vocabulary is chosen from.
    pub const TEXT_SAMPLE_BYTES: usize = 4 << 20;
}
