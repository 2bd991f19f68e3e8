//! Models with lookups, calendars, arithmetic and fallbacks, as the presets make them.

use gbm::Operation::{Add, Divide, Input, Multiply, Number, Subtract};
use gbm::Side::{Left, Right};
use gbm::{Calendar, CalendarPart, Derived, Model, Node, Rule, Statistics, Transform, Tree};
use ghist::{Categories, Field, Kind, Notation, Originals, Scalar, Schema};
use interop::{Format, Topic, beyond_portable, export, import};

use crate::samples::{LEAVES, built, stump, train};
use crate::score;

const NAN: f64 = f64::NAN;
const MISSING: u32 = Derived::MISSING;
const UNKNOWN: u32 = Derived::UNKNOWN;
/// The last time in training. As a float32 it is 27 seconds later.
const LATEST: f64 = 1_700_000_101.0;
const UNREACHED: f64 = 1.0 / (1 << 30) as f64;

pub fn all() -> Vec<(&'static str, Model)> {
    let codes = || Field::new("c", Kind::Category(Categories::Codes(3)));
    let mut by_value = Field::new("c", Kind::Category(Categories::Integer(vec![70, -4, 9])));
    let mut originals = Originals::default();
    originals.scalar = Scalar::Integer;
    by_value.notation = Notation::Originals(originals);
    let seasons =
        (0..300).map(|i| (i * 15_778_800 - 86_400, [3600, -12_600, 45_900][i as usize % 3]));
    vec![
        ("lookups", lookups(codes())),
        ("lookups_by_value", lookups(by_value)),
        ("calendar", calendar(Vec::new())),
        ("calendar_fixed", calendar(vec![(0, -12_600)])),
        ("calendar_zoned", calendar(seasons.collect())),
        ("fallbacks", fallbacks()),
        ("arithmetic", arithmetic()),
    ]
}

/// An output for each operator, on a column and 1.5 times another.
fn arithmetic() -> Model {
    let mut model =
        Model::new(Schema::numeric(2), "mine", vec![0.0; 4], Transform::Identity).unwrap();
    for (output, operator) in (0..).zip([Add, Subtract, Multiply, Divide]) {
        let operations = vec![Input(0), Input(1), Number(1.5), Multiply, operator];
        let derived =
            Derived::arithmetic(format!("{operator:?}"), vec![1, 0], operations, vec![0.5; 2]);
        let feature = model.push_derived(derived.unwrap()).unwrap();
        let values = (-40..40).map(|step| f64::from(step) / 4.0);
        // The splits on the columns make the tests' rows have values near these.
        let on_columns = (0..2).map(|column| rank(output, column, [-2.0, 0.0, 1.0, 3.0]));
        model.push_round(on_columns.chain([rank(output, feature, values)]).collect()).unwrap();
    }
    model
}

/// A tree that gives the position of a feature's value among ascending `values`, or -1 if it is missing.
/// A value that is off by the least amount gives a fraction.
fn rank(output: u32, feature: u32, values: impl IntoIterator<Item = f64>) -> Tree {
    let cuts: Vec<_> = values.into_iter().flat_map(|value| [value.next_down(), value]).collect();
    let (mut spans, mut nodes) = (vec![(0, cuts.len())], Vec::new());
    while let Some(&(low, high)) = spans.get(nodes.len()) {
        let (middle, left) = ((low + high) / 2, spans.len() as u32);
        nodes.push(if low == high {
            Node::Leaf(if low == 0 { -1.0 } else { (low - 1) as f64 / 2.0 })
        } else {
            spans.extend([(low, middle), (middle + 1, high)]);
            Node::Split { feature, rule: Rule::at_most(cuts[middle], Left), left, right: left + 1 }
        });
    }
    Tree::new(output, &nodes).unwrap()
}

/// An output for each part.
fn calendar(offsets: Vec<(i64, i32)>) -> Model {
    let schema = Schema::new(vec![Field::new("t", Kind::Time)]);
    let mut model = Model::new(schema, "mine", vec![0.0; 4], Transform::Identity).unwrap();
    for (output, part) in (0..).zip(CalendarPart::ALL) {
        let calendar = Calendar { part, offsets: offsets.clone() };
        let feature = model.push_derived(Derived::calendar(part.of("t"), 0, calendar).unwrap());
        let (count, unit) = if part == CalendarPart::Hour { (1440, 60.0) } else { (367, 1.0) };
        let values = (0..count).map(|step| f64::from(step) / unit);
        model.push_round(vec![rank(output, feature.unwrap(), values)]).unwrap();
    }
    model
}

