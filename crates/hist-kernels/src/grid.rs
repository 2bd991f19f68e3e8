//! Rounding gradients and Hessians to whole numbers.
//!
//! A tree's grids follow from two summaries that merge exactly, so all shards agree on them.
//! [`MaxAbs`] gives the *coarse* grid, whose values fit a [`Narrow`]. Rounding to it yields
//! [`RoundingStats`], which tell whether it kept enough bits, and bound the sums for the *fine* grid.
//!
//! A negative Hessian *drops* its row: it rounds to nothing, and neither summary sees it.

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{f64x8, u64x8};
use exact::{ROUNDER, SimdLevel, scale, vectorised_512};
use serde::{Deserialize, Serialize};

use crate::{Counted, Narrow, Sums, Wide};

/// Fine sums stay below `2^FINE_BITS` before rounding, which adds at most a unit per row.
const FINE_BITS: i32 = 51;
/// A value of fewer coarse units than this has kept less than four bits.
const MIN_PRECISE_UNITS: f64 = 16.0;
/// The smallest unit whose reciprocal is finite with room to spare.
const LOWEST_POWER: i32 = -1022;

/// A gradient or Hessian was NaN or infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a gradient or Hessian is not finite")]
pub struct NotFinite;

/// The largest absolute gradient and Hessian, by their binary exponents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaxAbs {
    /// Biased, as `f64` stores them.
    grad: u32,
    hess: u32,
}

impl MaxAbs {
    /// The largest among some rows.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn of(level: SimdLevel, grads: &[f64], hessians: &[f64]) -> Self {
        assert_eq!(grads.len(), hessians.len(), "one value per row");
        vectorised_512!(level, simd => {
            // An exponent alone is a number that is never NaN, and floats have a vector maximum.
            let exponent = u64x8::splat(simd, 0x7ff << 52);
            let mut largest = [f64x8::splat(simd, 0.0); 2];
            for_each_eight(simd, grads, hessians, #[inline(always)] |grad, hess| {
                let grad: f64x8<_> = (grad.bitcast::<u64x8<_>>() & exponent).bitcast();
                let hess: f64x8<_> = (hess.bitcast::<u64x8<_>>() & exponent).bitcast();
                largest = [largest[0].max(grad), largest[1].max(hess)];
            });
            let [grad, hess] = [largest[0].reduce_max(), largest[1].reduce_max()];
            Self { grad: (grad.to_bits() >> 52) as u32, hess: (hess.to_bits() >> 52) as u32 }
        })
    }

    /// From the largest exponent fields, as `f64` stores them, which were found elsewhere.
    pub fn from_exponents([grad, hess]: [u32; 2]) -> Self {
        Self { grad: grad.min(0x7ff), hess: hess.min(0x7ff) }
    }

    /// The largest among both sets of rows.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self { grad: self.grad.max(other.grad), hess: self.hess.max(other.hess) }
    }

    /// The finest grid on which every row fits a [`Narrow`].
    ///
    /// # Errors
    /// If a value was NaN or infinite.
    pub fn coarse_grid(self) -> Result<Grid, NotFinite> {
        if self.grad.max(self.hess) == 0x7ff {
            return Err(NotFinite);
        }
        let power = |biased: u32| biased as i32 - 1023 + 1 - Narrow::BITS;
        Ok(Grid::new(power(self.grad), power(self.hess)))
    }
}

/// Calls `visit` with the gradients and Hessians of eight rows at a time. They are zero for dropped rows,
/// and after the last.
#[inline(always)]
fn for_each_eight<V: Simd>(
    simd: V,
    grads: &[f64],
    hessians: &[f64],
    mut visit: impl FnMut(f64x8<V>, f64x8<V>),
) {
    let (grads, hessians) = (grads.as_chunks::<8>(), hessians.as_chunks::<8>());
    let mut last = [[0.0; 8]; 2];
    last[0][..grads.1.len()].copy_from_slice(grads.1);
    last[1][..hessians.1.len()].copy_from_slice(hessians.1);
    let zero = f64x8::splat(simd, 0.0);
    for (grads, hessians) in [(grads.0, hessians.0), last.split_at(1)] {
        for (grad, hess) in grads.iter().zip(hessians) {
            let (grad, hess) =
                (f64x8::load_array_ref(simd, grad), f64x8::load_array_ref(simd, hess));
            let is_dropped = hess.simd_lt(zero);
            visit(is_dropped.select(zero, grad), is_dropped.select(zero, hess));
        }
    }
}

/// What rounding to the coarse grid found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundingStats {
    rows: u64,
    grad: Magnitudes,
    hess: Magnitudes,
    grad_total: i64,
    /// The sum of the Hessians of the rows that kept too few bits of either value.
    imprecise_hess: u64,
    /// A quarter of each squared gradient, so that 2^32 rows fit 64 bits.
    quarter_squares: u128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Magnitudes {
    /// The sum of the rounded magnitudes.
    units: u64,
    /// The rows that kept enough bits, less the nonzero ones that did not.
    precise_majority: i64,
}

