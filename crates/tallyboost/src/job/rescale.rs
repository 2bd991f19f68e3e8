//! Keeps Hessians that are small by their unit alone from giving a constant model.
//!
//! `min_child_weight` and `reg_lambda` are sums of Hessians, and their defaults take a row to have
//! about 1. With weights that sum to 1, small rates, or Huber's loss on large labels, all rows
//! together may have less.

use gbm::{Dataset, Preset, Rescaling, Trainer};
use messages::{Opt, OptValue};

use crate::auto::rounded;
use crate::error::ensure;
use crate::{Job, Result};

/// A row with less than this is not what the defaults were made for.
const SMALL: f64 = 0.25;
/// Rows that could fill this many leaves are not kept from splitting by their Hessians.
const LEAVES: f64 = 8.0;

impl Job {
    /// The job with those parameters in units of a typical row, if its `trainer` could not split in
    /// the first round for want of that. It costs other runs nothing.
    pub(super) fn rescaled(
        &self,
        trainer: &Trainer<'_>,
        dataset: &Dataset,
    ) -> Result<Option<Self>> {
        let (model, params) = (trainer.model(), &self.plan.params);
        let settings = &self.plan.recipe.settings;
        let is_chosen = settings.is_set("min_child_weight") || self.plan.start.is_some();
        if model.rounds() != 1 || is_chosen || model.trees().iter().any(|tree| tree.leaves() > 1) {
            return Ok(None);
        }
        let covers = model.trees().iter().map(|tree| tree.statistics().covers[0]);
        let cover = covers.fold(0.0, f64::max);
        let rescaling = params.objective.description().hessians.rescaling;
        let total = if rescaling == Rescaling::MeanWeight { dataset.weight() } else { cover };
        let unit = total / dataset.rows() as f64;
        let least = params.min_child_weight;
        if !(unit > 0.0 && unit < SMALL * least.min(1.0) && cover < LEAVES * least) {
            return Ok(None);
        }
        let unit = if rescaling == Rescaling::Zero { 0.0 } else { unit };
        let [weight, lambda] = [least, params.reg_lambda].map(|value| rounded(value * unit));
        ensure!(
            settings.preset == Preset::Auto,
            Conflict,
            "no tree can have a split: min_child_weight is {least}, but the Hessians of all rows sum \
             to {}; pass {} {}",
            rounded(cover),
            Opt::MinChildWeight.with(OptValue::Number(weight.clone())),
            Opt::RegLambda.with(OptValue::Number(lambda.clone()))
        );
        let mut job = self.clone();
        for (name, text) in [("min_child_weight", weight), ("reg_lambda", lambda)] {
            if !settings.is_set(name) {
                job.plan.params.set(name, &text)?;
                job.plan.recipe.settings.set(name, &text)?;
            }
        }
        Ok(Some(job))
    }
}
