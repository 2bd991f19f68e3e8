//! Rows to train or validate on, wherever they are.

use std::sync::Arc;

use gbm::{Measure, Metric, Trainer};

use crate::rows::Rows;
use crate::shards::Sharded;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Set {
    Memory(Arc<Rows>),
    Shards(Sharded),
}

impl From<Rows> for Set {
    fn from(rows: Rows) -> Self {
        Self::Memory(Arc::new(rows))
    }
}

impl Set {
    pub fn len(&self) -> usize {
        match self {
            Self::Memory(rows) => rows.len(),
            Self::Shards(shards) => shards.rows,
        }
    }

    /// The rows, for `what` cannot do without.
    pub fn in_memory(&self, what: &str) -> Result<&Arc<Rows>> {
        match self {
            Self::Memory(rows) => Ok(rows),
            Self::Shards(_) => Err(needs_memory(what)),
        }
    }

    /// Makes a trainer score the rows after every round: by `metrics` and then by `own`, or if there
    /// are none by its loss's metric.
    pub fn watch<'a>(
        &'a self,
        trainer: &mut Trainer<'a>,
        name: &str,
        (metrics, own): (&[Metric], &[Arc<dyn Measure>]),
    ) -> Result<()> {
        match self {
            Self::Memory(rows) => {
                let named = metrics.iter().map(|metric| Arc::new(metric.clone()) as _);
                let all: Vec<_> = named.chain(own.iter().cloned()).collect();
                trainer
                    .validate_on(name, rows.examples()?, &all)
                    .map_err(|error| rows.explain(error))
            }
            Self::Shards(_) if !own.is_empty() => Err(needs_memory("a metric of your own")),
            Self::Shards(shards) => Ok(trainer.validate_on_shards(name, shards.set, metrics)?),
        }
    }
}

pub(crate) fn needs_memory(what: impl std::fmt::Display) -> Error {
    Error::Options(format!(
        "{what} needs all rows in one table, so it does not work with a memory limit, a folder, \
         batches or a cluster"
    ))
}
