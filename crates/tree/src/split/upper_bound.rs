//! A quick upper bound on each numeric feature's best score, so that few need the exact search.
//!
//! With `a` and `b` for the sides' Hessians plus λ, and `s = a + b`, a threshold's score without
//! further limits is `G² / s + s · d² / (a · b)`, where `d = G_left - a · G / s`. Only the last quotient
//! varies, and it is taken in `f32`, sixteen at a time. An L1 penalty or a bound can only lower a score.

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{f32x16, f64x8, i32x16, u64x4, u64x8};
use exact::vectorised_512;
use hist_kernels::Sums;

use super::NodeSearch;

/// Far more than the relative error of the few `f32` operations behind a quotient.
const SLACK: f64 = 1.0 / (1 << 19) as f64;
/// Beyond this penalty, `f32` could overflow.
const MAX_LAMBDA: f64 = (1u64 << 40) as f64;
/// With fewer bins, the exact search is as quick.
const MIN_BINS: usize = 12;

impl NodeSearch<'_> {
    /// For each lane of a panel, a score that none of its thresholds exceeds.
    pub(super) fn upper_bounds<S: Sums>(&self, cells: &[S], stride: usize) -> [f64; 8] {
        let lambda = self.criterion.lambda;
        if !S::NARROW || S::COUNTED || cells.len() < MIN_BINS * stride || lambda > MAX_LAMBDA {
            return [f64::INFINITY; 8];
        }
        let (missing, bins) = bytemuck::cast_slice::<_, [u64; 4]>(cells).split_at(stride / 4);
        let has_missing = missing.as_flattened().iter().any(|&cell| cell != 0);
        // `d` is a difference of terms up to `|G| + |d|`, and so has an absolute error too.
        let (grad, sum) = (self.total.wide().grad, self.total.wide().hess + 2.0 * lambda);
        let error = SLACK * grad.abs() / ((self.criterion.min_hess + lambda) * sum / 2.0).sqrt();
        vectorised_512!(self.level, simd => {
            let mut found = f32x16::splat(simd, 0.0);
            for start in [&[[0; 4]; 2][..], missing].into_iter().take(1 + usize::from(has_missing)) {
                found = found.max(self.quotients(simd, start, bins, stride));
            }
            let found = found.to_array();
            let mut quotients = f64x8::from_fn(simd, |i| found[2 * i].max(found[2 * i + 1]).into());
            if stride == 4 {
                quotients = quotients.max(quotients.rotate_elements_left::<4>());
            }
            let root = quotients.sqrt() * (1.0 + SLACK) + error;
            ((root * root * sum + grad * grad / sum) * (1.0 + SLACK * SLACK)).to_array()
        })
    }

    /// The largest quotients, in two places for each lane. With a stride of four, the lanes come twice.
    #[inline(always)]
    fn quotients<V: Simd>(
        &self,
        simd: V,
        start: &[[u64; 4]],
        bins: &[[u64; 4]],
        stride: usize,
    ) -> f32x16<V> {
        let (total, lambda) = (self.total.wide(), self.criterion.lambda);
        let terms = QuotientTerms {
            mean: f32x16::splat(simd, (total.grad / (total.hess + 2.0 * lambda)) as f32),
            lambda: f32x16::splat(simd, lambda as f32),
            total_hess: i32x16::splat(simd, total.hess as i32),
            too_light: i32x16::splat(simd, self.criterion.min_hess.ceil() as i32 - 1),
        };
        let (steps, rest) = bins.as_chunks::<4>();
        // Empty bins only repeat the last threshold.
        let mut last = [[[0; 4]; 4]];
        last[0][..rest.len()].copy_from_slice(rest);
        let mut best = f32x16::splat(simd, 0.0);
        if stride == 8 {
            let mut left = u64x8::from_slice(simd, start.as_flattened());
            for steps in [steps, &last] {
                for step in steps {
                    let even = left + u64x8::from_slice(simd, step[..2].as_flattened());
                    left = even + u64x8::from_slice(simd, step[2..].as_flattened());
                    best = best.max(terms.quotients(even, left));
                }
            }
        } else {
            let mut left = u64x4::load_array(simd, start[0]);
            for steps in [steps, &last] {
                for step in steps {
                    let first = left + u64x4::load_array(simd, step[0]);
                    let second = first + u64x4::load_array(simd, step[1]);
                    let third = second + u64x4::load_array(simd, step[2]);
                    left = third + u64x4::load_array(simd, step[3]);
                    best = best.max(terms.quotients(first.combine(second), third.combine(left)));
                }
            }
        }
        best
    }
}

