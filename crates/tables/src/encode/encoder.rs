//! What encoding works out from a schema alone, kept from one table to the next.

use ghist::{Kind, Schema, Seen, Vocabulary};

use super::index::CategoryIndex;
use super::sparse::Matching;
use super::tokens::TokenIndex;
use super::{Encoded, is_converted};
use crate::{Result, Table, Warnings, names};

/// Encodes any number of tables and rows under one schema, which every call must be given again.
///
/// It keeps the tables in which categories and tokens are found. So after the first use of each, a call costs
/// nothing for the categories that its rows do not have, nor for the features that sparse rows leave out.
///
/// ```
/// use ghist::{Categories, Field, Kind, Schema};
/// use tables::{Encoder, RowValue};
///
/// let towns = Kind::Category(Categories::Text(vec!["Bergen".into(), "Oslo".into()]));
/// let schema = Schema::new(vec![Field::new("size", Kind::Number), Field::new("town", towns)]);
/// let encoder = Encoder::new(&schema);
/// let (row, _warnings) = encoder.row(&schema, "home", &[RowValue::Integer(3), RowValue::Text("Oslo")])?;
/// assert_eq!(row, [3.0, 1.0]);
/// # Ok::<(), tables::Error>(())
/// ```
#[derive(Debug)]
pub struct Encoder {
    /// The features for which the numbers of a matrix cannot be taken as they are, rising.
    pub(crate) converted: Vec<usize>,
    /// The categorical features, rising, and the index of each.
    categorical: Vec<usize>,
    indexes: Vec<CategoryIndex>,
    /// One for each of the schema's texts.
    token_indexes: Vec<TokenIndex>,
}

impl Encoder {
    /// An encoder for this schema and no other.
    pub fn new(schema: &Schema) -> Self {
        let features = || 0..schema.fields.described().len();
        let converted = features().filter(|&i| is_converted(&schema.fields[i])).collect();
        let categorical: Vec<_> =
            features().filter(|&i| matches!(schema.fields[i].kind, Kind::Category(_))).collect();
        let indexes = categorical.iter().map(|_| CategoryIndex::default()).collect();
        let token_indexes = schema.texts().map(|_| TokenIndex::default()).collect();
        Self { converted, categorical, indexes, token_indexes }
    }

    /// As [`Table::encode_for`].
    ///
    /// # Errors
    /// As [`Table::encode_for`].
    pub fn table(
        &self,
        schema: &Schema,
        table: &Table,
        by_position: Option<&[Seen]>,
    ) -> Result<(Encoded, Warnings)> {
        let matching = by_position.map_or(Matching::Names, Matching::Positions);
        Encoded::new(&crate::numerals::with_floats(table, schema), schema, self, matching)
    }

    /// Whether the numbers of a matrix are encoded as themselves.
    pub fn keeps_numbers(&self) -> bool {
        self.converted.is_empty()
    }

    /// Whether each of these names of columns could be taken for a feature. The others are never read.
    pub fn would_read(schema: &Schema, header: &[&str]) -> Vec<bool> {
        let features: Vec<_> = schema.fields.iter().map(|field| field.name.as_str()).collect();
        let mut is_read = vec![false; header.len()];
        for found in names::candidates(header, &features, &[]) {
            found.iter().for_each(|&position| is_read[position] = true);
        }
        is_read
    }

    /// The schema's texts, each with its position, its vocabulary and the index of that.
    pub(super) fn texts<'a>(
        &'a self,
        schema: &'a Schema,
    ) -> impl Iterator<Item = (usize, &'a Vocabulary, &'a TokenIndex)> {
        // Without any, no field is looked at.
        let texts = self.token_indexes.iter().zip(schema.texts());
        texts.map(|(index, (feature, vocabulary, _))| (feature, vocabulary, index))
    }

    /// The index of a categorical feature.
    pub(crate) fn index(&self, feature: usize) -> &CategoryIndex {
        let found = self.categorical.binary_search(&feature);
        &self.indexes[found.expect("the encoder is given the schema that it was made for")]
    }
}
