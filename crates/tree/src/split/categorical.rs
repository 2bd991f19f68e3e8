//! Finds a set of categories to split off.
//!
//! Without penalties, the best set is a prefix of the categories sorted by weight. With many rare
//! categories that order is mostly noise, so the search is held back in proportion to `reg_lambda`.

use hist_kernels::{Counted, Sums};

use super::{Candidate, Criterion, LaneCells, Search, counted};
use crate::{Rule, Test};

/// Up to this many categories have so few subsets that the search needs no holding back.
const FEW_CATEGORIES: usize = 4;

impl Search<'_> {
    /// The best split of one categorical feature. Missing values are a category like any other.
    pub(super) fn categorical_candidate<S: Sums>(
        &self,
        cells: LaneCells<'_, S>,
    ) -> Option<Candidate> {
        let occupied = (0..cells.lane.bins).filter(|&bin| cells.bin(bin) != S::default());
        let mut ranked: Vec<_> =
            occupied.map(|bin| (0.0, bin as u16, counted(cells.bin(bin)))).collect();
        let occupied = ranked.len();

        let strength = if occupied > FEW_CATEGORIES { self.params.cat_smooth } else { 0.0 };
        let prior = strength * self.criterion.lambda;
        ranked.retain(|(_, _, sums)| sums.wide().hess >= prior.min(strength * self.row_hess));
        for (rank, _, sums) in &mut ranked {
            *rank = sums.wide().grad / (sums.wide().hess + prior).max(1.0);
        }
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let criterion = Criterion::with_lambda(self.criterion, self.criterion.lambda + prior);
        let mut best: Option<(f64, std::ops::Range<usize>, Counted)> = None;
        for from_end in [false, true] {
            let mut left = Counted::default();
            for taken in 1..=ranked.len().min(self.params.max_cat_threshold) {
                let set = if from_end { ranked.len() - taken..ranked.len() } else { 0..taken };
                left += ranked[if from_end { set.start } else { set.end - 1 }].2;
                let sides = [left, self.total - left];
                let score: f64 =
                    sides.iter().map(|side| criterion.score(side.wide(), self.bounds)).sum();
                let allowed = sides.iter().all(|&side| criterion.holds(side, 1.0));
                if allowed && best.as_ref().is_none_or(|best| score > best.0) {
                    best = Some((score, set, left));
                }
            }
        }

        // Categories that the node lacks go right. That is the side of the rare ones, if there are
        // any, and otherwise is made the heavier side.
        let (score, set, mut left) = best?;
        let flip = ranked.len() == occupied && 2.0 * left.wide().hess > self.total.wide().hess;
        if flip {
            left = self.total - left;
        }
        let listed = ranked.iter().enumerate().filter(|(i, _)| set.contains(i) != flip);
        let mut bins: Vec<u16> = listed.map(|(_, category)| category.1).collect();
        bins.sort_unstable();
        Some(Candidate {
            score,
            rule: Rule { feature: cells.lane.feature, test: Test::Among(bins) },
            left,
        })
    }
}
