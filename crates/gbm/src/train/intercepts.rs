//! The margins before any tree.

use exact::{Sum, ln, ln_1p};
use hist_kernels::MaxAbs;

use crate::backend::{Change, Question, Run};
use crate::data::{TrainError, ensure};
use crate::model::Transform;
use crate::objective::{Intercept, Loss};
use crate::stats::quantile::quantiles;

const DIVERGED: TrainError = TrainError::Diverged { round: 0 };
/// Newton's method takes at most so many steps, since a loss may fall for ever, and none shorter than this.
const NEWTON_STEPS: usize = 40;
const SHORTEST_STEP: f64 = 1e-9;

/// Each output's intercept.
pub(super) fn intercepts(
    loss: &dyn Loss,
    outputs: usize,
    run: &mut dyn Run,
) -> Result<Vec<f64>, TrainError> {
    let rules: Vec<_> = (0..outputs).map(|output| loss.intercept(output)).collect();
    let mut sums: Vec<Sum> = Vec::new();
    if rules.iter().any(|rule| matches!(rule, Intercept::Ratio(_) | Intercept::Newton)) {
        sums = run.ask(Question::RatioSums, None)?.try_into()?;
    }
    if rules.iter().any(|rule| matches!(rule, Intercept::Quantile(_))) {
        run.change(Change::StartFrom(vec![0.0; outputs]))?;
    }
    let intercept = |(output, rule): (usize, Intercept)| {
        let intercept = match (rule, sums.as_chunks::<2>().0.get(output)) {
            (Intercept::Zero | Intercept::LaterRatio(_), _) => 0.0,
            (Intercept::Ratio(link), Some([above, below])) => link(above.value() / below.value()),
            (Intercept::Newton, Some([above, below])) => {
                newton(run, above.value() / below.value())?
            }
            (Intercept::Ratio(_) | Intercept::Newton, None) => return Err(TrainError::WrongReply),
            (Intercept::Quantile(level), _) => label_quantile(run, output, level)?,
        };
        if intercept.is_finite() { Ok(intercept) } else { Err(DIVERGED) }
    };
    let intercepts = rules.iter().copied().enumerate().map(intercept).collect::<Result<_, _>>()?;
    with_later_ratios(intercepts, &rules, run)
}

/// The intercepts that predict these `scores`. As in XGBoost, those of softmax are margins already.
pub(super) fn from_base_score(
    scores: &[f64],
    link: Transform,
    outputs: usize,
) -> Result<Vec<f64>, TrainError> {
    let problem = format_args!("base_score has {} numbers for {outputs} outputs", scores.len());
    ensure([1, outputs].contains(&scores.len()), problem)?;
    let intercept = |(output, &score): (usize, &f64)| {
        let (margin, range) = match link {
            Transform::Sigmoid { factor } => {
                (ln(score / (1.0 - score)) / factor, "above 0 and below 1")
            }
            Transform::ExpMinusOne => (ln_1p(score), "above -1"),
            _ if link == Transform::Exp || link.is_sd(output) => (ln(score), "above 0"),
            _ => (score, "finite"),
        };
        let problem = format_args!("base_score must be {range} with this objective");
        ensure(margin.is_finite(), problem).map(|()| margin)
    };
    scores.iter().cycle().take(outputs).enumerate().map(intercept).collect()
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

fn newton(run: &mut dyn Run, start: f64) -> Result<f64, TrainError> {
    let mut intercept = if start.is_finite() { start } else { 0.0 };
    let (mut longest, mut last) = (1.0, 0.0);
    for _ in 0..NEWTON_STEPS {
        run.change(Change::StartFrom(vec![intercept]))?;
        let sums: Vec<Sum> = run.ask(Question::GradientSums, None)?.try_into()?;
        let [grad, hess] = &sums[..] else { return Err(TrainError::WrongReply) };
        let step = -grad.value() / hess.value();
        if step.is_nan() || step.abs() < SHORTEST_STEP {
            break;
        }
        // The last step overshot, so the minimum lies within it.
        if step * last < 0.0 {
            longest = f64::abs(last) / 2.0;
        }
        last = step.clamp(-longest, longest);
        intercept += last;
    }
    Ok(intercept)
}

fn label_quantile(run: &dyn Run, output: usize, level: f64) -> Result<f64, TrainError> {
    let largest: MaxAbs = run.ask(Question::MaxWeight, None)?.single()?;
    let weights = largest.coarse_grid().map_err(|_| DIVERGED)?;
    let count = |pass| run.ask(Question::Residuals { output, weights, pass }, None)?.try_into();
    Ok(quantiles(count, 1, level)?[0])
}
