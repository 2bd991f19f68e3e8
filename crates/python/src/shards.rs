//! Rows that are not in one table: batches from Python, and the two ends of a cluster.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyIterator;
use tallyboost::shards::{self, Cluster, Reply, Request};
use tallyboost::{Batches, Error, Files, ReadOptions, Result};

use crate::data::PyTable;
use crate::hooks::Function;
use crate::worker::{self, CallbackChannel};

/// The way to Python for a job that outlives one call. Each call puts its own channel here.
#[derive(Clone, Default)]
pub struct ChannelSlot(Arc<Mutex<Option<CallbackChannel>>>);

impl ChannelSlot {
    pub fn connect(&self, channel: &CallbackChannel) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(channel.clone());
    }

    /// As [`CallbackChannel::ask`]. What `call` raises is raised by the call that is connected.
    pub fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let channel = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        channel.and_then(|channel| channel.ask(call)).ok_or(Error::Interrupted)
    }
}

/// A path and the options to read it with, or a name and a function that starts an iterator of tables.
#[derive(FromPyObject)]
pub enum BatchSource {
    Files(PathBuf, #[pyo3(from_py_with = read_options)] ReadOptions),
    Tables(String, Py<PyAny>),
}

fn read_options(given: &Bound<'_, PyAny>) -> PyResult<ReadOptions> {
    crate::reading::options(given.cast()?)
}

/// Batches that are asked of Python, or files between whose batches Ctrl-C is heard.
enum PythonBatches {
    Tables(String, Function, ChannelSlot),
    Files(Files, ChannelSlot),
}

impl BatchSource {
    pub fn open(self, slot: &ChannelSlot) -> Result<Arc<dyn Batches>> {
        let slot = slot.clone();
        Ok(Arc::new(match self {
            Self::Tables(name, start) => PythonBatches::Tables(name, Arc::new(start), slot),
            Self::Files(path, options) => PythonBatches::Files(Files::new(path, &options)?, slot),
        }))
    }
}

impl Batches for PythonBatches {
    fn name(&self) -> String {
        match self {
            Self::Tables(name, ..) => name.clone(),
            Self::Files(files, _) => files.name(),
        }
    }

    fn replay(
        &self,
        rows: usize,
        visit: &mut dyn FnMut(tallyboost::Table) -> Result<()>,
    ) -> Result<()> {
        match self {
            // The empty call fails after Ctrl-C.
            Self::Files(files, slot) => {
                files.replay(rows, &mut |table| slot.ask(|_| Ok(())).and_then(|()| visit(table)))
            }
            Self::Tables(_, start, slot) => {
                let start = Arc::clone(start);
                let tables =
                    Arc::new(slot.ask(move |py| Ok(start.bind(py).call0()?.try_iter()?.unbind()))?);
                let next = || {
                    let tables = Arc::clone(&tables);
                    slot.ask(move |py| next_table(tables.bind(py).clone())).transpose()
                };
                std::iter::from_fn(next).try_for_each(|table| visit(table?))
            }
        }
    }
}

fn next_table(mut tables: Bound<'_, PyIterator>) -> PyResult<Option<tallyboost::Table>> {
    let Some(item) = tables.next().transpose()? else { return Ok(None) };
    Ok(Some(item.cast::<PyTable>()?.get().0.table().clone()))
}

/// A function from a request to some replies, or to `None` if a worker was lost.
pub struct PythonCluster(pub Function, pub ChannelSlot);

impl Cluster for PythonCluster {
    fn ask(&self, request: &Request) -> Result<Reply> {
        let (ask, request) = (Arc::clone(&self.0), request.to_bytes());
        let replies: Option<Vec<PyBackedBytes>> =
            self.1.ask(move |py| ask.bind(py).call1((request,))?.extract())?;
        merged(&replies.ok_or(Error::Lost)?)
    }
}

fn merged(replies: &[PyBackedBytes]) -> Result<Reply> {
    let mut total = Reply::default();
    replies.iter().try_for_each(|reply| total.merge(Reply::from_bytes(reply)?))?;
    Ok(total)
}

/// The one reply that stands for several.
#[pyfunction]
pub fn merge_replies(py: Python<'_>, replies: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    worker::run(py, 1, move |_| Ok(merged(&replies)?.to_bytes()))
}

/// The partitions that one process holds for one job.
#[pyclass(name = "Worker", frozen, module = "tallyboost._core")]
#[derive(Default)]
pub struct PyWorker(Arc<Mutex<shards::Worker>>);

#[pymethods]
impl PyWorker {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn add(&self, py: Python<'_>, set: usize, number: usize, table: &PyTable) {
        let table = Arc::new(table.0.table().clone());
        py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).add(set, number, table));
    }

    /// The reply, or `None` if the worker has missed an earlier request.
    fn answer(
        &self,
        py: Python<'_>,
        request: PyBackedBytes,
        threads: usize,
    ) -> PyResult<Option<Vec<u8>>> {
        let worker = Arc::clone(&self.0);
        worker::run(py, threads, move |_| {
            let mut worker = worker.lock().unwrap_or_else(PoisonError::into_inner);
            match worker.answer(&Request::from_bytes(&request)?) {
                Err(Error::Lost) => Ok(None),
                reply => Ok(Some(reply?.to_bytes())),
            }
        })
    }
}
