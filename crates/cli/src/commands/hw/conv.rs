//! `tallyboost hw conv`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use costmodel::{Models, Ranking};
use hwmodel::conv::{Analysis, Bmnk, Config, FEATURE_NAMES, Kernel, Space};
use serde_json::{Value, json};

use super::flags::{DeviceArgs, HOW_TO_GET, ModelArgs, case_warnings, describe};
use super::sheet::Sheet;
use super::{cells, percent, text};
use crate::args::ReadArgs;
use crate::paths;
use crate::report::table;
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The layer, in benchdnn's syntax, such as mb32ic64ih56oc64kh3ph1, or a whole line of benchdnn
    #[arg(required_unless_present = "batch", allow_hyphen_values = true)]
    layer: Option<PathBuf>,
    /// The blocking, such as "l=ic2kh3kw3 T=oc4ow8 i=mb32ic32oc16" [default: the best]
    #[arg(long, value_name = "TEXT")]
    blocking: Option<Config>,
    /// Swap the m and n of the matrix product, even where oneDNN does not
    #[arg(long, requires = "blocking")]
    transpose: bool,
    #[command(flatten)]
    setting: DeviceArgs,
    #[command(flatten)]
    models: ModelArgs,
    /// Add the computed columns to a CSV file of hw, fma, eus, prop, type_cfg, desc, loop, tg, iter
    #[arg(long, value_name = "FILE", conflicts_with_all = ["layer", "blocking", "transpose", "setting", "tuned"])]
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
        let (cases, _) = text::read_cases(self.layer.as_ref().context("give a layer")?)?;
        let [case] = &cases[..] else {
            bail!("that is {} convolutions; give one, or use `hw rank`", cases.len());
        };
        let (layer, space) = self.setting.apply(case)?;
        let space = space.with_transposition(self.transpose || space.is_transposed());
        let ranking = Ranking::with_table(space, models, &self.models.table(models)?)?;
        let best = ranking.entries().first().map(|entry| entry.analysis.kernel.blocking);
        let config = self.blocking.or(case.config);
        let blocking = config.map(|config| config.blocking).or(best);
        let blocking = blocking.context("no blocking is legal; give --blocking")?;
        let analysis = space.analyze(&blocking)?;
        let prediction =
            models.map(|models| models.predict(&[analysis])).transpose()?.map(|p| p[0]);

        let mut warnings = [ranking.warnings(), case_warnings(case, &space, config)].concat();
        let illegal = space.check(&blocking).err();
        warnings.extend(illegal.map(|reason| format!("the blocking is illegal: {reason}")));
        console.warn(&warnings);
        console.note(self.models.describe());
        if self.json {
            let mut value = to_json(&analysis, prediction);
            value["problem"] = json!(layer.to_string());
            value["layout"] = json!(space.layouts());
            value["registers"] = json!(space.registers(&blocking));
            value["legal"] = json!(illegal.is_none());
            value["warnings"] = json!(warnings);
            return Ok(print_json(&value)?);
        }
        let head = [cells!["layer", layer], cells!["setting", describe(&space)]];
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
        cells!["transposed", if kernel.transpose { "yes" } else { "no" }],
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
