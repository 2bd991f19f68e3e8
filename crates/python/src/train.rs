//! Training and cross-validation.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use messages::message;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tallyboost::report::Curve;
use tallyboost::{
    Evaluation, Job, ListedFold, Metric, ObjectiveReason, Progress, Recipe, Score, StorageOptions,
};

use crate::cv::FoldResults;
use crate::data::PyTable;
use crate::errors::{raise, warn};
use crate::hooks::{Function, PythonLoss, PythonMetric};
use crate::model::PyModel;
use crate::progress::Display;
use crate::shards::{BatchSource, ChannelSlot, PythonCluster};
use crate::worker::CallbackChannel;

/// The entries of the dictionary that describes a job.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct JobConfig {
    target: Vec<String>,
    weight: Option<String>,
    offset: Option<String>,
    exposure: Option<String>,
    group: Option<String>,
    event: Option<String>,
    fold_by: Option<String>,
    time_by: Option<String>,
    /// Their number, to cross-validate.
    folds: Option<usize>,
    drop: Vec<String>,
    categorical: Vec<String>,
    numeric: Vec<String>,
    text: Vec<String>,
    absent_is_missing: bool,
    holdout: Option<f64>,
    calibrate: Option<f64>,
    time_limit: Option<f64>,
    device: String,
    new_rows: bool,
    /// The objective, unless the settings or a model to continue have one.
    task: Option<String>,
    metadata: BTreeMap<String, String>,
    settings: BTreeMap<String, String>,
    loss: Option<Py<PyAny>>,
    measures: Vec<Py<PyAny>>,
    /// The one among those that early stopping takes for the first metric.
    first_measure: Option<usize>,
    keeps_usual_metrics: bool,
    progress: Option<Py<PyAny>>,
    threads: usize,
}

impl JobConfig {
    fn recipe(&self, continues: bool) -> tallyboost::Result<Recipe> {
        let mut recipe = Recipe::default();
        let columns = &mut recipe.columns;
        columns.target.clone_from(&self.target);
        columns.weight.clone_from(&self.weight);
        columns.offset.clone_from(&self.offset);
        columns.exposure.clone_from(&self.exposure);
        columns.group.clone_from(&self.group);
        columns.event.clone_from(&self.event);
        columns.fold_by.clone_from(&self.fold_by);
        columns.time_by.clone_from(&self.time_by);
        columns.drop.clone_from(&self.drop);
        columns.categorical.clone_from(&self.categorical);
        columns.numeric.clone_from(&self.numeric);
        columns.text.clone_from(&self.text);
        columns.absent_is_missing = self.absent_is_missing;
        recipe.holdout = self.holdout;
        recipe.calibrate = self.calibrate;
        recipe.device = self.device.parse()?;
        recipe.new_rows = self.new_rows;
        recipe.adds_rounds = true;
        self.time_limit.map(|seconds| recipe.limit_time(seconds)).transpose()?;
        recipe.metadata.clone_from(&self.metadata);
        for (name, text) in &self.settings {
            recipe.settings.set(name, text)?;
        }
        if let Some(task) = self.task.as_ref().filter(|_| !continues) {
            recipe.default_objective(task.parse()?)?;
        }
        recipe.folds = self.folds;
        Ok(recipe)
    }
}

/// A job of the front door, with the Python functions that it calls.
#[pyclass(name = "Job", frozen, module = "tallyboost._core")]
pub struct PyJob {
    job: Job,
    threads: usize,
    slot: ChannelSlot,
    display: Display,
}

/// Each metric's name and value.
pub type Scores = Vec<(String, f64)>;

/// The values are NaN where there is none, and the names the user's where those are `named`.
pub fn values(evaluation: Evaluation, named: &[(String, Metric)]) -> Scores {
    let entry = |(i, score): (usize, Score)| {
        let name = named.get(i).filter(|(_, metric)| *metric == score.metric);
        let name = name.map_or_else(|| score.metric.to_string(), |(name, _)| name.clone());
        (name, score.value.unwrap_or(f64::NAN))
    };
    evaluation.scores.into_iter().enumerate().map(entry).collect()
}

/// The same, with a warning for each NaN.
pub fn scores(
    py: Python<'_>,
    evaluation: Evaluation,
    named: &[(String, Metric)],
) -> PyResult<Scores> {
    warn(py, evaluation.scores.iter().filter_map(|score| score.value.as_ref().err()))?;
    Ok(values(evaluation, named))
}

