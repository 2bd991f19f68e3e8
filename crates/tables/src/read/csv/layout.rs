//! Finds the delimiter and the header of a CSV file from its first rows.

use std::collections::BTreeMap;

use messages::Opt;

use super::records::{Dialect, Records, Span};
use crate::origin::{FileInfo, Marks};
use crate::parse::number::{NumberParser, is_digits};
use crate::parse::time;
use crate::read::Head;
use crate::{Decimal, Error, Result, Warning, Warnings};

/// The most rows that are looked at.
const SAMPLE_ROWS: usize = 200;

/// The most rows of text that are recognised above a header.
const TITLE_ROWS: usize = 20;

pub(crate) struct CsvLayout {
    pub(super) dialect: Dialect,
    pub header_line: u64,
    pub warnings: Warnings,
    /// The number of fields in every row, if the rows all end in other empty fields than the header.
    pub width: Option<usize>,
}

/// A row that is not empty.
struct SampledRow {
    line: u64,
    cells: Vec<String>,
}

impl SampledRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last filled one.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether the cells could be column names: words, and perhaps some years.
    fn could_be_header(&self) -> bool {
        let mut parser = NumberParser::default();
        let is_year = |cell: &str| {
            cell.len() == 4 && is_digits(cell) && (cell.starts_with("19") || cell.starts_with("20"))
        };
        let mut names = self.cells.iter().filter(|cell| !cell.is_empty() && !is_year(cell));
        names.clone().next().is_some()
            && names.all(|c| parser.parse_either(c).is_none() && time::parse(c, false).is_none())
    }
}

/// Finds the layout, and notes in `source` which decimal mark the file appears to use.
pub(in crate::read) fn find(source: &mut FileInfo, head: &Head) -> Result<CsvLayout> {
    let (file, options, bytes) = (&source.name, &source.options, &head.bytes);
    if bytes.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0) {
        let message = "this is a binary file of a kind that is not read, or UTF-16 without a \
                       byte-order mark; save the table as Parquet, or as CSV in UTF-8";
        return Err(Error::file(file, message));
    }
    let old_mac = !bytes.contains(&b'\n');
    let sample = |delimiter| {
        let rows = sample(head, Dialect { delimiter, old_mac }, options.header_line.unwrap_or(0));
        (delimiter, rows)
    };
    let (delimiter, rows) = match options.delimiter {
        Some(b'"' | b'\r' | b'\n' | 128..) => {
            let expected = "an ASCII character, and not a quote or line end";
            return Err(Error::must_be(Opt::Delimiter, expected));
        }
        Some(delimiter) => sample(delimiter),
        // The last wins a tie: commas are the likeliest to be part of the values.
        None => (b",|;\t".iter().map(|&delimiter| sample(delimiter)))
            .map(|(delimiter, rows)| (fitness(&rows), delimiter, rows))
            .filter(|&(fitness, ..)| fitness > 0)
            .max_by_key(|&(fitness, ..)| fitness)
            .map_or_else(|| sample(b','), |(_, delimiter, rows)| (delimiter, rows)),
    };
    let header = if options.header_line.is_some() { 0 } else { header(&rows) };
    let header_line = options.header_line.or(rows.get(header).map(|row| row.line)).unwrap_or(0);
    let data = rows.get(header + 1..).unwrap_or_default();
    let width = data.first().map(|row| row.cells.len()).filter(|&width| {
        let names = &rows[header];
        width >= names.extent()
            && data.iter().all(|row| row.cells.len() == width && row.extent() <= names.cells.len())
    });
    source.marks = marks(data, delimiter);
    let mut warnings = Warnings::default();
    warnings.extend((header > 0).then_some(Warning::TitleSkipped { line: header_line }));
    let dashes = |row: &&SampledRow| row.cells.iter().all(|cell| cell.trim_matches('-').is_empty());
    warnings.extend(data.first().filter(dashes).map(|row| Warning::Dashes { line: row.line }));
    Ok(CsvLayout { dialect: Dialect { delimiter, old_mac }, header_line, warnings, width })
}

/// The complete rows in `head`. Faults end the sample, and are reported when the file is read.
fn sample(head: &Head, dialect: Dialect, first_line: u64) -> Vec<SampledRow> {
    let text = without_bom(head.whole_lines());
    let (mut records, mut rows, mut fields) = (Records::new(text, dialect), Vec::new(), Vec::new());
    while rows.len() < SAMPLE_ROWS
        && let Ok(Some(line)) = records.read(&mut fields)
    {
        let cell = |field: Span| String::from_utf8_lossy(&field.value(text)).trim().to_owned();
        let row = SampledRow { line: line + 1, cells: fields.drain(..).map(cell).collect() };
        rows.extend((row.line >= first_line && row.filled() > 0).then_some(row));
    }
    rows
}

/// Decoding drops one byte-order mark. A tool that took it for text may have put it after its own.
pub(super) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// The most common number of cells, the larger on a tie.
fn usual_width(rows: &[SampledRow]) -> usize {
    let mut counts = BTreeMap::<_, usize>::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

/// How well a delimiter fits: 0 if it does not split the header, and else more for each row that is
/// as wide as the header.
fn fitness(rows: &[SampledRow]) -> usize {
    let width = rows.get(header(rows)).map_or(0, |row| row.cells.len());
    if width > 1 { rows.iter().filter(|row| row.cells.len() == width).count() } else { 0 }
}

/// The position of the header: the first row, unless a row of names that is fuller than all above it
/// comes before the data.
fn header(rows: &[SampledRow]) -> usize {
    let width = usual_width(rows);
    // The empty name of a row index is no sign of a title.
    let names =
        |row: &SampledRow| row.filled() + usize::from(row.cells[0].is_empty() && row.filled() > 1);
    let (mut header, mut fullest) = (0, 0);
    for (i, row) in rows.iter().enumerate().take(rows.len().saturating_sub(1).min(TITLE_ROWS + 1)) {
        if row.cells[0].starts_with('#') && row.cells.len() != width {
            continue;
        }
        if !row.could_be_header() {
            // Two cells may be a label and its value, as in "Exported,2024-01-31".
            if row.filled() > 2 || (i > 0 && row.filled() == width) {
                break;
            }
        } else if row.filled() > fullest && row.extent() <= width && row.cells.len() >= width {
            header = i;
        }
        fullest = fullest.max(names(row));
    }
    header
}

/// What 1.234 and 1,234 mean in a file with these rows.
fn marks(rows: &[SampledRow], delimiter: u8) -> Marks {
    let (mut parser, mut points, mut commas) = (NumberParser::default(), false, false);
    for cell in rows.iter().flat_map(|row| &row.cells) {
        let [point, comma] =
            [Decimal::Point, Decimal::Comma].map(|m| parser.parse(cell, m).is_some());
        points |= point && !comma;
        commas |= comma && !point;
    }
    let shown = match (points, commas) {
        (true, false) => Some(Decimal::Point),
        (false, true) if delimiter == b';' => Some(Decimal::Comma),
        _ => None,
    };
    let expects_points = delimiter == b',' || (delimiter != b';' && !commas);
    Marks { in_point: if expects_points { Some(Decimal::Point) } else { shown }, in_comma: shown }
}
