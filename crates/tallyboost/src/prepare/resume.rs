//! Going on from a model: what must stay as it was, and which rows it may have seen.

use gbm::{Fallbacks, Model, ModelError, Objective, Params, TrainError, Transform};
use messages::Opt;

use super::plan::TrainingPlan;
use crate::error::ensure;
use crate::recipe::{FALLBACKS_DUE, FINGERPRINTS, Subset};
use crate::{Result, Warning};

/// The name under which a checkpoint records that it has all its rounds, and only remains to be saved.
const UNSAVED: &str = "unsaved";

/// A checkpoint that can be resumed even if no round is left to add.
pub(crate) fn unsaved(mut model: Model) -> Box<Model> {
    if model.parameter("rounds") == Some(&model.rounds().to_string()) {
        model.set_parameter(UNSAVED, "true".into());
    }
    Box::new(model)
}

/// The text of a model's `members` or `fallbacks`.
fn listed<'m>(model: &'m Model, name: &str) -> &'m str {
    model.parameter(name).unwrap_or("[]")
}

fn names_side_runs(model: &Model) -> bool {
    listed(model, "members") != "[]" || listed(model, "fallbacks") != "[]"
}

/// The fallbacks that a model has in its trees.
pub(crate) fn fallbacks_in(model: &Model) -> Fallbacks {
    let text =
        Some(listed(model, "fallbacks")).filter(|_| model.parameter(FALLBACKS_DUE).is_none());
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The model that further rounds build on.
pub(super) fn base(mut model: Model) -> Result<Model> {
    // Rounds that early stopping kept but does not use are no base for more.
    model.truncate(model.default_rounds().unwrap_or(usize::MAX));
    match model.transform() {
        Transform::Argmax => Ok(as_softmax(&model).map_err(TrainError::from)?),
        _ => Ok(model),
    }
}

/// XGBoost's `multi:softmax` with the probabilities that training needs, in place of the likeliest class.
fn as_softmax(model: &Model) -> Result<Model, ModelError> {
    let (schema, intercepts) = (model.schema().clone(), model.intercepts().to_vec());
    let mut other =
        Model::new(schema, Objective::Softmax.to_string(), intercepts, Transform::Softmax)?;
    model.trees_by_round().try_for_each(|trees| other.push_round(trees.to_vec()))?;
    other.set_target(model.target().clone())?;
    other.set_roles(model.roles().clone());
    other.metadata_mut().clone_from(model.metadata());
    Ok(other)
}

impl TrainingPlan {
    pub(super) fn check_continuation(&self, model: &Model) -> Result<()> {
        let (outputs, has, rounds) = (model.outputs(), model.rounds(), self.params.rounds);
        let keeps_classes = self.recipe.settings.classes().is_none_or(|count| count == outputs);
        ensure!(keeps_classes, Conflict, "a model that is continued keeps its {outputs} classes");
        let Params { members, fallbacks, .. } = &self.params;
        for (name, text) in [("members", members.to_string()), ("fallbacks", fallbacks.to_string())]
        {
            let is_kept = !self.continues_whole_model() || listed(model, name) == text;
            ensure!(is_kept, Conflict, "a model that is continued keeps its {name}");
        }
        let is_unsaved = has == rounds && model.parameter(UNSAVED).is_some();
        ensure!(
            has < rounds || self.recipe.adds_rounds || is_unsaved,
            Conflict,
            "the model already has {has} rounds, and {} counts those, so raise it above {has}",
            Opt::Rounds
        );
        Ok(())
    }

    /// Whether the model to continue already has its members and fallbacks in its trees.
    pub fn continues_whole_model(&self) -> bool {
        self.start
            .as_ref()
            .is_some_and(|it| names_side_runs(it) && it.parameter(FALLBACKS_DUE).is_none())
    }

    /// Whether `model` has members in its trees that the model to continue did not have.
    pub fn gained_members(&self, model: &Model) -> bool {
        listed(model, "members") != "[]"
            && model.parameter(FALLBACKS_DUE).is_none()
            && !self.continues_whole_model()
    }

    /// The main trees as a checkpoint, which says so if it lacks the members or fallbacks that it names.
    pub fn before_side_runs(&self, mut model: Model) -> Model {
        if names_side_runs(&model) && !self.continues_whole_model() {
            model.set_parameter(FALLBACKS_DUE, "true".into());
        }
        model
    }

    /// Whether early stopping is the model's own, and ends if there is nothing to stop on.
    pub fn may_drop_stopping(&self) -> bool {
        self.recipe.inherited.as_ref().is_some_and(|inherited| inherited.optional_stopping)
    }

    /// Whether the model to continue may have been trained on a subset with this fingerprint.
    pub fn may_have_seen(&self, subset: Subset, fingerprint: u64) -> Result<bool> {
        let (Some(model), Some(inherited)) = (&self.start, &self.recipe.inherited) else {
            return Ok(false);
        };
        if self.recipe.new_rows {
            return Ok(false);
        }
        if let Some(fingerprints) = model.parameter(FINGERPRINTS) {
            return Ok(!fingerprints.contains(&format!("{fingerprint:016x}")));
        }
        // A model without fingerprints can only be taken at its settings. Those name the rows that it
        // set aside only for one subset and no queries, which every release draws alike.
        let (original, recipe) = (&inherited.original, &self.recipe);
        let has_both = original.holdout.and(original.calibrate).is_some();
        let is_same_draw = original.settings.resolve()?.seed == self.params.seed
            && subset.share(original) == subset.share(recipe)
            && recipe.holdout.and(recipe.calibrate).is_none()
            && !has_both
            && original.columns.group.is_none()
            && recipe.columns.group.is_none();
        Ok(model.rounds() > 0 && !is_same_draw)
    }

    /// Sets no rows aside for a subset that the model to continue may have seen, unless the user
    /// insists on it.
    pub fn drop_subset(&mut self, subset: Subset) -> Result<()> {
        let (inherited, option) = (self.recipe.inherited.as_ref(), subset.option());
        ensure!(
            inherited.is_some_and(|inherited| inherited.optional_subsets.contains(&subset)),
            Conflict,
            "the model to continue did not set the same rows aside, and may have been trained on \
             those that {} takes, which would flatter it; if it has seen none of these rows, pass {}, \
             and otherwise {}",
            option,
            Opt::NewRows,
            option.with(0)
        );
        *subset.share_mut(&mut self.recipe) = None;
        self.warnings.push(Warning::NoneAside { setting: option.name() });
        Ok(())
    }
}
