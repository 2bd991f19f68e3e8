//! The survival metrics, against naive twins and SciPy's distributions.

use exact::{exp, ln};
use metrics::AftDistribution::{Extreme, Logistic, Normal};
use metrics::Metric::{AftNloglik, Concordance, CoxNloglik};
use metrics::{CoxTies, Survival};

use crate::*;

const INF: f64 = f64::INFINITY;
const EFRON: Survival = Survival::Cox(CoxTies::Efron);
const AFT: Survival = Survival::Aft { distribution: Normal, scale: 0.7 };

/// Labels, predictions and weights with ties of every kind, and intervals if the model takes them.
fn rows(survival: Survival, rows: &[u64], times: f64) -> [Vec<f64>; 3] {
    let unit = |stream, row| Draws::new(9).key(stream).unit(row);
    let bounds = |&row: &u64| {
        let time = 1.0 + (times * unit(0, row)).floor();
        match (unit(1, row) * 10.0) as u8 {
            0..3 => [time, INF],
            3 if survival.takes_intervals() => [0.0, time],
            4 if survival.takes_intervals() => [time, time + 2.0],
            _ => [time; 2],
        }
    };
    let prediction = |&row: &u64| exp((20.0 * unit(2, row)).floor() / 5.0 + unit(0, row).round());
    let weights = rows.iter().map(|&row| (unit(3, row) - 0.1).max(0.0).powi(3)).collect();
    [rows.iter().flat_map(bounds).collect(), rows.iter().map(prediction).collect(), weights]
}

fn scored<'a>(survival: Survival, [labels, predictions, weights]: &'a [Vec<f64>; 3]) -> Scored<'a> {
    Scored::new(labels, predictions, 1).weights(Some(weights)).survival(Some(survival))
}

#[test]
fn concordance_is_the_share_of_known_pairs_in_order() {
    for survival in [EFRON, AFT] {
        let data @ [labels, scores, weights] = &rows(survival, &Vec::from_iter(0..300), 12.0);
        let (bounds, mut right, mut all) = (labels.as_chunks::<2>().0, 0.0, 0.0);
        for (i, j) in (0..300).flat_map(|i| (0..300).map(move |j| (i, j))) {
            let ([_, end], [start, latest]) = (bounds[i], bounds[j]);
            if end < start || (end == start && latest > start) {
                let is_right = (scores[i] > scores[j]) == (survival == EFRON);
                let credit = if scores[i] == scores[j] { 0.5 } else { f64::from(is_right) };
                right += weights[i] * weights[j] * credit;
                all += weights[i] * weights[j];
            }
        }
        assert_score(Concordance, scored(survival, data), right / all);
    }
}

#[test]
fn cox_nloglik_is_efrons_or_breslows_partial_likelihood() {
    for ties in [CoxTies::Efron, CoxTies::Breslow] {
        let data @ [labels, ratios, weights] = &rows(EFRON, &Vec::from_iter(0..300), 12.0);
        let (bounds, mut loss, mut events) = (labels.as_chunks::<2>().0, 0.0, 0.0);
        let risk = |i: usize| weights[i] * ratios[i];
        for time in (1..=12).map(f64::from) {
            let tied: Vec<_> =
                (0..300).filter(|&i| bounds[i] == [time; 2] && weights[i] > 0.0).collect();
            let at_risk: f64 = (0..300).filter(|&i| bounds[i][0] >= time).map(risk).sum();
            let (count, leaving) = (tied.len() as f64, tied.iter().map(|&i| risk(i)).sum::<f64>());
            let weight: f64 = tied.iter().map(|&i| weights[i]).sum();
            for (step, &i) in tied.iter().enumerate() {
                let gone = if ties == CoxTies::Efron { step as f64 / count } else { 0.0 };
                loss += weight / count * ln(at_risk - gone * leaving) - weights[i] * ln(ratios[i]);
            }
            events += weight;
        }
        assert_score(CoxNloglik, scored(Survival::Cox(ties), data), loss / events);
    }
}

