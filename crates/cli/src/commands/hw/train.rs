//! `tallyboost hw train`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use costmodel::{CostModel, Measurement, Models, Quality, TrainOptions, TrainedCostModel};
use hwmodel::conv::ModelKind;
use serde_json::json;
use tallyboost::ModelFormat;

use super::times::TimesArgs;
use super::{cells, percent, text};
use crate::paths;
use crate::report::{number, table};
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the model; a name that ends in .cpp gives the C++ file that oneDNN compiles
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// The format to write [default: native, or JSON if the name ends in .json]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<SavedFormat>,
    /// A model to add trees to, or a folder or C++ file with oneDNN's four [default: from scratch]
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// Use only the rows for one model: xehpg_common, xehpc_common, xehpg_dw or xehpc_dw
    #[arg(long, value_name = "NAME")]
    kind: Option<ModelKind>,
    /// The loss: squared or relative_squared
    #[arg(long, value_name = "NAME", default_value = "squared")]
    objective: String,
    /// The number of trees to add
    #[arg(long, value_name = "N", default_value = "200")]
    rounds: String,
    /// The factor by which every leaf is shrunk
    #[arg(long, value_name = "N", default_value = "0.1")]
    learning_rate: String,
    /// The most splits from the root to a leaf; 0 for no limit
    #[arg(long, value_name = "N", default_value = "8")]
    max_depth: String,
    /// The share of the layers on which quality is measured
    #[arg(long, value_name = "SHARE", default_value_t = 0.2)]
    holdout: f64,
    /// The seed that picks those layers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    times: TimesArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SavedFormat {
    Native,
    Onednn,
}

impl From<SavedFormat> for ModelFormat {
    fn from(format: SavedFormat) -> Self {
        match format {
            SavedFormat::Native => Self::Native,
            SavedFormat::Onednn => Self::Foreign(interop::Format::Onednn),
        }
    }
}

/// What is written.
enum Target {
    File(ModelFormat),
    /// The C++ file for one of oneDNN's models.
    Source(ModelKind),
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        paths::check_writable(&self.output)?;
        let models = self.model.as_deref().map(Models::files).unwrap_or_default();
        paths::check_distinct(&self.output, [&self.times.data].into_iter().chain(&models))?;
        let format = self.format()?;
        let mut options = TrainOptions::default();
        (options.holdout, options.params.seed) = (self.holdout, self.seed);
        options.params.set("objective", &self.objective)?;
        options.params.set("rounds", &self.rounds)?;
        options.params.set("learning_rate", &self.learning_rate)?;
        options.params.set("max_depth", &self.max_depth)?;

        let mut samples = self.times.measurements(console)?;
        samples.retain(|sample| self.kind.is_none_or(|kind| kind == sample.analysis().model));
        let target = match format {
            Some(format) => Target::File(format),
            None => Target::Source(self.kind_of_source(&samples)?),
        };
        let models = self.model.as_ref().map(Models::load).transpose()?;
        options.base = models.as_ref().map(|models| base(models, &samples)).transpose()?;
        let trained = costmodel::train(&samples, &options)?;
        console.warn(&trained.warnings);
        let model = trained.model.model();
        match target {
            // The notes of an export hold for all of oneDNN's models, so they are no news here.
            Target::File(format) => _ = tallyboost::save(model, format, &self.output)?,
            Target::Source(kind) => text::write(&trained.model.to_source(kind)?, &self.output)?,
        }
        let TrainedCostModel { rows, layers, held_out_layers, quality, warnings, .. } = &trained;
        if self.json {
            return Ok(print_json(&json!({
                "rows": rows, "layers": layers, "trees": model.trees().len(),
                "held_out_layers": held_out_layers, "held_out": quality, "warnings": warnings,
            }))?);
        }
        let trees = model.trees().len();
        print(&format!("wrote {trees} trees, fitted to all {rows} rows of {layers} layers\n"))?;
        if !quality.is_empty() {
            print(&format!(
                "\nwith {held_out_layers} of the layers held out:\n{}",
                scores(quality)
            ))?;
        }
        Ok(())
    }

    /// `None` for C++ source.
    fn format(&self) -> Result<Option<ModelFormat>> {
        let is_source = self.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("cpp"));
        Ok(match (self.to, is_source) {
            (None | Some(SavedFormat::Onednn), true) => None,
            (Some(SavedFormat::Native), true) => bail!("a .cpp file is oneDNN's, not native"),
            (None, false) => Some(ModelFormat::for_training(&self.output)?),
            (Some(to), false) => Some(ModelFormat::for_path(&self.output, Some(to.into()))?),
        })
    }

    /// The kind that a C++ file defines, which its name must not belie.
    fn kind_of_source(&self, samples: &[Measurement]) -> Result<ModelKind> {
        let (kind, name) = (only_kind(samples)?, self.output.file_name().unwrap_or_default());
        let name = name.to_string_lossy();
        let names_other = |other: &ModelKind| *other != kind && name.contains(other.name());
        ensure!(
            !ModelKind::ALL.iter().any(names_other),
            "the rows are for {kind}, whose file is model_{kind}_data.cpp and not {name}"
        );
        Ok(kind)
    }
}

/// The one model that all the samples would be scored by.
fn base<'a>(models: &'a Models, samples: &[Measurement]) -> Result<&'a CostModel> {
    models.single().map_or_else(|| Ok(models.get(only_kind(samples)?)), Ok)
}

fn only_kind(samples: &[Measurement]) -> Result<ModelKind> {
    let kinds: BTreeSet<_> = samples.iter().map(|sample| sample.analysis().model).collect();
    match &Vec::from_iter(kinds)[..] {
        &[kind] => Ok(kind),
        [] => bail!("no row is of that --kind"),
        kinds => {
            let names = Vec::from_iter(kinds.iter().map(|kind| kind.name())).join(", ");
            bail!("the rows are for several of the models: choose one of {names} with --kind")
        }
    }
}

fn scores(quality: &[Quality]) -> String {
    let tops = quality.iter().take(1).flat_map(|first| &first.regret);
    let mut header = cells!["", "rows", "r2", "mae", "mape"];
    header.extend(tops.map(|regret| format!("regret@{}", regret.top)));
    let plain = |value: Option<f64>| value.map_or("-".into(), number);
    let share = |value: Option<f64>| value.map_or("-".into(), percent);
    let row = |one: &Quality| {
        let mut row = cells![one.name, one.rows, plain(one.r2), plain(one.mae), share(one.mape)];
        row.extend(one.regret.iter().map(|regret| share(regret.mean)));
        row
    };
    table([header].into_iter().chain(quality.iter().map(row)), 1)
}
