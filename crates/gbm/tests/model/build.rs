//! Building a model, and reading it back.

use gbm::Side::{Left, Right};
use gbm::{
    Derived, Importance, LinearLeaf, Model, ModelError, Node, Rule, Statistics, Target, Transform,
    Tree,
};
use ghist::{Categories, Field, Kind, Schema};

use crate::samples::{everything, split, stump, text};

fn numeric(left: u32, right: u32) -> Node {
    split(0, Rule::at_most(0.0, Left), left, right)
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, ModelError>, part: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn nodes_are_renumbered_with_their_statistics_and_unreached_ones_dropped() {
    let pruned = split(i32::MAX as u32, Rule::at_most(f64::NAN, Left), 77, 77);
    let leaf = Node::Leaf;
    let nodes = [numeric(5, 2), pruned, leaf(1.0), leaf(2.0), leaf(3.0), numeric(4, 3)];
    let statistics = Statistics { rows: vec![10, 11, 12, 13, 14, 15], ..Default::default() };
    let tree = Tree::with_statistics(0, &nodes, &statistics).unwrap();
    let expected = [numeric(1, 2), numeric(3, 4), leaf(1.0), leaf(3.0), leaf(2.0)];
    assert_eq!(tree.nodes().collect::<Vec<_>>(), expected);
    assert_eq!(tree.statistics().rows, [10, 15, 12, 14, 13]);
    assert_eq!((tree.depth(), tree.leaves()), (2, 3));
}

#[test]
fn malformed_trees_are_refused() {
    let leaf = || Node::Leaf(0.0);
    let linear = |constant, coefficient, fallback| {
        [Node::LinearLeaf(LinearLeaf { constant, terms: vec![(0, coefficient)], fallback })]
    };
    refused(Tree::new(0, &[]), "not 0");
    refused(Tree::new(0, &[numeric(1, 2), leaf()]), "child 2");
    refused(Tree::new(0, &[numeric(1, 0), leaf()]), "node 0 is reached twice");
    refused(Tree::new(0, &[numeric(1, 1), leaf()]), "node 1 is reached twice");
    refused(Tree::new(0, &[split(0, Rule::at_most(f64::NAN, Left), 1, 2), leaf(), leaf()]), "NaN");
    refused(Tree::new(0, &[Node::Leaf(f64::INFINITY)]), "not finite");
    refused(Tree::new(0, &[Node::VectorLeaf(vec![0.0, f64::NAN])]), "not finite");
    refused(Tree::new(0, &[Node::VectorLeaf(vec![])]), "without values");
    refused(Tree::new(0, &[numeric(1, 2), leaf(), Node::VectorLeaf(vec![0.0; 2])]), "as many");
    refused(Tree::new(0, &linear(f64::NAN, 0.0, 0.0)), "not finite");
    refused(Tree::new(0, &linear(0.0, f64::INFINITY, 0.0)), "not finite");
    refused(Tree::new(0, &linear(0.0, 0.0, f64::NAN)), "not finite");
    for covers in [vec![1.0, 2.0], vec![f64::NAN]] {
        let statistics = Statistics { covers, ..Default::default() };
        refused(Tree::with_statistics(0, &[leaf()], &statistics), "covers");
    }
}

#[test]
fn parts_that_do_not_fit_are_refused_and_change_nothing() {
    let mut model = everything();
    let set = |code| Rule::Categorical { codes: vec![code], missing: Left, unknown: Left };
    let linear = LinearLeaf { constant: 0.0, terms: vec![(9, 1.0)], fallback: 0.0 };
    for (tree, part) in [
        (stump(7, Rule::at_most(0.0, Left)), "tree 6: feature 7"),
        (Tree::new(0, &[Node::LinearLeaf(linear)]).unwrap(), "feature 9"),
        (stump(0, set(0)), "\"größe\" is used as a category"),
        (stump(6, set(0)), "\"city×store\" is used as a category"),
        (stump(1, set(3)), "code 3"),
        (Tree::new(2, &[Node::Leaf(0.0)]).unwrap(), "output 2"),
        (Tree::new(1, &[Node::VectorLeaf(vec![0.0; 2])]).unwrap(), "output 2"),
    ] {
        refused(model.push_round(vec![stump(1, set(2)), tree]), part);
    }
    let derived = |input, key: &[u32]| Derived::new("d", vec![input], [(key.to_vec(), 1.0)], 0.0);
    refused(model.push_derived(derived(0, &[0]).unwrap()), "not categorical");
    refused(model.push_derived(derived(6, &[0]).unwrap()), "feature 6");
    refused(model.push_derived(derived(1, &[3]).unwrap()), "code 3");
    refused(derived(1, &[0, 0]), "one code per input");
    refused(Derived::new("d", vec![1], [(vec![0], 1.0), (vec![0], 2.0)], 0.0), "twice");
    refused(Derived::new("d", vec![], [], 0.0), "no inputs");
    refused(model.set_default_rounds(Some(4)), "4 rounds");
    let classes = |labels| Target::new(vec!["y".into()], Kind::Category(text(labels)));
    refused(model.set_target(classes(&["a", "b", "c"])), "3 classes");
    refused(model.set_target(classes(&["a", "a"])), "twice");
    assert_eq!(model, everything());
}

#[test]
fn an_empty_model_is_checked_too() {
    let new =
        |fields, intercepts, transform| Model::new(Schema::new(fields), "", intercepts, transform);
    refused(new(vec![], vec![], Transform::Identity), "intercept");
    refused(new(vec![], vec![f64::NAN], Transform::Identity), "intercept");
    refused(new(vec![], vec![0.0], Transform::Sigmoid { factor: 0.0 }), "factor");
    refused(new(vec![Field::new("x", Kind::Number); 2], vec![0.0], Transform::Exp), "\"x\"");
    let repeats = Field::new("c", Kind::Category(Categories::Integer(vec![7, 7])));
    refused(new(vec![repeats], vec![0.0], Transform::Exp), "\"c\"");
}

#[test]
fn the_default_rounds_never_outlive_their_meaning() {
    let mut model = everything();
    model.truncate(9);
    assert_eq!(model, everything());
    model.truncate(2);
    assert_eq!((model.rounds(), model.trees().len(), model.default_rounds()), (2, 4, Some(2)));
    model.truncate(1);
    assert_eq!((model.rounds(), model.trees().len(), model.default_rounds()), (1, 2, None));
    model.set_default_rounds(Some(1)).unwrap();
    model.push_round(vec![stump(0, Rule::at_most(0.0, Right))]).unwrap();
    assert_eq!(model.default_rounds(), None);
}

#[test]
fn only_classifiers_have_classes() {
    assert_eq!(everything().classes(), Some(text(&["false", "true"])));
    let mut model =
        Model::new(Schema::numeric(1), "squared", vec![0.0], Transform::Identity).unwrap();
    model.set_target(Target::new(vec!["y".into()], Kind::Boolean)).unwrap();
    assert_eq!(model.classes(), None);
}

#[test]
fn importance_falls_on_the_users_columns() {
    let mut model = everything();
    assert_eq!(model.importance(Importance::Splits).unwrap(), [2.0, 1.5, 0.5, 1.0, 0.0, 0.0]);
    assert_eq!(model.importance(Importance::Gain), None);
    let first = model.trees()[0].clone();
    model.truncate(0);
    (0..3).for_each(|_| model.push_round(vec![first.clone()]).unwrap());
    model.set_default_rounds(Some(2)).unwrap();
    assert_eq!(model.importance(Importance::Gain).unwrap(), [24.0, 7.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(model.importance(Importance::Cover).unwrap(), [50.0, 30.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn trees_read_as_text() {
    let model = everything();
    let all: String = (0..).map_while(|tree| model.tree_text(tree)).collect();
    let expected = r#"0: größe <= 5e-324 (missing: no)  [gain 12.0, weight 0.5, cover 25.0, rows 100]
  yes 1: leaf 0.1  [cover 10.0, rows 40]
  no 2: city in {"é\n", "東京"} (missing: yes, unknown: no)  [gain 3.5, weight 1.5, cover 15.0, rows 60]
    yes 3: leaf -2.0  [cover 6.25, rows 25]
    no 4: leaf 4.0  [cover 8.75, rows 35]
0: größe <= inf (missing or zero: no)
  yes 1: leaf 1.0 + 0.5 * day + -8.0 * open (missing: 7.0)
  no 2: leaf 16.0
0: code in {64, 999} (missing: no, unknown: yes)
  yes 1: leaf [32.0, 64.0]
  no 2: leaf [-32.0, 0.0]
0: city×store <= -inf (missing: yes)
  yes 1: leaf -1.0
  no 2: leaf 1.0
0: leaf 1024.0
"#;
    assert_eq!(all, expected);
}
