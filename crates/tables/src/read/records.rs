//! Splits CSV text into fields with `csv-core`, and tracks the line on which each record starts.

use std::io::BufRead;

use csv_core::ReadRecordResult;

use super::line_too_long;
use crate::{Error, Result, limits};

/// The unquoted fields of consecutive records, back to back.
#[derive(Default)]
pub(super) struct Fields {
    /// Both buffers are longer than their contents, because `csv-core` writes into slices.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
    /// The fields that were written `""`, in rising order.
    quoted_nothing: Vec<usize>,
}

impl Fields {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn size(&self) -> usize {
        self.start(self.count)
    }

    #[inline]
    pub fn get(&self, field: usize) -> &[u8] {
        &self.bytes[self.start(field)..self.ends[field]]
    }

    #[inline]
    pub fn is_blank(&self, field: usize) -> bool {
        self.get(field).trim_ascii().is_empty()
    }

    /// The field, unless nothing at all was written. `""` is how writers tell empty text from that.
    #[inline]
    pub fn value(&self, field: usize) -> Option<&[u8]> {
        let bytes = self.get(field);
        (!bytes.is_empty() || self.quoted_nothing.binary_search(&field).is_ok()).then_some(bytes)
    }

    /// Appends fields in which nothing is written.
    pub fn push_empty(&mut self, count: usize) {
        let end = self.size();
        self.ends.resize(self.ends.len().max(self.count + count), 0);
        self.ends[self.count..][..count].fill(end);
        self.count += count;
    }

    pub fn truncate(&mut self, count: usize) {
        self.count = count;
        self.quoted_nothing.truncate(self.quoted_nothing.partition_point(|&field| field < count));
    }

    #[inline]
    fn start(&self, field: usize) -> usize {
        field.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}

pub(super) struct CsvRecords<R> {
    input: R,
    parser: csv_core::Reader,
    /// Whether lines end in a carriage return alone. The parser counts only line feeds.
    old_mac: bool,
    /// The line ends that the parser has not counted.
    uncounted: u64,
    /// The line after the last record or blank line that was read.
    next_line: u64,
    delimiter: u8,
    /// The text of the record at hand, unless it was one line that came in one piece, and its
    /// fields tell all.
    raw: Vec<u8>,
}

impl<R: BufRead> CsvRecords<R> {
    pub fn new(input: R, delimiter: u8, old_mac: bool) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { input, parser, old_mac, uncounted: 0, next_line: 1, delimiter, raw: Vec::new() }
    }

    /// Appends the next record's fields and returns its line, or `None` at the end.
    pub fn read(&mut self, file: &str, fields: &mut Fields) -> Result<Option<u64>> {
        if !self.skip_line_ends().map_err(|cause| Error::io(file, cause))? {
            return Ok(None);
        }
        let line = self.parser.line() + self.uncounted;
        let start = fields.size();
        let (mut size, mut count, mut length) = (start, fields.count, 0);
        let line_end = self.line_end();
        self.raw.clear();
        loop {
            let input = self.input.fill_buf().map_err(|cause| Error::io(file, cause))?;
            // A line end closes the last record, unless a quote is open. The parser's own way of
            // ending input would accept the open quote, and with it the rest of the file as one field.
            let at_end = input.is_empty();
            let input = if at_end { b"\n" } else { input };
            let (result, read, written, ended) = self.parser.read_record(
                input,
                &mut fields.bytes[size..],
                &mut fields.ends[count..],
            );
            if self.old_mac {
                self.uncounted +=
                    input[..read].iter().filter(|&&byte| byte == b'\r').count() as u64;
            }
            let breaks = self.parser.line() + self.uncounted - line;
            let ends_line = u64::from(input[..read].last() == Some(&line_end));
            let is_one_line = breaks == ends_line;
            self.next_line = line + breaks + 1 - ends_line;
            let may_quote_nothing = || {
                let ends = &fields.ends[count..count + ended];
                read > written + ended && (ends[0] == 0 || ends.windows(2).any(|w| w[0] == w[1]))
            };
            if length > 0
                || result != ReadRecordResult::Record
                || !is_one_line
                || may_quote_nothing()
            {
                self.raw.extend_from_slice(&input[..read]);
            }
            self.input.consume(if at_end { 0 } else { read });
            (size, count, length) = (size + written, count + ended, length + read);
            if length > limits::LINE_BYTES {
                return Err(line_too_long(file, line));
            }
            if count - fields.count > limits::COLUMNS {
                let message =
                    format!("there are more columns than the limit of {}", limits::COLUMNS);
                return Err(Error::line(file, line, message));
            }
            match result {
                ReadRecordResult::Record => break,
                ReadRecordResult::OutputFull => fields.bytes.resize(2 * size + 1024, 0),
                ReadRecordResult::OutputEndsFull => fields.ends.resize(2 * count + 64, 0),
                _ if at_end => return Err(Error::line(file, line, "a quote is never closed")),
                _ => {}
            }
        }
        for (i, (quoted, rest)) in written_fields(&self.raw, self.delimiter).enumerate() {
            // The parser accepts text after a closing quote, though after several lines it means that
            // two stray quotes have made one field of all the rows between them.
            if quoted.iter().any(|byte| matches!(byte, b'\n' | b'\r'))
                && !rest.trim_ascii().is_empty()
            {
                let message = "a quote opens here, and one on a later line ends it in the middle of \
                               a field; close or remove it";
                return Err(Error::line(file, line, message));
            }
            fields.quoted_nothing.extend((quoted == b"\"\"").then_some(fields.count + i));
        }
        fields.ends[fields.count..count].iter_mut().for_each(|end| *end += start);
        fields.count = count;
        Ok(Some(line))
    }

    /// Passes a blank line and returns its number, if one comes next. [`CsvRecords::read`] skips them.
    pub fn blank_line(&mut self, file: &str) -> Result<Option<u64>> {
        self.skip_line_ends().map_err(|cause| Error::io(file, cause))?;
        let is_blank = self.next_line < self.parser.line() + self.uncounted;
        self.next_line += u64::from(is_blank);
        Ok(is_blank.then(|| self.next_line - 1))
    }

    fn line_end(&self) -> u8 {
        if self.old_mac { b'\r' } else { b'\n' }
    }

    /// Moves to the start of the next record, if there is one, so that its line is known.
    fn skip_line_ends(&mut self) -> std::io::Result<bool> {
        let line_end = self.line_end();
        loop {
            let input = self.input.fill_buf()?;
            let skipped = input.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            if skipped == 0 {
                return Ok(!input.is_empty());
            }
            self.uncounted += input[..skipped].iter().filter(|&&b| b == line_end).count() as u64;
            self.input.consume(skipped);
        }
    }
}

/// Each field of a record as it was written: the part in quotes, with the quotes, and the rest.
fn written_fields(mut record: &[u8], delimiter: u8) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let mut open = *record.first()? == b'"';
        let mut rest = &record[usize::from(open)..];
        while open {
            (rest, open) = match rest {
                [b'"', b'"', rest @ ..] => (rest, true),
                [b'"', rest @ ..] | rest @ [] => (rest, false),
                [_, rest @ ..] => (rest, true),
            };
        }
        let quoted = &record[..record.len() - rest.len()];
        let end = rest.iter().position(|&byte| byte == delimiter).unwrap_or(rest.len());
        record = rest.get(end + 1..).unwrap_or_default();
        Some((quoted, &rest[..end]))
    })
}
