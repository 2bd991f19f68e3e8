//! What is settled before the first tree: the loss, the class weights and the intercepts.

use std::sync::Arc;

use hist_kernels::Peaks;

use super::dataset::Part;
use super::error::ensure;
use super::quantile::quantiles;
use super::rows::{RowState, merge_sums};
use super::{Dataset, TrainError};
use crate::objective::built_in;
use crate::{ClassWeight, Loss, Model, Objective, Params, Start, Transform};

/// The most outputs, and the most margins in all. Each margin takes up to 24 bytes during training.
const MAX_OUTPUTS: usize = 10_000;
const MAX_MARGINS: u64 = 1 << 34;

/// The built-in loss that `params` names, if the data has what it needs.
pub(super) fn loss_for(dataset: &Dataset, params: &Params) -> Result<Arc<dyn Loss>, TrainError> {
    use Objective::{LambdaMart, Quantile, Softmax};
    let objective = params.objective;
    ensure(
        dataset.labels_per_row() == 1 || !matches!(objective, Quantile | Softmax | LambdaMart),
        format_args!("{objective} takes one label per row, not {}", dataset.labels_per_row()),
    )?;
    let grouped = dataset.answers().all(|answers| answers.groups.is_some() || answers.rows == 0);
    ensure(grouped || objective != LambdaMart, "lambdamart needs each row's group")?;

    let classes = match dataset.target.kind.categories() {
        Some(classes) => classes.len(),
        None if objective != Softmax => 0,
        None => {
            let labels = dataset.answers().flat_map(|answers| answers.labels.iter());
            (labels.fold(0.0, |a, &b| f64::max(a, b)) as usize).saturating_add(1)
        }
    };
    // A label such as -1 is no class at all, and is refused later with its row.
    let all_first =
        || dataset.answers().flat_map(|answers| answers.labels.iter()).all(|&y| y == 0.0);
    ensure(
        !(objective == Softmax && classes == 1 && all_first()),
        "softmax needs two classes or more, but all rows have the same",
    )?;
    Ok(built_in(params, classes))
}

/// Checks the data against the loss, and makes each shard's state.
pub(super) fn row_states(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
) -> Result<Vec<RowState>, TrainError> {
    params.validate()?;
    ensure(
        params.max_bin == dataset.max_bin,
        format_args!(
            "max_bin is {}, but the data was binned with {}",
            params.max_bin, dataset.max_bin
        ),
    )?;
    let (rows, labels) = (dataset.rows(), dataset.labels_per_row());
    let outputs = loss.outputs(labels);
    ensure(outputs > 0, "a loss needs at least one output")?;
    if outputs > MAX_OUTPUTS || rows as u64 * outputs as u64 > MAX_MARGINS {
        let limit = "10,000 outputs and 2^34 in all";
        return Err(TrainError::TooManyOutputs { rows, outputs, limit });
    }
    dataset.answers().try_for_each(|answers| answers.check_for(loss, labels, outputs))?;

    let mut rows_before = 0;
    let state = |part: &Arc<Part>| {
        let state = RowState::new(Arc::clone(part), rows_before, outputs);
        rows_before += part.answers.rows as u64;
        state
    };
    let mut states: Vec<_> = dataset.parts.iter().map(state).collect();
    if loss.needs_all_rows() {
        states.iter_mut().for_each(RowState::use_one_batch);
    }
    if let Some(factors) = class_factors(dataset, params, loss, &states)? {
        states.iter_mut().for_each(|state| state.weigh_classes(&factors));
    }
    Ok(states)
}

