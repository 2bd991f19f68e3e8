//! Models that several tests use.

use gbm::Side::{Left, Right};
use gbm::{Derived, LinearLeaf, Model, Node, Roles, Rule, Statistics, Target, Transform, Tree};
use ghist::{Absent, Categories, Field, Kind, Schema};

pub fn split(feature: u32, rule: Rule, left: u32, right: u32) -> Node {
    Node::Split { feature, rule, left, right }
}

/// A tree that adds -1 on the left and 1 on the right.
pub fn stump(feature: u32, rule: Rule) -> Tree {
    Tree::new(0, &[split(feature, rule, 1, 2), Node::Leaf(-1.0), Node::Leaf(1.0)]).unwrap()
}

pub fn text(values: &[&str]) -> Categories {
    Categories::Text(values.iter().map(|&value| value.into()).collect())
}

pub fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// A small model that uses everything a file can hold. The saved files hold it, so it never changes.
pub fn everything() -> Model {
    let mut schema = Schema::new(vec![
        Field::new("größe", Kind::Number),
        Field::new("city", Kind::Category(text(&["a,b", "é\n", "東京"]))),
        Field::new("store", Kind::Category(Categories::Integer(vec![-5, 30, i64::MAX]))),
        Field::new("code", Kind::Category(Categories::Codes(1000))),
        Field::new("open", Kind::Boolean),
        Field::new("day", Kind::Time),
    ]);
    schema.absent = Absent::Missing;
    let mut model = Model::new(schema, "softmax", vec![0.25, -0.0], Transform::Softmax).unwrap();
    model.set_target(Target::new(vec!["sold".into()], Kind::Boolean)).unwrap();
    let mut roles = Roles::default();
    (roles.weight, roles.offset) = (Some("w".into()), Some("o".into()));
    (roles.exposure, roles.group) = (Some("e".into()), Some("g".into()));
    model.set_roles(roles);
    model.set_parameters(vec![("rounds".into(), "3".into()), ("max_bin".into(), "9".into())]);
    model.metadata_mut().insert("owner".into(), "\"pricing\"".into());
    let entries = [(vec![2, 1], 0.75), (vec![Derived::MISSING, 0], f64::NEG_INFINITY)];
    let cross = Derived::new("city×store", vec![1, 2], entries, f64::NAN).unwrap();
    let cross = model.push_derived(cross).unwrap();

    let cities = Rule::Categorical { codes: vec![2, 1], missing: Left, unknown: Right };
    let nodes = [
        split(0, Rule::at_most(5e-324, Right), 1, 2),
        Node::Leaf(0.1),
        split(1, cities, 3, 4),
        Node::Leaf(-2.0),
        Node::Leaf(4.0),
    ];
    let statistics = Statistics {
        gains: vec![12.0, 0.0, 3.5, 0.0, 0.0],
        weights: vec![0.5, 0.1, 1.5, -2.0, 4.0],
        covers: vec![25.0, 10.0, 15.0, 6.25, 8.75],
        rows: vec![100, 40, 60, 25, 35],
    };
    let linear = LinearLeaf { constant: 1.0, terms: vec![(5, 0.5), (4, -8.0)], fallback: 7.0 };
    let zero = Rule::Numeric { threshold: f64::INFINITY, missing: Right, zero_is_missing: true };
    let linear = [split(0, zero, 1, 2), Node::LinearLeaf(linear), Node::Leaf(16.0)];
    let first = Tree::with_statistics(0, &nodes, &statistics).unwrap();
    model.push_round(vec![first, Tree::new(1, &linear).unwrap()]).unwrap();

    let codes = Rule::Categorical { codes: vec![64, 999], missing: Right, unknown: Left };
    let vectors = [
        split(3, codes, 1, 2),
        Node::VectorLeaf(vec![32.0, 64.0]),
        Node::VectorLeaf(vec![-32.0, 0.0]),
    ];
    let on_cross = stump(cross, Rule::at_most(f64::NEG_INFINITY, Left));
    model.push_round(vec![Tree::new(0, &vectors).unwrap(), on_cross]).unwrap();
    model.push_round(vec![Tree::new(1, &[Node::Leaf(1024.0)]).unwrap()]).unwrap();
    model.set_default_rounds(Some(2)).unwrap();
    model
}
