//! How much the trees lean on each feature.

use std::collections::BTreeMap;

use super::Model;

/// What [`Model::importance`] adds up over a feature's splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Importance {
    /// One for each split.
    Splits,
    /// The gain of each split.
    Gain,
    /// The sum of the Hessians of the rows that reach each split.
    Cover,
}

impl Model {
    /// One total per field of the schema, over the default rounds. A split on a derived feature is
    /// shared among its inputs, and one on a token counts for its text. The trees of an `sd` are
    /// left out, as their gains have another unit.
    ///
    /// It is `None` if a tree with splits lacks the statistic.
    pub fn importance(&self, kind: Importance) -> Option<Vec<f64>> {
        let mut totals = vec![0.0; self.schema.fields.len()];
        self.for_each_split(kind, |feature, amount| {
            for (source, share) in self.source_shares(&feature) {
                totals[source as usize] += amount * share;
            }
        })?;
        Some(totals)
    }

    /// The same for each of the [derived](Model::derived) features.
    pub fn derived_importance(&self, kind: Importance) -> Option<Vec<f64>> {
        let mut totals = vec![0.0; self.derived.len()];
        self.for_each_split(kind, |feature, amount| {
            if let Some(place) = (feature as usize).checked_sub(self.width) {
                totals[place] += amount;
            }
        })?;
        Some(totals)
    }

    /// The same for the tokens of one field, as far as trees split on them. The largest total comes first.
    pub fn token_importance(&self, field: usize, kind: Importance) -> Option<Vec<(&str, f64)>> {
        let mut totals = BTreeMap::<&str, f64>::new();
        self.for_each_split(kind, |feature, amount| {
            if let Some((_, token)) = self.as_token(feature).filter(|it| it.0 == field) {
                *totals.entry(token).or_default() += amount;
            }
        })?;
        let mut totals = Vec::from_iter(totals);
        totals.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(totals)
    }

    /// Passes each split's feature and amount to `add`.
    fn for_each_split(&self, kind: Importance, mut add: impl FnMut(u32, f64)) -> Option<()> {
        for tree in self.trees_but_of_sd() {
            for node in (0..tree.packed.len()).filter(|&node| tree.is_split(node)) {
                let amount = match kind {
                    Importance::Splits => 1.0,
                    Importance::Gain => *tree.statistics().gains.get(node)?,
                    Importance::Cover => *tree.statistics().covers.get(node)?,
                };
                add(tree.packed[node].feature, amount);
            }
        }
        Some(())
    }
}
