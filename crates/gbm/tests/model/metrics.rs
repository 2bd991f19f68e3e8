//! Metrics, against worked values and naive twins.

use exact::Draws;
use gbm::Metric::{Accuracy, Auc, LogLoss, Mae, Mape, R2, Rmse};
use gbm::{Metric, MetricError, MetricSummary, Scored};

#[track_caller]
fn close(metric: Metric, scored: Scored, expected: f64) {
    let found = metric.evaluate(&scored).unwrap();
    assert!(
        (found - expected).abs() <= 1e-12 * expected.abs(),
        "{metric}: {found}, not {expected}"
    );
}

#[track_caller]
fn refused(metric: Metric, scored: Scored, part: &str) {
    let message = metric.evaluate(&scored).unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn names_round_trip_and_know_their_direction() {
    assert!(Metric::ALL.iter().all(|metric| metric.to_string().parse() == Ok(*metric)));
    assert_eq!("Log_Loss".parse(), Ok(LogLoss));
    assert!("rms".parse::<Metric>().unwrap_err().to_string().contains("rmse, mae"));
    assert!([R2, Accuracy, Auc].iter().all(|metric| metric.higher_is_better()));
    assert!(![Rmse, Mae, Mape, LogLoss].iter().any(|metric| metric.higher_is_better()));
}

/// Edge cases 16 and 20.
#[test]
fn regression_metrics_match_worked_values_at_any_scale() {
    for (unit, weight) in [(1.0, 1.0), (2f64.powi(66), 1e9), (2f64.powi(-30), 1e-9), (1e100, 1e90)]
    {
        let [labels, predictions] = [[1.0, 2.0, 6.0], [2.0, 2.0, 4.0]].map(|a| a.map(|x| x * unit));
        let weights = [weight, weight, 2.0 * weight];
        let scored = Scored::new(&labels, &predictions, 1).weights(Some(&weights));
        close(Rmse, scored, 1.5 * unit);
        close(Mae, scored, 1.25 * unit);
        close(Mape, scored, (1.0 + 2.0 / 3.0) / 4.0);
        close(R2, scored, 1.0 - 9.0 / 20.75);
    }
    let two_targets = Scored::new(&[0.0, 0.0, 2.0, 4.0], &[1.0, 0.0, 2.0, 1.0], 2);
    close(Rmse, two_targets, 2.5f64.sqrt());
    close(R2, two_targets, ((1.0 - 1.0 / 2.0) + (1.0 - 9.0 / 8.0)) / 2.0);
}

/// Edge case 17.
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
        close(R2, Scored::new(&labels, &predictions, 1).weights(Some(&weights)), expected);
    }
}

#[test]
fn classification_metrics_match_worked_values() {
    let ln = f64::ln;
    let binary = Scored::new(&[0.0, 1.0, 0.0, 1.0], &[0.2, 0.5, 0.5, 0.9], 1);
    let binary = binary.weights(Some(&[1.0, 2.0, 3.0, 4.0]));
    close(LogLoss, binary, -(ln(0.8) + 5.0 * ln(0.5) + 4.0 * ln(0.9)) / 10.0);
    close(Accuracy, binary, 0.8);
    close(Auc, binary, (2.0 * (1.0 + 1.5) + 4.0 * 4.0) / 24.0);
    close(LogLoss, Scored::new(&[0.25], &[0.4], 1), -(0.25 * ln(0.4) + 0.75 * ln(0.6)));
    close(LogLoss, Scored::new(&[1.0, 0.0], &[0.0, 0.0], 1), -ln(1e-15) / 2.0);
    close(Auc, Scored::new(&[1.0, 0.0], &[0.0, -0.0], 1), 0.5);

    let three = Scored::new(&[0.0, 1.0, 2.0], &[0.5, 0.3, 0.2, 0.4, 0.4, 0.2, 0.6, 0.2, 0.2], 3);
    close(LogLoss, three, -ln(0.5 * 0.4 * 0.2) / 3.0);
    close(Accuracy, three, 1.0 / 3.0);
    close(Auc, three, (0.5 + 1.0 + 0.5) / 3.0);
}

/// Labels, predictions with many ties, and weights of which a fifth are 0.
fn random_rows(metric: Metric, rows: &[u64], outputs: usize) -> [Vec<f64>; 3] {
    let unit = |key, i| Draws::new(5).key(key).unit(i);
    let cells =
        |key| rows.iter().flat_map(move |&i| (0..outputs as u64).map(move |k| unit(key + k, i)));
    let labels = match metric.is_for_classes() {
        true => rows.iter().map(|&i| (unit(0, i) * outputs.max(2) as f64).floor()).collect(),
        false => cells(10).map(|y| y + 0.5).collect(),
    };
    let weights = rows.iter().map(|&i| (unit(1, i) - 0.2).max(0.0).powi(9)).collect();
    [labels, cells(20).map(|p| (p * 50.0).floor() / 50.0).collect(), weights]
}

#[test]
fn auc_is_the_share_of_pairs_in_order() {
    let [labels, scores, weights] = random_rows(Auc, &(0..300).collect::<Vec<_>>(), 1);
    let (mut right, mut all) = (0.0, 0.0);
    for i in (0..300).filter(|&i| labels[i] == 1.0) {
        for j in (0..300).filter(|&j| labels[j] == 0.0) {
            let credit =
                if scores[i] == scores[j] { 0.5 } else { f64::from(scores[i] > scores[j]) };
            right += weights[i] * weights[j] * credit;
            all += weights[i] * weights[j];
        }
    }
    close(Auc, Scored::new(&labels, &scores, 1).weights(Some(&weights)), right / all);
}

#[test]
fn order_threads_and_shards_never_change_a_bit() {
    let rows: Vec<u64> = (0..35_000).collect();
    let mut shuffled = rows.clone();
    shuffled.sort_by_key(|&row| Draws::new(6).bits(row));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (&metric, outputs) in Metric::ALL.iter().flat_map(|metric| [(metric, 1), (metric, 3)]) {
        let summarise = |rows: &[u64]| {
            let [labels, predictions, weights] = random_rows(metric, rows, outputs);
            let scored = Scored::new(&labels, &predictions, outputs).weights(Some(&weights));
            metric.summarise(&scored).unwrap()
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

/// Edge case 19.
#[test]
fn rows_of_weight_zero_count_for_nothing() {
    for &metric in Metric::ALL {
        let first = if metric.is_for_classes() { 0.0 } else { 3.0 };
        let labels = [first, 1.0, 1e300, 0.0];
        let with = Scored::new(&labels, &[0.3, 0.6, -1e300, f64::INFINITY], 1);
        let without = metric.evaluate(&Scored::new(&labels[..2], &[0.3, 0.6], 1)).unwrap();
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
    refused(Rmse, of(&[1e200; 3]), "beyond the range");
    refused(R2, of(&[1e200, 0.0, 1.0]), "beyond the range");
    for &metric in Metric::ALL {
        refused(metric, of(&[1.0; 3]).weights(Some(&[0.0; 3])), "no row has a weight");
        refused(metric, Scored::new(&[], &[], 1), "no row has a weight");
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
    let summary = |metric: Metric| metric.summarise(&of(&[1.0; 2])).unwrap();
    assert_eq!(summary(Rmse).merge(&summary(Mae)), Err(MetricError::Mismatch));
}
