//! Scores against a constant, by segment, and round by round.

use gbm::{Metric, Model};

use crate::chart::{Curve, learning_curve};
use crate::svg::{NAME, text};
use crate::{Finding, Outcomes};

/// Scores of some sets of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScoreTable {
    /// What tells the sets apart, such as a column's name.
    pub by: String,
    /// The names of the metrics.
    pub metrics: Vec<String>,
    /// The sets.
    pub rows: Vec<ScoreRow>,
}

/// One of those sets.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoreRow {
    /// Its name.
    pub name: String,
    /// Its number of rows, if it has any of its own.
    pub rows: Option<usize>,
    /// Each metric's value, if it has one.
    pub scores: Vec<Option<f64>>,
}

impl ScoreTable {
    pub(crate) fn to_html(&self) -> String {
        let has_rows = self.rows.iter().any(|it| it.rows.is_some());
        let header = [&*self.by]
            .into_iter()
            .chain(has_rows.then_some("Rows"))
            .chain(self.metrics.iter().map(String::as_str));
        let row = |it: &ScoreRow| {
            let rows = has_rows.then(|| it.rows.map(|rows| rows.to_string()).unwrap_or_default());
            [it.name.clone()]
                .into_iter()
                .chain(rows)
                .chain(it.scores.iter().map(|&it| score(it)))
                .collect()
        };
        table(&Vec::from_iter(header), self.rows.iter().map(row))
    }
}

/// How well a model predicts rows whose labels are known.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assessment {
    /// Each metric, with the model's score and that of the best constant for the same rows.
    pub scores: Vec<(Metric, [Option<f64>; 2])>,
    /// The first metric after some numbers of rounds.
    pub curve: Vec<[f64; 2]>,
    /// The scores in each segment of the rows.
    pub segments: Option<ScoreTable>,
    charts: String,
}

impl Assessment {
    /// One with only the charts that suit the model.
    pub fn new(model: &Model, outcomes: Outcomes<'_>) -> Self {
        let charts = outcomes.to_html(model);
        Self { scores: Vec::new(), curve: Vec::new(), segments: None, charts }
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        let (metric, [own, constant]) = self.scores.first()?;
        let (holds, [own, constant]) =
            (is_better(metric, (*own)?, (*constant)?), [own, constant].map(|it| score(*it)));
        let verdict = if holds { "beats" } else { "does not beat" };
        Some(Finding {
            holds,
            words: format!(
                "The model {verdict} the best constant: {metric} is {own} against {constant}."
            ),
        })
    }

    pub(crate) fn to_html(&self) -> String {
        let row = |(metric, [own, constant]): &(Metric, [Option<f64>; 2])| {
            let better =
                own.zip(*constant).map_or("–", |(own, constant)| match own == constant {
                    true => "same",
                    false if is_better(metric, own, constant) => "model",
                    false => "constant",
                });
            vec![metric.to_string(), score(*own), score(*constant), better.into()]
        };
        let metric = self.scores.first().map(|it| it.0.to_string()).unwrap_or_default();
        let curve = [Curve { name: String::new(), points: self.curve.clone() }];
        let segments = self.segments.iter().map(|it| format!("<h2>Segments</h2>{}", it.to_html()));
        format!(
            r#"<h2>Scores</h2><p>The constant is fitted to these very rows, with any offset. The learning curve scores them with the model's first rounds. Rows that it was trained on flatter both the scores and the curve.</p><div class="plots pair">{}{}</div>{}{}"#,
            table(&["Metric", "Model", "Constant", "Better"], self.scores.iter().map(row)),
            learning_curve(&metric, &curve),
            self.charts,
            segments.collect::<String>(),
        )
    }
}

fn is_better(metric: &Metric, score: f64, other: f64) -> bool {
    if metric.higher_is_better() { score > other } else { score < other }
}

/// Four significant digits or more.
fn score(value: Option<f64>) -> String {
    match value {
        None => "–".into(),
        Some(value) => match value.abs() {
            0.0..1e-12 => "0".into(),
            size @ 0.001..1e7 => {
                format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize)
            }
            _ => format!("{value:.3e}"),
        },
    }
}

/// A table of plain text, whose first column has the rows' names.
pub(crate) fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    fn line(cells: &[impl AsRef<str>]) -> String {
        let cell = |(i, cell): (usize, String)| match i {
            0 => format!(r#"<th><bdi title="{cell}">{cell}</bdi></th>"#),
            _ => format!("<td>{cell}</td>"),
        };
        let safe = cells.iter().map(|cell| text(cell.as_ref(), NAME));
        format!("<tr>{}</tr>", safe.enumerate().map(cell).collect::<String>())
    }
    format!(
        r#"<div class="card"><table><thead>{}</thead><tbody>{}</tbody></table></div>"#,
        line(header),
        rows.map(|row| line(&row)).collect::<String>(),
    )
}
