//! Losses and metrics that are Python functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use tallyboost::gbm::{Batch, Loss, Measure, MetricError, Scored, Transform};
use tallyboost::{Job, Metric};

use crate::errors::DataError;
use crate::shards::ChannelSlot;

pub type Function = Arc<Py<PyAny>>;

/// A function from labels, margins, weights and queries to gradients and Hessians, each output after output.
pub struct PythonLoss {
    function: Function,
    slot: ChannelSlot,
    /// The built-in loss that says what the labels and the predictions are.
    like: Arc<dyn Loss>,
}

impl PythonLoss {
    pub fn new(function: Function, slot: ChannelSlot, job: &Job) -> Self {
        let classes = job.target().kind.categories().map_or(0, |classes| classes.len());
        Self { function, slot, like: job.params().loss(classes) }
    }
}

impl Loss for PythonLoss {
    fn name(&self) -> String {
        "custom".into()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        let (labels, margins) = (batch.labels.to_vec(), batch.margins.concat());
        let (function, outputs, count) =
            (self.function.clone(), batch.margins.len(), margins.len());
        let (weights, groups) = (batch.weights.map(Vec::from), batch.groups.map(Vec::from));
        let answer = self.slot.ask(move |py| {
            let [labels, margins] = [labels, margins].map(|all| PyArray1::from_vec(py, all));
            let weights = weights.map(|all| PyArray1::from_vec(py, all));
            let groups = groups.map(|all| PyArray1::from_vec(py, all));
            let arguments = (labels, margins, outputs, weights, groups);
            let answer =
                function.bind(py).call1(arguments)?.cast_into::<PyArray1<f64>>()?.to_vec()?;
            match answer.len() == 2 * count {
                true => Ok(answer),
                false => Err(DataError::new_err("the loss gave too few or too many values")),
            }
        });
        // Without an answer, nobody waits for the model any more, and NaN ends the run.
        let answer = answer.unwrap_or_else(|_| vec![f64::NAN; 2 * count]);
        let places = batch.grads.iter_mut().chain(&mut batch.hessians);
        places.zip(answer.chunks(count / outputs)).for_each(|(to, from)| to.copy_from_slice(from));
    }

    fn needs_all_rows(&self) -> bool {
        true
    }

    fn outputs(&self, labels: usize) -> usize {
        self.like.outputs(labels)
    }

    fn transform(&self) -> Transform {
        self.like.transform()
    }

    fn metric(&self) -> Metric {
        self.like.metric()
    }
}

/// A function from labels, predictions and weights to a score, and whether higher is better.
pub struct PythonMetric {
    function: Function,
    slot: ChannelSlot,
    /// Beside a loss of the user's own, as in XGBoost and LightGBM.
    takes_margins: bool,
    higher_is_better: AtomicBool,
}

impl PythonMetric {
    pub fn new(function: Function, slot: ChannelSlot, takes_margins: bool) -> Self {
        Self { function, slot, takes_margins, higher_is_better: false.into() }
    }
}

impl Measure for PythonMetric {
    fn name(&self) -> String {
        "custom".into()
    }

    fn higher_is_better(&self) -> bool {
        self.higher_is_better.load(Ordering::Relaxed)
    }

    fn takes_margins(&self) -> bool {
        self.takes_margins
    }

    fn measure(&self, scored: &Scored<'_>) -> Result<f64, MetricError> {
        let arrays = [Some(scored.labels()), Some(scored.predictions()), scored.row_weights()];
        let arrays = arrays.map(|values| values.map(<[f64]>::to_vec));
        let (function, rows) = (self.function.clone(), scored.rows());
        let answer = self.slot.ask(move |py| {
            let [labels, predictions, weights] =
                arrays.map(|all| Some(PyArray1::from_vec(py, all?)));
            function.bind(py).call1((labels, predictions, weights, rows))?.extract()
        });
        let (score, higher_is_better) = answer.unwrap_or((f64::NAN, false));
        self.higher_is_better.store(higher_is_better, Ordering::Relaxed);
        Ok(score)
    }
}
