//! The margins before any tree.

use exact::Sum;
use hist_kernels::MaxAbs;

use crate::backend::{Change, Question, Run};
use crate::data::TrainError;
use crate::objective::{Intercept, Loss};
use crate::stats::quantile::quantiles;

const DIVERGED: TrainError = TrainError::Diverged { round: 0 };

/// Each output's intercept.
pub(super) fn intercepts(
    loss: &dyn Loss,
    outputs: usize,
    run: &mut dyn Run,
) -> Result<Vec<f64>, TrainError> {
    let rules: Vec<_> = (0..outputs).map(|output| loss.intercept(output)).collect();
    let mut sums: Vec<Sum> = Vec::new();
    if rules.iter().any(|rule| matches!(rule, Intercept::Ratio(_))) {
        sums = run.ask(Question::RatioSums, None)?.try_into()?;
    }
    if rules.iter().any(|rule| matches!(rule, Intercept::Quantile(_))) {
        run.change(Change::StartFrom(vec![0.0; outputs]))?;
    }
    let intercept = |(output, rule): (usize, Intercept)| {
        let intercept = match (rule, sums.as_chunks::<2>().0.get(output)) {
            (Intercept::Zero, _) => 0.0,
            (Intercept::Ratio(link), Some([above, below])) => link(above.value() / below.value()),
            (Intercept::Ratio(_), None) => return Err(TrainError::WrongReply),
            (Intercept::Quantile(level), _) => label_quantile(run, output, level)?,
        };
        if intercept.is_finite() { Ok(intercept) } else { Err(DIVERGED) }
    };
    rules.into_iter().enumerate().map(intercept).collect()
}

fn label_quantile(run: &dyn Run, output: usize, level: f64) -> Result<f64, TrainError> {
    let largest: MaxAbs = run.ask(Question::MaxWeight, None)?.single()?;
    let weights = largest.coarse_grid().map_err(|_| DIVERGED)?;
    let count = |pass| run.ask(Question::Residuals { output, weights, pass }, None)?.try_into();
    Ok(quantiles(count, 1, level)?[0])
}
