//! Applies a model to rows.

use std::sync::{Arc, Mutex, PoisonError};

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use tallyboost::gbm::Roles;
use tallyboost::{ExplainerOptions, Predictions, Predictor, ScoringOptions, Stages};

use crate::data::{PyMatrix, PyTable};
use crate::errors::warn;
use crate::model::PyModel;
use crate::row::{self, Held};
use crate::worker;

#[pyclass(name = "Predictor", frozen, module = "tallyboost._core")]
pub struct PyPredictor {
    predictor: Predictor,
    /// The keys of a row, made for the first that has any.
    names: PyOnceLock<Vec<Py<PyString>>>,
}

/// The entries of the dictionary that describes how to apply a model.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ScoringConfig {
    rounds: Option<usize>,
    interval: Option<f64>,
    at: Vec<f64>,
    offset: Option<String>,
    exposure: Option<String>,
    no_offset: bool,
    threads: usize,
}

impl ScoringConfig {
    fn roles(&self) -> Option<Roles> {
        let mut roles = Roles::default();
        (roles.offset, roles.exposure) = (self.offset.clone(), self.exposure.clone());
        (roles != Roles::default()).then_some(roles)
    }

    fn scoring(&self, margin: bool, leaves: bool) -> ScoringOptions {
        let mut scoring = ScoringOptions::default();
        (scoring.margin, scoring.leaves, scoring.roles) = (margin, leaves, self.roles());
        (scoring.rounds, scoring.no_offset) = (self.rounds, self.no_offset);
        (scoring.interval, scoring.at) = (self.interval, self.at.clone());
        scoring
    }

    fn explaining(&self, background: Option<&PyTable>) -> ExplainerOptions {
        let mut explaining = ExplainerOptions::default();
        (explaining.rounds, explaining.no_offset) = (self.rounds, self.no_offset);
        explaining.background = background.map(|table| table.0.table().clone());
        explaining.roles = self.roles();
        explaining
    }
}

type AnyArray<'py> = Bound<'py, PyAny>;

fn rows_of(py: Python<'_>, outcome: Predictions, rows: usize) -> PyResult<AnyArray<'_>> {
    warn(py, outcome.warnings)?;
    Ok(PyArray1::from_vec(py, outcome.values).reshape([rows, outcome.width])?.into_any())
}

/// `margin`, `leaves`, `no_offset`, `rounds` and `interval`: all that can be asked of a few rows.
type RowConfig = (bool, bool, bool, Option<usize>, Option<f64>);

fn row_scoring(config: Option<RowConfig>) -> ScoringOptions {
    let mut scoring = ScoringOptions::default();
    (scoring.margin, scoring.leaves, scoring.no_offset, scoring.rounds, scoring.interval) =
        config.unwrap_or_default();
    scoring
}

/// A number for each row, or a row of them if there are several or they are leaves.
fn few<'py>(
    py: Python<'py>,
    outcome: Option<Predictions>,
    scoring: &ScoringOptions,
) -> PyResult<Option<AnyArray<'py>>> {
    let Some(outcome) = outcome.filter(|outcome| outcome.width > 0) else { return Ok(None) };
    if outcome.width > 1 || scoring.leaves {
        let rows = outcome.values.len() / outcome.width;
        return rows_of(py, outcome, rows).map(Some);
    }
    warn(py, outcome.warnings)?;
    Ok(Some(PyArray1::from_slice(py, &outcome.values).into_any()))
}

impl PyPredictor {
    /// The keys that a row needs.
    fn names(&self, py: Python<'_>, scoring: &ScoringOptions) -> &[Py<PyString>] {
        let names = self.names.get_or_init(py, || {
            self.predictor.row_names().map(|name| PyString::new(py, name).unbind()).collect()
        });
        match scoring.no_offset || scoring.leaves {
            true => &names[..self.predictor.model().schema().fields.len()],
            false => names,
        }
    }
}

#[pymethods]
impl PyPredictor {
    #[new]
    fn new(model: &PyModel) -> Self {
        Self { predictor: Predictor::new(Arc::clone(&model.0)), names: PyOnceLock::new() }
    }

