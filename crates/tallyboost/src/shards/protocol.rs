//! The messages between a driver and its workers. Both ends must be of the same release.

use std::collections::{BTreeMap, BTreeSet};

use ghist::ProbeCounts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tables::{Levels, Warnings};

use super::task::Task;
use crate::apply::evaluate::Summary;
use crate::prepare::infer::Sight;
use crate::{Error, Result};

/// Work for every worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request(pub(super) Order);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Order {
    /// A pass over the tables of one set.
    Read { set: usize, task: Box<Task> },
    /// A step of the boosting loop, for the binned rows of these sets.
    Boost { sets: Vec<usize>, request: gbm::remote::Request },
}

/// The answer of some workers to a [`Request`]. By default, that of none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The rows that took part, by which the driver knows that none is missing or counted twice.
    pub(super) rows: u64,
    pub(super) answer: Answer,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) enum Answer {
    #[default]
    Nothing,
    /// With the rows of each partition.
    Sight(Box<Sight>, BTreeMap<usize, u64>),
    Levels(Levels),
    Counts(ProbeCounts),
    Binned(Remarks),
    Fingerprint(u64),
    Scores(Vec<Summary>),
    Boost(gbm::remote::Reply),
}

/// What binning some rows brought to light.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Remarks {
    pub warnings: Warnings,
    pub lack_weights: bool,
    /// A hash of each shard's queries. One that is there twice is cut.
    pub queries: Vec<u64>,
    /// How each column was read: its name, an option, and its value.
    pub conventions: BTreeSet<(String, messages::Opt, String)>,
}

impl Request {
    /// A compact form to send.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads that form.
    ///
    /// # Errors
    /// If it is damaged, or from another release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }
}

impl Reply {
    /// As [`Request::to_bytes`].
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads that form.
    ///
    /// # Errors
    /// As [`Request::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }

    /// Takes in the reply of other workers.
    ///
    /// # Errors
    /// If it answers another request, or its rows have other columns.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        use Answer::{Binned, Boost, Counts, Fingerprint, Levels, Nothing, Scores, Sight};
        self.rows += other.rows;
        self.answer = match (std::mem::take(&mut self.answer), other.answer) {
            (Nothing, only) | (only, Nothing) => only,
            (Sight(mut ours, mut rows), Sight(theirs, more)) => {
                ours.merge(*theirs)?;
                more.into_iter()
                    .for_each(|(number, count)| *rows.entry(number).or_default() += count);
                Sight(ours, rows)
            }
            (Levels(mut ours), Levels(theirs)) => ours.merge(theirs).map(|()| Levels(ours))?,
            (Counts(ours), Counts(theirs)) => Counts(ours.merge(theirs)),
            (Binned(mut ours), Binned(theirs)) => {
                ours.warnings.extend(theirs.warnings);
                ours.lack_weights |= theirs.lack_weights;
                ours.queries.extend(theirs.queries);
                ours.conventions.extend(theirs.conventions);
                Binned(ours)
            }
            (Fingerprint(ours), Fingerprint(theirs)) => Fingerprint(ours.wrapping_add(theirs)),
            (Scores(ours), Scores(theirs)) => {
                let merge = |(ours, theirs): (Summary, Summary)| {
                    let mut ours = ours?;
                    ours.merge(&theirs?).map(|()| ours).map_err(|error| error.to_string())
                };
                Scores(ours.into_iter().zip(theirs).map(merge).collect())
            }
            (Boost(mut ours), Boost(theirs)) => ours.merge(theirs).map(|()| Boost(ours))?,
            _ => return Err(unfit()),
        };
        Ok(())
    }
}

pub(super) fn unfit() -> Error {
    Error::Cluster("a worker answered another request than it was sent".into())
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(RELEASE, message)).expect("messages are plain data")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let damaged = |error| Error::Cluster(format!("a message between workers is damaged: {error}"));
    match postcard::take_from_bytes(bytes).map_err(damaged)? {
        (RELEASE, message) => postcard::from_bytes(message).map_err(damaged),
        (other, _) => Err(Error::Cluster(format!(
            "the cluster mixes releases {RELEASE} and {other} of Tallyboost; install the same everywhere"
        ))),
    }
}
