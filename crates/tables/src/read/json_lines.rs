//! Reads a JSON object on each line. Its keys are the columns, and its values keep their types.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, NullArray};
use messages::{Opt, message};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{BatchSize, ByteStream, Decoder};
use crate::column::in_order;
use crate::error::{NOT_UTF8, quote};
use crate::frame::TableBuilder;
use crate::origin::{FileInfo, Places};
use crate::{Columns, Error, Location, Position, Result, Table, Warning, Warnings, limits, names};

/// A file that is read in batches takes its columns from at least so many lines.
const HEADER_LINES: usize = 1000;
const BUFFER_BYTES: usize = 1 << 20;
/// From this size on, a float stands for several integers.
const ROUNDED: u64 = 1 << f64::MANTISSA_DIGITS;

pub(super) struct JsonLines {
    name: String,
    input: BufReader<ByteStream>,
    /// Whether someone may wait for the answer to one line before writing the next.
    is_live: bool,
    lines_read: u64,
    waiting: VecDeque<Line>,
    /// Until the first batch has given the header.
    source: Option<FileInfo>,
    frame: Option<Frame>,
}

struct Line {
    number: u64,
    text: String,
}

struct Frame {
    builder: TableBuilder,
    /// For each key so far, its place among the columns that are read, if it is one.
    places: AHashMap<String, Option<usize>>,
    keys: Vec<String>,
}

/// Whether a text starts as a JSON object with a key does.
pub(super) fn starts(head: &[u8]) -> bool {
    let rest = head.trim_ascii_start().strip_prefix(b"{");
    rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
}

impl JsonLines {
    pub fn new(source: FileInfo, input: ByteStream, is_live: bool) -> Self {
        Self {
            name: source.name.clone(),
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            is_live,
            lines_read: 0,
            waiting: VecDeque::new(),
            source: Some(source),
            frame: None,
        }
    }

    /// Reads until so many lines or bytes wait. In a live stream, it waits for no more than the first.
    fn fill(&mut self, size: BatchSize) -> Result<()> {
        let mut bytes = 0;
        while self.waiting.len() < size.rows && bytes < size.bytes {
            let is_eager = self.is_live && size != BatchSize::ALL && !self.waiting.is_empty();
            if is_eager && !self.input.buffer().contains(&b'\n') {
                break;
            }
            let (mut text, most) = (Vec::new(), limits::LINE_BYTES as u64 + 1);
            let read = (&mut self.input).take(most).read_until(b'\n', &mut text);
            if read.map_err(|cause| Error::io(&self.name, cause))? == 0 {
                break;
            }
            (self.lines_read, bytes) = (self.lines_read + 1, bytes + text.len());
            let (name, number) = (&self.name, self.lines_read);
            if text.len() > limits::LINE_BYTES {
                return Err(super::line_too_long(name, number));
            }
            let text = String::from_utf8(text).map_err(|_| Error::line(name, number, NOT_UTF8))?;
            self.waiting.extend((!text.trim().is_empty()).then_some(Line { number, text }));
        }
        Ok(())
    }

    /// Takes the columns from the keys of the first lines, in their order.
    fn open(&mut self, mut source: FileInfo, size: BatchSize) -> Result<Frame> {
        let is_eager = self.is_live && size != BatchSize::ALL;
        self.fill(BatchSize {
            rows: if is_eager { 1 } else { size.rows.max(HEADER_LINES) },
            ..size
        })?;
        let mut places = AHashMap::new();
        for line in &self.waiting {
            for (Key(key), _) in parse(&self.name, line)?.0 {
                if !places.contains_key(&*key) {
                    source.header.push(key.to_string());
                    places.insert(key.into_owned(), None);
                }
            }
        }
        let header = source.header.clone();
        let builder = TableBuilder::new(source)?;
        let keys: Vec<_> = builder.chosen.iter().map(|&i| header[i].clone()).collect();
        places.extend(keys.iter().cloned().zip((0..).map(Some)));
        Ok(Frame { builder, places, keys })
    }
}

impl Decoder for JsonLines {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        if let Some(source) = self.source.take() {
            self.frame = Some(self.open(source, size)?);
        }
        self.fill(size)?;
        let lines: Vec<_> = self.waiting.drain(..size.rows.min(self.waiting.len())).collect();
        self.frame.as_ref().ok_or_else(|| super::empty(&self.name))?.table(&self.name, &lines)
    }
}

