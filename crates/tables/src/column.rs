//! One column, and the ways to read it outside a schema: as labels, weights, groups or plain text.

use std::sync::{Arc, OnceLock};

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use exact::Draws;
use ghist::{Categories, IntegerType, Notation, Scalar};
use messages::{Message, Opt, message};
use rayon::prelude::*;

use crate::arrays::{Values, cast};
use crate::cells::{self, Cell, CellError};
use crate::encode::{booleans, lookup::Lookup, lookup::Miss, numbers, times};
use crate::error::list;
use crate::infer::{census::ContentCounts, levels::ValueCounts};
use crate::numerals::{self, Numerals};
use crate::origin::{FileInfo, Origin};
use crate::parse::{number::whole, time, words::boolean, words::composed};
use crate::{DateOrder, Decimal, Error, Location, Profile, Result};

/// The most rows in one parallel task, which also bounds the temporary arrays of type conversions.
const PIECE_ROWS: usize = 1 << 15;

/// A named column of a [`Table`](crate::Table), with its values as the file wrote them.
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    /// At least one array, all of one type, except that CSV text may be [`Numerals`], and text which
    /// is not UTF-8 is binary.
    pub(crate) chunks: Vec<ArrayRef>,
    pub(crate) origin: Origin,
    pub(crate) conventions: Arc<Conventions>,
}

/// What a column's values have settled. The batches of a stream share it, so they cannot disagree.
#[derive(Debug, Default)]
pub(crate) struct Conventions {
    pub decimal: OnceLock<Decimal>,
    pub date_order: OnceLock<DateOrder>,
    /// Outside a schema, which would say.
    pub notation: OnceLock<Notation>,
}

/// The sort of values in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Content {
    /// Numbers, amounts in one unit, or nothing but missing values.
    Number,
    /// True and false, in any of the usual spellings.
    Boolean,
    /// Dates, timestamps or times of day.
    Time,
    /// Text, codes with leading zeros, or an Arrow dictionary.
    Text,
}

/// A column as class labels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Classes {
    /// The sorted labels. Booleans keep their spelling, with false first.
    pub labels: Categories,
    /// Each row's position in `labels`.
    pub codes: Vec<u32>,
}

impl Column {
    /// The name in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where a row's value is in the file, for an error about it.
    pub fn locate(&self, row: usize) -> Location {
        self.origin.locate(Some(row), Some(&self.name))
    }

    /// The options that reading the column has settled by itself so far, each with its value. Parts
    /// of one table that are read apart must agree on them.
    pub fn conventions(&self) -> impl Iterator<Item = (Opt, String)> {
        let Conventions { decimal, date_order, .. } = &*self.conventions;
        let decimal = decimal.get().map(|mark| (Opt::Decimal, mark.to_string()));
        let date_order = date_order.get().map(|order| (Opt::DateOrder, order.to_string()));
        decimal.into_iter().chain(date_order)
    }

    /// The sort of values.
    ///
    /// # Errors
    /// If they are nested, or text that is not UTF-8.
    pub fn content(&self) -> Result<Content> {
        Ok(ContentCounts::of(self)?.content())
    }

