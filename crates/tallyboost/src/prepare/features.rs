//! Which features are left out, and which are derived from times.

use gbm::{
    Calendar, CalendarPart, Derivation, FeatureNames, Model, Params, SplitBy, UnknownCategories,
};
use ghist::{Field, Kind};
use tables::Census;
use tables::Warning::{LooksLikeId, TooManyCategories};

use super::plan::TrainingPlan;
use crate::error::ensure;
use crate::input::binning::CalendarFeature;
use crate::input::counters::WholeRange;
use crate::input::expression;
use crate::input::profile::{DAY, FeatureProfile};
use crate::recipe::{named, same_name};
use crate::{Result, Warning};

/// Fewer rows may all differ for other reasons.
const FEWEST_ID_ROWS: usize = 100;
/// The days that times must span for each [part](CalendarPart::ALL) to have come round again. Until then,
/// it would only stand in for the time itself.
const CYCLE_DAYS: [f64; 4] = [2.0, 14.0, 90.0, 400.0];

impl TrainingPlan {
    pub fn needs_profile(&self) -> bool {
        self.is_auto() || self.params.calendar || !self.params.fallbacks.0.is_empty()
    }

    /// The feature that a role names, if it is one.
    pub fn feature_of(&self, role: &Option<String>) -> Option<usize> {
        let (name, schema) = (named(role)?, &self.input.schema);
        let loosely = || schema.fields.iter().position(|field| same_name(&field.name, name));
        schema.position(name).or_else(loosely)
    }

    /// The feature that folds go by, if it is ignored only until a search finds that it helps.
    pub fn group_feature(&self) -> Option<&Field> {
        let field = &self.input.schema.fields[self.feature_of(&self.recipe.columns.fold_by)?];
        // Every category of it would be unknown in the rows that a fold holds out.
        (field.kind.categories().is_none() && self.left_out.contains(&field.name)).then_some(field)
    }

    /// Leaves out the column of `fold_by`, and texts that name the rows. The categories of all that is
    /// ignored are dropped, so that a model neither keeps them nor warns of new ones.
    pub fn leave_out_named_and_text_ids(&mut self) -> Result<()> {
        if self.start.is_some() {
            return Ok(());
        }
        let fields = &self.input.schema.fields;
        let group = self.feature_of(&self.recipe.columns.fold_by).map(|feature| &fields[feature]);
        let is_wanted = |field: &Field| {
            // A model's record says by `ignored_features` whether its search kept the column.
            let is_settled = field.kind == Kind::Number && self.recipe.is_complete();
            is_settled || is_among(field, &self.recipe.columns.numeric)
        };
        let group = group.filter(|field| !is_wanted(field));
        self.left_out.extend(group.map(|field| field.name.clone()));
        self.params = self.params_with(&[])?;

        let text_id = |warning: &Warning| {
            let Warning::Data { warning: LooksLikeId { column }, .. } = warning else {
                return None;
            };
            let feature = self.input.schema.position(column)?;
            let is_text = self.input.schema.fields[feature].kind.categories().is_some();
            (is_text && self.may_be_id(feature)).then_some((feature, false))
        };
        self.leave_out_ids(self.warnings.iter().filter_map(text_id).collect())?;
        for feature in self.ignored_columns()? {
            if self.input.schema.categories(feature).is_some() {
                self.input.schema.fields[feature].retain_categories(&[]);
            }
        }
        Ok(())
    }

    /// The features that have a whole number in every row, with room for all to differ but not much more.
    pub fn possible_counters(&self, rows: usize) -> Vec<WholeRange> {
        let is_possible = |&feature: &usize| {
            let profile = &self.profile[feature];
            self.input.schema.fields[feature].kind == Kind::Number
                && !profile.has_fraction
                && profile.missing == 0
                && (0.98..=100.0).contains(&((profile.most - profile.least + 1.0) / rows as f64))
                && self.may_be_id(feature)
        };
        let range = |feature: usize| {
            let FeatureProfile { least, most, .. } = self.profile[feature];
            WholeRange { feature, least, most }
        };
        (0..self.profile.len())
            .filter(|_| rows >= FEWEST_ID_ROWS)
            .filter(is_possible)
            .map(range)
            .collect()
    }

