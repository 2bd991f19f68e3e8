//! The losses that more than one format has.

use std::collections::{BTreeSet, HashMap, HashSet};

use gbm::{Model, Rule};
use ghist::{Field, Kind, Notation};

use super::plain::{self, PlainTree};
use crate::note::quoted;
use crate::{Format, Note, Topic};

pub(super) fn for_any_format(model: &Model) -> Vec<Note> {
    let mut notes = Vec::new();
    let (used, stored) = (plain::rounds(model), model.rounds());
    if used < stored {
        let text = format!("only the {used} default rounds of the model's {stored} are exported");
        notes.push(Note::new(Topic::Rounds, text));
    }
    if let Some(names) = columns_where(model, |field| field.kind == Kind::Time) {
        let text = format!("supply {names} as seconds since 1970-01-01 00:00 UTC");
        notes.push(Note::new(Topic::Times, text));
    }
    if let Some(names) = columns_where(model, |field| matches!(field.notation, Notation::Unit(_))) {
        notes.push(Note::new(Topic::Units, format!("supply {names} as numbers, without the unit")));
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
        model
            .parameters()
            .iter()
            .any(|(name, _)| name != "imported_from")
            .then(|| "the training parameters".to_owned()),
        model.calibration().map(|_| "the calibration of its intervals".to_owned()),
        model
            .baseline()
            .map(|_| "the baseline hazard, which gives probabilities of survival".to_owned()),
        quoted(&model.target().columns).map(|names| format!("the target's name {names}")),
        quoted(model.metadata().keys()).map(|keys| format!("the metadata {keys}")),
    ];
    let records: Vec<_> = records.into_iter().flatten().collect();
    if !records.is_empty() {
        notes.push(Note::new(Topic::Metadata, format!("not exported: {}", records.join("; "))));
    }
    notes
}

/// What XGBoost and LightGBM both lose.
pub(crate) fn for_library(model: &Model, trees: &[PlainTree], format: Format) -> Vec<Note> {
    let mut notes = Vec::new();
    let (ours, theirs) = (plain::rounds(model), trees.len() / model.outputs());
    if ours != theirs {
        let text = format!("the model's {ours} rounds are {theirs} in {format}");
        notes.push(Note::new(Topic::Rounds, text));
    }
    if plain::splits_on_derived(model) {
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

pub(crate) fn columns_where(model: &Model, test: impl Fn(&Field) -> bool) -> Option<String> {
    quoted(model.schema().fields.iter().filter(|field| test(field)).map(|field| &field.name))
}

/// The columns with a split whose feature and rule pass the test. Derived features are not tested.
pub(crate) fn columns_split_by(
    model: &Model,
    trees: &[PlainTree],
    test: impl Fn(usize, &Rule) -> bool,
) -> Option<String> {
    let is_column = |&(feature, _): &(usize, _)| feature < model.schema().fields.len();
    let splits = trees.iter().flat_map(PlainTree::splits).filter(is_column);
    let features: BTreeSet<_> = splits.filter(|&(f, rule)| test(f, rule)).map(|(f, _)| f).collect();
    quoted(features.into_iter().map(|feature| &model.schema().fields[feature].name))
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
