//! Deciding every split of a tree for every row of a block, 32 rows per instruction.
//!
//! That is far more comparisons than a walk makes, but none waits for another and none branches on
//! the data.

use std::ops::Range;

use exact::SimdLevel;
use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{Bytes as _, f64x4, i8x32, mask8x32};

use super::bins::{Bytes, SPARE};
use super::block::{ROWS, RowBlock};
use super::compile::{Compiled, MAX_EXITS, Op, Opcode, Program};
use super::walk;
use crate::Tree;

const VECTOR: usize = 32;
/// The vectors in a whole block. The top of the stack then takes half of AVX2's registers.
const LONG: usize = ROWS / VECTOR;
/// The vectors that are swept when a block has few rows.
const SHORT: usize = 2;

// Estimates of cost in processor cycles, from counts of instructions. They only choose the engine.
/// One row's step down a tree.
const STEP_COST: usize = 4;
/// Binning one value.
const BIN_COST: usize = 4;
/// One instruction of a program, for a whole block.
const OP_COST: usize = 8;

/// One thread's scratch space.
pub(super) struct Sweeper<'a> {
    compiled: &'a Compiled,
    level: SimdLevel,
    columns: Vec<Bytes>,
    stack: Vec<Bytes>,
}

impl Compiled {
    /// Whether sweeping these trees beats walking them, for blocks of this size.
    pub(super) fn pays(&self, trees: Range<usize>, rows: usize, features: usize) -> bool {
        let programs = &self.programs[trees];
        let steps: usize = programs.iter().map(|program| program.steps_saved).sum();
        let ops: usize = programs.iter().map(|program| program.ops.len()).sum();
        ops * OP_COST + rows * features * BIN_COST < rows * steps * STEP_COST
    }
}

impl<'a> Sweeper<'a> {
    pub(super) fn new(compiled: &'a Compiled, level: SimdLevel) -> Self {
        let columns = vec![Bytes::ZERO; compiled.binner.columns as usize];
        Self { compiled, level, columns, stack: vec![Bytes::ZERO; compiled.stack] }
    }

    /// Adds the trees with these numbers to the block's margins, of which a row has `outputs`.
    pub(super) fn add_trees(
        &mut self,
        all: &[Tree],
        numbers: Range<usize>,
        block: &RowBlock<'_>,
        margins: &mut [f64],
        outputs: usize,
    ) {
        let (compiled, mut exits) = (self.compiled, Bytes::ZERO);
        exact::vectorised!(self.level, compiled.binner.fill(block, &mut self.columns));
        for (tree, program) in all[numbers.clone()].iter().zip(&compiled.programs[numbers]) {
            if margins.len() <= SHORT * VECTOR * outputs {
                exact::vectorised!(self.level, s => self.run::<_, SHORT>(s, program, &mut exits));
            } else {
                exact::vectorised!(self.level, s => self.run::<_, LONG>(s, program, &mut exits));
            }
            if program.complete {
                let values = table(&compiled.exit_values, program);
                let margins = &mut margins[tree.outputs().start..];
                exact::vectorised!(self.level, s => add_values(s, values, &exits, margins, outputs));
            } else {
                let nodes = table(&compiled.exit_nodes, program);
                let start = |row: usize| nodes[usize::from(exits.0[row] as u8)];
                walk::add_tree(tree, block, start, margins, outputs);
            }
        }
    }

