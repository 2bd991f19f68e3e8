//! The search for splits on the host, with the histograms that it keeps for subtraction.
//!
//! The unit of work is one slab of one pair of siblings: sum the smaller sibling's rows, search them,
//! take them from the parent, and search the rest, all while the slab is in cache.

use exact::{SimdLevel, simd_level};
use ghist::{Layout, Storage};
use hist_kernels::{AlignedBuffer, Scratch, Sums, subtract, tasks};

use crate::rows::with_cell_type;
use crate::split::{NodeSearch, SearchResult};
use crate::{Candidate, CellType, Histograms, NodeId, SearchNode, SplitRequest, TreeRows};

/// A batch with fewer cell updates than this, some microseconds, stays on one thread.
const MIN_PARALLEL_WORK: usize = 1 << 14;
/// What clearing, flushing and searching a cell costs, in cell updates.
const WORK_PER_CELL: usize = 4;

/// The default [`TreeRows::best_splits`]. A grower owns one, and lends it to each request.
#[derive(Debug)]
pub struct HostSearch {
    pub(super) level: SimdLevel,
    scratch: Scratch,
    pool: HistogramPool,
    /// Per node of the present tree, what its children inherit.
    searched: Vec<Searched>,
}

#[derive(Debug)]
struct Searched {
    histogram: Option<AlignedBuffer>,
    /// Beyond this many cells of the sparse slab, no node below it can split.
    sparse_cells: usize,
}

impl Default for Searched {
    fn default() -> Self {
        Self { histogram: None, sparse_cells: usize::MAX }
    }
}

/// A node to sum from its rows, and its sibling if that comes by subtraction.
struct SumPlan<'a> {
    summed: PlannedNode<'a>,
    /// It starts with the parent's histogram.
    subtracted: Option<PlannedNode<'a>>,
    /// The parent's [`Searched::sparse_cells`].
    sparse_cells: usize,
}

struct PlannedNode<'a> {
    /// In the request.
    position: usize,
    node: &'a SearchNode,
    /// `None` if it is summed only for its sibling's sake.
    search: Option<NodeSearch<'a>>,
    histogram: Option<AlignedBuffer>,
    result: SearchResult,
}

/// One slab of one [`SumPlan`].
struct SlabTask<'a, S> {
    /// In the batch of plans.
    plan: usize,
    slab: usize,
    /// The number of cells to work on, from the first.
    len: usize,
    /// Where the summed node keeps them, if it does.
    cells: Option<&'a mut [S]>,
    search: Option<&'a NodeSearch<'a>>,
    parent_cells: Option<&'a mut [S]>,
    sibling_search: Option<&'a NodeSearch<'a>>,
}

impl HostSearch {
    pub(super) fn new() -> Self {
        Self {
            level: simd_level(),
            scratch: Scratch::default(),
            pool: HistogramPool::default(),
            searched: Vec::new(),
        }
    }

    /// Forgets the last tree, whether or not it was finished.
    pub(super) fn begin_tree(&mut self, layout: &Layout, cell_type: CellType) {
        self.searched.drain(..).for_each(|node| self.pool.give(node.histogram));
        self.pool.reset(layout.cells() * cell_type.bytes());
    }

    /// Answers `request` from the [histograms](TreeRows::histograms) of `rows`.
    ///
    /// # Errors
    /// If the rows fail to give them, or give others.
    pub fn best_splits<R: TreeRows + ?Sized>(
        &mut self,
        request: &SplitRequest<'_>,
        rows: &mut R,
    ) -> Result<Vec<Option<Candidate>>, R::Error> {
        let mut plans = self.plan(request);
        let at_once = rows.batch_bytes() / self.pool.histogram_bytes.max(1);
        for batch in plans.chunks_mut(at_once.max(1)) {
            let nodes: Vec<_> = batch.iter().map(|plan| plan.summed.node.id).collect();
            let histograms = rows.histograms(&nodes, request.cell_type)?;
            histograms.check(request.cell_type, nodes.len() * request.layout.cells())?;
            self.search(request, batch, &histograms);
        }
        Ok(self.collect(plans, request.nodes.len()))
    }

