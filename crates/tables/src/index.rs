//! Row indexes and columns without a name. They can be used by name, but are no features.

use arrow_schema::Schema;
use messages::{Message, Opt, message};

use crate::cells::Cell;
use crate::{Column, Columns, Result, Table, Warning, Warnings};

/// What pandas calls a column with an empty name, before its position from 0.
const UNNAMED: &str = "Unnamed: ";

/// Names the empty cells of a header as pandas does, so that a file and its data frame agree.
pub(crate) fn name_blanks(header: &mut [String]) {
    if header.iter().all(|name| !name.is_empty()) {
        return;
    }
    let taken: ahash::AHashSet<_> = header.iter().cloned().collect();
    for (position, name) in header.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        let further = (1..).map(|copy| format!("{UNNAMED}{position}.{copy}"));
        let mut names = std::iter::once(format!("{UNNAMED}{position}")).chain(further);
        *name = names.find(|name| !taken.contains(name)).unwrap_or_default();
    }
}

/// The columns that hold the index of the data frame that pandas wrote with this schema.
pub(crate) fn stored(schema: &Schema) -> Vec<String> {
    let pandas = schema.metadata().get("pandas");
    let pandas = pandas.and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
    // A range is described there, and has no column.
    let levels = pandas.iter().flat_map(|pandas| pandas["index_columns"].as_array()).flatten();
    levels.filter_map(|level| level.as_str().map(String::from)).collect()
}

/// The position that a column without a name had in its file.
fn unnamed_position(name: &str) -> Option<usize> {
    let number = name.strip_prefix(UNNAMED)?;
    let (position, copy) = number.split_once('.').unwrap_or((number, "0"));
    copy.parse::<usize>().and(position.parse()).ok()
}

/// Whether pandas or Dask made up this name for an index without one.
fn is_made_up(name: &str) -> bool {
    let level = name.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
    name == "__null_dask_index__" || level.is_some_and(|level| level.parse::<u32>().is_ok())
}

impl Column {
    /// Whether this is a row index or has no name, and so is a feature only on request.
    pub fn is_aside(&self) -> bool {
        unnamed_position(&self.name).is_some()
            || is_made_up(&self.name)
            || self.source().options.index.contains(&self.name)
    }

    fn has_values(&self) -> bool {
        let stop_at_value = |(): &mut (), _, cell: Cell<'_>| match cell.trimmed() {
            Cell::Null => Ok(()),
            _ => Err(Message::default()),
        };
        self.fold(stop_at_value).is_err()
    }
}

/// Unmarks the features that are [aside](Column::is_aside), unless the user has asked for them.
///
/// Only the first columns of a file can be an index, so values in a later one without a name are
/// an error.
pub(crate) fn leave_out(
    table: &Table,
    is_feature: &mut [bool],
    has_type: impl Fn(usize) -> bool,
) -> Result<Warnings> {
    let source = &table.origin.source;
    let is_chosen =
        |name| matches!(&source.options.columns, Columns::Only(all) if all.contains(name));
    let mut unnamed: Vec<_> = source.header.iter().filter_map(|it| unnamed_position(it)).collect();
    unnamed.sort_unstable();
    unnamed.dedup();
    let leading = unnamed.iter().zip(0..).take_while(|&(&position, i)| position == i).count();

    let mut warnings = Warnings::default();
    for (i, column) in table.columns.iter().enumerate() {
        if !is_feature[i] || !column.is_aside() || has_type(i) || is_chosen(&column.name) {
            continue;
        }
        is_feature[i] = false;
        if !column.has_values() {
            continue;
        }
        if unnamed_position(&column.name).is_some_and(|position| position >= leading) {
            return Err(column.error(message!(
                "it holds values, but has no name in the header; give it one, or pass {}",
                Opt::Drop.with(&column.name)
            )));
        }
        warnings.extend([Warning::RowIndex { column: column.name.clone() }]);
    }
    Ok(warnings)
}
