//! Makes a chunk of each chosen column from one block of rows. Blocks need nothing of each other.

use arrow_array::ArrayRef;

use super::failure::Failure;
use super::records::{Dialect, Records, Span};
use crate::numerals::ChunkBuilder;
use crate::origin::Places;
use crate::parse::numeral::Numeral;

/// Rows are split until they have so many fields, which then stay in the nearest cache while they are
/// taken out column by column,
const TILE_FIELDS: usize = 2048;
/// unless that leaves each column too few.
const TILE_ROWS: usize = 16;

/// What the header calls for.
#[derive(Clone, Copy)]
pub(super) struct RowShape {
    pub dialect: Dialect,
    pub width: usize,
    /// The number of fields that the header has too. Any further ones are empty.
    pub named: usize,
    pub keeps_empty_rows: bool,
}

/// The rows of a block, whose lines are numbered from 0.
#[derive(Default)]
pub(super) struct Rows {
    /// One for each chosen column, or none without rows.
    pub chunks: Vec<ArrayRef>,
    pub places: Places,
    pub lines: u64,
    /// The rows without values, whether they are kept or not.
    pub empty_rows: u64,
}

/// One thread's buffers.
pub(super) struct RowParser<'a> {
    shape: RowShape,
    chosen: &'a [usize],
    fields: Vec<Span>,
    columns: Vec<ChunkBuilder>,
}

impl<'a> RowParser<'a> {
    pub fn new(shape: RowShape, chosen: &'a [usize]) -> Self {
        Self { shape, chosen, fields: Vec::new(), columns: Vec::new() }
    }

    /// After a fault, the parser is of no more use.
    pub fn parse(&mut self, text: &[u8]) -> Result<Rows, Failure> {
        self.columns.resize_with(self.chosen.len(), ChunkBuilder::default);
        let (mut records, mut rows) = (Records::new(text, self.shape.dialect), Rows::default());
        let tile = TILE_FIELDS.max(TILE_ROWS * self.shape.width);
        while let Some(line) = self.next_row(text, &mut records, &mut rows.empty_rows)? {
            rows.places.push(line);
            if self.fields.len() >= tile {
                self.take_columns(text);
            }
        }
        if rows.places.rows() > 0 {
            self.take_columns(text);
            rows.chunks = self.columns.iter_mut().map(ChunkBuilder::finish).collect();
        }
        Ok(Rows { lines: records.lines(), ..rows })
    }

    /// Appends the fields of the next row and returns its line, or `None` at the end.
    fn next_row(
        &mut self,
        text: &[u8],
        records: &mut Records<'_>,
        empty_rows: &mut u64,
    ) -> Result<Option<u64>, Failure> {
        let (RowShape { width, named, .. }, first) = (self.shape, self.fields.len());
        let has_value = |fields: &[Span]| fields.iter().any(|field| !field.is_blank(text));
        loop {
            // With one column, a blank line is how most tools write a missing value.
            let line = match if width == 1 { records.blank_line() } else { None } {
                None => records.read(&mut self.fields)?,
                blank => blank,
            };
            let Some(line) = line else { return Ok(None) };
            let row = &self.fields[first..];
            let is_empty_value = width == 1 && row.len() == 1 && row[0].value(text).is_empty();
            if is_empty_value || has_value(row) {
                if row.len() != width || has_value(&row[named..]) {
                    let start = row[0].value(text).into();
                    return Err(Failure::Ragged { line, found: row.len(), start });
                }
                return Ok(Some(line));
            }
            let is_row = row.len() > 1 || width == 1;
            *empty_rows += u64::from(is_row);
            self.fields.truncate(first);
            if is_row && self.shape.keeps_empty_rows {
                self.fields.resize(first + width, Span::default());
                return Ok(Some(line));
            }
        }
    }

    fn take_columns(&mut self, text: &[u8]) {
        for (column, &position) in self.columns.iter_mut().zip(self.chosen) {
            for &field in self.fields.iter().skip(position).step_by(self.shape.width) {
                push(column, text, field);
            }
        }
        self.fields.clear();
    }
}

#[inline(always)]
fn push(column: &mut ChunkBuilder, text: &[u8], field: Span) {
    let (start, end) = (field.start as usize, field.end as usize);
    let quotes = match field.written(text) {
        // `""` is how writers tell empty text from this.
        [] => return column.push_nothing(),
        [b'"', .., b'"'] => 1,
        _ => 0,
    };
    let could_be_numeral = matches!(text[start + quotes], b'-'..=b'9');
    match could_be_numeral.then(|| Numeral::parse(text, start + quotes, end - quotes)).flatten() {
        Some(numeral) => column.push_numeral(numeral),
        None => column.push_text(&field.value(text)),
    }
}
