//! The front door's errors and warnings as Python's.

use std::collections::HashMap;
use std::io;

use messages::{OptValue, ToMessage};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError};
use pyo3::import_exception;
use pyo3::prelude::*;
use tallyboost::gbm::{ExplainError, FileError, PredictError, TrainError};
use tallyboost::{Error, tables};

import_exception!(tallyboost._errors, ClusterError);
import_exception!(tallyboost._errors, DataError);
import_exception!(tallyboost._errors, DeviceError);
import_exception!(tallyboost._errors, ModelError);
import_exception!(tallyboost._errors, ParameterError);
import_exception!(tallyboost._errors, TrainingError);

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = match Python::attach(|py| sentence(py, &error)) {
        Ok(message) => message,
        Err(failure) => return failure,
    };
    match error {
        Error::File(FileError::Read { cause, .. } | FileError::Write { cause, .. })
        | Error::Spill { cause, .. }
        | Error::Table(tables::Error::Io { cause, .. }) => {
            io::Error::new(cause.kind(), message).into()
        }
        Error::InvalidOption(_)
        | Error::MissingOption(_)
        | Error::Conflict(_)
        | Error::Unsupported(_)
        | Error::MemoryLimit { .. }
        | Error::Param(_)
        | Error::Metric(_)
        | Error::Predict(PredictError::Rounds { .. })
        | Error::Explain(ExplainError::Predict(PredictError::Rounds { .. }))
        | Error::Table(tables::Error::InvalidOption(_))
        | Error::Train(
            TrainError::Param(_)
            | TrainError::Name { .. }
            | TrainError::Mismatch(_)
            | TrainError::CannotResume(_)
            | TrainError::Unsupported(_),
        ) => ParameterError::new_err(message),
        Error::Device(_) => DeviceError::new_err(message),
        Error::Cluster(_) | Error::Lost => ClusterError::new_err(message),
        Error::Train(TrainError::Diverged { .. } | TrainError::MetricNotANumber { .. }) => {
            TrainingError::new_err(message)
        }
        Error::Load { .. }
        | Error::Import { .. }
        | Error::NotAModel { .. }
        | Error::Export(_)
        | Error::File(_) => ModelError::new_err(message),
        Error::OutOfMemory { .. }
        | Error::Predict(PredictError::TooLarge { .. })
        | Error::Explain(ExplainError::TooLarge { .. }) => PyMemoryError::new_err(message),
        Error::Threads(_) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => DataError::new_err(message),
    }
}

pub fn warn(py: Python<'_>, warnings: impl IntoIterator<Item = impl ToMessage>) -> PyResult<()> {
    for warning in warnings {
        py.import("tallyboost._errors")?.call_method1("warn", (sentence(py, warning)?,))?;
    }
    Ok(())
}

/// The sentence, with each option as `keyword=value`. The Python half knows what the function at
/// hand calls it.
fn sentence(py: Python<'_>, message: impl ToMessage) -> PyResult<String> {
    let renamed = py.import("tallyboost._keywords")?.call_method0("current")?;
    let renamed: HashMap<String, String> = renamed.extract()?;
    Ok(message.to_message().spell(|option, value| {
        let keyword = renamed.get(option.name()).map_or(option.name(), String::as_str);
        match value {
            None if option.is_switch() => format!("{keyword}=True"),
            None => keyword.into(),
            Some(OptValue::Number(number)) => format!("{keyword}={number}"),
            // A JSON string is a Python string too.
            Some(OptValue::Text(text)) => format!("{keyword}={}", serde_json::json!(text)),
        }
    }))
}
