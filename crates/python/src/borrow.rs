//! Memory that Python owns, held for as long as Rust needs it.
//!
//! A reference to a NumPy array keeps its memory in place: NumPy refuses to resize an array that has
//! other references. As with any library that releases the interpreter lock, callers must not write
//! to an array while it is being read. Every use of a value as an index is bounds-checked.

#![allow(unsafe_code)]

use std::fmt::Debug;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tallyboost::ghist::{self, Csr, Features, ViewError};
use tallyboost::tables::Matrix;

use crate::errors::DataError;

/// The values of a contiguous and aligned array, in the order of its memory.
pub fn buffer<T: Element + ArrowNativeType>(
    array: &Bound<'_, PyArrayDyn<T>>,
) -> PyResult<ScalarBuffer<T>> {
    let readonly = array.try_readonly()?;
    let values = readonly.as_slice()?;
    if values.is_empty() {
        return Ok(Vec::new().into());
    }
    let owner = Arc::new(AssertUnwindSafe(array.clone().into_any().unbind()));
    let start = NonNull::from(values).cast();
    // SAFETY: these are the bytes of `values`, which `owner` keeps in place.
    Ok(unsafe { Buffer::from_custom_allocation(start, size_of_val(values), owner) }.into())
}

/// Takes over the stream that an object's `__arrow_c_stream__` gives.
pub fn stream(source: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name holds a valid stream. It is
    // moved out, and left marked as released for the capsule's destructor.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr().cast()) };
    reader.map_err(|error| DataError::new_err(error.to_string()))
}

type Owner = Arc<dyn Debug + Send + Sync>;

/// A view that was checked once, with the buffers that it points into.
#[derive(Debug)]
pub struct Borrowed {
    view: Features<'static>,
    _buffers: Vec<Owner>,
}

impl Matrix for Borrowed {
    fn features(&self) -> Features<'_> {
        self.view.clone()
    }
}

impl Borrowed {
    pub fn dense<T: Element + ArrowNativeType + ghist::Element>(
        array: &Bound<'_, PyArrayDyn<T>>,
    ) -> PyResult<Result<Self, ViewError>> {
        let &[_, width] = array.shape() else { return Err(DataError::new_err("X must be 2-D")) };
        let (mut buffers, by_row) = (Vec::new(), array.is_c_contiguous());
        // SAFETY: the slice goes only into the view, which is kept with `buffers`.
        let values = unsafe { keep(buffer(array)?, &mut buffers) };
        let view = array.py().detach(|| match by_row {
            true => Features::row_major(values, width),
            false => Features::column_major(values, width),
        });
        Ok(view.map(|view| Self { view, _buffers: buffers }))
    }

    pub fn sparse<T: Element + ArrowNativeType + ghist::Element>(
        offsets: &Bound<'_, PyArrayDyn<usize>>,
        indices: &Bound<'_, PyArrayDyn<u32>>,
        values: &Bound<'_, PyArrayDyn<T>>,
        width: usize,
    ) -> PyResult<Result<Self, ViewError>> {
        let (mut buffers, py) = (Vec::new(), values.py());
        let (offsets, indices, values) = (offsets.to_vec()?, buffer(indices)?, buffer(values)?);
        // SAFETY: the slices go only into the view, which is kept with `buffers`.
        let (offsets, indices, values) = unsafe {
            (keep(offsets, &mut buffers), keep(indices, &mut buffers), keep(values, &mut buffers))
        };
        let view = py.detach(|| Features::sparse(Csr::new(offsets, indices, values, width)?));
        Ok(view.map(|view| Self { view, _buffers: buffers }))
    }
}

/// # Safety
/// The slice must not be used once `buffers` has been emptied or dropped.
unsafe fn keep<T>(
    values: impl Deref<Target = [T]> + Debug + Send + Sync + 'static,
    buffers: &mut Vec<Owner>,
) -> &'static [T] {
    let owner = Arc::new(values);
    let slice: *const [T] = &**owner;
    buffers.push(owner);
    // SAFETY: the owner never moves or changes again, and the caller keeps it alive.
    unsafe { &*slice }
}