/// What a node's quotients depend on, in every lane.
#[derive(Clone, Copy)]
struct QuotientTerms<V: Simd> {
    mean: f32x16<V>,
    lambda: f32x16<V>,
    total_hess: i32x16<V>,
    too_light: i32x16<V>,
}

impl<V: Simd> QuotientTerms<V> {
    /// The quotients for these narrow sums on the left, or 0 where a side is too light.
    #[inline(always)]
    fn quotients(self, even: u64x8<V>, odd: u64x8<V>) -> f32x16<V> {
        const LOW_HALF: u64 = u32::MAX as u64;
        let left: i32x16<V> = ((even & LOW_HALF) | (odd << 32)).bitcast();
        let grad: i32x16<V> = ((even >> 32) | (odd & !LOW_HALF)).bitcast();
        let right = self.total_hess - left;
        let a = left.to_float::<f32x16<V>>() + self.lambda;
        let b = right.to_float::<f32x16<V>>() + self.lambda;
        let d = grad.to_float::<f32x16<V>>() - a * self.mean;
        left.min(right).simd_gt(self.too_light).select(d * d / (a * b), f32x16::splat(a.simd, 0.0))
    }
}

#[cfg(test)]
mod tests {
    use exact::{Draws, simd_levels};
    use hist_kernels::{Counted, MaxAbs, Narrow, RoundingStats, Sums, Wide};

    use crate::split::{Bounds, Criterion, NodeSearch, RowStats};
    use crate::{GrowParams, Monotone};

    /// A panel whose lanes each bin the same rows in their own way, and the rows' sums.
    fn panel(draws: Draws, stride: usize, mean: f64) -> (Vec<Narrow>, Wide) {
        let (rows, bins) = (2 + draws.bits(0) % 2000, 12 + draws.bits(1) % 245);
        let (mut cells, mut total) =
            (vec![Narrow::default(); bins as usize * stride], Wide::default());
        for row in 0..rows {
            let hess = (1 + draws.key(1).bits(row) % 60_000) as f64;
            let value =
                Wide { hess, grad: (mean * hess + 500.0 * (draws.key(2).unit(row) - 0.5)).round() };
            total += value;
            for lane in 0..stride {
                let bin = (draws.key(3 + lane as u64).bits(row) % bins).max(draws.bits(2) % 2);
                cells[bin as usize * stride + lane] += Narrow::new(value, 1.0);
            }
        }
        (cells, total)
    }

    #[test]
    fn upper_bounds_are_never_below_the_best_score_and_close_to_it() {
        for (seed, level) in (0..600).zip(simd_levels().into_iter().cycle()) {
            let (draws, stride) = (Draws::new(seed), [4, 8][seed as usize / 6 % 2]);
            let mean = [0.0, 0.01, -2.0][seed as usize / 12 % 3];
            let (cells, total) = panel(draws, stride, mean);
            let limit = |key| [0.0, 0.3, 20.0][draws.bits(key) as usize % 3];
            let params = GrowParams {
                reg_lambda: limit(3),
                min_child_weight: limit(4),
                ..GrowParams::default()
            };
            let grid = MaxAbs::of(level, &[1.0], &[1.0]).coarse_grid().unwrap();
            let total = Counted::new(total, 0.0);
            let search = NodeSearch {
                level,
                params: &params,
                criterion: &Criterion::new(&params, grid),
                total,
                row_stats: RowStats::new(&RoundingStats::default(), grid, grid, total),
                bounds: Bounds::NONE,
                features: None,
                draws: exact::Draws::new(0),
                reached: Default::default(),
            };
            let upper_bounds = search.upper_bounds(&cells, stride);
            for (quad, upper_bounds) in upper_bounds[..stride].chunks(4).enumerate() {
                let bins = &cells.as_chunks().0[quad..];
                let found =
                    search.thresholds(bins, stride / 4, Default::default(), [Monotone::Free; 4]);
                for (&upper_bound, found) in upper_bounds.iter().zip(found) {
                    assert!(upper_bound >= found.score, "seed {seed}");
                    let is_hard = params.min_child_weight + params.reg_lambda == 0.0;
                    assert!(
                        is_hard || found.score < 0.0 || upper_bound <= found.score * 1.001,
                        "seed {seed}"
                    );
                }
            }
        }
    }
}