    /// Finds the exits of the first `N` vectors of rows. The top of the stack stays in registers.
    #[inline(always)]
    fn run<S: Simd, const N: usize>(&mut self, simd: S, program: &Program, exits: &mut Bytes) {
        let (columns, stack) = (self.columns.as_mut_slice(), self.stack.as_mut_slice());
        let (mut top, mut height) = ([i8x32::splat(simd, 0); N], 0);
        let mut ops = &self.compiled.ops[program.ops.clone()];
        while let Some(&Op { column, limit, exit, opcode }) = ops.split_off_first() {
            let (bytes, limit) = (&columns[column as usize], i8x32::splat(simd, limit));
            let leaf = i8x32::splat(simd, exit as i8);
            match opcode {
                Opcode::Fork => {
                    let below = &mut stack[height];
                    height += 1;
                    for (i, top) in top.iter_mut().enumerate() {
                        store(*top, below, i);
                        *top = leaf + simd.to_vector_mask8x32(goes_left(bytes, i, limit));
                    }
                }
                Opcode::TwoForks => {
                    let Some(&[fork, join]) = ops.split_off(..2) else { break };
                    let (fork_bytes, join_bytes) =
                        (&columns[fork.column as usize], &columns[join.column as usize]);
                    let (fork_limit, join_limit) =
                        (i8x32::splat(simd, fork.limit), i8x32::splat(simd, join.limit));
                    let (fork_leaf, below) =
                        (i8x32::splat(simd, fork.exit as i8), &mut stack[height]);
                    height += 1;
                    for (i, top) in top.iter_mut().enumerate() {
                        let left = leaf + simd.to_vector_mask8x32(goes_left(bytes, i, limit));
                        let right = fork_leaf
                            + simd.to_vector_mask8x32(goes_left(fork_bytes, i, fork_limit));
                        let chosen = goes_left(join_bytes, i, join_limit).select(left, right);
                        store(std::mem::replace(top, chosen), below, i);
                    }
                }
                Opcode::ExitLeft => {
                    for (i, top) in top.iter_mut().enumerate() {
                        *top = goes_left(bytes, i, limit).select(leaf, *top);
                    }
                }
                Opcode::ExitRight => {
                    for (i, top) in top.iter_mut().enumerate() {
                        *top = goes_left(bytes, i, limit).select(*top, leaf);
                    }
                }
                Opcode::Join => {
                    height -= 1;
                    let below = &stack[height];
                    for (i, top) in top.iter_mut().enumerate() {
                        *top = goes_left(bytes, i, limit).select(load(simd, below, i), *top);
                    }
                }
                Opcode::LookUp => {
                    let set = &self.compiled.sets[program.first_set + usize::from(exit)];
                    let set = i8x32::load_array_ref(simd, set);
                    let [spare, places, bits] = columns
                        .get_disjoint_mut([SPARE as usize, column as usize, column as usize + 1])
                        .expect("the three columns differ");
                    for i in 0..N {
                        let places = load(simd, places, i).to_bytes();
                        let bits = load(simd, bits, i);
                        let left = (set.swizzle_dyn(places) & bits).simd_eq(0);
                        store(simd.to_vector_mask8x32(left), spare, i);
                    }
                }
            }
        }
        for (i, top) in top.into_iter().enumerate() {
            store(top, exits, i);
        }
    }
}

#[inline(always)]
fn goes_left<S: Simd>(bytes: &Bytes, vector: usize, limit: i8x32<S>) -> mask8x32<S> {
    limit.simd_gt(load(limit.simd, bytes, vector))
}

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &Bytes, vector: usize) -> i8x32<S> {
    i8x32::load_array_ref(simd, &bytes.0.as_chunks::<VECTOR>().0[vector])
}

#[inline(always)]
fn store<S: Simd>(value: i8x32<S>, bytes: &mut Bytes, vector: usize) {
    value.store_array(&mut bytes.0.as_chunks_mut::<VECTOR>().0[vector]);
}

fn table<'a, T>(all: &'a [T], program: &Program) -> &'a [T; MAX_EXITS] {
    all[program.first_exit..].first_chunk().expect("the list is padded")
}

/// Adds the value at each row's exit to every `stride`-th margin.
#[inline(always)]
fn add_values<S: Simd>(
    simd: S,
    values: &[f64; MAX_EXITS],
    exits: &Bytes,
    margins: &mut [f64],
    stride: usize,
) {
    let value = |exit: i8| values[usize::from(exit as u8)];
    match <&mut [f64; ROWS]>::try_from(&mut *margins) {
        Ok(margins) if stride == 1 => {
            let (margins, exits) = (margins.as_chunks_mut::<4>().0, exits.0.as_chunks::<4>().0);
            for (margins, &[a, b, c, d]) in margins.iter_mut().zip(exits) {
                let leaves = f64x4::load_array(simd, [value(a), value(b), value(c), value(d)]);
                (f64x4::load_array_ref(simd, margins) + leaves).store_array(margins);
            }
        }
        _ => {
            let rows = margins.len().div_ceil(stride);
            for (row, &exit) in exits.0[..rows].iter().enumerate() {
                margins[row * stride] += value(exit);
            }
        }
    }
}