#[test]
fn aft_nloglik_has_the_values_of_scipy_also_far_in_the_tails() {
    let labels =
        [[3.0; 2], [9.0, INF], [0.0, 2.0], [5.0, 8.0], [4e12, INF], [0.0, 4e-12], [0.0, INF]];
    for (distribution, losses) in [
        (
            Normal,
            [
                1.7453258522301,
                2.0928446482562,
                1.8261293245973,
                1.5421890710707,
                783.6496095829,
                783.6496095829,
            ],
        ),
        (
            Logistic,
            [
                2.1701628384305,
                1.4315215052285,
                1.3061142483492,
                1.8964308700248,
                39.472887308469,
                39.472887308469,
            ],
        ),
        (
            Extreme,
            [
                1.8159156453789,
                3.1850619438448,
                1.1702156769895,
                1.6875694552049,
                1.3894954943731e17,
                39.472887308469,
            ],
        ),
    ] {
        for (bounds, expected) in labels.iter().zip(losses.into_iter().chain([0.0])) {
            let survival = Some(Survival::Aft { distribution, scale: 0.7 });
            assert_score(AftNloglik, Scored::new(bounds, &[4.0], 1).survival(survival), expected);
        }
    }
}

#[test]
fn aft_derivatives_are_those_of_the_loss() {
    for distribution in [Normal, Logistic, Extreme] {
        let survival = Some(Survival::Aft { distribution, scale: 1.0 });
        for lower in [-9.0, -2.0, -0.1, 0.4, 2.6, 4.0] {
            let intervals = [0.0, 3e-5, 0.01, 1.5, INF].map(|width| [lower, lower + width]);
            for bounds in intervals.into_iter().chain([[-INF, lower]]) {
                let loss = |margin: f64| {
                    let (labels, prediction) = (bounds.map(exp), [exp(margin)]);
                    AftNloglik.evaluate(&Scored::new(&labels, &prediction, 1).survival(survival))
                };
                let [before, here, after] = [-2e-3, 0.0, 2e-3].map(|margin| loss(margin).unwrap());
                let expected = [(after - before) / 4e-3, (after - 2.0 * here + before) / 4e-6];
                let found = distribution.derivatives(bounds);
                assert_relative_eq!(found[..], expected[..], epsilon = 1e-5, max_relative = 1e-4);
            }
        }
        for bounds in [[1e9, INF], [-INF, -1e9], [1e9, 2e9], [-2e9, -1e9], [1e9; 2], [-1e9; 2]] {
            let [first, second] = distribution.derivatives(bounds);
            assert!(
                first * bounds[0].signum() < -0.99 && second > -1e-9,
                "{distribution} {bounds:?}"
            );
        }
    }
}

#[test]
fn order_and_shards_never_change_a_bit() {
    let mut order = Vec::from_iter(0..20_000);
    for (metric, survival, times) in [
        (Concordance, AFT, 50.0),
        (CoxNloglik, EFRON, 50.0),
        (CoxNloglik, EFRON, 1e5),
        (AftNloglik, AFT, 50.0),
    ] {
        let summary = |order: &[u64]| {
            metric.summarise(&scored(survival, &rows(survival, order, times))).unwrap()
        };
        let (whole, mut merged) = (summary(&order).value().unwrap(), summary(&[]));
        order.sort_by_key(|&row| Draws::new(whole.to_bits()).bits(row));
        for shard in order.chunks(1700) {
            let sent = postcard::to_stdvec(&summary(shard)).unwrap();
            merged.merge(&postcard::from_bytes::<MetricSummary>(&sent).unwrap()).unwrap();
        }
        assert_eq!(merged.value().unwrap().to_bits(), whole.to_bits(), "{metric}");
    }
}

#[test]
fn what_cannot_be_scored_says_why() {
    let of = |labels, survival| Scored::new(labels, &[0.1, 0.2], 1).survival(survival);
    refused(Concordance, of(&[1.0, 2.0], None), "needs a survival model");
    refused(Rmse, of(&[1.0, 1.0, 2.0, INF], Some(AFT)), "not censored");
    refused(CoxNloglik, of(&[1.0; 4], Some(AFT)), "the objective in its name");
    refused(Concordance, of(&[1.0; 2], Some(AFT)), "cannot pair 2 labels");
    refused(Concordance, of(&[1.0; 4], Some(AFT)), "no row is known to outlive another");
    refused(CoxNloglik, of(&[1.0, INF, 2.0, INF], Some(EFRON)), "no row has an event");
    refused(CoxNloglik, of(&[1.0, 1.0, 2.0, 3.0], Some(EFRON)), "row 1 has the label 3");
    refused(Concordance, of(&[-1.0, -1.0, 2.0, 2.0], Some(EFRON)), "row 0 has the label -1");
    refused(AftNloglik, of(&[1.0, 1.0, 0.0, 0.0], Some(AFT)), "a time above 0");
    assert_eq!(["cox-nloglik", "aft-nloglik"].map(str::parse), [Ok(CoxNloglik), Ok(AftNloglik)]);
}
