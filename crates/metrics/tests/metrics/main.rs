//! Metrics, against worked values and naive twins.

mod ndcg;
mod reported;
mod survival;

use approx::assert_relative_eq;
use exact::Draws;
use metrics::Metric::{
    Accuracy, Auc, AveragePrecision, GammaDeviance, Huber, LogLoss, Mae, Mape, Ndcg, Pinball,
    PoissonDeviance, R2, RelativeRmse, Rmse, TweedieDeviance,
};
use metrics::{Metric, MetricError, MetricSummary, Scored};

#[track_caller]
fn assert_score(metric: Metric, scored: Scored, expected: f64) {
    let found = metric.evaluate(&scored).unwrap();
    assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = 1e-12);
}

#[track_caller]
fn refused(metric: Metric, scored: Scored, part: &str) {
    let message = metric.evaluate(&scored).unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

/// The metrics that take plain labels.
fn uncensored() -> impl Iterator<Item = Metric> {
    Metric::all().into_iter().filter(|metric| !metric.is_for_survival())
}

#[test]
fn names_round_trip_and_know_their_direction() {
    assert!(Metric::all().into_iter().all(|metric| metric.to_string().parse() == Ok(metric)));
    assert_eq!("Log_Loss".parse(), Ok(LogLoss));
    assert!("rms".parse::<Metric>().unwrap_err().to_string().contains("rmse, mae"));
    let higher = Metric::all().into_iter().filter(Metric::higher_is_better);
    assert_eq!(
        higher.map(|metric| metric.to_string()).collect::<Vec<_>>().join(" "),
        "r2 gini accuracy balanced_accuracy precision recall f1 mcc auc weighted_auc \
         average_precision aucpr ndcg@10 map concordance"
    );
}

#[test]
fn arguments_are_read_printed_and_checked() {
    for (typed, printed, metric) in [
        ("huber", "huber@1", Huber(1.0)),
        ("Huber @ 1e-3", "huber@0.001", Huber(0.001)),
        ("pinball", "pinball@0.5", Pinball(vec![0.5])),
        ("pinball@.1 / 0.5/0.90", "pinball@0.1/0.5/0.9", Pinball(vec![0.1, 0.5, 0.9])),
        ("tweedie-deviance", "tweedie_deviance@1.5", TweedieDeviance(1.5)),
        ("tweedie_deviance@1.25", "tweedie_deviance@1.25", TweedieDeviance(1.25)),
        ("NDCG", "ndcg@10", Ndcg(10)),
        ("ndcg@3", "ndcg@3", Ndcg(3)),
    ] {
        assert_eq!(metric.to_string(), printed);
        assert_eq!(typed.parse(), Ok(metric));
    }
    for (needs, texts) in [
        ("a finite delta", &["huber@0", "huber@-1", "huber@inf", "huber@nan", "huber@"][..]),
        ("levels", &["pinball@0", "pinball@0.5/1", "pinball@0.5/", "pinball@0,5"]),
        ("a power", &["tweedie_deviance@1", "tweedie_deviance@2"]),
        // XGBoost's `ndcg@10-` scores a query without a relevant row 0.
        ("a whole cut-off", &["ndcg@0", "ndcg@2.5", "ndcg@10-", "ndcg@1@2"]),
        ("nothing", &["rmse@2"]),
    ] {
        for text in texts {
            let message = text.parse::<Metric>().unwrap_err().to_string();
            assert!(message.contains(&format!("{text:?} needs {needs}")), "{message}");
        }
    }
    for metric in [Huber(-1.0), Pinball(vec![]), TweedieDeviance(2.0), Ndcg(0)] {
        refused(metric, Scored::new(&[1.0], &[1.0], 1), "after its name");
    }
}

#[test]
fn regression_metrics_match_worked_values_at_any_scale() {
    for (unit, weight) in [(1.0, 1.0), (2f64.powi(66), 1e9), (2f64.powi(-30), 1e-9), (1e100, 1e90)]
    {
        let [labels, predictions] = [[1.0, 2.0, 6.0], [2.0, 2.0, 4.0]].map(|a| a.map(|x| x * unit));
        let weights = [weight, weight, 2.0 * weight];
        let scored = Scored::new(&labels, &predictions, 1).weights(Some(&weights));
        assert_score(Rmse, scored, 1.5 * unit);
        assert_score(Mae, scored, 1.25 * unit);
        assert_score(Mape, scored, (1.0 + 2.0 / 3.0) / 4.0);
        assert_score(R2, scored, 1.0 - 9.0 / 20.75);
        assert_score(RelativeRmse, scored, ((1.0 + 2.0 / 9.0) / 4.0f64).sqrt());
        assert_score(Huber(1.5 * unit), scored, (0.5 + 2.0 * 1.5 * 1.25) / 4.0 * unit * unit);
        assert_score(Pinball(vec![0.9]), scored, (0.1 + 2.0 * 1.8) / 4.0 * unit);
    }
    let two_targets = Scored::new(&[0.0, 0.0, 2.0, 4.0], &[1.0, 0.0, 2.0, 1.0], 2);
    assert_score(Rmse, two_targets, 2.5f64.sqrt());
    assert_score(R2, two_targets, ((1.0 - 1.0 / 2.0) + (1.0 - 9.0 / 8.0)) / 2.0);
}

#[test]
fn pinball_scores_each_level_against_the_one_label() {
    let scored = Scored::new(&[2.0, 10.0], &[1.0, 4.0, 3.0, 6.0], 2);
    assert_score(Pinball(vec![0.1, 0.8]), scored, (0.1 + 0.2 * 2.0 + 0.1 * 7.0 + 0.8 * 4.0) / 4.0);
    refused(Pinball(vec![0.5]), scored, "rows of 1, but these are in rows of 2");
    refused(Pinball(vec![0.1, 0.8]), Scored::new(&[1.0; 2], &[1.0; 2], 2), "cannot pair 2 labels");
}

#[test]
fn deviances_match_their_definitions_at_any_scale() {
    for unit in [1.0, 1e-30, 1e40] {
        let [labels, means] = [[0.0, 1.0, 6.0], [0.5, 2.0, 4.0]].map(|a| a.map(|x| x * unit));
        let scored = Scored::new(&labels, &means, 1).weights(Some(&[1.0, 1.0, 2.0]));
        let poisson = 0.5 + (0.5f64.ln() + 1.0) + 2.0 * (6.0 * 1.5f64.ln() - 2.0);
        assert_score(PoissonDeviance, scored, 2.0 * poisson / 4.0 * unit);
        let gamma = (2f64.ln() - 0.5) + (0.5 - 1.5f64.ln());
        assert_score(GammaDeviance, Scored::new(&labels[1..], &means[1..], 1), gamma);
        for p in [1.1, 1.5, 1.9] {
            let of = |row: usize| {
                let (y, mean): (f64, f64) = (labels[row], means[row]);
                y.powf(2.0 - p) / ((1.0 - p) * (2.0 - p)) - y * mean.powf(1.0 - p) / (1.0 - p)
                    + mean.powf(2.0 - p) / (2.0 - p)
            };
            assert_score(TweedieDeviance(p), scored, 2.0 * (of(0) + of(1) + 2.0 * of(2)) / 4.0);
        }
        for metric in [PoissonDeviance, GammaDeviance, TweedieDeviance(1.3)] {
            assert_score(metric, Scored::new(&means, &means, 1), 0.0);
        }
    }
}

#[test]
fn r2_is_unmoved_by_a_huge_offset() {
    let draw = |key, i| (Draws::new(3).key(key).unit(i) * 64.0).floor() / 64.0;
    let labels: Vec<f64> = (0..1000).map(|i| draw(0, i)).collect();
    let predictions: Vec<f64> = (0..1000).map(|i| draw(0, i) + draw(1, i) / 4.0).collect();
    let weights: Vec<f64> = (0..1000).map(|i| Draws::new(4).unit(i)).collect();
    let sum = |f: &dyn Fn(usize) -> f64| (0..1000).map(|i| weights[i] * f(i)).sum::<f64>();
    let mean = sum(&|i| labels[i]) / sum(&|_| 1.0);
    let errors = sum(&|i| (labels[i] - predictions[i]).powi(2));
    let expected = 1.0 - errors / sum(&|i| (labels[i] - mean).powi(2));
    for offset in [0.0, 1e9, -1e13] {
        let shift = |values: &[f64]| values.iter().map(|x| x + offset).collect::<Vec<_>>();
        let (labels, predictions) = (shift(&labels), shift(&predictions));
        assert_score(R2, Scored::new(&labels, &predictions, 1).weights(Some(&weights)), expected);
    }
}

#[test]
fn classification_metrics_match_worked_values() {
    let ln = f64::ln;
    let binary = Scored::new(&[0.0, 1.0, 0.0, 1.0], &[0.2, 0.5, 0.5, 0.9], 1);
    let binary = binary.weights(Some(&[1.0, 2.0, 3.0, 4.0]));
    assert_score(LogLoss, binary, -(ln(0.8) + 5.0 * ln(0.5) + 4.0 * ln(0.9)) / 10.0);
    assert_score(Accuracy, binary, 0.8);
    assert_score(Auc, binary, (2.0 * (1.0 + 1.5) + 4.0 * 4.0) / 24.0);
    assert_score(AveragePrecision, binary, (4.0 + 2.0 * 6.0 / 9.0) / 6.0);
    assert_score(AveragePrecision, Scored::new(&[1.0, 1.0], &[-3.0, 7.0], 1), 1.0);
    assert_score(LogLoss, Scored::new(&[0.25], &[0.4], 1), -(0.25 * ln(0.4) + 0.75 * ln(0.6)));
    assert_score(LogLoss, Scored::new(&[1.0, 0.0], &[0.0, 0.0], 1), -ln(1e-15) / 2.0);
    assert_score(Auc, Scored::new(&[1.0, 0.0], &[0.0, -0.0], 1), 0.5);

    let three = Scored::new(&[0.0, 1.0, 2.0], &[0.5, 0.3, 0.2, 0.4, 0.4, 0.2, 0.6, 0.2, 0.2], 3);
    assert_score(LogLoss, three, -ln(0.5 * 0.4 * 0.2) / 3.0);
    assert_score(Accuracy, three, 1.0 / 3.0);
    assert_score(Auc, three, (0.5 + 1.0 + 0.5) / 3.0);
    assert_score(AveragePrecision, three, (0.5 + 1.0 + 1.0 / 3.0) / 3.0);
}

#[test]
fn several_labels_give_the_mean_of_each_alone() {
    let [_, predictions, weights] = random_rows(&Auc, &(0..200).collect::<Vec<_>>(), 3);
    let draw = |(i, &p)| f64::from(Draws::new(7).unit(i) < p);
    let labels: Vec<f64> = (0..).zip(&predictions).map(draw).collect();
    for metric in [LogLoss, Accuracy, Auc, AveragePrecision] {
        let alone = |output| {
            let column = |all: &[f64]| all[output..].iter().step_by(3).copied().collect::<Vec<_>>();
            let (labels, predictions) = (column(&labels), column(&predictions));
            metric.evaluate(&Scored::new(&labels, &predictions, 1).weights(Some(&weights))).unwrap()
        };
        let expected = (alone(0) + alone(1) + alone(2)) / 3.0;
        assert_score(
            metric,
            Scored::new(&labels, &predictions, 3).weights(Some(&weights)),
            expected,
        );
    }
    let of = |labels| Scored::new(labels, &[0.5; 4], 2);
    refused(Auc, of(&[0.0, 1.0, 1.0, 1.0]), "every row has the label 1 for output 1");
    refused(Accuracy, of(&[0.0, 1.0, 2.0, 1.0]), "row 1 has the label 2");
    let summary = |labels| Auc.summarise(&of(labels)).unwrap();
    let mut merged = Auc.summarise(&Scored::new(&[], &[], 2)).unwrap();
    merged.merge(&summary(&[1.0; 2])).unwrap();
    assert_eq!(merged.merge(&summary(&[1.0; 4])), Err(MetricError::Mismatch));
}

/// Labels, predictions with many ties, and weights of which a fifth are 0.
fn random_rows(metric: &Metric, rows: &[u64], outputs: usize) -> [Vec<f64>; 3] {
    let unit = |key, i| Draws::new(5).key(key).unit(i);
    let cells =
        |key| rows.iter().flat_map(move |&i| (0..outputs as u64).map(move |k| unit(key + k, i)));
    let labels = match metric.is_for_classes()
        || metric.is_for_distributions()
        || matches!(metric, Pinball(_))
    {
        true => rows.iter().map(|&i| (unit(0, i) * outputs.max(2) as f64).floor()).collect(),
        false => cells(10).map(|y| y + 0.5).collect(),
    };
    let weights = rows.iter().map(|&i| (unit(1, i) - 0.2).max(0.0).powi(9)).collect();
    [labels, cells(20).map(|p| ((p * 50.0).floor() + 0.5) / 50.0).collect(), weights]
}

#[test]
fn auc_is_the_share_of_pairs_in_order() {
    let [labels, scores, weights] = random_rows(&Auc, &(0..300).collect::<Vec<_>>(), 1);
    let (mut right, mut all) = (0.0, 0.0);
    for i in (0..300).filter(|&i| labels[i] == 1.0) {
        for j in (0..300).filter(|&j| labels[j] == 0.0) {
            let credit =
                if scores[i] == scores[j] { 0.5 } else { f64::from(scores[i] > scores[j]) };
            right += weights[i] * weights[j] * credit;
            all += weights[i] * weights[j];
        }
    }
    assert_score(Auc, Scored::new(&labels, &scores, 1).weights(Some(&weights)), right / all);
}

#[test]
fn average_precision_is_the_mean_precision_at_each_positive() {
    let [labels, scores, weights] = random_rows(&Auc, &(0..300).collect::<Vec<_>>(), 1);
    let sum = |f: &dyn Fn(usize) -> f64| (0..300).map(|i| weights[i] * f(i)).sum::<f64>();
    let precision = |i: usize| {
        let chosen = |j: usize| f64::from(scores[j] >= scores[i]);
        sum(&|j| chosen(j) * labels[j]) / sum(&chosen).max(f64::MIN_POSITIVE)
    };
    let expected = sum(&|i| labels[i] * precision(i)) / sum(&|i| labels[i]);
    assert_score(
        AveragePrecision,
        Scored::new(&labels, &scores, 1).weights(Some(&weights)),
        expected,
    );
}

#[test]
fn order_threads_and_shards_never_change_a_bit() {
    let rows: Vec<u64> = (0..35_000).collect();
    let mut shuffled = rows.clone();
    shuffled.sort_by_key(|&row| Draws::new(6).bits(row));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let by_row = uncensored().filter(|metric| !metric.is_for_queries());
    let cases = by_row.flat_map(|metric| match metric {
        Pinball(_) => vec![(metric, 1), (Pinball(vec![0.1, 0.5, 0.9]), 3)],
        _ if metric.is_for_distributions() => vec![(metric, 2)],
        _ => vec![(metric.clone(), 1), (metric, 3)],
    });
    for (metric, outputs) in cases {
        let summarise = |rows: &[u64]| {
            let [labels, predictions, weights] = random_rows(&metric, rows, outputs);
            let scored = Scored::new(&labels, &predictions, outputs).weights(Some(&weights));
            metric.summarise(&scored.with_sd(metric.is_for_distributions())).unwrap()
        };
        let mut merged = summarise(&[]);
        for shard in [
            &shuffled[..7],
            &shuffled[7..16_000],
            &[],
            &shuffled[16_000..32_000],
            &shuffled[32_000..],
        ] {
            let sent = postcard::to_stdvec(&summarise(shard)).unwrap();
            merged.merge(&postcard::from_bytes::<MetricSummary>(&sent).unwrap()).unwrap();
        }
        let whole = pool.install(|| summarise(&rows)).value().unwrap();
        assert_eq!(merged.value().unwrap().to_bits(), whole.to_bits(), "{metric}");
    }
}

#[test]
fn rows_of_weight_zero_count_for_nothing() {
    for metric in uncensored().filter(|it| !it.is_for_distributions()) {
        let first = if metric.is_for_classes() { 0.0 } else { 3.0 };
        let labels = [first, 1.0, 1e300, 0.0];
        let with = Scored::new(&labels, &[0.3, 0.6, -1e300, f64::INFINITY], 1);
        let with = with.groups(Some(&[0, 0, 0, 1]));
        let without = Scored::new(&labels[..2], &[0.3, 0.6], 1).groups(Some(&[0, 0]));
        let without = metric.evaluate(&without).unwrap();
        assert_eq!(metric.evaluate(&with.weights(Some(&[1.0, 1.0, 0.0, 0.0]))), Ok(without));
    }
}

#[test]
fn undefined_values_say_why() {
    let of = |labels| Scored::new(labels, &[0.1, 0.2, 0.3], 1);
    refused(Auc, of(&[1.0; 3]), "auc is undefined because every row is of class 1");
    refused(Auc, of(&[0.0, 0.0, 1.0]).weights(Some(&[1.0, 1.0, 0.0])), "no row is of class 1");
    refused(Auc, Scored::new(&[0.0, 2.0], &[0.3; 6], 3), "no row is of class 1");
    refused(R2, of(&[0.1; 3]).weights(Some(&[0.1, 0.7, 0.3])), "every label is the same");
    refused(Mape, of(&[1.0, 0.0, 1.0]), "a label is 0");
    refused(RelativeRmse, of(&[1.0, -0.0, 1.0]), "a label is 0");
    refused(AveragePrecision, of(&[0.0; 3]), "no row is of class 1");
    for metric in [PoissonDeviance, GammaDeviance, TweedieDeviance(1.5)] {
        refused(metric, of(&[1e308; 3]), "beyond the range");
    }
    refused(Rmse, of(&[1e200; 3]), "beyond the range");
    refused(R2, of(&[1e200, 0.0, 1.0]), "beyond the range");
    for metric in uncensored().filter(|it| !it.is_for_distributions()) {
        let weightless = of(&[1.0; 3]).weights(Some(&[0.0; 3])).groups(Some(&[0; 3]));
        refused(metric.clone(), weightless, "no row has a weight");
        refused(metric, Scored::new(&[], &[], 1).groups(Some(&[])), "no row has a weight");
    }
}

#[test]
fn bad_input_names_the_row() {
    let of = |labels| Scored::new(labels, &[0.1, 0.2], 1);
    refused(Rmse, of(&[1.0]), "1 labels with 2 predictions");
    refused(Rmse, Scored::new(&[], &[], 0), "rows of 0");
    refused(Rmse, of(&[1.0; 2]).weights(Some(&[1.0])), "1 weights for 2 rows");
    refused(Rmse, of(&[1.0; 2]).weights(Some(&[1.0, -1.0])), "row 1 has the weight -1");
    refused(Rmse, of(&[1.0, f64::NAN]), "row 1 has the label NaN");
    refused(Mae, Scored::new(&[1.0], &[f64::NAN], 1), "row 0 has the prediction NaN");
    refused(LogLoss, Scored::new(&[1.0], &[1.5], 1), "a probability");
    refused(LogLoss, of(&[0.0, 2.0]), "row 1 has the label 2");
    refused(Accuracy, of(&[0.5, 1.0]), "row 0 has the label 0.5");
    refused(Auc, of(&[-1.0, 1.0]), "row 0 has the label -1");
    refused(LogLoss, Scored::new(&[2.0], &[0.5, 0.5], 2), "the number of a class");
    refused(PoissonDeviance, of(&[0.0, -1.0]), "row 1 has the label -1");
    refused(TweedieDeviance(1.5), of(&[0.0, -1.0]), "row 1 has the label -1");
    refused(GammaDeviance, of(&[1.0, 0.0]), "row 1 has the label 0");
    refused(PoissonDeviance, Scored::new(&[1.0], &[0.0], 1), "a mean above 0");
    let summary = |metric: Metric| metric.summarise(&of(&[1.0; 2])).unwrap();
    assert_eq!(summary(Rmse).merge(&summary(Mae)), Err(MetricError::Mismatch));
    assert_eq!(summary(Huber(1.0)).merge(&summary(Huber(2.0))), Err(MetricError::Mismatch));
}
