//! Which column of a table has which role.

use std::collections::HashSet;

use gbm::Model;
use ghist::{Absent, Kind};
use serde::{Deserialize, Serialize};
use tables::Columns;

/// The part of a [`Recipe`](super::Recipe) that names columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ColumnSpec {
    /// The columns to predict. A libsvm file needs none.
    pub target: Vec<String>,
    /// The column of row weights. A row of weight 0 is as good as left out. For this and the next six
    /// roles, an empty name says that there is none, although a model that is continued had one.
    pub weight: Option<String>,
    /// A column that is added to the margin.
    pub offset: Option<String>,
    /// A column whose logarithm is added to the margin.
    pub exposure: Option<String>,
    /// The column that names each row's query.
    pub group: Option<String>,
    /// A column that is 1 where the target is the time of an event, and 0 where that had not happened by then.
    pub event: Option<String>,
    /// Rows that share a value in this column are never split: not by folds, category statistics, a
    /// hold-out or calibration. It is a feature only if it has numbers, and the search of `auto` finds
    /// that they help or `numeric` names it.
    pub fold_by: Option<String>,
    /// A column of times or numbers. Whatever is scored is later in it than what is trained on. It stays
    /// a feature, unless the search of `auto` does better without it. Under that preset, rows are set aside
    /// by a feature of times even if none is named here, unless the name is empty.
    pub time_by: Option<String>,
    /// The columns to learn from. Empty means all that have no other role.
    pub features: Vec<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns whose values are categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns that must not become categories.
    pub numeric: Vec<String>,
    /// Columns of free text, whatever they look like.
    pub text: Vec<String>,
    /// Whether an entry that a sparse row leaves out is missing, rather than 0.
    pub absent_is_missing: bool,
}

impl ColumnSpec {
    pub(super) fn of(model: &Model) -> Self {
        let roles = model.roles().clone();
        let features_where = |wanted: fn(&Kind) -> bool| -> Vec<String> {
            let fields = model.schema().fields.iter();
            fields.filter(|field| wanted(&field.kind)).map(|field| field.name.clone()).collect()
        };
        let mut categorical = features_where(|kind| kind.categories().is_some());
        if model.target().kind.categories().is_some() {
            categorical.extend_from_slice(&model.target().columns);
        }
        Self {
            target: model.target().columns.clone(),
            weight: roles.weight,
            offset: roles.offset,
            exposure: roles.exposure,
            group: roles.group,
            event: roles.event,
            fold_by: model.parameter("fold_by").map(String::from),
            time_by: model.parameter("time_by").map(String::from),
            features: features_where(|_| true),
            drop: Vec::new(),
            categorical,
            numeric: features_where(|kind| *kind == Kind::Number),
            text: features_where(|kind| kind.vocabulary().is_some()),
            absent_is_missing: model.schema().absent == Absent::Missing,
        }
    }

    /// The columns that have a role other than being a feature.
    pub(crate) fn roles(&self) -> impl Iterator<Item = &String> {
        let others = [&self.weight, &self.offset, &self.exposure, &self.group, &self.event];
        self.target.iter().chain(others.into_iter().flatten().filter(|name| !name.is_empty()))
    }

    /// The column that splits go by.
    pub(crate) fn split_column(&self) -> Option<&String> {
        named(&self.fold_by).or(named(&self.time_by))
    }

    /// As [`Recipe::delegate_columns`](super::Recipe::delegate_columns).
    pub(super) fn delegate(&mut self) -> Columns {
        let needed: Vec<String> = self.roles().chain(self.split_column()).cloned().collect();
        if !self.features.is_empty() {
            let Self { features, drop, categorical, numeric, text, .. } = &*self;
            let wanted = [&needed, features, drop, categorical, numeric, text];
            return Columns::Only(wanted.into_iter().flatten().cloned().collect());
        }
        let is_needed = |name: &String| needed.iter().any(|other| same_name(name, other));
        let unread: Vec<_> = self.drop.extract_if(.., |name| !is_needed(name)).collect();
        let dropped: HashSet<_> = unread.iter().collect();
        self.categorical.retain(|name| !dropped.contains(name));
        self.numeric.retain(|name| !dropped.contains(name));
        self.text.retain(|name| !dropped.contains(name));
        Columns::Except(unread)
    }
}

/// The column of a role, unless the role is unset or turned off.
pub(crate) fn named(role: &Option<String>) -> Option<&String> {
    role.as_ref().filter(|name| !name.is_empty())
}

/// Whether two spellings can mean the same column.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}
