//! Keeps a damaged Parquet or Arrow file from crashing the decoder.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::FooterTail;
use parquet::file::reader::ChunkReader;
use thrift::protocol::{TCompactInputProtocol, TInputProtocol, TType};

use crate::{Error, Result, limits};

/// The numbers of `FileMetaData.schema` and `SchemaElement.num_children` in `parquet.thrift`.
const SCHEMA: i16 = 2;
const CHILDREN: i16 = 5;

thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });

type PanicHook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

/// A panic hook that does what `hook` does, but not for the panics that reading turns into errors.
///
/// The Parquet and Arrow decoders panic on some damaged files. That is an [`Error`] here, provided
/// that panics unwind, but the hook has seen it by then. A program's `main` can keep it quiet:
///
/// ```
/// std::panic::set_hook(tables::without_decoder_panics(std::panic::take_hook()));
/// ```
pub fn without_decoder_panics(hook: PanicHook) -> PanicHook {
    Box::new(move |panic| {
        if !DECODING.get() {
            hook(panic);
        }
    })
}

/// Runs a decoder, and makes an error of its failure or its panic.
pub(super) fn guard<T, E: Display>(
    file: &str,
    format: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    let reason = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the file is damaged".into(),
    };
    Err(Error::file(file, format!("cannot read this as {format}: {reason}")))
}

/// Decodes the footer, unless its schema is so deep that this would overflow the stack.
pub(super) fn parquet_metadata(
    input: &impl ChunkReader,
) -> Result<ArrowReaderMetadata, ParquetError> {
    let refuse = |reason: String| ParquetError::General(reason);
    let back = |from: u64, bytes: usize| {
        from.checked_sub(bytes as u64).ok_or_else(|| refuse("the file is cut short".into()))
    };
    let end = back(input.len(), FOOTER_SIZE)?;
    let tail = FooterTail::try_from(&input.get_bytes(end, FOOTER_SIZE)?[..])?;
    if !tail.is_encrypted_footer() {
        let footer = input.get_read(back(end, tail.metadata_length())?)?;
        let depth = nesting(&mut TCompactInputProtocol::new(footer))
            .map_err(|_| refuse("the footer is damaged".into()))?;
        if depth > limits::NESTING {
            let limit = limits::NESTING;
            return Err(refuse(format!(
                "a column nests {depth} levels deep; the limit is {limit}"
            )));
        }
    }
    ArrowReaderMetadata::load(input, Default::default())
}

/// The depth of a footer's schema, which lists its elements depth first.
fn nesting(footer: &mut impl TInputProtocol) -> thrift::Result<usize> {
    footer.read_struct_begin()?;
    if !seek(footer, SCHEMA)? {
        return Ok(0);
    }
    // For each open group, the children still to come.
    let (mut open, mut deepest) = (Vec::<i32>::new(), 0);
    for _ in 0..footer.read_list_begin()?.size {
        deepest = deepest.max(open.len());
        footer.read_struct_begin()?;
        let mut children = 0;
        while seek(footer, CHILDREN)? {
            children = footer.read_i32()?;
        }
        footer.read_struct_end()?;
        if let Some(left) = open.last_mut() {
            *left -= 1;
        }
        open.push(children);
        while open.pop_if(|left| *left <= 0).is_some() {}
    }
    Ok(deepest.max(open.len()))
}

/// Skips to the value of a struct's field, or else to the struct's end.
fn seek(input: &mut impl TInputProtocol, id: i16) -> thrift::Result<bool> {
    loop {
        match input.read_field_begin()? {
            field if field.field_type == TType::Stop => return Ok(false),
            field if field.id == Some(id) => return Ok(true),
            field => input.skip(field.field_type)?,
        }
    }
}
