//! A recipe applied to a table: everything that is settled before the first tree.

mod calibrate;
pub(crate) mod cv;
pub(crate) mod dataset;
mod holdout;
mod rescale;
pub(crate) mod train;
mod validation;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gbm::{Dataset, Loss, Measure, Model, Params, Target, Trainer};
use ghist::Schema;
use tables::{Columns, Table};

use crate::error::file_name;
use crate::input::rows::{Rows, without_weightless};
use crate::prepare::plan::Plan;
use crate::source::Set;
use crate::{Folds, Recipe, Result, Search, Warning};

/// Rows that are checked and encoded, with the objective and the column types chosen. It is ready to
/// [train](Job::train) or to [cross-validate](Job::cross_validate).
#[derive(Clone)]
pub struct Job {
    pub(crate) plan: Plan,
    pub(crate) rows: Set,
    pub(crate) validation: Vec<(String, Set)>,
    /// The places among those of the sets that hold just the rows to train on.
    pub(crate) training_sets: Vec<usize>,
    pub(crate) calibration: Option<Rows>,
    /// The folds to use, and each table row's value in the column that they go by.
    pub(crate) folds: (Folds, Vec<f64>),
    /// The binned rows, if they serve more than one run.
    pub(crate) bins: Option<Arc<OnceLock<Dataset>>>,
    pub(crate) evaluates: bool,
    pub(crate) search: Option<Search>,
    pub(crate) loss: Option<Arc<dyn Loss>>,
    pub(crate) measures: Vec<Arc<dyn Measure>>,
    /// The one among those that comes before every metric, for early stopping.
    pub(crate) first_measure: Option<usize>,
}

impl Job {
    /// Applies a recipe. The table's text is freed, unless it has clones.
    ///
    /// # Errors
    /// If the recipe does not fit the table, or a value does not fit its column's type or job.
    pub fn new(table: Table, recipe: &Recipe) -> Result<Self> {
        Self::prepare(table, recipe, None, Folds::default())
    }

    /// As [`Job::new`], to go on from `model`, whose columns, categories and classes stay, as does
    /// [all that the recipe leaves unset](Recipe::continuing). Its rounds count towards `rounds`. With the
    /// same rows, the result equals a run that was never interrupted.
    ///
    /// # Errors
    /// As [`Job::new`], if the model has all the rounds that the recipe asks for, and if it may have been
    /// trained on rows that the recipe sets aside.
    pub fn continuing(table: Table, recipe: &Recipe, model: Model) -> Result<Self> {
        Self::prepare(table, recipe, Some(model), Folds::default())
    }

    /// As [`Job::new`], to cross-validate with other folds than the default.
    ///
    /// # Errors
    /// As [`Job::new`], and if a row has no value in the column that the folds go by.
    pub fn with_folds(table: Table, recipe: &Recipe, folds: Folds) -> Result<Self> {
        Self::prepare(table, recipe, None, folds)
    }

    fn prepare(table: Table, recipe: &Recipe, start: Option<Model>, folds: Folds) -> Result<Self> {
        let mut plan = Plan::new(recipe, start)?;
        plan.warnings = Warning::about(&table, table.warnings().clone());
        let look = plan.look(folds.fold_by.clone());
        let table = without_weightless(table, look.weight())?;
        plan.settle(look.at(&table)?, Some(&table), |census| Ok(census.levels(&table)?))?;
        let rows = Rows::read(&table, &plan.reading, &mut plan.warnings)?;
        let keys = folds.keys(&table)?;
        let mut job = Self { folds: (folds, keys), ..Self::of(plan, rows.into()) };
        job.set_aside(&table)?;
        Ok(job)
    }

    pub(crate) fn of(plan: Plan, rows: Set) -> Self {
        let (validation, calibration, folds, bins, search, loss, measures) = Default::default();
        Self {
            plan,
            rows,
            validation,
            training_sets: Vec::new(),
            calibration,
            folds,
            bins,
            evaluates: true,
            search,
            loss,
            measures,
            first_measure: None,
        }
    }

