//! The scans at the end of a run: the finished model's scores, and its calibration.

use std::sync::Arc;

use gbm::{Calibration, Fold, Metric, Model, TrainError};
use messages::Opt;

use super::Job;
use crate::error::ensure;
use crate::runtime::memory::outputs;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::source::{RowStore, Workload};
use crate::{Evaluation, Result, Score, ScoreError};

/// Up to this many predictions are gathered from elsewhere for a metric that nobody asked for.
const MOST_GATHERED: usize = 1 << 24;

impl Job {
    /// The metrics to report at the end.
    pub(super) fn final_metrics(&self, model: &Model) -> Vec<Metric> {
        let named = &self.plan.recipe.metrics;
        if named.is_empty() { model.usual_metrics() } else { named.clone() }
    }

    /// An evaluation of so many `rows`, with the `values` of those metrics that there is memory for.
    pub(super) fn evaluation(
        &self,
        name: &str,
        rows: usize,
        metrics: &[Metric],
        values: impl FnOnce(&[Metric]) -> Vec<Result<f64, ScoreError>>,
    ) -> Evaluation {
        let rankings: usize = metrics.iter().map(Metric::sorting_cost).sum();
        let refusal = if rankings > 0 { self.reserve_sorting(rows, rankings).err() } else { None };
        let refusal = refusal.map(ScoreError::from);
        let refusal_of = |metric: &Metric| refusal.as_ref().filter(|_| metric.sorts_scores());
        let allowed: Vec<_> =
            metrics.iter().filter(|it| refusal_of(it).is_none()).cloned().collect();
        let mut values = values(&allowed).into_iter();
        let score = |metric: &Metric| {
            let value = match refusal_of(metric) {
                Some(refusal) => Err(refusal.clone()),
                None => values.next().unwrap_or_else(|| Err(unexpected_reply().into())),
            };
            Score { metric: metric.clone(), value }
        };
        let scores = metrics.iter().map(score).collect();
        Evaluation { name: name.into(), rows, scores, ..Evaluation::default() }
    }

    /// Fits probabilities or prediction intervals to the calibration rows, if there are any.
    pub(super) fn calibrate(&self, model: &mut Model) -> Result<()> {
        let Some(rows) = &self.calibration else { return Ok(()) };
        let workload = Workload { predicted_rows: rows.len(), ..Workload::default() };
        self.training.reserve(workload, &self.plan)?;
        let Some(power) = self.plan.interval_power() else {
            let scan = Scan::ClassMargins(Arc::new(model.clone()));
            let ScanOutput::ClassMargins(margins) = rows.scan(scan)? else {
                return Err(unexpected_reply());
            };
            *model = margins.calibrate(model)?;
            return Ok(());
        };
        let scan = Scan::Predictions(Arc::new(model.clone()));
        let ScanOutput::Predictions { labels, values, keys } = rows.scan(scan)? else {
            return Err(unexpected_reply());
        };
        let times = if self.plan.input.split_by().is_ordered() { &keys[..] } else { &[] };
        let calibration = Calibration::fit_for(model.transform(), power, &labels, &values, times);
        model.set_calibration(Some(calibration.map_err(TrainError::from)?));
        Ok(())
    }

    /// Refuses to gather the scores of so many rows for so many metrics like AUC.
    fn reserve_sorting(&self, rows: usize, metrics: usize) -> Result<()> {
        let is_cheap = rows * outputs(self.params(), self.target()) <= MOST_GATHERED;
        let is_named = !self.plan.recipe.metrics.is_empty();
        ensure!(
            is_cheap || is_named || self.training.resident().is_some(),
            Unsupported,
            "it holds a score for each of {rows} rows in memory, so it is computed only if {} names it",
            Opt::Metric
        );
        let workload = Workload { ranked_rows: metrics * rows, ..Workload::default() };
        self.training.reserve(workload, &self.plan)
    }
}

/// A model's scores on a set, or on one `fold` of it. Rows that can no longer be read cost only those,
/// and not the model.
pub(super) fn scan_scores(
    rows: &dyn RowStore,
    fold: Option<Fold>,
    model: &Arc<Model>,
    metrics: &[Metric],
) -> Vec<Result<f64, ScoreError>> {
    let scan = Scan::Scores { model: Arc::clone(model), metrics: metrics.to_vec(), fold };
    let summaries = match rows.scan(scan) {
        Ok(ScanOutput::Scores(summaries)) => summaries,
        Ok(_) => Vec::new(),
        Err(error) => vec![Err(error.into()); metrics.len()],
    };
    summaries.into_iter().map(|summary| Ok(summary?.value()?)).collect()
}
