//! Reads CSV rows into columns. What the values mean is decided later, when all have been seen.
//!
//! Threads take turns at cutting a block off the input, and each parses its own. A block starts where
//! a record does, so neither the cuts nor the threads change a table or an error.

mod blocks;
mod failure;
pub(super) mod layout;
mod records;
mod rows;

use std::io;
use std::sync::{Mutex, PoisonError};

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{BatchSize, Decoder, Text};
use crate::error::NOT_UTF8;
use crate::frame::{TableBuilder, check_rows};
use crate::origin::{FileInfo, Places};
use crate::{Columns, Error, Result, Table, Warning, Warnings, limits};
use blocks::{Blocks, Extent};
use failure::{Expected, Failure};
use layout::CsvLayout;
use records::{Records, Span};
use rows::{RowParser, RowShape, Rows};

/// A block is about this large, so that it stays in cache while it is parsed,
const BLOCK_BYTES: usize = 1 << 19;
/// unless the rows are so long that its chunks would be tiny.
const BLOCK_ROWS: usize = 256;
/// What a field counts for in the size of a batch, beside its text.
const FIELD_BYTES: usize = 8;

pub(super) struct Csv {
    frame: TableBuilder,
    blocks: Blocks<Text>,
    shape: RowShape,
    header_line: u64,
    /// The line on which the next block starts.
    line: u64,
    /// Warnings for the first table.
    warnings: Warnings,
}

impl Csv {
    pub fn new(mut source: FileInfo, layout: CsvLayout, input: Text) -> Result<Self> {
        let mut blocks = Blocks { input, dialect: layout.dialect };
        let Header { names, line: header_line, next_line: line } =
            Header::read(&source.name, &mut blocks, layout.header_line)?;
        let width = layout.width.unwrap_or(names.len());
        let name = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).trim().into();
        source.header = names.iter().take(width).map(name).collect();
        let (named, keeps_empty_rows) = (source.header.len(), source.options.keep_empty_rows);
        let frame = TableBuilder::new(source)?;

        // A wanted name that is not found may be one of those that cannot be read.
        let is_garbled = |i: usize| str::from_utf8(&names[i]).is_err();
        let lacks_wanted = matches!(&frame.source.options.columns,
            Columns::Only(names) if names.len() > frame.width());
        if frame.chosen.iter().any(|&i| is_garbled(i))
            || (lacks_wanted && (0..names.len()).any(is_garbled))
        {
            return Err(Error::line(&frame.source.name, header_line, NOT_UTF8));
        }
        let shape = RowShape { dialect: layout.dialect, width, named, keeps_empty_rows };
        Ok(Self { frame, blocks, shape, header_line, line, warnings: layout.warnings })
    }

    /// Parses blocks on all threads until `size` is used up, the input ends or something fails. Each
    /// line is taken off `size` as a row.
    fn parse_blocks(&mut self, size: &mut BatchSize) -> Vec<Result<Rows, Failure>> {
        let (shape, chosen) = (self.shape, &self.frame.chosen);
        let queue = Mutex::new(Queue { blocks: &mut self.blocks, size, taken: 0, is_open: true });
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let work = |_| {
            let (mut parser, mut text) = (RowParser::new(shape, chosen), Vec::new());
            let mut parsed = Vec::new();
            loop {
                let Some((number, read)) = queue().take(&mut text, shape.width) else {
                    return parsed;
                };
                let rows = Failure::first(parser.parse(&text), read);
                queue().is_open &= rows.is_ok();
                parsed.push((number, rows));
            }
        };
        let threads = (0..rayon::current_num_threads()).into_par_iter();
        let mut parsed: Vec<_> = threads.flat_map_iter(work).collect();
        parsed.sort_unstable_by_key(|&(number, _)| number);
        parsed.into_iter().map(|(_, rows)| rows).collect()
    }

    fn error(&self, failure: Failure) -> Error {
        let (source, RowShape { width, named, .. }) = (&self.frame.source, self.shape);
        let expected =
            Expected { header: &source.header[..named], header_line: self.header_line, width };
        failure.error(&source.name, self.line, &expected)
    }
}

