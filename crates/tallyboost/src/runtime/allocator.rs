//! An allocator that gives large blocks back to the system.

#![allow(unsafe_code)]

/// The system's allocator, except that on Linux large blocks are mapped and unmapped directly.
///
/// Once glibc has freed one large block, it takes the next from a heap per thread, and keeps tens of
/// megabytes in each. What reading and binning free would then add to the peak of training. `mallopt`
/// would stop that too, but for the whole process: NumPy would then fault in each temporary array anew.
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
#[cfg(target_os = "linux")]
#[derive(Clone, Copy, Debug)]
pub struct Allocator;
#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as Allocator;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr::null_mut;

    /// Smaller blocks are allocated too often to pay for fresh pages each time. No page is below 4 KiB.
    fn is_mapped(layout: Layout) -> bool {
        layout.size() >= 256 << 10 && layout.align() <= 4096
    }

    fn or_null(address: *mut libc::c_void) -> *mut u8 {
        if address == libc::MAP_FAILED { null_mut() } else { address.cast() }
    }

    fn map(layout: Layout) -> *mut u8 {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches no existing memory.
        or_null(unsafe { libc::mmap(null_mut(), layout.size(), access, kind, -1, 0) })
    }

    // SAFETY: a block's layout alone says whether it is a mapping or the system allocator's, and callers
    // give the same layout back. A mapping is zeroed and aligned to a page.
    unsafe impl GlobalAlloc for super::Allocator {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as the caller promises.
            if is_mapped(layout) { map(layout) } else { unsafe { System.alloc(layout) } }
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as the caller promises.
            if is_mapped(layout) { map(layout) } else { unsafe { System.alloc_zeroed(layout) } }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: the block goes back to where it came from, and the caller no longer uses it.
            unsafe {
                match is_mapped(layout) {
                    true => _ = libc::munmap(block.cast(), layout.size()),
                    false => System.dealloc(block, layout),
                }
            }
        }

        unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
            // SAFETY: the caller promises that the new layout is valid, and allows the block to move. Both
            // blocks hold the bytes that are copied, and the old one is freed only if there is a new one.
            unsafe {
                let new = Layout::from_size_align_unchecked(size, old.align());
                match (is_mapped(old), is_mapped(new)) {
                    (false, false) => System.realloc(block, old, size),
                    (true, true) => {
                        or_null(libc::mremap(block.cast(), old.size(), size, libc::MREMAP_MAYMOVE))
                    }
                    _ => {
                        let moved = self.alloc(new);
                        if !moved.is_null() {
                            moved.copy_from_nonoverlapping(block, size.min(old.size()));
                            self.dealloc(block, old);
                        }
                        moved
                    }
                }
            }
        }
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
