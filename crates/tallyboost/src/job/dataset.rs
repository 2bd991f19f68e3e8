//! A table that is encoded and binned once for many runs.

use std::sync::{Arc, Mutex, PoisonError};

use gbm::{Params, Preset, Settings};
use tables::Table;

use super::Job;
use crate::{Device, Recipe, Result};

/// A table for a tuning loop. Its jobs share their encoded and binned rows as long as they agree on
/// the columns and what is done with them, the objective, `max_bin` and how rows are split. Sharing never changes a model.
///
/// ```
/// use std::ops::ControlFlow;
/// use tallyboost::{Dataset, Recipe, Table};
///
/// let dataset = Dataset::new(Table::read("../../examples/penguins.csv", &Default::default())?);
/// let mut recipe = Recipe::new("species");
/// for depth in [1, 2] {
///     recipe.settings.set("max_depth", depth)?;
///     let job = dataset.job(&recipe)?;
///     assert_eq!(job.is_binned(), depth > 1);
///     job.train(|_| ControlFlow::Continue(()))?;
/// }
/// # Ok::<(), tallyboost::Error>(())
/// ```
pub struct Dataset {
    table: Table,
    last: Mutex<Option<Arc<LastJob>>>,
}

/// The last job that was prepared, and the [`basis`] of its recipe.
struct LastJob {
    basis: Recipe,
    job: Job,
}

/// The parameters that decide which features are binned, and how.
const SHAPING_BINS: [&str; 9] = [
    "max_bin",
    "calendar",
    "arithmetic_features",
    "portable",
    "unknown_categories",
    "ignored_features",
    "fallbacks",
    "monotone_constraints",
    "interaction_constraints",
];

/// A recipe with only what the rows and bins of its job depend on.
fn basis(recipe: &Recipe) -> Result<Recipe> {
    let recipe = &recipe.clone().checked()?;
    let params = recipe.settings.resolve()?;
    let mut settings = Settings::new(if recipe.is_auto() { Preset::Auto } else { Preset::Plain });
    for parameter in Params::TABLE.iter().filter(|it| SHAPING_BINS.contains(&it.name)) {
        settings.set(parameter.name, parameter.text(&params))?;
    }
    // These stand for how features that are left out may come back, and whether rows have keys.
    settings.set("rounds", u8::from(recipe.may_search()))?;
    if recipe.columns.fold_by.is_some() {
        settings.set("max_depth", u8::from(recipe.is_complete()))?;
    }
    let folds = recipe.splits_rows(&params).then_some(Recipe::FOLDS);
    if recipe.settings.is_set("objective") {
        // Its spelling and the number of classes decide how the labels are read.
        let spelled = recipe.settings.get("objective").map(String::from);
        settings.set("objective", spelled.unwrap_or(params.objective.to_string()))?;
        settings.set("num_class", recipe.settings.classes().unwrap_or(1))?;
    } else if recipe.settings.is_set("quantiles") {
        settings.set("quantiles", 0.5)?;
    }
    if recipe.holdout.or(recipe.calibrate).is_some() {
        settings.set("seed", params.seed)?;
    }
    let mut basis =
        Recipe { settings, folds, time_limit: None, device: Device::Cpu, ..recipe.clone() };
    basis.metrics.clear();
    basis.metadata.clear();
    Ok(basis)
}

impl Dataset {
    /// Keeps a table. Nothing is looked at before the first job.
    pub fn new(table: Table) -> Self {
        Self { table, last: Mutex::default() }
    }

    /// The table.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What [`Job::new`] makes of the table.
    ///
    /// # Errors
    /// As [`Job::new`].
    pub fn job(&self, recipe: &Recipe) -> Result<Job> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let (basis, known) = (basis(recipe)?, last().clone());
        if let Some(known) = known.filter(|known| known.basis == basis) {
            let mut job = known.job.clone();
            job.plan.replace_recipe(recipe)?;
            return Ok(job);
        }
        let mut job = Job::new(self.table.clone(), recipe)?;
        job.binned = Some(Arc::default());
        *last() = Some(Arc::new(LastJob { basis, job: job.clone() }));
        Ok(job)
    }
}
