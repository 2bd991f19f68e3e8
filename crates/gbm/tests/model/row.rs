//! Scoring one row, ranges of rounds and leaf indices.

use gbm::Side::{Left, Right};
use gbm::Value::{Integer, Missing, Number, Text};
use gbm::{Derived, Model, Node, PredictError, PredictOptions, Rule, Transform, Tree, Value};
use ghist::{Categories, Csr, Features, Field, Kind, Schema};

use crate::counting::{ALLOCATIONS, BYTES};
use crate::samples::{bits, everything, split, stump, text};

const VALUES: [Value; 6] =
    [Number(1.0), Text("東京"), Integer(30), Number(999.0), Integer(1), Number(4.0)];
const CODES: [f64; 6] = [1.0, 2.0, 1.0, 999.0, 1.0, 4.0];

fn options() -> PredictOptions<'static> {
    PredictOptions::default().without_offsets()
}

#[test]
fn a_row_allocates_nothing_on_any_thread_from_the_first_call_on() {
    let options = options().offsets(&[0.5, 30.0]);
    let batch = everything().predict(&Features::row_major(&CODES, 6).unwrap(), options).unwrap();
    let model = everything();
    let score = || {
        let (mut first, mut second, before) = ([9.0; 2], [9.0; 5], ALLOCATIONS.get());
        let by_code = model.predict_row(&CODES.map(|x| x as f32), options, &mut first).unwrap();
        let by_value = model.predict_values(&VALUES, options, &mut second).unwrap();
        assert_eq!(ALLOCATIONS.get(), before);
        assert_eq!((bits(by_code), bits(by_value)), (bits(&batch), bits(&batch)));
        assert!(ALLOCATIONS.get() > before, "the counter works");
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(score))));
}

#[test]
fn a_row_meets_a_split_on_any_number_of_categories() {
    for count in [0, 1, 61, 62, 63, 64, 300] {
        let codes = Field::new("code", Kind::Category(Categories::Codes(count)));
        let mut model =
            Model::new(Schema::new(vec![codes]), "", vec![0.0], Transform::Identity).unwrap();
        let (empty, left) = (model.clone(), (0..count).rev().step_by(3).collect::<Vec<_>>());
        let set = |missing, unknown| Rule::Categorical { codes: left.clone(), missing, unknown };
        for rule in [set(Left, Right), set(Right, Left), Rule::at_most(30.0, Right)] {
            model.push_round(vec![stump(0, rule.clone())]).unwrap();
            for value in (-2..305).map(|half| f64::from(half) / 2.0).chain([299.0, 300.0, f64::NAN])
            {
                let side = match rule {
                    Rule::Categorical { missing, .. } if value.is_nan() => missing,
                    Rule::Categorical { unknown, .. } if value < 0.0 || value >= count.into() => {
                        unknown
                    }
                    Rule::Categorical { .. } if left.contains(&(value as u32)) => Left,
                    Rule::Numeric { .. } if value <= 30.0 => Left,
                    _ => Right,
                };
                let found = model.predict_row(&[value], options(), &mut [0.0]).unwrap()[0];
                assert_eq!(found, if side == Left { -1.0 } else { 1.0 }, "{value} of {count}");
            }
            model.truncate(0);
            assert_eq!(model, empty);
        }
    }
}

#[test]
fn a_row_takes_either_side_of_splits_that_trees_start_with_alike() {
    let mut model = Model::new(Schema::numeric(3), "", vec![0.0], Transform::Identity).unwrap();
    // Tree `t` has thresholds of 0 down its left edge, except for a 1 where `t` has that bit.
    for t in 0..24 {
        let mut nodes = Vec::new();
        for feature in 0..1 + (t + 2) % 3 {
            let rule = Rule::at_most(f64::from(t >> feature & 1), Left);
            nodes.push(split(feature, rule, 2 * feature + 2, 2 * feature + 1));
            nodes.push(Node::Leaf(f64::from(t * 7 + feature).sqrt()));
        }
        nodes.push(Node::Leaf(-f64::from(t)));
        model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    }
    let values = [-1.0, 0.5, 2.0, f64::NAN];
    let rows: Vec<f64> = (0..64).flat_map(|i| [0, 2, 4].map(|by| values[i >> by & 3])).collect();
    for options in [options(), options().round_range(5..23)] {
        let batch = model.predict(&Features::row_major(&rows, 3).unwrap(), options).unwrap();
        for (row, expected) in rows.chunks(3).zip(batch) {
            assert_eq!(model.predict_row(row, options, &mut [0.0]).unwrap(), [expected]);
        }
    }
}

