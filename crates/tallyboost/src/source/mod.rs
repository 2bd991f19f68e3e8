//! Where a job's rows are: a table in memory, or the partitions of a [cluster](crate::shards).
//!
//! A [`RowSource`] answers the passes that prepare a job, and then becomes [`RowStore`]s to train,
//! validate and calibrate on. Nothing else knows which of the two it has.

pub(crate) mod memory;
pub(crate) mod scan;
pub(crate) mod split;
mod study;

use std::sync::Arc;

use gbm::{Dataset, Measure, Trainer};
use tables::{Levels, Table};

use crate::Result;
use crate::input::rows::EncodedRows;
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use scan::{Scan, ScanOutput};
use split::RowSplit;

/// Training rows, while what they mean is being found out. [`prepare`] calls the methods in order.
pub(crate) trait RowSource {
    /// Runs the plan's [inference](TrainingPlan::inference).
    fn infer(&mut self, plan: &TrainingPlan) -> Result<Findings>;

    /// All the rows, if they are at hand to name the one that is at fault.
    fn table(&self) -> Option<&Table> {
        None
    }

    /// The number of rows, once they have been through inference.
    fn rows(&self) -> usize;

    /// Counts the texts of the findings' census, if there is one.
    fn levels(&mut self, findings: &Findings, plan: &TrainingPlan) -> Result<Option<Levels>>;

    /// Scans all rows, encoded as the plan says.
    fn scan(&mut self, scan: Scan, plan: &TrainingPlan) -> Result<ScanOutput>;

    /// Divides the rows, and adds what is to be said about them to the plan's warnings.
    fn load(self, split: Option<RowSplit>, plan: &mut TrainingPlan) -> Result<JobRows>;
}

/// What a [`RowSource`] becomes.
pub(crate) struct JobRows {
    pub training: Arc<dyn RowStore>,
    pub holdout: Option<Arc<dyn RowStore>>,
    pub calibration: Option<Arc<dyn RowStore>>,
}

/// Checked rows whose weight is above 0.
pub(crate) trait RowStore: Send + Sync {
    fn len(&self) -> usize;

    /// The encoded rows, if the job holds them. If not, each scan reads them again.
    fn resident(&self) -> Option<&EncodedRows>;

    fn scan(&self, scan: Scan) -> Result<ScanOutput>;

    /// Refuses work on these training rows that cannot fit in memory.
    fn reserve(&self, workload: Workload, plan: &TrainingPlan) -> Result<()>;

    /// The rows, binned to train on.
    fn bin(&self, plan: &TrainingPlan) -> Result<Dataset>;

    /// Makes a trainer score the rows after every round, `by` these or else by its loss's metric.
    fn validate<'a>(
        &'a self,
        trainer: &mut Trainer<'a>,
        name: &str,
        by: &[Arc<dyn Measure>],
    ) -> Result<()>;
}

/// What a job is about to do, as far as that takes memory by the row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Workload {
    /// The runs that start, and are alive at once. There are none for the scans at the end.
    pub runs: usize,
    /// Those of all validation sets.
    pub validation_rows: usize,
    /// The most rows that are scored at once by metrics like AUC, counted once for each such metric.
    pub ranked_rows: usize,
    /// The most whose predictions are needed at once, for calibration or the user's metric.
    pub predicted_rows: usize,
    /// Those whose margins the user's loss needs at once, or as many as take the memory of Cox's risk sets.
    pub loss_rows: usize,
}

impl Workload {
    /// The margins that all candidates for a mean give a row take as much memory as so many predicted rows.
    pub const ROWS_PER_AVERAGED_ROW: usize = 4;
}

/// Completes a plan from the rows, and divides those as it says.
pub(crate) fn prepare(mut source: impl RowSource, plan: &mut TrainingPlan) -> Result<JobRows> {
    let findings = source.infer(plan)?;
    plan.resolve_target(&findings, source.table())?;
    let levels = source.levels(&findings, plan)?;
    plan.resolve_features(&findings.file, levels)?;
    study::study(&mut source, &findings, plan)?;
    drop(findings);
    let split = RowSplit::find(&mut source, plan)?;
    source.load(split, plan)
}
