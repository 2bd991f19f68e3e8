//! XGBoost's JSON and UBJSON models.

mod document;
mod read;
mod syntax;
mod write;

pub(crate) use read::{read_json, read_ubjson};
pub(crate) use write::write;

/// The largest number that is below `condition` once it is rounded to float32. It turns XGBoost's
/// test into `value <= threshold`. No number is below minus infinity.
fn threshold_below(condition: f32) -> Option<f64> {
    // Rounding treats infinity as the float32 that would follow the largest one.
    let widen =
        |value: f32| f64::from(value).clamp(-exact::scale(1.0, 128), exact::scale(1.0, 128));
    let halfway = (widen(condition.next_down()) + widen(condition)) / 2.0;
    let threshold = if (halfway as f32) < condition { halfway } else { halfway.next_down() };
    (condition > f32::NEG_INFINITY).then_some(threshold)
}

/// The condition that keeps `threshold` itself on the left, and as little above it as float32 allows.
/// A threshold halfway between two float32 values came from such values, and stays between them.
fn condition_above(threshold: f64) -> f32 {
    // A number just below a tie rounds down, and any other as the threshold does.
    (threshold.next_down() as f32).next_up()
}

/// Whether rounding to float32 leaves every value on its side of the threshold.
pub(crate) fn holds(threshold: f64) -> bool {
    threshold_below(condition_above(threshold)) == Some(threshold)
}
