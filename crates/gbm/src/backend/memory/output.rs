//! One shard's rows, as the trees of one output see them during a round.

use exact::{Draws, simd_level};
use ghist::BinIndex;
use hist_kernels::{Grid, MaxAbs, tasks};
use tree::{MemoryRows, NodeId, Workspace};

use super::gradients::OutputGradients;
use super::vector;
use crate::backend::{Answer, NextTree, OutputRows, Sampler, Step};
use crate::data::{ShardData, TrainError};
use crate::stats::add;
use crate::stats::quantile::Residuals;

/// The memory that growing trees on a shard takes, whichever output they are for.
#[derive(Default)]
pub(in crate::backend) struct OutputBuffers {
    pub workspace: Workspace,
    /// Room for gradients and Hessians that are derived on their turn, or projected.
    pub spare: [Vec<f64>; 2],
    /// The margins, gradients and Hessians before a forest's first tree, or else empty.
    pub forest_start: [Vec<f64>; 3],
}

pub(in crate::backend) struct ShardOutput<'a> {
    pub(super) data: &'a ShardData,
    /// With any derived features.
    pub(super) index: &'a BinIndex,
    pub(super) output: usize,
    pub(super) margins: &'a mut [f64],
    pub(super) gradients: OutputGradients<'a>,
    /// Those that the passes so far have left.
    pub(super) residuals: Option<Residuals>,
}

impl ShardOutput<'_> {
    /// Takes a step. All steps of an output's turn need the same buffers.
    pub fn apply(&mut self, step: &Step, buffers: &mut OutputBuffers) -> Answer {
        if let OutputGradients::Projected(outputs) = &mut self.gradients
            && let Some(answer) = vector::apply(outputs, step, buffers)
        {
            return answer;
        }
        let [grads, hessians] = self.gradients.values(&mut buffers.spare);
        match step {
            Step::Gradients => {
                buffers.forest_start = Default::default();
                let max_abs = self.gradients.derive(self.output, self.margins, &mut buffers.spare);
                Answer::MaxAbs(vec![max_abs])
            }
            Step::CountRows => {
                Answer::Counts(vec![hessians.iter().filter(|&&hess| hess >= 0.0).count() as u64])
            }
            &Step::CountSizes(coarse) => {
                let rows = tasks::rows_per_task(grads.len());
                let count = |(grads, hessians)| Sampler::count_sizes(coarse, grads, hessians);
                let sizes = tasks::map(grads.chunks(rows).zip(hessians.chunks(rows)), count);
                sizes.into_iter().reduce(add).map_or(Answer::Nothing, Answer::Counts)
            }
            Step::StartForest => {
                buffers.forest_start = [&*self.margins, grads, hessians].map(<[f64]>::to_vec);
                Answer::Nothing
            }
            &Step::Sample(sampler, draws) => {
                Answer::MaxAbs(vec![self.sample(sampler, draws, buffers)])
            }
            Step::LeafResiduals { leaves, coarse, pass } => {
                let known = self.residuals.take();
                let residuals =
                    known.unwrap_or_else(|| self.leaf_residuals(leaves, *coarse, buffers));
                Answer::Counts(self.residuals.insert(residuals).count(pass))
            }
            Step::AddTree(node_values) => {
                self.add_tree(node_values, buffers.workspace.row_nodes());
                Answer::Nothing
            }
            Step::Project { .. } | Step::SumOutputs { .. } | Step::OfOutput(..) => Answer::Nothing,
        }
    }

    /// The rows as the next tree sees them.
    pub fn tree_rows<'s>(&'s mut self, buffers: &'s mut OutputBuffers) -> MemoryRows<'s> {
        let [grads, hessians] = self.gradients.values(&mut buffers.spare);
        MemoryRows::new(self.index, grads, hessians, &mut buffers.workspace)
    }

    fn sample(&mut self, sampler: Sampler, draws: Draws, buffers: &mut OutputBuffers) -> MaxAbs {
        let [grads, hessians] = self.gradients.values(&mut buffers.spare);
        let [_, first_grads, first_hessians] = &buffers.forest_start;
        let each = tasks::rows_per_task(grads.len());
        let sample = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
            let rows = task * each..task * each + grads.len();
            if !first_grads.is_empty() {
                grads.copy_from_slice(&first_grads[rows.clone()]);
                hessians.copy_from_slice(&first_hessians[rows.clone()]);
            }
            sampler.apply(draws, self.data.first_row + rows.start as u64, grads, hessians);
            MaxAbs::of(simd_level(), grads, hessians)
        };
        let parts = grads.chunks_mut(each).zip(hessians.chunks_mut(each));
        tasks::map(parts.enumerate(), sample).into_iter().fold(MaxAbs::default(), MaxAbs::merge)
    }

    fn leaf_residuals(
        &mut self,
        leaves: &[NodeId],
        coarse: Grid,
        buffers: &mut OutputBuffers,
    ) -> Residuals {
        let [_, hessians] = self.gradients.values(&mut buffers.spare);
        let first_margins = &buffers.forest_start[0][..];
        let margins = if first_margins.is_empty() { &*self.margins } else { first_margins };
        let (meta, nodes) = (&self.data.meta, buffers.workspace.row_nodes());
        Residuals::new(margins.len(), coarse, |row| {
            let residual = meta.label(row, self.output) - margins[row];
            (leaves[nodes[row] as usize].0, residual, hessians[row])
        })
    }

    pub(super) fn add_tree(&mut self, node_values: &[f64], row_nodes: &[u32]) {
        self.residuals = None;
        let each = tasks::rows_per_task(row_nodes.len());
        tasks::map(
            self.margins.chunks_mut(each).zip(row_nodes.chunks(each)),
            move |(margins, nodes)| {
                let (margins, nodes) = (margins.as_chunks_mut::<4>(), nodes.as_chunks::<4>());
                for (margins, nodes) in margins.0.iter_mut().zip(nodes.0) {
                    *margins = std::array::from_fn(|i| margins[i] + node_values[nodes[i] as usize]);
                }
                let rows = margins.1.iter_mut().zip(nodes.1);
                rows.for_each(|(margin, &node)| *margin += node_values[node as usize]);
            },
        );
    }
}

/// One output in all shards, with buffers for each.
pub(super) struct AllShards<'a, 'b> {
    pub shards: Vec<ShardOutput<'a>>,
    pub buffers: &'b mut [OutputBuffers],
}

impl OutputRows for AllShards<'_, '_> {
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError> {
        let shards = self.shards.iter_mut().zip(&mut *self.buffers);
        Answer::merged(shards.map(|(shard, buffers)| Ok(shard.apply(&step, buffers))))
    }

    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError> {
        let shards = self.shards.iter_mut().zip(&mut *self.buffers);
        let mut rows: Vec<_> = shards.map(|(shard, buffers)| shard.tree_rows(buffers)).collect();
        tree.grow_on(&mut rows[..])
    }
}
