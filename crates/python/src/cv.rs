//! The outcome of a cross-validation, in Python's terms.

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use tallyboost::report::{ScoreRow, ScoreTable, cross_validation_summary};
use tallyboost::{CrossValidation, Metric, OutOfFold};

use crate::errors::warn;
use crate::train::{Scores, by_round, scores};

/// It becomes a dictionary.
#[derive(IntoPyObject)]
pub struct FoldResults<'py> {
    rounds: usize,
    /// Each metric's means and deviations, by round.
    curves: Vec<(Vec<f64>, Vec<f64>)>,
    folds: Vec<Scores>,
    /// Each function's score in each fold.
    measures: Vec<Vec<f64>>,
    predictions: Option<Bound<'py, PyArray2<f64>>>,
    /// Which of the rows that were given have a prediction's place, unless all do.
    has_weight: Option<Bound<'py, PyArray1<bool>>>,
}

impl<'py> FoldResults<'py> {
    pub fn new(
        py: Python<'py>,
        outcome: CrossValidation,
        out_of_fold: Option<OutOfFold>,
        watched: &[(String, Metric)],
    ) -> PyResult<Self> {
        warn(py, &outcome.warnings)?;
        let has_weight = out_of_fold.as_ref().and_then(|it| it.has_weight.as_deref());
        let matrix =
            |it: OutOfFold| PyArray1::from_vec(py, it.values).reshape([it.folds.len(), it.width]);
        Ok(Self {
            rounds: outcome.rounds,
            curves: outcome.curves.into_iter().map(|it| (it.means, it.deviations)).collect(),
            folds: outcome
                .folds
                .into_iter()
                .map(|it| scores(py, it, watched))
                .collect::<PyResult<_>>()?,
            measures: outcome.measures,
            has_weight: has_weight.map(|all| PyArray1::from_slice(py, all)),
            predictions: out_of_fold.map(matrix).transpose()?,
        })
    }
}

/// A piece of HTML with named `rows` of scores, and the curve of the first of the `metrics`.
#[pyfunction]
pub fn folds_summary(
    metrics: Vec<String>,
    rows: Vec<(String, Vec<f64>)>,
    curve: Vec<f64>,
) -> String {
    let row = |(name, scores): (String, Vec<f64>)| {
        let scores = scores.into_iter().map(|score| (!score.is_nan()).then_some(score)).collect();
        ScoreRow { name, rows: None, scores }
    };
    let first = metrics.first().cloned().unwrap_or_default();
    let table =
        ScoreTable { by: String::new(), metrics, rows: rows.into_iter().map(row).collect() };
    cross_validation_summary(&table, &first, &by_round(vec![("mean".into(), curve)]))
}
