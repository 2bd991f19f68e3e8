//! The summary and dependence plots.

use std::collections::BTreeMap;

use ghist::{Field, Kind, Notation};

use super::svg::{Axis, NAME, dots, grid, label, line, rule, swarm, text, tick_labels};

/// The colours from a feature's lowest values to its highest.
const SHADES: [&str; 7] = ["s0", "s1", "s2", "s3", "s4", "s5", "s6"];
/// The most categories with a strip of their own.
const CATEGORIES: usize = 10;
const SECONDS_PER_DAY: f64 = 86_400.0;
/// The size of a dependence plot, and the foot of its dots.
const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 290.0;
const FOOT: f64 = 246.0;

/// One feature's inputs, and its SHAP values for one output.
pub struct Series<'a> {
    pub field: &'a Field,
    pub inputs: Vec<f64>,
    pub values: Vec<f64>,
    /// For a text, some tokens, each with the values of the rows that have it.
    pub words: Vec<(String, Vec<f64>)>,
}

impl Series<'_> {
    fn sorted(&self, keep: fn(&f64) -> bool) -> Vec<f64> {
        let mut sorted: Vec<f64> = self.inputs.iter().copied().filter(keep).collect();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    /// Each row's colour, by the rank of its input.
    fn shades(&self) -> Vec<&'static str> {
        let sorted = self.sorted(|input| !input.is_nan());
        let rank = |input: f64| {
            sorted.partition_point(|&x| x < input) + sorted.partition_point(|&x| x <= input)
        };
        let [low, high] = [sorted.first(), sorted.last()].map(|end| end.map_or(0, |&x| rank(x)));
        let shade = |&input: &f64| match self.field.kind {
            _ if input.is_nan() => "missing",
            Kind::Category(_) | Kind::Text(_) => "category",
            _ if low == high => SHADES[SHADES.len() / 2],
            _ => SHADES[(rank(input) - low) * SHADES.len() / (high - low + 1)],
        };
        self.inputs.iter().map(shade).collect()
    }

    /// The name of the strip that an input is in, for a feature that is not a number.
    fn level(&self, input: f64) -> Option<String> {
        match &self.field.kind {
            Kind::Category(all) if input >= 0.0 && input.fract() == 0.0 => {
                all.label(input as usize)
            }
            Kind::Boolean if !input.is_nan() => Some((input != 0.0).to_string()),
            _ => None,
        }
    }
}

/// The range of some SHAP values, with 0 in it.
fn range<'a>(values: impl IntoIterator<Item = &'a f64>) -> (f64, f64) {
    values.into_iter().fold((0.0, 0.0), |(low, high), &value| (value.min(low), value.max(high)))
}

/// A swarm per feature, on one axis.
pub fn summary(all: &[Series]) -> String {
    let axis = Axis::new(range(all.iter().flat_map(|series| &series.values)), 20.0, 980.0);
    let ticks = axis.ticks(10, 0.0);
    let mut html = String::new();
    for series in all {
        let xs: Vec<f64> = series.values.iter().map(|&value| axis.at(value)).collect();
        let marks = xs.iter().zip(swarm(&xs, 18.0)).zip(series.shades());
        html += &format!(
            r#"<bdi title="{name}">{name}</bdi><svg viewBox="0 0 1000 46" role="img" aria-label="SHAP values of {name}">{}{}</svg>"#,
            grid(axis, &ticks, 0.0, 46.0),
            dots(marks.map(|((&x, offset), shade)| (x, 23.0 + offset, shade))),
            name = text(&series.field.name, NAME),
        );
    }
    let title = label("mid title", (500.0, 42.0), "SHAP value", NAME);
    let labels = tick_labels(axis, &ticks, 19.0);
    format!(
        r#"<div class="card swarms">{html}<i></i><svg viewBox="0 0 1000 48">{labels}{title}</svg></div>"#
    )
}

/// SHAP values against the feature's own values.
pub fn dependence(series: &Series) -> String {
    let (marks, mut captions) = match series.field.kind {
        Kind::Category(_) | Kind::Boolean => (strips(series), Vec::new()),
        Kind::Text(_) if series.words.is_empty() => (scatter(series).0, vec!["by length".into()]),
        Kind::Text(_) => (word_strips(series), vec!["rows with each token".into()]),
        _ => scatter(series),
    };
    let missing = series.inputs.iter().filter(|input| input.is_nan()).count();
    captions.extend((missing > 0).then(|| format!("{missing} missing")));
    format!(
        r#"<figure class="card"><figcaption><bdi title="{name}">{name}</bdi><small>{}</small></figcaption><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Dependence on {name}">{marks}</svg></figure>"#,
        captions.join(" · "),
        name = text(&series.field.name, NAME),
    )
}

/// The range of sorted values, less the outer hundredths if they would squeeze the rest into a corner.
fn bulk(sorted: &[f64]) -> (f64, f64) {
    let (Some(&least), Some(&most)) = (sorted.first(), sorted.last()) else { return (0.0, 0.0) };
    let (low, high) = (sorted[sorted.len() / 100], sorted[sorted.len() - 1 - sorted.len() / 100]);
    if low < high && most - least > 4.0 * (high - low) { (low, high) } else { (least, most) }
}

