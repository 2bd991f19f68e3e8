//! Encodes one row on the calling thread. Each value goes through the reader that a column of it would.

use std::sync::Arc;

use arrow_array::Array;
use arrow_schema::DataType;
use ghist::{CsrBuf, Features, Field, Schema};
use messages::Message;

use super::source::Cells;
use super::{Encoder, Numbers, codes, is_plain_number, read, tokens};
use crate::cells::{Cell, visit};
use crate::column::Conventions;
use crate::origin::FileInfo;
use crate::{Error, Location, Position, ReadOptions, Result, Warnings};

/// One feature of a row. It means what it would as the only value in a column of its type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RowValue<'a> {
    /// No value.
    Missing,
    /// Text.
    Text(&'a str),
    /// A whole number.
    Integer(i128),
    /// A 32-bit float. NaN is missing.
    Single(f32),
    /// A 64-bit float. NaN is missing.
    Double(f64),
    /// True or false.
    Boolean(bool),
    /// An Arrow array of one value, such as a time.
    Array(Arc<dyn Array>),
}

impl RowValue<'_> {
    /// The value, if its type is a number's and a float holds it exactly.
    pub fn number(&self) -> Option<f64> {
        let number = |cell: Cell<'_>, _: &DataType| match cell {
            Cell::Float(value) => Some(value),
            Cell::Integer(value) => (value as f64 as i128 == value).then_some(value as f64),
            _ => None,
        };
        self.with_cell(number).ok()?
    }

    /// Calls `read` with the value and its type.
    fn with_cell<T>(&self, mut read: impl FnMut(Cell<'_>, &DataType) -> T) -> Result<T, Message> {
        let float = |value: f64| if value.is_nan() { Cell::Null } else { Cell::Float(value) };
        let (cell, value_type) = match *self {
            Self::Missing => (Cell::Null, &DataType::Null),
            Self::Text(text) => (Cell::Text(text), &DataType::Utf8),
            Self::Integer(value) => (Cell::Integer(value), &DataType::Int64),
            Self::Single(value) => (float(value.into()), &DataType::Float32),
            Self::Double(value) => (float(value), &DataType::Float64),
            Self::Boolean(value) => (Cell::Boolean(value), &DataType::Boolean),
            Self::Array(ref array) if array.len() != 1 => {
                return Err(format!("a row has one value here, not {}", array.len()).into());
            }
            Self::Array(ref array) => {
                let value_type = match array.data_type() {
                    DataType::Dictionary(_, values) => values,
                    other => other,
                };
                let mut found = None;
                visit(array, &mut |_, cell| {
                    found = Some(read(cell, value_type));
                    Ok(())
                })
                .map_err(|(_, why)| why)?;
                return Ok(found.expect("the array has a value"));
            }
        };
        Ok(read(cell, value_type))
    }
}

/// All features of one row, from [`Encoder::whole_row`].
#[derive(Clone, Debug)]
pub struct EncodedRow {
    numbers: Vec<f64>,
    tokens: Option<CsrBuf>,
}

impl EncodedRow {
    /// A view of them, as [`Encoded::features`](crate::Encoded::features) gives for a table.
    pub fn features(&self) -> Features<'_> {
        let dense = self.numbers.chunks(1).map(ghist::Column::new).collect();
        Features::new(1, dense, self.tokens.as_ref().map(CsrBuf::view)).expect("each has one row")
    }
}

