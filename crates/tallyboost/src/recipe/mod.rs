//! Everything besides the rows that decides a model.

mod config;
pub(crate) mod resume;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use gbm::{Metric, Model, Params, Preset, Settings};
use ghist::{Absent, Kind};
use tables::Columns;

use crate::Result;
use crate::error::ensure;
use crate::recipe::resume::Inherited;

/// The names under which a model records these fields, after the parameters of [`Params::TABLE`].
const HOLDOUT: &str = "holdout";
const CALIBRATE: &str = "calibrate";
const METRIC: &str = "metric";
pub(crate) const ROWS_ASIDE: &str = "rows_aside";

/// What to learn from a table, and how. The same recipe and rows give the same model bytes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    /// The columns to predict. A libsvm file needs none.
    pub target: Vec<String>,
    /// The column of row weights. A row of weight 0 is as good as left out. For this and the next three
    /// jobs, an empty name says that there is none, although a model that is continued had one.
    pub weight: Option<String>,
    /// A column that is added to the margin.
    pub offset: Option<String>,
    /// A column whose logarithm is added to the margin.
    pub exposure: Option<String>,
    /// The column that names each row's query.
    pub group: Option<String>,
    /// The columns to learn from. Empty means all that have no other job.
    pub features: Vec<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns whose values are categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns that must not become categories.
    pub numeric: Vec<String>,
    /// Whether an entry that a sparse row leaves out is missing, rather than 0.
    pub absent_is_missing: bool,
    /// The share of the rows to validate on instead of training on. 0 is none.
    pub holdout: Option<f64>,
    /// The share of the rows to set aside, and to calibrate prediction intervals on at the end. 0 is none.
    pub calibrate: Option<f64>,
    /// Training ends with the best model so far this long after the job was made. If that changes the
    /// model, there is a warning, and the same recipe may give another.
    pub time_limit: Option<Duration>,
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
    /// The fingerprint of each share of rows that was set aside.
    pub(crate) rows_aside: Vec<u64>,
}

/// What rows are set aside for, in the order in which they are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Share {
    Calibrate,
    Holdout,
}

impl Share {
    pub const ALL: [Self; 2] = [Self::Calibrate, Self::Holdout];

    pub fn name(self) -> &'static str {
        [CALIBRATE, HOLDOUT][self as usize]
    }

    pub fn of(self, recipe: &Recipe) -> Option<f64> {
        [recipe.calibrate, recipe.holdout][self as usize]
    }

    pub fn of_mut(self, recipe: &mut Recipe) -> &mut Option<f64> {
        match self {
            Self::Calibrate => &mut recipe.calibrate,
            Self::Holdout => &mut recipe.holdout,
        }
    }
}

