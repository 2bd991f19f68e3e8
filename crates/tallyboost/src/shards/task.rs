//! What a worker can be asked to do with each of its tables.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use gbm::remote::{Role, Shard};
use gbm::{Metric, Model, Params, Roles};
use ghist::{Cuts, Probe};
use serde::{Deserialize, Serialize};
use tables::{Census, Table};

use super::protocol::{Answer, Remarks};
use crate::apply::evaluate::summaries;
use crate::input::rows::{Rows, group_column};
use crate::prepare::infer::Look;
use crate::prepare::plan::Reading;
use crate::source::fingerprint;
use crate::{Result, Warning};

/// In the order in which a job asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Task {
    Look(Box<Look>),
    Levels(Roles, Census),
    Count(Reading, Probe),
    /// Makes each table a shard. A partition that has its shards keeps them.
    Bin(Arc<Binning>),
    Fingerprint(Reading),
    Score {
        reading: Reading,
        #[serde(with = "gbm::remote::as_file")]
        model: Arc<Model>,
        metrics: Vec<Metric>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Binning {
    pub reading: Reading,
    pub cuts: Cuts,
    pub params: Params,
    /// The training rows of each partition.
    pub rows: BTreeMap<usize, u64>,
}

/// Where a table is among all rows.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub set: usize,
    pub partition: usize,
    /// Within the partition.
    pub rows_before: u64,
}

impl Task {
    /// The columns that decide which rows count, and which must stay together.
    pub fn roles(&self) -> Roles {
        let mut roles = Roles::default();
        match self {
            Self::Look(look) => roles.weight = look.weight().map(String::from),
            Self::Levels(all, _) | Self::Count(Reading { roles: all, .. }, _) => {
                roles.weight.clone_from(&all.weight);
            }
            Self::Bin(binning) => return binning.reading.roles.clone(),
            Self::Score { reading, .. } | Self::Fingerprint(reading) => {
                return reading.roles.clone();
            }
        }
        roles
    }

    /// The answer for a table that has rows, and the shard that it became, if it did.
    pub fn run(&self, table: &Table, place: Place) -> Result<(Answer, Option<Shard>)> {
        let answer = match self {
            Self::Look(look) => Answer::Sight(
                look.at(table)?.into(),
                [(place.partition, table.rows() as u64)].into(),
            ),
            Self::Levels(_, census) => Answer::Levels(census.levels(table)?),
            Self::Count(reading, probe) => {
                Answer::Counts(probe.count(&table.encode(&reading.schema)?.0.features()))
            }
            Self::Bin(binning) => {
                let (remarks, shard) = binning.bin(table, place)?;
                return Ok((Answer::Binned(remarks), Some(shard)));
            }
            Self::Fingerprint(reading) => {
                Answer::Fingerprint(fingerprint(&Rows::read(table, reading, &mut Vec::new())?)?)
            }
            Self::Score { reading, model, metrics } => {
                let rows = Rows::read(table, reading, &mut Vec::new())?;
                Answer::Scores(summaries(&rows, model, metrics)?)
            }
        };
        Ok((answer, None))
    }
}

impl Binning {
    pub fn classes(&self) -> usize {
        self.reading.target.kind.categories().map_or(0, |classes| classes.len())
    }

    fn bin(&self, table: &Table, place: Place) -> Result<(Remarks, Shard)> {
        let mut warnings = Warning::about(table, table.warnings().clone());
        let rows = Rows::read(table, &self.reading, &mut warnings)?;
        let earlier: u64 = self.rows.range(..place.partition).map(|(_, rows)| rows).sum();
        let role = match place.set {
            0 => Role::Training { rows_before: earlier + place.rows_before },
            set => Role::Validation { set },
        };
        let shard = Shard::new(&rows.examples()?, &self.cuts, role)
            .and_then(|shard| shard.check(&self.params, self.classes()).map(|()| shard))
            .map_err(|error| rows.explain(error))?;

        let mut remarks = Remarks::default();
        for warning in warnings {
            match warning {
                Warning::Data { warning, .. } => remarks.warnings.extend([warning]),
                other => remarks.lack_weights |= matches!(other, Warning::Unweighted { .. }),
            }
        }
        for column in table.columns() {
            let named = |(option, value)| (column.name().into(), option, value);
            remarks.conventions.extend(column.conventions().map(named));
        }
        if let Some(column) = group_column(table, &self.reading.roles)? {
            let (names, hasher) = (column.labels()?, BuildHasherDefault::<DefaultHasher>::new());
            remarks.queries = (0..names.len()).map(|i| hasher.hash_one(names.label(i))).collect();
        }
        Ok((remarks, shard))
    }
}
