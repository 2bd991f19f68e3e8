//! Explanations of trained models.

use std::ops::ControlFlow;

use approx::assert_abs_diff_eq;
use gbm::{Dataset, Examples, ExplainOptions, Model, Node, Params, PredictOptions, Rule, Trainer};
use ghist::{Features, Schema};

use crate::random::{Random, WIDTH};
use crate::{assert_adds_up, sums, tolerance};

const ROWS: usize = 200;

fn params(pairs: &[(&str, &str)]) -> Params {
    let mut params = Params::default();
    [("rounds", "5")].iter().chain(pairs).for_each(|(name, text)| params.set(name, text).unwrap());
    params
}

/// A schema, rows with missing values and categories, and labels from 0 to 2.
fn table() -> (Schema, Vec<f64>, Vec<f64>) {
    let mut random = Random::new(4);
    let mut rows = random.rows(ROWS);
    rows.chunks_mut(WIDTH).for_each(|row| row[4] = f64::from(random.below(3)));
    let labels = rows.chunks(WIDTH).map(|row| f64::from(row[0] > 0.7) + f64::from(row[4] == 1.0));
    let labels = labels.collect();
    (random.model().schema().clone(), rows, labels)
}

fn explain(model: &Model, rows: &Features) -> Vec<f64> {
    assert_adds_up(model, rows, ExplainOptions::default(), PredictOptions::default())
}

#[test]
fn every_objective_adds_up_to_its_margins() {
    let (schema, rows, labels) = table();
    let rows = Features::row_major(&rows, WIDTH).unwrap();
    let groups: Vec<u32> = (0..ROWS as u32).map(|row| row / 20).collect();
    let objectives = "squared relative_squared absolute huber quantile poisson gamma tweedie logistic softmax lambdamart";
    for objective in objectives.split(' ') {
        let label = |&label: &f64| match objective {
            "logistic" => label.min(1.0),
            "softmax" => label,
            _ => label + 1.0,
        };
        let labels: Vec<f64> = labels.iter().map(label).collect();
        let examples = Examples::new(rows.clone(), &labels);
        let examples = if objective == "lambdamart" { examples.groups(&groups) } else { examples };
        for (gain, splits) in [("0", true), ("1e30", false)] {
            let mut params = params(&[("objective", objective), ("min_split_gain", gain)]);
            if objective == "quantile" {
                params.set("quantiles", "[0.1,0.5,0.9]").unwrap();
            }
            let model = gbm::train(schema.clone(), examples.clone(), &params).unwrap();
            let credited = explain(&model, &rows).chunks(WIDTH + 1).any(|row| row[0] != 0.0);
            assert_eq!(credited, splits, "{objective}");
        }
    }
}

#[test]
fn values_on_and_beside_a_cut_take_the_side_that_prediction_takes() {
    let xs: Vec<f64> = (0..40).map(|i| f64::from(i) * 0.1).collect();
    let examples = Examples::new(Features::row_major(&xs, 1).unwrap(), &xs);
    let model = gbm::train(Schema::numeric(1), examples, &params(&[])).unwrap();
    let mut probes = Vec::new();
    for node in model.trees().iter().flat_map(|tree| tree.nodes()) {
        if let Node::Split { rule: Rule::Numeric { threshold: cut, .. }, .. } = node {
            let single = cut as f32;
            probes.extend([cut, cut.next_down(), cut.next_up()]);
            probes.extend([single, single.next_down(), single.next_up()].map(f64::from));
        }
    }
    assert!(probes.len() > 60);
    explain(&model, &Features::row_major(&probes, 1).unwrap());
    let singles: Vec<f32> = probes.iter().map(|&probe| probe as f32).collect();
    explain(&model, &Features::row_major(&singles, 1).unwrap());
}

#[test]
fn rows_of_weight_zero_change_no_explanation() {
    let (schema, rows, labels) = table();
    let padded = [&[1e30, -1e30, 7.0, 0.25, 3.0], &rows[..]].concat();
    let (wild, weights) = ([&[1e9], &labels[..]].concat(), [&[0.0], &[1.0; ROWS][..]].concat());
    let [rows, padded] = [&rows, &padded].map(|rows| Features::row_major(rows, WIDTH).unwrap());
    for subsample in ["1", "0.5"] {
        let params = params(&[("subsample", subsample)]);
        let values =
            |examples| explain(&gbm::train(schema.clone(), examples, &params).unwrap(), &padded);
        assert_eq!(
            values(Examples::new(padded.clone(), &wild).weights(&weights)),
            values(Examples::new(rows.clone(), &labels))
        );
    }
}

#[test]
fn an_early_stopped_model_is_explained_at_its_best_round() {
    let rows = Features::row_major(&[0.0, 0.0, 1.0, 1.0], 1).unwrap();
    let params = params(&[("rounds", "100"), ("early_stopping_rounds", "10"), ("reg_lambda", "0")]);
    let examples = Examples::new(rows.clone(), &[-1.0, -1.0, 1.0, 1.0]);
    let dataset = Dataset::new(Schema::numeric(1), &[examples], params.max_bin).unwrap();
    let after_six = [-1.0, -1.0, 1.0, 1.0].map(|label| label * (1.0 - 0.9f64.powi(6)));
    let mut trainer = Trainer::new(&dataset, &params).unwrap();
    trainer.validate_on("valid", Examples::new(rows.clone(), &after_six), &[]).unwrap();
    let model = trainer.run(|_| ControlFlow::Continue(())).unwrap();
    assert_abs_diff_eq!(
        sums(&explain(&model, &rows), 2)[..],
        after_six[..],
        epsilon = tolerance(&after_six)
    );

    let mut longer = gbm::train(
        Schema::numeric(1),
        Examples::new(rows.clone(), &[-1.0, -1.0, 1.0, 1.0]),
        &self::params(&[("rounds", "16"), ("reg_lambda", "0")]),
    )
    .unwrap();
    longer.set_default_rounds(Some(6)).unwrap();
    assert_eq!(explain(&longer, &rows), explain(&model, &rows));
}
