//! LambdaMART: a logistic loss on pairs of rows, each weighted by what swapping them does to NDCG.

use exact::{ln, ln_1p, scale};

use super::description::require;
use super::foreign::{LIGHTGBM, XGBOOST};
use super::formula::{Formula, MIN_HESSIAN};
use super::logistic::probabilities;
use super::{Batch, Description, Hessians, Intercept, Offsets, Outputs, Rescaling};
use crate::model::Transform;
use metrics::{Metric, Task};

pub(super) const LAMBDAMART: Description = Description {
    task: Task::Ranking,
    outputs: Outputs::Named(&["score"]),
    link: Transform::Identity,
    offsets: Offsets::Added,
    parameters: &["lambdamart_truncation"],
    hessians: Hessians { rescaling: Rescaling::MeanWeight, ..Hessians::UNBOUNDED },
    aliases: &[
        XGBOOST.named("rank:ndcg").watching("ndcg@32"),
        LIGHTGBM.named("lambdarank").watching("ndcg"),
    ],
    metrics: |_| vec![Metric::Ndcg(10), Metric::Ndcg(5), Metric::Ndcg(1)],
    interval_power: None,
    // The gain of a label is `2^label - 1`, so a higher one would drown all others.
    check_label: |label| {
        let is_grade = (0.0..=31.0).contains(&label) && label == label.trunc();
        require(is_grade, "a whole number from 0 to 31")
    },
    intercept: Intercept::Zero,
    max_step: None,
    formula: |params, _| Box::new(LambdaMart { truncation: params.lambdamart_truncation }),
};

/// A pair's weight is divided by its distance in score plus this, which favours the pairs that a
/// small step can swap.
const SCORE_DISTANCE_FLOOR: f64 = 0.01;

struct LambdaMart {
    truncation: usize,
}

impl Formula for LambdaMart {
    fn gradients(&self, batch: &mut Batch<'_>) {
        let queries = batch.groups.unwrap_or_default().chunk_by(u32::eq);
        let longest = queries.clone().map(<[u32]>::len).max().unwrap_or(0);
        let discounts: Vec<_> = (0..longest).map(|rank| ln(2.0) / ln(rank as f64 + 2.0)).collect();
        let mut start = 0;
        for query in queries {
            let rows = start..start + query.len();
            let (grads, hessians) =
                (&mut batch.grads[0][rows.clone()], &mut batch.hessians[0][rows.clone()]);
            let (labels, scores) = (&batch.labels[rows.clone()], &batch.margins[0][rows]);
            self.query(labels, scores, &discounts, grads, hessians);
            start += query.len();
        }
    }
}

impl LambdaMart {
    fn query(
        &self,
        labels: &[f64],
        scores: &[f64],
        discounts: &[f64],
        grads: &mut [f64],
        hessians: &mut [f64],
    ) {
        grads.fill(0.0);
        hessians.fill(MIN_HESSIAN);
        let gains: Vec<_> = labels.iter().map(|&label| scale(1.0, label as i32) - 1.0).collect();
        let mut ideal = gains.clone();
        ideal.sort_by(|a, b| b.total_cmp(a));
        let best_dcg: f64 =
            ideal.iter().zip(discounts).take(self.truncation).map(|(g, d)| g * d).sum();

        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let all_tied = scores[order[0]] == scores[order[order.len() - 1]];
        let mut pull_total = 0.0;
        for (rank, &row) in order.iter().enumerate().take(self.truncation) {
            for (other_rank, &other) in order.iter().enumerate().skip(rank + 1) {
                if labels[row] == labels[other] {
                    continue;
                }
                let (better, worse) =
                    if labels[row] > labels[other] { (row, other) } else { (other, row) };
                let lead = scores[better] - scores[worse];
                let swap =
                    (gains[better] - gains[worse]) * (discounts[rank] - discounts[other_rank]);
                let distance = if all_tied { 1.0 } else { SCORE_DISTANCE_FLOOR + lead.abs() };
                let [in_order, out_of_order] = probabilities(lead);
                let pull = out_of_order * swap / (best_dcg * distance);
                grads[better] -= pull;
                grads[worse] += pull;
                hessians[better] += pull * in_order;
                hessians[worse] += pull * in_order;
                pull_total += 2.0 * pull;
            }
        }
        // A query's pull grows only with its logarithm, so that long queries do not rule the tree.
        if pull_total > 0.0 {
            let damping = ln_1p(pull_total) / (ln(2.0) * pull_total);
            grads.iter_mut().chain(hessians).for_each(|value| *value *= damping);
        }
    }
}
