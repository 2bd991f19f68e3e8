//! Training within a memory limit: this process is the only worker, and keeps its shards on disk.

mod budget;
mod cache;
mod demand;
mod disk;
mod texts;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;
use gbm::backend::remote::ModelSize;
use messages::{Opt, message};

use super::{Cluster, Reply, Request, Worker};
use crate::prepare::plan::TrainingPlan;
use crate::source::Workload;
use crate::{Batches, Error, Result};
pub(crate) use budget::Budget;
pub(crate) use cache::{PagedShard, ShardCache, SpareBuffers};

/// Where [`Job::streaming`](crate::Job::streaming) keeps the binned rows. It never changes the model.
///
/// The limit is divided before the rows are binned, so the last four fields say what the job will be
/// told later. What they leave out gets only the memory that happens to be free.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StorageOptions {
    /// The most resident memory of the whole process, in bytes. Without it, nothing goes to disk.
    pub memory_limit: Option<u64>,
    /// The folder for what does not fit. By default, the system's temporary one.
    pub temp_dir: Option<PathBuf>,
    /// The sets that it will validate on. Their rows are counted if a metric takes memory for each.
    pub validation: Vec<Arc<dyn Batches>>,
    /// Whether it will get a loss that [needs all rows](gbm::Loss::needs_all_rows).
    pub has_own_loss: bool,
    /// Whether it will get a [metric of your own](crate::Job::add_measure).
    pub has_own_metric: bool,
    /// Whether it will [skip its evaluations](crate::Job::skip_evaluations).
    pub skips_evaluations: bool,
}

impl StorageOptions {
    /// Sets [`StorageOptions::memory_limit`] from a size like `400MB` or `1.5 GiB`.
    ///
    /// # Errors
    /// If it is no size.
    pub fn limit_memory(&mut self, size: &str) -> Result<()> {
        let problem =
            message!("{} must be a size like 400MB or 2GiB, not {size:?}", Opt::MemoryLimit);
        let size: ByteSize = size.trim().parse().map_err(|_| Error::InvalidOption(problem))?;
        self.memory_limit = Some(size.as_u64());
        Ok(())
    }
}

/// A cluster of one worker, in this process.
pub(crate) struct LocalCluster(Mutex<Worker>);

impl LocalCluster {
    /// Its training partition is `rows`.
    pub fn new(
        rows: Arc<dyn Batches>,
        plan: &TrainingPlan,
        storage: &StorageOptions,
    ) -> Result<Self> {
        let mut worker = Worker::default();
        if let Some(limit) = storage.memory_limit {
            let folder = storage.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
            worker.cache =
                Some(ShardCache::new(Budget::new(limit, &*rows, plan, storage)?, folder)?);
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

    /// The memory that the driver may use for counts, or for one run's histograms, if it is limited.
    pub fn working_bytes(&self) -> Option<usize> {
        self.worker().cache.as_ref().map(|cache| cache.budget.working_bytes())
    }

    /// Does `work` on the budget, if there is a limit.
    pub fn with_budget(&self, work: impl FnOnce(&mut Budget) -> Result<()>) -> Result<()> {
        self.worker().cache.as_mut().map_or(Ok(()), |cache| work(&mut cache.budget))
    }

    /// Sees to it that some work fits, or refuses it.
    pub fn reserve(&self, workload: Workload) -> Result<()> {
        self.worker().evict()?;
        self.with_budget(|budget| budget.reserve(workload))
    }

    /// Sees to it that the next trees of a model fit, or refuses them.
    pub fn make_room(&self, model: ModelSize) -> Result<()> {
        self.with_budget(|budget| budget.admit(model))?;
        let check = || self.with_budget(|budget| budget.check());
        check().or_else(|_| {
            self.worker().evict()?;
            check()
        })
    }
}

impl Cluster for LocalCluster {
    fn ask(&self, request: &Request) -> Result<Reply> {
        self.worker().answer(request)
    }
}
