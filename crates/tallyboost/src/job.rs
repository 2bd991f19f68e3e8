//! A recipe applied to a table: everything that is settled before the first tree.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gbm::{Dataset, Loss, Measure, Model, Objective, Params, Roles, Target, Trainer};
use ghist::Schema;
use tables::{Columns, Format, Table};

use crate::error::{ensure, file_name};
use crate::rows::{Rows, has_column, without_weightless};
use crate::settle::{check_continuation, check_objective, measures, roles, schema, unused};
use crate::split::Units;
use crate::target::{Labels, similar_classes};
use crate::{Folds, Recipe, Result, Search, Warning, calibrate};

/// Rows that are checked and encoded, with the objective and the column types chosen. It is ready to
/// [train](Job::train) or to [cross-validate](Job::cross_validate).
#[derive(Clone)]
pub struct Job {
    pub(crate) recipe: Recipe,
    pub(crate) params: Params,
    pub(crate) rows: Arc<Rows>,
    pub(crate) validation: Vec<(String, Rows)>,
    pub(crate) calibration: Option<Rows>,
    pub(crate) start: Option<Model>,
    /// The folds to use, and each table row's value in the column that they go by.
    pub(crate) folds: (Folds, Vec<f64>),
    /// The binned rows, if the jobs of a [`Dataset`](crate::Dataset) share them.
    pub(crate) bins: Option<Arc<OnceLock<Dataset>>>,
    pub(crate) evaluates: bool,
    pub(crate) search: Option<Search>,
    pub(crate) loss: Option<Arc<dyn Loss>>,
    made: Instant,
    schema: Schema,
    target: Target,
    roles: Roles,
    reason: Option<String>,
    warnings: Vec<Warning>,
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
        let made = Instant::now();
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
        warnings.extend(unused(&recipe, params.objective));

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
        let measures = measures(&recipe);
        let mut job = Self {
            recipe,
            params,
            rows: Arc::new(rows),
            validation: Vec::new(),
            start,
            folds: (folds, keys),
            bins: None,
            evaluates: true,
            search: None,
            calibration: None,
            made,
            schema,
            target,
            roles,
            reason,
            warnings,
            loss: None,
            measures,
        };
        job.set_aside(&table)?;
        Ok(job)
    }

    /// The same rows under a recipe that would read and bin them in the same way.
    pub(crate) fn retuned(&self, recipe: &Recipe, folds: Folds) -> Result<Self> {
        recipe.check()?;
        folds.check()?;
        let mut job = Self { made: Instant::now(), ..self.clone() };
        job.params = recipe.settings.resolve()?;
        job.params.objective = self.params.objective;
        job.warnings.retain(|warning| !matches!(warning, Warning::Unused { .. }));
        job.warnings.extend(unused(recipe, job.params.objective));
        (job.measures, job.folds.0) = (measures(recipe), folds);
        let (target, group) = (job.recipe.target, job.recipe.group);
        job.recipe = Recipe { target, group, ..recipe.clone() };
        Ok(job)
    }

    /// Takes the rows to calibrate on, and then of the rest those to validate on.
    fn set_aside(&mut self, table: &Table) -> Result<()> {
        if self.recipe.calibrate.is_some() {
            calibrate::check(self.params.objective, &self.target)?;
        }
        let (mut kept, mut aside) = (None::<Vec<u32>>, [None, None]);
        let shares = [("calibrate", self.recipe.calibrate), ("holdout", self.recipe.holdout)];
        for ((flag, share), aside) in shares.into_iter().zip(&mut aside) {
            let Some(share) = share else { continue };
            let selection = kept.as_ref().map(|kept| self.rows.select(kept));
            let rows = selection.as_ref().unwrap_or(&self.rows);
            let mut split = self.units(rows, rows.groups.as_deref()).holdout(share);
            ensure(
                !split.validation.is_empty(),
                format_args!(
                    "--{flag} {share} sets none of the {} rows aside; raise it",
                    rows.len()
                ),
            )?;
            if let Some(kept) = &kept {
                let all = split.training.iter_mut().chain(&mut split.validation);
                all.for_each(|row| *row = kept[*row as usize]);
            }
            (kept, *aside) = (Some(split.training), Some(split.validation));
        }
        let Some(kept) = kept else { return Ok(()) };
        // A category that only rows set aside have is unknown, as it would be in a validation file.
        let seen = self.rows.select(&kept).seen_categories(&self.schema)?;
        if self.start.is_none() && seen != self.schema {
            self.schema = seen;
            let columns = (&self.schema, &self.target, &self.roles);
            self.rows = Arc::new(Rows::read(table, columns, &mut Vec::new())?);
        }
        let [calibration, holdout] = aside.map(|rows| rows.map(|rows| self.rows.select(&rows)));
        self.calibration = calibration;
        self.validation.extend(holdout.map(|rows| ("holdout".into(), rows)));
        self.rows = Arc::new(self.rows.select(&kept));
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

    /// Leaves [`Trained::evaluations`](crate::Trained::evaluations) empty, which saves passes over the rows.
    pub fn skip_evaluations(&mut self) {
        self.evaluates = false;
    }

    /// Whether another job of the same [`Dataset`](crate::Dataset) has binned the rows.
    pub fn is_binned(&self) -> bool {
        self.bins.as_ref().is_some_and(|bins| bins.get().is_some())
    }

    /// The resolved parameters, with the objective, and after [`Job::tune`] with what that chose.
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

    pub(crate) fn units(&self, rows: &Rows, groups: Option<&[u32]>) -> Units {
        let classes = self.target.kind.categories().map(|_| &rows.labels[..]);
        Units::new(rows.len(), groups, classes, self.params.seed)
    }

    pub(crate) fn bin(&self) -> Result<Dataset> {
        if let Some(dataset) = self.bins.as_ref().and_then(|bins| bins.get()) {
            return Ok(dataset.clone());
        }
        let dataset =
            Dataset::new(self.schema.clone(), &[self.rows.examples()?], self.params.max_bin)?;
        let dataset = dataset.with_target(self.target.clone()).with_roles(self.roles.clone());
        Ok(match &self.bins {
            Some(bins) => bins.get_or_init(|| dataset).clone(),
            None => dataset,
        })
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

    /// The name and size of the set that early stopping follows.
    pub(crate) fn last_validation(&self) -> Option<(&str, usize)> {
        self.validation.last().map(|(name, rows)| (name.as_str(), rows.len()))
    }

    /// Makes a trainer score that set, if there is one, by its loss's own metric.
    pub(crate) fn judge<'a>(&'a self, trainer: &mut Trainer<'a>) -> Result<()> {
        let Some((name, rows)) = self.validation.last() else { return Ok(()) };
        trainer.validate_on(name, rows.examples()?, &[]).map_err(|error| rows.explain(error))
    }

    pub(crate) fn runs_side_by_side(&self) -> bool {
        true
    }

    pub(crate) fn check_early_stopping(&self) -> Result<()> {
        ensure(
            self.params.early_stopping_rounds == 0 || self.last_validation().is_some(),
            "early stopping needs --valid or --holdout",
        )
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.recipe.time_limit.map(|limit| limit.saturating_sub(self.made.elapsed()))
    }

    /// Whether the metric that early stopping follows is better when higher.
    pub(crate) fn higher_is_better(&self, trainer: &Trainer<'_>) -> bool {
        self.measures
            .first()
            .map_or(trainer.metric().higher_is_better(), |first| first.higher_is_better())
    }
}
