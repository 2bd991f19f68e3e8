use tables::{Census, Columns, Levels};

use super::*;

fn categorical() -> InferOptions {
    options!(InferOptions { categorical: strings(&["x"]) })
}

#[test]
fn values_are_matched_and_unknown_ones_counted() {
    let known = see(column(&["d", "b", "a", "c"])).unwrap().schema;
    let table = read(column(&["d", "A", "bb", "zz", "", " a "]));
    let (columns, warnings) = encode(&table, &known).unwrap();
    assert_eq!(columns[0], [3.0, -1.0, -1.0, -1.0, MISSING, 0.0]);
    assert_eq!(
        warnings,
        [Warning::UnknownCategories { column: "x".into(), count: 3, example: "A".into() }]
    );
}

#[test]
fn text_stays_distinct_and_integers_have_one_value() {
    let known = see(column(&["東京", "大阪", "é", "a,b", "007", "7"])).unwrap().schema;
    assert_eq!(known.fields[0].kind, text(&["007", "7", "a,b", "é", "大阪", "東京"]));
    let codes = |values, known| encode(&read(column(values)), known).unwrap().0.remove(0);
    assert_eq!(codes(&["7", "007", "07", "e\u{301}"], &known), [1.0, 0.0, -1.0, 3.0]);

    let table = read(column(&["30", "16777217", "-5", "30.0", "?"]));
    let known = table.infer(&categorical()).unwrap().0;
    assert_eq!(known.fields[0].kind, Kind::Category(Categories::Integer(vec![-5, 30, 16_777_217])));
    let later = ["30.0", "3e1", "16777217", "16777216", "30.5", "?"];
    assert_eq!(codes(&later, &known), [1.0, 1.0, 2.0, -1.0, -1.0, MISSING]);
}

#[test]
fn similar_categories_are_pointed_out() {
    for pair in [["OSLO", "Oslo"], ["John's", "John’s"]] {
        let [first, second] = pair.map(String::from);
        let warning = Warning::SimilarCategories { column: "x".into(), first, second };
        assert_eq!(see(column(&pair)).unwrap().warnings, [warning]);
    }
}

#[test]
fn the_rarest_categories_are_dropped_past_the_limit() {
    let found = Categories::MAX + 2;
    let rows: String = (0..found).chain([found - 1]).map(|i| format!("{i}\n")).collect();
    let seen = see_table(&read(format!("x\n{rows}")), &categorical()).unwrap();
    assert_eq!(seen.warnings[0], Warning::TooManyCategories { column: "x".into(), found });
    assert_eq!(seen.columns[0][found - 4..], [65_533.0, -1.0, -1.0, 65_534.0, 65_534.0]);
    let ids = read(format!("x\n{rows}"));
    fails(ids.column("x").unwrap().classes(), &["\"x\"", "limit"]);
    assert_eq!(ids.column("x").unwrap().groups().unwrap()[found], 65_536);
}

#[test]
fn filtered_rows_leave_no_trace() {
    let table =
        read(b"x,y\n1,a\n007,own\noops,\xff\n2,b\n").filter(&[true, false, false, true]).unwrap();
    let (seen, clean) =
        (see_table(&table, &Default::default()).unwrap(), see("x,y\n1,a\n2,b\n").unwrap());
    assert_eq!((seen.schema, seen.columns), (clean.schema, clean.columns));
    assert_eq!(table.column("y").unwrap().text().unwrap(), ["a", "b"]);
}

#[test]
fn summaries_of_parts_merge_into_the_whole() {
    let rows = ["1,yes,5\n", "2,no,\n", "a,maybe,6\n", "b,no,7\n", "c,no,8\n"];
    let table = |rows: &[&str]| read(format!("x,y,z\n{}", rows.concat()));
    let parts = [table(&rows[2..]), table(&[]), table(&rows[..2])];
    let options = InferOptions::default();

    let mut census = Census::of(&parts[0], &options).unwrap();
    for part in &parts[1..] {
        let bytes = postcard::to_stdvec(&Census::of(part, &options).unwrap()).unwrap();
        census.merge(postcard::from_bytes(&bytes).unwrap()).unwrap();
    }
    let mut levels = census.levels(&parts[0]).unwrap();
    for part in &parts[1..] {
        let bytes = postcard::to_stdvec(&census.levels(part).unwrap()).unwrap();
        levels.merge(postcard::from_bytes::<Levels>(&bytes).unwrap()).unwrap();
    }
    assert_eq!(levels.schema(), table(&rows).infer(&options).unwrap());
    assert_eq!(levels.schema().0.fields[0].kind, text(&["1", "2", "a", "b", "c"]));
    fails(census.merge(Census::of(&read("w\n1"), &options).unwrap()), &["\"w\""]);
}

#[test]
fn columns_are_matched_by_name() {
    let known = see("my col,my_col,\"a,b\",x[0]<1,größe\n1,2,3,4,5\n").unwrap().schema;
    let names: Vec<_> = known.fields.iter().map(|field| field.name.as_str()).collect();
    assert_eq!(names, ["my col", "my_col", "a,b", "x[0]<1", "größe"]);
    let shuffled = read("GRÖßE ,extra,x[0]<1,\"a,b\",my_col,My Col,extra\n5,0,4,3,2,1,0\n");
    assert_eq!(encode(&shuffled, &known).unwrap().0.concat(), [1.0, 2.0, 3.0, 4.0, 5.0]);

    let numbers =
        |names: &[&str]| schema(&names.iter().map(|&n| (n, Kind::Number)).collect::<Vec<_>>());
    fails(encode(&read("a\n1"), &numbers(&["a", "b", "c"])), &["no column \"b\", \"c\""]);
    fails(encode(&read("a\n1"), &numbers(&["a", "A"])), &["no column \"A\""]);
    fails(encode(&read("ab\n1"), &numbers(&["Ab", "AB"])), &["\"Ab\" and \"AB\""]);
    fails(encode(&read("Ab,AB\n1,2"), &numbers(&["ab"])), &["\"Ab\", \"AB\""]);
    fails(encode(&read("my-col\n1"), &numbers(&["my_col"])), &["is \"my-col\" meant"]);
    fails(encode(&read("a,a\n1,2"), &numbers(&["a"])), &["2 columns are called \"a\""]);
    fails(see("a,a\n1,2"), &["2 columns are called \"a\""]);

    // The target Y must not stand in for the absent feature y.
    let options = options!(ReadOptions { columns: Columns::Only(strings(&["y", "Y"])) });
    fails(encode(&read_with("Y\n1", &options).unwrap(), &numbers(&["y"])), &["no column \"y\""]);
}

#[test]
fn settings_must_name_columns_and_agree() {
    fails(read("y\n1").infer(&categorical()), &["no column \"x\""]);
    let both = options!(InferOptions { numeric: strings(&["X"]), categorical: strings(&["x"]) });
    fails(read("x\n1").infer(&both), &["`categorical` and `numeric`"]);
}
