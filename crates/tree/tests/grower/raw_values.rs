//! A `DecisionTree` sends raw values where their bins went, and loads only if it is whole.

use serde_json::{Value, json};
use tree::{Absent, Column, Condition, Csr, DecisionTree, Error, FitOptions, GrowError};

use crate::*;

const WIDTH: usize = 4;
const CATEGORIES: u32 = 12;

fn schema() -> Schema {
    let mut schema = Schema::numeric(WIDTH);
    schema.fields[2].kind = Kind::Category(Categories::Codes(CATEGORIES));
    schema
}

/// Row-major values: a number, one with infinities, a category with strays, and one that is mostly 0.
fn values(seed: u64, rows: u64) -> Vec<f64> {
    let row = |row| {
        let [a, b, c, d] = [0, 1, 2, 3].map(|key| Draws::new(seed).key(key).unit(row));
        let ends = [f64::NEG_INFINITY, -1.0, 0.0, 2.5, f64::INFINITY, f64::NAN];
        [
            if a < 0.1 { f64::NAN } else { a * 1e3 },
            ends[(b * 6.0) as usize],
            if c < 0.05 { f64::NAN } else { c * 16.0 - 2.0 },
            if d < 0.8 { 0.0 } else { d - 0.9 },
        ]
    };
    (0..rows).flat_map(row).collect()
}

fn labels(values: &[f64]) -> Vec<f64> {
    let or = |value: f64, missing: f64| if value.is_nan() { missing } else { value };
    let label = |x: &[f64]| {
        let category = or(x[2], 1.0).floor().rem_euclid(3.0);
        or(x[0] / 400.0, 3.0) + or(x[1].clamp(-4.0, 4.0), 30.0) + category + 20.0 * x[3]
    };
    values.chunks(WIDTH).map(label).collect()
}

fn fitted() -> DecisionTree {
    let values = values(1, 2000);
    let features = Features::row_major(&values, WIDTH).unwrap();
    DecisionTree::fit(&schema(), &features, &labels(&values), &FitOptions::default()).unwrap()
}

#[test]
fn raw_values_reach_the_leaves_of_their_bins() {
    let training = values(1, 2000);
    let features = Features::row_major(&training, WIDTH).unwrap();
    let cuts = Cuts::fit(&schema(), std::slice::from_ref(&features), 64).unwrap();
    let index = BinIndex::new(&features, &cuts).unwrap();
    let (grads, hessians, mut work) = (labels(&training), [1.0; 2000], Workspace::default());
    let mut rows = MemoryRows::new(&index, &grads, &hessians, &mut work);
    let mut grower =
        Grower::new(index.layout(), params(|p| (p.max_depth, p.reg_lambda) = (Some(9), 0.0)));
    let grown = grower.grow(&mut rows, Draws::new(0)).unwrap();
    let tree = DecisionTree::new(&grown, &schema(), &cuts).unwrap();

    let splits = || tree.nodes().iter().flat_map(|node| &node.split);
    assert!((0..WIDTH).all(|feature| splits().any(|split| split.rule.feature == feature)));
    let noted = work.row_nodes().iter().map(|&node| grown.node_map()[node as usize]);
    assert_eq!(tree.leaves(&features).unwrap(), noted.collect::<Vec<_>>());

    // New rows, and in them every threshold and its neighbours.
    let mut unseen = values(2, 2000);
    let thresholds = cuts.features()[0].thresholds().unwrap();
    let edges = thresholds.iter().flat_map(|&edge| [edge.next_down(), edge, edge.next_up()]);
    unseen.chunks_mut(WIDTH).zip(edges.cycle()).take(1500).for_each(|(row, edge)| row[0] = edge);
    let predictions = tree.predict(&Features::row_major(&unseen, WIDTH).unwrap()).unwrap();
    for (row, prediction) in unseen.chunks(WIDTH).zip(predictions) {
        let leaf = walk(&grown, |feature| cuts.features()[feature].bin(row[feature]));
        assert_eq!(prediction, grown.nodes()[leaf.index()].weight, "{row:?}");
        assert_eq!(tree.predict_row(row), Ok(prediction));
    }
}

#[test]
fn a_leaf_predicts_the_mean_of_its_labels() {
    let values = values(3, 500);
    let features = Features::row_major(&values, WIDTH).unwrap();
    let labels: Vec<f64> = labels(&values).iter().map(|label| label + 1e6).collect();
    let mut options = FitOptions::default();
    options.params.max_depth = Some(4);
    let tree = DecisionTree::fit(&schema(), &features, &labels, &options).unwrap();

    let leaves = tree.leaves(&features).unwrap();
    assert!(tree.nodes().len() > 20);
    for &leaf in &leaves {
        let own = labels.iter().zip(&leaves).filter(|(_, of_row)| **of_row == leaf);
        let own: Vec<f64> = own.map(|(&label, _)| label).collect();
        let node = &tree.nodes()[leaf.index()];
        assert_eq!(node.rows, own.len() as u64);
        let mean = own.iter().sum::<f64>() / own.len() as f64;
        approx::assert_abs_diff_eq!(node.weight, mean, epsilon = 1e-6);
    }
}