    /// Decides how each node gets its histogram: the larger sibling by subtraction, if the parent's was
    /// kept, and any other from its rows.
    fn plan<'a>(&mut self, request: &'a SplitRequest<'_>) -> Vec<SumPlan<'a>> {
        for &node in &request.released {
            let histogram = self.take_searched(node).histogram;
            self.pool.give(histogram);
        }
        let level = self.level;
        let planned = |position: usize| {
            let node = &request.nodes[position];
            let search = node.splittable.then(|| NodeSearch::new(level, request, node));
            PlannedNode { position, node, search, histogram: None, result: Default::default() }
        };
        let alone = |summed, sparse_cells| SumPlan { summed, subtracted: None, sparse_cells };

        let mut plans = Vec::new();
        for left in (0..request.nodes.len()).step_by(2) {
            let Some(parent) = request.nodes[left].parent else {
                plans.push(alone(planned(left), usize::MAX));
                continue;
            };
            let Searched { histogram, sparse_cells } = self.take_searched(parent);
            let mut siblings = [planned(left), planned(left + 1)];
            siblings.sort_by_key(|sibling| sibling.node.rows);
            if histogram.is_some() && siblings[1].node.splittable {
                let [summed, larger] = siblings;
                let subtracted = Some(PlannedNode { histogram, ..larger });
                plans.push(SumPlan { summed, subtracted, sparse_cells });
            } else {
                self.pool.give(histogram);
                let splittable = siblings.into_iter().filter(|sibling| sibling.node.splittable);
                plans.extend(splittable.map(|summed| alone(summed, sparse_cells)));
            }
        }
        for plan in plans.iter_mut().filter(|plan| plan.summed.node.keep_histogram) {
            plan.summed.histogram = self.pool.take(request.params.histogram_bytes);
        }
        plans
    }

    /// Fills in the histograms and results of a batch of plans.
    fn search(
        &self,
        request: &SplitRequest<'_>,
        batch: &mut [SumPlan<'_>],
        histograms: &Histograms<'_>,
    ) {
        let layout = request.layout;
        let work = |plan: &SumPlan<'_>| {
            plan.summed.node.rows as usize * layout.features() + WORK_PER_CELL * layout.cells()
        };
        let parallel = batch.iter().map(work).sum::<usize>() >= MIN_PARALLEL_WORK;
        let results: Vec<_> = with_cell_type!(request.cell_type, S => {
            let tasks = slab_tasks::<S>(layout, batch);
            let run = |task: SlabTask<'_, S>| (task.plan, self.run(task, layout, histograms));
            match parallel {
                true => tasks::map(tasks, run),
                false => tasks.into_iter().map(run).collect(),
            }
        });
        for (plan, [of_summed, of_subtracted]) in results {
            batch[plan].summed.result.merge(of_summed);
            if let Some(subtracted) = &mut batch[plan].subtracted {
                subtracted.result.merge(of_subtracted);
            }
        }
    }

