//! Reads CSV rows into columns of text. Values are parsed later, when their kind is known.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, StringArray};
use messages::{Opt, message};
use rayon::prelude::*;

use super::layout::CsvLayout;
use super::records::{CsvRecords, Fields};
use super::{BatchSize, Decoder, Text};
use crate::error::{NOT_UTF8, quote};
use crate::frame::{TableBuilder, check_rows};
use crate::origin::{FileInfo, Places};
use crate::{Columns, Error, Location, Position, Result, Table, Warning, Warnings};

/// A block of rows is about this large, so that it stays in cache while its columns are taken out,
const BLOCK_BYTES: usize = 1 << 20;
/// unless the rows are so long that its arrays would be tiny.
const BLOCK_ROWS: usize = 256;

pub(super) struct Csv {
    frame: TableBuilder,
    lines: Lines,
    /// Warnings for the first table.
    warnings: Warnings,
}

/// The rows below the header.
struct Lines {
    records: CsvRecords<Text>,
    source: Arc<FileInfo>,
    header_line: u64,
    width: usize,
    /// The number of fields that the header has too. Any further ones are empty.
    named: usize,
    empty_rows: u64,
    kept_empty_rows: u64,
}

impl Csv {
    pub fn new(mut source: FileInfo, layout: CsvLayout, text: Text) -> Result<Self> {
        let mut records = CsvRecords::new(text, layout.delimiter, layout.old_mac);
        let mut fields = Fields::default();
        let header_line = loop {
            fields.truncate(0);
            match records.read(&source.name, &mut fields)? {
                None => return Err(Error::file(&source.name, "there is no header row")),
                Some(line) if line < layout.header_line => {}
                Some(_) if (0..fields.count()).all(|i| fields.is_blank(i)) => {}
                Some(line) => break line,
            }
        };
        let names = (0..fields.count()).map(|i| String::from_utf8_lossy(fields.get(i)));
        source.header = names.map(|name| name.trim().into()).collect();
        let width = layout.width.unwrap_or(fields.count());
        source.header.truncate(width);
        let named = source.header.len();
        let frame = TableBuilder::new(source)?;

        // A wanted name that is not found may be one of those that cannot be read.
        let is_garbled = |i: usize| str::from_utf8(fields.get(i)).is_err();
        let lacks_wanted = matches!(&frame.source.options.columns,
            Columns::Only(names) if names.len() > frame.width());
        if frame.chosen.iter().any(|&i| is_garbled(i))
            || (lacks_wanted && (0..fields.count()).any(is_garbled))
        {
            return Err(Error::line(&frame.source.name, header_line, NOT_UTF8));
        }
        let source = frame.source.clone();
        let lines =
            Lines { records, source, header_line, width, named, empty_rows: 0, kept_empty_rows: 0 };
        Ok(Self { frame, lines, warnings: layout.warnings })
    }
}

impl Decoder for Csv {
    fn next(&mut self, mut size: BatchSize) -> Result<Table> {
        let Self { frame, lines, warnings } = self;
        let (mut places, mut warnings) = (Places::default(), std::mem::take(warnings));
        let width = lines.width;

        let mut chunks = vec![Vec::new(); frame.chosen.len()];
        let (mut block, mut next) = (Fields::default(), Fields::default());
        lines.fill(&mut block, &mut places, &mut size)?;
        loop {
            // Only reading in order can tell a quoted line break from the end of a row, so the next
            // block is split into fields while this one is sorted into columns.
            let (filled, ()) = rayon::join(
                || lines.fill(&mut next, &mut places, &mut size),
                || {
                    let columns = chunks.par_iter_mut().zip(&frame.chosen);
                    columns.for_each(|(chunks, &i)| chunks.push(column(&block, i, width)));
                },
            );
            filled?;
            check_rows(&frame.source.name, places.rows())?;
            if next.count() == 0 {
                break;
            }
            std::mem::swap(&mut block, &mut next);
        }
        let count = std::mem::take(&mut lines.empty_rows);
        warnings.extend((count > 0).then_some(Warning::EmptyRows { count }));
        let count = std::mem::take(&mut lines.kept_empty_rows);
        warnings.extend((count > 0).then_some(Warning::EmptyRowsKept { count }));
        frame.table(chunks, places, warnings)
    }
}

