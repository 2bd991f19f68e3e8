//! The normalised Gini coefficient: how much of the labels' total the scores put at the top, against the
//! best order. For labels of 0 and 1 it is `2·AUC - 1`.

use serde::{Deserialize, Serialize};

/// Each row's score, label and weight.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lorenz(pub Vec<[f64; 3]>);

impl Lorenz {
    pub(super) fn add(&mut self, score: f64, label: f64, weight: f64) {
        // Adding 0 turns -0 into 0, so that they sort as the tie that they are.
        self.0.push([score + 0.0, label + 0.0, weight]);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    /// Of rows that have this `weight` in all. It is `None` if every label is the same.
    pub(super) fn gini(&self, weight: f64) -> Option<f64> {
        let mut rows = self.0.clone();
        let found = covariance_with_ranks(&mut rows, weight);
        rows.iter_mut().for_each(|row| row[0] = row[1]);
        let best = covariance_with_ranks(&mut rows, weight);
        (best != 0.0).then(|| (found / best).clamp(-1.0, 1.0))
    }
}

/// Twice the covariance of the labels with the ranks of the scores, which go from 0 to 1. Tied rows
/// have their mean rank.
fn covariance_with_ranks(rows: &mut [[f64; 3]], weight: f64) -> f64 {
    // Rows that compare equal are identical, so every rounding depends only on the set of rows.
    rows.sort_unstable_by_key(|row| row.map(exact::ordered_bits));
    // Any origin gives the same, but one among the labels keeps their digits.
    let origin = rows.iter().map(|row| row[1]).fold(f64::INFINITY, f64::min);
    let (mut covariance, mut below) = (0.0, 0.0);
    for tie in rows.chunk_by(|a, b| a[0] == b[0]) {
        let share = tie.iter().map(|row| row[2]).sum::<f64>() / weight;
        let amount: f64 = tie.iter().map(|row| (row[1] - origin) * (row[2] / weight)).sum();
        covariance += amount * (2.0 * below + share - 1.0);
        below += share;
    }
    covariance
}
