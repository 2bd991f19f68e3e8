//! Sets rows aside to calibrate and validate on, before the categories and cuts are fixed.

use std::collections::BTreeMap;
use std::sync::Arc;

use gbm::{KeyProbe, Splitter};
use ghist::Kind;
use serde::{Deserialize, Serialize};

use super::scan::{Scan, ScanOutput, fingerprint, unexpected_reply};
use super::study::choose_keys;
use super::{JobRows, RowSource, RowStore};
use crate::Result;
use crate::error::ensure;
use crate::input::rows::EncodedRows;
use crate::prepare::plan::TrainingPlan;
use crate::recipe::Subset;

/// The splitter's part of the rows that are trained on. Those of the [`Subset`]s come before it.
const TRAINING: usize = Subset::ALL.len();
/// A column of fewer different times is not split by, unless the user says so.
const FEWEST_TIMES: usize = 10;

/// The rows that a splitter gives to one part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RowFilter {
    splitter: Arc<Splitter>,
    part: usize,
    /// Their number in the whole source.
    pub rows: usize,
}

impl RowFilter {
    /// Those among `rows`, which are numbered from `first_row`.
    pub fn apply(&self, rows: &EncodedRows, first_row: u64) -> EncodedRows {
        let parts = self.splitter.parts(&rows.meta.split_rows(first_row));
        rows.filter(parts.into_iter().map(|part| part as usize == self.part))
    }
}

/// How the rows of a source are divided.
pub(crate) struct RowSplit {
    pub training: RowFilter,
    pub holdout: Option<RowFilter>,
    calibration: Option<RowFilter>,
    training_by_piece: BTreeMap<u64, u64>,
}

impl RowSplit {
    /// Finds the subsets that the plan asks for, if any. The plan gets their fingerprints, and loses
    /// the categories that only they have, which are then unknown as those of a validation file are.
    pub fn find(source: &mut impl RowSource, plan: &mut TrainingPlan) -> Result<Option<Self>> {
        let shares = Subset::ALL.map(|subset| subset.share(&plan.recipe).unwrap_or(0.0));
        if shares == [0.0; TRAINING] {
            return Ok(None);
        }
        let mut different_keys = None;
        let count_keys = |probe: &KeyProbe| match source.scan(Scan::Keys(probe.clone()), plan)? {
            ScanOutput::Keys(counts) => {
                different_keys.get_or_insert(counts.different_keys());
                Ok(counts)
            }
            _ => Err(unexpected_reply()),
        };
        let (by, seed) = (plan.input.split_by(), plan.params.seed);
        let splitter = Arc::new(Splitter::shares(&shares, by, seed, count_keys)?);
        let mut summary = summarise(source, &splitter, plan)?;
        let is_coarse = summary.misses(shares) || different_keys < Some(FEWEST_TIMES);
        if is_coarse && plan.give_up_time_by() {
            choose_keys(source, plan)?;
            return Self::find(source, plan);
        }
        ensure!(
            summary.rows[TRAINING] > 0,
            Conflict,
            "no row is left to train on, as those with the same group, time or content are set aside \
             together; set fewer aside, or none"
        );
        let mut has_dropped = false;
        for (&feature, seen) in &summary.seen {
            has_dropped |= plan.input.schema.fields[feature].retain_categories(seen);
        }
        if has_dropped {
            // The codes have changed, and the fingerprints with them.
            summary = summarise(source, &splitter, plan)?;
        }

        let mut fingerprints = Vec::new();
        for subset in Subset::ALL {
            let Some(share) = subset.share(&plan.recipe) else { continue };
            ensure!(
                summary.rows[subset as usize] > 0,
                Conflict,
                "{} sets none of the {} rows aside; raise it",
                subset.option().with(share),
                summary.rows[subset as usize..].iter().sum::<usize>()
            );
            let fingerprint = summary.fingerprints[subset as usize];
            if plan.may_have_seen(subset, fingerprint)? {
                plan.drop_subset(subset)?;
                return Self::find(source, plan);
            }
            fingerprints.push(fingerprint);
        }
        plan.fingerprints = fingerprints;

        let filter =
            |part| RowFilter { splitter: splitter.clone(), part, rows: summary.rows[part] };
        let subset = |subset: Subset| Some(filter(subset as usize)).filter(|it| it.rows > 0);
        Ok(Some(Self {
            training: filter(TRAINING),
            holdout: subset(Subset::Holdout),
            calibration: subset(Subset::Calibration),
            training_by_piece: summary.training_by_piece,
        }))
    }