    /// The same rows under a recipe that would read and bin them in the same way.
    pub(crate) fn retuned(&self, recipe: &Recipe, folds: Folds) -> Result<Self> {
        folds.check()?;
        let mut job = self.clone();
        let Recipe { target, group, rows_aside, .. } = job.plan.recipe;
        job.plan.recipe = Recipe { target, group, rows_aside, ..recipe.clone().checked()? };
        job.plan.made = Instant::now();
        job.plan.adopt(self.plan.params.objective)?;
        job.folds.0 = folds;
        Ok(job)
    }

    /// Scores a table after every round. Early stopping follows the last that is not the training rows.
    ///
    /// # Errors
    /// If it lacks a column of the training table, or a value does not fit its column's type or job.
    pub fn validate_on(&mut self, table: Table) -> Result<()> {
        let Plan { reading, warnings, .. } = &mut self.plan;
        warnings.extend(Warning::about(&table, table.warnings().clone()));
        let table = without_weightless(table, reading.roles.weight.as_deref())?;
        let rows = Rows::read(&table, reading, warnings)?;
        self.add_validation(file_name(&table), rows.into())
    }

    /// The columns that [`Job::validate_on`] looks at.
    pub fn columns_to_read(&self) -> Columns {
        let features = self.plan.reading.schema.fields.iter().map(|field| &field.name);
        Columns::Only(features.chain(self.plan.recipe.roles()).cloned().collect())
    }

    /// Minimises your own loss. The objective then only says whether the labels are classes.
    pub fn set_loss(&mut self, loss: Arc<dyn Loss>) {
        self.loss = Some(loss);
    }

    /// Leaves [`Trained::evaluations`](crate::Trained::evaluations) empty, which saves passes over the rows.
    pub fn skip_evaluations(&mut self) {
        self.evaluates = false;
    }

    /// Whether another job of the same [`Dataset`](crate::Dataset) has binned the rows.
    #[doc(hidden)]
    pub fn is_binned(&self) -> bool {
        self.bins.as_ref().is_some_and(|bins| bins.get().is_some())
    }

    /// The resolved parameters, with the objective, and after [`Job::tune`] with what that chose.
    pub fn params(&self) -> &Params {
        &self.plan.params
    }

    /// Why the objective was chosen, if the recipe named none.
    pub fn objective_reason(&self) -> Option<crate::ObjectiveReason> {
        self.plan.reason
    }

    /// The features and their types.
    pub fn schema(&self) -> &Schema {
        &self.plan.reading.schema
    }

    /// The target columns and their classes.
    pub fn target(&self) -> &Target {
        &self.plan.reading.target
    }

    /// The number of rows to train on.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Remarks on the data and the recipe.
    pub fn warnings(&self) -> &[Warning] {
        &self.plan.warnings
    }

    pub(crate) fn bin(&self) -> Result<Dataset> {
        self.require_run(None)?;
        if let Some(dataset) = self.bins.as_ref().and_then(|bins| bins.get()) {
            return Ok(dataset.clone());
        }
        let (rows, reading) = (self.rows.in_memory("binning again")?, self.plan.reading.clone());
        let dataset = Dataset::new(reading.schema, &[rows.examples()?], self.plan.params.max_bin)?;
        let dataset = dataset.with_target(reading.target).with_roles(reading.roles);
        Ok(match &self.bins {
            Some(bins) => bins.get_or_init(|| dataset).clone(),
            None => dataset,
        })
    }

    /// A trainer for the job's binned rows, or a selection of them.
    pub(crate) fn trainer<'a>(&self, dataset: &Dataset, params: &Params) -> Result<Trainer<'a>> {
        let trainer = match &self.loss {
            Some(loss) => Trainer::with_loss(dataset, params, Arc::clone(loss)),
            None => Trainer::new(dataset, params),
        };
        trainer.map_err(|error| match &self.rows {
            Set::Memory(rows) => rows.explain(error),
            Set::Shards(_) => error.into(),
        })
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.plan.recipe.time_limit.map(|limit| limit.saturating_sub(self.plan.made.elapsed()))
    }
}
