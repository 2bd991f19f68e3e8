//! Borrowed views of the caller's numbers. Every value is read as `f64`, and NaN is missing.

mod column;
mod sparse;

use std::sync::Arc;

pub use column::{Column, Element};
pub use sparse::{Csr, CsrBuf};

/// Why some slices do not form a table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ViewError {
    #[error("{values} values do not divide into rows of {width}")]
    Shape { values: usize, width: usize },
    #[error("{values} values are too few for {rows} rows that lie {stride} apart")]
    Stride { values: usize, stride: usize, rows: usize },
    #[error("a validity bitmap of {bytes} bytes is too short for {rows} rows from bit {offset} on")]
    Validity { bytes: usize, offset: usize, rows: usize },
    #[error("feature {feature} has {found} rows, but the features before it have {expected}")]
    Length { feature: usize, found: usize, expected: usize },
    #[error("{rows} rows are more than the limit of {} in one view", u32::MAX)]
    TooManyRows { rows: usize },
    #[error(
        "the integer in row {row} of feature {feature} would be rounded as a 64-bit float; \
         subtract a base from the column, or convert it to floats to accept the rounding"
    )]
    Inexact { row: usize, feature: usize },
    #[error(
        "sparse offsets must rise from 0 to the number of entries ({indices} indices, {values} values)"
    )]
    Offsets { indices: usize, values: usize },
    #[error("sparse index {index} in row {row} is repeated or out of order")]
    IndexOrder { row: usize, index: u32 },
    #[error("index {index} is not below {limit}")]
    IndexRange { index: u32, limit: usize },
}

/// A table of features: dense columns, then the columns of an optional sparse matrix.
///
/// ```
/// let features = ghist::Features::row_major(&[1.0f32, 10.0, 2.0, 20.0], 2)?;
/// let mut second = [0.0; 2];
/// features.read(1, 0, &mut second);
/// assert_eq!(second, [10.0, 20.0]);
/// # Ok::<(), ghist::ViewError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Features<'a> {
    rows: usize,
    dense: Vec<Column<'a>>,
    sparse: Option<Csr<'a>>,
    /// The source row behind each row, when the view is a selection.
    selection: Option<Arc<[u32]>>,
}

impl<'a> Features<'a> {
    /// A view of rows of `width` values that follow each other.
    ///
    /// # Errors
    /// If the values do not form whole rows, and as [`Features::new`].
    pub fn row_major<T: Element>(values: &'a [T], width: usize) -> Result<Self, ViewError> {
        let rows = whole_rows(values.len(), width)?;
        let column = |i| Column::strided(values.get(i..).unwrap_or_default(), width, rows);
        Self::new(rows, (0..width).map(column).collect::<Result<_, _>>()?, None)
    }

    /// A view of `width` columns that follow each other.
    ///
    /// # Errors
    /// As [`Features::row_major`].
    pub fn column_major<T: Element>(values: &'a [T], width: usize) -> Result<Self, ViewError> {
        let rows = whole_rows(values.len(), width)?;
        Self::new(
            rows,
            (0..width).map(|i| Column::new(&values[i * rows..][..rows])).collect(),
            None,
        )
    }

    /// A view of a sparse matrix alone.
    ///
    /// # Errors
    /// As [`Features::new`].
    pub fn sparse(matrix: Csr<'a>) -> Result<Self, ViewError> {
        Self::new(matrix.rows(), Vec::new(), Some(matrix))
    }

    /// A view of separate columns, of any mix of types, followed by those of `sparse`.
    ///
    /// # Errors
    /// If a part does not have `rows` rows, they do not fit `u32` row numbers, or a 64-bit integer
    /// has no exact `f64`.
    pub fn new(
        rows: usize,
        dense: Vec<Column<'a>>,
        sparse: Option<Csr<'a>>,
    ) -> Result<Self, ViewError> {
        if u32::try_from(rows).is_err() {
            return Err(ViewError::TooManyRows { rows });
        }
        let lengths = dense.iter().map(Column::len).chain(sparse.iter().map(Csr::rows));
        if let Some((feature, found)) = lengths.enumerate().find(|&(_, len)| len != rows) {
            return Err(ViewError::Length { feature, found, expected: rows });
        }
        for (feature, column) in dense.iter().enumerate() {
            if let Some(row) = column.first_inexact() {
                return Err(ViewError::Inexact { row, feature });
            }
        }
        Ok(Self { rows, dense, sparse, selection: None })
    }

