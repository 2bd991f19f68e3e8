//! What work runs within: threads, a device, interruption, a monitor and the process's memory.

pub(crate) mod allocator;
pub(crate) mod device;
pub(crate) mod interrupt;
pub(crate) mod memory;
pub(crate) mod monitor;
pub(crate) mod threads;
