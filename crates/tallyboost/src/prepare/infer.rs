//! The first look at the rows, whose findings merge from table to table.

use std::collections::HashSet;

use gbm::{Params, Roles, Task};
use serde::{Deserialize, Serialize};
use tables::{Census, Format, InferOptions, Table};

use crate::error::{ensure, file_name};
use crate::input::rows::has_column;
use crate::prepare::target::Labels;
use crate::{Recipe, Result};

/// What to look for in each table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Look {
    #[serde(with = "ColumnsOf")]
    recipe: Recipe,
    fold_by: Option<String>,
    may_rank: bool,
    may_classify: bool,
    chooses_features: bool,
}

/// The part of a recipe that names columns.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Recipe")]
struct ColumnsOf {
    target: Vec<String>,
    weight: Option<String>,
    offset: Option<String>,
    exposure: Option<String>,
    group: Option<String>,
    features: Vec<String>,
    drop: Vec<String>,
    categorical: Vec<String>,
    numeric: Vec<String>,
    #[serde(skip)]
    absent_is_missing: bool,
    #[serde(skip)]
    holdout: Option<f64>,
    #[serde(skip)]
    calibrate: Option<f64>,
    #[serde(skip)]
    time_limit: Option<std::time::Duration>,
    #[serde(skip)]
    metrics: Vec<gbm::Metric>,
    #[serde(skip)]
    settings: gbm::Settings,
    #[serde(skip)]
    metadata: std::collections::BTreeMap<String, String>,
    #[serde(skip)]
    adds_rounds: bool,
    #[serde(skip)]
    new_rows: bool,
    #[serde(skip)]
    inherited: Option<crate::recipe::resume::Inherited>,
    #[serde(skip)]
    rows_aside: Vec<u64>,
}

/// What a [`Look`] found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sight {
    pub file: String,
    /// The recipe's columns, with those that a libsvm file implies.
    pub target: Vec<String>,
    pub group: Option<String>,
    pub roles: Roles,
    pub labels: Labels,
    /// It is `None` if a model or the recipe has settled the features.
    pub census: Option<Census>,
}

impl Look {
    pub fn new(recipe: &Recipe, params: &Params, fold_by: Option<String>, continues: bool) -> Self {
        let task = recipe.settings.is_set("objective").then(|| params.objective.task());
        Self {
            recipe: recipe.clone(),
            may_rank: task.is_none_or(|task| task == Task::Ranking),
            may_classify: task.is_none_or(Task::has_classes),
            chooses_features: !continues,
            fold_by,
        }
    }

    /// The column of weights, whose zeros must be left out before anything is looked at.
    pub fn weight(&self) -> Option<&str> {
        self.recipe.weight.as_deref()
    }

    pub fn at(&self, table: &Table) -> Result<Sight> {
        let (mut recipe, is_libsvm) = (self.recipe.clone(), table.format() == Some(Format::Libsvm));
        if is_libsvm && recipe.target.is_empty() {
            recipe.target.push(Table::LABEL.into());
        }
        if is_libsvm && self.may_rank && has_column(table, Table::QID) {
            recipe.group.get_or_insert(Table::QID.into());
        }
        if is_libsvm && has_column(table, Table::WEIGHT) {
            recipe.weight.get_or_insert(Table::WEIGHT.into());
        }
        ensure(!recipe.target.is_empty(), "name the column to predict with --target")?;
        let (roles, labels) =
            (roles(table, &recipe)?, Labels::of(table, &recipe, self.may_classify)?);
        let census = match self.chooses_features {
            false => None,
            true if is_libsvm && !recipe.features.is_empty() => {
                ensure(
                    recipe.drop.is_empty()
                        && recipe.categorical.iter().all(|name| recipe.target.contains(name)),
                    "the features of a libsvm file cannot be dropped or made categorical",
                )?;
                None
            }
            true => Some(Census::of(table, &self.infer_options(table, &recipe)?)?),
        };
        let Recipe { target, group, .. } = recipe;
        Ok(Sight { file: file_name(table), target, group, roles, labels, census })
    }

    fn infer_options(&self, table: &Table, recipe: &Recipe) -> Result<InferOptions> {
        // One spelling per column, since a table refuses two for the same.
        let spelled = |name: &String| Ok(table.column(name)?.name().to_owned());
        let named = recipe.roles().chain(&recipe.drop).chain(&self.fold_by);
        let mut exclude: Vec<_> = named.map(spelled).collect::<Result<_>>()?;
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
        let mut options = InferOptions::default();
        (options.categorical, options.numeric) =
            (recipe.categorical.clone(), recipe.numeric.clone());
        options.exclude = exclude;
        Ok(options)
    }
}

impl Sight {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        ensure(
            self.roles == other.roles && self.labels.names().eq(other.labels.names()),
            format_args!(
                "{} and {} differ in the names of their target, weight, offset or group",
                self.file, other.file
            ),
        )?;
        self.labels.merge(other.labels);
        let Some((ours, theirs)) = self.census.as_mut().zip(other.census) else { return Ok(()) };
        ours.merge(theirs).or_else(|error| {
            ensure(false, format_args!("{error}; compare {} with {}", self.file, other.file))
        })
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
