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
        self.visit(values, |position, value| out[position] = value);
    }

    /// Calls `visit` with each position and its row. It suits a `visit` that stores by row.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        match *self {
            Self::Run { first, len } => {
                (0..len).for_each(|position| visit(position, first + position))
            }
            Self::List(rows) => read_ahead(rows, |row| row as usize, visit),
        }
    }

    /// Calls `visit` with each position and its row's entry of `table`.
    #[inline(always)]
    pub(crate) fn visit<T: Copy>(&self, table: &[T], mut visit: impl FnMut(usize, T)) {
        match *self {
            Self::Run { first, len } => {
                read_ahead(&table[first..first + len], |entry| entry, visit)
            }
            Self::List(rows) => {
                rows.iter().take(ROWS_AHEAD).for_each(|&row| prefetch(table, row as usize));
                read_ahead(
                    rows,
                    #[inline(always)]
                    |row| table[row as usize],
                    #[inline(always)]
                    |position, entry| {
                        if let Some(&ahead) = rows.get(position + ROWS_AHEAD) {
                            prefetch(table, ahead as usize);
                        }
                        visit(position, entry);
                    },
                );
            }
        }
    }
}

/// Calls `visit` with each position and what `load` makes of its item, loading two items early.
///
/// Many virtual machines turn off speculative store bypass, and a load then waits for the address of
/// every earlier store. If each visit stores to a place that it has only just loaded, the visits run
/// one after the other, at half the speed.
#[inline(always)]
pub(crate) fn read_ahead<I: Copy, T: Copy>(
    items: &[I],
    load: impl Fn(I) -> T,
    mut visit: impl FnMut(usize, T),
) {
    let mut position = 0;
    if let [first, second, rest @ ..] = items {
        let (mut now, mut next) = (load(*first), load(*second));
        for &item in rest {
            let later = load(item);
            visit(position, now);
            (now, next, position) = (next, later, position + 1);
        }
    }
    for &item in &items[position..] {
        visit(position, load(item));
        position += 1;
    }
}
