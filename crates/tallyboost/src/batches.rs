//! Rows that are read a batch at a time, as often as training needs.

use std::path::{Path, PathBuf};

use gbm::Roles;
use tables::{ReadOptions, Reader, Table};

use crate::error::{ensure, file_name};
use crate::rows::group_column;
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

impl Batches for Table {
    fn name(&self) -> String {
        file_name(self)
    }

    fn replay(&self, _: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
        visit(self.clone())
    }
}

/// A file, or all files in a folder, as if they were one.
#[derive(Clone, Debug)]
pub struct Files {
    name: String,
    paths: Vec<PathBuf>,
    options: ReadOptions,
}

impl Files {
    /// Lists a folder's files in the order of their names, with numbers by value: `part.2` comes before
    /// `part.10`. Names that start with `.` or `_`, such as `_SUCCESS`, are left out.
    ///
    /// # Errors
    /// If `path` cannot be read twice, or is a folder that is empty or holds another.
    pub fn new(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let failed = |cause| Error::Table(tables::Error::Io { file: name.clone(), cause });
        let mut paths = vec![path.to_owned()];
        if path.is_dir() {
            let entries = path.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let mut names: Vec<_> =
                entries.map_err(failed)?.iter().map(|it| it.file_name()).collect();
            names.retain(|name| !matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]));
            names.sort_by(|a, b| {
                alphanumeric_sort::compare_str(a.to_string_lossy(), b.to_string_lossy())
            });
            paths = names.iter().map(|name| path.join(name)).collect();
            ensure(!paths.is_empty(), format_args!("{name}: the folder has no files"))?;
        }
        for path in &paths {
            let shown = path.display();
            ensure(!path.is_dir(), format_args!("{shown}: folders within a folder are not read"))?;
            ensure(
                path != Path::new("-") && path.metadata().map_err(failed)?.is_file(),
                format_args!(
                    "{shown}: the rows are read several times, so they must be in a regular file"
                ),
            )?;
        }
        Ok(Self { name, paths, options: options.clone() })
    }

    /// Up to `rows` rows of the first file, to see its columns.
    ///
    /// # Errors
    /// If they cannot be read.
    pub fn first(&self, rows: usize) -> Result<Table> {
        let mut batches = Reader::open(&self.paths[0], &self.options)?.batches(rows);
        Ok(batches.next().expect("there is always a first batch")?)
    }
}

impl Batches for Files {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn replay(&self, rows: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
        for path in &self.paths {
            Reader::open(path, &self.options)?.batches(rows).try_for_each(|batch| visit(batch?))?;
        }
        Ok(())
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
            match file_name(&earlier) == file_name(&table) {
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
