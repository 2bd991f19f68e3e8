//! The flags that `hw conv` and `hw rank` share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use costmodel::Models;
use hwmodel::conv::{Case, Config, Fma, Layouts, LookupTable, Space};
use hwmodel::{ConvProblem, Device, Propagation, TypeConfig};

use super::text;

const VARIABLE: &str = "TALLYBOOST_HW_MODELS";
pub const HOW_TO_GET: &str = "to get oneDNN's models, run `cargo xtask onednn-models` in \
    Tallyboost's source, or download oneDNN's source; then name the folder with --model or \
    TALLYBOOST_HW_MODELS";
pub const DEFAULT_DEVICE: &str = "arc-a770";

pub fn device_help() -> String {
    let parts = Vec::from_iter(hwmodel::PARTS.iter().map(|part| part.name)).join(", ");
    format!("The GPU: {parts}, or ARCH:EUS such as xe3:96")
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A model, or a folder or C++ file with oneDNN's four [default: $TALLYBOOST_HW_MODELS]
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// Use no model, even if TALLYBOOST_HW_MODELS names some
    #[arg(long, conflicts_with = "model")]
    no_model: bool,
    /// Tuned blockings to add to those beside the models: lines of oneDNN's lookup table, or its C++ file
    #[arg(long, value_name = "FILE")]
    tuned: Option<PathBuf>,
    /// Go by scores alone, and look no layer up
    #[arg(long, conflicts_with = "tuned")]
    no_tuned: bool,
}

impl ModelArgs {
    pub fn files(&self) -> Vec<PathBuf> {
        self.path().iter().flat_map(|path| Models::files(path)).chain(self.tuned.clone()).collect()
    }

    fn path(&self) -> Option<PathBuf> {
        let named = || std::env::var_os(VARIABLE).filter(|path| !path.is_empty() && !self.no_model);
        self.model.clone().or_else(|| named().map(PathBuf::from))
    }

    pub fn load(&self) -> Result<Option<Models>> {
        let origin = if self.model.is_some() { "--model" } else { VARIABLE };
        let load = |path: PathBuf| {
            anyhow::ensure!(path.exists(), "there is no {}; {HOW_TO_GET}", path.display());
            Ok(Models::load(path)?)
        };
        self.path().map(load).transpose().context(origin)
    }

    /// The tuned blockings to consult.
    pub fn table(&self, models: Option<&Models>) -> Result<LookupTable> {
        let beside = models.filter(|_| !self.no_tuned).map(Models::lookup_table);
        let mut table = beside.cloned().unwrap_or_default();
        if let Some(path) = &self.tuned {
            let added: LookupTable =
                text::read(path)?.parse().context(path.display().to_string())?;
            anyhow::ensure!(added.entries().len() > 0, "{} lists no blocking", path.display());
            added.entries().for_each(|entry| _ = table.insert(entry.clone()));
        }
        Ok(table)
    }

    pub fn describe_table(&self, table: &LookupTable) -> Option<String> {
        match table.entries().len() {
            _ if self.no_tuned => None,
            0 => Some("no layer is looked up: `cargo xtask onednn-models` also gets oneDNN's tuned blockings, and --tuned names others".into()),
            count => Some(format!("layers are first looked up in a table of {count}")),
        }
    }

    /// Where scores come from.
    pub fn describe(&self) -> String {
        match self.path() {
            Some(path) => format!("scores are predictions by {}, not measurements", path.display()),
            None => format!("without a model, scores are an analytical estimate; {HOW_TO_GET}"),
        }
    }
}

/// Where and how a layer runs.
#[derive(clap::Args)]
#[group(id = "setting")]
pub struct DeviceArgs {
    #[arg(long, value_name = "NAME", default_value = DEFAULT_DEVICE, help = device_help())]
    pub device: Device,
    /// The pass: fwd, bwd_d or bwd_w, or as in benchdnn [default: fwd, or the line's --dir]
    #[arg(long, value_name = "PASS")]
    prop: Option<Propagation>,
    /// One type, or those of source, weights and destination, such as u8s8f32 [default: f16, or the line's --dt]
    #[arg(long)]
    types: Option<TypeConfig>,
    /// The activations' layout: nhwc (channels-last), blocked or nchw (plain), or SOURCE:DESTINATION [default: nhwc, or the line's --stag]
    #[arg(long, value_name = "NAME")]
    layout: Option<Layouts>,
    /// The instruction: mad, dp4a or dpas [default: as oneDNN chooses]
    #[arg(long, value_name = "NAME")]
    fma: Option<Fma>,
    /// A batch size to use instead of the descriptor's
    #[arg(long, value_name = "N")]
    mb: Option<u32>,
}

impl DeviceArgs {
    /// The command's flags come before the line's.
    pub fn apply(&self, case: &Case) -> Result<(ConvProblem, Space)> {
        let layer = case.problem.clone().with_batch(self.mb.unwrap_or(case.problem.batch()))?;
        let pass = self.prop.or(case.propagation).unwrap_or(Propagation::Forward);
        let types = self.types.or(case.types).unwrap_or("f16".parse()?);
        let layout = self.layout.or(case.layout).unwrap_or_default();
        let space = Space::new(self.device, &layer, pass, types)?.with_layout(layout);
        Ok((layer, self.fma.map_or(space, |fma| space.with_fma(fma))))
    }
}

pub fn describe(space: &Space) -> String {
    let (pass, types, device) = (space.shape().propagation(), space.types(), space.device());
    let layout = space.layouts().to_string().replace("nhwc", "channels-last");
    format!("{pass} in {types}, {layout}, on {device} ({}, {} EUs)", device.arch(), device.eus())
}

/// What the user wrote that the space does not follow.
pub fn case_warnings(case: &Case, space: &Space, config: Option<Config>) -> Vec<String> {
    let unmodelled = case.unmodelled.iter().map(|flag| format!("the rules leave out {flag}"));
    let simd = config.and_then(|config| config.simd);
    let other = simd.filter(|simd| ![space.simd(), space.vector_width()].contains(simd));
    let other = other.map(|simd| {
        format!(
            "simd={simd} is for another device or instruction: here it is {}",
            space.vector_width()
        )
    });
    unmodelled.chain(other).collect()
}
