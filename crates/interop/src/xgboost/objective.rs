//! What an XGBoost document's objective and base score mean, in the release that saved it.

use gbm::{CoxTies, Library, Objective, Survival, Task, Transform};

use super::SORTS_QUANTILES;
use super::document::Learner;
use crate::import::{ImportProblem, MAX_OUTPUTS, at_most, ensure, parse};

/// The first release in which the base score of `binary:logitraw` is a margin, not a probability.
const RAW_BASE_SCORE: [u32; 3] = [1, 3, 1];
/// The first release that keeps a base probability away from 0 and 1.
const BOUNDS_PROBABILITY: [u32; 3] = [3, 2, 0];
/// By how much, which is also the least step between expectiles.
const EPSILON: f32 = 1e-6;
/// Stands for the logarithm of 0, which XGBoost starts from when every count is 0.
const LOG_OF_ZERO: f64 = -1000.0;

/// The group and the key under which an objective keeps a parameter.
pub(super) const QUANTILES: [&str; 2] = ["quantile_loss_param", "quantile_alpha"];
pub(super) const TWEEDIE_POWER: [&str; 2] = ["tweedie_regression_param", "tweedie_variance_power"];

/// The group that `survival:aft` keeps its parameters in, and their keys.
pub(super) const AFT: &str = "aft_loss_param";
pub(super) const AFT_DISTRIBUTION: &str = "aft_loss_distribution";
pub(super) const AFT_SCALE: &str = "aft_loss_distribution_scale";

/// What a document says about its margins.
pub(super) struct Margins {
    /// Our name for the objective where we have the same one.
    pub objective: &'static str,
    pub transform: Transform,
    pub intercepts: Vec<f64>,
    pub has_classes: bool,
}

pub(super) fn read(learner: &Learner, version: [u32; 3]) -> Result<Margins, ImportProblem> {
    let parameters = &learner.learner_model_param;
    let declared = parameters.count("num_class")?.max(parameters.count("num_target")?);
    let outputs = at_most(MAX_OUTPUTS, declared.unwrap_or(1).max(1), "outputs")?;
    let scores = numbers("base_score", parameters.required("base_score")?)?;
    ensure(scores.len() == 1 || scores.len() == outputs, "base_score does not fit the outputs")?;
    let scores: Vec<f32> = scores.into_iter().cycle().take(outputs).collect();

    let name = learner.objective["name"].as_str().unwrap_or_default();
    let unsupported = || ImportProblem::Unsupported(format!("objective {name:?} is not supported"));
    let objective = Library::Xgboost.objective(name).ok_or_else(unsupported)?;
    let transform = match objective.link {
        Transform::Sorted if outputs > 1 && version < SORTS_QUANTILES => Transform::Identity,
        Transform::Stacked if outputs == 1 => Transform::Identity,
        link => link,
    };
    let is_binary = objective.task == Task::Binary;
    let margin = |(output, &score): (usize, &f32)| match transform {
        Transform::Sigmoid { .. } if version < BOUNDS_PROBABILITY => logit(score),
        Transform::Sigmoid { .. } => logit(score.clamp(EPSILON, 1.0 - EPSILON)),
        Transform::Exp if score == 0.0 => LOG_OF_ZERO,
        Transform::Exp => exact::ln(score.into()),
        Transform::Stacked if output > 0 => {
            let step = f64::from((score - scores[output - 1] - EPSILON).max(EPSILON));
            step + exact::ln_1p(-exact::exp(-step))
        }
        Transform::Identity if is_binary && version < RAW_BASE_SCORE => logit(score),
        _ => f64::from(score) / margin_factor(transform, output),
    };
    Ok(Margins {
        objective: objective.recorded_name(),
        transform,
        intercepts: scores.iter().enumerate().map(margin).collect(),
        has_classes: objective.has_classes(outputs),
    })
}

/// XGBoost's margin over ours. It has the logarithm of the variance where we have that of `sd`.
pub(super) fn margin_factor(transform: Transform, output: usize) -> f64 {
    if transform.has_sd() && output == 1 { 2.0 } else { 1.0 }
}

/// The odds are in float32 as in XGBoost, where that loses many digits near 1.
fn logit(probability: f32) -> f64 {
    0.0 - exact::ln((1.0 / probability - 1.0).into())
}

/// The settings that the loss's metric needs, under our names.
pub(super) fn loss_parameters(learner: &Learner) -> Vec<(String, String)> {
    let places = [("quantiles", QUANTILES), ("tweedie_variance_power", TWEEDIE_POWER)];
    let parameter = |(name, [group, key]): (&str, [&str; 2])| {
        let values = numbers(name, learner.objective[group][key].as_str()?).ok()?;
        let values: Vec<_> = values.iter().map(f32::to_string).collect();
        Some((name.to_owned(), values.join(",")))
    };
    places.into_iter().filter_map(parameter).collect()
}

/// What the predictions mean, if `objective` is ours for survival, with the parameters that say so.
pub(super) fn survival(
    learner: &Learner,
    objective: &str,
    parameters: &mut Vec<(String, String)>,
) -> Result<Option<Survival>, ImportProblem> {
    let Some(objective) = Objective::from_name(objective).filter(|it| it.task() == Task::Survival)
    else {
        return Ok(None);
    };
    let setting = |key: &str| learner.objective[AFT][key].as_str().unwrap_or_default();
    let (survival, texts) = match objective.description().parameters {
        ["cox_ties"] => (Survival::Cox(CoxTies::Breslow), vec![CoxTies::Breslow.to_string()]),
        _ => {
            let name = setting(AFT_DISTRIBUTION);
            // The shortest spelling of the float32 is the number that the user gave.
            let scale = parse::<f32>(AFT_SCALE, setting(AFT_SCALE))?.to_string();
            let distribution = parse(AFT_DISTRIBUTION, name)?;
            (
                Survival::Aft { distribution, scale: parse(AFT_SCALE, &scale)? },
                vec![name.into(), scale],
            )
        }
    };
    let names = objective.description().parameters.iter().map(|&name| name.to_owned());
    parameters.extend(names.zip(texts));
    Ok(Some(survival))
}

/// A parameter that is one number or a list.
fn numbers(key: &str, text: &str) -> Result<Vec<f32>, ImportProblem> {
    text.trim_matches(['[', ']', '(', ')']).split(',').map(|item| parse(key, item)).collect()
}
