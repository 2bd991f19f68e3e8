//! Writes results as CSV, JSON Lines, Parquet or Arrow, batch by batch.

mod sink;
mod text;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, new_null_array};
use arrow_schema::{DataType, SchemaRef};
use atomic_file::AtomicFile;
use ghist::Categories;
use sink::{FormatWriter, OutputFormat};

use crate::arrays::cast;
use crate::error::quote;
use crate::{Column, Error, Result};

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

    /// Whole numbers, or nulls.
    pub fn integers(
        name: impl Into<String>,
        values: impl IntoIterator<Item = Option<i64>>,
    ) -> Self {
        Self::new(name, Arc::new(Int64Array::from_iter(values)))
    }

    /// The same column, with nulls in the rows that are marked.
    ///
    /// # Panics
    /// If there is not one mark for each row.
    #[must_use]
    pub fn without(self, rows: &[bool]) -> Self {
        let values = arrow_select::nullif::nullif(&self.values, &rows.to_vec().into());
        Self { values: values.expect("there is a mark for each row"), ..self }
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

/// Writes batches of results. A file takes its name only in [`Writer::finish`], so a failed run
/// leaves an older file as it was.
pub struct Writer {
    name: String,
    sink: FormatWriter,
    /// That of the first batch.
    schema: Option<SchemaRef>,
    /// What `sink` writes to, unless that is a stream.
    draft: Option<AtomicFile>,
}

impl Writer {
    /// Starts a file, or CSV on standard output if `path` is `-`. The extension chooses the format:
    /// `.csv`, `.txt` or none, `.tsv`, `.jsonl`, `.parquet`, and `.feather` or `.arrow`. A further `.gz` or
    /// `.zst` compresses text.
    ///
    /// # Errors
    /// If the extension is another, or the file cannot be created.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::new("standard output", io::stdout()));
        }
        let name = path.display().to_string();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let encoding = OutputFormat::of(&file_name).ok_or_else(|| {
            let message = "no table is written with this extension; use .csv, .tsv, .jsonl, .parquet or \
                           .feather, and for text perhaps a further .gz or .zst";
            Error::file(&name, message)
        })?;
        let (file, draft) = open(path).map_err(|cause| Error::io(&name, cause))?;
        Ok(Self { name, sink: FormatWriter::new(encoding, Box::new(file)), schema: None, draft })
    }

    /// Writes to any stream, in the format that [`Writer::create`] would choose for `name`, or
    /// else as CSV.
    pub fn new(name: &str, out: impl Write + Send + 'static) -> Self {
        let sink =
            FormatWriter::new(OutputFormat::of(name).unwrap_or(OutputFormat::CSV), Box::new(out));
        Self { name: name.into(), sink, schema: None, draft: None }
    }

    /// Writes JSON Lines to any stream, whatever its `name`.
    pub fn json_lines(name: &str, out: impl Write + Send + 'static) -> Self {
        let sink = FormatWriter::new(OutputFormat::JSON_LINES, Box::new(out));
        Self { name: name.into(), sink, schema: None, draft: None }
    }

    /// Appends rows. The first batch, which may have none, fixes the columns.
    ///
    /// # Errors
    /// If a name is repeated, the columns differ in length or from the first batch's, or writing fails.
    pub fn write(&mut self, columns: &[Output]) -> Result<()> {
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let mut seen = ahash::AHashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            let message = format!("two output columns would be called {}; rename one", quote(name));
            return Err(Error::file(&self.name, message));
        }
        let first = self.schema.as_ref().map(|schema| schema.fields());
        if first.is_some_and(|fields| !fields.iter().map(|field| field.name()).eq(names)) {
            return Err(Error::file(&self.name, "a batch has other columns than the first"));
        }
        let mut fields = Vec::new();
        for (i, Output { name, values }) in columns.iter().enumerate() {
            let to = self.sink.stored_type(values.data_type(), first.map(|all| all[i].data_type()));
            let values = exactly(values, to).ok_or_else(|| {
                let (name, own) = (quote(name), values.data_type());
                let message =
                    format!("{name} has the type {to} at first, and then {own}; write CSV");
                Error::file(&self.name, message)
            })?;
            fields.push((name, values, true));
        }
        let batch = RecordBatch::try_from_iter_with_nullable(fields)
            .map_err(|error| Error::file(&self.name, error.to_string()))?;
        let is_first = self.schema.is_none();
        self.schema.get_or_insert_with(|| batch.schema());
        self.sink.write(&batch, is_first).map_err(|cause| Error::io(&self.name, cause))
    }

    /// Completes the output.
    ///
    /// # Errors
    /// If writing fails, or a Parquet or Arrow file was given no batch.
    pub fn finish(self) -> Result<()> {
        let Self { name, sink, draft, .. } = self;
        let finished = sink.finish().and_then(|()| draft.map_or(Ok(()), AtomicFile::commit));
        finished.map_err(|cause| Error::io(&name, cause))
    }
}

/// The same values in another type, if it holds them. The files of a folder may differ in types.
fn exactly(values: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    if values.data_type() == to {
        return Some(values.clone());
    }
    if values.logical_null_count() == values.len() {
        return Some(new_null_array(to, values.len()));
    }
    let is_zoned = |of| matches!(sink::unpacked(of), DataType::Timestamp(_, Some(_)));
    if is_zoned(values.data_type()) != is_zoned(to) {
        return None;
    }
    let plain = cast(values, sink::unpacked(values.data_type())).ok()?;
    let converted = cast(&plain, to).ok()?;
    (*cast(&converted, plain.data_type()).ok()? == *plain).then_some(converted)
}

/// Opens a draft for `path`, or `path` itself if it is a device or a pipe.
fn open(path: &Path) -> io::Result<(File, Option<AtomicFile>)> {
    if path.exists() && !path.is_file() {
        return Ok((File::create(path)?, None));
    }
    let draft = AtomicFile::create(path)?;
    Ok((draft.file().try_clone()?, Some(draft)))
}