impl Encoder {
    /// [`Encoder::row`] and [`Encoder::row_tokens`] together.
    ///
    /// # Errors
    /// As [`Encoder::row`].
    pub fn whole_row(
        &self,
        schema: &Schema,
        name: &str,
        values: &[RowValue<'_>],
    ) -> Result<(EncodedRow, Warnings)> {
        let (numbers, warnings) = self.row(schema, name, values)?;
        Ok((EncodedRow { numbers, tokens: self.row_tokens(schema, name, values)? }, warnings))
    }

    /// The numbers that [`Encoder::table`] gives for a table of this one row, which has a value for each
    /// feature in order. `name` stands for it in messages. [`Encoder::row_tokens`] gives any sparse ones.
    ///
    /// # Errors
    /// If the number of values is wrong, or one does not fit its feature's kind.
    pub fn row(
        &self,
        schema: &Schema,
        name: &str,
        values: &[RowValue<'_>],
    ) -> Result<(Vec<f64>, Warnings)> {
        check_width(name, values.len(), schema)?;
        let mut reader = RowReader::new(self, name);
        let mut numbers = Vec::with_capacity(values.len());
        for (feature, (field, value)) in schema.fields.iter().zip(values).enumerate() {
            numbers.push(reader.number(feature, field, value)?);
        }
        Ok((numbers, reader.warnings))
    }

    /// The sparse features that follow those of [`Encoder::row`], if the schema has free text.
    ///
    /// # Errors
    /// As [`Encoder::row`].
    pub fn row_tokens(
        &self,
        schema: &Schema,
        name: &str,
        values: &[RowValue<'_>],
    ) -> Result<Option<CsrBuf>> {
        check_width(name, values.len(), schema)?;
        let texts = self.texts(schema).map(|(feature, vocabulary, index)| {
            let (reader, field) = (RowReader::new(self, name), &schema.fields[feature]);
            reader.with_column(field, &values[feature], |one| tokens::read(one, vocabulary, index))
        });
        Ok(tokens::matrix(schema, 1, &texts.collect::<Result<Vec<_>>>()?))
    }

    /// Turns one row of a matrix into the numbers that [`Encoder::table`] gives for it.
    ///
    /// # Errors
    /// As [`Encoder::row`].
    pub fn matrix_row(&self, schema: &Schema, name: &str, row: &mut [f64]) -> Result<Warnings> {
        check_width(name, row.len(), schema)?;
        let mut reader = RowReader::new(self, name);
        for &feature in &self.converted {
            let value = RowValue::Double(row[feature]);
            row[feature] = reader.number(feature, &schema.fields[feature], &value)?;
        }
        Ok(reader.warnings)
    }
}

pub(crate) fn check_width(name: &str, found: usize, schema: &Schema) -> Result<()> {
    match schema.fields.len() {
        expected if expected == found => Ok(()),
        expected => {
            let message = format!("there are {found} features, but the model has {expected}");
            Err(Error::file(name, message))
        }
    }
}

struct RowReader<'a> {
    encoder: &'a Encoder,
    source: FileInfo,
    warnings: Warnings,
}

impl<'a> RowReader<'a> {
    fn new(encoder: &'a Encoder, name: &str) -> Self {
        let source = FileInfo::new(name, None, &ReadOptions::default());
        Self { encoder, source, warnings: Warnings::default() }
    }

    #[inline]
    fn number(&mut self, feature: usize, field: &Field, value: &RowValue<'_>) -> Result<f64> {
        match *value {
            // A column of these is taken as it is, too.
            RowValue::Double(number) if is_plain_number(field) => Ok(number),
            RowValue::Single(number) if is_plain_number(field) => Ok(number.into()),
            _ => self.read(feature, field, value),
        }
    }

    fn read(&mut self, feature: usize, field: &Field, value: &RowValue<'_>) -> Result<f64> {
        let index = || self.encoder.index(feature);
        let (numbers, warning) = self.with_column(field, value, |one| read(one, field, index))?;
        self.warnings.extend(warning);
        Ok(match numbers {
            Numbers::Codes(codes) => codes[0].into(),
            Numbers::Values(values) => values[0],
        })
    }

    /// Calls `read` with a column of this one value.
    fn with_column<T>(
        &self,
        field: &Field,
        value: &RowValue<'_>,
        read: impl Fn(&OneCell<'_>) -> Result<T>,
    ) -> Result<T> {
        let (name, source) = (field.name.as_str(), &self.source);
        let fail = |why| Location { position: None, ..locate(source, name) }.error(why);
        if let RowValue::Array(array) = value {
            codes::check_positions(std::slice::from_ref(array), field).map_err(fail)?;
        }
        let encoded = value.with_cell(|cell, value_type| {
            let conventions = Conventions::default();
            read(&OneCell { cell, value_type, name, source, conventions })
        });
        encoded.map_err(fail)?
    }
}

fn locate(source: &FileInfo, column: &str) -> Location {
    let (file, column) = (source.name.clone(), Some(column.into()));
    Location { file, position: Some(Position::Row(1)), column }
}

/// A column of one value.
struct OneCell<'a> {
    cell: Cell<'a>,
    value_type: &'a DataType,
    name: &'a str,
    source: &'a FileInfo,
    conventions: Conventions,
}

impl Cells for OneCell<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn source(&self) -> &FileInfo {
        self.source
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn value_type(&self) -> &DataType {
        self.value_type
    }

    fn rows(&self) -> usize {
        1
    }

    fn locate(&self, _: usize) -> Location {
        locate(self.source, self.name)
    }

    fn fold<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, usize, Cell<'_>) -> Result<(), Message> + Sync,
    ) -> Result<Vec<S>> {
        Ok(self.convert(|state, cell| each(state, 0, cell))?.1)
    }

    fn convert<T: Copy + Default + Send, S: Default + Send>(
        &self,
        each: impl Fn(&mut S, Cell<'_>) -> Result<T, Message> + Sync,
    ) -> Result<(Vec<T>, Vec<S>)> {
        let mut state = S::default();
        let value = each(&mut state, self.cell).map_err(|why| self.locate(0).error(why))?;
        Ok((vec![value], vec![state]))
    }
}
