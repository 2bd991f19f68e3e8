//! What work runs within: threads, interruption, a monitor and the process's memory.

pub(crate) mod allocator;
pub(crate) mod interrupt;
pub(crate) mod memory;
pub(crate) mod monitor;
pub(crate) mod threads;
