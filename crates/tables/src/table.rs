//! Named columns of equal length.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::BooleanBuffer;
use ghist::{Features, Field, Schema, Seen};
use messages::{Opt, message};
use rayon::prelude::*;

#[cfg(feature = "files")]
use crate::Reader;
use crate::arrays;
use crate::column::{hash, in_order};
use crate::encode::sparse::Sparse;
use crate::error::quote;
use crate::frame::TableBuilder;
use crate::matrix::{BorrowedMatrix, Matrix};
use crate::origin::{FileInfo, Origin, Places};
use crate::{Census, Column, Columns, Encoded, Error, Format, InferOptions, Location};
use crate::{ReadOptions, Result, Warnings, limits, names};

/// The rows of a file, or one batch of them. Values are checked only when their column is used.
///
/// A libsvm file has the columns [`Table::LABEL`], [`Table::WEIGHT`] and [`Table::QID`] beside its
/// sparse features.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) origin: Origin,
    pub(crate) columns: Vec<Column>,
    pub(crate) sparse: Option<Sparse>,
    pub(crate) matrix: Option<BorrowedMatrix>,
    pub(crate) warnings: Warnings,
}

impl Table {
    /// The column that holds the first value of each libsvm line.
    pub const LABEL: &str = "label";
    /// The column that holds a libsvm file's query ids, if it has any.
    pub const QID: &str = "qid";
    /// The column that holds the weights of a libsvm file whose lines start with `label:weight`.
    pub const WEIGHT: &str = "weight";