    /// A view of the given rows, in that order. No values are copied.
    ///
    /// # Errors
    /// If a row number is out of range.
    pub fn select(&self, rows: &[u32]) -> Result<Self, ViewError> {
        if let Some(&index) = rows.iter().find(|&&row| row as usize >= self.rows) {
            return Err(ViewError::IndexRange { index, limit: self.rows });
        }
        let selection = rows.iter().map(|&row| self.source_row(row as usize) as u32).collect();
        Ok(Self { rows: rows.len(), selection: Some(selection), ..self.clone() })
    }

    /// The view that the rows were [selected](Features::select) from, or else this one.
    #[must_use]
    pub fn unselected(&self) -> Self {
        let rows = self.dense.first().map(Column::len).or(self.sparse.as_ref().map(Csr::rows));
        Self { rows: rows.unwrap_or(self.rows), selection: None, ..self.clone() }
    }

    /// This view with more dense columns, each with a value for every [unselected](Features::unselected) row.
    ///
    /// # Errors
    /// As [`Features::new`].
    pub fn widened(&self, more: impl IntoIterator<Item = Column<'a>>) -> Result<Self, ViewError> {
        let dense = self.dense.iter().copied().chain(more).collect();
        let all = Self::new(self.unselected().rows, dense, self.sparse)?;
        Ok(Self { rows: self.rows, selection: self.selection.clone(), ..all })
    }

    /// This view with another sparse matrix, which has every [unselected](Features::unselected) row.
    ///
    /// # Errors
    /// As [`Features::new`].
    pub fn with_sparse(&self, sparse: Csr<'a>) -> Result<Self, ViewError> {
        let all = Self::new(self.unselected().rows, self.dense.clone(), Some(sparse))?;
        Ok(Self { rows: self.rows, selection: self.selection.clone(), ..all })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of features, dense and sparse.
    #[inline]
    pub fn width(&self) -> usize {
        self.dense.len() + self.sparse.map_or(0, |sparse| sparse.width)
    }

    /// The number of dense features, which come first.
    pub fn dense_width(&self) -> usize {
        self.dense.len()
    }

    /// The columns behind a view that is dense throughout and no selection.
    pub fn columns(&self) -> Option<&[Column<'a>]> {
        (self.sparse.is_none() && self.selection.is_none()).then_some(&self.dense)
    }

    /// Fills `out` with a dense feature's values from row `first` on.
    ///
    /// # Panics
    /// If the feature is not dense or the rows are out of range.
    pub fn read(&self, feature: usize, first: usize, out: &mut [f64]) {
        let (column, rows) = (&self.dense[feature], first..first + out.len());
        assert!(rows.end <= self.rows, "the rows are in range");
        match &self.selection {
            None => column.gather(rows, out),
            Some(source) => column.gather(source[rows].iter().map(|&row| row as usize), out),
        }
    }

    /// One value, or `None` where a sparse row stores none. [`Features::read`] is faster for many.
    ///
    /// # Panics
    /// If the row or the feature is out of range.
    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> Option<f64> {
        assert!(row < self.rows && feature < self.width(), "the row and the feature are in range");
        let row = self.source_row(row);
        match self.dense.get(feature) {
            Some(column) if column.is_null(row) => Some(f64::NAN),
            Some(column) => Some(column.value(row)),
            None => self.sparse.as_ref()?.get(row, feature - self.dense.len()),
        }
    }

    /// The entries that a row stores for the sparse features, as (feature, value) in feature order.
    ///
    /// # Panics
    /// If the row is out of range.
    #[inline]
    pub fn stored(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let (row, first) = (self.source_row(row), self.dense.len());
        self.sparse.iter().flat_map(move |sparse| {
            let entry =
                move |i: usize| (first + sparse.indices[i] as usize, sparse.values.value(i));
            sparse.entries(row).map(entry)
        })
    }

    /// The number of values behind the view: every dense one, and the stored sparse ones.
    pub fn stored_values(&self) -> usize {
        self.rows * self.dense.len() + self.sparse.map_or(0, |sparse| sparse.indices.len())
    }

    #[inline]
    fn source_row(&self, row: usize) -> usize {
        self.selection.as_ref().map_or(row, |source| source[row] as usize)
    }
}

fn whole_rows(values: usize, width: usize) -> Result<usize, ViewError> {
    match values.checked_rem(width) {
        Some(0) => Ok(values / width),
        _ => Err(ViewError::Shape { values, width }),
    }
}