    /// Ignores these features, unless nothing else would be left. Each comes with whether a search is to
    /// try it all the same.
    pub fn leave_out_ids(&mut self, ids: Vec<(usize, bool)>) -> Result<()> {
        if self.ignored_columns()?.len() + ids.len() < self.input.schema.fields.len() {
            for (feature, is_tried) in ids {
                let Field { name, kind, .. } = &self.input.schema.fields[feature];
                let (column, is_text) = (name.clone(), kind.categories().is_some());
                self.left_out.push(name.clone());
                match is_tried {
                    true => self.counters.push(column),
                    false => self.warnings.push(Warning::IdLeftOut { column, is_text }),
                }
            }
        }
        self.params = self.params_with(&[])?;
        let (ignored, split) =
            (&self.params.ignored_features.0, self.recipe.columns.split_column());
        self.warnings.retain(|warning| match warning {
            Warning::Data {
                warning: LooksLikeId { column } | TooManyCategories { column, .. },
                ..
            } => !ignored.contains(column) && !split.is_some_and(|name| same_name(name, column)),
            _ => true,
        });
        Ok(())
    }

    /// Says which counters the final parameters still ignore.
    pub fn counters_left_out(&self) -> impl Iterator<Item = Warning> {
        let ignored =
            self.counters.iter().filter(|name| self.params.ignored_features.0.contains(name));
        ignored.map(|name| Warning::IdLeftOut { column: name.clone(), is_text: false })
    }

    /// The columns that are free text only by their looks, so that a search may do without them.
    pub fn optional_texts(&self) -> Vec<String> {
        let schema = &self.input.schema;
        let optional = schema.texts().map(|it| it.0).filter(|&feature| {
            self.may_be_id(feature) && !is_among(&schema.fields[feature], &self.recipe.columns.text)
        });
        optional.map(|feature| schema.fields[feature].name.clone()).collect()
    }

    /// The plan that ignores some of those, and keeps the others.
    pub fn leaving_out_texts(&self, names: Vec<String>) -> Result<Self> {
        let mut plan = self.clone();
        plan.recipe.columns.text.extend(self.optional_texts());
        plan.left_out.extend(names);
        plan.params = plan.params_with(&[])?;
        Ok(plan)
    }

    /// Whether the preset may take a feature for an ID: no option shows that the user wants it.
    fn may_be_id(&self, feature: usize) -> bool {
        let (field, columns) = (&self.input.schema.fields[feature], &self.recipe.columns);
        self.is_auto()
            && !is_among(field, &columns.numeric)
            && self.feature_of(&columns.time_by) != Some(feature)
            && !self.params.ignored_features.0.contains(&field.name)
            && !self.params.monotone_constraints.0.contains_key(&field.name)
            && !self
                .params
                .interaction_constraints
                .0
                .iter()
                .any(|group| group.contains(&field.name))
    }

    pub(super) fn add_left_out(&self, params: &mut Params) {
        params.ignored_features =
            with_names(&params.ignored_features, self.left_out.iter().cloned());
    }

    /// The split whose held-out rows have new values in a feature.
    pub fn split_by_values_of(&self, feature: usize) -> SplitBy {
        match self.input.schema.fields[feature].kind {
            Kind::Category(_) => SplitBy::Category(feature),
            _ => SplitBy::Bin(feature),
        }
    }

    /// The fields of the schema that the parameters ignore.
    pub fn ignored_columns(&self) -> Result<Vec<usize>> {
        let mut ignored = self.params.ignored(&self.input.schema, &[])?;
        ignored.retain(|&feature| feature < self.input.schema.fields.len());
        Ok(ignored)
    }

