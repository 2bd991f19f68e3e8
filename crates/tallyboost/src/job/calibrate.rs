//! Calibrates a model on rows that took no part in its training, for prediction intervals.

use gbm::{Calibration, Model, Params, PredictOptions, Target};

use crate::input::rows::Rows;
use crate::{Error, Result};

/// The power of the prediction that the width of an interval follows.
pub(crate) fn power(params: &Params, target: &Target) -> Result<f64> {
    let problem =
        "--calibrate gives intervals for one numeric target, not for classes, ranks or several";
    let power = params.interval_power().filter(|_| target.columns.len() == 1);
    power.ok_or_else(|| Error::Options(problem.into()))
}

pub(crate) fn calibration(model: &Model, params: &Params, rows: &Rows) -> Result<Calibration> {
    let power = power(params, model.target())?;
    let options = PredictOptions::default();
    let options = rows.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets));
    let predictions = model.predict(&rows.features()?, options)?;
    Calibration::fit(power, &rows.labels, &predictions).map_err(|e| Error::Options(e.to_string()))
}
