//! Tells whole numbers that were handed out, one to a row, from measured ones.

use gbm::MetaInfo;
use ghist::Features;
use serde::{Deserialize, Serialize};

use super::profile::BLOCK;

/// Repeats are looked for among so many of the lowest numbers.
const NUMBERS: usize = 1 << 13;
/// This many repeats, if chance would give them, are never all absent by chance.
const EXPECTED_REPEATS: f64 = 12.0;
/// The labels are followed through so many stretches of the feature's range.
const STRETCHES: usize = 64;

/// A feature of whole numbers, and its least and greatest one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WholeRange {
    pub feature: usize,
    pub least: f64,
    pub most: f64,
}

/// What some rows show of such a feature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CounterEvidence {
    /// The lowest numbers that there is room for, and the rows that have one.
    numbers: f64,
    rows: u64,
    /// A bit for each of them that occurs.
    occur: Vec<u64>,
    /// The least and the greatest label in each stretch.
    labels: Vec<[f64; 2]>,
}

impl CounterEvidence {
    pub fn of(features: &Features<'_>, meta: &MetaInfo, range: WholeRange) -> Self {
        let (room, each) = (range.most - range.least + 1.0, meta.labels.len() / meta.rows().max(1));
        let (occur, labels) = (vec![0; NUMBERS / 64], vec![[f64::MAX, f64::MIN]; STRETCHES]);
        let mut evidence = Self { numbers: room.min(NUMBERS as f64), rows: 0, occur, labels };
        for first in (0..features.rows()).step_by(BLOCK) {
            let mut values = vec![0.0; BLOCK.min(features.rows() - first)];
            features.read(range.feature, first, &mut values);
            for (row, value) in (first..).zip(values) {
                let (place, label) = (value - range.least, meta.labels[row * each]);
                let stretch = ((place / room * STRETCHES as f64) as usize).min(STRETCHES - 1);
                widen(&mut evidence.labels[stretch], [label; 2]);
                if let Some(bits) = evidence.occur.get_mut(place as usize / 64) {
                    *bits |= 1 << (place as usize % 64);
                    evidence.rows += 1;
                }
            }
        }
        evidence
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.occur.iter_mut().zip(other.occur).for_each(|(ours, theirs)| *ours |= theirs);
        self.labels.iter_mut().zip(other.labels).for_each(|(ours, theirs)| widen(ours, theirs));
    }

    /// Whether the numbers lie so close together that measured ones would repeat, yet hardly do.
    pub fn counts_rows(&self) -> bool {
        let distinct: u32 = self.occur.iter().map(|bits| bits.count_ones()).sum();
        let rows = self.rows as f64;
        let expected = rows * rows / (2.0 * self.numbers);
        expected >= EXPECTED_REPEATS && rows - f64::from(distinct) <= 0.02 * expected.min(rows)
    }

    /// Whether the rows were sorted or grouped by their label, and then numbered. The numbers then give
    /// the label away, and would win any validation.
    pub fn follows_label(&self) -> bool {
        let stretches: Vec<_> = self.labels.iter().filter(|[least, most]| least <= most).collect();
        let rises = stretches.is_sorted_by(|a, b| a[1] <= b[0]);
        let falls = stretches.is_sorted_by(|a, b| a[0] >= b[1]);
        // Between two runs of one label each, a single stretch is mixed.
        let (pure, mixed): (Vec<&[f64; 2]>, Vec<_>) =
            stretches.iter().partition(|it| it[0] == it[1]);
        let mut runs: Vec<_> = pure.iter().map(|it| it[0]).collect();
        runs.dedup();
        let is_first = |(run, label): (usize, &f64)| !runs[..run].contains(label);
        let is_grouped = mixed.len() < runs.len()
            && 4 * runs.len() <= stretches.len()
            && runs.iter().enumerate().all(is_first);
        rises || falls || is_grouped
    }
}

fn widen([least, most]: &mut [f64; 2], other: [f64; 2]) {
    (*least, *most) = (least.min(other[0]), most.max(other[1]));
}
