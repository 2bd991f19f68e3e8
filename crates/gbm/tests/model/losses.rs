//! Derivatives against finite differences of losses that are written out here.

use approx::assert_relative_eq;
use exact::Draws;
use gbm::{Batch, Params};

/// The gradients and Hessians of one query's rows, per output.
fn derive(settings: &[(&str, &str)], labels: &[f64], margins: &[Vec<f64>]) -> [Vec<Vec<f64>>; 2] {
    let mut params = Params::default();
    settings.iter().for_each(|(name, text)| params.set(name, text).unwrap());
    let (mut grads, mut hessians) = (margins.to_vec(), margins.to_vec());
    params.loss(margins.len()).gradients(&mut Batch::new(
        labels,
        Some(&vec![0; labels.len()]),
        margins.iter().map(Vec::as_slice).collect(),
        grads.iter_mut().map(Vec::as_mut_slice).collect(),
        hessians.iter_mut().map(Vec::as_mut_slice).collect(),
    ));
    [grads, hessians]
}

/// The first and second derivatives at `at`.
fn differences(loss: impl Fn(f64) -> f64, at: f64) -> [f64; 2] {
    let step = 1e-4;
    let [below, here, above] = [at - step, at, at + step].map(loss);
    [(above - below) / (2.0 * step), (above - 2.0 * here + below) / (step * step)]
}

#[test]
fn pointwise_derivatives_match_finite_differences() {
    type Formula = fn(f64, f64) -> f64;
    let cases: [(&str, Formula); 9] = [
        ("squared", |m, y| (m - y).powi(2) / 2.0),
        ("relative_squared", |m, y| (m / y - 1.0).powi(2) / 2.0),
        ("absolute", |m, y| (m - y).abs()),
        ("huber", |m, y| {
            if (m - y).abs() < 0.7 { (m - y).powi(2) / 2.0 } else { 0.7 * ((m - y).abs() - 0.35) }
        }),
        ("quantile", |m, y| f64::max(0.2 * (y - m), 0.8 * (m - y))),
        ("poisson", |m, y| m.exp() - y * m),
        ("gamma", |m, y| y / m.exp() + m),
        ("tweedie", |m, y| m.exp().powf(0.7) / 0.7 + y * m.exp().powf(-0.3) / 0.3),
        ("logistic", |m, y| y * (-m).exp().ln_1p() + (1.0 - y) * m.exp().ln_1p()),
    ];
    let margins: Vec<_> = (-9..10).map(|i| f64::from(i) * 0.37).collect();
    for (objective, loss) in cases {
        println!("{objective}");
        let settings = [
            ("objective", objective),
            ("huber_delta", "0.7"),
            ("quantiles", "0.2"),
            ("tweedie_variance_power", "1.3"),
        ];
        for label in [0.25, 1.0] {
            let [grads, hessians] = derive(&settings, &[label; 19], std::slice::from_ref(&margins));
            for (row, &margin) in margins.iter().enumerate() {
                let [grad, true_hess] = differences(|margin| loss(margin, label), margin);
                let hess = match objective {
                    "absolute" | "quantile" => 1.0,
                    "huber" => grad / (margin - label),
                    _ => true_hess,
                };
                assert_relative_eq!(grads[0][row], grad, epsilon = 1e-5, max_relative = 1e-5);
                assert_relative_eq!(hessians[0][row], hess, epsilon = 1e-5, max_relative = 1e-5);
            }
        }
    }
}

#[test]
fn softmax_has_the_true_gradient_and_a_damped_diagonal() {
    let margins = [0.3, -1.2, 2.0];
    for (damping, factor) in [("0", 1.5), ("1", 1.0), ("2", 2.0)] {
        let settings = [("objective", "softmax"), ("softmax_damping", damping)];
        let [grads, hessians] = derive(&settings, &[0.0, 1.0, 2.0], &margins.map(|m| vec![m; 3]));
        for (label, class) in (0..9).map(|i| (i / 3, i % 3)) {
            let loss = |margin| {
                let mut margins = margins;
                margins[class] = margin;
                margins.iter().map(|m| m.exp()).sum::<f64>().ln() - margins[label]
            };
            let [grad, hess] = differences(loss, margins[class]);
            assert_relative_eq!(grads[class][label], grad, epsilon = 1e-5, max_relative = 1e-5);
            assert_relative_eq!(
                hessians[class][label],
                factor * hess,
                epsilon = 1e-5,
                max_relative = 1e-5
            );
        }
    }
}

/// Each pair's weight comes from really swapping it, and is then held fixed.
#[test]
fn lambdamart_matches_a_weighted_logistic_loss_over_all_pairs() {
    let draw = |key, row| Draws::new(1).key(key).unit(row);
    let labels: Vec<_> = (0..12).map(|row| (4.0 * draw(0, row)).floor()).collect();
    let scores: Vec<_> = (0..12).map(|row| 3.0 * draw(1, row)).collect();
    let ranks: Vec<_> =
        scores.iter().map(|s| scores.iter().filter(|&other| other > s).count()).collect();
    let worth = |label: f64, rank: usize| (label.exp2() - 1.0) / (rank as f64 + 2.0).log2();
    let dcg =
        |ranks: &[usize]| labels.iter().zip(ranks).map(|(&y, &rank)| worth(y, rank)).sum::<f64>();
    let mut ideal = labels.clone();
    ideal.sort_by(|a, b| b.total_cmp(a));

    for top in [3, 30] {
        let best: f64 = ideal.iter().take(top).zip(0..).map(|(&y, rank)| worth(y, rank)).sum();
        let weigh = |(a, b): (usize, usize)| {
            let mut swapped = ranks.clone();
            swapped.swap(a, b);
            (
                a,
                b,
                (dcg(&swapped) - dcg(&ranks)).abs() / best / (0.01 + (scores[a] - scores[b]).abs()),
            )
        };
        let counts =
            |&(a, b): &(usize, usize)| labels[a] > labels[b] && ranks[a].min(ranks[b]) < top;
        let pairs: Vec<_> = (0..144).map(|i| (i / 12, i % 12)).filter(counts).map(weigh).collect();
        let pull: f64 =
            pairs.iter().map(|&(a, b, w)| 2.0 * w / (1.0 + (scores[a] - scores[b]).exp())).sum();
        let damping = (1.0 + pull).log2() / pull;

        let settings = [("objective", "lambdamart"), ("lambdamart_truncation", &top.to_string())];
        let [grads, hessians] = derive(&settings, &labels, std::slice::from_ref(&scores));
        for row in 0..12 {
            let loss = |score| {
                let mut scores = scores.clone();
                scores[row] = score;
                pairs
                    .iter()
                    .map(|&(a, b, w)| damping * w * (scores[b] - scores[a]).exp().ln_1p())
                    .sum()
            };
            let [grad, hess] = differences(loss, scores[row]);
            assert_relative_eq!(grads[0][row], grad, epsilon = 1e-5, max_relative = 1e-5);
            assert_relative_eq!(hessians[0][row], hess, epsilon = 1e-5, max_relative = 1e-5);
        }
    }
}
