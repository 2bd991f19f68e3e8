//! Opens a file, recognises its format, and reads it whole or in batches.

mod csv;
mod layout;
mod libsvm;
mod parquet;
mod parquet_guard;
mod records;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::origin::Source;
use crate::{Error, Format, ReadOptions, Result, Table, limits};

/// How much of a file is looked at to recognise its format and layout, unless its lines are longer.
const HEAD_BYTES: usize = 1 << 16;

/// A batch of a text file ends after about this many bytes, so that long rows cannot fill memory.
const BATCH_BYTES: usize = 32 << 20;

type Text = Box<dyn BufRead + Send>;

/// An open file whose header has been read.
///
/// ```
/// let reader = tables::Reader::new("-", &b"x\n1\n2\n3\n"[..], &Default::default())?;
/// let rows: Vec<_> = reader.batches(2).map(|batch| batch.unwrap().rows()).collect();
/// assert_eq!(rows, [2, 1]);
/// # Ok::<(), tables::Error>(())
/// ```
pub struct Reader(Box<dyn Rows + Send>);

trait Rows {
    /// The next rows, within `size`. A table of no rows marks the end.
    fn next(&mut self, size: Size) -> Result<Table>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    const ALL: Self = Self { rows: usize::MAX, bytes: usize::MAX };
}

impl Reader {
    /// Opens a file, or standard input if `path` is `-`.
    ///
    /// # Errors
    /// If the file cannot be opened, and as [`Reader::new`].
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin(), options);
        }
        let name = path.display().to_string();
        if path.is_dir() {
            return Err(Error::file(&name, "this is a folder; name one of its files"));
        }
        let file = File::open(path).map_err(|cause| Error::io(&name, cause))?;
        // Only a regular file can be opened again, which saves holding Parquet in memory.
        Self::start(&name, Box::new(file), path.is_file().then_some(path), options)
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
        Self::start(name, Box::new(input), None, options)
    }

    fn start(
        name: &str,
        mut input: Box<dyn Read + Send>,
        mut path: Option<&Path>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let io = |cause| Error::io(name, cause);
        if options.index_base.is_some_and(|base| base > 1) {
            return Err(Error::file(name, "--index-base must be 0 or 1"));
        }
        let mut head = Head::read(&mut input).map_err(io)?;
        if head.bytes.starts_with(b"\x1f\x8b") {
            input = Box::new(MultiGzDecoder::new(Cursor::new(head.bytes).chain(input)));
            (head, path) = (Head::read(&mut input).map_err(io)?, None);
        }
        let format = options.format.unwrap_or_else(|| recognise(name, &head.bytes));
        let mut source = Source::new(name, Some(format), options);
        if format == Format::Parquet {
            let data = match path {
                Some(path) => parquet::Data::File(path.into()),
                None => {
                    input.read_to_end(&mut head.bytes).map_err(io)?;
                    parquet::Data::Memory(head.bytes.into())
                }
            };
            return Ok(Self(Box::new(parquet::Parquet::new(source, data)?)));
        }
        if head.bytes.starts_with(b"\xef\xbb\xbf") {
            head.bytes.drain(..3);
        }
        if head.bytes.trim_ascii().is_empty() && head.is_all {
            return Err(Error::file(name, "the file is empty"));
        }
        let layout =
            (format == Format::Csv).then(|| layout::find(&mut source, &head)).transpose()?;
        let text =
            Box::new(BufReader::with_capacity(HEAD_BYTES, Cursor::new(head.bytes).chain(input)));
        Ok(Self(match layout {
            Some(layout) => Box::new(csv::Csv::new(source, layout, text)?),
            None => Box::new(libsvm::Libsvm::new(source, text)?),
        }))
    }

    /// Reads every row into one table.
    ///
    /// # Errors
    /// If the file is malformed or past a limit.
    pub fn read_all(mut self) -> Result<Table> {
        self.0.next(Size::ALL)
    }

    /// Reads the file as tables of at most `rows` rows, and stops after an error. There is always a
    /// first batch, and the last may have no rows if it carries a warning.
    pub fn batches(mut self, rows: usize) -> impl Iterator<Item = Result<Table>> + Send {
        let size = Size { rows: rows.clamp(1, limits::ROWS), bytes: BATCH_BYTES };
        let (mut started, mut done) = (false, false);
        std::iter::from_fn(move || {
            let batch = (!done).then(|| self.0.next(size))?;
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
}

fn recognise(name: &str, head: &[u8]) -> Format {
    let name = name.to_ascii_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension);
    // A CSV header could start with PAR1 too, but not go on with a control character.
    let has_magic = matches!(head, [b'P', b'A', b'R', b'1', 0..=8 | 14..=31, ..]);
    match extension {
        _ if has_magic => Format::Parquet,
        Some("parquet") => Format::Parquet,
        Some("libsvm" | "svm" | "svmlight") => Format::Libsvm,
        _ if libsvm::starts(head) => Format::Libsvm,
        _ => Format::Csv,
    }
}

fn line_too_long(file: &str, line: u64) -> Error {
    let limit = limits::LINE_BYTES >> 20;
    let message = format!("the row is longer than the limit of {limit} MiB; is a quote left open?");
    Error::line(file, line, message)
}
