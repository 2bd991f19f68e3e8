//! `tallyboost hw conv`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use costmodel::{Models, Ranking};
use hwmodel::ConvProblem;
use hwmodel::conv::{Analysis, Blocking, Bmnk, FEATURE_NAMES, Kernel, Space};
use serde_json::{Value, json};

use super::flags::{DeviceArgs, HOW_TO_GET, ModelArgs};
use super::sheet::Sheet;
use super::{cells, percent};
use crate::args::ReadArgs;
use crate::paths;
use crate::report::table;
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The layer, in benchdnn's syntax, such as mb32ic64ih56oc64kh3ph1
    #[arg(required_unless_present = "batch")]
    layer: Option<ConvProblem>,
    /// The blocking, such as "l=ic2kh3kw3 T=oc4ow4 i=mb32ic32oc16" [default: the best]
    #[arg(long, value_name = "TEXT")]
    blocking: Option<Blocking>,
    /// Swap the m and n of the matrix product
    #[arg(long, requires = "blocking")]
    transpose: bool,
    #[command(flatten)]
    setting: DeviceArgs,
    #[command(flatten)]
    models: ModelArgs,
    /// Add the computed columns to a CSV file of hw, fma, eus, prop, type_cfg, desc, loop, tg, iter
    #[arg(long, value_name = "FILE", conflicts_with_all = ["layer", "blocking", "transpose", "setting"])]
    batch: Option<PathBuf>,
    /// Where to write the batch [default: CSV on standard output]
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["layer", "json"])]
    output: Option<PathBuf>,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let models = self.models.load()?;
        match &self.batch {
            Some(path) => self.many(path, models.as_ref(), console),
            None => self.one(models.as_ref(), console),
        }
    }

    fn one(&self, models: Option<&Models>, console: Console) -> Result<()> {
        let (layer, space) = self.setting.apply(self.layer.clone().context("give a layer")?)?;
        let ranking = Ranking::new(space, models)?;
        let best = ranking.entries().first().map(|entry| entry.analysis.kernel.blocking);
        let blocking = self.blocking.or(best).context("no blocking is legal; give --blocking")?;
        let kernel = Kernel { transpose: self.transpose, ..space.analyze(&blocking)?.kernel };
        let analysis = kernel.analyze()?;
        let prediction =
            models.map(|models| models.predict(&[analysis])).transpose()?.map(|p| p[0]);

        let mut warnings = ranking.warnings();
        let illegal = space.check(&blocking).err();
        warnings.extend(illegal.map(|reason| format!("the blocking is illegal: {reason}")));
        console.warn(&warnings);
        console.note(self.models.describe());
        if self.json {
            let mut value = to_json(&analysis, prediction);
            value["problem"] = json!(layer.to_string());
            value["registers"] = json!(space.registers(&blocking));
            value["legal"] = json!(illegal.is_none());
            value["warnings"] = json!(warnings);
            return Ok(print_json(&value)?);
        }
        let head = [cells!["layer", layer], cells!["setting", self.setting.describe()]];
        let summary = table(head.into_iter().chain(summary(&space, &analysis, prediction)), 2);
        let features = FEATURE_NAMES.iter().zip(analysis.features).map(|(n, x)| cells![n, x]);
        let features = table([cells!["feature", "value"]].into_iter().chain(features), 1);
        Ok(print(&[summary, levels(&analysis), features].join("\n"))?)
    }

    fn many(&self, path: &PathBuf, models: Option<&Models>, console: Console) -> Result<()> {
        if let Some(output) = &self.output {
            paths::check_distinct(output, [path].into_iter().chain(&self.models.files()))?;
        }
        let sheet = Sheet::read(path, &self.reading, console)?;
        let all =
            sheet.map(|row| Ok(Kernel::from_row(|name| sheet.cell(row, name))?.analyze()?))?;
        let predictions = models.map(|models| models.predict(&all)).transpose()?;
        match models {
            Some(models) => console.warn(BTreeSet::from_iter(
                all.iter().flat_map(|one| models.get(one.model).warnings(&one.kernel)),
            )),
            None => {
                console.note(format_args!("without a model, `prediction` is empty; {HOW_TO_GET}"))
            }
        }
        let rows = (0..).zip(&all).map(|(row, one)| (one, predictions.as_ref().map(|p| p[row])));
        if self.json {
            return Ok(print_json(
                &rows.map(|(one, predicted)| to_json(one, predicted)).collect(),
            )?);
        }
        let row = |(one, prediction): (&Analysis, Option<f32>)| {
            let derived = cells![one.kernel.hardware.family(), one.kernel.shape];
            [derived, one.cells(), prediction.map_or(Vec::new(), |p| cells![p, one.score(p)])]
                .concat()
        };
        let names =
            [cells!["hw", "desc"], Analysis::columns(), cells!["prediction", "score"]].concat();
        sheet.write_with(&names, &Vec::from_iter(rows.map(row)), self.output.as_deref())
    }
}

fn to_json(analysis: &Analysis, prediction: Option<f32>) -> Value {
    let mut value = json!(analysis);
    let named = FEATURE_NAMES.iter().zip(analysis.features);
    value["features"] = named.map(|(&name, x)| (name, json!(x))).collect();
    value["prediction"] = json!(prediction);
    value["estimate"] = json!(analysis.estimate());
    value["score"] = json!(analysis.score(prediction.unwrap_or(analysis.estimate())));
    value
}

fn summary(space: &Space, analysis: &Analysis, prediction: Option<f32>) -> Vec<Vec<String>> {
    let Analysis { kernel, occupancy, .. } = analysis;
    let registers = space.registers(&kernel.blocking);
    let efficiency = prediction.unwrap_or(analysis.estimate());
    let source = if prediction.is_some() { "prediction" } else { "estimate" };
    vec![
        cells!["shape", kernel.shape],
        cells!["blocking", kernel.blocking],
        cells!["instruction", format!("{}, simd {}", kernel.hardware.fma(), space.simd())],
        cells!["model", analysis.model],
        cells!["padding waste", percent(1.0 - analysis.padding_efficiency)],
        cells!["registers", format!("{} of {}", registers.needed, registers.available)],
        cells!["threads", format!("{} in groups of {}", occupancy.threads, occupancy.group_size)],
        cells![
            "waves",
            format!("{}, {} full", occupancy.waves, percent(occupancy.wave_utilization))
        ],
        cells!["atomic adds", if analysis.atomic { "yes" } else { "no" }],
        cells!["peak", format!("{:.0} Gop/s", analysis.max_gops_per_sec)],
        cells![source, format!("{efficiency:.4} of the peak")],
        cells!["score", format!("{:.4}", analysis.score(efficiency))],
    ]
}

fn levels(analysis: &Analysis) -> String {
    let row = |name: &str, Bmnk { b, m, n, k }: Bmnk| cells![name, b, m, n, k];
    let rows = [
        cells!["", "b", "m", "n", "k"],
        row("padded", analysis.padded),
        row("grid", analysis.grid),
        row("loop", analysis.loops),
        row("thread group", analysis.thread_group),
        row("iteration", analysis.iteration),
    ];
    table(rows, 1)
}
