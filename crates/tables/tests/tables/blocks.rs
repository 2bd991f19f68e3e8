//! Where a CSV file is cut into blocks, and which threads parse them, changes nothing.

use std::io::{self, Cursor, Read};

use proptest::prelude::*;
use tables::{Position, ReadOptions, Reader, Result, Table};

use crate::{fails, read_with, reader};

/// The line and the cells of each row, or the error.
fn rows(tables: impl Iterator<Item = Result<Table>>) -> Result<Vec<(u64, Vec<String>)>, String> {
    let mut rows = Vec::new();
    for table in tables {
        let table = table.map_err(|error| error.to_string())?;
        let columns: Vec<_> = table.columns().iter().map(|it| it.text().unwrap()).collect();
        rows.extend((0..table.rows()).map(|row| {
            let Some(Position::Line(line)) = table.locate(row).position else { panic!() };
            (line, columns.iter().map(|column| column[row].clone()).collect())
        }));
    }
    Ok(rows)
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    /// A batch ends its block, so small batches cut the text everywhere.
    #[test]
    fn batches_have_the_rows_of_the_whole(
        csv in prop_oneof![
            "x\n((1|a| |\"|\"\"|\"\n\"){0,2}(\n|\r|\r\n|\r\r\n)){0,12}",
            "x\r((1|a| |\"|\"\"|\"\r\"){0,2}\r){0,12}",
            "x,y\r\n(((1|a\"|\"\"|\"\n,\"\"\n\"|\" \"b)?,(-0.50|\"|\"a,\")?)?(\n|\r\n)){0,12}",
        ],
        keep_empty_rows: bool,
        size in 1..4usize,
    ) {
        let mut options = options!(ReadOptions { keep_empty_rows: keep_empty_rows });
        (options.delimiter, options.header_line) = (Some(b','), Some(1));
        let whole = rows([read_with(&csv, &options)].into_iter());
        let batches: Vec<_> = reader(&csv, &options).unwrap().batches(size).collect();
        if let Ok(rows) = &whole {
            let full = &batches[..rows.len() / size];
            prop_assert!(full.iter().all(|batch| batch.as_ref().unwrap().rows() == size));
        }
        prop_assert_eq!(rows(batches.into_iter()), whole);
    }
}

/// Many blocks of rows that take three lines each, of which one looks like a row itself.
fn long_file(rows: u64) -> String {
    let row = |i| format!("{i},5\" disk,\"one\r\n{i},\"\"two\"\",three\r\n\"\r\n");
    (0..rows).map(row).fold("\u{feff}id,size,note\r\n".into(), |all, row| all + &row)
}

#[test]
fn quoted_line_breaks_survive_any_number_of_threads() {
    let cells =
        |i| vec![format!("{i}"), "5\" disk".into(), format!("one\r\n{i},\"two\",three\r\n")];
    let expected = Ok((0..60_000).map(|i| (2 + 3 * i, cells(i))).collect());
    let csv = long_file(60_000);
    for threads in [1, 2, 7] {
        let table = on_threads(threads, || read_with(&csv, &ReadOptions::default()));
        assert!(rows([table].into_iter()) == expected, "{threads} threads");
    }
}

#[test]
fn the_earliest_fault_is_the_error() {
    let csv = long_file(60_000).replace("\n20000,5", "\n20000,,5").replace("\n35000,5", "\n5");
    for threads in [1, 2, 7] {
        let table = on_threads(threads, || read_with(&csv, &ReadOptions::default()));
        fails(table, &["line 60002", "the row goes on"]);
    }
}

#[test]
fn a_failed_read_comes_after_the_faults_before_it() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the line is down"))
        }
    }
    let read = |csv: String| {
        Reader::new("data", Cursor::new(csv).chain(Broken), &ReadOptions::default())?.read_all()
    };
    for end in ["", "7,", "7,a,\"open\n"] {
        fails(read(long_file(5000) + end), &["the line is down"]);
    }
    fails(read(long_file(5000) + "7,a\n7,"), &["line 15002", "the row ends"]);
}
