//! What `hw rank` says about one layer.

use costmodel::{Explanation, RankedBlocking};
use hwmodel::ConvProblem;
use hwmodel::conv::{Blocking, Config, Illegal, Kernel, Space};
use serde_json::{Value, json};

use super::flags::describe;
use super::{cells, percent};
use crate::report::table;
use crate::terminal::plain;

pub struct LayerReport {
    pub layer: ConvProblem,
    pub space: Space,
    pub candidates: usize,
    pub best: Vec<RankedBlocking>,
    /// In a wide list, the first of the usual one.
    pub usual_first: Option<RankedBlocking>,
    pub yours: Option<(Config, Result<RankedBlocking, Illegal>)>,
    pub looked_up: Option<(Config, Result<(), Illegal>)>,
    /// The best that oneDNN would take from a lookup table.
    pub for_lookup: Option<Blocking>,
    pub explanation: Option<Explanation>,
    pub warnings: Vec<String>,
}

impl LayerReport {
    fn placed(&self) -> Option<RankedBlocking> {
        self.yours?.1.ok()
    }

    /// The best, and then the usual first and the user's own if they are not among them.
    fn entries(&self) -> Vec<RankedBlocking> {
        let mut entries = self.best.clone();
        for other in self.usual_first.into_iter().chain(self.placed()) {
            entries.extend((!entries.contains(&other)).then_some(other));
        }
        entries
    }

    /// A blocking with the buffers that the user or the lookup table gave it.
    pub fn config(&self, blocking: Blocking) -> Config {
        let tuned = self.looked_up.and_then(|(config, verdict)| verdict.ok().map(|()| config));
        let mut given = self.yours.map(|yours| yours.0).into_iter().chain(tuned);
        given.find(|config| config.blocking == blocking).unwrap_or(blocking.into())
    }

    pub fn text(&self, with_setting: bool) -> String {
        let Self { layer, space, candidates, .. } = self;
        let header =
            cells!["rank", "blocking", "score", "padding", "registers", "waves", "occupancy"];
        let row = |entry: RankedBlocking| {
            let RankedBlocking { analysis, registers, .. } = entry;
            let marks = [
                (entry.tuned, " (tuned)"),
                (self.usual_first == Some(entry), " (default)"),
                (self.placed() == Some(entry), " (yours)"),
            ];
            let marks = String::from_iter(marks.iter().filter(|mark| mark.0).map(|mark| mark.1));
            cells![
                format!("{}{marks}", entry.rank),
                analysis.kernel.blocking,
                format!("{:.4}", entry.score),
                percent(1.0 - analysis.padding_efficiency),
                format!("{}/{}", registers.needed, registers.available),
                analysis.occupancy.waves,
                percent(analysis.occupancy.wave_utilization),
            ]
        };
        let (fma, simd) = (space.hardware().fma(), space.simd());
        let form = if space.is_transposed() { ", transposed" } else { "" };
        let setting = if with_setting { format!(", {}", describe(space)) } else { String::new() };
        let title = format!("{layer}: {candidates} candidates, {fma}, simd {simd}{form}{setting}");
        let mut text = plain(&title) + "\n";
        text += &table([header].into_iter().chain(self.entries().into_iter().map(row)), 2);
        if let Some((config, Err(reason))) = self.looked_up {
            text += &format!("oneDNN ignores the tuned `{}`: {reason}\n", config.blocking);
        }
        match self.yours.map(|yours| yours.1) {
            Some(Err(reason)) => text += &format!("your blocking is illegal: {reason}\n"),
            Some(Ok(yours)) if !yours.candidate => text += "yours is legal, but not a candidate\n",
            _ => {}
        }
        text + &self.explanation.as_ref().map(explained).unwrap_or_default()
    }

    pub fn json(&self) -> Value {
        let entry = |entry: &RankedBlocking| {
            let RankedBlocking { rank, candidate, score, prediction, registers, analysis, .. } =
                entry;
            json!({
                "rank": rank, "blocking": analysis.kernel.blocking.to_string(),
                "candidate": candidate, "tuned": entry.tuned, "score": score,
                "prediction": prediction, "padding_waste": 1.0 - analysis.padding_efficiency,
                "registers": registers, "occupancy": analysis.occupancy, "atomic": analysis.atomic,
            })
        };
        let illegal = |reason: Illegal| json!({ "illegal": reason.to_string() });
        let looked_up = |(config, verdict): (Config, Result<(), Illegal>)| {
            let ignored = verdict.err().map(|reason| reason.to_string());
            json!({ "blocking": config.blocking.to_string(), "bufs": config.buffers, "ignored": ignored })
        };
        let space = &self.space;
        json!({
            "problem": self.layer.to_string(),
            "label": self.layer.label(),
            "prop": space.shape().propagation(),
            "types": space.types(),
            "layout": space.layouts(),
            "transpose": space.is_transposed(),
            "fma": space.hardware().fma(),
            "simd": space.simd(),
            "candidates": self.candidates,
            "best": Vec::from_iter(self.best.iter().map(entry)),
            "default": self.usual_first.as_ref().map(entry),
            "lookup": self.looked_up.map(looked_up),
            "yours": self.yours.map(|yours| yours.1.map_or_else(illegal, |yours| entry(&yours))),
            "explanation": self.explanation,
        })
    }

    /// The names of the cells of [`Self::rows`], and then `sec`.
    pub fn columns() -> Vec<&'static str> {
        let last = ["cfg", "rank", "score", "device", "layout", "layout_desc", "sec"];
        [&["problem"], &Kernel::COLUMNS[..], &last].concat()
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.entries().into_iter().map(|RankedBlocking { rank, score, analysis, .. }| {
            let Kernel { blocking, shape, layout_shape, .. } = analysis.kernel;
            let standing = cells![self.config(blocking), rank, score];
            let setting =
                cells![self.space.device(), self.space.layouts(), layout_shape.unwrap_or(shape)];
            [cells![self.layer], analysis.kernel.cells().into(), standing, setting].concat()
        })
    }

    /// A line of shell for each blocking.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let configs = self.entries().into_iter().map(|it| self.config(it.analysis.kernel.blocking));
        configs.map(|config| self.space.benchdnn_command(config) + "\n")
    }
}

fn explained(explanation: &Explanation) -> String {
    let Explanation { first, second, gap, contributions, .. } = explanation;
    let rows = contributions
        .iter()
        .map(|part| cells![part.name, part.first, part.second, format!("{:+.4}", part.effect)]);
    let header = cells!["difference", "first", "second", "effect"];
    let rows = table([header].into_iter().chain(rows), 1);
    let rows = if contributions.is_empty() { "the model sees no difference\n" } else { &rows };
    format!("\n`{first}` scores {gap:+.4} against `{second}`:\n{rows}")
}
