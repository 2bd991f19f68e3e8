//! Calendar parts, and lookups that tell unknown categories from missing ones.

use gbm::CalendarPart::{self, Hour, Weekday};
use gbm::Side::{Left, Right};
use gbm::{Calendar, Derived, Model, Monotonicity, Node, PredictOptions, Rule, Transform, Tree};
use ghist::{Categories, Features, Field, Kind, Schema};

use crate::samples::{bits, split};

const DAY: f64 = 86_400.0;
/// Central Europe's summer time of 2024.
const SUMMER: [(i64, i32); 3] = [(0, 3600), (1_711_846_800, 7200), (1_729_990_800, 3600)];

fn parts(time: f64, offsets: &[(i64, i32)]) -> [f64; 4] {
    CalendarPart::ALL.map(|part| Calendar { part, offsets: offsets.to_vec() }.value(time))
}

/// A time and three codes. Tree `i` adds `2^i` if its derived feature is above a threshold.
pub fn dated() -> Model {
    let codes = Field::new("c", Kind::Category(Categories::Codes(3)));
    let schema = Schema::new(vec![Field::new("t", Kind::Time), codes]);
    let mut model = Model::new(schema, "squared", vec![0.0], Transform::Identity).unwrap();
    let calendar = |part: CalendarPart, offsets: &[_]| {
        Derived::calendar(part.of("t"), 0, Calendar { part, offsets: offsets.to_vec() }).unwrap()
    };
    let entries = [(vec![0], 0.0), (vec![Derived::MISSING], 0.0), (vec![Derived::UNKNOWN], 1.0)];
    let is_new = Derived::new("is_new(c)", vec![1], entries, f64::NAN).unwrap().telling_unknown();
    let features = [(is_new, 0.5), (calendar(Hour, &SUMMER), 2.5), (calendar(Weekday, &[]), 4.5)];
    for (i, (derived, threshold)) in features.into_iter().enumerate() {
        let rule = Rule::at_most(threshold, if i == 0 { Left } else { Right });
        let root = split(model.push_derived(derived).unwrap(), rule, 1, 2);
        let nodes = [root, Node::Leaf(0.0), Node::Leaf(f64::from(1 << i))];
        model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    }
    model
}

#[test]
fn every_day_of_nine_centuries_matches_a_count() {
    const LENGTHS: [u32; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    // 1 January 1600 was a Saturday.
    let (mut days, mut weekday) = (-135_140.0, 5);
    for year in 1600..2500 {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let dates = LENGTHS.iter().flat_map(|&length| 1..=length).zip(1..);
        assert_eq!(days == 0.0, year == 1970);
        for (of_month, of_year) in dates.filter(|&(_, of_year)| is_leap || of_year != 60) {
            for (seconds, hour) in [(0.0, 0.0), (DAY - 0.25, 1439.0 / 60.0)] {
                let expected = [hour, weekday.into(), of_month.into(), f64::from(of_year)];
                assert_eq!(parts(days * DAY + seconds, &[]), expected, "{year}");
            }
            (days, weekday) = (days + 1.0, (weekday + 1) % 7);
        }
    }
}

#[test]
fn the_hour_has_whole_minutes_on_either_side_of_1970() {
    let hour = Calendar { part: Hour, offsets: Vec::new() };
    for second in -86_400..86_400_i32 {
        let minutes = second.rem_euclid(86_400) / 60;
        assert_eq!(hour.value(f64::from(second) + 0.5), f64::from(minutes) / 60.0);
    }
}

#[test]
fn an_offset_holds_from_its_time_on() {
    let [spring, autumn] = [SUMMER[1].0 as f64, SUMMER[2].0 as f64];
    assert_eq!(parts(spring - 0.5, &SUMMER), [119.0 / 60.0, 6.0, 31.0, 91.0]);
    assert_eq!(parts(spring, &SUMMER), [3.0, 6.0, 31.0, 91.0]);
    assert_eq!(parts(autumn - 0.5, &SUMMER), [179.0 / 60.0, 6.0, 27.0, 301.0]);
    assert_eq!(parts(autumn, &SUMMER), [2.0, 6.0, 27.0, 301.0]);
    // Earlier times have the first offset, which can change the date.
    assert_eq!(parts(-1800.0, &SUMMER), [0.5, 3.0, 1.0, 1.0]);
    assert_eq!(parts(0.0, &[(5, -12_600)]), [20.5, 2.0, 31.0, 366.0]);
}

#[test]
fn a_time_that_is_not_finite_has_no_parts() {
    for time in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert!(parts(time, &SUMMER).iter().all(|part| part.is_nan()));
    }
}

#[test]
fn single_rows_and_blocks_of_every_size_score_alike() {
    let (model, spring) = (dated(), SUMMER[1].0 as f64);
    let times =
        [(spring - 1.0, 4.0), (spring, 6.0), (spring + DAY, 2.0), (0.0, 0.0), (f64::NAN, 6.0)];
    let codes = [(0.0, 0.0), (2.0, 0.0), (f64::NAN, 0.0), (3.0, 1.0), (-1.0, 1.0), (0.5, 0.0)];
    let cases = times.iter().flat_map(|t| codes.map(|c| ([t.0, c.0], t.1 + c.1)));
    let (rows, expected): (Vec<_>, Vec<_>) = cases.cycle().take(1000).unzip();
    for count in [1, 7, 9, 33, 1000] {
        let features = Features::row_major(rows[..count].as_flattened(), 2).unwrap();
        for model in [&model, &model.uncompiled()] {
            let found = model.predict(&features, PredictOptions::default()).unwrap();
            assert_eq!(bits(&found), bits(&expected[..count]));
        }
    }
    for (row, expected) in rows.iter().zip(expected).take(30) {
        let mut found = [f64::NAN];
        model.predict_row(row, PredictOptions::default(), &mut found).unwrap();
        assert_eq!(found, [expected]);
    }
}

#[test]
fn a_time_is_not_monotone_once_a_part_of_it_is_split_on() {
    let mut model = dated();
    assert_eq!(model.monotonicity(0), Some(Monotonicity::Unproven));
    model.set_default_rounds(Some(1)).unwrap();
    assert_eq!(model.monotonicity(0), Some(Monotonicity::Constant));
}

#[test]
fn operations_that_are_no_expression_are_refused() {
    use gbm::Operation::{Add, Input, Number};
    let deep = [vec![Input(0); 9], vec![Add; 8]].concat();
    for (operations, shares, phrase) in [
        (vec![], [1.0], "one number"),
        (vec![Input(0), Input(0)], [1.0], "one number"),
        (vec![Input(0), Add], [1.0], "two operands"),
        (vec![Input(1)], [1.0], "does not have"),
        (vec![Number(f64::NAN)], [1.0], "not finite"),
        (deep.clone(), [1.0], "too deeply"),
        (vec![Input(0)], [f64::NAN], "add up to 1"),
    ] {
        let error = Derived::arithmetic("a", vec![0], operations, shares.into()).unwrap_err();
        assert!(error.to_string().contains(phrase), "{error}");
    }
    let of = |input| Derived::arithmetic("a", vec![input], deep[1..16].into(), vec![1.0]).unwrap();
    assert_eq!(of(0).as_arithmetic().unwrap().value(|_| 1.5), 12.0);
    assert!(dated().push_derived(of(1)).unwrap_err().to_string().contains("numeric inputs"));
}
