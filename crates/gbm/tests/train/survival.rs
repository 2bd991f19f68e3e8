//! Cox's and the accelerated failure time objectives.

use gbm::{Baseline, Dataset, Examples, Metric, Model, Node, Scope, Scored, SplitBy, Trainer};

use crate::data::*;

/// Each row is its own value of the only feature. Its time is one of five, and every third is censored.
fn tied(rows: usize) -> Data {
    let bounds = |row| {
        let time = (1.0 + 5.0 * uniform(1, row)).floor();
        [time, if row % 3 == 0 { INF } else { time }]
    };
    let x = Vec::from_iter((0..rows).map(|row| row as f64));
    let data = Data::new(1, x, Vec::from_iter((0..rows).flat_map(bounds)));
    data.weighted(|row| 0.2 + uniform(2, row)).offset(|row| 0.5 * normal(3, row))
}

fn scored<'a>(data: &'a Data, model: &Model, predictions: &'a [f64]) -> Scored<'a> {
    Scored::new(&data.y, predictions, 1).weights(data.weights.as_deref()).survival(model.survival())
}

#[test]
fn a_leaf_of_one_row_takes_newtons_step_on_the_likelihood() {
    let data = tied(12);
    let weights = data.weights.clone().unwrap();
    let events: f64 = (0..12).filter(|row| row % 3 > 0).map(|row| weights[row]).sum();
    for (text, total) in [
        ("objective=cox", events),
        ("objective=cox cox_ties=breslow", events),
        ("objective=aft aft_scale=0.8", weights.iter().sum()),
        ("objective=aft aft_distribution=logistic aft_scale=2", weights.iter().sum()),
        ("objective=aft aft_distribution=extreme", weights.iter().sum()),
    ] {
        let model = data.fit_plain(&format!("{text} max_delta_step=1e9"));
        let mut before = model.clone();
        before.truncate(0);
        let (start, tree) = (data.margins(&before), &model.trees()[0]);
        assert_eq!(tree.nodes().filter(|node| matches!(node, Node::Leaf(_))).count(), 12, "{text}");
        for (row, end) in data.margins(&model).into_iter().enumerate() {
            let loss = |shift: f64| {
                let mut predictions = data.predictions(&before);
                predictions[row] *= shift.exp();
                total
                    * model.usual_metrics()[0]
                        .evaluate(&scored(&data, &model, &predictions))
                        .unwrap()
            };
            let (grad, hess) = (
                (loss(1e-4) - loss(-1e-4)) / 2e-4,
                (loss(1e-3) - 2.0 * loss(0.0) + loss(-1e-3)) / 1e-6,
            );
            approx::assert_relative_eq!(end - start[row], -grad / hess, max_relative = 1e-4);
        }
    }
}

#[test]
fn the_labels_of_held_out_rows_stay_out_of_the_risk_sets() {
    let data = Data::wave(300, 0.1).for_objective("cox").weighted(|row| 0.5 + uniform(2, row));
    let fold = data.dataset().folds(3, SplitBy::Rows, 0).unwrap().remove(0);
    let roles = fold.roles(&gbm::SplitRows { rows: 300, ..Default::default() });
    let with_role = |role| Vec::from_iter((0..300).filter(|&row| roles[row as usize] == role));
    let (params, all) = (params("objective=cox rounds=5"), data.dataset());

    let mut trainer = Trainer::new(&all.holding_out(&fold).unwrap(), &params).unwrap();
    trainer.validate_on_scope("fold", Scope::HeldOut, &[]).unwrap();
    while trainer.step().unwrap() {}
    let alone = all.select(&with_role(gbm::FoldRole::Training)).unwrap();
    let alone = finish(Trainer::new(&alone, &params).unwrap());
    assert_eq!(data.margins(trainer.model()), data.margins(&alone));

    let held = data.pick(with_role(gbm::FoldRole::HeldOut).into_iter().map(|row| row as usize));
    let expected = Metric::CoxNloglik.evaluate(&scored(&held, &alone, &held.predictions(&alone)));
    assert_abs_diff_eq!(trainer.curves()[0].scores[4], expected.unwrap(), epsilon = 1e-12);
}

#[test]
fn without_features_a_baseline_is_nelson_and_aalens_and_files_keep_it() {
    let data = Data::new(1, [0.0; 5], [1.0, 1.0, 2.0, INF, 2.0, 2.0, 2.0, 2.0, 4.0, INF]);
    for (ties, tied_step) in [("breslow", 2.0 / 4.0), ("efron", 1.0 / 4.0 + 1.0 / 3.0)] {
        let mut model = data.fit(&format!("objective=cox rounds=2 cox_ties={ties}"));
        assert_says(model.survival_at(1.0).err().unwrap(), "no baseline");
        let predictions = data.predictions(&model);
        let summary = Metric::CoxNloglik.summarise(&scored(&data, &model, &predictions)).unwrap();
        model.set_baseline(Some(Baseline::fit(&summary.event_times().unwrap()).unwrap())).unwrap();
        for (time, hazard) in
            [(0.9, 0.0), (1.0, 0.2), (2.0, 0.2 + tied_step), (9.0, 0.2 + tied_step)]
        {
            let found = model.survival_at(time).unwrap()(predictions[0], 0);
            assert_abs_diff_eq!(found, f64::exp(-hazard), epsilon = 1e-12);
        }
        assert_eq!(reloaded(&model), model);
        assert_eq!(Model::from_bytes(model.to_json().as_bytes()).unwrap(), model);
        model.truncate(1);
        assert!(model.baseline().is_none() && reloaded(&model).survival().is_some());
    }
}

#[test]
fn a_baseline_of_very_many_times_is_thinned() {
    let rows = 20_000;
    let data = Data::new(1, vec![0.0; rows], Vec::from_iter((0..2 * rows).map(|i| (i / 2) as f64)));
    let mut model = data.fit("objective=cox rounds=0");
    let summary = Metric::CoxNloglik.summarise(&scored(&data, &model, &vec![1.0; rows])).unwrap();
    model.set_baseline(Some(Baseline::fit(&summary.event_times().unwrap()).unwrap())).unwrap();
    assert!(model.to_bytes().len() < 70_000);
    for time in [0.0, 777.0, 19_000.0, 19_999.0] {
        let found = model.survival_at(time).unwrap()(1.0, 0);
        assert_abs_diff_eq!(found, 1.0 - (time + 1.0) / rows as f64, epsilon = 3e-4);
    }
}

#[test]
fn labels_that_are_no_bounds_are_refused() {
    let refusal = |labels: &[f64], text| Data::new(1, [0.0, 1.0], labels).refusal(text);
    assert_says(refusal(&[1.0, 2.0], "objective=cox"), "two labels per row");
    assert_says(refusal(&[1.0, 1.0, 2.0, 3.0], "objective=cox"), "row 1 has the label 3");
    assert_says(refusal(&[1.0, 1.0, 2.0, 1.0], "objective=aft"), "not below the lower");
    assert_says(refusal(&[0.0, 0.0, 2.0, 2.0], "objective=aft"), "a time above 0");
    assert_says(refusal(&[1.0, 1.0, 2.0, INF], "objective=squared"), "a finite number");
    let data = Data::new(1, [0.0], [INF, INF]);
    assert!(
        Dataset::new(data.schema.clone(), &[Examples::new(data.features(), &data.y)], 9).is_err()
    );
}
