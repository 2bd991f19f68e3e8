//! Tells another thread what a job is doing.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// What a job is doing. It prints as a short phrase for a line of progress.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Activity {
    /// Reading and binning the rows.
    #[default]
    Preparing,
    /// The search of the `auto` or `best` preset, which has finished so many `trials`.
    Searching { trials: usize },
    /// The runs that measure `normal_sd_factor`.
    MeasuringSd,
    /// Growing the main trees, or those of all folds. Early stopping may end short of `planned`.
    Training { rounds: usize, planned: usize },
    /// Growing the trees of the member with this `number`, from 1.
    Member { number: usize, rounds: usize, planned: usize },
    /// Growing the trees for new values in `column`.
    Fallback { column: String, rounds: usize, planned: usize },
    /// Calibrating and scoring.
    Finishing,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preparing => write!(f, "preparing the rows"),
            Self::Searching { trials } => write!(f, "searching, trial {}", trials + 1),
            Self::MeasuringSd => write!(f, "measuring sd on held-out rows"),
            Self::Training { rounds, planned } => write!(f, "training, round {rounds}/{planned}"),
            Self::Member { number, rounds, planned } => {
                write!(f, "member {number}, round {rounds}/{planned}")
            }
            Self::Fallback { column, rounds, planned } => {
                write!(f, "fallback for {column:?}, round {rounds}/{planned}")
            }
            Self::Finishing => write!(f, "finishing"),
        }
    }
}

/// An [`Activity`] that its clones share. A job that [reports to it](crate::Job::report_to) keeps it
/// current, so a display can look at its own pace, however long a trial or a round takes.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Mutex<Activity>>);

impl Monitor {
    /// What the job is doing now.
    pub fn activity(&self) -> Activity {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn set(&self, activity: Activity) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = activity;
    }
}
