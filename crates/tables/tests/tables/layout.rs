use std::io::{Read, Write};

use proptest::prelude::*;
use tables::{Columns, Position};

use super::*;

const CLEAN: &str = "size,town,n\n1.5,Oslo,1\n2.25,\"a,b\",2\n-3,Oslo,3\n";

#[test]
fn saved_forms_equal_the_clean_file() {
    let clean = see(CLEAN).unwrap();
    assert_eq!(clean.columns, [[1.5, 2.25, -3.0], [0.0, 1.0, 0.0], [1.0, 2.0, 3.0]]);
    let semicolons = "size;town;n\n1,5;Oslo;1\n2,25;a,b;2\n-3;Oslo;3\n";
    let forms = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n").trim_end()),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",,\n").replacen(",,", "", 1),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        format!("Homes sold\n\n{CLEAN}"),
        format!("Homes,,\nExported,2024-01-31,\n,,\n{CLEAN}"),
        format!("# one, two, three, four\n{CLEAN}"),
        format!("sep=;\n{semicolons}"),
        semicolons.into(),
        semicolons.replace(';', "\t"),
        semicolons.replace(';', " | "),
        ",size,town,n\n0,1.5,Oslo,1\n1,2.25,\"a,b\",2\n2,-3,Oslo,3\n".into(),
        "Unnamed: 0,size,town,n\n0,1.5,Oslo,1\n1,2.25,\"a,b\",2\n2,-3,Oslo,3\n".into(),
    ];
    for form in forms {
        let seen = see(&form).unwrap_or_else(|error| panic!("{form:?}: {error}"));
        assert_eq!((&seen.schema, &seen.columns), (&clean.schema, &clean.columns), "{form:?}");
    }
}

#[test]
fn whatever_is_skipped_is_reported() {
    let warnings = see("Title\n,a,b\n0,1,2\n,,\n1,3,4\n").unwrap().warnings;
    let (title, index) =
        (Warning::TitleSkipped { line: 2 }, Warning::RowIndex { column: "Unnamed: 0".into() });
    assert_eq!(warnings, [title, Warning::EmptyRows { count: 1 }, index]);

    assert_eq!(see("a,b\n-,-\n1,2\n").unwrap().warnings, [Warning::Dashes { line: 2 }]);

    let single = see("x\n1\n\n\"\"\n2\n\n").unwrap();
    assert_eq!(single.columns, [[1.0, MISSING, 2.0]]);
    assert_eq!(single.warnings, [Warning::EmptyRows { count: 2 }]);
}

#[test]
fn options_settle_the_layout() {
    let options = options!(ReadOptions { delimiter: Some(b' '), header_line: Some(2) });
    let seen = see_with("a b\nc d\n1 2\n", &options).unwrap();
    assert_eq!(seen.schema, schema(&[("c", Kind::Number), ("d", Kind::Number)]));
}

#[test]
fn gzip_is_recognised_by_content() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(CLEAN.as_bytes()).unwrap();
    let bytes = encoder.finish().unwrap();
    assert_eq!(see(&bytes).unwrap().columns, see(CLEAN).unwrap().columns);
    assert!(see(&bytes[..bytes.len() - 9]).is_err());
}

#[test]
fn lines_count_quoted_breaks_and_skipped_rows() {
    for end in ["\n", "\r\n", "\r"] {
        let table = read("Title\n\na,b\n1,\"x\n\ny\"\n\n,\n2,z\n3,z".replace('\n', end));
        let lines: Vec<_> = (0..3).map(|row| table.locate(row).position.unwrap()).collect();
        assert_eq!(lines, [4, 9, 10].map(Position::Line), "{end:?}");
        let last = table.filter(&[false, false, true]).unwrap();
        assert_eq!(last.column("B").unwrap().locate(0).to_string(), "data, line 10, column \"b\"");
    }
}

#[test]
fn ragged_rows_are_errors() {
    fails(see("a,b,c\n1,2,3\n4,5\n"), &["line 3", "column \"c\"", "2 field"]);
    fails(see("a,b,c\n1,2,3\n4,5,6,7\n"), &["line 3", "column \"c\"", "4 field"]);
    fails(see("a,b,c\n1,2,3\n4,5,6,\n"), &["line 3", "4 field"]);
    fails(see("a,b\n1,2,3\n4,5,6\n"), &["line 2", "3 field"]);
    fails(see("```\na,b\n1,2\n```\n"), &["line 4", "```"]);
    fails(see("a,b\n1,x\n2,\"y\n3,z\n"), &["line 3", "quote"]);
}

