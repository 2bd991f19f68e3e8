//! Working memory that stays in the cache of the thread that uses it.

use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
struct CacheLine([u64; 8]);

/// Memory for values of any plain type, such as cells. It starts on a cache line, so no cell straddles two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AlignedBuffer(Vec<CacheLine>);

impl AlignedBuffer {
    /// At least this many zero bytes.
    pub fn zeroed(bytes: usize) -> Self {
        Self(vec![CacheLine::zeroed(); bytes.div_ceil(size_of::<CacheLine>())])
    }

    /// The first `len` values.
    ///
    /// # Panics
    /// If there is no room for them, or the size of `T` does not divide a cache line.
    pub fn values<T: Pod>(&self, len: usize) -> &[T] {
        &bytemuck::cast_slice(&self.0)[..len]
    }

    /// As [`AlignedBuffer::values`], for writing.
    pub fn values_mut<T: Pod>(&mut self, len: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }

    #[inline]
    fn grow_to(&mut self, bytes: usize) {
        let lines = bytes.div_ceil(size_of::<CacheLine>());
        if self.0.len() < lines {
            self.0.resize(lines, CacheLine::zeroed());
        }
    }
}

/// One thread's buffers, on a cache line of their own.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Stack(Mutex<Vec<AlignedBuffer>>);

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
        let mut buffer = lock().pop().unwrap_or_default();
        buffer.grow_to(len * size_of::<T>());
        let result = work(buffer.values_mut(len));
        lock().push(buffer);
        result
    }
}
