//! The scan that gives a finished Cox model its baseline hazard.

use std::sync::Arc;

use gbm::{Baseline, Metric, Model, Survival, TrainError};
use messages::ToMessage;

use super::Job;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::{Error, Result};

impl Job {
    /// It scores the training rows again, since early stopping and category statistics leave a trainer
    /// with other margins than the model gives.
    pub(super) fn fit_baseline(&self, model: &mut Model) -> Result<()> {
        if !matches!(model.survival(), Some(Survival::Cox(_))) {
            return Ok(());
        }
        let metrics = vec![Metric::CoxNloglik];
        let scan = Scan::Scores { model: Arc::new(model.clone()), metrics, fold: None };
        let ScanOutput::Scores(mut summaries) = self.training.scan(scan)? else {
            return Err(unexpected_reply());
        };
        let summary = summaries.pop().ok_or_else(unexpected_reply)?;
        let summary = summary.map_err(|problem| Error::Data(problem.to_message()))?;
        let events = summary.event_times().ok_or_else(unexpected_reply)?;
        model.set_baseline(Some(Baseline::fit(&events).map_err(TrainError::from)?));
        Ok(())
    }
}
