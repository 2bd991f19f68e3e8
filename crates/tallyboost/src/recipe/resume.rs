//! What a model passes on to the recipe that continues it.

use std::collections::HashSet;

use gbm::{Model, Params};
use messages::Opt;

use super::{ColumnSpec, Recipe, Subset};
use crate::Result;
use crate::error::ensure;

/// What a recipe has from a model, and not from the user.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inherited {
    /// The model's own recipe.
    pub original: Box<Recipe>,
    /// The subsets that only the model asks for, and which lapse if its rows cannot be told among the
    /// new ones. Nothing lapses in a run that only finishes the model's own.
    pub optional_subsets: Vec<Subset>,
    /// Likewise whether early stopping lapses if there is nothing to stop on.
    pub optional_stopping: bool,
}

impl Recipe {
    /// This recipe, with all that it leaves unset taken from `model`: the columns and their roles, the
    /// objective and every other parameter, the metrics and the rows to set aside. The preset fills in
    /// only what the model does not record, as an imported one may not.
    ///
    /// Every job that continues a model does this itself. Call it to know the columns before reading.
    ///
    /// # Errors
    /// If we do not have the model's objective and the recipe names no other, if the recipe would
    /// change its features, or as [`Recipe::of`].
    pub fn continuing(&self, model: &Model) -> Result<Self> {
        if self.inherited.is_some() {
            return Ok(self.clone());
        }
        let original = Self::of(model)?;
        ensure!(
            self.settings.is_set("objective") || original.settings.is_set("objective"),
            MissingOption,
            "the model to continue minimised a loss that is not built in ({}); give that loss again, \
             or name another with {}",
            model.objective(),
            Opt::Objective
        );
        let mut recipe = self.clone();
        recipe.columns.inherit(original.columns.clone())?;
        recipe.holdout = self.holdout.or(original.holdout);
        recipe.calibrate = self.calibrate.or(original.calibrate);
        let names_metrics = self.settings.is_set("metric") || self.settings.is_set("eval_at");
        if self.metrics.is_empty() && !names_metrics {
            recipe.metrics.clone_from(&original.metrics);
        }

        // A model of ours records its rounds, and had the default of any parameter that is newer.
        let is_ours = model.parameter("rounds").is_some();
        for (name, text) in original.settings.resolve()?.pairs() {
            let reads_columns = ["calendar", "unknown_categories"].contains(&name.as_str());
            if is_ours || reads_columns || original.settings.is_set(&name) {
                recipe.settings.inherit(&name, &text)?;
            }
        }
        for name in ["objective", "num_class", "first_metric_only"] {
            if let Some(text) = original.settings.get(name).filter(|_| !self.settings.is_set(name))
            {
                recipe.settings.set(name, text)?;
            }
        }
        if self.adds_rounds {
            let has = model.default_rounds().unwrap_or(model.rounds());
            let more = self.settings.get("rounds").and_then(|text| text.parse().ok());
            recipe.settings.set("rounds", has + more.unwrap_or(Params::default().rounds))?;
        }

        let extends = self.adds_rounds || self.settings.is_set("rounds");
        let is_optional = |subset: &Subset| extends && subset.share(self).is_none();
        recipe.inherited = Some(Inherited {
            original: Box::new(original),
            optional_subsets: Subset::ALL.into_iter().filter(is_optional).collect(),
            optional_stopping: extends && !self.settings.is_set("early_stopping_rounds"),
        });
        Ok(recipe)
    }
}

impl ColumnSpec {
    /// Takes the features of a model's `original` columns, and every role that is unset.
    fn inherit(&mut self, original: Self) -> Result<()> {
        if self.target.is_empty() {
            self.target = original.target;
        }
        let within = |asked: &[String], allowed: &[String]| {
            let allowed: HashSet<_> = allowed.iter().chain(&self.target).collect();
            asked.iter().all(|name| allowed.contains(name))
        };
        ensure!(
            within(&self.features, &original.features)
                && within(&self.categorical, &original.categorical)
                && within(&self.numeric, &original.numeric)
                && within(&self.text, &original.text)
                && !self.drop.iter().any(|name| original.features.contains(name))
                && (original.absent_is_missing || !self.absent_is_missing),
            Conflict,
            "a model that is continued keeps its features and their types"
        );
        self.features = original.features;
        self.weight = self.weight.take().or(original.weight);
        self.offset = self.offset.take().or(original.offset);
        self.exposure = self.exposure.take().or(original.exposure);
        self.group = self.group.take().or(original.group);
        self.event = self.event.take().or(original.event);
        if self.fold_by.is_none() && self.time_by.is_none() {
            (self.fold_by, self.time_by) = (original.fold_by, original.time_by);
        }
        Ok(())
    }
}
