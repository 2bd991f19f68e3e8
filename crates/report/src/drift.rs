//! How the rows differ from those of training, column by column.

use gbm::{ColumnDrift, Model};
use ghist::{Groups, Kind};

use crate::Finding;
use crate::svg::{NAME, number, text};

/// The most columns in the table, and in a sentence.
const LISTED: usize = 15;
const NAMED: usize = 5;

/// The columns whose shift is beyond chance come first, and then the largest.
fn largest_first(drift: &[ColumnDrift]) -> Vec<&ColumnDrift> {
    let mut all = Vec::from_iter(drift.iter().map(|it| (it.verdict().is_some(), it.index(), it)));
    all.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    all.into_iter().map(|it| it.2).collect()
}

pub(crate) fn finding(model: &Model, drift: &[ColumnDrift]) -> Option<Finding> {
    let shifted = largest_first(drift).into_iter().filter(|it| it.verdict().is_some());
    let names: Vec<_> = shifted.map(|it| model.schema().fields.name(it.feature)).collect();
    let all = drift.len();
    match names.len() {
        _ if drift.is_empty() => None,
        0 => Some(Finding {
            holds: true,
            words: format!("None of the {all} columns has drifted from training."),
        }),
        count => Some(Finding::doubt(format!(
            "{count} of the {all} columns drifted from training: {}{}",
            names[..count.min(NAMED)].join(", "),
            if count > NAMED { " and more." } else { "." },
        ))),
    }
}

pub(crate) fn section(model: &Model, drift: &[ColumnDrift]) -> String {
    if drift.is_empty() {
        return String::new();
    }
    let row = |column: &ColumnDrift| {
        let [before, now] = column.shares().last().unwrap_or_default().map(|share| 100.0 * share);
        format!(
            r#"<tr><th scope="row"><bdi title="{name}">{name}</bdi></th><td>{:.3}</td><td>{}</td><td class="shares">{}</td><td>{before:.0}% → {now:.0}%</td></tr>"#,
            column.index(),
            column.verdict().map_or("–".into(), |it| format!(r#"<b class="doubt">{it}</b>"#)),
            bars(model, column),
            name = text(&model.schema().fields.name(column.feature), NAME),
        )
    };
    let most = match drift.len() {
        all if all > LISTED => format!(" These are the {LISTED} of {all} columns that moved most."),
        _ => String::new(),
    };
    format!(
        r#"<h2>Drift</h2><p>The population stability index compares the shares of up to ten ranges or categories, the others and the missing values. A shift is moderate from {} and large from {}, unless it could be chance.{most}</p>
<p class="legend"><span><i class="before"></i> training</span><span><i class="c0"></i> these rows</span></p>
<div class="card"><table><thead><tr><th>Column</th><td>Index</td><td>Shift</td><td class="shares">Shares</td><td>Missing</td></tr></thead><tbody>{}</tbody></table></div>"#,
        ColumnDrift::MODERATE,
        ColumnDrift::LARGE,
        largest_first(drift).into_iter().take(LISTED).map(row).collect::<String>(),
    )
}

/// Two bars for each group, which names itself under the pointer.
fn bars(model: &Model, column: &ColumnDrift) -> String {
    let largest = column.shares().flatten().fold(f64::MIN_POSITIVE, f64::max);
    let used = column.shares().enumerate().filter(|(_, shares)| *shares != [0.0; 2]);
    let pair = |(place, (group, [before, now])): (usize, (usize, [f64; 2]))| {
        let bar = |class: &str, x: usize, share: f64| {
            let height = 26.0 * share / largest;
            format!(
                r#"<rect class="{class}" x="{x}" y="{:.1}" width="8" height="{height:.1}"/>"#,
                26.0 - height
            )
        };
        format!(
            "<g><title>{}: {:.1}% → {:.1}%</title>{}{}</g>",
            text(&group_name(model, column, group), NAME),
            100.0 * before,
            100.0 * now,
            bar("before", 21 * place, before),
            bar("c0", 21 * place + 8, now),
        )
    };
    format!(r#"<svg viewBox="0 0 252 26">{}</svg>"#, used.enumerate().map(pair).collect::<String>())
}

fn group_name(model: &Model, column: &ColumnDrift, group: usize) -> String {
    let field = model.schema().fields.described().get(column.feature);
    let value = |value: f64| match field.map(|field| &field.kind) {
        Some(Kind::Time) => chrono::DateTime::from_timestamp(value as i64, 0)
            .map_or_else(|| number(value), |moment| moment.naive_utc().to_string()),
        _ => number(value),
    };
    match &column.training.groups {
        _ if group + 1 == column.counts.len() => "missing".into(),
        Groups::Ranges { ends, .. } => match (ends.get(group), ends.last()) {
            (Some(&end), _) => format!("up to {}", value(end)),
            (None, Some(&last)) => format!("above {}", value(last)),
            (None, None) => "present".into(),
        },
        Groups::Categories(codes) => (codes.get(group))
            .and_then(|&code| field?.kind.categories()?.label(code as usize))
            .unwrap_or("others".into()),
    }
}
