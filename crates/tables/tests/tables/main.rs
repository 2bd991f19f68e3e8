//! Tests of the public interface, in one binary so that Arrow and Parquet are linked once.

/// Default options, but for some fields.
macro_rules! options {
    ($type:ident { $($field:ident: $value:expr),+ $(,)? }) => {{
        let mut options = $type::default();
        $(options.$field = $value;)+
        options
    }};
}

mod arrow;
mod blocks;
mod categories;
mod encoder;
mod folders;
mod free_text;
mod kinds;
mod layout;
mod libsvm;
mod numerals;
mod roles;
mod rows;
mod spellings;
mod values;
mod write;
mod zones;

use std::io::Cursor;

use ghist::{Categories, Field, Kind, Schema};
use tables::{InferOptions, ReadOptions, Reader, Result, Table, Warning};

/// Stands for NaN in expected values, so that they can be compared.
const MISSING: f64 = -999.25;

fn reader(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reader> {
    Reader::new("data", Cursor::new(bytes.as_ref().to_vec()), options)
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table> {
    reader(bytes, options)?.read_all()
}

fn read(bytes: impl AsRef<[u8]>) -> Table {
    read_with(bytes, &ReadOptions::default()).unwrap()
}

/// Each feature's values, with absent entries as zeros.
fn encode(table: &Table, schema: &Schema) -> Result<(Vec<Vec<f64>>, Vec<Warning>)> {
    let (encoded, warnings) = table.encode(schema)?;
    let features = encoded.features();
    let mut columns = vec![vec![0.0; features.rows()]; features.width()];
    (0..features.dense_width()).for_each(|i| features.read(i, 0, &mut columns[i]));
    (0..features.rows())
        .for_each(|row| features.stored(row).for_each(|(i, value)| columns[i][row] = value));
    columns.iter_mut().flatten().filter(|value| value.is_nan()).for_each(|value| *value = MISSING);
    Ok((columns, warnings.to_vec()))
}

/// What training would see.
#[derive(Debug)]
struct Seen {
    schema: Schema,
    columns: Vec<Vec<f64>>,
    warnings: Vec<Warning>,
}

fn see_table(table: &Table, options: &InferOptions) -> Result<Seen> {
    let (schema, inferring) = table.infer(options)?;
    let (columns, encoding) = encode(table, &schema)?;
    Ok(Seen { schema, columns, warnings: [table.warnings(), &inferring[..], &encoding].concat() })
}

fn see_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Seen> {
    see_table(&read_with(bytes, options)?, &InferOptions::default())
}

fn see(bytes: impl AsRef<[u8]>) -> Result<Seen> {
    see_with(bytes, &ReadOptions::default())
}

/// A CSV file with these values in column `x`, beside a constant.
fn column(values: &[&str]) -> String {
    values.iter().fold("x,one\n".into(), |csv, value| format!("{csv}\"{value}\",1\n"))
}

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn text(values: &[&str]) -> Kind {
    Kind::Category(Categories::Text(strings(values)))
}

fn schema(fields: &[(&str, Kind)]) -> Schema {
    Schema::new(fields.iter().map(|(name, kind)| Field::new(*name, kind.clone())).collect())
}

#[track_caller]
fn fails<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
