//! Rows with their labels: as callers give them, as shards keep them, and how they are split.

mod error;
mod examples;
mod fold;
mod key_counts;
mod meta;
mod shard;
mod splitter;

pub use error::{Input, TrainError};
pub use examples::Examples;
pub use fold::{Fold, FoldRole};
pub use key_counts::{KeyCounts, KeyProbe};
pub use meta::MetaInfo;
pub use shard::{DataSummary, Scope};
pub use splitter::{SplitBy, SplitRows, Splitter};
pub(crate) use {error::ensure, examples::prepare, shard::ShardData};

/// Rows per task in the lighter passes.
pub(crate) const TASK_ROWS: usize = 1 << 14;

/// The keys that keep the kinds of random draws apart.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Purpose {
    Rows = 0,
    Columns = 1,
    Direction = 2,
    TargetStatistics = 3,
    Splits = u64::from_be_bytes(*b"splitrow"),
}

impl Purpose {
    pub fn draws(self, seed: u64) -> exact::Draws {
        exact::Draws::new(seed).key(self as u64)
    }
}
