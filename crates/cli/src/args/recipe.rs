//! Flags that decide a model.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tallyboost::gbm::{Interactions, Monotones};
use tallyboost::{ColumnSpec, Preset, Recipe};

use super::parameters::ParamArgs;

/// A larger file is data that was given in the wrong place.
const CONFIG_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct RecipeArgs {
    /// The column to predict; repeat it for several targets or labels
    #[arg(long, value_name = "COL")]
    target: Vec<String>,
    /// A column to leave out (repeatable)
    #[arg(long, value_name = "COL")]
    drop: Vec<String>,
    /// A column whose values are categories, whatever they look like (repeatable)
    #[arg(long, value_name = "COL")]
    categorical: Vec<String>,
    /// A column that must not become categories (repeatable)
    #[arg(long, value_name = "COL")]
    numeric: Vec<String>,
    /// A column of free text, to learn from its words; sentences need no mention (repeatable)
    #[arg(long, value_name = "COL")]
    text: Vec<String>,
    /// The column of row weights
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// A column that is added to the margin
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// A column whose logarithm is added to the margin, such as years insured
    #[arg(long, value_name = "COL")]
    exposure: Option<String>,
    /// The column that names each row's query, for ranking
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// For survival: the column that is 1 where the target is the time of an event, and 0 where it is censored
    #[arg(long, value_name = "COL")]
    event: Option<String>,
    /// A column whose rows no fold or hold-out may part, such as the customer, to do well on new ones
    #[arg(long, value_name = "COL")]
    fold_by: Option<String>,
    /// A column of times or numbers; whatever is scored is later in it than what is trained on
    #[arg(long, value_name = "COL", conflicts_with = "fold_by")]
    time_by: Option<String>,
    /// A feature that may only raise (COL=+1) or only lower (COL=-1) the prediction (repeatable)
    #[arg(long, value_name = "COL=SIGN", conflicts_with = "monotone_constraints")]
    monotone: Vec<String>,
    /// Features that may share a path in a tree (repeatable)
    #[arg(long, value_name = "COL,COL", conflicts_with = "interaction_constraints")]
    interaction: Vec<String>,
    /// Take what a sparse row leaves out as missing, not as 0
    #[arg(long)]
    absent_is_missing: bool,

    /// A TOML file of settings, as `inspect --config` writes; flags override it
    #[arg(long, value_name = "FILE", help_heading = "Settings")]
    pub config: Option<PathBuf>,
    /// The source of unset parameters: auto, best, plain, xgboost, lightgbm or sklearn [default: auto]
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    preset: Option<Preset>,
    /// A metric to report, such as auc or ndcg@5; early stopping follows the first (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Settings")]
    metric: Vec<String>,
    /// End with the best model so far after this long; a run that it cuts short is not reproducible
    #[arg(long, value_name = "SECONDS", help_heading = "Settings", allow_negative_numbers = true)]
    time_limit: Option<f64>,
    /// Where to grow the trees: cpu, gpu, or gpu:1 for the second GPU; the model is the same [default: cpu]
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    device: Option<String>,
    /// A note of your own to keep in the model (repeatable)
    #[arg(long, value_name = "KEY=TEXT", help_heading = "Settings")]
    metadata: Vec<String>,

    #[command(flatten)]
    parameters: ParamArgs,
}

impl RecipeArgs {
    /// The flags over the config file.
    pub fn recipe(&self) -> Result<Recipe> {
        let mut recipe = self.read_config()?.unwrap_or_default();
        if !self.target.is_empty() {
            recipe.columns.target.clone_from(&self.target);
        }
        for (role, flag) in [
            (&mut recipe.columns.weight, &self.weight),
            (&mut recipe.columns.offset, &self.offset),
            (&mut recipe.columns.exposure, &self.exposure),
            (&mut recipe.columns.group, &self.group),
            (&mut recipe.columns.event, &self.event),
        ] {
            *role = flag.clone().or(role.take());
        }
        if self.fold_by.is_some() || self.time_by.is_some() {
            recipe.columns.fold_by.clone_from(&self.fold_by);
            recipe.columns.time_by.clone_from(&self.time_by);
        }
        let typed = [&self.categorical, &self.numeric, &self.text];
        let ColumnSpec { categorical, numeric, text, .. } = &mut recipe.columns;
        for (names, flags) in [categorical, numeric, text].into_iter().zip(typed) {
            names.retain(|name| !typed.iter().any(|flags| flags.contains(name)));
            names.extend_from_slice(flags);
        }
        recipe.columns.drop.extend_from_slice(&self.drop);
        recipe.columns.absent_is_missing |= self.absent_is_missing;
        if let Some(seconds) = self.time_limit {
            recipe.limit_time(seconds)?;
        }
        if let Some(device) = &self.device {
            recipe.device = device.parse()?;
        }
        for note in &self.metadata {
            let (key, text) = note
                .split_once('=')
                .with_context(|| format!("--metadata takes KEY=TEXT, not {note:?}"))?;
            recipe.metadata.insert(key.into(), text.into());
        }

        let settings = &mut recipe.settings;
        settings.preset = self.preset.unwrap_or(settings.preset);
        let metrics = (!self.metric.is_empty()).then(|| ("metric", self.metric.join(",")));
        self.parameters.apply(metrics, settings)?;
        if !self.monotone.is_empty() {
            settings.set("monotone_constraints", monotones(&self.monotone)?)?;
        }
        if !self.interaction.is_empty() {
            let groups =
                self.interaction.iter().map(|text| text.parse::<Interactions>().map(|all| all.0));
            settings.set(
                "interaction_constraints",
                Interactions(groups.collect::<Result<Vec<_>, _>>()?.concat()),
            )?;
        }
        Ok(recipe)
    }

    fn read_config(&self) -> Result<Option<Recipe>> {
        let Some(path) = &self.config else { return Ok(None) };
        let read = || {
            let (file, mut text) = (File::open(path)?, String::new());
            ensure!(file.metadata()?.len() <= CONFIG_BYTES, "it is too large for a config file");
            file.take(CONFIG_BYTES).read_to_string(&mut text)?;
            Ok(Recipe::from_toml(&text)?)
        };
        read().map(Some).with_context(|| path.display().to_string())
    }
}

/// Reads `COL=+1` flags. A name may hold any character, `=` and `,` too.
pub fn monotones(flags: &[String]) -> Result<Monotones> {
    let mut signs = Monotones::default();
    for flag in flags {
        let parsed =
            flag.rsplit_once('=').and_then(|(name, sign)| Some((name, sign.trim().parse().ok()?)));
        let (name, sign) = parsed
            .filter(|(_, sign)| (-1..=1).contains(sign))
            .with_context(|| format!("--monotone takes COL=+1 or COL=-1, not {flag:?}"))?;
        let earlier = signs.0.insert(name.into(), sign);
        ensure!(
            earlier.is_none_or(|other| other == sign),
            "--monotone gives {name:?} two directions"
        );
    }
    signs.0.retain(|_, sign| *sign != 0);
    Ok(signs)
}
