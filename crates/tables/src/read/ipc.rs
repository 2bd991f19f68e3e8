//! Reads the chosen columns of an Arrow IPC file, which Feather is, or of an IPC stream.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};

use arrow_array::{RecordBatch, RecordBatchReader, new_empty_array};
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::{ArrowError, SchemaRef};

use super::guard::guard;
use super::{BatchSize, ByteStream, Data, Decoder};
use crate::frame::TableBuilder;
use crate::origin::{FileInfo, Places};
use crate::{Result, Table, Warnings};

const FORMAT: &str = "Arrow IPC";

/// What each message of a stream starts with.
pub(super) const STREAM: &[u8] = &[0xff; 4];

type RecordBatches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(super) struct Ipc {
    frame: TableBuilder,
    schema: SchemaRef,
    /// They have only the chosen columns.
    batches: RecordBatches,
    /// What is left of the last batch.
    rest: Option<RecordBatch>,
    rows_read: u64,
}

impl Ipc {
    pub fn file(source: FileInfo, data: &Data) -> Result<Self> {
        fn open<R: Read + Seek + Send + 'static>(
            mut input: R,
            columns: Option<Vec<usize>>,
        ) -> Result<(SchemaRef, RecordBatches), ArrowError> {
            check_blocks(&mut input)?;
            let reader = FileReader::try_new(input, columns)?;
            Ok((reader.schema(), Box::new(reader)))
        }
        let open = |columns| match data {
            Data::File(path) => open(BufReader::new(File::open(path)?), columns),
            Data::Memory(bytes) => open(Cursor::new(bytes.clone()), columns),
        };
        let (schema, _) = guard(&source.name, FORMAT, || open(None))?;
        let frame = frame(source, &schema)?;
        let (_, batches) = guard(&frame.source.name, FORMAT, || open(Some(frame.chosen.clone())))?;
        Ok(Self { frame, schema, batches, rest: None, rows_read: 0 })
    }

    pub fn stream(source: FileInfo, input: ByteStream) -> Result<Self> {
        let reader = guard(&source.name, FORMAT, || StreamReader::try_new_buffered(input, None))?;
        let schema = RecordBatchReader::schema(&reader);
        let frame = frame(source, &schema)?;
        let chosen = frame.chosen.clone();
        let batches = Box::new(reader.map(move |batch| batch?.project(&chosen)).fuse());
        Ok(Self { frame, schema, batches, rest: None, rows_read: 0 })
    }
}

/// Refuses a footer that lists more bytes than the file has, for which the decoder would make room.
fn check_blocks(input: &mut (impl Read + Seek)) -> Result<(), ArrowError> {
    let damaged = || ArrowError::IpcError("the file is damaged or cut short".into());
    let mut tail = [0; 10];
    let end = input.seek(SeekFrom::End(-10)).map_err(|_| damaged())?;
    input.read_exact(&mut tail)?;
    let length = read_footer_length(tail).map_err(|_| damaged())?;
    let start = end.checked_sub(length as u64).ok_or_else(damaged)?;
    let mut footer = vec![0; length];
    input.seek(SeekFrom::Start(start))?;
    input.read_exact(&mut footer)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|_| damaged())?;
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let fits = |size: i64| u64::try_from(size).is_ok_and(|size| size <= start);
    let all_fit =
        blocks.all(|block| fits(block.bodyLength()) && fits(block.metaDataLength().into()));
    all_fit.then_some(()).ok_or_else(damaged)
}

fn frame(mut source: FileInfo, schema: &SchemaRef) -> Result<TableBuilder> {
    source.describe(schema);
    TableBuilder::new(source)
}

impl Decoder for Ipc {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        let TableBuilder { source, chosen, .. } = &self.frame;
        let most = size.rows.min((size.bytes / (8 * self.frame.width().max(1))).max(1));
        let (mut chunks, mut rows) = (vec![Vec::new(); chosen.len()], 0);
        while rows < most {
            let batch = match self.rest.take() {
                None => guard(&source.name, FORMAT, || self.batches.next().transpose())?,
                rest => rest,
            };
            let Some(batch) = batch else { break };
            let taken = batch.num_rows().min(most - rows);
            for (chunks, column) in chunks.iter_mut().zip(batch.columns()) {
                chunks.push(column.slice(0, taken));
            }
            self.rest =
                (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            rows += taken;
        }
        for (chunks, &i) in chunks.iter_mut().zip(chosen).filter(|(chunks, _)| chunks.is_empty()) {
            chunks.push(new_empty_array(self.schema.field(i).data_type()));
        }
        let places = Places::consecutive(self.rows_read + 1, rows);
        self.rows_read += rows as u64;
        self.frame.table(chunks, places, Warnings::default())
    }
}
