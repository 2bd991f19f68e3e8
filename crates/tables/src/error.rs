//! Errors, and the places that they point at.

use std::{fmt, io};

use messages::{Message, Opt, ToMessage, message};
use serde::{Deserialize, Serialize};

/// The result of reading, encoding or writing a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read, encoded or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system or the decompressor failed.
    #[error("{}: {cause}", plain(file))]
    Io {
        /// The name of the file or stream.
        file: String,
        /// The failure. Its kind tells a closed pipe from a full disk.
        cause: io::Error,
    },
    /// The data is malformed, ambiguous, past a limit, or not what was asked for.
    #[error("{location}: {message}")]
    Data {
        /// Where the fault is.
        location: Location,
        /// What is wrong and what to do.
        message: Message,
    },
    /// An option has a value that it cannot take, or contradicts another.
    #[error("{0}")]
    InvalidOption(Message),
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Io { .. } => self.to_string().into(),
            Self::Data { location, message } => message!("{location}: {}", message),
            Self::InvalidOption(message) => message.clone(),
        }
    }
}

impl Error {
    pub(crate) fn io(file: &str, cause: io::Error) -> Self {
        Self::Io { file: file.into(), cause }
    }

    pub(crate) fn must_be(option: Opt, expected: &str) -> Self {
        Self::InvalidOption(message!("{} must be {expected}", option))
    }

    pub(crate) fn file(file: &str, message: impl Into<Message>) -> Self {
        Location { file: file.into(), position: None, column: None }.error(message)
    }

    pub(crate) fn line(file: &str, line: u64, message: impl Into<Message>) -> Self {
        let position = Some(Position::Line(line));
        Location { file: file.into(), position, column: None }.error(message)
    }
}

/// A place in the input, which prints as `data.csv, line 7, column "age"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The name of the file or stream.
    pub file: String,
    /// The line or row, if the matter concerns one.
    pub position: Option<Position>,
    /// The column's name, if the matter concerns one.
    pub column: Option<String>,
}

impl Location {
    /// An error at this place.
    pub fn error(self, message: impl Into<Message>) -> Error {
        Error::Data { location: self, message: message.into() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&plain(&self.file))?;
        match self.position {
            Some(Position::Line(line)) => write!(f, ", line {line}")?,
            Some(Position::Row(row)) => write!(f, ", row {row}")?,
            None => {}
        }
        self.column.iter().try_for_each(|column| write!(f, ", column {}", quote(column)))
    }
}

/// Where a row is in its file, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Position {
    /// The line of a text file on which the row starts.
    Line(u64),
    /// The row of a Parquet file or of Arrow data.
    Row(u64),
}

pub(crate) const NOT_UTF8: &str = "the text is not UTF-8; save the file with UTF-8 encoding";

/// Users' text for a message: quoted, cut short, and with no character that a terminal acts on.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}…\"", plain(&text[..end])),
        None => format!("\"{}\"", plain(text)),
    }
}

/// The first few of `names`, quoted.
pub(crate) fn list<T: AsRef<str>>(names: &[T]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quote(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn plain(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if c.is_control() { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}
