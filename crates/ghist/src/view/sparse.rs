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

    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> Option<f64> {
        let entries = self.entries(row);
        let found = self.indices[entries.clone()].binary_search(&column.try_into().ok()?).ok()?;
        Some(self.values.value(entries.start + found))
    }

    #[inline]
    pub(super) fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }
}

/// An owned sparse matrix, for data that is assembled row by row.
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
