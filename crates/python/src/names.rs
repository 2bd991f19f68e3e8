//! The names of parameters, objectives and metrics, in any library's spelling.

use pyo3::prelude::*;
use tallyboost::{Objective, Params, Settings, Threads};

use crate::errors::raise;

/// The names in the parameter table.
#[pyfunction]
fn parameter_names() -> Vec<&'static str> {
    Params::TABLE.iter().map(|entry| entry.name).collect()
}

/// The name that a spelling stands for, if it is known.
#[pyfunction]
fn own_name(spelling: &str) -> Option<&'static str> {
    Settings::own_name(spelling)
}

/// Refuses two spellings of one parameter with different values.
#[pyfunction]
fn check_spellings(pairs: Vec<(String, String)>) -> PyResult<()> {
    Settings::check_spellings(&pairs).map_err(raise)
}

/// Our name for an objective.
#[pyfunction]
fn objective(name: &str) -> PyResult<String> {
    Ok(Objective::named(name).map_err(raise)?.to_string())
}

/// The threads that a user means, or 0 for all.
#[pyfunction]
fn thread_count(asked: isize) -> usize {
    Threads::count_for(asked)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_spellings, module)?)?;
    module.add_function(wrap_pyfunction!(objective, module)?)?;
    module.add_function(wrap_pyfunction!(own_name, module)?)?;
    module.add_function(wrap_pyfunction!(parameter_names, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)
}
