//! `tallyboost hw rank`

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use costmodel::{Explanation, Models, RankedBlocking, Ranking};
use hwmodel::conv::{Blocking, Illegal, Kernel, Space};
use hwmodel::{ConvProblem, parse_list};
use serde_json::{Value, json};

use super::flags::{DeviceArgs, HOW_TO_GET, ModelArgs};
use super::{cells, percent, sheet};
use crate::paths;
use crate::report::table;
use crate::terminal::{Console, plain, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A layer in benchdnn's syntax, a file that lists layers, or - for standard input
    layers: PathBuf,
    #[command(flatten)]
    setting: DeviceArgs,
    #[command(flatten)]
    models: ModelArgs,
    /// How many blockings to list for each layer; 0 lists all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Also score this blocking, such as "l=ic2kh3kw3 T=oc4ow4 i=mb32ic32oc16", or say why it is illegal
    #[arg(long, value_name = "TEXT")]
    blocking: Option<Blocking>,
    /// Show why the first beats the second, or how it compares with --blocking
    #[arg(long)]
    explain: bool,
    /// Write rows for `hw train`, with an empty column `sec` [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-",
          conflicts_with_all = ["json", "explain"])]
    csv: Option<PathBuf>,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

/// What there is to say about one layer.
struct LayerReport {
    layer: ConvProblem,
    space: Space,
    candidates: usize,
    best: Vec<RankedBlocking>,
    yours: Option<Result<RankedBlocking, Illegal>>,
    explanation: Option<Explanation>,
    warnings: Vec<String>,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        if let Some(output) = &self.csv {
            paths::check_distinct(output, [&self.layers].into_iter().chain(&self.models.files()))?;
        }
        let (layers, models) = (self.read_layers()?, self.models.load()?);
        ensure!(models.is_some() || !self.explain, "--explain needs a model; {HOW_TO_GET}");
        let report = |layer: &ConvProblem| {
            self.report(layer.clone(), models.as_ref()).with_context(|| layer.to_string())
        };
        let reports = layers.iter().map(report).collect::<Result<Vec<_>>>()?;
        let warnings: BTreeSet<_> = reports.iter().flat_map(|report| &report.warnings).collect();
        console.warn(&warnings);

        let (setting, scores) = (self.setting.describe(), self.models.describe());
        let preface = [setting, format!("assuming {}", Space::ASSUMPTIONS), scores];
        if self.json {
            let DeviceArgs { device, prop, types, .. } = self.setting;
            return Ok(print_json(&json!({
                "device": device, "prop": prop, "types": types,
                "scored_by": if models.is_some() { "model" } else { "estimate" },
                "assumptions": Space::ASSUMPTIONS,
                "warnings": warnings,
                "layers": Vec::from_iter(reports.iter().map(LayerReport::json)),
            }))?);
        }
        let Some(path) = &self.csv else {
            let preface = preface.map(|line| plain(&line) + "\n").concat();
            let parts = [preface].into_iter().chain(reports.iter().map(LayerReport::text));
            return Ok(print(&Vec::from_iter(parts).join("\n"))?);
        };
        preface.iter().for_each(|line| console.note(line));
        console.warn(reports.iter().filter_map(|report| {
            Some(format!("{}: your blocking is illegal: {}", report.layer, report.yours?.err()?))
        }));
        let names = [&["problem"], &Kernel::COLUMNS[..], &["cfg", "rank", "score", "sec"]].concat();
        let rows: Vec<_> = reports.iter().flat_map(LayerReport::rows).collect();
        sheet::write(&sheet::columns_of(&names, &rows), Some(path))
    }

    fn read_layers(&self) -> Result<Vec<ConvProblem>> {
        let name = self.layers.to_string_lossy();
        let text = match self.layers.exists() {
            _ if name == "-" => io::read_to_string(io::stdin()),
            true => fs::read_to_string(&self.layers),
            false => {
                let layer = name.trim().parse();
                return Ok(vec![
                    layer.with_context(|| format!("{name} is no file, and no layer"))?,
                ]);
            }
        };
        let text = text.with_context(|| format!("cannot read {name}"))?;
        let layers = parse_list(text.trim_start_matches('\u{feff}')).context(name.to_string())?;
        ensure!(!layers.is_empty(), "{name} lists no layer");
        Ok(layers)
    }

    fn report(&self, layer: ConvProblem, models: Option<&Models>) -> Result<LayerReport> {
        let (layer, space) = self.setting.apply(layer)?;
        let ranking = Ranking::new(space, models)?;
        let all = ranking.entries();
        let yours = match self.blocking.map(|blocking| ranking.place(&blocking)) {
            Some(Err(costmodel::Error::Illegal(reason))) => Some(Err(reason)),
            placed => placed.transpose()?.map(Ok),
        };
        let rival = yours.and_then(Result::ok).filter(|yours| Some(yours) != all.first());
        let pair = all.first().zip(rival.as_ref().or(all.get(1))).filter(|_| self.explain);
        let shown = if self.top == 0 { all.len() } else { self.top.min(all.len()) };
        Ok(LayerReport {
            candidates: all.len(),
            best: all[..shown].to_vec(),
            explanation: pair.map(|(first, second)| ranking.explain(first, second)).transpose()?,
            warnings: ranking.warnings(),
            layer,
            space,
            yours,
        })
    }
}

