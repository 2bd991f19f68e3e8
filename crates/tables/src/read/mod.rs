//! Opens a file or a folder, recognises its format, and reads it whole or in batches.

mod csv;
mod folder;
mod guard;
mod ipc;
mod json_lines;
mod kinds;
mod libsvm;
mod libsvm_form;
mod parquet;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use folder::Folder;
pub use guard::without_decoder_panics;
use kinds::FileCompression;
use messages::Opt;

use crate::frame::Outline;
use crate::origin::FileInfo;
use crate::{Error, Format, ReadOptions, Result, Table, limits};

/// How much of a file is looked at to recognise its format and layout, unless its lines are longer.
const HEAD_BYTES: usize = 1 << 16;

/// A batch of a text file ends after about this many bytes, so that long rows cannot fill memory.
const BATCH_BYTES: usize = 32 << 20;

type ByteStream = Box<dyn Read + Send>;
type Text = Box<dyn BufRead + Send>;

/// A file that is read from its end.
enum Data {
    File(PathBuf),
    Memory(bytes::Bytes),
}

/// An open file or folder whose header has been read.
///
/// ```
/// let reader = tables::Reader::new("-", &b"x\n1\n2\n3\n"[..], &Default::default())?;
/// let rows: Vec<_> = reader.batches(2).map(|batch| batch.unwrap().rows()).collect();
/// assert_eq!(rows, [2, 1]);
/// # Ok::<(), tables::Error>(())
/// ```
pub struct Reader {
    name: String,
    format: Format,
    rows: Box<dyn Decoder + Send>,
}

