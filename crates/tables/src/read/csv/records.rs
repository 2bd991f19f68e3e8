//! Splits CSV text in memory into records and fields, and tracks the line on which each record starts.
//!
//! A quote opens only at the start of a field, and two within stand for one. Text after the closing
//! quote is part of the field. A line feed or a carriage return outside quotes ends a record.

use std::borrow::Cow;

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::u8x64;

use super::failure::{Failure, Fault};
use crate::limits;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Whether lines end in a carriage return alone. Otherwise only line feeds are counted.
    pub old_mac: bool,
}

/// Where a field is written, with its quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn written(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    /// The field without its quotes.
    #[inline]
    pub fn value(self, text: &[u8]) -> Cow<'_, [u8]> {
        match self.written(text) {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => Cow::Borrowed(inner),
            [b'"', rest @ ..] => Cow::Owned(unquoted(rest)),
            plain => Cow::Borrowed(plain),
        }
    }

    #[inline]
    pub fn is_blank(self, text: &[u8]) -> bool {
        self.value(text).trim_ascii().is_empty()
    }
}

/// The value of a field from after its opening quote.
fn unquoted(mut rest: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(rest.len());
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'"', b'"', rest @ ..] => (b'"', rest),
            [b'"', rest @ ..] | rest @ [] => return [&value, rest].concat(),
            [byte, rest @ ..] => (*byte, rest),
        };
        value.push(byte);
    }
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    dialect: Dialect,
    /// A bit for each byte that is a delimiter, a quote or a line end.
    marks: Vec<u64>,
    at: usize,
    /// The number of lines before `at`.
    line: u64,
    /// The line after the last record or blank line that was read.
    next_line: u64,
}

impl<'a> Records<'a> {
    /// Lines are numbered from 0.
    pub fn new(text: &'a [u8], dialect: Dialect) -> Self {
        let marks = marks(exact::simd_level(), text, dialect.delimiter);
        Self { text, dialect, marks, at: 0, line: 0, next_line: 0 }
    }

    /// The number of lines before the next record.
    pub fn lines(&mut self) -> u64 {
        self.skip_line_ends();
        self.line
    }

    /// Appends the next record's fields and returns its line, or `None` at the end.
    #[inline]
    pub fn read(&mut self, fields: &mut Vec<Span>) -> Result<Option<u64>, Failure> {
        self.skip_line_ends();
        let (start, line, first) = (self.at, self.line, fields.len());
        if start == self.text.len() {
            return Ok(None);
        }
        let outcome = self.split(fields);
        if fields.get(first + limits::COLUMNS).is_some_and(|it| fits_line(start, it.end as usize)) {
            return Err(Failure::Record(line, Fault::TooWide));
        }
        if !fits_line(start, self.at - 1) {
            return Err(Failure::Record(line, Fault::TooLong));
        }
        if self.next_line > line + 1
            && outcome.is_ok()
            && self.are_rows(start, fields.len() - first)
        {
            return Err(Failure::Record(line, Fault::QuotedRows));
        }
        outcome.map(|()| Some(line)).map_err(|fault| Failure::Record(line, fault))
    }

    /// Whether each line of the record from `start` has its number of `fields`, between tabs. Such files are
    /// often written without quoting, and text has commas far more often than tabs.
    #[cold]
    fn are_rows(&self, start: usize, fields: usize) -> bool {
        let lines = self.text[start..self.at].split(|byte| b"\r\n".contains(byte));
        let is_row = |line: &[u8]| line.split(|&byte| byte == b'\t').count() == fields;
        self.dialect.delimiter == b'\t'
            && fields > 1
            && lines.filter(|it| !it.is_empty()).all(is_row)
    }

    /// Passes a blank line and returns its number, if one comes next. [`Records::read`] skips them.
    pub fn blank_line(&mut self) -> Option<u64> {
        self.skip_line_ends();
        let is_blank = self.next_line < self.line;
        self.next_line += u64::from(is_blank);
        is_blank.then(|| self.next_line - 1)
    }

    /// Passes one record and the byte that ends it.
    #[inline]
    fn split(&mut self, fields: &mut Vec<Span>) -> Result<(), Fault> {
        let (text, delimiter) = (self.text, self.dialect.delimiter);
        let mut marks = Marks::from(&self.marks, self.at);
        let (mut start, most) = (self.at, fields.len() + limits::COLUMNS);
        let mut outcome = Ok(());
        let end = loop {
            let Some(at) = marks.next() else { break text.len() };
            if text[at] == delimiter && fields.len() < most {
                fields.push(Span { start: start as u32, end: at as u32 });
                start = at + 1;
            } else if text[at] != b'"' {
                break at;
            } else if at == start {
                let (lines, closed) = self.pass_quotes(&mut marks);
                self.line += lines;
                outcome = closed.and(outcome);
            }
        };
        fields.push(Span { start: start as u32, end: end as u32 });
        let is_counted = text.get(end).is_none_or(|&byte| self.is_counted(byte));
        self.at = text.len().min(end + 1);
        self.next_line = self.line + 1;
        self.line += u64::from(is_counted);
        outcome
    }

