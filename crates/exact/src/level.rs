//! The choice of vector instructions: AVX-512 or AVX2 where the processor has them, else the
//! portable path.

use std::sync::OnceLock;

#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, Avx512};

/// An instruction set. Holding a level proves that the processor has it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Plain Rust, which the compiler vectorises for the target's baseline, such as SSE2 or NEON.
    Portable,
    /// AVX2, with the rest of x86-64-v3.
    #[cfg(target_arch = "x86_64")]
    #[doc(hidden)]
    Avx2(Avx2),
    /// AVX-512 as of Ice Lake and Zen 4. Kernels that gain nothing from it use AVX2.
    #[cfg(target_arch = "x86_64")]
    #[doc(hidden)]
    Avx512(Avx2, Avx512),
}

/// The best level of this processor, unless the environment variable `TALLYBOOST_SIMD` lowers it
/// when this is first called: to the portable one with `scalar` or `portable`, or with `avx2`.
pub fn simd_level() -> SimdLevel {
    static LEVEL: OnceLock<SimdLevel> = OnceLock::new();
    *LEVEL.get_or_init(|| {
        let allowed = match &*std::env::var("TALLYBOOST_SIMD").unwrap_or_default().to_lowercase() {
            "scalar" | "portable" => 1,
            "avx2" => 2,
            _ => usize::MAX,
        };
        simd_levels().into_iter().take(allowed).next_back().unwrap_or(SimdLevel::Portable)
    })
}

/// The levels that this processor has, from the portable one to its best.
pub fn simd_levels() -> Vec<SimdLevel> {
    #[cfg(target_arch = "x86_64")]
    let vector = {
        let best = fearless_simd::Level::new();
        let avx512 = best.as_avx2().zip(best.as_avx512());
        [best.as_avx2().map(SimdLevel::Avx2), avx512.map(|both| SimdLevel::Avx512(both.0, both.1))]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let vector = [None];
    std::iter::once(SimdLevel::Portable).chain(vector.into_iter().flatten()).collect()
}

/// Evaluates an expression compiled for a [`SimdLevel`] up to AVX2, optionally with its
/// `fearless_simd` token.
///
/// Only inlined code is recompiled, so mark what the expression calls `#[inline(always)]`.
///
/// ```
/// let mut values = [0.0; 64];
/// exact::vectorised!(exact::simd_level(), for x in &mut values { *x = exact::exp(*x) });
/// assert_eq!(values, [1.0; 64]);
/// ```
#[macro_export]
macro_rules! vectorised {
    (@with $simd:ident, $body:expr) => {
        $crate::fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::SimdLevel::Avx2($simd) | $crate::SimdLevel::Avx512($simd, _) => {
                $crate::vectorised!(@with $simd, $body)
            }
            _ => {
                let $simd = $crate::fearless_simd::Fallback::new();
                $crate::vectorised!(@with $simd, $body)
            }
        }
    };
    ($level:expr, $body:expr) => {
        $crate::vectorised!($level, _simd => $body)
    };
}

/// Like [`vectorised!`], with a third copy for AVX-512. For kernels that it makes faster.
#[macro_export]
macro_rules! vectorised_512 {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::SimdLevel::Avx512(_, $simd) => $crate::vectorised!(@with $simd, $body),
            level => $crate::vectorised!(level, $simd => $body),
        }
    };
    ($level:expr, $body:expr) => {
        $crate::vectorised_512!($level, _simd => $body)
    };
}
