//! Remote rows as a planter and a grower see them.

use exact::Draws;
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide};
use tree::{CellType, Histograms, NodeId, NodeSplit, SummedHistograms, TreeRows};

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
    refined: bool,
    peaks: MaxAbs,
}

impl Remote {
    /// Begins an output's turn, and returns its rows with their peaks.
    pub fn plot(&self, output: usize) -> Result<(RemotePlot<'_>, MaxAbs), TrainError> {
        let mut plot =
            RemotePlot { remote: self, output, refined: false, peaks: MaxAbs::default() };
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

    fn ask_peaks(&mut self, step: Step) -> Result<MaxAbs, TrainError> {
        self.peaks = self.call::<Vec<MaxAbs>>(step)?.pop().ok_or_else(unfit)?;
        Ok(self.peaks)
    }

    fn sums<S: bytemuck::Pod>(&self, step: Step) -> Result<Vec<S>, TrainError> {
        let floats: Vec<f64> = self.call(step)?;
        bytemuck::try_cast_slice(&floats).map(<[S]>::to_vec).map_err(|_| unfit())
    }
}

impl Plot for RemotePlot<'_> {
    fn keep_start(&mut self) {
        self.tell(Step::KeepStart);
    }

    fn sizes(&mut self, coarse: Grid) -> Result<Sizes, TrainError> {
        self.call(Step::Sizes(coarse)).map(Sizes)
    }

    fn sample(&mut self, sampler: Sampler, draws: Draws) -> Result<MaxAbs, TrainError> {
        self.ask_peaks(Step::Sample(sampler, draws))
    }

    fn shards(&mut self) -> Vec<impl TreeRows<Error: Into<TrainError> + Send> + Send> {
        vec![self]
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

impl TreeRows for &mut RemotePlot<'_> {
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Ok(self.peaks)
    }

    fn begin(&mut self, coarse: Grid, only: Option<&[bool]>) -> Result<RoundingStats, TrainError> {
        self.refined = false;
        self.call(Step::Begin(coarse, only.map(<[bool]>::to_vec)))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        self.refined = true;
        self.sums(Step::Refine(fine))?.pop().ok_or_else(unfit)
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cell_type: CellType,
    ) -> Result<Histograms<'_>, TrainError> {
        let step = Step::Histograms { nodes: nodes.to_vec(), cell_type, refined: self.refined };
        self.call::<SummedHistograms>(step).map(Histograms::from)
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        self.tell(Step::Split(splits.to_vec()));
        Ok(None)
    }

    fn sum_leaves(
        &mut self,
        splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        self.sums(Step::Settle { routes: splits.to_vec(), nodes, fine })
    }

    fn batch_bytes(&self) -> usize {
        self.remote.histogram_bytes() / 4
    }
}
