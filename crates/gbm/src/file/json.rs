//! The JSON form: the same sections by name, without a checksum, so that it can be edited.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::stored::{Optional, Required, StoredModel};
use super::{FileError, VERSION, check_version};

/// The part that every version has. Its key tells a model from any other JSON.
#[derive(Deserialize)]
struct Header {
    tallyboost_model: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    bound(deserialize = "R: Deserialize<'de>, S: Deserialize<'de> + Default")
)]
struct JsonModel<R, S> {
    tallyboost_model: u32,
    required: Required<R>,
    #[serde(default)]
    optional: Optional<S>,
}

pub(super) fn recognises(bytes: &[u8]) -> bool {
    without_byte_order_mark(bytes).trim_ascii_start().starts_with(b"{")
}

pub(super) fn write(
    StoredModel { required, optional }: StoredModel<impl Serialize, impl Serialize>,
    mut out: impl Write,
) -> io::Result<()> {
    let document = JsonModel { tallyboost_model: VERSION, required, optional };
    serde_json::to_writer_pretty(&mut out, &document)?;
    writeln!(out)
}

pub(super) fn decode(bytes: &[u8]) -> Result<StoredModel, FileError> {
    check_version(parse::<Header>(bytes)?.tallyboost_model.ok_or(FileError::NotAModel)?)?;
    let JsonModel { required, optional, .. } = parse(bytes)?;
    Ok(StoredModel { required, optional })
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, FileError> {
    serde_json::from_slice(without_byte_order_mark(bytes))
        .map_err(|error| FileError::Json { problem: error.to_string() })
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
