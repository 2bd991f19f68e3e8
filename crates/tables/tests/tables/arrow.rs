use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tables::Columns;

use super::*;

fn batch(columns: &[(&str, &ArrayRef)]) -> RecordBatch {
    let fields = columns.iter().map(|&(name, array)| (name, array.clone(), true));
    RecordBatch::try_from_iter_with_nullable(fields).unwrap()
}

fn one(array: impl Array + 'static) -> RecordBatch {
    batch(&[("x", &(Arc::new(array) as ArrayRef))])
}

/// A file with one row group per batch.
fn parquet(batches: &[RecordBatch], compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batches[0].schema(), Some(properties)).unwrap();
    for batch in batches {
        writer.write(batch).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn parquet_arrow_and_csv_agree() {
    let decimals =
        Decimal128Array::from(vec![Some(1), None, Some(300)]).with_precision_and_scale(9, 1);
    let stamps =
        TimestampNanosecondArray::from(vec![Some(1_706_659_200_123_456_789), None, Some(-1)]);
    let cases = [
        (
            one(Int64Array::from(vec![Some(1_700_000_001), None, Some((1 << 60) + 1)])),
            ["1700000001", "", "1152921504606846977"],
        ),
        (one(UInt8Array::from(vec![1, 2, 255])), ["1", "2", "255"]),
        (one(Int32Array::from(vec![1, -2, 16_777_217])), ["1", "-2", "16777217"]),
        (one(Float32Array::from(vec![Some(0.5), None, Some(f32::NAN)])), ["0.5", "", "nan"]),
        (one(Float64Array::from(vec![0.1, 1e60, f64::INFINITY])), ["0.1", "1e60", "inf"]),
        (one(decimals.unwrap()), ["0.1", "", "30"]),
        (one(BooleanArray::from(vec![Some(true), None, Some(false)])), ["True", "", "False"]),
        (one(Date32Array::from(vec![19_753, 0, -1])), ["2024-01-31", "1970-01-01", "1969-12-31"]),
        (
            one(stamps.with_timezone("Europe/Oslo")),
            ["2024-01-31T01:00:00.123456789+01:00", "", "1969-12-31 23:59:59.999999999Z"],
        ),
        (
            one(Time32MillisecondArray::from(vec![0, 1500, 60_000])),
            ["00:00", "00:00:01.5", "00:01"],
        ),
        (one(DurationMillisecondArray::from(vec![0, 1500, -2000])), ["0", "1.5", "-2"]),
        (one(LargeStringArray::from(vec![Some("b"), None, Some("None")])), ["b", "NA", "None"]),
        (
            one(StringViewArray::from(vec!["2024-01-31", "", "1970-01-01"])),
            ["2024-01-31", "", "1970-01-01"],
        ),
        (one(NullArray::new(3)), ["", "", ""]),
    ];
    let only = options!(ReadOptions { columns: Columns::Only(strings(&["x"])) });
    for (batch, values) in cases {
        let csv = see_with(column(&values), &only).unwrap();
        let halves = [batch.slice(0, 1), batch.slice(1, 2)];
        let arrow = Table::from_arrow("frame", &halves, &only).unwrap();
        for table in [arrow, read(parquet(&halves, Compression::SNAPPY))] {
            let seen = see_table(&table, &Default::default()).unwrap();
            assert_eq!((&seen.schema, &seen.columns), (&csv.schema, &csv.columns), "{values:?}");
            assert_eq!(seen.warnings, csv.warnings);
            assert_eq!(table.column("x").unwrap().text().unwrap().len(), 3);
        }
    }
}

#[test]
fn every_common_codec_is_read_from_a_file_whole_or_in_batches() {
    let numbers: ArrayRef = Arc::new(Float32Array::from_iter_values((0..100).map(|i| i as f32)));
    let words: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..100).map(|i| ["a", "b"][i % 2])));
    let rows = batch(&[("word", &words), ("number", &numbers)]);
    let folder = tempfile::tempdir().unwrap();
    let (zstd, gzip) =
        (Compression::ZSTD(Default::default()), Compression::GZIP(Default::default()));
    for codec in [zstd, gzip, Compression::SNAPPY, Compression::LZ4, Compression::LZ4_RAW] {
        let path = folder.path().join("rows.bin");
        std::fs::write(&path, parquet(&[rows.slice(0, 30), rows.slice(30, 70)], codec)).unwrap();
        let table = Table::read(&path, &Default::default()).unwrap();
        assert_eq!(&table.column("number").unwrap().array().unwrap(), &numbers);
        assert_eq!(&table.column("word").unwrap().array().unwrap(), &words);

        let batches = Reader::open(&path, &Default::default()).unwrap().batches(64);
        let batches: Vec<_> = batches.map(Result::unwrap).collect();
        assert_eq!(batches.iter().map(Table::rows).collect::<Vec<_>>(), [64, 36]);
        assert_eq!(batches[1].column("number").unwrap().numbers().unwrap()[0], 64.0);
        assert_eq!(batches[1].locate(0).position, Some(tables::Position::Row(65)));
    }
}

