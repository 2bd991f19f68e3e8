//! What the user can settle about a file.

use std::fmt;
use std::str::FromStr;

/// How to read a file. The default works everything out from the file itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Which columns to read.
    pub columns: Columns,
    /// The kind of file.
    pub format: Option<Format>,
    /// The ASCII character between the fields of a CSV file.
    pub delimiter: Option<u8>,
    /// The line of a CSV file, from 1, that holds the column names.
    pub header_line: Option<u64>,
    /// The mark before a number's fraction.
    pub decimal: Option<Decimal>,
    /// The order of the parts of a date like 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// More values that mean missing. A number also matches its other spellings.
    pub missing: Vec<String>,
    /// Usual spellings of a missing value, such as `NA`, that are real values here.
    pub not_missing: Vec<String>,
    /// The index, 0 or 1, of the first feature in a libsvm file.
    pub index_base: Option<u32>,
    /// What `1:0.5` is at the start of a libsvm line.
    pub libsvm_labels: Option<LibsvmLabels>,
    /// Whether a CSV row without values is a row of missing values, rather than skipped. Results
    /// then line up with the rows of the table that the file was written from.
    pub keep_empty_rows: bool,
    /// Columns that hold the index of a data frame, beside those that a file marks so. They are
    /// features only on request.
    pub index: Vec<String>,
}

impl ReadOptions {
    /// The delimiter that a user means by `text`.
    ///
    /// # Errors
    /// Unless it is one ASCII character, `tab` or `\t`.
    pub fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] => Ok(byte),
            _ => Err("expected one ASCII character, or \"tab\""),
        }
    }
}

/// A choice of columns. The others are not decoded, and cannot cause an error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Columns {
    /// Every column.
    #[default]
    All,
    /// These columns. One that the file lacks is an error only when it is asked for.
    Only(Vec<String>),
    /// All but these columns, which must exist.
    Except(Vec<String>),
}

/// Which columns become features, and of what kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InferOptions {
    /// Columns that are not features, such as the target and the weights.
    pub exclude: Vec<String>,
    /// Columns whose values are categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns that must not become categories.
    pub numeric: Vec<String>,
    /// Columns of free text, whatever they look like.
    pub text: Vec<String>,
    /// The exact names of columns that are not to be taken for free text by their looks. They may be absent.
    pub not_text: Vec<String>,
}

/// A kind of input file. Any of them may be compressed with gzip, Zstandard or Brotli.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text with a header.
    Csv,
    /// Apache Parquet.
    Parquet,
    /// Lines of `label index:value index:value`.
    Libsvm,
    /// An Arrow IPC file, which is also called Feather, or an IPC stream.
    Arrow,
    /// A JSON object on each line.
    JsonLines,
}

/// What the lines of a libsvm file start with, where that is not a plain label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LibsvmLabels {
    /// `label:weight`, as XGBoost allows.
    Weighted,
    /// A feature.
    Absent,
}

/// The mark before a number's fraction. The other one may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The order of the parts of an all-digit date. One that starts with a four-digit year needs none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 31/01/2024
    Dmy,
    /// 01/31/2024
    Mdy,
    /// 24/01/31
    Ymd,
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Point => "point",
            Self::Comma => "comma",
        })
    }
}

impl fmt::Display for DateOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dmy => "dmy",
            Self::Mdy => "mdy",
            Self::Ymd => "ymd",
        })
    }
}

macro_rules! from_str {
    ($type:ty, $expected:literal, $($spelling:pat => $value:ident),*) => {
        impl FromStr for $type {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text.to_ascii_lowercase().as_str() {
                    $($spelling => Ok(Self::$value),)*
                    _ => Err(concat!("expected ", $expected)),
                }
            }
        }
    };
}

from_str!(Format, "csv, jsonl, parquet, arrow or libsvm", "jsonl" | "ndjson" => JsonLines, "csv" | "tsv" => Csv, "parquet" => Parquet, "arrow" | "feather" => Arrow, "libsvm" => Libsvm);
from_str!(LibsvmLabels, "weighted or absent", "weighted" => Weighted, "absent" => Absent);
from_str!(Decimal, "point or comma", "point" | "." => Point, "comma" | "," => Comma);
from_str!(DateOrder, "dmy, mdy or ymd", "dmy" => Dmy, "mdy" => Mdy, "ymd" => Ymd);
