//! Applies a rule to rows without branching, giving one flag per row.

use exact::{SimdLevel, vectorised};
use ghist::{BinIndex, ColumnBins};
use hist_kernels::RowSet;

use crate::{LeftBins, Rule};

/// A rule, bound to its column and ready to be asked of many rows.
pub(crate) struct Predicate<'a> {
    column: ColumnBins<'a>,
    left: BinTest,
}

enum BinTest {
    /// The bins `first..=first + span`. The missing bin is 0, so it joins by `first` alone.
    Run { first: u16, span: u16 },
    /// Per bin, whether it goes left.
    Table(Vec<bool>),
}

impl<'a> Predicate<'a> {
    /// # Panics
    /// If the rule's feature has no place in the index.
    pub fn new(index: &'a BinIndex, rule: &Rule) -> Self {
        let column = index.column(rule.feature).expect("a split feature has a column");
        let left = match &rule.left_bins {
            &LeftBins::UpTo { bin, missing_left } => {
                let first = u16::from(!missing_left);
                BinTest::Run { first, span: bin - first }
            }
            LeftBins::Among(bins) => {
                let mut table =
                    vec![false; index.layout().lane(rule.feature).map_or(0, |l| l.bins)];
                bins.iter().for_each(|&bin| table[usize::from(bin)] = true);
                BinTest::Table(table)
            }
        };
        Self { column, left }
    }

    /// Sets a row's flag to 1 if it goes left, and else to 0. The rows must ascend.
    pub fn flag(&self, level: SimdLevel, rows: RowSet<'_>, flags: &mut [u8]) {
        match (&self.left, self.column, rows) {
            // Fetching the bins first leaves a comparison that vectorises.
            (&BinTest::Run { first, span }, ColumnBins::Bytes(bins), RowSet::List(rows)) => {
                look_up(rows, flags, |row| bins[row]);
                let left = move |bin: u8| u8::from(bin.wrapping_sub(first as u8) <= span as u8);
                vectorised!(level, flags.iter_mut().for_each(move |bin| *bin = left(*bin)));
            }
            (&BinTest::Run { first, span }, ..) => {
                self.flag_by(level, rows, flags, move |bin| bin.wrapping_sub(first) <= span);
            }
            (BinTest::Table(table), ..) => {
                let table = &table[..];
                self.flag_by(level, rows, flags, move |bin| table[usize::from(bin)]);
            }
        }
    }

    fn flag_by(
        &self,
        level: SimdLevel,
        rows: RowSet<'_>,
        flags: &mut [u8],
        left: impl Fn(u16) -> bool,
    ) {
        match self.column {
            ColumnBins::Bytes(bins) => {
                flag_dense(level, bins, rows, flags, move |b| left(b.into()))
            }
            ColumnBins::Words(bins) => flag_dense(level, bins, rows, flags, left),
            ColumnBins::Sparse { rows: stored, bins, absent_bin } => {
                flags.fill(left(absent_bin).into());
                for_each_common(rows, stored, |at, entry| flags[at] = left(bins[entry]).into());
            }
        }
    }
}

/// Flags the rows whose entry in `column` passes `test`.
pub(super) fn flag_dense<T: Copy>(
    level: SimdLevel,
    column: &[T],
    rows: RowSet<'_>,
    flags: &mut [u8],
    test: impl Fn(T) -> bool,
) {
    match rows {
        RowSet::Run { first, len } => {
            let pairs = flags.iter_mut().zip(&column[first..first + len]);
            vectorised!(level, pairs.for_each(move |(flag, &entry)| *flag = test(entry).into()));
        }
        RowSet::List(rows) => look_up(rows, flags, |row| test(column[row]).into()),
    }
}

/// Writes a byte for each row, eight to a turn of the loop.
#[inline(always)]
fn look_up(rows: &[u32], out: &mut [u8], byte: impl Fn(usize) -> u8) {
    let ((groups, rest), out) = (rows.as_chunks::<8>(), out[..rows.len()].as_chunks_mut::<8>());
    for (out, rows) in out.0.iter_mut().zip(groups) {
        *out = std::array::from_fn(|i| byte(rows[i] as usize));
    }
    out.1.iter_mut().zip(rest).for_each(|(out, &row)| *out = byte(row as usize));
}

/// Calls `visit` with both positions of every row that two ascending lists share, in time that
/// follows the shorter list.
fn for_each_common(rows: RowSet<'_>, stored: &[u32], mut visit: impl FnMut(usize, usize)) {
    if rows.is_empty() {
        return;
    }
    let (first, last) = (rows.get(0), rows.get(rows.len() - 1));
    let entries = stored.partition_point(|&row| (row as usize) < first)
        ..stored.partition_point(|&row| row as usize <= last);
    match rows {
        RowSet::Run { .. } => {
            entries.for_each(|entry| visit(stored[entry] as usize - first, entry))
        }
        RowSet::List(rows) => {
            let (offset, stored) = (entries.start, &stored[entries]);
            if rows.len() < stored.len() {
                gallop(rows, stored, |position, entry| visit(position, offset + entry));
            } else {
                gallop(stored, rows, |entry, position| visit(position, offset + entry));
            }
        }
    }
}

/// Finds each of `few` in `many` by doubling the step from the last find.
fn gallop(few: &[u32], many: &[u32], mut visit: impl FnMut(usize, usize)) {
    let mut at = 0;
    for (i, &wanted) in few.iter().enumerate() {
        let mut reach = 4;
        while many.get(at + reach).is_some_and(|&row| row < wanted) {
            (at, reach) = (at + reach, 2 * reach);
        }
        at += many[at..many.len().min(at + reach)].partition_point(|&row| row < wanted);
        if many.get(at) == Some(&wanted) {
            visit(i, at);
        }
    }
}
