//! Rows as dense columns of just the features that the trees read, and the side that each row takes.

use exact::fearless_simd::f64x4;
use exact::fearless_simd::prelude::*;
use ghist::Features;

use super::plan::Test;
use super::walk::{LANES, Mask};
use crate::model::known_code;
use crate::{Derived, Model, Rule, Side};

/// The features that some trees read. A derived feature comes after its own inputs.
pub(super) struct Inputs {
    features: Vec<u32>,
    /// The place of each of the model's features in `features`.
    places: Vec<Option<usize>>,
}

impl Inputs {
    pub fn new(model: &Model) -> Self {
        let places = vec![None; model.schema().fields.len() + model.derived().len()];
        Self { features: Vec::new(), places }
    }

    pub fn len(&self) -> usize {
        self.features.len()
    }

    /// Returns the feature's place, and its count of categories.
    pub fn add(&mut self, model: &Model, feature: u32) -> (usize, u32) {
        for &input in model.as_derived(feature).map_or(&[][..], Derived::inputs) {
            self.add(model, input);
        }
        let place = *self.places[feature as usize].get_or_insert_with(|| {
            self.features.push(feature);
            self.features.len() - 1
        });
        (place, categories(model, feature))
    }
}

/// Consecutive rows, column by column. Each column is padded to whole lanes.
pub(super) struct Rows {
    values: Vec<f64>,
    stride: usize,
    pub len: usize,
}

impl Rows {
    /// Reads `len` rows from row `first` on.
    pub fn read(model: &Model, inputs: &Inputs, from: &Features, first: usize, len: usize) -> Self {
        let stride = len.next_multiple_of(LANES);
        let mut values = vec![model.schema().absent.value(); inputs.len() * stride];
        let start = |feature: usize| inputs.places[feature].map(|place| place * stride);
        for row in 0..len {
            for (feature, value) in from.stored(first + row) {
                if let Some(start) = start(feature) {
                    values[start + row] = value;
                }
            }
        }
        let mut key = Vec::new();
        for (place, &feature) in inputs.features.iter().enumerate() {
            let (before, column) = values.split_at_mut(place * stride);
            if let Some(derived) = model.as_derived(feature) {
                for (row, value) in column[..len].iter_mut().enumerate() {
                    key.clear();
                    key.extend(derived.inputs().iter().map(|&input| {
                        start(input as usize)
                            .and_then(|start| {
                                known_code(before[start + row], categories(model, input))
                            })
                            .unwrap_or(Derived::MISSING)
                    }));
                    *value = derived.value(&key);
                }
            } else if (feature as usize) < from.dense_width() {
                from.read(feature as usize, first, &mut column[..len]);
            }
        }
        Self { values, stride, len }
    }

    pub fn side(&self, test: &Test, row: usize) -> Side {
        side(test, self.values[test.input * self.stride + row])
    }

    /// Which of the [`LANES`] rows from `first` on go left.
    #[inline(always)]
    pub fn go_left<V: Simd>(&self, simd: V, test: &Test, first: usize) -> Mask {
        let values = &self.values[test.input * self.stride + first..][..LANES];
        let mut left = [0; LANES];
        let Rule::Numeric { threshold, missing, zero_is_missing: false } = test.rule else {
            return general_mask(test, values);
        };
        let threshold = f64x4::splat(simd, threshold);
        let (yes, no) = (f64x4::splat(simd, f64::from_bits(!0)), f64x4::splat(simd, 0.0));
        for at in (0..LANES).step_by(4) {
            let values = f64x4::from_slice(simd, &values[at..at + 4]);
            // NaN fails either comparison.
            let mask: [f64; 4] = match missing {
                Side::Right => values.simd_le(threshold).select(yes, no).into(),
                Side::Left => values.simd_gt(threshold).select(no, yes).into(),
            };
            left[at..at + 4].copy_from_slice(&mask.map(f64::to_bits));
        }
        left
    }
}

/// Which values go left under any rule. It is kept out of the vector code, which it would slow.
#[inline(never)]
fn general_mask(test: &Test, values: &[f64]) -> Mask {
    std::array::from_fn(|i| if side(test, values[i]) == Side::Left { !0 } else { 0 })
}

#[inline(always)]
fn side(test: &Test, value: f64) -> Side {
    match test.rule {
        Rule::Numeric { missing, .. } | Rule::Categorical { missing, .. } if value.is_nan() => {
            missing
        }
        Rule::Numeric { missing, zero_is_missing: true, .. } if value.abs() <= Rule::ZERO_BAND => {
            missing
        }
        Rule::Numeric { threshold, .. } => Side::left_if(value <= threshold),
        // A tree lists its codes in ascending order.
        Rule::Categorical { ref codes, unknown, .. } => known_code(value, test.categories)
            .map_or(unknown, |code| Side::left_if(codes.binary_search(&code).is_ok())),
    }
}

fn categories(model: &Model, feature: u32) -> u32 {
    model.categories(feature).map_or(0, |all| all.len() as u32)
}
