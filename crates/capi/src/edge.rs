//! The edge between C and Rust: pointers become references, and errors and panics become a status.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gbm::{FileError, PredictError};
use messages::ToMessage;
use tables::Warnings;

use crate::TallyStatus;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

pub(crate) struct Failure(TallyStatus, String);

impl Failure {
    pub fn argument(problem: String) -> Self {
        Self(TallyStatus::BadArgument, problem)
    }

    pub fn null(name: &str) -> Self {
        Self::argument(format!("{name} is a null pointer"))
    }

    pub fn input(problem: String) -> Self {
        Self(TallyStatus::BadInput, problem)
    }

    /// The same, in a row of a matrix. The encoder takes each row for the only one.
    pub fn in_row(self, index: usize) -> Self {
        Self(self.0, format!("at row index {index}: {}", self.1))
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        let is_unread = matches!(error, FileError::Read { .. });
        let status = if is_unread { TallyStatus::BadFile } else { TallyStatus::BadModel };
        Self(status, error.to_string())
    }
}

impl From<PredictError> for Failure {
    fn from(error: PredictError) -> Self {
        Self::input(error.to_string())
    }
}

impl From<tables::Error> for Failure {
    fn from(error: tables::Error) -> Self {
        Self::input(error.to_string())
    }
}

/// Runs a call, and keeps what it has to say for [`message`].
pub(crate) fn guarded(call: impl FnOnce() -> Result<Warnings, Failure>) -> TallyStatus {
    // A model never changes, so no panic leaves one half changed.
    let (status, text) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(warnings)) => {
            let lines = Vec::from_iter(warnings.iter().map(|it| it.to_message().to_string()));
            (TallyStatus::Ok, lines.join("\n"))
        }
        Ok(Err(Failure(status, text))) => (status, text),
        Err(_) => (TallyStatus::Internal, "a fault in Tallyboost; please report it".into()),
    };
    // The slot is gone if the thread is ending.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&text)));
    status
}

pub(crate) fn message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// C cannot hold a zero byte in a string, so that becomes the replacement character.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// # Safety
/// `start` is null, or ends in a zero byte and outlives the result.
pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str, Failure> {
    check(start, 1, name)?;
    // SAFETY: it is not null.
    let text = unsafe { CStr::from_ptr(start) }.to_str();
    text.map_err(|_| Failure::argument(format!("{name} is not UTF-8")))
}

/// # Safety
/// `start` is null, or points to `count` items that outlive the result.
pub(crate) unsafe fn array<'a, T>(
    start: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], Failure> {
    check(start, count, name)?;
    // SAFETY: it is aligned and not null, and the size is possible.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } })
}

/// Writes all of `values`, or none.
///
/// # Safety
/// `start` is null, or points to `room` items that can be written, and need not be initialised.
pub(crate) unsafe fn fill<T: Copy>(
    start: *mut T,
    room: usize,
    name: &str,
    values: &[T],
) -> Result<(), Failure> {
    let count = values.len();
    if room < count {
        return Err(Failure::argument(format!("{name} needs room for {count}, not {room}")));
    }
    check(start, count, name)?;
    if count > 0 {
        // SAFETY: it is aligned, not null and large enough, and `values` is not the caller's memory.
        unsafe { start.copy_from_nonoverlapping(values.as_ptr(), count) };
    }
    Ok(())
}

fn check<T>(start: *const T, count: usize, name: &str) -> Result<(), Failure> {
    match count {
        0 => Ok(()),
        _ if start.is_null() => Err(Failure::null(name)),
        _ if !start.is_aligned() => Err(Failure::argument(format!("{name} is not aligned"))),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Failure::argument(format!("{name} cannot have {count} items")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guarded(|| panic!("on purpose")), TallyStatus::Internal);
        assert!(MESSAGE.with_borrow(|message| message.to_bytes().starts_with(b"a fault")));
    }
}
