//! The marks that plots are made of, and text that is safe in a page.

use std::collections::BTreeMap;

/// Dots take turns among this many layers, so that no colour is always on top and crowds look darker.
const LAYERS: usize = 6;
/// The room that a character of a label takes.
const CHARACTER: f64 = 9.0;
/// The longest name on a page, in characters.
pub const NAME: usize = 200;

/// At most `longest` characters, as text for an element or a quoted attribute.
pub fn text(raw: &str, longest: usize) -> String {
    let is_cut = raw.chars().nth(longest).is_some();
    let mut safe = String::new();
    for c in raw.chars().take(longest - usize::from(is_cut)) {
        match c {
            '&' | '<' | '>' | '"' | '\'' => safe += &format!("&#{};", u32::from(c)),
            _ if c.is_control() => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe.extend(is_cut.then_some('…'));
    safe
}

/// Three significant digits or more.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 0.001..1e6 => format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A linear map from values to positions. Values beyond its range land on its ends.
#[derive(Clone, Copy)]
pub struct Axis {
    low: f64,
    high: f64,
    pub from: f64,
    pub to: f64,
}

impl Axis {
    pub fn new((low, high): (f64, f64), from: f64, to: f64) -> Self {
        let margin = match low < high {
            true => high * 0.04 - low * 0.04,
            false => low.abs().max(1.0) / 2.0,
        };
        Self { low: (low - margin).max(f64::MIN), high: (high + margin).min(f64::MAX), from, to }
    }

    pub fn at(self, value: f64) -> f64 {
        // Halving keeps the widest ranges finite.
        let share = (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0);
        self.from + share.clamp(0.0, 1.0) * (self.to - self.from)
    }

    /// At most `most` steps of round values, each a multiple of `least` unless that is 0.
    pub fn ticks(self, most: u8, least: f64) -> Vec<(f64, String)> {
        let rough = (self.high / f64::from(most) - self.low / f64::from(most)).max(least);
        let power = rough.log10().floor() as i32;
        let steps = [(1, power), (2, power), (5, power), (1, power + 1)].into_iter();
        let decimal = |digits: i128, power| format!("{digits}e{power}").parse().unwrap_or(f64::NAN);
        let Some((unit, power)) = steps.into_iter().find(|&(n, power)| decimal(n, power) >= rough)
        else {
            return Vec::new();
        };
        let first = (self.low / decimal(unit, power)).ceil() as i64;
        let values = (0..=most).map(|i| decimal((i128::from(first) + i128::from(i)) * unit, power));
        let label = |value: f64| match power {
            -5..=5 => value.to_string(),
            _ if value == 0.0 => "0".into(),
            _ => format!("{value:e}"),
        };
        values.filter(|&v| v <= self.high).map(|v| (v, label(v).replace('-', "−"))).collect()
    }
}

pub fn line(class: &str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> String {
    format!(r#"<path class="{class}" d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}"/>"#)
}

/// A label of at most `longest` characters, which shows in full under the pointer.
pub fn label(class: &str, (x, y): (f64, f64), raw: &str, longest: usize) -> String {
    let (short, full) = (text(raw, longest), text(raw, NAME));
    let title = if short == full { String::new() } else { format!("<title>{full}</title>") };
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{short}{title}</text>"#)
}

/// Upright grid lines at the ticks, with the one at 0 stronger.
pub fn grid(axis: Axis, ticks: &[(f64, String)], top: f64, bottom: f64) -> String {
    let upright = |&(value, _): &(f64, String)| {
        line(rule(value), (axis.at(value), top), (axis.at(value), bottom))
    };
    ticks.iter().map(upright).collect()
}

pub fn rule(value: f64) -> &'static str {
    if value == 0.0 { "zero" } else { "grid" }
}

/// Labels under the ticks, or under every few if they would touch.
pub fn tick_labels(axis: Axis, ticks: &[(f64, String)], y: f64) -> String {
    let longest = ticks.iter().map(|(_, name)| name.chars().count() + 1).max().unwrap_or(0);
    let stride = match ticks {
        [a, b, ..] => {
            (longest as f64 * CHARACTER / (axis.at(b.0) - axis.at(a.0))).min(99.0) as usize + 1
        }
        _ => 1,
    };
    let zero = ticks.iter().position(|tick| tick.0 == 0.0).unwrap_or(0);
    let shown = ticks.iter().skip(zero % stride).step_by(stride);
    shown.map(|(value, name)| label("mid", (axis.at(*value), y), name, NAME)).collect()
}

/// Dots as (x, y, class). Each is the round cap of an empty line, which takes a dozen bytes.
pub fn dots(all: impl IntoIterator<Item = (f64, f64, &'static str)>) -> String {
    let mut paths = BTreeMap::<_, String>::new();
    for (i, (x, y, class)) in all.into_iter().enumerate() {
        *paths.entry((i % LAYERS, class)).or_default() += &format!("M{x:.0} {y:.0}h0");
    }
    paths.iter().map(|((_, class), d)| format!(r#"<path class="dot {class}" d="{d}"/>"#)).collect()
}

/// Offsets of at most `reach` that stack dots with nearly the same position to either side of a line.
pub fn swarm(positions: &[f64], reach: f64) -> Vec<f64> {
    let mut counts = BTreeMap::<i64, u32>::new();
    let mut place = |position: &f64| {
        let count = counts.entry((position / 4.0).round() as i64).or_default();
        *count += 1;
        f64::from(*count / 2) * if count.is_multiple_of(2) { 1.0 } else { -1.0 }
    };
    let places: Vec<f64> = positions.iter().map(&mut place).collect();
    // The root keeps thin tails visible beside one tall stack.
    let spread = |place: f64| place.abs().powf(0.7).copysign(place);
    let tallest = spread(places.iter().copied().fold(1.0, f64::max));
    places.iter().map(|&place| spread(place) * (reach / tallest).min(3.5)).collect()
}
