//! The weighted mean of several models' margins, as one list of trees.

use super::{Model, ModelError, Node, Tree};

impl Model {
    /// The model whose margins are the weighted mean of this one's, with a weight of 1, and those of the
    /// `others`. It has this one's rounds, over which the others' are spread evenly, and its record.
    ///
    /// # Errors
    /// If another has other features or outputs, a weight is not a positive number, this model has no
    /// round, or a leaf is linear.
    pub fn averaged_with(&self, others: &[(f64, Self)]) -> Result<Self, ModelError> {
        let members = || [(1.0, self)].into_iter().chain(others.iter().map(|it| (it.0, &it.1)));
        let total: f64 = members().map(|(weight, _)| weight).sum();
        let fits = |(weight, model): (f64, &Self)| {
            weight > 0.0
                && (&model.schema, model.outputs()) == (&self.schema, self.outputs())
                && model.trees.iter().all(|tree| tree.linear.is_empty())
        };
        if !(members().all(fits) && total.is_finite() && self.rounds() > 0) {
            return Err(ModelError::Member);
        }

        let mut mean = self.without_trees();
        mean.intercepts.fill(0.0);
        let mut rounds = vec![Vec::new(); self.rounds()];
        for (weight, model) in members() {
            let (share, features) = (weight / total, mean.share_features(model)?);
            mean.intercepts.iter_mut().zip(&model.intercepts).for_each(|(a, b)| *a += share * b);
            for (round, trees) in model.trees_by_round().enumerate() {
                for tree in trees {
                    let tree = tree.scaled(share, &features)?;
                    rounds[round * self.rounds() / model.rounds()].push(tree);
                }
            }
        }
        rounds.into_iter().try_for_each(|trees| mean.push_round(trees))?;
        Ok(mean)
    }

    /// This model's number for each feature of `other`. It takes on the derived ones that a tree uses.
    fn share_features(&mut self, other: &Self) -> Result<Vec<u32>, ModelError> {
        let mut is_used = vec![false; other.width + other.derived.len()];
        other.trees.iter().flat_map(|it| &*it.features).for_each(|&it| is_used[it as usize] = true);
        let number = |feature: u32| match other.as_derived(feature) {
            Some(derived) if is_used[feature as usize] => self.share_derived(derived.clone()),
            _ => Ok(feature),
        };
        (0..is_used.len() as u32).map(number).collect()
    }
}

impl Tree {
    /// The same splits on renumbered `features`, with a `share` of the values and gains.
    pub(super) fn scaled(&self, share: f64, features: &[u32]) -> Result<Self, ModelError> {
        let scaled = |node| match node {
            Node::Split { feature, rule, left, right } => {
                Node::Split { feature: features[feature as usize], rule, left, right }
            }
            Node::Leaf(value) => Node::Leaf(share * value),
            Node::VectorLeaf(values) => {
                Node::VectorLeaf(values.iter().map(|it| share * it).collect())
            }
            linear => linear,
        };
        let mut statistics = self.statistics().clone();
        statistics.gains.iter_mut().chain(&mut statistics.weights).for_each(|it| *it *= share);
        let nodes: Vec<_> = self.nodes().map(scaled).collect();
        Self::with_statistics(self.outputs().start as u32, &nodes, &statistics)
    }
}
