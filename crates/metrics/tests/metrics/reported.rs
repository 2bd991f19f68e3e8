//! The metrics of confusion, Gini, RMSLE, MAP and those of a distribution, and their names.

use metrics::Average::{Macro, Micro, Usual, Weighted};
use metrics::Metric::{
    Auc, BalancedAccuracy, F1, Gini, Huber, Mae, Map, Mcc, Msle, NormalNll, Pinball, Precision,
    Recall, Rmse, Rmsle, SdWeightedRmse, StandardisedRmse,
};
use metrics::{Metric, Scored};

use crate::{assert_score, random_rows, refused};

#[test]
fn two_classes_score_the_second_however_they_are_predicted() {
    // 4 of hits, 2 of misses, 1 of false alarms, and 3 that are rightly of class 0.
    let (labels, weights) = ([1.0, 1.0, 0.0, 0.0], [4.0, 2.0, 1.0, 3.0]);
    let both = [0.1, 0.9, 0.5, 0.5, 0.4, 0.6, 0.8, 0.2];
    for scored in [Scored::new(&labels, &[0.9, 0.5, 0.6, 0.2], 1), Scored::new(&labels, &both, 2)] {
        let scored = scored.weights(Some(&weights));
        assert_score(Precision(Usual), scored, 0.8);
        assert_score(Recall(Usual), scored, 4.0 / 6.0);
        assert_score(F1(Usual), scored, 8.0 / 11.0);
        assert_score(F1(Macro), scored, (8.0 / 11.0 + 6.0 / 9.0) / 2.0);
        assert_score(F1(Weighted), scored, 0.6 * 8.0 / 11.0 + 0.4 * 6.0 / 9.0);
        assert_score(F1(Micro), scored, 0.7);
        assert_score(BalancedAccuracy, scored, (4.0 / 6.0 + 0.75) / 2.0);
        assert_score(Mcc, scored, (12.0 - 2.0) / (5.0 * 6.0 * 4.0 * 5.0f64).sqrt());
    }
    let timid = Scored::new(&labels, &[0.1; 4], 1).weights(Some(&[0.1, 0.2, 0.3, 0.7]));
    [Precision(Usual), F1(Usual), Mcc].into_iter().for_each(|it| assert_score(it, timid, 0.0));
    refused(F1(Usual), Scored::new(&[1.0], &[3.0], 1), "needs a probability");
}

#[test]
fn a_class_counts_only_if_it_is_a_label_or_a_prediction() {
    let one_hot = |class| (0..4).map(move |other| f64::from(other == class));
    let predictions: Vec<_> = [0, 0, 2].into_iter().flat_map(one_hot).collect();
    let scored = Scored::new(&[0.0, 1.0, 0.0], &predictions, 4);
    assert_score(Recall(Usual), scored, 0.5 / 3.0);
    assert_score(BalancedAccuracy, scored, 0.5 / 2.0);
}

#[test]
fn several_labels_are_averaged_by_their_class_1() {
    let scored = Scored::new(&[1.0, 1.0, 1.0, 0.0, 0.0, 0.0], &[0.9, 0.9, 0.1, 0.9, 0.1, 0.9], 2);
    assert_score(Precision(Usual), scored, (1.0 + 1.0 / 3.0) / 2.0);
    assert_score(Precision(Weighted), scored, (2.0 + 1.0 / 3.0) / 3.0);
    assert_score(Precision(Micro), scored, 0.5);
    assert_score(Mcc, scored, 0.25);
}

#[test]
fn gini_follows_from_auc_for_classes_and_from_the_lorenz_curve_for_amounts() {
    for outputs in [1, 3] {
        let [labels, scores, weights] = random_rows(&Auc, &(0..300).collect::<Vec<_>>(), outputs);
        let scored = Scored::new(&labels, &scores, outputs).weights(Some(&weights));
        assert_score(Gini, scored, 2.0 * Auc.evaluate(&scored).unwrap() - 1.0);
    }
    // The curves rise to 0.1, 0.1, 0.4 and 1, and at best to 0, 0.1, 0.4 and 1.
    for (unit, origin) in [(1.0, 0.0), (1e-200, 0.0), (1.0, 1e15)] {
        let labels = [1.0, 0.0, 3.0, 6.0].map(|y| y * unit + origin);
        assert_score(Gini, Scored::new(&labels, &[1.0, 2.0, 3.0, 4.0], 1), 0.225 / 0.25);
    }
    refused(Gini, Scored::new(&[2.5; 2], &[1.0, 2.0], 1), "every label is the same");
}

