//! What is settled before the first tree: the loss, the class weights and the intercepts.

use std::collections::BTreeMap;
use std::sync::Arc;

use exact::Sum;
use hist_kernels::MaxAbs;

use super::dataset::{Part, Parts};
use super::error::ensure;
use super::protocol::{Change, Question};
use super::quantile::{Digits, quantiles};
use super::remote::Remote;
use super::rows::RowState;
use super::shards::Shards;
use super::{Dataset, TrainError};
use crate::{ClassWeight, Intercept, Loss, Model, Outputs, Params, Task, Transform};

/// The most outputs, and the most margins in all. Each margin takes up to 24 bytes during training.
const MAX_OUTPUTS: usize = 10_000;
const MAX_MARGINS: u64 = 1 << 34;

/// The built-in loss that `params` names, if the data has what it needs.
pub(super) fn loss_for(dataset: &Dataset, params: &Params) -> Result<Arc<dyn Loss>, TrainError> {
    let objective = params.objective;
    let outputs = objective.description().outputs;
    ensure(
        dataset.shape.labels_per_row == 1 || outputs == Outputs::PerLabel,
        format_args!("{objective} takes one label per row, not {}", dataset.shape.labels_per_row),
    )?;
    ensure(
        dataset.shape.grouped || objective.task() != Task::Ranking,
        format_args!("{objective} needs each row's group"),
    )?;

    let labels = || dataset.local_parts().iter().flat_map(|part| part.answers.labels.iter());
    let classes = match dataset.target.kind.categories() {
        Some(classes) => classes.len(),
        None if outputs != Outputs::PerClass => 0,
        None => {
            ensure(
                labels().next().is_some(),
                "softmax on remote shards needs a target with classes",
            )?;
            (labels().fold(0.0, |a, &b| f64::max(a, b)) as usize).saturating_add(1)
        }
    };
    // A label such as -1 is no class at all, and is refused later with its row.
    let all_first = || labels().all(|&y| y == 0.0);
    ensure(
        !(outputs == Outputs::PerClass && classes == 1 && all_first()),
        "softmax needs two classes or more, but all rows have the same",
    )?;
    Ok(params.loss(classes))
}

/// Checks the data against the loss, and makes each shard's state.
pub(super) fn shards(
    dataset: &Dataset,
    params: &Params,
    loss: &Arc<dyn Loss>,
) -> Result<Shards, TrainError> {
    params.validate()?;
    ensure(
        params.max_bin == dataset.max_bin,
        format_args!(
            "max_bin is {}, but the data was binned with {}",
            params.max_bin, dataset.max_bin
        ),
    )?;
    let (rows, labels) = (dataset.rows(), dataset.shape.labels_per_row);
    let outputs = loss.outputs(labels);
    ensure(outputs > 0, "a loss needs at least one output")?;
    let start_level =
        |k| if let Intercept::Quantile(level) = loss.intercept(k) { Some(level) } else { None };
    let mut levels =
        (0..outputs.min(MAX_OUTPUTS)).flat_map(|k| [start_level(k), loss.leaf_quantile(k)]);
    ensure(
        levels.all(|level| level.is_none_or(|level| (0.0..=1.0).contains(&level))),
        "a loss's quantiles must be from 0 to 1",
    )?;
    if outputs > MAX_OUTPUTS || rows as u64 * outputs as u64 > MAX_MARGINS {
        let limit = "10,000 outputs and 2^34 in all";
        return Err(TrainError::TooManyOutputs { rows, outputs, limit });
    }
    let state = |part: &Arc<Part>| {
        part.answers.check_for(&**loss, labels, outputs)?;
        Ok(RowState::new(Arc::clone(part), Arc::clone(loss), outputs))
    };
    let mut shards = match &dataset.parts {
        Parts::Local(parts) => {
            Shards::Local(parts.iter().map(state).collect::<Result<_, TrainError>>()?)
        }
        Parts::Remote(connection) => Shards::Remote(Remote::start(connection, params, outputs)),
    };
    if let Some(factors) = class_factors(dataset, params, &**loss, &shards)? {
        shards.change(Change::WeighClasses(factors))?;
    }
    Ok(shards)
}

