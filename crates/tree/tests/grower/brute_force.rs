//! A splitter that tries every threshold and subset on the rows themselves.

use approx::assert_relative_eq;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tree::{GrowParams, LeftBins, NodeId, Policy, Rule, Tree};

use crate::{CATEGORICAL, Data, params};

struct Twin<'a> {
    data: &'a Data,
    params: &'a GrowParams,
}

impl Twin<'_> {
    fn sums(&self, rows: &[u32]) -> (f64, f64) {
        let sum = |values: &[f64]| rows.iter().map(|&row| values[row as usize]).sum();
        (sum(&self.data.grads), sum(&self.data.hessians))
    }

    /// The best weight of some rows, and its score.
    fn leaf(&self, rows: &[u32]) -> (f64, f64) {
        let ((grad, hess), p) = (self.sums(rows), self.params);
        let step = p.max_delta_step.unwrap_or(f64::INFINITY);
        let size = ((grad.abs() - p.reg_alpha).max(0.0) / (hess + p.reg_lambda)).min(step);
        (
            -grad.signum() * size,
            2.0 * size * (grad.abs() - p.reg_alpha) - (hess + p.reg_lambda) * size * size,
        )
    }

    fn divide(&self, rows: &[u32], rule: &Rule) -> [Vec<u32>; 2] {
        let column = self.data.index.column(rule.feature).unwrap();
        let (left, right) = rows.iter().partition(|&&row| rule.goes_left(column.bin(row)));
        [left, right]
    }

    /// The gain of a rule, if the limits allow it.
    fn gain(&self, rows: &[u32], rule: &Rule) -> Option<f64> {
        let sides = self.divide(rows, rule);
        let enough = |side: &Vec<u32>| {
            side.len() as u64 >= self.params.min_child_samples.max(1)
                && self.sums(side).1 >= self.params.min_child_weight
        };
        let gain = self.leaf(&sides[0]).1 + self.leaf(&sides[1]).1 - self.leaf(rows).1;
        (sides.iter().all(enough) && gain > self.params.min_split_gain + 1e-9).then_some(gain)
    }

    fn best_gain(&self, rows: &[u32]) -> Option<f64> {
        let layout = self.data.index.layout();
        let tests = |feature| -> Vec<LeftBins> {
            let bins = 1..layout.lane(feature).map_or(0, |lane| lane.bins as u16);
            match feature {
                CATEGORICAL => (1..15)
                    .map(|set| {
                        LeftBins::Among(
                            bins.clone().filter(|bin| set >> (bin - 1) & 1 == 1).collect(),
                        )
                    })
                    .collect(),
                _ => bins
                    .flat_map(|bin| {
                        [false, true].map(|missing_left| LeftBins::UpTo { bin, missing_left })
                    })
                    .collect(),
            }
        };
        let rules = (0..layout.features()).flat_map(|feature| {
            tests(feature).into_iter().map(move |left_bins| Rule { feature, left_bins })
        });
        // Sorting finds the best subset only when nothing limits or penalises the sides.
        let exact_subsets = self.params.reg_lambda == 0.0;
        let rules = rules.filter(|rule| exact_subsets || rule.feature != CATEGORICAL);
        rules.filter_map(|rule| self.gain(rows, &rule)).max_by(f64::total_cmp)
    }

    /// Checks a subtree's statistics and splits, and collects its leaves' depths and best gains.
    fn check(
        &self,
        tree: &Tree,
        id: NodeId,
        rows: &[u32],
        depth: usize,
        unsplit: &mut Vec<(usize, f64)>,
    ) {
        let node = &tree.nodes()[id.index()];
        assert_eq!((node.rows, node.cover), (rows.len() as u64, self.sums(rows).1));
        assert_relative_eq!(node.weight, self.leaf(rows).0, epsilon = 1e-9, max_relative = 1e-9);
        let deep = self.params.max_depth.is_some_and(|most| depth >= most);
        let best = if deep { None } else { self.best_gain(rows) };
        let Some(split) = &node.split else {
            return unsplit.extend(best.map(|gain| (depth, gain)));
        };

        let gain = self.gain(rows, &split.rule).expect("the limits allow the split");
        assert_relative_eq!(gain, split.gain, epsilon = 1e-9, max_relative = 1e-9);
        assert!(!deep && gain >= best.unwrap_or(0.0) - 1e-9, "{split:?} {best:?}");
        assert_ne!(split.rule.feature, 5, "a tie goes to the first of two equal features");
        for (child, rows) in split.left.pair().into_iter().zip(self.divide(rows, &split.rule)) {
            self.check(tree, child, &rows, depth + 1, unsplit);
        }
    }
}

fn any_params() -> impl Strategy<Value = GrowParams> {
    let unpenalised = Just(params(|p| (p.reg_lambda, p.min_child_weight) = (0.0, 0.0)));
    let either = |value: f64| prop_oneof![Just(0.0), Just(value)];
    let penalised = (0.1..5.0f64, either(1.5), either(3.0), either(0.7), either(9.0), either(0.9));
    let penalised = penalised.prop_map(|(lambda, alpha, weight, gain, samples, step)| {
        params(|p| {
            (p.reg_lambda, p.reg_alpha, p.min_child_weight) = (lambda, alpha, weight);
            (p.min_split_gain, p.min_child_samples) = (gain, samples as u64);
            p.max_delta_step = Some(step).filter(|&step| step > 0.0);
        })
    });
    prop_oneof![1 => unpenalised, 3 => penalised]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..Default::default() })]

    #[test]
    fn every_split_is_the_best_and_no_leaf_could_split(
        seed: u64,
        rows in 20..600usize,
        thin in prop_oneof![Just(0), Just(45)],
        mut params in any_params(),
    ) {
        params.max_depth = Some(4);
        let (data, mut unsplit) = (Data::random(seed, rows, thin), Vec::new());
        let all: Vec<u32> = (0..rows as u32).collect();
        Twin { data: &data, params: &params }.check(&data.grow(&params), NodeId::ROOT, &all, 0, &mut unsplit);
        prop_assert_eq!(unsplit, []);
    }
}

#[test]
fn each_further_leaf_comes_from_the_best_split_that_the_policy_allows() {
    let data = Data::random(3, 300, 0);
    let all: Vec<u32> = (0..300).collect();
    for policy in [Policy::Lossguide, Policy::Depthwise] {
        let (mut expected, mut gain_before) = (0.0, 0.0);
        // From 13 leaves on, loss-guided growth tries splits that it may not keep.
        for leaves in 1..=32 {
            let params = params(|p| {
                (p.policy, p.max_depth, p.max_leaves) = (policy, None, Some(leaves));
                (p.reg_lambda, p.min_child_weight) = (0.0, 0.0);
            });
            let (tree, mut unsplit) = (data.grow(&params), Vec::new());
            Twin { data: &data, params: &params }.check(&tree, NodeId::ROOT, &all, 0, &mut unsplit);
            let gain: f64 = tree.nodes().iter().flat_map(|node| &node.split).map(|s| s.gain).sum();
            assert_eq!(tree.nodes().len(), 2 * leaves - 1);
            assert_relative_eq!(gain - gain_before, expected, epsilon = 1e-9, max_relative = 1e-9);

            let top = unsplit.iter().map(|leaf| leaf.0).min().unwrap();
            unsplit.retain(|leaf| policy == Policy::Lossguide || leaf.0 == top);
            (expected, gain_before) = (unsplit.iter().map(|leaf| leaf.1).fold(0.0, f64::max), gain);
        }
    }
}
