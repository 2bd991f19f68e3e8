//! What work runs within: threads, interruption and the process's memory.

pub(crate) mod allocator;
pub(crate) mod interrupt;
pub(crate) mod memory;
pub(crate) mod threads;
