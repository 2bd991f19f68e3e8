//! Grows the trees for rows with new values, and joins them to the main ones.

use gbm::{Dataset, Fallback, Fallbacks, Model, NewValues, Params, SplitBy, TrainError, Tree};
use ghist::Kind;

use super::Job;
use super::side_runs::{SideRun, with_own};
use crate::error::ensure;
use crate::{Activity, Interrupt, Result};

/// A fallback has no more rounds than the main trees. Its rate makes up for that, up to this.
const HIGHEST_RATE: f64 = 0.5;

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

/// Fallbacks that are grown, and yet to be joined to the main trees.
#[derive(Default)]
pub(super) struct GrownFallbacks {
    gates: Vec<(u32, NewValues, Vec<Model>)>,
    named: Fallbacks,
    /// Whether the time limit left no room for some.
    pub timed_out: bool,
}

impl GrownFallbacks {
    pub fn bytes(&self) -> usize {
        self.gates.iter().flat_map(|gate| &gate.2).map(|it| Tree::bytes_of(it.trees())).sum()
    }

    pub fn join_to(self, model: &mut Model) -> Result<()> {
        // The gate that is added last is asked first.
        for (feature, new, grown) in self.gates.iter().rev() {
            model.add_fallbacks(*feature, *new, grown).map_err(TrainError::from)?;
        }
        model.set_parameter("fallbacks", self.named.to_string());
        Ok(())
    }
}

impl Job {
    /// The parameters' fallbacks. Those of a checkpoint lapse if the rows have changed too much.
    pub(super) fn plan_fallbacks(&self) -> Result<Vec<PlannedFallback>> {
        let (main, mut all) = (&self.plan.params, Vec::new());
        if self.plan.continues_whole_model() {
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
                params: self.fallback_params(named)?,
            });
        }
        Ok(all)
    }

    /// Grows the fallbacks for the main trees of `model`, which were grown on `dataset`.
    pub(super) fn grow_fallbacks(
        &self,
        model: &Model,
        planned: &[PlannedFallback],
        dataset: &Dataset,
        interrupt: &Interrupt,
    ) -> Result<GrownFallbacks> {
        let (mut all, mut bytes_beside) =
            (GrownFallbacks::default(), Tree::bytes_of(model.trees()));
        for entries in planned.chunk_by(|a, b| a.feature == b.feature) {
            // They share the rounds of the main trees.
            let entries = &entries[..entries.len().min(model.rounds())];
            let rounds = model.rounds() / entries.len().max(1);
            let grow = |entry| {
                let grown = self.grow(entry, Room { rounds, bytes_beside }, dataset, interrupt)?;
                bytes_beside += grown.as_ref().map_or(0, |grown| Tree::bytes_of(grown.trees()));
                Ok(grown)
            };
            let grown: Option<Vec<_>> = entries.iter().map(grow).collect::<Result<_>>()?;
            if let Some((first, grown)) = entries.first().zip(grown) {
                all.named.0.extend(entries.iter().map(|entry| entry.named.clone()));
                all.gates.push((first.feature as u32, first.new, grown));
            }
        }
        all.timed_out = all.named.0.len() < planned.len() && self.is_out_of_time();
        Ok(all)
    }

    /// `None` if time runs out.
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
        let has_same_bins = params.arithmetic_features == self.plan.params.arithmetic_features;
        let dataset = if has_same_bins { dataset.clone() } else { self.bin_for(&params)? };
        let activity = |rounds| Activity::Fallback {
            column: fallback.named.column.clone(),
            rounds,
            planned: params.rounds,
        };
        let run = SideRun { dataset: &dataset.split_by(by), params: &params, bytes_beside };
        self.grow_beside(run, activity, interrupt)
    }

    /// Unless a fallback says which features to ignore, it does without its column.
    fn fallback_params(&self, fallback: &Fallback) -> Result<Params> {
        let mut main = self.plan.params.clone();
        main.ignored_features.0.push(fallback.column.clone());
        let params = with_own(&main, "a fallback", &fallback.parameters)?;
        self.plan.check_arithmetic(&params).map(|()| params)
    }
}
