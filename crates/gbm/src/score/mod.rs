//! Scoring. A row's result depends on neither the engine, its block nor the number of threads.
//!
//! Three engines find leaves: [`row`] for a few rows, [`sweep`] for blocks, and [`walk`] for blocks
//! that do not repay binning and for the parts of trees that a sweep leaves. [`batch`] chooses.

mod batch;
mod block;
mod row;
mod sweep;
#[cfg(test)]
mod tests;
mod walk;

use std::ops::Range;

use ghist::Features;

use crate::{Model, Transform};
use batch::Scorer;
pub(crate) use batch::for_each_chunk;
pub(crate) use block::{BlockLayout, RowBlock};
pub use row::Value;

/// The rows that a thread transforms at a time.
const TRANSFORM_ROWS: usize = 4096;

/// Why rows cannot be scored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum PredictError {
    #[error("the model has {expected} features, but the data has {found}")]
    Width { expected: usize, found: usize },
    #[error("{rounds} rounds were asked for, but the model has {available}")]
    Rounds { rounds: usize, available: usize },
    #[error("{rows} rows of {per_row} values do not fit in memory; score fewer rows at a time")]
    TooLarge { rows: usize, per_row: usize },
    #[error("the model was trained with offsets; supply them, or ask to predict without them")]
    OffsetsNeeded,
    #[error(
        "{offsets} offsets do not fit {rows} rows with {outputs} outputs; \
         supply one per row, or one per row and output"
    )]
    OffsetCount { offsets: usize, rows: usize, outputs: usize },
    #[error("the offset of row {row} is NaN")]
    OffsetMissing { row: usize },
    #[error("the row needs a value for each feature, and for any offset and exposure")]
    RowOffsets,
    #[error("the {role} must be {expected}")]
    OffsetValue { role: &'static str, expected: &'static str },
    #[error("the range of rounds {start}..{end} runs backwards")]
    RoundOrder { start: usize, end: usize },
    #[error("the buffer has room for {found} values, but the model has {outputs} outputs")]
    Buffer { outputs: usize, found: usize },
    #[error("feature {feature:?} takes {expected}")]
    ValueKind { feature: String, expected: &'static str },
}

/// What [`Model::predict`] computes. By default: predictions from the model's default rounds.
///
/// ```
/// let margins_of_ten_rounds = gbm::PredictOptions::default().margin(true).rounds(10);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct PredictOptions<'a> {
    margin: bool,
    first_round: usize,
    rounds: Option<usize>,
    offsets: RowOffsets<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
enum RowOffsets<'a> {
    #[default]
    Unmentioned,
    Waived,
    Given(&'a [f64]),
}

impl<'a> PredictOptions<'a> {
    /// Whether to return margins, which are not transformed.
    pub fn margin(self, margin: bool) -> Self {
        Self { margin, ..self }
    }

    /// Uses the first `rounds` rounds. `None` leaves it to the model.
    pub fn rounds(self, rounds: impl Into<Option<usize>>) -> Self {
        Self { first_round: 0, rounds: rounds.into(), ..self }
    }

    /// Uses only these rounds, counted from 0. Intercepts and offsets are added whatever the range.
    pub fn round_range(self, rounds: Range<usize>) -> Self {
        Self { first_round: rounds.start, rounds: Some(rounds.end), ..self }
    }

    /// Adds offsets to the intercepts: one per row, or row by row one per output.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: RowOffsets::Given(offsets), ..self }
    }

    /// Adds no offsets, even if the model was trained with them.
    pub fn without_offsets(self) -> Self {
        Self { offsets: RowOffsets::Waived, ..self }
    }

    pub(crate) fn range(self, model: &Model) -> Range<usize> {
        self.first_round..self.rounds.unwrap_or(model.rounds_in_use())
    }
}

impl Model {
    /// The number of values per row that [`Model::predict`] returns with these options.
    pub fn prediction_width(&self, options: PredictOptions<'_>) -> usize {
        if options.margin { self.outputs() } else { self.transform().width(self.outputs()) }
    }

    /// Scores every row, and returns [`Model::prediction_width`] values for each, row by row.
    ///
    /// Columns are in the order of the schema, with categories as codes, and then come the
    /// [tokens](ghist::Schema::texts) of any texts. With the `parallel` feature, large inputs use the threads of the caller's rayon pool.
    ///
    /// # Errors
    /// If the width, the rounds or the offsets do not fit the model and the data, or the result does
    /// not fit in memory.
    pub fn predict(
        &self,
        features: &Features<'_>,
        options: PredictOptions<'_>,
    ) -> Result<Vec<f64>, PredictError> {
        let mut values = repeated(self.intercepts(), features.rows())?;
        self.add_offsets(options.offsets, &mut values)?;
        self.scorer(options.range(self), features)?.add(true, &mut values);
        Ok(if options.margin { values } else { self.predictions_from(values) })
    }

