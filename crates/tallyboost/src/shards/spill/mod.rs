//! Training within a memory limit: this process is the only worker, and keeps its shards on disk.

mod budget;
mod cache;
mod demand;
mod disk;
mod distinct;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gbm::backend::remote::ModelSize;

use super::{Cluster, Reply, Request, Worker};
use crate::prepare::plan::TrainingPlan;
use crate::{Batches, Error, Result};
pub(crate) use budget::Budget;
pub(crate) use cache::{Spill, Stored};
pub(crate) use disk::Buffers;

/// Where [`Job::streaming`](crate::Job::streaming) keeps the binned rows. It never changes the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StorageOptions {
    /// The most resident memory of the whole process, in bytes. Without it, nothing goes to disk.
    pub memory_limit: Option<u64>,
    /// The folder for what does not fit. By default, the system's temporary one.
    pub temp_dir: Option<PathBuf>,
}

impl StorageOptions {
    /// Sets [`StorageOptions::memory_limit`] from a size like `400MB` or `1.5 GiB`.
    ///
    /// # Errors
    /// If it is no size.
    pub fn limit_memory(&mut self, size: &str) -> Result<()> {
        let size: bytesize::ByteSize = size.trim().parse().map_err(|_| {
            Error::Options(format!(
                "--memory-limit must be a size like 400MB or 2GiB, not {size:?}"
            ))
        })?;
        self.memory_limit = Some(size.as_u64());
        Ok(())
    }
}

/// A cluster of one worker.
pub(crate) struct Local(Mutex<Worker>);

impl Local {
    /// A worker whose training partition is `rows`.
    pub fn new(
        rows: Arc<dyn Batches>,
        plan: &TrainingPlan,
        storage: &StorageOptions,
    ) -> Result<Self> {
        let mut worker = Worker::default();
        if let Some(limit) = storage.memory_limit {
            let folder = storage.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
            worker.spill = Some(Spill::new(Budget::new(limit, &*rows, plan)?, folder)?);
        }
        worker.add(0, 0, rows);
        Ok(Self(Mutex::new(worker)))
    }

    /// Takes on a validation set.
    pub fn add(&self, set: usize, rows: Arc<dyn Batches>) {
        self.worker().add(set, 0, rows);
    }

    fn worker(&self) -> MutexGuard<'_, Worker> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The memory that the driver may use for counts or histograms, if it is limited.
    pub fn working_bytes(&self) -> Option<usize> {
        self.worker().spill.as_ref().map(|spill| spill.budget.working_bytes())
    }

    /// Lets `plan` work on the budget, if there is a limit.
    pub fn plan(&self, plan: impl FnOnce(&mut Budget) -> Result<()>) -> Result<()> {
        self.worker().spill.as_mut().map_or(Ok(()), |spill| plan(&mut spill.budget))
    }

    /// Sees to it that the next trees of a model fit, or refuses them.
    pub fn make_room(&self, model: ModelSize) -> Result<()> {
        let mut worker = self.worker();
        let Some(spill) = &worker.spill else { return Ok(()) };
        spill.budget.admit(model)?;
        if spill.budget.is_full() {
            worker.make_room()?;
            worker.spill.iter().try_for_each(|spill| spill.budget.check())?;
        }
        Ok(())
    }
}

impl Cluster for Local {
    fn ask(&self, request: &Request) -> Result<Reply> {
        self.worker().answer(request)
    }
}
