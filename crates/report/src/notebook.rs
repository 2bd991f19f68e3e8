//! Pieces of HTML for a notebook's cell. Their styles reach nothing around them.

use gbm::{Importance, Model};

use crate::chart::{Curve, learning_curve};
use crate::scores::{ScoreTable, table};
use crate::{ConstraintCheck, record};

const FEATURES: usize = 10;

/// A model's facts, leading features, constraints and settings, and any `curves` of a `metric`.
pub fn model_summary(
    model: &Model,
    constraints: &[ConstraintCheck],
    metric: &str,
    curves: &[Curve],
) -> String {
    let gains = model.importance(Importance::Gain).unwrap_or_default();
    let total: f64 = gains.iter().sum();
    let mut used = Vec::from_iter((0..gains.len()).filter(|&feature| gains[feature] > 0.0));
    used.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    let row = |&feature: &usize| {
        let share = format!("{:.1}%", 100.0 * gains[feature] / total);
        vec![model.schema().fields.name(feature).into(), share]
    };
    cell(&format!(
        r#"{}<div class="plots pair">{}{}</div>{}<details><summary>Settings</summary>{}</details>"#,
        record::facts(model, None, None),
        table(&["Feature", "Gain"], used.iter().take(FEATURES).map(row)),
        if curves.is_empty() { String::new() } else { learning_curve(metric, curves) },
        record::constraints(constraints),
        record::settings(model),
    ))
}

/// The scores of some folds, and `curves` of a `metric`.
pub fn cross_validation_summary(scores: &ScoreTable, metric: &str, curves: &[Curve]) -> String {
    cell(&format!(
        r#"<div class="plots pair">{}{}</div>"#,
        scores.to_html(),
        learning_curve(metric, curves)
    ))
}

fn cell(html: &str) -> String {
    format!(
        r#"<div class="tallyboost"><style>.tallyboost {{ {BOX} {} }}</style>{html}</div>"#,
        include_str!("style.css")
    )
}

/// What `page.css` is to a page.
const BOX: &str = "max-width: 920px; padding: 14px; border-radius: 10px; background: #f6f7f9; \
    color: #1c2330; font: 14px/1.5 system-ui, sans-serif;";
