//! The key by which every split places a training row.

use std::collections::HashMap;
use std::sync::Arc;

use exact::Draws;
use gbm::MetaInfo;
use ghist::{Categories, Features, Field, Schema};
use messages::{Opt, message};
use serde::{Deserialize, Serialize};
use tables::{Column, Table};

use super::contents::{CopyFactors, feature_hashes, outcome_hashes};
use crate::Result;

/// Where the keys come from. Rows without any are split by their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum RowKeys {
    /// A hash of all that a row holds, but for the `skipped` features. So copies stay together, and the
    /// order of the rows is of no account.
    Content {
        skipped: Vec<usize>,
        /// If equal rows are to part.
        repeats: Option<Repeats>,
    },
    /// A hash of the value in this column.
    Groups(String),
    /// The order of the values in this column.
    Time(String),
}

impl RowKeys {
    /// The keys of `meta`'s rows, which are all those of `table` in some order. `features` are in the
    /// table's order, and the rows of the source before them number `first_row`.
    pub fn of(
        &self,
        (table, features): (&Table, &Features<'_>),
        schema: &Schema,
        meta: &MetaInfo,
        first_row: u64,
    ) -> Result<Vec<u64>> {
        let in_order = |keys: Vec<u64>| match meta.source_rows() {
            Some(rows) => rows.iter().map(|&row| keys[row as usize]).collect(),
            None => keys,
        };
        match self {
            Self::Time(name) => times(table.column(name)?).map(in_order),
            Self::Groups(name) => {
                let column = table.column(name)?;
                let keys = in_order(column.hashes()?);
                check_queries(column, &keys, meta).map(|()| keys)
            }
            Self::Content { skipped, repeats } => {
                let hashes = in_order(value_hashes(table, features, schema, skipped)?);
                let key = |(row, (hash, outcome))| {
                    let repeat = repeats.as_ref().map_or(0, |all| all.of(row, outcome));
                    Draws::new(hash).key(outcome).bits(repeat)
                };
                Ok((first_row..)
                    .zip(hashes.into_iter().zip(outcome_hashes(meta)))
                    .map(key)
                    .collect())
            }
        }
    }
}

/// Numbers equal rows. They can change places, so the keys that they then get do not depend on the order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repeats {
    /// For each row of the source, how many equal ones come before it.
    earlier: Arc<[u32]>,
    factors: CopyFactors,
}

impl Repeats {
    /// From the `keys` that the rows have without it.
    pub fn new(keys: impl Iterator<Item = u64>, factors: CopyFactors) -> Self {
        let mut seen = HashMap::new();
        let earlier = keys.map(|key| *seen.entry(key).and_modify(|count| *count += 1).or_insert(0));
        Self { earlier: earlier.collect(), factors }
    }

    /// The copies of one observation have one number.
    fn of(&self, row: u64, outcome: u64) -> u64 {
        u64::from(self.earlier.get(row as usize).copied().unwrap_or(0)) / self.factors.of(outcome)
    }
}

/// Categories count by value, since their codes change when those of a hold-out are dropped.
fn value_hashes(
    table: &Table,
    features: &Features<'_>,
    schema: &Schema,
    skipped: &[usize],
) -> Result<Vec<u64>> {
    let has_values =
        |field: &Field| !matches!(field.kind.categories(), None | Some(Categories::Codes(_)));
    let by_value =
        (0..features.dense_width()).filter(|&feature| has_values(&schema.fields[feature]));
    let by_value: Vec<_> = by_value.filter(|feature| !skipped.contains(feature)).collect();
    let mut hashes = feature_hashes(features, &[skipped, &by_value].concat());
    for feature in by_value {
        let mut codes = vec![0.0; features.rows()];
        features.read(feature, 0, &mut codes);
        let (draws, values) =
            (Draws::new(feature as u64), table.category_hashes(&schema.fields[feature], &codes)?);
        hashes
            .iter_mut()
            .zip(values)
            .for_each(|(hash, value)| *hash = hash.wrapping_add(draws.bits(value)));
    }
    Ok(hashes)
}

fn times(column: &Column) -> Result<Vec<u64>> {
    let times = column.numbers()?;
    if let Some(row) = times.iter().position(|time| time.is_nan()) {
        return Err(column
            .locate(row)
            .error("the time is missing, but every row needs one")
            .into());
    }
    // The sum makes -0 equal to 0.
    Ok(times.into_iter().map(|time| exact::ordered_bits(time + 0.0)).collect())
}

fn check_queries(column: &Column, keys: &[u64], meta: &MetaInfo) -> Result<()> {
    let queries = meta.groups.as_deref().unwrap_or_default();
    let differs = |&row: &usize| queries[row] == queries[row - 1] && keys[row] != keys[row - 1];
    let Some(row) = (1..queries.len()).find(differs) else { return Ok(()) };
    let problem = message!("the rows of one {} differ here, so folds would cut it", Opt::Group);
    Err(column.locate(meta.source_row(row) as usize).error(problem).into())
}