impl Magnitudes {
    /// Counts a magnitude in units, before and after rounding.
    #[inline(always)]
    fn count(&mut self, scaled: f64, rounded: u64) {
        self.units = self.units.wrapping_add(rounded);
        let vote = 2 * i64::from(scaled >= MIN_PRECISE_UNITS) - i64::from(scaled > 0.0);
        self.precise_majority = self.precise_majority.wrapping_add(vote);
    }

    fn merge(self, other: Self) -> Self {
        Self {
            units: self.units + other.units,
            precise_majority: self.precise_majority + other.precise_majority,
        }
    }
}

impl RoundingStats {
    /// From the sums that a twin of [`Grid::round_narrow`] took, in the order of this type's fields.
    #[doc(hidden)]
    pub fn from_sums(sums: [i64; 8]) -> Self {
        let magnitudes =
            |at: usize| Magnitudes { units: sums[at] as u64, precise_majority: sums[at + 1] };
        Self {
            rows: sums[0] as u64,
            grad: magnitudes(1),
            hess: magnitudes(3),
            grad_total: sums[5],
            imprecise_hess: sums[6] as u64,
            quarter_squares: (sums[7] as u64).into(),
        }
    }

    /// The statistics of both sets of rows.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            grad: self.grad.merge(other.grad),
            hess: self.hess.merge(other.hess),
            grad_total: self.grad_total + other.grad_total,
            imprecise_hess: self.imprecise_hess + other.imprecise_hess,
            quarter_squares: self.quarter_squares + other.quarter_squares,
        }
    }

    /// The sums on the coarse grid, and the number of rows that are not dropped.
    pub fn total(&self) -> Counted {
        Counted::new(
            Wide { grad: self.grad_total as f64, hess: self.hess.units as f64 },
            self.rows as f64,
        )
    }

    /// The sum of the squared gradients on the coarse grid, each less by under four units.
    pub fn grad_squares(&self) -> f64 {
        4.0 * self.quarter_squares as f64
    }

    /// Whether the median nonzero gradient and Hessian both kept at least four bits. Outliers and
    /// extreme weights make it false.
    pub fn coarse_suffices(&self) -> bool {
        self.grad.precise_majority >= 0 && self.hess.precise_majority >= 0
    }

    /// The sum of the Hessians of the rows that kept fewer than four bits of either value.
    pub fn imprecise_hess(&self) -> f64 {
        self.imprecise_hess as f64
    }

    /// Whether every sum of these rows fits a [`Narrow`], which may then hold whole histograms.
    pub fn fits_narrow(&self) -> bool {
        self.grad.units.max(self.hess.units).max(self.rows) < 1 << 31
    }

    /// A grid on which any sum of these rows stays below 2^52.
    pub fn fine_grid(&self, coarse: Grid) -> Grid {
        // Rounding took less than one unit from each row.
        let spare = |of: Magnitudes| FINE_BITS - 1 - (of.units + self.rows).max(1).ilog2() as i32;
        Grid::new(coarse.grad_power - spare(self.grad), coarse.hess_power - spare(self.hess))
    }
}

/// The size of one unit of gradient and of Hessian, both powers of two.
///
/// Values round to the nearest unit, ties to even. A positive Hessian keeps at least one unit, and a
/// negative one makes the row zero. Values beyond the grid's range saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    grad_power: i32,
    hess_power: i32,
}

/// The reciprocals of a grid's units, and its largest value.
#[derive(Clone, Copy)]
struct Scaler {
    grad: f64,
    hess: f64,
    limit: f64,
}

impl Scaler {
    /// A row in units, within range but not yet rounded. The comparisons also replace NaN.
    #[inline(always)]
    fn apply(self, grad: f64, hess: f64) -> Wide {
        let at_most = |x: f64, limit: f64| if x < limit { x } else { limit };
        let at_least = |x: f64, limit: f64| if x > limit { x } else { limit };
        let positive = at_least(at_most(hess * self.hess, self.limit), 1.0);
        let grad = at_least(at_most(grad * self.grad, self.limit), -self.limit);
        Wide {
            grad: if hess < 0.0 { 0.0 } else { grad },
            hess: if hess > 0.0 { positive } else { 0.0 },
        }
    }
}

impl Grid {
    fn new(grad_power: i32, hess_power: i32) -> Self {
        Self { grad_power: grad_power.max(LOWEST_POWER), hess_power: hess_power.max(LOWEST_POWER) }
    }

