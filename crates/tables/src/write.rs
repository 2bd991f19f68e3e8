//! Writes results as CSV or Parquet, batch by batch.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use flate2::write::GzEncoder;
use ghist::Categories;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tempfile::TempPath;

use crate::error::quote;
use crate::parse::number::NumberParser;
use crate::{Column, Error, Result};

/// A row group is held in memory until it is about this large.
const ROW_GROUP_BYTES: usize = 64 << 20;

/// One named column of a batch of results.
#[derive(Clone, Debug)]
pub struct Output {
    name: String,
    values: ArrayRef,
}

impl Output {
    /// Any Arrow array.
    pub fn new(name: impl Into<String>, values: ArrayRef) -> Self {
        Self { name: name.into(), values }
    }

    /// Numbers, written so that they read back exactly.
    pub fn numbers(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, Arc::new(Float64Array::from_iter_values(values)))
    }

    /// The labels with these codes. A code that is out of range gives a null.
    pub fn labels(
        name: impl Into<String>,
        labels: &Categories,
        codes: impl IntoIterator<Item = u32>,
    ) -> Self {
        let codes = codes.into_iter().map(|code| code as usize);
        let values: ArrayRef = match labels {
            Categories::Text(all) => Arc::new(StringArray::from_iter(codes.map(|i| all.get(i)))),
            Categories::Integer(all) => {
                Arc::new(Int64Array::from_iter(codes.map(|i| all.get(i).copied())))
            }
            _ => Arc::new(Int64Array::from_iter(
                codes.map(|i| (i < labels.len()).then_some(i as i64)),
            )),
        };
        Self::new(name, values)
    }

    /// A column of the input, as it was.
    ///
    /// # Errors
    /// As [`Column::array`].
    pub fn kept(column: &Column) -> Result<Self> {
        Ok(Self::new(column.name(), column.array()?))
    }
}

type Stream = Box<dyn Write + Send>;

/// Writes batches of results. A file takes its name only in [`Writer::finish`], so a failed run
/// leaves an older file as it was.
pub struct Writer {
    name: String,
    sink: Sink,
    header: Option<Vec<String>>,
    /// The file being written, and the path that it will take.
    pending: Option<(TempPath, PathBuf)>,
}

enum Sink {
    Csv {
        out: Stream,
        delimiter: u8,
        gzip: bool,
    },
    /// The Parquet writer starts with the first batch, which gives the types.
    Parquet {
        out: Option<Stream>,
        writer: Option<Box<ArrowWriter<Stream>>>,
    },
}

impl Writer {
    /// Starts a file, or CSV on standard output if `path` is `-`. The extension chooses the format:
    /// `.parquet`, `.tsv`, or else CSV. A further `.gz` compresses text.
    ///
    /// # Errors
    /// If the file cannot be created.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::new("standard output", io::stdout()));
        }
        let name = path.display().to_string();
        let (file, pending) = stage(path).map_err(|cause| Error::io(&name, cause))?;
        Ok(Self { pending, ..Self::new(&name, file) })
    }

    /// Writes to any stream, in the format that [`Writer::create`] would choose for `name`.
    pub fn new(name: &str, out: impl Write + Send + 'static) -> Self {
        let (lower, out) = (name.to_ascii_lowercase(), Box::new(out));
        let sink = if lower.ends_with(".parquet") {
            Sink::Parquet { out: Some(out), writer: None }
        } else {
            let tabs = lower.trim_end_matches(".gz").ends_with(".tsv");
            Sink::Csv {
                out,
                delimiter: if tabs { b'\t' } else { b',' },
                gzip: lower.ends_with(".gz"),
            }
        };
        Self { name: name.into(), sink, header: None, pending: None }
    }

    /// The file that holds the output until [`Writer::finish`], for a program to remove if a signal
    /// ends it.
    #[doc(hidden)]
    pub fn draft(&self) -> Option<&Path> {
        self.pending.as_ref().map(|(draft, _)| &**draft)
    }

    /// Appends rows. The first batch, which may have none, fixes the columns.
    ///
    /// # Errors
    /// If a name is repeated, the columns differ in length or from the first batch's, or writing fails.
    pub fn write(&mut self, columns: &[Output]) -> Result<()> {
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let mut seen = ahash::AHashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            let message = format!("two output columns would be called {}; rename one", quote(name));
            return Err(Error::file(&self.name, message));
        }
        let is_first = self.header.is_none();
        if *self.header.get_or_insert_with(|| names.clone()) != names {
            return Err(Error::file(&self.name, "a batch has other columns than the first"));
        }
        let fields = columns.iter().map(|column| (&column.name, column.values.clone(), true));
        let batch = RecordBatch::try_from_iter_with_nullable(fields)
            .map_err(|error| Error::file(&self.name, error.to_string()))?;
        self.sink.write(&batch, is_first).map_err(|cause| Error::io(&self.name, cause))
    }

    /// Completes the output.
    ///
    /// # Errors
    /// If writing fails, or a Parquet file was given no batch.
    pub fn finish(self) -> Result<()> {
        let Self { name, sink, pending, .. } = self;
        let finished = sink.finish().and_then(|()| {
            let Some((temporary, path)) = pending else { return Ok(()) };
            sync(&File::options().write(true).open(&temporary)?)?;
            Ok(temporary.persist(path)?)
        });
        finished.map_err(|cause| Error::io(&name, cause))
    }
}

