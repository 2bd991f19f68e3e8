//! One call's trees, and the loops over chunks of rows, trees and background rows.

use std::collections::BTreeMap;
use std::ops::Range;

use exact::fearless_simd::Simd;
use ghist::Features;

use super::plan::Plan;
use super::quadrature::{Point, gauss_legendre};
use super::rows::{Inputs, Rows};
use super::walk::{LANES, Lanes, Walker};
use super::{ExplainError, MAX_TABLE_BYTES, MAX_VALUES};
use crate::Model;

/// Enough rows to repay filling a tree's tables.
const CHUNK_ROWS: usize = 16 * LANES;

/// How a split divides the rows when its feature is left out.
enum Reference {
    /// By these shares, per tree and edge.
    Covers(Vec<Vec<f64>>),
    /// All go the way of a background row, for each of these in turn.
    Background(Rows),
}

pub(super) struct Job<'a> {
    model: &'a Model,
    inputs: Inputs,
    plans: Vec<Plan>,
    reference: Reference,
    /// The quadrature rules, by their number of points.
    rules: BTreeMap<usize, Vec<Point>>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a Model,
        trees: Range<usize>,
        background: Option<&Features>,
    ) -> Result<Self, ExplainError> {
        let (mut inputs, mut rules) = (Inputs::new(model), BTreeMap::new());
        let (mut plans, mut shares) = (Vec::new(), Vec::new());
        for tree in trees {
            let plan = Plan::new(model, tree, &mut inputs)?;
            if Walker::bytes(&plan) > MAX_TABLE_BYTES {
                return Err(ExplainError::TreeTooLarge { tree });
            }
            if background.is_none() {
                shares.push(plan.cover_shares(&model.trees()[tree], tree)?);
            }
            rules.entry(plan.points).or_insert_with(|| gauss_legendre(plan.points));
            plans.push(plan);
        }
        let reference = match background.map(|sample| (sample, sample.rows())) {
            None => Reference::Covers(shares),
            Some((_, rows)) if rows == 0 || rows.saturating_mul(inputs.len()) > MAX_VALUES => {
                return Err(ExplainError::BackgroundRows { rows });
            }
            Some((sample, rows)) => {
                Reference::Background(Rows::read(model, &inputs, sample, 0, rows))
            }
        };
        Ok(Self { model, inputs, plans, reference, rules })
    }

    /// The number of games that each tree's values are the mean of.
    fn games(&self) -> usize {
        match &self.reference {
            Reference::Covers(_) => 1,
            Reference::Background(rows) => rows.len,
        }
    }

    fn shares(&self, tree: usize, game: usize, shares: &mut Vec<f64>) {
        let Plan { edges, tests, .. } = &self.plans[tree];
        shares.clear();
        match &self.reference {
            Reference::Covers(all) => shares.extend(&all[tree]),
            Reference::Background(rows) => shares.extend(
                edges.iter().map(|edge| f64::from(rows.side(&tests[edge.test], game) == edge.side)),
            ),
        }
    }

    /// What the trees add to each output when every feature is left out.
    pub fn means(&self) -> Vec<f64> {
        let (mut sums, mut shares) = (vec![0.0; self.model.outputs()], Vec::new());
        for (tree, plan) in self.plans.iter().enumerate() {
            for game in 0..self.games() {
                self.shares(tree, game, &mut shares);
                plan.outputs.clone().for_each(|output| sums[output] += plan.mean(&shares, output));
            }
        }
        sums.iter().map(|sum| sum / self.games() as f64).collect()
    }

    /// Writes all but the biases into `values`, which holds zeros: for each row and output a vector,
    /// or with `PAIRS` a matrix.
    pub fn run<const PAIRS: bool>(&self, features: &Features, values: &mut [f64]) {
        let Some(per_row) = values.len().checked_div(features.rows()) else { return };
        #[cfg(feature = "parallel")]
        if features.rows() > LANES {
            use rayon::prelude::*;
            // The same number of chunks for each thread.
            let threads = rayon::current_num_threads();
            let chunks = features.rows().div_ceil(CHUNK_ROWS).next_multiple_of(threads);
            let rows = features.rows().div_ceil(chunks).next_multiple_of(LANES);
            let chunks = values.par_chunks_mut(rows * per_row).enumerate();
            return chunks
                .for_each(|(i, chunk)| self.chunk::<PAIRS>(features, i * rows, per_row, chunk));
        }
        for (i, chunk) in values.chunks_mut(per_row.saturating_mul(CHUNK_ROWS)).enumerate() {
            self.chunk::<PAIRS>(features, i * CHUNK_ROWS, per_row, chunk);
        }
    }

    fn chunk<const PAIRS: bool>(
        &self,
        features: &Features,
        first: usize,
        per_row: usize,
        values: &mut [f64],
    ) {
        let rows = Rows::read(self.model, &self.inputs, features, first, values.len() / per_row);
        let (mut walker, mut shares) = (Walker::default(), Vec::new());
        for (tree, plan) in self.plans.iter().enumerate().filter(|(_, plan)| plan.depth > 0) {
            for game in 0..self.games() {
                self.shares(tree, game, &mut shares);
                exact::vectorised!(exact::simd_level(), simd => {
                    walker.prepare(plan, &shares, &self.rules[&plan.points]);
                    self.add_tree::<PAIRS>(simd, plan, &mut walker, &rows, values);
                });
            }
        }
        if PAIRS {
            let side = self.model.schema().fields.len() + 1;
            values.chunks_mut(side * side).for_each(|matrix| complete(matrix, side));
        }
    }

    /// Adds a tree's Shapley values. With `PAIRS` they go on the diagonal, and interactions above it.
    #[inline(always)]
    fn add_tree<const PAIRS: bool>(
        &self,
        simd: impl Simd,
        plan: &Plan,
        walker: &mut Walker,
        rows: &Rows,
        values: &mut [f64],
    ) {
        let side = self.model.schema().fields.len() + 1;
        let (per_output, per_column) = if PAIRS { (side * side, side + 1) } else { (side, 1) };
        let (per_row, games) = (per_output * self.model.outputs(), self.games() as f64);
        for (i, block) in values.chunks_mut(LANES * per_row).enumerate() {
            for output in plan.outputs.clone() {
                let mut add = |at: usize, lanes: &Lanes, scale: f64| {
                    let cells = block[output * per_output + at..].iter_mut().step_by(per_row);
                    cells.zip(lanes).for_each(|(cell, lane)| *cell += lane * scale);
                };
                walker.walk::<PAIRS>(simd, plan, output, (rows, i * LANES), |one, other, lanes| {
                    let (one, other) = (&plan.players[one], &plan.players[other]);
                    let scale = 0.5 / (games * (one.len() * other.len()) as f64);
                    for &a in one {
                        for &b in other.iter().filter(|&&b| b != a) {
                            add(a.min(b) * side + a.max(b), lanes, scale);
                        }
                    }
                });
                for (columns, credit) in plan.players.iter().zip(&walker.credits) {
                    let scale = 1.0 / (games * columns.len() as f64);
                    columns.iter().for_each(|column| add(column * per_column, credit, scale));
                }
            }
        }
    }
}

/// Mirrors the interactions, and takes them out of the Shapley values on the diagonal.
fn complete(matrix: &mut [f64], side: usize) {
    for a in 0..side {
        for b in a + 1..side {
            let interaction = matrix[a * side + b];
            matrix[b * side + a] = interaction;
            matrix[a * side + a] -= interaction;
            matrix[b * side + b] -= interaction;
        }
    }
}