impl Lines {
    /// Replaces `block` with the next rows, and takes them off `budget`.
    fn fill(
        &mut self,
        block: &mut Fields,
        places: &mut Places,
        budget: &mut BatchSize,
    ) -> Result<()> {
        block.truncate(0);
        let mut rows = 0;
        let bytes = |block: &Fields| block.size() + size_of::<usize>() * block.count();
        while rows < budget.rows
            && bytes(block) < budget.bytes.min(crate::limits::LINE_BYTES)
            && (bytes(block) < BLOCK_BYTES || rows < BLOCK_ROWS)
        {
            let Some(line) = self.next_row(block)? else { break };
            places.push(line);
            rows += 1;
        }
        *budget = BatchSize {
            rows: budget.rows - rows,
            bytes: budget.bytes.saturating_sub(bytes(block)),
        };
        Ok(())
    }

    /// Appends the fields of the next row and returns its line, or `None` at the end.
    #[inline]
    fn next_row(&mut self, block: &mut Fields) -> Result<Option<u64>> {
        let (file, first) = (&self.source.name, block.count());
        loop {
            // With one column, a blank line is how most tools write a missing value.
            let blank = if self.width == 1 { self.records.blank_line(file)? } else { None };
            let line = match blank {
                None => self.records.read(file, block)?,
                blank => blank,
            };
            let Some(line) = line else { return Ok(None) };
            let found = block.count() - first;
            let is_quoted_nothing = self.width == 1 && found == 1 && block.get(first).is_empty();
            if is_quoted_nothing || (first..block.count()).any(|i| !block.is_blank(i)) {
                if found != self.width || (self.named..found).any(|i| !block.is_blank(first + i)) {
                    return Err(self.ragged(line, found, block.get(first)));
                }
                return Ok(Some(line));
            }
            block.truncate(first);
            let is_row = found > 1 || self.width == 1;
            if is_row && self.source.options.keep_empty_rows {
                block.push_empty(self.width);
                self.kept_empty_rows += 1;
                return Ok(Some(line));
            }
            self.empty_rows += u64::from(is_row);
        }
    }

    fn ragged(&self, line: u64, found: usize, start: &[u8]) -> Error {
        let header = &self.source.header[..self.named];
        let expected = if found == self.width { header.len() } else { self.width };
        let (column, problem) = if found < expected {
            (header.get(found), "the row ends before this column")
        } else {
            (header.last(), "the row goes on after this column")
        };
        let (file, position) = (self.source.name.clone(), Some(Position::Line(line)));
        Location { file, position, column: column.cloned() }.error(message!(
            "{problem}: it starts with {} and has {found} field(s), but the header on line {} calls \
             for {expected}; correct or remove the row, quote values that hold the delimiter, or \
             pass {} or {}",
            quote(&String::from_utf8_lossy(start)),
            self.header_line, Opt::Delimiter, Opt::HeaderLine
        ))
    }
}

/// One column of a block. Text that is not UTF-8 stays binary, and is an error only if it is used.
fn column(block: &Fields, position: usize, width: usize) -> ArrayRef {
    let cells = (position..block.count()).step_by(width).map(|i| block.value(i));
    let mut builder =
        BinaryBuilder::with_capacity(cells.len(), cells.clone().flatten().map(<[u8]>::len).sum());
    cells.for_each(|cell| builder.append_option(cell));
    let bytes = builder.finish();
    match StringArray::try_from_binary(bytes.clone()) {
        Ok(text) => Arc::new(text),
        Err(_) => Arc::new(bytes),
    }
}
