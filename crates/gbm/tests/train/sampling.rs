//! Sampled rows and columns, and forests.

use std::collections::BTreeSet;

use gbm::Node;

use crate::data::*;

#[test]
fn a_sample_has_about_the_share_asked_for() {
    let data = Data::wave(20_000, 0.1).map_labels(|y| y.powi(5));
    for method in ["uniform", "mvs"] {
        for share in [0.05, 0.3, 0.9] {
            let model = data
                .fit(&format!("rounds=4 max_depth=1 subsample={share} sampling_method={method}"));
            let drawn: Vec<_> = model
                .trees()
                .iter()
                .map(|tree| tree.statistics().rows[0] as f64 / 20_000.0)
                .collect();
            assert_abs_diff_eq!(drawn[..], [share; 4][..], epsilon = 0.012);
            assert!(spread(&drawn) > 0.0);
        }
    }
}

#[test]
fn sampling_by_size_keeps_sums_unbiased_and_varies_less() {
    let mut data = Data::wave(2000, 0.1).map_labels(|y| y.powi(3));
    data.x = data.x.chunks(3).flat_map(|row| [f64::from(row[0] > 0.0), 0.0, 0.0]).collect();
    // The left leaf's sums of gradients and of Hessians, in each of 400 trees on the same gradients.
    let sums = |text: &str| {
        let model = data.fit_plain(&format!("num_parallel_tree=400 {text}"));
        let of = |s: &gbm::Statistics| [-400.0 * s.weights[1] * s.covers[1], s.covers[1]];
        model.trees().iter().map(|tree| of(tree.statistics())).collect::<Vec<_>>()
    };
    let (exact, by_size) = (sums("")[0], sums("subsample=0.2 sampling_method=mvs"));
    let errors = |sums: &[[f64; 2]], k: usize, factor: f64| {
        let errors = sums.iter().map(|sums| factor * sums[k] / exact[k] - 1.0);
        (errors.clone().sum::<f64>() / 400.0, (errors.map(|e| e * e).sum::<f64>() / 400.0).sqrt())
    };
    for (bias, deviation) in [0, 1].map(|k| errors(&by_size, k, 1.0)) {
        assert_abs_diff_eq!(bias, 0.0, epsilon = 4.0 * deviation / 20.0);
    }
    assert!(errors(&by_size, 0, 1.0).1 < 0.5 * errors(&sums("subsample=0.2"), 0, 5.0).1);
}

#[test]
fn a_forest_shares_the_rate_among_its_trees() {
    let data = Data::smooth();
    for objective in ["squared", "absolute"] {
        let [one, four] = [1, 4].map(|trees| {
            data.fit(&format!("objective={objective} rounds=1 num_parallel_tree={trees}"))
        });
        assert_eq!((four.rounds(), four.trees().len()), (1, 4));
        assert_abs_diff_eq!(
            data.predictions(&four)[..],
            data.predictions(&one)[..],
            epsilon = 1e-12
        );
    }
    let sampled = data.fit("rounds=1 num_parallel_tree=2 subsample=0.5");
    assert_ne!(sampled.trees()[0], sampled.trees()[1]);
}

#[test]
fn each_tree_draws_its_own_columns_from_the_seed() {
    let columns = |seed| {
        let model = Data::smooth().fit(&format!("rounds=20 colsample_bytree=0.34 seed={seed}"));
        let feature =
            |node| if let Node::Split { feature, .. } = node { Some(feature) } else { None };
        model
            .trees()
            .iter()
            .map(|tree| tree.nodes().filter_map(feature).collect())
            .collect::<Vec<BTreeSet<_>>>()
    };
    assert!(columns(0).iter().all(|used| used.len() == 1));
    assert_eq!(BTreeSet::from_iter(columns(0)).len(), 3);
    assert_ne!(columns(0), columns(1));
}

#[test]
fn random_thresholds_smooth_the_gaps_between_few_rows() {
    let (few, test) = (Data::wave(60, 0.0), Data::wave(2000, 0.0).pick(60..2000));
    let r2 = |text: &str| test.r2(&few.fit(&format!("rounds=400 max_depth=2 {text}")));
    assert!(1.0 - r2("random_thresholds=1") < 0.7 * (1.0 - r2("")));
    assert!(
        few.fit("random_thresholds=1 seed=1").trees() != few.fit("random_thresholds=1").trees()
    );
}
