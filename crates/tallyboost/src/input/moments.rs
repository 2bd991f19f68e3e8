//! The means and covariances of some columns, from exact sums.

use exact::Sum;
use ghist::Absent;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::profile::BLOCK;
use super::rows::EncodedRows;
use crate::Result;

/// A row counts only if its values are all smaller than this, so that their products are finite.
const LARGEST: f64 = 1e140;

/// A number that each row has.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Variable {
    Feature(usize),
    /// The first label.
    Label,
    /// 1 if the row is of this class, and otherwise 0.
    Class(usize),
}

/// The sums of the products of each pair among some variables and a last one, which is always 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    variables: usize,
    /// The lower triangle, row by row.
    sums: Vec<Sum>,
}

impl Moments {
    /// Those of the rows that lack none of the `variables`.
    pub fn of(rows: &EncodedRows, variables: &[Variable], absent: Absent) -> Result<Self> {
        let (features, count) = (rows.features()?, variables.len());
        let label = |row| rows.meta.labels[row * (rows.meta.labels.len() / rows.len())];
        let none = || Self { variables: count, sums: vec![Sum::default(); place(count + 1, 0)] };
        let add_block = |mut moments: Self, first: usize| {
            let mut values = vec![1.0; count + 1];
            for row in first..rows.len().min(first + BLOCK) {
                for (value, variable) in values.iter_mut().zip(variables) {
                    *value = match *variable {
                        Variable::Feature(feature) => {
                            features.get(row, feature).unwrap_or(absent.value())
                        }
                        Variable::Label => label(row),
                        Variable::Class(class) => f64::from(label(row) == class as f64),
                    };
                }
                if values.iter().all(|value| value.abs() < LARGEST) {
                    moments.add(&values);
                }
            }
            moments
        };
        let blocks = (0..rows.len()).into_par_iter().step_by(BLOCK);
        Ok(blocks.fold(none, add_block).reduce(none, |mut ours, theirs| {
            ours.merge(&theirs);
            ours
        }))
    }

    fn add(&mut self, values: &[f64]) {
        for (i, a) in values.iter().enumerate() {
            let sums = self.sums[place(i, 0)..].iter_mut();
            sums.zip(&values[..=i]).for_each(|(sum, b)| sum.add(a * b));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    pub fn rows(&self) -> f64 {
        self.sums[place(self.variables, self.variables)].value()
    }

    /// It is NaN without rows.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        self.mean_product(a, b)
            - self.mean_product(a, self.variables) * self.mean_product(b, self.variables)
    }

    /// A variable's standard deviation, or 0 if that is lost in the rounding of its squares.
    pub fn deviation(&self, variable: usize) -> f64 {
        let variance = self.covariance(variable, variable);
        if variance > 1e-12 * self.mean_product(variable, variable) { variance.sqrt() } else { 0.0 }
    }

    fn mean_product(&self, a: usize, b: usize) -> f64 {
        self.sums[place(a.max(b), a.min(b))].value() / self.rows()
    }
}

fn place(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}
