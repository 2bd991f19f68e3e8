//! What earlier releases of XGBoost meant by a file.

use gbm::{Model, PredictOptions, Transform, Value};
use ghist::Categories;
use interop::import;
use serde_json::{Value as Json, json};

use crate::score;

/// Four trees that add 1 if `f0 < 5` and otherwise, or if it is missing, 2.
fn model(version: [u32; 3], change: impl Fn(&mut Json)) -> Model {
    let tree = json!({
        "tree_param": {"num_nodes": "3"}, "left_children": [1, -1, -1], "right_children": [2, -1, -1],
        "split_indices": [0, 0, 0], "split_conditions": [5, 1, 2], "default_left": [0, 0, 0],
    });
    let forest = json!({
        "gbtree_model_param": {"num_trees": "4"}, "tree_info": [0, 0, 0, 0], "trees": vec![tree; 4],
    });
    let mut learner = json!({
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {"base_score": "0.5", "num_feature": "1"},
        "objective": {"name": "reg:squarederror"},
    });
    change(&mut learner);
    import(json!({"learner": learner, "version": version}).to_string().as_bytes()).unwrap().model
}

fn with_attributes(version: [u32; 3], attributes: &Json) -> Model {
    model(version, |learner| learner["attributes"] = attributes.clone())
}

#[test]
fn an_early_stopped_forest_keeps_whole_rounds() {
    for (version, attributes, expected) in [
        ([1, 5, 0], json!({"best_iteration": "0", "best_ntree_limit": "2"}), 2.5),
        (
            [1, 2, 1],
            json!({"best_iteration": "0", "scikit_learn": "{\"best_ntree_limit\": 2}"}),
            2.5,
        ),
        ([1, 2, 1], json!({"best_iteration": "0"}), 4.5),
    ] {
        assert_eq!(score(&with_attributes(version, &attributes), &[0.0], false), [expected]);
    }
}

#[test]
fn a_stored_missing_value_is_missing() {
    for (stored, expected) in [("-999", [8.5, 4.5]), ("0.0", [4.5, 8.5]), ("NaN", [4.5; 2])] {
        let settings = json!({"scikit_learn": format!("{{\"missing\": {stored}}}")});
        let model = with_attributes([1, 7, 6], &settings);
        let score = |x| {
            model
                .predict_values(&[Value::Number(x)], PredictOptions::default(), &mut [0.0])
                .unwrap()[0]
        };
        assert_eq!([-999.0, 0.0].map(score), expected);
        assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model);
    }
}

#[test]
fn stored_class_labels_are_kept() {
    let model = model([1, 2, 1], |learner| {
        learner["attributes"] = json!({"scikit_learn": "{\"classes_\": [\"no\", \"yes\"]}"});
        learner["objective"]["name"] = "binary:logistic".into();
    });
    assert_eq!(model.classes(), Some(Categories::Text(vec!["no".into(), "yes".into()])));
}

#[test]
fn objectives_follow_the_release() {
    let of = |name: &str, version| {
        model(version, |learner| {
            learner["objective"]["name"] = name.into();
            learner["learner_model_param"]["num_target"] = "2".into();
        })
    };
    assert_eq!(of("binary:logitraw", [1, 3, 0]).intercepts(), [0.0; 2]);
    assert_eq!(of("binary:logitraw", [1, 3, 1]).intercepts(), [0.5; 2]);
    assert_eq!(of("reg:quantileerror", [3, 3, 0]).transform(), Transform::Identity);
    assert_eq!(of("reg:quantileerror", [3, 4, 0]).transform(), Transform::Sorted);
}

#[test]
fn vector_leaves_may_be_stored_by_node() {
    let model = model([2, 1, 4], |learner| {
        learner["learner_model_param"]["num_target"] = "2".into();
        for tree in learner["gradient_booster"]["model"]["trees"].as_array_mut().unwrap() {
            tree["tree_param"]["size_leaf_vector"] = "2".into();
            tree["base_weights"] = json!([0, 0, 1, 2, 3, 4]);
        }
    });
    assert_eq!(score(&model, &[0.0, 9.0], false), [4.5, 8.5, 12.5, 16.5]);
}
