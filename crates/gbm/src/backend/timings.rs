//! Where training time goes, and the watch that is kept on a growing tree.

use std::time::{Duration, Instant};

use exact::Draws;
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide};
use tree::{
    Candidate, CellType, Grower, Histograms, HostSearch, NodeId, NodeSplit, SplitRequest, TreeRows,
};

use super::Round;
use crate::data::TrainError;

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
    pub(crate) fn plus(self, other: Self, share: u32) -> Self {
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
pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn lap(&mut self, phase: &mut Duration) {
        let now = Instant::now();
        *phase += now - std::mem::replace(&mut self.0, now);
    }
}

/// A tree that waits for its rows.
pub struct NextTree<'a> {
    pub(super) round: &'a Round<'a>,
    pub(super) grower: &'a mut Grower,
    pub(super) max_abs: MaxAbs,
    pub(super) draws: Draws,
    pub(super) watch: &'a mut Stopwatch,
    pub(super) timings: &'a mut Timings,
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
        let Self { round, grower, max_abs, draws, watch, timings } = self;
        let mut watched = Watched { rows, round, max_abs, watch, timings };
        grower.grow::<dyn TreeRows<Error = TrainError>>(&mut watched, draws)
    }
}

/// Rows whose requests are timed, and fail once the run is stopped. What the grower does between them
/// counts as histogram work.
struct Watched<'a, R: ?Sized> {
    rows: &'a mut R,
    round: &'a Round<'a>,
    /// Taken along with the gradients, which saves a pass.
    max_abs: MaxAbs,
    watch: &'a mut Stopwatch,
    timings: &'a mut Timings,
}

impl<R: TreeRows + ?Sized> Watched<'_, R>
where
    TrainError: From<R::Error>,
{
    fn time<T>(
        &mut self,
        phase: fn(&mut Timings) -> &mut Duration,
        request: impl FnOnce(&mut R) -> Result<T, R::Error>,
    ) -> Result<T, TrainError> {
        self.round.check_stop()?;
        self.watch.lap(&mut self.timings.histograms);
        let answer = request(self.rows)?;
        self.watch.lap(phase(self.timings));
        Ok(answer)
    }
}

impl<R: TreeRows + ?Sized> TreeRows for Watched<'_, R>
where
    TrainError: From<R::Error>,
{
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Ok(self.max_abs)
    }

    fn begin(
        &mut self,
        coarse: Grid,
        features: Option<&[bool]>,
    ) -> Result<RoundingStats, TrainError> {
        self.time(|t| &mut t.rounding, |rows| rows.begin(coarse, features))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        self.time(|t| &mut t.rounding, |rows| rows.refine(fine))
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cells: CellType,
    ) -> Result<Histograms<'_>, TrainError> {
        Ok(self.rows.histograms(nodes, cells)?)
    }

    fn best_splits(
        &mut self,
        request: &SplitRequest<'_>,
        host: &mut HostSearch,
    ) -> Result<Vec<Option<Candidate>>, TrainError> {
        Ok(self.rows.best_splits(request, host)?)
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        self.time(|t| &mut t.partitioning, |rows| rows.partition(splits))
    }

    fn sum_leaves(
        &mut self,
        splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        self.time(|t| &mut t.leaves, |rows| rows.sum_leaves(splits, nodes, fine))
    }

    fn batch_bytes(&self) -> usize {
        self.rows.batch_bytes()
    }
}
