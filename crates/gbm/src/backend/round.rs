//! One round of boosting, for one output: from its gradients to its trees and new margins.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use exact::Draws;
use ghist::{Cuts, Layout, Schema};
use hist_kernels::{Grid, MaxAbs};
use tree::{GrowParams, Grower, Phase, TreeRows};

use super::convert::{self, TreeConverter};
use super::timings::{Stopwatch, Timings};
use super::{Answer, OutputRows, Sampler, Step, TargetEncoding, vector};
use crate::data::{Purpose, TrainError};
use crate::model::{Derived, Model, Tree};
use crate::objective::Loss;
use crate::params::{Params, Sampling};
use crate::stats::quantile::quantiles;
use crate::stats::sampling;

/// What all rounds of a run share.
pub(crate) struct Booster {
    pub params: Arc<Params>,
    pub loss: Arc<dyn Loss>,
    pub grow_params: GrowParams,
    pub converter: TreeConverter,
    /// Once it is raised, the round at hand is given up.
    pub stop: Arc<AtomicBool>,
}

/// The round that [`Run::boost`](super::Run::boost) is to add.
pub struct Round<'a> {
    pub(crate) booster: &'a Booster,
    pub(crate) model: &'a Model,
    /// About the memory that the model's trees take.
    pub(crate) tree_bytes: usize,
}

/// Grows trees for one output after another, and keeps its memory from round to round. Several can
/// work side by side.
pub struct TreeUpdater {
    grower: Grower,
    timings: Timings,
    watch: Stopwatch,
}

/// A tree that waits for its rows.
pub struct NextTree<'a> {
    updater: &'a mut TreeUpdater,
    round: &'a Round<'a>,
    max_abs: MaxAbs,
    draws: Draws,
}

impl TreeUpdater {
    /// The time spent so far.
    pub fn timings(&self) -> Timings {
        self.timings
    }

    /// Grows an output's trees, and adds them to its margins.
    ///
    /// # Errors
    /// If the rows fail, the numbers overflow, or the run is stopped.
    pub fn update(
        &mut self,
        round: &Round<'_>,
        output: usize,
        rows: &mut dyn OutputRows,
    ) -> Result<Vec<Tree>, TrainError> {
        let Booster { params, loss, converter, grow_params, .. } = round.booster;
        if loss.transform().has_sd() && !grow_params.monotone.is_empty() {
            let is_free = loss.transform().is_sd(output);
            self.grower.set_monotone(if is_free { &[] } else { &grow_params.monotone });
        }
        let forest = params.num_parallel_tree;
        self.watch = Stopwatch::start();
        if round.has_vector_leaves() {
            return Ok(vec![self.update_all(round, rows)?]);
        }
        let max_abs = round.gradients(rows)?;
        let sampler = round.sampler(rows, max_abs)?;
        let leaf_quantile = loss.leaf_quantile(output);
        if forest > 1 && (sampler.is_some() || leaf_quantile.is_some()) {
            rows.apply(Step::StartForest)?;
        }

        let mut trees = Vec::new();
        for number in (round.model.trees().len() + output * forest..).take(forest) {
            let (mut tree, coarse) = self.grow(round, number, sampler, max_abs, rows)?;
            if let Some(level) = leaf_quantile {
                round.refit_leaves(&mut tree, coarse, level, |step| rows.apply(step))?;
            }

            let rate = params.rate_of(round.model.rounds()) / forest as f64;
            let values: Vec<_> = tree.nodes().iter().map(|node| rate * node.weight + 0.0).collect();
            let by_node = tree.node_map().iter().map(|to| values[to.index()]).collect();
            rows.apply(Step::AddTree(by_node))?;
            trees.push(converter.tree(&tree, values, output).map_err(|_| round.diverged())?);
            self.watch.lap(&mut self.timings.leaves);
        }
        Ok(trees)
    }

    /// Grows one tree for all outputs, and adds it to their margins.
    fn update_all(
        &mut self,
        round: &Round<'_>,
        rows: &mut dyn OutputRows,
    ) -> Result<Tree, TrainError> {
        round.check_stop()?;
        let (max_abs, outputs) = vector::project(round, rows)?;
        let sampler = round.sampler(rows, max_abs)?;
        let (splits, _) = self.grow(round, round.model.trees().len(), sampler, max_abs, rows)?;
        let tree = vector::fill_leaves(round, &splits, &outputs, rows)?;
        self.watch.lap(&mut self.timings.leaves);
        Ok(tree)
    }

    /// The model's tree of this `number`, on rows drawn for it, and the coarse grid of those.
    fn grow(
        &mut self,
        round: &Round<'_>,
        number: usize,
        sampler: Option<Sampler>,
        mut max_abs: MaxAbs,
        rows: &mut dyn OutputRows,
    ) -> Result<(tree::Tree, Grid), TrainError> {
        let draws = |purpose: Purpose| purpose.draws(round.booster.params.seed).key(number as u64);
        if let Some(sampler) = sampler {
            max_abs = rows.apply(Step::Sample(sampler, draws(Purpose::Rows)))?.single()?;
        }
        let coarse = round.coarse_grid(max_abs)?;
        self.watch.lap(&mut self.timings.gradients);

        let draws = draws(Purpose::Columns);
        Ok((rows.grow(NextTree { updater: self, round, max_abs, draws })?, coarse))
    }
}