    /// Passes the marks up to a closing quote, and returns the number of line ends among them.
    #[inline]
    fn pass_quotes(&self, marks: &mut Marks<'_>) -> (u64, Result<(), Fault>) {
        let (text, delimiter) = (self.text, self.dialect.delimiter);
        let (mut lines, mut has_break) = (0, false);
        while let Some(at) = marks.next() {
            match text[at] {
                b'"' if text.get(at + 1) == Some(&b'"') => _ = marks.next(),
                b'"' => {
                    let is_in_field = |&&byte: &&u8| ![delimiter, b'\r', b'\n'].contains(&byte);
                    let mut rest = text[at + 1..].iter().take_while(is_in_field);
                    let is_stray = has_break && !rest.all(u8::is_ascii_whitespace);
                    return (lines, if is_stray { Err(Fault::StrayQuotes) } else { Ok(()) });
                }
                byte @ (b'\r' | b'\n') => {
                    lines += u64::from(self.is_counted(byte));
                    has_break = true;
                }
                _ => {}
            }
        }
        (lines, Err(Fault::OpenQuote))
    }

    fn is_counted(&self, line_end: u8) -> bool {
        line_end == b'\n' || self.dialect.old_mac
    }

    /// Moves to the start of the next record, if there is one, so that its line is known.
    #[inline]
    fn skip_line_ends(&mut self) {
        while let Some(&byte @ (b'\r' | b'\n')) = self.text.get(self.at) {
            self.line += u64::from((byte == b'\r') == self.dialect.old_mac);
            self.at += 1;
        }
    }
}

/// Whether a row from `start` may reach as far as `last`.
fn fits_line(start: usize, last: usize) -> bool {
    last - start < limits::LINE_BYTES
}

fn marks(level: exact::SimdLevel, text: &[u8], delimiter: u8) -> Vec<u64> {
    let (words, rest) = text.as_chunks::<64>();
    let mut marks = vec![0; words.len() + 1];
    exact::vectorised!(level, simd => for (mark, bytes) in marks.iter_mut().zip(words) {
        let bytes = u8x64::from_slice(simd, bytes);
        let line_ends = bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r');
        *mark = (bytes.simd_eq(delimiter) | bytes.simd_eq(b'"') | line_ends).to_bitmask();
    });
    let is_mark = |byte| [delimiter, b'"', b'\r', b'\n'].contains(byte);
    marks[words.len()] = rest.iter().rfold(0, |bits, byte| bits << 1 | u64::from(is_mark(byte)));
    marks
}

/// The positions of set bits.
struct Marks<'a> {
    words: &'a [u64],
    word: usize,
    bits: u64,
}

impl<'a> Marks<'a> {
    #[inline]
    fn from(words: &'a [u64], at: usize) -> Self {
        Self { words, word: at / 64, bits: words[at / 64] & u64::MAX << (at % 64) }
    }

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.word += 1;
            self.bits = *self.words.get(self.word)?;
        }
        let at = 64 * self.word + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_level_finds_the_same_marks(text in "[a;,\"\r\né]{0,200}") {
            let expected: Vec<_> = text.match_indices([';', '"', '\r', '\n']).map(|it| it.0).collect();
            for level in exact::simd_levels() {
                let words = marks(level, text.as_bytes(), b';');
                let mut marks = Marks::from(&words, 0);
                prop_assert_eq!(&Vec::from_iter(std::iter::from_fn(|| marks.next())), &expected);
            }
        }

        #[test]
        fn the_fields_are_those_that_the_csv_crate_finds(text in "[ab ,,\"\r\n]{0,150}") {
            let (text, mut fields) = (text.as_bytes(), Vec::new());
            let mut records = Records::new(text, Dialect { delimiter: b',', old_mac: false });
            let mut theirs = csv::ReaderBuilder::new();
            for expected in theirs.has_headers(false).flexible(true).from_reader(text).byte_records() {
                fields.clear();
                // That crate has no faults, and gives what was read all the same.
                prop_assert!(!matches!(records.read(&mut fields), Ok(None)));
                let found: Vec<_> = fields.iter().map(|field| field.value(text)).collect();
                if text.len() > records.at {
                    prop_assert_eq!(expected.unwrap(), found);
                }
            }
            prop_assert!(matches!(records.read(&mut fields), Ok(None)));
        }
    }
}
