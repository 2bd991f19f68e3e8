//! Going on from a model: what it passes on, and what must stay as it was.

use std::collections::HashSet;

use gbm::{Model, ModelError, Objective, Params, Transform};

use crate::error::ensure;
use crate::prepare::plan::Plan;
use crate::recipe::{ROWS_ASIDE, Share, parameter};
use crate::{Error, Recipe, Result, Warning};

/// The name under which a checkpoint records that it has all its rounds, and only remains to be saved.
const UNSAVED: &str = "unsaved";

/// A checkpoint that can be resumed even if no round is left to add.
pub(crate) fn unsaved(mut model: Model) -> Model {
    if parameter(&model, "rounds") == Some(&model.rounds().to_string()) {
        let mut parameters = model.parameters().to_vec();
        parameters.push((UNSAVED.into(), "true".into()));
        model.set_parameters(parameters);
    }
    model
}

/// The model that further rounds build on.
pub(crate) fn base(mut model: Model) -> Result<Model> {
    // Rounds that early stopping kept but does not use are no base for more.
    model.truncate(model.default_rounds().unwrap_or(usize::MAX));
    match model.transform() {
        Transform::Argmax => as_softmax(&model).map_err(|error| Error::Options(error.to_string())),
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

/// What a recipe has from a model, and not from the user.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Inherited {
    /// Whether the user asks for rounds of their own, and so not just for the end of the model's run.
    extends: bool,
    shares: Vec<Share>,
    patience: bool,
}

impl Recipe {
    /// This recipe, with all that it leaves unset taken from `model`: the columns and their jobs, the
    /// objective and every other parameter, the metrics and the rows to set aside. The preset fills in
    /// only what the model does not record, as an imported one may not.
    ///
    /// Every job that continues a model does this itself. Call it to know the columns before reading.
    ///
    /// # Errors
    /// If we do not have the model's objective and the recipe names no other, or as [`Recipe::of`].
    pub fn continuing(&self, model: &Model) -> Result<Self> {
        if self.inherited.is_some() {
            return Ok(self.clone());
        }
        let (mut recipe, own) = (self.clone(), Self::of(model)?);
        ensure(
            self.settings.is_set("objective") || own.settings.is_set("objective"),
            format_args!(
                "the model to continue minimised a loss that is not built in ({}); give that loss \
                 again, or name another with --objective",
                model.objective()
            ),
        )?;
        let features: HashSet<_> = own.features.iter().collect();
        ensure(
            self.features.iter().all(|name| features.contains(name)),
            "a model that is continued keeps its features and their types",
        )?;
        recipe.features = own.features;
        if recipe.target.is_empty() {
            recipe.target = own.target;
        }
        recipe.weight = recipe.weight.or(own.weight);
        recipe.offset = recipe.offset.or(own.offset);
        recipe.exposure = recipe.exposure.or(own.exposure);
        recipe.group = recipe.group.or(own.group);
        recipe.holdout = recipe.holdout.or(own.holdout);
        recipe.calibrate = recipe.calibrate.or(own.calibrate);
        if self.metrics.is_empty()
            && ["metric", "eval_at"].iter().all(|it| !self.settings.is_set(it))
        {
            recipe.metrics = own.metrics;
        }

        // A model of ours records its rounds, and had the default of any parameter that is newer.
        let is_ours = parameter(model, "rounds").is_some();
        for (name, text) in own.settings.resolve()?.pairs() {
            if is_ours || own.settings.is_set(&name) {
                recipe.settings.inherit(&name, &text)?;
            }
        }
        for name in ["objective", "num_class", "first_metric_only"] {
            if let Some(text) = own.settings.get(name).filter(|_| !self.settings.is_set(name)) {
                recipe.settings.set(name, text)?;
            }
        }
        if self.adds_rounds {
            let has = model.default_rounds().unwrap_or(model.rounds());
            let more = self.settings.get("rounds").and_then(|text| text.parse().ok());
            recipe.settings.set("rounds", has + more.unwrap_or(Params::default().rounds))?;
        }
        recipe.inherited = Some(Inherited {
            extends: self.adds_rounds || self.settings.is_set("rounds"),
            shares: Share::ALL.into_iter().filter(|share| share.of(self).is_none()).collect(),
            patience: !self.settings.is_set("early_stopping_rounds"),
        });
        Ok(recipe)
    }
}

impl Plan {
    pub fn check_continuation(&self, model: &Model) -> Result<()> {
        let (recipe, own) = (&self.recipe, Recipe::of(model)?);
        let within = |asked: &[String], own: &[String]| {
            let own: HashSet<_> = own.iter().chain(&recipe.target).collect();
            asked.iter().all(|name| own.contains(name))
        };
        ensure(
            within(&recipe.categorical, &own.categorical)
                && within(&recipe.numeric, &own.numeric)
                && !recipe.drop.iter().any(|name| own.features.contains(name))
                && (own.absent_is_missing || !recipe.absent_is_missing),
            "a model that is continued keeps its features and their types",
        )?;
        ensure(
            recipe.settings.classes().is_none_or(|count| count == model.outputs()),
            format_args!("a model that is continued keeps its {} classes", model.outputs()),
        )?;
        let (has, rounds) = (model.rounds(), self.params.rounds);
        ensure(
            has < rounds
                || recipe.adds_rounds
                || (has == rounds && parameter(model, UNSAVED).is_some()),
            format_args!(
                "the model already has {has} rounds, and --rounds counts those, so raise it above {has}"
            ),
        )
    }

    /// Whether early stopping is the model's own, and ends if there is nothing to stop on.
    pub fn may_drop_patience(&self) -> bool {
        self.recipe.inherited.as_ref().is_some_and(|it| it.extends && it.patience)
    }

    /// Whether the model to continue may have been trained on rows with this fingerprint.
    pub fn may_have_seen(&self, share: Share, fingerprint: u64) -> Result<bool> {
        let Some(model) = self.start.as_ref().filter(|_| !self.recipe.new_rows) else {
            return Ok(false);
        };
        if let Some(prints) = parameter(model, ROWS_ASIDE) {
            return Ok(!prints.contains(&format!("{fingerprint:016x}")));
        }
        // A model that records no fingerprint can only be taken at its settings.
        let own = Recipe::of(model)?;
        let same_draw = own.settings.resolve()?.seed == self.params.seed;
        let same_shares =
            (share.of(&own), own.calibrate) == (share.of(&self.recipe), self.recipe.calibrate);
        Ok(model.rounds() > 0 && !(same_draw && same_shares))
    }

    /// Sets no rows aside for a share that only the model asked for, and returns whether that was so.
    pub fn drop_inherited(&mut self, share: Share) -> bool {
        let inherited = self.recipe.inherited.as_ref();
        let drops = inherited.is_some_and(|it| it.extends && it.shares.contains(&share));
        if drops && share.of_mut(&mut self.recipe).take().is_some() {
            self.warnings.push(Warning::NoneAside { setting: share.name() });
        }
        drops
    }
}