fn class_factors(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
    shards: &Shards,
) -> Result<Option<Vec<f64>>, TrainError> {
    if params.class_weight == ClassWeight::None && params.scale_pos_weight == 1.0 {
        return Ok(None);
    }
    let classes = match loss.transform() {
        Transform::Sigmoid { .. } => 2,
        Transform::Softmax => loss.outputs(1),
        _ => 0,
    };
    let problem = "class weights need a classifier with one class per row";
    ensure(dataset.shape.labels_per_row == 1, problem)?;
    let weighted =
        !matches!(params.class_weight, ClassWeight::BalancedRows | ClassWeight::Majority);
    let totals: Vec<Sum> = shards.ask(Question::ClassTotals { classes, weighted })?;
    let mut totals: Vec<f64> = totals.iter().map(Sum::value).collect();
    ensure(totals.pop() == Some(0.0), problem)?;
    ensure(
        classes == 2 || params.scale_pos_weight == 1.0,
        "scale_pos_weight needs two classes; use class_weight",
    )?;

    let mut factors = vec![1.0; classes];
    match &params.class_weight {
        ClassWeight::None => {}
        ClassWeight::Balanced | ClassWeight::BalancedRows => {
            let mean = totals.iter().sum::<f64>()
                / totals.iter().filter(|&&total| total > 0.0).count() as f64;
            factors = totals.iter().map(|total| mean / total).collect();
        }
        ClassWeight::Majority => {
            let most = totals.iter().copied().fold(0.0, f64::max);
            factors = totals.iter().map(|total| most / total.max(1.0)).collect();
        }
        ClassWeight::ByLabel(by_label) => factors = factors_by_label(dataset, by_label, classes)?,
    }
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

/// A model without trees, whose intercepts the rows' margins then start from.
pub(super) fn first_model(
    dataset: &Dataset,
    loss: &dyn Loss,
    shards: &mut Shards,
) -> Result<Model, TrainError> {
    let starts: Vec<_> =
        (0..loss.outputs(dataset.shape.labels_per_row)).map(|k| loss.intercept(k)).collect();
    let any = |wanted: fn(&Intercept) -> bool| starts.iter().any(wanted);
    let mut sums: Vec<Sum> = Vec::new();
    if any(|start| matches!(start, Intercept::Ratio(_))) {
        sums = shards.ask(Question::RatioSums)?;
    }
    if any(|start| matches!(start, Intercept::Quantile(_))) {
        shards.change(Change::StartFrom(vec![0.0; starts.len()]))?;
    }

    let diverged = || TrainError::Diverged { round: 0 };
    let intercept = |(output, start): (usize, &Intercept)| {
        let intercept = match *start {
            Intercept::Zero => 0.0,
            Intercept::Ratio(link) => link(sums[2 * output].value() / sums[2 * output + 1].value()),
            Intercept::Quantile(level) => {
                let peaks: Vec<MaxAbs> = shards.ask(Question::WeightPeaks)?;
                let weights = peaks[0].coarse_grid().map_err(|_| diverged())?;
                let count = |digits: &Digits| {
                    shards.ask(Question::StartDigits { output, weights, digits: digits.clone() })
                };
                quantiles(count, 1, level)?[0]
            }
        };
        intercept.is_finite().then_some(intercept).ok_or_else(diverged)
    };
    let intercepts: Vec<f64> =
        starts.iter().enumerate().map(intercept).collect::<Result<_, _>>()?;
    shards.change(Change::StartFrom(intercepts.clone()))?;

    let mut model = Model::new(dataset.schema.clone(), loss.name(), intercepts, loss.transform())?;
    model.set_target(dataset.target.clone())?;
    model.set_roles(dataset.roles.clone());
    model.set_seen(dataset.cuts.features().iter().map(|cuts| cuts.seen().clone()).collect());
    Ok(model)
}
