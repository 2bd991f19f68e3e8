//! `tallyboost hw pool`

use std::path::PathBuf;

use anyhow::{Context, Result};
use hwmodel::pool::{Algorithm, Analysis, Layout, Pooling, PostOps};
use hwmodel::{DataType, Device, PoolProblem};
use serde_json::{Value, json};

use super::cells;
use super::flags::{DEFAULT_DEVICE, device_help};
use super::sheet::Sheet;
use crate::args::ReadArgs;
use crate::paths;
use crate::report::table;
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    /// Add the computed columns to a CSV file of hw, eu_count, max_wg_size, regs, simd, src_type,
    /// dst_type, layout, alg, post_ops, desc
    #[arg(long, value_name = "FILE", conflicts_with = "One")]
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

#[derive(clap::Args)]
struct One {
    /// The layer, in benchdnn's syntax, such as mb32ic64ih112kh3sh2ph1
    #[arg(required_unless_present = "batch")]
    layer: Option<PoolProblem>,
    #[arg(long, value_name = "NAME", default_value = DEFAULT_DEVICE, help = device_help())]
    device: Device,
    /// The algorithm: max, avg_p or avg_np
    #[arg(long, value_name = "NAME", default_value = "max")]
    alg: Algorithm,
    /// The type of source and destination
    #[arg(long, value_name = "TYPE", default_value = "f16")]
    types: DataType,
    /// The memory layout: nhwc, nchw, or blocked as in nChw16c and NChw32n16c
    #[arg(long, value_name = "NAME", default_value = "nhwc")]
    layout: Layout,
    /// What is applied to the result, such as relu+linear:2:1
    #[arg(long, value_name = "LIST")]
    post_ops: Option<PostOps>,
    /// Registers per thread: 128 or 256
    #[arg(long, value_name = "N", default_value_t = 128)]
    regs: u32,
    /// Lanes per thread: 8, 16 or 32
    #[arg(long, value_name = "N", default_value_t = 16)]
    simd: u32,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let Some(path) = &self.batch else { return self.one.run(self.json, console) };
        if let Some(output) = &self.output {
            paths::check_distinct(output, [path])?;
        }
        let sheet = Sheet::read(path, &self.reading, console)?;
        let all = sheet.map(|row| {
            let pooling = Pooling::from_row(|name| sheet.cell(row, name))?;
            Ok((pooling.analyze()?, pooling))
        })?;
        let faulty = all.iter().filter(|(analysis, _)| !warnings(analysis).is_empty()).count();
        let advice = format!("oneDNN's rules go wrong in {faulty} of the rows; see `warnings`");
        console.warn((faulty > 0).then_some(advice));
        if self.json {
            return Ok(print_json(&all.iter().map(|(a, pooling)| to_json(pooling, a)).collect())?);
        }
        let row = |(analysis, _): &(Analysis, _)| {
            let mut cells = analysis.cells();
            cells.resize(Analysis::COLUMNS.len(), String::new());
            cells.push(analysis.plan.as_ref().err().map(ToString::to_string).unwrap_or_default());
            cells.push(warnings(analysis).join("; "));
            cells
        };
        let names = Analysis::COLUMNS.into_iter().chain(["refusal", "warnings"]).map(String::from);
        let rows: Vec<_> = all.iter().map(row).collect();
        sheet.write_with(&Vec::from_iter(names), &rows, self.output.as_deref())
    }
}

impl One {
    fn run(self, json: bool, console: Console) -> Result<()> {
        let layer = self.layer.context("give a layer")?;
        let mut pooling = Pooling::new(self.device, layer, self.alg, self.types);
        (pooling.layout, pooling.post_ops) = (self.layout, self.post_ops.unwrap_or_default());
        (pooling.registers, pooling.simd) = (self.regs, self.simd);
        let analysis = pooling.analyze()?;
        console.warn(warnings(&analysis));
        if json {
            return Ok(print_json(&to_json(&pooling, &analysis))?);
        }
        let given = Pooling::COLUMNS.into_iter().zip(pooling.cells());
        let computed = Analysis::COLUMNS.into_iter().zip(analysis.cells());
        let mut rows = Vec::new();
        for (name, value) in given.chain(computed) {
            // Each cut gets a line of its own.
            let names = [name].into_iter().chain(std::iter::repeat(""));
            rows.extend(names.zip(value.split(';')).map(|(name, part)| cells![name, part]));
        }
        rows.extend(analysis.plan.as_ref().err().map(|reason| cells!["refusal", reason]));
        Ok(print(&table(rows, 2))?)
    }
}

fn warnings(analysis: &Analysis) -> Vec<String> {
    analysis.plan.iter().flat_map(|plan| &plan.warnings).map(ToString::to_string).collect()
}

fn to_json(pooling: &Pooling, analysis: &Analysis) -> Value {
    let mut value = json!(analysis);
    value["pooling"] = json!(pooling);
    if let Ok(plan) = &analysis.plan {
        value["plan"]["cuts"] = json!(Vec::from_iter(plan.cuts()));
    }
    value
}