/// Some file systems cannot sync, as with network shares on macOS.
fn sync(file: &File) -> io::Result<()> {
    const APPLE_ENOTSUP: i32 = 45;
    file.sync_all().or_else(|error| {
        let cannot =
            matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
                || (cfg!(target_vendor = "apple") && error.raw_os_error() == Some(APPLE_ENOTSUP));
        if cannot { Ok(()) } else { Err(error) }
    })
}

impl Sink {
    fn write(&mut self, batch: &RecordBatch, is_first: bool) -> io::Result<()> {
        match self {
            Self::Csv { out, delimiter, gzip: false } => {
                out.write_all(&csv_text(batch, *delimiter, is_first)?)
            }
            // A gzip file may be a series of members, so each batch is one.
            Self::Csv { out, delimiter, gzip: true } => {
                let mut member = GzEncoder::new(out, flate2::Compression::fast());
                member.write_all(&csv_text(batch, *delimiter, is_first)?)?;
                member.finish().map(drop)
            }
            Self::Parquet { out, writer } => {
                if let Some(out) = out.take() {
                    let properties = WriterProperties::builder()
                        .set_compression(Compression::SNAPPY)
                        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
                    let started =
                        ArrowWriter::try_new(out, batch.schema(), Some(properties.build()));
                    *writer = Some(Box::new(started?));
                }
                Ok(writer.as_mut().ok_or_else(no_columns)?.write(batch)?)
            }
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Csv { mut out, .. } => out.flush(),
            Self::Parquet { writer, .. } => writer.ok_or_else(no_columns)?.into_inner()?.flush(),
        }
    }
}

fn no_columns() -> io::Error {
    io::Error::other("a Parquet file needs a first batch to give it columns")
}

/// Opens a temporary file beside `path`, or `path` itself if it is a device or a pipe.
fn stage(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok((File::create(path)?, None));
    }
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Creating the file here gives it the usual permissions, not those of a private temporary file.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".tallyboost-")
        .make_in(folder, |path| File::create_new(path))?
        .into_parts();
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    Ok((file, Some((temporary, path))))
}

fn csv_text(batch: &RecordBatch, delimiter: u8, with_header: bool) -> io::Result<Vec<u8>> {
    let mut out = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let (mut cell, mut parser) = (String::new(), NumberParser::default());
    if with_header {
        for field in batch.schema_ref().fields() {
            cell.clone_from(field.name());
            defuse(&mut cell, &mut parser);
            out.write_field(&cell)?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    let arrays: Result<Vec<_>, _> = batch.columns().iter().map(printable).collect();
    let (arrays, options) = (arrays.map_err(io::Error::other)?, FormatOptions::new());
    let formats: Result<Vec<_>, _> =
        arrays.iter().map(|array| ArrayFormatter::try_new(array, &options)).collect();
    let formats = formats.map_err(io::Error::other)?;
    for row in 0..batch.num_rows() {
        for (array, format) in arrays.iter().zip(&formats) {
            cell.clear();
            format.value(row).write(&mut cell).map_err(io::Error::other)?;
            if !array.data_type().is_numeric() {
                defuse(&mut cell, &mut parser);
            }
            out.write_field(&cell)?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    out.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. A lone dash is none.
fn defuse(cell: &mut String, parser: &mut NumberParser) {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && cell != "-"
        && !parser.parse_either(cell).is_some_and(f64::is_finite)
    {
        cell.insert(0, '\'');
    }
}

/// The array in a form that Arrow can print. Named time zones would need a database, so they become UTC.
pub(crate) fn printable(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            arrow_cast::cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        _ => Ok(array.clone()),
    }
}
