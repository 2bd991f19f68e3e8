//! A bounded sample of a stream, which depends on the rows' numbers and not on the batches.

use std::collections::BTreeMap;

use exact::Draws;
use gbm::Model;
use ghist::Features;

/// The most rows, which a page shares out among its outputs once there are more than three.
const ROWS: usize = 2000;
/// The most SHAP values. Very wide models get fewer rows.
const VALUES: usize = 1 << 25;

/// The rows with the lowest draws.
#[derive(Debug)]
pub struct Sample {
    rows: BTreeMap<(u64, u64), Vec<f64>>,
    capacity: usize,
    absent: f64,
    /// The number of rows that were offered.
    pub(crate) seen: u64,
}

impl Sample {
    /// An empty sample, of a size that suits the model.
    pub fn new(model: &Model) -> Self {
        let per_row = (model.schema().fields.len() + 1).saturating_mul(model.outputs());
        let drawn = 3 * ROWS / model.outputs().clamp(3, 6);
        let capacity = (VALUES / per_row).clamp(1, drawn);
        Self { rows: BTreeMap::new(), capacity, absent: model.schema().absent.value(), seen: 0 }
    }

    /// Whether no row was offered.
    pub fn is_empty(&self) -> bool {
        self.seen == 0
    }

    /// Draws from the next rows.
    pub fn offer(&mut self, features: &Features<'_>) {
        let draws = Draws::new(0);
        for (row, number) in (0..features.rows()).zip(self.seen..) {
            let key = (draws.bits(number), number);
            if self.rows.len() == self.capacity {
                let Some(last) = self.rows.last_entry().filter(|last| key < *last.key()) else {
                    continue;
                };
                last.remove();
            }
            let mut values = vec![self.absent; features.width()];
            (0..features.dense_width()).for_each(|i| features.read(i, row, &mut values[i..=i]));
            features.stored(row).for_each(|(i, value)| values[i] = value);
            self.rows.insert(key, values);
        }
        self.seen += features.rows() as u64;
    }

    /// The features, row by row. The order is that of the draws, so no part of the file is drawn on top.
    pub(crate) fn into_values(self) -> Vec<f64> {
        self.rows.into_values().flatten().collect()
    }
}
