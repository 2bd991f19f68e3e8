//! A bounded sample of a stream, which depends on the rows' numbers and not on the batches.

use std::collections::BTreeMap;

use exact::Draws;
use gbm::Model;
use ghist::{Column, CsrBuf, Features};

/// The most rows, which a page shares out among its outputs once there are more than three.
const ROWS: usize = 2000;
/// The most SHAP values. Very wide models get fewer rows.
const VALUES: usize = 1 << 25;

/// The rows with the lowest draws.
#[derive(Debug)]
pub struct Sample {
    /// Each has the values of the fields, and the tokens that it holds, counted from the first.
    rows: BTreeMap<(u64, u64), (Vec<f64>, Vec<u32>)>,
    capacity: usize,
    fields: usize,
    tokens: usize,
    absent: f64,
    /// The number of rows that were offered.
    pub(crate) seen: u64,
}

impl Sample {
    /// An empty sample, of a size that suits the model.
    pub fn new(model: &Model) -> Self {
        let (schema, fields) = (model.schema(), model.schema().fields.len());
        let per_row = (fields + 1).saturating_mul(model.outputs());
        let drawn = 3 * ROWS / model.outputs().clamp(3, 6);
        let capacity = (VALUES / per_row).clamp(1, drawn);
        let (tokens, absent) = (schema.width() - fields, schema.absent.value());
        Self { rows: BTreeMap::new(), capacity, fields, tokens, absent, seen: 0 }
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
            let (mut values, mut tokens) = (vec![self.absent; self.fields], Vec::new());
            (0..features.dense_width()).for_each(|i| features.read(i, row, &mut values[i..=i]));
            for (feature, value) in features.stored(row) {
                match feature.checked_sub(self.fields) {
                    Some(token) => tokens.push(token as u32),
                    None => values[feature] = value,
                }
            }
            self.rows.insert(key, (values, tokens));
        }
        self.seen += features.rows() as u64;
    }

    /// The order is that of the draws, so no part of the file is drawn on top.
    pub(crate) fn into_rows(self) -> SampledRows {
        let (mut values, mut offsets, mut indices) = (Vec::new(), vec![0], Vec::new());
        let rows = self.rows.len();
        for (own, tokens) in self.rows.into_values() {
            values.extend(own);
            indices.extend(tokens);
            offsets.push(indices.len());
        }
        let ones = vec![1.0; indices.len()];
        let tokens =
            CsrBuf::new(offsets, indices, ones, self.tokens).expect("they came from a view");
        SampledRows { rows, values, tokens }
    }
}

/// The features of a sample that is complete.
#[derive(Clone, Debug)]
pub(crate) struct SampledRows {
    rows: usize,
    /// Those of the fields, row by row.
    pub values: Vec<f64>,
    tokens: CsrBuf,
}

impl SampledRows {
    pub fn features(&self) -> Features<'_> {
        let width = self.values.len() / self.rows.max(1);
        let column = |first: usize| Column::strided(&self.values[first..], width, self.rows);
        let columns = (0..width).map(column).collect::<Result<_, _>>();
        let all = columns.and_then(|all| Features::new(self.rows, all, Some(self.tokens.view())));
        all.expect("every row has every field")
    }
}
