//! The checks that tie a model's parts together. The scorer relies on them.

use std::collections::HashSet;
use std::hash::Hash;

use ghist::{Categories, Kind, Schema};

use super::{Derivation, Derived, Model, ModelError, Target, Tree};

pub(super) fn schema(schema: &Schema) -> Result<(), ModelError> {
    let fields = schema.fields.described();
    if let Some(name) = first_repeat(fields.iter().map(|field| &field.name)) {
        return Err(ModelError::RepeatedName { name: name.clone() });
    }
    if let Some((field, ..)) = schema.texts().find(|it| first_repeat(&it.1.tokens).is_some()) {
        return Err(ModelError::RepeatedToken { name: fields[field].name.clone() });
    }
    fields.iter().try_for_each(|field| distinct_categories(&field.name, &field.kind))
}

pub(super) fn target(target: &Target, outputs: usize) -> Result<(), ModelError> {
    distinct_categories(target.columns.first().map_or("", String::as_str), &target.kind)?;
    let classes = match &target.kind {
        Kind::Boolean => 2,
        Kind::Category(classes) => classes.len(),
        _ => return Ok(()),
    };
    let one_output_per_column =
        (1..=2).contains(&classes) && outputs == target.columns.len().max(1);
    if classes == outputs || one_output_per_column {
        Ok(())
    } else {
        Err(ModelError::Classes { classes, outputs })
    }
}

pub(super) fn derived(derived: &Derived, model: &Model) -> Result<(), ModelError> {
    for (i, &input) in derived.inputs().iter().enumerate() {
        feature_exists(input, model.schema.fields.len())?;
        match derived.derivation() {
            Derivation::Lookup(lookup) => {
                let is_value =
                    |code: &u32| ![Derived::MISSING, lookup.unknown_code()].contains(code);
                let codes = lookup.entries().map(|(key, _)| key[i]).filter(is_value);
                codes_exist(model, input, codes.max())?;
            }
            Derivation::Arithmetic(_) => {
                if matches!(
                    model.schema.fields[input as usize].kind,
                    Kind::Category(_) | Kind::Text(_)
                ) {
                    let name = derived.name().into();
                    return Err(ModelError::Derived { name, problem: "needs numeric inputs" });
                }
            }
            Derivation::Calendar(_) if model.schema.fields[input as usize].kind == Kind::Time => {}
            Derivation::Calendar(_) => {
                let name = derived.name().into();
                return Err(ModelError::Derived { name, problem: "needs an input of times" });
            }
        }
    }
    Ok(())
}

pub(super) fn tree(tree: &Tree, model: &Model) -> Result<(), ModelError> {
    if tree.outputs().end > model.outputs() {
        let (output, outputs) = (tree.outputs().end - 1, model.outputs());
        return Err(ModelError::Output { output, outputs });
    }
    if let Some(&largest) = tree.features.last() {
        feature_exists(largest, model.width + model.derived.len())?;
    }
    tree.packed.iter().try_for_each(|node| match node.set(&tree.sets) {
        Some(set) => codes_exist(model, node.feature, set.codes.last().copied()),
        None => Ok(()),
    })
}

fn feature_exists(feature: u32, features: usize) -> Result<(), ModelError> {
    if (feature as usize) < features {
        Ok(())
    } else {
        Err(ModelError::Feature { feature, features })
    }
}

fn codes_exist(model: &Model, feature: u32, largest: Option<u32>) -> Result<(), ModelError> {
    let name = || model.feature_name(feature).into_owned();
    match (model.categories(feature).map(Categories::len), largest) {
        (None, _) => Err(ModelError::NotCategorical { name: name() }),
        (Some(categories), Some(code)) if code as usize >= categories => {
            Err(ModelError::Code { name: name(), code, categories })
        }
        _ => Ok(()),
    }
}

fn distinct_categories(name: &str, kind: &Kind) -> Result<(), ModelError> {
    let repeats = match kind.categories() {
        Some(Categories::Text(values)) => first_repeat(values).is_some(),
        Some(Categories::Integer(values)) => first_repeat(values).is_some(),
        _ => false,
    };
    if repeats { Err(ModelError::RepeatedCategory { name: name.to_owned() }) } else { Ok(()) }
}

fn first_repeat<T: Copy + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    items.into_iter().find(|&item| !seen.insert(item))
}