/// An output for each kind of lookup, and for sets and zeros beside them.
fn lookups(first: Field) -> Model {
    let schema = Schema::new(vec![first, Field::new("d", Kind::Category(Categories::Codes(2)))]);
    let table = |inputs: &[u32], keys: &[&[u32]], default| {
        let values = [NAN].into_iter().chain((0..).map(f64::from));
        let entries = keys.iter().map(|key| key.to_vec()).zip(values);
        Derived::new("lookup", inputs.to_vec(), entries, default).unwrap()
    };
    let pairs: [&[u32]; 5] = [&[0, 0], &[0, 2], &[1, MISSING], &[MISSING, 1], &[MISSING, MISSING]];
    let unknown_pairs = [&pairs[..], &[&[UNKNOWN, 1], &[0, UNKNOWN], &[UNKNOWN, MISSING]]].concat();
    let tables = [
        table(&[0], &[&[0], &[2], &[MISSING]], 9.0),
        table(&[0], &[&[1], &[2], &[MISSING], &[UNKNOWN]], NAN).telling_unknown(),
        table(&[0], &[&[1], &[MISSING]], 9.0).telling_unknown(),
        table(&[1, 0], &pairs, NAN),
        table(&[1, 0], &unknown_pairs, 9.0).telling_unknown(),
        table(&[0, 1, 0], &[&[0, 0, 0], &[2, 1, 2], &[2, MISSING, 2], &[2, 1, 1]], 9.0),
        table(&[0, 1], &[], 9.0),
    ];
    let mut model = Model::new(schema, "mine", vec![0.0; 9], Transform::Identity).unwrap();
    for (output, table) in (0..).zip(tables) {
        let feature = model.push_derived(table).unwrap();
        model.push_round(vec![rank(output, feature, (0..10).map(f64::from))]).unwrap();
    }
    let set = Rule::Categorical { codes: vec![0, 2], missing: Right, unknown: Left };
    let zeros = Rule::Numeric { threshold: 5.0, missing: Right, zero_is_missing: true };
    model.push_round(vec![stump(7, 0, set, LEAVES), stump(8, 2, zeros, LEAVES)]).unwrap();
    model
}

/// A trained model of a time, a number and two columns of `categories` codes.
fn trained(categories: u32, settings: &str) -> Model {
    let codes = |name| Field::new(name, Kind::Category(Categories::Codes(categories)));
    let fields =
        [Field::new("t", Kind::Time), Field::new("x", Kind::Number), codes("c"), codes("d")];
    let row = |i: u32| {
        let [x, c, d] = [i * 7 % 11, i % 40, i % 3].map(f64::from);
        [LATEST - f64::from(i) * 86_400.0, x, c, d]
    };
    let rows: Vec<_> = (0..400).map(row).collect();
    let labels: Vec<_> =
        rows.iter().map(|[t, x, c, d]| t / 1e7 + x + c % 4.0 - d - 170.0).collect();
    train(Schema::new(fields.to_vec()), rows.as_flattened(), &labels, settings)
}

/// `known`, with `new` on the right of a gate. The rows of both are counted, but only `known` has weight.
fn gated((feature, rule): (u32, Rule), known: &Tree, new: &Tree) -> Tree {
    let right = 1 + known.nodes().len() as u32;
    let mut nodes = vec![Node::Split { feature, rule, left: 1, right }];
    let (covers, rows) = (known.statistics().covers[0], known.statistics().rows[0]);
    let mut all = Statistics { covers: vec![covers], rows: vec![rows], ..Statistics::default() };
    for (tree, first, factor) in [(known, 1, 1.0), (new, right, UNREACHED)] {
        nodes.extend(tree.nodes().map(|node| match node {
            Node::Split { feature, rule, left, right } => {
                Node::Split { feature, rule, left: first + left, right: first + right }
            }
            leaf => leaf,
        }));
        all.covers.extend(tree.statistics().covers.iter().map(|cover| cover * factor));
        all.rows.extend(&tree.statistics().rows);
    }
    Tree::with_statistics(0, &nodes, &all).unwrap()
}

/// Adds a lookup that is 1 for a feature's unknown values, and gives the gate on it.
fn is_new(model: &mut Model, feature: u32, categories: u32) -> (u32, Rule) {
    let known = (0..categories).chain([MISSING]).map(|code| (vec![code], 0.0));
    let lookup = Derived::new("is_new", vec![feature], known, 1.0).unwrap().telling_unknown();
    (model.push_derived(lookup).unwrap(), Rule::at_most(0.5, Left))
}

