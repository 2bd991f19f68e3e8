//! Scores and columns as text and as JSON.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use tallyboost::gbm::{Expressions, Fallback, Fallbacks, FeatureNames, Member, Members};
use tallyboost::ghist::{Categories, Kind};
use tallyboost::{Evaluation, Job, Model, Score, Search, Trial};
use unicode_width::UnicodeWidthStr;

use crate::spelling::sentence;
use crate::terminal::{Console, plain};

/// The most names in a list for people to read.
const LISTED: usize = 20;
/// The most characters of expressions that are shown.
const LONGEST_LIST: usize = 200;

/// Aligned lines. The first `words` columns are flush left, and the rest are numbers.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, words: usize) -> String {
    let rows: Vec<Vec<_>> =
        rows.into_iter().map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let width = |i: usize| {
        // One very long cell should not push every line out.
        rows.iter().filter_map(|row| row.get(i)).map(|cell| cell.width().min(60)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(i, (cell, &width)): (usize, (&String, &usize))| {
            let gap = " ".repeat(width.saturating_sub(cell.width()));
            if i < words { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
        };
        let cells: Vec<_> = row.iter().zip(&widths).enumerate().map(pad).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// Five or six significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        0.001..10.0 => format!("{value:.5}"),
        10.0..1e4 => format!("{value:.3}"),
        1e4..1e9 => format!("{value:.0}"),
        _ => format!("{value:.4e}"),
    }
}

/// A row per set and a column per metric, then the `footer` rows, then why any score is missing.
pub fn scores(sets: &[Evaluation], footer: Vec<Vec<String>>) -> String {
    let metrics =
        sets.iter().take(1).flat_map(|set| &set.scores).map(|score| score.metric.to_string());
    let header = [String::new(), "rows".into()].into_iter().chain(metrics).collect();
    let row = |set: &Evaluation| {
        let values = set.scores.iter().map(|score| score.value.clone().map_or("-".into(), number));
        [set.name.clone(), set.rows.to_string()].into_iter().chain(values).collect()
    };
    let mut text = table([header].into_iter().chain(sets.iter().map(row)).chain(footer), 1);
    for set in sets {
        for reason in set.scores.iter().filter_map(|score| score.value.as_ref().err()) {
            text += &(plain(&format!("{}: {}", set.name, sentence(reason))) + "\n");
        }
    }
    text
}

/// A metric without a finite value is null, and `undefined` says why.
pub fn scores_json(set: &Evaluation) -> Value {
    let (mut metrics, mut undefined) = (Map::new(), Map::new());
    for Score { metric, value, .. } in &set.scores {
        metrics.insert(metric.to_string(), json!(value.as_ref().ok()));
        match value {
            Ok(value) if value.is_finite() => None,
            Ok(value) => {
                undefined.insert(metric.to_string(), json!(format!("{metric} is {value}")))
            }
            Err(reason) => undefined.insert(metric.to_string(), json!(sentence(reason))),
        };
    }
    json!({ "name": set.name, "rows": set.rows, "metrics": metrics, "undefined": undefined })
}

pub fn labels(categories: &Categories) -> Vec<String> {
    (0..categories.len()).filter_map(|code| categories.label(code)).collect()
}

/// The first few names, and the number of the others.
pub fn list(names: &[String]) -> String {
    list_of(names, names.len())
}

/// The same for `count` names, which start with these.
fn list_of(names: &[String], count: usize) -> String {
    match count.checked_sub(LISTED) {
        None | Some(0) => names.join(", "),
        Some(more) => format!("{} and {more} more", names[..LISTED].join(", ")),
    }
}

/// Says what was made of the data: the objective, the classes and the column types.
pub fn describe(console: Console, job: &Job) {
    let (target, fields) = (job.target(), &job.schema().fields);
    console.note(format_args!("{:<10} {}", "target", list(&target.columns)));
    if let Some(classes) = target.kind.categories() {
        console.note(format_args!("{:<10} {}", "classes", list(&labels(classes))));
    }
    let reason = job.objective_reason().map(|reason| format!(", because {}", sentence(reason)));
    console.note(format_args!(
        "{:<10} {}{}",
        "objective",
        job.params().objective,
        reason.unwrap_or_default()
    ));
    if fields.described().len() < fields.len() {
        let first = (0..fields.len().min(LISTED)).map(|feature| fields.name(feature).into());
        let names = list_of(&first.collect::<Vec<_>>(), fields.len());
        console.note(format_args!("{:<10} {names}", "number"));
    }
    for kind in ["number", "boolean", "time", "category", "text"] {
        let of_kind = fields.described().iter().filter(|field| field.kind.name() == kind);
        let names: Vec<_> =
            of_kind.map(|field| format!("{}{}", field.name, size(&field.kind))).collect();
        if !names.is_empty() {
            console.note(format_args!("{kind:<10} {}", list(&names)));
        }
    }
    console.warn(job.warnings());
}

/// The number of a feature's categories or tokens in parentheses, if it has any.
pub fn size(kind: &Kind) -> String {
    match kind {
        Kind::Category(all) => format!(" ({})", all.len()),
        Kind::Text(vocabulary) => format!(" ({} tokens)", vocabulary.tokens.len()),
        _ => String::new(),
    }
}

/// What a model has that XGBoost or LightGBM cannot hold, and how to do without.
pub fn beyond_portable(model: &Model) -> Option<String> {
    let parts = interop::beyond_portable(model)?;
    Some(format!("{parts}, beyond what XGBoost and LightGBM can hold; --portable trains without"))
}

/// Those that a model's parameters name.
pub fn fallbacks(model: &Model) -> Vec<Fallback> {
    fallbacks_in(model.parameter("fallbacks").unwrap_or_default())
}

fn fallbacks_in(text: &str) -> Vec<Fallback> {
    text.parse::<Fallbacks>().unwrap_or_default().0
}

/// Those that a model's parameters name.
pub fn members(model: &Model) -> Vec<Member> {
    model.parameter("members").and_then(|text| text.parse::<Members>().ok()).unwrap_or_default().0
}

/// A parameter's value for people to read. Columns stand for their fallbacks, and long lists are counted.
pub fn readable(name: &str, text: &str) -> String {
    let counted = |count: usize| Vec::from_iter((count > 0).then(|| format!("({count})")));
    let names: Vec<_> = match name {
        "members" => counted(text.parse::<Members>().unwrap_or_default().0.len()),
        "arithmetic_features" if text.len() > LONGEST_LIST => {
            counted(text.parse::<Expressions>().unwrap_or_default().0.len())
        }
        "fallbacks" => fallbacks_in(text).into_iter().map(|fallback| fallback.column).collect(),
        "ignored_features" => text.parse::<FeatureNames>().unwrap_or_default().0,
        _ => return text.into(),
    };
    if names.is_empty() { text.into() } else { names.join(",") }
}

pub fn assignments<'a>(
    parameters: impl IntoIterator<Item = (impl AsRef<str>, &'a String)>,
) -> String {
    let pairs = parameters.into_iter().map(|(name, text)| {
        let name = name.as_ref();
        format!("{name}={}", readable(name, text))
    });
    Vec::from_iter(pairs).join(" ")
}

fn named_assignments(parameters: &[(&str, String)]) -> String {
    assignments(parameters.iter().map(|(name, text)| (name, text)))
}

/// Notes a search's trials. Those of each fallback get a heading and numbers of their own, since their
/// scores are on other rows.
#[derive(Default)]
pub struct TrialLog {
    fallback: Option<String>,
    is_member: bool,
    count: usize,
}

impl TrialLog {
    pub fn note(&mut self, console: Console, trial: &Trial) {
        if let Some(column) = trial.fallback.as_ref().filter(|_| trial.fallback != self.fallback) {
            console.note(format_args!(
                "{:<10} for new values of {column}, scored on such",
                "fallback"
            ));
            *self = Self { fallback: trial.fallback.clone(), ..Self::default() };
        }
        if trial.is_member && !self.is_member {
            console.note(format_args!(
                "{:<10} the winner, and other trees to average with it",
                "members"
            ));
            *self = Self { is_member: true, ..Self::default() };
        }
        self.count += 1;
        let indent = if self.fallback.is_some() || self.is_member { "  " } else { "" };
        let title = format!("{indent}trial {}", self.count);
        let (score, mark) = (number(trial.score), if trial.improved { '*' } else { ' ' });
        console.note(format_args!(
            "{title:<10} {score} {mark} {}",
            named_assignments(&trial.parameters)
        ));
    }
}

/// Says what the `auto` preset chose.
pub fn search(console: Console, search: &Search) {
    let Search { metric, validated_on, chosen, .. } = search;
    let outcome = match chosen.is_empty() {
        true => format!("plain, because {validated_on} give no {metric}"),
        false => format!("{}, by {metric} on {validated_on}", named_assignments(chosen)),
    };
    console.note(format_args!("{:<10} {outcome}", "chosen"));
}

pub fn search_json(search: &Search) -> Value {
    let map = |pairs: &[(&str, String)]| -> Map<_, _> {
        pairs.iter().map(|(name, text)| (name.to_string(), json!(text))).collect()
    };
    let (mut main, mut members) = (Vec::new(), Vec::new());
    let mut by_fallback = BTreeMap::<_, Vec<_>>::new();
    for Trial { fallback, is_member, parameters, rounds, score, .. } in &search.trials {
        let trials = match fallback {
            Some(column) => by_fallback.entry(column).or_default(),
            None if *is_member => &mut members,
            None => &mut main,
        };
        trials.push(json!({ "setting": map(parameters), "rounds": rounds, "score": score }));
    }
    json!({
        "metric": search.metric,
        "judged_on": search.validated_on,
        "trials": main,
        "fallback_trials": by_fallback,
        "member_trials": members,
        "chosen": map(&search.chosen),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_beside_wide_and_combining_characters() {
        let rows = ["年齢", "e\u{301}", "age"].map(|name| vec![name.into(), "1".into()]);
        assert_eq!(super::table(rows, 1), "年齢  1\ne\u{301}     1\nage   1\n");
    }
}
