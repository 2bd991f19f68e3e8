//! Grows the trees for rows with new values, and joins them to the main ones.

use std::sync::Arc;

use gbm::{Dataset, Fallback, Fallbacks, Model, NewValues, Params, SplitBy, TrainError, Tree};
use ghist::Kind;
use messages::message;

use super::Job;
use crate::error::ensure;
use crate::runtime::memory::TreeGuard;
use crate::{Activity, Error, Interrupt, Result};

/// A fallback has no more rounds than the main trees. Its rate makes up for that, up to this.
const HIGHEST_RATE: f64 = 0.5;
/// The parameters in which a fallback may differ. Others would change its bins or its loss.
const OWN_PARAMETERS: &str = "rounds learning_rate max_depth max_leaves grow_policy reg_lambda \
    reg_alpha min_split_gain min_child_weight min_child_samples subsample colsample_bytree \
    colsample_bylevel colsample_bynode random_thresholds ignored_features category_encoding \
    normal_sd_factor";

/// A fallback that suits the rows.
pub(super) struct PlannedFallback {
    named: Fallback,
    feature: usize,
    new: NewValues,
    params: Params,
}

/// What the trees so far leave a fallback: its most rounds, and the memory that they take themselves.
struct Room {
    rounds: usize,
    bytes_beside: usize,
}

impl Job {
    /// The parameters' fallbacks. Those of a checkpoint lapse if the rows have changed too much.
    pub(super) fn plan_fallbacks(&self) -> Result<Vec<PlannedFallback>> {
        let (main, mut all) = (&self.plan.params, Vec::new());
        if self.plan.continues_with_fallbacks() {
            return Ok(all);
        }
        for named in &main.fallbacks.0 {
            let is_imported = self.plan.start.as_ref().is_some_and(|model| model.seen().is_none());
            ensure!(
                !is_imported,
                Conflict,
                "an imported model cannot get fallbacks; leave them out"
            );
            let column = &named.column;
            let gate = |feature| Some((feature, self.plan.new_values(feature)?));
            let Some((feature, new)) = self.schema().position(column).and_then(gate) else {
                let is_asked = self.plan.recipe.settings.is_set("fallbacks");
                ensure!(
                    !is_asked,
                    Conflict,
                    "fallbacks names {column:?}, which is no feature whose new values can be told from the known ones"
                );
                continue;
            };
            ensure!(
                main.interaction_constraints.0.is_empty()
                    && !main.monotone_constraints.0.contains_key(column),
                Conflict,
                "a fallback for {column:?} would break the constraints; leave it out"
            );
            all.push(PlannedFallback {
                named: named.clone(),
                feature,
                new,
                params: own_params(main, named)?,
            });
        }
        Ok(all)
    }

    /// Adds the fallbacks to the main trees of `model`. Returns whether the time limit left room for all.
    pub(super) fn add_fallbacks(
        &self,
        model: &mut Model,
        planned: &[PlannedFallback],
        dataset: &Dataset,
        interrupt: &Interrupt,
    ) -> Result<bool> {
        let (mut gates, mut added) = (Vec::new(), Fallbacks::default());
        let mut bytes_beside = Tree::bytes_of(model.trees());
        for members in planned.chunk_by(|a, b| a.feature == b.feature) {
            // They share the rounds of the main trees.
            let members = &members[..members.len().min(model.rounds())];
            let rounds = model.rounds() / members.len().max(1);
            let grow = |member| {
                let grown = self.grow(member, Room { rounds, bytes_beside }, dataset, interrupt)?;
                bytes_beside += grown.as_ref().map_or(0, |grown| Tree::bytes_of(grown.trees()));
                Ok(grown)
            };
            let grown: Option<Vec<_>> = members.iter().map(grow).collect::<Result<_>>()?;
            if let Some((first, grown)) = members.first().zip(grown) {
                added.0.extend(members.iter().map(|member| member.named.clone()));
                gates.push((first.feature as u32, first.new, grown));
            }
        }
        // The gate that is added last is asked first.
        for (feature, new, grown) in gates.iter().rev() {
            model.add_fallbacks(*feature, *new, grown).map_err(TrainError::from)?;
        }
        model.set_parameter("fallbacks", added.to_string());
        Ok(added.0.len() == planned.len() || !self.is_out_of_time())
    }

    /// `None` if time runs out, since half a fallback is worse than none.
    fn grow(
        &self,
        fallback: &PlannedFallback,
        Room { rounds: most_rounds, bytes_beside }: Room,
        dataset: &Dataset,
        interrupt: &Interrupt,
    ) -> Result<Option<Model>> {
        let mut params = fallback.params.clone();
        if params.rounds > most_rounds {
            let faster = params.learning_rate * params.rounds as f64 / most_rounds as f64;
            params.learning_rate = faster.min(HIGHEST_RATE).max(params.learning_rate);
            params.rounds = most_rounds;
        }
        let feature = fallback.feature;
        let keeps_column = !params.ignored_features.0.contains(&fallback.named.column);
        let by = match (self.plan.input.split_by(), &self.schema().fields[feature].kind) {
            (named @ (SplitBy::Groups | SplitBy::Time), _) => named,
            // A category's own statistics would be empty in folds that go by it.
            (usual, Kind::Category(_)) if keeps_column => usual,
            _ => self.plan.split_by_values_of(feature),
        };
        let dataset = dataset.clone().split_by(by);
        let (mut trainer, mut guard) = (self.trainer(&dataset, &params)?, TreeGuard::default());
        trainer.count_beside(bytes_beside);
        trainer.stop_on(Arc::clone(&interrupt.0));
        while trainer.step()? {
            let (column, rounds) = (fallback.named.column.clone(), trainer.model().rounds());
            self.monitor.set(Activity::Fallback { column, rounds, planned: params.rounds });
            guard.check(trainer.tree_bytes())?;
            if self.is_out_of_time() {
                return Ok(None);
            }
        }
        Ok(Some(trainer.finish()))
    }
}

/// Unless a fallback says which features to ignore, it does without its column.
fn own_params(main: &Params, fallback: &Fallback) -> Result<Params> {
    let mut params = main.clone();
    (params.early_stopping_rounds, params.fallbacks) = (0, Fallbacks::default());
    params.ignored_features.0.push(fallback.column.clone());
    for (name, text) in &fallback.parameters {
        if !OWN_PARAMETERS.split(' ').any(|own| own == name) {
            let allowed = OWN_PARAMETERS.replace(' ', ", ");
            return Err(Error::InvalidOption(message!(
                "a fallback cannot set {name}, only {allowed}"
            )));
        }
        params.set(name, text)?;
    }
    Ok(params)
}
