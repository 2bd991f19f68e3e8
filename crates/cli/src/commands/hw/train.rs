//! `tallyboost hw train`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use costmodel::{CostModel, Measurement, Models, Quality, TrainOptions, TrainedCostModel};
use hwmodel::conv::{Kernel, ModelKind};
use serde_json::json;
use tallyboost::ModelFormat;

use super::sheet::Sheet;
use super::{cells, percent};
use crate::args::ReadArgs;
use crate::paths;
use crate::report::{number, table};
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The times: the input columns of `hw conv --batch`, `sec`, and optionally `weight`
    data: PathBuf,
    /// Where to write the model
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
    reading: ReadArgs,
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

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        paths::check_writable(&self.output)?;
        let models = self.model.as_deref().map(Models::files).unwrap_or_default();
        paths::check_distinct(&self.output, [&self.data].into_iter().chain(&models))?;
        let format = match self.to {
            None => ModelFormat::for_training(&self.output)?,
            Some(to) => ModelFormat::for_path(&self.output, Some(to.into()))?,
        };
        let mut options = TrainOptions::default();
        (options.holdout, options.params.seed) = (self.holdout, self.seed);
        options.params.set("objective", &self.objective)?;
        options.params.set("rounds", &self.rounds)?;
        options.params.set("learning_rate", &self.learning_rate)?;
        options.params.set("max_depth", &self.max_depth)?;

        let samples = self.samples(console)?;
        let models = self.model.as_ref().map(Models::load).transpose()?;
        options.base = models.as_ref().map(|models| base(models, &samples)).transpose()?;
        let trained = costmodel::train(&samples, &options)?;
        console.warn(&trained.warnings);
        let model = trained.model.model();
        // The notes of an export hold for all of oneDNN's models, so they are no news here.
        tallyboost::save(model, format, &self.output)?;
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

    fn samples(&self, console: Console) -> Result<Vec<Measurement>> {
        let (sheet, name) = (Sheet::read(&self.data, &self.reading, console)?, self.data.display());
        let seconds = sheet.numbers("sec")?;
        let seconds = seconds.with_context(|| format!("{name} has no column `sec`"))?;
        let weights = sheet.numbers("weight")?;
        let samples = sheet.map(|row| {
            if seconds[row].is_nan() {
                return Ok(None);
            }
            let analysis = Kernel::from_row(|name| sheet.cell(row, name))?.analyze()?;
            let weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            Ok(Some(Measurement::new(analysis, seconds[row], weight)?))
        })?;
        let (untimed, all) =
            (samples.iter().filter(|sample| sample.is_none()).count(), samples.len());
        anyhow::ensure!(untimed < all, "{name} has no times: fill in the column `sec`");
        console.warn((untimed > 0).then(|| format!("left out {untimed} of {all} rows: no `sec`")));
        let is_wanted =
            |sample: &Measurement| self.kind.is_none_or(|k| k == sample.analysis().model);
        Ok(samples.into_iter().flatten().filter(is_wanted).collect())
    }
}

/// The one model that all the samples would be scored by.
fn base<'a>(models: &'a Models, samples: &[Measurement]) -> Result<&'a CostModel> {
    let kinds: BTreeSet<_> = samples.iter().map(|sample| sample.analysis().model).collect();
    match (models.single(), &Vec::from_iter(kinds)[..]) {
        (Some(model), _) => Ok(model),
        (None, &[kind]) => Ok(models.get(kind)),
        (None, []) => bail!("no row is of that --kind"),
        (None, kinds) => {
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
