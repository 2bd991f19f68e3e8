//! Schema inference: the first pass over the rows, whose findings merge from table to table.

use std::collections::HashSet;

use gbm::{Params, Roles, Task};
use messages::{Opt, message};
use serde::{Deserialize, Serialize};
use tables::{Census, Format, InferOptions, Table};

use super::survival::lacks_events;
use super::target::TargetProfile;
use crate::error::ensure;
use crate::input::rows::has_column;
use crate::recipe::named;
use crate::{ColumnSpec, Error, Recipe, Result};

/// What to find out about each table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inference {
    pub columns: ColumnSpec,
    may_rank: bool,
    counts_labels: bool,
    chooses_features: bool,
    /// Other libraries cannot hold free text, and the tokens of an ignored column would be of no use.
    is_portable: bool,
    ignored: Vec<String>,
}

/// What an [`Inference`] found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub file: String,
    /// The recipe's columns, with those that a libsvm file implies.
    pub target: Vec<String>,
    pub group: Option<String>,
    pub roles: Roles,
    pub labels: TargetProfile,
    /// Whether there is a column of events, and it marks none.
    pub lacks_events: bool,
    /// It is `None` if a model or the recipe has decided the features.
    pub census: Option<Census>,
}

impl Inference {
    pub fn new(recipe: &Recipe, params: &Params, continues: bool) -> Self {
        let task = recipe.settings.is_set("objective").then(|| params.objective.task());
        Self {
            columns: recipe.columns.clone(),
            may_rank: task.is_none_or(|task| task == Task::Ranking),
            counts_labels: task.is_none_or(|task| task.has_classes() || task == Task::Survival),
            chooses_features: !continues,
            is_portable: params.portable,
            ignored: params.ignored_features.0.clone(),
        }
    }

    pub fn run(&self, table: &Table) -> Result<Findings> {
        let mut columns = self.columns.clone();
        let is_libsvm = table.format() == Some(Format::Libsvm);
        if is_libsvm && columns.target.is_empty() {
            columns.target.push(Table::LABEL.into());
        }
        if is_libsvm && self.may_rank && has_column(table, Table::QID) {
            columns.group.get_or_insert(Table::QID.into());
        }
        if is_libsvm && has_column(table, Table::WEIGHT) {
            columns.weight.get_or_insert(Table::WEIGHT.into());
        }
        let has_target = !columns.target.is_empty();
        ensure!(has_target, MissingOption, "name the column to predict with {}", Opt::Target);
        ensure!(
            columns.text.is_empty() || !self.is_portable,
            Conflict,
            "no other library can hold the tokens of {}, so it cannot go with portable",
            Opt::Text
        );
        let roles = roles(table, &columns)?;
        columns.split_column().map(|name| table.column(name)).transpose()?;
        let labels = TargetProfile::of(table, &columns, self.counts_labels)?;
        let lacks_events = lacks_events(table, &columns)?;
        let census = match self.chooses_features {
            false => None,
            true if is_libsvm && !columns.features.is_empty() => {
                ensure!(
                    columns.drop.is_empty()
                        && columns.text.is_empty()
                        && columns.categorical.iter().all(|name| columns.target.contains(name)),
                    Conflict,
                    "the features of a libsvm file cannot be dropped, or made categorical or text"
                );
                None
            }
            true => Some(Census::of(table, &self.infer_options(table, &columns)?)?),
        };
        let ColumnSpec { target, group, .. } = columns;
        Ok(Findings {
            file: table.name().into(),
            target,
            group,
            roles,
            labels,
            lacks_events,
            census,
        })
    }

    fn infer_options(&self, table: &Table, columns: &ColumnSpec) -> Result<InferOptions> {
        // One spelling per column, since a table refuses two for the same.
        let spelled = |name: &String| Ok(table.column(name)?.name().to_owned());
        let others = columns.roles().chain(&columns.drop);
        let mut exclude: Vec<_> = others.map(spelled).collect::<Result<_>>()?;
        if !columns.features.is_empty() {
            let mut unwanted: HashSet<&str> =
                table.columns().iter().map(|column| column.name()).collect();
            // Most names are exact, and finding each of the others takes a pass over the header.
            let loose: Vec<_> =
                columns.features.iter().filter(|name| !unwanted.remove(name.as_str())).collect();
            for name in loose {
                unwanted.remove(table.column(name)?.name());
            }
            exclude.extend(unwanted.into_iter().map(String::from));
        }
        let mut options = InferOptions::default();
        options.categorical.clone_from(&columns.categorical);
        options.numeric.clone_from(&columns.numeric);
        options.text.clone_from(&columns.text);
        options.not_text = match self.is_portable {
            true => table.columns().iter().map(|column| column.name().into()).collect(),
            false => {
                let groups = named(&columns.fold_by).map(spelled).transpose()?;
                self.ignored.iter().cloned().chain(groups).collect()
            }
        };
        options.exclude = exclude;
        Ok(options)
    }
}

impl Findings {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        ensure!(
            self.roles == other.roles && self.labels.names().eq(other.labels.names()),
            Data,
            "{} and {} differ in the names of their target, weight, offset, group or event",
            self.file,
            other.file
        );
        self.labels.merge(other.labels);
        self.lacks_events &= other.lacks_events;
        let Some((ours, theirs)) = self.census.as_mut().zip(other.census) else { return Ok(()) };
        ours.merge(theirs).map_err(|error| {
            Error::Data(message!("{}; compare {} with {}", error, self.file, other.file))
        })
    }
}

/// The columns with a role, as the table spells them.
fn roles(table: &Table, columns: &ColumnSpec) -> Result<Roles> {
    let find = |name: &Option<String>| {
        let column = name.as_ref().map(|name| table.column(name)).transpose()?;
        Ok::<_, Error>(column.map(|column| column.name().to_owned()))
    };
    let mut roles = Roles::default();
    roles.weight = find(&columns.weight)?;
    roles.offset = find(&columns.offset)?;
    roles.exposure = find(&columns.exposure)?;
    roles.group = find(&columns.group)?;
    roles.event = find(&columns.event)?;
    Ok(roles)
}
