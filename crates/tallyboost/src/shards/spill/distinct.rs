//! Estimates how many different texts each feature has, in little memory however many that is.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tables::Levels;

/// The most texts in the sample. Half as many still give the total within about 2%.
const SAMPLE: usize = 1 << 13;

/// The texts whose hashes end in `zeros` zero bits, which is one in `2^zeros` of the different ones.
#[derive(Default)]
pub(super) struct Distinct {
    zeros: u32,
    /// By hash, the feature and the length.
    sample: HashMap<u64, (usize, usize)>,
    features: usize,
}

impl Distinct {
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

    /// For each feature, the number of its texts and their bytes.
    pub fn by_feature(&self) -> Vec<[f64; 2]> {
        let (mut all, each) = (vec![[0.0; 2]; self.features], f64::from(self.zeros).exp2());
        for &(feature, bytes) in self.sample.values() {
            all[feature] = [all[feature][0] + each, all[feature][1] + each * bytes as f64];
        }
        all
    }
}
