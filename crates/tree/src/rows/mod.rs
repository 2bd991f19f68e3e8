//! The seam between the grower and the rows.
//!
//! The grower never sees a row. It sends requests that are plain data, and gets summaries that merge
//! exactly, so one tree results wherever and however the rows are divided.

mod leaves;
mod memory;

use ghist::Layout;
use hist_kernels::{
    Census, Counted, FeatureHistogram, Grid, Peaks, Scratch, Sums, Wide, merge, simd_level,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use memory::{MemoryShard, Workspace};

use crate::{GrowError, NodeId, Rule};

/// An order to hand a node's rows to its children.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The node.
    pub node: NodeId,
    /// Its question.
    pub rule: Rule,
    /// Its left child. The right one has the next number.
    pub left: NodeId,
}

/// Some rows with their bins, gradients and Hessians. For each tree, the grower calls
/// [`begin`](Shard::begin), perhaps [`refine`](Shard::refine), then the next two in turn, and finally
/// [`settle`](Shard::settle).
///
/// A slice of shards is a shard.
pub trait Shard: Send {
    /// Refuses rows that do not suit a grower with this layout.
    ///
    /// # Errors
    /// If they have another, or lack gradients or Hessians.
    fn check(&self, _layout: &Layout) -> Result<(), GrowError> {
        Ok(())
    }

    /// The peaks of the gradients and Hessians, or `None` if the grower's caller vouches for them. That
    /// saves a pass where they were taken along with the gradients.
    fn peaks(&self) -> Option<Peaks> {
        None
    }

    /// Puts the rows in the root and rounds them to the coarse grid. It may be called again, with
    /// another grid. The histograms need only hold the `features` that are flagged, if there are flags.
    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census;

    /// Rounds the rows to the fine grid instead, and returns their sums.
    fn refine(&mut self, fine: Grid) -> Wide;

    /// The histograms of some nodes that have not been split. After `refine`, `S` is never narrow.
    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S>;

    /// Carries out routes, and returns how many rows each child got. The counts only save time, so a
    /// shard that is slow to reach may give none, and do the work along with its next request.
    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>>;

    /// Carries out the last routes of a tree of `nodes` nodes, whose children are leaves, and returns
    /// each leaf's sums on the fine grid.
    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted>;

    /// The most bytes of histograms to ask for at once, unless a single one has more.
    fn batch_bytes(&self) -> usize {
        usize::MAX
    }

    /// Whether a request has failed, and was answered with zeros. The grower then cuts the tree short,
    /// and its caller must throw it away.
    fn has_failed(&self) -> bool {
        false
    }
}

/// Histograms that are fetched slab by slab, from any thread. Rows in memory are summed only then, so
/// the grower subtracts and searches each slab while it is in cache.
pub trait Histograms<S>: Sync {
    /// Overwrites `out` with one slab of the node at `position` in the request. For a sparse slab, `out`
    /// may end after any panel.
    fn fill(&self, position: usize, slab: usize, scratch: &Scratch, out: &mut [S]);
}

impl<S: Sums, H: Histograms<S>> Histograms<S> for Vec<H> {
    fn fill(&self, position: usize, slab: usize, scratch: &Scratch, out: &mut [S]) {
        let Some((first, others)) = self.split_first() else { return out.fill(S::default()) };
        first.fill(position, slab, scratch, out);
        for other in others {
            scratch.with(out.len(), |part| {
                other.fill(position, slab, scratch, part);
                merge(simd_level(), out, part);
            });
        }
    }
}

impl<T: Shard> Shard for [T] {
    fn check(&self, layout: &Layout) -> Result<(), GrowError> {
        self.iter().try_for_each(|shard| shard.check(layout))
    }

    fn peaks(&self) -> Option<Peaks> {
        self.iter().try_fold(Peaks::default(), |all, shard| Some(all.merge(shard.peaks()?)))
    }

    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census {
        let censuses = self.par_iter_mut().map(|shard| shard.begin(coarse, features));
        censuses.reduce(Census::default, Census::merge)
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        self.par_iter_mut().map(|shard| shard.refine(fine)).reduce(Wide::default, |a, b| a + b)
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        self.iter_mut().map(|shard| shard.histograms(nodes)).collect::<Vec<_>>()
    }

    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>> {
        let add = |a: Option<Vec<[u64; 2]>>, b: Option<Vec<[u64; 2]>>| {
            Some(a?.into_iter().zip(b?).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]).collect())
        };
        self.par_iter_mut().map(|shard| shard.split(routes)).reduce_with(add)?
    }

    fn batch_bytes(&self) -> usize {
        self.iter().map(T::batch_bytes).min().unwrap_or(usize::MAX)
    }

    fn has_failed(&self) -> bool {
        self.iter().any(T::has_failed)
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        let sums = self.par_iter_mut().map(|shard| shard.settle(routes, nodes, fine));
        sums.reduce_with(merged).unwrap_or_else(|| FeatureHistogram::new(nodes))
    }
}

fn merged<S: Sums>(mut a: FeatureHistogram<S>, b: FeatureHistogram<S>) -> FeatureHistogram<S> {
    merge(simd_level(), &mut a, &b);
    a
}
