//! Several shards as one set of rows.

use exact::simd_level;
use ghist::{Layout, PerFeature};
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide, merge};
use rayon::prelude::*;

use super::{CellType, Histograms, NodeSplit, TreeRows};
use crate::NodeId;
use crate::error::check_answer;

/// The shards work side by side. Only their merged histograms can be searched, so the host does that.
impl<T: TreeRows<Error: Send> + Send> TreeRows for [T] {
    type Error = T::Error;

    fn check(&self, layout: &Layout) -> Result<(), T::Error> {
        self.iter().try_for_each(|shard| shard.check(layout))
    }

    fn max_abs(&mut self) -> Result<MaxAbs, T::Error> {
        Ok(ask_all(self, T::max_abs)?.into_iter().fold(MaxAbs::default(), MaxAbs::merge))
    }

    fn begin(
        &mut self,
        coarse: Grid,
        features: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, T::Error> {
        let stats = ask_all(self, |shard| shard.begin(coarse, features))?;
        Ok(stats.into_iter().fold(RoundingStats::default(), RoundingStats::merge))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, T::Error> {
        let sums = ask_all(self, |shard| shard.refine(fine))?;
        Ok(sums.into_iter().fold(Wide::default(), |total, sums| total + sums))
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cell_type: CellType,
    ) -> Result<Histograms<'_>, T::Error> {
        self.iter_mut().map(|shard| shard.histograms(nodes, cell_type)).collect()
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, T::Error> {
        let mut totals = vec![[0; 2]; splits.len()];
        for counts in ask_all(self, |shard| shard.partition(splits))? {
            let Some(counts) = counts else { return Ok(None) };
            check_answer(counts.len() == totals.len(), "partition")?;
            let pairs = totals.as_flattened_mut().iter_mut().zip(counts.as_flattened());
            pairs.for_each(|(total, count)| *total += count);
        }
        Ok(Some(totals))
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, T::Error> {
        let mut totals = vec![Counted::default(); nodes];
        for sums in ask_all(self, |shard| shard.sum_leaves(last_splits, nodes, fine))? {
            check_answer(sums.len() == nodes, "sum_leaves")?;
            merge(simd_level(), &mut totals, &sums);
        }
        Ok(totals)
    }

    fn batch_bytes(&self) -> usize {
        self.iter().map(T::batch_bytes).min().unwrap_or(usize::MAX)
    }
}

fn ask_all<T: Send, A: Send, E: Send>(
    shards: &mut [T],
    request: impl Fn(&mut T) -> Result<A, E> + Send + Sync,
) -> Result<Vec<A>, E> {
    let answers: Vec<_> = shards.par_iter_mut().map(request).collect();
    answers.into_iter().collect()
}
