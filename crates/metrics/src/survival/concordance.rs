//! Harrell's concordance, in `n log n` steps.

use exact::ordered_bits;
use serde::{Deserialize, Serialize};

/// A row, with a score that is higher where the model expects a later event.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ranked {
    pub labels: [f64; 2],
    pub score: f64,
    pub weight: f64,
}

impl Ranked {
    /// One row's event is known to come first if its `end` is below the other's `start`. A censored
    /// row has outlived its lower bound, so it starts just after that.
    fn start(&self) -> (u64, bool) {
        (ordered_bits(self.labels[0]), self.labels[0] != self.labels[1])
    }

    fn end(&self) -> (u64, bool) {
        (ordered_bits(self.labels[1]), false)
    }
}

/// The weighted share of the pairs with a known order that the scores have in that order, if there are any.
pub(super) fn concordance(rows: &[Ranked]) -> Option<f64> {
    // Rows that compare equal are identical, so every rounding that follows depends only on the set of rows.
    let mut rows = rows.to_vec();
    rows.sort_unstable_by_key(|it| {
        [it.score, it.weight, it.labels[0], it.labels[1]].map(ordered_bits)
    });
    // Each score is needed only as a rank from here on.
    for (rank, tie) in rows.chunk_by_mut(|a, b| a.score == b.score).enumerate() {
        tie.iter_mut().for_each(|row| row.score = rank as f64);
    }
    let largest_weight = rows.iter().map(|row| row.weight).fold(0.0, f64::max);
    rows.iter_mut().for_each(|row| row.weight /= largest_weight);

    let mut events: Vec<_> = rows.iter().filter(|row| row.labels[1].is_finite()).copied().collect();
    events.sort_by_key(Ranked::end);
    rows.sort_by_key(Ranked::start);
    let (mut events, mut earlier) = (events.iter().peekable(), Fenwick(vec![0.0; rows.len()]));
    let (mut earlier_weight, mut in_order, mut pairs) = (0.0, 0.0, 0.0);
    for row in &rows {
        while let Some(event) = events.next_if(|event| event.end() < row.start()) {
            earlier.add(event.score as usize, event.weight);
            earlier_weight += event.weight;
        }
        // The mean of these two counts an equal score half.
        let rank = row.score as usize;
        in_order += row.weight * 0.5 * (earlier.below(rank) + earlier.below(rank + 1));
        pairs += row.weight * earlier_weight;
    }
    (pairs > 0.0).then(|| (in_order / pairs).min(1.0))
}

/// Weights by rank, with sums of any first ranks in logarithmic time.
struct Fenwick(Vec<f64>);

impl Fenwick {
    fn add(&mut self, mut rank: usize, weight: f64) {
        while let Some(sum) = self.0.get_mut(rank) {
            *sum += weight;
            rank |= rank + 1;
        }
    }

    fn below(&self, mut rank: usize) -> f64 {
        let mut sum = 0.0;
        while rank > 0 {
            sum += self.0[rank - 1];
            rank &= rank - 1;
        }
        sum
    }
}
