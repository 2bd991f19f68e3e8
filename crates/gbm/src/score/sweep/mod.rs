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
        let compiled = self.compiled;
        exact::vectorised_512!(self.level, simd => compiled.binner.fill(simd, block, &mut self.sets));
        compiled.sides.fill(self.level, &mut self.sets);
        // Vector leaves are added row by row, and others output by output.
        let mut are_in_sums = false;
        for (tree, compiled) in all[numbers.clone()].iter().zip(&compiled.trees[numbers]) {
            if are_in_sums != (tree.outputs().len() == 1) {
                self.swap_sums(margins);
                are_in_sums = !are_in_sums;
            }
            self.add_tree(tree, compiled, block, margins);
        }
        if are_in_sums {
            self.swap_sums(margins);
        }
    }

    /// Exchanges the row-major margins with the sums.
    fn swap_sums(&mut self, margins: &mut [f64]) {
        let outputs = self.sums.len();
        for (output, sums) in self.sums.iter_mut().enumerate() {
            let rows = sums.0.iter_mut().zip(margins.chunks_exact_mut(outputs));
            rows.for_each(|(sum, margins)| std::mem::swap(sum, &mut margins[output]));
        }
    }

    fn add_tree(
        &mut self,
        tree: &Tree,
        compiled: &CompiledTree,
        block: &RowBlock<'_>,
        margins: &mut [f64],
    ) {
        let (all, level, numbers) = (self.compiled, self.level, &mut self.numbers);
        let (sets, bounds) = self.sets.split_last_chunk_mut().expect("there is room for bounds");
        compiled.sides.fill(level, sets);
        let program = &compiled.program;
        exact::vectorised_512!(level, simd => program.run(simd, &all.steps, sets, bounds, numbers));
        match &compiled.exits {
            Exits::Leaves { leaves, output } => {
                leaves.add(level, &all.values, numbers, block.rows, &mut self.sums[*output]);
            }
            Exits::Vectors(nodes) => {
                let mut leaves = [0; ROWS];
                let rows = leaves.iter_mut().zip(numbers.by_row(level)).take(block.rows);
                rows.for_each(|(leaf, number)| *leaf = nodes[usize::from(number)]);
                walk::add_vector_leaves(level, tree, &leaves[..block.rows], margins);
            }
            Exits::Nodes(nodes) => {
                let numbers = numbers.by_row(level);
                let start = |row: usize| nodes[usize::from(numbers[row])];
                if tree.outputs().len() > 1 {
                    return walk::add_vectors(level, tree, block, start, margins);
                }
                let sums = &mut self.sums[tree.outputs().start].0;
                walk::add_tree(tree, block, start, |row, value| sums[row] += value);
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
