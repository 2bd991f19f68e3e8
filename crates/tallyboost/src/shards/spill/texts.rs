//! Estimates how many different texts each feature has, in little memory however many that is.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tables::{Levels, limits};

/// The most texts in the sample. Half as many still give the total within about 2%.
const SAMPLE: usize = 1 << 13;

/// The different texts of one feature.
#[derive(Clone, Copy, Default)]
pub(super) struct Texts {
    pub count: f64,
    pub bytes: f64,
}

/// What columns of free text come to at most.
#[derive(Clone, Copy, Default)]
pub(super) struct FreeText {
    /// Those of all vocabularies, and of a row.
    pub tokens: f64,
    pub tokens_per_row: f64,
    /// The memory that choosing the vocabularies takes.
    pub counting: f64,
}

impl FreeText {
    /// For so many `columns`, which may take all the bytes of the rows.
    pub fn new(columns: usize, rows: f64, bytes_per_row: f64) -> Self {
        let most_tokens = (columns * limits::TOKENS) as f64;
        // A word of five letters gives four tokens, and a character without spaces three for its bytes.
        let tokens_per_row = bytes_per_row.min(most_tokens);
        let bytes = rows * (bytes_per_row + 48.0 * columns as f64);
        let sampled = bytes.min((columns * limits::TEXT_SAMPLE_BYTES) as f64);
        let counting = 4.0 * sampled + 40.0 * sampled.min(5e5);
        Self { tokens: most_tokens.min(rows * tokens_per_row / 3.0), tokens_per_row, counting }
    }
}

/// The texts whose hashes end in `zeros` zero bits, which is one in `2^zeros` of the different ones.
#[derive(Default)]
pub(super) struct TextSketch {
    zeros: u32,
    /// By hash, the feature and the length.
    sample: HashMap<u64, (usize, usize)>,
    features: usize,
}

impl TextSketch {
    pub fn add(&mut self, levels: &Levels) {
        for (feature, text) in levels.texts() {
            self.features = self.features.max(feature + 1);
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((feature, text));
            if hash.trailing_zeros() >= self.zeros {
                self.sample.insert(hash, (feature, text.len()));
            }
            if self.sample.len() > SAMPLE {
                self.zeros += 1;
                self.sample.retain(|hash, _| hash.trailing_zeros() >= self.zeros);
            }
        }
    }

    pub fn by_feature(&self) -> Vec<Texts> {
        let mut all = vec![Texts::default(); self.features];
        let weight = f64::from(self.zeros).exp2();
        for &(feature, bytes) in self.sample.values() {
            all[feature].count += weight;
            all[feature].bytes += weight * bytes as f64;
        }
        all
    }
}
