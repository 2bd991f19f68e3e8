//! Binned training data, which any number of runs can share.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ghist::{CutError, Cuts, Features, Schema};

use crate::backend::{Backend, DataQuestion, Memory};
use crate::data::{DataSummary, Examples, Fold, KeyProbe, SplitBy, Splitter, TrainError, prepare};
use crate::model::{Derived, Roles, Target};
use crate::stats::categories::StatisticFolds;

/// Rows that are checked and binned, on some [back end](crate::backend). Clones share them.
#[derive(Clone)]
pub struct Dataset {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) schema: Schema,
    /// The features that are binned after the schema's.
    pub(super) derived: Vec<Derived>,
    pub(super) cuts: Arc<Cuts>,
    pub(super) max_bin: u32,
    pub(super) target: Target,
    pub(super) roles: Roles,
    pub(super) summary: DataSummary,
    pub(super) fold: Option<Fold>,
    split_by: SplitBy,
    pub(super) binning_time: Duration,
}

impl Dataset {
    /// Bins the rows of all `shards` into memory, in the current rayon pool. How the rows are divided
    /// among them never changes a model, as long as no query is cut.
    ///
    /// # Errors
    /// If a label, weight or offset is not a finite number, a weight is negative, no row has any
    /// weight, or the shapes do not agree.
    pub fn new(schema: Schema, shards: &[Examples<'_>], max_bin: u32) -> Result<Self, TrainError> {
        Self::with_cuts(schema, shards, max_bin, |schema, rows| {
            Cuts::fit(schema, rows, max_bin as usize)
        })
    }

    /// As [`Dataset::new`], with the cuts that `fit` finds for the rows whose weight is above 0.
    ///
    /// # Errors
    /// As [`Dataset::new`], and if `fit` fails.
    pub fn with_cuts(
        schema: Schema,
        shards: &[Examples<'_>],
        max_bin: u32,
        fit: impl FnOnce(&Schema, &[Features<'_>]) -> Result<Cuts, CutError>,
    ) -> Result<Self, TrainError> {
        let (started, shards) = (Instant::now(), prepare(shards)?);
        let features: Vec<_> = shards.iter().map(|(features, _)| features.clone()).collect();
        let cuts = fit(&schema, &features)?;
        let dataset = Self::on(Arc::new(Memory::new(shards, &cuts)?), schema, cuts, max_bin)?;
        Ok(Self { binning_time: started.elapsed(), ..dataset })
    }

    /// The rows of a back end, which were binned with `cuts` of up to `max_bin` bins.
    ///
    /// # Errors
    /// If the back end fails, has no training rows, or their shapes do not agree.
    pub fn on(
        backend: Arc<dyn Backend>,
        schema: Schema,
        cuts: Cuts,
        max_bin: u32,
    ) -> Result<Self, TrainError> {
        let summary: DataSummary = backend.ask(DataQuestion::Summary(None))?.try_into()?;
        Ok(Self {
            backend,
            schema,
            derived: Vec::new(),
            cuts: Arc::new(cuts),
            max_bin,
            target: Target::default(),
            roles: Roles { needs_offset: summary.offsets_per_row > 0, ..Roles::default() },
            summary,
            fold: None,
            split_by: SplitBy::Rows,
            binning_time: Duration::ZERO,
        })
    }

    /// The same rows, behind what `wrap` makes of their back end.
    #[must_use]
    pub fn wrapped(self, wrap: impl FnOnce(Arc<dyn Backend>) -> Arc<dyn Backend>) -> Self {
        Self { backend: wrap(self.backend), ..self }
    }

    /// Says what the labels are, for the model to record. Class labels also set the number of classes.
    #[must_use]
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Names the columns that had a special role, for the model to record.
    #[must_use]
    pub fn with_roles(self, mut roles: Roles) -> Self {
        roles.needs_offset |= self.roles.needs_offset;
        Self { roles, ..self }
    }

    /// Says how the features that the rows and cuts have after the schema's follow from those.
    #[must_use]
    pub fn with_derived(self, derived: Vec<Derived>) -> Self {
        Self { derived, ..self }
    }

    /// Says which rows belong together. Category statistics then give no row the labels of those.
    #[must_use]
    pub fn split_by(self, split_by: SplitBy) -> Self {
        Self { split_by, ..self }
    }

    /// Divides the rows as [`Splitter::folds`] does.
    ///
    /// # Errors
    /// If the back end fails, or the rows lack the [keys](Examples::split_keys) to split by.
    pub fn folds(&self, count: u32, by: SplitBy, seed: u64) -> Result<Vec<Fold>, TrainError> {
        let splitter = self.splitter(count, by, seed)?;
        Ok((0..count).map(|index| Fold::new(Arc::clone(&splitter), index)).collect())
    }

    pub(super) fn statistic_folds(&self, seed: u64) -> Result<StatisticFolds, TrainError> {
        let by = self.split_by;
        self.check_keys(by)?;
        Ok(match by.is_ordered() {
            true => StatisticFolds::Periods(self.splitter(StatisticFolds::PERIODS, by, seed)?),
            false => StatisticFolds::Hashed { by, seed },
        })
    }

    fn splitter(&self, folds: u32, by: SplitBy, seed: u64) -> Result<Arc<Splitter>, TrainError> {
        self.check_keys(by)?;
        let ask =
            |probe: &KeyProbe| self.backend.ask(DataQuestion::KeyCounts(probe.clone()))?.try_into();
        Splitter::folds(folds, by, seed, ask).map(Arc::new)
    }

    fn check_keys(&self, by: SplitBy) -> Result<(), TrainError> {
        let needs_keys = matches!(by, SplitBy::Groups | SplitBy::Time | SplitBy::Recency);
        match needs_keys && !self.summary.has_split_keys {
            true => Err(TrainError::Misuse("folds by groups or time need each row's key")),
            false => Ok(()),
        }
    }

    /// The same rows with the same cuts, of which only those that `fold` trains on shape the model. The
    /// others follow the trees, so they cost no copy, and their scores no prediction.
    ///
    /// # Errors
    /// If the back end fails.
    pub fn holding_out(&self, fold: &Fold) -> Result<Self, TrainError> {
        let summary = self.backend.ask(DataQuestion::Summary(Some(fold.clone())))?.try_into()?;
        Ok(Self { summary, fold: Some(fold.clone()), ..self.clone() })
    }

    /// Some of the rows of a data set with one shard in memory, with the same cuts and without binning
    /// them again. `rows` are their numbers in its [`Examples`].
    ///
    /// # Errors
    /// If there are several shards, no row has any weight, or a query's rows are no longer adjacent.
    pub fn select(&self, rows: &[u32]) -> Result<Self, TrainError> {
        let backend = self.backend.select(rows)?;
        let summary = backend.ask(DataQuestion::Summary(None))?.try_into()?;
        Ok(Self { backend, summary, fold: None, binning_time: Duration::ZERO, ..self.clone() })
    }

    /// The features.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Those that are [derived](Dataset::with_derived) from them.
    pub fn derived(&self) -> &[Derived] {
        &self.derived
    }

    /// The bins of each feature.
    pub fn cuts(&self) -> &Cuts {
        &self.cuts
    }

    /// The number of rows to train on, whose weight is above 0.
    pub fn rows(&self) -> usize {
        self.summary.rows
    }

    /// The sum of their weights.
    pub fn weight(&self) -> f64 {
        self.summary.weight.value()
    }

    /// The least of those.
    pub fn least_weight(&self) -> f64 {
        self.summary.least_weight
    }

    /// The least of their labels that is above 0, or else infinity.
    pub fn least_positive_label(&self) -> f64 {
        self.summary.least_positive
    }

    /// The fold that it [holds out](Dataset::holding_out), if any.
    pub fn fold(&self) -> Option<&Fold> {
        self.fold.as_ref()
    }

    /// The number of rows that it [holds out](Dataset::holding_out).
    pub fn held_out_rows(&self) -> usize {
        self.summary.held_out
    }

    /// As [`Backend::runs_in_parallel`].
    pub fn runs_in_parallel(&self) -> bool {
        self.backend.runs_in_parallel()
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Dataset").field("rows", &self.rows()).finish_non_exhaustive()
    }
}
