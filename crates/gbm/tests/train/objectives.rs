//! What each objective minimises, and losses of the user's own.

use std::sync::Arc;

use gbm::{Batch, Loss, Metric, Objective, Scored, Target, TrainError, Trainer};
use ghist::{Categories, Kind};

use crate::data::*;

#[test]
fn every_objective_lowers_its_own_metric_on_new_rows() {
    for objective in Objective::NAMES {
        let data = Data::wave(2000, 0.1).for_objective(objective);
        let held = data.pick(1000..2000);
        let mut trainer = data.pick(0..1000).trainer(&format!("objective={objective} rounds=40"));
        trainer.validate_on("held", held.examples(), &[]).unwrap();
        while trainer.step().unwrap() {}
        let shortfall = |score: f64| match trainer.metric() {
            metric if metric.is_for_survival() => score.exp(),
            metric if metric.higher_is_better() => 1.0 - score,
            _ => score,
        };
        let scores = &trainer.curves()[0].scores;
        assert!(shortfall(scores[39]) < 0.5 * shortfall(scores[0]), "{objective}: {scores:?}");
    }
}

/// Logistic and softmax with offsets, Huber, and the `sd` of normal only start near their minimum.
#[test]
fn intercepts_minimise_the_loss() {
    for objective in Objective::NAMES
        .iter()
        .filter(|name| !["huber", "lambdamart", "normal", "cox"].contains(name))
    {
        let plain =
            Data::wave(301, 0.1).for_objective(objective).weighted(|row| 0.1 + uniform(5, row));
        let shifted = plain.clone().offset(|row| 0.2 * normal(6, row));
        let cases = if ["logistic", "softmax"].contains(objective) {
            vec![plain]
        } else {
            vec![plain, shifted]
        };
        for data in cases {
            let trainer = data.trainer(&format!("objective={objective} quantiles=0.3"));
            let (model, outputs) = (trainer.model(), trainer.model().outputs());
            let loss = |shift: f64| {
                let offset = |i: usize| {
                    data.offsets.as_ref().map_or(0.0, |all| all[i])
                        + if i.is_multiple_of(outputs) { shift } else { 0.0 }
                };
                let moved = Data {
                    offsets: Some((0..301 * outputs).map(offset).collect()),
                    ..data.clone()
                };
                let predictions = moved.predictions(model);
                trainer
                    .metric()
                    .evaluate(
                        &Scored::new(&data.y, &predictions, outputs)
                            .weights(data.weights.as_deref())
                            .survival(model.survival()),
                    )
                    .unwrap()
            };
            assert!(loss(0.0) < loss(-1e-5).min(loss(1e-5)), "{objective}");
        }
    }
}

#[test]
fn a_logistic_intercept_allows_for_offsets() {
    let offset = |row| 2.0 * normal(6, row) + 1.0;
    let label = |row| f64::from(uniform(8, row) < 1.0 / (1.0 + (1.5 - offset(row)).exp()));
    let data =
        Data::new(1, vec![0.0; 20_000], (0..20_000).map(label).collect::<Vec<_>>()).offset(offset);
    assert_abs_diff_eq!(
        data.fit("objective=logistic rounds=0").intercepts()[..],
        [-1.5][..],
        epsilon = 0.08
    );
}

#[test]
fn a_leaf_is_the_weighted_quantile_of_its_rows() {
    for (rows, bins) in [(500, 4), (40_000, 4), (12_000, 6000)] {
        let x: Vec<_> = (0..rows).map(|row| (row % bins) as f64).collect();
        let y: Vec<_> =
            (0..rows).map(|row| x[row] + (normal(1, row) * 64.0).round() / 64.0).collect();
        let weight = |row| (1.0 + 9.0 * uniform(5, row)).floor();
        let data = Data::new(1, x, y).weighted(weight);
        // Offsets scatter the signs of the gradients, which makes thousands of leaves.
        let data = if bins > 4 {
            data.clone().offset(|row| (row % bins) as f64 + 9.0 * normal(2, row % bins).round())
        } else {
            data
        };
        let model = data.fit_plain("objective=quantile quantiles=0.25 max_bin=8192");
        assert!(model.trees()[0].leaves() > bins / 4);
        let start =
            |row: usize| model.intercepts()[0] + data.offsets.as_ref().map_or(0.0, |all| all[row]);
        let margins = data.margins(&model);
        let mut by_leaf: Vec<_> = (0..rows)
            .map(|row| (margins[row] - start(row), data.y[row] - start(row), weight(row)))
            .collect();
        by_leaf.sort_by(|a, b| a.partial_cmp(b).unwrap());
        // Leaves that share a value share it as the quantile of their union too.
        for leaf in by_leaf.chunk_by(|a, b| a.0 == b.0) {
            let mut left = 0.25 * leaf.iter().map(|row| row.2).sum::<f64>();
            let reached = leaf.iter().find(|row| {
                left -= row.2;
                left <= 0.0
            });
            assert_eq!(reached.unwrap().1, leaf[0].0);
        }
    }
}