    /// Reads a whole file or folder, or standard input if `path` is `-`.
    ///
    /// # Errors
    /// As [`Reader::open`] and [`Reader::read_all`].
    #[cfg(feature = "files")]
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Reader::open(path, options)?.read_all()
    }

    /// Takes Arrow data without copying it. `name` stands for it in messages.
    ///
    /// # Errors
    /// If there is no batch, the batches have different columns, or a dropped column is absent.
    pub fn from_arrow(name: &str, batches: &[RecordBatch], options: &ReadOptions) -> Result<Self> {
        let Some(first) = batches.first() else {
            return Err(Error::file(name, "there are no record batches"));
        };
        let columns = |batch: &RecordBatch| -> Vec<_> {
            let fields = batch.schema_ref().fields().iter();
            fields.map(|field| (field.name().clone(), field.data_type().clone())).collect()
        };
        let expected = columns(first);
        if let Some(odd) = batches.iter().position(|batch| columns(batch) != expected) {
            let message = format!("record batch {} has other columns than the first", odd + 1);
            return Err(Error::file(name, message));
        }
        let mut source = FileInfo::new(name, None, options);
        source.describe(first.schema_ref());
        let frame = TableBuilder::new(source)?;
        let chunks = |&i: &usize| batches.iter().map(|batch| batch.column(i).clone()).collect();
        let places = Places::consecutive(1, batches.iter().map(RecordBatch::num_rows).sum());
        frame.table(frame.chosen.iter().map(chunks).collect(), places, Warnings::default())
    }

    /// Takes named columns, each in Arrow chunks of its own, without copying them.
    ///
    /// With a `matrix`, that is the features: they are matched by position, and called `f0`, `f1` and
    /// so on. The columns then serve only as labels, weights and the like.
    ///
    /// # Errors
    /// If the lengths differ, a column's chunks are absent or of several types, or the options call
    /// a number missing, which a matrix cannot heed.
    pub fn from_columns(
        name: &str,
        columns: Vec<(String, Vec<ArrayRef>)>,
        matrix: Option<Arc<dyn Matrix>>,
        options: &ReadOptions,
    ) -> Result<Self> {
        matrix.iter().try_for_each(|matrix| Self::check_width(name, &matrix.features()))?;
        let source = FileInfo::new(name, None, options);
        if matrix.is_some() && source.missing.has_numbers() {
            return Err(Error::InvalidOption(message!(
                "{name}: {} does not apply to a matrix; put NaN in place of those values",
                Opt::Missing
            )));
        }
        let mut rows = matrix.as_ref().map(|matrix| matrix.features().rows());
        for (column, chunks) in &columns {
            let found = chunks.iter().map(|chunk| chunk.len()).sum();
            let (rows, column) = (*rows.get_or_insert(found), quote(column));
            if found != rows {
                return Err(Error::file(
                    name,
                    format!("{column} has {found} values for {rows} rows"),
                ));
            }
            if chunks.chunk_by(|a, b| a.data_type() == b.data_type()).count() != 1 {
                return Err(Error::file(name, format!("{column} needs chunks of one type")));
            }
        }
        let (header, chunks): (_, Vec<_>) = columns.into_iter().unzip();
        let frame = TableBuilder::new(FileInfo { header, ..source })?;
        let chunks = frame.chosen.iter().map(|&i| chunks[i].clone()).collect();
        let places = Places::consecutive(1, rows.unwrap_or(0));
        let table = frame.table(chunks, places, Warnings::default())?;
        Ok(Self { matrix: matrix.map(BorrowedMatrix::new), ..table })
    }

    /// Refuses a matrix with more features than a file of its kind could have.
    pub fn check_width(name: &str, matrix: &Features<'_>) -> Result<()> {
        let is_dense = matrix.columns().is_some();
        let limit = if is_dense { limits::COLUMNS } else { limits::SPARSE_INDEX as usize + 1 };
        match matrix.width() {
            width if width > limit => {
                Err(Error::file(name, format!("there are {width} features; the limit is {limit}")))
            }
            _ => Ok(()),
        }
    }

    /// Adds the columns of a table with as many rows. They keep their own options.
    ///
    /// # Errors
    /// If the numbers of rows differ.
    pub fn beside(mut self, other: Self) -> Result<Self> {
        if let Some(column) = other.columns.first().filter(|_| other.rows() != self.rows()) {
            let (column, found, rows) = (quote(column.name()), other.rows(), self.rows());
            let message = format!("{column} has {found} values for {rows} rows");
            return Err(Error::file(self.name(), message));
        }
        self.columns.extend(other.columns);
        Ok(self)
    }

    /// What stands for the file, folder or data in messages.
    pub fn name(&self) -> &str {
        &self.origin.source.name
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.origin.places.rows()
    }

    /// The kind of file that the table came from, or `None` for Arrow data.
    pub fn format(&self) -> Option<Format> {
        self.origin.source.format
    }

    /// The columns that were read, in the file's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name, or else the only one that differs in letter case and padding.
    ///
    /// # Errors
    /// If there is no such column, or more than one.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.positions(&[name])?[0]])
    }

    /// What was skipped while reading.
    pub fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    /// Where a row is in the file, for an error about it.
    pub fn locate(&self, row: usize) -> Location {
        self.origin.locate(Some(row), None)
    }

    /// A copy of the rows marked in `keep`. They keep their locations; the others leave no trace.
    ///
    /// # Errors
    /// If `keep` does not have one mark per row.
    pub fn filter(&self, keep: &[bool]) -> Result<Self> {
        if keep.len() != self.rows() {
            let message = format!("{} marks cannot choose among {} rows", keep.len(), self.rows());
            return Err(Error::file(&self.origin.source.name, message));
        }
        let mut places = Places::default();
        let kept = (0..keep.len()).filter(|&row| keep[row]);
        kept.filter_map(|row| self.origin.places.get(row)).for_each(|place| places.push(place));
        let origin = Origin { places: Arc::new(places), ..self.origin.clone() };

        let mask = BooleanBuffer::from(keep);
        let columns = in_order(self.columns.par_iter().map(|column| {
            let mut first = 0;
            let chunks = column.chunks.iter().map(|chunk| {
                first += chunk.len();
                arrays::filter(chunk, &mask.slice(first - chunk.len(), chunk.len()))
                    .map_err(|error| column.error(error.to_string()))
            });
            let chunks = chunks.collect::<Result<_>>()?;
            let origin = Origin { places: origin.places.clone(), ..column.origin.clone() };
            Ok(Column { chunks, origin, ..column.clone() })
        }))?;
        let sparse = self.sparse.as_ref().map(|sparse| sparse.filter(keep));
        let matrix = self.matrix.as_ref().map(|matrix| matrix.filter(keep));
        Ok(Self { origin, columns, sparse, matrix, warnings: self.warnings.clone() })
    }

    /// These rows and then those of `next`, a later batch of the same [`Reader`].
    ///
    /// # Errors
    /// If it is not.
    pub fn followed_by(self, mut next: Self) -> Result<Self> {
        let is_same = Arc::ptr_eq(&self.origin.source, &next.origin.source);
        if !is_same || self.matrix.is_some() || self.columns.len() != next.columns.len() {
            return Err(Error::file(&next.origin.source.name, "its batches cannot be joined"));
        }
        let mut places = Places::clone(&self.origin.places);
        (0..next.rows()).filter_map(|row| next.origin.places.get(row)).for_each(|n| places.push(n));
        next.origin.places = Arc::new(places);
        for (column, earlier) in next.columns.iter_mut().zip(self.columns) {
            column.chunks.splice(..0, earlier.chunks);
            column.origin = next.origin.clone();
        }
        next.sparse = self.sparse.zip(next.sparse).map(|(ours, theirs)| ours.followed_by(theirs));
        Ok(next)
    }

    /// The number of values in the table, its columns and its sparse or borrowed features.
    pub fn values(&self) -> usize {
        let sparse = self.sparse.as_ref().map_or(0, |sparse| sparse.values.len());
        let borrowed = self.matrix.as_ref().map_or(0, |matrix| matrix.features().stored_values());
        self.rows() * self.columns.len() + sparse + borrowed
    }

    /// The memory that the columns and the sparse features take.
    pub fn bytes(&self) -> usize {
        let entries = self.sparse.as_ref().map_or(0, |sparse| sparse.values.len());
        let chunks = self.columns.iter().flat_map(|column| &column.chunks);
        let sizes = chunks.map(|chunk| chunk.to_data().get_slice_memory_size().unwrap_or(0));
        sizes.sum::<usize>() + entries * (size_of::<u32>() + size_of::<f64>())
    }

    /// Chooses each feature's kind and categories, whatever the order of the rows. For data in
    /// several tables, take the same two steps with [`Census`] and [`Levels`](crate::Levels).
    ///
    /// # Errors
    /// As [`Census::of`]. A stray value in a column of numbers is reported by [`Table::encode`].
    pub fn infer(&self, options: &InferOptions) -> Result<(Schema, Warnings)> {
        Ok(Census::of(self, options)?.levels(self)?.schema())
    }

    /// The numbers for the features of `schema`. Columns are matched by name and categories by value.
    ///
    /// # Errors
    /// If a column is absent or repeated, or a value does not fit its feature's kind.
    pub fn encode(&self, schema: &Schema) -> Result<(Encoded, Warnings)> {
        self.encode_for(schema, None)
    }

    /// As [`Table::encode`]. A schema that did not come from a libsvm file meets one `by_position`, so
    /// that `f0` need not be index 0: an array's first column has that name too, and scikit-learn loads
    /// a one-based file's index 1 into it. What training saw of each feature may tell the base.
    ///
    /// # Errors
    /// As [`Table::encode`], and if nothing shows the base of a libsvm file.
    pub fn encode_for(
        &self,
        schema: &Schema,
        by_position: Option<&[Seen]>,
    ) -> Result<(Encoded, Warnings)> {
        crate::Encoder::new(schema).table(schema, self, by_position)
    }

    /// For each row, a hash of its value in a categorical feature, or 0 if that is missing. `codes` are
    /// the rows' own, as [`Table::encode`] gave them. Unlike those, a hash does not depend on which other
    /// categories there are.
    ///
    /// # Errors
    /// If the table lacks the feature.
    pub fn category_hashes(&self, field: &Field, codes: &[f64]) -> Result<Vec<u64>> {
        let labels = field.kind.categories().into_iter();
        let labels = labels.flat_map(|all| (0..all.len()).filter_map(|code| all.label(code)));
        let known: Vec<_> = labels.map(|label| hash(&label)).collect();
        let unknown = match &self.matrix {
            _ if !codes.contains(&Encoded::UNKNOWN) => Vec::new(),
            Some(matrix) => matrix.named(&self.origin, &field.name)?.label_hashes()?,
            None => self.column(&field.name)?.label_hashes()?,
        };
        let of_row = |(row, &code): (usize, &f64)| match code {
            Encoded::UNKNOWN => unknown.get(row),
            _ => known.get(code as usize).filter(|_| !code.is_nan()),
        };
        Ok(codes.iter().enumerate().map(|it| of_row(it).copied().unwrap_or(0)).collect())
    }

    /// The position of the one column that each name means. Different names get different columns.
    pub(crate) fn positions(&self, wanted: &[&str]) -> Result<Vec<usize>> {
        let source = &self.origin.source;
        let header: Vec<_> = self.columns.iter().map(Column::name).collect();
        let claimed = match &source.options.columns {
            Columns::Only(names) => names::strs(names),
            _ => Vec::new(),
        };
        let found = names::candidates(&header, wanted, &claimed);
        let (mut taken_by, mut absent) = (vec![None; header.len()], Vec::new());
        for (&name, found) in wanted.iter().zip(&found) {
            match found[..] {
                [] => absent.push(name),
                [one] => match taken_by[one].replace(name) {
                    Some(other) if other != name => {
                        let (name, other) = (quote(name), quote(other));
                        let message = format!("it cannot stand for both {other} and {name}");
                        return Err(self.columns[one].error(message));
                    }
                    _ => {}
                },
                _ => {
                    let found = found.iter().map(|&i| header[i]).collect();
                    return Err(names::ambiguous(source, name, found));
                }
            }
        }
        if !absent.is_empty() {
            return Err(names::absent(source, &absent));
        }
        Ok(found.iter().map(|found| found[0]).collect())
    }
}
