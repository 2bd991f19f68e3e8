//! A value means the same in every container and spelling, or it is refused.

use std::sync::Arc;

use arrow_array::*;
use ghist::Notation;

use super::*;

fn typed(array: impl Array + 'static) -> Table {
    let batch =
        RecordBatch::try_from_iter_with_nullable([("x", Arc::new(array) as ArrayRef, true)]);
    Table::from_arrow("frame", &[batch.unwrap()], &Default::default()).unwrap()
}

fn texts(values: &[&str]) -> Table {
    typed(StringArray::from(values.to_vec()))
}

fn csv(values: &[&str]) -> Table {
    read(column(values))
}

fn learn(table: &Table) -> Schema {
    let mut schema = table.infer(&Default::default()).unwrap().0;
    schema.fields.truncate(1);
    schema
}

fn score(table: &Table, schema: &Schema) -> Result<Vec<f64>> {
    Ok(encode(table, schema)?.0.remove(0))
}

/// Checks that the values are of this kind and notation, from a file and from typed text.
#[track_caller]
fn check(values: &[&str], kind: Kind, notation: Notation, expected: &[f64]) {
    for table in [csv(values), texts(values)] {
        let schema = learn(&table);
        let field = &schema.fields[0];
        assert_eq!((&field.kind, &field.notation), (&kind, &notation), "{values:?}");
        assert_eq!(score(&table, &schema).unwrap(), expected, "{values:?}");
    }
}

fn spelled(count: usize, spell: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(spell).collect()
}

fn borrowed(values: &[String]) -> Vec<&str> {
    values.iter().map(String::as_str).collect()
}

#[test]
fn only_a_null_is_missing_in_typed_text() {
    let frame = typed(StringArray::from(vec![Some("NA"), Some(""), None, Some("null")]));
    let known = learn(&frame);
    assert_eq!(known.fields[0].kind, text(&["", "NA", "null"]));
    let codes = [1.0, 0.0, MISSING, 2.0];
    assert_eq!(score(&frame, &known).unwrap(), codes);
    assert_eq!(score(&read("x,y\nNA,1\n\"\",1\n,1\nnull,1\n"), &known).unwrap(), codes);
    assert_eq!(
        score(&read("y,x\r\n\"a\nb\",NA\r\n1,\"\"\r\n\"a\",\r\n1,null"), &known).unwrap(),
        codes
    );

    // pandas writes empty text as it writes a null, but this model has met no null.
    let known = learn(&texts(&["", "a"]));
    assert_eq!(score(&read("x,y\n,1\na,1\n"), &known).unwrap(), [0.0, 1.0]);
}

#[test]
fn a_file_that_leaves_cells_empty_means_something_else_by_na() {
    let known = learn(&csv(&["NA", "", "SE"]));
    assert_eq!(known.fields[0].kind, text(&["NA", "SE"]));
    let frame = typed(StringArray::from(vec![Some("NA"), None]));
    assert_eq!(score(&frame, &known).unwrap(), [0.0, MISSING]);
    assert_eq!(score(&csv(&["NA"]), &known).unwrap(), [0.0]);

    assert_eq!(learn(&csv(&["No", "NA", "", "Yes"])).fields[0].kind, text(&["NA", "No", "Yes"]));

    let known = learn(&csv(&["NA", "NO", "SE"]));
    assert_eq!(known.fields[0].kind, text(&["NO", "SE"]));
    assert_eq!(score(&frame, &known).unwrap(), [MISSING; 2]);

    let options = options!(ReadOptions { missing: strings(&["NA"]) });
    assert_eq!(
        see_with(column(&["NA", "", "SE"]), &options).unwrap().columns[0],
        [MISSING, MISSING, 0.0]
    );
}

