//! What a page says about the words of a text.

use std::collections::BTreeMap;

use gbm::{Importance, Model};

use super::Explanation;
use super::svg::{NAME, text};

/// The most tokens in a table, and in a plot.
const LISTED: usize = 20;
const PLOTTED: usize = 10;

impl Explanation<'_> {
    /// Some tokens that trees split on, each with the text's SHAP `values` in the rows that have it. They
    /// are those that account for most of the values' variance.
    pub(super) fn word_effects(&self, field: usize, values: &[f64]) -> Vec<(String, Vec<f64>)> {
        let used = self.model.token_importance(field, Importance::Splits).unwrap_or_default();
        let mut by_token: BTreeMap<_, _> = used.iter().map(|it| (it.0, Vec::new())).collect();
        let rows = self.inputs.features();
        for (row, &value) in values.iter().enumerate() {
            let tokens = rows.stored(row).filter_map(|it| self.model.as_token(it.0 as u32));
            for (_, token) in tokens.filter(|it| it.0 == field) {
                by_token.get_mut(token).into_iter().for_each(|own| own.push(value));
            }
        }
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let variance = |own: &[f64]| {
            let excess: f64 = own.iter().map(|value| value - mean).sum();
            excess * excess / (own.len() * (values.len() - own.len())) as f64
        };
        by_token.retain(|_, own| (1..values.len()).contains(&own.len()));
        let mut tokens = Vec::from_iter(by_token);
        tokens.sort_by(|a, b| variance(&b.1).total_cmp(&variance(&a.1)));
        tokens.into_iter().take(PLOTTED).map(|(token, own)| (token.into(), own)).collect()
    }
}

/// For each text, a table of the tokens that gained most in the default rounds.
pub(super) fn word_tables(model: &Model) -> String {
    model.schema().texts().filter_map(|(field, ..)| word_table(model, field)).collect()
}

fn word_table(model: &Model, field: usize) -> Option<String> {
    let gains = model.token_importance(field, Importance::Gain)?;
    let splits = BTreeMap::from_iter(model.token_importance(field, Importance::Splits)?);
    let largest = gains.first()?.1.max(f64::MIN_POSITIVE);
    let total = gains.iter().map(|it| it.1).sum::<f64>().max(largest);
    let row = |&(token, gain): &(&str, f64)| {
        format!(
            r#"<tr><th scope="row"><bdi title="{name}">{name}</bdi></th><td class="bar"><i style="width:{:.1}%"></i></td><td>{:.1}%</td><td>{}</td></tr>"#,
            gain / largest * 100.0,
            gain / total * 100.0,
            splits[token],
            name = text(token, NAME),
        )
    };
    Some(format!(
        r#"<h3>Words of <bdi>{}</bdi></h3><p>The trees split on {} of its tokens, and these have the largest shares of their gain in training. A * stands for any further letters.</p>
<div class="card"><table><thead><tr><th>Token</th><th></th><td>Gain</td><td>Splits</td></tr></thead><tbody>{}</tbody></table></div>"#,
        text(&model.schema().fields[field].name, NAME),
        gains.len(),
        gains.iter().take(LISTED).map(row).collect::<String>(),
    ))
}
