//! A run in memory, opened to a back end that does a part of its work somewhere else.

use ghist::BinIndex;

use super::{MemoryRun, OutputBuffers, ShardOutput};
use crate::backend::{Answer, NextTree, OutputRows, Round, Step, TreeUpdater};
use crate::data::TrainError;
use crate::model::Tree;

/// What a [`MemoryRun`] knows of each row.
#[derive(Debug)]
pub struct RunRows<'a> {
    /// The bins, with those of any features that the run derives.
    pub index: &'a BinIndex,
    /// The labels, row by row.
    pub labels: &'a [f64],
    /// The weights, unless all are 1. A negative one drops its row from the trees.
    pub weights: Option<&'a [f64]>,
    /// The rows that are scored as held out.
    pub held_out: &'a [u32],
    /// Per output, each row's margin.
    pub margins: &'a mut [Vec<f64>],
}

/// Grows a tree on some gradients and Hessians. With it comes the node that each row ended in.
pub type GrowElsewhere<'a> =
    dyn FnMut(NextTree<'_>, [&[f64]; 2]) -> Result<(tree::Tree, Vec<u32>), TrainError> + 'a;

impl MemoryRun {
    /// Its rows.
    pub fn rows(&mut self) -> RunRows<'_> {
        self.states[0].rows(&self.shards[0])
    }

    /// As [`Run::boost`](crate::backend::Run::boost), but `grow` does all that needs the bins.
    ///
    /// # Errors
    /// As [`TreeUpdater::update`].
    pub fn boost_with(
        &mut self,
        round: &Round<'_>,
        updater: &mut TreeUpdater,
        grow: &mut GrowElsewhere<'_>,
    ) -> Result<Vec<Tree>, TrainError> {
        let (state, data) = (&mut self.states[0], &self.shards[0]);
        let (mut buffers, mut trees) = (OutputBuffers::default(), Vec::new());
        state.begin_round(data);
        for (output, rows) in state.outputs(data).enumerate() {
            let mut rows = LentOutput { rows, buffers: &mut buffers, grow };
            trees.extend(updater.update(round, output, &mut rows)?);
        }
        Ok(trees)
    }
}

struct LentOutput<'a, 'b, 'c> {
    rows: ShardOutput<'a>,
    buffers: &'b mut OutputBuffers,
    grow: &'b mut GrowElsewhere<'c>,
}

impl OutputRows for LentOutput<'_, '_, '_> {
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError> {
        Ok(self.rows.apply(&step, self.buffers))
    }

    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError> {
        let [grads, hessians] = self.rows.gradients.values(&mut self.buffers.spare);
        let (tree, row_nodes) = (self.grow)(tree, [grads, hessians])?;
        self.buffers.workspace.set_row_nodes(row_nodes);
        Ok(tree)
    }
}
