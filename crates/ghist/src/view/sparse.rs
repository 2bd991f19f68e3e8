//! Compressed sparse rows, checked once so that readers can trust them.

use std::ops::Range;

use super::{Column, Element, ViewError};

/// A borrowed matrix in compressed sparse row (CSR) form.
#[derive(Clone, Copy, Debug)]
pub struct Csr<'a> {
    offsets: &'a [usize],
    pub(super) indices: &'a [u32],
    pub(super) values: Column<'a>,
    pub(super) width: usize,
}

impl<'a> Csr<'a> {
    /// Row `r` holds the entries `offsets[r]..offsets[r + 1]` of `indices` and `values`.
    ///
    /// # Errors
    /// If the offsets do not cover the entries in order, or a row's indices do not rise strictly and
    /// stay below `width`.
    pub fn new<T: Element>(
        offsets: &'a [usize],
        indices: &'a [u32],
        values: &'a [T],
        width: usize,
    ) -> Result<Self, ViewError> {
        check_offsets(offsets, indices.len(), values.len())?;
        let csr = Self { offsets, indices, values: Column::new(values), width };
        for row in 0..csr.rows() {
            let indices = &indices[csr.entries(row)];
            if let Some(pair) = indices.windows(2).find(|pair| pair[0] >= pair[1]) {
                return Err(ViewError::IndexOrder { row, index: pair[1] });
            }
            if let Some(&index) = indices.last().filter(|&&index| index as usize >= width) {
                return Err(ViewError::IndexRange { index, limit: width });
            }
        }
        if let Some(entry) = csr.values.first_inexact() {
            let row = offsets.partition_point(|&offset| offset <= entry) - 1;
            return Err(ViewError::Inexact { row, feature: indices[entry] as usize });
        }
        Ok(csr)
    }

    pub(super) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }
}

/// An owned sparse matrix, for data that does not arrive as CSR.
#[derive(Clone, Debug, PartialEq)]
pub struct CsrBuf {
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
    width: usize,
}

impl CsrBuf {
    /// Takes over the parts that [`Csr::new`] would borrow.
    ///
    /// # Errors
    /// As [`Csr::new`].
    pub fn new(
        offsets: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
        width: usize,
    ) -> Result<Self, ViewError> {
        Csr::new(&offsets, &indices, &values, width)?;
        Ok(Self { offsets, indices, values, width })
    }

    /// Transposes compressed sparse columns (CSC): column `c` holds the entries
    /// `offsets[c]..offsets[c + 1]`, whose row numbers may come in any order.
    ///
    /// # Errors
    /// If the offsets do not cover the entries in order, or a row number repeats within a column or
    /// is not below `rows`.
    pub fn from_csc<T: Element>(
        offsets: &[usize],
        row_numbers: &[u32],
        values: &[T],
        rows: usize,
    ) -> Result<Self, ViewError> {
        check_offsets(offsets, row_numbers.len(), values.len())?;
        if let Some(&index) = row_numbers.iter().find(|&&row| row as usize >= rows) {
            return Err(ViewError::IndexRange { index, limit: rows });
        }
        let source = Column::new(values);
        if let Some(entry) = source.first_inexact() {
            let feature = offsets.partition_point(|&offset| offset <= entry) - 1;
            return Err(ViewError::Inexact { row: row_numbers[entry] as usize, feature });
        }
        let mut starts = vec![0; rows + 1];
        row_numbers.iter().for_each(|&row| starts[row as usize + 1] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);

        let mut next = starts.clone();
        let (mut indices, mut by_row) = (vec![0; values.len()], vec![0.0; values.len()]);
        for (column, bounds) in offsets.windows(2).enumerate() {
            for entry in bounds[0]..bounds[1] {
                let slot = &mut next[row_numbers[entry] as usize];
                (indices[*slot], by_row[*slot]) = (column as u32, source.get(entry));
                *slot += 1;
            }
        }
        Self::new(starts, indices, by_row, offsets.len() - 1)
    }

    /// Borrows the matrix.
    pub fn view(&self) -> Csr<'_> {
        let Self { offsets, indices, values, width } = self;
        Csr { offsets, indices, values: Column::new(values), width: *width }
    }
}

fn check_offsets(offsets: &[usize], indices: usize, values: usize) -> Result<(), ViewError> {
    let covers = offsets.first() == Some(&0) && offsets.last() == Some(&indices);
    if covers && offsets.is_sorted() && indices == values {
        Ok(())
    } else {
        Err(ViewError::Offsets { indices, values })
    }
}
