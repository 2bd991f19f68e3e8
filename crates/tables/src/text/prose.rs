//! Tells free text from names, codes and labels: it has sentences, and they seldom repeat.

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

/// The points that make a sentence: four words as prose writes them, or eight with capitals, which few
/// names and addresses reach.
const SENTENCE: usize = 24;
const LOWER_CASE_WORD: usize = 7;
const CASELESS_WORD: usize = 5;
const CAPITALISED_WORD: usize = 3;

/// Fewer different sentences are a list to choose from, as are those with more rows each.
const FEWEST_DIFFERENT: u64 = 30;
const MOST_ROWS_EACH: u64 = 4;
/// So many hashes give the number of different sentences within about 6%.
const HASHES: usize = 256;

/// Whether a text has enough words.
pub(crate) fn is_sentence(text: &str) -> bool {
    let mut total = 0;
    text.split_whitespace().any(|word| {
        total += points(word);
        total >= SENTENCE
    })
}

/// Those of some characters between spaces.
fn points(word: &str) -> usize {
    let unspaced = if word.is_ascii() { 0 } else { word.chars().map(unspaced_points).sum() };
    match word.chars().find(|c| c.is_alphabetic()) {
        _ if unspaced > 0 => unspaced,
        // Digits make a code.
        _ if word.contains(|c: char| c.is_ascii_digit()) => 0,
        Some(first) if first.is_lowercase() => LOWER_CASE_WORD,
        Some(first) if first.is_uppercase() => CAPITALISED_WORD,
        Some(_) => CASELESS_WORD,
        None => 0,
    }
}

/// Those of a character in a script that has no spaces between its words.
fn unspaced_points(character: char) -> usize {
    match character {
        _ if is_combining_mark(character) => 0,
        // No name has these.
        '。' | '、' | '，' | '！' | '？' => LOWER_CASE_WORD,
        // Hiragana and Han.
        '\u{3040}'..='\u{309f}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' => 2,
        // Thai to Myanmar, Khmer and Katakana take more for a word.
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{30a0}'..='\u{30ff}' => 1,
        _ => 0,
    }
}

/// The sentences among a column's values. It is bounded, and merges exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sentences {
    rows: u64,
    /// The lowest of their different hashes, rising.
    hashes: Vec<u64>,
}

impl Sentences {
    pub fn add(&mut self, sentence: &str) {
        self.rows += 1;
        self.add_hash(super::hash(sentence));
    }

    /// Counts one more row for a sentence that was added before.
    pub fn repeat(&mut self) {
        self.rows += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        other.hashes.iter().for_each(|&hash| self.add_hash(hash));
    }

    /// Whether they make free text of a column with so many values.
    pub fn are_free_text(&self, values: u64) -> bool {
        let different = self.different();
        let seldom_repeat =
            different * MOST_ROWS_EACH >= self.rows || different > ghist::Categories::MAX as u64;
        3 * self.rows >= values && different >= FEWEST_DIFFERENT && seldom_repeat
    }

    fn add_hash(&mut self, hash: u64) {
        if let Err(place @ ..HASHES) = self.hashes.binary_search(&hash) {
            self.hashes.truncate(HASHES - 1);
            self.hashes.insert(place, hash);
        }
    }

    /// The closer the lowest hashes lie, the more there are.
    fn different(&self) -> u64 {
        match self.hashes.get(HASHES - 1) {
            Some(&last) => {
                (((HASHES as u128 - 1) << 64) / u128::from(last)).min(self.rows.into()) as u64
            }
            None => self.hashes.len() as u64,
        }
    }
}
