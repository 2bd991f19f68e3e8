//! Rows of text, from and to files.

use std::path::Path;

use anyhow::{Context, Result};
use tallyboost::Table;
use tallyboost::ghist::Categories;
use tallyboost::tables::{Column, Columns, Output};

use crate::args::ReadArgs;
use crate::terminal::Console;

/// A file whose cells are read by column name, in any letter case and with spaces for underscores.
pub struct Sheet {
    table: Table,
    /// The text of each of the table's columns.
    cells: Vec<Vec<String>>,
}

impl Sheet {
    pub fn read(path: &Path, reading: &ReadArgs, console: Console) -> Result<Self> {
        let table = Table::read(path, &reading.options(Columns::All))?;
        console.warn(table.warnings().iter());
        let cells = table.columns().iter().map(Column::text).collect::<Result<_, _>>()?;
        let sheet = Self { table, cells };
        for (at, column) in sheet.table.columns().iter().enumerate() {
            let (name, path) = (column.name().trim(), path.display());
            anyhow::ensure!(sheet.position(name) == Some(at), "{path} has two columns `{name}`");
        }
        Ok(sheet)
    }

    fn position(&self, name: &str) -> Option<usize> {
        let letter = |byte: u8| if byte == b' ' { b'_' } else { byte.to_ascii_lowercase() };
        let is_named =
            |column: &Column| column.name().trim().bytes().map(letter).eq(name.bytes().map(letter));
        self.table.columns().iter().position(is_named)
    }

    /// A column of numbers, with NaN for an empty cell.
    pub fn numbers(&self, name: &str) -> Result<Option<Vec<f64>>> {
        Ok(self.position(name).map(|at| self.table.columns()[at].numbers()).transpose()?)
    }

    /// Less the apostrophe that keeps a spreadsheet from taking text for a formula.
    pub fn cell(&self, row: usize, name: &str) -> Option<&str> {
        Some(self.cells[self.position(name)?][row].trim_start_matches('\''))
    }

    /// The result for every row, or the first error with its place in the file.
    pub fn map<T>(&self, each: impl Fn(usize) -> Result<T>) -> Result<Vec<T>> {
        let located = |row| each(row).with_context(|| self.table.locate(row).to_string());
        (0..self.table.rows()).map(located).collect()
    }

    /// Writes the file's columns, less those that are computed anew, and then the computed ones.
    pub fn write_with(
        &self,
        names: &[String],
        rows: &[Vec<String>],
        to: Option<&Path>,
    ) -> Result<()> {
        let replaced: Vec<_> = names.iter().filter_map(|name| self.position(name)).collect();
        let kept = self
            .table
            .columns()
            .iter()
            .enumerate()
            .filter(|(at, column)| !replaced.contains(at) && !column.is_aside());
        let mut columns =
            kept.map(|(_, column)| Output::kept(column)).collect::<Result<Vec<_>, _>>()?;
        columns.extend(columns_of(names, rows));
        write(&columns, to)
    }
}

/// A row that is short has empty cells.
pub fn columns_of(names: &[impl AsRef<str>], rows: &[Vec<String>]) -> Vec<Output> {
    let column = |at: usize| {
        let cells = rows.iter().map(|row| row.get(at).cloned().unwrap_or_default());
        Output::labels(names[at].as_ref(), &Categories::Text(cells.collect()), 0..rows.len() as u32)
    };
    (0..names.len()).map(column).collect()
}

pub fn write(columns: &[Output], to: Option<&Path>) -> Result<()> {
    let mut writer = crate::paths::writer(to, None, [])?;
    writer.write(columns)?;
    Ok(writer.finish()?)
}
