//! The names of parameters, objectives and metrics, in any library's spelling.

use pyo3::prelude::*;
use tallyboost::gbm::{Library, Task};
use tallyboost::{Objective, Settings, Threads};

use crate::errors::raise;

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

/// The same pairs as JSON, with the values that the texts stand for.
#[pyfunction]
fn typed(pairs: Vec<(String, String)>) -> String {
    let entry = |(name, text): (String, String)| {
        let is_share = ["holdout", "calibrate"].contains(&name.as_str());
        let share = text.parse::<f64>().ok().filter(|_| is_share).map(Into::into);
        (share.unwrap_or_else(|| Settings::typed(&name, &text)), name)
    };
    let entries =
        pairs.into_iter().map(entry).map(|(value, name)| serde_json::json!([name, value]));
    serde_json::Value::from_iter(entries).to_string()
}

/// What Python calls a task.
pub fn task_name(task: Task) -> &'static str {
    match task {
        Task::Regression => "regression",
        Task::Binary => "binary",
        Task::Multiclass => "multiclass",
        Task::Ranking => "ranking",
        Task::Survival => "survival",
    }
}

/// The task of an objective, in any library's spelling.
#[pyfunction]
fn task(objective: &str) -> PyResult<&'static str> {
    Ok(task_name(Objective::named(objective).map_err(raise)?.task()))
}

/// Whether the objective of this name, if it is one of ours, predicts a mean and an `sd`.
#[pyfunction]
fn has_sd(objective: &str) -> bool {
    Objective::named(objective).is_ok_and(|it| it.description().link.has_sd())
}

/// The default objective for numbers.
#[pyfunction]
fn regression_objective(has_exposure: bool, has_quantiles: bool) -> &'static str {
    Objective::for_regression(has_exposure, has_quantiles).name()
}

/// The default objective for so many classes, spelled as by the library whose objective `like` is.
#[pyfunction]
#[pyo3(signature = (classes, like = ""))]
fn classification_objective(classes: usize, like: &str) -> &'static str {
    let objective = Objective::for_task(if classes > 2 { Task::Multiclass } else { Task::Binary });
    let mut libraries = [Library::Xgboost, Library::Lightgbm].into_iter();
    let library = libraries.find(|library| library.objective(like).is_some());
    library.and_then(|it| objective.alias(it)).map_or(objective.name(), |alias| alias.name())
}

/// The threads that a user means, or 0 for all.
#[pyfunction]
fn thread_count(asked: isize) -> usize {
    Threads::count_for(asked)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_spellings, module)?)?;
    module.add_function(wrap_pyfunction!(classification_objective, module)?)?;
    module.add_function(wrap_pyfunction!(has_sd, module)?)?;
    module.add_function(wrap_pyfunction!(own_name, module)?)?;
    module.add_function(wrap_pyfunction!(regression_objective, module)?)?;
    module.add_function(wrap_pyfunction!(typed, module)?)?;
    module.add_function(wrap_pyfunction!(task, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)
}
