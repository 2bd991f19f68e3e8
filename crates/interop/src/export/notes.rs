//! The losses that more than one format has.

use std::collections::{BTreeSet, HashMap, HashSet};

use gbm::{Model, Rule, Transform};
use ghist::{Absent, Categories, Kind};

use super::plain::{self, PlainTree};
use crate::note::quoted;
use crate::{Format, Note, Topic, xgboost};

pub(super) fn for_any_format(model: &Model) -> Vec<Note> {
    let mut notes = Vec::new();
    let (used, stored) = (plain::rounds(model), model.rounds());
    if used < stored {
        let text = format!("only the {used} default rounds of the model's {stored} are exported");
        notes.push(Note::new(Topic::Rounds, text));
    }
    if let Some(names) = columns_of_kind(model, |kind| *kind == Kind::Time) {
        let text = format!("supply {names} as seconds since 1970-01-01 00:00 UTC");
        notes.push(Note::new(Topic::Times, text));
    }
    let roles = model.roles();
    if roles.needs_offset {
        let offset = roles.offset.iter().map(|name| format!("{name:?}"));
        let exposure = roles.exposure.iter().map(|name| format!("the logarithm of {name:?}"));
        let parts: Vec<_> = offset.chain(exposure).collect();
        let what = if parts.is_empty() { "each row's offset".into() } else { parts.join(" and ") };
        let text = format!("offsets are not exported: add {what} to the margin");
        notes.push(Note::new(Topic::Offsets, text));
    }
    if let Some(classes) = model.classes() {
        let labels: Vec<_> = (0..classes.len()).filter_map(|code| classes.label(code)).collect();
        if (0..).zip(&labels).any(|(code, label): (u32, _)| code.to_string() != *label) {
            let labels = quoted(labels).unwrap_or_default();
            let text = format!("class labels are not exported; classes from 0 on are {labels}");
            notes.push(Note::new(Topic::Classes, text));
        }
    }
    let records = [
        (!model.parameters().is_empty()).then(|| "the training parameters".to_owned()),
        model.calibration().map(|_| "the calibration of its intervals".to_owned()),
        quoted(&model.target().columns).map(|names| format!("the target's name {names}")),
        quoted(model.metadata().keys()).map(|keys| format!("the metadata {keys}")),
    ];
    let records: Vec<_> = records.into_iter().flatten().collect();
    if !records.is_empty() {
        notes.push(Note::new(Topic::Metadata, format!("not exported: {}", records.join("; "))));
    }
    notes
}

/// What XGBoost and LightGBM both lose, given what an absent entry means to the one in question.
pub(crate) fn for_library(
    model: &Model,
    trees: &[PlainTree],
    format: Format,
    absent: Absent,
) -> Vec<Note> {
    let mut notes = Vec::new();
    if model.schema().absent != absent {
        let word = |absent| if absent == Absent::Zero { "0" } else { "missing" };
        let (theirs, ours) = (word(absent), word(model.schema().absent));
        let text = format!(
            "{format} reads an entry that a sparse row leaves out as {theirs}, but this model reads \
             it as {ours}: give {format} dense rows"
        );
        notes.push(Note::new(Topic::AbsentEntries, text));
    }
    if model.transform() == Transform::Sorted && model.outputs() > 1 {
        let text = format!("{format} lets quantiles cross: sort each row of its predictions");
        notes.push(Note::new(Topic::Outputs, text));
    }
    let (ours, theirs) = (plain::rounds(model), trees.len() / model.outputs());
    if ours != theirs {
        let text = format!("the model's {ours} rounds are {theirs} in {format}");
        notes.push(Note::new(Topic::Rounds, text));
    }
    if !model.derived().is_empty() {
        let text = "derived features became splits on their columns, so SHAP values can differ";
        notes.push(Note::new(Topic::Explanations, text));
    }
    if trees.iter().any(|tree| tree.nodes.len() > 1 && tree.statistics.covers.is_empty()) {
        let text = format!("the model has no covers, so {format}'s SHAP values mean nothing");
        notes.push(Note::new(Topic::Explanations, text));
    }
    notes
}

pub(crate) fn other_loss(model: &Model, format: Format, written: &str) -> Note {
    let ours = model.objective();
    let text = format!("further training in {format} would minimise {written}, not {ours}");
    Note::new(Topic::Objective, text)
}

