//! Enumerates the thresholds of four numeric features at once, one per vector lane.

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{f64x4, mask64x4};
use exact::vectorised;
use hist_kernels::{Counted, Sums, Wide};

use super::{Bounds, Candidate, LaneCells, NodeSearch, counted};
use crate::{LeftBins, Monotone, Rule};

/// The panel lane in each vector lane. AVX2 separates gradients from Hessians in this order with two
/// cheap shuffles.
const ORDER: [usize; 4] = [0, 2, 1, 3];

/// The most bins of a feature that is searched alone.
pub(super) const MOST_QUARTERED: usize = 256;

/// A lane's best threshold.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    /// Minus infinity if no threshold is allowed.
    pub score: f64,
    pub bin: u16,
    pub missing_left: bool,
}

/// Four lanes' sums.
#[derive(Clone, Copy)]
struct LaneSums<V: Simd> {
    grad: f64x4<V>,
    hess: f64x4<V>,
    count: f64x4<V>,
}

impl<V: Simd> LaneSums<V> {
    #[inline(always)]
    fn load<S: Sums>(simd: V, cells: &[S; 4]) -> Self {
        let [a, b, c, d] = [cells[ORDER[0]], cells[ORDER[1]], cells[ORDER[2]], cells[ORDER[3]]];
        Self {
            grad: [a.wide().grad, b.wide().grad, c.wide().grad, d.wide().grad].simd_into(simd),
            hess: [a.wide().hess, b.wide().hess, c.wide().hess, d.wide().hess].simd_into(simd),
            count: [a.count(), b.count(), c.count(), d.count()].simd_into(simd),
        }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let Self { grad, hess, count } = self;
        Self { grad: grad + other.grad, hess: hess + other.hess, count: count + other.count }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        let Self { grad, hess, count } = self;
        Self { grad: grad - other.grad, hess: hess - other.hess, count: count - other.count }
    }
}