/// Named lists with a score for each round, as lines to draw.
pub fn by_round(curves: Vec<(String, Vec<f64>)>) -> Vec<Curve> {
    let curve = |(name, scores): (String, Vec<f64>)| {
        let points = scores.into_iter().zip(1_u32..).map(|(score, round)| [round.into(), score]);
        Curve { name, points: points.collect() }
    };
    curves.into_iter().map(curve).collect()
}

/// The positions of the rows that a fold trains on, and of those that it scores.
type Positions<'py> = (PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, usize>);

impl PyJob {
    /// Prepares a job, and runs its search.
    fn make(
        py: Python<'_>,
        config: JobConfig,
        start: Option<&PyModel>,
        prepare: impl FnOnce(Recipe, Option<tallyboost::Model>, &ChannelSlot) -> tallyboost::Result<Job>
        + Send
        + 'static,
    ) -> PyResult<Self> {
        let recipe = config.recipe(start.is_some()).map_err(raise)?;
        let start = start.map(|model| Arc::clone(&model.0));
        let keeps_usual_metrics = config.keeps_usual_metrics;
        let JobConfig { loss, measures, first_measure, progress, threads, .. } = config;
        let (slot, display) = (ChannelSlot::default(), Display::new(progress));
        let monitor = display.monitor.clone();
        let (job, slot) = display.run(py, threads, move |channel| {
            slot.connect(&channel);
            let mut job = prepare(recipe, start.map(Arc::unwrap_or_clone), &slot)?;
            job.skip_evaluations();
            job.report_to(monitor);
            if keeps_usual_metrics {
                job.keep_usual_metrics();
            }
            for (i, function) in measures.into_iter().map(Arc::new).enumerate() {
                let measure = Arc::new(PythonMetric::new(function, slot.clone(), loss.is_some()));
                match first_measure == Some(i) {
                    true => job.add_first_measure(measure),
                    false => job.add_measure(measure),
                }
            }
            if let Some(loss) = loss {
                job.set_loss(Arc::new(PythonLoss::new(Arc::new(loss), slot.clone(), &job)));
            }
            job.tune(&channel.interrupt, |_| {})?;
            Ok((job, slot))
        })?;
        warn(py, job.warnings())?;
        // The command always shows the reason. Here only a guess is worth a word.
        if let Some(guess @ ObjectiveReason::FewWholeNumbers(_)) = job.objective_reason() {
            warn(py, [message!("the objective is {}, because {}", job.params().objective, guess)])?;
        }
        Ok(Self { job, threads, slot, display })
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Job, &CallbackChannel) -> tallyboost::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (job, slot) = (self.job.clone(), self.slot.clone());
        self.display.run(py, self.threads, move |channel| {
            slot.connect(&channel);
            work(&job, &channel)
        })
    }
}

#[pymethods]
impl PyJob {
    #[new]
    fn new(
        py: Python<'_>,
        table: &PyTable,
        config: JobConfig,
        validation: Vec<PyRef<'_, PyTable>>,
        start: Option<&PyModel>,
    ) -> PyResult<Self> {
        let dataset = Arc::clone(&table.0);
        let validation: Vec<_> = validation.iter().map(|set| set.0.table().clone()).collect();
        Self::make(py, config, start, move |recipe, start, _| {
            let mut job = match start {
                Some(model) => Job::continuing(dataset.table().clone(), &recipe, model)?,
                None => dataset.job(&recipe)?,
            };
            validation.into_iter().try_for_each(|table| job.validate_on(table))?;
            Ok(job)
        })
    }

    #[staticmethod]
    fn streaming(
        py: Python<'_>,
        rows: BatchSource,
        config: JobConfig,
        validation: Vec<BatchSource>,
        start: Option<&PyModel>,
        memory_limit: Option<String>,
        temp_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut storage = StorageOptions::default();
        storage.temp_dir = temp_dir;
        storage.has_own_loss = config.loss.is_some();
        storage.has_own_metric = !config.measures.is_empty();
        storage.skips_evaluations = true;
        Self::make(py, config, start, move |recipe, start, slot| {
            memory_limit.iter().try_for_each(|size| storage.limit_memory(size))?;
            for set in validation {
                storage.validation.push(set.open(slot)?);
            }
            let mut job = Job::streaming(rows.open(slot)?, &recipe, &storage, start)?;
            storage.validation.into_iter().try_for_each(|set| job.validate_on_batches(set))?;
            Ok(job)
        })
    }

