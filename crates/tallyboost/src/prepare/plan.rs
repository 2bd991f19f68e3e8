//! What a recipe means for some rows: the objective, the target and the schema, and whether they fit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gbm::{Metric, Model, Objective, Offsets, Params, Roles, Settings, Target, Task};
use ghist::{Absent, Categories, Field, Kind, Schema};
use messages::Opt;
use tables::{Levels, Table};

use super::infer::{Findings, Inference};
use super::resume;
use crate::error::ensure;
use crate::input::profile::FeatureProfile;
use crate::input::rows::{InputSchema, by_position};
use crate::recipe::ASIDE_BY;
use crate::runtime::memory::require_features;
use crate::{ObjectiveReason, Recipe, Result, Warning};

/// With fewer rows, a held-out score says nothing.
const FEWEST_ROWS_TO_SEARCH: usize = 30;

/// A job without its rows. It is complete once its target and then its features are resolved.
#[derive(Clone)]
pub(crate) struct TrainingPlan {
    pub recipe: Recipe,
    pub params: Params,
    /// The recipe's metrics, with the user's names for them.
    pub metrics: Vec<(String, Metric)>,
    /// The model to continue.
    pub start: Option<Model>,
    pub input: InputSchema,
    /// One for each dense feature, if the plan [needs](Self::needs_profile) them.
    pub profile: Vec<FeatureProfile>,
    /// The share of new rows that are expected to be copies of training rows.
    pub recurring_share: f64,
    /// The features that are ignored although the settings do not say so.
    pub(super) left_out: Vec<String>,
    /// Those among them that count the rows, and that a search may find to be measurements.
    pub counters: Vec<String>,
    /// Whether `time_by` is not the user's.
    pub(super) has_chosen_time: bool,
    /// The most times that Cox's risk sets have totals for, or 0 with any other loss.
    pub(super) risk_set_times: usize,
    /// Those of the subsets that are set aside.
    pub fingerprints: Vec<u64>,
    /// Why the objective was chosen, if the recipe named none.
    pub reason: Option<ObjectiveReason>,
    pub warnings: Vec<Warning>,
    /// For each row of a table, whether its weight is above 0, unless all are.
    pub has_weight: Option<Arc<[bool]>>,
    made: Instant,
}

impl TrainingPlan {
    pub fn new(recipe: &Recipe, start: Option<Model>) -> Result<Self> {
        let start = start.map(resume::base).transpose()?;
        let recipe = match &start {
            Some(model) => recipe.continuing(model)?.checked()?,
            None => recipe.clone().checked()?,
        };
        let params = recipe.settings.resolve()?;
        // A wrong name is refused before any row is read.
        recipe.settings.metrics(&params)?;
        let warnings = Vec::from_iter(recipe.device.check()?);
        Ok(Self {
            recipe,
            params,
            metrics: Vec::new(),
            start,
            input: InputSchema::default(),
            profile: Vec::new(),
            recurring_share: 0.0,
            left_out: Vec::new(),
            counters: Vec::new(),
            has_chosen_time: false,
            risk_set_times: 0,
            fingerprints: Vec::new(),
            reason: None,
            warnings,
            has_weight: None,
            made: Instant::now(),
        })
    }

    /// Starts afresh with a recipe that would read, split and bin the rows in the same way.
    pub fn replace_recipe(&mut self, recipe: &Recipe) -> Result<()> {
        self.recipe = Recipe { columns: self.recipe.columns.clone(), ..recipe.clone().checked()? };
        self.warnings.retain(|warning| !matches!(warning, Warning::SoftwareGpu { .. }));
        self.warnings.extend(recipe.device.check()?);
        self.made = Instant::now();
        self.resolve_params(self.params.objective)
    }

    pub fn inference(&self) -> Inference {
        Inference::new(&self.recipe, &self.params, self.start.is_some())
    }

    /// Decides the objective, the parameters and the target. With the rows' `table`, an error can
    /// name its row.
    pub fn resolve_target(&mut self, findings: &Findings, table: Option<&Table>) -> Result<()> {
        let Findings { labels, roles, census, .. } = findings;
        self.recipe.columns.target.clone_from(&findings.target);
        self.recipe.columns.group.clone_from(&findings.group);
        let mut objective = self.params.objective;
        if !self.recipe.settings.is_set("objective") {
            let (chosen, why) = labels.choose_objective(&self.recipe, roles)?;
            (objective, self.reason) = (chosen, Some(why));
        }
        check_objective(objective, roles)?;
        self.resolve_params(objective)?;
        self.resolve_survival(findings)?;
        let recipe = &self.recipe;
        self.input.target = match &self.start {
            Some(model) => {
                self.check_continuation(model)?;
                Target::new(findings.target.clone(), model.target().kind.clone())
            }
            None => as_settings_say(labels.target(recipe, objective, table)?, &recipe.settings)?,
        };
        ensure!(
            recipe.calibrate.is_none()
                || self.interval_power().is_some()
                || self.calibrates_classes(),
            Conflict,
            "{} is for classes or one numeric target, not for ranks, censored times, squared_log or several targets",
            Opt::Calibrate
        );
        let first_target = self.start.as_ref().map_or(&self.input.target, Model::target);
        let seen = self.start.as_ref().and_then(Model::seen);
        self.input.by_position = by_position(first_target, seen).map(Vec::from);
        self.input.roles = roles.clone();
        census.iter().try_for_each(|census| require_features(census.width()))
    }