    /// The training rows before `row`, which began one of the pieces that were scanned.
    pub fn training_rows_before(&self, row: u64) -> u64 {
        self.training_by_piece.range(..row).map(|(_, rows)| rows).sum()
    }

    /// The stores that `make` gives for the filters.
    pub fn stores(self, make: impl Fn(RowFilter) -> Arc<dyn RowStore>) -> JobRows {
        let (holdout, calibration) = (self.holdout.map(&make), self.calibration.map(&make));
        JobRows { training: make(self.training), holdout, calibration }
    }
}

fn summarise(
    source: &mut impl RowSource,
    splitter: &Arc<Splitter>,
    plan: &TrainingPlan,
) -> Result<SplitSummary> {
    // A model that is continued keeps its categories.
    let fields = plan.input.schema.fields.described().iter().enumerate();
    let fields = fields.filter(|_| plan.start.is_none());
    let categorical = fields.filter(|(_, field)| matches!(field.kind, Kind::Category(_)));
    let categorical = categorical.map(|(feature, _)| feature).collect();
    match source.scan(Scan::Split { splitter: Arc::clone(splitter), categorical }, plan)? {
        ScanOutput::Split(summary) => Ok(summary),
        _ => Err(unexpected_reply()),
    }
}

/// What a splitter makes of some rows.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SplitSummary {
    /// By part.
    rows: [usize; TRAINING + 1],
    /// By subset.
    fingerprints: [u64; TRAINING],
    /// The training rows of each piece, by the number of its first row.
    training_by_piece: BTreeMap<u64, u64>,
    /// By feature and code, whether a training row has that category.
    seen: BTreeMap<usize, Vec<bool>>,
}

impl SplitSummary {
    pub(super) fn of(
        rows: &EncodedRows,
        first_row: u64,
        splitter: &Splitter,
        categorical: &[usize],
    ) -> Result<Self> {
        let mut by_part: [Vec<u32>; TRAINING + 1] = Default::default();
        for (row, part) in (0..).zip(splitter.parts(&rows.meta.split_rows(first_row))) {
            by_part[part as usize].push(row);
        }
        let mut summary = Self { rows: by_part.each_ref().map(Vec::len), ..Self::default() };
        for (total, subset) in summary.fingerprints.iter_mut().zip(&by_part) {
            *total = fingerprint(&rows.select(subset))?;
        }
        let training = rows.features()?.select(&by_part[TRAINING])?;
        summary.training_by_piece.insert(first_row, training.rows() as u64);
        let mut codes = vec![0.0; training.rows()];
        for &feature in categorical.iter().filter(|&&feature| feature < training.dense_width()) {
            training.read(feature, 0, &mut codes);
            let known = || codes.iter().filter(|&&code| code >= 0.0).map(|&code| code as usize);
            let mut seen = vec![false; known().max().map_or(0, |last| last + 1)];
            known().for_each(|code| seen[code] = true);
            summary.seen.insert(feature, seen);
        }
        Ok(summary)
    }

    /// Whether a subset has less than half its share of the rows, or training less than half of its own.
    fn misses(&self, [first, second]: [f64; TRAINING]) -> bool {
        let shares = [first, (1.0 - first) * second, (1.0 - first) * (1.0 - second)];
        let all = self.rows.iter().sum::<usize>() as f64;
        self.rows.iter().zip(shares).any(|(&rows, share)| (rows as f64) < 0.5 * share * all)
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        self.rows.iter_mut().zip(other.rows).for_each(|(ours, theirs)| *ours += theirs);
        for (ours, theirs) in self.fingerprints.iter_mut().zip(other.fingerprints) {
            *ours = ours.wrapping_add(theirs);
        }
        self.training_by_piece.append(&mut other.training_by_piece);
        for (feature, theirs) in other.seen {
            let ours = self.seen.entry(feature).or_default();
            ours.resize(ours.len().max(theirs.len()), false);
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours |= theirs);
        }
    }
}