#[test]
fn sparse_rows_and_nulls_act_as_the_values_that_they_stand_for() {
    let (stored, labels) = ([-1.0, 1.0], [10.0, 20.0, 20.0, 60.0]);
    let sparse =
        Features::sparse(Csr::new(&[0, 1, 1, 1, 2], &[0, 0], &stored, 1).unwrap()).unwrap();
    let nullable = Column::new(&[-1, 7, -7, 1]).with_validity(&[0b1001], 0).unwrap();
    let nullable = Features::new(4, vec![nullable], None).unwrap();
    let options = FitOptions::default();
    for (features, absent) in
        [(&sparse, Absent::Zero), (&sparse, Absent::Missing), (&nullable, Absent::Missing)]
    {
        let mut schema = Schema::numeric(1);
        schema.absent = absent;
        let tree = DecisionTree::fit(&schema, features, &labels, &options).unwrap();
        assert_eq!(tree.predict(features).unwrap(), labels);
        assert_eq!(tree.predict_row(&[absent.value()]), Ok(20.0));
    }
}

#[test]
fn a_tree_survives_binary_and_text_formats_with_its_infinite_thresholds() {
    let tree = fitted();
    let splits_at = |threshold| {
        let mut splits = tree.nodes().iter().flat_map(|node| &node.split);
        splits.any(|split| split.rule.condition == Condition::AtMost(threshold))
    };
    assert!(splits_at(f64::INFINITY) && splits_at(f64::NEG_INFINITY));
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&tree).unwrap()), Ok(tree.clone()));
    let json = serde_json::to_string(&tree).unwrap();
    assert_eq!(serde_json::from_str::<DecisionTree>(&json).unwrap(), tree);
}

#[test]
fn a_damaged_tree_is_refused_with_the_reason() {
    let saved = serde_json::to_value(fitted()).unwrap();
    let refusal = |pointer: &str, value: Value| {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<DecisionTree>(damaged).unwrap_err().to_string()
    };
    let (nodes, condition) = (saved["nodes"].as_array().unwrap(), "/nodes/0/split/rule/condition");
    for (pointer, value, reason) in [
        ("/nodes", json!([]), "node 0 is missing"),
        ("/nodes", json!(nodes[..nodes.len() - 1]), "is missing"),
        ("/nodes/0/split", json!(null), "node 1 is no node's child"),
        ("/nodes/0/split/left", json!(0), "breadth-first"),
        ("/nodes/0/split/left", json!(u32::MAX), "breadth-first"),
        ("/nodes/0/split/rule/feature", json!(WIDTH), "beyond the schema"),
        (condition, json!({"at_most": "NaN"}), "does not suit"),
        (condition, json!({"among": [0]}), "does not suit"),
        ("/schema/fields/2/kind/category/codes", json!(0), "does not suit"),
    ] {
        let refusal = refusal(pointer, value);
        assert!(refusal.contains(reason), "{pointer}: {refusal}");
    }
}

#[test]
fn whatever_loads_after_a_changed_byte_can_be_applied() {
    let (values, mut options) = (values(1, 200), FitOptions::default());
    let features = Features::row_major(&values, WIDTH).unwrap();
    options.params.max_depth = Some(4);
    let tree = DecisionTree::fit(&schema(), &features, &labels(&values), &options).unwrap();
    let saved = postcard::to_stdvec(&tree).unwrap();
    let mut loaded = 0;
    for (position, flip) in
        (0..saved.len()).flat_map(|at| [1, 2, 0x7f, 0x80].map(|bits| (at, bits)))
    {
        let mut damaged = saved.clone();
        damaged[position] ^= flip;
        if let Ok(tree) = postcard::from_bytes::<DecisionTree>(&damaged) {
            assert!(tree.predict(&features).unwrap().iter().all(|value| value.is_finite()));
            loaded += 1;
        }
    }
    assert!(0 < loaded && loaded < 4 * saved.len());
}

#[test]
fn bad_input_is_an_error() {
    let (one, options) = (Schema::numeric(1), FitOptions::default());
    let fit = |schema: &Schema, values: &[f64], labels: &[f64]| {
        DecisionTree::fit(schema, &Features::row_major(values, 1).unwrap(), labels, &options)
    };
    assert_eq!(fit(&one, &[1.0, 2.0], &[1.0]), Err(Error::Labels { labels: 1, rows: 2 }));
    assert!(matches!(fit(&one, &[1.0, 2.0], &[1.0, f64::NAN]), Err(Error::Label { row: 1, .. })));
    assert_eq!(fit(&one, &[], &[]), Err(GrowError::NoRows.into()));
    let too_narrow = Error::Width { found: 1, expected: WIDTH };
    assert_eq!(fit(&schema(), &[1.0], &[1.0]), Err(too_narrow.clone()));
    assert_eq!(fitted().predict_row(&[1.0]), Err(too_narrow.clone()));
    assert_eq!(fitted().predict(&Features::row_major(&[1.0], 1).unwrap()), Err(too_narrow));
    assert_eq!(fit(&one, &[5.0; 2], &[1.0, 2.0]).unwrap().predict_row(&[0.0]), Ok(1.5));
}
