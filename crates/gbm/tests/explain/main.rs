//! SHAP values, against their definition and against margins.

mod brute_force;
mod calendar;
mod cases;
mod random;
#[cfg(feature = "train")]
mod trained;

use approx::assert_abs_diff_eq;
use gbm::{ExplainOptions, Model, PredictOptions};
use ghist::Features;

/// The rounding error to allow, which grows with the largest of the values.
fn tolerance(expected: &[f64]) -> f64 {
    1e-11 * expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()))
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
    let margins = model.predict(rows, predict.margin(true)).unwrap();
    assert_abs_diff_eq!(sums(&values, side)[..], margins[..], epsilon = tolerance(&margins));
    let interactions = model.shap_interactions(rows, explain).unwrap();
    assert_abs_diff_eq!(sums(&interactions, side)[..], values[..], epsilon = tolerance(&values));
    values
}
