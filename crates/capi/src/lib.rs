//! Loads and scores Tallyboost models from C. `include/tally.h` is generated from this file.
//!
//! Compiled to WebAssembly, the same functions are behind the JavaScript package in `js/`.

// C hands over pointers. Each function says what it needs of them, and checks all that can be checked.
#![allow(unsafe_code)]

mod edge;
mod scorer;
#[cfg(target_family = "wasm")]
mod wasm;

use std::ffi::c_char;
use std::ptr;

use gbm::Model;
use tables::RowValue;

use edge::{Failure, guarded};
pub use scorer::TallyModel;

/// The outcome of a call. `tally_message` has the details.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TallyStatus {
    /// It worked.
    Ok = 0,
    /// A pointer is null, text is not UTF-8, a flag or kind is unknown, or there is too little room.
    BadArgument = 1,
    /// The file cannot be read.
    BadFile = 2,
    /// The bytes are not a complete and valid model that this release can read.
    BadModel = 3,
    /// An input is absent, is given twice, or does not fit its column.
    BadInput = 4,
    /// A fault in this library. The model is still good to use.
    Internal = 5,
}

/// A kind of input: no value.
pub const TALLY_MISSING: u32 = 0;
/// A kind of input: `number`. NaN is missing.
pub const TALLY_NUMBER: u32 = 1;
/// A kind of input: `integer`.
pub const TALLY_INTEGER: u32 = 2;
/// A kind of input: true unless `integer` is 0.
pub const TALLY_BOOLEAN: u32 = 3;
/// A kind of input: `text`, such as a category, a sentence or a time in ISO 8601.
pub const TALLY_TEXT: u32 = 4;

/// A flag: gives margins, which are not transformed.
pub const TALLY_MARGIN: u32 = 1;
/// A flag: does without the offset and exposure, so that expected counts become rates.
pub const TALLY_NO_OFFSET: u32 = 2;

/// One column's value in a row. Only the field that `kind` names is read.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TallyInput {
    /// The value of a `TALLY_NUMBER`.
    pub number: f64,
    /// The value of a `TALLY_INTEGER` or `TALLY_BOOLEAN`.
    pub integer: i64,
    /// The value of a `TALLY_TEXT`, in UTF-8.
    pub text: *const c_char,
    /// The column's name, in UTF-8.
    pub name: *const c_char,
    /// `TALLY_MISSING`, `TALLY_NUMBER`, `TALLY_INTEGER`, `TALLY_BOOLEAN` or `TALLY_TEXT`.
    pub kind: u32,
}

impl TallyInput {
    /// # Safety
    /// `name`, and `text` if it is the value, are null or end in a zero byte.
    unsafe fn read(&self) -> Result<(&str, RowValue<'_>), Failure> {
        // SAFETY: as the caller promises.
        let name = unsafe { edge::text(self.name, "an input's name") }?;
        let value = match self.kind {
            TALLY_MISSING => RowValue::Missing,
            TALLY_NUMBER => RowValue::Double(self.number),
            TALLY_INTEGER => RowValue::Integer(self.integer.into()),
            TALLY_BOOLEAN => RowValue::Boolean(self.integer != 0),
            // SAFETY: as the caller promises.
            TALLY_TEXT => RowValue::Text(unsafe { edge::text(self.text, name) }?),
            kind => return Err(Failure::argument(format!("{name} has the unknown kind {kind}"))),
        };
        Ok((name, value))
    }
}

/// What went wrong in this thread's last call that gave a `TallyStatus`. If that worked, these are its
/// warnings, such as of an unknown category, a line each. It is never null, and lasts until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn tally_message() -> *const c_char {
    edge::message()
}

/// Reads a model file, `.tally` or `.json`, into `*model`. On failure that is null.
///
/// # Safety
/// `path` ends in a zero byte, and `model` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tally_model_load(
    path: *const c_char,
    model: *mut *mut TallyModel,
) -> TallyStatus {
    // SAFETY: as the caller promises.
    unsafe { open(model, || Ok(Model::load(edge::text(path, "path")?)?)) }
}