impl Recipe {
    /// Predicts this column from all the others, with default settings.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: vec![target.into()], ..Self::default() }
    }

    /// The recipe that makes `model` again from the same rows.
    ///
    /// # Errors
    /// If the model records a parameter that this release does not have.
    pub fn of(model: &Model) -> Result<Self> {
        let (roles, fields) = (model.roles().clone(), &model.schema().fields);
        let named = |wanted: fn(&Kind) -> bool| -> Vec<String> {
            fields.iter().filter(|f| wanted(&f.kind)).map(|f| f.name.clone()).collect()
        };
        let mut recipe = Self {
            target: model.target().columns.clone(),
            weight: roles.weight,
            offset: roles.offset,
            exposure: roles.exposure,
            group: roles.group,
            features: named(|_| true),
            categorical: named(|kind| kind.categories().is_some()),
            numeric: named(|kind| *kind == Kind::Number),
            absent_is_missing: model.schema().absent == Absent::Missing,
            settings: Settings::new(Preset::Plain),
            metadata: model.metadata().clone(),
            ..Self::default()
        };
        if model.target().kind.categories().is_some() {
            recipe.categorical.extend_from_slice(&model.target().columns);
        }
        // An imported model names its objective only here, and perhaps one that we do not have.
        if gbm::Objective::named(model.objective()).is_ok() {
            recipe.settings.set("objective", model.objective())?;
        }
        // Defaults stay unset, so that a later `max_leaves` or preset has its usual effect.
        let defaults = Params::default().pairs();
        let has_leaf_limit = parameter(model, "max_leaves").is_some_and(|text| text != "0");
        for pair @ (name, text) in model.parameters() {
            match name.as_str() {
                HOLDOUT => recipe.holdout = text.parse().ok(),
                CALIBRATE => recipe.calibrate = text.parse().ok(),
                METRIC => {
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
    /// `also` is a further column to read. Afterwards the recipe suits only a table read in that way.
    #[doc(hidden)]
    pub fn delegate_columns(&mut self, also: Option<&str>) -> Columns {
        let needed: Vec<String> =
            self.roles().map(String::as_str).chain(also).map(Into::into).collect();
        if !self.features.is_empty() {
            let wanted = [&needed, &self.features, &self.drop, &self.categorical, &self.numeric];
            return Columns::Only(wanted.into_iter().flatten().cloned().collect());
        }
        let is_needed = |name: &String| needed.iter().any(|other| same_name(name, other));
        let unread;
        (self.drop, unread) = self.drop.drain(..).partition(is_needed);
        let dropped: HashSet<_> = unread.iter().collect();
        self.categorical.retain(|name| !dropped.contains(name));
        self.numeric.retain(|name| !dropped.contains(name));
        Columns::Except(unread)
    }

    /// The columns that have a job other than being a feature.
    pub(crate) fn roles(&self) -> impl Iterator<Item = &String> {
        let others = [&self.weight, &self.offset, &self.exposure, &self.group];
        self.target.iter().chain(others.into_iter().flatten().filter(|name| !name.is_empty()))
    }

    /// The recipe with `None` for whatever it turns off.
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.metrics.iter().try_for_each(Metric::check)?;
        for role in [&mut self.weight, &mut self.offset, &mut self.exposure, &mut self.group] {
            role.take_if(|name| name.is_empty());
        }
        for share in Share::ALL {
            share.of_mut(&mut self).take_if(|share| *share == 0.0);
            ensure(
                share.of(&self).is_none_or(|share| 0.0 < share && share < 1.0),
                format_args!(
                    "--{} must be a fraction above 0 and below 1, such as 0.2",
                    share.name()
                ),
            )?;
        }
        Ok(self)
    }

    /// Sets the objective that a front end's kind of task implies, unless the user named one.
    ///
    /// # Errors
    /// If a parameter says that the user had another in mind.
    #[doc(hidden)]
    pub fn default_objective(&mut self, objective: gbm::Objective) -> Result<()> {
        if !self.settings.is_set("objective") {
            crate::prepare::plan::check_unnamed(&self.settings, objective)?;
            self.settings.set("objective", objective)?;
        }
        Ok(())
    }

    /// Sets [`Recipe::time_limit`].
    ///
    /// # Errors
    /// If `seconds` is not a positive number.
    #[doc(hidden)]
    pub fn limit_time(&mut self, seconds: f64) -> Result<()> {
        self.time_limit = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        ensure(self.time_limit.is_some(), "--time-limit must be a number of seconds above 0")
    }

    /// Records in a model what its trainer does not know of.
    pub(crate) fn stamp(&self, mut model: Model) -> Model {
        let mut parameters = model.parameters().to_vec();
        parameters.extend(self.holdout.map(|share| (HOLDOUT.into(), share.to_string())));
        parameters.extend(self.calibrate.map(|share| (CALIBRATE.into(), share.to_string())));
        if !self.metrics.is_empty() {
            let names: Vec<_> = self.metrics.iter().map(Metric::to_string).collect();
            parameters.push((METRIC.into(), names.join(",")));
        }
        let stops_early =
            parameter(&model, "early_stopping_rounds").is_some_and(|text| text != "0");
        let stopping = self.settings.first_metric_only().filter(|_| stops_early);
        parameters.extend(stopping.map(|flag| ("first_metric_only".into(), flag.to_string())));
        parameters.extend(self.settings.classes().map(|it| ("num_class".into(), it.to_string())));
        if !self.rows_aside.is_empty() {
            let prints: Vec<_> = self.rows_aside.iter().map(|it| format!("{it:016x}")).collect();
            parameters.push((ROWS_ASIDE.into(), prints.join(",")));
        }
        model.set_parameters(parameters);
        model.metadata_mut().extend(self.metadata.clone());
        model
    }
}

/// Whether two spellings can mean the same column.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// The text that a model records for a parameter.
pub(crate) fn parameter<'m>(model: &'m Model, name: &str) -> Option<&'m str> {
    model.parameters().iter().find(|pair| pair.0 == name).map(|pair| pair.1.as_str())
}
