//! The area under the ROC curve of one class against the rest.

use serde::{Deserialize, Serialize};

/// Each row's score and weight. The weight is negated for rows outside the class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ranking(Vec<(f64, f64)>);

impl Ranking {
    pub(super) fn add(&mut self, score: f64, in_class: bool, weight: f64) {
        // Adding 0 turns -0 into 0, so that they sort as the tie that they are.
        self.0.push((score + 0.0, if in_class { weight } else { -weight }));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub(super) fn auc(&self, class: usize) -> Result<f64, String> {
        // Rows that compare equal are identical, so this order, and with it every rounding below,
        // depends only on the set of rows.
        let mut rows = self.0.clone();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let outside = |rows: &[(f64, f64)], sum: f64| {
            rows.iter().fold(sum, |sum, &(_, weight)| sum - weight.min(0.0))
        };
        let all_outside = outside(&rows, 0.0);
        if all_outside == 0.0 {
            return Err(format!("every row is of class {class}"));
        }
        let (mut area, mut all_inside, mut below) = (0.0, 0.0, 0.0);
        for tie in rows.chunk_by(|a, b| a.0 == b.0) {
            let inside: f64 = tie.iter().map(|&(_, weight)| weight.max(0.0)).sum();
            let up_to = outside(tie, below);
            area += inside * (0.5 * (below / all_outside + up_to / all_outside));
            (all_inside, below) = (all_inside + inside, up_to);
        }
        if all_inside == 0.0 {
            return Err(format!("no row is of class {class}"));
        }
        Ok(area / all_inside)
    }
}
