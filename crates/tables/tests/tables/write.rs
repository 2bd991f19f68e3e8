use std::fs;

use tables::{Output, Writer};

use super::*;

#[test]
fn every_format_reads_back_exactly() {
    let numbers = [0.1 + 0.2, -1e-300, 5e-324, f64::NEG_INFINITY];
    let kept = read(column(&["007", "a,b", " x\ny", "1.50"]));
    let labels = Categories::Integer(vec![-1, 7]);
    let folder = tempfile::tempdir().unwrap();
    for name in
        ["out.csv", "out.tsv", "out.csv.gz", "OUT.PARQUET", "out.tsv.zst", "out.feather", "out"]
    {
        let path = folder.path().join(name);
        let mut writer = Writer::create(&path).unwrap();
        for _ in 0..2 {
            let id = Output::kept(kept.column("x").unwrap()).unwrap();
            let label = Output::labels("label", &labels, [1, 0, 0, 1]);
            writer.write(&[id, label, Output::numbers("p", numbers)]).unwrap();
        }
        writer.finish().unwrap();
        let table = Table::read(&path, &Default::default()).unwrap();
        assert_eq!(table.column("p").unwrap().numbers().unwrap(), numbers.repeat(2), "{name}");
        assert_eq!(table.column("label").unwrap().text().unwrap()[4..], ["7", "-1", "-1", "7"]);
        assert_eq!(
            table.column("x").unwrap().text().unwrap()[4..],
            ["007", "a,b", " x\ny", "1.50"]
        );
    }
    assert!(fs::read(folder.path().join("OUT.PARQUET")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn another_extension_is_refused_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["p.json", "p.xlsx", "p.csv.bz2", "p.parquet.gz"] {
        fails(Writer::create(folder.path().join(name)), &[name, "extension", ".parquet"]);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn later_batches_take_the_first_type_only_if_it_holds_them() {
    let mut writer = Writer::new("p.parquet", std::io::sink());
    writer.write(&[Output::labels("x", &Categories::Codes(9), [1])]).unwrap();
    writer.write(&[Output::numbers("x", [2.0])]).unwrap();
    fails(writer.write(&[Output::numbers("x", [2.5])]), &["\"x\"", "Int64", "Float64"]);
}

#[test]
fn text_never_becomes_a_formula() {
    let cells =
        strings(&["=1+1", "+A1", "-2+3", "@x", "\tx", "\rx", "-inf", "-5", "+1.5e3", "a=b", ""]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let mut writer = Writer::create(&path).unwrap();
    writer.write(&[Output::labels("=name", &Categories::Text(cells), 0..11)]).unwrap();
    writer.finish().unwrap();
    let expected =
        "'=name\n'=1+1\n'+A1\n'-2+3\n'@x\n'\tx\n\"'\rx\"\n'-inf\n-5\n+1.5e3\na=b\n\"\"\n";
    assert_eq!(fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn a_failed_run_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    let mut writer = Writer::create(&path).unwrap();
    let p = Output::numbers("p", [1.0]);
    writer.write(std::slice::from_ref(&p)).unwrap();
    fails(writer.write(&[p.clone(), p]), &["called \"p\""]);
    fails(writer.write(&[Output::numbers("q", [1.0])]), &["other columns"]);
    drop(writer);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_recognisable() {
    let (reader, pipe) = std::io::pipe().unwrap();
    drop(reader);
    let error = Writer::new("pipe", pipe).write(&[Output::numbers("p", [1.0])]).unwrap_err();
    assert!(
        matches!(error, tables::Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::BrokenPipe)
    );
}
