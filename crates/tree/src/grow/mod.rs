//! The grower: from the rows' gradients to a finished tree.

mod features;
mod finish;
mod growing;
mod host;
mod rounding;
mod schedule;

use exact::{Draws, SimdLevel};
use ghist::{BinIndex, Layout};

use features::FeatureSampler;
use growing::GrowingTree;
pub use host::HostSearch;
use rounding::round_gradients;

use crate::{GrowError, GrowParams, MaxAbs, MemoryRows, Tree, TreeRows, Workspace};

/// Grows trees, and keeps their histograms' memory for the next. It works in the current rayon pool.
///
/// ```
/// use tree::{BinIndex, Cuts, Draws, Features, GrowParams, Grower, Schema};
///
/// let features = [Features::row_major(&[1.0, 2.0, 3.0, 4.0], 1)?];
/// let index = BinIndex::new(&features[0], &Cuts::fit(&Schema::numeric(1), &features, 256)?)?;
/// let (grads, hessians) = ([3.0, 3.0, -6.0, -6.0], [1.0; 4]);
///
/// let mut grower = Grower::new(index.layout(), GrowParams::default());
/// let tree = grower.fit(&index, &grads, &hessians, Draws::new(0))?;
/// assert_eq!([tree.nodes()[1].weight, tree.nodes()[2].weight], [-2.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Grower {
    layout: Layout,
    params: GrowParams,
    /// Whether the settings are in range and suit the layout.
    params_check: Result<(), GrowError>,
    host: HostSearch,
    /// For [`Grower::fit`].
    work: Workspace,
}

/// A kind of work on a tree, before its leaves are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Rounding the gradients to a grid.
    Rounding,
    /// Summing and searching histograms.
    Search,
    /// Handing rows to child nodes.
    Partition,
}

impl Grower {
    /// A grower for rows whose bins have this layout.
    pub fn new(layout: &Layout, params: GrowParams) -> Self {
        Self {
            layout: layout.clone(),
            params_check: params.check(layout),
            params,
            host: HostSearch::new(),
            work: Workspace::default(),
        }
    }

    /// Uses this instruction set in place of [`exact::simd_level`]. The trees are the same.
    #[must_use]
    pub fn with_simd_level(mut self, level: SimdLevel) -> Self {
        self.host.level = level;
        self
    }

    /// Replaces the monotone constraints for the next trees.
    pub fn set_monotone(&mut self, monotone: &[crate::Monotone]) {
        monotone.clone_into(&mut self.params.monotone);
        self.params_check = self.params.check(&self.layout);
    }

    /// The settings.
    pub fn params(&self) -> &GrowParams {
        &self.params
    }

    /// The arrangement of the histograms.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Grows one tree on any rows. `draws` picks the sampled columns and the random thresholds.
    ///
    /// # Errors
    /// If a setting is out of range, a gradient or Hessian is not finite, or the rows fail a request or
    /// answer another. The grower can then still grow the next tree.
    pub fn grow<R: TreeRows + ?Sized>(
        &mut self,
        rows: &mut R,
        draws: Draws,
    ) -> Result<Tree, R::Error> {
        rows.check(&self.layout)?;
        let max_abs = rows.max_abs()?;
        self.grow_watched(rows, max_abs, draws, |_| Ok(()))
    }

    /// As [`Grower::grow`], for a caller that has checked the rows and has their `max_abs` at hand, which
    /// saves a pass. `after` hears of each phase that ends, and can stop the tree with an error.
    ///
    /// # Errors
    /// As [`Grower::grow`].
    pub fn grow_watched<R: TreeRows + ?Sized, E: From<R::Error> + From<GrowError>>(
        &mut self,
        rows: &mut R,
        max_abs: MaxAbs,
        draws: Draws,
        mut after: impl FnMut(Phase) -> Result<(), E>,
    ) -> Result<Tree, E> {
        let Self { layout, params, params_check, host, .. } = self;
        params_check.clone()?;
        let sampler = FeatureSampler::new(params, layout, draws);
        let rounding = round_gradients(rows, max_abs, layout, params, sampler.of_tree().as_ref())?;
        after(Phase::Rounding)?;
        let mut tree = GrowingTree::new(layout, params, sampler, &rounding);
        host.begin_tree(layout, rounding.cell_type);

        while let Some(new_leaves) = tree.split_request() {
            let candidates = rows.best_splits(&new_leaves, host)?;
            tree.queue_splits(candidates)?;
            after(Phase::Search)?;
            if let Some(splits) = tree.split_next_leaves() {
                let row_counts = rows.partition(&splits)?;
                tree.note_row_counts(row_counts)?;
                after(Phase::Partition)?;
            }
        }

        let leaf_sums = rows.sum_leaves(tree.last_splits(), tree.node_count(), rounding.fine)?;
        Ok(tree.finish(leaf_sums, rounding.fine)?)
    }

    /// Grows one tree on the rows of `index`. A negative Hessian drops its row.
    ///
    /// # Errors
    /// As [`Grower::grow`], and if the rows were binned with other cuts, there is not one gradient and
    /// Hessian per row, or every row is dropped.
    pub fn fit(
        &mut self,
        index: &BinIndex,
        grads: &[f64],
        hessians: &[f64],
        draws: Draws,
    ) -> Result<Tree, GrowError> {
        let mut work = std::mem::take(&mut self.work);
        let rows = MemoryRows::new(index, grads, hessians, &mut work);
        let grown = self.grow(&mut rows.with_simd_level(self.host.level), draws);
        self.work = work;
        let tree = grown?;
        if tree.nodes()[0].rows > 0 { Ok(tree) } else { Err(GrowError::NoRows) }
    }
}
