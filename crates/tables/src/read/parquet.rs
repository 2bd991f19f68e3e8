//! Reads the chosen columns of a Parquet file.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type::INT96;
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;
use rayon::prelude::*;

use super::guard::parquet_metadata;
use super::{BATCH_BYTES, BatchSize, Data, Decoder};
use crate::column::in_order;
use crate::frame::{TableBuilder, check_rows};
use crate::origin::{FileInfo, Places};
use crate::{Error, Result, Table, Warnings};

/// Numbers are read into one array, which encoding then shares. This bounds what a damaged row
/// count can make the decoder reserve.
const NUMBER_ROWS: usize = 1 << 26;
/// Text is read in arrays of this many rows, since one array holds at most 2 GiB.
const TEXT_ROWS: usize = 1 << 15;
/// Each task opens the file and walks its schema, so wide files share tasks among columns.
const TASKS: usize = 64;

pub(super) struct Parquet {
    file: Opened,
    /// Each reads some of the columns, batch by batch.
    streams: Vec<ParquetRecordBatchReader>,
    rows_read: u64,
}

/// What the parallel tasks share.
struct Opened {
    frame: TableBuilder,
    data: Data,
    metadata: ArrowReaderMetadata,
    rows: usize,
}

impl Parquet {
    pub fn new(mut source: FileInfo, data: Data) -> Result<Self> {
        let (metadata, rows) = guard(&source.name, || {
            let metadata = match &data {
                Data::File(path) => parquet_metadata(&File::open(path)?),
                Data::Memory(bytes) => parquet_metadata(bytes),
            };
            let metadata = with_readable_types(metadata?)?;
            let groups = metadata.metadata().row_groups().iter();
            let rows = groups.map(|group| i128::from(group.num_rows())).sum::<i128>();
            Ok((metadata, usize::try_from(rows)?))
        })?;
        source.describe(metadata.schema());
        let file = Opened { frame: TableBuilder::new(source)?, data, metadata, rows };
        Ok(Self { file, streams: Vec::new(), rows_read: 0 })
    }
}

fn guard<T>(file: &str, decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    super::guard::guard(file, "Parquet", decode)
}

/// Replaces the types that the decoder would get wrong.
fn with_readable_types(metadata: ArrowReaderMetadata) -> Result<ArrowReaderMetadata, ParquetError> {
    let (schema, stored) =
        (metadata.schema(), metadata.parquet_schema().root_schema().get_fields());
    let fields = schema.fields().iter().zip(stored).map(|(field, stored)| {
        let values = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        let data_type = match values {
            // Nanoseconds wrap outside the years 1677 to 2262, and warehouses often write 9999.
            DataType::Timestamp(_, zone) if stored.get_physical_type() == INT96 => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            // It has no dictionaries of these.
            DataType::Boolean
            | DataType::Null
            | DataType::Float16
            | DataType::Decimal32(..)
            | DataType::Decimal64(..)
            | DataType::Decimal128(..)
            | DataType::Decimal256(..) => values.clone(),
            _ => field.data_type().clone(),
        };
        Field::clone(field).with_data_type(data_type)
    });
    let readable = Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone());
    if readable == **schema {
        return Ok(metadata);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(readable));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

impl Opened {
    /// A reader of some columns. Each opens the file anew, because copies of a handle share one position.
    fn open(
        &self,
        columns: &[usize],
        rows: usize,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        fn build<T: ChunkReader + 'static>(
            input: T,
            metadata: &ArrowReaderMetadata,
            columns: &[usize],
            rows: usize,
        ) -> Result<ParquetRecordBatchReader, ParquetError> {
            let mask = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(input, metadata.clone());
            builder.with_projection(mask).with_batch_size(rows).build()
        }
        match &self.data {
            Data::File(path) => build(File::open(path)?, &self.metadata, columns, rows),
            Data::Memory(bytes) => build(bytes.clone(), &self.metadata, columns, rows),
        }
    }

    fn nothing(&self, column: usize) -> Vec<ArrayRef> {
        vec![new_empty_array(self.metadata.schema().field(column).data_type())]
    }

    fn all(&self) -> Result<Table> {
        let TableBuilder { source, chosen, .. } = &self.frame;
        check_rows(&source.name, self.rows)?;
        let is_number = |&i: &usize| self.metadata.schema().field(i).data_type().is_primitive();
        let (numbers, others): (Vec<_>, Vec<_>) = chosen.iter().partition(|i| is_number(i));
        let per_task = chosen.len().div_ceil(TASKS).max(1);
        let tasks = (numbers.par_chunks(per_task).map(|columns| (columns, NUMBER_ROWS)))
            .chain(others.par_chunks(per_task).map(|columns| (columns, TEXT_ROWS)));
        let groups = in_order(tasks.map(|(columns, rows)| {
            guard(&source.name, || {
                let batches = self.open(columns, rows)?.collect::<Result<Vec<_>, _>>()?;
                let chunks = |(k, &i): (usize, &usize)| match batches.is_empty() {
                    true => (i, self.nothing(i)),
                    false => (i, batches.iter().map(|batch| batch.column(k).clone()).collect()),
                };
                Ok(columns.iter().enumerate().map(chunks).collect::<Vec<_>>())
            })
        }))?;
        let mut columns = groups.concat();
        columns.sort_unstable_by_key(|&(position, _)| position);
        let chunks = columns.into_iter().map(|(_, chunks)| chunks).collect();
        self.frame.table(chunks, Places::consecutive(1, self.rows), Warnings::default())
    }
}

impl Decoder for Parquet {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        let file = &self.file;
        if size == BatchSize::ALL {
            return file.all();
        }
        let TableBuilder { source, chosen, .. } = &file.frame;
        if self.streams.is_empty() {
            let rows = size.rows.min(BATCH_BYTES / (8 * file.frame.width().max(1)));
            let per_task = chosen.len().div_ceil(2 * rayon::current_num_threads()).max(1);
            let open = |columns| guard(&source.name, || file.open(columns, rows));
            // Without any column, a reader still counts the rows.
            let groups = chosen.chunks(per_task).chain(chosen.is_empty().then_some(&[][..]));
            self.streams = groups.map(open).collect::<Result<_>>()?;
        }
        let streams = self.streams.par_iter_mut();
        let batches =
            in_order(streams.map(|it| guard(&source.name, || Ok(it.next().transpose()?))))?;
        let (chunks, rows) = match batches.into_iter().collect::<Option<Vec<_>>>() {
            Some(batches) => {
                let columns = batches.iter().flat_map(|batch| batch.columns());
                (columns.map(|column| vec![column.clone()]).collect(), batches[0].num_rows())
            }
            None if self.rows_read == file.rows as u64 => {
                (chosen.iter().map(|&i| file.nothing(i)).collect(), 0)
            }
            None => return Err(Error::file(&source.name, "the file is damaged: rows are missing")),
        };
        let places = Places::consecutive(self.rows_read + 1, rows);
        self.rows_read += rows as u64;
        file.frame.table(chunks, places, Warnings::default())
    }
}
