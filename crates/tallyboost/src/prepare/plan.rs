//! What a recipe means for some rows: the objective, the target and the schema, and whether they fit.

use std::time::Instant;

use gbm::{Metric, Model, Objective, Offsets, Params, Roles, Settings, Target, Task};
use ghist::{Absent, Categories, Field, Kind, Schema};
use serde::{Deserialize, Serialize};
use tables::{Census, Levels, Table};

use crate::error::ensure;
use crate::prepare::infer::{Look, Sight};
use crate::runtime::memory::require_features;
use crate::{Recipe, Result, Warning};

/// How a table's columns become a model's inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub schema: Schema,
    pub target: Target,
    pub roles: Roles,
}

/// A job without its rows.
#[derive(Clone)]
pub(crate) struct Plan {
    pub recipe: Recipe,
    pub params: Params,
    /// The recipe's metrics, with the user's names for them.
    pub metrics: Vec<(String, Metric)>,
    pub start: Option<Model>,
    pub reading: Reading,
    /// Why the objective was chosen, if the recipe named none.
    pub reason: Option<crate::ObjectiveReason>,
    pub warnings: Vec<Warning>,
    pub made: Instant,
}

impl Plan {
    /// A plan that has yet to be [settled](Plan::settle).
    pub fn new(recipe: &Recipe, start: Option<Model>) -> Result<Self> {
        let start = start.map(crate::recipe::resume::base).transpose()?;
        let recipe =
            start.as_ref().map_or_else(|| Ok(recipe.clone()), |it| recipe.continuing(it))?;
        let (reading, reason, warnings, metrics) = Default::default();
        let (recipe, made) = (recipe.checked()?, Instant::now());
        let params = recipe.settings.resolve()?;
        // A wrong name is refused before any row is looked at.
        recipe.settings.metrics(&params)?;
        Ok(Self { recipe, params, metrics, start, reading, reason, warnings, made })
    }

    /// Settles all that depends on the objective.
    pub fn adopt(&mut self, objective: Objective) -> Result<()> {
        let Self { recipe: Recipe { settings, metrics, .. }, warnings, .. } = self;
        if !settings.is_set("objective") {
            check_unnamed(settings, objective)?;
        }
        self.params = settings.resolve_for(objective)?;
        self.metrics = match metrics.is_empty() {
            true => settings.metrics(&self.params)?,
            false => metrics.iter().map(|metric| (metric.to_string(), metric.clone())).collect(),
        };
        *metrics = self.metrics.iter().map(|(_, metric)| metric.clone()).collect();

        warnings.retain(|it| !matches!(it, Warning::Unused { .. } | Warning::NoBagging));
        let unused = settings.unused(objective, metrics).into_iter();
        warnings
            .extend(unused.map(|(parameter, objective)| Warning::Unused { parameter, objective }));
        warnings.extend(settings.lacks_bagging_freq().then_some(Warning::NoBagging));
        Ok(())
    }

    pub fn look(&self, fold_by: Option<String>) -> Look {
        Look::new(&self.recipe, &self.params, fold_by, self.start.is_some())
    }

    /// Takes in what the look found. `levels` counts the categories of all rows, and `table` holds
    /// those if they are in one.
    pub fn settle(
        &mut self,
        Sight { file, target, group, roles, labels, census }: Sight,
        table: Option<&Table>,
        levels: impl FnOnce(Census) -> Result<Levels>,
    ) -> Result<()> {
        (self.recipe.target, self.recipe.group) = (target, group);
        let mut objective = self.params.objective;
        if !self.recipe.settings.is_set("objective") {
            let (chosen, why) = labels.choose_objective(&self.recipe, &roles)?;
            (objective, self.reason) = (chosen, Some(why));
        }
        check_objective(objective, &roles)?;
        self.adopt(objective)?;
        self.start.iter().try_for_each(|model| self.check_continuation(model))?;
        let Self { recipe, warnings, .. } = self;
        if let Some(model) = &self.start {
            let target = Target::new(recipe.target.clone(), model.target().kind.clone());
            self.reading = Reading { schema: model.schema().clone(), target, roles };
            return Ok(());
        }

        let target = as_settings_say(labels.target(recipe, objective, table)?, &recipe.settings)?;
        census.iter().try_for_each(|census| require_features(census.width()))?;
        let number = |name| Field::new(name, Kind::Number);
        let (mut schema, remarks) = match census {
            Some(census) => census.without_levels().map_or_else(|| levels(census), Ok)?.schema(),
            None => (Schema::new(recipe.features.iter().map(number).collect()), Default::default()),
        };
        warnings.extend(Warning::in_file(&file, remarks));
        ensure(!schema.fields.is_empty(), format_args!("{file}: no column is left to learn from"))?;
        schema.absent = if recipe.absent_is_missing { Absent::Missing } else { Absent::Zero };
        self.reading = Reading { schema, target, roles };
        Ok(())
    }
}

/// Refuses a parameter that shows the user to have forgotten to name its objective.
pub(crate) fn check_unnamed(settings: &Settings, chosen: Objective) -> Result<()> {
    // Between classifiers, the number of classes decides.
    let is_forgotten = |(_, user): &(_, Objective)| !user.task().has_classes();
    let Some((name, user)) = settings.unused(chosen, &[]).into_iter().find(is_forgotten) else {
        return Ok(());
    };
    ensure(
        false,
        format_args!(
            "{name} is for the objective {user}, but without a name the objective is {chosen}; \
             pass --objective {user}, or leave {name} out"
        ),
    )
}

/// The target with the classes that `num_class` asks for, so that a label is its prediction's column.
fn as_settings_say(mut target: Target, settings: &Settings) -> Result<Target> {
    ensure(
        !settings.refuses_fractions() || target.kind != Kind::Number || target.columns.len() > 1,
        "the labels are fractions, and LightGBM's binary would take any above 0 for 1; \
         to fit them as probabilities, pass --objective logistic",
    )?;
    let (Some(count), Kind::Category(classes)) = (settings.classes(), &mut target.kind) else {
        return Ok(target);
    };
    if let Categories::Integer(labels) = classes
        && labels.iter().all(|label| (0..count as i64).contains(label))
    {
        *labels = (0..count as i64).collect();
    }
    ensure(
        classes.len() == count,
        format_args!(
            "num_class is {count}, but the target has {} classes, which are not all numbers from 0 \
             to {}; correct it, or leave it out",
            classes.len(),
            count - 1
        ),
    )?;
    Ok(target)
}

fn check_objective(objective: Objective, roles: &Roles) -> Result<()> {
    let offsets = objective.description().offsets;
    let with_exposure =
        Objective::ALL.iter().filter(|it| it.description().offsets == Offsets::Exposure);
    let with_exposure: Vec<_> = with_exposure.map(|it| it.name()).collect();
    ensure(
        roles.exposure.is_none() || offsets == Offsets::Exposure,
        format_args!("--exposure needs one of {}, not {objective}", with_exposure.join(", ")),
    )?;
    ensure(
        roles.offset.is_none() || offsets != Offsets::Refused,
        format_args!(
            "--offset would add the same to every output of {objective}, which is of no use"
        ),
    )?;
    let lacks_groups = roles.group.is_none() && objective.task() == Task::Ranking;
    ensure(!lacks_groups, format_args!("{objective} needs --group"))
}