/// As `tally_model_load`, from the file's content. The bytes are not needed afterwards.
///
/// # Safety
/// `bytes` points to `length` bytes, and `model` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tally_model_from_bytes(
    bytes: *const u8,
    length: usize,
    model: *mut *mut TallyModel,
) -> TallyStatus {
    // SAFETY: as the caller promises.
    unsafe { open(model, || Ok(Model::from_bytes(edge::array(bytes, length, "bytes")?)?)) }
}

/// # Safety
/// `place` is null, or can be written.
unsafe fn open(
    place: *mut *mut TallyModel,
    read: impl FnOnce() -> Result<Model, Failure>,
) -> TallyStatus {
    guarded(|| {
        // SAFETY: as the caller promises.
        unsafe { edge::fill(place, 1, "model", &[ptr::null_mut()]) }?;
        let model = Box::into_raw(Box::new(TallyModel::new(read()?)));
        // SAFETY: it has just been written.
        unsafe { place.write(model) };
        Ok(Default::default())
    })
}

/// Frees a model, or does nothing with null.
///
/// # Safety
/// The model is not in use, and has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tally_model_free(model: *mut TallyModel) {
    if !model.is_null() {
        // SAFETY: `open` made it from a box, which is given back only once.
        drop(unsafe { Box::from_raw(model) });
    }
}

/// An input's name, or null after the last. The features come first, then any offset and exposure.
/// It lasts as long as the model.
#[unsafe(no_mangle)]
pub extern "C" fn tally_input_name(model: Option<&TallyModel>, index: usize) -> *const c_char {
    model.and_then(|model| model.inputs.get(index)).map_or(ptr::null(), |name| name.as_ptr())
}

/// A class's label, in the order of the probabilities, or null after the last. It lasts as long as the model.
#[unsafe(no_mangle)]
pub extern "C" fn tally_class_name(model: Option<&TallyModel>, index: usize) -> *const c_char {
    model.and_then(|model| model.classes.get(index)).map_or(ptr::null(), |name| name.as_ptr())
}

/// How many numbers a row gets with these flags. With two classes it is one: the second's probability.
#[unsafe(no_mangle)]
pub extern "C" fn tally_prediction_width(model: Option<&TallyModel>, flags: u32) -> usize {
    model.map_or(0, |model| model.width(flags))
}

/// Scores one row into `predictions`, which has `room` for at least `tally_prediction_width` numbers.
/// The inputs may come in any order, and those that the model does not have are ignored.
///
/// # Safety
/// `inputs` points to `count` inputs whose strings end in a zero byte, and `predictions` to `room` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tally_predict(
    model: Option<&TallyModel>,
    inputs: *const TallyInput,
    count: usize,
    flags: u32,
    predictions: *mut f64,
    room: usize,
) -> TallyStatus {
    guarded(|| {
        let model = model.ok_or_else(|| Failure::null("model"))?;
        // SAFETY: as the caller promises, here and below.
        let inputs = unsafe { edge::array(inputs, count, "inputs") }?;
        // SAFETY: see above.
        let named = inputs.iter().map(|input| unsafe { input.read() });
        let (values, warnings) = model.predict(named, flags)?;
        // SAFETY: see above.
        unsafe { edge::fill(predictions, room, "predictions", &values) }.map(|()| warnings)
    })
}

/// Scores rows of `width` numbers each, in the order of `tally_input_name`, and writes their predictions
/// row by row. NaN is missing. A model with text among its inputs needs `tally_predict`.
///
/// # Safety
/// `values` points to `rows * width` numbers, and `predictions` to `room` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tally_predict_matrix(
    model: Option<&TallyModel>,
    values: *const f64,
    rows: usize,
    width: usize,
    flags: u32,
    predictions: *mut f64,
    room: usize,
) -> TallyStatus {
    guarded(|| {
        let model = model.ok_or_else(|| Failure::null("model"))?;
        // SAFETY: as the caller promises.
        let values = unsafe { edge::array(values, rows.saturating_mul(width), "values") }?;
        let (values, warnings) = model.predict_matrix(values, width, flags)?;
        // SAFETY: as the caller promises.
        unsafe { edge::fill(predictions, room, "predictions", &values) }.map(|()| warnings)
    })
}