#[test]
fn categories_are_found_by_value_in_any_order() {
    let schema = Schema::new(vec![
        Field::new("t", Kind::Category(text(&["z", "a", "m"]))),
        Field::new("i", Kind::Category(Categories::Integer(vec![i64::MAX, 7, 0]))),
    ]);
    let mut model = Model::new(schema, "", vec![0.0], Transform::Identity).unwrap();
    let rule = Rule::Categorical { codes: vec![0], missing: Left, unknown: Right };
    let other = Rule::Categorical { codes: vec![0, 1], missing: Right, unknown: Left };
    model.push_round(vec![stump(0, rule), stump(1, other)]).unwrap();
    let score = |row: [Value; 2]| model.predict_values(&row, options(), &mut [0.0]).map(|p| p[0]);
    for (value, expected) in [(Text("z"), 0.0), (Text("a"), 2.0), (Text("Z"), 2.0), (Missing, 0.0)]
    {
        assert_eq!(score([value, Missing]), Ok(expected), "{value:?}");
    }
    for value in [Integer(i64::MAX), Integer(2), Number(7.0), Number(0.5)] {
        assert_eq!(score([Missing, value]), Ok(-2.0), "{value:?}");
    }
    for value in [Integer(0), Number(-0.0), Number(f64::NAN)] {
        assert_eq!(score([Missing, value]), Ok(0.0), "{value:?}");
    }
    assert_eq!(score([Number(0.0), Missing]).unwrap_err().to_string(), "feature \"t\" takes text");
    assert_eq!(
        score([Missing, Text("7")]).unwrap_err().to_string(),
        "feature \"i\" takes a number"
    );
}

#[test]
fn a_wide_row_reaches_its_last_and_its_derived_features() {
    for width in [255, 256, 257, 600] {
        let mut schema = Schema::numeric(width);
        schema.fields[width - 1].kind = Kind::Category(Categories::Codes(3));
        let mut model = Model::new(schema, "", vec![0.0], Transform::Identity).unwrap();
        let last = width as u32 - 1;
        let derived = Derived::new("d", vec![last], [(vec![2], 5.0)], 0.0).unwrap();
        let features = [last, model.push_derived(derived).unwrap()];
        model.push_round(features.map(|f| stump(f, Rule::at_most(0.5, Left))).into()).unwrap();
        for (code, expected) in [(0.0, -2.0), (1.0, 0.0), (2.0, 2.0)] {
            let mut row = vec![0.0; width];
            row[width - 1] = code;
            assert_eq!(model.predict_row(&row, options(), &mut [0.0]).unwrap(), [expected]);
        }
    }
}

#[test]
fn a_row_that_does_not_fit_is_refused() {
    let model = everything();
    let error = |row, options, room| model.predict_row(row, options, &mut vec![0.0; room]).err();
    let width = PredictError::Width { expected: 6, found: 5 };
    assert_eq!(error(&CODES[1..], options(), 2), Some(width));
    assert_eq!(error(&CODES, options(), 1), Some(PredictError::Buffer { outputs: 2, found: 1 }));
    assert_eq!(error(&CODES, PredictOptions::default(), 2), Some(PredictError::OffsetsNeeded));
    let (start, end) = (2, 1);
    let backwards = options().round_range(start..end);
    assert_eq!(error(&CODES, backwards, 2), Some(PredictError::RoundOrder { start, end }));
}

#[test]
fn a_range_of_rounds_chooses_margins_and_leaves() {
    let (model, row) = (everything(), Features::row_major(&CODES, 6).unwrap());
    let range = |rounds| options().margin(true).round_range(rounds);
    assert_eq!(model.predict(&row, range(1..3)).unwrap(), [33.25, 64.0 + 1024.0]);
    assert_eq!(model.predict(&row, range(2..2)).unwrap(), [0.25, 0.0]);
    assert_eq!(model.leaf_indices(&row, options()).unwrap(), [3, 1, 1, 2]);
    assert_eq!(model.leaf_indices(&row, range(1..3)).unwrap(), [1, 2, 0]);
    assert!(model.leaf_indices(&row, range(1..1)).unwrap().is_empty());
}

#[test]
fn a_few_sparse_rows_take_no_memory_by_the_width() {
    const WIDTH: usize = 1 << 18;
    let far = WIDTH as u32 - 1;
    let mut model = Model::new(Schema::numeric(WIDTH), "", vec![0.0], Transform::Identity).unwrap();
    let trees = [3, 300, far].map(|feature| stump(feature, Rule::at_most(0.5, Left)));
    model.push_round(trees.into()).unwrap();
    for rows in [1, 3, 40] {
        // Each row stores the feature of one of the trees.
        let indices: Vec<u32> = (0..rows).map(|row| [far, 3, 300][row % 3]).collect();
        let (offsets, values) = (Vec::from_iter(0..=rows), vec![1.0; rows]);
        let matrix = Csr::new(&offsets, &indices, &values, WIDTH).unwrap();
        let features = Features::sparse(matrix).unwrap();
        let before = BYTES.get();
        let predictions = model.predict(&features, options()).unwrap();
        let leaves = model.leaf_indices(&features, options()).unwrap();
        assert!((1..WIDTH / 16).contains(&(BYTES.get() - before)));
        assert_eq!(predictions, vec![-1.0; rows]);
        assert_eq!(leaves, [1, 1, 2, 2, 1, 1, 1, 2, 1].repeat(rows)[..3 * rows]);
    }
}
