use tables::{DateOrder, Decimal};

use super::*;

#[track_caller]
fn check(values: &[&str], kind: Kind, expected: &[f64]) {
    let seen = see(column(values)).unwrap();
    assert_eq!((&seen.schema.fields[0].kind, &seen.columns[0][..]), (&kind, expected));
    let reversed: Vec<_> = values.iter().rev().copied().collect();
    assert_eq!(see(column(&reversed)).unwrap().schema, seen.schema);
}

#[test]
fn numbers_keep_full_precision() {
    let values =
        ["1700000001", "1e-49", "1E+60", "-inf", "Infinity", "+.1", "2.2250738585072011e-308"];
    let subnormal = f64::from_bits(0x000f_ffff_ffff_ffff);
    let expected = [1700000001.0, 1e-49, 1e60, f64::NEG_INFINITY, f64::INFINITY, 0.1, subnormal];
    check(&values, Kind::Number, &expected);
    fails(see(column(&["1", "1e999"])), &["line 3", "range"]);
}

#[test]
fn missing_values_depend_on_the_kind() {
    let mut expected = [MISSING; 8];
    expected[0] = 1.0;
    check(&["1", "", "NA", "NaN", "None", "?", "-", "#N/A"], Kind::Number, &expected);
    check(&["", "NA"], Kind::Number, &[MISSING; 2]);
    check(&["None", "Na", "NA", "null"], text(&["Na", "None"]), &[1.0, 0.0, MISSING, MISSING]);

    let csv = column(&["NA", "NO", "SE"]);
    let options = options!(ReadOptions { not_missing: strings(&["NA"]) });
    let trained = see_with(&csv, &options).unwrap().schema;
    assert_eq!(encode(&read(&csv), &trained).unwrap().0[0], [0.0, 1.0, 2.0]);

    let options = options!(ReadOptions { missing: strings(&["-99", "oops"]) });
    let seen = see_with(column(&["-99", "oops", "2"]), &options).unwrap();
    assert_eq!(seen.columns[0], [MISSING, MISSING, 2.0]);
}

#[test]
fn booleans_have_their_usual_spellings() {
    check(&["TRUE", "false", "Yes", "no", ""], Kind::Boolean, &[1.0, 0.0, 1.0, 0.0, MISSING]);
    check(&["Y", "N"], Kind::Boolean, &[1.0, 0.0]);
    check(&["F", "F"], text(&["F"]), &[0.0, 0.0]);
    check(&["yes", "none"], text(&["none", "yes"]), &[1.0, 0.0]);
    let known = schema(&[("x", Kind::Boolean)]);
    assert_eq!(encode(&read(column(&["1", "0.0", "t"])), &known).unwrap().0, [[1.0, 0.0, 1.0]]);
    fails(encode(&read(column(&["2"])), &known), &["line 2", "true or false"]);
}

#[test]
fn numbers_never_silently_become_categories() {
    fails(see(column(&["1", "#DIV/0!"])), &["line 3", "#DIV/0!"]);
    check(&["a", "b", "7"], text(&["7", "a", "b"]), &[1.0, 2.0, 0.0]);
    check(&["007", "7"], text(&["007", "7"]), &[0.0, 1.0]);
    let warning = Warning::NumbersAsText { column: "x".into(), example: "1".into() };
    assert_eq!(see(column(&["1", "2", "03"])).unwrap().warnings, [warning]);
    let numeric = options!(InferOptions { numeric: strings(&["x"]) });
    assert_eq!(see_table(&read(column(&["007", "08"])), &numeric).unwrap().columns[0], [7.0, 8.0]);
    fails(see_table(&read(column(&["a", "b", "7"])), &numeric), &["line 2"]);
}

