//! The chosen columns of a source, from which a reader makes each of its tables.

use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::{ArrowError, DataType};

use crate::arrays::{cast, select};
use crate::column::Conventions;
use crate::origin::{FileInfo, Origin, Places};
use crate::{Column, Error, Result, Table, Warnings, index, limits, names, period};

/// What a folder says about the columns of one of its files.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// The columns of the table, if it has a schema apart from its files.
    pub declared: Option<Arc<[Declared]>>,
    /// The partition's keys, each with its one value.
    pub keys: Vec<(String, ArrayRef)>,
}

/// A column in the schema of a table of several files.
#[derive(Debug)]
pub(crate) struct Declared {
    pub name: String,
    /// What the files call it.
    pub stored_name: String,
    /// `None` for a type that is taken as it comes.
    pub data_type: Option<DataType>,
}

/// Where the values of a column come from.
#[derive(Clone)]
enum ColumnValues {
    /// A position in the file's header, and a type to convert to.
    Stored(usize, Option<DataType>),
    /// One value for all rows.
    Constant(ArrayRef),
}

impl Outline {
    fn columns(self, header: Vec<String>) -> Vec<(String, ColumnValues)> {
        let Some(declared) = &self.declared else {
            // Some writers keep the keys in the files too.
            let keys = self.keys.into_iter().filter(|(name, _)| !header.contains(name));
            let keys: Vec<_> =
                keys.map(|(name, value)| (name, ColumnValues::Constant(value))).collect();
            let stored = header.into_iter().enumerate();
            return stored
                .map(|(i, name)| (name, ColumnValues::Stored(i, None)))
                .chain(keys)
                .collect();
        };
        let positions: ahash::AHashMap<_, _> = header.iter().zip(0..).collect();
        let values = |Declared { name, stored_name, data_type }: &Declared| {
            let key = self.keys.iter().find(|(key, _)| key == name);
            match (key, positions.get(stored_name)) {
                (Some((_, value)), _) => ColumnValues::Constant(value.clone()),
                (None, Some(&position)) => ColumnValues::Stored(position, data_type.clone()),
                // The column was added after this file was written.
                (None, None) => ColumnValues::Constant(new_null_array(
                    data_type.as_ref().unwrap_or(&DataType::Null),
                    1,
                )),
            }
        };
        declared.iter().map(|column| (column.name.clone(), values(column))).collect()
    }
}

pub(crate) struct TableBuilder {
    pub source: Arc<FileInfo>,
    /// The positions in the file's own header of the columns to decode, rising.
    pub chosen: Vec<usize>,
    /// Each column of the tables, by its position in the source's header.
    columns: Vec<(usize, ColumnValues, Arc<Conventions>)>,
}

impl TableBuilder {
    /// Takes a source whose header is the file's own, and completes it from the outline.
    pub fn new(mut source: FileInfo) -> Result<Self> {
        let mut header = std::mem::take(&mut source.header);
        index::name_blanks(&mut header);
        let values: Vec<_>;
        (source.header, values) =
            std::mem::take(&mut source.outline).columns(header).into_iter().unzip();
        let columns = names::choose(&source)?.into_iter();
        let columns: Vec<_> = columns.map(|i| (i, values[i].clone(), Arc::default())).collect();
        let mut chosen: Vec<_> = (columns.iter())
            .filter_map(|(_, values, _)| match values {
                ColumnValues::Stored(position, _) => Some(*position),
                ColumnValues::Constant(_) => None,
            })
            .collect();
        chosen.sort_unstable();
        chosen.dedup();
        Ok(Self { source: Arc::new(source), chosen, columns })
    }

    /// The number of columns in each table.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// A table from the chunks of each of [`TableBuilder::chosen`].
    pub fn table(
        &self,
        chunks: Vec<Vec<ArrayRef>>,
        places: Places,
        warnings: Warnings,
    ) -> Result<Table> {
        let rows = places.rows();
        check_rows(&self.source.name, rows)?;
        let origin = Origin { source: self.source.clone(), places: Arc::new(places) };
        let mut columns = Vec::new();
        for (position, values, conventions) in &self.columns {
            let name = self.source.header[*position].clone();
            let fail = |message| origin.locate(None, Some(&name)).error(message);
            let chunks = match values {
                ColumnValues::Stored(position, data_type) => {
                    let own = chunks[self.chosen.partition_point(|other| other < position)].iter();
                    let convert = |chunk| match self.source.periods.get(position) {
                        Some(frequency) => period::starts(chunk, frequency),
                        None => cast(chunk, data_type.as_ref().unwrap_or(chunk.data_type())),
                    };
                    own.map(convert).collect()
                }
                ColumnValues::Constant(value) if self.source.is_text() => {
                    cast(value, &DataType::Utf8).and_then(|text| repeated(&text, rows))
                }
                ColumnValues::Constant(value) => repeated(value, rows),
            };
            let chunks: Vec<_> = chunks.map_err(|error| fail(error.to_string()))?;
            if chunks.iter().map(|chunk| chunk.len()).sum::<usize>() != rows {
                return Err(fail("the file is damaged: its row counts disagree".into()));
            }
            columns.push(Column {
                name,
                chunks,
                origin: origin.clone(),
                conventions: conventions.clone(),
            });
        }
        Ok(Table { origin, columns, sparse: None, matrix: None, warnings })
    }
}

pub(crate) fn check_rows(file: &str, rows: usize) -> Result<()> {
    if rows > limits::ROWS {
        let message = format!("there are more rows than the limit of {}", limits::ROWS);
        return Err(Error::file(file, message));
    }
    Ok(())
}

/// Chunks that repeat one value, and share their memory.
fn repeated(value: &ArrayRef, rows: usize) -> Result<Vec<ArrayRef>, ArrowError> {
    const CHUNK_ROWS: usize = 1 << 15;
    let chunk_rows = rows.min(CHUNK_ROWS);
    let chunk = select(value, std::iter::repeat_n(0..1, chunk_rows), chunk_rows)?;
    let starts = (0..rows.max(1)).step_by(CHUNK_ROWS);
    Ok(starts.map(|start| chunk.slice(0, CHUNK_ROWS.min(rows - start))).collect())
}
