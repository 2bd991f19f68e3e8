//! The words of the protocol. A request is a list of orders, of which only the last has an answer.

use std::ops::Range;
use std::sync::Arc;

use exact::Draws;
use hist_kernels::Grid;
use serde::{Deserialize, Serialize};
use tree::{CellType, NodeId, NodeSplit};

use crate::train::protocol::{Change, Question, Scope};
use crate::train::quantile::Digits;
use crate::train::sample::Sampler;
use crate::{Metric, Model, Params};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Order {
    /// Asks for the shape of the training rows.
    Describe,
    /// Begins a run, and forgets the one before.
    Start {
        params: Arc<Params>,
        outputs: usize,
    },
    Change(Change),
    Question(Question),
    /// Sets the margins to the model's.
    Resume(#[serde(with = "as_file")] Arc<Model>),
    /// Asks for the scores of some rows after each of these rounds of the model, by each metric.
    Replay {
        #[serde(with = "as_file")]
        model: Arc<Model>,
        rounds: Range<usize>,
        rows: Scope,
        metrics: Vec<Metric>,
    },
    /// A step in growing an output's trees.
    Grow(usize, Step),
}

/// The methods of a [`Plot`](crate::train::plot::Plot) and of a [`tree::TreeRows`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    /// Begins an output's turn, and with the first a round. It asks for the peaks.
    Derive,
    KeepStart,
    Sizes(Grid),
    Sample(Sampler, Draws),
    Begin(Grid, Option<Vec<bool>>),
    Refine(Grid),
    Split(Vec<NodeSplit>),
    Histograms {
        nodes: Vec<NodeId>,
        cell_type: CellType,
        refined: bool,
    },
    Settle {
        routes: Vec<NodeSplit>,
        nodes: usize,
        fine: Grid,
    },
    LeafDigits {
        landings: Vec<NodeId>,
        coarse: Grid,
        digits: Digits,
    },
    AddTree(Vec<f64>),
}

/// Sends a model in its binary form.
#[allow(missing_docs, reason = "serde calls these")]
pub mod as_file {
    use serde::de::Error;

    use super::*;

    pub fn serialize<S: serde::Serializer>(model: &Arc<Model>, out: S) -> Result<S::Ok, S::Error> {
        model.to_bytes().serialize(out)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Arc<Model>, D::Error> {
        Model::from_bytes(&Vec::deserialize(input)?).map(Arc::new).map_err(D::Error::custom)
    }
}
