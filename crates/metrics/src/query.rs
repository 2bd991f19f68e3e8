//! The scores of one query: its normalised discounted cumulative gain, and its average precision.

use std::f64::consts::LN_2;

use exact::{exp, ln, scale};

use super::Metric;
use super::row::ScoredRow;

/// For average precision, a row with a label above this is relevant.
const RELEVANT: f64 = 0.5;

struct RankedRow {
    score: f64,
    gain: f64,
    weight: f64,
}

/// Collects the rows of one query after another.
pub(super) struct QueryRows {
    cutoff: usize,
    /// Whether the score is the average precision, for which a gain is 0 or 1.
    is_precision: bool,
    items: Vec<RankedRow>,
    /// `1 / log2(position + 2)`, as far as a query has needed it, and never past the cut-off.
    discounts: Vec<f64>,
}

impl QueryRows {
    /// It is `None` unless the metric is a mean over queries.
    pub(super) fn new(metric: &Metric) -> Option<Self> {
        let (cutoff, is_precision) = match *metric {
            Metric::Ndcg(cutoff) => (cutoff, false),
            Metric::Map(cutoff) => (cutoff.unwrap_or(usize::MAX), true),
            _ => return None,
        };
        Some(Self { cutoff, is_precision, items: Vec::new(), discounts: Vec::new() })
    }

    pub(super) fn add(&mut self, row: &ScoredRow<'_>) {
        let label = row.labels[0];
        let gain = match self.is_precision {
            true => f64::from(label > RELEVANT),
            // The label's whole part is applied exactly.
            false => scale(exp(label.fract() * LN_2), label as i32) - 1.0,
        };
        // Adding 0 turns -0 into 0, so that they sort as the tie that they are.
        self.items.push(RankedRow { score: row.predictions[0] + 0.0, gain, weight: row.weight });
    }

    /// The score and the weight of the query, unless it has no rows. The next row starts another.
    pub(super) fn finish(&mut self) -> Option<(f64, f64)> {
        let items = &mut self.items;
        if items.is_empty() {
            return None;
        }
        // Rows that compare equal are identical, so their order in the input changes no rounding.
        items.sort_unstable_by(|a, b| {
            let by_score = b.score.total_cmp(&a.score);
            by_score.then(b.gain.total_cmp(&a.gain)).then(b.weight.total_cmp(&a.weight))
        });
        let weight = mean(items, |item| item.weight);
        let (found, ideal) = if self.is_precision { self.precisions() } else { self.gains() };
        self.items.clear();
        Some((if ideal == 0.0 { 1.0 } else { (found / ideal).min(1.0) }, weight))
    }

    /// The discounted gain of the sorted rows, and that of the best order.
    fn gains(&mut self) -> (f64, f64) {
        let Self { cutoff, items, discounts, .. } = self;
        let positions = discounts.len()..items.len().min(*cutoff);
        discounts.extend(positions.map(|position| LN_2 / ln((position + 2) as f64)));
        let ties = items.chunk_by(|a, b| a.score == b.score);
        let gains =
            ties.flat_map(|tie| std::iter::repeat_n(mean(tie, |item| item.gain), tie.len()));
        let found = discounted(gains, discounts);

        items.sort_unstable_by(|a, b| b.gain.total_cmp(&a.gain));
        (found, discounted(items.iter().map(|item| item.gain), discounts))
    }

    /// The sum of the precisions at the relevant ones of the sorted rows, as expected over all orders of
    /// each tie, and that of the best order.
    fn precisions(&self) -> (f64, f64) {
        let (mut found, mut hits, mut above) = (0.0, 0.0, 0);
        for tie in self.items.chunk_by(|a, b| a.score == b.score) {
            let (rows, relevant) = (tie.len() as f64, tie.iter().map(|it| it.gain).sum::<f64>());
            // The chance that another row of the tie is relevant, given that one is.
            let others = (relevant - 1.0) / (rows - 1.0).max(1.0);
            for place in 0..tie.len().min(self.cutoff.saturating_sub(above)) {
                let precision = (hits + 1.0 + place as f64 * others) / (above + place + 1) as f64;
                found += relevant / rows * precision;
            }
            (hits, above) = (hits + relevant, above + tie.len());
        }
        (found, hits.min(self.cutoff as f64))
    }
}

fn mean(items: &[RankedRow], value: impl Fn(&RankedRow) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len() as f64
}

fn discounted(gains: impl Iterator<Item = f64>, discounts: &[f64]) -> f64 {
    discounts.iter().zip(gains).map(|(discount, gain)| discount * gain).sum()
}