#[test]
fn amounts_in_one_unit_are_numbers() {
    for (values, unit, expected) in [
        (["$1,274.65", "-$3", "($12.50)", "$ -"], "$", [1274.65, -3.0, -12.5, 0.0]),
        (["1.274,65 €", "€3", "-0,5 €", "NA"], "€", [1274.65, 3.0, -0.5, MISSING]),
        (["USD 5", "6 USD", "USD 1,000", "7"], "USD", [5.0, 6.0, 1000.0, 7.0]),
        (["₹1,23,456", "₹5", "₹1,000", "?"], "₹", [123_456.0, 5.0, 1000.0, MISSING]),
        (["15%", "-2.5 %", "0", "100%"], "%", [15.0, -2.5, 0.0, 100.0]),
        (["12.5 kg", "3KG", "007 kg", "-"], "kg", [12.5, 3.0, 7.0, MISSING]),
        (
            ["1 year old", "2 years old", "2.5e+01 Years Old", ""],
            "year old",
            [1.0, 2.0, 25.0, MISSING],
        ),
        (["$5.00-", "$6", "$7.50", "$0"], "$", [-5.0, 6.0, 7.5, 0.0]),
        (["1 year", "2 years", "10 Years", ""], "year", [1.0, 2.0, 10.0, MISSING]),
    ] {
        check(&values, Kind::Number, Notation::Unit(unit.into()), &expected);
    }
    for codes in [["12A", "14A"], ["1st", "2nd"], ["SKU 1", "SKU 2"], ["2 days", "2 weeks"]] {
        check(&codes, text(&codes), Notation::Plain, &[0.0, 1.0]);
    }
}

#[test]
fn another_unit_is_refused() {
    let kilos = learn(&csv(&["1 kg", "2 kg"]));
    assert_eq!(score(&typed(Float64Array::from(vec![1.5])), &kilos).unwrap(), [1.5]);
    fails(score(&csv(&["3 kg", "5 lb"]), &kilos), &["line 3", "\"5 lb\" is not in \"kg\""]);
    fails(score(&csv(&["5 kg"]), &learn(&csv(&["1", "2"]))), &["\"5 kg\" is not a number"]);
    let shares = learn(&csv(&["15%", "20%"]));
    fails(score(&typed(Float64Array::from(vec![0.15])), &shares), &["fraction", "%"]);
    let mixed = spelled(60, |i| format!("{i}.5 {}", if i == 40 { "lb" } else { "kg" }));
    fails(see(column(&borrowed(&mixed))), &["line 42", "is not in \"kg\""]);
    let prices = spelled(60, |i| if i % 3 == 2 { "Free".into() } else { format!("${i}") });
    fails(see(column(&borrowed(&prices))), &["line 4", "\"Free\" is not a number"]);
    let streets = ["Elm", "Oak", "Ash", "Main", "High", "Mill"];
    let addresses = spelled(60, |i| format!("{i} {} Road", streets[i % 6]));
    assert!(learn(&csv(&borrowed(&addresses))).fields[0].kind.categories().is_some());
}

#[test]
fn padded_amounts_stay_amounts() {
    check_numbers(&spelled(3, |i| format!("{i:05}.50")), |i| i as f64 + 0.5);
    check_numbers(&spelled(100, |i| format!("{:06}", 7 * i)), |i| 7.0 * i as f64);
    let codes = spelled(1000, |i| format!("{:05}", i % 50));
    assert_eq!(learn(&csv(&borrowed(&codes))).fields[0].kind.categories().unwrap().len(), 50);
    let long_tail = spelled(1000, |i| format!("{:06}", 97 * if i < 500 { i % 10 } else { i }));
    assert_eq!(
        learn(&texts(&borrowed(&long_tail))).fields[0].kind.categories().unwrap().len(),
        510
    );
    let claim = |i| if i < 900 { 0 } else { 97 * i };
    check_numbers(&spelled(1000, |i| format!("{:06}", claim(i))), |i| claim(i) as f64);

    fn check_numbers(values: &[String], value: impl Fn(usize) -> f64) {
        let expected: Vec<_> = (0..values.len()).map(value).collect();
        check(&borrowed(values), Kind::Number, Notation::Plain, &expected);
    }
}