trait Decoder {
    /// The next rows, within `size`. A table of no rows marks the end.
    fn next(&mut self, size: BatchSize) -> Result<Table>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct BatchSize {
    rows: usize,
    bytes: usize,
}

impl BatchSize {
    const ALL: Self = Self { rows: usize::MAX, bytes: usize::MAX };
}

impl Reader {
    /// Opens a file, the files of a [`Folder`], or standard input if `path` is `-`.
    ///
    /// # Errors
    /// If the file cannot be opened, and as [`Reader::new`] and [`Folder::list`].
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin(), options);
        }
        if path.is_dir() {
            return Folder::list(path)?.reader(options);
        }
        Self::file(path, Outline::default(), options)?.ok_or_else(|| empty(&path.to_string_lossy()))
    }

    /// Reads from any stream. `name` stands for it in messages.
    ///
    /// # Errors
    /// If the input is empty or of no known format, an option is invalid, or a dropped column is absent.
    pub fn new(
        name: &str,
        input: impl Read + Send + 'static,
        options: &ReadOptions,
    ) -> Result<Self> {
        let source = FileInfo::new(name, None, options);
        Self::start(source, Box::new(input), None)?.ok_or_else(|| empty(name))
    }

    /// `None` for an empty file.
    fn file(path: &Path, outline: Outline, options: &ReadOptions) -> Result<Option<Self>> {
        let source = FileInfo { outline, ..FileInfo::new(&path.to_string_lossy(), None, options) };
        let file = File::open(path).map_err(|cause| Error::io(&source.name, cause))?;
        // Only a regular file can be opened again, which saves holding Parquet in memory.
        Self::start(source, Box::new(file), path.is_file().then_some(path))
    }

    fn start(
        mut source: FileInfo,
        mut input: ByteStream,
        mut path: Option<&Path>,
    ) -> Result<Option<Self>> {
        let name = &source.name.clone();
        let io = |cause| Error::io(name, cause);
        if source.options.index_base.is_some_and(|base| base > 1) {
            return Err(Error::must_be(Opt::IndexBase, "0 or 1"));
        }
        if path.is_none() && source.options.format.is_none_or(|it| it == Format::JsonLines) {
            // A pipe may hold only one line for now, so there is no waiting for a whole head.
            let mut peeked = BufReader::new(input);
            let is_json = json_lines::starts(peeked.fill_buf().map_err(io)?);
            input = Box::new(peeked);
            if is_json {
                source.format = Some(Format::JsonLines);
                let rows = Box::new(json_lines::JsonLines::new(source, input, true));
                return Ok(Some(Self { name: name.clone(), format: Format::JsonLines, rows }));
            }
        }
        let mut head = Head::read(&mut input).map_err(io)?;
        if let Some(packing) = FileCompression::of(name, &head.bytes) {
            input = packing.unpack(head, input).map_err(io)?;
            (head, path) = (Head::read(&mut input).map_err(io)?, None);
        }
        let signed = kinds::binary(name, &head.bytes)?;
        if signed.is_none() {
            // A byte-order mark says UTF-16, or is dropped. Other text passes as it is.
            let mut decoder = DecodeReaderBytesBuilder::new();
            input = Box::new(decoder.utf8_passthru(true).strip_bom(true).build(head.before(input)));
            head = Head::read(&mut input).map_err(io)?;
            if head.is_all && head.bytes.trim_ascii().is_empty() {
                return Ok(None);
            }
        }
        let format = source.options.format.or(signed);
        let format = format.map_or_else(|| kinds::text(name, &head.bytes), Ok)?;
        source.format = Some(format);
        let data = |head: Head, input| match path {
            Some(path) => Ok(Data::File(path.into())),
            None => {
                let mut bytes = Vec::new();
                head.before(input).read_to_end(&mut bytes).map_err(io)?;
                Ok::<_, Error>(Data::Memory(bytes.into()))
            }
        };
        let text =
            |head: Head, input| Box::new(BufReader::with_capacity(HEAD_BYTES, head.before(input)));
        let rows: Box<dyn Decoder + Send> = match format {
            Format::Parquet => Box::new(parquet::Parquet::new(source, data(head, input)?)?),
            Format::Arrow if head.bytes.starts_with(ipc::STREAM) => {
                Box::new(ipc::Ipc::stream(source, head.before(input))?)
            }
            Format::Arrow => Box::new(ipc::Ipc::file(source, &data(head, input)?)?),
            Format::Csv => {
                let layout = csv::layout::find(&mut source, &head)?;
                Box::new(csv::Csv::new(source, layout, text(head, input))?)
            }
            Format::JsonLines => {
                Box::new(json_lines::JsonLines::new(source, head.before(input), false))
            }
            Format::Libsvm => {
                let form = libsvm_form::LibsvmForm::of(&source, &head)?;
                Box::new(libsvm::Libsvm::new(source, form, text(head, input))?)
            }
        };
        Ok(Some(Self { name: name.clone(), format, rows }))
    }

    /// What stands for the file or folder in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind of the file, or of a folder's first.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Reads every row into one table.
    ///
    /// # Errors
    /// If the file is malformed or past a limit.
    pub fn read_all(mut self) -> Result<Table> {
        self.rows.next(BatchSize::ALL)
    }

    /// Reads the file as tables of at most `rows` rows, and stops after an error. There is always a
    /// first batch, and the last may have no rows if it carries a warning. A batch of JSON Lines from a
    /// pipe has the lines that have come so far.
    pub fn batches(mut self, rows: usize) -> impl Iterator<Item = Result<Table>> + Send {
        let size = BatchSize { rows: rows.clamp(1, limits::ROWS), bytes: BATCH_BYTES };
        let (mut started, mut done) = (false, false);
        std::iter::from_fn(move || {
            let batch = (!done).then(|| self.rows.next(size))?;
            done = !batch.as_ref().is_ok_and(|table| table.rows() > 0);
            let is_blank = done && batch.as_ref().is_ok_and(|table| table.warnings().is_empty());
            (!std::mem::replace(&mut started, true) || !is_blank).then_some(batch)
        })
    }
}

/// The first bytes of a file.
struct Head {
    bytes: Vec<u8>,
    is_all: bool,
}

impl Head {
    /// Reads enough to hold a title, a header and some rows.
    fn read(input: &mut impl Read) -> io::Result<Self> {
        let (mut bytes, mut line_ends) = (Vec::new(), 0);
        loop {
            let count = input.take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
            let new = &bytes[bytes.len() - count..];
            line_ends += new.iter().filter(|byte| matches!(byte, b'\n' | b'\r')).count();
            if count < HEAD_BYTES || line_ends >= 32 || bytes.len() > limits::LINE_BYTES {
                return Ok(Self { bytes, is_all: count < HEAD_BYTES });
            }
        }
    }

    /// The whole file again.
    fn before(self, rest: ByteStream) -> ByteStream {
        Box::new(Cursor::new(self.bytes).chain(rest))
    }

    /// The bytes up to the end of the last complete line.
    fn whole_lines(&self) -> &[u8] {
        let last_end = self.bytes.iter().rposition(|byte| matches!(byte, b'\n' | b'\r'));
        if self.is_all { &self.bytes } else { &self.bytes[..last_end.unwrap_or(0)] }
    }
}

fn empty(file: &str) -> Error {
    Error::file(file, "the file is empty")
}

fn line_too_long(file: &str, line: u64) -> Error {
    let limit = limits::LINE_BYTES >> 20;
    let message = format!("the row is longer than the limit of {limit} MiB; is a quote left open?");
    Error::line(file, line, message)
}
