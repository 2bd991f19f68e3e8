//! A recipe applied to some rows: all that is decided before the first tree, and the runs that follow.

mod baseline;
mod binning;
pub(crate) mod cv;
pub(crate) mod dataset;
mod evaluate;
mod fallbacks;
pub(crate) mod folds;
mod members;
pub(crate) mod out_of_fold;
mod prepare;
mod side_runs;
mod small_hessians;
pub(crate) mod train;
mod tune;
mod validation;

use std::sync::{Arc, OnceLock};

use gbm::{Dataset, Loss, Measure, Params, Target, Trainer};
use ghist::Schema;
use tables::Columns;

use crate::prepare::plan::TrainingPlan;
use crate::shards::Driver;
use crate::source::RowStore;
use crate::{Monitor, ObjectiveReason, Result, Search, Warning};
use validation::ValidationSet;

/// Rows that are checked and encoded, with the objective and the column types chosen. It is ready to
/// [train](Job::train) or to [cross-validate](Job::cross_validate), and does either in the same way
/// whether the rows are in a table, on disk or on a cluster.
#[derive(Clone)]
pub struct Job {
    plan: TrainingPlan,
    training: Arc<dyn RowStore>,
    /// Any hold-out comes first.
    validation: Vec<ValidationSet>,
    calibration: Option<Arc<dyn RowStore>>,
    /// The way to the workers, if there are any, for further validation sets.
    driver: Option<Arc<Driver>>,
    /// The binned rows, if they serve more than one run.
    binned: Option<Arc<OnceLock<Dataset>>>,
    evaluates: bool,
    /// Whether the `auto` preset has had its say.
    is_tuned: bool,
    search: Option<Search>,
    /// Whether the time limit cut short the runs that measure `normal_sd_factor`.
    pilot_timed_out: bool,
    loss: Option<Arc<dyn Loss>>,
    measures: Vec<Arc<dyn Measure>>,
    /// The one among those that comes before every metric, for early stopping.
    first_measure: Option<usize>,
    /// Whether the usual metrics are watched beside those.
    keeps_usual_metrics: bool,
    /// The user's own folds.
    listed_folds: Vec<gbm::Fold>,
    monitor: Monitor,
}

impl Job {
    /// The columns that [`Job::validate_on`] looks at.
    pub fn columns_to_read(&self) -> Columns {
        let features = self.schema().fields.iter().map(|field| &field.name);
        let all = features.chain(self.plan.recipe.columns.roles());
        Columns::Only(all.cloned().collect())
    }

    /// Minimises your own loss. The objective then only says whether the labels are classes. The
    /// workers of a cluster cannot call it, so training there fails.
    pub fn set_loss(&mut self, loss: Arc<dyn Loss>) {
        self.loss = Some(loss);
    }

    /// Has `monitor` follow the job through its search, its rounds, its members and its fallbacks.
    pub fn report_to(&mut self, monitor: Monitor) {
        self.monitor = monitor;
    }

    /// Leaves [`Trained::evaluations`](crate::Trained::evaluations) empty, which saves passes over the rows.
    pub fn skip_evaluations(&mut self) {
        self.evaluates = false;
    }

    /// Whether the job has its binned rows, from its search or from another job of the same
    /// [`Dataset`](crate::Dataset).
    pub fn is_binned(&self) -> bool {
        self.binned.as_ref().is_some_and(|binned| binned.get().is_some())
    }

    /// The resolved parameters, with the objective, and after [`Job::tune`] with what that chose.
    pub fn params(&self) -> &Params {
        &self.plan.params
    }

    /// Why the objective was chosen, if the recipe named none.
    pub fn objective_reason(&self) -> Option<ObjectiveReason> {
        self.plan.reason
    }

    /// The features and their types.
    pub fn schema(&self) -> &Schema {
        &self.plan.input.schema
    }

    /// The target columns and their classes.
    pub fn target(&self) -> &Target {
        &self.plan.input.target
    }

    /// The number of rows to train on.
    pub fn rows(&self) -> usize {
        self.training.len()
    }

    /// Warnings about the data and the recipe.
    pub fn warnings(&self) -> &[Warning] {
        &self.plan.warnings
    }

    /// A trainer for the job's binned rows, or some of them.
    fn trainer<'a>(&self, dataset: &Dataset, params: &Params) -> Result<Trainer<'a>> {
        let trainer = match &self.loss {
            Some(loss) => Trainer::with_loss(dataset, params, Arc::clone(loss)),
            None => Trainer::new(dataset, params),
        };
        trainer.map_err(|error| match self.training.resident() {
            Some(rows) => rows.locate_error(error),
            None => error.into(),
        })
    }

    fn is_out_of_time(&self) -> bool {
        self.plan.time_left().is_some_and(|left| left.is_zero())
    }
}
