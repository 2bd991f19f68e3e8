//! The choice of vector instructions.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};

/// The best instruction set of this processor, or the portable one if the environment variable
/// `TALLYBOOST_SIMD` is `scalar` when this is first called.
pub fn simd_level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| match std::env::var("TALLYBOOST_SIMD") {
        Ok(name) if name.eq_ignore_ascii_case("scalar") => Level::fallback(),
        _ => Level::new(),
    })
}

/// The portable level and this processor's best, for tests that compare them.
pub fn simd_levels() -> [Level; 2] {
    [Level::fallback(), Level::new()]
}

/// Runs `body` compiled for `level`, so that its loops use those instructions.
///
/// Only inlined code is recompiled: mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(level: Level, body: impl FnOnce() -> R) -> R {
    dispatch!(level, _simd => body())
}
