//! The factors by which `class_weight` and `scale_pos_weight` multiply the rows' weights.

use std::collections::BTreeMap;

use exact::Sum;

use super::Dataset;
use crate::backend::{Question, Run};
use crate::data::{TrainError, ensure};
use crate::model::Transform;
use crate::objective::Loss;
use crate::params::{ClassWeight, Params};

/// Each class's factor, if the parameters ask for any.
pub(super) fn class_factors(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
    run: &dyn Run,
) -> Result<Option<Vec<f64>>, TrainError> {
    if !params.weighs_classes() {
        return Ok(None);
    }
    let classes = match loss.transform() {
        Transform::Sigmoid { .. } => 2,
        Transform::Softmax => loss.outputs(1),
        _ => 0,
    };
    let problem = "class weights need a classifier with one class per row";
    ensure(dataset.summary.labels_per_row == 1, problem)?;
    let weighted =
        !matches!(params.class_weight, ClassWeight::BalancedRows | ClassWeight::Majority);
    let totals: Vec<Sum> =
        run.ask(Question::ClassTotals { classes, weighted }, None)?.try_into()?;
    let mut totals: Vec<f64> = totals.iter().map(Sum::value).collect();
    ensure(totals.pop() == Some(0.0), problem)?;
    ensure(
        classes == 2 || params.scale_pos_weight == 1.0,
        "scale_pos_weight needs two classes; use class_weight",
    )?;

    let mut factors = match &params.class_weight {
        ClassWeight::None => vec![1.0; classes],
        ClassWeight::Balanced | ClassWeight::BalancedRows => {
            let present = totals.iter().filter(|&&total| total > 0.0).count();
            let mean = totals.iter().sum::<f64>() / present as f64;
            totals.iter().map(|&total| if total > 0.0 { mean / total } else { 1.0 }).collect()
        }
        ClassWeight::Majority => {
            let most = totals.iter().copied().fold(0.0, f64::max);
            totals.iter().map(|total| most / total.max(1.0)).collect()
        }
        ClassWeight::ByLabel(by_label) => factors_by_label(dataset, by_label, classes)?,
    };
    if let [_, positive] = &mut factors[..] {
        *positive *= params.scale_pos_weight;
    }
    Ok(Some(factors))
}

/// A label that no class has is taken for a slip, unless every class has its factor, as in a fold that
/// lacks a rare one.
fn factors_by_label(
    dataset: &Dataset,
    by_label: &BTreeMap<String, f64>,
    classes: usize,
) -> Result<Vec<f64>, TrainError> {
    let label = |class: usize| match dataset.target.kind.categories() {
        Some(all) => all.label(class).unwrap_or_default(),
        None => class.to_string(),
    };
    let labels: Vec<_> = (0..classes).map(label).collect();
    let number = |label: &str| match label.to_lowercase().as_str() {
        "false" => Some(0.0),
        "true" => Some(1.0),
        other => other.parse::<f64>().ok(),
    };
    let (mut factors, mut stray) = (vec![None; classes], None);
    for (name, &factor) in by_label {
        let by_value =
            || number(name).and_then(|x| labels.iter().position(|it| number(it) == Some(x)));
        match labels.iter().position(|label| label == name).or_else(by_value) {
            Some(class) => ensure(
                factors[class].replace(factor).is_none(),
                format_args!("class_weight names the class {:?} twice", labels[class]),
            )?,
            None => stray = Some(name.clone()),
        }
    }
    match stray.filter(|_| factors.contains(&None)) {
        Some(name) => {
            Err(TrainError::Name { parameter: "class_weight", name, expected: "a class" })
        }
        None => Ok(factors.into_iter().map(|factor| factor.unwrap_or(1.0)).collect()),
    }
}
