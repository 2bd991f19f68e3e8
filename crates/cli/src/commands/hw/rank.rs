//! `tallyboost hw rank`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use costmodel::{Models, Ranking};
use hwmodel::conv::{Case, Config, LookupTable, Space, TunedBlocking};
use serde_json::json;

use super::flags::{DeviceArgs, HOW_TO_GET, ModelArgs, case_warnings, describe};
use super::report::LayerReport;
use super::{lookup, sheet, text};
use crate::paths;
use crate::terminal::{Console, plain, print, print_json};

const SCRIPT_HEAD: &str = "#!/bin/sh\n\
    # Times blockings with a development build of oneDNN. Set BENCHDNN unless benchdnn is on the PATH.\n\
    # Keep all that this prints for `tallyboost hw train` or `tallyboost hw lookup`.\n";

#[derive(clap::Args)]
pub struct Args {
    /// A layer or a whole line in benchdnn's syntax, a file of those, or - for standard input
    #[arg(allow_hyphen_values = true)]
    layers: PathBuf,
    #[command(flatten)]
    setting: DeviceArgs,
    #[command(flatten)]
    models: ModelArgs,
    /// How many blockings to list for each layer; 0 lists all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Rank more than oneDNN does, for timing: both depths of dpas, and tiles along batch and width
    #[arg(long)]
    wide: bool,
    /// Also score this blocking, such as "l=ic2kh3kw3 T=oc4ow8 i=mb32ic32oc16", or say why it is illegal
    #[arg(long, value_name = "TEXT")]
    blocking: Option<Config>,
    /// Show why the first beats the second, or how it compares with --blocking
    #[arg(long, conflicts_with_all = ["csv", "benchdnn", "lookup"])]
    explain: bool,
    /// Write rows for `hw train`, with an empty column `sec` [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", group = "form")]
    csv: Option<PathBuf>,
    /// Write a shell script that times the listed blockings with benchdnn [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", group = "form")]
    benchdnn: Option<PathBuf>,
    /// Write each layer's best blocking, or --blocking, as a line of oneDNN's lookup table [default: to standard output]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", group = "form")]
    lookup: Option<PathBuf>,
    /// Write JSON
    #[arg(long, group = "form")]
    json: bool,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let (cases, files) = text::read_cases(&self.layers)?;
        let output = self.csv.as_ref().or(self.benchdnn.as_ref()).or(self.lookup.as_ref());
        if let Some(output) = output {
            paths::check_distinct(output, files.iter().chain(&self.models.files()))?;
        }
        let models = self.models.load()?;
        let table = self.models.table(models.as_ref())?;
        ensure!(models.is_some() || !self.explain, "--explain needs a model; {HOW_TO_GET}");
        let report = |case: &Case| {
            self.report(case, models.as_ref(), &table).with_context(|| case.problem.to_string())
        };
        let reports = cases.iter().map(report).collect::<Result<Vec<_>>>()?;
        let warnings: BTreeSet<_> = reports.iter().flat_map(|report| &report.warnings).collect();
        console.warn(&warnings);

        if self.json {
            let layers = Vec::from_iter(reports.iter().map(LayerReport::json));
            let common =
                |key| Some(&layers[0][key]).filter(|&it| layers.iter().all(|l| l[key] == *it));
            return Ok(print_json(&json!({
                "device": self.setting.device,
                "prop": common("prop"), "types": common("types"), "layout": common("layout"),
                "scored_by": if models.is_some() { "model" } else { "estimate" },
                "tuned_entries": table.entries().len(),
                "assumptions": Space::ASSUMPTIONS,
                "warnings": warnings,
                "layers": layers,
            }))?);
        }
        let settings = BTreeSet::from_iter(reports.iter().map(|report| describe(&report.space)));
        let is_mixed = settings.len() > 1;
        let mut preface = Vec::from_iter(settings.into_iter().filter(|_| !is_mixed));
        preface.extend([format!("assuming {}", Space::ASSUMPTIONS), self.models.describe()]);
        preface.extend(self.models.describe_table(&table));
        let Some(output) = output else {
            let preface = String::from_iter(preface.iter().map(|line| plain(line) + "\n"));
            let parts = [preface].into_iter().chain(reports.iter().map(|it| it.text(is_mixed)));
            return Ok(print(&Vec::from_iter(parts).join("\n"))?);
        };
        preface.iter().for_each(|line| console.note(line));
        self.write(&reports, output, console)
    }

    fn write(&self, reports: &[LayerReport], path: &Path, console: Console) -> Result<()> {
        if self.lookup.is_some() {
            return lookup::write(&table_of(reports, console)?, path);
        }
        console.warn(reports.iter().filter_map(|report| {
            Some(format!("{}: your blocking is illegal: {}", report.layer, report.yours?.1.err()?))
        }));
        if self.benchdnn.is_some() {
            let commands = String::from_iter(reports.iter().flat_map(LayerReport::commands));
            return text::write(&format!("{SCRIPT_HEAD}{commands}"), path);
        }
        let rows: Vec<_> = reports.iter().flat_map(LayerReport::rows).collect();
        sheet::write(&sheet::columns_of(&LayerReport::columns(), &rows), Some(path))
    }

    fn report(
        &self,
        case: &Case,
        models: Option<&Models>,
        table: &LookupTable,
    ) -> Result<LayerReport> {
        let (layer, space) = self.setting.apply(case)?;
        let mut ranking = Ranking::with_table(space, models, table)?;
        let mut usual_first = None;
        if self.wide {
            let first = ranking.entries().first().map(|entry| entry.analysis.kernel.blocking);
            ranking = Ranking::with_table(space.widened(), models, table)?;
            usual_first = first.map(|first| ranking.place(&first)).transpose()?;
        }
        let all = ranking.entries();
        let config = self.blocking.or(case.config);
        let yours = match config.map(|config| ranking.place(&config.blocking)) {
            Some(Err(costmodel::Error::Illegal(reason))) => Some(Err(reason)),
            placed => placed.transpose()?.map(Ok),
        };
        let rival = yours.and_then(Result::ok).filter(|yours| Some(yours) != all.first());
        let pair = all.first().zip(rival.as_ref().or(all.get(1))).filter(|_| self.explain);
        let shown = if self.top == 0 { all.len() } else { self.top.min(all.len()) };
        let mut blockings = all.iter().map(|entry| entry.analysis.kernel.blocking);
        Ok(LayerReport {
            candidates: all.len(),
            best: all[..shown].to_vec(),
            usual_first,
            yours: config.zip(yours),
            looked_up: ranking.looked_up(),
            for_lookup: blockings.find(|blocking| space.check_for_lookup(blocking).is_ok()),
            explanation: pair.map(|(first, second)| ranking.explain(first, second)).transpose()?,
            warnings: [ranking.warnings(), case_warnings(case, &space, config)].concat(),
            layer,
            space,
        })
    }
}

fn table_of(reports: &[LayerReport], console: Console) -> Result<LookupTable> {
    let mut table = LookupTable::default();
    for report in reports {
        let LayerReport { layer, space, .. } = report;
        let warning = match report.yours.map(|yours| yours.0.blocking).or(report.for_lookup) {
            Some(blocking) => {
                let entry = TunedBlocking::new(space, report.config(blocking));
                table.insert_first(entry.with_context(|| layer.to_string())?)
            }
            None => Some(format!("{layer}: oneDNN would take no candidate from a table")),
        };
        console.warn(warning);
    }
    Ok(table)
}
