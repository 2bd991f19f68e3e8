//! Scoring rows in blocks. A row's result depends on neither its block nor the number of threads.

mod block;
mod walk;

use std::ops::Range;

use ghist::Features;

use crate::{Model, Transform};
use block::{Block, Layout};

/// Below about this many steps down a tree, waking other threads costs more than it saves.
#[cfg(feature = "parallel")]
const PARALLEL_WORK: usize = 1 << 16;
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
    #[error("the model was trained with offsets; supply them, or ask to predict without them")]
    OffsetsNeeded,
    #[error(
        "{offsets} offsets do not fit {rows} rows with {outputs} outputs; \
         supply one per row, or one per row and output"
    )]
    OffsetCount { offsets: usize, rows: usize, outputs: usize },
    #[error("the offset of row {row} is NaN")]
    OffsetMissing { row: usize },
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
    rounds: Option<usize>,
    offsets: Offsets<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Offsets<'a> {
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
        Self { rounds: rounds.into(), ..self }
    }

    /// Adds offsets to the intercepts: one per row, or row by row one per output.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: Offsets::Given(offsets), ..self }
    }

    /// Adds no offsets, even if the model was trained with them.
    pub fn without_offsets(self) -> Self {
        Self { offsets: Offsets::Waived, ..self }
    }
}

impl Model {
    /// The number of values per row that [`Model::predict`] returns with these options.
    pub fn prediction_width(&self, options: PredictOptions<'_>) -> usize {
        if options.margin { self.outputs() } else { self.transform().width(self.outputs()) }
    }

    /// Scores every row, and returns [`Model::prediction_width`] values for each, row by row.
    ///
    /// Columns are in the order of the schema, with categories as codes. With the `parallel` feature,
    /// large inputs use the threads of the caller's rayon pool.
    ///
    /// # Errors
    /// If the width, the rounds or the offsets do not fit the model and the data.
    pub fn predict(
        &self,
        features: &Features<'_>,
        options: PredictOptions<'_>,
    ) -> Result<Vec<f64>, PredictError> {
        let mut values = self.starting_margins(features.rows(), options.offsets)?;
        self.add_rounds(0..options.rounds.unwrap_or(self.rounds_in_use()), features, &mut values)?;
        Ok(if options.margin { values } else { self.predictions_from(values) })
    }

    /// Adds the trees of some rounds to row-major margins.
    ///
    /// # Panics
    /// If `margins` does not hold one value per row and output.
    pub(crate) fn add_rounds(
        &self,
        rounds: Range<usize>,
        features: &Features<'_>,
        margins: &mut [f64],
    ) -> Result<(), PredictError> {
        let (expected, found) = (self.schema().fields.len(), features.width());
        if found != expected {
            return Err(PredictError::Width { expected, found });
        }
        if rounds.end > self.rounds() {
            return Err(PredictError::Rounds { rounds: rounds.end, available: self.rounds() });
        }
        let (trees, outputs) = (self.trees_of(rounds), self.outputs());
        assert_eq!(margins.len(), features.rows() * outputs, "one margin per row and output");
        let layout = Layout::new(self, trees, features.rows());
        let steps: usize = trees.iter().map(|tree| tree.depth() + 1).sum();
        for_each_chunk(
            margins,
            layout.rows * outputs,
            steps.saturating_mul(features.rows()),
            || Block::new(self, &layout),
            |block, number, margins| {
                block.load(features, number * layout.rows, margins.len() / outputs);
                trees.iter().for_each(|tree| walk::add_tree(tree, block, margins, outputs));
            },
        );
        Ok(())
    }

    /// Turns row-major margins into predictions.
    pub(crate) fn predictions_from(&self, mut values: Vec<f64>) -> Vec<f64> {
        let (transform, outputs) = (self.transform(), self.outputs());
        if transform != Transform::Identity {
            let (chunk, work) = (TRANSFORM_ROWS * outputs, values.len());
            for_each_chunk(&mut values, chunk, work, || (), |_, _, m| transform.apply(m, outputs));
        }
        match transform.width(outputs) {
            width if width == outputs => values,
            width => values.chunks(outputs).flat_map(|row| &row[..width]).copied().collect(),
        }
    }

    fn starting_margins(&self, rows: usize, offsets: Offsets) -> Result<Vec<f64>, PredictError> {
        let (mut margins, outputs) = (self.intercepts().repeat(rows), self.outputs());
        match offsets {
            Offsets::Unmentioned if self.roles().needs_offset => {
                return Err(PredictError::OffsetsNeeded);
            }
            Offsets::Unmentioned | Offsets::Waived => {}
            Offsets::Given(offsets) => {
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
        Ok(margins)
    }
}

/// Calls `job` with some scratch space, the number of a chunk and the chunk, on several threads if the
/// `work` is worth it.
fn for_each_chunk<S>(
    values: &mut [f64],
    chunk: usize,
    #[cfg_attr(not(feature = "parallel"), expect(unused_variables))] work: usize,
    scratch: impl Fn() -> S + Send + Sync,
    job: impl Fn(&mut S, usize, &mut [f64]) + Send + Sync,
) {
    #[cfg(feature = "parallel")]
    if work >= PARALLEL_WORK && values.len() > chunk && rayon::current_num_threads() > 1 {
        use rayon::prelude::*;
        let chunks = values.par_chunks_mut(chunk).enumerate();
        return chunks.for_each_init(scratch, |scratch, (i, values)| job(scratch, i, values));
    }
    let mut scratch = scratch();
    values.chunks_mut(chunk).enumerate().for_each(|(i, values)| job(&mut scratch, i, values));
}
