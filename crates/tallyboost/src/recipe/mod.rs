//! Everything besides the rows that decides a model.

mod columns;
mod config;
mod resume;
mod split;

use std::collections::BTreeMap;
use std::time::Duration;

use gbm::{CategoryEncoding, Metric, Model, Objective, Params, Preset, Settings, Survival};
use messages::{Opt, message};
use tables::Columns;

use crate::error::ensure;
use crate::{Device, Error, Result};
pub use columns::ColumnSpec;
pub(crate) use columns::{named, same_name};
pub(crate) use resume::Inherited;
pub(crate) use split::Subset;

/// The name under which a model records the fingerprints of the rows that were set aside.
pub(crate) const FINGERPRINTS: &str = "rows_aside";
/// The name under which it records that those were drawn by their content, not by their numbers.
pub(crate) const ASIDE_BY: &str = "rows_aside_by";
/// The name under which a checkpoint records that its members and fallbacks are yet to be added.
pub(crate) const FALLBACKS_DUE: &str = "fallbacks_due";

/// What to learn from a table, and how. The same recipe and rows give the same model bytes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    /// The target, the features and the other columns with a role.
    pub columns: ColumnSpec,
    /// The share of the rows to validate on instead of training on. 0 is none.
    pub holdout: Option<f64>,
    /// The share of the rows to set aside, and to calibrate probabilities or prediction intervals on at the end. 0 is none.
    pub calibrate: Option<f64>,
    /// The number of folds, for a job that is to be [cross-validated](crate::Job::cross_validate).
    pub folds: Option<usize>,
    /// Training ends with the best model so far this long after the job was made. If that changes the
    /// model, there is a warning, and the same recipe may give another.
    pub time_limit: Option<Duration>,
    /// Where the trees are grown.
    pub device: Device,
    /// The metrics to report, of which early stopping follows the first. Empty means those that the
    /// settings name as `metric`, or else the objective's.
    pub metrics: Vec<Metric>,
    /// The preset and parameters. Unless `objective` is set, the data chooses it.
    pub settings: Settings,
    /// The user's own notes, which the model keeps.
    pub metadata: BTreeMap<String, String>,
    /// Whether `rounds` leaves out those of a model that is continued.
    pub adds_rounds: bool,
    /// Whether a model that is continued has seen none of the rows, so that any may be set aside.
    pub new_rows: bool,
    pub(crate) inherited: Option<Inherited>,
}

impl Recipe {
    /// The usual number of folds.
    pub const FOLDS: usize = 5;
    /// The most folds. All of them train at once.
    pub const MAX_FOLDS: usize = 1000;

    /// Predicts this column from all the others, with default settings.
    pub fn new(target: impl Into<String>) -> Self {
        let columns = ColumnSpec { target: vec![target.into()], ..ColumnSpec::default() };
        Self { columns, ..Self::default() }
    }

    /// The recipe that makes `model` again from the same rows.
    ///
    /// # Errors
    /// If the model records a parameter that this release does not have.
    pub fn of(model: &Model) -> Result<Self> {
        let mut recipe = Self {
            columns: ColumnSpec::of(model),
            settings: Settings::new(Preset::Plain),
            metadata: model.metadata().clone(),
            ..Self::default()
        };
        // An imported model names its objective only here, and perhaps one that we do not have.
        if Objective::named(model.objective()).is_ok() {
            recipe.settings.set("objective", model.objective())?;
        }
        // Defaults stay unset, so that a later `max_leaves` or preset has its usual effect.
        let defaults = Params::default().pairs();
        let has_leaf_limit = model.parameter("max_leaves").is_some_and(|text| text != "0");
        for pair @ (name, text) in model.parameters() {
            match name.as_str() {
                "holdout" => recipe.holdout = text.parse().ok(),
                "fold_by" | "time_by" => {}
                "calibrate" => recipe.calibrate = text.parse().ok(),
                "metric" => {
                    recipe.metrics = text.split(',').map(str::parse).collect::<Result<_, _>>()?
                }
                "grow_policy" | "max_depth" if has_leaf_limit => {
                    _ = recipe.settings.set(name, text)?
                }
                "objective" => _ = recipe.settings.set(name, text)?,
                _ if defaults.contains(pair) => {}
                _ => _ = recipe.settings.set(name, text)?,
            }
        }
        Ok(recipe)
    }

    /// Hands the choice of columns over to a reader, so that the others are never decoded or checked.
    /// Afterwards the recipe suits only a table that is read in that way.
    pub fn delegate_columns(&mut self) -> Columns {
        self.columns.delegate()
    }

    /// Sets the objective that a kind of task implies, unless the user named one.
    ///
    /// # Errors
    /// If a parameter says that the user had another in mind.
    pub fn default_objective(&mut self, objective: Objective) -> Result<()> {
        if !self.settings.is_set("objective") {
            self.check_unnamed(objective)?;
            self.settings.set("objective", objective)?;
        }
        Ok(())
    }

    /// Sets [`Recipe::time_limit`].
    ///
    /// # Errors
    /// If `seconds` is not a positive number.
    pub fn limit_time(&mut self, seconds: f64) -> Result<()> {
        self.time_limit = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        let is_valid = self.time_limit.is_some();
        ensure!(is_valid, InvalidOption, "{} must be a number of seconds above 0", Opt::TimeLimit);
        Ok(())
    }

