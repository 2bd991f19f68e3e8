//! Cuts a stream of CSV text into blocks of whole records, without splitting it into fields.

use std::io::{self, BufRead};

use super::records::Dialect;
use crate::limits;

/// How far a block goes, before it is taken on to the end of a record.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// It ends with so many lines, and so has at most so many rows,
    pub most_lines: usize,
    /// or with so many bytes,
    pub most_bytes: usize,
    /// or when it has both of these.
    pub enough_lines: usize,
    pub enough_bytes: usize,
}

impl Extent {
    pub const ONE_LINE: Self =
        Self { most_lines: 1, most_bytes: limits::LINE_BYTES, enough_lines: 1, enough_bytes: 0 };

    fn is_reached(self, lines: usize, bytes: usize) -> bool {
        (lines >= self.most_lines || bytes >= self.most_bytes)
            || (lines >= self.enough_lines && bytes >= self.enough_bytes)
    }
}

pub(super) struct Blocks<R> {
    pub input: R,
    pub dialect: Dialect,
}

impl<R: BufRead> Blocks<R> {
    /// Replaces `text` with the next block, which is empty at the end, and returns the most rows that
    /// it can hold. After a failure, `text` has the lines before it.
    pub fn read(&mut self, text: &mut Vec<u8>, extent: Extent) -> io::Result<usize> {
        text.clear();
        self.fill(text, extent).inspect_err(|_| {
            text.truncate(memchr::memrchr2(b'\n', b'\r', text).map_or(0, |last| last + 1));
        })
    }

    fn fill(&mut self, text: &mut Vec<u8>, extent: Extent) -> io::Result<usize> {
        let mut lines = 0;
        while !extent.is_reached(lines, text.len()) {
            let input = self.input.fill_buf()?;
            if input.is_empty() {
                break;
            }
            let (bytes, found) = first_lines(input, extent.most_lines - lines);
            text.extend_from_slice(&input[..bytes]);
            self.input.consume(bytes);
            lines += found;
        }
        // Past this, the last record is too long wherever it started.
        let limit = text.len() + limits::LINE_BYTES;
        if !matches!(text.last(), None | Some(b'\n' | b'\r')) {
            self.append_line(text, limit)?;
            lines += 1;
        }
        let (mut scanned, mut is_quoted) = (0, false);
        loop {
            is_quoted = ends_in_quotes(&text[scanned..], is_quoted, self.dialect.delimiter);
            scanned = text.len();
            if !is_quoted || !self.append_line(text, limit)? {
                break;
            }
        }
        if text.last() == Some(&b'\r') && !self.dialect.old_mac {
            self.finish_line_end(text)?;
        }
        Ok(lines)
    }

    /// Appends the input up to its next line end, and returns whether there is one within `limit`.
    fn append_line(&mut self, text: &mut Vec<u8>, limit: usize) -> io::Result<bool> {
        while text.len() <= limit {
            let input = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', input);
            let bytes = end.map_or(input.len(), |end| end + 1);
            text.extend_from_slice(&input[..bytes]);
            self.input.consume(bytes);
            if end.is_some() || bytes == 0 {
                return Ok(end.is_some());
            }
        }
        Ok(false)
    }

    /// Takes the line feed after carriage returns, which would start the next block as a blank line.
    fn finish_line_end(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        while self.input.fill_buf()?.first() == Some(&b'\r') {
            self.input.consume(1);
        }
        if self.input.fill_buf()?.first() == Some(&b'\n') {
            self.input.consume(1);
            text.push(b'\n');
        }
        Ok(())
    }
}

/// The length of `text` up to its `most`-th line end, or all of it, and the line ends in that part.
fn first_lines(text: &[u8], most: usize) -> (usize, usize) {
    /// So many are counted in a byte, which lets the loop use whole vectors.
    const RUN: usize = 128;
    let ends_line = |byte: u8, next: u8| (byte == b'\n') | ((byte == b'\r') & (next != b'\n'));
    let (mut at, mut lines) = (0, 0);
    while let Some(run) = text[at..].first_chunk::<{ RUN + 1 }>() {
        let found: u8 = (0..RUN).map(|i| u8::from(ends_line(run[i], run[i + 1]))).sum();
        if lines + usize::from(found) >= most {
            break;
        }
        (at, lines) = (at + RUN, lines + usize::from(found));
    }
    while at < text.len() && lines < most {
        lines += usize::from(ends_line(text[at], text.get(at + 1).copied().unwrap_or(0)));
        at += 1;
    }
    (at, lines)
}

/// Whether a quote is open after some whole lines, given whether one was before them.
///
/// An even run of quotes changes nothing. An odd one where a field could start opens or closes. Any
/// other closes or is plain text, so what came before it does not matter, and the search can stop.
fn ends_in_quotes(mut lines: &[u8], was_quoted: bool, delimiter: u8) -> bool {
    let mut is_flipped = false;
    while let Some(last) = memchr::memrchr(b'"', lines) {
        let run = lines[..=last].iter().rev().take_while(|&&byte| byte == b'"').count();
        lines = &lines[..last + 1 - run];
        if run % 2 == 1 {
            if lines.last().is_some_and(|byte| ![delimiter, b'\n', b'\r'].contains(byte)) {
                return is_flipped;
            }
            is_flipped = !is_flipped;
        }
    }
    was_quoted != is_flipped
}