#[test]
fn a_code_matches_itself_with_or_without_its_zeros() {
    let padded = learn(&csv(&["00501", "02134", "90210"]));
    let codes = [1.0, 0.0, 2.0];
    for table in [
        typed(Int64Array::from(vec![2134, 501, 90210])),
        typed(Float64Array::from(vec![2134.0, 501.0, 90210.0])),
        csv(&["2134", "501.0", "90210"]),
    ] {
        assert_eq!(score(&table, &padded).unwrap(), codes);
    }
    let stripped = schema(&[("x", Kind::Category(Categories::Integer(vec![501, 2134, 90210])))]);
    assert_eq!(score(&texts(&["02134", "00501", "90210"]), &stripped).unwrap(), codes);
    let twins = learn(&csv(&["007", "7"]));
    fails(score(&typed(Int64Array::from(vec![7])), &twins), &["more than one category"]);
}

#[test]
fn neighbouring_large_integers_stay_apart() {
    let values = [(1 << 60) + 1, 1 << 60, -(1 << 62), -(1 << 62) - 1, 5, (1 << 60) + 2];
    let (frame, digits) = (typed(Int64Array::from(values.to_vec())), values.map(|n| n.to_string()));
    let known = learn(&frame);
    assert_eq!(known, learn(&csv(&borrowed(&digits))));
    let numbers = score(&frame, &known).unwrap();
    assert_eq!(score(&csv(&borrowed(&digits)), &known).unwrap(), numbers);
    let Notation::Anchored(anchors) = &known.fields[0].notation else { panic!("{known:?}") };
    for (a, x) in values.iter().zip(&numbers) {
        assert_eq!(anchors.integer(x + 0.5), i128::from(*a));
        values.iter().zip(&numbers).for_each(|(b, y)| assert_eq!(a.cmp(b), x.total_cmp(y)));
    }
    fails(score(&typed(Float64Array::from(vec![2f64.powi(60)])), &known), &["is a float", "Int64"]);

    let clock = typed(Int64Array::from(vec![1 << 60, (1 << 60) + 1_000_000_007]));
    assert_eq!(learn(&clock).fields[0].notation, Notation::Plain);
}

#[test]
fn times_have_a_zone_throughout_or_nowhere() {
    let naive = || TimestampSecondArray::from(vec![0]);
    let zoned = [typed(naive().with_timezone("+02:00")), csv(&["1970-01-01T02:00+02:00"])];
    let local = [typed(naive()), csv(&["1970-01-01 00:00"]), csv(&["1970-01-01"])];
    for (same, other, fault) in
        [(&zoned[..], &local[..], "has no time zone"), (&local, &zoned, "has a time zone")]
    {
        for known in same.iter().map(learn) {
            same.iter().for_each(|table| assert_eq!(score(table, &known).unwrap(), [0.0]));
            other.iter().for_each(|table| fails(score(table, &known), &[fault]));
        }
    }
    let mixed = ["2024-01-31 10:00Z", "2024-01-31 11:00Z", "2024-01-31 12:00"];
    fails(see(column(&mixed)), &["line 4", "has no time zone"]);
    check(&["1970-01-01 00:00 EST"], Kind::Time, Notation::Zoned, &[5.0 * 3600.0]);
    fails(see(column(&["2024-01-31 10:00 IST"])), &["several meanings"]);
}

