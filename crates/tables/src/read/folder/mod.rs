//! The files of a folder as one table.

mod delta;
mod hive;
mod join;
mod snapshot;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{BatchSize, Decoder, Reader};
use crate::frame::Outline;
use crate::{Error, ReadOptions, Result, Table, Warnings};

/// The files that make up the table in a folder, as they were when it was listed.
#[derive(Clone, Debug)]
pub struct Folder {
    name: String,
    parts: Arc<[DataFile]>,
}

#[derive(Debug)]
struct DataFile {
    path: PathBuf,
    outline: Outline,
}

impl Folder {
    /// Lists the live files of a Delta Lake table, or else all files, with the keys of any
    /// `key=value` folders that they are in.
    ///
    /// # Errors
    /// If the folder holds no data, other folders, or a table of a kind that is not read.
    pub fn list(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let parts = match path.join(delta::LOG).is_dir() {
            true => delta::parts(path)?,
            false => {
                refuse_managed(path)?;
                hive::parts(path)?
            }
        };
        Ok(Self { name, parts: parts.into() })
    }

    /// A reader of all files in turn. No batch has rows of two files.
    ///
    /// # Errors
    /// If all files are empty, and as [`Reader::new`] for the first that is not.
    pub fn reader(&self, options: &ReadOptions) -> Result<Reader> {
        let mut files = PendingFiles { folder: self.clone(), options: options.clone(), opened: 0 };
        let first = files.open_next()?;
        let current = first.ok_or_else(|| Error::file(&self.name, "the folder has no data"))?;
        let (name, format) = (self.name.clone(), current.format);
        Ok(Reader { name, format, rows: Box::new(Chain { files, current }) })
    }
}

/// Refuses a folder whose files are not its table, because a log says which of them count.
fn refuse_managed(path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let path = path.canonicalize().map_err(|cause| Error::io(&name, cause))?;
    let is_iceberg = |root: &Path| {
        let mut files = root.join("metadata").read_dir().into_iter().flatten().flatten();
        files.any(|file| file.file_name().to_string_lossy().contains(".metadata.json"))
    };
    // The user may have named a partition of the table, or Iceberg's folder of data.
    for root in path.ancestors() {
        if root.join(delta::LOG).is_dir() {
            let message = format!(
                "this is part of the Delta Lake table {}, and may hold deleted rows; name that folder",
                root.display()
            );
            return Err(Error::file(&name, message));
        }
        let what = if is_iceberg(root) {
            Some("an Iceberg table")
        } else if root.join(".hoodie").is_dir() || root.join(".hoodie_partition_metadata").exists()
        {
            Some("a Hudi table")
        } else {
            root.join("_spark_metadata").is_dir().then_some("the output of a Spark stream")
        };
        if let Some(what) = what {
            let message = format!(
                "this belongs to {what}, which is not read, since only its log tells which rows \
                 count; export the table as Parquet"
            );
            return Err(Error::file(&name, message));
        }
        let own = root.file_name().unwrap_or_default().to_string_lossy();
        let is_within =
            own.contains('=') || (own == "data" && root.parent().is_some_and(is_iceberg));
        if !is_within {
            break;
        }
    }
    Ok(())
}

/// The files that are still to be opened.
struct PendingFiles {
    folder: Folder,
    options: ReadOptions,
    opened: usize,
}

impl PendingFiles {
    /// The next file that is not empty. Spark and Hive write an empty one for a task without rows.
    fn open_next(&mut self) -> Result<Option<Reader>> {
        while let Some(DataFile { path, outline }) = self.folder.parts.get(self.opened) {
            self.opened += 1;
            if let Some(reader) = Reader::file(path, outline.clone(), &self.options)? {
                return Ok(Some(reader));
            }
        }
        Ok(None)
    }
}

struct Chain {
    files: PendingFiles,
    current: Reader,
}

impl Decoder for Chain {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        if size == BatchSize::ALL {
            let mut tables = vec![self.current.rows.next(size)?];
            while let Some(reader) = self.files.open_next()? {
                tables.push(reader.read_all()?);
            }
            return join::join(&self.files.folder.name, tables);
        }
        let mut warnings = Warnings::default();
        loop {
            let mut table = self.current.rows.next(size)?;
            warnings.extend(std::mem::take(&mut table.warnings));
            if table.rows() == 0
                && let Some(next) = self.files.open_next()?
            {
                self.current = next;
                continue;
            }
            return Ok(Table { warnings, ..table });
        }
    }
}
