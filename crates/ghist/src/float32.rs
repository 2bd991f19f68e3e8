//! Where thresholds lie among the float32 values, to which other libraries round their input.

/// The largest number that rounds to `single` or below.
pub fn last_rounding_to(single: f32) -> f64 {
    // Rounding treats infinity as the float32 that would follow the largest one.
    let beyond = 2.0 * f64::from(f32::from_bits(0x7f00_0000));
    let widen = |value: f32| f64::from(value).clamp(-beyond, beyond);
    let halfway = (widen(single) + widen(single.next_up())) / 2.0;
    if halfway as f32 <= single { halfway } else { halfway.next_down() }
}

/// The least float32 that goes right of `threshold` when the threshold itself must go left. One that
/// is halfway between two float32 values came from such values, and stays between them.
pub fn first_above(threshold: f64) -> f32 {
    // A number just below a tie rounds down, and any other as the threshold does.
    (threshold.next_down() as f32).next_up()
}

/// The number of float32 steps from `low` up to `high`, once both are rounded.
pub fn steps(low: f64, high: f64) -> i64 {
    let rank = |value: f64| {
        let size = i64::from((value as f32).abs().to_bits());
        if value < 0.0 { -size } else { size }
    };
    rank(high) - rank(low)
}

/// Cuts that are fewer steps apart than this show a feature that is too fine for float32.
pub const FEW_STEPS: i64 = 4;
