//! Gathers all that a model card says about a model on rows whose labels are known.

use gbm::{Dataset, Examples, Metric, Model, Monotones, Objective, Params, Trainer};
use ghist::{Features, Schema};
use report::{Assessment, Outcomes, Report, Sample, ScoreRow, ScoreTable};
use tables::Table;

use super::evaluate::{Assessed, assess, for_metrics, scores};
use crate::input::rows::EncodedRows;
use crate::{
    Error, Evaluation, EvaluationOptions, Explainer, Result, Score, ScoreError, Warning,
    check_constraints,
};

/// The most points on the learning curve.
const CURVE_POINTS: usize = 60;

/// As [`evaluate`](crate::evaluate), with a report that has the scores against a constant, the charts that
/// suit the model, its learning curve on these rows, their drift, its constraints and its SHAP values.
///
/// # Errors
/// As [`evaluate`](crate::evaluate).
pub fn model_card<'m>(
    model: &'m Model,
    table: Table,
    options: &EvaluationOptions,
) -> Result<(Report<'m>, Evaluation)> {
    let options = &EvaluationOptions { drift: true, ..options.clone() };
    let Assessed { evaluation, rows, predictions } = assess(model, table, options)?;
    let metrics = Vec::from_iter(evaluation.scores.iter().map(|score| score.metric.clone()));
    let (labels, weights, offsets) =
        (&rows.meta.labels[..], rows.meta.weights.as_deref(), rows.meta.offsets.as_deref());
    let outcomes =
        Outcomes { rows: rows.len(), labels, predictions: &predictions, weights, offsets };

    let mut assessment = Assessment::new(model, outcomes);
    // An imported model may take labels that no objective of ours does.
    let constant = values(&constant_scores(model, &rows, &metrics).unwrap_or_default());
    let own = metrics.iter().cloned().zip(values(&evaluation.scores)).enumerate();
    let both = own.map(|(i, (metric, own))| (metric, [own, constant.get(i).copied().flatten()]));
    assessment.scores = both.collect();
    assessment.curve = learning_curve(model, &rows, &metrics[..1])?;
    assessment.segments = options.by.as_ref().map(|by| segment_table(by, &metrics, &evaluation));

    let mut report = Report::new(model, rows.len() as u64);
    (report.assessment, report.drift) = (Some(assessment), evaluation.drift.clone());
    report.constraints = check_constraints(model, &Monotones::default())?;
    report.warnings.extend(evaluation.warnings.iter().map(Warning::for_page));
    let undefined = evaluation.scores.iter().filter_map(|score| score.value.as_ref().err());
    report.warnings.extend(undefined.map(ScoreError::for_page));
    let mut sample = Sample::new(model);
    sample.offer(&rows.features()?);
    match Explainer::new(model, Default::default())?.explanation(sample) {
        Err(Error::Explain(why)) => {
            report.warnings.push(format!("There are no SHAP values: {why}"))
        }
        explained => report.explanation = Some(explained?),
    }
    Ok((report, evaluation))
}

fn values(scores: &[Score]) -> Vec<Option<f64>> {
    scores.iter().map(|score| score.value.clone().ok()).collect()
}

fn segment_table(by: &str, metrics: &[Metric], evaluation: &Evaluation) -> ScoreTable {
    let row = |it: &Evaluation| ScoreRow {
        name: it.name.clone(),
        rows: Some(it.rows),
        scores: values(&it.scores),
    };
    let metrics = metrics.iter().map(Metric::to_string).collect();
    ScoreTable { by: by.into(), metrics, rows: evaluation.segments.iter().map(row).collect() }
}

/// Those of the intercepts that the model's objective would fit to these rows.
fn constant_scores(model: &Model, rows: &EncodedRows, metrics: &[Metric]) -> Result<Vec<Score>> {
    let mut params = Params::default();
    params.objective =
        Objective::from_name(model.objective()).unwrap_or(Objective::for_task(model.task()));
    for &name in params.objective.description().parameters {
        model.parameter(name).map(|text| params.set(name, text)).transpose()?;
    }
    // A constant has no residuals on new rows to allow for.
    params.normal_sd_factor = 1.0;
    let zeros = vec![0.0; rows.len()];
    let features = Features::row_major(&zeros, 1)?;
    let examples = [Examples::with_meta(features.clone(), &rows.meta)];
    let dataset = Dataset::new(Schema::numeric(1), &examples, params.max_bin)?;
    let constant = Trainer::new(&dataset.with_target(model.target().clone()), &params)?.finish();
    let predictions = constant.predict(&features, rows.predict_options())?;
    Ok(scores(rows, &constant, &predictions, metrics))
}

fn learning_curve(model: &Model, rows: &EncodedRows, metric: &[Metric]) -> Result<Vec<[f64; 2]>> {
    let (features, rounds) = (rows.features()?, model.default_rounds().unwrap_or(model.rounds()));
    let mut margins = model.predict(&features, rows.predict_options().margin(true).rounds(0))?;
    let (points, mut done, mut curve) = (rounds.min(CURVE_POINTS), 0, Vec::new());
    for end in (0..=points).map(|point| point * rounds / points.max(1)) {
        model.add_rounds(done..end, &features, &mut margins)?;
        let score = values(&scores(rows, model, &for_metrics(model, margins.clone()), metric))[0];
        curve.extend(score.map(|score| [end as f64, score]));
        done = end;
    }
    Ok(curve)
}