#[test]
fn periods_and_wordy_dates_are_times() {
    const APRIL_2019: f64 = 1_554_076_800.0;
    for date in [
        "2019-04",
        "2019/4",
        "04/2019",
        "04.2019",
        "2019M04",
        "2019年4月",
        "Apr2019",
        "Apr-2019",
        "April 2019",
        "Apr-19",
        "2019Q2",
        "Q2 2019",
        "2019-W14",
        "Monday, April 1, 2019",
        "1st April 2019",
        "01APR2019",
        "01APR2019:00:00:00",
        "2019年4月1日",
        "20190401T000000",
        "2019-04-01 00:00:00,000",
        "Apr 1, 2019 at 12:00 AM",
        "Mon Apr  1 00:00:00 2019",
    ] {
        check(&[date], Kind::Time, Notation::Local, &[APRIL_2019]);
    }
    for time in ["01/Apr/2019:02:00:00 +0200", "20190401T000000Z"] {
        check(&[time], Kind::Time, Notation::Zoned, &[APRIL_2019]);
    }
    check(&["04.2019", "04.5019"], Kind::Number, Notation::Plain, &[4.2019, 4.5019]);
    let seasons = ["2010-11", "2011-12", "2012-13", "2013-14"];
    check(&seasons, text(&seasons), Notation::Plain, &[0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn lengths_of_time_are_seconds() {
    let lengths = ["0 days 03:00:00", "-1 days +23:59:58.5", "1 day, 0:00:01"];
    check(&lengths, Kind::Number, Notation::Plain, &[10_800.0, -1.5, 86_401.0]);
    let days = learn(&csv(&["1 days", "3 days"]));
    fails(score(&typed(DurationSecondArray::from(vec![86_400])), &days), &["amounts in \"day\""]);
}

#[test]
fn doubtful_classes_are_refused() {
    let classes = |table: Table| table.column("x").unwrap().classes();
    for route in [csv, texts] {
        fails(classes(route(&["cat", "dog", "Cat"])), &["\"Cat\" and \"cat\"", "letter case"]);
        for mark in ["-", "?"] {
            fails(classes(route(&["yes", "no", mark])), &[mark, "missing label"]);
        }
        assert_eq!(classes(route(&["+", "-", "+"])).unwrap().codes, [0, 1, 0]);
    }
    fails(classes(texts(&["a", "b", ""])), &["missing label"]);
    assert_eq!(classes(texts(&["NA", "EU"])).unwrap().codes, [1, 0]);
}

#[test]
fn a_column_in_another_spelling_is_matched_or_refused() {
    let towns = learn(&csv(&["Bergen", "New York", "Oslo"]));
    assert_eq!(score(&texts(&[" Oslo ", "Bergen\t"]), &towns).unwrap(), [2.0, 0.0]);
    fails(score(&csv(&["OSLO", "BERGEN", "ROME"]), &towns), &["\"OSLO\"", "\"Oslo\""]);
    fails(score(&texts(&["new_york"]), &towns), &["spell them as in training"]);
    let years = learn(&texts(&["2020", "2021"]));
    for (table, known) in [
        (typed(Int64Array::from(vec![0, 2])), &towns),
        (csv(&["0", "2"]), &towns),
        (typed(Date32Array::from(vec![0])), &years),
        (texts(&["last year"]), &years),
    ] {
        fails(score(&table, known), &["another type than the categories"]);
    }
    assert_eq!(score(&texts(&["7"]), &towns).unwrap(), [-1.0]);
    assert_eq!(score(&csv(&["2022"]), &years).unwrap(), [-1.0]);
    assert_eq!(score(&csv(&["Rome", "Paris"]), &towns).unwrap(), [-1.0; 2]);

    let categorical = options!(InferOptions { categorical: strings(&["x"]) });
    let learn = |table: Table| table.infer(&categorical).unwrap().0;
    let flags = learn(typed(BooleanArray::from(vec![false, true])));
    for table in [csv(&["True", "FALSE"]), texts(&["1", "0"]), typed(Int8Array::from(vec![1, 0]))] {
        assert_eq!(score(&table, &flags).unwrap(), [1.0, 0.0]);
    }
    let singles = || typed(Float32Array::from(vec![0.1, 0.25]));
    assert_eq!(score(&csv(&["0.10", ".25"]), &learn(singles())).unwrap(), [0.0, 1.0]);
    let doubles = learn(typed(Float64Array::from(vec![0.1, 0.25])));
    assert_eq!(score(&singles(), &doubles).unwrap(), [0.0, 1.0]);
    let days = learn(texts(&["1970-01-01 00:00:00", "1970-01-02 00:00:00"]));
    assert_eq!(score(&typed(Date32Array::from(vec![1, 0])), &days).unwrap(), [1.0, 0.0]);
}
