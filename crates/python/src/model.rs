//! A model, and what can be asked of it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tallyboost::gbm::{Importance, Monotones, Node, Roles, Transform};
use tallyboost::ghist::Categories;
use tallyboost::interop::ScoringInput;
use tallyboost::tables::Encoder;
use tallyboost::{EvaluationOptions, ModelFormat, Recipe};

use crate::data::PyTable;
use crate::errors::{ModelError, raise, warn};
use crate::{names, train, trees, worker};

#[pyclass(name = "Model", frozen, module = "tallyboost._core")]
pub struct PyModel(pub Arc<tallyboost::Model>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct EvaluationConfig {
    metrics: String,
    by: Option<String>,
    title: Option<String>,
    threads: usize,
}

/// The scores of all rows, those of each segment, and any card.
type Evaluated = (train::Scores, Vec<(String, train::Scores)>, Option<String>);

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

    /// `columns` names the target, and the weight, offset, exposure, group and event in that order. With
    /// a `title`, it also gives the model card.
    fn evaluate(
        &self,
        py: Python<'_>,
        table: &PyTable,
        columns: (Vec<String>, [Option<String>; 5]),
        config: EvaluationConfig,
    ) -> PyResult<Evaluated> {
        let EvaluationConfig { metrics, by, title, threads } = config;
        let named = tallyboost::metrics_named(&self.0, &metrics).map_err(raise)?;
        let (mut options, mut roles) = (EvaluationOptions::default(), Roles::default());
        (options.target, [roles.weight, roles.offset, roles.exposure, roles.group, roles.event]) =
            columns;
        (options.roles, options.by) = (Some(roles), by);
        options.metrics = named.iter().map(|(_, metric)| metric.clone()).collect();
        let (model, table) = (Arc::clone(&self.0), table.0.table().clone());
        let (mut evaluation, card) = worker::run(py, threads, move |_| match title {
            Some(title) => {
                let (card, evaluation) = tallyboost::model_card(&model, table, &options)?;
                Ok((evaluation, Some(card.to_html(&title))))
            }
            None => Ok((tallyboost::evaluate(&model, table, &options)?, None)),
        })?;
        warn(py, &evaluation.warnings)?;
        let segments = std::mem::take(&mut evaluation.segments).into_iter();
        let segments = segments.map(|it| (it.name.clone(), train::values(it, &named))).collect();
        Ok((train::scores(py, evaluation, &named)?, segments, card))
    }

    /// The model of the rounds from `start` up to `end`.
    fn slice(&self, start: usize, end: usize) -> PyResult<Self> {
        let part =
            self.0.slice(start..end).map_err(|error| ModelError::new_err(error.to_string()))?;
        Ok(Self(Arc::new(part)))
    }

    /// A piece of HTML, with a named curve of `metric` for each validation set.
    fn summary(&self, metric: &str, curves: Vec<(String, Vec<f64>)>) -> PyResult<String> {
        let checks =
            tallyboost::check_constraints(&self.0, &Monotones::default()).map_err(raise)?;
        Ok(tallyboost::report::model_summary(&self.0, &checks, metric, &train::by_round(curves)))
    }

    /// A dictionary for each node of each tree.
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        trees::nodes(py, &self.0)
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

    /// The features whose categories have values, and not only codes.
    fn labelled(&self) -> Vec<usize> {
        let has_values = |&feature: &usize| {
            let list = self.0.schema().fields[feature].kind.categories();
            list.is_some_and(|list| !matches!(list, Categories::Codes(_)))
        };
        (0..self.0.schema().fields.len()).filter(has_values).collect()
    }

    /// The value of each code in one of those, or `None` for a number that is no code.
    fn labels<'py>(
        &self,
        py: Python<'py>,
        feature: usize,
        codes: Vec<f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        fn picked<'a, T>(values: &'a [T], codes: &[f64]) -> Vec<Option<&'a T>> {
            codes.iter().map(|&code| values.get(code as usize).filter(|_| code >= 0.0)).collect()
        }
        match self.0.schema().fields.get(feature).and_then(|field| field.kind.categories()) {
            Some(Categories::Text(values)) => picked(values, &codes).into_pyobject(py),
            Some(Categories::Integer(values)) => picked(values, &codes).into_pyobject(py),
            _ => picked::<i64>(&[], &codes).into_pyobject(py),
        }
    }

    /// Whether each of these names of columns could be taken for a feature.
    fn would_read(&self, header: Vec<String>) -> Vec<bool> {
        let header: Vec<_> = header.iter().map(String::as_str).collect();
        Encoder::would_read(self.0.schema(), &header)
    }

    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let unnamed = Categories::Codes(self.0.outputs() as u32);
        let unnamed = (self.0.transform() == Transform::Softmax).then_some(unnamed);
        self.0.classes().or(unnamed).map(|classes| values(py, &classes)).transpose()
    }

    /// The names of the target, and of the weight, offset, exposure, group and event.
    fn columns(&self) -> (Vec<String>, [Option<String>; 5]) {
        let Roles { weight, offset, exposure, group, event, .. } = self.0.roles().clone();
        (self.0.target().columns.clone(), [weight, offset, exposure, group, event])
    }

    fn needs_offset(&self) -> bool {
        self.0.roles().needs_offset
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

    /// The numbers of rounds in use, of trees, of outputs and of all rounds.
    fn sizes(&self) -> [usize; 4] {
        let (model, all) = (&self.0, self.0.rounds());
        [model.default_rounds().unwrap_or(all), model.trees().len(), model.outputs(), all]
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
