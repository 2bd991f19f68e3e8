//! The rows of a node.

use std::ops::Range;

use crate::prefetch::{ROWS_AHEAD, prefetch};

/// Some rows of a bin index.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// Consecutive rows, which are read as a stream.
    Run {
        /// The first row.
        first: usize,
        /// The number of rows.
        len: usize,
    },
    /// Any rows. Ascending order is fastest.
    List(&'a [u32]),
}

impl Rows<'_> {
    /// The first `len` rows.
    pub fn all(len: usize) -> Self {
        Self::Run { first: 0, len }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Run { len, .. } => *len,
            Self::List(rows) => rows.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row at a position.
    #[inline(always)]
    pub fn get(&self, position: usize) -> usize {
        match *self {
            Self::Run { first, .. } => first + position,
            Self::List(rows) => rows[position] as usize,
        }
    }

    /// The rows at some positions, cut short at the end.
    #[must_use]
    pub fn part(&self, positions: Range<usize>) -> Self {
        let end = positions.end.min(self.len());
        let start = positions.start.min(end);
        match *self {
            Self::Run { first, .. } => Self::Run { first: first + start, len: end - start },
            Self::List(rows) => Self::List(&rows[start..end]),
        }
    }

    /// Copies each row's value to its position, so that all of a node's sweeps read them as a stream.
    ///
    /// # Panics
    /// If a row is out of range, or `out` does not have one place per row.
    pub fn gather<V: Copy>(&self, values: &[V], out: &mut [V]) {
        assert_eq!(out.len(), self.len(), "one place per row");
        self.visit(values, out.iter_mut(), |value, out| *out = value);
    }

    /// Calls `visit` with each row's entry of `table` and the next of `items`.
    #[inline(always)]
    pub(crate) fn visit<T: Copy, I: Iterator>(
        &self,
        table: &[T],
        items: I,
        mut visit: impl FnMut(T, I::Item),
    ) {
        match *self {
            Self::Run { first, len } => {
                for (&entry, item) in table[first..first + len].iter().zip(items) {
                    visit(entry, item);
                }
            }
            Self::List(rows) => {
                for (i, (&row, item)) in rows.iter().zip(items).enumerate() {
                    if let Some(&ahead) = rows.get(i + ROWS_AHEAD) {
                        prefetch(table, ahead as usize);
                    }
                    visit(table[row as usize], item);
                }
            }
        }
    }
}
