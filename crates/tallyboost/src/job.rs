//! A recipe applied to a table: everything that is settled before the first tree.

use std::collections::HashSet;
use std::sync::Arc;

use gbm::{Dataset, Loss, Measure, Model, Objective, Params, Roles, Target, Trainer};
use ghist::{Absent, Field, Kind, Schema};
use tables::{Columns, Format, InferOptions, Table};

use crate::error::{ensure, file_name};
use crate::rows::{Rows, has_column, without_weightless};
use crate::split::Units;
use crate::target::{Labels, similar_classes};
use crate::{Folds, Recipe, Result, Warning};

/// The parameters that only one objective reads.
const SPECIFIC: [(&str, Objective); 5] = [
    ("quantiles", Objective::Quantile),
    ("huber_delta", Objective::Huber),
    ("tweedie_variance_power", Objective::Tweedie),
    ("softmax_damping", Objective::Softmax),
    ("lambdamart_truncation", Objective::LambdaMart),
];

/// Rows that are checked and encoded, with the objective and the column types chosen. It is ready to
/// [train](Job::train) or to [cross-validate](Job::cross_validate).
pub struct Job {
    pub(crate) recipe: Recipe,
    pub(crate) params: Params,
    pub(crate) rows: Rows,
    pub(crate) validation: Vec<(String, Rows)>,
    pub(crate) start: Option<Model>,
    /// The folds to use, and each table row's value in the column that they go by.
    pub(crate) folds: (Folds, Vec<f64>),
    schema: Schema,
    target: Target,
    roles: Roles,
    reason: Option<String>,
    warnings: Vec<Warning>,
    loss: Option<Arc<dyn Loss>>,
    measures: Vec<Arc<dyn Measure>>,
}

impl Job {
    /// Applies a recipe. The table's text is freed, unless it has clones.
    ///
    /// # Errors
    /// If the recipe does not fit the table, or a value does not fit its column's type or job.
    pub fn new(table: Table, recipe: &Recipe) -> Result<Self> {
        Self::prepare(table, recipe, None, Folds::default())
    }

    /// As [`Job::new`], to go on from `model`, whose columns, categories and classes stay. Its rounds
    /// count towards `rounds`. With the same rows and [`Recipe::of`] the model, the result equals a run
    /// that was never interrupted.
    ///
    /// # Errors
    /// As [`Job::new`], and if the model has more rounds than the recipe asks for.
    pub fn continuing(table: Table, recipe: &Recipe, mut model: Model) -> Result<Self> {
        // Rounds that early stopping kept but does not use are no base for more.
        model.truncate(model.default_rounds().unwrap_or(usize::MAX));
        Self::prepare(table, recipe, Some(model), Folds::default())
    }

    /// As [`Job::new`], to cross-validate with other folds than the default.
    ///
    /// # Errors
    /// As [`Job::new`], and if a row has no value in the column that the folds go by.
    pub fn with_folds(table: Table, recipe: &Recipe, folds: Folds) -> Result<Self> {
        Self::prepare(table, recipe, None, folds)
    }

    fn prepare(table: Table, recipe: &Recipe, start: Option<Model>, folds: Folds) -> Result<Self> {
        recipe.check()?;
        let (mut recipe, mut params) = (recipe.clone(), recipe.settings.resolve()?);
        let has_objective = recipe.settings.is_set("objective");
        if table.format() == Some(Format::Libsvm) {
            if recipe.target.is_empty() {
                recipe.target.push(Table::LABEL.into());
            }
            let may_rank = !has_objective || params.objective == Objective::LambdaMart;
            if may_rank && has_column(&table, Table::QID) {
                recipe.group.get_or_insert(Table::QID.into());
            }
        }
        ensure(!recipe.target.is_empty(), "name the column to predict with --target")?;
        let roles = roles(&table, &recipe)?;
        let mut warnings = Warning::about(&table, table.warnings().clone());
        let table = without_weightless(table, roles.weight.as_deref())?;

        let (labels, mut reason) = (Labels::of(&table, &recipe)?, None);
        if !has_objective {
            let (objective, why) = labels.choose_objective(&roles)?;
            (params.objective, reason) = (objective, Some(why));
        }
        check_objective(params.objective, &roles)?;
        let unused = SPECIFIC
            .into_iter()
            .filter(|&(name, user)| recipe.settings.is_set(name) && user != params.objective);
        warnings
            .extend(unused.map(|(parameter, objective)| Warning::Unused { parameter, objective }));

        let (schema, target) = match &start {
            Some(model) => {
                check_continuation(model, &recipe, params.rounds, &mut warnings)?;
                (
                    model.schema().clone(),
                    Target::new(recipe.target.clone(), model.target().kind.clone()),
                )
            }
            None => {
                let target = labels.target(params.objective)?;
                warnings.extend(Warning::about(&table, similar_classes(&target)));
                (schema(&table, &recipe, &folds, &mut warnings)?, target)
            }
        };
        let rows = Rows::read(&table, (&schema, &target, &roles), &mut warnings)?;
        let keys = folds.keys(&table)?;
        let measures = recipe.metrics.iter().map(|metric| Arc::new(metric.clone()) as _).collect();
        let mut job = Self {
            recipe,
            params,
            rows,
            validation: Vec::new(),
            start,
            folds: (folds, keys),
            schema,
            target,
            roles,
            reason,
            warnings,
            loss: None,
            measures,
        };
        job.hold_out(&table)?;
        Ok(job)
    }

