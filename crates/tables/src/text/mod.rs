//! Free text: telling it from categories, choosing its vocabulary, and cutting it into tokens.

mod prose;
mod sample;
mod tokenizer;

pub(crate) use prose::{Sentences, is_sentence};
pub(crate) use sample::TextSample;
pub(crate) use tokenizer::TokenBuffers;

use exact::Draws;
use messages::{Message, message};

use crate::cells::Cell;
use crate::origin::FileInfo;

/// A cell of a column of free text without its padding, unless it is missing.
pub(crate) fn present<'a>(cell: Cell<'a>, source: &FileInfo) -> Result<Option<&'a str>, Message> {
    match cell.trimmed() {
        Cell::Null => Ok(None),
        Cell::Text(text) => Ok((!source.missing.among_text(text)).then_some(text)),
        other => Err(message!("{} is not text; give the column as strings", other.quoted())),
    }
}

/// It is the same on every machine.
fn hash(text: &str) -> u64 {
    text.as_bytes().chunks(8).fold(text.len() as u64, |hash, chunk| {
        let mut bytes = [0; 8];
        bytes[..chunk.len()].copy_from_slice(chunk);
        Draws::new(hash).bits(u64::from_le_bytes(bytes))
    })
}
