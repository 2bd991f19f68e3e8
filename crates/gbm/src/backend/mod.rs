//! The seam between the boosting loop and the rows, wherever they are.
//!
//! A [`Backend`] keeps binned rows. Each [`Run`] on it keeps their margins and gradients, and lends
//! those of one output to a [`TreeUpdater`] as [`OutputRows`]. For a tree they become
//! [`tree::TreeRows`], which keep the partition, and may keep the histograms and the split search.
//! All that crosses the seam is plain data, and every [`Answer`] merges exactly.
//!
//! [`Dataset::new`](crate::Dataset::new) keeps rows in memory, and [`remote`] on disk or in other
//! processes. [`Dataset::on`](crate::Dataset::on) takes your own back end, which may refuse what it
//! cannot do with [`TrainError::Unsupported`].

mod answer;
mod convert;
mod memory;
pub mod remote;
mod request;
mod round;
mod timings;
mod vector;

use std::sync::Arc;

pub use answer::Answer;
pub use memory::{GrowElsewhere, MemoryRun, RunRows};
pub use request::{Change, DataQuestion, Question, RunSetup, Step, SuppliedGradients};
pub use round::{NextTree, Round, TreeUpdater};
pub use timings::Timings;
pub(crate) use {memory::Memory, round::Booster};

pub use crate::data::DataSummary;
use crate::data::{Examples, TrainError};
use crate::model::{Model, Tree};
pub use crate::objective::{ClosedForm, Hazards};
pub use crate::stats::categories::{CategoryProbe, CategoryTotals, TargetEncoding};
pub use crate::stats::quantile::RadixPass;
pub use crate::stats::sampling::Sampler;
pub use crate::stats::scores::{RoundScores, Scoring};

/// Keeps the binned rows of a data set. Any method may fail, which ends the run that called it.
pub trait Backend: Send + Sync {
    /// Answers for all training rows.
    fn ask(&self, question: DataQuestion) -> Result<Answer, TrainError>;

    /// Starts a run with margins of 0. Runs do not disturb each other.
    fn start(&self, setup: RunSetup) -> Result<Box<dyn Run>, TrainError>;

    /// As [`Backend::start`], for a back end that wraps this one and takes over a part of the work. Only
    /// one shard in memory can be lent.
    fn lend(&self, _setup: RunSetup) -> Result<MemoryRun, TrainError> {
        Err(TrainError::Unsupported("rows that are not in memory".into()))
    }

    /// Whether several threads may each drive a run at the same time. If not, runs take turns.
    fn runs_in_parallel(&self) -> bool {
        false
    }

    /// A copy of some rows, for [`Dataset::select`](crate::Dataset::select).
    fn select(&self, _rows: &[u32]) -> Result<Arc<dyn Backend>, TrainError> {
        Err(TrainError::Unsupported("selecting rows".into()))
    }
}

/// The state of the rows while one model is trained. It follows from the changes and the model so
/// far, so a back end that loses it can build it again.
pub trait Run: Send + Sync {
    /// Makes a change between rounds.
    fn change(&mut self, change: Change) -> Result<(), TrainError>;

    /// Answers between rounds. `model` is the one so far, if there is one yet.
    fn ask(&self, question: Question, model: Option<&Model>) -> Result<Answer, TrainError>;

    /// Takes the gradients from the margins, and has an [updater](Round::updater) grow the trees of each
    /// [turn](Round::turns). Returns them in that order.
    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError>;

    /// Sets the margins to those that `model` gives. `shards` are as in
    /// [`Trainer::resume`](crate::Trainer::resume).
    fn resume(&mut self, _model: &Model, _shards: &[Examples<'_>]) -> Result<(), TrainError> {
        Err(TrainError::Unsupported("continuing a model".into()))
    }

    /// The time spent in rounds so far.
    fn timings(&self) -> Timings {
        Timings::default()
    }
}

/// The margins and gradients of one output, or with vector leaves of all, while its trees of a round are
/// grown.
pub trait OutputRows {
    /// Takes a step.
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError>;

    /// Lets the tree [grow on](NextTree::grow_on) the rows.
    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError>;
}
