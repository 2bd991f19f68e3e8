//! The live files of a Delta Lake table, whose folder also holds files that were deleted.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, TimeUnit};
use serde::Deserialize;
use serde_json::Value;

use super::DataFile;
use super::snapshot::{Protocol, Snapshot};
use crate::arrays::cast;
use crate::error::quote;
use crate::frame::{Declared, Outline};
use crate::{Error, Result};

pub(super) const LOG: &str = "_delta_log";

/// The newest protocol that is known, in which a table lists the features that it may use.
const READER_VERSION: u32 = 3;

/// The features that are read, or checked where they are used. A variant is a nested column.
const FEATURES: [&str; 13] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "timestampWithoutTimezone",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
    "geospatial",
];

#[derive(Deserialize)]
struct DeltaSchema {
    fields: Vec<DeltaField>,
}

#[derive(Deserialize)]
struct DeltaField {
    name: String,
    r#type: Value,
    #[serde(default)]
    metadata: Value,
}

pub(super) fn parts(root: &Path) -> Result<Vec<DataFile>> {
    let name = root.display().to_string();
    let fail = |what: &str| Error::file(&name, format!("this Delta Lake table {what}"));
    let unread =
        |what: &str| fail(&format!("uses {what}, which is not read; export it as Parquet"));
    let Snapshot { files, metadata, protocol } = Snapshot::newest(root, &root.join(LOG))?;
    let (metadata, protocol) = metadata.zip(protocol).ok_or_else(|| fail("has no complete log"))?;
    let Protocol { min_reader_version: version, reader_features } = protocol;
    let features = reader_features.unwrap_or_default();
    if version > READER_VERSION {
        return Err(unread(&format!("version {version} of the protocol")));
    }
    if let Some(feature) = features.iter().find(|feature| !FEATURES.contains(&feature.as_str())) {
        return Err(unread(&format!("the feature {}", quote(feature))));
    }
    if files.values().any(|file| file.deletion_vector.is_some()) {
        return Err(fail(
            "marks deleted rows in deletion vectors, which are not read; \
             run REORG TABLE ... APPLY (PURGE) on it, or export it as Parquet",
        ));
    }
    let may_map = version == 2 || features.iter().any(|feature| feature == "columnMapping");
    let mapping =
        metadata.configuration.and_then(|mut all| all.remove("delta.columnMapping.mode")?);
    let is_mapped = match mapping.filter(|_| may_map).map(|mode| mode.to_lowercase()).as_deref() {
        None | Some("none") => false,
        Some("name") => true,
        Some(mode) => return Err(unread(&format!("column mapping by {}", quote(mode)))),
    };
    let schema: DeltaSchema = serde_json::from_str(&metadata.schema_string.unwrap_or_default())
        .map_err(|error| fail(&format!("has a damaged schema: {error}")))?;
    let declared: Arc<[_]> = schema.fields.into_iter().map(|it| it.declared(is_mapped)).collect();
    let keys = metadata.partition_columns.unwrap_or_default();
    let keys: Vec<_> = declared.iter().filter(|column| keys.contains(&column.name)).collect();

    let mut files = Vec::from_iter(files);
    // A checkpoint does not keep the order of the commits, so this stands in for it.
    files.sort_by_key(|(_, file)| file.modification_time);
    let mut parts = Vec::new();
    for (path, file) in files {
        let values = file.partition_values.unwrap_or_default();
        let key = |column: &&Declared| {
            let text = values.get(&column.stored_name).and_then(Option::as_deref);
            let value: ArrayRef =
                Arc::new(StringArray::from(vec![text.filter(|it| !it.is_empty())]));
            let value = cast(&value, column.data_type.as_ref().unwrap_or(&DataType::Utf8))
                .map_err(|error| fail(&format!("has a damaged partition: {error}")))?;
            Ok((column.name.clone(), value))
        };
        let keys = keys.iter().map(key).collect::<Result<_>>()?;
        if !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
            let path = quote(&path.strip_prefix(root).unwrap_or(&path).to_string_lossy());
            return Err(fail(&format!("has rows in {path}, which is absent or empty")));
        }
        parts.push(DataFile { path, outline: Outline { declared: Some(declared.clone()), keys } });
    }
    Ok(parts)
}

impl DeltaField {
    fn declared(self, is_mapped: bool) -> Declared {
        let physical = self.metadata["delta.columnMapping.physicalName"].as_str();
        Declared {
            stored_name: physical.filter(|_| is_mapped).unwrap_or(&self.name).into(),
            data_type: self.r#type.as_str().and_then(data_type),
            name: self.name,
        }
    }
}

/// The type of a plain column. A file may have a narrower one, or times without their zone.
fn data_type(name: &str) -> Option<DataType> {
    Some(match name {
        "string" => DataType::Utf8,
        "long" => DataType::Int64,
        "integer" => DataType::Int32,
        "short" => DataType::Int16,
        "byte" => DataType::Int8,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "boolean" => DataType::Boolean,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
        "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => {
            let (precision, scale) =
                name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            DataType::Decimal128(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
        }
    })
}
