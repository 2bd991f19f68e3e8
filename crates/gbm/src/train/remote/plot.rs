//! Remote rows as a planter and a grower see them.

use std::ops::Range;

use exact::Draws;
use ghist::Layout;
use hist_kernels::{Census, Counted, FeatureHistogram, Grid, Peaks, Scratch, Sums, Wide};
use tree::{Histograms, NodeId, Route, Shard};

use super::Remote;
use super::order::{Order, Step};
use crate::train::TrainError;
use crate::train::plot::Plot;
use crate::train::protocol::{Answer, unfit};
use crate::train::quantile::Digits;
use crate::train::sample::{Sampler, Sizes};

pub(in crate::train) struct RemotePlot<'a> {
    remote: &'a Remote,
    output: usize,
    /// Each slab's cells within a histogram.
    slabs: Vec<Range<usize>>,
    refined: bool,
    /// The first failure while a tree grows, after which nothing more is sent.
    failure: Option<TrainError>,
}

impl Remote {
    /// Begins an output's turn, and returns its rows with their peaks.
    pub fn plot(
        &self,
        output: usize,
        layout: &Layout,
    ) -> Result<(RemotePlot<'_>, Peaks), TrainError> {
        let slabs = layout.slabs().iter().map(|slab| slab.cells.clone()).collect();
        let plot = RemotePlot { remote: self, output, slabs, refined: false, failure: None };
        let peaks = plot.ask_peaks(Step::Derive)?;
        Ok((plot, peaks))
    }
}

impl RemotePlot<'_> {
    fn tell(&self, step: Step) {
        self.remote.tell(Order::Grow(self.output, step));
    }

    fn call<T: TryFrom<Answer, Error = TrainError>>(&self, step: Step) -> Result<T, TrainError> {
        self.remote.call(Order::Grow(self.output, step))?.try_into()
    }

    fn ask_peaks(&self, step: Step) -> Result<Peaks, TrainError> {
        self.call::<Vec<Peaks>>(step)?.pop().ok_or_else(unfit)
    }

    /// What `call` gives, unless it or an earlier one fails.
    fn attempt<T>(&mut self, call: impl FnOnce(&Self) -> Result<T, TrainError>) -> Option<T> {
        let outcome = self.failure.take().map_or_else(|| call(self), Err);
        outcome.map_err(|failure| self.failure = Some(failure)).ok()
    }

    /// The bits of the `len` sums that answer a step, or zeros.
    fn sums<S: Sums>(&mut self, step: Step, len: usize) -> Vec<u64> {
        let words = len * size_of::<S>() / size_of::<u64>();
        let call = |plot: &Self| {
            let bits: Vec<u64> = match S::NARROW {
                true => plot.call(step)?,
                false => plot.call::<Vec<f64>>(step)?.into_iter().map(f64::to_bits).collect(),
            };
            if bits.len() == words { Ok(bits) } else { Err(unfit()) }
        };
        self.attempt(call).unwrap_or_else(|| vec![0; words])
    }
}

impl Plot for RemotePlot<'_> {
    fn keep_start(&mut self) {
        self.tell(Step::KeepStart);
    }

    fn sizes(&mut self, coarse: Grid) -> Result<Sizes, TrainError> {
        self.call(Step::Sizes(coarse)).map(Sizes)
    }

    fn sample(&mut self, sampler: Sampler, draws: Draws) -> Result<Peaks, TrainError> {
        self.ask_peaks(Step::Sample(sampler, draws))
    }

    fn shards(&mut self) -> Vec<impl Shard> {
        vec![self]
    }

    fn check(&mut self) -> Result<(), TrainError> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn leaf_digits(
        &mut self,
        landings: &[NodeId],
        coarse: Grid,
    ) -> impl FnMut(&Digits) -> Result<Vec<u64>, TrainError> {
        move |digits| {
            self.call(Step::LeafDigits {
                landings: landings.to_vec(),
                coarse,
                digits: digits.clone(),
            })
        }
    }

    fn add_tree(&mut self, node_values: Vec<f64>) {
        self.tell(Step::AddTree(node_values));
    }
}

impl Shard for &mut RemotePlot<'_> {
    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census {
        self.refined = false;
        let step = Step::Begin(coarse, features.map(<[bool]>::to_vec));
        self.attempt(|plot| plot.call(step)).unwrap_or_default()
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        self.refined = true;
        bytemuck::cast_slice(&self.sums::<Wide>(Step::Refine(fine), 1))[0]
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        let (narrow, counted, refined) = (S::NARROW, S::COUNTED, self.refined);
        let step = Step::Histograms { nodes: nodes.to_vec(), narrow, counted, refined };
        let cells = self.slabs.last().map_or(0, |slab| slab.end);
        Fetched { bits: self.sums::<S>(step, nodes.len() * cells), cells, slabs: &self.slabs }
    }

    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>> {
        self.tell(Step::Split(routes.to_vec()));
        None
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        let bits =
            self.sums::<Counted>(Step::Settle { routes: routes.to_vec(), nodes, fine }, nodes);
        let mut sums = FeatureHistogram::new(nodes);
        sums.copy_from_slice(bytemuck::cast_slice(&bits));
        sums
    }

    fn batch_bytes(&self) -> usize {
        self.remote.histogram_bytes() / 4
    }

    fn has_failed(&self) -> bool {
        self.failure.is_some()
    }
}

/// Whole histograms of `cells` cells, one after the other.
struct Fetched<'a> {
    bits: Vec<u64>,
    cells: usize,
    slabs: &'a [Range<usize>],
}

impl<S: Sums> Histograms<S> for Fetched<'_> {
    fn fill(&self, position: usize, slab: usize, _: &Scratch, out: &mut [S]) {
        let first = position * self.cells + self.slabs[slab].start;
        out.copy_from_slice(&bytemuck::cast_slice(&self.bits)[first..][..out.len()]);
    }
}