    /// Decides the features, from the `levels` of a census if there was one.
    pub fn resolve_features(&mut self, file: &str, levels: Option<Levels>) -> Result<()> {
        if let Some(model) = &self.start {
            self.input.schema = model.schema().clone();
            return Ok(());
        }
        let (columns, number) = (&self.recipe.columns, |name| Field::new(name, Kind::Number));
        let (mut schema, warnings) = match levels {
            Some(levels) => levels.schema(),
            None => {
                (Schema::new(columns.features.iter().map(number).collect()), Default::default())
            }
        };
        self.warnings.extend(Warning::in_file(file, warnings));
        ensure!(!schema.fields.is_empty(), Data, "{file}: no column is left to learn from");
        schema.absent = if columns.absent_is_missing { Absent::Missing } else { Absent::Zero };
        self.input.schema = schema;
        Ok(())
    }

    /// Whether the `auto` preset is to search for parameters on so many rows.
    pub fn asks_for_search(&self, rows: usize) -> bool {
        self.is_auto() && self.recipe.may_search() && rows >= FEWEST_ROWS_TO_SEARCH
    }

    /// Whether a model of so many rows may be a mean of several runs.
    pub fn has_members(&self, rows: usize) -> bool {
        !self.params.members.0.is_empty()
            || (self.asks_for_search(rows) && self.recipe.may_average())
    }

    /// Whether the `auto` preset decides what is unset, rather than a model that is continued.
    pub fn is_auto(&self) -> bool {
        self.recipe.is_auto() && self.start.is_none()
    }

    /// The recipe's parameters, with `more` as if the user had set them too.
    pub fn params_with(&self, more: &[(&'static str, String)]) -> Result<Params> {
        let mut settings = self.recipe.settings.clone();
        more.iter().try_for_each(|(name, text)| settings.set(name, text).map(drop))?;
        let mut params = settings.resolve_for(self.params.objective)?;
        if !more.iter().any(|(name, _)| *name == "ignored_features") {
            self.add_left_out(&mut params);
        }
        Ok(params)
    }

    /// The power of the mean that the label's deviation follows, if the model can be calibrated.
    pub fn interval_power(&self) -> Option<f64> {
        self.params.interval_power().filter(|_| self.input.target.columns.len() == 1)
    }

    pub fn calibrates_classes(&self) -> bool {
        self.recipe.calibrate.is_some() && self.params.objective.task().has_classes()
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.recipe.time_limit.map(|limit| limit.saturating_sub(self.made.elapsed()))
    }

    /// Records in a model what its trainer does not know of.
    pub fn annotate(&self, model: Model) -> Model {
        let mut model = self.recipe.annotate(model, &self.fingerprints);
        if !self.fingerprints.is_empty() && !self.keeps_numbered_rows() {
            model.set_parameter(ASIDE_BY, "content".into());
        }
        model
    }

    /// Resolves all that depends on the objective.
    fn resolve_params(&mut self, objective: Objective) -> Result<()> {
        if !self.recipe.settings.is_set("objective") {
            self.recipe.check_unnamed(objective)?;
        }
        self.params.objective = objective;
        self.params = self.params_with(&[])?;
        let Self { recipe: Recipe { settings, metrics, .. }, warnings, .. } = self;
        self.metrics = match metrics.is_empty() {
            true => settings.metrics(&self.params)?,
            false => metrics.iter().map(|metric| (metric.to_string(), metric.clone())).collect(),
        };
        *metrics = self.metrics.iter().map(|(_, metric)| metric.clone()).collect();

        warnings.retain(|it| !matches!(it, Warning::Unused { .. } | Warning::NoBagging));
        for (parameter, objective) in settings.unused(objective, metrics) {
            warnings.push(Warning::Unused { parameter, objective });
        }
        warnings.extend(settings.lacks_bagging_freq().then_some(Warning::NoBagging));
        Ok(())
    }
}

/// The target with the classes that `num_class` asks for, so that a label is its prediction's column.
fn as_settings_say(mut target: Target, settings: &Settings) -> Result<Target> {
    ensure!(
        !settings.refuses_fractions() || target.kind != Kind::Number || target.columns.len() > 1,
        Conflict,
        "the labels are fractions, and LightGBM's binary would take any above 0 for 1; \
         to fit them as probabilities, pass {}",
        Opt::Objective.with("logistic")
    );
    let (Some(count), Kind::Category(classes)) = (settings.classes(), &mut target.kind) else {
        return Ok(target);
    };
    if let Categories::Integer(labels) = classes
        && labels.iter().all(|label| (0..count as i64).contains(label))
    {
        *labels = (0..count as i64).collect();
    }
    ensure!(
        classes.len() == count,
        Conflict,
        "num_class is {count}, but the target has {} classes, which are not all numbers from 0 to {}; \
         correct it, or leave it out",
        classes.len(),
        count - 1
    );
    Ok(target)
}

fn check_objective(objective: Objective, roles: &Roles) -> Result<()> {
    let offsets = objective.description().offsets;
    let takes_exposure = |it: &&Objective| it.description().offsets == Offsets::Exposure;
    let others: Vec<_> = Objective::ALL.iter().filter(takes_exposure).map(|it| it.name()).collect();
    ensure!(
        roles.exposure.is_none() || offsets == Offsets::Exposure,
        Conflict,
        "{} needs one of {}, not {objective}",
        Opt::Exposure,
        others.join(", ")
    );
    ensure!(
        roles.offset.is_none() || offsets != Offsets::Refused,
        Conflict,
        "{} would add the same to every output of {objective}, which is of no use",
        Opt::Offset
    );
    let lacks_groups = roles.group.is_none() && objective.task() == Task::Ranking;
    ensure!(!lacks_groups, MissingOption, "{objective} needs {}", Opt::Group);
    Ok(())
}