    /// The leaf that each row reaches in each tree of the chosen rounds, row by row. A leaf is its
    /// position in [`Tree::nodes`](crate::Tree::nodes), or in an imported tree the number that its
    /// library gives it. Of the options, only the rounds matter.
    ///
    /// # Errors
    /// If the width or the rounds do not fit the model.
    pub fn leaf_indices(
        &self,
        features: &Features<'_>,
        options: PredictOptions<'_>,
    ) -> Result<Vec<u32>, PredictError> {
        let mut leaves = self.scorer(options.range(self), features)?.leaves()?;
        let trees = self.trees_of(options.range(self));
        if trees.iter().any(|tree| tree.numbers().is_some()) {
            for (leaf, tree) in leaves.iter_mut().zip(trees.iter().cycle()) {
                *leaf = tree.numbers().map_or(*leaf, |numbers| numbers[*leaf as usize]);
            }
        }
        Ok(leaves)
    }

    /// Adds the trees of some rounds to row-major margins. Only a range from the first round compiles
    /// the model, so keeping up with a growing one costs no more than its new trees.
    ///
    /// # Errors
    /// If the width or the rounds do not fit the model.
    ///
    /// # Panics
    /// If `margins` does not hold one value per row and output.
    pub fn add_rounds(
        &self,
        rounds: Range<usize>,
        features: &Features<'_>,
        margins: &mut [f64],
    ) -> Result<(), PredictError> {
        let may_compile = rounds.start == 0 && !rounds.is_empty();
        let scorer = self.scorer(rounds, features)?;
        assert_eq!(
            margins.len(),
            features.rows() * self.outputs(),
            "one margin per row and output"
        );
        scorer.add(may_compile, margins);
        Ok(())
    }

    fn scorer<'a>(
        &'a self,
        rounds: Range<usize>,
        features: &'a Features<'a>,
    ) -> Result<Scorer<'a>, PredictError> {
        self.check_width(features.width())?;
        Ok(Scorer::new(self, self.tree_numbers(rounds)?, features))
    }

    fn check_width(&self, found: usize) -> Result<(), PredictError> {
        let expected = self.width;
        if found == expected { Ok(()) } else { Err(PredictError::Width { expected, found }) }
    }

    pub(crate) fn tree_numbers(&self, rounds: Range<usize>) -> Result<Range<usize>, PredictError> {
        let Range { start, end } = rounds;
        if end > self.rounds() {
            return Err(PredictError::Rounds { rounds: end, available: self.rounds() });
        }
        if start > end {
            return Err(PredictError::RoundOrder { start, end });
        }
        Ok(self.round_starts[start]..self.round_starts[end])
    }

    /// Turns row-major margins into predictions.
    pub fn predictions_from(&self, margins: Vec<f64>) -> Vec<f64> {
        predictions(self.transform(), self.outputs(), margins)
    }

    fn add_offsets(&self, offsets: RowOffsets, margins: &mut [f64]) -> Result<(), PredictError> {
        let outputs = self.outputs();
        match offsets {
            RowOffsets::Unmentioned if self.roles().needs_offset => {
                return Err(PredictError::OffsetsNeeded);
            }
            RowOffsets::Unmentioned | RowOffsets::Waived => {}
            RowOffsets::Given(offsets) => {
                let rows = margins.len() / outputs;
                let margins_per_offset = match offsets.len() {
                    len if len == rows => outputs,
                    len if len == margins.len() => 1,
                    offsets => return Err(PredictError::OffsetCount { offsets, rows, outputs }),
                };
                if let Some(at) = offsets.iter().position(|offset| offset.is_nan()) {
                    let row = at * margins_per_offset / outputs;
                    return Err(PredictError::OffsetMissing { row });
                }
                for (margins, offset) in margins.chunks_mut(margins_per_offset).zip(offsets) {
                    margins.iter_mut().for_each(|margin| *margin += offset);
                }
            }
        }
        Ok(())
    }
}

/// `row` so many times. A small model can ask for more than there is memory.
fn repeated<T: Copy>(row: &[T], rows: usize) -> Result<Vec<T>, PredictError> {
    let (len, mut all) = (rows.saturating_mul(row.len()), Vec::new());
    all.try_reserve_exact(len).map_err(|_| PredictError::TooLarge { rows, per_row: row.len() })?;
    all.extend_from_slice(&row[..len.min(row.len())]);
    while all.len() < len {
        all.extend_from_within(..all.len().min(len - all.len()));
    }
    Ok(all)
}

/// Turns row-major margins into predictions.
pub(crate) fn predictions(transform: Transform, outputs: usize, mut values: Vec<f64>) -> Vec<f64> {
    if transform != Transform::Identity {
        let (chunk, work) = (TRANSFORM_ROWS * outputs, values.len());
        for_each_chunk(&mut values, chunk, work, || (), |_, _, m| transform.apply(m, outputs));
    }
    match transform.width(outputs) {
        width if width == outputs => values,
        width => values.chunks(outputs).flat_map(|row| &row[..width]).copied().collect(),
    }
}
