//! Numeric features derived from categorical ones: codes, counts and effects on the label.
//!
//! A category's *effect* is the Newton step that its rows would take from the intercept, held back by a
//! prior. So it suits any loss, and heeds weights and offsets. A training row gets the effect among the
//! folds other than its own, or the trees would learn to read its label from it.

mod choose;
mod tally;

use std::sync::Arc;

use ghist::{BinIndex, Cuts, Features, Schema};
use hist_kernels::MaxAbs;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(super) use tally::{Inquiry, Tallies};

use super::draws::Purpose;
use super::protocol::Question;
use super::rows::RowState;
use super::shards::Shards;
use super::{Dataset, TrainError};
use crate::{CategoryEncoding, Derived, Model, Params};
use tally::{Inputs, Tally};

const FOLDS: usize = 5;
/// A row sees a feature as its fold does, or, if it was not trained on, as the model does.
const VIEWS: usize = FOLDS + 1;
/// With more outputs than this, a feature per output costs more than it tells.
const MAX_OUTPUTS: usize = 10;
/// This bounds the memory of a shard's answer.
const PAIRS_AT_ONCE: usize = 4;
/// The values that stand for a derived feature when its cuts are found.
const SAMPLE: u64 = 1 << 13;

/// The derived features of a run.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Encoding {
    /// Those of the schema's features, and then of the tables' columns in order.
    pub cuts: Arc<Cuts>,
    tables: Vec<Table>,
    seed: u64,
}

/// The features that are looked up by the same inputs.
#[derive(Debug, Serialize, Deserialize)]
struct Table {
    inputs: Inputs,
    /// Ascending.
    keys: Vec<u32>,
    columns: Vec<Column>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Column {
    name: String,
    /// Per key.
    values: Vec<[f64; VIEWS]>,
    /// The value of any other key.
    default: f64,
}

impl Encoding {
    /// The features that `params` asks for, if there are any. The shards' margins are the intercepts.
    /// With interaction `groups`, only features that share one are crossed.
    pub fn fit(
        dataset: &Dataset,
        params: &Params,
        groups: &[Vec<usize>],
        outputs: usize,
        shards: &Shards,
    ) -> Result<Option<Self>, TrainError> {
        let (schema, mode) = (&dataset.schema, params.category_encoding);
        let levels = |f: usize| schema.fields[f].kind.categories().map_or(0, |all| all.len());
        let with_levels = |least| (0..schema.fields.len()).filter(move |&f| levels(f) >= least);
        let replaced: Vec<_> = with_levels(CategoryEncoding::FEW + 1).collect();
        let singles: Vec<_> = match mode {
            CategoryEncoding::Sets => return Ok(None),
            CategoryEncoding::Crosses => with_levels(2).collect(),
            _ => replaced.clone(),
        };

        let mut grids = Vec::new();
        if mode != CategoryEncoding::Codes && outputs <= MAX_OUTPUTS && !singles.is_empty() {
            let peaks: Vec<MaxAbs> = shards.ask(Question::GradientPeaks)?;
            let all = peaks.into_iter().map(MaxAbs::coarse_grid).collect::<Result<_, _>>();
            grids = all.map_err(|_| TrainError::Diverged { round: 0 })?;
        }
        let tally = |inputs: Vec<Inputs>, most_keys| -> Result<Vec<Tally>, TrainError> {
            let inquiry = Inquiry { inputs, grids: grids.clone(), most_keys, seed: params.seed };
            Ok(shards.ask::<Tallies>(Question::Tally(inquiry))?.into_kept())
        };
        let mut tallies =
            tally(singles.into_iter().map(|f| Inputs(vec![f])).collect(), usize::MAX)?;
        let mut crosses = Vec::new();
        if mode == CategoryEncoding::Crosses && !grids.is_empty() {
            let mut pairs = Vec::new();
            for some in choose::pairs(&tallies, groups).chunks(PAIRS_AT_ONCE) {
                pairs.extend(tally(some.to_vec(), choose::most_keys(dataset.rows()))?);
            }
            crosses = choose::crosses(pairs, &tallies, outputs);
        }
        tallies.retain(|tally| replaced.contains(&tally.inputs.0[0]));
        tallies.append(&mut crosses);
        if tallies.is_empty() {
            return Ok(None);
        }

        let tables: Vec<_> = tallies.par_iter().map(|of| Table::new(of, schema, mode)).collect();
        let samples = tables.iter().zip(&tallies).flat_map(|(table, tally)| {
            table.columns.iter().flat_map(|column| tally.sample(&column.values, SAMPLE))
        });
        let (values, width) =
            (Vec::from_iter(samples), tables.iter().map(|t| t.columns.len()).sum());
        let features = [Features::column_major(&values, width)?];
        let added =
            Cuts::fit(&Schema::numeric(width), &features, params.max_bin.min(256) as usize)?;
        let cuts = Arc::new(dataset.cuts.widened(added, &replaced));
        Ok(Some(Self { cuts, tables, seed: params.seed }))
    }

