//! The job's end of the protocol: it sends requests, and has lost workers' shards made again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gbm::TrainError;
use gbm::backend::remote;

use super::Cluster;
use super::pass::{Binning, Pass};
use super::protocol::{Read, Reply, ReplyBody, Request, RequestBody};
use super::spill::{Budget, LocalCluster};
use crate::input::binning::BinPlan;
use crate::source::scan::unexpected_reply;
use crate::{Error, Result};

/// The memory for counts or histograms where no limit says otherwise.
const WORKING_BYTES: usize = 512 << 20;

pub(crate) struct Driver {
    cluster: Arc<dyn Cluster>,
    /// The cluster again, if it is this process.
    pub local: Option<Arc<LocalCluster>>,
    /// For each set that is binned, the request that did it, and the rows that it read.
    binned: Mutex<BTreeMap<usize, (Read, u64)>>,
    /// The bins that all shards are known to have.
    bins: Mutex<Option<BinPlan>>,
}

/// The shards with certain bins. Workers keep one set of bins, so a request first has them make these if
/// they hold others. Runs on those are then lost, and recover as from a lost worker.
pub(super) struct BinnedShards {
    pub driver: Arc<Driver>,
    pub binning: Arc<Binning>,
}

impl Driver {
    pub fn new(cluster: Arc<dyn Cluster>, local: Option<Arc<LocalCluster>>) -> Arc<Self> {
        Arc::new(Self { cluster, local, binned: Mutex::default(), bins: Mutex::default() })
    }

    /// Has a pass made, however many workers are lost on the way.
    pub(super) fn read(&self, read: Read) -> Result<Reply> {
        let request = Request(RequestBody::Read(Box::new(read)));
        loop {
            match self.cluster.ask(&request) {
                Err(Error::Lost) => {}
                other => return other,
            }
        }
    }

    /// The sets whose shards take part in training.
    pub(super) fn binned(&self) -> MutexGuard<'_, BTreeMap<usize, (Read, u64)>> {
        self.binned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does `work` on the budget, if there is a memory limit.
    pub(super) fn with_budget(&self, work: impl FnOnce(&mut Budget) -> Result<()>) -> Result<()> {
        self.local.as_ref().map_or(Ok(()), |local| local.with_budget(work))
    }

    /// The memory that the limit leaves for counts or histograms, if there is a limit.
    pub(super) fn limited_bytes(&self) -> Option<usize> {
        self.local.as_ref().and_then(|local| local.working_bytes())
    }

    pub(super) fn working_bytes(&self) -> usize {
        self.limited_bytes().unwrap_or(WORKING_BYTES)
    }

    pub(super) fn bins(&self) -> MutexGuard<'_, Option<BinPlan>> {
        self.bins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn use_bins(&self, binning: &Arc<Binning>) -> Result<()> {
        if self.bins().as_ref() != Some(&binning.input.bins) {
            *self.bins() = None;
            self.binned()
                .values_mut()
                .for_each(|(read, _)| read.pass = Pass::Bin(Arc::clone(binning)));
            self.bin_again()?;
            *self.bins() = Some(binning.input.bins.clone());
        }
        Ok(())
    }

    fn bin_again(&self) -> Result<()> {
        let binned = self.binned().clone();
        binned.into_values().try_for_each(|(read, _)| self.read(read).map(drop))
    }

    fn boost(&self, request: &remote::Request) -> Result<remote::Reply> {
        let sets = self.binned().keys().copied().collect();
        let rows: u64 = self.binned().values().map(|(_, rows)| rows).sum();
        match self.cluster.ask(&Request(RequestBody::Boost { sets, request: request.clone() })) {
            Ok(reply) if reply.rows != rows => {
                Err(Error::Cluster("a partition is missing from a reply, or is in it twice".into()))
            }
            Ok(Reply { body: ReplyBody::Boost(reply), .. }) => Ok(reply),
            Ok(_) => Err(unexpected_reply()),
            Err(Error::Lost) => {
                self.bin_again()?;
                Err(Error::Lost)
            }
            Err(other) => Err(other),
        }
    }
}

impl remote::Link for BinnedShards {
    fn ask(&self, request: &remote::Request) -> Result<remote::Reply, TrainError> {
        let reply = self.driver.use_bins(&self.binning).and_then(|()| self.driver.boost(request));
        reply.map_err(|error| match error {
            Error::Lost => TrainError::Lost,
            Error::Train(error) => error,
            other => TrainError::Backend(Box::new(other)),
        })
    }

    fn histogram_bytes(&self) -> usize {
        self.driver.working_bytes()
    }

    fn make_room(&self, model: remote::ModelSize) -> Result<(), TrainError> {
        let made = self.driver.local.as_ref().map_or(Ok(()), |local| local.make_room(model));
        made.map_err(|error| TrainError::Backend(Box::new(error)))
    }
}
