//! Lines and dots on two axes.

use crate::svg::{Axis, NAME, dots, label, line, text, tick_labels};

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 290.0;
const FOOT: f64 = 246.0;
/// The colours of a chart's lines, and so the most lines.
pub(crate) const COLOURS: [&str; 7] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6"];
/// A longer line is drawn through about so many of its points.
const POINTS: usize = 400;

/// A line with a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// What the legend calls it.
    pub name: String,
    /// Its points, from left to right.
    pub points: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Marks {
    #[default]
    Line,
    LineAndDots,
    Dots,
}

/// What a perfect or a useless model would give.
#[derive(Clone, Copy)]
pub(crate) enum Reference {
    Diagonal,
    Level(f64),
}

#[derive(Default)]
pub(crate) struct Chart<'a> {
    pub title: &'a str,
    pub note: &'a str,
    /// Those of the horizontal and the vertical axis.
    pub titles: [&'a str; 2],
    pub marks: Marks,
    pub reference: Option<Reference>,
}

impl Chart<'_> {
    pub fn draw(&self, curves: &[Curve]) -> String {
        let curves = &curves[..curves.len().min(COLOURS.len())];
        let (x, y) = self.axes(curves);
        let mut marks = String::new();
        for (value, name) in y.ticks(6, 0.0) {
            marks += &line("grid", (x.from, y.at(value)), (x.to, y.at(value)));
            marks += &label("end", (x.from - 6.0, y.at(value) + 4.0), &name, NAME);
        }
        let ticks = x.ticks(6, 0.0);
        marks.extend(
            ticks.iter().map(|&(v, _)| line("grid", (x.at(v), y.to), (x.at(v), FOOT + 4.0))),
        );
        marks += &tick_labels(x, &ticks, FOOT + 19.0);
        marks += &label("mid title", (x.from.midpoint(x.to), HEIGHT - 6.0), self.titles[0], 40);
        marks += &format!(
            r#"<text class="mid title" transform="translate(8 127) rotate(-90)">{}</text>"#,
            text(self.titles[1], 30)
        );
        marks.extend(self.reference.map(|reference| match reference {
            Reference::Diagonal => line("reference", (x.from, y.from), (x.to, y.to)),
            Reference::Level(level) => {
                line("reference", (x.from, y.at(level)), (x.to, y.at(level)))
            }
        }));
        for (curve, colour) in curves.iter().zip(COLOURS) {
            marks += &self.draw_curve(curve, colour, (x, y));
        }
        let key = |(curve, colour): (&Curve, &str)| {
            format!(r#"<span><i class="{colour}"></i> {}</span>"#, text(&curve.name, 40))
        };
        let legend: String =
            curves.iter().zip(COLOURS).filter(|_| curves.len() > 1).map(key).collect();
        format!(
            r#"<figure class="card"><figcaption><bdi>{title}</bdi><small>{}</small></figcaption><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">{marks}</svg><p class="legend">{legend}</p></figure>"#,
            text(self.note, NAME),
            title = text(self.title, NAME),
        )
    }

    fn axes(&self, curves: &[Curve]) -> (Axis, Axis) {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let [mut across, mut up] = [0, 1].map(|side| {
            let mut values = curves.iter().flat_map(finite).map(|point| point[side]);
            let first = values.next().unwrap_or(0.0);
            values.fold((first, first), widen)
        });
        match self.reference {
            Some(Reference::Diagonal) => [across, up] = [widen(widen(across, up.0), up.1); 2],
            Some(Reference::Level(level)) => up = widen(up, level),
            None => {}
        }
        (Axis::new(across, 70.0, WIDTH - 16.0), Axis::new(up, FOOT, 8.0))
    }

    fn draw_curve(&self, curve: &Curve, colour: &'static str, (x, y): (Axis, Axis)) -> String {
        let all: Vec<_> = finite(curve).map(|[across, up]| (x.at(across), y.at(up))).collect();
        let mut marks = String::new();
        if self.marks != Marks::Dots {
            let drawn = all.iter().step_by(all.len() / POINTS + 1).chain(all.last());
            let path = Vec::from_iter(drawn.map(|(x, y)| format!("{x:.1} {y:.1}"))).join("L");
            marks.extend(
                all.first().map(|_| format!(r#"<path class="curve {colour}" d="M{path}"/>"#)),
            );
        }
        if self.marks != Marks::Line || all.len() == 1 {
            marks += &dots(all.iter().map(|&(x, y)| (x, y, colour)));
        }
        marks
    }
}

fn finite(curve: &Curve) -> impl Iterator<Item = [f64; 2]> {
    curve.points.iter().copied().filter(|point| point.iter().all(|it| it.is_finite()))
}

/// A metric by the number of rounds.
pub(crate) fn learning_curve(metric: &str, curves: &[Curve]) -> String {
    Chart { title: "Learning curve", titles: ["rounds", metric], ..Chart::default() }.draw(curves)
}
