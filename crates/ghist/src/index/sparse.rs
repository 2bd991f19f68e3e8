//! The sparse slab's storage: cells by row for histograms, bins by column for partitioning.

use super::bundle::{BundlePlane, Member, bundle};
use super::{Access, BinIndex, ColumnBins, Pager, SlabBins};
use crate::Slab;

/// The lanes of a sparse panel.
const STRIDE: usize = 4;

/// For each row, the cells that it adds to, numbered within the slab.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SparseRows<'a, T> {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`.
    pub offsets: &'a [usize],
    /// The cell of each entry.
    pub cells: &'a [T],
    /// The features that are stored in bundles, and not as entries.
    pub bundles: &'a [BundlePlane],
}

/// Entries in row order, as binning or selecting produces them.
#[derive(Default)]
pub(super) struct Entries {
    pub cells: Vec<u32>,
    /// The number of entries up to the end of each row.
    pub ends: Vec<usize>,
}

impl Entries {
    /// Those of another `slab`, all of whose features are sparse in `index`.
    pub fn of_columns(index: &BinIndex, slab: &Slab) -> Self {
        let mut by_row = vec![Vec::new(); index.rows()];
        for panel in &slab.panels {
            for (first_cell, lane) in (panel.cells.start..).zip(&panel.lanes) {
                let Some(ColumnBins::Sparse { rows, bins, .. }) = index.column(lane.feature) else {
                    panic!("a dense feature stays dense");
                };
                for (&row, &bin) in rows.iter().zip(bins) {
                    by_row[row as usize].push((first_cell + usize::from(bin) * STRIDE) as u32);
                }
            }
        }
        let mut entries = Self::default();
        for cells in by_row {
            entries.cells.extend(cells);
            entries.ends.push(entries.cells.len());
        }
        entries
    }

    fn rows(&self) -> impl Iterator<Item = &[u32]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.cells[start..end])
    }
}

#[derive(Clone, Debug)]
enum Cells {
    Short(Vec<u16>),
    Long(Vec<u32>),
}

/// Every entry by column. Lane `l` of panel `p` is column `4p + l`.
#[derive(Clone, Debug)]
struct EntriesByColumn {
    offsets: Vec<usize>,
    rows: Vec<u32>,
    bins: Vec<u16>,
}

impl EntriesByColumn {
    fn transpose(slab: &Slab, parts: &[Entries]) -> Self {
        let mut owners = Vec::with_capacity(slab.cells.len());
        for (p, panel) in slab.panels.iter().enumerate() {
            let owner = |cell| ((p * STRIDE + cell % STRIDE) as u32, (cell / STRIDE) as u16);
            owners.extend((0..panel.cells.len()).map(owner));
        }
        let mut offsets = vec![0; slab.panels.len() * STRIDE + 1];
        for &cell in parts.iter().flat_map(|part| &part.cells) {
            offsets[owners[cell as usize].0 as usize + 1] += 1;
        }
        (1..offsets.len()).for_each(|i| offsets[i] += offsets[i - 1]);

        let (mut next, entries) = (offsets.clone(), offsets[offsets.len() - 1]);
        let (mut rows, mut bins) = (vec![0; entries], vec![0; entries]);
        for (row, cells) in parts.iter().flat_map(Entries::rows).enumerate() {
            for &cell in cells {
                let (column, bin) = owners[cell as usize];
                let slot = &mut next[column as usize];
                (rows[*slot], bins[*slot]) = (row as u32, bin);
                *slot += 1;
            }
        }
        Self { offsets, rows, bins }
    }

    fn entries(&self, panel: usize, lane: usize) -> (&[u32], &[u16]) {
        let column = panel * STRIDE + lane;
        let entries = self.offsets[column]..self.offsets[column + 1];
        (&self.rows[entries.clone()], &self.bins[entries])
    }

    /// The features in their original order.
    fn members(&self, slab: &Slab) -> Vec<Member<'_>> {
        let mut members = Vec::new();
        for (p, panel) in slab.panels.iter().enumerate() {
            for (l, lane) in panel.lanes.iter().enumerate() {
                let (rows, bins) = self.entries(p, l);
                let cells =
                    ((panel.cells.start + l) as u32..panel.cells.end as u32).step_by(STRIDE);
                members.push((lane.feature, Member { rows, bins, cells }));
            }
        }
        members.sort_by_key(|(feature, _)| *feature);
        members.into_iter().map(|(_, member)| member).collect()
    }
}

#[derive(Clone, Debug)]
pub(super) struct SparseStore {
    offsets: Vec<usize>,
    cells: Cells,
    bundles: Vec<BundlePlane>,
    columns: EntriesByColumn,
}

impl SparseStore {
    /// Stores the entries of consecutive row ranges.
    pub(super) fn new(slab: &Slab, parts: &[Entries]) -> Self {
        let columns = EntriesByColumn::transpose(slab, parts);
        let bundles =
            bundle(&columns.members(slab), parts.iter().map(|part| part.ends.len()).sum());
        let mut bundled = vec![false; slab.cells.len()];
        for &cell in bundles.iter().flat_map(|plane| &plane.cells).flatten() {
            bundled[cell as usize] = true;
        }

        let (mut offsets, mut cells) = (vec![0], Vec::new());
        for row in parts.iter().flat_map(Entries::rows) {
            cells.extend(row.iter().filter(|&&cell| !bundled[cell as usize]));
            offsets.push(cells.len());
        }
        let cells = match slab.cells.len() {
            ..=0x1_0000 => Cells::Short(cells.iter().map(|&cell| cell as u16).collect()),
            _ => Cells::Long(cells),
        };
        Self { offsets, cells, bundles, columns }
    }

    pub(super) fn select(&self, slab: &Slab, rows: &[u32]) -> Self {
        let mut kept = Entries::default();
        for row in rows.iter().map(|&row| row as usize) {
            let entries = self.offsets[row]..self.offsets[row + 1];
            match &self.cells {
                Cells::Short(all) => kept.cells.extend(all[entries].iter().map(|&c| u32::from(c))),
                Cells::Long(all) => kept.cells.extend(&all[entries]),
            }
            kept.cells.extend(self.bundles.iter().flat_map(|plane| plane.cells_of(row)));
            kept.ends.push(kept.cells.len());
        }
        Self::new(slab, &[kept])
    }

    pub(super) fn page(&mut self, by_row: Access, by_column: Access, pager: &mut impl Pager) {
        pager.page(&mut self.offsets, by_row);
        match &mut self.cells {
            Cells::Short(cells) => pager.page(cells, by_row),
            Cells::Long(cells) => pager.page(cells, by_row),
        }
        self.bundles.iter_mut().for_each(|plane| pager.page(&mut plane.words, by_row));
        pager.page(&mut self.columns.offsets, by_column);
        pager.page(&mut self.columns.rows, by_column);
        pager.page(&mut self.columns.bins, by_column);
    }

    pub(super) fn rows(&self) -> SlabBins<'_> {
        let Self { offsets, bundles, .. } = self;
        match &self.cells {
            Cells::Short(cells) => SlabBins::Sparse16(SparseRows { offsets, cells, bundles }),
            Cells::Long(cells) => SlabBins::Sparse32(SparseRows { offsets, cells, bundles }),
        }
    }

    pub(super) fn column(&self, panel: usize, lane: usize, absent_bin: u16) -> ColumnBins<'_> {
        let (rows, bins) = self.columns.entries(panel, lane);
        ColumnBins::Sparse { rows, bins, absent_bin }
    }
}
