//! A table's rows as numbers, with their labels, weights, offsets and queries.

use std::sync::Arc;

use gbm::{Examples, Input, MetaInfo, PredictOptions, Roles, SplitBy, Target, TrainError};
use ghist::{Cuts, Features, Schema, Seen};
use messages::{Opt, message};
use serde::{Deserialize, Serialize};
use tables::{Column, Encoded, Format, Table};

use super::binning::BinPlan;
use super::keys::RowKeys;
use super::survival::bounds;
use crate::recipe::same_name;
use crate::{Error, Result, Warning};

/// How a table's columns become a model's inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct InputSchema {
    #[serde(with = "super::sent_schema")]
    pub schema: Schema,
    pub target: Target,
    pub roles: Roles,
    /// Whether the labels are the bounds on the time of an event.
    pub is_survival: bool,
    pub keys: Option<RowKeys>,
    pub bins: BinPlan,
    /// As [`by_position`] gives it.
    pub by_position: Option<Vec<Seen>>,
}

impl InputSchema {
    /// Notes what the training rows were like, if that is needed and no model has told.
    pub fn learn_from(&mut self, cuts: &Cuts) {
        if let Some(seen) = self.by_position.as_mut().filter(|seen| seen.is_empty()) {
            // Only a feature that every row had tells anything, so the list ends with the last such.
            let own = cuts.features().listed().filter(|it| it.0 < self.schema.fields.len());
            let last = own.filter(|(_, it)| !it.seen().zero && !it.seen().missing).last();
            let telling = cuts.features().iter().take(last.map_or(0, |(feature, _)| feature + 1));
            seen.extend(telling.map(|feature| feature.seen().clone()));
        }
    }

    /// What every split of the training rows goes by.
    pub fn split_by(&self) -> SplitBy {
        match self.keys {
            Some(RowKeys::Groups(_)) => SplitBy::Groups,
            Some(RowKeys::Time(_)) => SplitBy::Time,
            _ if self.target.kind.categories().is_some() => SplitBy::Classes,
            _ => SplitBy::Rows,
        }
    }
}

/// Checked rows whose weight is above 0. The rows of a query are adjacent.
#[derive(Clone, Debug)]
pub(crate) struct EncodedRows {
    /// All of the table's rows.
    encoded: Arc<Encoded>,
    /// The label columns, which know where their rows are in the file.
    columns: Vec<Column>,
    pub meta: MetaInfo,
}

impl EncodedRows {
    /// The rows of a table that has been through [`rows_with_weight`].
    pub fn read(
        table: &Table,
        InputSchema { schema, target, roles, is_survival, by_position, .. }: &InputSchema,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let is_libsvm = table.format() == Some(Format::Libsvm);
        let columns = match &target.columns[..] {
            [] | [_] if is_libsvm => vec![table.column(Table::LABEL)?.clone()],
            names => {
                names.iter().map(|name| table.column(name).cloned()).collect::<Result<_, _>>()?
            }
        };
        if columns.is_empty() {
            let problem = message!("the model does not name its target; pass {}", Opt::Target);
            return Err(Error::MissingOption(problem));
        }
        let event = roles.event.as_ref().map(|name| table.column(name)).transpose()?;
        let labels = if *is_survival { bounds(&columns, event) } else { labels(&columns, target) };
        let mut meta = MetaInfo::new(table.rows(), labels?);
        meta.groups =
            group_column(table, roles)?.map(Column::groups).transpose()?.map(as_they_come);
        meta.weights = weights(table, roles.weight.as_deref())?;
        if let Some(column) = roles.weight.clone().filter(|_| meta.weights.is_none()) {
            warnings.push(Warning::Unweighted { file: table.name().into(), column });
        }
        meta.offsets = offsets(table, roles, false)?;
        let (encoded, about_values) = table.encode_for(schema, by_position.as_deref())?;
        warnings.extend(Warning::about(table, about_values));
        if let Some(groups) = meta.groups.as_ref().filter(|groups| !groups.is_sorted()) {
            let mut order: Vec<u32> = (0..groups.len() as u32).collect();
            order.sort_by_key(|&row| groups[row as usize]);
            meta = meta.select(&order);
        }
        Ok(Self { encoded: Arc::new(encoded), columns, meta })
    }

