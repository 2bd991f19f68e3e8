//! A model, and what can be asked of it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{Element, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tallyboost::gbm::{Importance, Monotones, Node, PredictOptions, Roles, Transform};
use tallyboost::ghist::Categories;
use tallyboost::interop::ScoringInput;
use tallyboost::tables::Encoded;
use tallyboost::{
    EvaluationOptions, Explainer, ExplainerOptions, ModelFormat, Predictions, Recipe,
    ScoringOptions,
};

use crate::data::PyTable;
use crate::errors::{ModelError, raise, warn};
use crate::{names, train, worker};

/// The most rows times trees to score on the calling thread, under the interpreter lock.
const SMALL_WORK: usize = 1 << 14;

#[pyclass(name = "Model", frozen, module = "tallyboost._core")]
pub struct PyModel(pub Arc<tallyboost::Model>);

/// The entries of the dictionary that describes how to apply a model.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ScoringConfig {
    rounds: Option<usize>,
    interval: Option<f64>,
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

fn values<'py>(py: Python<'py>, categories: &Categories) -> PyResult<Bound<'py, PyAny>> {
    match categories {
        Categories::Text(values) => values.into_pyobject(py),
        Categories::Integer(values) => values.into_pyobject(py),
        // A file may declare billions.
        codes => py.get_type::<pyo3::types::PyRange>().call1((codes.len(),)),
    }
}

/// Six significant digits, or for a large number all of its whole part.
fn short(number: f64) -> String {
    let rounded = match number.abs() < 1e5 {
        true => format!("{number:.5e}"),
        false => format!("{number:.1}"),
    };
    format!("{:?}", rounded.parse().unwrap_or(number))
}

impl PyModel {
    fn few_rows<'py, T: Element + Copy + Into<f64>>(
        &self,
        array: &Bound<'py, PyArrayDyn<T>>,
    ) -> Option<AnyArray<'py>> {
        let (model, options) = (&self.0, PredictOptions::default());
        let (rows, width) = match *array.shape() {
            [width] => (1, width),
            [rows, width] => (rows, width),
            _ => return None,
        };
        let is_small = rows == 1 || rows.saturating_mul(model.trees().len().max(256)) <= SMALL_WORK;
        if !is_small
            || !array.is_c_contiguous()
            || width == 0
            || width != model.schema().fields.len()
        {
            return None;
        }
        let (mut buffer, mut all) = (vec![0.0; model.outputs()], Vec::new());
        for row in array.try_readonly().ok()?.as_slice().ok()?.chunks(width) {
            let scores = match self.encoded(row)? {
                Some(encoded) => model.predict_row(&encoded, options, &mut buffer),
                None => model.predict_row(row, options, &mut buffer),
            };
            all.extend_from_slice(scores.ok()?);
        }
        let all = PyArray1::from_slice(array.py(), &all);
        match model.prediction_width(options) {
            1 => Some(all.into_any()),
            width => all.reshape([rows, width]).ok().map(Bound::into_any),
        }
    }

    /// The row as the model takes it, if that differs. `None` leaves the row to the full path.
    fn encoded<T: Copy + Into<f64>>(&self, row: &[T]) -> Option<Option<Vec<f64>>> {
        let mut encoded: Option<Vec<f64>> = None;
        for (i, field) in self.0.schema().fields.iter().enumerate() {
            let value: f64 = row[i].into();
            let number = Encoded::number(field, value)?;
            if number.to_bits() != value.to_bits() {
                encoded.get_or_insert_with(|| row.iter().map(|&x| x.into()).collect())[i] = number;
            }
        }
        Some(encoded)
    }
}

