//! Constraints, column sampling and pruning.

use std::collections::BTreeSet;

use ghist::Schema;
use tree::{Draws, Monotone, NodeId, Tree};

use crate::{Data, params, walk};

/// The features on each path from the root to a leaf.
fn paths(tree: &Tree, id: NodeId) -> Vec<Vec<usize>> {
    let Some(split) = &tree.nodes()[id.index()].split else { return vec![Vec::new()] };
    let below = split.left.pair().into_iter().flat_map(|child| paths(tree, child));
    below.map(|path| [vec![split.rule.feature], path].concat()).collect()
}

#[test]
fn monotone_constraints_hold_also_after_refitting() {
    let data = Data::random(5, 3000, 0);
    for (direction, sign) in [(Monotone::Increasing, 1.0), (Monotone::Decreasing, -1.0)] {
        let params = params(|p| p.monotone = vec![direction]);
        let grown = data.grow(&params);
        let mut refitted = grown.clone();
        refitted.refit(&params, |leaf| Draws::new(1).unit(leaf.0.into()));
        assert!(paths(&grown, NodeId::ROOT).concat().contains(&0));
        for (tree, row) in
            [&grown, &refitted].into_iter().flat_map(|t| (0..200).map(move |row| (t, row)))
        {
            let leaf =
                |bin| walk(tree, |feature| if feature == 0 { bin } else { data.bin(row, feature) });
            assert!((1..=40).map(|bin| sign * tree.nodes()[leaf(bin).index()].weight).is_sorted());
        }
    }
}

#[test]
fn paths_stay_within_one_interaction_group() {
    let data = Data::random(6, 3000, 0);
    let groups = vec![vec![0, 1], vec![1, 3, 5], vec![2, 5]];
    let tree = data.grow(&params(|p| p.interactions = groups.clone()));
    let used: Vec<BTreeSet<usize>> =
        paths(&tree, NodeId::ROOT).into_iter().map(BTreeSet::from_iter).collect();
    let within =
        |path: &BTreeSet<usize>| groups.iter().any(|group| path.iter().all(|f| group.contains(f)));
    assert!(used.iter().all(|path| within(path) || path.len() == 1), "{used:?}");
    assert!(used.iter().any(|path| path.len() > 1));
}

#[test]
fn column_samples_limit_the_tree_each_level_and_each_node() {
    let data = Data::random(7, 3000, 0);
    let features = |tree: &Tree, depths: std::ops::Range<usize>| -> BTreeSet<usize> {
        let at_depths = |path: Vec<usize>| path.into_iter().take(depths.end).skip(depths.start);
        paths(tree, NodeId::ROOT).into_iter().flat_map(at_depths).collect()
    };
    assert!(features(&data.grow(&params(|p| p.colsample_bytree = 0.34)), 0..6).len() <= 2);
    let by_level = data.grow(&params(|p| (p.reg_lambda, p.colsample_bylevel) = (0.0, 0.01)));
    assert!((0..6).all(|depth| features(&by_level, depth..depth + 1).len() <= 1));
    assert!(features(&by_level, 0..6).len() > 1);
    let by_node = data.grow(&params(|p| (p.reg_lambda, p.colsample_bynode) = (0.0, 0.01)));
    assert!(
        features(&by_node, 0..6).contains(&5),
        "the copy wins only where the original is not drawn"
    );
    assert!((0..6).any(|depth| features(&by_node, depth..depth + 1).len() > 1));
}

#[test]
fn pruning_keeps_a_weak_split_that_leads_to_a_strong_one() {
    // The first two features decide by exclusive or, which no single split shows. The third is weak.
    let bit = |row: u32, bit: u32| f64::from(row >> bit & 1);
    let values: Vec<f64> =
        (0..80).flat_map(|row| [bit(row, 0), bit(row, 1), bit(row, 2)]).collect();
    let xor = |row| {
        if bit(row, 0) == bit(row, 1) { 1.0 + bit(row, 2) / 8.0 } else { -1.0 - bit(row, 2) / 8.0 }
    };
    let data = Data::new(&Schema::numeric(3), &values, (0..80).map(xor).collect(), vec![1.0; 80]);
    let nodes = |early: f64, late: f64| {
        let params =
            params(|p| (p.reg_lambda, p.min_split_gain, p.prune_gain) = (0.0, early, late));
        data.grow(&params).nodes().len()
    };
    assert_eq!(
        [nodes(5.0, 0.0), nodes(0.0, 0.01), nodes(0.0, 5.0), nodes(0.0, 500.0)],
        [1, 15, 7, 1]
    );
}
