//! Where the rows of `train` and `cv` are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tallyboost::tables::Columns;
use tallyboost::{Device, Files, Job, Model, Recipe, StorageOptions, Table};

use super::ReadArgs;

#[derive(clap::Args)]
pub struct StorageArgs {
    /// Keep the whole process within SIZE, such as 400MB, by holding the rows on disk; the result is the same
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<String>,
    /// The folder for those rows [default: the system's temporary folder]
    #[arg(long, value_name = "DIR", requires = "memory_limit")]
    temp_dir: Option<PathBuf>,
}

/// The files or folders of a job, and how they are written.
pub struct JobFiles<'a> {
    pub training: &'a Path,
    pub validation: &'a [PathBuf],
    pub reading: &'a ReadArgs,
}

impl StorageArgs {
    /// Reads the rows whole, or in batches if there is a memory limit or, on the CPU, a folder among them.
    pub fn job(&self, files: &JobFiles<'_>, recipe: Recipe, start: Option<Model>) -> Result<Job> {
        let has_folder = files.training.is_dir() || files.validation.iter().any(|it| it.is_dir());
        if self.memory_limit.is_none() && (!has_folder || recipe.device != Device::Cpu) {
            return files.read_whole(recipe, start);
        }
        let mut storage = StorageOptions::default();
        self.memory_limit.iter().try_for_each(|size| storage.limit_memory(size))?;
        storage.temp_dir.clone_from(&self.temp_dir);
        files.stream(recipe, storage, start)
    }
}

impl JobFiles<'_> {
    fn read_whole(&self, mut recipe: Recipe, start: Option<Model>) -> Result<Job> {
        let options = self.reading.options(recipe.delegate_columns());
        tallyboost::require_room_for(self.training, &options)?;
        let table = Table::read(self.training, &options)?;
        let mut job = match start {
            Some(model) => Job::continuing(table, &recipe, model)?,
            None => Job::new(table, &recipe)?,
        };
        for path in self.validation {
            job.validate_on(Table::read(path, &self.reading.options(job.columns_to_read()))?)?;
        }
        Ok(job)
    }

    fn stream(
        &self,
        mut recipe: Recipe,
        mut storage: StorageOptions,
        start: Option<Model>,
    ) -> Result<Job> {
        let open =
            |path: &Path, columns| Files::new(path, &self.reading.options(columns)).map(Arc::new);
        let training = open(self.training, recipe.delegate_columns())?;
        for path in self.validation {
            // The labels are enough to count the rows.
            storage.validation.push(open(path, Columns::Only(recipe.columns.target.clone()))?);
        }
        let mut job = Job::streaming(training, &recipe, &storage, start)?;
        for path in self.validation {
            job.validate_on_batches(open(path, job.columns_to_read())?)?;
        }
        Ok(job)
    }
}