impl NextTree<'_> {
    /// Grows the tree.
    ///
    /// # Errors
    /// If the rows fail, or the run is stopped.
    pub fn grow_on<R: TreeRows + ?Sized>(self, rows: &mut R) -> Result<tree::Tree, TrainError>
    where
        TrainError: From<R::Error>,
    {
        let TreeUpdater { grower, timings, watch } = self.updater;
        grower.grow_watched(rows, self.max_abs, self.draws, |phase| {
            watch.lap(match phase {
                Phase::Rounding => &mut timings.rounding,
                Phase::Search => &mut timings.histograms,
                Phase::Partition => &mut timings.partitioning,
            });
            self.round.check_stop()
        })
    }
}

impl Round<'_> {
    /// An updater for this round and the later ones, which keeps up to this many bytes of histograms.
    ///
    /// # Errors
    /// If the histograms would have too many bins.
    pub fn updater(&self, histogram_bytes: usize) -> Result<TreeUpdater, TrainError> {
        let mut params = self.booster.grow_params.clone();
        params.histogram_bytes = histogram_bytes;
        if self.has_vector_leaves() {
            // It bounds each output's steps, which a projection says little about.
            params.max_delta_step = None;
        }
        let grower = Grower::new(&Layout::new(&self.booster.converter.cuts)?, params);
        Ok(TreeUpdater { grower, timings: Timings::default(), watch: Stopwatch::start() })
    }

    /// How many times an updater is to [update](TreeUpdater::update): once for each output, or with
    /// vector leaves once for all.
    pub fn turns(&self) -> usize {
        if self.has_vector_leaves() { 1 } else { self.model.outputs() }
    }

    fn has_vector_leaves(&self) -> bool {
        self.booster.params.has_vector_leaves(self.model.outputs())
    }

    /// Gives each leaf a quantile of its residuals, in place of a Newton step.
    pub(super) fn refit_leaves(
        &self,
        tree: &mut tree::Tree,
        coarse: Grid,
        level: f64,
        mut apply: impl FnMut(Step) -> Result<Answer, TrainError>,
    ) -> Result<(), TrainError> {
        let step = |pass| Step::LeafResiduals { leaves: tree.node_map().to_vec(), coarse, pass };
        let by_leaf = quantiles(|pass| apply(step(pass))?.try_into(), tree.nodes().len(), level)?;
        tree.refit(&self.booster.grow_params, |leaf| by_leaf[leaf.index()]);
        Ok(())
    }

    fn check_stop(&self) -> Result<(), TrainError> {
        if self.booster.stop.load(Ordering::Relaxed) { Err(TrainError::Stopped) } else { Ok(()) }
    }

    fn gradients(&self, rows: &mut dyn OutputRows) -> Result<MaxAbs, TrainError> {
        self.check_stop()?;
        let max_abs = rows.apply(Step::Gradients)?.single()?;
        if max_abs == MaxAbs::default() && rows.apply(Step::CountRows)?.single::<u64>()? == 0 {
            return Err(TrainError::NegativeHessians);
        }
        Ok(max_abs)
    }

    fn sampler(
        &self,
        rows: &mut dyn OutputRows,
        max_abs: MaxAbs,
    ) -> Result<Option<Sampler>, TrainError> {
        let (share, coarse) = (self.booster.params.subsample, self.coarse_grid(max_abs)?);
        Ok(match self.booster.params.sampling_method {
            _ if share == 1.0 => None,
            Sampling::Uniform => Some(Sampler::Uniform(share)),
            Sampling::Mvs => {
                let sizes: Vec<u64> = rows.apply(Step::CountSizes(coarse))?.try_into()?;
                Some(Sampler::BySize { coarse, threshold: sampling::threshold(&sizes, share) })
            }
        })
    }

    pub(super) fn coarse_grid(&self, max_abs: MaxAbs) -> Result<Grid, TrainError> {
        max_abs.coarse_grid().map_err(|_| self.diverged())
    }

    pub(super) fn diverged(&self) -> TrainError {
        TrainError::Diverged { round: self.model.rounds() + 1 }
    }
}

impl Booster {
    pub fn new(
        params: &Params,
        loss: Arc<dyn Loss>,
        schema: &Schema,
        derived: &[Derived],
        cuts: &Arc<Cuts>,
    ) -> Result<Self, TrainError> {
        Ok(Self {
            params: Arc::new(params.clone()),
            grow_params: convert::grow_params(params, schema, derived, &*loss)?,
            converter: TreeConverter {
                cuts: Arc::clone(cuts),
                width: schema.width(),
                earlier_derived: 0,
            },
            loss,
            stop: Arc::default(),
        })
    }

    /// Lets the trees use the features that an encoding has `derived` too.
    pub fn use_encoding(&mut self, encoding: &TargetEncoding, derived: &[Derived]) {
        let first = self.converter.cuts.features().len();
        convert::allow_derived(&mut self.grow_params, derived, first);
        self.converter.cuts = Arc::clone(&encoding.cuts);
    }
}