fn is_listed(feature: u32, categories: u32) -> (u32, Rule) {
    let codes = (0..categories).collect();
    (feature, Rule::Categorical { codes, missing: Right, unknown: Right })
}

/// Four gates in a row, and four that each lie behind the one before.
fn fallbacks() -> Model {
    let mut model = trained(40, "rounds=5 max_depth=3");
    let trees = model.trees().to_vec();
    model.truncate(0);
    let later = (0, Rule::at_most(LATEST + 1.0, Left));
    let gates =
        [is_new(&mut model, 2, 40), is_listed(3, 40), later, (1, Rule::at_most(10.5, Left))];
    let pairs = || gates.iter().cloned().zip(&trees[1..]);
    let in_a_row = pairs().fold(trees[0].clone(), |known, (gate, new)| gated(gate, &known, new));
    let nested = pairs().fold(trees[0].clone(), |new, (gate, known)| gated(gate, known, &new));
    [in_a_row, nested].into_iter().for_each(|tree| model.push_round(vec![tree]).unwrap());
    model
}

#[test]
fn the_libraries_refuse_crosses_calendars_and_arithmetic_with_the_remedy() {
    let mut crossed = built(Transform::Identity, 1, vec![]);
    let cross = crossed.push_derived(Derived::new("c×c", vec![1, 1], [], 0.0).unwrap()).unwrap();
    crossed.push_round(vec![stump(0, cross, Rule::at_most(0.0, Left), LEAVES)]).unwrap();
    for (mut model, name, phrase) in [
        (crossed, "\"c×c\"", "crosses"),
        (calendar(Vec::new()), "\"hour(t)\"", "calendar parts"),
        (arithmetic(), "\"Add\"", "arithmetic features"),
    ] {
        assert_eq!(beyond_portable(&model).unwrap(), phrase);
        for format in [Format::Xgboost, Format::Lightgbm] {
            let error = export(&model, format).unwrap_err().to_string();
            assert!([name, "portable set to true", "onnx"].iter().all(|it| error.contains(it)));
        }
        model.set_default_rounds(Some(0)).unwrap();
        assert_eq!(beyond_portable(&model), None);
        assert!(export(&model, Format::Xgboost).is_ok());
    }
}

#[test]
fn rules_for_unknown_categories_are_beyond_portable() {
    assert_eq!(beyond_portable(&trained(40, "rounds=3")), None);
    assert_eq!(beyond_portable(&fallbacks()).unwrap(), "rules for unknown categories");
    let both = beyond_portable(&all()[0].1).unwrap();
    assert_eq!(both, "crosses and rules for unknown categories");
}

#[test]
fn lightgbm_scores_a_trained_models_unknown_categories_as_missing() {
    let model = fallbacks();
    let exported = export(&model, Format::Lightgbm).unwrap();
    let note = exported.notes.iter().find(|note| note.topic == Topic::UnseenCategories).unwrap();
    assert!(note.text.contains("of \"c\" as") && note.text.contains("portable"), "{note}");
    let [unknown, missing] = [-1.0, NAN].map(|c| [LATEST, 1.0, c, 0.0]);
    let got = score(&import(&exported.bytes).unwrap().model, &unknown, false)[0];
    approx::assert_relative_eq!(got, score(&model, &missing, false)[0], epsilon = 1e-12);
    assert!((got - score(&model, &unknown, false)[0]).abs() > 1e-3);
}

#[cfg(feature = "onnx")]
#[test]
fn float32_rows_cannot_give_a_calendar() {
    let error = export(&calendar(Vec::new()), Format::OnnxFloat32).unwrap_err().to_string();
    assert!(error.contains("\"hour(t)\"") && error.contains("export to onnx"), "{error}");
}

#[cfg(feature = "onnx")]
#[test]
fn a_graph_does_not_grow_with_splits_times_categories() {
    let size = |rounds, categories| {
        let mut model = trained(categories, "rounds=1 max_depth=1");
        let tree = model.trees()[0].clone();
        let tree = gated(is_new(&mut model, 2, categories), &tree, &tree);
        let tree = gated(is_listed(3, categories), &tree, &tree);
        let short = Rule::Categorical { codes: vec![7], missing: Left, unknown: Left };
        let trees = vec![tree, stump(0, 3, short, LEAVES)];
        (0..rounds).for_each(|_| model.push_round(trees.clone()).unwrap());
        export(&model, Format::Onnx).unwrap().bytes.len()
    };
    assert_eq!(size(200, 5000) - size(100, 5000), size(200, 40) - size(100, 40));
    assert!(size(100, 5000) - size(100, 40) < 16 * 5000);
}
