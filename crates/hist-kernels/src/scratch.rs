//! Working memory that stays in the cache of the thread that uses it.

use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};

/// A cache line. Cells kept in these never straddle two.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, serde::Serialize, serde::Deserialize)]
#[repr(C, align(64))]
pub(crate) struct Line([u64; 8]);

/// The lines that hold `len` values of `T`.
pub(crate) fn lines_for<T>(len: usize) -> usize {
    (len * size_of::<T>()).div_ceil(size_of::<Line>())
}

/// One thread's buffers, on a cache line of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Stack(Mutex<Vec<Vec<Line>>>);

/// Reusable buffers for the threads of a rayon pool, so that kernels do not allocate.
#[derive(Debug)]
pub struct Scratch {
    stacks: Vec<Stack>,
}

impl Default for Scratch {
    /// Buffers for the current pool. It also works in any other.
    fn default() -> Self {
        Self { stacks: (0..rayon::current_num_threads()).map(|_| Stack::default()).collect() }
    }
}

impl Scratch {
    /// Lends `len` values with arbitrary contents. Calls may nest.
    pub fn with<T: Pod, R>(&self, len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
        let stack = &self.stacks[rayon::current_thread_index().unwrap_or(0) % self.stacks.len()];
        let lock = || stack.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lines = lock().pop().unwrap_or_default();
        if lines.len() < lines_for::<T>(len) {
            lines.resize(lines_for::<T>(len), Line::zeroed());
        }
        let result = work(&mut bytemuck::cast_slice_mut(&mut lines)[..len]);
        lock().push(lines);
        result
    }
}
