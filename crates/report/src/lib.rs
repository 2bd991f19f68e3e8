//! A model card as one self-contained HTML page. It has no script, and loads nothing.

#![forbid(unsafe_code)]

mod chart;
mod classes;
mod drift;
mod explanation;
mod notebook;
mod numbers;
mod outcomes;
mod plots;
mod record;
mod sample;
mod scores;
mod svg;
mod words;

use std::path::Path;

use gbm::{ColumnDrift, FileError, Model};

pub use chart::Curve;
pub use explanation::Explanation;
pub use notebook::{cross_validation_summary, model_summary};
pub use outcomes::Outcomes;
pub use record::ConstraintCheck;
pub use sample::Sample;
pub use scores::{Assessment, ScoreRow, ScoreTable};
use svg::{NAME, text};

/// What is known about a model on some rows. A page has a section for each part that is there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<'m> {
    model: &'m Model,
    rows: u64,
    /// How well it predicts them, if their labels are known.
    pub assessment: Option<Assessment>,
    /// How they differ from the training rows.
    pub drift: Vec<ColumnDrift>,
    /// The model's monotone constraints.
    pub constraints: Vec<ConstraintCheck>,
    /// Their SHAP values.
    pub explanation: Option<Explanation<'m>>,
    /// Whatever else its reader should know.
    pub warnings: Vec<String>,
}

impl<'m> Report<'m> {
    /// A report on so many rows, without any of its parts.
    pub fn new(model: &'m Model, rows: u64) -> Self {
        let (drift, constraints, warnings) = Default::default();
        Self { model, rows, assessment: None, drift, constraints, explanation: None, warnings }
    }

    /// The page.
    pub fn to_html(&self, title: &str) -> String {
        let (model, rounds) = (self.model, self.explanation.as_ref().map(Explanation::rounds));
        let sections = [
            self.assessment.as_ref().map(Assessment::to_html).unwrap_or_default(),
            drift::section(model, &self.drift),
            record::constraints(&self.constraints),
            record::settings(model),
            self.explanation.as_ref().map(Explanation::to_html).unwrap_or_default(),
        ];
        format!(
            r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{}{}</style></head>
<body><header><p class="kicker">Tallyboost model card</p><h1>{title}</h1>
{}{}</header>
{}
</body></html>
"#,
            include_str!("page.css"),
            include_str!("style.css"),
            record::facts(model, rounds, Some(self.rows)),
            self.findings(),
            sections.join("\n"),
            title = text(title, NAME),
        )
    }

    /// Writes the page. The path holds either its old contents or all of the new.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, title: &str, path: impl AsRef<Path>) -> Result<(), FileError> {
        gbm::replace_file(path.as_ref(), self.to_html(title).as_bytes())
    }

    /// The list at the top, of what holds and what needs a look.
    fn findings(&self) -> String {
        let checks = [
            self.assessment.as_ref().and_then(Assessment::finding),
            record::finding(&self.constraints),
            drift::finding(self.model, &self.drift),
        ];
        let warnings = self.warnings.iter().map(|warning| Finding::doubt(warning.clone()));
        let item = |Finding { holds, words }| {
            let (class, mark) = if holds { ("holds", "OK") } else { ("doubt", "Check") };
            format!(
                r#"<li><b class="{class}">{mark}</b><span>{}</span></li>"#,
                text(&words, 4 * NAME)
            )
        };
        let items: String = checks.into_iter().flatten().chain(warnings).map(item).collect();
        if items.is_empty() { items } else { format!(r#"<ul class="card findings">{items}</ul>"#) }
    }
}

struct Finding {
    holds: bool,
    words: String,
}

impl Finding {
    fn doubt(words: String) -> Self {
        Self { holds: false, words }
    }
}
