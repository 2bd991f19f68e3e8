//! One run of boosting, on top of a base or of nothing.

use gbm::{Examples, Model, Params, Transform};
use interop::onednn::MAX_LEAVES;

use super::Measurement;
use super::edges::Edges;
use crate::model::{TRAINED_ON, features, rows, schema, subjects};
use crate::{CostModel, Error};

pub(super) fn fit(
    samples: &[&Measurement],
    params: &Params,
    base: Option<&CostModel>,
) -> Result<CostModel, Error> {
    let rows = rows(samples.iter().map(|sample| &sample.analysis));
    let labels: Vec<_> = samples.iter().map(|sample| sample.efficiency).collect();
    // Only the ratios of weights matter: a typical row counts as one against the penalties.
    let mut weights: Vec<_> = samples.iter().map(|sample| sample.weight).collect();
    let median = *weights.clone().select_nth_unstable_by(samples.len() / 2, f64::total_cmp).1;
    weights.iter_mut().for_each(|weight| *weight /= median);

    let edges = Edges::new(base.map(CostModel::model), &rows);
    let buckets = edges.buckets(&rows);
    let offsets = base.map(|base| base.predict_rows(&rows)).transpose()?;
    let mut examples = Examples::new(features(&buckets)?, &labels).weights(&weights);
    if let Some(offsets) = &offsets {
        examples = examples.offsets(offsets);
    }
    let added = gbm::train(schema(), examples, &within_limits(params))?;

    let old = base.map(CostModel::model);
    let intercept = added.intercepts()[0] + old.map_or(0.0, |old| old.intercepts()[0]);
    let mut model = Model::new(schema(), added.objective(), vec![intercept], Transform::Identity)?;
    if let Some(old) = old {
        for round in old.trees_by_round().take(old.default_rounds().unwrap_or(old.rounds())) {
            model.push_round(round.to_vec())?;
        }
    }
    for round in added.trees_by_round() {
        model
            .push_round(round.iter().map(|tree| edges.unbucket(tree)).collect::<Result<_, _>>()?)?;
    }
    model.set_parameters(added.parameters().to_vec());
    let mut known = base.and_then(|base| base.known.clone()).unwrap_or_default();
    known.extend(samples.iter().flat_map(|sample| subjects(&sample.analysis.kernel)));
    model.metadata_mut().insert(TRAINED_ON.into(), Vec::from_iter(known).join(" "));
    CostModel::new(model)
}

fn within_limits(params: &Params) -> Params {
    let mut params = params.clone();
    let is_shallow = (1..=MAX_LEAVES.ilog2()).contains(&params.max_depth);
    if !is_shallow && !(1..=MAX_LEAVES as u32).contains(&params.max_leaves) {
        params.max_leaves = MAX_LEAVES as u32;
    }
    params
}
