//! Hints about memory, which change no result: the only `unsafe` in the crate.

#![allow(unsafe_code)]

use bytemuck::Zeroable;

/// Asks for `values[index]` to be brought into the cache. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults or changes memory, whatever the address, and every x86-64
    // processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the same holds for this instruction, which has no stable intrinsic.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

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
