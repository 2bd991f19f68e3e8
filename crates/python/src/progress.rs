//! Keeps Python's line of progress current while a job works.

use pyo3::prelude::*;
use tallyboost::Monitor;

use crate::worker::{self, CallbackChannel};

/// What a job is doing, and the `ProgressLine` that shows it, if there is one.
pub struct Display {
    pub monitor: Monitor,
    line: Option<Py<PyAny>>,
}

impl Display {
    pub fn new(line: Option<Py<PyAny>>) -> Self {
        Self { monitor: Monitor::default(), line }
    }

    /// As [`worker::run`]. The line is gone afterwards, so warnings and errors start on a clean one.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        threads: usize,
        work: impl FnOnce(CallbackChannel) -> tallyboost::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let Some(line) = &self.line else { return worker::run(py, threads, work) };
        let show = || line.call_method1(py, "show", (self.monitor.activity().to_string(),));
        let outcome = worker::run_watched(py, threads, &|| show().map(drop), work);
        let cleared = line.call_method0(py, "clear");
        outcome.and_then(|value| cleared.map(|_| value))
    }
}
