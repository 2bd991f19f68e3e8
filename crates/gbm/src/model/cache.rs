//! A place for what the scorer compiles from a model's trees.

use std::any::Any;
use std::panic::RefUnwindSafe;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

/// It is no part of the model's value, and its type is the scorer's business.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    pub(crate) compiled: OnceLock<Arc<dyn Any + Send + Sync + RefUnwindSafe>>,
    /// The steps down its trees that batches have taken without that.
    pub(crate) steps: Arc<AtomicUsize>,
    /// Whether the model is to be scored without compiling it.
    pub(crate) is_off: bool,
}

impl Cache {
    pub(super) fn new(is_off: bool) -> Self {
        Self { is_off, ..Self::default() }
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
