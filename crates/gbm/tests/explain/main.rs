//! SHAP values, against their definition and against margins.

mod brute_force;
mod cases;
mod random;
#[cfg(feature = "train")]
mod trained;

use gbm::{ExplainOptions, Model, PredictOptions};
use ghist::Features;

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= 1e-11 * scale, "at {at}: {found} is not {expected}");
    }
}

fn sums(values: &[f64], each: usize) -> Vec<f64> {
    values.chunks(each).map(|chunk| chunk.iter().sum()).collect()
}

/// Checks that values add up to margins and interactions to values, and returns the values.
#[track_caller]
fn assert_adds_up(
    model: &Model,
    rows: &Features,
    explain: ExplainOptions,
    predict: PredictOptions,
) -> Vec<f64> {
    let values = model.shap_values(rows, explain.clone()).unwrap();
    let side = rows.width() + 1;
    assert_close(&sums(&values, side), &model.predict(rows, predict.margin(true)).unwrap());
    assert_close(&sums(&model.shap_interactions(rows, explain).unwrap(), side), &values);
    values
}
