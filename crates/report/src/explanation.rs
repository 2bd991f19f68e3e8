//! The part of a page that is about SHAP values.

use gbm::{Importance, Model, Transform};
use ghist::Features;

use crate::plots::{self, Series};
use crate::sample::{Sample, SampledRows};
use crate::svg::{NAME, number, text};
use crate::words::word_tables;

/// The most features in the table and in a summary, the most dependence plots, and the most outputs.
const FEATURES: usize = 20;
const PLOTS: usize = 12;
const OUTPUTS: usize = 10;

/// The SHAP values of a [`Sample`] of rows.
#[derive(Clone, Debug)]
pub struct Explanation<'m> {
    pub(crate) model: &'m Model,
    pub(crate) inputs: SampledRows,
    /// Their SHAP values, row by row.
    values: Vec<f64>,
    /// The number of rows that it was drawn from.
    rows: u64,
    rounds: Option<usize>,
    background: Option<usize>,
}

impl<'m> Explanation<'m> {
    /// Those of a sample that is not empty. `explain` gives the SHAP values of its features,
    /// from the model's first `rounds` and against so many `background` rows.
    ///
    /// # Errors
    /// If `explain` fails.
    pub fn new<E>(
        model: &'m Model,
        sample: Sample,
        rounds: Option<usize>,
        background: Option<usize>,
        explain: impl FnOnce(&Features<'_>) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let (rows, inputs) = (sample.seen, sample.into_rows());
        Ok(Self { model, values: explain(&inputs.features())?, inputs, rows, rounds, background })
    }

    /// The importances, and for each output a summary and dependence plots.
    pub(crate) fn to_html(&self) -> String {
        let effects: Vec<_> = (0..self.model.outputs()).map(|i| self.effects(i)).collect();
        [self.method(), self.importances(&effects), self.outputs(&effects)].join("\n")
    }

    fn width(&self) -> usize {
        self.model.schema().fields.len()
    }

    /// A feature's SHAP value in each row. The one after the last is the bias.
    fn column(&self, output: usize, feature: usize) -> impl ExactSizeIterator<Item = f64> {
        let side = self.width() + 1;
        self.values.chunks(side * self.model.outputs()).map(move |row| row[output * side + feature])
    }

    fn sampled(&self) -> usize {
        self.column(0, 0).len()
    }

    /// Each feature's mean absolute SHAP value.
    fn effects(&self, output: usize) -> Vec<f64> {
        let total = |feature| self.column(output, feature).map(f64::abs).sum::<f64>();
        (0..self.width()).map(|feature| total(feature) / self.sampled() as f64).collect()
    }

    pub(crate) fn rounds(&self) -> usize {
        self.rounds.or(self.model.default_rounds()).unwrap_or(self.model.rounds())
    }

    fn method(&self) -> String {
        let unit = match self.model.transform() {
            Transform::Identity | Transform::Sorted => "the prediction",
            Transform::MeanAndSd => "the mean, or to the logarithm of sd",
            Transform::LOGISTIC => "the log-odds",
            Transform::Exp => "the logarithm of the prediction",
            Transform::ExpMinusOne => "the logarithm of 1 plus the prediction",
            Transform::Softmax | Transform::Argmax => "a class's score before the softmax",
            _ => "the margin, which is the prediction before its transform",
        };
        let method = match self.background {
            Some(rows) => format!("interventional, against a background of {rows} rows"),
            None => "path-dependent".into(),
        };
        let rows = match self.sampled() {
            count if count as u64 == self.rows => "Every row is shown".into(),
            count => format!(
                "They are shown for a fixed random sample of {count} of the {} rows",
                self.rows
            ),
        };
        format!(
            "<h2>Explanations</h2><p>A SHAP value is what one feature of one row adds to {unit}. \
             The values are exact and {method}. {rows}.</p>"
        )
    }

    fn importances(&self, effects: &[Vec<f64>]) -> String {
        let mean = |i: usize| effects.iter().map(|all| all[i]).sum::<f64>() / effects.len() as f64;
        let means: Vec<f64> = (0..self.width()).map(mean).collect();
        let largest = means.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let mut model = self.model.clone();
        _ = model.set_default_rounds(Some(self.rounds()));
        let [gains, splits] = [Importance::Gain, Importance::Splits].map(|by| model.importance(by));
        let gain = gains.iter().flatten().sum::<f64>();
        let row = |feature: usize| {
            let field = &model.schema().fields[feature];
            let kind = field.kind.name();
            let share = gains.as_ref().filter(|_| gain > 0.0).map(|all| all[feature] / gain);
            format!(
                r#"<tr><th scope="row"><bdi title="{name}">{name}</bdi></th><td class="kind">{kind}</td><td class="bar"><i style="width:{:.1}%"></i></td><td>{}</td><td>{}</td><td>{}</td></tr>"#,
                means[feature] / largest * 100.0,
                number(means[feature]),
                share.map_or("–".into(), |share| format!("{:.1}%", 100.0 * share)),
                splits.as_ref().map_or(0.0, |all| all[feature]).round(),
                name = text(&field.name, NAME),
            )
        };
        format!(
            r#"<h3>Importance</h3><p>The mean size of each feature's SHAP values{}, beside its share of the gain in training and its number of splits.{}</p>
<div class="card"><table><thead><tr><th>Feature</th><th>Type</th><th></th><td>Mean |SHAP|</td><td>Gain</td><td>Splits</td></tr></thead><tbody>{}</tbody></table></div>{}"#,
            if effects.len() > 1 { " over all outputs" } else { "" },
            shown(FEATURES, self.width(), "features"),
            largest_first(&means, FEATURES).into_iter().map(row).collect::<String>(),
            word_tables(&model),
        )
    }

    /// The plots of one output, or a tab for each of several.
    fn outputs(&self, effects: &[Vec<f64>]) -> String {
        if let [only] = effects {
            return self.plots(0, only, "");
        }
        let totals: Vec<f64> = effects.iter().map(|all| all.iter().sum()).collect();
        let (mut chosen, names) = (largest_first(&totals, OUTPUTS), self.model.output_names());
        chosen.sort_unstable();
        let tab = |&output: &usize| {
            let name = text(&names[output], NAME);
            format!(
                r#"<input type="radio" name="output" id="o{output}"{}><label for="o{output}">{name}</label><section>{}</section>"#,
                if output == chosen[0] { " checked" } else { "" },
                self.plots(output, &effects[output], &format!(" for <bdi>{name}</bdi>")),
            )
        };
        format!(
            r#"<h3>Outputs</h3><p>Each output has its own values.{}</p><div class="tabs">{}</div>"#,
            shown(OUTPUTS, effects.len(), "outputs"),
            chosen.iter().map(tab).collect::<String>(),
        )
    }

    fn plots(&self, output: usize, effects: &[f64], suffix: &str) -> String {
        let series = |feature: usize| {
            let field = &self.model.schema().fields[feature];
            let inputs = self.inputs.values.chunks(self.width()).map(|row| row[feature]).collect();
            let values: Vec<f64> = self.column(output, feature).collect();
            let words = field.kind.vocabulary().map(|_| self.word_effects(feature, &values));
            Series { field, inputs, values, words: words.unwrap_or_default() }
        };
        let all: Vec<_> = largest_first(effects, FEATURES).into_iter().map(series).collect();
        let used = effects.iter().filter(|&&effect| effect > 0.0).count();
        format!(
            r#"<h3>Summary{suffix}</h3><p>One dot per row and feature. A row's values add to a base of {}{}.{}</p>
<p class="legend"><span>Feature value: low <i class="ramp"></i> high</span><span><i class="category"></i> category</span><span><i class="missing"></i> missing</span></p>{}
<h3>Dependence{suffix}</h3><p>Each feature's effect against its own value, on its own scale. Spread at one value comes from interactions with other features. A black mark is a category's mean.{}{}</p><div class="plots">{}</div>"#,
            number(self.column(output, self.width()).next().unwrap_or_default()),
            if self.model.roles().needs_offset { " and to its offset" } else { "" },
            shown(FEATURES, self.width(), "features"),
            plots::summary(&all),
            shown(PLOTS, used, "features"),
            if used < self.width() { " Features without an effect have no plot." } else { "" },
            all.iter().take(PLOTS.min(used)).map(plots::dependence).collect::<String>(),
        )
    }
}

fn largest_first(sizes: &[f64], most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    order.truncate(most);
    order
}

/// A sentence on what is left out, if anything is.
fn shown(most: usize, all: usize, what: &str) -> String {
    match all > most {
        true => format!(" These are the {most} of {all} {what} with the largest effects."),
        false => String::new(),
    }
}
