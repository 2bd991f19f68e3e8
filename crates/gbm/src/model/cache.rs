//! A place for what the scorer compiles from a model's trees.

use std::any::Any;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

/// It is no part of the model's value, and its type is the scorer's business.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    pub(crate) compiled: OnceLock<Arc<dyn Any + Send + Sync + RefUnwindSafe>>,
    /// Whether the model is to be scored without compiling it.
    pub(crate) is_off: bool,
}

impl Cache {
    pub(super) fn new(is_off: bool) -> Self {
        Self { compiled: OnceLock::new(), is_off }
    }
}

impl PartialEq for Cache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Cache")
    }
}
