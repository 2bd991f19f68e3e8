//! What a recipe means for a table: its roles and schema, and whether the two fit.

use std::collections::HashSet;
use std::sync::Arc;

use gbm::{Measure, Model, Objective, Roles};
use ghist::{Absent, Field, Kind, Schema};
use tables::{Format, InferOptions, Table};

use crate::error::{ensure, file_name};
use crate::{Folds, Recipe, Result, Warning};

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

pub(crate) fn measures(recipe: &Recipe) -> Vec<Arc<dyn Measure>> {
    recipe.metrics.iter().map(|metric| Arc::new(metric.clone()) as _).collect()
}

/// The columns with a special job, as the table spells them.
pub(crate) fn roles(table: &Table, recipe: &Recipe) -> Result<Roles> {
    let find = |name: &Option<String>| {
        name.as_ref()
            .map(|name| table.column(name).map(|column| column.name().to_owned()))
            .transpose()
    };
    let mut roles = Roles::default();
    roles.weight = find(&recipe.weight)?;
    roles.offset = find(&recipe.offset)?;
    roles.exposure = find(&recipe.exposure)?;
    roles.group = find(&recipe.group)?;
    Ok(roles)
}

pub(crate) fn check_objective(objective: Objective, roles: &Roles) -> Result<()> {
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

pub(crate) fn check_continuation(
    model: &Model,
    recipe: &Recipe,
    rounds: usize,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let (own, has) = (Recipe::of(model)?, model.rounds());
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
    Ok(())
}

pub(crate) fn schema(
    table: &Table,
    recipe: &Recipe,
    folds: &Folds,
    warnings: &mut Vec<Warning>,
) -> Result<Schema> {
    let is_libsvm = table.format() == Some(Format::Libsvm);
    let mut schema = if is_libsvm && !recipe.features.is_empty() {
        ensure(
            recipe.drop.is_empty()
                && recipe.categorical.iter().all(|name| recipe.target.contains(name)),
            "the features of a libsvm file cannot be dropped or made categorical",
        )?;
        Schema::new(recipe.features.iter().map(|name| Field::new(name, Kind::Number)).collect())
    } else {
        let mut exclude: Vec<_> =
            recipe.roles().chain(&recipe.drop).chain(&folds.group_by).cloned().collect();
        if !recipe.features.is_empty() {
            let mut unwanted: HashSet<&str> =
                table.columns().iter().map(|column| column.name()).collect();
            // Most names are exact, and finding each of the others takes a pass over the header.
            let loose: Vec<_> =
                recipe.features.iter().filter(|name| !unwanted.remove(name.as_str())).collect();
            for name in loose {
                unwanted.remove(table.column(name)?.name());
            }
            exclude.extend(unwanted.into_iter().map(String::from));
        }
        // One spelling per column, since a table refuses two for the same.
        let spelled = |name: &String| Ok(table.column(name)?.name().to_owned());
        let exclude = exclude.iter().map(spelled).collect::<Result<_>>()?;
        let (categorical, numeric) = (recipe.categorical.clone(), recipe.numeric.clone());
        let (schema, remarks) = table.infer(&InferOptions { exclude, categorical, numeric })?;
        warnings.extend(Warning::about(table, remarks));
        schema
    };
    ensure(
        !schema.fields.is_empty(),
        format_args!("{}: no column is left to learn from", file_name(table)),
    )?;
    schema.absent = if recipe.absent_is_missing { Absent::Missing } else { Absent::Zero };
    Ok(schema)
}
