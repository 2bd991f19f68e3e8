//! Scores a row, or a few, on the calling thread and without making a table.
//!
//! `None` leaves the rows to a table. That also goes for every error in them, so that a table words it.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use tallyboost::gbm::PredictOptions;
use tallyboost::tables::{RowValue, arrow_array::ArrayRef};
use tallyboost::{Predictions, Predictor, ScoringOptions};

use crate::data::PyColumn;
use crate::objects::Object;

/// The most rows times trees to score on the calling thread, under the interpreter lock.
const SMALL_WORK: usize = 1 << 14;

/// One value, as it is held while the row is scored.
pub enum Held {
    Object(Object),
    Array(ArrayRef),
}

impl Held {
    pub fn scalar(_: &Bound<'_, PyString>, value: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        Ok(Some(Self::Object(Object::of(value)?)))
    }

    /// The value in a column of one row.
    pub fn only(name: &Bound<'_, PyString>, values: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        static ONLY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Ok(array) = values.cast_exact::<PyUntypedArray>() {
            let is_one = array.shape() == [1];
            return if is_one { Self::scalar(name, &array.get_item(0)?) } else { Ok(None) };
        }
        let only = match values.is_exact_instance_of::<PyColumn>() {
            true => values.clone(),
            false => {
                ONLY.import(values.py(), "tallyboost._columns", "only")?.call1((name, values))?
            }
        };
        match only.cast_exact::<PyColumn>() {
            Ok(column) => Ok(column.get().only_chunk().map(Self::Array)),
            Err(_) => Self::scalar(name, &only),
        }
    }

    fn row_value(&self) -> Option<RowValue<'_>> {
        match self {
            Self::Object(object) => object.row_value(),
            Self::Array(array) => Some(RowValue::Array(array.clone())),
        }
    }
}

/// A row that has these `names`, spelled just so, among its keys. `hold` takes a key and its entry.
pub fn named<'py>(
    predictor: &Predictor,
    names: &[Py<PyString>],
    row: &Bound<'py, PyDict>,
    hold: impl Fn(&Bound<'py, PyString>, &Bound<'py, PyAny>) -> PyResult<Option<Held>>,
    scoring: &ScoringOptions,
) -> PyResult<Option<Predictions>> {
    let mut held = Vec::with_capacity(names.len());
    for name in names {
        let name = name.bind(row.py());
        let Some(entry) = row.get_item(name)? else { return Ok(None) };
        match hold(name, &entry)? {
            None | Some(Held::Object(Object::Other)) => return Ok(None),
            Some(value) => held.push(value),
        }
    }
    let mut values = Vec::with_capacity(held.len());
    values.extend(held.iter().map_while(Held::row_value));
    let is_whole = values.len() == names.len();
    Ok(is_whole.then(|| predictor.predict_row(&values, scoring).ok()).flatten())
}

/// A few rows of a C-ordered array.
pub fn dense<T: Element + Copy + Into<f64>>(
    predictor: &Predictor,
    array: &Bound<'_, PyArrayDyn<T>>,
    scoring: &ScoringOptions,
) -> Option<Predictions> {
    let (rows, width) = match *array.shape() {
        [width] => (1, width),
        [rows, width] => (rows, width),
        _ => return None,
    };
    let trees = predictor.model().trees().len();
    let is_small = rows == 1 || rows.saturating_mul(trees.max(256)) <= SMALL_WORK;
    let is_plain = !scoring.leaves && scoring.interval.is_none();
    if !is_small || !is_plain || !array.is_c_contiguous() || width == 0 {
        return None;
    }
    let options = PredictOptions::default().margin(scoring.margin).rounds(scoring.rounds);
    let options = if scoring.no_offset { options.without_offsets() } else { options };
    let array = array.try_readonly().ok()?;
    let each = array.as_slice().ok()?.chunks(width);
    let mut each = each.map(|row| predictor.predict_numbers(row, options).ok());
    let first = each.next()??;
    each.try_fold(first, |mut all, next| {
        // A warning counts over all rows.
        let next = next.filter(|next| next.warnings.is_empty() && all.warnings.is_empty())?;
        all.values.extend(next.values);
        Some(all)
    })
}
