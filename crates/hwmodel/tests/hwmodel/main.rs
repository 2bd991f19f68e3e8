//! Tests through the public interface.

mod conv;
mod descriptors;
mod golden;
mod pool;
mod properties;
