//! Replays the log of a Delta Lake table, from its last checkpoint, to its newest version.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::errors::ParquetError;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use crate::read::guard::{guard, parquet_metadata};
use crate::{Error, Result};

/// The parts of a checkpoint that [`LogAction`] has. Its statistics can be far larger.
const CHECKPOINT_COLUMNS: [&str; 10] = [
    "add.path",
    "add.partitionValues",
    "add.modificationTime",
    "add.deletionVector.storageType",
    "metaData.schemaString",
    "metaData.partitionColumns",
    "metaData.configuration",
    "protocol.minReaderVersion",
    "protocol.readerFeatures",
    "sidecar.path",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogAction {
    add: Option<Add>,
    remove: Option<Named>,
    sidecar: Option<Named>,
    meta_data: Option<Metadata>,
    protocol: Option<Protocol>,
}

#[derive(Deserialize)]
struct Named {
    path: String,
}

pub(super) type PartitionValues = BTreeMap<String, Option<String>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    path: String,
    pub partition_values: Option<PartitionValues>,
    pub modification_time: Option<i64>,
    pub deletion_vector: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub schema_string: Option<String>,
    pub partition_columns: Option<Vec<String>>,
    pub configuration: Option<PartitionValues>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Protocol {
    pub min_reader_version: u32,
    pub reader_features: Option<Vec<String>>,
}

/// The state of a table.
#[derive(Default)]
pub(super) struct Snapshot {
    pub files: BTreeMap<PathBuf, Add>,
    pub metadata: Option<Metadata>,
    pub protocol: Option<Protocol>,
}

impl Snapshot {
    pub fn newest(root: &Path, log: &Path) -> Result<Self> {
        let mut snapshot = Self::default();
        for file in files_to_replay(log)? {
            let mut actions = read(&file)?;
            let sidecars: Vec<_> = actions.iter_mut().filter_map(|it| it.sidecar.take()).collect();
            for sidecar in sidecars {
                actions.extend(read(&resolve(&log.join("_sidecars"), &sidecar.path)?)?);
            }
            // The actions of a commit have no order, and it may replace a file by itself.
            for removed in actions.iter().filter_map(|action| action.remove.as_ref()) {
                snapshot.files.remove(&resolve(root, &removed.path)?);
            }
            for LogAction { add, meta_data, protocol, .. } in actions {
                if let Some(add) = add {
                    snapshot.files.insert(resolve(root, &add.path)?, add);
                }
                snapshot.metadata = meta_data.or(snapshot.metadata);
                snapshot.protocol = protocol.or(snapshot.protocol);
            }
        }
        Ok(snapshot)
    }
}

/// The files of the newest complete checkpoint, and then the commits that follow it.
fn files_to_replay(log: &Path) -> Result<Vec<PathBuf>> {
    let shown = log.display().to_string();
    let entries = log.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    // Checkpoints go by version, by number of parts, and by name unless there are several parts.
    let (mut commits, mut checkpoints) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for entry in entries.map_err(|cause| Error::io(&shown, cause))? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let words: Vec<_> = name.split('.').collect();
        let Some(version) = words[0].parse::<u64>().ok().filter(|_| words[0].len() == 20) else {
            continue;
        };
        let (parts, id) = match words[1..] {
            ["json"] => {
                commits.insert(version, entry.path());
                continue;
            }
            ["checkpoint", "parquet"] | ["checkpoint", _, "json" | "parquet"] => (1, name.clone()),
            ["checkpoint", _, parts, "parquet"] => (parts.parse().unwrap_or(0), String::new()),
            _ => continue,
        };
        checkpoints.entry((version, parts, id)).or_default().insert(entry.path());
    }
    let checkpoint = checkpoints.into_iter().rfind(|((_, parts, _), files)| files.len() == *parts);
    let (first, mut files) = match checkpoint {
        Some(((version, ..), files)) => (version.saturating_add(1), Vec::from_iter(files)),
        None => (0, Vec::new()),
    };
    for ((version, commit), expected) in commits.split_off(&first).into_iter().zip(first..=u64::MAX)
    {
        if version != expected {
            let message = format!("the log of this Delta Lake table lacks version {expected}");
            return Err(Error::file(&shown, message));
        }
        files.push(commit);
    }
    Ok(files)
}

/// The file for a URI of the log, which is absolute or starts from `base`.
fn resolve(base: &Path, uri: &str) -> Result<PathBuf> {
    let local = uri.strip_prefix("file://").or_else(|| uri.strip_prefix("file:")).unwrap_or(uri);
    if local.contains("://") {
        let message = format!(
            "this Delta Lake table has a file elsewhere, {}; export the table as Parquet",
            crate::error::quote(uri)
        );
        return Err(Error::file(&base.display().to_string(), message));
    }
    Ok(base.join(&*percent_decode_str(local).decode_utf8_lossy()))
}

fn read(path: &Path) -> Result<Vec<LogAction>> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| Error::io(&name, cause))?;
    if path.extension().is_some_and(|extension| extension == "json") {
        let actions = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
        return guard(&name, "a Delta Lake log", || actions.collect::<Result<_, _>>());
    }
    guard(&name, "a Delta Lake checkpoint", || {
        let metadata = parquet_metadata(&file)?;
        let columns = ProjectionMask::columns(metadata.parquet_schema(), CHECKPOINT_COLUMNS);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        let mut actions = Vec::new();
        for batch in builder.with_projection(columns).build()? {
            let rows = arrow_array::StructArray::from(batch?);
            for row in 0..rows.len() {
                let action = serde_json::from_value(json(&rows, row));
                actions.push(action.map_err(|error| ParquetError::External(error.into()))?);
            }
        }
        Ok::<_, ParquetError>(actions)
    })
}

/// A value of a checkpoint, as a commit would have it.
fn json(array: &dyn Array, row: usize) -> Value {
    let all = |items: &dyn Array| (0..items.len()).map(|i| json(items, i)).collect::<Vec<_>>();
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::Utf8View => array.as_string_view().value(row).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::List(_) => all(&array.as_list::<i32>().value(row)).into(),
        DataType::LargeList(_) => all(&array.as_list::<i64>().value(row)).into(),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let pairs = all(entries.column(0)).into_iter().zip(all(entries.column(1)));
            pairs.filter_map(|(key, value)| Some((key.as_str()?.to_owned(), value))).collect()
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            members.map(|(field, values)| (field.name().clone(), json(values, row))).collect()
        }
        // No action has such a value, so it fails to parse.
        other => other.to_string().into(),
    }
}
