use proptest::prelude::*;
use tables::LibsvmLabels;

use super::*;

#[test]
fn entries_labels_and_queries_are_read() {
    let table =
        read("# made by a script\n+1 qid:7 3:0.5 1:2 # note\r\n\n-1 qid:7\n1 qid:9 2:nan 3:0");
    let seen = see_table(&table, &Default::default()).unwrap();
    assert_eq!(seen.schema, schema(&["f1", "f2", "f3"].map(|name| (name, Kind::Number))));
    assert_eq!(seen.columns, [[2.0, 0.0, 0.0], [0.0, 0.0, MISSING], [0.5, 0.0, 0.0]]);
    assert_eq!(table.encode(&seen.schema).unwrap().0.features().dense_width(), 0);
    assert_eq!(table.column(Table::LABEL).unwrap().numbers().unwrap(), [1.0, -1.0, 1.0]);
    assert_eq!(table.column(Table::QID).unwrap().groups().unwrap(), [0, 0, 1]);
    assert_eq!(table.locate(2).to_string(), "data, line 5");

    let last = table.filter(&[false, false, true]).unwrap();
    assert_eq!(encode(&last, &seen.schema).unwrap().0, [[0.0], [MISSING], [0.0]]);
    assert!(read("1 1:1").column(Table::QID).is_err());
}

#[test]
fn base_and_width_come_from_the_schema() {
    let known = see("1 0:1 9:1\n").unwrap().schema;
    assert_eq!(known, Schema::numeric(10));
    let row = encode(&read("0 7:3 1:2\n"), &known).unwrap().0.concat();
    assert_eq!(row, [0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0]);
    fails(encode(&read("0 1:1\n0 10:1\n"), &known), &["line 2", "index 10"]);
    fails(encode(&read("0 0:1\n"), &see("1 2:1\n").unwrap().schema), &["line 1", "index 0"]);
}

#[test]
fn named_features_need_a_known_base() {
    let known = schema(&["a", "b", "c"].map(|name| (name, Kind::Number)));
    assert_eq!(encode(&read("1 0:5"), &known).unwrap().0.concat(), [5.0, 0.0, 0.0]);
    assert_eq!(encode(&read("1 3:5"), &known).unwrap().0.concat(), [0.0, 0.0, 5.0]);
    fails(encode(&read("1 1:5"), &known), &["`index_base"]);
    let table = read_with("1 1:5", &options!(ReadOptions { index_base: Some(0) }));
    assert_eq!(encode(&table.unwrap(), &known).unwrap().0.concat(), [0.0, 5.0, 0.0]);
    fails(encode(&read("1 0:5"), &schema(&[("town", text(&["a"]))])), &["\"town\""]);
}

#[test]
fn the_features_of_an_array_need_a_known_base() {
    let known = Schema::numeric(3);
    let row = |text: &str| {
        read(text).encode_for(&known, Some(&[])).map(|(encoded, _)| encoded.to_columns(&known))
    };
    fails(row("1 1:5 2:6"), &["index 0 or 1", "`index_base"]);
    assert_eq!(row("1 0:5 2:6").unwrap(), [5.0, 0.0, 6.0]);
    assert_eq!(row("1 1:5 3:6").unwrap(), [5.0, 0.0, 6.0]);
    assert_eq!(row("# Column indices are one-based\n1 1:5 2:6").unwrap(), [5.0, 6.0, 0.0]);
    assert_eq!(row("# Column indices are zero-based\n1 1:5 2:6").unwrap(), [0.0, 5.0, 6.0]);
}

#[test]
fn a_first_field_with_a_colon_is_never_guessed() {
    let numbers = |table: &Table, name| table.column(name).unwrap().numbers().unwrap();
    for (text, label) in
        [("-1:2 3:1\n1 2:1", -1.0), ("3:2 3:1\n1 2:1", 3.0), ("1:2 qid:1\n1 qid:1", 1.0)]
    {
        let table = read(text);
        assert_eq!(numbers(&table, Table::LABEL), [label, 1.0]);
        assert_eq!(numbers(&table, Table::WEIGHT), [2.0, 1.0]);
    }
    assert_eq!(see("1:-2 2:1\n2:3").unwrap().columns, [[-2.0, 0.0], [1.0, 3.0]]);

    let unclear = "1:0.5 2:7\n";
    fails(see(unclear), &["line 1", "1:0.5", "`libsvm_labels"]);
    fails(see("1 2:7\n".repeat(20_000) + unclear), &["line 20001", "`libsvm_labels"]);
    for (labels, first) in [(LibsvmLabels::Weighted, 0.0), (LibsvmLabels::Absent, 0.5)] {
        let seen = see_with(unclear, &options!(ReadOptions { libsvm_labels: Some(labels) }));
        assert_eq!(seen.unwrap().columns, [[first], [7.0]]);
    }
}

#[test]
fn a_number_can_stand_for_a_missing_value() {
    let with =
        |text| see_with("1 1:-9 2:0\n", &options!(ReadOptions { missing: strings(&[text]) }));
    assert_eq!(with("-9").unwrap().columns, [[MISSING], [0.0]]);
    fails(with("0"), &["`absent_is_missing"]);
}

#[test]
fn bad_entries_name_their_line() {
    for (entries, part) in [
        ("2:1 1:1 2:3", "index 2 is repeated"),
        ("4000000000:1", "limit of 4194304"),
        ("99999999999999999999:1", "limit"),
        ("-1:1", "index:value"),
        ("2", "index:value"),
        ("2:1x", "not a number"),
    ] {
        fails(see(format!("1 1:1\n1 {entries}\n")), &["line 2", part]);
    }
}

#[test]
fn large_integers_that_would_merge_are_refused() {
    let apart = see("1 1:1152921504606846977 2:1152921504606846978\n1 1:1152921504606846977\n");
    assert_eq!(apart.unwrap().warnings, []);
    let merging = reader("1 1:1152921504606846977\n1 1:1152921504606846978\n", &Default::default());
    fails(merging.unwrap().batches(1).collect::<Result<Vec<_>>>(), &["line 2", "same 64-bit"]);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn real_data_sets_encode_under_their_training_schema() {
    let root =
        std::path::PathBuf::from(std::env::var_os("TALLYBOOST_DATA").expect("TALLYBOOST_DATA"));
    for (name, extension, rows, width) in [
        ("banking77", "libsvm", 13_083, 10_292),
        ("adult", "parquet", 48_842, 15),
        ("flights", "parquet", 327_346, 25),
        ("mnist_5k", "parquet", 5_000, 785),
    ] {
        let [train, test] = ["train", "test"].map(|part| {
            let path = root.join(format!("datasets/{name}/{part}.{extension}"));
            Table::read(path, &Default::default()).unwrap()
        });
        let (schema, _) = train.infer(&Default::default()).unwrap();
        let encoded = [train, test].map(|table| table.encode(&schema).unwrap().0.features().rows());
        assert_eq!((encoded[0] + encoded[1], schema.fields.len()), (rows, width), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn odd_lines_are_refused_or_keep_every_row(
        lines in prop::collection::vec("1( [0-9]{1,2}:(-?[0-9]|nan|1e400)| qid:[0-9]|[ \t:#.,é-]){0,4}", 1..5)
    ) {
        let options = options!(ReadOptions { format: Some(tables::Format::Libsvm) });
        let Ok(table) = read_with(lines.join("\n"), &options) else { return Ok(()) };
        prop_assert_eq!(table.rows(), lines.len());
        if let Ok(seen) = see_table(&table, &Default::default()) {
            prop_assert!(seen.columns.iter().all(|column| column.len() == lines.len()));
        }
    }
}