#[test]
fn rmsle_is_the_rmse_of_logarithms() {
    let scored = Scored::new(&[0.0, 7.0], &[1.0, 1.0], 1).weights(Some(&[2.0, 1.0]));
    assert_score(Msle, scored, 2.0 * 2f64.ln().powi(2));
    assert_score(Rmsle, scored, 2f64.sqrt() * 2f64.ln());
    refused(Rmsle, Scored::new(&[1.0], &[-1.0], 1), "row 0 has the prediction -1");
    refused(Rmsle, Scored::new(&[-2.0], &[1.0], 1), "row 0 has the label -2");
}

#[test]
fn map_takes_a_tie_by_the_mean_over_its_orders() {
    let labels = [0.0, 1.0, 2.0, 0.0, 1.0];
    let of = |scores| Scored::new(&labels, scores, 1).groups(Some(&[0; 5]));
    let ranked = of(&[5.0, 4.0, 3.0, 2.0, 1.0]);
    assert_score(Map(None), ranked, (1.0 / 2.0 + 2.0 / 3.0 + 3.0 / 5.0) / 3.0);
    assert_score(Map(Some(2)), ranked, 0.5 / 2.0);
    assert_score(Map(None), Scored::new(&[0.0], &[1.0], 1).groups(Some(&[0])), 1.0);

    // Within the tie, only the place of its one irrelevant row matters.
    let orders = [[1.0, 4.0, 3.0, 2.0, 9.0], [1.0, 4.0, 2.0, 3.0, 9.0], [1.0, 3.0, 2.0, 4.0, 9.0]];
    for metric in [Map(None), Map(Some(1)), Map(Some(3))] {
        let total: f64 = orders.iter().map(|scores| metric.evaluate(&of(scores)).unwrap()).sum();
        assert_score(metric, of(&[1.0, 2.0, 2.0, 2.0, 9.0]), total / 3.0);
    }
}

#[test]
fn a_distribution_is_scored_by_its_likelihood_or_by_its_mean() {
    for unit in [1.0, 1e-200, 1e200] {
        let (labels, rows) = ([1.0, 5.0].map(|y| y * unit), [2.0, 1.0, 1.0, 8.0].map(|p| p * unit));
        let scored = Scored::new(&labels, &rows, 2).weights(Some(&[2.0, 1.0])).with_sd(true);
        let constant = 0.5 * std::f64::consts::TAU.ln();
        assert_score(NormalNll, scored, constant + (2.0 * unit).ln() + 0.75 / 2.0);
        assert_score(StandardisedRmse, scored, 0.75f64.sqrt());
        assert_score(SdWeightedRmse, scored, 0.75f64.sqrt() * 2.0 * unit);
        assert_score(Mae, scored, 2.0 * unit);
    }
    let pair = Scored::new(&[1.0], &[1.0, 0.0], 2);
    refused(NormalNll, pair.with_sd(true), "row 0 has the sd 0");
    refused(NormalNll, pair, "train with the objective normal");
    refused(Rmse, pair, "cannot pair");
    refused(Pinball(vec![0.1, 0.9]), pair.with_sd(true), "in rows of 2");
}

#[test]
fn a_peers_name_is_taken_only_for_the_same_number() {
    for (typed, metric) in [
        ("TotalF1", F1(Weighted)),
        ("f1_macro", F1(Macro)),
        ("Recall @ Micro", Recall(Micro)),
        ("BalancedAccuracy", BalancedAccuracy),
        ("mean_average_precision@5", Map(Some(5))),
        ("normal-nloglik", NormalNll),
        ("Quantile:alpha=0.3", Pinball(vec![0.3])),
        ("Huber:delta=2", Huber(2.0)),
    ] {
        assert_eq!(metric.to_string().parse(), Ok(metric.clone()));
        assert_eq!(typed.parse(), Ok(metric));
    }
    for (typed, advice) in [
        ("map-", "always scores 1"),
        ("map@3-", "a whole cut-off"),
        ("MAP:top=3", "CatBoost's options"),
        ("F1:use_weights=false", "CatBoost's options"),
        ("ndcg=3", "CatBoost's options"),
        ("Tweedie:variance_power=1.5", "tweedie_deviance"),
        ("MultiRMSE", "in place of the sum"),
        ("f1@binary", "@macro"),
        ("f1_macro@micro", "no metric"),
    ] {
        let message = typed.parse::<Metric>().unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}
