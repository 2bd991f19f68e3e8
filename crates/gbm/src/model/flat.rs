//! The usual model, of numeric splits and constant leaves, in one array for scoring single rows.
//!
//! A lane of the walk is then a single index, and a step is two loads and a comparison. The array is
//! extended with every tree, so that a single-row call never has to build it.

use std::ops::Range;

use super::{Node, Rule, Side, Tree};

/// The trees that a row walks together, so that their chains of loads overlap.
const LANES: usize = 8;
/// A row has two inputs per feature: one where a missing value goes left, and one where it goes right.
const INPUTS: usize = 512;
/// The input that leaves read. It goes left at any value, which keeps a row in its leaf.
const LEAF_INPUT: usize = INPUTS - 2;
/// The steps between asking whether every tree has reached a leaf.
const STRIDE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
struct FlatNode {
    /// A split's threshold, or a leaf's value.
    number: f64,
    input: u32,
    /// The left child, whose neighbour is the right one. A leaf is its own.
    left: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct FlatTree {
    root: u32,
    depth: u32,
    output: u32,
}

/// A model's trees, up to the first that does not fit this form.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Flat {
    nodes: Vec<FlatNode>,
    trees: Vec<FlatTree>,
    /// Whether the model's next tree has no flat form.
    is_stuck: bool,
}

impl Flat {
    /// The most features in a row.
    pub(crate) const MAX_FEATURES: usize = LEAF_INPUT / 2;

    /// Follows a model's trees after some were appended or dropped.
    pub(super) fn follow(&mut self, trees: &[Tree]) {
        if let Some(dropped) = self.trees.get(trees.len()) {
            self.nodes.truncate(dropped.root as usize);
            self.trees.truncate(trees.len());
        }
        let waiting = &trees[self.trees.len()..];
        self.is_stuck = waiting.iter().any(|tree| self.is_stuck || self.push(tree).is_none());
    }

    fn push(&mut self, tree: &Tree) -> Option<()> {
        let root =
            u32::try_from(self.nodes.len() + tree.nodes().len()).ok()? - tree.nodes().len() as u32;
        let flatten = |(node, at)| match node {
            Node::Leaf(number) => Some(FlatNode { number, input: LEAF_INPUT as u32, left: at }),
            Node::Split {
                feature,
                rule: Rule::Numeric { threshold, missing, zero_is_missing: false },
                left,
                ..
            } if (feature as usize) < Self::MAX_FEATURES => {
                let input = 2 * feature + u32::from(missing == Side::Right);
                Some(FlatNode { number: threshold, input, left: root + left })
            }
            _ => None,
        };
        self.nodes.extend(tree.nodes().zip(root..).map(flatten).collect::<Option<Vec<_>>>()?);
        self.trees.push(FlatTree {
            root,
            depth: tree.depth() as u32,
            output: tree.outputs().start as u32,
        });
        Some(())
    }

    /// Whether it holds the trees with these numbers.
    pub(crate) fn holds(&self, numbers: &Range<usize>) -> bool {
        numbers.end <= self.trees.len()
    }

    /// Adds the trees with these numbers to a row's margins.
    pub(crate) fn add_to_row(&self, numbers: Range<usize>, row: &[f64], margins: &mut [f64]) {
        let mut inputs = [0.0; INPUTS];
        for (pair, &value) in inputs.as_chunks_mut().0.iter_mut().zip(row) {
            *pair = [value.max(f64::NEG_INFINITY), value];
        }
        inputs[LEAF_INPUT] = f64::NEG_INFINITY;
        for group in self.trees[numbers].chunks(LANES) {
            let values = self.leaves(group, &inputs).map(|leaf| self.nodes[leaf as usize].number);
            match margins {
                [margin] => {
                    *margin = values[..group.len()].iter().fold(*margin, |sum, value| sum + value)
                }
                _ => group
                    .iter()
                    .zip(values)
                    .for_each(|(tree, value)| margins[tree.output as usize] += value),
            }
        }
    }

    /// The row's leaf in each tree. Spare lanes repeat the first tree.
    #[inline(always)]
    #[expect(clippy::neg_cmp_op_on_partial_ord, reason = "the negation sends NaN right")]
    fn leaves(&self, group: &[FlatTree], inputs: &[f64; INPUTS]) -> [u32; LANES] {
        let (nodes, mut lanes, mut depth) = (&*self.nodes, [group[0].root; LANES], 0);
        for (lane, tree) in lanes.iter_mut().zip(group) {
            (*lane, depth) = (tree.root, depth.max(tree.depth as usize));
        }
        loop {
            for _ in 0..depth.min(STRIDE) {
                for lane in &mut lanes {
                    // The node exists. Unlike indexing, this keeps each lane in a register.
                    if let Some(node) = nodes.get(*lane as usize) {
                        *lane = node.left
                            + u32::from(!(inputs[node.input as usize % INPUTS] <= node.number));
                    }
                }
            }
            depth = depth.saturating_sub(STRIDE);
            if depth == 0 || lanes.iter().all(|&lane| nodes[lane as usize].left == lane) {
                return lanes;
            }
        }
    }
}
