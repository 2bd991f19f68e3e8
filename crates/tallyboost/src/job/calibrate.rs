//! Calibrates a model on rows that took no part in its training, for prediction intervals.

use gbm::{Calibration, Model, Objective, Params, PredictOptions, Target};

use crate::error::ensure;
use crate::input::rows::Rows;
use crate::{Error, Result};

pub(crate) fn check(objective: Objective, target: &Target) -> Result<()> {
    use Objective::{LambdaMart, Logistic, Softmax};
    ensure(
        !matches!(objective, Logistic | Softmax | LambdaMart) && target.columns.len() == 1,
        "--calibrate gives intervals for one numeric target, not for classes, ranks or several",
    )
}

pub(crate) fn calibration(model: &Model, params: &Params, rows: &Rows) -> Result<Calibration> {
    // The power of the mean that the label's deviation follows.
    let power = match params.objective {
        Objective::Poisson => 0.5,
        Objective::Tweedie => params.tweedie_variance_power / 2.0,
        Objective::Gamma => 1.0,
        _ => 0.0,
    };
    let options = PredictOptions::default();
    let options = rows.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets));
    let predictions = model.predict(&rows.features()?, options)?;
    Calibration::fit(power, &rows.labels, &predictions).map_err(|e| Error::Options(e.to_string()))
}
