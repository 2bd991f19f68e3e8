//! The features to try doing without, where rows are scored on values that training did not have.

use gbm::{CalendarPart, FeatureNames};
use ghist::Kind;

use crate::input::binning::CalendarFeature;
use crate::prepare::plan::TrainingPlan;

/// For the trees that all rows get, unless they have a fallback. A judging set is `new_in` some features.
/// There may be no choice to make.
pub(super) fn of_main_trees(plan: &TrainingPlan, new_in: &[usize]) -> Vec<FeatureNames> {
    let (schema, ignored) = (&plan.input.schema, &plan.params.ignored_features);
    let time = plan.feature_of(&plan.recipe.columns.time_by);
    let new_time =
        new_in.iter().copied().find(|&feature| schema.fields[feature].kind == Kind::Time);
    let mut choices = match time.or(new_time) {
        Some(time) => at_later_times(plan, time),
        None => vec![ignored.clone(), with(ignored, calendars(plan, |_| true))],
    };
    let first = choices[0].clone();
    let new_categories =
        new_in.iter().map(|&it| &schema.fields[it]).filter(|it| it.kind != Kind::Time);
    choices.push(with(&first, new_categories.map(|field| field.name.clone())));
    if let Some(group) = plan.group_feature() {
        choices
            .push(FeatureNames(first.0.into_iter().filter(|name| *name != group.name).collect()));
    }
    Some(distinct(choices)).filter(|choices| choices.len() > 1).unwrap_or_default()
}

/// For the fallback of a feature, beside main trees that have `ignored` some.
pub(super) fn of_fallback(
    plan: &TrainingPlan,
    feature: usize,
    ignored: &FeatureNames,
) -> Vec<FeatureNames> {
    let field = &plan.input.schema.fields[feature];
    match field.kind {
        Kind::Time => distinct(at_later_times(plan, feature)),
        _ => vec![with(ignored, [field.name.clone()])],
    }
}

/// Trees give all later times the value of the last. That follows a trend, but also carries on whatever
/// was peculiar to the last days. Likewise a long cycle that was seen only a few times may be chance.
fn at_later_times(plan: &TrainingPlan, time: usize) -> Vec<FeatureNames> {
    let (ignored, fields) = (&plan.params.ignored_features, &plan.input.schema.fields);
    let part = |wanted: CalendarPart| calendars(plan, move |part| part == wanted);
    let with_trend = with(ignored, part(CalendarPart::DayOfMonth));
    let without = with(&with_trend, [fields[time].name.clone()]);
    let times = || plan.time_features().map(|feature| fields[feature].name.clone());
    vec![
        without.clone(),
        with_trend,
        with(&without, times()),
        with(&without, part(CalendarPart::DayOfYear)),
        with(ignored, [fields[time].name.clone()]),
    ]
}

fn calendars(plan: &TrainingPlan, is_wanted: impl Fn(CalendarPart) -> bool) -> Vec<String> {
    let name = |of: &CalendarFeature| of.calendar.part.of(&plan.input.schema.fields[of.input].name);
    plan.input.bins.calendars.iter().filter(|of| is_wanted(of.calendar.part)).map(name).collect()
}

fn with(names: &FeatureNames, more: impl IntoIterator<Item = String>) -> FeatureNames {
    FeatureNames(distinct(names.0.iter().cloned().chain(more)))
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
