//! Tells the kind of a file from its first bytes and its name.

use std::io;

use super::{ByteStream, Head, json_lines, libsvm_form};
use crate::{Error, Format, Result};

/// Files that are not read, by their first bytes. Unlike a CSV file that starts so, they hold zeros.
const OTHER_TABLES: [(&[u8], &str); 13] = [
    (b"\xd0\xcf\x11\xe0", "an Excel spreadsheet"),
    (b"Obj\x01", "an Avro file"),
    (b"\x93NUMPY", "a NumPy file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"FEA1", "a Feather file of version 1"),
    (b"<stata_dta>", "a Stata file"),
    (b"$FL2", "an SPSS file"),
    (b"$FL3", "an SPSS file"),
    (b"HEADER RECORD*******", "a SAS transport file"),
    (b"X\n\0\0\0", "an R data file"),
    (b"RDX2\n", "an R data file"),
    (b"RDX3\n", "an R data file"),
];

const OTHER_PACKINGS: [(&[u8], &str); 6] = [
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4"),
    (b"\xff\x06\0\0sNaPpY", "compressed with Snappy"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (b"Rar!\x1a\x07", "a RAR archive"),
    (b"PK\x03\x04", "a zip archive"),
];

const CONVERT: &str = "which is not read; save the table as CSV or Parquet";

/// A compression of a whole file.
#[derive(Clone, Copy)]
pub(super) enum FileCompression {
    Gzip,
    Zstandard,
    Brotli,
}

impl FileCompression {
    pub fn of(name: &str, head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Self::Zstandard)
            }
            [] => None,
            // Brotli has no signature.
            _ => name.to_ascii_lowercase().ends_with(".br").then_some(Self::Brotli),
        }
    }

    pub fn unpack(self, head: Head, rest: ByteStream) -> io::Result<ByteStream> {
        let packed = head.before(rest);
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Self::Zstandard => Box::new(zstd::Decoder::new(packed)?),
            Self::Brotli => Box::new(brotli::Decompressor::new(packed, super::HEAD_BYTES)),
        })
    }
}

/// The format of a file with types, or `None` for what may be text.
pub(super) fn binary(name: &str, head: &[u8]) -> Result<Option<Format>> {
    let starts = |(magic, what): &(&[u8], &'static str)| head.starts_with(magic).then_some(*what);
    let holds = |part: &[u8]| head.windows(part.len()).any(|window| window == part);
    let is_zip = head.starts_with(b"PK\x03\x04");
    let table = match head {
        // A CSV header could start with these letters too, but not go on with a control character.
        [b'P', b'A', b'R', b'1' | b'E', 0..=8 | 14..=31, ..] => return Ok(Some(Format::Parquet)),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
            return Ok(Some(Format::Arrow));
        }
        [0x89, b'T', b'A', b'L', b'L', b'Y', ..] => {
            return Err(Error::file(name, "this is a Tallyboost model, not data"));
        }
        [b'O', b'R', b'C', ..] if holds(b"\0") => Some("an ORC file"),
        [0x80, 2..=5, ..] => Some("a Python pickle"),
        _ if is_zip && (holds(b"xl/") || holds(b"[Content_Types].xml")) => {
            Some("an Excel spreadsheet")
        }
        _ if is_zip && holds(b"opendocument") => Some("an OpenDocument spreadsheet"),
        _ if is_zip && holds(b".npy") => Some("a NumPy file"),
        _ if extension(name) == "sas7bdat" => Some("a SAS file"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("a PDF document"),
        _ => OTHER_TABLES.iter().find_map(starts).filter(|_| holds(b"\0")),
    };
    if let Some(what) = table {
        return Err(Error::file(name, format!("this is {what}, {CONVERT}")));
    }
    let packing = match head {
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Some("compressed with bzip2"),
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && holds(b"\0") => {
            Some("a tar archive")
        }
        _ => OTHER_PACKINGS.iter().find_map(starts),
    };
    if let Some(what) = packing {
        let message = format!(
            "this is {what}, which is not read; unpack it, or compress the table alone with gzip \
             or zstd"
        );
        return Err(Error::file(name, message));
    }
    Ok(None)
}

/// The format of a file that has no signature.
pub(super) fn text(name: &str, head: &[u8]) -> Result<Format> {
    let start = String::from_utf8_lossy(&head[..head.len().min(1 << 12)]).to_ascii_lowercase();
    let start = start.trim_start();
    let opens = |bracket, next: &[char]| {
        start.strip_prefix(bracket).is_some_and(|rest| rest.trim_start().starts_with(next))
    };
    let is_markup =
        ["<?xml", "<!doctype", "<html", "<table"].iter().any(|it| start.starts_with(it));
    let is_arff = start.lines().any(|line| line.starts_with("@relation "));
    let what = if json_lines::starts(head) {
        return Ok(Format::JsonLines);
    } else if opens('[', &['{', '[']) {
        let problem = "this is a JSON list, which is not read; write one object per line";
        return Err(Error::file(name, problem));
    } else if is_markup {
        "HTML or XML"
    } else if is_arff {
        "an ARFF file"
    } else if start.starts_with("version https://git-lfs") {
        return Err(Error::file(
            name,
            "this is a Git LFS pointer; fetch the data with git lfs pull",
        ));
    } else {
        return Ok(match extension(name).as_str() {
            "parquet" => Format::Parquet,
            "jsonl" | "ndjson" => Format::JsonLines,
            "libsvm" | "svm" | "svmlight" => Format::Libsvm,
            _ if libsvm_form::starts(head) => Format::Libsvm,
            _ => Format::Csv,
        });
    };
    Err(Error::file(name, format!("this is {what}, {CONVERT}")))
}

/// The extension in lower case, before that of a compression.
fn extension(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let mut parts = name.split('.').skip(1).collect::<Vec<_>>();
    parts.pop_if(|last| ["gz", "zst", "br"].contains(last));
    parts.pop().unwrap_or_default().into()
}
