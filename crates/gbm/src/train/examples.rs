//! Rows with their labels, as callers supply them and as training keeps them.

use std::collections::HashSet;
use std::sync::Arc;

use ghist::Features;

use super::{Input, TrainError};
use crate::{Loss, Scored};

/// Borrowed rows to train or validate on.
///
/// ```
/// let features = ghist::Features::row_major(&[1.0, 2.0, 3.0], 1)?;
/// let examples = gbm::Examples::new(features, &[0.0, 0.0, 1.0]).weights(&[1.0, 1.0, 5.0]);
/// # Ok::<(), ghist::ViewError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Examples<'a> {
    features: Features<'a>,
    labels: &'a [f64],
    /// The owner of `labels`, if they need not be copied.
    shared_labels: Option<&'a Arc<Vec<f64>>>,
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    groups: Option<&'a [u32]>,
}

impl<'a> Examples<'a> {
    /// Rows with one label each, or row by row with several. A class is its number from 0.
    pub fn new(features: Features<'a>, labels: &'a [f64]) -> Self {
        Self { features, labels, shared_labels: None, weights: None, offsets: None, groups: None }
    }

    /// As [`Examples::new`], but a [`Dataset`](super::Dataset) shares the labels rather than copy them.
    pub fn sharing(features: Features<'a>, labels: &'a Arc<Vec<f64>>) -> Self {
        Self { shared_labels: Some(labels), ..Self::new(features, labels) }
    }

    /// Gives each row a weight. A row of weight 0 is as good as left out.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Adds to the margins: one offset per row, or row by row one per output. The model then asks for
    /// offsets to predict.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// Gives each row the id of its query. The rows of a query must be adjacent.
    pub fn groups(self, groups: &'a [u32]) -> Self {
        Self { groups: Some(groups), ..self }
    }

    pub(super) fn rows(&self) -> usize {
        self.features.rows()
    }

    /// Checks the rows, which are numbered from `first_row`, and leaves out those of weight 0.
    pub(super) fn prepare(&self, first_row: usize) -> Result<(Features<'a>, Answers), TrainError> {
        let rows = self.rows();
        let per_row = |input, found: usize, several: bool| match found.checked_div(rows) {
            None if found == 0 => Ok(0),
            Some(each) if each * rows == found && (each == 1 || (several && each > 1)) => Ok(each),
            _ => Err(TrainError::Length { input, found, rows }),
        };
        let all = Answers {
            rows,
            given_rows: rows,
            first_row,
            source_rows: None,
            labels_per_row: per_row(Input::Label(0), self.labels.len(), true)?,
            offsets_per_row: self
                .offsets
                .map_or(Ok(0), |all| per_row(Input::Offset, all.len(), true))?,
            labels: self.shared_labels.map_or_else(|| Arc::new(self.labels.to_vec()), Arc::clone),
            weights: self.weights.map(<[f64]>::to_vec),
            offsets: self.offsets.unwrap_or_default().to_vec(),
            groups: self.groups.map(<[u32]>::to_vec),
        };
        self.weights.map_or(Ok(0), |all| per_row(Input::Weight, all.len(), false))?;
        self.groups.map_or(Ok(0), |all| per_row(Input::Group, all.len(), false))?;
        all.check_numbers()?;

        let (features, kept) = match self.weights.filter(|weights| weights.contains(&0.0)) {
            None => (self.features.clone(), all),
            Some(weights) => {
                let kept: Vec<u32> =
                    (0..).zip(weights).filter(|(_, w)| **w > 0.0).map(|(row, _)| row).collect();
                (self.features.select(&kept)?, all.select(&kept))
            }
        };
        kept.check_groups()?;
        Ok((features, kept))
    }
}

/// Everything but the features, for rows whose weight is above 0.
#[derive(Clone, Debug)]
pub(super) struct Answers {
    pub rows: usize,
    /// The number of rows that the caller gave, those left out included.
    pub given_rows: usize,
    /// The caller's number for the shard's first row, and from there for each row if some are left out.
    first_row: usize,
    source_rows: Option<Vec<u32>>,
    pub labels: Arc<Vec<f64>>,
    /// Both are 0 without rows, and the second also without offsets.
    pub labels_per_row: usize,
    pub offsets_per_row: usize,
    pub offsets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub groups: Option<Vec<u32>>,
}