    /// The features as the model keeps them.
    pub fn derived(&self) -> Vec<Derived> {
        self.derived_in(FOLDS)
    }

    fn derived_in(&self, view: usize) -> Vec<Derived> {
        let columns = self.tables.iter().flat_map(|t| t.columns.iter().map(move |c| (t, c)));
        let derived = |(Table { inputs, keys, .. }, column): (&Table, &Column)| {
            let entries = keys.iter().zip(&column.values);
            let entries = entries.map(|(&key, values)| (inputs.codes(key), values[view]));
            let features = inputs.0.iter().map(|&feature| feature as u32).collect();
            Derived::new(&column.name, features, entries, column.default)
                .expect("keys are distinct")
        };
        columns.map(derived).collect()
    }

    /// A shard's bins with those of the derived features.
    pub fn bin(&self, state: &RowState) -> Result<BinIndex, TrainError> {
        let (index, views) = (&state.part.index, views(state, self.seed));
        let mut cuts = &self.cuts.features()[index.layout().features()..];
        let tasks: Vec<_> = (self.tables.iter())
            .map(|table| (table, cuts.split_off(..table.columns.len()).expect("each has cuts")))
            .collect();
        let added = tasks.into_par_iter().flat_map_iter(|(table, cuts)| {
            let place = |key| table.keys.binary_search(&key).ok();
            let places: Vec<_> = table.inputs.keys(index).map(place).collect();
            let views = &views;
            table.columns.iter().zip(cuts).map(move |(column, cuts)| {
                let bin = |value| cuts.bin(value) as u8;
                let bins: Vec<_> = column.values.iter().map(|values| values.map(bin)).collect();
                let default = bin(column.default);
                let rows = places.iter().zip(views);
                rows.map(|(place, &view)| place.map_or(default, |at| bins[at][usize::from(view)]))
                    .collect()
            })
        });
        Ok(index.widened(&self.cuts, added.collect())?)
    }

    /// `model` as each view sees it, with the shard's rows that have that view.
    pub fn views(&self, state: &RowState, model: &Model) -> Vec<(Model, Vec<u32>)> {
        let mut rows = vec![Vec::new(); VIEWS];
        (0..)
            .zip(views(state, self.seed))
            .for_each(|(row, view)| rows[usize::from(view)].push(row));
        let seen = |(view, rows)| (model.with_last_derived(self.derived_in(view)), rows);
        rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(seen).collect()
    }
}

/// Each row's view.
fn views(state: &RowState, seed: u64) -> Vec<u8> {
    let folds = state.folds(Purpose::Statistics, seed, FOLDS as u32).enumerate();
    folds
        .map(|(row, fold)| if state.weight(row) < 0.0 { FOLDS as u8 } else { fold as u8 })
        .collect()
}

impl Table {
    fn new(tally: &Tally, schema: &Schema, mode: CategoryEncoding) -> Self {
        let names: Vec<_> =
            tally.inputs.0.iter().map(|&f| schema.fields[f].name.as_str()).collect();
        let column = |kind: &str, values, default| Column {
            name: format!("{kind}({})", names.join(", ")),
            values,
            default,
        };
        let mut columns = Vec::new();
        if names.len() == 1 {
            let code = |&bin: &u32| [bin.checked_sub(1).map_or(f64::NAN, f64::from); VIEWS];
            columns.push(column("code", tally.keys.iter().map(code).collect(), f64::NAN));
        }
        if mode != CategoryEncoding::Codes {
            columns.push(column("count", tally.counts(), 0.0));
        }
        for output in 0..tally.outputs() {
            let kind =
                if tally.outputs() == 1 { "effect".into() } else { format!("effect_{output}") };
            columns.push(column(&kind, tally.effects(output), 0.0));
        }
        Self { inputs: tally.inputs.clone(), keys: tally.keys.clone(), columns }
    }
}
