//! Reads a column of free text: as its lengths, and as the tokens of a vocabulary.

use std::sync::OnceLock;

use ahash::AHashMap;
use ghist::{CsrBuf, Schema, Tokenizer, Vocabulary};

use super::index::kept;
use super::source::Cells;
use crate::Result;
use crate::text::{TokenBuffers, present};

/// Each token's place in one vocabulary. It is built when a text first needs it.
#[derive(Debug, Default)]
pub(super) struct TokenIndex(OnceLock<AHashMap<Box<str>, u32>>);

/// The known tokens of some rows, rising within each.
#[derive(Default)]
pub(super) struct TokenRows {
    places: Vec<u32>,
    /// Where each row ends.
    ends: Vec<usize>,
}

impl TokenRows {
    fn rows(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.places[start..end])
    }
}

/// Each row's number of characters.
pub(super) fn lengths(column: &impl Cells) -> Result<Vec<f64>> {
    let (lengths, _) = column.convert(|(): &mut (), cell| {
        Ok(present(cell, column.source())?.map_or(f64::NAN, |text| text.chars().count() as f64))
    })?;
    Ok(lengths)
}

/// The tokens of each piece of the column. `index` is that of `vocabulary`.
pub(super) fn read(
    column: &impl Cells,
    vocabulary: &Vocabulary,
    index: &TokenIndex,
) -> Result<Vec<TokenRows>> {
    let Vocabulary { tokenizer: Tokenizer::Words, tokens, .. } = vocabulary else {
        return Err(column.error(format!("the tokenizer {:?} is unknown", vocabulary.tokenizer)));
    };
    let index = kept(&index.0, || tokens.iter().map(|it| it.as_str().into()).zip(0..).collect());
    let pieces = column.fold(|state: &mut (TokenRows, TokenBuffers, Vec<u32>), _, cell| {
        let (rows, buffers, found) = state;
        if let Some(text) = present(cell, column.source())? {
            buffers.for_each_token(text, |token| found.extend(index.get(token)));
            found.sort_unstable();
            found.dedup();
            rows.places.append(found);
        }
        rows.ends.push(rows.places.len());
        Ok(())
    })?;
    Ok(pieces.into_iter().map(|(rows, ..)| rows).collect())
}

/// The sparse features of so many `rows`, from the pieces of each of the schema's `texts`.
pub(super) fn matrix(schema: &Schema, rows: usize, texts: &[Vec<TokenRows>]) -> Option<CsrBuf> {
    if texts.is_empty() {
        return None;
    }
    let firsts = schema.texts().map(|(_, _, tokens)| (tokens.start - schema.fields.len()) as u32);
    let each_row = texts.iter().map(|pieces| pieces.iter().flat_map(TokenRows::rows));
    let mut columns: Vec<_> = firsts.zip(each_row).collect();
    let entries = texts.iter().flatten().map(|piece| piece.places.len()).sum();
    let (mut offsets, mut indices) = (vec![0], Vec::with_capacity(entries));
    for _ in 0..rows {
        for (first, rows) in &mut columns {
            indices.extend(rows.next().unwrap_or_default().iter().map(|place| *first + place));
        }
        offsets.push(indices.len());
    }
    let width = schema.width() - schema.fields.len();
    Some(CsrBuf::new(offsets, indices, vec![1.0; entries], width).expect("each row's tokens rise"))
}
