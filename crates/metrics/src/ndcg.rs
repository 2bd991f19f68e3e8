//! The normalised discounted cumulative gain of one query.

use std::f64::consts::LN_2;

use exact::{exp, ln, scale};

use super::row::ScoredRow;

struct RankedRow {
    score: f64,
    gain: f64,
    weight: f64,
}

/// Collects the rows of one query after another.
pub(super) struct QueryRows {
    cutoff: usize,
    items: Vec<RankedRow>,
    /// `1 / log2(position + 2)`, as far as a query has needed it, and never past the cut-off.
    discounts: Vec<f64>,
}

impl QueryRows {
    pub(super) fn new(cutoff: usize) -> Self {
        Self { cutoff, items: Vec::new(), discounts: Vec::new() }
    }

    pub(super) fn add(&mut self, row: &ScoredRow<'_>) {
        // The label's whole part is applied exactly.
        let label = row.labels[0];
        let gain = scale(exp(label.fract() * LN_2), label as i32) - 1.0;
        // Adding 0 turns -0 into 0, so that they sort as the tie that they are.
        self.items.push(RankedRow { score: row.predictions[0] + 0.0, gain, weight: row.weight });
    }

    /// The NDCG and the weight of the query, unless it has no rows. The next row starts another.
    pub(super) fn finish(&mut self) -> Option<(f64, f64)> {
        let Self { cutoff, items, discounts } = self;
        if items.is_empty() {
            return None;
        }
        let positions = discounts.len()..items.len().min(*cutoff);
        discounts.extend(positions.map(|position| LN_2 / ln((position + 2) as f64)));

        // Rows that compare equal are identical, so their order in the input changes no rounding.
        items.sort_unstable_by(|a, b| {
            let by_score = b.score.total_cmp(&a.score);
            by_score.then(b.gain.total_cmp(&a.gain)).then(b.weight.total_cmp(&a.weight))
        });
        let weight = mean(items, |item| item.weight);
        let ties = items.chunk_by(|a, b| a.score == b.score);
        let gains =
            ties.flat_map(|tie| std::iter::repeat_n(mean(tie, |item| item.gain), tie.len()));
        let found = discounted(gains, discounts);

        items.sort_unstable_by(|a, b| b.gain.total_cmp(&a.gain));
        let ideal = discounted(items.drain(..).map(|item| item.gain), discounts);
        Some((if ideal == 0.0 { 1.0 } else { (found / ideal).min(1.0) }, weight))
    }
}

fn mean(items: &[RankedRow], value: impl Fn(&RankedRow) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len() as f64
}

fn discounted(gains: impl Iterator<Item = f64>, discounts: &[f64]) -> f64 {
    discounts.iter().zip(gains).map(|(discount, gain)| discount * gain).sum()
}
