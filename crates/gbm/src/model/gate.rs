//! The splits that send rows with new values to a fallback.

use ghist::Features;

use super::{Flat, Model, ModelError, Node, Rule, Tree};

/// One that [`Model::add_fallbacks`] made. Values above its threshold are new.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gate {
    pub(crate) feature: u32,
    pub(crate) threshold: f64,
}

impl Gate {
    fn of(node: &Node) -> Option<Self> {
        let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = *node else {
            return None;
        };
        Some(Self { feature, threshold })
    }
}

impl Model {
    /// The gates of a model that has fallbacks for so many columns, in the order in which they are asked.
    pub fn gates(&self, columns: usize) -> Vec<Gate> {
        let nodes = self.trees.first().map_or(Vec::new(), |tree| tree.nodes().collect());
        let left = |node: &&Node| match node {
            Node::Split { left, .. } => nodes.get(*left as usize),
            _ => None,
        };
        std::iter::successors(nodes.first(), left).take(columns).map_while(Gate::of).collect()
    }

    /// The model that takes every value at `gate` for a new one.
    ///
    /// # Errors
    /// Never, for a gate of this model.
    pub fn behind(&self, gate: Gate) -> Result<Self, ModelError> {
        let mut model = self.clone();
        for tree in &mut model.trees {
            let mut nodes = Vec::from_iter(tree.nodes());
            for node in nodes.iter_mut().filter(|node| Gate::of(node) == Some(gate)) {
                if let Node::Split { rule: Rule::Numeric { threshold, .. }, .. } = node {
                    *threshold = f64::NEG_INFINITY;
                }
            }
            *tree = Tree::with_statistics(tree.outputs().start as u32, &nodes, tree.statistics())?;
        }
        model.flat = Flat::new(&model.schema).into();
        model.trees_changed();
        Ok(model)
    }

    pub(super) fn is_new_at(&self, gate: Gate, features: &Features<'_>, row: usize) -> bool {
        let input = |it: u32| features.get(row, it as usize).unwrap_or(self.schema.absent.value());
        let value = match self.as_derived(gate.feature) {
            Some(derived) => {
                let count = |it| self.categories(it).map_or(0, |all| all.len() as u32);
                derived.compute(|it| (input(it), count(it)))
            }
            None => input(gate.feature),
        };
        value > gate.threshold
    }
}
