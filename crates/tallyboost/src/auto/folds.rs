//! The folds that trials are scored on.

use gbm::{Dataset, Fold, SplitBy};

use crate::Result;
use crate::prepare::plan::TrainingPlan;

const FOLDS: usize = 5;
/// Several folds are run until they hold out this many rows, and one holds out no more than that.
const ENOUGH_ROWS: usize = 20_000;
const AMPLE_ROWS: usize = 50_000;
/// Time is cut into one period more than this. The first fold would train on too few rows to be like the
/// final run, and is not used. The others are, however many rows they have, since periods differ.
const FORWARD_FOLDS: usize = 4;
/// A fallback's folds are narrowed to one of this many of the user's groups or periods.
const NAMED_FOLDS: u32 = 3;

/// The rows of each run of a trial.
pub(super) struct Runs {
    pub datasets: Vec<Dataset>,
    /// The folds that they are some of.
    pub count: usize,
}

impl Runs {
    /// The most folds that it takes to hold out so many rows.
    pub fn folds_for(rows: usize, dataset: &Dataset) -> usize {
        (rows * FOLDS).div_ceil(dataset.rows())
    }

    /// Up to `most` folds `by` something. They also obey the column that the user has named, if any.
    pub fn on_folds(
        dataset: &Dataset,
        plan: &TrainingPlan,
        by: SplitBy,
        most: usize,
    ) -> Result<Self> {
        // Cross-validation must not score the very folds that its parameters were chosen on.
        let (rows, seed) =
            (dataset.rows(), plan.params.seed ^ u64::from(plan.recipe.folds.is_some()));
        let (count, enough) = if by.is_ordered() {
            (FORWARD_FOLDS, FORWARD_FOLDS - 1)
        } else {
            let count = (rows / AMPLE_ROWS).clamp(FOLDS, 100);
            (count, (ENOUGH_ROWS * count).div_ceil(rows).min(count))
        };
        let wanted = enough.min(most).max(1);

        let mut folds = dataset.folds(count as u32, by, seed)?;
        let mut dataset = dataset.clone();
        match plan.input.split_by() {
            named @ (SplitBy::Groups | SplitBy::Time) if named != by => {
                let last = dataset.folds(NAMED_FOLDS, named, seed)?.pop();
                let narrowed = |fold: Fold| last.iter().cloned().fold(fold, Fold::and);
                folds = folds.into_iter().map(narrowed).collect();
            }
            _ => dataset = dataset.split_by(by),
        }
        // The last folds have the latest rows, or the most groups.
        let mut datasets = Vec::new();
        while let Some(fold) = folds.pop().filter(|_| datasets.len() < wanted) {
            let run = dataset.holding_out(&fold)?;
            datasets.extend((run.rows() > 0 && run.held_out_rows() > 0).then_some(run));
        }
        Ok(Self { datasets, count })
    }
}
