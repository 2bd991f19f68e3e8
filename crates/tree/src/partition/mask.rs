//! Applies a rule to rows without branching, giving one bit per row.

use exact::{Level, vectorised};
use ghist::{BinIndex, ColumnBins};
use hist_kernels::Rows;

use crate::{Rule, Test};

/// A rule, bound to its column and ready to be asked of many rows.
pub(crate) struct Sieve<'a> {
    column: ColumnBins<'a>,
    left: LeftBins,
}

enum LeftBins {
    /// The bins `first..=first + span`. The missing bin is 0, so it joins by `first` alone.
    Run { first: u16, span: u16 },
    /// Per bin, whether it goes left.
    Table(Vec<bool>),
}

impl<'a> Sieve<'a> {
    /// # Panics
    /// If the rule's feature has no place in the index.
    pub fn new(index: &'a BinIndex, rule: &Rule) -> Self {
        let column = index.column(rule.feature).expect("a split feature has a column");
        let left = match &rule.test {
            &Test::UpTo { bin, missing_left } => {
                let first = u16::from(!missing_left);
                LeftBins::Run { first, span: bin - first }
            }
            Test::Among(bins) => {
                let mut table =
                    vec![false; index.layout().lane(rule.feature).map_or(0, |l| l.bins)];
                bins.iter().for_each(|&bin| table[usize::from(bin)] = true);
                LeftBins::Table(table)
            }
        };
        Self { column, left }
    }

    /// Sets bit `i % 8` of `mask[i / 8]` if the row at position `i` goes left, and clears all others.
    /// The rows must ascend.
    pub fn mask(&self, level: Level, rows: Rows<'_>, mask: &mut [u8]) {
        match self.left {
            LeftBins::Run { first, span } => {
                self.mask_by(level, rows, mask, move |bin| bin.wrapping_sub(first) <= span);
            }
            LeftBins::Table(ref table) => {
                self.mask_by(level, rows, mask, |bin| table[usize::from(bin)]);
            }
        }
    }

    fn mask_by(&self, level: Level, rows: Rows<'_>, mask: &mut [u8], left: impl Fn(u16) -> bool) {
        match self.column {
            ColumnBins::Bytes(bins) => mask_dense(level, bins, rows, mask, |bin| left(bin.into())),
            ColumnBins::Words(bins) => mask_dense(level, bins, rows, mask, left),
            ColumnBins::Sparse { rows: stored, bins, absent_bin } => {
                let absent_left = left(absent_bin);
                mask.fill(if absent_left { u8::MAX } else { 0 });
                if let (Some(last), used @ 1..) = (mask.last_mut(), rows.len() % 8) {
                    *last &= (1 << used) - 1;
                }
                for_each_common(rows, stored, |position, entry| {
                    mask[position / 8] ^=
                        u8::from(left(bins[entry]) != absent_left) << (position % 8);
                });
            }
        }
    }
}

/// The mask of the rows whose entry in `column` passes `test`.
pub(crate) fn mask_dense<T: Copy>(
    level: Level,
    column: &[T],
    rows: Rows<'_>,
    mask: &mut [u8],
    test: impl Fn(T) -> bool,
) {
    #[inline(always)]
    fn pack<I: Copy>(items: &[I], mask: &mut [u8], test: impl Fn(I) -> bool) {
        let bits =
            |items: &[I]| items.iter().rfold(0, |bits, &item| 2 * bits + u8::from(test(item)));
        let (groups, rest) = items.as_chunks::<8>();
        mask.iter_mut().zip(groups).for_each(|(mask, group)| *mask = bits(group));
        if !rest.is_empty() {
            mask[groups.len()] = bits(rest);
        }
    }
    match rows {
        Rows::Run { first, len } => {
            vectorised!(level, pack(&column[first..first + len], mask, test))
        }
        Rows::List(rows) => vectorised!(level, pack(rows, mask, |row| test(column[row as usize]))),
    }
}

/// Calls `visit` with both positions of every row that two ascending lists share, in time that
/// follows the shorter list.
fn for_each_common(rows: Rows<'_>, stored: &[u32], mut visit: impl FnMut(usize, usize)) {
    if rows.is_empty() {
        return;
    }
    let (first, last) = (rows.get(0), rows.get(rows.len() - 1));
    let entries = stored.partition_point(|&row| (row as usize) < first)
        ..stored.partition_point(|&row| row as usize <= last);
    match rows {
        Rows::Run { .. } => entries.for_each(|entry| visit(stored[entry] as usize - first, entry)),
        Rows::List(rows) => {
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