    /// The values as numbers: NaN if missing, 0 and 1 for booleans, seconds since 1970 for times.
    ///
    /// # Errors
    /// If a value is not of the column's sort, or its decimal mark or date order is ambiguous.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let counts = ContentCounts::of(self)?;
        let notation = match counts.notation() {
            Notation::Plain => self.conventions.notation.get().unwrap_or(&Notation::Plain),
            shown => self.conventions.notation.get_or_init(|| shown),
        };
        match counts.content() {
            Content::Boolean => booleans::read(self),
            // Its partner may be in another batch.
            Content::Text if counts.is_one_truth_letter() => booleans::read(self),
            Content::Time => times::read(self, notation),
            Content::Number | Content::Text => {
                let floats = (*notation == Notation::Plain).then(|| numerals::floats(self));
                floats.flatten().map_or_else(|| numbers::read(self, notation), Ok)
            }
        }
    }

    /// The values as codes into their own sorted labels.
    ///
    /// # Errors
    /// If a value is missing or stands for a missing one, two labels differ only in letter case, or
    /// there are more than [`CLASSES`](crate::limits::CLASSES).
    pub fn classes(&self) -> Result<Classes> {
        let labels = Profile::of(self)?.classes()?;
        Ok(Classes { codes: self.codes(&labels)?, labels })
    }

    /// A number for each row, equal where the values are equal, as for query groups. Unlike
    /// [`Column::classes`], it has no limit on the number of values.
    ///
    /// # Errors
    /// If a value is missing.
    pub fn groups(&self) -> Result<Vec<u32>> {
        self.codes(&self.labels()?)
    }

    /// A hash of each row's value, which is the same in every table and on every machine. Tables may
    /// spell a value differently, so `7` and `7.0` share a hash, as do `yes` and `TRUE`, and a date and
    /// its midnight.
    ///
    /// # Errors
    /// If a value is missing.
    pub fn hashes(&self) -> Result<Vec<u64>> {
        let labels = self.labels()?;
        let hashes: Vec<_> =
            (0..labels.len()).filter_map(|i| labels.label(i)).map(|it| hash(&it)).collect();
        Ok(self.codes(&labels)?.into_iter().map(|code| hashes[code as usize]).collect())
    }

    /// For each row, the hash that a category with its value as label has. Any value will do.
    pub(crate) fn label_hashes(&self) -> Result<Vec<u64>> {
        let of_cell =
            |buffer: &mut String, cell: Cell<'_>| Ok(hash(&composed(cell.trimmed().spell(buffer))));
        Ok(self.convert(of_cell)?.0)
    }

    /// The distinct values, of any number, sorted.
    ///
    /// # Errors
    /// As [`Column::content`].
    pub fn labels(&self) -> Result<Categories> {
        Ok(ValueCounts::of(self)?.labels())
    }

    /// The values as codes into known labels, matched by value.
    ///
    /// # Errors
    /// If a value is missing or not among the labels.
    pub fn codes(&self, labels: &Categories) -> Result<Vec<u32>> {
        let index = Default::default();
        let lookup = Lookup::new(self, labels, &Notation::Plain, &index);
        let refuse = |cell: Cell<'_>, miss: Miss| match (cell.trimmed(), miss) {
            (cell @ Cell::Text(_), Miss::Missing) => message!(
                "{} is a missing value, but every row needs one here; \
                 if it is a real value, pass {}",
                cell.quoted(),
                Opt::NotMissing
            ),
            (_, Miss::Missing) => "the value is missing, but every row needs one here".into(),
            _ => {
                let known: Vec<_> = (0..labels.len()).filter_map(|i| labels.label(i)).collect();
                message!("{} is not among the known labels, {}", cell.quoted(), list(&known))
            }
        };
        let (codes, _) = self.convert(|buffer: &mut String, cell| {
            lookup.find(cell, buffer).map_err(|miss| refuse(cell, miss))
        })?;
        Ok(codes)
    }

    /// Each value as text: verbatim from a text file, and empty for a null.
    ///
    /// # Errors
    /// If the text is not UTF-8.
    pub fn text(&self) -> Result<Vec<String>> {
        let mut texts = Vec::with_capacity(self.rows());
        for chunk in self.decoded_chunks()? {
            for value in Values::of(&chunk).iter() {
                let mut text = String::new();
                value.print(&mut text).map_err(|why| self.error(why))?;
                texts.push(text);
            }
        }
        Ok(texts)
    }

    /// The values as one Arrow array: of the file's own type, or strings from a text file.
    ///
    /// # Errors
    /// If the text is not UTF-8, or too long for one array.
    pub fn array(&self) -> Result<ArrayRef> {
        let chunks = self.decoded_chunks()?;
        let chunks: Vec<&dyn Array> = chunks.iter().map(AsRef::as_ref).collect();
        arrow_select::concat::concat(&chunks).map_err(|error| self.error(error.to_string()))
    }

    /// The chunks, with all those of a text file as strings.
    fn decoded_chunks(&self) -> Result<Vec<ArrayRef>> {
        let spelled = |it: &ArrayRef| Numerals::of(it).map_or_else(|| it.clone(), Numerals::text);
        let mut chunks: Vec<_> = self.chunks.iter().map(spelled).collect();
        if self.source().is_text() {
            for chunk in chunks.iter_mut().filter(|chunk| chunk.data_type() == &DataType::Binary) {
                // This finds the bad row, unless it has been filtered out.
                self.fold(|(): &mut (), _, _| Ok(()))?;
                let text = cast(chunk, &DataType::Utf8);
                *chunk = text.map_err(|error| self.error(error.to_string()))?;
            }
        }
        Ok(chunks)
    }

    pub(crate) fn source(&self) -> &FileInfo {
        &self.origin.source
    }

    pub(crate) fn rows(&self) -> usize {
        self.origin.places.rows()
    }

    pub(crate) fn data_type(&self) -> &DataType {
        self.chunks[0].data_type()
    }

    /// The type of the values, or `None` in a file that has no types.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        (!self.source().is_text()).then(|| match self.value_type() {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Scalar::Text,
            DataType::Boolean => Scalar::Boolean,
            integer if integer.is_integer() => Scalar::Integer,
            float if float.is_floating() => Scalar::Float,
            _ => Scalar::Other,
        })
    }

    /// The type of the integers, unless the values are none or are signed and of 64 bits.
    pub(crate) fn integer_type(&self) -> Option<IntegerType> {
        let own =
            Some(self.value_type()).filter(|it| it.is_integer() && **it != DataType::Int64)?;
        Some(IntegerType {
            bits: 8 * own.primitive_width()? as u8,
            signed: own.is_signed_integer(),
        })
    }

    /// The column's type, or for a dictionary that of its values.
    pub(crate) fn value_type(&self) -> &DataType {
        match self.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        }
    }

    pub(crate) fn error(&self, message: impl Into<Message>) -> Error {
        self.origin.locate(None, Some(&self.name)).error(message)
    }

    /// Passes every row and its value to `each`, with one state per piece of the column.
    /// Pieces run in parallel, but the error is always that of the earliest row.
    pub(crate) fn fold<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, usize, Cell<'_>) -> Result<(), Message> + Sync,
    ) -> Result<Vec<S>> {
        self.fold_arrays(|state, first, array| {
            cells::visit(array, &mut |row, cell| each(state, first + row, cell))
        })
    }

    /// Like [`Column::fold`], for the arrays of each piece and their first rows.
    pub(crate) fn fold_arrays<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, usize, &dyn Array) -> Result<(), CellError> + Sync,
    ) -> Result<Vec<S>> {
        in_order(self.pieces().into_par_iter().map(|piece| {
            let mut state = S::default();
            for (first, array) in piece.arrays {
                each(&mut state, first, &array).map_err(|fault| self.explain(first, fault))?;
            }
            Ok(state)
        }))
    }

    /// Like [`Column::fold`], and collects one value per row.
    pub(crate) fn convert<T: Copy + Default + Send, S: Default + Send>(
        &self,
        each: impl Fn(&mut S, Cell<'_>) -> Result<T, Message> + Sync,
    ) -> Result<(Vec<T>, Vec<S>)> {
        let mut values = vec![T::default(); self.rows()];
        let mut rest = values.as_mut_slice();
        let mut tasks = Vec::new();
        for piece in self.pieces() {
            let out;
            (out, rest) = rest.split_at_mut(piece.rows);
            tasks.push((piece, out));
        }
        let states = in_order(tasks.into_par_iter().map(|(piece, mut rest)| {
            let mut state = S::default();
            for (first, array) in piece.arrays {
                let out;
                (out, rest) = rest.split_at_mut(array.len());
                cells::visit(&array, &mut |row, cell| each(&mut state, cell).map(|v| out[row] = v))
                    .map_err(|fault| self.explain(first, fault))?;
            }
            Ok(state)
        }))?;
        Ok((values, states))
    }

    /// Cuts long chunks, and joins short ones.
    fn pieces(&self) -> Vec<Piece> {
        let (mut pieces, mut first) = (Vec::<Piece>::new(), 0);
        for chunk in &self.chunks {
            for start in (0..chunk.len()).step_by(PIECE_ROWS) {
                let rows = PIECE_ROWS.min(chunk.len() - start);
                let array =
                    if rows == chunk.len() { chunk.clone() } else { chunk.slice(start, rows) };
                match pieces.last_mut().filter(|last| last.rows + rows <= PIECE_ROWS) {
                    Some(last) => {
                        last.arrays.push((first + start, array));
                        last.rows += rows;
                    }
                    None => pieces.push(Piece { arrays: vec![(first + start, array)], rows }),
                }
            }
            first += chunk.len();
        }
        pieces
    }

    fn explain(&self, first: usize, (row, message): CellError) -> Error {
        self.origin.locate(row.map(|row| first + row), Some(&self.name)).error(message)
    }
}

/// The rows of one parallel task: consecutive arrays, each with its first row.
struct Piece {
    arrays: Vec<(usize, ArrayRef)>,
    rows: usize,
}

/// Collects parallel results. Unlike rayon's own `collect`, it always gives the first error.
pub(crate) fn in_order<T: Send>(
    results: impl ParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// A hash of what a label means, whatever its spelling.
pub(crate) fn hash(label: &str) -> u64 {
    let plain = plain_spelling(label);
    plain
        .as_deref()
        .unwrap_or(label)
        .bytes()
        .fold(0, |hash, byte| Draws::new(hash).bits(byte.into()))
}

/// The one spelling of a number, a truth value or a time.
fn plain_spelling(text: &str) -> Option<String> {
    let is_decimal =
        text.contains('.') && !text.contains(['e', 'E']) && text.parse::<f64>().is_ok();
    (whole(text).map(|number| number.to_string()))
        .or_else(|| is_decimal.then(|| text.trim_end_matches('0').into()))
        .or_else(|| Some(boolean(text)?.to_string()))
        .or_else(|| Some(time::parse(text, false)?.under(None)?.to_string()))
}
