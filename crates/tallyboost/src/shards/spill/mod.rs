//! Training within a memory limit: this process is the only worker, and keeps its shards on disk.

mod budget;
mod cache;
mod demand;
mod disk;
mod distinct;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gbm::Model;
use gbm::remote::ModelSize;

use crate::shards::{Cluster, Driver, Reply, Request, Worker};
use crate::source::Set;
use crate::{Batches, Error, Job, Recipe, Result};
pub(crate) use budget::Budget;
pub(crate) use cache::{Spill, Stored};
pub(crate) use disk::Buffers;

/// Where [`Job::streaming`] keeps the binned rows. It never changes the model.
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

impl Job {
    /// Applies a recipe to rows that are read in batches, and bins them. The model is the one that a
    /// table of all rows would give. With `start`, it goes on from that model, as [`Job::continuing`] does.
    ///
    /// ```
    /// use std::{ops::ControlFlow, sync::Arc};
    /// use tallyboost::{Files, Job, Recipe, StorageOptions};
    ///
    /// let files = Files::new("../../examples/penguins.csv", &Default::default())?;
    /// let (mut recipe, mut storage) = (Recipe::new("species"), StorageOptions::default());
    /// recipe.settings.set("rounds", 5)?;
    /// storage.limit_memory("1GB")?;
    /// let job = Job::streaming(Arc::new(files), &recipe, &storage, None)?;
    /// assert_eq!(job.train(|_| ControlFlow::Continue(()))?.model.rounds(), 5);
    /// # Ok::<(), tallyboost::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Job::on_cluster`], and if the limit is too low or the disk is full.
    pub fn streaming(
        rows: Arc<dyn Batches>,
        recipe: &Recipe,
        storage: &StorageOptions,
        start: Option<Model>,
    ) -> Result<Self> {
        let (plan, mut worker) = (Driver::plan(recipe, start)?, Worker::default());
        if let Some(limit) = storage.memory_limit {
            let folder = storage.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
            worker.spill = Some(Spill::new(Budget::new(limit, &*rows, &plan)?, folder)?);
        }
        worker.add(0, 0, rows);
        let local = Arc::new(Local(Mutex::new(worker)));
        Driver::job(local.clone(), Some(local), plan)
    }

    /// As [`Job::validate_on`], for rows that are kept as those of [`Job::streaming`] are.
    ///
    /// # Errors
    /// As [`Job::validate_on_cluster`], and if the job is not streaming.
    pub fn validate_on_batches(&mut self, rows: Arc<dyn Batches>) -> Result<()> {
        let local = match &self.rows {
            Set::Shards(shards) => shards.driver.local.as_ref(),
            Set::Memory(_) => None,
        };
        let local =
            local.ok_or(Error::Options("validating on batches needs training on them".into()))?;
        let (name, set) = (rows.name(), self.validation.len() + 1);
        local.worker().add(set, 0, rows);
        self.validate_on_cluster(&name, set)
    }
}
