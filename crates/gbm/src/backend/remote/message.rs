//! What travels. A request is a list of instructions, of which only the last has an answer.

use std::fmt;
use std::sync::Arc;

use ghist::PerFeature;
use hist_kernels::{Grid, Scratch};
use serde::{Deserialize, Serialize};
use tree::{CellType, NodeId, NodeSplit};

use super::as_file;
use crate::backend::{Answer, Change, DataQuestion, Question, Step};
use crate::data::{Scope, TrainError};
use crate::model::Model;
use crate::objective::Loss;
use crate::params::Params;

/// Work for every shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub(super) run: usize,
    pub(super) instructions: Vec<Instruction>,
}

impl Request {
    /// The number of the run that it is for. A run that starts takes the lowest that is free.
    pub fn run(&self) -> usize {
        self.run
    }

    /// Whether [`Shard::answer`](super::Shard::answer) needs the features again, to score them with a model.
    pub fn needs_features(&self) -> bool {
        self.instructions.iter().any(|it| {
            matches!(it, Instruction::Resume(_) | Instruction::Question(Question::Replay { .. }))
        })
    }

    /// The validation set whose features it needs, if it needs no others.
    pub fn only_features_of(&self) -> Option<usize> {
        let [Instruction::Question(question)] = &self.instructions[..] else { return None };
        if let Scope::Set(set) = question.scope() { Some(set) } else { None }
    }
}

/// The answer of some shards to a [`Request`]. By default, that of none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub(super) answer: Answer,
    #[serde(skip)]
    pub(super) scratch: Scratch,
}

impl Reply {
    /// Takes in the reply of other shards.
    ///
    /// # Errors
    /// If it answers another request.
    pub fn merge(&mut self, other: Self) -> Result<(), TrainError> {
        self.answer.merge(other.answer)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Instruction {
    Data(DataQuestion),
    /// Begins a run, and forgets the last that had its number.
    Start {
        params: Arc<Params>,
        outputs: usize,
        own_loss: Option<OwnLoss>,
    },
    Change(Change),
    Question(Question),
    Resume(#[serde(with = "as_file")] Arc<Model>),
    /// These two are for an output.
    Step(usize, Step),
    Tree(usize, TreeRequest),
}

/// A loss that is not built in.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OwnLoss {
    pub name: String,
    /// It reaches only shards of the same process.
    #[serde(skip)]
    pub loss: Option<Arc<dyn Loss>>,
}

impl fmt::Debug for OwnLoss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

/// The methods of [`tree::TreeRows`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum TreeRequest {
    Begin { coarse: Grid, features: Option<PerFeature<bool>> },
    Refine(Grid),
    Histograms { nodes: Vec<NodeId>, cells: CellType, refined: bool },
    Partition(Vec<NodeSplit>),
    SumLeaves { splits: Vec<NodeSplit>, nodes: usize, fine: Grid },
}
