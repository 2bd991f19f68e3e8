//! What members and fallbacks have in common: runs beside the main one, with some parameters of their own.

use std::collections::BTreeMap;
use std::sync::Arc;

use gbm::{Dataset, Fallbacks, Members, Model, Params};
use messages::message;

use super::Job;
use crate::error::ensure;
use crate::runtime::memory::TreeGuard;
use crate::{Activity, Error, Interrupt, Result};

/// The parameters in which such a run may differ. Others would change its cuts or its loss.
const OWN_PARAMETERS: &str = "rounds learning_rate max_depth max_leaves grow_policy reg_lambda \
    reg_alpha min_split_gain min_child_weight min_child_samples subsample colsample_bytree \
    colsample_bylevel colsample_bynode random_thresholds ignored_features arithmetic_features \
    category_encoding normal_sd_factor seed";

pub(super) struct SideRun<'a> {
    pub dataset: &'a Dataset,
    pub params: &'a Params,
    /// The memory that the trees so far take.
    pub bytes_beside: usize,
}

impl Job {
    /// `None` if time runs out, since half a run is worse than none. `activity` describes its rounds.
    pub(super) fn grow_beside(
        &self,
        SideRun { dataset, params, bytes_beside }: SideRun<'_>,
        activity: impl Fn(usize) -> Activity,
        interrupt: &Interrupt,
    ) -> Result<Option<Model>> {
        let (mut trainer, mut guard) = (self.trainer(dataset, params)?, TreeGuard::default());
        trainer.count_beside(bytes_beside);
        trainer.stop_on(Arc::clone(&interrupt.0));
        while trainer.step()? {
            self.monitor.set(activity(trainer.model().rounds()));
            guard.check(trainer.tree_bytes())?;
            if self.is_out_of_time() {
                return Ok(None);
            }
        }
        Ok(Some(trainer.finish()))
    }
}

/// The `main` parameters, with those that a run has of its `own`. An error names it as `who`.
pub(super) fn with_own(main: &Params, who: &str, own: &BTreeMap<String, String>) -> Result<Params> {
    let mut params = main.clone();
    params.early_stopping_rounds = 0;
    (params.fallbacks, params.members) = (Fallbacks::default(), Members::default());
    if own.contains_key("learning_rate") {
        params.learning_rates.0.clear();
    }
    for (name, text) in own {
        if !OWN_PARAMETERS.split(' ').any(|own| own == name) {
            let allowed = OWN_PARAMETERS.replace(' ', ", ");
            return Err(Error::InvalidOption(message!("{who} cannot set {name}, only {allowed}")));
        }
        params.set(name, text)?;
    }
    ensure!(
        !params.portable
            || (params.arithmetic_features.0.is_empty() && !params.category_encoding.has_crosses()),
        Conflict,
        "{who} has crosses or arithmetic features, which XGBoost and LightGBM cannot hold; change \
         that, or leave portable out"
    );
    Ok(params)
}
