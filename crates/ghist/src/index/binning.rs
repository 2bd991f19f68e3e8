//! Turns values into bins: a column for each feature that is stored densely, and entries for the rest.

use exact::{simd_level, vectorised_512};
use rayon::prelude::*;

use super::dense::{Bins, BinsMut};
use super::locator::Locator;
use super::sparse::Entries;
use crate::tile::{TILE_FEATURES, for_each_run};
use crate::{Cuts, Features, Layout, PerFeature, Storage};

/// Rows per task. With dense input, that is enough to repay the task's tile.
const DENSE_TASK_ROWS: usize = 1 << 14;
const SPARSE_TASK_ROWS: usize = 1 << 11;
/// A feature's tables have a few hundred cache lines.
const RUN_ROWS: usize = 1 << 10;

/// Each densely stored feature's column, and the sparse slab's entries in consecutive parts.
pub(super) fn bin_all(
    features: &Features<'_>,
    cuts: &Cuts,
    layout: &Layout,
) -> (PerFeature<Option<Bins>>, Vec<Entries>) {
    let column = |feature| {
        let storage = layout.slabs()[layout.place(feature)?.slab].storage;
        // Dense input overwrites every bin, and zeros cost nothing until then.
        let fill =
            if feature < features.dense_width() { 0 } else { layout.lane(feature)?.absent_bin };
        (storage != Storage::Sparse).then(|| Bins::filled(storage, fill, features.rows()))
    };
    let listed = (0..features.dense_width())
        .chain(layout.placed().filter(|&it| it >= features.dense_width()));
    let mut columns = PerFeature::new(layout.features(), None, listed.map(|it| (it, column(it))));
    let (dense, sparse) = columns.values_mut().split_at_mut(features.dense_width());
    let groups = dense.par_chunks_mut(TILE_FEATURES).enumerate();
    groups.for_each(|(group, columns)| bin_dense(features, cuts, group * TILE_FEATURES, columns));

    let has_sparse_slab = layout.slabs().last().is_some_and(|s| s.storage == Storage::Sparse);
    if !has_sparse_slab && sparse.is_empty() {
        return (columns, Vec::new());
    }
    let binner = RowBinner::new(features, cuts, layout);
    let tasks = parts(sparse, features.rows(), SPARSE_TASK_ROWS).into_par_iter().enumerate();
    let entries = tasks.map(|(task, parts)| binner.bin(task * SPARSE_TASK_ROWS, parts)).collect();
    (columns, entries)
}

/// For each range of `task_rows` rows, its part of every column that there is.
fn parts(columns: &mut [Option<Bins>], rows: usize, task_rows: usize) -> Vec<Vec<BinsMut<'_>>> {
    let mut tasks: Vec<_> = (0..rows.div_ceil(task_rows)).map(|_| Vec::new()).collect();
    for column in columns.iter_mut().flatten() {
        tasks.iter_mut().zip(column.parts(task_rows)).for_each(|(task, part)| task.push(part));
    }
    tasks
}

/// Fills the columns of the dense input features from `first_feature` on.
fn bin_dense(features: &Features<'_>, cuts: &Cuts, first_feature: usize, out: &mut [Option<Bins>]) {
    let stored = out.iter().zip(first_feature..).filter(|(column, _)| column.is_some());
    let wanted: Vec<usize> = stored.map(|(_, feature)| feature).collect();
    let locators: Vec<_> = wanted.iter().map(|&f| Locator::new(&cuts.features()[f])).collect();
    let tasks = parts(out, features.rows(), DENSE_TASK_ROWS).into_par_iter().enumerate();
    tasks.for_each(|(task, mut parts)| {
        let start = task * DENSE_TASK_ROWS;
        let rows = start..features.rows().min(start + DENSE_TASK_ROWS);
        for_each_run(features, &wanted, rows, RUN_ROWS, |i, first, values| {
            vectorised_512!(
                simd_level(),
                match &mut parts[i] {
                    Bins::Bytes(out) =>
                        locators[i].bin(values, &mut out[first - start..], |b| b as u8),
                    Bins::Words(out) => locators[i].bin(values, &mut out[first - start..], |b| b),
                }
            );
        });
    });
}

/// Where the bins of a feature go that [`bin_dense`] has not seen to.
#[derive(Clone, Copy)]
enum Destination {
    Nowhere,
    /// The column at this position among those of the sparse input.
    Column(u32),
    Entry {
        first_cell: u32,
        stride: u8,
        absent_bin: u16,
    },
}

/// Bins what is sparse in the input or in storage.
struct RowBinner<'a> {
    features: &'a Features<'a>,
    cuts: &'a Cuts,
    destinations: PerFeature<Destination>,
    /// The dense input columns that are stored as entries.
    thinned: Vec<usize>,
}

impl<'a> RowBinner<'a> {
    fn new(features: &'a Features<'a>, cuts: &'a Cuts, layout: &Layout) -> Self {
        let mut columns = 0..;
        let mut destination = |feature| {
            let Some(place) = layout.place(feature) else { return Destination::Nowhere };
            let slab = &layout.slabs()[place.slab];
            let panel = &slab.panels[place.panel];
            match slab.storage {
                Storage::Sparse => Destination::Entry {
                    first_cell: (panel.cells.start + place.lane) as u32,
                    stride: panel.stride as u8,
                    absent_bin: panel.lanes[place.lane].absent_bin,
                },
                _ if feature < features.dense_width() => Destination::Nowhere,
                _ => columns.next().map_or(Destination::Nowhere, Destination::Column),
            }
        };
        let destinations =
            cuts.features().map(Destination::Nowhere, |feature, _| destination(feature));
        let is_entry =
            |&feature: &usize| matches!(destinations[feature], Destination::Entry { .. });
        let thinned = (0..features.dense_width()).filter(is_entry).collect();
        Self { features, cuts, destinations, thinned }
    }

    fn bin(&self, start: usize, mut columns: Vec<BinsMut<'_>>) -> Entries {
        let rows = start..self.features.rows().min(start + SPARSE_TASK_ROWS);
        let mut cells_by_row = vec![Vec::new(); rows.len()];
        let mut store = |row: usize, feature: usize, value: f64| {
            let bin = self.cuts.features()[feature].bin(value);
            match self.destinations[feature] {
                Destination::Column(column) => match &mut columns[column as usize] {
                    Bins::Bytes(bins) => bins[row - start] = bin as u8,
                    Bins::Words(bins) => bins[row - start] = bin,
                },
                Destination::Entry { first_cell, stride, absent_bin } if bin != absent_bin => {
                    cells_by_row[row - start].push(first_cell + u32::from(bin) * u32::from(stride));
                }
                _ => {}
            }
        };
        let absent = self.cuts.absent().value().to_bits();
        for wanted in self.thinned.chunks(TILE_FEATURES) {
            for_each_run(self.features, wanted, rows.clone(), RUN_ROWS, |i, first, values| {
                let present = (first..).zip(values).filter(|(_, value)| value.to_bits() != absent);
                present.for_each(|(row, &value)| store(row, wanted[i], value));
            });
        }
        for row in rows {
            self.features.stored(row).for_each(|(feature, value)| store(row, feature, value));
        }

        let mut entries = Entries::default();
        for cells in cells_by_row {
            entries.cells.extend(cells);
            entries.ends.push(entries.cells.len());
        }
        entries
    }
}
