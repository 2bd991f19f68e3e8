//! Exact SHAP values and interaction values. `walk` describes the method.

mod edges;
mod ensemble;
mod quadrature;
mod route;
mod walk;

use std::ops::Range;

use ghist::Features;

use crate::{Model, PredictError, PredictOptions};
use ensemble::TreeShap;

/// The most numbers in a result or a background sample (8 GiB). An allocation that succeeds does not
/// show that the memory exists.
const MAX_VALUES: usize = 1 << 30;
/// The most memory that a thread spends on one tree.
const MAX_TABLE_BYTES: usize = 1 << 30;

/// Why rows cannot be explained.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ExplainError {
    #[error(transparent)]
    Predict(#[from] PredictError),
    #[error("tree {tree} has no covers to weigh its branches by; supply a background sample")]
    NoCovers { tree: usize },
    #[error(
        "the split above node {node} of tree {tree} has a negative or infinite cover; supply a background sample"
    )]
    Cover { tree: usize, node: usize },
    #[error("tree {tree} has linear leaves, for which SHAP values are not supported")]
    LinearLeaves { tree: usize },
    #[error("tree {tree} is too large to explain: its tables would take more than 1 GiB")]
    TreeTooLarge { tree: usize },
    #[error("the model has {expected} features, but the background sample has {found}")]
    BackgroundWidth { expected: usize, found: usize },
    #[error("the background sample has {rows} rows; it needs at least one, and must fit in 8 GiB")]
    BackgroundRows { rows: usize },
    #[error(
        "{rows} rows of {per_row} values each do not fit in memory or in the limit of 8 GiB; \
         explain fewer rows at a time"
    )]
    TooLarge { rows: usize, per_row: usize },
}

/// What is explained. By default: the model's default rounds, with branches weighed by their covers.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExplainOptions<'a> {
    margins: PredictOptions<'a>,
    background: Option<&'a Features<'a>>,
}

impl<'a> ExplainOptions<'a> {
    /// Uses the first `rounds` rounds. `None` leaves it to the model.
    pub fn rounds(self, rounds: impl Into<Option<usize>>) -> Self {
        Self { margins: self.margins.rounds(rounds), ..self }
    }

    /// Uses only these rounds. The bias still includes the intercept.
    pub fn round_range(self, rounds: Range<usize>) -> Self {
        Self { margins: self.margins.round_range(rounds), ..self }
    }

    /// Adds offsets to the bias: one per row, or row by row one per output.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { margins: self.margins.offsets(offsets), ..self }
    }

    /// Adds no offsets, even if the model was trained with them.
    pub fn without_offsets(self) -> Self {
        Self { margins: self.margins.without_offsets(), ..self }
    }

    /// Gives interventional values: a feature that is left out takes its value from each of these
    /// rows in turn. No covers are needed, and the time grows with the number of rows.
    pub fn background(self, sample: &'a Features<'a>) -> Self {
        Self { background: Some(sample), ..self }
    }
}

impl Model {
    /// SHAP values: for each row and output, one per feature and then the bias. They add up to the
    /// margin. With the `parallel` feature, the threads of the caller's rayon pool share the rows.
    ///
    /// ```
    /// use gbm::{ExplainOptions, Model, Node, Rule, Side, Statistics, Transform, Tree};
    /// use ghist::{Features, Schema};
    ///
    /// let mut model = Model::new(Schema::numeric(2), "squared", vec![10.0], Transform::Identity)?;
    /// let split = Node::Split { feature: 0, rule: Rule::at_most(0.5, Side::Right), left: 1, right: 2 };
    /// let nodes = [split, Node::Leaf(0.0), Node::Leaf(4.0)];
    /// let statistics = Statistics { covers: vec![4.0, 3.0, 1.0], ..Statistics::default() };
    /// model.push_round(vec![Tree::with_statistics(0, &nodes, &statistics)?])?;
    ///
    /// let values = model.shap_values(&Features::row_major(&[1.0, 7.0], 2)?, ExplainOptions::default())?;
    /// assert!((values[0] - 3.0).abs() < 1e-12);
    /// assert_eq!(values[1..], [0.0, 11.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As [`Model::predict`], and if a tree has linear leaves, there are neither covers nor a
    /// background sample, or the result is too large.
    pub fn shap_values(
        &self,
        features: &Features<'_>,
        options: ExplainOptions<'_>,
    ) -> Result<Vec<f64>, ExplainError> {
        self.explain::<false>(features, options)
    }

    /// SHAP interaction values: for each row and output, a symmetric matrix over the features and then
    /// the bias. Each of its rows adds up to that feature's SHAP value.
    ///
    /// # Errors
    /// As [`Model::shap_values`].
    pub fn shap_interactions(
        &self,
        features: &Features<'_>,
        options: ExplainOptions<'_>,
    ) -> Result<Vec<f64>, ExplainError> {
        self.explain::<true>(features, options)
    }

    fn explain<const PAIRS: bool>(
        &self,
        features: &Features<'_>,
        options: ExplainOptions<'_>,
    ) -> Result<Vec<f64>, ExplainError> {
        let (expected, fields) = (self.width, self.schema().fields.len());
        if let Some(found) = options.background.map(Features::width).filter(|&w| w != expected) {
            return Err(ExplainError::BackgroundWidth { expected, found });
        }
        let per_output = (fields + 1).saturating_pow(if PAIRS { 2 } else { 1 });
        let (rows, per_row) = (features.rows(), per_output.saturating_mul(self.outputs()));
        let (len, mut values) = (rows.saturating_mul(per_row), Vec::new());
        if len > MAX_VALUES || values.try_reserve_exact(len).is_err() {
            return Err(ExplainError::TooLarge { rows, per_row });
        }
        // The margins before any tree. This also checks the width and the offsets.
        let starts = self.predict(features, options.margins.margin(true).rounds(0))?;
        let trees = self.tree_numbers(options.margins.range(self))?;
        let shap = TreeShap::new(self, trees, options.background)?;

        values.resize(len, 0.0);
        shap.run::<PAIRS>(features, &mut values);
        let means = shap.means();
        let biases = starts.iter().zip(means.iter().cycle()).map(|(start, mean)| start + mean);
        let outputs = values.chunks_mut(per_output);
        outputs.zip(biases).for_each(|(all, bias)| all[per_output - 1] = bias);
        Ok(values)
    }
}
