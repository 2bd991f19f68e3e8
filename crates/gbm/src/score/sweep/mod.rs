//! Deciding every split of a tree for every row of a block, on sets of rows at one bit each.
//!
//! That is far more decisions than a walk makes. But one instruction makes up to 512, none branches on
//! the data, and splits with the same rule share the work of applying it.

mod bins;
mod compile;
mod conditions;
mod leaves;
#[cfg(target_arch = "x86_64")]
mod pages;
mod program;
mod rows;
mod sides;
mod thresholds;

use std::ops::Range;

use exact::SimdLevel;

use super::block::{ROWS, RowBlock};
use super::walk;
use crate::Tree;
use bins::ALL;
pub(super) use compile::Compiled;
use compile::{CompiledTree, Exits};
use leaves::Sums;
use program::BOUNDS;
use rows::{Numbers, RowSet};

/// One thread's scratch space.
pub(super) struct Sweeper<'a> {
    compiled: &'a Compiled,
    level: SimdLevel,
    /// A set for each slot, and then a program's bounds.
    sets: Vec<RowSet>,
    numbers: Numbers,
    /// One per output.
    sums: Vec<Sums>,
}

impl<'a> Sweeper<'a> {
    pub(super) fn new(compiled: &'a Compiled, level: SimdLevel, outputs: usize) -> Self {
        let spare = compiled.spare.lock().ok().and_then(|mut spare| spare.pop());
        let mut sets = spare.unwrap_or_else(|| vec![RowSet::NONE; compiled.slots + BOUNDS]);
        sets[ALL as usize] = RowSet::ALL;
        let numbers = Numbers([RowSet::NONE; _]);
        Self { compiled, level, sets, numbers, sums: vec![Sums([0.0; ROWS]); outputs] }
    }

    /// Adds the trees with these numbers to the block's row-major margins.
    pub(super) fn add_trees(
        &mut self,
        all: &[Tree],
        numbers: Range<usize>,
        block: &RowBlock<'_>,
        margins: &mut [f64],
    ) {
        let (compiled, outputs) = (self.compiled, self.sums.len());
        exact::vectorised_512!(self.level, simd => compiled.binner.fill(simd, block, &mut self.sets));
        compiled.sides.fill(self.level, &mut self.sets);
        for (output, sums) in self.sums.iter_mut().enumerate() {
            let rows = sums.0.iter_mut().zip(margins.chunks_exact(outputs));
            rows.for_each(|(sum, margins)| *sum = margins[output]);
        }
        for (tree, compiled) in all[numbers.clone()].iter().zip(&compiled.trees[numbers]) {
            self.add_tree(tree, compiled, block);
        }
        for (output, sums) in self.sums.iter().enumerate() {
            let rows = sums.0.iter().zip(margins.chunks_exact_mut(outputs));
            rows.for_each(|(&sum, margins)| margins[output] = sum);
        }
    }

    fn add_tree(&mut self, tree: &Tree, compiled: &CompiledTree, block: &RowBlock<'_>) {
        let (all, level, numbers) = (self.compiled, self.level, &mut self.numbers);
        let (sets, bounds) = self.sets.split_last_chunk_mut().expect("there is room for bounds");
        compiled.sides.fill(level, sets);
        let program = &compiled.program;
        exact::vectorised_512!(level, simd => program.run(simd, &all.steps, sets, bounds, numbers));
        match &compiled.exits {
            Exits::Leaves { leaves, output } => {
                leaves.add(level, &all.values, numbers, block.rows, &mut self.sums[*output]);
            }
            Exits::Nodes(nodes) => {
                let numbers = numbers.by_row(level);
                let add = |row: usize, output: usize, value| self.sums[output].0[row] += value;
                walk::add_tree(tree, block, |row| nodes[usize::from(numbers[row])], add);
            }
        }
    }
}

impl Drop for Sweeper<'_> {
    fn drop(&mut self) {
        if let Ok(mut spare) = self.compiled.spare.lock() {
            spare.push(std::mem::take(&mut self.sets));
        }
    }
}
