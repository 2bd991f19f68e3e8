//! The rows that a tree grows on, all on the device. The host waits once for the rounding, once for each
//! level, and once for the leaves.

mod histograms;
mod level;
mod partition;
mod search;

use std::ops::Range;
use std::sync::Arc;

use gbm::TrainError;
use ghist::PerFeature;
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Sums, Wide};
use tree::{
    Candidate, CellType, Histograms, HostSearch, NodeId, NodeSplit, SplitRequest, TreeRows,
};
use wgpu::Buffer;

use crate::bins::Bins;
use crate::error::Result;
use crate::kernels::{Kernel, SUMMED_ROWS};
use crate::stream::{Slot, Stream, bind};
use histograms::HistogramPool;
use partition::Partition;

/// The limbs of a value on the fine grid.
const FINE_LIMBS: usize = 3;
/// The most bytes that a row takes in one of a [`Page`]'s buffers.
pub(crate) const ROW_BYTES: usize = 8 * FINE_LIMBS;

pub(crate) struct Page {
    pub rows: Range<usize>,
    /// The gradients, then the Hessians.
    pub gradients: Buffer,
    /// The node that each row ended in.
    pub row_nodes: Buffer,
    records: Buffer,
    /// The rounded values, limb by limb.
    limbs: Buffer,
    /// The two halves of the partition.
    order: Buffer,
}

pub(crate) struct DeviceRows {
    pub stream: Stream,
    pub pages: Vec<Page>,
    bins: Arc<Bins>,
    /// The coarse grid that the present gradients are rounded to, if they are.
    rounded: Option<(Grid, RoundingStats)>,
    limbs: usize,
    partition: Partition,
    pool: HistogramPool,
}

/// The exponents of some outputs' largest gradients and Hessians.
pub(crate) type Maxima = Slot<[u32; 2]>;

impl DeviceRows {
    pub fn new(stream: Stream, bins: Arc<Bins>) -> Result<Self> {
        let mut pages = Vec::new();
        for page in &bins.pages {
            let buffer = |row_bytes| stream.buffer(row_bytes * page.rows.len());
            pages.push(Page {
                rows: page.rows.clone(),
                gradients: buffer(16)?,
                row_nodes: buffer(4)?,
                records: page.records.clone(),
                limbs: buffer(8)?,
                order: buffer(8)?,
            });
        }
        let pool = HistogramPool::new(&stream, &bins)?;
        let partition = Partition::default();
        Ok(Self { stream, pages, bins, rounded: None, limbs: 1, partition, pool })
    }

    /// Takes gradients and Hessians from the host.
    pub fn upload(&mut self, [grads, hessians]: [&[f64]; 2]) -> Result<()> {
        self.rounded = None;
        self.pages.iter().try_for_each(|Page { rows, gradients, .. }| {
            self.stream.upload(gradients, 0, &grads[rows.clone()])?;
            self.stream.upload(gradients, 8 * rows.len(), &hessians[rows.clone()])
        })
    }

    /// Waits for the `maxima` of new gradients, of which the last are their own. The device rounds them
    /// to their coarse grid meanwhile, which saves a wait. Also gives the rows that are not dropped.
    pub fn settle(&mut self, maxima: &Maxima) -> Result<(Vec<MaxAbs>, u64)> {
        let sums = self.round(None, 1, maxima);
        let answers = self.stream.wait()?;
        let maxima =
            Vec::from_iter(answers.get(maxima).iter().copied().map(MaxAbs::from_exponents));
        let stats = RoundingStats::from_sums(answers.get(&sums)[0]);
        self.rounded = maxima.last().and_then(|own| Some((own.coarse_grid().ok()?, stats)));
        Ok((maxima, stats.total().count() as u64))
    }

    /// Queues the sums of each of the last tree's nodes: gradient, Hessian and count.
    pub fn sum_nodes(&mut self, nodes: usize, grid: Grid) -> Slot<[i64; 3]> {
        let sums = self.stream.slot(nodes);
        for Page { rows, gradients, row_nodes, .. } in &self.pages {
            self.stream.run(
                Kernel::Leaves,
                rows.len().div_ceil(SUMMED_ROWS),
                &[&grid.grad_power(), &grid.hess_power(), &rows.len()],
                bind![sums, *gradients, *row_nodes],
            );
        }
        sums
    }

    pub fn download_row_nodes(&mut self) -> Result<Vec<u32>> {
        let download = |page: &Page| self.stream.download(&page.row_nodes, page.rows.len());
        Ok(self.pages.iter().map(download).collect::<Result<Vec<Vec<u32>>>>()?.concat())
    }

    /// Without a `grid`, the device takes it from the `maxima`.
    fn round(&mut self, grid: Option<Grid>, limbs: usize, maxima: &Maxima) -> Slot<[i64; 8]> {
        (self.rounded, self.limbs) = (None, limbs);
        let (grad, hess) = grid.map_or((0, 0), |it| (it.grad_power(), it.hess_power()));
        let sums = self.stream.slot(1);
        for page in &self.pages {
            self.stream.run(
                Kernel::Round,
                page.rows.len().div_ceil(SUMMED_ROWS),
                &[&grad, &hess, &grid.is_some(), &limbs, &page.rows.len()],
                bind![sums, *maxima, page.gradients, page.limbs],
            );
        }
        sums
    }

    fn round_to(&mut self, grid: Grid, limbs: usize) -> Result<RoundingStats> {
        let unused = self.stream.slot(1);
        let sums = self.round(Some(grid), limbs, &unused);
        Ok(RoundingStats::from_sums(self.stream.wait()?.get(&sums)[0]))
    }
}

pub(crate) fn counted([grad, hess, count]: [i64; 3]) -> Counted {
    Counted::new(Wide { grad: grad as f64, hess: hess as f64 }, count as f64)
}

impl TreeRows for DeviceRows {
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Err(TrainError::Misuse("the updater has the largest gradients already"))
    }

    fn begin(
        &mut self,
        coarse: Grid,
        _: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, TrainError> {
        self.partition = Partition::new(&self.pages);
        self.pool.release_all();
        let stats = match self.rounded {
            Some((grid, stats)) if grid == coarse => stats,
            _ => self.round_to(coarse, 1)?,
        };
        self.rounded = Some((coarse, stats));
        Ok(stats)
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        for page in &mut self.pages {
            if page.limbs.size() < (ROW_BYTES * page.rows.len()) as u64 {
                page.limbs = self.stream.buffer(ROW_BYTES * page.rows.len())?;
            }
        }
        Ok(self.round_to(fine, FINE_LIMBS)?.total().wide())
    }

    fn histograms(&mut self, _: &[NodeId], _: CellType) -> Result<Histograms<'_>, TrainError> {
        Err(TrainError::Misuse("histograms stay on the device"))
    }

    fn best_splits(
        &mut self,
        request: &SplitRequest<'_>,
        _: &mut HostSearch,
    ) -> Result<Vec<Option<Candidate>>, TrainError> {
        Ok(self.search_level(request)?)
    }

    /// The work goes with the next search.
    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        splits.iter().for_each(|split| self.partition.note(split));
        Ok(None)
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        self.partition(last_splits)?;
        self.route(nodes);
        let sums = self.sum_nodes(nodes, fine);
        Ok(self.stream.wait()?.get(&sums).iter().copied().map(counted).collect())
    }
}
