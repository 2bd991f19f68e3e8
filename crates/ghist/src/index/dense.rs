//! The storage of a dense slab: a column per feature, and the same bins interleaved by row.

use rayon::prelude::*;

use super::{Access, ColumnBins, JointRecords, Pager};
use crate::{Slab, Storage};

/// Rows per task, whose records stay in cache while each column is added to them.
const TASK_ROWS: usize = 1 << 10;
const WORDS_PER_LINE: usize = 8;

/// A dense slab's bins by row: one word per panel, with lane 0 in its lowest bits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BinRecords<'a> {
    /// Row `r` has the word `r * width + p` for panel `p`.
    pub words: &'a [u64],
    /// The words per row, at most [`BinRecords::MAX_WIDTH`].
    pub width: usize,
}

impl BinRecords<'_> {
    /// Four words are half a cache line. A node's scattered rows then cost one miss per 32 features.
    pub const MAX_WIDTH: usize = 4;
}

/// One bin per row.
#[derive(Debug)]
pub(super) enum Bins<B = Vec<u8>, W = Vec<u16>> {
    Bytes(B),
    Words(W),
}

/// Some consecutive rows of a column.
pub(super) type BinsMut<'a> = Bins<&'a mut [u8], &'a mut [u16]>;

impl Bins {
    pub fn filled(storage: Storage, bin: u16, rows: usize) -> Self {
        match storage {
            Storage::Bytes => Self::Bytes(vec![bin as u8; rows]),
            _ => Self::Words(vec![bin; rows]),
        }
    }

    pub fn parts(&mut self, rows: usize) -> Vec<BinsMut<'_>> {
        match self {
            Self::Bytes(bins) => bins.chunks_mut(rows).map(Bins::Bytes).collect(),
            Self::Words(bins) => bins.chunks_mut(rows).map(Bins::Words).collect(),
        }
    }

    fn select(&self, rows: &[u32]) -> Self {
        match self {
            Self::Bytes(bins) => Self::Bytes(rows.iter().map(|&row| bins[row as usize]).collect()),
            Self::Words(bins) => Self::Words(rows.iter().map(|&row| bins[row as usize]).collect()),
        }
    }

    /// Adds the bins from row `first` on to a lane of `words`.
    #[inline(always)]
    fn add_to(&self, first: usize, lane: usize, words: &mut [u64]) {
        fn add<T: Copy + Into<u64>>(bins: &[T], lane: usize, words: &mut [u64]) {
            let shift = lane * 8 * size_of::<T>();
            words.iter_mut().zip(bins).for_each(|(word, &bin)| *word |= bin.into() << shift);
        }
        match self {
            Self::Bytes(bins) => add(&bins[first..], lane, words),
            Self::Words(bins) => add(&bins[first..], lane, words),
        }
    }
}

/// Columns of bins, interleaved by row.
#[derive(Debug)]
pub(super) struct Records {
    words: Vec<u64>,
    /// The words that are used. They start with a cache line, so no record of four straddles two.
    used: std::ops::Range<usize>,
    width: usize,
}

impl Records {
    /// Makes a word of each list of columns.
    pub fn interleave(columns: &[impl AsRef<[Bins]> + Sync], rows: usize) -> Self {
        let width = columns.len();
        let mut words: Vec<u64> = exact::zeroed_vec(rows * width + WORDS_PER_LINE);
        let start = (words.as_ptr().addr() / size_of::<u64>()).wrapping_neg() % WORDS_PER_LINE;
        let used = start..start + rows * width;
        let tasks = words[used.clone()].par_chunks_mut(TASK_ROWS * width).enumerate();
        tasks.for_each(|(task, records)| {
            for (panel, lanes) in columns.iter().enumerate() {
                let mut plane = [0; TASK_ROWS];
                exact::vectorised!(exact::simd_level(), {
                    for (lane, bins) in lanes.as_ref().iter().enumerate() {
                        bins.add_to(task * TASK_ROWS, lane, &mut plane);
                    }
                });
                records
                    .chunks_mut(width)
                    .zip(plane)
                    .for_each(|(record, word)| record[panel] = word);
            }
        });
        Self { words, used, width }
    }

    pub fn view(&self) -> BinRecords<'_> {
        BinRecords { words: &self.words[self.used.clone()], width: self.width }
    }

    pub fn page(&mut self, access: Access, pager: &mut impl Pager) {
        pager.page(&mut self.words, access);
    }
}

#[derive(Debug)]
pub(super) struct DenseStore {
    /// Per panel, per lane.
    columns: Vec<Vec<Bins>>,
    records: Records,
    pub joint: Option<JointRecords>,
}

impl DenseStore {
    /// Takes the columns of a slab's features from `column_of`, and interleaves them.
    pub fn new(slab: &Slab, rows: usize, mut column_of: impl FnMut(usize) -> Bins) -> Self {
        let panels = slab.panels.iter();
        let columns =
            panels.map(|panel| panel.lanes.iter().map(|l| column_of(l.feature)).collect());
        Self::of_columns(slab, columns.collect(), rows)
    }

    fn of_columns(slab: &Slab, columns: Vec<Vec<Bins>>, rows: usize) -> Self {
        let joint = JointRecords::new(slab, &columns, rows);
        Self { records: Records::interleave(&columns, rows), joint, columns }
    }

    pub fn select(&self, slab: &Slab, rows: &[u32]) -> Self {
        let panel = |lanes: &Vec<Bins>| lanes.par_iter().map(|bins| bins.select(rows)).collect();
        Self::of_columns(slab, self.columns.par_iter().map(panel).collect(), rows.len())
    }

    pub fn page(
        &mut self,
        by_row: Access,
        lanes: impl Iterator<Item = Access>,
        pager: &mut impl Pager,
    ) {
        self.records.page(by_row, pager);
        self.joint.iter_mut().for_each(|joint| joint.page(by_row, pager));
        for (column, access) in self.columns.iter_mut().flatten().zip(lanes) {
            match column {
                Bins::Bytes(bins) => pager.page(bins, access),
                Bins::Words(bins) => pager.page(bins, access),
            }
        }
    }

    pub fn records(&self) -> BinRecords<'_> {
        self.records.view()
    }

    pub fn column(&self, panel: usize, lane: usize) -> ColumnBins<'_> {
        match &self.columns[panel][lane] {
            Bins::Bytes(bins) => ColumnBins::Bytes(bins),
            Bins::Words(bins) => ColumnBins::Words(bins),
        }
    }
}
