//! Finds a set of categories to split off.
//!
//! Without penalties, the best set is a prefix of the categories sorted by weight. With many rare
//! categories that order is mostly noise, so only those with enough evidence take part, and a prior
//! of `cat_smooth` Hessians pulls them towards 0. A fit without any regularisation skips both.

use std::ops::Range;

use exact::fearless_simd::f64x8;
use exact::fearless_simd::prelude::*;
use exact::vectorised_512;
use ghist::{MISSING_BIN, Panel};
use hist_kernels::{Counted, Grid, RoundingStats, Sums, Wide};

use super::{Candidate, Criterion, LaneCells, NodeSearch, counted};
use crate::{LeftBins, Rule};

/// Up to this many categories have so few subsets that the search needs no holding back.
const FEW_CATEGORIES: usize = 4;

/// A category with fewer rows than this is never singled out, and one with this many always may be.
/// Neither bound exceeds the number of categories: among few, chance has little to choose from.
const RARE_ROWS: usize = 10;
const COMMON_ROWS: usize = 200;

/// What a tree's rows are like, in the units of its grid.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RowStats {
    /// The mean Hessian.
    pub mean_hess: f64,
    /// The variance of a sum of gradients per unit of Hessian, if the rows were alike but for chance.
    pub dispersion: f64,
}

impl RowStats {
    pub(crate) fn new(stats: &RoundingStats, coarse: Grid, grid: Grid, total: Counted) -> Self {
        let squares =
            exact::scale(stats.grad_squares(), 2 * (coarse.grad_power() - grid.grad_power()));
        let hess = total.wide().hess;
        Self { mean_hess: hess / total.count().max(1.0), dispersion: squares / hess.max(1.0) }
    }

    /// About how many rows are behind some sums.
    pub(crate) fn rows(self, sums: Counted) -> u64 {
        (sums.wide().hess / self.mean_hess) as u64
    }
}

/// A category that the node has rows of.
struct Category {
    bin: u16,
    sums: Counted,
    /// The smoothed mean gradient, which orders the categories.
    rank: f64,
}

/// Some neighbours in the order of the categories.
struct CategoryRun {
    ranks: Range<usize>,
    sums: Counted,
    /// The score of splitting them off.
    score: f64,
}

/// A bit for each cell of a panel, set if it may have enough rows to be singled out. Among thousands of
/// categories, few do.
pub(super) struct HeavyCells {
    bits: Vec<u64>,
    stride: usize,
}

impl HeavyCells {
    /// Those of one lane, as ascending bins.
    pub fn bins(&self, lane: usize) -> impl Iterator<Item = usize> {
        let (own, shift) = ((u64::MAX / ((1 << self.stride) - 1)) << lane, self.stride.ilog2());
        let mut words = self.bits.iter().enumerate();
        let (mut first, mut bits) = (0, 0u64);
        std::iter::from_fn(move || {
            while bits == 0 {
                (first, bits) = words.next().map(|(i, word)| (64 * i, word & own))?;
            }
            let cell = first + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(cell >> shift)
        })
    }
}

