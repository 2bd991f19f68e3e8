//! From raw columns to a tree: cuts, bins and growth in one call.

use exact::{Draws, Sum};
use ghist::{BinIndex, Cuts, Features, Schema};

use super::DecisionTree;
use crate::{Error, GrowParams, Grower, Tree};

/// The settings of [`DecisionTree::fit`]. Start from the default and change fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FitOptions {
    /// The limits and penalties of growth. By default `reg_lambda` is 0 here: it suits the small residuals
    /// of boosting, but in a single tree it holds back the splits of nodes that lie far from the mean.
    pub params: GrowParams,
    /// The most bins of a numeric feature, the missing bin included. The default is 256.
    pub max_bin: usize,
    /// For sampled columns and random thresholds.
    pub seed: u64,
}

impl Default for FitOptions {
    fn default() -> Self {
        let params = GrowParams { reg_lambda: 0.0, ..GrowParams::default() };
        Self { params, max_bin: 256, seed: 0 }
    }
}

impl DecisionTree {
    /// Fits `labels` by least squares, in the current rayon pool. Labels of 0 and 1 give probabilities.
    ///
    /// A leaf predicts the mean of its labels, which any penalty pulls towards the mean of all.
    ///
    /// # Errors
    /// If there is not one finite label per row, and as [`DecisionTree::fit_gradients`].
    pub fn fit(
        schema: &Schema,
        features: &Features<'_>,
        labels: &[f64],
        options: &FitOptions,
    ) -> Result<Self, Error> {
        let rows = features.rows();
        if labels.len() != rows {
            return Err(Error::Labels { labels: labels.len(), rows });
        }
        if let Some(row) = labels.iter().position(|label| !label.is_finite()) {
            return Err(Error::Label { row, label: labels[row] });
        }
        let mean = labels.iter().copied().collect::<Sum>().value() / rows as f64;
        let grads: Vec<f64> = labels.iter().map(|label| mean - label).collect();
        let (mut tree, cuts) = grow(schema, features, &grads, &vec![1.0; rows], options)?;
        tree.nodes.iter_mut().for_each(|node| node.weight += mean);
        Self::new(&tree, schema, &cuts)
    }

    /// Fits a gradient and a Hessian per row, in the current rayon pool. A leaf predicts its Newton step,
    /// `-G / (H + λ)` without other penalties. A negative Hessian drops its row.
    ///
    /// # Errors
    /// If a setting is out of range, the rows are not as wide as the schema or there are none, there is
    /// not one finite gradient and Hessian per row, or a step is too large for `f64`.
    pub fn fit_gradients(
        schema: &Schema,
        features: &Features<'_>,
        grads: &[f64],
        hessians: &[f64],
        options: &FitOptions,
    ) -> Result<Self, Error> {
        let (tree, cuts) = grow(schema, features, grads, hessians, options)?;
        Self::new(&tree, schema, &cuts)
    }
}

fn grow(
    schema: &Schema,
    features: &Features<'_>,
    grads: &[f64],
    hessians: &[f64],
    options: &FitOptions,
) -> Result<(Tree, Cuts), Error> {
    super::check_width(features.width(), schema)?;
    let cuts = Cuts::fit(schema, std::slice::from_ref(features), options.max_bin)?;
    let index = BinIndex::new(features, &cuts)?;
    let mut grower = Grower::new(index.layout(), options.params.clone());
    let tree = grower.fit(&index, grads, hessians, Draws::new(options.seed))?;
    Ok((tree, cuts))
}
