//! What the columns of a table share: their file, its conventions, and where each row came from.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::frame::Outline;
use crate::parse::words::Missing;
use crate::{Decimal, Format, Location, Position, ReadOptions, index, period};

/// One file or stream, or a folder that was read whole. All of its batches share this.
#[derive(Debug)]
pub(crate) struct FileInfo {
    pub name: String,
    /// `None` for Arrow data.
    pub format: Option<Format>,
    pub options: ReadOptions,
    pub missing: Missing,
    pub marks: Marks,
    /// The names of all columns, also those that were not read.
    pub header: Vec<String>,
    /// The frequency of each column of periods, by its position in the file.
    pub periods: BTreeMap<usize, String>,
    pub outline: Outline,
    /// The files of a folder, each with the number that its lines or rows count on from.
    pub files: Vec<(u64, String)>,
}

impl FileInfo {
    pub fn new(name: &str, format: Option<Format>, options: &ReadOptions) -> Self {
        Self {
            name: name.into(),
            format,
            options: options.clone(),
            missing: Missing::new(options),
            marks: Marks { in_point: Some(Decimal::Point), in_comma: None },
            header: Vec::new(),
            periods: BTreeMap::new(),
            outline: Outline::default(),
            files: Vec::new(),
        }
    }

    /// Takes the header, the row index and the periods from a file's schema.
    pub fn describe(&mut self, schema: &arrow_schema::Schema) {
        self.header = schema.fields().iter().map(|field| field.name().clone()).collect();
        self.options.index.extend(index::stored(schema));
        let fields = schema.fields().iter().enumerate();
        self.periods =
            fields.filter_map(|(i, field)| Some((i, period::frequency(field)?))).collect();
    }

    /// Whether the file has no types of its own, so that every value is text.
    pub fn is_text(&self) -> bool {
        matches!(self.format, Some(Format::Csv | Format::Libsvm))
    }
}

/// The decimal mark that the rest of a file implies for numbers that could be read both ways.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marks {
    /// For a number like 1.234.
    pub in_point: Option<Decimal>,
    /// For a number like 1,234.
    pub in_comma: Option<Decimal>,
}

impl Marks {
    /// What two files imply together, unless they contradict each other.
    pub fn agreed(self, other: Self) -> Option<Self> {
        let both = |a: Option<Decimal>, b| a.zip(b).is_none_or(|(a, b)| a == b).then_some(a.or(b));
        let in_point = both(self.in_point, other.in_point)?;
        Some(Self { in_point, in_comma: both(self.in_comma, other.in_comma)? })
    }
}

/// The line or row number of each row, as runs of consecutive numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    /// The first row of each run, and its number.
    runs: Vec<(usize, u64)>,
    rows: usize,
}

impl Places {
    pub fn consecutive(first: u64, rows: usize) -> Self {
        Self { runs: vec![(0, first)], rows }
    }

    pub fn push(&mut self, number: u64) {
        if self.runs.last().is_none_or(|&(row, first)| first + (self.rows - row) as u64 != number) {
            self.runs.push((self.rows, number));
        }
        self.rows += 1;
    }

    /// Adds the rows of `next`, whose numbers count on from `first`.
    pub fn append(&mut self, next: &Self, first: u64) {
        let before = self.rows;
        for &(row, number) in &next.runs {
            self.rows = before + row;
            self.push(first + number);
        }
        self.rows = before + next.rows;
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn get(&self, row: usize) -> Option<u64> {
        let run = self.runs.partition_point(|&(start, _)| start <= row).checked_sub(1)?;
        let (start, first) = self.runs[run];
        (row < self.rows).then(|| first + (row - start) as u64)
    }
}

/// The source and rows of one table.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub source: Arc<FileInfo>,
    pub places: Arc<Places>,
}

impl Origin {
    pub fn locate(&self, row: Option<usize>, column: Option<&str>) -> Location {
        let has_lines = self.source.is_text() || self.source.format == Some(Format::JsonLines);
        let unit = if has_lines { Position::Line } else { Position::Row };
        let (number, files) = (row.and_then(|row| self.places.get(row)), &self.source.files);
        let earlier = files.partition_point(|&(before, _)| Some(before) < number);
        let (before, file) =
            files[..earlier].last().map_or((0, &self.source.name), |it| (it.0, &it.1));
        Location {
            file: file.clone(),
            position: number.map(|number| unit(number - before)),
            column: column.map(String::from),
        }
    }
}