#[test]
fn the_first_stray_value_is_named_on_any_number_of_threads() {
    let value =
        |line| if line == 50_000 || line > 99_990 { "12abc".into() } else { format!("{line}.5") };
    let csv: String = (2..100_000).map(|line| format!("{},some text\n", value(line))).collect();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let result = pool.install(|| see(format!("x,y\n{csv}")));
        fails(result, &["data, line 50000, column \"x\"", "12abc", "`categorical", "`missing"]);
    }
}

#[test]
fn unneeded_columns_cause_no_error() {
    let csv = b"x,junk,junk,b\xe4d\n1,\xff,1,1\n2,3,4x,2\n";
    fails(see(csv), &["line 1", "UTF-8"]);
    let only = options!(ReadOptions { columns: Columns::Only(strings(&["X"])) });
    assert_eq!(see_with(csv, &only).unwrap().columns, [[1.0, 2.0]]);

    let csv = b"x,junk\n1,a\n2,\xff\n";
    fails(see(csv), &["line 3", "\"junk\"", "UTF-8"]);
    assert_eq!(encode(&read(csv), &schema(&[("x", Kind::Number)])).unwrap().0, [[1.0, 2.0]]);
    let except = |name| options!(ReadOptions { columns: Columns::Except(strings(&[name])) });
    assert_eq!(see_with(csv, &except("junk")).unwrap().columns, [[1.0, 2.0]]);
    fails(see_with(csv, &except("jnuk")), &["no column \"jnuk\"", "\"junk\""]);
}

#[test]
fn other_files_get_a_clear_error() {
    fails(see(""), &["empty"]);
    fails(see(b"a\0,\0b\0\n\0"), &["UTF-16"]);
    fails(Table::read("no such file.csv", &Default::default()), &["no such file.csv"]);
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    for end in ["\n", "\r\n", "\r"] {
        fails(see("a,b\n1,\"x\n2,\"y\n3,z\n".replace('\n', end)), &["line 2", "quote"]);
        assert_eq!(read("a,b\n1,\"x\n\"\"y\" \n2,\"z\"z\n".replace('\n', end)).rows(), 2);
    }
}

#[test]
fn endless_lines_are_refused() {
    for (byte, limit) in [(b'a', "limit of 64 MiB"), (b',', "columns than the limit")] {
        let input = Cursor::new("a,b\n".repeat(40)).chain(std::io::repeat(byte));
        let options = options!(ReadOptions { delimiter: Some(b',') });
        fails(Reader::new("data", input, &options).and_then(Reader::read_all), &["line 41", limit]);
    }
}

#[test]
fn batches_add_up_to_the_table() {
    let csv = format!("{CLEAN}4,Rome,4\n5,Rome,5\n,,\n");
    let known = see(CLEAN).unwrap().schema;
    let (mut sizes, mut lines, mut warnings) =
        (Vec::<f64>::new(), Vec::new(), tables::Warnings::default());
    for batch in reader(&csv, &Default::default()).unwrap().batches(1) {
        let batch = batch.unwrap();
        let (columns, encoding) = encode(&batch, &known).unwrap();
        sizes.extend(&columns[0]);
        lines.extend(batch.locate(0).position);
        warnings.extend(encoding.into_iter().chain(batch.warnings().clone()));
    }
    assert_eq!(sizes, [1.5, 2.25, -3.0, 4.0, 5.0]);
    assert_eq!(lines, [2, 3, 4, 5, 6].map(Position::Line));
    let unknown =
        Warning::UnknownCategories { column: "town".into(), count: 2, example: "Rome".into() };
    assert_eq!(*warnings, [unknown, Warning::EmptyRows { count: 1 }]);
    assert_eq!(reader("a,b\n", &Default::default()).unwrap().batches(9).count(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn no_text_panics(text in "([0-9]{1,4}|[-a,;:./\" \t\r\n#é]|\n|,|NA|Jan|qid:){0,30}") {
        if let Ok(seen) = see(&text) {
            prop_assert_eq!(seen.columns.len(), seen.schema.fields.len());
        }
    }
}

#[test]
fn two_stray_quotes_cannot_hide_the_rows_between_tabs() {
    let read = |text: &'static str| {
        tables::Reader::new("q.tsv", std::io::Cursor::new(text), &Default::default())?.read_all()
    };
    let error =
        read("y\tnote\n0\tfine\n1\t\"so bad\n0\tgood\n1\ta disc of 12\"\n0\tok\n").err().unwrap();
    assert!(
        error.to_string().contains("line 3") && error.to_string().contains("look like rows"),
        "{error}"
    );
    assert_eq!(read("y\tnote\n0\tfine\n1\t\"so bad,\nand late\"\n0\tok\n").unwrap().rows(), 3);
}
