//! Measures how much larger a mean's errors are on new rows than on those that it was fitted to.
//!
//! Trees learn `sd` from the residuals of the training rows, which shrink as the mean fits them. A pilot
//! run on some folds finds the factor that makes up for it, and the final run is given that.

use std::time::Instant;

use gbm::{Dataset, EarlyStopping, Metric, MetricError, Params, TrainError};

use super::TrialRunner;
use super::curve::scored_rounds;
use super::folds::Runs;
use super::runs::{advance, each_run};
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::TreeGuard;
use crate::{Interrupt, Result};

/// Folds are run until they hold out this many rows, which tell a variance to within a few percent.
const ENOUGH_ROWS: usize = 4000;
/// With fewer rows, those of a fold say nothing.
const FEWEST_ROWS: usize = 10;
/// A pilot goes as far as the final run in fewer steps: at up to this rate, but in no fewer rounds than this.
const BRISK_RATE: f64 = 0.1;
const FEWEST_ROUNDS: usize = 400;
/// A larger factor may come from one wild label, which the final run will see and allow for by itself. No
/// residual then counts for more than a multiple of the one at a quantile.
const SUSPECT_FACTOR: f64 = 3.0;
const WILDEST: (f64, f64) = (0.97, 10.0);

/// The runs that measure `normal_sd_factor`.
pub(crate) struct Pilot<'a> {
    pub runner: &'a dyn TrialRunner,
    pub interrupt: &'a Interrupt,
    /// The runs end at this time, and are then measured as they are.
    pub deadline: Option<Instant>,
}

impl Pilot<'_> {
    /// The factor for a run with `params` on all rows of `dataset`.
    pub fn factor(&self, plan: &TrainingPlan, dataset: &Dataset, params: &Params) -> Result<f64> {
        if dataset.rows() < FEWEST_ROWS {
            return Ok(1.0);
        }
        let by = plan.input.split_by();
        // Periods differ, however many rows they have.
        let most = if by.is_ordered() { usize::MAX } else { Runs::folds_for(ENOUGH_ROWS, dataset) };
        self.factor_on(&Runs::on_folds(dataset, plan, by, most)?.datasets, params)
    }

    /// The same, as the rows that these `folds` hold out find it, to three digits. Without any it is 1.
    pub(super) fn factor_on(&self, folds: &[Dataset], params: &Params) -> Result<f64> {
        let in_parallel = folds.iter().all(Dataset::runs_in_parallel);
        let runs =
            each_run(folds.iter().collect(), in_parallel, |fold| self.run(fold, params.clone()))?;
        let (mut squares, mut rows) = (0.0, 0.0);
        for (fold, factor) in folds.iter().zip(runs) {
            let Some(factor) = factor else { continue };
            squares += fold.held_out_rows() as f64 * factor * factor;
            rows += fold.held_out_rows() as f64;
        }
        let factor = format!("{:.2e}", (squares / rows).sqrt()).parse().ok();
        Ok(factor.filter(|factor: &f64| factor.is_normal()).unwrap_or(1.0).clamp(0.01, 1e6))
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// One fold's factor: at the end, or with early stopping at its best round.
    fn run(&self, fold: &Dataset, mut params: Params) -> Result<Option<f64>> {
        let distance = params.learning_rate * params.rounds as f64;
        let rounds = ((distance / BRISK_RATE) as usize).max(FEWEST_ROUNDS);
        let mut patience = std::mem::take(&mut params.early_stopping_rounds);
        if rounds < params.rounds {
            patience = (patience * rounds).div_ceil(params.rounds);
            (params.rounds, params.learning_rate) = (rounds, distance / rounds as f64);
        }
        params.normal_sd_factor = 1.0;

        let mut trainer = self.runner.start(fold, &params, false)?;
        let (mut stopping, mut guard) = (EarlyStopping::new(patience), TreeGuard::default());
        let mut factor = None;
        for rounds in scored_rounds(params.rounds) {
            advance(&mut trainer, rounds, (&mut guard, self.interrupt), || self.is_late())?;
            let score = |metric| match trainer.held_out_score(&metric) {
                Err(TrainError::Metric(MetricError::Undefined { .. })) => Ok(None),
                other => other.map(Some),
            };
            let is_last = rounds >= params.rounds || self.is_late();
            if patience > 0 {
                stopping.record(rounds, score(Metric::SdWeightedRmse)?.unwrap_or(f64::INFINITY));
            }
            if stopping.best().map_or(is_last, |(best, _)| best == rounds) {
                factor = score(Metric::StandardisedRmse)?;
                if factor.is_some_and(|factor| factor > SUSPECT_FACTOR) {
                    let (quantile, multiple) = WILDEST;
                    factor = Some(
                        trainer.held_out_margins()?.clipped_standardised_rmse(quantile, multiple),
                    );
                }
            }
            if is_last || stopping.has_stalled() {
                break;
            }
        }
        Ok(factor)
    }
}
