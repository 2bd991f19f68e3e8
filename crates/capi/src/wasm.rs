//! Memory in which JavaScript can pass its arguments.

use std::alloc::{Layout, alloc, dealloc};
use std::mem::offset_of;
use std::ptr;

use crate::TallyInput;

// `js/index.js` writes inputs by this layout.
const _: () = assert!(
    size_of::<TallyInput>() == 32
        && offset_of!(TallyInput, integer) == 8
        && offset_of!(TallyInput, text) == 16
        && offset_of!(TallyInput, name) == 20
        && offset_of!(TallyInput, kind) == 24
);

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), align_of::<TallyInput>()).ok()
}

/// Gives null if there is not that much.
#[unsafe(no_mangle)]
extern "C" fn tally_allocate(bytes: usize) -> *mut u8 {
    // SAFETY: the size is not 0.
    layout(bytes).map_or(ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

/// # Safety
/// `tally_allocate` gave `start` for this many bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn tally_release(start: *mut u8, bytes: usize) {
    if let Some(layout) = layout(bytes) {
        // SAFETY: as the caller promises.
        unsafe { dealloc(start, layout) };
    }
}
