//! Gets the histograms of a batch of nodes and finds each node's best split.
//!
//! The unit of work is one slab of one pair of siblings: sum the smaller sibling's rows, search them,
//! take them from the parent, and search the rest, all while the slab is in cache.

use exact::Level;
use ghist::{Layout, Storage};
use hist_kernels::{NodeHistogram, Scratch, Sums, subtract};
use rayon::prelude::*;

use crate::split::{Found, Search};
use crate::{Histograms, NodeId, Shard};

/// A batch with fewer cell updates than this, some tens of microseconds, stays on one thread.
const MIN_PARALLEL_WORK: usize = 1 << 16;
/// What clearing, flushing and searching a cell costs, in cell updates.
const WORK_PER_CELL: usize = 4;

/// Spare histograms, and how many were made in all.
#[derive(Debug, Default)]
pub(super) struct Pool<S> {
    spare: Vec<NodeHistogram<S>>,
    made: usize,
}

impl<S: Sums> Pool<S> {
    /// A histogram with arbitrary contents, unless all together would then exceed `bytes`.
    pub fn take(&mut self, layout: &Layout, bytes: usize) -> Option<NodeHistogram<S>> {
        let fits = (self.made + 1) * layout.cells() * size_of::<S>() <= bytes;
        self.spare.pop().or_else(|| {
            self.made += usize::from(fits);
            fits.then(|| NodeHistogram::new(layout))
        })
    }

    pub fn give(&mut self, histogram: Option<NodeHistogram<S>>) {
        self.spare.extend(histogram);
    }
}

/// A node whose histogram is summed from its rows, and perhaps its sibling.
pub(super) struct Job<'a, S> {
    pub node: NodeId,
    pub rows: u64,
    /// How much of the sparse slab could still be split on in the parent.
    pub sparse_cells: usize,
    /// Where to keep the node's histogram, if it is kept.
    pub histogram: Option<&'a mut NodeHistogram<S>>,
    /// `None` if the node is summed only for its sibling's sake.
    pub search: Option<Search<'a>>,
    /// The parent's histogram, which becomes the sibling's.
    pub sibling: Option<(&'a mut NodeHistogram<S>, Search<'a>)>,
}

struct Task<'a, S> {
    position: usize,
    slab: usize,
    /// The number of cells to work on, from the first.
    len: usize,
    cells: Option<&'a mut [S]>,
    search: Option<&'a Search<'a>>,
    sibling: Option<(&'a mut [S], &'a Search<'a>)>,
}

/// The best split of each job's node and sibling.
pub(super) fn evaluate<S: Sums>(
    level: Level,
    layout: &Layout,
    scratch: &Scratch,
    shard: &mut (impl Shard + ?Sized),
    jobs: &mut [Job<'_, S>],
) -> Vec<[Found; 2]> {
    let nodes: Vec<_> = jobs.iter().map(|job| job.node).collect();
    let work =
        |job: &Job<'_, S>| job.rows as usize * layout.features() + WORK_PER_CELL * layout.cells();
    let parallel = jobs.iter().map(work).sum::<usize>() >= MIN_PARALLEL_WORK;

    let mut tasks = Vec::with_capacity(jobs.len() * layout.slabs().len());
    for (position, job) in jobs.iter_mut().enumerate() {
        let mut own = job.histogram.as_mut().map(|histogram| histogram.slabs_mut(layout));
        let mut parent =
            job.sibling.as_mut().map(|(parent, search)| (parent.slabs_mut(layout), &*search));
        let len = |slab: &ghist::Slab| match slab.storage {
            Storage::Sparse => slab.cells.len().min(job.sparse_cells),
            _ => slab.cells.len(),
        };
        tasks.extend(layout.slabs().iter().map(len).enumerate().map(|(slab, len)| Task {
            position,
            slab,
            len,
            cells: own.as_mut().and_then(Iterator::next),
            search: job.search.as_ref(),
            sibling: parent.as_mut().and_then(|(slabs, search)| Some((slabs.next()?, *search))),
        }));
    }
    // All nodes visit one slab before any visits the next, so they share its cache lines.
    tasks.sort_by_key(|task| task.slab);
    tasks.retain(|task| task.len > 0);

    let source = shard.histograms::<S>(&nodes);
    let run = |Task { position, slab, len, cells, search, sibling }| {
        let of = &layout.slabs()[slab];
        let visit = |cells: &mut [S]| {
            source.fill(position, slab, scratch, cells);
            let own = search.map(|search| search.best_in(of, cells));
            let other = sibling.map(|(parent, search)| {
                subtract(level, &mut parent[..len], cells);
                search.best_in(of, &parent[..len])
            });
            (position, [own, other])
        };
        match cells {
            Some(cells) => visit(&mut cells[..len]),
            None => scratch.with(len, visit),
        }
    };
    let found: Vec<_> = match parallel {
        true => tasks.into_par_iter().with_max_len(1).map(run).collect(),
        false => tasks.into_iter().map(run).collect(),
    };

    let mut best = vec![<[Found; 2]>::default(); nodes.len()];
    for (position, pair) in found {
        for (best, found) in best[position].iter_mut().zip(pair) {
            best.merge(found.unwrap_or_default());
        }
    }
    best
}
