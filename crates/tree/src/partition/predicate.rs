//! Applies a rule to rows without branching, giving one flag per row.

use std::ops::Range;

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{u8x16, u8x64};
use exact::{SimdLevel, prefetch, vectorised, vectorised_512};
use ghist::{BinIndex, ColumnBins};
use hist_kernels::{RowSet, Scratch};

use crate::{LeftBins, Rule};

/// How many listed rows ahead to fetch bins.
const ROWS_AHEAD: usize = 64;

/// A rule, bound to its column and ready to be asked of many rows.
pub(crate) struct Predicate<'a> {
    column: ColumnBins<'a>,
    left: BinTest,
}

enum BinTest {
    /// The bins `first..=first + span`. The missing bin is 0, so it joins by `first` alone.
    Run { first: u16, span: u16 },
    /// A bit per bin, set if it goes left. There are at least 256.
    Table(Vec<u8>),
}

/// A byte for each of some consecutive rows. Those in `first..=first + span` go left.
#[derive(Clone, Copy)]
pub(super) struct ByteTest<'a> {
    pub bytes: &'a [u8],
    pub first: u8,
    pub span: u8,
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
                let all = index.layout().lane(rule.feature).map_or(0, |lane| lane.bins);
                let mut table = vec![0; all.max(256).div_ceil(8)];
                bins.iter().for_each(|&bin| table[usize::from(bin / 8)] |= 1 << (bin % 8));
                BinTest::Table(table)
            }
        };
        Self { column, left }
    }

    /// Whether consecutive rows are tested many at a time.
    pub(super) fn is_quick_on_runs(&self) -> bool {
        !matches!((&self.left, self.column), (BinTest::Table(_), ColumnBins::Words(_)))
    }

    /// Calls `work` with a test for some consecutive rows: on their bins, or else on their flags.
    pub(super) fn with_bytes(
        &self,
        level: SimdLevel,
        rows: Range<usize>,
        scratch: &Scratch,
        work: impl FnOnce(ByteTest<'_>),
    ) {
        if let (&BinTest::Run { first, span }, ColumnBins::Bytes(bins)) = (&self.left, self.column)
        {
            return work(ByteTest { bytes: &bins[rows], first: first as u8, span: span as u8 });
        }
        scratch.with(rows.len(), |flags| {
            self.flag(level, RowSet::Run { first: rows.start, len: rows.len() }, flags);
            work(ByteTest { bytes: flags, first: 1, span: 0 });
        });
    }

    /// Sets a row's flag to 1 if it goes left, and else to 0. The rows must ascend.
    pub fn flag(&self, level: SimdLevel, rows: RowSet<'_>, flags: &mut [u8]) {
        match (&self.left, self.column, rows) {
            // Fetching the bins first leaves a comparison that vectorises.
            (&BinTest::Run { first, span }, ColumnBins::Bytes(bins), RowSet::List(rows)) => {
                look_up(bins, rows, flags, |bin| bin);
                let left = move |bin: u8| u8::from(bin.wrapping_sub(first as u8) <= span as u8);
                vectorised!(level, flags.iter_mut().for_each(move |bin| *bin = left(*bin)));
            }
            (&BinTest::Run { first, span }, ..) => {
                self.flag_by(level, rows, flags, move |bin| bin.wrapping_sub(first) <= span);
            }
            (BinTest::Table(table), ColumnBins::Bytes(bins), _) => {
                match rows {
                    RowSet::Run { first, len } => flags.copy_from_slice(&bins[first..first + len]),
                    RowSet::List(rows) => look_up(bins, rows, flags, |bin| bin),
                }
                bins_to_flags(level, table, flags);
            }
            (BinTest::Table(table), ..) => {
                let table = &table[..];
                self.flag_by(level, rows, flags, move |bin| flag_of(table, bin) == 1);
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

#[inline(always)]
fn flag_of(table: &[u8], bin: u16) -> u8 {
    table[usize::from(bin / 8)] >> (bin % 8) & 1
}

/// Replaces each 8-bit bin by its bit in `table`.
fn bins_to_flags(level: SimdLevel, table: &[u8], bytes: &mut [u8]) {
    let has_shuffles = !matches!(level, SimdLevel::Portable);
    let (groups, rest) = if has_shuffles { bytes.as_chunks_mut() } else { (&mut [][..], bytes) };
    vectorised_512!(level, simd => {
        let block = |bytes: &[u8]| u8x64::block_splat(u8x16::from_slice(simd, bytes));
        let (low, high) = (block(&table[..16]), block(&table[16..32]));
        let powers = block(&[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        for group in groups {
            let bins = u8x64::load_array_ref(simd, group);
            let at = (bins >> 3) & 15;
            let halves = (low.swizzle_dyn_within_blocks(at), high.swizzle_dyn_within_blocks(at));
            let bits = bins.simd_lt(128).select(halves.0, halves.1);
            (bits & powers.swizzle_dyn_within_blocks(bins & 7)).min(1).store_array(group);
        }
    });
    rest.iter_mut().for_each(|bin| *bin = flag_of(table, (*bin).into()));
}

/// Flags the rows whose entry in `column` passes `test`.
fn flag_dense<T: Copy>(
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
        RowSet::List(rows) => look_up(column, rows, flags, |entry| test(entry).into()),
    }
}

/// Writes a byte for each row's entry in `column`, eight to a turn of the loop.
#[inline(always)]
fn look_up<T: Copy>(column: &[T], rows: &[u32], out: &mut [u8], byte: impl Fn(T) -> u8) {
    let ((groups, rest), out) = (rows.as_chunks::<8>(), out[..rows.len()].as_chunks_mut::<8>());
    let mut ahead = groups.iter().skip(ROWS_AHEAD / 8);
    for (out, rows) in out.0.iter_mut().zip(groups) {
        // Neighbours often share a cache line.
        if let Some(rows) = ahead.next() {
            [0, 2, 4, 6].into_iter().for_each(|i| prefetch(column, rows[i] as usize));
        }
        *out = std::array::from_fn(|i| byte(column[rows[i] as usize]));
    }
    out.1.iter_mut().zip(rest).for_each(|(out, &row)| *out = byte(column[row as usize]));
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

#[cfg(test)]
mod tests {
    use exact::{Draws, simd_levels};

    #[test]
    fn every_byte_finds_its_bit() {
        let goes_left = |bin: u8| Draws::new(1).bits(bin.into()) as u8 & 1;
        let mut table = [0; 32];
        (0..=255).for_each(|bin| table[usize::from(bin / 8)] |= goes_left(bin) << (bin % 8));
        let bins: Vec<u8> = (0..=255).chain(100..150).collect();
        for level in simd_levels() {
            let mut flags = bins.clone();
            super::bins_to_flags(level, &table, &mut flags);
            assert!(flags.into_iter().eq(bins.iter().map(|&bin| goes_left(bin))));
        }
    }
}