    /// The features of times that vary and are not ignored.
    pub fn time_features(&self) -> impl Iterator<Item = usize> {
        (0..self.profile.len()).filter(|&feature| {
            let Field { name, kind, .. } = &self.input.schema.fields[feature];
            *kind == Kind::Time
                && self.profile[feature].span() > 0.0
                && !self.params.ignored_features.0.contains(name)
        })
    }

    /// The `census` knows the times' zones. A model that is continued keeps its calendars.
    pub fn choose_calendars(&mut self, census: Option<&Census>) {
        if !self.params.calendar {
            return;
        }
        let mut calendars = self.start.as_ref().map(calendars_of).unwrap_or_default();
        calendars.retain(|feature| feature.input < self.profile.len());
        // A time may be ignored for its calendar's sake.
        let fields = self.input.schema.fields.described().iter().zip(&self.profile).enumerate();
        let times =
            fields.filter(|(_, (field, _))| field.kind == Kind::Time && self.start.is_none());
        for (input, (field, profile)) in times.filter(|(_, it)| !self.left_out.contains(&it.0.name))
        {
            let offsets = census.map(|census| census.utc_offsets(&field.name)).unwrap_or_default();
            let has_hours = profile.has_hours || !offsets.is_empty();
            for (part, days) in CalendarPart::ALL.into_iter().zip(CYCLE_DAYS) {
                if profile.span() >= days * DAY && (has_hours || part != CalendarPart::Hour) {
                    let calendar = Calendar { part, offsets: offsets.clone() };
                    calendars.push(CalendarFeature { input, calendar });
                }
            }
        }
        self.input.bins.calendars = calendars;
    }

    /// Settles the rest of what is binned, for so many rows.
    pub fn plan_bins(&mut self, rows: usize) -> Result<()> {
        let schema = &self.input.schema;
        let mut retired = self.params.ignored(schema, &self.input.bins.derived(schema))?;
        if self.asks_for_search(rows) {
            let tried = self.group_feature().and_then(|field| schema.position(&field.name));
            let is_counter = |feature| {
                schema
                    .fields
                    .get(feature)
                    .is_some_and(|it: &Field| self.counters.contains(&it.name))
            };
            retired.retain(|&feature| Some(feature) != tried && !is_counter(feature));
        }
        self.input.bins.retired = retired;
        self.input.bins.has_unknown_bins =
            self.params.unknown_categories == UnknownCategories::Average;
        self.plan_arithmetic(&self.params.clone())
    }

    /// Has the arithmetic features of `params` binned.
    pub fn plan_arithmetic(&mut self, params: &Params) -> Result<()> {
        self.check_arithmetic(params)?;
        self.input.bins.arithmetic.clone_from(&params.arithmetic_features.0);
        Ok(())
    }

    pub fn check_arithmetic(&self, params: &Params) -> Result<()> {
        for text in &params.arithmetic_features.0 {
            let feature = expression::parse(text, &self.input.schema)?;
            ensure!(
                params.constraints_allow(&self.input.schema, feature.inputs()),
                Conflict,
                "the arithmetic feature {text:?} would break the constraints on its columns; leave it out"
            );
        }
        Ok(())
    }
}

fn is_among(field: &Field, names: &[String]) -> bool {
    names.iter().any(|name| same_name(name, &field.name))
}

fn calendars_of(model: &Model) -> Vec<CalendarFeature> {
    let mut all = Vec::new();
    for derived in model.derived() {
        let Derivation::Calendar(calendar) = derived.derivation() else { continue };
        let feature =
            CalendarFeature { input: derived.inputs()[0] as usize, calendar: calendar.clone() };
        if !all.contains(&feature) {
            all.push(feature);
        }
    }
    all
}

/// The names, followed by those of `more` that they lack.
pub(crate) fn with_names(
    names: &FeatureNames,
    more: impl IntoIterator<Item = String>,
) -> FeatureNames {
    let mut all = names.clone();
    for name in more {
        if !all.0.contains(&name) {
            all.0.push(name);
        }
    }
    all
}
