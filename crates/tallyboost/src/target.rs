//! Decides what the target columns are: the objective that suits them, and their classes.

use std::collections::HashMap;

use gbm::{Objective, Roles, Target};
use ghist::{Categories, Kind};
use tables::{Column, Content, Facts, Table};

use crate::error::ensure;
use crate::recipe::same_name;
use crate::{Recipe, Result};

/// Whole numbers with at most this many values, such as digits or grades, are taken for classes.
const FEW_VALUES: usize = 10;
/// Up to this many, the user is told how to make them classes.
const PERHAPS_CLASSES: usize = 200;
/// Fewer different values than this are never taken for IDs.
const FEWEST_IDS: usize = 50;

/// The target columns of a table, and what they hold.
pub(crate) struct Labels<'t> {
    columns: Vec<&'t Column>,
    rows: usize,
    recipe: &'t Recipe,
}

impl<'t> Labels<'t> {
    pub fn of(table: &'t Table, recipe: &'t Recipe) -> Result<Self> {
        let columns = recipe.target.iter().map(|name| table.column(name));
        let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
        for column in &columns {
            let jobs = recipe
                .roles()
                .filter(|name| table.column(name).is_ok_and(|c| c.name() == column.name()));
            ensure(
                jobs.count() == 1,
                format_args!("the target {:?} cannot have a second job", column.name()),
            )?;
        }
        Ok(Self { columns, rows: table.rows(), recipe })
    }

    /// The objective for a recipe that names none, with the reason.
    pub fn choose_objective(&self, roles: &Roles) -> Result<(Objective, String)> {
        use Objective::{LambdaMart, Logistic, Poisson, Quantile, Softmax, Squared};
        let Facts { content, whole, distinct, .. } = self.columns[0].facts()?;
        let may_be_classes = whole && !self.is_listed(&self.recipe.numeric);
        let classifier = if distinct <= 2 { Logistic } else { Softmax };
        Ok(if roles.exposure.is_some() {
            (Poisson, "there is an exposure".into())
        } else if roles.group.is_some() {
            (LambdaMart, "the rows are grouped into queries".into())
        } else if self.recipe.settings.is_set("quantiles") {
            (Quantile, "quantiles are set".into())
        } else if self.columns.len() > 1 {
            match self.are_all_flags()? {
                true => (Logistic, "every target is true or false".into()),
                false => (Squared, "the targets are numbers".into()),
            }
        } else if (matches!(content, Content::Text | Content::Boolean)
            && !self.is_listed(&self.recipe.numeric))
            || self.is_listed(&self.recipe.categorical)
            || (may_be_classes && distinct == 2)
        {
            (classifier, format!("the target has {distinct} classes"))
        } else if may_be_classes && (3..=FEW_VALUES.min(self.rows / 2)).contains(&distinct) {
            let advice = "if they are amounts or counts, pass --objective squared or poisson";
            (Softmax, format!("the target has only {distinct} different whole numbers; {advice}"))
        } else if may_be_classes && (3..=PERHAPS_CLASSES.min(self.rows / 2)).contains(&distinct) {
            let advice = "if they are classes, pass --objective softmax";
            (Squared, format!("the target has {distinct} different whole numbers; {advice}"))
        } else if may_be_classes && self.counts_the_rows(distinct)? {
            return Err(self.refuse(
                "it numbers the rows, like an ID; choose another target, or pass --objective squared",
            ));
        } else {
            (Squared, "the target is a number".into())
        })
    }

    /// What a model with this objective predicts.
    pub fn target(&self, objective: Objective) -> Result<Target> {
        // Counting the values takes a sort, which only a classifier has use for.
        let (content, whole, distinct) = match objective {
            Objective::Logistic | Objective::Softmax => {
                self.columns[0].facts().map(|all| (all.content, all.whole, all.distinct))?
            }
            _ => (self.columns[0].content()?, false, 0),
        };
        let are_fractions =
            content == Content::Number && !whole && !self.is_listed(&self.recipe.categorical);
        let are_classes = self.columns.len() == 1
            && (objective == Objective::Softmax
                || (objective == Objective::Logistic && !are_fractions));
        let names = self.columns.iter().map(|column| column.name().to_owned()).collect();
        if !are_classes {
            if content == Content::Text && !self.is_listed(&self.recipe.numeric) {
                return Err(self.refuse(format!(
                    "the values are text, but {objective} needs numbers here; one target of classes \
                     takes logistic or softmax, and --numeric reads codes like 007 as numbers"
                )));
            }
            return Ok(Target::new(names, Kind::Number));
        }
        if distinct >= FEWEST_IDS && distinct > self.rows / 2 {
            let rows = self.rows;
            return Err(self.refuse(format!(
                "{distinct} different values in {rows} rows look like IDs, not classes; \
                 choose another target, or remove any units if they are amounts"
            )));
        }
        let classes = self.columns[0].classes()?;
        let label = |code| classes.labels.label(code).unwrap_or_default();
        if classes.labels.len() < 2 {
            return Err(self.refuse(format!(
                "every row has the class {:?}, but a classifier needs two",
                label(0)
            )));
        }
        let third = classes.codes.iter().position(|&code| code > 1);
        if let Some(row) = third.filter(|_| objective == Objective::Logistic) {
            let message = format!(
                "{:?} is a third class beside {:?} and {:?}, but logistic takes two; \
                 correct it, or pass --objective softmax",
                label(classes.codes[row] as usize),
                label(0),
                label(1)
            );
            return Err(self.columns[0].locate(row).error(message).into());
        }
        Ok(Target::new(names, Kind::Category(classes.labels)))
    }

    fn is_listed(&self, names: &[String]) -> bool {
        names.iter().any(|name| same_name(name, self.columns[0].name()))
    }

    fn are_all_flags(&self) -> Result<bool> {
        for column in &self.columns {
            if column.numbers()?.0.iter().any(|&value| value != 0.0 && value != 1.0) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the whole numbers of the first column are consecutive, with one row each.
    fn counts_the_rows(&self, distinct: usize) -> Result<bool> {
        if self.rows < FEWEST_IDS || distinct < self.rows {
            return Ok(false);
        }
        let (values, _) = self.columns[0].numbers()?;
        let extreme = |pick| values.iter().copied().fold(values[0], pick);
        Ok(extreme(f64::max as fn(f64, f64) -> f64) - extreme(f64::min) == (self.rows - 1) as f64)
    }

    fn refuse(&self, message: impl Into<String>) -> crate::Error {
        let mut location = self.columns[0].locate(0);
        location.position = None;
        location.error(message).into()
    }
}

/// A remark on two classes that differ only in letter case, which is more often a slip than meant.
pub(crate) fn similar_classes(target: &Target) -> Option<tables::Warning> {
    let Some(Categories::Text(labels)) = target.kind.categories() else { return None };
    let mut seen = HashMap::new();
    labels.iter().find_map(|second| {
        let first = seen.insert(second.to_lowercase(), second)?.clone();
        let column = target.columns[0].clone();
        Some(tables::Warning::SimilarCategories { column, first, second: second.clone() })
    })
}