    /// The fine grid for these rows alone. For rows in several places, merge their [`MaxAbs`] and
    /// [`RoundingStats`].
    ///
    /// # Errors
    /// If a value is NaN or infinite.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn fine(level: SimdLevel, grads: &[f64], hessians: &[f64]) -> Result<Self, NotFinite> {
        let coarse = MaxAbs::of(level, grads, hessians).coarse_grid()?;
        let mut rounded = vec![Narrow::default(); grads.len()];
        Ok(coarse.round_narrow(level, grads, hessians, &mut rounded).fine_grid(coarse))
    }

    /// This grid with larger units, so that the sums of the rows in `stats`, which were taken on it,
    /// fit a [`Narrow`]. Rounding anew could still undo that, so ask the new statistics.
    #[must_use]
    pub fn narrowed(self, stats: &RoundingStats) -> Self {
        let excess =
            |of: Magnitudes| ((of.units + 8 * stats.rows).max(1).ilog2() as i32 - 30).max(0);
        Self::new(self.grad_power + excess(stats.grad), self.hess_power + excess(stats.hess))
    }

    /// From a coarse grid, one on which any sum of so many rows stays below 2^52. It takes no pass over
    /// them, and keeps up to 16 bits fewer than [`RoundingStats::fine_grid`].
    #[must_use]
    pub fn for_sums(self, rows: u64) -> Self {
        let spare = FINE_BITS - 1 - Narrow::BITS - rows.max(1).ilog2() as i32;
        Self::new(self.grad_power - spare, self.hess_power - spare)
    }

    /// One unit of gradient is two to this power.
    pub fn grad_power(self) -> i32 {
        self.grad_power
    }

    /// One unit of Hessian is two to this power.
    pub fn hess_power(self) -> i32 {
        self.hess_power
    }

    /// Sums in units, as real numbers.
    pub fn real(self, units: Wide) -> Wide {
        Wide { grad: scale(units.grad, self.grad_power), hess: scale(units.hess, self.hess_power) }
    }

    /// Refuses rows whose sums on this grid would not be exact in `S`.
    pub(crate) fn assert_holds<S: Sums>(self, level: SimdLevel, grads: &[f64], hessians: &[f64]) {
        assert_eq!(grads.len(), hessians.len(), "one value per row");
        let Scaler { grad: per_grad, hess: per_hess, limit } =
            self.scaler(if S::NARROW { 31 } else { FINE_BITS });
        let sums = vectorised_512!(level, simd => {
            let mut sums = [f64x8::splat(simd, 0.0); 2];
            for_each_eight(simd, grads, hessians, #[inline(always)] |grad, hess| {
                sums = [sums[0] + grad.abs() * per_grad, sums[1] + hess * per_hess];
            });
            [sums[0].to_array(), sums[1].to_array()]
        });
        assert!(
            sums.iter().all(|lanes| lanes.iter().sum::<f64>() <= limit),
            "a value is not finite or too large for the grid; take the grid from these rows"
        );
    }

    fn scaler(self, bits: i32) -> Scaler {
        let [grad, hess] = [self.grad_power, self.hess_power].map(|power| scale(1.0, -power));
        Scaler { grad, hess, limit: scale(1.0, bits) - 1.0 }
    }

    /// Rounds rows to a coarse grid.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn round_narrow(
        self,
        level: SimdLevel,
        grads: &[f64],
        hessians: &[f64],
        out: &mut [Narrow],
    ) -> RoundingStats {
        assert!(grads.len() == out.len() && hessians.len() == out.len(), "one value per row");
        let scaler = self.scaler(Narrow::BITS);
        let integer = |x: f64| (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
        vectorised_512!(level, {
            let (mut stats, mut quarter_squares) = (RoundingStats::default(), 0u64);
            for ((out, &grad), &hess) in out.iter_mut().zip(grads).zip(hessians) {
                let scaled = scaler.apply(grad, hess);
                let (grad_units, hess_units) = (integer(scaled.grad), integer(scaled.hess));
                *out = Narrow(grad_units << 32 | hess_units);
                stats.grad_total = stats.grad_total.wrapping_add(grad_units as i64);
                stats.rows = stats.rows.wrapping_add(u64::from(hess >= 0.0));
                let size = integer(scaled.grad.abs()) & u64::from(u32::MAX);
                quarter_squares = quarter_squares.wrapping_add((size * size) >> 2);
                stats.grad.count(scaled.grad.abs(), size);
                stats.hess.count(scaled.hess, hess_units);
                let imprecise =
                    (scaled.grad.abs() < MIN_PRECISE_UNITS) | (scaled.hess < MIN_PRECISE_UNITS);
                stats.imprecise_hess =
                    stats.imprecise_hess.wrapping_add(if imprecise { hess_units } else { 0 });
            }
            RoundingStats { quarter_squares: quarter_squares.into(), ..stats }
        })
    }

    /// Rounds rows to any grid.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn round_wide(self, level: SimdLevel, grads: &[f64], hessians: &[f64], out: &mut [Wide]) {
        assert!(grads.len() == out.len() && hessians.len() == out.len(), "one value per row");
        let scaler = self.scaler(FINE_BITS);
        let round = |x: f64| (x + ROUNDER) - ROUNDER;
        vectorised_512!(level, {
            for ((out, &grad), &hess) in out.iter_mut().zip(grads).zip(hessians) {
                let scaled = scaler.apply(grad, hess);
                *out = Wide { grad: round(scaled.grad), hess: round(scaled.hess) };
            }
        });
    }
}
