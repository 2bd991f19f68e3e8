//! Models that are made of another's trees.

use std::ops::Range;

use super::{Flat, Model, ModelError};

impl Model {
    /// The model of these rounds alone, with the same intercepts.
    ///
    /// # Errors
    /// If the model lacks one of them.
    pub fn slice(&self, rounds: Range<usize>) -> Result<Self, ModelError> {
        let (Range { start, end }, available) = (rounds, self.rounds());
        if start > end || end > available {
            return Err(ModelError::Rounds { start, end, available });
        }
        if start == 0 {
            let mut first = self.clone();
            first.truncate(end);
            return first.set_default_rounds(None).map(|()| first);
        }
        let mut part = self.without_trees();
        let mut wanted = self.trees_by_round().take(end).skip(start);
        wanted.try_for_each(|trees| part.push_round(trees.to_vec())).map(|()| part)
    }

    /// The model whose trees add `factor` times as much, to intercepts that have the `shifts` added.
    #[cfg(feature = "train")]
    pub(crate) fn rescaled(&self, factor: f64, shifts: &[f64]) -> Result<Self, ModelError> {
        if self.trees.iter().any(|tree| !tree.linear.is_empty()) {
            return Err(ModelError::Calibration("needs leaves that are not linear"));
        }
        let mut other = self.without_trees();
        let features = Vec::from_iter(0..(self.width + self.derived.len()) as u32);
        other.intercepts.iter_mut().zip(shifts).for_each(|(intercept, shift)| *intercept += shift);
        for trees in self.trees_by_round() {
            let scaled = trees.iter().map(|tree| tree.scaled(factor, &features));
            other.push_round(scaled.collect::<Result<_, _>>()?)?;
        }
        other.set_default_rounds(self.default_rounds).map(|()| other)
    }

    pub(super) fn without_trees(&self) -> Self {
        let mut bare = self.clone();
        (bare.trees, bare.round_starts, bare.default_rounds) = (Vec::new(), vec![0], None);
        bare.flat = Flat::new(&self.schema).into();
        bare.trees_changed();
        bare
    }
}
