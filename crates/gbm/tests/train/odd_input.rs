//! Input at and past the limits gives a model or an error, never a panic.

use gbm::{Examples, Objective, Params, PredictOptions, TrainError, Trainer};
use ghist::{Features, Schema};

use crate::data::*;

#[test]
fn without_features_the_model_is_the_mean() {
    let features = Features::new(2, Vec::new(), None).unwrap();
    for text in ["", "colsample_bytree=0.5 colsample_bynode=0.5 min_child_samples=2"] {
        let model = gbm::train(
            Schema::numeric(0),
            Examples::new(features.clone(), &[1.0, 3.0]),
            &params(text),
        );
        assert_eq!(model.unwrap().predict(&features, PredictOptions::default()).unwrap(), [2.0; 2]);
    }
}

#[test]
fn one_row_or_none_drawn_gives_finite_margins_with_every_objective() {
    for objective in Objective::NAMES {
        let one = Data::new(1, [1.0], [1.0]).for_objective(objective);
        let model =
            one.fit(&format!("objective={objective} rounds=3 reg_lambda=0 min_child_weight=0"));
        assert!(one.margins(&model).iter().all(|margin| margin.is_finite()), "{objective}");

        let data = Data::wave(100, 0.1).for_objective(objective);
        for sampling in ["1e-12", "1e-12 sampling_method=mvs", "5e-324 sampling_method=mvs"] {
            let model = data.fit(&format!("objective={objective} rounds=2 reg_lambda=0 min_child_weight=0 subsample={sampling}"));
            assert_eq!(data.margins(&model), model.intercepts().repeat(100), "{objective}");
        }
    }
}

#[test]
fn labels_near_the_largest_number_fit_or_are_refused() {
    let data = Data::smooth();
    let factor = 2f64.powi(995);
    for objective in ["squared", "absolute", "squared subsample=0.5 sampling_method=mvs"] {
        let text = format!("rounds=5 objective={objective}");
        let model = reloaded(&data.clone().map_labels(|y| y * factor).fit(&text));
        let found: Vec<_> = data.predictions(&model).iter().map(|p| p / factor).collect();
        assert_abs_diff_eq!(found[..], data.predictions(&data.fit(&text))[..], epsilon = 1e-9);
    }
    for objective in Objective::NAMES {
        for (labels, weight) in [
            ([1e300, 1.0], 1.0),
            ([f64::MAX, f64::MIN], 1.0),
            ([0.0, 1.0], f64::MAX),
            ([0.0, 1.0], 5e-324),
        ] {
            let data =
                Data::new(1, [0.0, 1.0, 1.0, 0.0, 2.0, 3.0], labels.repeat(3)).weighted(|_| weight);
            let data = Data { groups: Some(vec![0; 6]), ..data };
            if let Ok(model) = data.try_fit(&plain_fit(&format!("objective={objective} rounds=3")))
            {
                assert!(
                    data.margins(&reloaded(&model)).iter().all(|m| m.is_finite()),
                    "{objective} {labels:?} {weight}"
                );
            }
        }
    }
    assert!(matches!(
        data.try_fit(&params("learning_rate=1e200")),
        Err(TrainError::Diverged { round: 2 })
    ));
}

#[test]
fn softmax_refuses_what_cannot_be_a_class() {
    for (label, message) in [
        (1e18, "is the target an ID"),
        (1e300, "is the target an ID"),
        (-1.0, "row 1"),
        (0.5, "row 1"),
    ] {
        assert_says(Data::new(1, [0.0, 1.0], [0.0, label]).refusal("objective=softmax"), message);
    }
}

#[test]
fn the_fewest_and_most_bins_work_at_any_depth() {
    let x: Vec<_> = (0..5000).map(|row| normal(0, row)).collect();
    Data::new(1, x.clone(), x).map_labels(|x| (x * 100.0).round()).assert_exact("max_bin=65536");
    let model = Data::new(1, [1.0, 2.0, NAN], [0.0, 2.0, 4.0]).fit_plain("max_bin=2");
    assert_abs_diff_eq!(predict(&model, &[1.0, 2.0, NAN])[..], [1.0, 1.0, 4.0][..], epsilon = 1e-9);
}

#[test]
fn fields_assigned_out_of_range_are_refused_by_name() {
    type Spoil = fn(&mut Params);
    let cases: [(&str, Spoil); 10] = [
        ("learning_rate", |p| p.learning_rate = NAN),
        ("subsample", |p| p.subsample = 0.0),
        ("reg_lambda", |p| p.reg_lambda = -1.0),
        ("num_parallel_tree", |p| p.num_parallel_tree = 0),
        ("max_bin", |p| p.max_bin = 0),
        ("max_bin", |p| p.max_bin = u32::MAX),
        ("quantiles", |p| p.quantiles.0.clear()),
        ("quantiles", |p| p.quantiles.0 = vec![NAN]),
        ("monotone_constraints", |p| p.monotone_constraints.0 = [("f0".into(), 2)].into()),
        ("class_weight", |p| {
            p.class_weight = gbm::ClassWeight::ByLabel([("0".into(), INF)].into())
        }),
    ];
    for (name, spoil) in cases {
        let mut params = params("objective=quantile");
        spoil(&mut params);
        assert_says(Data::wave(10, 0.1).try_fit(&params).unwrap_err(), name);
    }
}

#[test]
fn shapes_that_disagree_are_refused() {
    let data = Data::new(1, [0.0; 3], [0.0, 1.0, 1.0]);
    assert_says(Data { y: vec![0.0; 4], ..data.clone() }.refusal(""), "4 labels for 3 rows");
    assert_says(Data { weights: Some(vec![1.0; 6]), ..data.clone() }.refusal(""), "6 weights");
    assert_says(Data { offsets: Some(vec![1.0; 6]), ..data.clone() }.refusal(""), "6 offsets");
    assert_says(
        Data { y: vec![0.0; 6], ..data.clone() }.refusal("objective=quantile"),
        "one label per row",
    );
    assert_says(
        Data { groups: Some(vec![1, 2, 1]), ..data.clone() }.refusal(""),
        "row 2 has the group",
    );
    assert_says(data.refusal("objective=lambdamart"), "group");
    assert_says(
        Trainer::new(&data.dataset(), &params("max_bin=16")).err().unwrap(),
        "binned with 256",
    );
    let wide = Data::wave(5, 0.1);
    assert_says(data.trainer("").validate_on("wide", wide.examples(), &[]).unwrap_err(), "has 3");
}