#[test]
fn dictionaries_and_numbers_are_matched_by_value() {
    let groups =
        [["d", "c"], ["a", "d"]].map(|values| one(DictionaryArray::<Int8Type>::from_iter(values)));
    let known = schema(&[("x", text(&["a", "b", "c", "d"]))]);
    let table = read(parquet(&groups, Compression::UNCOMPRESSED));
    assert_eq!(encode(&table, &known).unwrap().0, [[3.0, 2.0, 0.0, 3.0]]);

    let arrow = |batch| Table::from_arrow("frame", &[batch], &Default::default()).unwrap();
    let declared = DictionaryArray::new(
        Int8Array::from(vec![2, 0]),
        Arc::new(Int64Array::from(vec![30, 7, -5])),
    );
    let known = arrow(one(declared)).infer(&Default::default()).unwrap().0;
    assert_eq!(known.fields[0].kind, Kind::Category(Categories::Integer(vec![-5, 30])));
    let floats = arrow(one(Float64Array::from(vec![30.0, 7.0, f64::NAN])));
    assert_eq!(encode(&floats, &known).unwrap().0, [[1.0, -1.0, MISSING]]);

    let seen =
        see_table(&arrow(one(StringArray::from(vec!["30", "-5"]))), &Default::default()).unwrap();
    assert_eq!(seen.schema.fields[0].kind, known.fields[0].kind);
    assert!(matches!(seen.warnings[..], [Warning::NumbersAsText { .. }]));
}

#[test]
fn nested_columns_matter_only_when_used() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])]);
    let (lists, x): (ArrayRef, ArrayRef) = (Arc::new(lists), Arc::new(Int32Array::from(vec![4])));
    let rows = batch(&[("tags", &lists), ("x", &x), ("__index_level_0__", &x)]);
    let file = parquet(&[rows], Compression::SNAPPY);
    fails(see(&file), &["\"tags\"", "`drop"]);
    let options = options!(ReadOptions { columns: Columns::Except(strings(&["tags"])) });
    assert_eq!(see_with(&file, &options).unwrap().columns, [[4.0]]);

    let none = options!(ReadOptions { columns: Columns::Only(Vec::new()) });
    assert_eq!(
        reader(&file, &none).unwrap().batches(9).map(|b| b.unwrap().rows()).sum::<usize>(),
        1
    );
}

#[test]
fn empty_and_truncated_files_are_handled() {
    let file = parquet(&[one(Float64Array::from(Vec::<f64>::new()))], Compression::SNAPPY);
    assert_eq!(see(&file).unwrap().columns, [[0.0; 0]]);
    assert_eq!(
        reader(&file, &Default::default()).unwrap().batches(9).next().unwrap().unwrap().rows(),
        0
    );
    (5..file.len()).for_each(|end| fails(see(&file[..end]), &["Parquet"]));
}

/// A file without rows whose one column lies within `depth - 1` groups, in Thrift's compact form.
fn nested(depth: usize) -> Vec<u8> {
    // A list's length is a varint, as in postcard.
    let elements = postcard::to_stdvec(&(depth + 1)).unwrap();
    let root = b"\x48\x01r\x15\x02\x00";
    let groups = b"\x35\x00\x18\x01g\x15\x02\x00".repeat(depth - 1);
    let leaf = b"\x15\x02\x25\x00\x18\x01x\x00";
    let no_rows = b"\x16\x00\x19\x0c\x00";
    let footer = [&b"\x15\x02\x19\xfc"[..], &elements, root, &groups, leaf, no_rows].concat();
    [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn nesting_past_the_limit_is_refused_before_it_overflows_the_stack() {
    let open = |depth| {
        let file = std::io::Cursor::new(nested(depth));
        tables::Reader::new("deep.parquet", file, &ReadOptions::default()).map(drop)
    };
    open(1).unwrap();
    open(tables::limits::NESTING).unwrap();
    for depth in [tables::limits::NESTING + 1, 1_000_000] {
        let message = open(depth).unwrap_err().to_string();
        assert!(message.contains(&format!("{depth} levels deep; the limit is 128")), "{message}");
    }
}