#[pymethods]
impl PyModel {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(tallyboost::Model::from_bytes(bytes).map_err(raise)?)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let loaded = worker::run(py, 1, move |_| tallyboost::load(path))?;
        warn(py, loaded.notes.iter().map(ToString::to_string))?;
        Ok(Self(Arc::new(loaded.model)))
    }

    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        format: Option<&str>,
        from_integers: bool,
    ) -> PyResult<()> {
        let asked = format.map(str::parse).transpose().map_err(raise)?;
        let format = ModelFormat::for_path(&path, asked).map_err(raise)?;
        let input = if from_integers { ScoringInput::IntegerArray } else { ScoringInput::AsNoted };
        let notes = py.detach(|| tallyboost::save_for(&self.0, format, &path, input));
        warn(py, notes.map_err(raise)?.iter().map(ToString::to_string))
    }

    /// Refuses a name whose extension chooses a format that training cannot go on from.
    #[staticmethod]
    fn check_checkpoint(path: PathBuf) -> PyResult<()> {
        ModelFormat::for_training(path).map(drop).map_err(raise)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.0.to_bytes()))
    }

    /// The default predictions for a few rows of a plain float array, or else `None`.
    fn predict_few<'py>(&self, rows: &Bound<'py, PyAny>) -> Option<AnyArray<'py>> {
        match rows.cast_exact::<PyArrayDyn<f64>>() {
            Ok(array) => self.few_rows(array),
            Err(_) => self.few_rows(rows.cast_exact::<PyArrayDyn<f32>>().ok()?),
        }
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: &PyTable,
        config: ScoringConfig,
        margin: bool,
        leaves: bool,
    ) -> PyResult<AnyArray<'py>> {
        let mut scoring = ScoringOptions::default();
        (scoring.margin, scoring.leaves, scoring.roles) = (margin, leaves, config.roles());
        (scoring.rounds, scoring.no_offset) = (config.rounds, config.no_offset);
        scoring.interval = config.interval;
        let (model, data) = (Arc::clone(&self.0), Arc::clone(&table.0));
        let outcome = worker::run(py, config.threads, move |channel| {
            scoring.interrupt = Some(channel.interrupt);
            tallyboost::predict(&model, data.table(), &scoring)
        })?;
        rows_of(py, outcome, table.0.table().rows())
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
        let (model, data) = (Arc::clone(&self.0), Arc::clone(&table.0));
        let (outcome, warnings) = worker::run(py, config.threads, move |channel| {
            (explaining.interrupt, explaining.interactions) =
                (Some(channel.interrupt), interactions);
            let explainer = Explainer::new(&model, explaining)?;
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
        let (model, data) = (Arc::clone(&self.0), Arc::clone(&table.0));
        let explaining = config.explaining(None);
        let (page, warnings) = worker::run(py, config.threads, move |_| {
            let (report, warnings) = Explainer::new(&model, explaining)?.report_on(data.table())?;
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
        let (model, data) = (Arc::clone(&self.0), Arc::clone(&table.0));
        let columns = worker::run(py, threads, move |_| {
            let (encoded, _) = data.table().encode(model.schema())?;
            Ok(encoded.to_columns(model.schema()))
        })?;
        Ok(PyArray1::from_vec(py, columns).into_any())
    }

    /// `columns` names the target, and the weight, offset, exposure and group in that order.
    fn evaluate(
        &self,
        py: Python<'_>,
        table: &PyTable,
        columns: (Vec<String>, [Option<String>; 4]),
        metrics: &str,
        threads: usize,
    ) -> PyResult<Vec<(String, f64)>> {
        let named = tallyboost::metrics_named(&self.0, metrics).map_err(raise)?;
        let (mut options, mut roles) = (EvaluationOptions::default(), Roles::default());
        (options.target, [roles.weight, roles.offset, roles.exposure, roles.group]) = columns;
        options.roles = Some(roles);
        options.metrics = named.iter().map(|(_, metric)| metric.clone()).collect();
        let (model, table) = (Arc::clone(&self.0), table.0.table().clone());
        let evaluation =
            worker::run(py, threads, move |_| tallyboost::evaluate(&model, table, &options))?;
        warn(py, &evaluation.warnings)?;
        train::scores(py, evaluation, &named)
    }

    fn first_rounds(&self, rounds: usize) -> PyResult<Self> {
        let mut model = tallyboost::Model::clone(&self.0);
        let fail = |error: tallyboost::gbm::ModelError| ModelError::new_err(error.to_string());
        model.set_default_rounds(Some(rounds)).map_err(fail)?;
        model.truncate(rounds);
        model.set_default_rounds(None).map_err(fail)?;
        Ok(Self(Arc::new(model)))
    }

    /// The splits, gain and cover of each feature, where the model records them.
    fn importances(&self) -> [Option<Vec<f64>>; 3] {
        [Importance::Splits, Importance::Gain, Importance::Cover]
            .map(|kind| self.0.importance(kind))
    }

    fn check_constraints(&self, further: &str) -> PyResult<BTreeMap<String, bool>> {
        let further: Monotones = further.parse().map_err(raise)?;
        let checks = tallyboost::check_constraints(&self.0, &further).map_err(raise)?;
        Ok(checks.into_iter().map(|check| (check.feature.clone(), check.holds())).collect())
    }

    fn config(&self) -> PyResult<String> {
        Recipe::of(&self.0).and_then(|recipe| recipe.to_toml()).map_err(raise)
    }

    fn beyond_portable(&self) -> Option<String> {
        tallyboost::interop::beyond_portable(&self.0)
    }

    fn tree_text(&self, tree: usize) -> Option<String> {
        self.0.tree_text(tree)
    }

    /// Each node's text for a plot, and a split's children.
    fn tree_nodes(&self, tree: usize) -> Option<Vec<(String, Vec<u32>)>> {
        let children = |node| match node {
            Node::Split { left, right, .. } => vec![left, right],
            _ => Vec::new(),
        };
        let texts = self.0.node_texts(tree, short)?;
        Some(texts.into_iter().zip(self.0.trees()[tree].nodes().map(children)).collect())
    }

    /// Each feature's name and type.
    fn features(&self) -> Vec<(&str, &'static str)> {
        self.0.schema().fields.iter().map(|field| (&*field.name, field.kind.name())).collect()
    }

    fn categories<'py>(&self, py: Python<'py>) -> PyResult<BTreeMap<&str, Bound<'py, PyAny>>> {
        let fields = self.0.schema().fields.iter();
        let lists = fields.filter_map(|field| Some((&*field.name, field.kind.categories()?)));
        lists.map(|(name, list)| Ok((name, values(py, list)?))).collect()
    }

    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let unnamed = Categories::Codes(self.0.outputs() as u32);
        let unnamed = (self.0.transform() == Transform::Softmax).then_some(unnamed);
        self.0.classes().or(unnamed).map(|classes| values(py, &classes)).transpose()
    }

    /// The names of the target, and of the weight, offset, exposure and group.
    fn columns(&self) -> (Vec<String>, [Option<String>; 4]) {
        let Roles { weight, offset, exposure, group, .. } = self.0.roles().clone();
        (self.0.target().columns.clone(), [weight, offset, exposure, group])
    }

    fn objective(&self) -> &str {
        self.0.objective()
    }

    fn task(&self) -> &'static str {
        names::task_name(self.0.task())
    }

    /// Whether it is a classifier whose probabilities take [`PyModel::probabilities`].
    fn lacks_probabilities(&self) -> bool {
        self.0.probability_link().is_some()
    }

    /// The probabilities for the margins of such a model.
    fn probabilities<'py>(
        &self,
        margins: &Bound<'py, PyArrayDyn<f64>>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let mut values = margins.to_vec()?;
        self.0.probability_link().inspect(|link| link.apply(&mut values, self.0.outputs()));
        PyArray1::from_vec(margins.py(), values).reshape(margins.shape())
    }

    /// The numbers of rounds in use, of trees and of outputs.
    fn sizes(&self) -> (usize, usize, usize) {
        (self.0.default_rounds().unwrap_or(self.0.rounds()), self.0.trees().len(), self.0.outputs())
    }

    fn intercepts(&self) -> Vec<f64> {
        self.0.intercepts().to_vec()
    }

    fn parameters(&self) -> Vec<(String, String)> {
        self.0.parameters().to_vec()
    }

    fn metadata(&self) -> BTreeMap<String, String> {
        self.0.metadata().clone()
    }
}
