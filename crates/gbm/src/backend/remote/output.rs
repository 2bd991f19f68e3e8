//! One output of remote rows, as an updater and its grower see it.

use ghist::PerFeature;
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide};
use tree::{CellType, Histograms, NodeId, NodeSplit, SummedHistograms, TreeRows};

use super::client::Channel;
use super::message::{Instruction, TreeRequest};
use crate::backend::{Answer, NextTree, OutputRows, Step};
use crate::data::TrainError;

pub(super) struct RemoteOutput<'a> {
    pub channel: &'a Channel,
    pub output: usize,
    /// Whether the tree at hand has gone over to the fine grid.
    pub refined: bool,
}

impl RemoteOutput<'_> {
    fn ask(&self, request: TreeRequest) -> Result<Answer, TrainError> {
        self.channel.ask(Instruction::Tree(self.output, request))
    }

    fn fine_sums<S: bytemuck::Pod>(&self, request: TreeRequest) -> Result<Vec<S>, TrainError> {
        Ok(bytemuck::pod_collect_to_vec(&Vec::<f64>::try_from(self.ask(request)?)?))
    }
}

impl OutputRows for RemoteOutput<'_> {
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError> {
        if let Step::StartForest | Step::AddTree(_) = step {
            self.channel.tell(Instruction::Step(self.output, step));
            return Ok(Answer::Nothing);
        }
        self.channel.ask(Instruction::Step(self.output, step))
    }

    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError> {
        tree.grow_on(self)
    }
}

impl TreeRows for RemoteOutput<'_> {
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Err(TrainError::Misuse("the updater has the largest gradients already"))
    }

    fn begin(
        &mut self,
        coarse: Grid,
        features: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, TrainError> {
        self.refined = false;
        let features = features.cloned();
        self.ask(TreeRequest::Begin { coarse, features })?.try_into()
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        self.refined = true;
        self.fine_sums(TreeRequest::Refine(fine))?.pop().ok_or(TrainError::WrongReply)
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cells: CellType,
    ) -> Result<Histograms<'_>, TrainError> {
        let request =
            TreeRequest::Histograms { nodes: nodes.to_vec(), cells, refined: self.refined };
        Ok(SummedHistograms::try_from(self.ask(request)?)?.into())
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        self.channel.tell(Instruction::Tree(self.output, TreeRequest::Partition(splits.to_vec())));
        Ok(None)
    }

    fn sum_leaves(
        &mut self,
        splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        self.fine_sums(TreeRequest::SumLeaves { splits: splits.to_vec(), nodes, fine })
    }

    fn batch_bytes(&self) -> usize {
        self.channel.link.histogram_bytes() / 4
    }
}
