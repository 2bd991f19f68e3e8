//! Decides what the target columns are: the objective that suits them, and their classes.

use gbm::{Objective, Roles, Target, Task};
use ghist::Kind;
use messages::{Message, Opt, message};
use serde::{Deserialize, Serialize};
use tables::{Content, Facts, Profile, Table};

use crate::error::ensure;
use crate::recipe::same_name;
use crate::{ColumnSpec, ObjectiveReason, Recipe, Result};

/// Whole numbers with at most this many values, such as digits or grades, are taken for classes.
const FEW_VALUES: usize = 10;
/// Up to this many, the user is told how to make them classes.
const PERHAPS_CLASSES: usize = 200;
/// Fewer different values than this are never taken for IDs.
const FEWEST_IDS: usize = 50;

/// What the target columns of some rows hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TargetProfile {
    columns: Vec<Profile>,
    rows: usize,
}

impl TargetProfile {
    /// Counting the values takes a sort, which a regression that was asked for has no use for.
    pub fn of(table: &Table, spec: &ColumnSpec, counts_values: bool) -> Result<Self> {
        let profile = |name: &String| {
            let column = table.column(name)?;
            let name = column.name();
            let roles =
                spec.roles().filter(|role| table.column(role).is_ok_and(|it| it.name() == name));
            ensure!(roles.count() == 1, Conflict, "the target {name:?} cannot have a second role");
            Ok(if counts_values { Profile::of(column) } else { Profile::of_content(column) }?)
        };
        let columns = spec.target.iter().map(profile).collect::<Result<_>>()?;
        Ok(Self { columns, rows: table.rows() })
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.columns.iter_mut().zip(other.columns).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    /// The objective for a recipe that names none, with the reason.
    pub fn choose_objective(
        &self,
        recipe: &Recipe,
        roles: &Roles,
    ) -> Result<(Objective, ObjectiveReason)> {
        use Task::{Binary, Multiclass, Ranking, Regression};
        if roles.event.is_some() {
            return Ok((Objective::for_survival(self.columns.len() > 1), ObjectiveReason::Events));
        }
        let Facts { content, whole, distinct, consecutive, has_unit, has_one_peak, .. } =
            self.columns[0].facts()?;
        let is_amount = self.is_listed(&recipe.columns.numeric) || (has_unit && distinct > 2);
        let may_be_classes = (whole || has_unit) && !is_amount;
        let classifier = if distinct <= 2 { Binary } else { Multiclass };
        let has_quantiles = recipe.settings.is_set("quantiles");
        let (task, reason) = if roles.exposure.is_some() {
            (Regression, ObjectiveReason::Exposure)
        } else if roles.group.is_some() {
            (Ranking, ObjectiveReason::Queries)
        } else if has_quantiles {
            (Regression, ObjectiveReason::Quantiles)
        } else if self.columns.len() > 1 {
            match self.are_all_flags()? {
                true => (Binary, ObjectiveReason::Flags),
                false => (Regression, ObjectiveReason::Numbers),
            }
        } else if (matches!(content, Content::Text | Content::Boolean)
            && !self.is_listed(&recipe.columns.numeric))
            || self.is_listed(&recipe.columns.categorical)
            || (may_be_classes && distinct == 2)
        {
            (classifier, ObjectiveReason::Classes(distinct))
        } else if may_be_classes && (3..=FEW_VALUES.min(self.rows / 2)).contains(&distinct) {
            if has_one_peak {
                return Err(self.refuse(message!(
                    "its {distinct} whole numbers could be classes, but are spread like counts or \
                     ratings; pass {} or poisson to predict a number, or softmax for each one's \
                     probability",
                    Opt::Objective.with("squared")
                )));
            }
            (Multiclass, ObjectiveReason::FewWholeNumbers(distinct))
        } else if may_be_classes && (3..=PERHAPS_CLASSES.min(self.rows / 2)).contains(&distinct) {
            (Regression, ObjectiveReason::WholeNumbers(distinct))
        } else if may_be_classes && consecutive && self.rows >= FEWEST_IDS {
            return Err(self.refuse(message!(
                "it numbers the rows, like an ID; choose another target, or pass {}",
                Opt::Objective.with("squared")
            )));
        } else {
            (Regression, ObjectiveReason::Numbers)
        };
        let objective = match task {
            Regression => Objective::for_regression(roles.exposure.is_some(), has_quantiles),
            _ => Objective::for_task(task),
        };
        Ok((objective, reason))
    }

    /// What a model with this objective predicts. With the rows' `table`, an error can name its row.
    pub fn target(
        &self,
        recipe: &Recipe,
        objective: Objective,
        table: Option<&Table>,
    ) -> Result<Target> {
        let task = objective.task();
        let (content, whole, distinct) = match task.has_classes() {
            true => self.columns[0]
                .facts()
                .map(|all| (all.content, all.whole || all.has_unit, all.distinct))?,
            false => (self.columns[0].content(), false, 0),
        };
        let are_fractions =
            content == Content::Number && !whole && !self.is_listed(&recipe.columns.categorical);
        let are_classes = self.columns.len() == 1
            && (task == Task::Multiclass || (task == Task::Binary && !are_fractions));
        let names: Vec<_> = self.names().cloned().collect();
        if !are_classes {
            if content == Content::Text && !self.is_listed(&recipe.columns.numeric) {
                return Err(self.refuse(message!(
                    "the values are text, but {objective} needs numbers here; one target of classes \
                     takes logistic or softmax, and {} reads codes like 007 as numbers",
                    Opt::Numeric
                )));
            }
            return Ok(Target::new(names, Kind::Number));
        }
        if distinct >= FEWEST_IDS && distinct > self.rows / 2 {
            let rows = self.rows;
            return Err(self.refuse(message!(
                "{distinct} different values in {rows} rows look like IDs, not classes; \
                 choose another target, or pass {} if they are amounts",
                Opt::Numeric
            )));
        }
        let labels = self.columns[0].classes()?;
        let label = |code| labels.label(code).unwrap_or_default();
        if labels.len() < 2 {
            let only = label(0);
            return Err(self
                .refuse(message!("every row has the class {only:?}, but a classifier needs two")));
        }
        if labels.len() > 2 && task == Task::Binary {
            let (mut place, mut third) = (self.columns[0].location().clone(), 2);
            if let Some(column) = table.map(|table| table.column(&names[0])).transpose()? {
                let mut rows = column.codes(&labels)?.into_iter().enumerate();
                if let Some((row, code)) = rows.find(|&(_, code)| code > 1) {
                    (place, third) = (column.locate(row), code as usize);
                }
            }
            let [first, second, third] = [0, 1, third].map(label);
            let message = message!(
                "{third:?} is a third class beside {first:?} and {second:?}, but {objective} takes two; \
                 correct it, or pass {}",
                Opt::Objective.with("softmax")
            );
            return Err(place.error(message).into());
        }
        Ok(Target::new(names, Kind::Category(labels)))
    }

    /// The different labels that were counted.
    pub fn counted(&self) -> usize {
        self.columns.iter().filter_map(|column| column.facts().ok()).map(|it| it.distinct).sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().filter_map(|column| column.location().column.as_ref())
    }

    fn is_listed(&self, names: &[String]) -> bool {
        self.names().take(1).any(|first| names.iter().any(|name| same_name(name, first)))
    }

    fn are_all_flags(&self) -> Result<bool> {
        self.columns.iter().try_fold(true, |all, column| Ok(all && column.facts()?.flags))
    }

    fn refuse(&self, message: Message) -> crate::Error {
        self.columns[0].location().clone().error(message).into()
    }
}
