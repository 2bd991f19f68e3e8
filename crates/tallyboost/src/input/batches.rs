//! Rows that are read a batch at a time, as often as training needs.

use std::path::{Path, PathBuf};

use gbm::Roles;
use tables::{Folder, ReadOptions, Reader, Table};

use crate::error::ensure;
use crate::input::rows::group_column;
use crate::{Error, Result};

/// A source of rows that can be replayed. Training reads it about seven times, or more if it is wide.
pub trait Batches: Send + Sync {
    /// What stands for it in messages.
    fn name(&self) -> String;

    /// Passes the same tables to `visit` each time, in the same order. They should have at most `rows`
    /// rows, or they are cut up. Unless they come from a [`Reader`], each query lies whole in one.
    ///
    /// # Errors
    /// If the source or `visit` fails.
    fn replay(&self, rows: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()>;
}

impl std::fmt::Debug for dyn Batches {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name())
    }
}

impl Batches for Table {
    fn name(&self) -> String {
        Table::name(self).into()
    }

    fn replay(&self, _: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
        visit(self.clone())
    }
}

/// A file, or the files of a [`Folder`] as if they were one.
#[derive(Clone, Debug)]
pub struct Files {
    path: PathBuf,
    /// Listed once, so that every pass sees the same version of the table.
    folder: Option<Folder>,
    options: ReadOptions,
}

impl Files {
    /// Checks the file, or lists the folder.
    ///
    /// # Errors
    /// If `path` cannot be read twice, and as [`Folder::list`].
    pub fn new(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let failed = |cause| Error::Table(tables::Error::Io { file: name.clone(), cause });
        let folder = path.is_dir().then(|| Folder::list(path)).transpose()?;
        ensure!(
            folder.is_some()
                || (path != Path::new("-") && path.metadata().map_err(failed)?.is_file()),
            Unsupported,
            "{name}: the rows are read several times, so they must be in a regular file"
        );
        Ok(Self { path: path.into(), folder, options: options.clone() })
    }

    /// A reader at the first row.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn reader(&self) -> Result<Reader> {
        Ok(match &self.folder {
            Some(folder) => folder.reader(&self.options)?,
            None => Reader::open(&self.path, &self.options)?,
        })
    }
}

impl Batches for Files {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn replay(&self, rows: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
        self.reader()?.batches(rows).try_for_each(|batch| visit(batch?))
    }
}

/// Replays a source as tables of about `rows` rows at most, which end where a query of `roles` does.
pub(crate) fn recut(
    source: &dyn Batches,
    rows: usize,
    roles: &Roles,
    mut visit: impl FnMut(Table) -> Result<()>,
) -> Result<()> {
    // The last query of a file's batch, which the next may go on with.
    let mut held: Option<Table> = None;
    source.replay(rows, &mut |mut table| {
        if let Some(earlier) = held.take() {
            match earlier.name() == table.name() {
                true => table = earlier.followed_by(table)?,
                false => visit(earlier)?,
            }
        }
        let (all, from_file) = (table.rows(), table.format().is_some());
        if all == 0 || (all <= rows && (roles.group.is_none() || !from_file)) {
            return visit(table);
        }
        let queries = group_column(&table, roles)?.map(|column| column.text()).transpose()?;
        let starts_query = |&row: &usize| queries.as_ref().is_none_or(|it| it[row - 1] != it[row]);
        let part = |range: std::ops::Range<usize>| {
            table.filter(&(0..all).map(|row| range.contains(&row)).collect::<Vec<_>>())
        };
        let (mut start, mut last) = (0, all);
        if from_file && queries.is_some() {
            last = (1..all).rfind(starts_query).unwrap_or(0);
            held = Some(part(last..all)?);
        }
        while start < last {
            // A small rest is not worth a shard of its own.
            let from = if (last - start) / 5 * 4 <= rows { last } else { start + rows };
            let end = (from..last).find(starts_query).unwrap_or(last);
            visit(part(start..end)?)?;
            start = end;
        }
        Ok(())
    })?;
    held.map_or(Ok(()), visit)
}