impl Decoder for Csv {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        let mut columns: Vec<Vec<ArrayRef>> = vec![Vec::new(); self.frame.chosen.len()];
        let (mut places, mut count, mut left) = (Places::default(), 0, size);
        // Not every line is a row, so it may take several goes to fill a batch.
        while let blocks = self.parse_blocks(&mut left)
            && !blocks.is_empty()
        {
            for rows in blocks {
                let rows = rows.map_err(|failure| self.error(failure))?;
                columns.iter_mut().zip(rows.chunks).for_each(|(all, chunk)| all.push(chunk));
                places.append(&rows.places, self.line);
                self.line += rows.lines;
                count += rows.empty_rows;
            }
            check_rows(&self.frame.source.name, places.rows())?;
            left.rows = size.rows - places.rows();
            // A table of no rows would mark the end.
            left.bytes = if places.rows() == 0 { size.bytes } else { left.bytes };
        }
        if places.rows() == 0 {
            columns.fill(vec![new_empty_array(&DataType::Utf8)]);
        }
        let mut warnings = std::mem::take(&mut self.warnings);
        warnings.extend((count > 0).then_some(match self.shape.keeps_empty_rows {
            true => Warning::EmptyRowsKept { count },
            false => Warning::EmptyRows { count },
        }));
        self.frame.table(columns, places, warnings)
    }
}

/// The blocks of one batch, for one thread at a time.
struct Queue<'a> {
    blocks: &'a mut Blocks<Text>,
    size: &'a mut BatchSize,
    taken: usize,
    is_open: bool,
}

impl Queue<'_> {
    /// Reads the next block into `text`, and returns its number and whether all of it could be read.
    fn take(&mut self, text: &mut Vec<u8>, width: usize) -> Option<(usize, io::Result<()>)> {
        let BatchSize { rows, bytes } = *self.size;
        if !self.is_open || rows == 0 || bytes == 0 {
            return None;
        }
        let (most_bytes, row_bytes) = (bytes.min(limits::LINE_BYTES), FIELD_BYTES * width);
        let extent = Extent {
            most_lines: rows.min(most_bytes.div_ceil(row_bytes)),
            most_bytes,
            enough_lines: BLOCK_ROWS,
            enough_bytes: BLOCK_BYTES,
        };
        let read = self.blocks.read(text, extent).map(|lines| {
            let bytes = bytes.saturating_sub(text.len() + lines * row_bytes);
            *self.size = BatchSize { rows: rows - lines, bytes };
        });
        self.is_open = read.is_ok() && !text.is_empty();
        self.taken += 1;
        (read.is_err() || !text.is_empty()).then_some((self.taken, read))
    }
}

struct Header {
    names: Vec<Vec<u8>>,
    line: u64,
    next_line: u64,
}

impl Header {
    /// Reads up to the first record from `first_line` on that is not blank.
    fn read(file: &str, blocks: &mut Blocks<Text>, first_line: u64) -> Result<Self> {
        let (mut text, mut fields, mut next_line) = (Vec::new(), Vec::<Span>::new(), 1);
        loop {
            let read = blocks.read(&mut text, Extent::ONE_LINE).map(drop);
            let text = if next_line == 1 { layout::without_bom(&text) } else { &text };
            let mut records = Records::new(text, blocks.dialect);
            fields.clear();
            let record = Failure::first(records.read(&mut fields), read);
            let record =
                record.map_err(|failure| failure.error(file, next_line, &Expected::default()))?;
            let line = record.map(|line| next_line + line).filter(|&line| line >= first_line);
            next_line += records.lines();
            match line {
                Some(line) if !fields.iter().all(|field| field.is_blank(text)) => {
                    let names = fields.iter().map(|field| field.value(text).into()).collect();
                    return Ok(Self { names, line, next_line });
                }
                _ if text.is_empty() => return Err(Error::file(file, "there is no header row")),
                _ => {}
            }
        }
    }
}
