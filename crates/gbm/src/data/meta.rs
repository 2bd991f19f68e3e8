//! Labels, weights, offsets and queries, as training keeps and checks them.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Input, SplitRows, TrainError, ensure};
use crate::objective::Loss;
use metrics::Scored;

/// All that some rows have besides their features, for [`Examples::with_meta`](super::Examples::with_meta).
/// Each list is as [`Examples`](super::Examples) takes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the type's comment covers its fields")]
pub struct MetaInfo {
    pub labels: Arc<Vec<f64>>,
    pub weights: Option<Vec<f64>>,
    pub offsets: Option<Vec<f64>>,
    pub groups: Option<Vec<u32>>,
    pub split_keys: Option<Vec<u64>>,
    pub(crate) rows: usize,
    /// The number of rows that the caller gave, those left out included.
    pub(crate) given_rows: usize,
    /// The caller's number for the shard's first row, and from there for each row if some are left out.
    first_row: usize,
    source_rows: Option<Vec<u32>>,
    /// Both are 0 until the rows are checked or if there are none, and the second also without offsets.
    pub(crate) labels_per_row: usize,
    pub(crate) offsets_per_row: usize,
}

impl MetaInfo {
    /// So many rows with these labels, and nothing else.
    pub fn new(rows: usize, labels: Vec<f64>) -> Self {
        Self { rows, labels: Arc::new(labels), ..Self::default() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A copy of some rows.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    pub fn select(&self, rows: &[u32]) -> Self {
        Self {
            rows: rows.len(),
            source_rows: Some(rows.iter().map(|&row| self.source_row(row as usize)).collect()),
            labels: Arc::new(self.pick(&self.labels, rows)),
            weights: self.weights.as_ref().map(|all| self.pick(all, rows)),
            offsets: self.offsets.as_ref().map(|all| self.pick(all, rows)),
            groups: self.groups.as_ref().map(|all| self.pick(all, rows)),
            split_keys: self.split_keys.as_ref().map(|all| self.pick(all, rows)),
            ..*self
        }
    }

    /// Each row's number before any were [selected](MetaInfo::select), if some were.
    pub fn source_rows(&self) -> Option<&[u32]> {
        self.source_rows.as_deref()
    }

    /// One row's number among those.
    pub fn source_row(&self, row: usize) -> u32 {
        self.source_rows().map_or(row as u32, |source| source[row])
    }

    /// What a splitter needs of the rows, if they are numbered from `first_row`.
    pub fn split_rows(&self, first_row: u64) -> SplitRows<'_> {
        let queries = self.groups.as_deref();
        let keys = self.split_keys.as_deref().unwrap_or_default();
        SplitRows { first_row, rows: self.rows, labels: &self.labels, queries, keys, bins: None }
    }

    /// What a metric needs of the rows, with `width` predictions for each.
    pub fn scored<'a>(&'a self, predictions: &'a [f64], width: usize) -> Scored<'a> {
        Scored::new(&self.labels, predictions, width)
            .weights(self.weights.as_deref())
            .groups(self.groups.as_deref())
    }

    /// A copy for so many rows, numbered from `first_row`, if every list fits them and its numbers are allowed.
    pub(super) fn checked(&self, rows: usize, first_row: usize) -> Result<Self, TrainError> {
        let per_row = |input, found: Option<usize>| {
            let may_have_several = matches!(input, Input::Label(_) | Input::Offset);
            let Some(found) = found.filter(|&found| found > 0 || rows > 0) else { return Ok(0) };
            match found.checked_div(rows).filter(|each| each * rows == found) {
                Some(each) if each == 1 || (may_have_several && each > 1) => Ok(each),
                _ => Err(TrainError::Length { input, found, rows }),
            }
        };
        let meta = Self {
            rows,
            given_rows: rows,
            first_row,
            source_rows: None,
            labels_per_row: per_row(Input::Label(0), Some(self.labels.len()))?,
            offsets_per_row: per_row(Input::Offset, self.offsets.as_ref().map(Vec::len))?,
            ..self.clone()
        };
        per_row(Input::Weight, self.weights.as_ref().map(Vec::len))?;
        per_row(Input::Group, self.groups.as_ref().map(Vec::len))?;
        per_row(Input::Group, self.split_keys.as_ref().map(Vec::len))?;
        meta.check_numbers().map(|()| meta)
    }

    fn pick<T: Copy>(&self, values: &[T], rows: &[u32]) -> Vec<T> {
        let each = values.len() / self.rows.max(1);
        rows.iter().flat_map(|&row| &values[row as usize * each..][..each]).copied().collect()
    }

    pub(crate) fn labels_of(&self, row: usize) -> &[f64] {
        &self.labels[row * self.labels_per_row..][..self.labels_per_row]
    }

    /// The label that an output is compared with.
    pub(crate) fn label(&self, row: usize, output: usize) -> f64 {
        self.labels_of(row)[output.min(self.labels_per_row - 1)]
    }

    pub(crate) fn offset(&self, row: usize, output: usize) -> f64 {
        let each = self.offsets_per_row;
        self.offsets.as_ref().map_or(0.0, |all| all[row * each + output.min(each - 1)])
    }

    /// Adds the labels, weights and queries of later rows, whose queries are other ones.
    pub(crate) fn append(&mut self, other: Self) {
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
    pub(crate) fn starting_margins(&self, intercepts: &[f64]) -> Vec<f64> {
        let row = |row| intercepts.iter().enumerate().map(move |(k, b)| b + self.offset(row, k));
        (0..self.rows).flat_map(row).collect()
    }

    /// Checks that the rows suit a loss with this many labels and outputs per row.
    pub(crate) fn check_for(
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
            return length(Input::Offset, self.rows * self.offsets_per_row);
        }
        let refuse = |i: usize, needs: &str| {
            let expected = format!("{needs} for {}", loss.name());
            self.refuse(i / labels, Input::Label(i % labels), self.labels[i], &expected)
        };
        if let Some(survival) = loss.survival() {
            let problem = "takes two labels per row: the earliest and the latest time of its event";
            ensure(labels == 2 || self.rows == 0, format_args!("{} {problem}", loss.name()))?;
            let mut rows = self.labels.as_chunks().0.iter().enumerate();
            return rows.try_for_each(|(row, &bounds)| {
                survival.check(bounds).map_err(|(place, needs)| refuse(2 * row + place, needs))
            });
        }
        self.labels.iter().enumerate().try_for_each(|(i, &label)| match label.is_finite() {
            true => loss.check_label(label).map_err(|needs| refuse(i, &needs)),
            false => Err(refuse(i, "a finite number")),
        })
    }

    fn check_numbers(&self) -> Result<(), TrainError> {
        // Only the loss can tell whether the second of two labels is the upper bound of a censored time.
        let is_open = |i: usize| self.labels_per_row == 2 && i % 2 == 1 && self.labels[i] > 0.0;
        let mut labels = self.labels.iter().enumerate();
        if let Some(i) = labels.position(|(i, label)| !label.is_finite() && !is_open(i)) {
            let (row, column) = (i / self.labels_per_row, i % self.labels_per_row);
            return Err(self.refuse(row, Input::Label(column), self.labels[i], "a finite number"));
        }
        let offsets = self.offsets.as_deref().unwrap_or_default();
        if let Some(i) = offsets.iter().position(|offset| !offset.is_finite()) {
            let row = i / self.offsets_per_row;
            return Err(self.refuse(row, Input::Offset, offsets[i], "a finite number"));
        }
        let weights = self.weights.as_deref().unwrap_or_default();
        match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            Some(row) => {
                Err(self.refuse(row, Input::Weight, weights[row], "a finite number from 0 up"))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn check_groups(&self) -> Result<(), TrainError> {
        let (mut seen, mut row) = (HashSet::new(), 0);
        for query in self.groups.as_deref().unwrap_or_default().chunk_by(u32::eq) {
            if !seen.insert(query[0]) {
                let expected = "to be next to its query's other rows";
                return Err(self.refuse(row, Input::Group, query[0].into(), expected));
            }
            row += query.len();
        }
        Ok(())
    }

    fn refuse(&self, row: usize, input: Input, value: f64, expected: &str) -> TrainError {
        let row = self.first_row + self.source_row(row) as usize;
        TrainError::Value { row, input, value, expected: expected.into() }
    }
}
