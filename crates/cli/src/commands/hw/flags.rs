//! The flags that `hw conv` and `hw rank` share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use costmodel::Models;
use hwmodel::conv::{Fma, Space};
use hwmodel::{ConvProblem, Device, Propagation, TypeConfig};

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
}

impl ModelArgs {
    pub fn files(&self) -> Vec<PathBuf> {
        self.path().as_deref().map(Models::files).unwrap_or_default()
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
    /// The pass: fwd, bwd_d or bwd_w
    #[arg(long, value_name = "PASS", default_value = "fwd")]
    pub prop: Propagation,
    /// One type, or those of source, weights and destination, such as u8s8f32
    #[arg(long, default_value = "f16")]
    pub types: TypeConfig,
    /// The instruction: mad, dp4a or dpas [default: as oneDNN chooses]
    #[arg(long, value_name = "NAME")]
    fma: Option<Fma>,
    /// A batch size to use instead of the descriptor's
    #[arg(long, value_name = "N")]
    mb: Option<u32>,
}

impl DeviceArgs {
    pub fn apply(&self, layer: ConvProblem) -> Result<(ConvProblem, Space)> {
        let layer = match self.mb {
            Some(batch) => layer.with_batch(batch)?,
            None => layer,
        };
        let space = Space::new(self.device, &layer, self.prop, self.types)?;
        Ok((layer, self.fma.map_or(space, |fma| space.with_fma(fma))))
    }

    pub fn describe(&self) -> String {
        let Self { device, prop, types, .. } = self;
        format!("{prop} in {types} on {device} ({}, {} EUs)", device.arch(), device.eus())
    }
}