#[test]
fn several_targets_equal_separate_models() {
    for objective in ["squared", "absolute", "poisson", "logistic"] {
        let parts = [0.1, 2.0].map(|noise| Data::wave(500, noise).for_objective(objective));
        let y = parts[0].y.iter().zip(&parts[1].y).flat_map(|(&a, &b)| [a, b]).collect();
        let (both, text) =
            (Data { y, ..parts[0].clone() }, format!("objective={objective} rounds=5"));
        let together = both.predictions(&both.fit(&text));
        for (k, part) in parts.iter().enumerate() {
            assert!(
                together.iter().skip(k).step_by(2).eq(&part.predictions(&part.fit(&text))),
                "{objective}"
            );
        }
    }
}

#[test]
fn class_weights_equal_the_same_row_weights() {
    for (objective, text, factors) in [
        ("logistic", "scale_pos_weight=3", [1.0, 3.0, 0.0]),
        ("logistic", "class_weight=0=0.5,1=2 scale_pos_weight=2", [0.5, 4.0, 0.0]),
        ("softmax", "class_weight=2=5", [1.0, 1.0, 5.0]),
        ("softmax", "class_weight=balanced", [2.0, 2.0, 0.5]),
    ] {
        let classes: &[f64] =
            if objective == "softmax" { &[0.0, 1.0, 2.0, 2.0, 2.0, 2.0] } else { &[0.0, 1.0] };
        let data = Data { y: classes.repeat(300 / classes.len()), ..Data::wave(300, 0.0) };
        let weight = |row| if row < 150 { 1.0 } else { 3.0 };
        let by_class =
            data.clone().weighted(weight).fit(&format!("objective={objective} rounds=3 {text}"));
        let by_row = data.clone().weighted(|row| weight(row) * factors[data.y[row] as usize]);
        let by_row = by_row.fit(&format!("objective={objective} rounds=3"));
        assert!(
            (by_class.intercepts(), by_class.trees()) == (by_row.intercepts(), by_row.trees()),
            "{text}"
        );
    }
}

#[test]
fn class_weights_go_by_label_and_need_classes() {
    let data = Data::new(1, [0.0; 2], [0.0, 1.0]);
    let labels = Kind::Category(Categories::Text(vec!["no".into(), "yes".into()]));
    let dataset = data.dataset().with_target(Target::new(vec![], labels));
    let start =
        |text| Trainer::new(&dataset, &params(&format!("objective=logistic class_weight={text}")));
    assert_abs_diff_eq!(
        start("yes=4").unwrap().model().intercepts()[..],
        [4f64.ln()][..],
        epsilon = 1e-12
    );
    assert_says(start("1=4").err().unwrap(), "not a class");
    assert_says(data.refusal("class_weight=balanced"), "need a classifier");
}

/// A loss given by the gradient and Hessian of a margin and a label.
struct Own(fn(f64, f64) -> (f64, f64));

impl Loss for Own {
    fn name(&self) -> String {
        "own".into()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        for (row, &label) in batch.labels.iter().enumerate() {
            (batch.grads[0][row], batch.hessians[0][row]) = self.0(batch.margins[0][row], label);
        }
    }
}

#[test]
fn an_own_squared_loss_equals_the_built_in_one() {
    let half = Data::smooth();
    let data = Data::new(3, half.x.repeat(2), [half.y.clone(), half.map_labels(|y| -y).y].concat());
    let mut data = data.weighted(|row| (1 + row % 1000 % 3) as f64);
    data.x[3000..].iter_mut().for_each(|x| *x = -*x);
    let loss = Arc::new(Own(|margin, label| (margin - label, 1.0)));
    let trainer = Trainer::with_loss(&data.dataset(), &params("rounds=5"), loss).unwrap();
    assert_eq!(trainer.metric(), Metric::Rmse);
    let model = finish(trainer);
    assert_eq!((model.objective(), model.trees()), ("own", data.fit("rounds=5").trees()));
    assert!(model.parameters().iter().all(|(name, _)| name != "objective"));
}

#[test]
fn a_negative_hessian_drops_its_row() {
    let data = Data::new(1, [0.0, 0.0, 1.0, 1.0], [2.0, 1e9, 6.0, 1e9]);
    let loss = Arc::new(Own(|margin, y| if y > 100.0 { (NAN, -1.0) } else { (margin - y, 1.0) }));
    let model = finish(Trainer::with_loss(&data.dataset(), &plain_fit(""), loss).unwrap());
    assert_eq!(data.predictions(&model), [2.0, 2.0, 6.0, 6.0]);
    assert_eq!(model.trees()[0].statistics().rows, [2, 1, 1]);
}

#[test]
fn a_loss_that_is_not_finite_ends_the_run_and_keeps_the_model() {
    let losses = [
        Own(|m, y| (if m == 0.0 { -y } else { NAN }, 1.0)),
        Own(|m, y| (-y, if m == 0.0 { 1.0 } else { NAN })),
        Own(|m, y| (if m == 0.0 { -y } else { INF }, 1.0)),
    ];
    for loss in losses {
        let mut trainer =
            Trainer::with_loss(&Data::smooth().dataset(), &params(""), Arc::new(loss)).unwrap();
        assert!(trainer.step().unwrap());
        assert!(matches!(trainer.step(), Err(TrainError::Diverged { round: 2 })));
        assert!(trainer.step().is_err());
        assert_eq!(reloaded(&trainer.finish()).rounds(), 1);
    }
}
