//! Whether numbers take the same branches in another format: as float32, and in sparse rows.

use gbm::{Derivation, Model, Node, Rule, Side};
use ghist::{Absent, Notation};

use super::plain::{self, PlainTree};
use super::{Obstacle, notes};
use crate::note::quoted;
use crate::{Format, Note, Topic};

/// Refuses a model whose trees do not see a column's own numbers.
pub(super) fn check_notations(model: &Model, trees: &[PlainTree]) -> Result<(), Obstacle> {
    let fields = model.schema().fields.iter().zip(plain::features_split(model, trees));
    for (field, _) in fields.filter(|&(_, is_split)| is_split) {
        let name = &field.name;
        match field.notation {
            Notation::Anchored(_) => {
                return Err(Obstacle(format!(
                    "{name:?}, whose integers are too large for floats to tell apart; subtract a \
                     base from the column, and train again"
                )));
            }
            Notation::Sentinel(value) => {
                return Err(Obstacle(format!(
                    "its rule that {value} in {name:?} is missing; convert a file that \
                     XGBoost's Booster saved instead, and give NaN for such values"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The columns with a threshold in use that rounding to float32 takes training values across.
pub(crate) fn too_fine(
    model: &Model,
    trees: &[PlainTree],
    counts: impl Fn(f64) -> bool,
) -> Option<String> {
    let fine_cuts = model.fine_cuts();
    notes::columns_split_by(model, trees, |feature, rule| match *rule {
        Rule::Numeric { threshold, .. } if counts(threshold) => {
            fine_cuts[feature].binary_search_by(|cut| cut.total_cmp(&threshold)).is_ok()
        }
        _ => false,
    })
}

/// For a format that rounds its input to float32.
pub(crate) fn check_float32(model: &Model, trees: &[PlainTree]) -> Result<(), Obstacle> {
    let splits = trees.iter().flat_map(PlainTree::splits);
    for derived in splits.filter_map(|(feature, _)| model.as_derived(feature as u32)) {
        let rounded = match derived.derivation() {
            Derivation::Calendar(_) => "times by a minute or more",
            Derivation::Arithmetic(_) => "its columns",
            _ => continue,
        };
        return Err(Obstacle(format!(
            "{:?}, which would change as float32 rounds {rounded}; export to onnx, \
             which takes float64, or train with portable set to true",
            derived.name()
        )));
    }
    let Some(names) = too_fine(model, trees, |_| true) else { return Ok(()) };
    Err(Obstacle(format!(
        "its splits on {names}, between values that are the same in float32; shift, scale or round \
         such a column and train again, or export to lightgbm or onnx, which take float64"
    )))
}

/// Makes the library score the sparse matrix that the model may have been trained on, although an
/// entry that is left out means `theirs` to it. Zeros and missing values then share their side in each
/// feature where training had only one of the two.
pub(crate) fn adapt_to_absent(
    model: &Model,
    trees: &mut [PlainTree],
    (format, theirs): (Format, Absent),
    notes: &mut Vec<Note>,
) -> Result<(), Obstacle> {
    let ours = model.schema().absent;
    if ours == theirs {
        return Ok(());
    }
    let (fields, seen) =
        (&model.schema().fields, model.seen().filter(|_| plain::is_unnamed(model)));
    let (mut adapted, mut differs) = (vec![false; fields.len()], false);
    for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
        let Node::Split { feature, rule, .. } = node else { continue };
        let Rule::Numeric { threshold, missing, zero_is_missing: banded @ false } = rule else {
            continue;
        };
        let (feature, zero) = (*feature as usize, Side::left_if(0.0 <= *threshold));
        if zero == *missing {
            continue;
        }
        match (ours, seen.map(|all| (all[feature].zero, all[feature].missing))) {
            (Absent::Zero, Some((true, false))) => (*missing, adapted[feature]) = (zero, true),
            (Absent::Missing, Some((false, true))) => (*banded, adapted[feature]) = (true, true),
            (Absent::Missing, Some((true, true))) => {
                return Err(Obstacle(format!(
                    "{:?}, in which a stored 0 differs from an entry that is left out; {format} \
                     reads both as 0, so train on dense rows with NaN, or export to xgboost",
                    fields[feature].name
                )));
            }
            _ => differs = true,
        }
    }
    let word = |absent| if absent == Absent::Zero { "0" } else { "missing" };
    let (theirs, ours) = (word(theirs), word(ours));
    let rule = format!("{format} reads an entry that a sparse row leaves out as {theirs}");
    let adapted = fields.iter().zip(adapted).filter(|&(_, is_adapted)| is_adapted);
    if let Some(names) = quoted(adapted.map(|(field, _)| &field.name)) {
        let text = format!(
            "{rule}, so in {names} a value that is {theirs}, which training never saw there, \
             scores as one that is {ours}"
        );
        notes.push(Note::new(Topic::Missing, text));
    }
    if differs {
        let text = format!("{rule}, but this model reads it as {ours}: give {format} dense rows");
        notes.push(Note::new(Topic::AbsentEntries, text));
    }
    Ok(())
}
