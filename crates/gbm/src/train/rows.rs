//! One shard's state from round to round. The boosting loop sees only the summaries that it returns.

use std::ops::Range;
use std::sync::Arc;

use exact::{Sum, simd_level};
use ghist::Features;
use hist_kernels::{Grid, Peaks};
use rayon::prelude::*;

use super::dataset::Part;
use super::gradients::{Gradients, Rows};
use super::output::Output;
use super::quantile::Residuals;
use crate::{Loss, Metric, MetricError, MetricSummary, Model, PredictError};

/// The margins in one batch of gradients: few enough that they are still in cache for their peaks.
const BATCH_MARGINS: usize = 1 << 12;
const MIN_BATCH_ROWS: usize = 512;
/// Rows per task in the lighter passes.
pub(super) const TASK_ROWS: usize = 1 << 14;

pub(super) struct RowState {
    part: Arc<Part>,
    /// The rows in earlier shards, which number this one's for random draws.
    rows_before: u64,
    /// The rows' weights with those of their classes, if classes have any.
    class_weighted: Option<Vec<f64>>,
    batches: Vec<Range<usize>>,
    /// Per output, per row.
    margins: Vec<Vec<f64>>,
    gradients: Gradients,
}

impl RowState {
    pub fn new(part: Arc<Part>, rows_before: u64, outputs: usize) -> Self {
        let (rows, groups) = (part.answers.rows, part.answers.groups.as_deref());
        let (mut batches, mut start) = (Vec::new(), 0);
        while start < rows {
            let mut end = rows.min(start + (BATCH_MARGINS / outputs).max(MIN_BATCH_ROWS));
            while groups.is_some_and(|groups| groups.get(end) == Some(&groups[end - 1])) {
                end += 1;
            }
            batches.push(start..end);
            start = end;
        }
        let margins = (0..outputs).map(|_| vec![0.0; rows]).collect();
        Self {
            part,
            rows_before,
            batches,
            margins,
            gradients: Gradients::default(),
            class_weighted: None,
        }
    }

    pub fn use_one_batch(&mut self) {
        self.batches = (self.rows() > 0).then_some(0..self.rows()).into_iter().collect();
    }

    pub fn rows(&self) -> usize {
        self.part.answers.rows
    }

    fn weights(&self) -> Option<&[f64]> {
        self.class_weighted.as_deref().or(self.part.answers.weights.as_deref())
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// The total weight of each class.
    pub fn class_totals(&self, classes: usize) -> Vec<Sum> {
        let mut totals = vec![Sum::default(); classes];
        for (row, &label) in self.part.answers.labels.iter().enumerate() {
            totals[label as usize].add(self.weight(row));
        }
        totals
    }

    pub fn weigh_classes(&mut self, factors: &[f64]) {
        let labels = self.part.answers.labels.iter().enumerate();
        self.class_weighted =
            Some(labels.map(|(row, &y)| self.weight(row) * factors[y as usize]).collect());
    }

    /// The weighted sums of [`Loss::ratio_terms`]: each output's numerator, then its denominator.
    pub fn ratio_sums(&self, loss: &dyn Loss) -> Vec<Sum> {
        let (answers, outputs) = (&self.part.answers, self.margins.len());
        let empty = || vec![Sum::default(); 2 * outputs];
        let add = |mut sums: Vec<Sum>, batch: &Range<usize>| {
            let (mut offsets, mut terms) = (vec![0.0; outputs], vec![[0.0; 2]; outputs]);
            for row in batch.clone() {
                offsets
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, offset)| *offset = answers.offset(row, k));
                loss.ratio_terms(answers.labels_of(row), &offsets, &mut terms);
                let weight = self.weight(row);
                sums.iter_mut()
                    .zip(terms.as_flattened())
                    .for_each(|(sum, term)| sum.add(weight * term));
            }
            sums
        };
        self.batches.par_iter().fold(empty, add).reduce(empty, merge_sums)
    }

    /// Sets the margins to the intercepts plus the offsets.
    pub fn start_from(&mut self, intercepts: &[f64]) {
        let answers = &self.part.answers;
        for (output, (margins, intercept)) in self.margins.iter_mut().zip(intercepts).enumerate() {
            let rows = margins.par_iter_mut().with_min_len(TASK_ROWS).enumerate();
            rows.for_each(|(row, margin)| *margin = intercept + answers.offset(row, output));
        }
    }

    /// Sets the margins to those that `model` gives the rows, whose features these are.
    pub fn start_from_model(
        &mut self,
        model: &Model,
        features: &Features<'_>,
    ) -> Result<(), PredictError> {
        let mut row_major = self.part.answers.starting_margins(model.intercepts());
        model.add_rounds(0..model.rounds(), features, &mut row_major)?;
        let outputs = self.margins.len();
        for (output, margins) in self.margins.iter_mut().enumerate() {
            let values = row_major.iter().skip(output).step_by(outputs);
            margins.iter_mut().zip(values).for_each(|(margin, value)| *margin = *value);
        }
        Ok(())
    }

    /// Starts a round: takes the gradients from the margins, or as much as all outputs share of them.
    /// Returns the rows of each output, for its trees to be grown on.
    pub fn begin_round<'a>(&'a mut self, loss: &'a dyn Loss) -> Vec<Output<'a>> {
        let (part, rows_before) = (&*self.part, self.rows_before);
        let weights = self.class_weighted.as_deref().or(part.answers.weights.as_deref());
        let rows = Rows { answers: &part.answers, weights };
        let slopes = self.gradients.update(loss, rows, &self.batches, &self.margins);
        let outputs = self.margins.iter_mut().zip(slopes).enumerate();
        let output = |(output, (margins, slopes)): (usize, (&'a mut Vec<f64>, _))| Output {
            part,
            rows_before,
            output,
            margins,
            slopes,
        };
        outputs.map(output).collect()
    }

    /// The labels less the margins, all in one group and with the rows' weights.
    pub fn start_residuals(&self, output: usize, weight_grid: Grid) -> Residuals {
        let residual = |row| self.part.answers.label(row, output) - self.margins[output][row];
        let row = |row| (0, residual(row), self.weight(row));
        Residuals::new(self.part.answers.rows, weight_grid, row)
    }

    pub fn weight_peaks(&self) -> Peaks {
        let weights = self.weights().unwrap_or(&[1.0]);
        Peaks::of(simd_level(), weights, weights)
    }

    pub fn summarise(&self, model: &Model, metric: &Metric) -> Result<MetricSummary, MetricError> {
        let row = |row| self.margins.iter().map(move |margins| margins[row]);
        let predictions =
            model.predictions_from((0..self.part.answers.rows).flat_map(row).collect());
        let width = model.transform().width(model.outputs());
        metric.summarise(&self.part.answers.scored(&predictions, width))
    }
}

pub(super) fn merge_sums(mut sums: Vec<Sum>, others: Vec<Sum>) -> Vec<Sum> {
    sums.iter_mut().zip(&others).for_each(|(sum, other)| sum.merge(other));
    sums
}
