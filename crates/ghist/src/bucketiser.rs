//! Maps numbers to slots by arithmetic alone, which a loop does for several at once.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The marks by which a bucketiser's fit is judged.
const JUDGED_MARKS: usize = 32;
/// The knees that are tried, as powers of two below the bucketiser's reach.
const KNEES: [i32; 5] = [1, 4, 9, 18, 40];
/// How far a bucketiser reaches beyond its marks, which may be only a sample.
const REACH: f64 = 1.5;

/// Slots that never fall as the number rises. Slot 0 holds missing values, and `origin` has one to
/// itself. Others are evenly spaced within `knee` of it and widen with the distance beyond, so one
/// bucketiser suits bell curves, long tails and narrow ranges far from zero.
///
/// A bucketiser that fits badly only costs time: its users also compare the numbers within a slot.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Bucketiser {
    origin: f64,
    knee: f64,
    /// Differences from the origin are clamped to these, which are not zero.
    low: f64,
    high: f64,
    shift: u32,
}

impl Bucketiser {
    /// One that spreads ascending `marks` well. It has `slots` slots, within a factor of about two.
    pub fn fit(marks: &[f64], slots: usize) -> Self {
        let finite: Vec<f64> = marks.iter().copied().filter(|mark| mark.is_finite()).collect();
        let (Some(&first), Some(&last)) = (finite.first(), finite.last()) else {
            return Self::new(0.0, 0.0..=0.0, KNEES[0], slots);
        };
        let judged: Vec<f64> =
            finite.iter().copied().step_by(finite.len().div_ceil(JUDGED_MARKS)).collect();
        let crowding = |bucketiser: &Self| {
            let gaps = judged.windows(2).filter(|pair| pair[0] < pair[1]);
            gaps.map(|pair| {
                1.0 / (0.1 + (bucketiser.slot(pair[1]) - bucketiser.slot(pair[0])) as f64)
            })
            .sum()
        };
        let origins = [finite[finite.len() / 2], first, 0.0];
        let bucketisers = origins
            .into_iter()
            .flat_map(|origin| KNEES.map(|knee| Self::new(origin, first..=last, knee, slots)));
        let best = bucketisers.map(|bucketiser| (crowding(&bucketiser), bucketiser));
        best.min_by(|a, b| f64::total_cmp(&a.0, &b.0)).expect("there are bucketisers to try").1
    }

    fn new(origin: f64, marks: RangeInclusive<f64>, knee: i32, slots: usize) -> Self {
        let reach = |distance: f64| (REACH * distance).clamp(f64::MIN_POSITIVE, f64::MAX / 4.0);
        let (low, high) = (-reach(origin - marks.start()), reach(marks.end() - origin));
        let knee = exact::scale(high.max(-low), -knee);
        let finest = Self { origin, knee, low, high, shift: 0 };
        Self { shift: shift_for(finest.steps(low) + finest.steps(high), slots), ..finest }
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.slot(f64::INFINITY) + 1
    }

    /// The slots from the origin to a difference from it, from 1 up. A float's bits rise evenly within
    /// an octave, and by as much in each.
    #[inline(always)]
    fn steps(&self, difference: f64) -> u64 {
        let bits = (difference.abs() + self.knee).to_bits().wrapping_sub(self.knee.to_bits());
        (bits >> self.shift).wrapping_add(1)
    }

    /// The slot of a value.
    #[inline(always)]
    pub fn slot(&self, value: f64) -> usize {
        let difference = value - self.origin;
        let difference = if difference > self.low { difference } else { self.low };
        let difference = if difference < self.high { difference } else { self.high };
        let (steps, centre) = (self.steps(difference), self.steps(self.low).wrapping_add(1));
        let steps = if difference == 0.0 { 0 } else { steps };
        let slot = centre.wrapping_add(if difference < 0.0 { steps.wrapping_neg() } else { steps });
        if value.is_nan() { 0 } else { slot as usize }
    }

    /// Calls `visit` with the position and slot of each value. The slots of a few values are found
    /// first, in a loop that vectorises.
    #[inline(always)]
    pub fn for_each(self, values: &[f64], mut visit: impl FnMut(usize, usize)) {
        const BLOCK: usize = 256;
        let mut slots = [0; BLOCK];
        for (block, values) in values.chunks(BLOCK).enumerate() {
            let slots = &mut slots[..values.len()];
            slots.iter_mut().zip(values).for_each(|(slot, &value)| *slot = self.slot(value));
            slots.iter().enumerate().for_each(|(i, &slot)| visit(block * BLOCK + i, slot));
        }
    }
}

/// The least shift that brings `span` below `slots`, rounded up to a power of two (and at least 2).
pub(crate) fn shift_for(span: u64, slots: usize) -> u32 {
    (u64::BITS - span.leading_zeros()).saturating_sub(slots.max(2).next_power_of_two().ilog2())
}
