//! Compressions, encodings and formats, read and refused.

use std::io::Write;
use std::sync::Arc;

use arrow_ipc::writer::{FileWriter, StreamWriter};
use tables::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};

use super::*;

const CSV: &str = "x,town\n0,Malmö\n1,Oslo\n2,Oslo\n3,Malmö\n4,Oslo\n";

/// The same rows as an Arrow file and an Arrow stream, in batches of three and two.
fn arrow() -> [Vec<u8>; 2] {
    let x: ArrayRef = Arc::new(Float64Array::from_iter_values((0..5).map(f64::from)));
    let town = Arc::new(StringArray::from(vec!["Malmö", "Oslo", "Oslo", "Malmö", "Oslo"]));
    let all = RecordBatch::try_from_iter([("x", x), ("town", town)]).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &all.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &all.schema()).unwrap();
    for batch in [all.slice(0, 3), all.slice(3, 2)] {
        file.write(&batch).unwrap();
        stream.write(&batch).unwrap();
    }
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

#[test]
fn every_form_gives_the_same_values() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CSV}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let mut forms = vec![CSV.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    forms.extend(arrow());
    let clean = see(CSV).unwrap();
    for plain in forms {
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 20);
        brotli.write_all(&plain).unwrap();
        let zstd = zstd::encode_all(&plain[..], 1).unwrap();
        assert!(see(&zstd[..zstd.len() - 3]).is_err());
        for (name, bytes) in [("t.br", brotli.into_inner()), ("t", zstd), ("t", plain)] {
            let open =
                || Reader::new(name, Cursor::new(bytes.clone()), &Default::default()).unwrap();
            assert_eq!(
                encode(&open().read_all().unwrap(), &clean.schema).unwrap().0,
                clean.columns
            );
            let x =
                |batch: Result<Table>| encode(&batch.unwrap(), &clean.schema).unwrap().0.remove(0);
            let batches: Vec<_> = open().batches(2).map(x).collect();
            assert_eq!(batches, [vec![0.0, 1.0], vec![2.0, 3.0], vec![4.0]]);
        }
    }
}

#[test]
fn a_damaged_arrow_file_never_panics() {
    let [file, _] = arrow();
    // Any shorter, it is a line of text.
    (7..file.len()).for_each(|length| fails(see(&file[..length]), &["cut short"]));
    for at in 0..file.len() {
        let mut bytes = file.clone();
        bytes[at] = 0x7f;
        _ = see(bytes);
    }
}

#[test]
fn what_is_not_read_is_named() {
    for (bytes, name) in [
        (&b"BZh91AY&SY\x01"[..], "bzip2"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"PK\x03\x04\x14\0t.csv", "zip"),
        (b"PK\x03\x04\x14\0xl/workbook.xml", "Excel"),
        (b"ORC\x0a\x06\0", "ORC"),
        (b"Obj\x01\x04\0", "Avro"),
        (b"\x80\x05\x95", "pickle"),
        (b"\xef\xbb\xbf[\n  {\"a\": 1}]", "JSON"),
        (b"<!DOCTYPE html>\n", "HTML"),
        (b"\x01\x02\0\x03", "binary"),
    ] {
        fails(see(bytes), &[name, "not read"]);
    }
    fails(see(b"\x89TALLY\r\n\x01\0"), &["model, not data"]);
    for name in ["ORC", "FEA1", "PAR1", "ARROW1", "BZh", "[x]", "{x}", "<x"] {
        assert_eq!(see(format!("{name},y\n1,2\n")).unwrap().schema.fields[0].name, name);
    }
}
