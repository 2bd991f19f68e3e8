//! A few rows of just the features that some trees read, as dense columns of `f64`.

use std::ops::Range;
use std::sync::Arc;

use ghist::Features;

use super::walk::LANES;
use crate::{Derived, Model, Tree};

/// The most rows that are scored at a time. At a bit each, they fill a cache line.
pub(super) const ROWS: usize = 512;
/// The rows that are read at a time, so that those of a row-major matrix stay in cache.
const READ_ROWS: usize = 128;

/// Where a feature's column lies in a block.
#[derive(Clone, Copy)]
struct ColumnSlot {
    start: usize,
    categories: u32,
}

/// The shape that all blocks of one call share.
#[derive(Clone)]
pub(crate) struct BlockLayout {
    /// The rows of a full block, a multiple of [`LANES`].
    pub(super) rows: usize,
    /// Where the last column starts.
    unused: usize,
    /// The features that have a column, ascending, so that inputs come before derived features.
    used: Arc<[u32]>,
    /// One per feature. Those that are not used share a last column, which nothing reads.
    slots: Arc<[ColumnSlot]>,
}

impl BlockLayout {
    /// Blocks for these trees, with at least the `rows` that are chosen for so many columns.
    pub(crate) fn new(model: &Model, trees: &[Tree], rows: impl FnOnce(usize) -> usize) -> Self {
        let width = model.width;
        let mut is_used = vec![false; width + model.derived().len()];
        trees.iter().flat_map(|tree| &*tree.features).for_each(|&f| is_used[f as usize] = true);
        for (feature, derived) in (width..).zip(model.derived()) {
            if is_used[feature] {
                derived.inputs().iter().for_each(|&input| is_used[input as usize] = true);
            }
        }
        let used: Arc<[u32]> = (0..is_used.len() as u32).filter(|&f| is_used[f as usize]).collect();
        let rows = rows(used.len()).max(1).next_multiple_of(LANES);
        // An odd number of cache lines, so that a row's values do not compete for a few cache sets.
        let stride = rows | LANES;

        let unused = used.len() * stride;
        let mut slots = vec![ColumnSlot { start: unused, categories: 0 }; is_used.len()];
        for (column, &feature) in used.iter().enumerate() {
            let categories = model.category_count(feature);
            slots[feature as usize] = ColumnSlot { start: column * stride, categories };
        }
        Self { rows, unused, used, slots: slots.into() }
    }

    pub(crate) fn columns(&self) -> usize {
        self.used.len()
    }
}

/// One thread's copy of the rows that it is scoring. Rows past the end of the data hold stale values.
pub(crate) struct RowBlock<'a> {
    model: &'a Model,
    layout: BlockLayout,
    values: Vec<f64>,
    pub(crate) rows: usize,
    /// Where sparse entries were written, so that clearing costs no more than writing them did.
    written: Vec<usize>,
}

impl<'a> RowBlock<'a> {
    pub(crate) fn new(model: &'a Model, layout: &BlockLayout) -> Self {
        let values = vec![model.schema().absent.value(); layout.unused + layout.rows];
        Self { model, layout: layout.clone(), values, rows: 0, written: Vec::new() }
    }

    /// A feature's values, if the block holds them.
    #[inline]
    pub(super) fn column(&self, feature: u32) -> Option<&[f64]> {
        let start = self.layout.slots[feature as usize].start;
        (start != self.layout.unused).then(|| &self.values[start..start + self.rows])
    }

    #[inline]
    pub(crate) fn values(&self, feature: u32, rows: Range<usize>) -> &[f64] {
        &self.values[self.layout.slots[feature as usize].start..][rows]
    }

    #[inline]
    pub(crate) fn value(&self, feature: u32, row: usize) -> f64 {
        self.values[self.layout.slots[feature as usize].start + row]
    }

    #[inline]
    pub(crate) fn categories(&self, feature: u32) -> u32 {
        self.layout.slots[feature as usize].categories
    }

    /// Replaces the contents with `rows` rows, from row `first` on.
    pub(crate) fn load(&mut self, features: &Features<'_>, first: usize, rows: usize) {
        let (model, used) = (self.model, Arc::clone(&self.layout.used));
        self.rows = rows;
        for row in (0..rows).step_by(READ_ROWS) {
            for &feature in used.iter().take_while(|&&f| (f as usize) < features.dense_width()) {
                let column = &mut self.values[self.layout.slots[feature as usize].start..];
                let part = &mut column[row..rows.min(row + READ_ROWS)];
                features.read(feature as usize, first + row, part);
            }
        }
        if features.dense_width() < features.width() {
            self.load_sparse(features, first, rows);
        }
        for (feature, derived) in used.iter().rev().map_while(|&f| Some((f, model.as_derived(f)?)))
        {
            self.derive(feature, derived, rows);
        }
    }

    fn load_sparse(&mut self, features: &Features<'_>, first: usize, rows: usize) {
        let absent = self.model.schema().absent.value();
        self.written.drain(..).for_each(|at| self.values[at] = absent);
        for row in 0..rows {
            for (feature, value) in features.stored(first + row) {
                let at = self.layout.slots[feature].start + row;
                self.values[at] = value;
                self.written.push(at);
            }
        }
    }

    fn derive(&mut self, feature: u32, derived: &Derived, rows: usize) {
        for row in 0..rows {
            let value = derived.compute(|input| (self.value(input, row), self.categories(input)));
            self.values[self.layout.slots[feature as usize].start + row] = value;
        }
    }
}