impl Answers {
    pub fn labels_of(&self, row: usize) -> &[f64] {
        &self.labels[row * self.labels_per_row..][..self.labels_per_row]
    }

    /// The label that an output is compared with.
    pub fn label(&self, row: usize, output: usize) -> f64 {
        self.labels_of(row)[output.min(self.labels_per_row - 1)]
    }

    pub fn offset(&self, row: usize, output: usize) -> f64 {
        match self.offsets_per_row {
            0 => 0.0,
            each => self.offsets[row * each + output.min(each - 1)],
        }
    }

    /// The caller's number for a row, within its shard.
    pub fn source_row(&self, row: usize) -> u32 {
        self.source_rows.as_ref().map_or(row as u32, |source| source[row])
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], each: usize, rows: &[u32]) -> Vec<T> {
            rows.iter().flat_map(|&row| &values[row as usize * each..][..each]).copied().collect()
        }
        Self {
            rows: rows.len(),
            source_rows: Some(rows.iter().map(|&row| self.source_row(row as usize)).collect()),
            labels: Arc::new(pick(&self.labels, self.labels_per_row, rows)),
            offsets: pick(&self.offsets, self.offsets_per_row, rows),
            weights: self.weights.as_ref().map(|weights| pick(weights, 1, rows)),
            groups: self.groups.as_ref().map(|groups| pick(groups, 1, rows)),
            ..*self
        }
    }

    /// Row-major margins before any tree.
    pub fn starting_margins(&self, intercepts: &[f64]) -> Vec<f64> {
        let row = |row| intercepts.iter().enumerate().map(move |(k, b)| b + self.offset(row, k));
        (0..self.rows).flat_map(row).collect()
    }

    pub fn scored<'a>(&'a self, predictions: &'a [f64], outputs: usize) -> Scored<'a> {
        Scored::new(&self.labels, predictions, outputs)
            .weights(self.weights.as_deref())
            .groups(self.groups.as_deref())
    }

    /// Checks that the rows suit a loss with this many labels and outputs per row.
    pub fn check_for(
        &self,
        loss: &dyn Loss,
        labels: usize,
        outputs: usize,
    ) -> Result<(), TrainError> {
        let length = |input, found| Err(TrainError::Length { input, found, rows: self.rows });
        if self.labels.len() != self.rows * labels {
            return length(Input::Label(0), self.labels.len());
        }
        if self.offsets_per_row > 1 && self.offsets_per_row != outputs {
            return length(Input::Offset, self.offsets.len());
        }
        self.labels.iter().enumerate().try_for_each(|(i, &label)| {
            let refuse = |needs| self.refuse(i / labels, Input::Label(i % labels), label, needs);
            loss.check_label(label).map_err(|needs| refuse(format!("{needs} for {}", loss.name())))
        })
    }

    fn check_numbers(&self) -> Result<(), TrainError> {
        if let Some(i) = self.labels.iter().position(|label| !label.is_finite()) {
            let (row, column) = (i / self.labels_per_row, i % self.labels_per_row);
            return Err(self.refuse(row, Input::Label(column), self.labels[i], "a finite number"));
        }
        if let Some(i) = self.offsets.iter().position(|offset| !offset.is_finite()) {
            let row = i / self.offsets_per_row;
            return Err(self.refuse(row, Input::Offset, self.offsets[i], "a finite number"));
        }
        let weights = self.weights.as_deref().unwrap_or_default();
        match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            Some(row) => {
                Err(self.refuse(row, Input::Weight, weights[row], "a finite number from 0 up"))
            }
            None => Ok(()),
        }
    }

    pub fn check_groups(&self) -> Result<(), TrainError> {
        let (mut seen, mut row) = (HashSet::new(), 0);
        for query in self.groups.as_deref().unwrap_or_default().chunk_by(u32::eq) {
            if !seen.insert(query[0]) {
                return Err(self.refuse(
                    row,
                    Input::Group,
                    query[0].into(),
                    "to be next to its query's other rows",
                ));
            }
            row += query.len();
        }
        Ok(())
    }

    fn refuse(
        &self,
        row: usize,
        input: Input,
        value: f64,
        expected: impl Into<String>,
    ) -> TrainError {
        let row = self.first_row + self.source_row(row) as usize;
        TrainError::Value { row, input, value, expected: expected.into() }
    }
}
