//! The front door's errors and warnings as Python's.

use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError};
use pyo3::import_exception;
use pyo3::prelude::*;
use tallyboost::gbm::{FileError, TrainError};
use tallyboost::{Error, tables};

use crate::keywords::in_python;

import_exception!(tallyboost._errors, DataError);
import_exception!(tallyboost._errors, ModelError);
import_exception!(tallyboost._errors, ParameterError);
import_exception!(tallyboost._errors, TrainingError);

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = in_python(&error.to_string());
    match error {
        Error::File(FileError::Read { cause, .. } | FileError::Write { cause, .. })
        | Error::Spill { cause, .. }
        | Error::Table(tables::Error::Io { cause, .. }) => {
            io::Error::new(cause.kind(), message).into()
        }
        Error::Options(_)
        | Error::MemoryLimit { .. }
        | Error::Param(_)
        | Error::Metric(_)
        | Error::Train(TrainError::Param(_) | TrainError::Name { .. } | TrainError::Mismatch(_)) => {
            ParameterError::new_err(message)
        }
        Error::Cluster(_)
        | Error::Train(TrainError::Diverged { .. } | TrainError::MetricNotANumber { .. }) => {
            TrainingError::new_err(message)
        }
        Error::Load { .. }
        | Error::Import { .. }
        | Error::NotAModel { .. }
        | Error::Export(_)
        | Error::File(_) => ModelError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Threads(_) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => DataError::new_err(message),
    }
}

pub fn warn(py: Python<'_>, remarks: impl IntoIterator<Item = impl ToString>) -> PyResult<()> {
    for remark in remarks {
        py.import("tallyboost._errors")?.call_method1("warn", (in_python(&remark.to_string()),))?;
    }
    Ok(())
}
