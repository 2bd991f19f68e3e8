//! The ways to give a job its rows.

use std::sync::Arc;

use gbm::Model;
use messages::Opt;
use tables::{Format, Table};

use super::Job;
use super::validation::ValidationSet;
use crate::error::ensure;
use crate::input::rows::{EncodedRows, rows_with_weight};
use crate::prepare::plan::TrainingPlan;
use crate::shards::spill::LocalCluster;
use crate::shards::{Cluster, Driver, ShardSource};
use crate::source::memory::TableSource;
use crate::source::{self, RowSource};
use crate::{Batches, Device, Error, Monitor, Recipe, Result, StorageOptions, Warning};

impl Job {
    /// Applies a recipe. The table's text is freed, unless it has clones.
    ///
    /// # Errors
    /// If the recipe does not fit the table, or a value does not fit its column's type or role.
    pub fn new(table: Table, recipe: &Recipe) -> Result<Self> {
        let mut plan = TrainingPlan::new(recipe, None)?;
        Self::prepare(TableSource::new(table, &mut plan)?, plan)
    }

    /// As [`Job::new`], to go on from `model`, whose columns, categories and classes stay, as does
    /// [all that the recipe leaves unset](Recipe::continuing). Its rounds count towards `rounds`. With the
    /// same rows, the result equals a run that was never interrupted.
    ///
    /// # Errors
    /// As [`Job::new`], if the model has all the rounds that the recipe asks for, and if it may have been
    /// trained on rows that the recipe sets aside.
    pub fn continuing(table: Table, recipe: &Recipe, model: Model) -> Result<Self> {
        let mut plan = TrainingPlan::new(recipe, Some(model))?;
        Self::prepare(TableSource::new(table, &mut plan)?, plan)
    }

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
        let plan = plan_for_shards(recipe, start)?;
        let local = Arc::new(LocalCluster::new(rows, &plan, storage)?);
        Self::prepare_shards(Driver::new(local.clone(), Some(local)), plan)
    }

    /// Applies a recipe to the partitions of a cluster's set 0, and has the workers bin them. With
    /// `start`, it goes on from that model, as [`Job::continuing`] does.
    ///
    /// # Errors
    /// As [`Job::continuing`] and [`Cluster::ask`].
    pub fn on_cluster(
        cluster: Arc<dyn Cluster>,
        recipe: &Recipe,
        start: Option<Model>,
    ) -> Result<Self> {
        Self::prepare_shards(Driver::new(cluster, None), plan_for_shards(recipe, start)?)
    }

    /// Scores a table after every round. Early stopping follows the last that is not the training rows.
    ///
    /// # Errors
    /// If it lacks a column of the training table, or a value does not fit its column's type or role.
    pub fn validate_on(&mut self, table: Table) -> Result<()> {
        let mut input = self.plan.input.clone();
        if table.format() == Some(Format::Libsvm) && input.by_position.is_some() {
            input.learn_from(self.bin()?.cuts());
        }
        let warnings = &mut self.plan.warnings;
        warnings.extend(Warning::about(&table, table.warnings().clone()));
        let table = rows_with_weight(table, input.roles.weight.as_deref())?;
        let rows = EncodedRows::read(&table, &input, warnings)?;
        self.add_validation(table.name(), Arc::new(rows))
    }

    /// As [`Job::validate_on`], for rows that are kept as those of [`Job::streaming`] are.
    ///
    /// # Errors
    /// As [`Job::validate_on_cluster`], and if the job is not streaming.
    pub fn validate_on_batches(&mut self, rows: Arc<dyn Batches>) -> Result<()> {
        let Some(local) = self.driver.as_ref().and_then(|driver| driver.local.as_ref()) else {
            return Err(Error::Unsupported("validating on batches needs training on them".into()));
        };
        let (name, set) = (rows.name(), self.validation.len() + 1);
        local.add(set, rows);
        self.validate_on_cluster(&name, set)
    }

    /// As [`Job::validate_on`], for the partitions of the cluster's `set`.
    ///
    /// # Errors
    /// As [`Job::validate_on`], and if the job is on no cluster.
    pub fn validate_on_cluster(&mut self, name: &str, set: usize) -> Result<()> {
        let Some(driver) = &self.driver else {
            return Err(Error::Unsupported("the job is on no cluster".into()));
        };
        let rows = ShardSource::validation_set(driver, name, set, &mut self.plan)?;
        self.add_validation(name, rows)
    }

    fn prepare_shards(driver: Arc<Driver>, plan: TrainingPlan) -> Result<Self> {
        let job = Self::prepare(ShardSource::new(Arc::clone(&driver)), plan)?;
        // One data set numbers all runs on these shards.
        Ok(Self { driver: Some(driver), binned: Some(Arc::default()), ..job })
    }

    fn prepare(source: impl RowSource, mut plan: TrainingPlan) -> Result<Self> {
        let stores = source::prepare(source, &mut plan)?;
        let holdout = |rows| ValidationSet { name: "holdout".into(), rows, is_training: false };
        Ok(Self {
            plan,
            training: stores.training,
            validation: stores.holdout.map(holdout).into_iter().collect(),
            calibration: stores.calibration,
            driver: None,
            binned: None,
            evaluates: true,
            is_tuned: false,
            search: None,
            pilot_timed_out: false,
            loss: None,
            measures: Vec::new(),
            first_measure: None,
            keeps_usual_metrics: false,
            listed_folds: Vec::new(),
            monitor: Monitor::default(),
        })
    }
}

fn plan_for_shards(recipe: &Recipe, start: Option<Model>) -> Result<TrainingPlan> {
    ensure!(
        recipe.device == Device::Cpu,
        Unsupported,
        "{} needs the rows in this process's memory, and so no {}, batches or cluster; {} trains the same model",
        Opt::Device.with(recipe.device.to_string()),
        Opt::MemoryLimit,
        Opt::Device.with("cpu".to_owned())
    );
    TrainingPlan::new(recipe, start)
}
