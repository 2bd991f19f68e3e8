//! One call's trees, and the loops over chunks of rows, trees and background rows.

use std::collections::BTreeMap;
use std::ops::Range;

use exact::fearless_simd::Simd;
use ghist::Features;

use super::edges::{Edge, EdgeList};
use super::quadrature::{Point, gauss_legendre};
use super::route::side;
use super::walk::{LANES, Lanes, Walker};
use super::{ExplainError, MAX_TABLE_BYTES, MAX_VALUES};
use crate::model::{Model, Tree};
use crate::score::{BlockLayout, RowBlock, for_each_chunk};

/// Enough rows to repay filling a tree's tables.
const CHUNK_ROWS: usize = 16 * LANES;

/// How a split divides the rows when its feature is left out.
enum Reference<'a> {
    /// By these shares, per tree and edge.
    Covers(Vec<Vec<f64>>),
    /// All go the way of a background row, for each of these in turn.
    Background(RowBlock<'a>),
}

pub(super) struct TreeShap<'a> {
    model: &'a Model,
    trees: &'a [Tree],
    lists: Vec<EdgeList<'a>>,
    reference: Reference<'a>,
    /// The quadrature rules, by their number of points.
    rules: BTreeMap<usize, Vec<Point>>,
}

impl<'a> TreeShap<'a> {
    pub fn new(
        model: &'a Model,
        numbers: Range<usize>,
        background: Option<&Features>,
    ) -> Result<Self, ExplainError> {
        let (trees, mut rules) = (&model.trees()[numbers.clone()], BTreeMap::new());
        let (mut lists, mut shares) = (Vec::new(), Vec::new());
        for tree in numbers {
            let list = EdgeList::new(model, tree)?;
            if Walker::bytes(&list) > MAX_TABLE_BYTES {
                return Err(ExplainError::TreeTooLarge { tree });
            }
            if background.is_none() {
                shares.push(list.cover_shares(tree)?);
            }
            rules.entry(list.points).or_insert_with(|| gauss_legendre(list.points));
            lists.push(list);
        }
        let reference = match background {
            None => Reference::Covers(shares),
            Some(sample) => {
                let rows = sample.rows();
                let layout = BlockLayout::new(model, trees, |_| rows.min(MAX_VALUES));
                if rows == 0 || rows.saturating_mul(layout.columns() + 1) > MAX_VALUES {
                    return Err(ExplainError::BackgroundRows { rows });
                }
                let mut block = RowBlock::new(model, &layout);
                block.load(sample, 0, rows);
                Reference::Background(block)
            }
        };
        Ok(Self { model, trees, lists, reference, rules })
    }

    /// The number of games that each tree's values are the mean of.
    fn games(&self) -> usize {
        match &self.reference {
            Reference::Covers(_) => 1,
            Reference::Background(block) => block.rows,
        }
    }

    fn shares(&self, tree: usize, game: usize, shares: &mut Vec<f64>) {
        let list = &self.lists[tree];
        shares.clear();
        match &self.reference {
            Reference::Covers(all) => shares.extend(&all[tree]),
            Reference::Background(block) => {
                let follows = |edge: &Edge| side(list.tree, edge.parent, block, game) == edge.side;
                shares.extend(list.edges.iter().map(follows).map(f64::from));
            }
        }
    }

    /// What the trees add to each output when every feature is left out.
    pub fn means(&self) -> Vec<f64> {
        let (mut sums, mut shares) = (vec![0.0; self.model.outputs()], Vec::new());
        for (tree, list) in self.lists.iter().enumerate() {
            for game in 0..self.games() {
                self.shares(tree, game, &mut shares);
                list.tree.outputs().for_each(|output| sums[output] += list.mean(&shares, output));
            }
        }
        sums.iter().map(|sum| sum / self.games() as f64).collect()
    }

    /// Writes all but the biases into `values`, which holds zeros: for each row and output a vector,
    /// or with `PAIRS` a matrix.
    pub fn run<const PAIRS: bool>(&self, features: &Features, values: &mut [f64]) {
        let Some(per_row) = values.len().checked_div(features.rows()) else { return };
        let chunks = features.rows().div_ceil(CHUNK_ROWS);
        // Each thread gets the same number of chunks.
        #[cfg(feature = "parallel")]
        let chunks = match features.rows() {
            ..=LANES => chunks,
            _ => chunks.next_multiple_of(rayon::current_num_threads()),
        };
        let rows = features.rows().div_ceil(chunks).next_multiple_of(LANES);
        let layout = BlockLayout::new(self.model, self.trees, |_| rows);
        let block = || RowBlock::new(self.model, &layout);
        for_each_chunk(values, rows * per_row, usize::MAX, block, |block, number, values| {
            block.load(features, number * rows, values.len() / per_row);
            self.explain_block::<PAIRS>(block, values);
        });
    }

    fn explain_block<const PAIRS: bool>(&self, rows: &RowBlock, values: &mut [f64]) {
        let (mut walker, mut shares) = (Walker::default(), Vec::new());
        for (tree, list) in self.lists.iter().enumerate().filter(|(_, list)| !list.edges.is_empty())
        {
            for game in 0..self.games() {
                self.shares(tree, game, &mut shares);
                exact::vectorised!(exact::simd_level(), simd => {
                    walker.prepare(list, &shares, &self.rules[&list.points]);
                    self.add_tree::<PAIRS>(simd, list, &mut walker, rows, values);
                });
            }
        }
        if PAIRS {
            let width = self.model.schema().fields.len() + 1;
            values.chunks_mut(width * width).for_each(|matrix| complete(matrix, width));
        }
    }

    /// Adds a tree's Shapley values. With `PAIRS` they go on the diagonal, and interactions above it.
    #[inline(always)]
    fn add_tree<const PAIRS: bool>(
        &self,
        simd: impl Simd,
        list: &EdgeList,
        walker: &mut Walker,
        rows: &RowBlock,
        values: &mut [f64],
    ) {
        let width = self.model.schema().fields.len() + 1;
        let (per_output, per_column) = if PAIRS { (width * width, width + 1) } else { (width, 1) };
        let (per_row, games) = (per_output * self.model.outputs(), self.games() as f64);
        for (i, block) in values.chunks_mut(LANES * per_row).enumerate() {
            for output in list.tree.outputs() {
                let mut add = |at: usize, lanes: &Lanes, scale: f64| {
                    let cells = block[output * per_output + at..].iter_mut().step_by(per_row);
                    cells.zip(lanes).for_each(|(cell, lane)| *cell += lane * scale);
                };
                walker.walk::<PAIRS>(simd, list, output, rows, i * LANES, |one, other, lanes| {
                    let (one, other) = (&list.players[one], &list.players[other]);
                    for &(a, share) in one {
                        for &(b, other) in other.iter().filter(|it| it.0 != a) {
                            add(a.min(b) * width + a.max(b), lanes, share * other * 0.5 / games);
                        }
                    }
                });
                for (columns, credit) in list.players.iter().zip(&walker.credits) {
                    columns
                        .iter()
                        .for_each(|(at, share)| add(at * per_column, credit, share / games));
                }
            }
        }
    }
}

/// Mirrors the interactions, and takes them out of the Shapley values on the diagonal.
fn complete(matrix: &mut [f64], width: usize) {
    for a in 0..width {
        for b in a + 1..width {
            let interaction = matrix[a * width + b];
            matrix[b * width + a] = interaction;
            matrix[a * width + a] -= interaction;
            matrix[b * width + b] -= interaction;
        }
    }
}
