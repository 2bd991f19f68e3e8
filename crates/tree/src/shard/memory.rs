//! A shard whose rows are in this process's memory.

use exact::{Level, simd_level};
use ghist::BinIndex;
use hist_kernels::{
    Census, Counted, FeatureHistogram, Grid, Narrow, RowValue, Rows, Scratch, Sums, Sweep, Wide,
    total,
};
use rayon::prelude::*;

use super::settle::Settlement;
use super::{Histograms, Route, Shard};
use crate::NodeId;
use crate::partition::{Partition, Sieve, mask_dense};

/// Rows per task in the passes that stream over rows: some tens of microseconds of work.
pub(super) const TASK_ROWS: usize = 1 << 14;

/// The per-row memory of a [`MemoryShard`], kept from tree to tree.
#[derive(Debug, Default)]
pub struct Workspace {
    coarse: Rounded<Narrow>,
    fine: Rounded<Wide>,
    refined: bool,
    partition: Partition,
    /// The rows that a negative Hessian dropped. They follow the splits, but count for nothing.
    passengers: Partition,
    /// Per node, whether its rows have gone to its children.
    is_split: Vec<bool>,
    row_nodes: Vec<u32>,
}

impl Workspace {
    /// The node that each row, dropped or not, ended in. [`Tree::landings`](crate::Tree::landings)
    /// turns it into a leaf.
    pub fn row_nodes(&self) -> &[u32] {
        &self.row_nodes
    }
}

/// Rounded values by row, and those of the requested nodes in node order.
#[derive(Debug, Default)]
struct Rounded<V> {
    by_row: Vec<V>,
    gathered: Vec<V>,
}

/// One tree's view of rows in memory. It works in the current rayon pool.
#[derive(Debug)]
pub struct MemoryShard<'a> {
    level: Level,
    index: &'a BinIndex,
    grads: &'a [f64],
    hessians: &'a [f64],
    work: &'a mut Workspace,
}

impl<'a> MemoryShard<'a> {
    /// A shard of the rows of `index`. A negative Hessian drops its row from the tree.
    ///
    /// # Panics
    /// If there is not one gradient and Hessian per row.
    pub fn new(
        index: &'a BinIndex,
        grads: &'a [f64],
        hessians: &'a [f64],
        work: &'a mut Workspace,
    ) -> Self {
        assert!(grads.len() == index.rows() && hessians.len() == index.rows(), "one value per row");
        Self { level: simd_level(), index, grads, hessians, work }
    }

    /// Uses this instruction set in place of [`simd_level`]. The results are the same.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

impl Shard for MemoryShard<'_> {
    fn begin(&mut self, coarse: Grid) -> Census {
        let Self { level, grads, hessians, ref mut work, .. } = *self;
        let parts = work.coarse.parts(grads, hessians);
        let round = |(out, (grads, hessians))| coarse.round_narrow(level, grads, hessians, out);
        let census = parts.map(round).reduce(Census::default, Census::merge);

        work.refined = false;
        work.is_split.clear();
        work.partition.reset(grads.len());
        if census.total().count() < grads.len() as f64 {
            work.partition.separate(level, &mut work.passengers, |rows, mask| {
                mask_dense(level, hessians, rows, mask, |hess| hess >= 0.0);
            });
        } else {
            work.passengers.reset(0);
        }
        census
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        let level = self.level;
        self.work.refined = true;
        let round = |(out, (grads, hessians)): (&mut [Wide], _)| {
            fine.round_wide(level, grads, hessians, out);
            total(level, out)
        };
        self.work
            .fine
            .parts(self.grads, self.hessians)
            .map(round)
            .reduce(Wide::default, |a, b| a + b)
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        let Workspace { coarse, fine, refined, partition, .. } = &mut *self.work;
        let rows: Vec<_> = nodes.iter().map(|&node| partition.rows(node)).collect();
        match refined {
            false => Sweeps::Coarse(coarse.sweeps(self.level, self.index, &rows)),
            true => Sweeps::Fine(fine.sweeps(self.level, self.index, &rows)),
        }
    }

