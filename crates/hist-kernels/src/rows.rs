//! The rows of a node.

use std::ops::Range;

/// Some rows of a bin index.
#[derive(Clone, Copy, Debug)]
pub enum RowSet<'a> {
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

impl RowSet<'_> {
    /// The first `len` rows.
    pub fn all(len: usize) -> Self {
        Self::Run { first: 0, len }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Run { len, .. } => *len,
            Self::List(rows) => rows.len(),
        }
    }

    /// Whether there are none.
    #[inline]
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
    #[inline]
    pub fn part(&self, positions: Range<usize>) -> Self {
        let end = positions.end.min(self.len());
        let start = positions.start.min(end);
        match *self {
            Self::Run { first, .. } => Self::Run { first: first + start, len: end - start },
            Self::List(rows) => Self::List(&rows[start..end]),
        }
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
}

/// Some positions within several [`RowSet`]s that follow each other.
#[derive(Clone, Copy, Debug)]
pub struct RowSpan<'a> {
    pieces: &'a [RowSet<'a>],
    /// The rows of the first piece that lie before the span.
    skipped: usize,
    len: usize,
}

impl<'a> RowSpan<'a> {
    pub fn new(pieces: &'a [RowSet<'a>]) -> Self {
        Self { pieces, skipped: 0, len: pieces.iter().map(RowSet::len).sum() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Removes and returns the first `len` rows, or as many as there are.
    #[inline]
    pub fn split_off(&mut self, len: usize) -> Self {
        let front = Self { len: len.min(self.len), ..*self };
        (self.skipped, self.len) = (self.skipped + front.len, self.len - front.len);
        while let [first, rest @ ..] = self.pieces
            && first.len() <= self.skipped
        {
            (self.pieces, self.skipped) = (rest, self.skipped - first.len());
        }
        front
    }

    #[inline]
    pub fn pieces(self) -> impl Iterator<Item = RowSet<'a>> {
        let (mut skipped, mut left) = (self.skipped, self.len);
        self.pieces.iter().map_while(move |piece| {
            let first = std::mem::take(&mut skipped);
            let part = (left > 0).then(|| piece.part(first..first + left))?;
            left -= part.len();
            Some(part)
        })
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
