//! The messages between a driver and its workers. Both ends must be of the same release.

use std::collections::BTreeMap;

use ghist::ProbeCounts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tables::Levels;

use super::pass::{BinReport, Pass, RowsBefore};
use crate::prepare::infer::Findings;
use crate::source::scan::{ScanOutput, unexpected_reply};
use crate::{Error, Result};

/// Work for every worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request(pub(super) RequestBody);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum RequestBody {
    Read(Box<Read>),
    /// A step of the boosting loop, for the binned rows of these sets.
    Boost {
        sets: Vec<usize>,
        request: gbm::backend::remote::Request,
    },
}

/// A pass over the tables of one set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Read {
    pub set: usize,
    /// Where each partition begins, if that is known.
    pub starts: BTreeMap<usize, RowsBefore>,
    pub pass: Pass,
}

/// The answer of some workers to a [`Request`]. By default, that of none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The rows that took part, by which the driver knows that none is missing or counted twice.
    pub(super) rows: u64,
    /// The same by partition, after a pass.
    pub(super) partition_rows: BTreeMap<usize, u64>,
    pub(super) body: ReplyBody,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) enum ReplyBody {
    #[default]
    Nothing,
    Findings(Box<Findings>),
    Levels(Levels),
    Counts(ProbeCounts),
    Binned(BinReport),
    Scan(ScanOutput),
    Boost(gbm::backend::remote::Reply),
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
        self.rows += other.rows;
        self.partition_rows.extend(other.partition_rows);
        self.body.merge(other.body)
    }
}

impl ReplyBody {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        use ReplyBody::{Binned, Boost, Counts, Findings, Levels, Nothing, Scan};
        match (&mut *self, other) {
            (_, Nothing) => {}
            (Nothing, theirs) => *self = theirs,
            (Findings(ours), Findings(theirs)) => ours.merge(*theirs)?,
            (Levels(ours), Levels(theirs)) => ours.merge(theirs)?,
            (Counts(_), Counts(theirs)) => {
                if let Counts(ours) = std::mem::take(self) {
                    *self = Counts(ours.merge(theirs));
                }
            }
            (Binned(ours), Binned(theirs)) => ours.merge(theirs),
            (Scan(ours), Scan(theirs)) => ours.merge(theirs)?,
            (Boost(ours), Boost(theirs)) => ours.merge(theirs)?,
            _ => return Err(unexpected_reply()),
        }
        Ok(())
    }

    pub fn into_scan(self) -> Result<ScanOutput> {
        if let Self::Scan(output) = self { Ok(output) } else { Err(unexpected_reply()) }
    }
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