    /// The rows as they were [read](Self::read) from `table`, with the keys that training rows are split
    /// by. They are numbered from `first_row`.
    pub fn keyed(mut self, table: &Table, input: &InputSchema, first_row: u64) -> Result<Self> {
        let features = self.encoded.features();
        let keys =
            |keys: &RowKeys| keys.of((table, &features), &input.schema, &self.meta, first_row);
        self.meta.split_keys = input.keys.as_ref().map(keys).transpose()?;
        Ok(self)
    }

    pub fn len(&self) -> usize {
        self.meta.rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Some of the rows. The features are shared, not copied.
    pub fn select(&self, rows: &[u32]) -> Self {
        let (encoded, columns) = (Arc::clone(&self.encoded), self.columns.clone());
        Self { encoded, columns, meta: self.meta.select(rows) }
    }

    /// The rows for which `keep` yields `true`.
    pub fn filter(&self, keep: impl Iterator<Item = bool>) -> Self {
        let kept: Vec<u32> =
            (0..).zip(keep).filter(|&(_, keep)| keep).map(|(row, _)| row).collect();
        self.select(&kept)
    }

    pub fn features(&self) -> Result<Features<'_>> {
        let all = self.encoded.features();
        Ok(match self.meta.source_rows() {
            Some(sources) => all.select(sources)?,
            None => all,
        })
    }

    pub fn examples(&self) -> Result<Examples<'_>> {
        Ok(Examples::with_meta(self.features()?, &self.meta))
    }

    /// Has `bin` work on the rows with the derived features that `input` adds to theirs.
    pub fn to_bin<T>(&self, input: &InputSchema, bin: impl FnOnce(Examples<'_>) -> T) -> Result<T> {
        let features = self.features()?;
        let derived = input.bins.columns(&features, &input.schema);
        Ok(bin(Examples::with_meta(derived.beside(features)?, &self.meta)))
    }

    /// The options to predict with the rows' offsets.
    pub fn predict_options(&self) -> PredictOptions<'_> {
        let options = PredictOptions::default();
        self.meta.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets))
    }

    /// Where a row's label in one of the label columns is in the file.
    pub fn locate(&self, row: usize, column: usize) -> tables::Location {
        // Both bounds on a time may come from one column.
        self.columns[column.min(self.columns.len() - 1)].locate(self.meta.source_row(row) as usize)
    }

    /// Points an error about one of these rows at its place in the file.
    pub fn locate_error(&self, error: TrainError) -> Error {
        match error {
            TrainError::Value { row, input: Input::Label(column), value, expected } => {
                let message = format!("the label is {value}, but the row needs {expected}");
                self.locate(row, column).error(message).into()
            }
            other => other.into(),
        }
    }
}

/// Row by row, the value or the class's code in each column.
fn labels(columns: &[Column], target: &Target) -> Result<Vec<f64>> {
    let read = |column: &Column| match target.kind.categories() {
        Some(classes) => Ok(column.codes(classes)?.into_iter().map(f64::from).collect()),
        None => numbers(column, "label", "a finite number", f64::is_finite),
    };
    if let [only] = columns {
        return read(only);
    }
    let by_column: Vec<Vec<f64>> = columns.iter().map(read).collect::<Result<_>>()?;
    let of_row = |row| by_column.iter().map(move |values| values[row]);
    Ok((0..by_column[0].len()).flat_map(of_row).collect())
}

/// Training on a libsvm file calls the target `label`, and names the features after their indices. Any
/// other model meets such a file by position, and what it has `seen` may then tell the file's base.
pub(crate) fn by_position<'s>(target: &Target, seen: Option<&'s [Seen]>) -> Option<&'s [Seen]> {
    (target.columns != [Table::LABEL]).then_some(seen.unwrap_or_default())
}

