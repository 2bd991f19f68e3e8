//! Prints the schema that a file would be trained with, and a digest of each feature's numbers.
//!
//! `cargo run -p tallyboost-tables --example describe -- FILE`

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;

use ghist::Kind;
use tables::{InferOptions, ReadOptions, Table};

fn main() -> ExitCode {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| "-".into());
    describe(path.as_ref()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn describe(path: &std::path::Path) -> tables::Result<()> {
    let table = Table::read(path, &ReadOptions::default())?;
    let (schema, inferring) = table.infer(&InferOptions::default())?;
    let (encoded, encoding) = table.encode(&schema)?;
    for warning in table.warnings().iter().chain(inferring.iter()).chain(encoding.iter()) {
        eprintln!("warning: {warning}");
    }

    let features = encoded.features();
    println!("{} rows, {} features", features.rows(), features.width());
    let mut values = vec![0.0; features.rows()];
    for (i, field) in schema.fields.iter().enumerate().take(features.dense_width()) {
        features.read(i, 0, &mut values);
        let mut digest = DefaultHasher::new();
        values.iter().for_each(|value| value.to_bits().hash(&mut digest));
        let kind = match &field.kind {
            Kind::Category(list) if list.len() > 8 => format!("{} categories", list.len()),
            kind => format!("{kind:?}"),
        };
        let missing = values.iter().filter(|value| value.is_nan()).count();
        println!("{:?}: {kind}, {missing} missing, digest {:016x}", field.name, digest.finish());
    }
    Ok(())
}
