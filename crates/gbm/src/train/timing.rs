//! Where training time goes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide};
use tree::{CellType, Histograms, NodeId, NodeSplit, TreeRows};

use super::TrainError;

/// Wall-clock time per phase. It is never part of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timings {
    /// Finding cuts and binning.
    pub binning: Duration,
    /// Computing gradients, and sampling rows.
    pub gradients: Duration,
    /// Rounding them to the grids.
    pub rounding: Duration,
    /// Building histograms and searching them, which happen together.
    pub histograms: Duration,
    /// Handing rows to child nodes.
    pub partitioning: Duration,
    /// Leaf values, and adding them to the margins.
    pub leaves: Duration,
    /// Scoring validation sets.
    pub validation: Duration,
}

impl Timings {
    /// These times and one `share` of the others.
    pub(super) fn plus(self, other: Self, share: u32) -> Self {
        Self {
            binning: self.binning + other.binning / share,
            gradients: self.gradients + other.gradients / share,
            rounding: self.rounding + other.rounding / share,
            histograms: self.histograms + other.histograms / share,
            partitioning: self.partitioning + other.partitioning / share,
            leaves: self.leaves + other.leaves / share,
            validation: self.validation + other.validation / share,
        }
    }

    /// Each phase's name and time.
    pub fn phases(&self) -> Vec<(&'static str, Duration)> {
        vec![
            ("binning", self.binning),
            ("gradients", self.gradients),
            ("rounding", self.rounding),
            ("histograms", self.histograms),
            ("partitioning", self.partitioning),
            ("leaves", self.leaves),
            ("validation", self.validation),
        ]
    }
}

/// Charges the time since its last lap to a phase.
pub(super) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn lap(&mut self, phase: &mut Duration) {
        let now = Instant::now();
        *phase += now - std::mem::replace(&mut self.0, now);
    }
}

/// A shard that times its requests. What the grower does between them is histogram work. It leaves
/// checks and peaks to the trainer, which has them without a pass.
pub(super) struct Timed<'a, T> {
    pub shards: Vec<T>,
    pub peaks: MaxAbs,
    pub watch: &'a mut Stopwatch,
    pub timings: &'a mut Timings,
    /// Once it is raised, the tree is cut short.
    pub stop: &'a AtomicBool,
}

impl<T> Timed<'_, T> {
    fn time<'s, R, E: Into<TrainError>>(
        &'s mut self,
        phase: fn(&mut Timings) -> &mut Duration,
        request: impl FnOnce(&'s mut [T]) -> Result<R, E>,
    ) -> Result<R, TrainError> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(TrainError::Stopped);
        }
        self.watch.lap(&mut self.timings.histograms);
        let reply = request(&mut self.shards);
        self.watch.lap(phase(self.timings));
        reply.map_err(Into::into)
    }
}

impl<T: TreeRows<Error: Into<TrainError> + Send> + Send> TreeRows for Timed<'_, T> {
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Ok(self.peaks)
    }

    fn begin(&mut self, coarse: Grid, only: Option<&[bool]>) -> Result<RoundingStats, TrainError> {
        self.time(|t| &mut t.rounding, |shards| shards.begin(coarse, only))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        self.time(|t| &mut t.rounding, |shards| shards.refine(fine))
    }

    fn histograms(&mut self, nodes: &[NodeId], of: CellType) -> Result<Histograms<'_>, TrainError> {
        self.time(|t| &mut t.histograms, |shards| shards.histograms(nodes, of))
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        self.time(|t| &mut t.partitioning, |shards| shards.partition(splits))
    }

    fn sum_leaves(
        &mut self,
        splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        self.time(|t| &mut t.leaves, |shards| shards.sum_leaves(splits, nodes, fine))
    }

    fn batch_bytes(&self) -> usize {
        self.shards.batch_bytes()
    }
}
