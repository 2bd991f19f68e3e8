//! A CSV file's numbers are not kept as text, and nothing but its size shows it.

use proptest::prelude::*;
use tables::{Census, Decimal, InferOptions, ReadOptions};

use crate::{read, read_with, see_table, strings};

const NUMBER: &str = "-?[0-9]{1,3}|-?[1-9][0-9]{0,19}|-?[0-9]\\.[0-9]{1,20}|1[0-2]\\.20[0-9]{2}";
const OTHER: &str = "|NA|nan|-|inf|1e-5|1e999|\\+3|-0\\.0|007|1,5|1,234|-999|-999\\.90|5%|yes|abc";
const MISSING: &[&[&str]] = &[&[], &["abc"], &["-999", "-999.9", "7"]];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    /// Padding means nothing, but a padded number stays text.
    #[test]
    fn numbers_mean_what_their_text_does(
        values in prop::collection::vec(prop_oneof![6 => NUMBER, 1 => OTHER], 1..9),
        delimiter in "[;\t]",
        decimal in prop::sample::select(&[None, None, Some(Decimal::Point), Some(Decimal::Comma)]),
        missing in prop::sample::select(MISSING),
    ) {
        let options = options!(ReadOptions { decimal: decimal, missing: strings(missing) });
        let outcome = |padding: &str| {
            let rows = values.iter().map(|value| format!("{padding}{value}{delimiter}a\n"));
            let csv = format!("x{delimiter}y\n") + &rows.collect::<String>();
            let table = read_with(csv, &options).unwrap();
            let census = Census::of(&table, &InferOptions::default());
            let (seen, column) = (see_table(&table, &InferOptions::default()), &table.columns()[0]);
            let (numbers, conventions) = (column.numbers(), Vec::from_iter(column.conventions()));
            let all = format!("{census:?} {seen:?} {numbers:?} {conventions:?}");
            (all, column.text().unwrap())
        };
        let (found, spelled) = outcome("");
        prop_assert_eq!(found, outcome(" ").0);
        prop_assert_eq!(spelled, values);
    }
}

#[test]
fn a_column_that_turns_out_to_be_text_keeps_its_spelling() {
    let mut values: Vec<_> = (0..200_000).map(|i| format!("{}.{}0", i % 3, i % 2)).collect();
    values.push("007".into());
    values.push("none of them".into());
    let table = read(format!("x\n{}\n", values.join("\n")));
    assert!(table.columns()[0].text().unwrap() == values);
    let (schema, _) = table.infer(&InferOptions::default()).unwrap();
    let labels = ["0.00", "0.10", "007", "1.00", "1.10", "2.00", "2.10", "none of them"];
    let categories = schema.fields[0].kind.categories().unwrap();
    let mut found: Vec<_> = (0..categories.len()).filter_map(|i| categories.label(i)).collect();
    found.sort();
    assert_eq!(found, labels);

    let keep: Vec<_> = (0..values.len()).map(|row| row % 7 == 3 || row >= 200_000).collect();
    let kept = values.iter().zip(&keep).filter(|(_, keep)| **keep).map(|(value, _)| value);
    assert!(table.filter(&keep).unwrap().columns()[0].text().unwrap().iter().eq(kept));
}

#[test]
fn numbers_take_less_memory_than_their_text() {
    let rows =
        (0..10_000).map(|i| format!("{:.5},{:.15}\n", f64::from(i) / 7.0, f64::from(i).sin()));
    let table = read(format!("short,long\n{}", rows.collect::<String>()));
    assert_eq!(table.bytes(), 10_000 * (5 + 9));
}
