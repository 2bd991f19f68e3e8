//! The formats that results are written in.

use std::io::{self, BufWriter, Write};

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::DataType;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::text::{csv_text, json_text};

/// A row group is held in memory until it is about this large.
const ROW_GROUP_BYTES: usize = 64 << 20;

type Stream = Box<dyn Write + Send>;

#[derive(Clone, Copy)]
pub(super) enum OutputFormat {
    Text { layout: TextLayout, packing: Option<TextCompression> },
    Parquet,
    Arrow,
}

#[derive(Clone, Copy)]
pub(super) enum TextLayout {
    Delimited(u8),
    JsonLines,
}

#[derive(Clone, Copy)]
pub(super) enum TextCompression {
    Gzip,
    Zstandard,
}

impl OutputFormat {
    pub const CSV: Self = Self::Text { layout: TextLayout::Delimited(b','), packing: None };
    pub const JSON_LINES: Self = Self::Text { layout: TextLayout::JsonLines, packing: None };

    /// What the extension of a file's name asks for, if that can be written.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let mut extensions = name.trim_start_matches('.').split('.').skip(1).collect::<Vec<_>>();
        let packing = extensions.pop_if(|last| ["gz", "zst"].contains(last));
        let packing = packing
            .map(|it| if it == "gz" { TextCompression::Gzip } else { TextCompression::Zstandard });
        let text = |layout| Some(Self::Text { layout, packing });
        match (extensions.pop(), packing) {
            (None | Some("csv" | "txt"), _) => text(TextLayout::Delimited(b',')),
            (Some("tsv" | "tab"), _) => text(TextLayout::Delimited(b'\t')),
            (Some("jsonl" | "ndjson"), _) => text(TextLayout::JsonLines),
            (Some("parquet" | "pq"), None) => Some(Self::Parquet),
            (Some("feather" | "arrow"), None) => Some(Self::Arrow),
            _ => None,
        }
    }
}

pub(super) enum FormatWriter {
    /// Text, or a format with types that waits for the first batch to give them.
    Plain(OutputFormat, Stream),
    Parquet(Box<ArrowWriter<Stream>>),
    Arrow(Box<FileWriter<BufWriter<Stream>>>),
}

impl FormatWriter {
    pub fn new(encoding: OutputFormat, out: Stream) -> Self {
        Self::Plain(encoding, out)
    }

    /// The type to write a column in, given its own and that in the first batch.
    pub fn stored_type<'t>(&self, own: &'t DataType, first: Option<&'t DataType>) -> &'t DataType {
        match self {
            Self::Plain(OutputFormat::Text { .. }, _) => own,
            // An Arrow file has one dictionary for all batches.
            Self::Plain(OutputFormat::Arrow, _) => unpacked(own),
            _ => first.unwrap_or(own),
        }
    }

    pub fn write(&mut self, batch: &RecordBatch, is_first: bool) -> io::Result<()> {
        let take = |out: &mut Stream| std::mem::replace(out, Box::new(io::sink()));
        match self {
            Self::Plain(OutputFormat::Text { layout, packing }, out) => {
                let text = match *layout {
                    TextLayout::Delimited(delimiter) => csv_text(batch, delimiter, is_first)?,
                    TextLayout::JsonLines => json_text(batch)?,
                };
                // Both compressions allow a series of members, so each batch is one.
                return match packing {
                    None => out.write_all(&text).and_then(|()| out.flush()),
                    Some(TextCompression::Zstandard) => {
                        zstd::stream::copy_encode(&text[..], out, 1)
                    }
                    Some(TextCompression::Gzip) => {
                        let mut member = GzEncoder::new(out, flate2::Compression::fast());
                        member.write_all(&text)?;
                        member.finish().map(drop)
                    }
                };
            }
            Self::Parquet(writer) => return Ok(writer.write(batch)?),
            Self::Arrow(writer) => return writer.write(batch).map_err(io_error),
            Self::Plain(OutputFormat::Parquet, out) => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
                let writer =
                    ArrowWriter::try_new(take(out), batch.schema(), Some(properties.build()));
                *self = Self::Parquet(Box::new(writer?));
            }
            Self::Plain(OutputFormat::Arrow, out) => {
                let writer = FileWriter::try_new_buffered(take(out), batch.schema_ref());
                *self = Self::Arrow(Box::new(writer.map_err(io_error)?));
            }
        }
        self.write(batch, is_first)
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(OutputFormat::Text { .. }, mut out) => out.flush(),
            Self::Plain(..) => {
                Err(io::Error::other("the file needs a first batch to give it columns"))
            }
            Self::Parquet(writer) => writer.into_inner()?.flush(),
            Self::Arrow(writer) => writer.into_inner().map_err(io_error)?.flush(),
        }
    }
}

/// The type of a dictionary's values, or else the type itself.
pub(super) fn unpacked(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        plain => plain,
    }
}

/// Keeps the kind of a failure, which tells a closed pipe from a full disk.
fn io_error(error: arrow_schema::ArrowError) -> io::Error {
    match error {
        arrow_schema::ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
