//! Folders of files. The Python tests have those that pyarrow and deltalake write.

use std::fs;
use std::sync::Arc;

use tables::arrow_array::{ArrayRef, Float64Array, Int32Array, NullArray, StringArray};
use tables::{Columns, Output, Writer};
use tempfile::TempDir;

use super::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn whole(folder: &TempDir) -> Result<Table> {
    Table::read(folder, &Default::default())
}

fn parquet(folder: &TempDir, name: &str, values: ArrayRef) {
    let mut writer = Writer::create(folder.path().join(name)).unwrap();
    writer.write(&[Output::new("x", values)]).unwrap();
    writer.finish().unwrap();
}

#[test]
fn the_keys_of_partitions_are_columns() {
    let folder = folder(&[
        ("year=10/town=a%2Fb/0.csv", "x,y\n4,0\n\n5,0\n"),
        ("year=9/town=__HIVE_DEFAULT_PARTITION__/0.csv", "x,y\n1,0\n"),
        ("year=9/town=c/0.csv", ""),
        ("year=9/town=c/1.csv", "x,y\n"),
        ("year=9/town=c/2.csv", "x,y\n2,0\n"),
        ("year=9/town=c/10.csv", "y,x\n0,3\n"),
        ("year=9/town=c/.10.csv.crc", "?"),
        ("_temporary/0/0.csv", "x,y\n9,9\n"),
        ("_SUCCESS", ""),
    ]);
    let table = whole(&folder).unwrap();
    let seen = see_table(&table, &Default::default()).unwrap();
    assert_eq!(seen.schema.fields[3].kind, text(&["a/b", "c"]));
    let (x, year) = ([1.0, 2.0, 3.0, 4.0, 5.0], [9.0, 9.0, 9.0, 10.0, 10.0]);
    assert_eq!(seen.columns, [x, [0.0; 5], year, [MISSING, 1.0, 1.0, 0.0, 0.0]]);
    assert!(table.locate(2).to_string().ends_with("10.csv, line 2"));
    assert!(table.locate(4).to_string().ends_with("0.csv, line 4"));

    let options = options!(ReadOptions { columns: Columns::Only(strings(&["year"])) });
    let years = |batch: Result<Table>| batch.unwrap().columns()[0].numbers().unwrap();
    let batches = Reader::open(&folder, &options).unwrap().batches(1);
    assert_eq!(batches.flat_map(years).collect::<Vec<_>>(), year);
}

#[test]
fn files_may_differ_in_types_that_mean_the_same() {
    let folder = folder(&[]);
    parquet(&folder, "0.parquet", Arc::new(NullArray::new(1)));
    parquet(&folder, "1.parquet", Arc::new(Int32Array::from(vec![1])));
    parquet(&folder, "2.parquet", Arc::new(Float64Array::from(vec![2.5])));
    let seen = see_table(&whole(&folder).unwrap(), &Default::default()).unwrap();
    assert_eq!(seen.columns, [[MISSING, 1.0, 2.5]]);
    parquet(&folder, "3.parquet", Arc::new(StringArray::from(vec!["a"])));
    fails(whole(&folder), &["3.parquet", "1.parquet", "Utf8"]);
}

#[test]
fn a_folder_that_is_not_one_table_is_refused() {
    const ROWS: &str = "x,y\n1,2\n";
    for (files, part) in [
        (&[("train/a.csv", ROWS)][..], "key=value"),
        (&[("a.csv", ROWS), ("k=1/a.csv", ROWS)], "keys"),
        (&[("a.csv", ROWS), ("b.csv", "x,y,z\n1,2,3\n")], "b.csv: it has the columns"),
        (&[("a.csv", "x;y\n1,5;2\n"), ("b.csv", "x;y\n1.5;2\n")], "decimal mark"),
        (&[("a.csv", ""), ("_SUCCESS", "")], "no data"),
        (&[("a.csv", ROWS), ("_temporary/0/b.csv", ROWS)], "not finished"),
        (&[("data/a.csv", ROWS), ("metadata/v1.metadata.json", "{}")], "Iceberg"),
        (&[("a.csv", ROWS), (".hoodie/hoodie.properties", "")], "Hudi"),
        (&[("a.csv", ROWS), ("_spark_metadata/0", "v1")], "Spark stream"),
    ] {
        fails(whole(&folder(files)), &[part]);
    }
    let managed = folder(&[("data/k=1/a.csv", ROWS), ("metadata/v1.metadata.json", "{}")]);
    fails(Table::read(managed.path().join("data/k=1"), &Default::default()), &["Iceberg"]);
}

/// A Delta table with the files `a b`, `c` and `d`, whose column `x` is called `size` under a mapping.
fn delta(protocol: &str, mode: &str, commits: &[(u32, &str)]) -> Result<Vec<f64>> {
    let physical = r#"{\"delta.columnMapping.physicalName\":\"x\"}"#;
    let name = if mode == "none" { "x" } else { "size" };
    let schema = format!(
        r#"{{\"fields\":[{{\"name\":\"{name}\",\"type\":\"double\",\"metadata\":{physical}}}]}}"#
    );
    let start = format!(
        r#"{{"protocol":{{"minReaderVersion":{protocol}}}}}
        {{"metaData":{{"schemaString":"{schema}","configuration":{{"delta.columnMapping.mode":"{mode}"}}}}}}
        {{"add":{{"path":"a%20b.parquet"}}}}"#
    );
    let folder = folder(&[("_delta_log/00000000000000000000.json", &start)]);
    for (version, actions) in commits {
        fs::write(folder.path().join(format!("_delta_log/{version:020}.json")), actions).unwrap();
    }
    for (name, value) in [("a b.parquet", 1), ("c.parquet", 2), ("d.parquet", 3)] {
        parquet(&folder, name, Arc::new(Int32Array::from(vec![value])));
    }
    whole(&folder)?.column(name)?.numbers()
}

#[test]
fn a_delta_table_is_what_its_log_says_or_is_refused() {
    let replace = r#"{"add":{"path":"c.parquet"}} {"remove":{"path":"a%20b.parquet"}}"#;
    assert_eq!(delta("1", "none", &[]).unwrap(), [1.0]);
    assert_eq!(delta("2", "name", &[(1, replace)]).unwrap(), [2.0]);
    let vectors = r#"3,"readerFeatures":["deletionVectors"]"#;
    assert_eq!(delta(vectors, "none", &[]).unwrap(), [1.0]);

    let marked = r#"{"add":{"path":"a%20b.parquet","deletionVector":{}}} {"remove":{"path":"a%20b.parquet"}}"#;
    fails(delta(vectors, "none", &[(1, marked)]), &["deletion vectors", "PURGE"]);
    fails(delta(r#"3,"readerFeatures":["catalogManaged"]"#, "none", &[]), &["catalogManaged"]);
    fails(delta("4", "none", &[]), &["version 4"]);
    fails(delta("2", "id", &[]), &["column mapping"]);
    fails(delta("1", "none", &[(2, replace)]), &["lacks version 1"]);
    fails(delta("1", "none", &[(1, r#"{"add":{"path":"e"}}"#)]), &["\"e\"", "absent"]);
    fails(delta("1", "none", &[(1, r#"{"add":{"path":"s3://b/e"}}"#)]), &["elsewhere"]);
    fails(delta("1", "none", &[(1, r#"{"add":{"pa"#)]), &["Delta Lake log"]);
}