impl NodeSearch<'_> {
    /// Whether scores have only the L2 penalty. That depends on the node alone, so a feature's score
    /// never depends on its neighbours.
    pub(super) fn is_plain(&self) -> bool {
        self.criterion.alpha == 0.0
            && self.bounds == Bounds::NONE
            && self.params.monotone.is_empty()
    }

    /// The best threshold of one feature in a plain search. Each quarter of its bins takes a lane.
    ///
    /// # Panics
    /// If it has more than [`MOST_QUARTERED`] bins.
    pub(super) fn threshold<S: Sums>(&self, cells: LaneCells<'_, S>) -> Threshold {
        let (bins, quarter) = (cells.lane.bins, (cells.lane.bins - 1).div_ceil(4));
        let mut quarters = [[S::default(); 4]; 1 + MOST_QUARTERED / 4];
        quarters[0] = [cells.bin(0); 4];
        let (mut before, mut sum) = ([S::default(); 4], S::default());
        for lane in 0..4 {
            before[lane] = sum;
            for (out, bin) in quarters[1..=quarter].iter_mut().zip(1 + lane * quarter..bins) {
                out[lane] = cells.bin(bin);
                sum += out[lane];
            }
        }
        let found = self.thresholds(&quarters[..=quarter], 1, before, [Monotone::Free; 4]);
        let best =
            (1..4).fold(0, |best, i| if found[i].score > found[best].score { i } else { best });
        Threshold { bin: found[best].bin + (best * quarter) as u16, ..found[best] }
    }

    /// The best threshold of each of four lanes, whose bin `b` is `bins[b * step]`. Ties go to the
    /// lower bin, then to sending missing values right. The sums `before` always go left.
    pub(super) fn thresholds<S: Sums>(
        &self,
        bins: &[[S; 4]],
        step: usize,
        before: [S; 4],
        monotone: [Monotone; 4],
    ) -> [Threshold; 4] {
        let sign = |lane: usize| match monotone[lane] {
            Monotone::Free => 0.0,
            Monotone::Increasing => 1.0,
            Monotone::Decreasing => -1.0,
        };
        let signs = [sign(ORDER[0]), sign(ORDER[1]), sign(ORDER[2]), sign(ORDER[3])];
        let pass = |missing_left| match self.is_plain() {
            true => vectorised!(self.level, simd => {
                self.scan::<_, _, true>(simd, bins, step, before, missing_left, signs)
            }),
            false => vectorised!(self.level, simd => {
                self.scan::<_, _, false>(simd, bins, step, before, missing_left, signs)
            }),
        };
        let mut best = pass(false);
        if bins[0] != [S::default(); 4] {
            for (best, other) in best.iter_mut().zip(pass(true)) {
                if other.score > best.score || (other.score == best.score && other.bin < best.bin) {
                    *best = other;
                }
            }
        }
        best
    }

    #[inline(always)]
    fn scan<V: Simd, S: Sums, const PLAIN: bool>(
        &self,
        simd: V,
        bins: &[[S; 4]],
        step: usize,
        before: [S; 4],
        missing_left: bool,
        signs: [f64; 4],
    ) -> [Threshold; 4] {
        let splat = |value: f64| f64x4::splat(simd, value);
        let (min_hess, min_count) =
            (splat(self.criterion.min_hess), splat(self.criterion.min_count));
        let total = LaneSums::load(simd, &[self.total; 4]);
        let missing = if missing_left { bins[0] } else { [S::default(); 4] };
        let mut left = LaneSums::load(simd, &before).plus(LaneSums::load(simd, &missing));
        let (mut best, mut best_bin, mut bin) = (splat(f64::NEG_INFINITY), splat(0.0), splat(0.0));
        let mut at = step;
        while let Some(cells) = bins.get(at) {
            at += step;
            bin += 1.0;
            left = left.plus(LaneSums::load(simd, cells));
            let right = total.minus(left);
            let mut allowed = left.hess.min(right.hess).simd_ge(min_hess);
            if S::COUNTED {
                allowed &= left.count.min(right.count).simd_ge(min_count);
            }
            let score = if PLAIN {
                // Both quotients over one denominator: division is the slowest step.
                let (hl, hr) =
                    (left.hess + self.criterion.lambda, right.hess + self.criterion.lambda);
                (left.grad * left.grad * hr + right.grad * right.grad * hl) / (hl * hr)
            } else {
                let (score, in_order) = self.bounded_score(left, right, signs.simd_into(simd));
                allowed &= in_order;
                score
            };
            let better = allowed & score.simd_gt(best);
            (best, best_bin) = (better.select(score, best), better.select(bin, best_bin));
        }
        let (scores, bins): ([f64; 4], [f64; 4]) = (best.into(), best_bin.into());
        let lane = |i: usize| Threshold { score: scores[i], bin: bins[i] as u16, missing_left };
        [lane(ORDER[0]), lane(ORDER[1]), lane(ORDER[2]), lane(ORDER[3])]
    }

    /// [`Criterion::score`](super::Criterion::score) of both sides, and whether their weights are in
    /// the order that the lane's sign asks for.
    #[inline(always)]
    fn bounded_score<V: Simd>(
        &self,
        left: LaneSums<V>,
        right: LaneSums<V>,
        signs: f64x4<V>,
    ) -> (f64x4<V>, mask64x4<V>) {
        let (left_weight, left_loss) = self.bounded_side(left);
        let (right_weight, right_loss) = self.bounded_side(right);
        (-(left_loss + right_loss), ((right_weight - left_weight) * signs).simd_ge(0.0))
    }

    #[inline(always)]
    fn bounded_side<V: Simd>(&self, side: LaneSums<V>) -> (f64x4<V>, f64x4<V>) {
        let (alpha, hess) = (self.criterion.alpha, side.hess + self.criterion.lambda);
        let free = (side.grad.max(-alpha).min(alpha) - side.grad) / hess;
        let weight = free.max(self.bounds.low).min(self.bounds.high);
        (weight, (side.grad * weight + weight.abs() * alpha) * 2.0 + hess * weight * weight)
    }

    /// Completes the winning threshold: its sums, and where values that the node lacks should go.
    pub(super) fn numeric_candidate<S: Sums>(
        &self,
        cells: LaneCells<'_, S>,
        threshold: Threshold,
    ) -> Candidate {
        let Threshold { score, mut bin, mut missing_left } = threshold;
        let missing = counted(cells.bin(0));
        let mut left = counted(cells.sum(1..usize::from(bin) + 1));
        if missing == Counted::default() {
            let is_heavier = 2.0 * left.wide().hess >= self.total.wide().hess;
            missing_left =
                self.draws_side(cells.lane.feature, left, self.total).unwrap_or(is_heavier);
        } else if missing_left {
            left += missing;
        } else if (self.total - left - missing).wide() == Wide::default() {
            // Present against missing: that must also hold for values above the node's own.
            bin = (cells.lane.bins - 1) as u16;
        }
        let rule =
            Rule { feature: cells.lane.feature, left_bins: LeftBins::UpTo { bin, missing_left } };
        Candidate { score, rule, left }
    }
}
