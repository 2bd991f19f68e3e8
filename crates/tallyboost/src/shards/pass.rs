//! What a worker can be asked to do with each of its tables.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use gbm::backend::remote::{Placement, Shard};
use gbm::{Params, Roles};
use ghist::{Cuts, Features, Probe};
use messages::Opt;
use serde::{Deserialize, Serialize};
use tables::{Census, Table, Warnings};

use super::protocol::ReplyBody;
use crate::input::rows::{EncodedRows, InputSchema, group_column};
use crate::prepare::infer::Inference;
use crate::source::scan::Scan;
use crate::source::split::RowFilter;
use crate::{Error, Result, Warning};

/// The set of the training partitions.
pub(super) const TRAINING_SET: usize = 0;
/// The validation set of the shards that are held out of those partitions.
pub(super) const HOLDOUT_SET: usize = usize::MAX;

/// In the order in which a job asks. A `filter` leaves the other rows out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Pass {
    Infer(Inference),
    Levels {
        census: Census,
        weight: Option<String>,
    },
    /// A step of the search for the cuts.
    Counts {
        input: InputSchema,
        filter: Option<RowFilter>,
        probe: Probe,
    },
    /// Makes shards of each table. A partition that has its shards with these bins keeps them.
    Bin(Arc<Binning>),
    Scan {
        input: InputSchema,
        filter: Option<RowFilter>,
        scan: Scan,
    },
}

/// How tables become shards.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Binning {
    pub input: InputSchema,
    pub cuts: Cuts,
    pub params: Params,
    /// If rows of the training partitions are set aside, those to train and to validate on.
    pub training: Option<RowFilter>,
    pub holdout: Option<RowFilter>,
}

/// Where a table is in its set. Random draws go by these numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct RowsBefore {
    pub all: u64,
    /// Without those that are set aside.
    pub training: u64,
}

/// What binning some rows brought to light.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct BinReport {
    pub warnings: Warnings,
    pub lacks_weights: bool,
    /// A hash of each table's queries. One that is there twice is cut.
    pub queries: Vec<u64>,
    /// How each column was read: its name, an option, and that option's value.
    pub conventions: BTreeSet<(String, Opt, String)>,
}

impl Pass {
    /// The columns that decide which rows count, and which must stay together.
    pub fn roles(&self) -> Roles {
        let mut roles = Roles::default();
        roles.weight = match self {
            Self::Infer(inference) => inference.columns.weight.clone(),
            Self::Levels { weight, .. } => weight.clone(),
            Self::Counts { input, filter: None, .. } => input.roles.weight.clone(),
            Self::Counts { input, .. } | Self::Scan { input, .. } => return input.roles.clone(),
            Self::Bin(binning) => return binning.input.roles.clone(),
        };
        roles
    }

    /// The reply for a table of `set` that has rows, and the shards that it became.
    pub fn run(
        &self,
        table: &Table,
        set: usize,
        before: &mut RowsBefore,
    ) -> Result<(ReplyBody, Vec<Shard>)> {
        let first_row = before.all;
        let read = |input, filter: &Option<RowFilter>| {
            let rows = read_rows(table, input, set, first_row, &mut Vec::new())?;
            Ok::<_, Error>(match filter {
                Some(filter) => filter.apply(&rows, first_row),
                None => rows,
            })
        };
        let mut shards = Vec::new();
        let body = match self {
            Self::Infer(inference) => ReplyBody::Findings(inference.run(table)?.into()),
            Self::Levels { census, .. } => ReplyBody::Levels(census.levels(table)?),
            // The labels need not be read.
            Self::Counts { input, filter: None, probe } => {
                let (encoded, _) = table.encode_for(&input.schema, input.by_position.as_deref())?;
                count(probe, input, encoded.features())?
            }
            Self::Counts { input, filter, probe } => {
                count(probe, input, read(input, filter)?.features()?)?
            }
            Self::Bin(binning) => {
                let mut warnings = Warning::about(table, table.warnings().clone());
                let rows = read_rows(table, &binning.input, set, first_row, &mut warnings)?;
                for (placement, rows) in binning.divide(rows, set, *before) {
                    shards.push(binning.shard(&rows, placement)?);
                    if placement.set.is_none() {
                        before.training += rows.len() as u64;
                    }
                }
                ReplyBody::Binned(BinReport::of(table, &binning.input.roles, warnings)?)
            }
            Self::Scan { input, filter, scan } => match read(input, filter)? {
                rows if rows.is_empty() => ReplyBody::Nothing,
                rows => ReplyBody::Scan(scan.run(&rows, first_row)?),
            },
        };
        before.all += table.rows() as u64;
        Ok((body, shards))
    }
}

/// The rows of a table of `set`, which are numbered from `first_row`. Only training rows have keys.
pub(super) fn read_rows(
    table: &Table,
    input: &InputSchema,
    set: usize,
    first_row: u64,
    warnings: &mut Vec<Warning>,
) -> Result<EncodedRows> {
    let rows = EncodedRows::read(table, input, warnings)?;
    if set == TRAINING_SET { rows.keyed(table, input, first_row) } else { Ok(rows) }
}

fn count(probe: &Probe, input: &InputSchema, features: Features<'_>) -> Result<ReplyBody> {
    let derived = input.bins.columns(&features, &input.schema);
    Ok(ReplyBody::Counts(probe.count(&derived.beside(features)?)))
}

impl Binning {
    /// The rows of each shard that a table of `set` becomes.
    pub(super) fn divide(
        &self,
        rows: EncodedRows,
        set: usize,
        before: RowsBefore,
    ) -> Vec<(Placement, EncodedRows)> {
        let validation = |set| Placement { set: Some(set), first_row: before.all };
        if set != TRAINING_SET {
            return vec![(validation(set), rows)];
        }
        let training = Placement { set: None, first_row: before.training };
        let Some(filter) = &self.training else { return vec![(training, rows)] };
        let mut parts = vec![(training, filter.apply(&rows, before.all))];
        if let Some(filter) = &self.holdout {
            parts.push((validation(HOLDOUT_SET), filter.apply(&rows, before.all)));
        }
        parts.retain(|(_, rows)| !rows.is_empty());
        parts
    }

    fn shard(&self, rows: &EncodedRows, placement: Placement) -> Result<Shard> {
        let classes = self.input.target.kind.categories().map_or(0, |classes| classes.len());
        rows.to_bin(&self.input, |examples| Shard::new(&examples, &self.cuts, placement))?
            .and_then(|shard| shard.check(&*self.params.loss(classes)).map(|()| shard))
            .map_err(|error| rows.locate_error(error))
    }
}

impl BinReport {
    fn of(table: &Table, roles: &Roles, warnings: Vec<Warning>) -> Result<Self> {
        let mut report = Self::default();
        for warning in warnings {
            match warning {
                Warning::Data { warning, .. } => report.warnings.extend([warning]),
                other => report.lacks_weights |= matches!(other, Warning::Unweighted { .. }),
            }
        }
        for column in table.columns() {
            let named = |(option, value)| (column.name().into(), option, value);
            report.conventions.extend(column.conventions().map(named));
        }
        if let Some(column) = group_column(table, roles)? {
            let (names, hasher) = (column.labels()?, BuildHasherDefault::<DefaultHasher>::new());
            report.queries = (0..names.len()).map(|i| hasher.hash_one(names.label(i))).collect();
        }
        Ok(report)
    }

    pub fn merge(&mut self, other: Self) {
        self.warnings.extend(other.warnings);
        self.lacks_weights |= other.lacks_weights;
        self.queries.extend(other.queries);
        self.conventions.extend(other.conventions);
    }
}