impl NodeSearch<'_> {
    pub(super) fn heavy_cells<S: Sums>(&self, panel: &Panel, cells: &[S]) -> HeavyCells {
        let least = |i: usize| match panel.lanes.get(i % panel.stride) {
            Some(lane) if lane.categorical => self.least_heavy_hess(lane.bins),
            _ => f64::INFINITY,
        };
        let least: [f64; 8] = std::array::from_fn(least);
        let mut bits = vec![0; cells.len().div_ceil(64)];
        vectorised_512!(self.level, simd => {
            let lanes = f64x8::load_array(simd, least);
            for (bits, cells) in bits.iter_mut().zip(cells.chunks(64)) {
                let (eights, rest) = cells.as_chunks::<8>();
                let is_heavy = |(cell, least): (&S, &f64)| u64::from(cell.wide().hess >= *least);
                let mut word = rest.iter().zip(&least).rfold(0, |word, it| word << 1 | is_heavy(it));
                for eight in eights.iter().rev() {
                    let hess = f64x8::from_fn(simd, #[inline(always)] |i| eight[i].wide().hess);
                    word = word << 8 | hess.simd_ge(lanes).to_bitmask();
                }
                *bits = word;
            }
        });
        HeavyCells { bits, stride: panel.stride }
    }

    /// The best split of one categorical feature. Missing values are a category like any other.
    pub(super) fn categorical_candidate<S: Sums>(
        &self,
        cells: LaneCells<'_, S>,
        heavy_bins: impl Iterator<Item = usize>,
    ) -> Option<Candidate> {
        let occupied = || (0..cells.lane.bins).filter(|&bin| cells.bin(bin) != S::default());
        let is_one_hot = self.params.one_hot.get(cells.lane.feature) == Some(&true);
        let is_many = !is_one_hot && occupied().nth(FEW_CATEGORIES).is_some();
        let prior = if is_many { self.criterion.cat_prior } else { 0.0 };
        let category = |bin| {
            let sums = counted(cells.bin(bin));
            let rank = sums.wide().grad / (sums.wide().hess + prior).max(1.0);
            Category { bin: bin as u16, sums, rank }
        };
        let mut ranked: Vec<_> = if prior == 0.0 {
            occupied().map(category).collect()
        } else {
            let has_evidence = self.evidence_test(cells.lane.bins);
            heavy_bins
                .take_while(|&bin| bin < cells.lane.bins)
                .filter(|&bin| has_evidence(cells.bin(bin).wide()))
                .map(category)
                .collect()
        };
        let criterion = self.criterion.with_lambda(self.criterion.lambda + prior);
        let CategoryRun { score, ranks, sums } = if is_one_hot {
            let alone = ranked.iter().enumerate().map(|(rank, it)| (rank..rank + 1, it.sums));
            self.best_run(alone, &criterion)?
        } else {
            ranked.sort_unstable_by(|a, b| a.rank.total_cmp(&b.rank).then(a.bin.cmp(&b.bin)));
            self.best_run(self.ends(&ranked), &criterion)?
        };

        // Whatever the node lacks goes right. That is the side of the rare categories, and failing those a
        // drawn or the heavier one. Without a draw, though, it is the side of any missing values.
        let mut bins: Vec<u16> = ranked[ranks].iter().map(|category| category.bin).collect();
        bins.sort_unstable();
        let none_is_rare = || occupied().nth(ranked.len()).is_none();
        let (missing, has_missing) =
            (counted(cells.bin(MISSING_BIN.into())), bins[0] == MISSING_BIN);
        let present = if has_missing { sums - missing } else { sums };
        let flip = match self.draws_side(cells.lane.feature, present, self.total - missing) {
            Some(is_drawn) => is_drawn && none_is_rare(),
            None if missing != Counted::default() => has_missing,
            None => 2.0 * sums.wide().hess > self.total.wide().hess && none_is_rare(),
        };
        if flip {
            bins = occupied()
                .map(|bin| bin as u16)
                .filter(|bin| bins.binary_search(bin).is_err())
                .collect();
        }
        let left = if flip { self.total - sums } else { sums };
        Some(Candidate {
            score,
            rule: Rule { feature: cells.lane.feature, left_bins: LeftBins::Among(bins) },
            left,
        })
    }

    pub(super) fn least_heavy_hess(&self, bins: usize) -> f64 {
        self.hess_of_rows(RARE_ROWS, bins)
    }

    /// The Hessian that stands for so many rows, or for one in each category if that is less.
    fn hess_of_rows(&self, rows: usize, bins: usize) -> f64 {
        rows.min(bins - 1) as f64 * self.row_stats.mean_hess
    }

    /// Whether a heavy category is common enough to be judged, or else differs from the node by more
    /// than the largest of `bins` standard normal draws is likely to.
    fn evidence_test(&self, bins: usize) -> impl Fn(Wide) -> bool {
        let common = self.hess_of_rows(COMMON_ROWS, bins);
        let threshold = 2.0 * exact::ln(bins as f64) * self.row_stats.dispersion;
        let mean = self.total.wide().grad / self.total.wide().hess;
        move |Wide { grad, hess }| {
            let excess = grad - mean * hess;
            (hess >= common) | (excess * excess > threshold * hess)
        }
    }

    /// The runs of categories at either end of the order, with their sums.
    fn ends(&self, ranked: &[Category]) -> impl Iterator<Item = (Range<usize>, Counted)> {
        let most = ranked.len().min(self.params.max_cat_threshold);
        [false, true].into_iter().flat_map(move |from_end| {
            let mut sums = Counted::default();
            (1..=most).map(move |taken| {
                let ranks = if from_end { ranked.len() - taken..ranked.len() } else { 0..taken };
                sums += ranked[if from_end { ranks.start } else { ranks.end - 1 }].sums;
                (ranks, sums)
            })
        })
    }

    /// The first of the best among the runs that may be split off.
    fn best_run(
        &self,
        runs: impl Iterator<Item = (Range<usize>, Counted)>,
        criterion: &Criterion,
    ) -> Option<CategoryRun> {
        let mut best: Option<CategoryRun> = None;
        runs.for_each(|(ranks, sums)| {
            let sides = [sums, self.total - sums];
            let [left, right] = sides.map(|side| criterion.score(side.wide(), self.bounds));
            let allowed = sides.iter().all(|&side| criterion.is_enough_for(side, 1.0));
            if allowed && best.as_ref().is_none_or(|best| left + right > best.score) {
                best = Some(CategoryRun { ranks, sums, score: left + right });
            }
        });
        best
    }
}
