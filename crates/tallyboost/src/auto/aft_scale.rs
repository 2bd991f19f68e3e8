//! Fits `aft_scale` to the noise that is left on rows which a model has not seen.
//!
//! The scale decides how far beyond a censored time the trees aim, and how fast survival falls. Where most
//! times are censored, a model's margins bear out any scale that it was trained with. So each scale gets
//! short runs of its own, and their held-out likelihoods are compared.

use exact::ln;
use gbm::{CategoryEncoding, Dataset, Params};

use super::folds::Runs;
use super::runs::{advance, each_run};
use super::{TrialRunner, rounded};
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::TreeGuard;
use crate::{Interrupt, Result};

/// With fewer rows, those of a fold say nothing.
const FEWEST_ROWS: usize = 30;
/// Folds are run until they hold out this many rows, which tell a scale to within a few percent.
const ENOUGH_ROWS: usize = 2000;
/// The scale is doubled or halved up to so many times.
const MOST_STEPS: usize = 7;
/// A run is scored every so many rounds, and ends when that has not helped.
const STRIDE: usize = 5;
const MOST_ROUNDS: usize = 150;
const RATE: f64 = 0.2;
/// The penalty and the least leaf, in rows.
const LEAF_ROWS: f64 = 10.0;

/// The scale, as text.
pub(crate) fn aft_scale(
    runner: &dyn TrialRunner,
    plan: &TrainingPlan,
    dataset: &Dataset,
    interrupt: &Interrupt,
) -> Result<String> {
    let mut scale = plan.params.aft_scale;
    if dataset.rows() < FEWEST_ROWS {
        return Ok(rounded(scale));
    }
    let most_folds = Runs::folds_for(ENOUGH_ROWS, dataset);
    let folds = Runs::on_folds(dataset, plan, plan.input.split_by(), most_folds)?.datasets;
    let loss_at = |scale: f64| -> Result<f64> {
        let params = pilot_params(plan, dataset, scale);
        let run = |fold| least_loss(runner, fold, &params, plan, interrupt);
        Ok(each_run(folds.iter().collect(), dataset.runs_in_parallel(), run)?.iter().sum())
    };

    let mut losses = [loss_at(scale / 2.0)?, loss_at(scale)?, loss_at(scale * 2.0)?];
    for _ in 0..MOST_STEPS {
        let [below, here, above] = losses;
        if is_late(plan) || here <= below.min(above) {
            break;
        } else if below < above {
            scale /= 2.0;
            losses = [loss_at(scale / 2.0)?, below, here];
        } else {
            scale *= 2.0;
            losses = [here, above, loss_at(scale * 2.0)?];
        }
    }
    Ok(rounded(if is_late(plan) { scale } else { scale * best_factor(losses) }))
}

/// A brisk, careful run that keeps the user's constraints, and takes no more room than the final one.
fn pilot_params(plan: &TrainingPlan, dataset: &Dataset, scale: f64) -> Params {
    let mut params = plan.params.clone();
    let rounds = if plan.recipe.settings.is_set("rounds") { params.rounds } else { MOST_ROUNDS };
    (params.rounds, params.learning_rate) = (rounds.min(MOST_ROUNDS), RATE);
    (params.aft_scale, params.early_stopping_rounds) = (scale, 0);
    (params.num_parallel_tree, params.category_encoding) = (1, CategoryEncoding::Sets);
    params.reg_lambda = LEAF_ROWS * dataset.weight() / dataset.rows() as f64 / (scale * scale);
    params.min_child_weight = params.reg_lambda;
    params
}

/// The least held-out loss of one run.
fn least_loss(
    runner: &dyn TrialRunner,
    fold: &Dataset,
    params: &Params,
    plan: &TrainingPlan,
    interrupt: &Interrupt,
) -> Result<f64> {
    let mut trainer = runner.start(fold, params, false)?;
    let mut least = trainer.held_out_score(&trainer.metric())?;
    let mut guard = TreeGuard::default();
    for rounds in (STRIDE..params.rounds + STRIDE).step_by(STRIDE) {
        advance(&mut trainer, rounds, (&mut guard, interrupt), || is_late(plan))?;
        let loss = trainer.held_out_score(&trainer.metric())?;
        if loss >= least {
            break;
        }
        least = loss;
    }
    Ok(least)
}

/// Only a limit that is spent cuts these runs short, so that the job then warns of it too.
fn is_late(plan: &TrainingPlan) -> bool {
    plan.time_left().is_some_and(|left| left.is_zero())
}

/// The factor `x` on the middle scale with the least loss, from those at the factors 1/2, 1 and 2. They are
/// taken to follow `a·ln x + b / x² + c`, as a normal likelihood does.
fn best_factor([below, here, above]: [f64; 3]) -> f64 {
    let b = (below + above - 2.0 * here) / 2.25;
    let a = (above - here + 0.75 * b) / ln(2.0);
    let factor = (2.0 * b / a).sqrt();
    if factor.is_finite() && b > 0.0 { factor.clamp(0.5, 2.0) } else { 1.0 }
}