    fn hold_out(&mut self, table: &Table) -> Result<()> {
        let Some(share) = self.recipe.holdout else { return Ok(()) };
        let split = self.units(self.rows.groups.as_deref()).holdout(share);
        ensure(
            !split.validation.is_empty(),
            format_args!(
                "--holdout {share} sets none of the {} rows aside; raise it",
                self.rows.len()
            ),
        )?;
        // A category that only held-out rows have is unknown, as it would be in a validation file.
        let seen = self.rows.select(&split.training).seen_categories(&self.schema)?;
        if self.start.is_none() && seen != self.schema {
            self.schema = seen;
            self.rows =
                Rows::read(table, (&self.schema, &self.target, &self.roles), &mut Vec::new())?;
        }
        self.validation.push(("holdout".into(), self.rows.select(&split.validation)));
        self.rows = self.rows.select(&split.training);
        Ok(())
    }

    /// Scores a table after every round. Early stopping follows the last one.
    ///
    /// # Errors
    /// If it lacks a column of the training table, or a value does not fit its column's type or job.
    pub fn validate_on(&mut self, table: Table) -> Result<()> {
        self.warnings.extend(Warning::about(&table, table.warnings().clone()));
        let table = without_weightless(table, self.roles.weight.as_deref())?;
        let rows =
            Rows::read(&table, (&self.schema, &self.target, &self.roles), &mut self.warnings)?;
        self.validation.push((file_name(&table), rows));
        Ok(())
    }

    /// The columns that [`Job::validate_on`] looks at.
    pub fn columns_to_read(&self) -> Columns {
        let features = self.schema.fields.iter().map(|field| &field.name);
        Columns::Only(features.chain(self.recipe.roles()).cloned().collect())
    }

    /// Minimises your own loss. The objective then only says whether the labels are classes.
    pub fn set_loss(&mut self, loss: Arc<dyn Loss>) {
        self.loss = Some(loss);
    }

    /// Scores validation sets by your own metric too, after those of the recipe.
    pub fn add_measure(&mut self, measure: Arc<dyn Measure>) {
        self.measures.push(measure);
    }

    /// The resolved parameters, with the objective.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// Why the objective was chosen, if the recipe named none.
    pub fn objective_reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The features and their types.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The target columns and their classes.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The number of rows to train on.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Remarks on the data and the recipe.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn units(&self, groups: Option<&[u32]>) -> Units {
        let classes = self.target.kind.categories().map(|_| &self.rows.labels[..]);
        Units::new(self.rows.len(), groups, classes, self.params.seed)
    }

    pub(crate) fn bin(&self) -> Result<Dataset> {
        let dataset =
            Dataset::new(self.schema.clone(), &[self.rows.examples()?], self.params.max_bin)?;
        Ok(dataset.with_target(self.target.clone()).with_roles(self.roles.clone()))
    }

    /// A trainer for the job's binned rows, or a selection of them.
    pub(crate) fn trainer<'a>(&self, dataset: &Dataset, params: &Params) -> Result<Trainer<'a>> {
        let trainer = match &self.loss {
            Some(loss) => Trainer::with_loss(dataset, params, Arc::clone(loss)),
            None => Trainer::new(dataset, params),
        };
        trainer.map_err(|error| self.rows.explain(error))
    }

    /// Makes a trainer score some rows after every round.
    pub(crate) fn watch<'a>(
        &self,
        trainer: &mut Trainer<'a>,
        name: &str,
        rows: &'a Rows,
    ) -> Result<()> {
        trainer
            .validate_on(name, rows.examples()?, &self.measures)
            .map_err(|error| rows.explain(error))
    }

    /// Whether the metric that early stopping follows is better when higher.
    pub(crate) fn higher_is_better(&self, trainer: &Trainer<'_>) -> bool {
        self.measures
            .first()
            .map_or(trainer.metric().higher_is_better(), |first| first.higher_is_better())
    }
}

/// The columns with a special job, as the table spells them.
fn roles(table: &Table, recipe: &Recipe) -> Result<Roles> {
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

fn schema(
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