#[test]
fn decimal_marks_are_settled_or_refused() {
    check(&["1,234", "1,234.5"], Kind::Number, &[1234.0, 1234.5]);
    check(&["1,234", "0,5", "1\u{a0}000,5"], Kind::Number, &[1.234, 0.5, 1000.5]);
    check(&["1.234", "5"], Kind::Number, &[1.234, 5.0]);
    fails(see(column(&["1.234", "2.345", "1,5"])), &["line 4", "`decimal"]);
    fails(see(column(&["5", "1,234"])), &["line 3", "`decimal"]);
    fails(see("a;b\n1.234;1\n"), &["line 2", "`decimal"]);
    fails(see("a\tb\n1.234\t1,5\n"), &["line 2", "`decimal"]);
    assert_eq!(see("a;b\n1.234;0,5\n").unwrap().columns, [[1234.0], [0.5]]);
    assert_eq!(see("a;b\n1.234;0.5\n").unwrap().columns, [[1.234], [0.5]]);
    for (mark, value) in [(Decimal::Point, 1.234), (Decimal::Comma, 1234.0)] {
        let options = options!(ReadOptions { decimal: Some(mark) });
        assert_eq!(see_with("a;b\n1.234;1\n", &options).unwrap().columns[0], [value]);
    }
}

#[test]
fn dates_have_many_spellings() {
    const DAY: f64 = 1_706_659_200.0;
    for date in [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "1/31/2024",
        "31 Jan 2024",
        "January 31, 2024",
        "31-JAN-24",
        "2024-01-31T00:00:00Z",
        "2024-01-31 01:30:00+01:30",
        "2024-01-30 19:00-05",
        "1/31/2024 12:00 AM",
        "2024-01-31 00:00:00.000 UTC",
        "2024-01-31T02:00:00+0200",
    ] {
        check(&[date, "NaT"], Kind::Time, &[DAY, MISSING]);
    }
    check(
        &["1/31/2024 1:00:01 PM", "1969-12-31 23:59:59.75"],
        Kind::Time,
        &[DAY + 46_801.0, -0.25],
    );
    check(&["9:30", "00:00:05"], Kind::Time, &[34_200.0, 5.0]);
    check(&["1.2.10"], text(&["1.2.10"]), &[0.0]);
    fails(see(column(&["2024-01-31", "2024-02-30"])), &["line 3", "not a date"]);
}

#[test]
fn date_order_is_settled_or_refused() {
    const FEBRUARY_1: f64 = 1_706_745_600.0;
    check(&["01/02/2024", "31/01/2024"], Kind::Time, &[FEBRUARY_1, FEBRUARY_1 - 86_400.0]);
    fails(see(column(&["01/01/2024", "01/02/2024"])), &["line 3", "01/02/2024", "`date_order"]);
    fails(see(column(&["31/01/2024", "30/01/2024", "01/31/2024"])), &["line 4", "`date_order"]);
    fails(see(column(&["24/01/31"])), &["line 2", "`date_order"]);
    for (order, date) in [("dmy", "01/02/2024"), ("MDY", "2/1/24"), ("ymd", "24.02.01")] {
        let date_order = Some(order.parse::<DateOrder>().unwrap());
        let seen = see_with(column(&[date]), &options!(ReadOptions { date_order: date_order }));
        assert_eq!(seen.unwrap().columns[0], [FEBRUARY_1]);
    }
}

#[test]
fn batches_cannot_disagree_on_a_spelling() {
    for (kind, values, second) in [
        (Kind::Time, ["31/01/1970", "01/02/1970", "01/31/1970"], 31.0 * 86_400.0),
        (Kind::Number, ["0,5", "1,234", "0.5"], 1.234),
    ] {
        let known = schema(&[("x", kind)]);
        let batches = reader(column(&values), &Default::default()).unwrap().batches(1);
        let mut results: Vec<_> = batches.map(|batch| encode(&batch?, &known)).collect();
        fails(results.remove(2), &["line 4"]);
        assert_eq!(results.remove(1).unwrap().0, [[second]]);
    }
}

#[test]
fn ids_are_pointed_out() {
    let rows = (0..50).map(|i| format!("{i},u{i},{},{},{}\n", i * i, i * i, i % 3));
    let seen = see(format!("n,user,order_id,paid,shop_id\n{}", rows.collect::<String>())).unwrap();
    let ids = ["n", "user", "order_id"].map(|name| Warning::LooksLikeId { column: name.into() });
    assert_eq!(seen.warnings, ids);
}
