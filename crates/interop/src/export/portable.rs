//! The derived features and rules that XGBoost or LightGBM cannot hold.

use gbm::{Derivation, Derived, Lookup, Model, Node, Rule, Side, Tree};

use super::{Obstacle, plain};

/// Names what in the model's default rounds XGBoost or LightGBM cannot hold exactly, and training with
/// `portable` avoids, as in `crosses and calendar parts`. It is far cheaper than an export, which can
/// fail for other reasons too.
pub fn beyond_portable(model: &Model) -> Option<String> {
    let [mut has_cross, mut has_calendar, mut has_arithmetic, mut tells_unknown] = [false; 4];
    for node in plain::default_trees(model).flat_map(Tree::nodes) {
        let Node::Split { feature, rule, .. } = node else { continue };
        let Some(derived) = model.as_derived(feature) else {
            tells_unknown |= parts_unknown(&rule);
            continue;
        };
        match (derived.derivation(), derived.inputs()) {
            (Derivation::Lookup(lookup), [_]) => {
                let [missing, unknown] = missing_and_unknown(lookup, &rule);
                tells_unknown |= missing != unknown;
            }
            (Derivation::Lookup(_), _) => has_cross = true,
            (Derivation::Arithmetic(_), _) => has_arithmetic = true,
            _ => has_calendar = true,
        }
    }
    let parts = [
        model.text_in_use().map(|_| "free text"),
        has_cross.then_some("crosses"),
        has_calendar.then_some("calendar parts"),
        has_arithmetic.then_some("arithmetic features"),
        tells_unknown.then_some("rules for unknown categories"),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Some(match parts.split_last()? {
        (last, []) => (*last).into(),
        (last, others) => format!("{} and {last}", others.join(", ")),
    })
}

/// No format cuts text into tokens as we do.
pub(super) fn refuse_text(model: &Model) -> Result<(), Obstacle> {
    let Some(field) = model.text_in_use() else { return Ok(()) };
    let name = model.schema().fields.name(field);
    Err(Obstacle(format!(
        "{name:?}, a column of free text; train without that column, or with portable set to true"
    )))
}

/// Whether a rule sends unknown categories another way than missing ones.
pub(crate) fn parts_unknown(rule: &Rule) -> bool {
    matches!(rule, Rule::Categorical { missing, unknown, .. } if missing != unknown)
}

/// A split on a value looked up from one column is a categorical split on that column.
pub(super) fn split_on_input(
    model: &Model,
    derived: &Derived,
    rule: &Rule,
) -> Result<(u32, Rule), Obstacle> {
    let (input, lookup) = match (derived.derivation(), derived.inputs()) {
        (Derivation::Lookup(lookup), &[input]) => (input, lookup),
        (Derivation::Lookup(_), _) => return Err(obstacle(derived, "a cross of several columns")),
        (Derivation::Arithmetic(_), _) => return Err(obstacle(derived, "an arithmetic feature")),
        _ => return Err(obstacle(derived, "a part of a time's calendar")),
    };
    let codes = 0..plain::categories(model, input as usize) as u32;
    let codes = codes.filter(|&code| side(lookup, code, rule) == Side::Left).collect();
    let [missing, unknown] = missing_and_unknown(lookup, rule);
    Ok((input, Rule::Categorical { codes, missing, unknown }))
}

fn obstacle(derived: &Derived, what: &str) -> Obstacle {
    let name = derived.name();
    Obstacle(format!("{name:?}, {what}; train with portable set to true, or export to onnx"))
}

fn missing_and_unknown(lookup: &Lookup, rule: &Rule) -> [Side; 2] {
    [Derived::MISSING, lookup.unknown_code()].map(|code| side(lookup, code, rule))
}

/// Where a split on a lookup of one column sends a code.
fn side(lookup: &Lookup, code: u32, rule: &Rule) -> Side {
    let Rule::Numeric { threshold, missing, zero_is_missing } = *rule else {
        unreachable!("a derived feature is numeric")
    };
    match lookup.value(&[code]) {
        value if value.is_nan() || (zero_is_missing && value.abs() <= Rule::ZERO_BAND) => missing,
        value => Side::left_if(value <= threshold),
    }
}