impl LayerReport {
    /// The best, and the user's own if it is not among them.
    fn entries(&self) -> impl Iterator<Item = RankedBlocking> {
        let yours = self.yours.and_then(Result::ok).filter(|yours| !self.best.contains(yours));
        self.best.iter().copied().chain(yours)
    }

    fn text(&self) -> String {
        let Self { layer, space, candidates, .. } = self;
        let header =
            cells!["rank", "blocking", "score", "padding", "registers", "waves", "occupancy"];
        let row = |entry: RankedBlocking| {
            let RankedBlocking { analysis, registers, .. } = entry;
            let mark = if self.yours == Some(Ok(entry)) { " (yours)" } else { "" };
            cells![
                format!("{}{mark}", entry.rank),
                analysis.kernel.blocking,
                format!("{:.4}", entry.score),
                percent(1.0 - analysis.padding_efficiency),
                format!("{}/{}", registers.needed, registers.available),
                analysis.occupancy.waves,
                percent(analysis.occupancy.wave_utilization),
            ]
        };
        let (fma, simd) = (space.hardware().fma(), space.simd());
        let mut text =
            plain(&format!("{layer}: {candidates} candidates, {fma}, simd {simd}")) + "\n";
        text += &table([header].into_iter().chain(self.entries().map(row)), 2);
        match self.yours {
            Some(Err(reason)) => text += &format!("your blocking is illegal: {reason}\n"),
            Some(Ok(yours)) if !yours.candidate => text += "yours is legal, but not a candidate\n",
            _ => {}
        }
        text + &self.explanation.as_ref().map(explained).unwrap_or_default()
    }

    fn json(&self) -> Value {
        let entry = |entry: &RankedBlocking| {
            let RankedBlocking { rank, candidate, score, prediction, registers, analysis, .. } =
                entry;
            json!({
                "rank": rank, "blocking": analysis.kernel.blocking.to_string(),
                "candidate": candidate, "score": score, "prediction": prediction,
                "padding_waste": 1.0 - analysis.padding_efficiency, "registers": registers,
                "occupancy": analysis.occupancy, "atomic": analysis.atomic,
            })
        };
        let illegal = |reason: Illegal| json!({ "illegal": reason.to_string() });
        json!({
            "problem": self.layer.to_string(),
            "label": self.layer.label(),
            "fma": self.space.hardware().fma(),
            "simd": self.space.simd(),
            "candidates": self.candidates,
            "best": Vec::from_iter(self.best.iter().map(entry)),
            "yours": self.yours.map(|yours| yours.map_or_else(illegal, |yours| entry(&yours))),
            "explanation": self.explanation,
        })
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.entries().map(|RankedBlocking { rank, score, analysis, .. }| {
            let standing = cells![analysis.kernel.blocking, rank, score];
            [cells![self.layer], analysis.kernel.cells().into(), standing].concat()
        })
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
