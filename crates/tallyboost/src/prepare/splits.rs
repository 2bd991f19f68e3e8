//! What the training rows are split by, and which values will be new to the model.

use gbm::{NewValues, UnknownCategories};
use ghist::{Categories, Kind};

use super::plan::TrainingPlan;
use crate::Warning;
use crate::input::keys::RowKeys;
use crate::input::profile::DAY;
use crate::recipe::{ASIDE_BY, named};

/// Times that span longer are more likely those of births than of the rows themselves.
const GENERATION: f64 = 30.0 * 365.0 * DAY;

impl TrainingPlan {
    /// The keys that the recipe names, if it does.
    pub fn named_keys(&self) -> Option<RowKeys> {
        let columns = &self.recipe.columns;
        let groups = named(&columns.fold_by).cloned().map(RowKeys::Groups);
        groups.or(named(&columns.time_by).cloned().map(RowKeys::Time))
    }

    /// Whether rows are split, and otherwise by their content.
    pub fn splits_by_content(&self) -> bool {
        self.recipe.splits_rows(&self.params) && !self.keeps_numbered_rows()
    }

    /// Whether the model to continue set rows aside by their numbers, so that the same must be.
    pub(super) fn keeps_numbered_rows(&self) -> bool {
        self.start.as_ref().is_some_and(|model| {
            let has_subset = model.parameter("holdout").or(model.parameter("calibrate")).is_some();
            has_subset && model.parameter(ASIDE_BY).is_none()
        })
    }

    /// Has the latest rows set aside if the rows have a time, since a model will meet later ones. Among
    /// several, the time of the event itself spans less than those of births or expiries.
    pub fn choose_time_by(&mut self) {
        let columns = &self.recipe.columns;
        let is_told = columns.time_by.is_some() || named(&columns.fold_by).is_some();
        if !self.is_auto() || is_told || self.recipe.holdout.or(self.recipe.calibrate).is_none() {
            return;
        }
        let complete = self.time_features().filter(|&feature| self.profile[feature].missing == 0);
        let span = |feature: &usize| self.profile[*feature].span();
        let shortest = complete.min_by(|a, b| span(a).total_cmp(&span(b)));
        if let Some(feature) = shortest.filter(|feature| span(feature) < GENERATION) {
            let column = self.input.schema.fields[feature].name.clone();
            (self.recipe.columns.time_by, self.has_chosen_time) = (Some(column.clone()), true);
            self.warnings.push(Warning::LatestAside { column });
        }
    }

    /// Takes that choice back. Returns whether there was one.
    pub fn give_up_time_by(&mut self) -> bool {
        if self.has_chosen_time {
            self.recipe.columns.time_by = None;
            self.warnings.retain(|warning| !matches!(warning, Warning::LatestAside { .. }));
        }
        std::mem::take(&mut self.has_chosen_time)
    }

    /// The values of a feature that no training row has, if a split can tell them from all that do.
    pub fn new_values(&self, feature: usize) -> Option<NewValues> {
        let profile = self.profile.get(feature)?;
        let tells_unknown = self.params.unknown_categories == UnknownCategories::Average;
        match &self.input.schema.fields[feature].kind {
            Kind::Category(all) if all.is_empty() || all.len() == Categories::MAX => None,
            Kind::Category(_) if profile.negative > 0 => None,
            Kind::Category(_) if profile.missing == 0 => Some(NewValues::UnknownOrMissing),
            Kind::Category(_) => tells_unknown.then_some(NewValues::Unknown),
            Kind::Text(_) => None,
            _ => Some(NewValues::Above(profile.horizon())).filter(|_| profile.span() > 0.0),
        }
    }
}
