//! A sample of a column's texts, and the vocabulary that follows from it.
//!
//! Counts of tokens cannot be both bounded and merged exactly, but the texts with the lowest hashes can.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use ghist::{Tokenizer, Vocabulary};
use serde::{Deserialize, Serialize};

use super::{TokenBuffers, hash, present};
use crate::{Column, Result, limits};

/// Only the start of a longer text is sampled, so that the sample has hundreds at least.
const LONGEST_TEXT: usize = 1 << 13;
/// What a text takes in the sample beside its own bytes.
const ENTRY_BYTES: usize = 48;
/// A token in fewer rows teaches nothing about others.
const FEWEST_ROWS: u64 = 3;
/// In bytes. Anything longer is no word of a language.
const LONGEST_TOKEN: usize = 128;
/// The tokens that a vocabulary is chosen among, of which some will turn out to come together.
const CANDIDATES: usize = 3 * limits::TOKENS;
/// The tokens of a larger sample are counted in several passes, to keep the counts within 20 MB.
const BYTES_PER_PASS: usize = 1 << 19;

/// The different texts with the lowest hashes, up to the one that fills [`limits::TEXT_SAMPLE_BYTES`].
/// Every part of the column keeps those that the whole does, so their rows are counted exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TextSample {
    /// By hash, a text and its rows.
    texts: BTreeMap<u64, (Box<str>, u64)>,
    bytes: usize,
}

/// Where a token occurs in the sample.
#[derive(Clone, Copy, Default)]
struct Occurrence {
    rows: u64,
    /// The sum of the hashes of those texts.
    texts: u64,
}

impl TextSample {
    pub fn of(column: &Column) -> Result<Self> {
        let pieces = column.fold(|sample: &mut Self, _, cell| {
            if let Some(text) = present(cell, column.source())? {
                let ends = (0..=text.len().min(LONGEST_TEXT)).rev();
                let start = ends.filter_map(|end| text.get(..end)).next().unwrap_or_default();
                sample.add(hash(start), start, 1);
            }
            Ok(())
        })?;
        let mut all = Self::default();
        pieces.into_iter().for_each(|piece| all.merge(piece));
        Ok(all)
    }

    pub fn merge(&mut self, other: Self) {
        other.texts.into_iter().for_each(|(hash, (text, rows))| self.add(hash, &text, rows));
    }

    fn add(&mut self, hash: u64, text: &str, rows: u64) {
        let is_last = || self.texts.last_key_value().is_some_and(|(&last, _)| hash > last);
        if self.bytes >= limits::TEXT_SAMPLE_BYTES && is_last() {
            return;
        }
        let entry = self.texts.entry(hash).or_insert_with(|| {
            self.bytes += ENTRY_BYTES + text.len();
            (text.into(), 0)
        });
        entry.1 += rows;
        while let Some(last) = self.texts.last_entry() {
            let without = self.bytes - ENTRY_BYTES - last.get().0.len();
            if without < limits::TEXT_SAMPLE_BYTES {
                break;
            }
            last.remove();
            self.bytes = without;
        }
    }

    /// The commonest tokens, the commonest first. Of those that always come together, one is enough.
    pub fn vocabulary(&self) -> Vocabulary {
        let (mut common, mut spelled) = (self.common_tokens(), Vec::new());
        let mut buffers = TokenBuffers::default();
        for (text, _) in self.texts.values() {
            buffers.for_each_token(text, |token| {
                spelled.extend(common.remove(&hash(token)).map(|it| (it, token.to_owned())));
            });
        }
        spelled
            .sort_by_cached_key(|(it, token)| (Reverse(it.rows), !is_word(token), token.clone()));
        let mut taken = BTreeSet::new();
        let distinct = spelled.into_iter().filter(|(occurrence, _)| taken.insert(occurrence.texts));
        Vocabulary::new(Tokenizer::Words, distinct.map(|it| it.1).take(limits::TOKENS).collect())
    }

    /// By their hashes, since most tokens are too rare to be worth spelling.
    fn common_tokens(&self) -> AHashMap<u64, Occurrence> {
        let (passes, mut common) = (self.bytes.div_ceil(BYTES_PER_PASS) as u64, Vec::new());
        for pass in 0..passes {
            let counted = self.occurrences(|token| token % passes == pass).into_iter();
            common.extend(counted.filter(|(_, occurrence)| occurrence.rows >= FEWEST_ROWS));
            common.sort_unstable_by_key(|&(token, it)| (Reverse(it.rows), token));
            common.truncate(CANDIDATES);
        }
        common.into_iter().collect()
    }

    fn occurrences(&self, is_counted: impl Fn(u64) -> bool) -> AHashMap<u64, Occurrence> {
        let mut occurrences = AHashMap::<u64, Occurrence>::new();
        let (mut buffers, mut tokens) = (TokenBuffers::default(), Vec::new());
        for (&text_hash, (text, rows)) in &self.texts {
            buffers.for_each_token(text, |token| {
                tokens.extend((token.len() <= LONGEST_TOKEN).then(|| hash(token)));
            });
            tokens.retain(|&token| is_counted(token));
            tokens.sort_unstable();
            tokens.dedup();
            for token in tokens.drain(..) {
                let occurrence = occurrences.entry(token).or_default();
                occurrence.rows += rows;
                occurrence.texts = occurrence.texts.wrapping_add(text_hash);
            }
        }
        occurrences
    }
}

/// A whole word is the easiest to read in a report.
fn is_word(token: &str) -> bool {
    token.chars().all(char::is_alphanumeric)
}
