//! What every tree must obey.

use std::collections::{BTreeSet, HashMap};

use gbm::{Monotonicity, Node, Objective, Rule, Side};

use crate::data::*;

#[test]
fn a_constrained_margin_never_turns_back_with_any_objective() {
    let mut wavy = Data::smooth();
    for row in 0..1000 {
        wavy.y[row] += 2.0 * (3.0 * wavy.x[3 * row]).sin();
    }
    (0..3000).filter(|&cell| uniform(4, cell) < 0.2).for_each(|cell| wavy.x[cell] = NAN);
    let cuts = [wavy.dataset().cuts().features()[0].thresholds().unwrap(), &[INF]].concat();
    let rows = wavy.x.chunks(3).take(100);
    let sweep = Data::new(
        3,
        rows.flat_map(|row| cuts.iter().flat_map(|&x| [x, row[1], row[2]])).collect::<Vec<_>>(),
        [],
    );

    let forest =
        "subsample=0.7 num_parallel_tree=2 prune_gain=0.01 reg_alpha=0.01 random_thresholds=8";
    for objective in Objective::NAMES {
        for (sign, proof, more) in
            [(1.0, Monotonicity::Increasing, ""), (-1.0, Monotonicity::Decreasing, forest)]
        {
            let data = wavy.clone().for_objective(objective);
            let text = format!(
                "objective={objective} rounds=6 learning_rate=0.5 quantiles=0.1,0.9 {more}"
            );
            assert_eq!(data.fit(&text).monotonicity(0), Some(Monotonicity::Unproven), "{text}");
            let model = data.fit(&format!("{text} monotone_constraints=f0={sign}"));
            assert_eq!(model.monotonicity(0), Some(proof), "{text}");
            for row in sweep.margins(&model).chunks(cuts.len() * model.outputs()) {
                let stride = if model.transform().has_sd() { 2 } else { 1 };
                let mut steps = row.iter().zip(&row[model.outputs()..]).step_by(stride);
                assert!(steps.all(|(from, to)| sign * from <= sign * to), "{text}");
            }
        }
    }
}

#[test]
fn constraints_must_name_features_that_can_take_them() {
    let data = Data::smooth().categorical(2, 3);
    assert_says(
        data.refusal("monotone_constraints=f2=1"),
        "\"f2\", which is not a numeric feature",
    );
    assert_says(data.refusal("monotone_constraints=age=1"), "\"age\"");
    assert_says(data.refusal("interaction_constraints=f0,age"), "\"age\"");
}

#[test]
fn every_leaf_really_holds_the_fewest_rows_allowed() {
    let data = Data::wave(1000, 0.5).for_objective("logistic");
    let model = data.fit("objective=logistic min_child_samples=20 min_child_weight=0");
    assert!(model.trees().iter().all(|tree| tree.leaves() > 4));
    for tree in model.trees() {
        let (nodes, mut counts): (Vec<_>, _) = (tree.nodes().collect(), HashMap::new());
        for row in data.x.chunks(3) {
            let mut at = 0;
            while let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, left, right } =
                nodes[at]
            {
                let side = Side::left_if(row[feature as usize] <= threshold);
                at = if side == Side::Left { left } else { right } as usize;
            }
            *counts.entry(at).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), tree.leaves());
        assert!(
            counts.iter().all(|(&leaf, &rows)| rows >= 20 && rows == tree.statistics().rows[leaf])
        );
    }
}

#[test]
fn quantiles_never_cross_and_cover_their_share() {
    let data = Data::smooth();
    let predictions = data.predictions(&data.fit("objective=quantile quantiles=0.1,0.5,0.9"));
    assert!(predictions.chunks(3).all(|row| row.is_sorted()));
    let share = |k: usize| {
        data.y.iter().zip(predictions.chunks(3)).filter(|(y, row)| **y <= row[k]).count() as f64
            / 1000.0
    };
    assert_abs_diff_eq!([0, 1, 2].map(share)[..], [0.1, 0.5, 0.9][..], epsilon = 0.05);
}

#[test]
fn a_path_keeps_to_one_group_of_features() {
    fn paths(nodes: &[Node], at: u32, mut above: BTreeSet<u32>) -> Vec<BTreeSet<u32>> {
        let Node::Split { feature, left, right, .. } = nodes[at as usize] else {
            return vec![above];
        };
        above.insert(feature);
        [left, right].into_iter().flat_map(|child| paths(nodes, child, above.clone())).collect()
    }
    let widest = |text| {
        let model = Data::smooth().fit(text);
        let all = model
            .trees()
            .iter()
            .flat_map(|tree| paths(&tree.nodes().collect::<Vec<_>>(), 0, BTreeSet::new()));
        all.filter(|path| path.len() > 1).map(Vec::from_iter).collect::<BTreeSet<_>>()
    };
    assert!(widest("rounds=30").contains(&vec![0, 1]));
    assert_eq!(
        widest("rounds=30 interaction_constraints=f0,f2;f2,f1"),
        [vec![0, 2], vec![1, 2]].into()
    );
    assert_eq!(widest("rounds=30 interaction_constraints=f0,f2"), [vec![0, 2]].into());
}

#[test]
fn the_step_bound_holds_for_newton_and_refitted_leaves() {
    let data = Data::new(1, [0.0, 0.0, 1.0, 1.0], [-9.0, 0.0, 9.0, 9.0]);
    for objective in ["squared", "absolute"] {
        let model = data.fit_plain(&format!("objective={objective} max_delta_step=0.5"));
        assert_eq!(predict(&model, &[1.0])[0] - model.intercepts()[0], 0.5);
    }
}
