//! Large buffers on huge pages: the only `unsafe` in the crate.

#![allow(unsafe_code)]

use bytemuck::Zeroable;

/// `len` zeros, which are not touched yet. On Linux a large buffer asks for huge pages, which makes
/// scattered reads about a quarter faster.
pub fn zeroed_vec<T: Zeroable>(len: usize) -> Vec<T> {
    let zeros = bytemuck::zeroed_vec(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = zeros.as_ptr() as *mut u8;
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let bytes = size_of_val(&zeros[..]).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the pages lie within the buffer, and this advice never changes their contents.
            // If the system refuses it, they stay as they are.
            unsafe { libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    zeros
}
