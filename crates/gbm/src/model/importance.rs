//! How much the trees lean on each feature.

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
    /// One total per feature of the schema, over the default rounds. A split on a derived feature is
    /// shared equally among its inputs. The trees of an `sd` are left out, as their gains have another unit.
    ///
    /// It is `None` if a tree with splits lacks the statistic.
    pub fn importance(&self, kind: Importance) -> Option<Vec<f64>> {
        let mut totals = vec![0.0; self.schema.fields.len()];
        for tree in self.trees_but_of_sd() {
            for node in (0..tree.packed.len()).filter(|&node| tree.is_split(node)) {
                let amount = match kind {
                    Importance::Splits => 1.0,
                    Importance::Gain => *tree.statistics().gains.get(node)?,
                    Importance::Cover => *tree.statistics().covers.get(node)?,
                };
                let sources = self.sources(&tree.packed[node].feature);
                for &source in sources {
                    totals[source as usize] += amount / sources.len() as f64;
                }
            }
        }
        Some(totals)
    }
}