impl Frame {
    fn table(&self, file: &str, lines: &[Line]) -> Result<Table> {
        let rows = in_order(lines.par_iter().map(|line| self.row(file, line)))?;
        let (mut places, mut warnings) = (Places::default(), Warnings::default());
        lines.iter().for_each(|line| places.push(line.number));
        for (place, key) in self.keys.iter().enumerate() {
            let count = rows.iter().filter(|row| row[place].is_none()).count() as u64;
            warnings
                .extend((count > 0).then(|| Warning::AbsentKeys { column: key.clone(), count }));
        }
        let column = |place: usize| {
            let values = rows.iter().map(|row| row[place].filter(|&text| text != "null"));
            let array = typed(&values.collect::<Vec<_>>());
            let broken = |row: usize| self.locate(file, &lines[row], place).error(NOT_UTF8);
            Ok(vec![array.map_err(broken)?])
        };
        let chunks = in_order((0..self.keys.len()).into_par_iter().map(column))?;
        self.builder.table(chunks, places, warnings)
    }

    /// The text of each column's value, if the line has one.
    fn row<'l>(&self, file: &str, line: &'l Line) -> Result<Vec<Option<&'l str>>> {
        let mut row = vec![None; self.keys.len()];
        for (Key(key), value) in parse(file, line)?.0 {
            let place = match self.places.get(&*key) {
                Some(&Some(place)) => place,
                None if self.would_read(&key) => {
                    let problem = format!(
                        "the key {} is new here; give it in the first line too, if only as null",
                        quote(&key)
                    );
                    return Err(Error::line(file, line.number, problem));
                }
                _ => continue,
            };
            if value.get().starts_with(['[', '{']) {
                let problem = message!(
                    "a list or an object cannot be used; write each row as one flat object, or pass {}",
                    Opt::Drop
                );
                return Err(self.locate(file, line, place).error(problem));
            }
            if row[place].replace(value.get()).is_some() {
                return Err(self.locate(file, line, place).error("the line has this key twice"));
            }
        }
        Ok(row)
    }

    fn would_read(&self, key: &str) -> bool {
        let is_among = |all: &[String]| {
            names::candidates(&[key], &names::strs(all), &[]).iter().any(|it| !it.is_empty())
        };
        match &self.builder.source.options.columns {
            Columns::All => true,
            Columns::Only(wanted) => is_among(wanted),
            Columns::Except(dropped) => !is_among(dropped),
        }
    }

    fn locate(&self, file: &str, line: &Line, place: usize) -> Location {
        let (position, column) =
            (Some(Position::Line(line.number)), Some(self.keys[place].clone()));
        Location { file: file.into(), position, column }
    }
}

/// The array of the first type that holds all these values, or the row of a string that is no Unicode.
fn typed(values: &[Option<&str>]) -> Result<ArrayRef, usize> {
    fn all<T>(values: &[Option<&str>], read: impl Fn(&str) -> Option<T>) -> Option<Vec<Option<T>>> {
        values.iter().map(|value| value.map_or(Some(None), |text| read(text).map(Some))).collect()
    }
    let float = |text: &str| {
        let is_rounded = text.parse::<i128>().is_ok_and(|it| it.unsigned_abs() > ROUNDED.into());
        text.parse::<f64>().ok().filter(|_| !is_rounded)
    };
    Ok(if values.iter().all(Option::is_none) {
        Arc::new(NullArray::new(values.len()))
    } else if let Some(integers) = all(values, |text| text.parse::<i64>().ok()) {
        Arc::new(Int64Array::from(integers))
    } else if let Some(floats) = all(values, float) {
        Arc::new(Float64Array::from(floats))
    } else if let Some(flags) = all(values, |text| text.parse::<bool>().ok()) {
        Arc::new(BooleanArray::from(flags))
    } else {
        let text = |(row, value): (usize, &Option<&str>)| match *value {
            Some(quoted) if quoted.starts_with('"') => {
                serde_json::from_str(quoted).map_err(|_| row)
            }
            other => Ok(other.map(String::from)),
        };
        Arc::new(values.iter().enumerate().map(text).collect::<Result<LargeStringArray, _>>()?)
    })
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, repeated keys and all.
struct Members<'a>(Vec<(Key<'a>, &'a RawValue)>);

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn parse<'l>(file: &str, line: &'l Line) -> Result<Members<'l>> {
    let mut input = serde_json::Deserializer::from_str(&line.text);
    let members = input.deserialize_map(Members(Vec::new()));
    members.and_then(|members| input.end().map(|()| members)).map_err(|error| {
        let is_nan = ["NaN", "Infinity"].iter().any(|word| line.text.contains(word));
        let advice = match error.is_eof() || !is_nan {
            true => "JSON is read only with each row as one object on a line of its own",
            false => "JSON has no NaN or Infinity, so write null",
        };
        let problem = format!("this is no whole JSON object, at byte {}; {advice}", error.column());
        Error::line(file, line.number, problem)
    })
}
