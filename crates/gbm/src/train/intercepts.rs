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
            (Intercept::Zero | Intercept::LaterRatio(_), _) => 0.0,
            (Intercept::Ratio(link), Some([above, below])) => link(above.value() / below.value()),
            (Intercept::Ratio(_), None) => return Err(TrainError::WrongReply),
            (Intercept::Quantile(level), _) => label_quantile(run, output, level)?,
        };
        if intercept.is_finite() { Ok(intercept) } else { Err(DIVERGED) }
    };
    let intercepts = rules.iter().copied().enumerate().map(intercept).collect::<Result<_, _>>()?;
    with_later_ratios(intercepts, &rules, run)
}

/// Fills in the intercepts that depend on the others.
fn with_later_ratios(
    mut intercepts: Vec<f64>,
    rules: &[Intercept],
    run: &mut dyn Run,
) -> Result<Vec<f64>, TrainError> {
    if !rules.iter().any(|rule| matches!(rule, Intercept::LaterRatio(_))) {
        return Ok(intercepts);
    }
    run.change(Change::StartFrom(intercepts.clone()))?;
    let sums: Vec<Sum> = run.ask(Question::RatioSumsAtMargins, None)?.try_into()?;
    for (output, (intercept, rule)) in intercepts.iter_mut().zip(rules).enumerate() {
        if let Intercept::LaterRatio(link) = rule {
            let [above, below] = sums.as_chunks().0.get(output).ok_or(TrainError::WrongReply)?;
            *intercept = link(above.value() / below.value());
        }
    }
    if intercepts.iter().all(|it| it.is_finite()) { Ok(intercepts) } else { Err(DIVERGED) }
}

fn label_quantile(run: &dyn Run, output: usize, level: f64) -> Result<f64, TrainError> {
    let largest: MaxAbs = run.ask(Question::MaxWeight, None)?.single()?;
    let weights = largest.coarse_grid().map_err(|_| DIVERGED)?;
    let count = |pass| run.ask(Question::Residuals { output, weights, pass }, None)?.try_into();
    Ok(quantiles(count, 1, level)?[0])
}