fn scatter(series: &Series) -> (String, Vec<String>) {
    let has_missing = series.inputs.iter().any(|input| input.is_nan());
    let (finite, aside) = (series.sorted(|input| input.is_finite()), WIDTH - 30.0);
    let (low, high) = bulk(&finite);
    let x = Axis::new((low, high), 62.0, if has_missing { aside - 44.0 } else { WIDTH - 20.0 });
    let y = Axis::new(range(&series.values), FOOT, 8.0);

    let mut marks = String::new();
    for (value, name) in y.ticks(6, 0.0) {
        marks += &line(rule(value), (x.from, y.at(value)), (WIDTH - 6.0, y.at(value)));
        marks += &label("end", (x.from - 6.0, y.at(value) + 4.0), &name, NAME);
    }
    let ticks = match (&series.field.kind, &series.field.notation) {
        _ if finite.is_empty() => Vec::new(),
        (_, Notation::Anchored(anchors)) => {
            let ticks = x.ticks(2, 1.0).into_iter();
            ticks.map(|(number, _)| (number, anchors.integer(number).to_string())).collect()
        }
        (Kind::Time, _) => time_ticks(low, high),
        _ => x.ticks(
            if high.abs().max(low.abs()) < 1e5 { 7 } else { 3 },
            f64::from(finite.iter().all(|input| input.fract() == 0.0)),
        ),
    };
    marks.extend(ticks.iter().map(|&(v, _)| line("grid", (x.at(v), y.to), (x.at(v), FOOT + 4.0))));
    marks += &tick_labels(x, &ticks, FOOT + 19.0);
    marks += &label("mid title", (x.from.midpoint(x.to), HEIGHT - 6.0), &series.field.name, 40);
    marks +=
        r#"<text class="mid title" transform="translate(12 127) rotate(-90)">SHAP value</text>"#;
    if has_missing {
        marks += &label("mid", (aside, FOOT + 19.0), "missing", NAME);
    }
    let rows = series.inputs.iter().zip(&series.values).zip(series.shades()).zip(0u32..);
    marks += &dots(rows.map(|(((&input, &value), shade), row)| {
        let across =
            if input.is_nan() { aside + f64::from(row * 8 % 21) - 10.0 } else { x.at(input) };
        (across, y.at(value), shade)
    }));
    let beyond = series.inputs.iter().filter(|&&input| input < low || input > high).count();
    (marks, (beyond > 0).then(|| format!("{beyond} outliers at the edge")).into_iter().collect())
}

fn time_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let tick = |seconds: f64| {
        let moment = chrono::DateTime::from_timestamp(seconds as i64, 0)?.naive_utc();
        let is_long = high - low > 3.0 * SECONDS_PER_DAY;
        Some((seconds, if is_long { moment.date().to_string() } else { moment.to_string() }))
    };
    [0.2, 0.8].into_iter().filter_map(|share| tick(low + share * (high - low))).collect()
}

/// A swarm for each of the commonest categories, by falling mean, and then for the other rows.
fn strips(series: &Series) -> String {
    let mut levels = BTreeMap::<String, Vec<f64>>::new();
    let (mut unknown, mut missing) = (Vec::new(), Vec::new());
    for (&input, &value) in series.inputs.iter().zip(&series.values) {
        match series.level(input) {
            Some(level) => levels.entry(level).or_default().push(value),
            None if input.is_nan() => missing.push(value),
            None => unknown.push(value),
        }
    }
    let mut levels: Vec<_> =
        levels.into_iter().map(|(name, all)| (name, all, "category")).collect();
    levels.sort_by_key(|level| std::cmp::Reverse(level.1.len()));
    let rare =
        levels.split_off(if levels.len() > CATEGORIES + 1 { CATEGORIES } else { levels.len() });
    levels.sort_by(|a, b| mean(&b.1).total_cmp(&mean(&a.1)));
    let named = levels.len();
    let others = rare.iter().flat_map(|level| &level.1).copied().collect();
    levels.push((format!("{} others", rare.len()), others, "category"));
    levels.push(("unknown".into(), unknown, "category"));
    levels.push(("missing".into(), missing, "missing"));
    levels.retain(|level| !level.1.is_empty());
    draw_strips(series, &levels, named)
}

/// A swarm for each token of a text, by falling mean.
fn word_strips(series: &Series) -> String {
    let strip = |(token, values): &(String, Vec<f64>)| (token.clone(), values.clone(), "category");
    let mut levels: Vec<_> = series.words.iter().map(strip).collect();
    levels.sort_by(|a, b| mean(&b.1).total_cmp(&mean(&a.1)));
    draw_strips(series, &levels, levels.len())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Each level has a name, values and a colour. The first `named` names are the user's.
fn draw_strips(
    series: &Series,
    levels: &[(String, Vec<f64>, &'static str)],
    named: usize,
) -> String {
    let x = Axis::new(range(&series.values), 128.0, WIDTH - 16.0);
    let (ticks, pitch) = (x.ticks(6, 0.0), (FOOT - 8.0) / levels.len() as f64);
    let mut marks = grid(x, &ticks, 8.0, FOOT + 4.0) + &tick_labels(x, &ticks, FOOT + 19.0);
    marks += &label("mid title", (x.from.midpoint(x.to), HEIGHT - 6.0), "SHAP value", NAME);
    for (i, (name, values, class)) in levels.iter().enumerate() {
        let y = 8.0 + (i as f64 + 0.5) * pitch;
        let style = if i < named { "end" } else { "end aside" };
        marks += &label(style, (x.from - 8.0, y + 4.0), name, if name.is_ascii() { 16 } else { 9 });
        let xs: Vec<f64> = values.iter().map(|&value| x.at(value)).collect();
        let offsets = swarm(&xs, pitch * 0.42 - 2.0);
        marks += &dots(xs.iter().zip(offsets).map(|(&x, offset)| (x, y + offset, *class)));
        let (centre, reach) = (x.at(mean(values)), (pitch * 0.4).min(12.0));
        marks += &line("mean", (centre, y - reach), (centre, y + reach));
    }
    marks
}
