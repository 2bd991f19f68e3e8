//! How well scores put one class above the rest: AUC and average precision.

use exact::ln;
use serde::{Deserialize, Serialize};

/// Each row's score and weight. The weight is negated for rows outside the class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ScoreOrder(pub Vec<(f64, f64)>);

/// Which rows belong to the class, when that leaves nothing to rank.
pub(super) enum Members {
    All,
    None,
}

impl ScoreOrder {
    pub(super) fn add(&mut self, score: f64, in_class: bool, weight: f64) {
        // Adding 0 turns -0 into 0, so that they sort as the tie that they are.
        self.0.push((score + 0.0, if in_class { weight } else { -weight }));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub(super) fn auc(&self) -> Result<f64, Members> {
        let rows = self.sorted();
        let all_outside = add_outside(0.0, &rows);
        if all_outside == 0.0 {
            return Err(Members::All);
        }
        let (mut area, mut all_inside, mut below) = (0.0, 0.0, 0.0);
        for tie in rows.chunk_by(|a, b| a.0 == b.0) {
            let (inside, up_to) = (inside(tie), add_outside(below, tie));
            area += inside * (0.5 * (below / all_outside + up_to / all_outside));
            (all_inside, below) = (all_inside + inside, up_to);
        }
        if all_inside == 0.0 { Err(Members::None) } else { Ok(area / all_inside) }
    }

    pub(super) fn average_precision(&self) -> Result<f64, Members> {
        let (mut area, mut hits, mut misses) = (0.0, 0.0, 0.0);
        for tie in self.sorted().chunk_by(|a, b| a.0 == b.0).rev() {
            let inside = inside(tie);
            (hits, misses) = (hits + inside, add_outside(misses, tie));
            area += inside * (hits / (hits + misses));
        }
        if hits == 0.0 { Err(Members::None) } else { Ok(area / hits) }
    }

    pub(super) fn precision_recall_area(&self) -> Result<f64, Members> {
        let (mut area, mut hits, mut misses) = (0.0, 0.0, 0.0);
        for tie in self.sorted().chunk_by(|a, b| a.0 == b.0).rev() {
            let (inside, outside, before) = (inside(tie), add_outside(0.0, tie), hits + misses);
            // The integral of hits over rows, as the tie's rows come in evenly mixed.
            let rate = inside / (inside + outside);
            let growth = if before == 0.0 { 0.0 } else { ln((before + inside + outside) / before) };
            area += rate * (inside + (hits - rate * before) * growth);
            (hits, misses) = (hits + inside, misses + outside);
        }
        if hits == 0.0 { Err(Members::None) } else { Ok(area / hits) }
    }

    /// The weight of the class.
    pub(super) fn members(&self) -> f64 {
        let mut total = exact::Sum::default();
        self.0.iter().for_each(|&(_, weight)| total.add(weight.max(0.0)));
        total.value()
    }

    /// By rising score. Rows that compare equal are identical, so this order, and with it every
    /// rounding that follows, depends only on the set of rows.
    fn sorted(&self) -> Vec<(f64, f64)> {
        let mut rows = self.0.clone();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        rows
    }
}

fn inside(rows: &[(f64, f64)]) -> f64 {
    rows.iter().map(|&(_, weight)| weight.max(0.0)).sum()
}

fn add_outside(sum: f64, rows: &[(f64, f64)]) -> f64 {
    rows.iter().fold(sum, |sum, &(_, weight)| sum - weight.min(0.0))
}