    fn split(&mut self, routes: &[Route]) -> Vec<[u64; 2]> {
        let Workspace { partition, passengers, is_split, .. } = &mut *self.work;
        let sieves: Vec<_> =
            routes.iter().map(|route| Sieve::new(self.index, &route.rule)).collect();
        let splits: Vec<_> =
            routes.iter().zip(&sieves).map(|(r, sieve)| (r.node, r.left, sieve)).collect();
        partition.split(self.level, &splits);
        if !passengers.rows(NodeId::ROOT).is_empty() {
            passengers.split(self.level, &splits);
        }
        for route in routes {
            is_split.resize(is_split.len().max(route.node.index() + 1), false);
            is_split[route.node.index()] = true;
        }
        routes
            .iter()
            .map(|route| route.left.pair().map(|child| partition.rows(child).len() as u64))
            .collect()
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        let Workspace { partition, passengers, is_split, row_nodes, .. } = &mut *self.work;
        is_split.resize(nodes, false);
        row_nodes.resize(self.index.rows(), 0);
        let settlement = Settlement::new(self.level, self.index, routes, is_split);
        settlement.run([partition, passengers], fine, (self.grads, self.hessians), row_nodes)
    }
}

impl<V: RowValue + Default> Rounded<V> {
    /// Makes room for the rows, and pairs each task's part of it with its gradients and Hessians.
    fn parts<'a>(
        &'a mut self,
        grads: &'a [f64],
        hessians: &'a [f64],
    ) -> impl ParallelIterator<Item = (&'a mut [V], (&'a [f64], &'a [f64]))> {
        self.by_row.resize(grads.len(), V::default());
        let values = grads.par_chunks(TASK_ROWS).zip(hessians.par_chunks(TASK_ROWS));
        self.by_row.par_chunks_mut(TASK_ROWS).zip(values)
    }

    /// Gathers each node's values once, for the sweeps of all its slabs.
    fn sweeps<'a>(
        &'a mut self,
        level: Level,
        index: &'a BinIndex,
        nodes: &[Rows<'a>],
    ) -> Vec<Sweep<'a, V>> {
        let listed = || nodes.iter().filter(|rows| matches!(rows, Rows::List(_)));
        let needed = listed().map(Rows::len).sum();
        if self.gathered.len() < needed {
            self.gathered.resize(needed, V::default());
        }
        let (mut tasks, mut free) = (Vec::new(), &mut self.gathered[..]);
        for rows in listed() {
            let out = free.split_off_mut(..rows.len()).expect("there is room for every node");
            let part = |(i, out)| (rows.part(i * TASK_ROWS..(i + 1) * TASK_ROWS), out);
            tasks.extend(out.chunks_mut(TASK_ROWS).enumerate().map(part));
        }
        let together = if needed <= TASK_ROWS { usize::MAX } else { 1 };
        tasks
            .into_par_iter()
            .with_min_len(together)
            .for_each(|(rows, out)| rows.gather(&self.by_row, out));

        let mut gathered = &self.gathered[..];
        let sweep = |&rows: &Rows<'a>| {
            let values = match rows {
                Rows::Run { first, len } => &self.by_row[first..first + len],
                Rows::List(rows) => {
                    gathered.split_off(..rows.len()).expect("every node was gathered")
                }
            };
            Sweep { level, index, rows, values }
        };
        nodes.iter().map(sweep).collect()
    }
}

enum Sweeps<'a> {
    Coarse(Vec<Sweep<'a, Narrow>>),
    Fine(Vec<Sweep<'a, Wide>>),
}

impl<S: Sums> Histograms<S> for Sweeps<'_> {
    fn fill(&self, position: usize, slab: usize, scratch: &Scratch, out: &mut [S]) {
        match self {
            Self::Coarse(sweeps) => sweeps[position].fill(slab, scratch, out),
            Self::Fine(sweeps) => sweeps[position].fill(slab, scratch, out),
        }
    }
}
