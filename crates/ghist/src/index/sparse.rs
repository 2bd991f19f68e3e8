//! The sparse slab's storage: cells by row for histograms, bins by column for partitioning.

use super::{ColumnBins, SlabBins};
use crate::Slab;

/// For each row, the cells that it adds to, numbered within the slab.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SparseRows<'a, T> {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`.
    pub offsets: &'a [usize],
    /// The cell of each entry.
    pub cells: &'a [T],
}

/// Entries in row order, as binning or selecting produces them.
#[derive(Default)]
pub(super) struct Entries {
    pub cells: Vec<u32>,
    /// The number of entries up to the end of each row.
    pub ends: Vec<usize>,
}

#[derive(Debug)]
enum Cells {
    Short(Vec<u16>),
    Long(Vec<u32>),
}

#[derive(Debug)]
pub(super) struct SparseStore {
    offsets: Vec<usize>,
    cells: Cells,
    /// The entries of lane `l` of panel `p` are `column_offsets[4p + l]..column_offsets[4p + l + 1]`.
    column_offsets: Vec<usize>,
    column_rows: Vec<u32>,
    column_bins: Vec<u16>,
}

const STRIDE: usize = 4;

impl SparseStore {
    /// Joins the entries of consecutive row ranges, and transposes them.
    pub(super) fn new(slab: &Slab, parts: Vec<Entries>) -> Self {
        let mut offsets = vec![0];
        let mut cells = Vec::with_capacity(parts.iter().map(|part| part.cells.len()).sum());
        for part in parts {
            offsets.extend(part.ends.iter().map(|end| cells.len() + end));
            cells.extend(part.cells);
        }

        let mut owners = Vec::with_capacity(slab.cells.len());
        for (p, panel) in slab.panels.iter().enumerate() {
            let owner = |cell| ((p * STRIDE + cell % STRIDE) as u32, (cell / STRIDE) as u16);
            owners.extend((0..panel.cells.len()).map(owner));
        }
        let mut column_offsets = vec![0; slab.panels.len() * STRIDE + 1];
        cells.iter().for_each(|&cell| column_offsets[owners[cell as usize].0 as usize + 1] += 1);
        (1..column_offsets.len()).for_each(|i| column_offsets[i] += column_offsets[i - 1]);
        let mut next = column_offsets.clone();
        let (mut column_rows, mut column_bins) = (vec![0; cells.len()], vec![0; cells.len()]);
        for (bounds, row) in offsets.windows(2).zip(0..) {
            for &cell in &cells[bounds[0]..bounds[1]] {
                let (column, bin) = owners[cell as usize];
                let slot = &mut next[column as usize];
                (column_rows[*slot], column_bins[*slot]) = (row, bin);
                *slot += 1;
            }
        }

        let cells = match slab.cells.len() {
            ..=0x1_0000 => Cells::Short(cells.iter().map(|&cell| cell as u16).collect()),
            _ => Cells::Long(cells),
        };
        Self { offsets, cells, column_offsets, column_rows, column_bins }
    }

    pub(super) fn select(&self, slab: &Slab, rows: &[u32]) -> Self {
        let mut kept = Entries::default();
        for &row in rows {
            let entries = self.offsets[row as usize]..self.offsets[row as usize + 1];
            match &self.cells {
                Cells::Short(all) => kept.cells.extend(all[entries].iter().map(|&c| u32::from(c))),
                Cells::Long(all) => kept.cells.extend(&all[entries]),
            }
            kept.ends.push(kept.cells.len());
        }
        Self::new(slab, vec![kept])
    }

    pub(super) fn rows(&self) -> SlabBins<'_> {
        let offsets = &self.offsets;
        match &self.cells {
            Cells::Short(cells) => SlabBins::Sparse16(SparseRows { offsets, cells }),
            Cells::Long(cells) => SlabBins::Sparse32(SparseRows { offsets, cells }),
        }
    }

    pub(super) fn column(&self, panel: usize, lane: usize, absent_bin: u16) -> ColumnBins<'_> {
        let column = panel * STRIDE + lane;
        let entries = self.column_offsets[column]..self.column_offsets[column + 1];
        let (rows, bins) = (&self.column_rows[entries.clone()], &self.column_bins[entries]);
        ColumnBins::Sparse { rows, bins, absent_bin }
    }
}
