//! Tests through the public interface.

mod benchdnn;
mod conv;
mod descriptors;
mod golden;
mod layouts;
mod lookup;
mod pool;
mod properties;