pub(crate) fn group_column<'t>(table: &'t Table, roles: &Roles) -> Result<Option<&'t Column>> {
    let is_libsvm = table.format() == Some(Format::Libsvm);
    let name = roles.group.as_deref().map(|name| if is_libsvm { Table::QID } else { name });
    Ok(name.map(|name| table.column(name)).transpose()?)
}

/// Numbers the queries by their first rows, an order that shards can keep too.
fn as_they_come(mut groups: Vec<u32>) -> Vec<u32> {
    let (mut numbers, mut next) = (vec![None; groups.len()], 0..);
    for group in &mut groups {
        *group = *numbers[*group as usize].get_or_insert_with(|| next.next().unwrap_or_default());
    }
    groups
}

/// Leaves out the rows of weight 0, before anything else of theirs is looked at. Some must remain.
pub(crate) fn rows_with_weight(table: Table, weight: Option<&str>) -> Result<Table> {
    let (mut place, had_rows) = (table.locate(0), table.rows() > 0);
    place.position = None;
    match drop_zero_weights(table, weight)? {
        table if table.rows() > 0 => Ok(table),
        _ if had_rows => {
            Err(place.error("every row has weight 0; one at least must be above zero").into())
        }
        _ => Err(place.error("there are no rows").into()),
    }
}

/// The rows whose weight is above 0, if there are any.
pub(crate) fn drop_zero_weights(table: Table, weight: Option<&str>) -> Result<Table> {
    let Some(keep) = has_weight(&table, weight)? else { return Ok(table) };
    Ok(table.filter(&keep)?)
}

/// For each row, whether its weight is above 0, unless all are.
pub(crate) fn has_weight(table: &Table, weight: Option<&str>) -> Result<Option<Vec<bool>>> {
    let weights = weights(table, weight)?.filter(|all| all.contains(&0.0));
    Ok(weights.map(|all| all.iter().map(|&weight| weight > 0.0).collect()))
}

pub(crate) fn has_column(table: &Table, name: &str) -> bool {
    table.column(name).is_ok()
        || table.columns().iter().any(|column| same_name(column.name(), name))
}

/// The weights, if the table has their column. Those of a libsvm file need no name.
fn weights(table: &Table, name: Option<&str>) -> Result<Option<Vec<f64>>> {
    let allowed = |weight| (0.0..f64::INFINITY).contains(&weight);
    let read = |name| numbers(table.column(name)?, "weight", "a finite number from 0 up", allowed);
    let name = if table.format() == Some(Format::Libsvm) { Some(Table::WEIGHT) } else { name };
    name.filter(|name| has_column(table, name)).map(read).transpose()
}

/// Each row's offset plus the logarithm of its exposure. Only prediction can take an exposure of 0.
pub(crate) fn offsets(table: &Table, roles: &Roles, to_predict: bool) -> Result<Option<Vec<f64>>> {
    let read = |name| numbers(table.column(name)?, "offset", "a finite number", f64::is_finite);
    let offsets = roles.offset.as_deref().map(read).transpose()?;
    let Some(name) = &roles.exposure else { return Ok(offsets) };
    let (least, needs) = match to_predict {
        true => (0.0, "a finite number from 0 up"),
        false => (0f64.next_up(), "a finite number above 0"),
    };
    let allowed = |exposure| (least..f64::INFINITY).contains(&exposure);
    let mut values = numbers(table.column(name)?, "exposure", needs, allowed)?;
    values.iter_mut().for_each(|value| *value = exact::ln(*value));
    values.iter_mut().zip(offsets.iter().flatten()).for_each(|(value, offset)| *value += offset);
    Ok(Some(values))
}

/// A column's numbers, if all are `allowed`. An error says `what` they are, and what a row `needs`.
pub(super) fn numbers(
    column: &Column,
    what: &str,
    needs: &str,
    allowed: impl Fn(f64) -> bool,
) -> Result<Vec<f64>> {
    let values = column.numbers()?;
    let Some(row) = values.iter().position(|&value| !allowed(value)) else { return Ok(values) };
    let value = if values[row].is_nan() { "missing".into() } else { values[row].to_string() };
    let problem = format!("the {what} is {value}, but the row needs {needs}");
    Err(column.locate(row).error(problem).into())
}
