//! Rows to train or validate on, wherever they are.

pub(crate) mod split;

use std::sync::Arc;

use exact::Draws;
use gbm::{Measure, Metric, Trainer};

use crate::input::rows::Rows;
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

    pub fn fingerprint(&self) -> Result<u64> {
        match self {
            Self::Memory(rows) => fingerprint(rows),
            Self::Shards(shards) => shards.fingerprint(),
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

/// A hash of the features and labels of some rows, in any order and storage. Those of parts add up.
pub(crate) fn fingerprint(rows: &Rows) -> Result<u64> {
    const BLOCK: usize = 4096;
    let (features, width) = (rows.features()?, rows.labels.len() / rows.len().max(1));
    // Sparse rows leave out what is 0 or missing, so neither may count.
    let term = |column: usize, value: f64| match value == 0.0 || value.is_nan() {
        true => 0,
        false => Draws::new(column as u64).bits(value.to_bits()),
    };
    let (mut total, mut values) = (0u64, Vec::new());
    for first in (0..rows.len()).step_by(BLOCK) {
        let mut sums = vec![0u64; BLOCK.min(rows.len() - first)];
        values.resize(sums.len(), 0.0);
        for feature in 0..features.dense_width() {
            features.read(feature, first, &mut values);
            let pairs = sums.iter_mut().zip(&values);
            pairs.for_each(|(sum, &value)| *sum = sum.wrapping_add(term(feature, value)));
        }
        for (row, sum) in (first..).zip(sums) {
            let labels =
                (features.width()..).zip(rows.labels[row * width..][..width].iter().copied());
            let terms =
                features.stored(row).chain(labels).map(|(column, value)| term(column, value));
            total = total.wrapping_add(Draws::new(terms.fold(sum, u64::wrapping_add)).bits(0));
        }
    }
    Ok(total)
}

pub(crate) fn needs_memory(what: impl std::fmt::Display) -> Error {
    Error::Options(format!(
        "{what} needs all rows in one table, so it does not work with a memory limit, a folder, \
         batches or a cluster"
    ))
}
