//! Dividing rows into blocks and among threads, and choosing the engine for them.

use std::ops::Range;

use exact::SimdLevel;
use ghist::Features;

use super::block::{BlockLayout, ROWS, RowBlock};
use super::row::KEPT;
use super::sweep::{Compiled, Sweeper};
use super::walk::{self, LANES};
use crate::{Model, Tree};

/// Below about this many steps down a tree, waking other threads costs more than it saves.
#[cfg(feature = "parallel")]
const PARALLEL_WORK: usize = 1 << 16;
/// With very many columns a block has fewer rows, to stay within this many values (2 MiB).
const MAX_VALUES: usize = 1 << 18;
/// Laying out this many features takes as long as one step of a lone sparse row.
const FEATURES_PER_STEP: usize = 2;
/// A sweep takes about this fraction of a walk's time.
const SWEEP_GAIN: usize = 8;

/// Some rows, and the trees to apply to them.
pub(super) struct Scorer<'a> {
    model: &'a Model,
    numbers: Range<usize>,
    features: &'a Features<'a>,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(model: &'a Model, numbers: Range<usize>, features: &'a Features<'a>) -> Self {
        Self { model, numbers, features }
    }

    /// Adds the trees to row-major margins, with the fastest engine that it may use.
    pub(super) fn add(&self, may_compile: bool, margins: &mut [f64]) {
        if self.has_few_rows() {
            return self.add_by_rows(margins);
        }
        let (model, layout) = (self.model, self.layout());
        let rows = layout.rows.min(self.features.rows());
        let pays = || {
            let compiled = Compiled::once_it_pays(model, self.steps());
            compiled.is_some_and(|it| it.pays(self.numbers.clone(), rows, layout.columns()))
        };
        let level = (may_compile && !model.cache.is_off && pays()).then(exact::simd_level);
        self.add_by_blocks(&layout, level, margins);
    }

    /// Whether the rows would not repay laying out blocks, which takes time for every feature.
    fn has_few_rows(&self) -> bool {
        let (rows, sparse) =
            (self.features.rows(), self.features.width() - self.features.dense_width());
        rows < LANES || self.steps() + self.features.stored_values() < sparse / FEATURES_PER_STEP
    }

    pub(super) fn layout(&self) -> BlockLayout {
        let rows =
            |columns: usize| (MAX_VALUES / (columns + 1)).min(self.features.rows()).min(ROWS);
        BlockLayout::new(self.model, self.trees(), rows)
    }

    /// Row by row, several trees at a time.
    pub(super) fn add_by_rows(&self, margins: &mut [f64]) {
        let (model, features) = (self.model, self.features);
        let absent = model.schema().absent.value();
        let mut first = vec![0.0; features.width().min(KEPT)];
        for (row, margins) in margins.chunks_mut(model.outputs()).enumerate() {
            let (dense, sparse) = first.split_at_mut(features.dense_width().min(KEPT));
            dense.chunks_mut(1).enumerate().for_each(|(f, value)| features.read(f, row, value));
            sparse.fill(absent);
            let stored = features.stored(row).take_while(|&(feature, _)| feature < KEPT);
            stored.for_each(|(feature, value)| first[feature] = value);
            let input = |feature: usize| match first.get(feature) {
                Some(&value) => value,
                None => features.get(row, feature).unwrap_or(absent),
            };
            model.add_to_row(self.numbers.clone(), input, margins);
        }
    }

    /// Tree by tree: a sweep with these instructions, or else a walk.
    pub(super) fn add_by_blocks(
        &self,
        layout: &BlockLayout,
        sweep: Option<SimdLevel>,
        margins: &mut [f64],
    ) {
        let (model, outputs) = (self.model, self.model.outputs());
        let sweep = sweep.map(|level| (Compiled::of(model), level));
        for_each_chunk(
            margins,
            layout.rows * outputs,
            self.steps() / if sweep.is_some() { SWEEP_GAIN } else { 1 },
            || {
                (
                    RowBlock::new(model, layout),
                    sweep.map(|(all, level)| Sweeper::new(all, level, outputs)),
                )
            },
            |(block, sweeper), number, margins| {
                block.load(self.features, number * layout.rows, margins.len() / outputs);
                if let Some(sweeper) = sweeper {
                    sweeper.add_trees(model.trees(), self.numbers.clone(), block, margins);
                } else {
                    for tree in self.trees() {
                        if tree.outputs().len() > 1 {
                            walk::add_vectors(exact::simd_level(), tree, block, |_| 0, margins);
                        } else {
                            let own = &mut margins[tree.outputs().start..];
                            walk::add_tree(tree, block, |_| 0, |row, it| own[row * outputs] += it);
                        }
                    }
                }
            },
        );
    }

    /// Each row's leaf in each tree.
    pub(super) fn leaves(&self) -> Result<Vec<u32>, super::PredictError> {
        let mut leaves = super::repeated(&vec![0; self.numbers.len()], self.features.rows())?;
        match leaves.is_empty() {
            true => {}
            false if self.has_few_rows() => self.leaves_by_rows(&mut leaves),
            false => self.leaves_by_blocks(&mut leaves),
        }
        Ok(leaves)
    }

    fn leaves_by_rows(&self, leaves: &mut [u32]) {
        let absent = self.model.schema().absent.value();
        for (row, leaves) in leaves.chunks_mut(self.numbers.len()).enumerate() {
            let input = |feature| self.features.get(row, feature).unwrap_or(absent);
            self.model.leaves_of_row(self.numbers.clone(), input, leaves);
        }
    }

    fn leaves_by_blocks(&self, leaves: &mut [u32]) {
        let (layout, trees) = (self.layout(), self.trees());
        let (chunk, block) = (layout.rows * trees.len(), || RowBlock::new(self.model, &layout));
        for_each_chunk(leaves, chunk, self.steps(), block, |block, number, leaves| {
            let rows = leaves.len() / trees.len();
            block.load(self.features, number * layout.rows, rows);
            for (i, tree) in trees.iter().enumerate() {
                let note = |row: usize, leaf| leaves[row * trees.len() + i] = leaf;
                walk::for_each_leaf(tree, block, rows, |_| 0, note);
            }
        });
    }

    fn trees(&self) -> &'a [Tree] {
        &self.model.trees()[self.numbers.clone()]
    }

    fn steps(&self) -> usize {
        let per_row: usize = self.trees().iter().map(|tree| tree.depth() + 1).sum();
        per_row.saturating_mul(self.features.rows())
    }
}