    /// `validation` names the cluster's sets from 1 on.
    #[staticmethod]
    fn on_cluster(
        py: Python<'_>,
        ask: Py<PyAny>,
        config: JobConfig,
        validation: Vec<String>,
        start: Option<&PyModel>,
    ) -> PyResult<Self> {
        Self::make(py, config, start, move |recipe, start, slot| {
            let cluster = Arc::new(PythonCluster(Arc::new(ask), slot.clone()));
            let mut job = Job::on_cluster(cluster, &recipe, start)?;
            (1..)
                .zip(&validation)
                .try_for_each(|(set, name)| job.validate_on_cluster(name, set))?;
            Ok(job)
        })
    }

    #[getter]
    fn params(&self) -> BTreeMap<String, String> {
        self.job.params().pairs().into_iter().collect()
    }

    /// The built-in metrics that are scored after every round: each one's name, and whether higher is better.
    #[getter]
    fn metrics(&self) -> Vec<(String, bool)> {
        let watched = self.job.watched().into_iter();
        watched.map(|(name, metric)| (name, metric.higher_is_better())).collect()
    }

    /// The place of the set that early stopping looks at first.
    #[getter]
    fn followed_set(&self) -> Option<usize> {
        self.job.followed_set()
    }

    #[getter]
    fn has_holdout(&self) -> bool {
        self.job.has_holdout()
    }

    /// The parameters that the `auto` preset's search set.
    #[getter]
    fn chosen(&self) -> Vec<(&'static str, String)> {
        self.job.search().map(|search| search.chosen.clone()).unwrap_or_default()
    }

    /// `after_round` gets the number of rounds, the newest scores and, after each multiple of one of
    /// `periods`, the model. It returns whether to stop.
    fn train(
        &self,
        py: Python<'_>,
        after_round: Option<Py<PyAny>>,
        periods: Vec<usize>,
    ) -> PyResult<(PyModel, Vec<Vec<f64>>)> {
        let after_round = after_round.map(Arc::new);
        let trained = self.run(py, move |job, channel| {
            let after_round = |progress: &Progress<'_>| {
                report(channel, &after_round, || {
                    let rounds = progress.rounds();
                    let newest =
                        progress.curves().iter().filter_map(|it| it.scores.last().copied());
                    let is_due = periods.iter().any(|&period| rounds.is_multiple_of(period));
                    let model = is_due.then(|| PyModel(Arc::new(progress.checkpoint())));
                    (rounds, newest.collect(), model)
                })
            };
            job.train_until(&channel.interrupt, after_round, |_| Ok(()))
        })?;
        warn(py, &trained.warnings)?;
        let curves = trained.curves.into_iter().map(|curve| curve.scores);
        Ok((PyModel(Arc::new(trained.model)), curves.collect()))
    }

    /// `after_round` is called as in `train`, with the mean scores and never a model.
    fn cross_validate<'py>(
        &self,
        py: Python<'py>,
        after_round: Option<Py<PyAny>>,
        listed: Option<Vec<Positions<'py>>>,
        predicts: bool,
    ) -> PyResult<FoldResults<'py>> {
        let after_round = after_round.map(Arc::new);
        let fold = |(training, held_out): &Positions<'_>| {
            let [training, held_out] = [training, held_out].map(|it| it.as_array().to_vec());
            ListedFold { training, held_out }
        };
        let listed = listed.map(|all| Vec::from_iter(all.iter().map(fold)));
        let (outcome, out_of_fold) = self.run(py, move |job, channel| {
            let mut job = job.clone();
            listed.iter().try_for_each(|folds| job.set_folds(folds))?;
            let outcome = job.cross_validate(|curves| {
                report(channel, &after_round, || {
                    let newest = curves.iter().filter_map(|it| it.means.last().copied());
                    (curves[0].means.len(), newest.collect(), None)
                })
            })?;
            let out_of_fold = predicts.then(|| job.out_of_fold(&outcome)).transpose()?;
            Ok((outcome, out_of_fold))
        })?;
        FoldResults::new(py, outcome, out_of_fold, &self.job.watched())
    }
}

/// The arguments of the callback.
type RoundArguments = (usize, Vec<f64>, Option<PyModel>);

/// Tells Python of a round, if it listens, and decides whether to go on.
fn report(
    channel: &CallbackChannel,
    listener: &Option<Function>,
    round: impl FnOnce() -> RoundArguments,
) -> ControlFlow<()> {
    let stops = channel.interrupt.is_raised()
        || listener.clone().is_some_and(|function| {
            let round = round();
            channel.ask(move |py| function.bind(py).call1(round)?.is_truthy()).unwrap_or(true)
        });
    if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}
