//! The native half of the Python package. It moves arrays, errors and calls across the border; the
//! work is the [`tallyboost`] crate's, and the interface is the Python half's.

mod borrow;
mod cv;
mod data;
mod errors;
mod hooks;
mod model;
mod names;
mod objects;
mod predictor;
mod progress;
mod reading;
mod row;
mod shards;
mod train;
mod trees;
mod worker;

use std::ffi::OsString;
use std::panic;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: tallyboost::Allocator = tallyboost::Allocator;

/// Runs a command line, and returns its exit status. The process should end afterwards.
#[pyfunction]
fn main(py: Python<'_>, program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| tallyboost_cli::run_as(program, arguments))
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // This module links a Rust runtime of its own, so the hook is its alone, like the allocator. The
    // interpreter and other extensions never see it.
    panic::set_hook(tallyboost::tables::without_decoder_panics(panic::take_hook()));
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<data::PyColumn>()?;
    module.add_class::<data::PyMatrix>()?;
    module.add_class::<data::PyTable>()?;
    module.add_class::<model::PyModel>()?;
    module.add_class::<predictor::PyPredictor>()?;
    module.add_class::<predictor::PyStages>()?;
    module.add_class::<shards::PyWorker>()?;
    module.add_class::<train::PyJob>()?;
    module.add_function(wrap_pyfunction!(shards::merge_replies, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(cv::folds_summary, module)?)?;
    names::register(module)
}
