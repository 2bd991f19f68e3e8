//! An allocator that gives large blocks back to the system.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, except that on Linux large blocks are mapped and unmapped directly.
///
/// Once glibc has freed one large block, it takes the next from a heap per thread, and keeps tens of
/// megabytes in each. What reading and binning free would then add to the peak of training. The
/// command and the Python package use this allocator, and so can any program:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: tallyboost::Allocator = tallyboost::Allocator;
///
/// let mut values = vec![0u8; 1000];
/// for (len, mark) in [(3 << 20, 1), (40 << 20, 2), (2000, 3)] {
///     values[usize::from(mark)] = mark;
///     values.resize(len, 0);
///     values.shrink_to_fit();
/// }
/// assert_eq!(values[..5], [0, 1, 2, 3, 0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Allocator;

/// Smaller blocks are allocated too often to pay for fresh pages each time.
#[cfg(target_os = "linux")]
fn is_mapped(size: usize, align: usize) -> bool {
    const SMALLEST_PAGE: usize = 4096;
    size >= 256 << 10 && align <= SMALLEST_PAGE
}

#[cfg(target_os = "linux")]
fn or_null(address: *mut libc::c_void) -> *mut u8 {
    if address == libc::MAP_FAILED { std::ptr::null_mut() } else { address.cast() }
}

// SAFETY: a block's layout alone says whether it is a mapping or the system allocator's, and callers
// give the same layout back. A mapping is zeroed and aligned to a page.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        #[cfg(target_os = "linux")]
        if is_mapped(layout.size(), layout.align()) {
            // SAFETY: the caller's promises are the same for both.
            return unsafe { self.alloc_zeroed(layout) };
        }
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        #[cfg(target_os = "linux")]
        if is_mapped(layout.size(), layout.align()) {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: a new anonymous mapping touches no existing memory.
            let start =
                unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, kind, -1, 0) };
            return or_null(start);
        }
        // SAFETY: as the caller promises.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        #[cfg(target_os = "linux")]
        if is_mapped(layout.size(), layout.align()) {
            // SAFETY: the block is a mapping of this size, which the caller no longer uses.
            unsafe { libc::munmap(block.cast(), layout.size()) };
            return;
        }
        // SAFETY: the block is the system allocator's.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        #[cfg(target_os = "linux")]
        match [layout.size(), size].map(|size| is_mapped(size, layout.align())) {
            [false, false] => {}
            [true, true] => {
                // SAFETY: the block is a mapping of this size, and the caller allows it to move.
                let start = unsafe {
                    libc::mremap(block.cast(), layout.size(), size, libc::MREMAP_MAYMOVE)
                };
                return or_null(start);
            }
            // SAFETY: the caller promises that the new layout is valid. Both blocks hold the bytes
            // that are copied, and the old one is freed only if there is a new one.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                return moved;
            },
        }
        // SAFETY: the block is the system allocator's, and stays so.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// Gives the system back the small blocks that were freed, which glibc would keep.
pub(crate) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
