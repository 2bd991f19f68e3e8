//! The grower: from a shard's gradients to a finished tree.

mod features;
mod finish;
mod growing;
mod host;
mod schedule;

use exact::{Draws, Level, simd_level};
use ghist::{BinIndex, Layout};
use hist_kernels::{Census, Counted, Grid, NotFinite, Peaks, Scratch, Sums, Wide};

use features::FeaturePicker;
use growing::{Growth, Shape};
use host::Pool;

use crate::split::{Criterion, Typical};
use crate::{GrowError, GrowParams, MemoryShard, Shard, Tree, Workspace};

/// Grows trees, and keeps their histograms' memory for the next. It works in the current rayon pool.
#[derive(Debug)]
pub struct Grower {
    context: Context,
    pool: Pools,
    /// What is wrong with the settings, if anything.
    fault: Option<GrowError>,
    /// For [`Grower::fit`].
    work: Workspace,
}

#[derive(Debug)]
struct Context {
    level: Level,
    layout: Layout,
    params: GrowParams,
    scratch: Scratch,
}

#[derive(Debug)]
enum Pools {
    Wide(PoolPair<Wide>),
    Counted(PoolPair<Counted>),
}

/// Wide and narrow histograms. Only one kind holds memory at a time.
#[derive(Debug, Default)]
struct PoolPair<S: Sums>(Pool<S>, Pool<S::Packed>);

/// What is settled before a tree's first split.
struct Start<'a> {
    criterion: Criterion,
    picker: FeaturePicker<'a>,
    typical: Typical,
    total: Counted,
    narrow: bool,
}

/// Beyond this many rows, narrow sums would leave the mean row about twelve bits or fewer.
const MAX_NARROWED_ROWS: usize = 1 << 19;
/// Over a tree, a narrow bin saves about as much time as it takes to round this many rows.
const ROWS_PER_BIN: usize = 32;

impl Grower {
    /// A grower for shards whose bins have this layout.
    pub fn new(layout: &Layout, params: GrowParams) -> Self {
        let pool = match params.min_child_samples {
            0 | 1 => Pools::Wide(PoolPair::default()),
            _ => Pools::Counted(PoolPair::default()),
        };
        let (level, layout, scratch) = (simd_level(), layout.clone(), Scratch::default());
        let (fault, work) = (params.check(&layout).err(), Workspace::default());
        Self { context: Context { level, layout, params, scratch }, pool, fault, work }
    }

    /// Uses this instruction set in place of [`simd_level`]. The trees are the same.
    #[must_use]
    pub fn with_level(mut self, level: Level) -> Self {
        self.context.level = level;
        self
    }

    /// The settings.
    pub fn params(&self) -> &GrowParams {
        &self.context.params
    }

    /// The arrangement of the histograms.
    pub fn layout(&self) -> &Layout {
        &self.context.layout
    }

    /// Grows one tree on the rows of `index`. A negative Hessian drops its row. `draws` picks the
    /// sampled columns.
    ///
    /// # Errors
    /// As [`Grower::grow`], and if every row is dropped.
    pub fn fit(
        &mut self,
        index: &BinIndex,
        grads: &[f64],
        hessians: &[f64],
        draws: Draws,
    ) -> Result<Tree, GrowError> {
        let (mut work, level) = (std::mem::take(&mut self.work), self.context.level);
        let mut shard = MemoryShard::new(index, grads, hessians, &mut work).with_level(level);
        let grown = self.grow(&mut shard, Peaks::default(), draws);
        self.work = work;
        grown.and_then(
            |tree| if tree.nodes()[0].rows > 0 { Ok(tree) } else { Err(GrowError::NoRows) },
        )
    }

    /// As [`Grower::fit`], on any shard. `peaks` are those of its gradients and Hessians, and count only
    /// if the shard does not [take them itself](Shard::peaks), as a [`MemoryShard`] does.
    ///
    /// # Errors
    /// If a setting is out of range, the rows were binned with other cuts, or there is not one finite
    /// gradient and Hessian per row.
    pub fn grow(
        &mut self,
        shard: &mut (impl Shard + ?Sized),
        peaks: Peaks,
        draws: Draws,
    ) -> Result<Tree, GrowError> {
        let context = &self.context;
        self.fault.clone().map_or_else(|| shard.check(&context.layout), Err)?;
        let peaks = shard.peaks().unwrap_or(peaks);
        let picker = FeaturePicker::new(&context.params, &context.layout, draws);
        let (coarse, census) = context.round(shard, peaks, picker.of_tree().as_deref())?;
        let fine = census.fine_grid(coarse);
        // Rows that kept few bits do no harm while all of them together are too light for a leaf.
        let faint = exact::scale(census.faint_hess(), coarse.hess_power());
        let on_coarse = census.coarse_suffices() || faint < context.params.min_child_weight;
        let (grid, total) = match on_coarse {
            true => (coarse, census.total()),
            false => (fine, Counted::new(shard.refine(fine), census.total().count())),
        };

        let start = Start {
            criterion: Criterion::new(&context.params, grid),
            typical: Typical::new(&census, coarse, grid, total),
            narrow: on_coarse && census.fits_narrow(),
            picker,
            total,
        };
        let Shape { nodes, kept, last_routes } = match &mut self.pool {
            Pools::Wide(pools) => pools.grow(context, start, shard),
            Pools::Counted(pools) => pools.grow(context, start, shard),
        };
        let mut sums = shard.settle(&last_routes, nodes.len(), fine);
        Ok(finish::finish(nodes, kept, &mut sums, &context.params, fine))
    }
}

impl Context {
    /// Has the rows rounded to a coarse grid. Where histograms outweigh the rows, giving up a few
    /// bits so that they can be narrow is worth rounding twice.
    fn round(
        &self,
        shard: &mut (impl Shard + ?Sized),
        peaks: Peaks,
        features: Option<&[bool]>,
    ) -> Result<(Grid, Census), NotFinite> {
        let coarse = peaks.coarse_grid()?;
        let census = shard.begin(coarse, features);
        let most_rows = (self.layout.bins() * ROWS_PER_BIN).min(MAX_NARROWED_ROWS);
        if census.fits_narrow() || census.total().count() > most_rows as f64 {
            return Ok((coarse, census));
        }
        let narrowed = coarse.narrowed(&census);
        Ok((narrowed, shard.begin(narrowed, features)))
    }
}

impl<S: Sums> PoolPair<S> {
    fn grow(
        &mut self,
        context: &Context,
        start: Start<'_>,
        shard: &mut (impl Shard + ?Sized),
    ) -> Shape {
        if start.narrow {
            self.0 = Pool::default();
            Growth::new(context, &mut self.1, start).run(shard)
        } else {
            self.1 = Pool::default();
            Growth::new(context, &mut self.0, start).run(shard)
        }
    }
}
