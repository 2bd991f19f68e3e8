//! Refuses a run whose Hessians are too small for its limits by their unit alone.
//!
//! `min_child_weight` and `reg_lambda` are sums of Hessians, and every preset but `auto` takes a row to
//! have about 1. With weights that sum to 1, small rates, or Huber's loss on large labels, all rows
//! together may have less.

use gbm::{Dataset, Rescaling, Trainer};
use messages::{Opt, OptValue};

use crate::auto::rounded;
use crate::error::ensure;
use crate::{Job, Result};

/// A row with less than this is not what the defaults were made for.
const SMALL: f64 = 0.25;
/// Rows that could fill this many leaves are not kept from splitting by their Hessians.
const LEAVES: f64 = 8.0;

impl Job {
    /// Looks at a `trainer` whose first round could not split. It costs other runs nothing.
    pub(super) fn check_hessians(&self, trainer: &Trainer<'_>, dataset: &Dataset) -> Result<()> {
        let (model, plan, params) = (trainer.model(), &self.plan, &self.plan.params);
        let is_chosen = plan.recipe.settings.is_set("min_child_weight")
            || plan.start.is_some()
            || plan.is_auto();
        if model.rounds() != 1 || is_chosen || model.trees().iter().any(|tree| tree.leaves() > 1) {
            return Ok(());
        }
        let covers = model.trees().iter().map(|tree| tree.statistics().covers[0]);
        let cover = covers.fold(0.0, f64::max);
        let rescaling = params.objective.description().hessians.rescaling;
        let total = if rescaling == Rescaling::MeanWeight { dataset.weight() } else { cover };
        let (unit, least) = (total / dataset.rows() as f64, params.min_child_weight);
        let factor = if rescaling == Rescaling::Zero { 0.0 } else { unit };
        let advised = |value: f64| OptValue::Number(rounded(value * factor));
        ensure!(
            !(unit > 0.0 && unit < SMALL * least.min(1.0) && cover < LEAVES * least),
            Conflict,
            "no tree can have a split: min_child_weight is {least}, but the Hessians of all rows sum \
             to {}; pass {} {}",
            rounded(cover),
            Opt::MinChildWeight.with(advised(least)),
            Opt::RegLambda.with(advised(params.reg_lambda))
        );
        Ok(())
    }
}
