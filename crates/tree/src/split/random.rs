//! Tries only a few thresholds per feature, from a random start.
//!
//! The best of all thresholds clings to the training rows. Random ones differ from tree to tree, so
//! their sum changes smoothly across the gaps between rows.

use hist_kernels::{Counted, Sums};

use super::numeric::Threshold;
use super::{LaneCells, NodeSearch, counted};
use crate::Monotone;

impl NodeSearch<'_> {
    /// The best of `random_thresholds` thresholds, evenly spaced over the bins that the node has rows
    /// in. Ties go to the lower bin, then to sending missing values right.
    pub(super) fn random_threshold<S: Sums>(&self, cells: LaneCells<'_, S>) -> Option<Threshold> {
        let occupied = |&bin: &usize| cells.bin(bin) != S::default();
        let first = (1..cells.lane.bins).find(occupied)?;
        let last = (first..cells.lane.bins).rfind(occupied)?;
        let missing = occupied(&0).then(|| counted(cells.bin(0)));

        // A threshold after the last bin parts present values from missing ones.
        let choices = last - first + usize::from(missing.is_some());
        let tries = self.params.random_thresholds.min(choices);
        let start = self.draws.unit(cells.lane.feature as u64);
        let (mut best, mut left, mut summed) = (None::<Threshold>, S::default(), first);
        for i in 0..tries {
            let bin = first + ((start * choices as f64) as usize + i * choices) / tries;
            left += cells.sum(summed..bin + 1);
            summed = bin + 1;
            let sides = [Some(counted(left)), missing.map(|missing| counted(left) + missing)];
            for (left, missing_left) in sides.into_iter().zip([false, true]) {
                if let Some(score) = left.and_then(|left| self.score_of(cells.lane.feature, left))
                    && best.is_none_or(|best| score > best.score)
                {
                    best = Some(Threshold { score, bin: bin as u16, missing_left });
                }
            }
        }
        best
    }

    /// The score of a split, unless it breaks a limit or the feature's constraint.
    fn score_of(&self, feature: usize, left: Counted) -> Option<f64> {
        let sides = [left, self.total - left];
        let weights = || sides.map(|side| self.bounds.clamp(self.criterion.weight(side.wide())));
        let allowed = sides.iter().all(|&side| self.criterion.is_enough_for(side, 1.0))
            && match self.params.monotone(feature) {
                Monotone::Free => true,
                Monotone::Increasing => weights().is_sorted(),
                Monotone::Decreasing => weights().is_sorted_by(|left, right| left >= right),
            };
        let score = |side: Counted| self.criterion.score(side.wide(), self.bounds);
        allowed.then(|| score(sides[0]) + score(sides[1]))
    }
}
