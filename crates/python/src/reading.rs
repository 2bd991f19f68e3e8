//! The options for reading data, from Python's keywords.

use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallyboost::ReadOptions;

use crate::errors::ParameterError;

/// Takes what `_reading.settled` gives, and the names of a stored index.
pub fn options(given: &Bound<'_, PyDict>) -> PyResult<ReadOptions> {
    let mut options = ReadOptions::default();
    for (name, value) in given {
        let name: String = name.extract()?;
        let text = value.str()?.to_string();
        let number = || text.parse::<u32>().map_err(|_| "expected a whole number from 0 up");
        let texts = || value.extract::<Vec<String>>().map_err(|_| "expected a list of strings");
        let set = match name.as_str() {
            "format" => parse(&text, &mut options.format),
            "decimal" => parse(&text, &mut options.decimal),
            "date_order" => parse(&text, &mut options.date_order),
            "libsvm_labels" => parse(&text, &mut options.libsvm_labels),
            "delimiter" => {
                ReadOptions::parse_delimiter(&text).map(|it| options.delimiter = Some(it))
            }
            "header_line" => number().map(|line| options.header_line = Some(line.into())),
            "index_base" => number().map(|base| options.index_base = Some(base)),
            "missing" => texts().map(|all| options.missing = all),
            "not_missing" => texts().map(|all| options.not_missing = all),
            "index" => texts().map(|all| options.index = all),
            _ => Err("there is no such option"),
        };
        set.map_err(|why| ParameterError::new_err(format!("{name} cannot be {value:?}: {why}")))?;
    }
    Ok(options)
}

fn parse<T: FromStr>(text: &str, option: &mut Option<T>) -> Result<(), T::Err> {
    text.parse().map(|value| *option = Some(value))
}
