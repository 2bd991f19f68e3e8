//! The rows' end: it hands each instruction to the parts of the memory back end.

use std::sync::Arc;

use ghist::{BinIndex, Cuts, Features};
use serde::{Deserialize, Serialize};
use tree::{MemoryRows, SummedHistograms, TreeRows};

use super::message::{Instruction, OwnLoss, TreeRequest};
use super::{Reply, Request};
use crate::backend::memory::{self, OutputBuffers, ShardState};
use crate::backend::{Answer, Step};
use crate::data::{Examples, ShardData, TrainError};
use crate::objective::Loss;

/// Where a shard is among all rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The number of its [validation set](crate::Scope::Set), unless it is trained on.
    pub set: Option<usize>,
    /// The training rows of all earlier shards, which number these for random draws. In a validation
    /// set, any number that rises from shard to shard.
    pub first_row: u64,
}

/// Some binned rows, and their state in each run.
pub struct Shard {
    pub(super) data: ShardData,
    pub(super) runs: Vec<Option<(ShardState, OutputBuffers)>>,
}

impl Shard {
    /// Checks and bins some rows. A query must lie whole in one shard.
    ///
    /// # Errors
    /// As [`Dataset::new`](crate::Dataset::new), and if a row has weight 0.
    pub fn new(
        examples: &Examples<'_>,
        cuts: &Cuts,
        placement: Placement,
    ) -> Result<Self, TrainError> {
        let (features, mut meta) = examples.prepare(0)?;
        if meta.rows < meta.given_rows {
            return Err(TrainError::Misuse("leave rows of weight 0 out of a shard"));
        }
        // Shared labels could not be paged out.
        Arc::make_mut(&mut meta.labels);
        let Placement { set, first_row } = placement;
        let data = ShardData { index: BinIndex::new(&features, cuts)?, meta, first_row, set };
        Ok(Self { data, runs: Vec::new() })
    }

    /// Checks the labels as a run would. An error counts rows from the shard's first.
    ///
    /// # Errors
    /// If a label does not suit the loss.
    pub fn check(&self, loss: &dyn Loss) -> Result<(), TrainError> {
        let labels = self.data.meta.labels_per_row;
        self.data.meta.check_for(loss, labels, loss.outputs(labels))
    }

    /// Does the work of a request, in the current rayon pool, and adds the answer to `reply`.
    /// `features` are those of the shard's rows, if the request [needs](Request::needs_features) them.
    ///
    /// # Errors
    /// If the labels or the metrics do not suit the run, or the shard has missed its start.
    pub fn answer(
        &mut self,
        request: &Request,
        features: Option<&Features<'_>>,
        reply: &mut Reply,
    ) -> Result<(), TrainError> {
        let Self { data, runs } = self;
        let features = features.filter(|features| features.rows() == data.rows());
        runs.resize_with(runs.len().max(request.run + 1), || None);
        for instruction in request.instructions.iter().filter(|_| data.rows() > 0) {
            let answer = match (instruction, &mut runs[request.run]) {
                (Instruction::Data(question), _) => memory::answer(data, question),
                (Instruction::Start { params, outputs, own_loss }, run) => {
                    let loss = match own_loss {
                        None => params.loss(*outputs),
                        Some(OwnLoss { name, loss }) => {
                            loss.clone().ok_or_else(|| unreachable_loss(name))?
                        }
                    };
                    *run = None;
                    *run = Some((
                        ShardState::new(data, params, loss, *outputs)?,
                        OutputBuffers::default(),
                    ));
                    continue;
                }
                (_, None) => return Err(TrainError::Lost),
                (Instruction::Change(change), Some((state, _))) => {
                    state.change(data, change)?;
                    continue;
                }
                (Instruction::Question(question), Some((state, _))) => {
                    state.answer(data, question, features)?
                }
                (Instruction::Resume(model), Some((state, _))) => {
                    let lacking = TrainError::Misuse("a shard needs its features again to resume");
                    state.resume(data, model, features.ok_or(lacking)?)?;
                    continue;
                }
                (Instruction::Step(output, step), Some((state, buffers))) => {
                    if let (0, Step::Gradients | Step::Project { .. }) = (output, step) {
                        state.begin_round(data);
                    }
                    let rows = state.outputs(data).nth(*output);
                    rows.ok_or(TrainError::WrongReply)?.apply(step, buffers)
                }
                (Instruction::Tree(_, TreeRequest::Histograms { .. }), _) if data.set.is_some() => {
                    continue;
                }
                (Instruction::Tree(output, request), Some((state, buffers))) => {
                    let rows = state.outputs(data).nth(*output);
                    grow(rows.ok_or(TrainError::WrongReply)?.tree_rows(buffers), request, reply)?
                }
            };
            reply.answer.merge(answer)?;
        }
        Ok(())
    }
}

fn unreachable_loss(name: &str) -> TrainError {
    let what = format!("a loss of your own ({name}) on other processes; use a built-in objective");
    TrainError::Unsupported(what)
}

fn grow(
    mut rows: MemoryRows<'_>,
    request: &TreeRequest,
    reply: &mut Reply,
) -> Result<Answer, TrainError> {
    Ok(match request {
        TreeRequest::Begin { coarse, features } => {
            Answer::Rounding(rows.begin(*coarse, features.as_ref())?)
        }
        TreeRequest::Refine(fine) => {
            Answer::FineSums(bytemuck::pod_collect_to_vec(&[rows.refine(*fine)?]))
        }
        // Each slab is added to the reply while it is in cache. An answer of its own would be far larger.
        TreeRequest::Histograms { nodes, cells, .. } => {
            let mut total =
                SummedHistograms::try_from(std::mem::take(&mut reply.answer)).unwrap_or_default();
            total.add(&rows.histograms(nodes, *cells)?, &reply.scratch)?;
            Answer::Histograms(total)
        }
        TreeRequest::Partition(splits) => rows.partition(splits).map(|_| Answer::Nothing)?,
        TreeRequest::SumLeaves { splits, nodes, fine } => {
            Answer::FineSums(bytemuck::pod_collect_to_vec(&rows.sum_leaves(splits, *nodes, *fine)?))
        }
    })
}