    /// Scores a record, a sparse matrix of one row, or a few rows of a float array. `None` asks for a table.
    #[pyo3(signature = (rows, config = None))]
    fn predict_few<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        config: Option<RowConfig>,
    ) -> PyResult<Option<AnyArray<'py>>> {
        let (py, predictor, scoring) = (rows.py(), &self.predictor, &row_scoring(config));
        let outcome = if let Ok(record) = rows.cast_exact::<PyDict>() {
            row::named(predictor, self.names(py, scoring), record, Held::scalar, scoring)?
        } else if let Ok(array) = rows.cast_exact::<PyArrayDyn<f64>>() {
            row::dense(predictor, array, scoring)
        } else if let Ok(array) = rows.cast_exact::<PyArrayDyn<f32>>() {
            row::dense(predictor, array, scoring)
        } else if let Ok(matrix) = rows.cast_exact::<PyMatrix>() {
            predictor.predict_sparse(&matrix.get().features(), scoring).ok()
        } else {
            None
        };
        few(py, outcome, scoring)
    }

    /// The same for the columns of a table of one row.
    fn predict_columns<'py>(
        &self,
        columns: &Bound<'py, PyDict>,
        config: RowConfig,
    ) -> PyResult<Option<AnyArray<'py>>> {
        let (py, scoring) = (columns.py(), &row_scoring(Some(config)));
        let names = self.names(py, scoring);
        few(py, row::named(&self.predictor, names, columns, Held::only, scoring)?, scoring)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: &PyTable,
        config: ScoringConfig,
        margin: bool,
        leaves: bool,
    ) -> PyResult<AnyArray<'py>> {
        let mut scoring = config.scoring(margin, leaves);
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let outcome = worker::run(py, config.threads, move |channel| {
            scoring.interrupt = Some(channel.interrupt);
            predictor.predict(data.table(), &scoring)
        })?;
        rows_of(py, outcome, table.0.table().rows())
    }

    fn stages(
        &self,
        py: Python<'_>,
        table: &PyTable,
        config: ScoringConfig,
        margin: bool,
    ) -> PyResult<PyStages> {
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let (scoring, threads) = (config.scoring(margin, false), config.threads);
        let (stages, warnings) =
            worker::run(py, threads, move |_| predictor.stages(data.table(), &scoring))?;
        warn(py, warnings)?;
        Ok(PyStages { stages: Arc::new(stages.into()), rows: table.0.table().rows(), threads })
    }

    /// The name and the stability index of each column that the model has a summary of.
    fn drift(
        &self,
        py: Python<'_>,
        table: &PyTable,
        threads: usize,
    ) -> PyResult<Vec<(String, f64)>> {
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let drift = worker::run(py, threads, move |_| predictor.drift(data.table()))?;
        let fields = &self.predictor.model().schema().fields;
        Ok(drift.iter().map(|it| (fields.name(it.feature).into(), it.index())).collect())
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        table: &PyTable,
        config: ScoringConfig,
        background: Option<&PyTable>,
        interactions: bool,
    ) -> PyResult<AnyArray<'py>> {
        let mut explaining = config.explaining(background);
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let (outcome, warnings) = worker::run(py, config.threads, move |channel| {
            (explaining.interrupt, explaining.interactions) =
                (Some(channel.interrupt), interactions);
            let explainer = predictor.explainer(explaining)?;
            Ok((explainer.explain(data.table())?, explainer.warnings().to_vec()))
        })?;
        warn(py, warnings)?;
        rows_of(py, outcome, table.0.table().rows())
    }

    fn report(
        &self,
        py: Python<'_>,
        table: &PyTable,
        config: ScoringConfig,
        title: String,
    ) -> PyResult<String> {
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let explaining = config.explaining(None);
        let (page, warnings) = worker::run(py, config.threads, move |_| {
            let (report, warnings) = predictor.explainer(explaining)?.report_on(data.table())?;
            Ok((report.to_html(&title), warnings))
        })?;
        warn(py, warnings)?;
        Ok(page)
    }

    /// The features as numbers, one after the other, with codes for categories.
    fn encode<'py>(
        &self,
        py: Python<'py>,
        table: &PyTable,
        threads: usize,
    ) -> PyResult<AnyArray<'py>> {
        let (predictor, data) = (self.predictor.clone(), Arc::clone(&table.0));
        let columns = worker::run(py, threads, move |_| {
            Ok(predictor.encode(data.table())?.to_columns(predictor.model().schema()))
        })?;
        Ok(PyArray1::from_vec(py, columns).into_any())
    }
}

/// Predictions round by round.
#[pyclass(name = "Stages", frozen, module = "tallyboost._core")]
pub struct PyStages {
    stages: Arc<Mutex<Stages>>,
    rows: usize,
    threads: usize,
}

#[pymethods]
impl PyStages {
    /// Those after the next round, if there is one.
    fn advance<'py>(&self, py: Python<'py>) -> PyResult<Option<AnyArray<'py>>> {
        let stages = Arc::clone(&self.stages);
        let next =
            move |_| stages.lock().unwrap_or_else(PoisonError::into_inner).next().transpose();
        worker::run(py, self.threads, next)?.map(|it| rows_of(py, it, self.rows)).transpose()
    }
}
