//! The features to try doing without, where rows are scored on values that training did not have.

use gbm::{CalendarPart, FeatureNames};
use ghist::Kind;

use super::trials::TrialResult;
use crate::input::binning::CalendarFeature;
use crate::prepare::features::with_names;
use crate::prepare::plan::TrainingPlan;

/// What may be an ID must take this share off the loss, to be a measurement.
const COUNTER_GAIN: f64 = 0.03;
/// A win by this share in a lone period counts as much as one in each of several.
const LONE_WIN: f64 = 0.15;
/// A trend that loses in some period must gain this multiple of that in the others, and this share in all.
const TREND_ODDS: f64 = 4.0;
const TREND_GAIN: f64 = 0.05;
/// The latest period holds a shift if its loss is this multiple of any earlier one's.
const SHIFT: f64 = 1.25;

/// One choice of features to ignore.
#[derive(Clone)]
pub(super) struct Omission {
    pub ignored: FeatureNames,
    tries: Tries,
}

/// What a choice has that the first one lacks, if that needs a rule of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tries {
    Other,
    /// The time itself.
    Trend,
    /// Numbers that differ in every row.
    Counters,
}

impl Omission {
    /// Whether it matters too much to go untried for want of budget.
    pub fn is_essential(&self) -> bool {
        self.tries != Tries::Other
    }

    /// Whether its `trial` replaces the `best` so far. `is_lower` says whether the mean loss is lower by
    /// more than chance, and `are_periods` whether the runs hold out later rows, the latest first.
    pub fn wins(
        &self,
        trial: &TrialResult,
        best: &TrialResult,
        is_lower: bool,
        are_periods: bool,
    ) -> bool {
        let pairs = || trial.losses.iter().zip(&best.losses);
        let factor = if best.losses.len() > 1 { 1.0 } else { 1.0 - LONE_WIN };
        let is_steady =
            is_lower && (!are_periods || pairs().all(|(ours, theirs)| *ours < factor * theirs));
        match self.tries {
            Tries::Counters => is_steady && trial.loss < best.loss * (1.0 - COUNTER_GAIN),
            Tries::Trend if are_periods => is_steady || levels_last(&trial.losses, &best.losses),
            _ => is_steady,
        }
    }
}

/// Whether the losses by period, `with` the time and `without`, show that a new level stays. Periods
/// before or around a shift tie, and one in the latest period has had no time to pay.
fn levels_last(with: &[f64], without: &[f64]) -> bool {
    let [latest, earlier @ ..] = without else { return false };
    let excess = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).max(0.0)).sum::<f64>();
    let (gained, lost) = (excess(without, with), excess(with, without));
    let least = TREND_GAIN * without.iter().sum::<f64>();
    let has_shift = earlier.iter().all(|loss| *latest > SHIFT * loss);
    !earlier.is_empty() && (gained > least.max(TREND_ODDS * lost) || (has_shift && lost < least))
}

/// For the trees that all rows get, unless they have a fallback. A judging set is `new_in` some features.
/// There may be no choice to make.
pub(super) fn of_main_trees(plan: &TrainingPlan, new_in: &[usize]) -> Vec<Omission> {
    let (schema, ignored) = (&plan.input.schema, &plan.params.ignored_features);
    let time = plan.feature_of(&plan.recipe.columns.time_by);
    let new_time =
        new_in.iter().copied().find(|&feature| schema.fields[feature].kind == Kind::Time);
    let mut choices = match time.or(new_time) {
        Some(time) => at_later_times(plan, time, ignored),
        None => vec![other(ignored.clone()), other(with_names(ignored, calendars(plan, |_| true)))],
    };
    let first = choices[0].ignored.clone();
    let ignored = without(&first, &plan.counters);
    choices.insert(1, Omission { ignored, tries: Tries::Counters });
    let new_categories =
        new_in.iter().map(|&it| &schema.fields[it]).filter(|it| it.kind != Kind::Time);
    choices.push(other(with_names(&first, new_categories.map(|field| field.name.clone()))));
    let group =
        plan.group_feature().map(|group| without(&first, std::slice::from_ref(&group.name)));
    choices.extend(group.map(other));
    Some(distinct(choices)).filter(|choices| choices.len() > 1).unwrap_or_default()
}

/// For the fallback of a feature, beside main trees that have `ignored` some.
pub(super) fn of_fallback(
    plan: &TrainingPlan,
    feature: usize,
    ignored: &FeatureNames,
) -> Vec<Omission> {
    let field = &plan.input.schema.fields[feature];
    if field.kind.categories().is_some() {
        return vec![other(with_names(ignored, [field.name.clone()]))];
    }
    // Calendars that did not help known times may well help new ones.
    let always = without(&plan.params.ignored_features, std::slice::from_ref(&field.name));
    distinct(at_later_times(plan, feature, &always))
}

/// Trees give all later times the value of the last. That follows a trend, but also carries on whatever
/// was peculiar to the last days. Likewise a long cycle that was seen only a few times may be chance.
fn at_later_times(plan: &TrainingPlan, time: usize, ignored: &FeatureNames) -> Vec<Omission> {
    let name = |feature: usize| plan.input.schema.fields[feature].name.clone();
    let part = |wanted: CalendarPart| calendars(plan, move |part| part == wanted);
    let with_trend = with_names(ignored, part(CalendarPart::DayOfMonth));
    let timeless = with_names(&with_trend, [name(time)]);
    vec![
        other(timeless.clone()),
        Omission { ignored: with_trend, tries: Tries::Trend },
        other(with_names(&timeless, plan.time_features().map(name))),
        other(with_names(&timeless, part(CalendarPart::DayOfYear))),
        other(with_names(ignored, [name(time)])),
    ]
}

fn calendars(plan: &TrainingPlan, is_wanted: impl Fn(CalendarPart) -> bool) -> Vec<String> {
    let name = |of: &CalendarFeature| of.calendar.part.of(&plan.input.schema.fields[of.input].name);
    plan.input.bins.calendars.iter().filter(|of| is_wanted(of.calendar.part)).map(name).collect()
}

fn other(ignored: FeatureNames) -> Omission {
    Omission { ignored, tries: Tries::Other }
}

fn without(names: &FeatureNames, fewer: &[String]) -> FeatureNames {
    FeatureNames(names.0.iter().filter(|name| !fewer.contains(name)).cloned().collect())
}

fn distinct(choices: Vec<Omission>) -> Vec<Omission> {
    let mut kept: Vec<Omission> = Vec::new();
    for choice in choices {
        kept.extend(kept.iter().all(|it| it.ignored != choice.ignored).then_some(choice));
    }
    kept
}