/// For a format that is given no category values.
pub(crate) fn codes_needed(model: &Model, reason: &str) -> Option<Note> {
    let names = columns_of_kind(model, has_values)?;
    let text =
        format!("{reason}: supply {names} as codes, the values' positions in the model's lists");
    Some(Note::new(Topic::Codes, text))
}

pub(crate) fn has_values(kind: &Kind) -> bool {
    !matches!(kind.categories(), None | Some(Categories::Codes(_)))
}

pub(crate) fn columns_of_kind(model: &Model, test: impl Fn(&Kind) -> bool) -> Option<String> {
    quoted(model.schema().fields.iter().filter(|field| test(&field.kind)).map(|field| &field.name))
}

/// The columns with a split that passes the test.
pub(crate) fn columns_split_by(
    model: &Model,
    trees: &[PlainTree],
    test: impl Fn(&Rule) -> bool,
) -> Option<String> {
    let splits = trees.iter().flat_map(PlainTree::splits);
    columns(model, splits.filter(|(_, rule)| test(rule)).map(|(feature, _)| feature))
}

fn columns(model: &Model, features: impl Iterator<Item = usize>) -> Option<String> {
    let features: BTreeSet<_> = features.collect();
    quoted(features.into_iter().map(|feature| &model.schema().fields[feature].name))
}

/// Names the columns that lose a cut when they are rounded to float32. Without the data, the signs
/// are a threshold where float32 skips whole numbers or underflows, or two that become one.
pub(crate) fn float32_thresholds(model: &Model, trees: &[PlainTree]) -> Option<Note> {
    let threshold = |(feature, rule): (usize, &Rule)| match *rule {
        Rule::Numeric { threshold, .. } if threshold.is_finite() && !xgboost::holds(threshold) => {
            Some((feature, threshold))
        }
        _ => None,
    };
    let mut cuts: Vec<_> = trees.iter().flat_map(PlainTree::splits).filter_map(threshold).collect();
    cuts.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    cuts.dedup();
    let held = f64::from(f32::MIN_POSITIVE)..f64::from(1 << f32::MANTISSA_DIGITS);
    let outside = cuts.iter().filter(|(_, cut)| *cut != 0.0 && !held.contains(&cut.abs()));
    let merged = cuts.windows(2).filter(|w| (w[0].0, w[0].1 as f32) == (w[1].0, w[1].1 as f32));
    let names = columns(model, outside.map(|cut| cut.0).chain(merged.map(|pair| pair[0].0)))?;
    let text = format!(
        "float32 cannot hold the thresholds of {names}, so predictions can be far off; shift or \
         scale such columns before training, or use a format that takes float64"
    );
    Some(Note::new(Topic::Thresholds, text))
}

/// The feature names with `_` for each control or `refused` character, kept distinct. A name that
/// needs no change keeps it.
pub(crate) fn feature_names(
    model: &Model,
    refused: impl Fn(char) -> bool,
    notes: &mut Vec<Note>,
) -> Vec<String> {
    let originals = model.schema().fields.iter().map(|field| &field.name);
    let mut taken: HashSet<String> = originals.clone().cloned().chain([String::new()]).collect();
    let (mut changes, mut numbers) = (Vec::new(), HashMap::new());
    let rename = |name: &String| {
        let stem = name.replace(|c: char| c.is_control() || refused(c), "_");
        if stem == *name && !name.is_empty() {
            return stem;
        }
        let (mut new, number) = (stem.clone(), numbers.entry(stem.clone()).or_insert(1));
        while !taken.insert(new.clone()) {
            *number += 1;
            new = format!("{stem}_{number}");
        }
        changes.push(format!("{name:?} is {new:?}"));
        new
    };
    let names = originals.map(rename).collect();
    if !changes.is_empty() {
        notes
            .push(Note::new(Topic::Names, format!("columns were renamed: {}", changes.join(", "))));
    }
    names
}

/// A resolved training parameter.
pub(crate) fn parameter<'a>(model: &'a Model, name: &str) -> Option<&'a str> {
    model.parameters().iter().find(|pair| pair.0 == name).map(|pair| pair.1.as_str())
}
