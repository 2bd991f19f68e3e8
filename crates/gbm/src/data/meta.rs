//! Labels, weights, offsets and queries, as training keeps and checks them.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Input, TrainError};
use crate::objective::Loss;
use metrics::Scored;

/// Everything but the features, for rows whose weight is above 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct MetaInfo {
    pub rows: usize,
    /// The number of rows that the caller gave, those left out included.
    pub given_rows: usize,
    /// The caller's number for the shard's first row, and from there for each row if some are left out.
    pub first_row: usize,
    pub source_rows: Option<Vec<u32>>,
    pub labels: Arc<Vec<f64>>,
    /// Both are 0 without rows, and the second also without offsets.
    pub labels_per_row: usize,
    pub offsets_per_row: usize,
    pub offsets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub groups: Option<Vec<u32>>,
    pub split_keys: Option<Vec<u64>>,
}

impl MetaInfo {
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
            split_keys: self.split_keys.as_ref().map(|keys| pick(keys, 1, rows)),
            ..*self
        }
    }

    /// Adds the labels, weights and queries of later rows, whose queries are other ones.
    pub fn append(&mut self, other: Self) {
        Arc::make_mut(&mut self.labels).extend_from_slice(&other.labels);
        if self.weights.is_some() || other.weights.is_some() {
            let weights = self.weights.get_or_insert_with(|| vec![1.0; self.rows]);
            weights.extend(other.weights.unwrap_or_else(|| vec![1.0; other.rows]));
        }
        for query in other.groups.iter().flat_map(|ids| ids.chunk_by(u32::eq)) {
            let groups = self.groups.get_or_insert_default();
            groups.resize(groups.len() + query.len(), groups.last().map_or(0, |id| id + 1));
        }
        self.rows += other.rows;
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

    pub fn check_numbers(&self) -> Result<(), TrainError> {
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
