//! What the readers of features ask of their values, so that one rule serves a column and a single value.

use arrow_schema::DataType;
use messages::Message;

use crate::cells::Cell;
use crate::column::Conventions;
use crate::origin::FileInfo;
use crate::{Column, Error, Location, Result};

/// The values of one feature.
pub(crate) trait Cells: Sync {
    fn name(&self) -> &str;

    fn source(&self) -> &FileInfo;

    fn conventions(&self) -> &Conventions;

    /// The type of the values, also where a dictionary holds them.
    fn value_type(&self) -> &DataType;

    fn rows(&self) -> usize;

    fn locate(&self, row: usize) -> Location;

    fn error(&self, message: impl Into<Message>) -> Error {
        Location { position: None, ..self.locate(0) }.error(message)
    }

    /// As [`Column::fold`].
    fn fold<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, usize, Cell<'_>) -> Result<(), Message> + Sync,
    ) -> Result<Vec<S>>;

    /// As [`Column::convert`].
    fn convert<T: Copy + Default + Send, S: Default + Send>(
        &self,
        each: impl Fn(&mut S, Cell<'_>) -> Result<T, Message> + Sync,
    ) -> Result<(Vec<T>, Vec<S>)>;
}

impl Cells for Column {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> &FileInfo {
        Column::source(self)
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn value_type(&self) -> &DataType {
        Column::value_type(self)
    }

    fn rows(&self) -> usize {
        Column::rows(self)
    }

    fn locate(&self, row: usize) -> Location {
        Column::locate(self, row)
    }

    fn error(&self, message: impl Into<Message>) -> Error {
        Column::error(self, message)
    }

    fn fold<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, usize, Cell<'_>) -> Result<(), Message> + Sync,
    ) -> Result<Vec<S>> {
        Column::fold(self, each)
    }

    fn convert<T: Copy + Default + Send, S: Default + Send>(
        &self,
        each: impl Fn(&mut S, Cell<'_>) -> Result<T, Message> + Sync,
    ) -> Result<(Vec<T>, Vec<S>)> {
        Column::convert(self, each)
    }
}
