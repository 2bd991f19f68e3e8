//! The scan that gives a finished Cox model its baseline hazard, and one for each fallback.

use std::sync::Arc;

use gbm::{Baseline, Metric, Model, Survival, TrainError};
use messages::ToMessage;

use super::Job;
use crate::prepare::resume::fallbacks_in;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::{Error, Result};

impl Job {
    /// It scores the training rows again, since early stopping and category statistics leave a trainer
    /// with other margins than the model gives.
    pub(super) fn fit_baseline(&self, model: &mut Model) -> Result<()> {
        if !matches!(model.survival(), Some(Survival::Cox(_))) {
            return Ok(());
        }
        let mut baseline = self.baseline_of(model.clone())?;
        let fallbacks = fallbacks_in(model);
        for gate in model.gates(fallbacks.0.chunk_by(|a, b| a.column == b.column).count()) {
            baseline
                .add_behind(gate, self.baseline_of(model.behind(gate).map_err(TrainError::from)?)?);
        }
        Ok(model.set_baseline(Some(baseline)).map_err(TrainError::from)?)
    }

    fn baseline_of(&self, model: Model) -> Result<Baseline> {
        let metrics = vec![Metric::CoxNloglik];
        let scan = Scan::Scores { model: Arc::new(model), metrics, fold: None };
        let ScanOutput::Scores(mut summaries) = self.training.scan(scan)? else {
            return Err(unexpected_reply());
        };
        let summary = summaries.pop().ok_or_else(unexpected_reply)?;
        let summary = summary.map_err(|problem| Error::Data(problem.to_message()))?;
        let events = summary.event_times().ok_or_else(unexpected_reply)?;
        Ok(Baseline::fit(&events).map_err(TrainError::from)?)
    }
}