    /// Whether it sets every parameter, as a model's record does. Nothing is then left to the rows.
    pub(crate) fn is_complete(&self) -> bool {
        Params::TABLE.iter().all(|it| self.settings.is_set(it.name))
    }

    /// Whether its preset is `auto` or `best`, and has anything to decide.
    pub(crate) fn is_auto(&self) -> bool {
        self.settings.preset.searches() && !self.is_complete()
    }

    /// Whether it has such a preset, and leaves the rounds or the learning rate to a search.
    pub(crate) fn may_search(&self) -> bool {
        let rounds = self.settings.get("rounds");
        let is_open = rounds.is_none() || !self.settings.is_set("learning_rate");
        let has_schedule = self.settings.get("learning_rates").is_some_and(|rates| rates != "[]");
        self.settings.preset.searches() && is_open && !has_schedule && rounds != Some("0")
    }

    /// Whether that search is also to choose members.
    pub(crate) fn may_average(&self) -> bool {
        self.settings.preset == Preset::Best
            && self.may_search()
            && !self.settings.is_set("members")
    }

    /// Whether the `auto` preset is to fit the scale of the loss that `params` name.
    pub(crate) fn fits_aft_scale(&self, params: &Params) -> bool {
        matches!(params.loss(0).survival(), Some(Survival::Aft { .. }))
            && self.is_auto()
            && self.inherited.is_none()
            && !self.settings.is_set("aft_scale")
    }

    /// Whether it has rows divided: by a search, a subset, folds or category statistics.
    pub(crate) fn splits_rows(&self, params: &Params) -> bool {
        self.may_search()
            || params.lacks_sd_factor()
            || self.holdout.or(self.calibrate).is_some()
            || self.folds.is_some()
            || self.fits_aft_scale(params)
            || ![CategoryEncoding::Sets, CategoryEncoding::Codes]
                .contains(&params.category_encoding)
            || side_parameters(params).any(|own| own.contains_key("category_encoding"))
    }

    /// The recipe with `None` for whatever it turns off.
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.metrics.iter().try_for_each(Metric::check)?;
        let has_folds = self.folds.is_none_or(|count| (2..=Self::MAX_FOLDS).contains(&count));
        ensure!(has_folds, InvalidOption, "{} must be from 2 to {}", Opt::Folds, Self::MAX_FOLDS);
        let has_both = named(&self.columns.fold_by).and(named(&self.columns.time_by)).is_some();
        ensure!(!has_both, Conflict, "give {} or {}, not both", Opt::FoldBy, Opt::TimeBy);
        let ColumnSpec { weight, offset, exposure, group, event, .. } = &mut self.columns;
        for role in [weight, offset, exposure, group, event] {
            role.take_if(|name| name.is_empty());
        }
        self.holdout = self.holdout.or(self.settings.validation_fraction());
        for subset in Subset::ALL {
            let share = subset.share_mut(&mut self);
            share.take_if(|share| *share == 0.0);
            ensure!(
                share.is_none_or(|share| 0.0 < share && share < 1.0),
                InvalidOption,
                "{} must be a fraction above 0 and below 1, such as 0.2",
                subset.option()
            );
        }
        Ok(self)
    }

    /// Refuses a parameter that shows the user to have forgotten to name its objective.
    pub(crate) fn check_unnamed(&self, chosen: Objective) -> Result<()> {
        // Between classifiers, the number of classes decides.
        let is_forgotten = |(_, user): &(_, Objective)| !user.task().has_classes();
        let Some((name, user)) = self.settings.unused(chosen, &[]).into_iter().find(is_forgotten)
        else {
            return Ok(());
        };
        Err(Error::Conflict(message!(
            "{name} is for the objective {user}, but without a name the objective is {chosen}; \
             pass {}, or leave {name} out",
            Opt::Objective.with(user.to_string())
        )))
    }

    /// Records in a model what its trainer does not know of, with the `fingerprints` of the subsets.
    pub(crate) fn annotate(&self, mut model: Model, fingerprints: &[u64]) -> Model {
        let stops_early = model.parameter("early_stopping_rounds").is_some_and(|it| it != "0");
        let first_metric_only = self.settings.first_metric_only().filter(|_| stops_early);
        let joined = |texts: Vec<String>| (!texts.is_empty()).then(|| texts.join(","));
        let records = [
            ("holdout", self.holdout.map(|share| share.to_string())),
            ("calibrate", self.calibrate.map(|share| share.to_string())),
            ("fold_by", named(&self.columns.fold_by).cloned()),
            ("time_by", named(&self.columns.time_by).cloned()),
            ("metric", joined(self.metrics.iter().map(Metric::to_string).collect())),
            ("first_metric_only", first_metric_only.map(|flag| flag.to_string())),
            ("num_class", self.settings.classes().map(|count| count.to_string())),
            (FINGERPRINTS, joined(fingerprints.iter().map(|it| format!("{it:016x}")).collect())),
        ];
        let known = records.into_iter().filter_map(|(name, text)| Some((name, text?)));
        known.for_each(|(name, text)| model.set_parameter(name, text));
        model.metadata_mut().extend(self.metadata.clone());
        model
    }
}

/// The parameters that each member and each fallback has of its own.
pub(crate) fn side_parameters(params: &Params) -> impl Iterator<Item = &BTreeMap<String, String>> {
    let members = params.members.0.iter().map(|member| &member.parameters);
    members.chain(params.fallbacks.0.iter().map(|fallback| &fallback.parameters))
}