/// Calls `visit` with some scratch space, the number of a chunk and the chunk, on several threads if the
/// `work` is worth it.
pub(crate) fn for_each_chunk<T: Send, S>(
    values: &mut [T],
    chunk: usize,
    #[cfg_attr(not(feature = "parallel"), expect(unused_variables))] work: usize,
    scratch: impl Fn() -> S + Send + Sync,
    visit: impl Fn(&mut S, usize, &mut [T]) + Send + Sync,
) {
    #[cfg(feature = "parallel")]
    if work >= PARALLEL_WORK && values.len() > chunk && rayon::current_num_threads() > 1 {
        use rayon::prelude::*;
        // One task per thread, so that each makes its scratch space once.
        let tasks = rayon::current_num_threads().min(values.len().div_ceil(chunk));
        let chunks = std::sync::Mutex::new(values.chunks_mut(chunk).enumerate());
        let next = || chunks.lock().ok()?.next();
        return (0..tasks).into_par_iter().with_max_len(1).for_each(|_| {
            let mut own = None;
            while let Some((i, values)) = next() {
                visit(own.get_or_insert_with(&scratch), i, values);
            }
        });
    }
    let mut scratch = scratch();
    values.chunks_mut(chunk).enumerate().for_each(|(i, values)| visit(&mut scratch, i, values));
}
