//! Lists a folder of files, which may be partitioned into folders called `key=value`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use percent_encoding::percent_decode_str;

use super::DataFile;
use crate::error::{list, quote};
use crate::frame::Outline;
use crate::parse::number::has_leading_zero;
use crate::{Error, Result};

/// The value of a key that is null.
const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// Where a Hadoop or Spark job keeps its files until it commits them, and the mark that it has.
const UNCOMMITTED: &str = "_temporary";
const COMMITTED: &str = "_SUCCESS";

/// A file, and the keys and values of the folders that it is in.
struct PartitionFile {
    path: PathBuf,
    keys: Vec<(String, Option<String>)>,
}

impl PartitionFile {
    fn names(&self) -> Vec<&str> {
        self.keys.iter().map(|(name, _)| name.as_str()).collect()
    }
}

pub(super) fn parts(root: &Path) -> Result<Vec<DataFile>> {
    if has_files(&root.join(UNCOMMITTED)) && !root.join(COMMITTED).exists() {
        let message = format!(
            "the job that writes here has not finished, so rows may be missing; \
             wait for it, or remove {UNCOMMITTED} if the other files are complete"
        );
        return Err(Error::file(&root.display().to_string(), message));
    }
    let mut files = Vec::new();
    walk(root, &mut Vec::new(), &mut files)?;
    let Some(first) = files.first() else { return Ok(Vec::new()) };
    if let Some(odd) = files.iter().find(|file| file.names() != first.names()) {
        let message = format!(
            "its folders give the keys [{}], but those of {} give [{}]; move what is not part of \
             the table out of the folder",
            list(&odd.names()),
            first.path.display(),
            list(&first.names())
        );
        return Err(Error::file(&odd.path.display().to_string(), message));
    }
    let values = |key: usize| files.iter().map(|file| file.keys[key].1.as_deref()).collect();
    let columns: Vec<_> = (0..first.keys.len()).map(|key| typed(values(key))).collect();
    let part = |(i, PartitionFile { path, keys }): (usize, PartitionFile)| {
        let keys = keys.into_iter().zip(&columns).map(|((name, _), all)| (name, all.slice(i, 1)));
        DataFile { path, outline: Outline { declared: None, keys: keys.collect() } }
    };
    Ok(files.into_iter().enumerate().map(part).collect())
}

/// Adds the files below `folder` in the order of their names, with numbers by value.
fn walk(
    folder: &Path,
    keys: &mut Vec<(String, Option<String>)>,
    files: &mut Vec<PartitionFile>,
) -> Result<()> {
    let io = |path: &Path, cause| Error::io(&path.display().to_string(), cause);
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries: Vec<_> = (entries.map_err(|cause| io(folder, cause))?.iter())
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .collect();
    entries.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(a, b));
    for (name, path) in entries {
        // A key may start with an underscore.
        if name.starts_with('.') || (name.starts_with('_') && !name.contains('=')) {
            continue;
        }
        let refuse = |message: &str| Err(Error::file(&path.display().to_string(), message));
        let metadata = path.metadata().map_err(|cause| io(&path, cause))?;
        if metadata.is_file() {
            files.extend((metadata.len() > 0).then(|| PartitionFile { path, keys: keys.clone() }));
            continue;
        }
        if !metadata.is_dir() {
            return refuse("in a folder, the rows must be in regular files");
        }
        let Some((key, value)) = name.split_once('=') else {
            return refuse(
                "folders within a folder are not read, unless they are partitions called \
                 key=value; name this one, or move it",
            );
        };
        let (key, value) = (unescaped(key), (value != DEFAULT_PARTITION).then(|| unescaped(value)));
        if keys.iter().any(|(other, _)| *other == key) {
            return refuse(&format!("the key {} is in its path twice", quote(&key)));
        }
        keys.push((key, value));
        walk(&path, keys, files)?;
        keys.pop();
    }
    Ok(())
}

/// The text for `%2F` and the like. Escapes that give no UTF-8 were none.
fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), Into::into)
}

fn has_files(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_type().is_ok_and(|it| it.is_dir()) || has_files(&entry.path()))
}

/// A key's values as numbers if they all are. Leading zeros make them codes, as in a CSV file.
fn typed(values: Vec<Option<&str>>) -> ArrayRef {
    fn all<T: std::str::FromStr>(values: &[Option<&str>]) -> Option<Vec<Option<T>>> {
        let parse = |text: &str| text.parse().ok().filter(|_| !has_leading_zero(text));
        values.iter().map(|value| value.map_or(Some(None), |text| parse(text).map(Some))).collect()
    }
    let has_fraction = values.iter().flatten().any(|text| text.contains('.'));
    if let Some(integers) = all::<i64>(&values) {
        Arc::new(Int64Array::from(integers))
    } else if let Some(floats) = all::<f64>(&values).filter(|_| has_fraction) {
        Arc::new(Float64Array::from(floats))
    } else {
        Arc::new(StringArray::from(values))
    }
}
