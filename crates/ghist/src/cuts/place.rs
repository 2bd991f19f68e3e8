//! Puts a threshold in each chosen gap, so that rounding to float32 takes no value across it.

use crate::float32;

/// Two neighbouring values with a cut between them.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub low: f64,
    pub high: f64,
    /// Whether the cut only marks a rank, so that one nearby would do as well.
    pub is_movable: bool,
}

impl Gap {
    /// A threshold in `low..high`: the middle, unless that is not a number or rounds up to `high`.
    pub fn halfway(self) -> f64 {
        let middle = (self.low / 2.0 + self.high.min(f64::MAX) / 2.0).max(self.low);
        if middle < self.high { middle } else { self.low }
    }

    /// Whether the two values keep their sides as float32, be the threshold rounded too or not.
    fn survives_rounding(self, threshold: f64) -> bool {
        let (low, high, above) =
            (self.low as f32, self.high as f32, float32::first_above(threshold));
        (f64::from(low)..f64::from(high)).contains(&threshold) && low < above && above <= high
    }
}

/// The thresholds for ascending gaps among values from `least` to `most`, and those of them that
/// float32 cannot hold. A cut within one float32 moves to the end of it, if the two bins on each side
/// are wide enough that this hardly matters.
pub(super) fn place(gaps: &[Gap], least: f64, most: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut thresholds, mut fine_cuts) = (Vec::with_capacity(gaps.len()), Vec::new());
    for (i, &gap) in gaps.iter().enumerate() {
        let first = i.checked_sub(2).map_or(least, |before| gaps[before].low);
        let last = gaps.get(i + 2).map_or(most, |after| after.high);
        let room = float32::steps(first, gap.low).min(float32::steps(gap.high, last));
        let is_merged = float32::steps(gap.low, gap.high) == 0;
        if gap.survives_rounding(gap.halfway()) {
            thresholds.push(gap.halfway());
        } else if is_merged && !(gap.is_movable && room >= float32::FEW_STEPS) {
            thresholds.push(gap.halfway());
            fine_cuts.push(gap.halfway());
        } else if !is_merged || gaps.get(i + 1).is_none_or(|next| next.low as f32 > gap.low as f32)
        {
            // Otherwise the next cut is already there.
            thresholds.push(float32::last_rounding_to(gap.low as f32));
        }
    }
    (thresholds, fine_cuts)
}
