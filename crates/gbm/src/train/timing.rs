//! Where training time goes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hist_kernels::{Census, Counted, FeatureHistogram, Grid, Sums, Wide};
use tree::{Histograms, NodeId, Route, Shard};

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
    pub watch: &'a mut Stopwatch,
    pub timings: &'a mut Timings,
    /// Once it is raised, the tree is cut short.
    pub stop: &'a AtomicBool,
}

impl<T> Timed<'_, T> {
    fn time<R>(
        &mut self,
        phase: fn(&mut Timings) -> &mut Duration,
        request: impl FnOnce(&mut [T]) -> R,
    ) -> R {
        self.watch.lap(&mut self.timings.histograms);
        let reply = request(&mut self.shards);
        self.watch.lap(phase(self.timings));
        reply
    }
}

impl<T: Shard> Shard for Timed<'_, T> {
    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census {
        self.time(|t| &mut t.rounding, |shards| shards.begin(coarse, features))
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        self.time(|t| &mut t.rounding, |shards| shards.refine(fine))
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        self.shards.histograms(nodes)
    }

    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>> {
        self.time(|t| &mut t.partitioning, |shards| shards.split(routes))
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        self.time(|t| &mut t.leaves, |shards| shards.settle(routes, nodes, fine))
    }

    fn batch_bytes(&self) -> usize {
        self.shards.batch_bytes()
    }

    fn has_failed(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.shards.has_failed()
    }
}
