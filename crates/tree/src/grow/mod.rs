//! The grower: from a shard's gradients to a finished tree.

mod evaluate;
mod features;
mod finish;
mod growth;

use exact::{Draws, Level, simd_level};
use ghist::Layout;
use hist_kernels::{Counted, NotFinite, Peaks, Scratch, Sums, Wide};

use evaluate::Pool;
use features::FeaturePicker;
use growth::Growth;

use crate::split::{Criterion, Typical};
use crate::{GrowParams, Shard, Tree};

/// Grows trees, and keeps their histograms' memory for the next. It works in the current rayon pool.
#[derive(Debug)]
pub struct Grower {
    context: Context,
    pool: Pools,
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
    Wide(Pool<Wide>),
    Counted(Pool<Counted>),
}

impl Grower {
    /// A grower for shards whose bins have this layout.
    pub fn new(layout: &Layout, params: GrowParams) -> Self {
        let pool = match params.min_child_samples {
            0 | 1 => Pools::Wide(Pool::new(layout, params.histogram_bytes)),
            _ => Pools::Counted(Pool::new(layout, params.histogram_bytes)),
        };
        let (level, layout, scratch) = (simd_level(), layout.clone(), Scratch::default());
        Self { context: Context { level, layout, params, scratch }, pool }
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

    /// Grows one tree. `peaks` are those of the shard's gradients and Hessians, which are cheapest to
    /// take while computing them. `draws` picks the sampled columns.
    ///
    /// # Errors
    /// If a gradient or Hessian is not finite.
    pub fn grow(
        &mut self,
        shard: &mut (impl Shard + ?Sized),
        peaks: Peaks,
        draws: Draws,
    ) -> Result<Tree, NotFinite> {
        let context = &self.context;
        let coarse = peaks.coarse_grid()?;
        let census = shard.begin(coarse);
        let fine = census.fine_grid(coarse);
        let (grid, total) = match census.coarse_suffices() {
            true => (coarse, census.total()),
            false => (fine, Counted::new(shard.refine(fine), census.total().count())),
        };

        let criterion = Criterion::new(&context.params, grid);
        let typical = Typical::new(&census, coarse, grid, total);
        let picker = FeaturePicker::new(&context.params, &context.layout, draws);
        let (nodes, last_routes) = match &mut self.pool {
            Pools::Wide(pool) => {
                Growth::new(context, pool, criterion, picker, typical).run(shard, total)
            }
            Pools::Counted(pool) => {
                Growth::new(context, pool, criterion, picker, typical).run(shard, total)
            }
        };
        let mut sums = shard.settle(&last_routes, nodes.len(), fine);
        Ok(finish::finish(nodes, &mut sums, &context.params, fine))
    }
}
