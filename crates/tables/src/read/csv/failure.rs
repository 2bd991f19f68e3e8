//! Why a block gave no rows, and the error for it once its place in the file is known.

use std::io;

use messages::{Opt, message};

use crate::error::quote;
use crate::read::line_too_long;
use crate::{Error, Location, Position, limits};

pub(super) enum Failure {
    Io(io::Error),
    /// A record that is malformed, by its line in the block.
    Record(u64, Fault),
    /// A row whose number of fields does not fit the header. `start` is the first of them.
    Ragged {
        line: u64,
        found: usize,
        start: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    TooLong,
    TooWide,
    OpenQuote,
    /// Text after a closing quote on a later line: two stray quotes have made one field of all the
    /// rows between them.
    StrayQuotes,
    /// A field in quotes whose lines all look like rows.
    QuotedRows,
}

/// What the rows are held against.
#[derive(Default)]
pub(super) struct Expected<'a> {
    pub header: &'a [String],
    pub header_line: u64,
    pub width: usize,
}

impl Failure {
    /// What went wrong earlier in the file, in parsing a block or in reading it.
    pub fn first<T>(parsed: Result<T, Self>, read: io::Result<()>) -> Result<T, Self> {
        match (parsed, read) {
            (Ok(_) | Err(Self::Record(_, Fault::OpenQuote)), Err(cause)) => Err(Self::Io(cause)),
            (parsed, _) => parsed,
        }
    }

    /// The error in a block that starts on `first_line`.
    pub fn error(self, file: &str, first_line: u64, expected: &Expected<'_>) -> Error {
        match self {
            Self::Io(cause) => Error::io(file, cause),
            Self::Record(line, fault) => fault.error(file, first_line + line),
            Self::Ragged { line, found, start } => {
                expected.ragged(file, first_line + line, found, &start)
            }
        }
    }
}

impl Fault {
    fn error(self, file: &str, line: u64) -> Error {
        let message = match self {
            Self::TooLong => return line_too_long(file, line),
            Self::TooWide => {
                format!("there are more columns than the limit of {}", limits::COLUMNS)
            }
            Self::OpenQuote => "a quote is never closed".into(),
            Self::StrayQuotes => "a quote opens here, and one on a later line ends it in the \
                                  middle of a field; close or remove it"
                .into(),
            Self::QuotedRows => "a quote opens here, and makes one field of several lines that \
                                 look like rows; remove it, or put its field in quotes and double it"
                .into(),
        };
        Error::line(file, line, message)
    }
}

impl Expected<'_> {
    fn ragged(&self, file: &str, line: u64, found: usize, start: &[u8]) -> Error {
        let expected = if found == self.width { self.header.len() } else { self.width };
        let (column, problem) = if found < expected {
            (self.header.get(found), "the row ends before this column")
        } else {
            (self.header.last(), "the row goes on after this column")
        };
        let (file, position) = (file.into(), Some(Position::Line(line)));
        Location { file, position, column: column.cloned() }.error(message!(
            "{problem}: it starts with {} and has {found} field(s), but the header on line {} calls \
             for {expected}; correct or remove the row, quote values that hold the delimiter, or \
             pass {} or {}",
            quote(&String::from_utf8_lossy(start)),
            self.header_line, Opt::Delimiter, Opt::HeaderLine
        ))
    }
}
