//! What a recipe means for some rows: the objective, the target and the schema, and whether they fit.

use std::collections::HashSet;
use std::time::Instant;

use gbm::{Model, Objective, Params, Roles, Target};
use ghist::{Absent, Field, Kind, Schema};
use serde::{Deserialize, Serialize};
use tables::{Census, Levels, Table};

use crate::error::ensure;
use crate::sight::{Look, Sight};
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
    pub start: Option<Model>,
    pub reading: Reading,
    /// Why the objective was chosen, if the recipe named none.
    pub reason: Option<String>,
    pub warnings: Vec<Warning>,
    pub made: Instant,
}

impl Plan {
    /// A plan that has yet to be [settled](Plan::settle).
    pub fn new(recipe: &Recipe, mut start: Option<Model>) -> Result<Self> {
        recipe.check()?;
        // Rounds that early stopping kept but does not use are no base for more.
        start
            .iter_mut()
            .for_each(|model| model.truncate(model.default_rounds().unwrap_or(usize::MAX)));
        let (reading, reason, warnings) = Default::default();
        let (recipe, params, made) = (recipe.clone(), recipe.settings.resolve()?, Instant::now());
        Ok(Self { recipe, params, start, reading, reason, warnings, made })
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
        let Self { recipe, params, warnings, .. } = self;
        (recipe.target, recipe.group) = (target, group);
        if !recipe.settings.is_set("objective") {
            let (objective, why) = labels.choose_objective(recipe, &roles)?;
            (params.objective, self.reason) = (objective, Some(why));
        }
        check_objective(params.objective, &roles)?;
        warnings.extend(unused(recipe, params.objective));
        if let Some(model) = &self.start {
            check_continuation(model, recipe, params, warnings)?;
            let target = Target::new(recipe.target.clone(), model.target().kind.clone());
            self.reading = Reading { schema: model.schema().clone(), target, roles };
            return Ok(());
        }

        let target = labels.target(recipe, params.objective, table)?;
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

/// The parameters that only one objective reads.
const SPECIFIC: [(&str, Objective); 5] = [
    ("quantiles", Objective::Quantile),
    ("huber_delta", Objective::Huber),
    ("tweedie_variance_power", Objective::Tweedie),
    ("softmax_damping", Objective::Softmax),
    ("lambdamart_truncation", Objective::LambdaMart),
];

pub(crate) fn unused(recipe: &Recipe, chosen: Objective) -> impl Iterator<Item = Warning> {
    let unused =
        move |&(name, user): &(&str, Objective)| recipe.settings.is_set(name) && user != chosen;
    let warning = |(parameter, objective)| Warning::Unused { parameter, objective };
    SPECIFIC.into_iter().filter(unused).map(warning)
}

fn check_objective(objective: Objective, roles: &Roles) -> Result<()> {
    use Objective::{Gamma, LambdaMart, Poisson, Softmax, Tweedie};
    ensure(
        roles.exposure.is_none() || matches!(objective, Poisson | Gamma | Tweedie),
        format_args!("--exposure needs poisson, gamma or tweedie, not {objective}"),
    )?;
    ensure(
        roles.offset.is_none() || objective != Softmax,
        "--offset would add the same to every class of softmax, which changes nothing",
    )?;
    ensure(roles.group.is_some() || objective != LambdaMart, "lambdamart needs --group")
}

fn check_continuation(
    model: &Model,
    recipe: &Recipe,
    params: &Params,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let (own, has, rounds) = (Recipe::of(model)?, model.rounds(), params.rounds);
    let within = |asked: &[String], own: &[String]| {
        let own: HashSet<_> = own.iter().chain(&recipe.target).collect();
        asked.iter().all(|name| own.contains(name))
    };
    ensure(
        within(&recipe.categorical, &own.categorical)
            && within(&recipe.numeric, &own.numeric)
            && !recipe.drop.iter().any(|name| own.features.contains(name))
            && (own.absent_is_missing || !recipe.absent_is_missing),
        "a model that is continued keeps its features and their types",
    )?;
    ensure(
        has <= rounds,
        format_args!(
            "the model already has {has} rounds, and --rounds counts those, so it cannot be {rounds}"
        ),
    )?;
    warnings.extend((has == rounds).then_some(Warning::NothingToAdd { rounds }));
    let aside = (recipe.calibrate, recipe.holdout, params.seed);
    let is_other = aside != (own.calibrate, own.holdout, own.settings.resolve()?.seed);
    warnings.extend((is_other && aside.0.or(aside.1).is_some()).then_some(Warning::SeenRows));
    Ok(())
}