fn class_factors(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
    states: &[RowState],
) -> Result<Option<Vec<f64>>, TrainError> {
    if params.class_weight == ClassWeight::None && params.scale_pos_weight == 1.0 {
        return Ok(None);
    }
    let classes = match loss.transform() {
        Transform::Sigmoid { .. } => 2,
        Transform::Softmax => loss.outputs(1),
        _ => 0,
    };
    let is_class = |&label: &f64| label == label as usize as f64 && (label as usize) < classes;
    let one_class_each = dataset.labels_per_row() == 1
        && dataset.answers().flat_map(|a| a.labels.iter()).all(is_class);
    ensure(one_class_each, "class weights need a classifier with one class per row")?;
    ensure(
        classes == 2 || params.scale_pos_weight == 1.0,
        "scale_pos_weight needs two classes; use class_weight",
    )?;

    let mut factors = vec![1.0; classes];
    match &params.class_weight {
        ClassWeight::None => {}
        ClassWeight::Balanced => {
            let totals = states.iter().map(|state| state.class_totals(classes)).reduce(merge_sums);
            let totals: Vec<f64> = totals.iter().flatten().map(exact::Sum::value).collect();
            let mean = totals.iter().sum::<f64>()
                / totals.iter().filter(|&&total| total > 0.0).count() as f64;
            factors = totals.iter().map(|total| mean / total).collect();
        }
        ClassWeight::ByLabel(by_label) => {
            let label = |class: usize| match &dataset.target.kind {
                ghist::Kind::Boolean => Some((class == 1).to_string()),
                kind => kind.categories().map_or(Some(class.to_string()), |all| all.label(class)),
            };
            for (name, factor) in by_label {
                let class = (0..classes).find(|&class| label(class).as_ref() == Some(name));
                let unknown = || TrainError::Name {
                    parameter: "class_weight",
                    name: name.clone(),
                    expected: "a class",
                };
                factors[class.ok_or_else(unknown)?] = *factor;
            }
        }
    }
    if let [_, positive] = &mut factors[..] {
        *positive *= params.scale_pos_weight;
    }
    Ok(Some(factors))
}

/// A model without trees, whose intercepts the rows' margins then start from.
pub(super) fn first_model(
    dataset: &Dataset,
    loss: &dyn Loss,
    states: &mut [RowState],
) -> Result<Model, TrainError> {
    let starts: Vec<_> =
        (0..loss.outputs(dataset.labels_per_row())).map(|k| loss.start(k)).collect();
    let any = |wanted: fn(&Start) -> bool| starts.iter().any(wanted);
    let mut sums = Vec::new();
    if any(|start| matches!(start, Start::Ratio(_))) {
        sums = states
            .iter()
            .map(|state| state.ratio_sums(loss))
            .reduce(merge_sums)
            .unwrap_or_default();
    }
    if any(|start| matches!(start, Start::Quantile(_))) {
        states.iter_mut().for_each(|state| state.start_from(&vec![0.0; starts.len()]));
    }

    let intercept = |(output, start): (usize, &Start)| match *start {
        Start::Zero => Some(0.0),
        Start::Ratio(link) => Some(link(sums[2 * output].value() / sums[2 * output + 1].value())),
        Start::Quantile(level) => {
            let weighty = states.iter().filter(|state| state.rows() > 0);
            let peaks = weighty.map(RowState::weight_peaks).fold(Peaks::default(), Peaks::merge);
            let grid = peaks.coarse_grid().ok()?;
            Some(
                quantiles(
                    states.iter().map(|state| state.start_residuals(output, grid)).collect(),
                    1,
                    level,
                )[0],
            )
        }
    };
    let intercepts =
        starts.iter().enumerate().map(|start| intercept(start).filter(|b| b.is_finite()));
    let intercepts: Vec<f64> =
        intercepts.collect::<Option<_>>().ok_or(TrainError::Diverged { round: 0 })?;
    states.iter_mut().for_each(|state| state.start_from(&intercepts));

    let mut model = Model::new(dataset.schema.clone(), loss.name(), intercepts, loss.transform())?;
    model.set_target(dataset.target.clone())?;
    model.set_roles(dataset.roles.clone());
    Ok(model)
}