    /// Sums, subtracts and searches one slab. The results are the summed node's and its sibling's.
    fn run<S: Sums>(
        &self,
        task: SlabTask<'_, S>,
        layout: &Layout,
        histograms: &Histograms<'_>,
    ) -> [SearchResult; 2] {
        let SlabTask { plan, slab, len, cells, search, parent_cells, sibling_search } = task;
        let best_in = |search: Option<&NodeSearch<'_>>, cells: &[S]| {
            search.map(|search| search.best_in(&layout.slabs()[slab], cells)).unwrap_or_default()
        };
        let visit = |cells: &mut [S]| {
            histograms.fill(layout, plan, slab, &self.scratch, cells);
            let of_summed = best_in(search, cells);
            let of_subtracted = parent_cells.map(|parent| {
                subtract(self.level, &mut parent[..len], cells);
                best_in(sibling_search, &parent[..len])
            });
            [of_summed, of_subtracted.unwrap_or_default()]
        };
        match cells {
            Some(cells) => visit(&mut cells[..len]),
            None => self.scratch.with(len, visit),
        }
    }

    /// Keeps what the nodes' children will inherit, and returns the candidates in the request's order.
    fn collect(&mut self, plans: Vec<SumPlan<'_>>, nodes: usize) -> Vec<Option<Candidate>> {
        let mut candidates = vec![None; nodes];
        let planned = plans.into_iter().flat_map(|plan| [Some(plan.summed), plan.subtracted]);
        for PlannedNode { position, node, histogram, result, .. } in planned.flatten() {
            let id = node.id.index();
            self.searched.resize_with(self.searched.len().max(id + 1), Searched::default);
            self.searched[id] = Searched { histogram, sparse_cells: result.sparse_cells };
            candidates[position] = result.best;
        }
        candidates
    }

    fn take_searched(&mut self, node: NodeId) -> Searched {
        self.searched.get_mut(node.index()).map(std::mem::take).unwrap_or_default()
    }
}

/// Cuts a batch of plans into tasks. All nodes visit one slab before any visits the next, so they share
/// its cache lines.
fn slab_tasks<'a, S: Sums>(layout: &Layout, batch: &'a mut [SumPlan<'_>]) -> Vec<SlabTask<'a, S>> {
    let cells_of = |histogram: &'a mut Option<AlignedBuffer>| {
        histogram.as_mut().map(|buffer| buffer.values_mut::<S>(layout.cells()))
    };
    let mut tasks = Vec::with_capacity(batch.len() * layout.slabs().len());
    for (plan, SumPlan { summed, subtracted, sparse_cells }) in batch.iter_mut().enumerate() {
        let (mut own, search) = (cells_of(&mut summed.histogram), summed.search.as_ref());
        let (mut parent, sibling_search) = match subtracted {
            Some(sibling) => (cells_of(&mut sibling.histogram), sibling.search.as_ref()),
            None => (None, None),
        };
        for (slab, of) in layout.slabs().iter().enumerate() {
            let next_slab = |rest: &mut &'a mut [S]| rest.split_off_mut(..of.cells.len());
            let cells = own.as_mut().and_then(next_slab);
            let parent_cells = parent.as_mut().and_then(next_slab);
            let len = match of.storage {
                Storage::Sparse => of.cells.len().min(*sparse_cells),
                _ => of.cells.len(),
            };
            tasks.push(SlabTask { plan, slab, len, cells, search, parent_cells, sibling_search });
        }
    }
    tasks.sort_by_key(|task| task.slab);
    tasks.retain(|task| task.len > 0);
    tasks
}

/// Spare histograms of one size.
#[derive(Debug, Default)]
struct HistogramPool {
    histogram_bytes: usize,
    spare: Vec<AlignedBuffer>,
    /// How many there are, spare or lent.
    count: usize,
}

impl HistogramPool {
    /// Starts again with histograms of this size. Those that are still lent are written off.
    fn reset(&mut self, histogram_bytes: usize) {
        if histogram_bytes != self.histogram_bytes {
            self.spare.clear();
        }
        self.histogram_bytes = histogram_bytes;
        self.count = self.spare.len();
    }

    /// A histogram with arbitrary contents, unless all together would then exceed `most_bytes`.
    fn take(&mut self, most_bytes: usize) -> Option<AlignedBuffer> {
        let fits = (self.count + 1) * self.histogram_bytes <= most_bytes;
        self.spare.pop().or_else(|| {
            self.count += usize::from(fits);
            fits.then(|| AlignedBuffer::zeroed(self.histogram_bytes))
        })
    }

    fn give(&mut self, histogram: Option<AlignedBuffer>) {
        self.spare.extend(histogram);
    }
}
