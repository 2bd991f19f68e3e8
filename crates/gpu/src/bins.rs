//! The bins on the device. A row is a record of 32-bit words, each with the bins of two or four features.

use std::collections::HashMap;
use std::ops::Range;

use ghist::{BinIndex, ColumnBins, Lane};
use rayon::prelude::*;
use wgpu::Buffer;

use crate::error::{GpuError, Result};
use crate::kernels::{GROUP_CELLS, NONE};
use crate::stream::{Stream, UPLOAD_BYTES};

/// The most features that vary, and the most bins of sparse ones, which are stored densely here.
const MOST_FEATURES: usize = 1 << 15;
const MOST_SPARSE_BINS: u64 = 1 << 32;
/// Groups of more words would leave too few workgroups.
const GROUP_WORDS: u32 = 16;
/// The rows that a task packs, so that their records stay in cache.
const PACKED_ROWS: usize = 512;

/// Where a feature is in a record, and in a histogram.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Feature {
    pub number: usize,
    pub bins: usize,
    pub first_cell: usize,
    pub word: u32,
    pub shift: u32,
    pub bits: u32,
}

/// Consecutive rows whose every buffer fits the device's limit.
pub(crate) struct BinPage {
    pub rows: Range<usize>,
    pub records: Buffer,
}

pub(crate) struct Bins {
    pub features: HashMap<usize, Feature>,
    /// Both rise. In a histogram, the cells of all numeric features come first.
    pub numeric: Vec<Feature>,
    pub categorical: Vec<Feature>,
    pub cells: usize,
    pub record_words: usize,
    /// The runs of words that a workgroup sums together, and their number.
    pub groups: (Buffer, usize),
    /// Per word, the first cell of each of its features within its group's.
    pub first_cells: Buffer,
    /// What it was made for: the most bytes that a row takes in any other buffer.
    pub row_bytes: usize,
    pub pages: Vec<BinPage>,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Group {
    first_word: u32,
    words: u32,
    bits: u32,
    first_cell: u32,
    cells: u32,
}

/// The arrangement of a record.
#[derive(Default)]
struct Record {
    features: Vec<Feature>,
    groups: Vec<Group>,
    first_cells: Vec<[u32; 4]>,
    cells: usize,
}

impl Bins {
    pub fn upload(stream: &Stream, index: &BinIndex, row_bytes: usize) -> Result<Self> {
        let Record { features, groups, first_cells, cells } = Record::new(index);
        let columns = features.iter().filter_map(|&it| Some((it, index.column(it.number)?)));
        let (columns, words) = (Vec::from_iter(columns), first_cells.len());
        check_size(&columns, index.rows())?;

        let page_rows = (stream.gpu.buffer_bytes / row_bytes.max(4 * words)).max(1);
        let mut pages = Vec::new();
        for rows in ranges(0..index.rows(), page_rows) {
            let records = stream.buffer(4 * words * rows.len())?;
            for piece in ranges(rows.clone(), UPLOAD_BYTES.div_ceil(4 * words.max(1))) {
                let at = 4 * words * (piece.start - rows.start);
                stream.upload(&records, at, &pack(&columns, words, piece))?;
            }
            pages.push(BinPage { rows, records });
        }

        let mut rising = features.clone();
        rising.sort_by_key(|feature| feature.number);
        let is_numeric =
            |it: &Feature| index.layout().lane(it.number).is_some_and(|it| !it.categorical);
        let (numeric, categorical) = rising.into_iter().partition(is_numeric);
        Ok(Self {
            features: features.into_iter().map(|feature| (feature.number, feature)).collect(),
            numeric,
            categorical,
            cells,
            record_words: words,
            groups: (stream.uploaded(&groups)?, groups.len()),
            first_cells: stream.uploaded(&first_cells)?,
            row_bytes,
            pages,
        })
    }
}

impl Record {
    fn new(index: &BinIndex) -> Self {
        let (layout, mut record) = (index.layout(), Self::default());
        let mut lanes = Vec::from_iter(layout.placed().filter_map(|feature| layout.lane(feature)));
        let kind = |lane: &Lane| (lane.categorical, if lane.bins <= 256 { 8 } else { 16 });
        lanes.sort_by_key(|lane| kind(lane));
        for alike in lanes.chunk_by(|a, b| kind(a) == kind(b)) {
            let bits = kind(alike[0]).1;
            alike.chunks(32 / bits as usize).for_each(|lanes| record.push_word(lanes, bits));
        }
        record
    }

    fn push_word(&mut self, lanes: &[&Lane], bits: u32) {
        let cells: u32 = lanes.iter().map(|lane| lane.bins as u32).sum();
        let word = self.first_cells.len() as u32;
        let has_room = |it: &mut Group| {
            it.bits == bits && it.words < GROUP_WORDS && it.cells + cells <= GROUP_CELLS as u32
        };
        let first_cell = self.cells as u32;
        let new = Group { first_word: word, words: 0, bits, first_cell, cells: 0 };
        let group = self.groups.pop_if(has_room).unwrap_or(new);
        let mut first_cells = [NONE; 4];
        for ((lane, first), shift) in
            lanes.iter().zip(&mut first_cells).zip((0..).step_by(bits as usize))
        {
            let (number, bins, first_cell) = (lane.feature, lane.bins, self.cells);
            self.features.push(Feature { number, bins, first_cell, word, shift, bits });
            *first = first_cell as u32 - group.first_cell;
            self.cells += bins;
        }
        self.first_cells.push(first_cells);
        self.groups.push(Group { words: group.words + 1, cells: group.cells + cells, ..group });
    }
}

fn check_size(columns: &[(Feature, ColumnBins<'_>)], rows: usize) -> Result<()> {
    let (all, is_sparse) =
        (columns.len(), |it: &&(_, _)| matches!(it.1, ColumnBins::Sparse { .. }));
    let sparse = columns.iter().filter(is_sparse).count();
    Err(GpuError::TooLarge(if all > MOST_FEATURES {
        format!("{all} features that vary, but only {MOST_FEATURES}")
    } else if sparse as u64 * rows as u64 > MOST_SPARSE_BINS {
        format!("{sparse} sparse features in {rows} rows, which it would store densely")
    } else {
        return Ok(());
    }))
}

fn ranges(all: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(len).map(move |start| start..all.end.min(start + len))
}

fn pack(columns: &[(Feature, ColumnBins<'_>)], words: usize, rows: Range<usize>) -> Vec<u32> {
    let mut records = vec![0; words * rows.len()];
    let tasks = records.par_chunks_mut((words * PACKED_ROWS).max(1)).enumerate();
    tasks.for_each(|(task, records)| {
        let first = rows.start + task * PACKED_ROWS;
        for &(Feature { word, shift, .. }, column) in columns {
            let own = records[word as usize..].iter_mut().step_by(words);
            let put = |(word, bin): (&mut u32, u16)| *word |= u32::from(bin) << shift;
            match column {
                ColumnBins::Bytes(bins) => {
                    own.zip(bins[first..].iter().map(|&it| it.into())).for_each(put)
                }
                ColumnBins::Words(bins) => own.zip(bins[first..].iter().copied()).for_each(put),
                ColumnBins::Sparse { rows, bins, absent_bin } => {
                    let mut entry = rows.partition_point(|&row| (row as usize) < first);
                    let bin = |row: u32| {
                        let is_stored = rows.get(entry) == Some(&row);
                        entry += usize::from(is_stored);
                        if is_stored { bins[entry - 1] } else { absent_bin }
                    };
                    own.zip((first as u32..).map(bin)).for_each(put);
                }
            }
        }
    });
    records
}
