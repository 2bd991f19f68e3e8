//! What a back end is asked to do. A new operation is a variant here, and an arm in `memory/`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use exact::Draws;
use hist_kernels::Grid;
use serde::{Deserialize, Serialize};
use tree::NodeId;

use super::{CategoryProbe, RadixPass, Sampler, Scoring, TargetEncoding};
use crate::data::{Fold, KeyProbe, Scope};
use crate::model::Model;
use crate::objective::{Hazards, Loss};
use crate::params::Params;

/// What a run starts from.
#[derive(Clone)]
#[non_exhaustive]
pub struct RunSetup {
    /// The parameters.
    pub params: Arc<Params>,
    /// The loss, with which the labels are yet to be checked.
    pub loss: Arc<dyn Loss>,
    /// Whether it is the one that the parameters name.
    pub is_built_in: bool,
    /// The margins per row.
    pub outputs: usize,
}

/// A question about the training rows that needs no run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DataQuestion {
    /// The summary of all, or of those that a fold trains on.
    Summary(Option<Fold>),
    /// One pass of a splitter.
    KeyCounts(KeyProbe),
}

impl DataQuestion {
    pub(super) fn needs_bins(&self) -> bool {
        match self {
            Self::Summary(fold) => fold.as_ref().is_some_and(Fold::needs_bins),
            Self::KeyCounts(probe) => probe.by.needs_bins(),
        }
    }
}

/// A change to a run's rows, between rounds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Change {
    /// Lets only the rows that a fold trains on shape the model. The others follow the trees.
    HoldOut(Fold),
    /// Multiplies each row's weight by the factor of its class.
    WeighClasses(Vec<f64>),
    /// Sets the margins to these intercepts plus the offsets.
    StartFrom(Vec<f64>),
    /// Adds derived features to the bins, and takes out those that no tree is to use.
    Encode(Arc<TargetEncoding>),
    /// Takes these gradients for the next round, as the loss needs all rows at once.
    Supply(Arc<SuppliedGradients>),
}

/// Gradients that no shard can find by itself.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SuppliedGradients {
    /// Those of the training rows that were [gathered](Scoring::gathers), without their weights.
    Rows {
        /// By a shard's first row, the place of its own.
        starts: BTreeMap<u64, usize>,
        /// Per output, the gradients and the Hessians.
        pairs: Vec<[Vec<f64>; 2]>,
    },
    /// What those of Cox's likelihood follow from.
    Hazards(Hazards),
}

/// A question about a run's training rows, unless it names others.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Question {
    /// Sums of the rows in each class, and then of those in none: of their weights if `weighted`.
    ClassTotals { classes: usize, weighted: bool },
    /// Weighted sums of [`Loss::ratio_terms`]: each output's numerator, then its denominator.
    RatioSums,
    /// The same, with the present margins in place of the offsets.
    RatioSumsAtMargins,
    /// The largest weight, as a Hessian.
    MaxWeight,
    /// Counts for a quantile of an output's labels less its margins, with the `weights` on a grid.
    Residuals { output: usize, weights: Grid, pass: RadixPass },
    /// Each output's largest gradient and Hessian.
    MaxGradients,
    /// Sums of each output's weighted gradients, then of its Hessians.
    GradientSums,
    /// The totals by time that Cox's likelihood needs.
    RiskSets,
    /// Totals by category.
    Categories(CategoryProbe),
    /// The scores at the present margins.
    Score(Scoring),
    /// The scores of a validation set after each of some rounds of a model.
    Replay {
        #[serde(with = "as_file")]
        model: Arc<Model>,
        rounds: Range<usize>,
        scoring: Scoring,
    },
}

impl Question {
    pub(super) fn scope(&self) -> Scope {
        match self {
            Self::Score(scoring) | Self::Replay { scoring, .. } => scoring.scope,
            _ => Scope::Training,
        }
    }
}

/// A step in growing an output's trees.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Step {
    /// Comes first. Gives the largest weighted gradient and Hessian.
    Gradients,
    /// Counts the rows whose Hessian is not negative.
    CountRows,
    /// Counts the gradients by size, for minimal variance sampling.
    CountSizes(Grid),
    /// Keeps the present margins and gradients, for every tree of a forest to start from.
    StartForest,
    /// Draws the next tree's rows, and gives their largest gradient and Hessian.
    Sample(Sampler, Draws),
    /// Counts for the quantiles of the labels less the margins in the last tree's `leaves`, which are
    /// given per node. The weights are the Hessians on the `coarse` grid.
    LeafResiduals { leaves: Vec<NodeId>, coarse: Grid, pass: RadixPass },
    /// Adds to each margin the value of the node that its row ended in. With vector leaves, the values
    /// of one output follow those of another.
    AddTree(Vec<f64>),
    /// Comes first with vector leaves. The rows' gradients become their products with the `direction`,
    /// and their Hessians the sums over all outputs, times `hess_factor`. Gives each output's largest
    /// gradient and Hessian, and then those.
    Project { direction: Vec<f64>, hess_factor: f64 },
    /// Sums each output's own gradients and Hessians on its grid, for each of the last tree's `nodes`.
    SumOutputs { nodes: usize, grids: Vec<Grid> },
    /// With vector leaves, takes a step for one output.
    OfOutput(usize, Box<Step>),
}

/// For `#[serde(with)]`: sends a model in its binary form.
#[allow(missing_docs, reason = "serde calls these")]
pub mod as_file {
    use serde::de::Error;

    use super::{Arc, Deserialize, Model, Serialize};

    pub fn serialize<S: serde::Serializer>(model: &Arc<Model>, out: S) -> Result<S::Ok, S::Error> {
        model.to_bytes().serialize(out)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Arc<Model>, D::Error> {
        Model::from_bytes(&Vec::deserialize(input)?).map(Arc::new).map_err(D::Error::custom)
    }
}
