//! Actual against expected, and the residuals of a regression.

use gbm::{Model, Transform};

use crate::chart::{Chart, Curve, Marks, Reference};
use crate::outcomes::{Outcome, Outcomes, tenths};
use crate::scores::table;
use crate::svg::number;

/// The most targets with charts, and the most dots in one.
const TARGETS: usize = 3;
const DOTS: usize = 1500;
const PERCENTILES: u8 = 100;

pub(crate) fn section(model: &Model, outcomes: Outcomes<'_>) -> String {
    let names = model.output_names();
    if model.transform() == Transform::Sorted {
        return quantiles(model, outcomes, &names);
    }
    let targets = outcomes.labels.len() / outcomes.rows;
    let charts = |output: usize| {
        let note = if targets > 1 { &names[output] } else { "" };
        charts(&outcomes.of(model, output), note)
    };
    format!(
        r#"<h2>Actual against expected</h2><p>Each point of the first chart is the mean of a tenth of the rows, by prediction, and lies on the dashed line if the model is right on average. A residual is actual less expected.{}{}</p><div class="plots">{}</div>"#,
        if outcomes.has_exposure(model) { " All are rates, weighted by the exposure." } else { "" },
        if targets > TARGETS { " Only the first three targets are shown." } else { "" },
        (0..targets.min(TARGETS)).map(charts).collect::<String>(),
    )
}

fn charts(sorted: &[Outcome], target: &str) -> String {
    let curve = |points| [Curve { name: String::new(), points }];
    let total = |of: fn(&Outcome) -> f64| sorted.iter().map(|it| it.weight * of(it)).sum::<f64>();
    let bias = total(|it| it.actual - it.expected) / total(|_| 1.0);
    let mean = format!("mean {}", number(bias));
    let note = if target.is_empty() { &mean } else { target };
    let chart =
        |title, note, titles, marks, reference| Chart { title, note, titles, marks, reference };
    let (diagonal, zero) = (Some(Reference::Diagonal), Some(Reference::Level(0.0)));

    let shown = sorted.iter().step_by(sorted.len().div_ceil(DOTS));
    let dots = shown.map(|it| [it.expected, it.actual - it.expected]).collect();
    [
        chart("By tenths", target, ["expected", "actual"], Marks::LineAndDots, diagonal)
            .draw(&curve(tenths(sorted))),
        chart("Residuals", note, ["expected", "residual"], Marks::Dots, zero).draw(&curve(dots)),
        chart("Residuals in order", target, ["percentile", "residual"], Marks::Line, zero)
            .draw(&curve(percentiles(sorted))),
    ]
    .concat()
}

fn percentiles(outcomes: &[Outcome]) -> Vec<[f64; 2]> {
    let mut residuals =
        Vec::from_iter(outcomes.iter().map(|it| (it.actual - it.expected, it.weight)));
    residuals.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut total = 0.0;
    for (_, weight) in &mut residuals {
        total += *weight;
        *weight = total;
    }
    let at = |percent: f64| {
        let place = residuals.partition_point(|it| it.1 < total * percent / f64::from(PERCENTILES));
        [percent, residuals[place.min(residuals.len() - 1)].0]
    };
    (1..PERCENTILES).map(f64::from).map(at).collect()
}

fn quantiles(model: &Model, outcomes: Outcomes<'_>, levels: &[String]) -> String {
    let row = |(output, level): (usize, &String)| {
        let all = outcomes.of(model, output);
        let below: f64 = all.iter().filter(|it| it.actual <= it.expected).map(|it| it.weight).sum();
        vec![level.clone(), number(below / all.iter().map(|it| it.weight).sum::<f64>())]
    };
    format!(
        "<h2>Actual against expected</h2><p>A quantile is right if its level is the share of the labels at or below it.</p>{}",
        table(&["Level", "Share"], levels.iter().enumerate().map(row))
    )
}
