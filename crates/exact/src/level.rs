//! The choice of vector instructions: AVX2 where the processor has it, else the portable path.

use std::sync::OnceLock;

/// An instruction set. Holding the AVX2 level proves that the processor has it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Plain Rust, which the compiler vectorises for the target's baseline, such as SSE2 or NEON.
    Portable,
    /// AVX2, with the rest of x86-64-v3.
    #[cfg(target_arch = "x86_64")]
    #[doc(hidden)]
    Avx2(fearless_simd::Avx2),
}

impl SimdLevel {
    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
            return Self::Avx2(avx2);
        }
        Self::Portable
    }
}

/// The best level of this processor, or the portable one if the environment variable
/// `TALLYBOOST_SIMD` is `scalar` or `portable` when this is first called.
pub fn simd_level() -> SimdLevel {
    static LEVEL: OnceLock<SimdLevel> = OnceLock::new();
    *LEVEL.get_or_init(|| match std::env::var("TALLYBOOST_SIMD") {
        Ok(name) if matches!(&*name.to_lowercase(), "scalar" | "portable") => SimdLevel::Portable,
        _ => SimdLevel::best(),
    })
}

/// The portable level and this processor's best, for tests that compare them.
pub fn simd_levels() -> [SimdLevel; 2] {
    [SimdLevel::Portable, SimdLevel::best()]
}

/// Evaluates an expression compiled for a [`SimdLevel`], optionally with its `fearless_simd` token.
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
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::SimdLevel::Avx2($simd) => $crate::fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = $crate::fearless_simd::Fallback::new();
                $crate::fearless_simd::Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                )
            }
        }
    };
    ($level:expr, $body:expr) => {
        $crate::vectorised!($level, _simd => $body)
    };
}
