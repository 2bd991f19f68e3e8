//! Exact sums of rows, gradients and Hessians, by category and fold.

use std::collections::{BTreeMap, HashMap};

use exact::scale;
use ghist::{BinIndex, Cuts, MISSING_BIN};
use hist_kernels::Grid;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{FOLDS, StatisticFolds, VARIANTS};
use crate::model::Derived;
use crate::stats::quantile::EXTRA_BITS;

/// The priors to choose from, in rows of the mean Hessian.
const PRIORS: [f64; 5] = [1.0, 4.0, 16.0, 64.0, 256.0];

/// One categorical feature or two. Their bins, at 16 bits each, form a row's *key*.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeyFeatures(pub Vec<usize>);

impl KeyFeatures {
    pub fn keys(&self, index: &BinIndex) -> impl Iterator<Item = u32> {
        let column = |&feature: &usize| index.column(feature).expect("categories are stored");
        let columns: Vec<_> = self.0.iter().map(column).collect();
        let key =
            move |row| columns.iter().fold(0, |key, bins| key << 16 | u32::from(bins.bin(row)));
        (0..index.rows() as u32).map(key)
    }

    /// A key as the model spells it.
    pub fn codes(&self, key: u32, cuts: &Cuts) -> Vec<u32> {
        let code = |(&feature, place): (&usize, usize)| match (key >> (16 * place)) as u16 {
            MISSING_BIN => Derived::MISSING,
            bin if bin == cuts.features()[feature].unknown_bin() => Derived::UNKNOWN,
            bin => u32::from(bin - 1),
        };
        self.0.iter().zip((0..self.0.len()).rev()).map(code).collect()
    }
}

/// Asks for the sums of rows, gradients and Hessians by category and fold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CategoryProbe {
    pub(super) features: Vec<KeyFeatures>,
    /// Each output's coarse grid, or none to count rows alone.
    pub(crate) grids: Vec<Grid>,
    /// Features with more keys than this, in all shards together, are given up.
    pub(super) most_keys: usize,
    pub(crate) folds: StatisticFolds,
}

impl CategoryProbe {
    /// An output's gradients and Hessians as whole numbers.
    pub(crate) fn round(&self, output: usize, [grads, hessians]: [&[f64]; 2]) -> Vec<[i32; 2]> {
        let grid = self.grids[output];
        let powers = [grid.grad_power(), grid.hess_power()];
        let [g, h] =
            powers.map(|power| move |&value: &f64| scale(value, EXTRA_BITS - power) as i32);
        grads.iter().zip(hessians).map(|(grad, hess)| [g(grad), h(hess)]).collect()
    }

    /// The answer for some rows, given their folds and each output's [rounded](Self::round) values.
    pub(crate) fn sum(
        &self,
        index: &BinIndex,
        folds: &[u8],
        rounded: &[Vec<[i32; 2]>],
    ) -> CategoryTotals {
        let width = 1 + 2 * rounded.len();
        let sum = |features: &KeyFeatures| {
            let mut sums: HashMap<u32, Vec<[i64; FOLDS]>> = HashMap::new();
            let rows = features.keys(index).zip(folds).enumerate();
            for (row, (key, &fold)) in rows.filter(|(_, (_, fold))| usize::from(**fold) < FOLDS) {
                let sums = sums.entry(key).or_insert_with(|| vec![[0; FOLDS]; width]);
                let values = std::iter::once(1).chain(rounded.iter().flat_map(|all| all[row]));
                sums.iter_mut()
                    .zip(values)
                    .for_each(|(sum, v)| sum[usize::from(fold)] += i64::from(v));
            }
            (sums.len() <= self.most_keys).then(|| sums.into_iter().collect())
        };
        CategoryTotals { sums: self.features.par_iter().map(sum).collect(), probe: self.clone() }
    }
}

/// Per key: the rows of each fold, and then each output's gradients and Hessians.
type ByKey = BTreeMap<u32, Vec<[i64; FOLDS]>>;

/// The answer to a [`CategoryProbe`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CategoryTotals {
    probe: CategoryProbe,
    sums: Vec<Option<ByKey>>,
}

impl CategoryTotals {
    pub(crate) fn merge(&mut self, other: Self) {
        for (ours, theirs) in self.sums.iter_mut().zip(other.sums) {
            let both = ours.take().zip(theirs).map(|(mut ours, theirs)| {
                for (key, more) in theirs {
                    let sums = ours.entry(key).or_insert_with(|| vec![[0; FOLDS]; more.len()]);
                    let pairs = sums.as_flattened_mut().iter_mut().zip(more.as_flattened());
                    pairs.for_each(|(sum, more)| *sum += more);
                }
                ours
            });
            *ours = both.filter(|sums| sums.len() <= self.probe.most_keys);
        }
    }

    /// The sums that were not given up, and that have rows.
    pub(super) fn into_kept(self) -> Vec<CategorySums> {
        let keep = |(features, sums): (KeyFeatures, Option<ByKey>)| {
            let (keys, sums) = sums.filter(|sums| !sums.is_empty())?.into_iter().unzip();
            Some(CategorySums { features, keys, sums, grids: self.probe.grids.clone() })
        };
        self.probe.features.iter().cloned().zip(self.sums).filter_map(keep).collect()
    }
}

/// The sums of all shards for some features.
pub(super) struct CategorySums {
    pub features: KeyFeatures,
    /// Ascending.
    pub keys: Vec<u32>,
    sums: Vec<Vec<[i64; FOLDS]>>,
    grids: Vec<Grid>,
}

impl CategorySums {
    pub fn outputs(&self) -> usize {
        self.grids.len()
    }

    /// Each key's training rows. A count holds no label, so no fold is left out of it.
    pub fn counts(&self) -> Vec<[f64; VARIANTS]> {
        self.sums.iter().map(|sums| [sums[0].iter().sum::<i64>() as f64; VARIANTS]).collect()
    }

    /// Per key and left-out fold, the effect on an output's margin.
    pub fn effects(&self, output: usize) -> Vec<[f64; VARIANTS]> {
        let (grid, (prior, _)) = (self.grids[output], self.best_prior(output));
        let real = |units| scale(units, grid.grad_power() - grid.hess_power()) + 0.0;
        self.gradient_sums(output).map(|sums| steps(sums, prior).map(real)).collect()
    }

    /// What the effects alone would take off the loss of the folds that they do not know. It only
    /// compares with the gains of other features, and is that of the first `outputs`.
    pub fn gain(&self, outputs: usize) -> f64 {
        let grids = || self.grids.iter().take(outputs);
        let power = |grid: Grid| 2 * grid.grad_power() - grid.hess_power();
        let top = grids().copied().map(power).max().unwrap_or(0);
        let gain = |(output, &grid)| scale(self.best_prior(output).1, power(grid) - top);
        grids().enumerate().map(gain).sum()
    }

    /// `size` of the training rows' `values`, evenly spaced.
    pub fn sample(&self, values: &[[f64; VARIANTS]], size: u64) -> Vec<f64> {
        let (rows, mut seen, mut sample) = (self.rows() as u64, 0, Vec::new());
        for (sums, values) in self.sums.iter().zip(values) {
            for (&count, &value) in sums[0].iter().zip(values) {
                seen += count as u64;
                sample.resize((seen * size).div_ceil(rows) as usize, value);
            }
        }
        sample
    }

    fn rows(&self) -> i64 {
        self.sums.iter().flat_map(|sums| sums[0]).sum()
    }

    fn gradient_sums(&self, output: usize) -> impl Iterator<Item = [[i64; FOLDS]; 2]> {
        self.sums.iter().map(move |sums| [sums[1 + 2 * output], sums[2 + 2 * output]])
    }

    /// The prior whose effects gain most on the folds that they do not know, and that gain.
    fn best_prior(&self, output: usize) -> (f64, f64) {
        let hess: i64 = self.gradient_sums(output).flat_map(|[_, hessians]| hessians).sum();
        let gain = |prior| {
            let of_key = |gradient_sums @ [grads, hessians]: [[i64; FOLDS]; 2]| {
                let folds =
                    steps(gradient_sums, prior).into_iter().zip(grads.into_iter().zip(hessians));
                folds.map(|(step, (grad, hess))| -step * (2.0 * grad as f64 + step * hess as f64))
            };
            (prior, self.gradient_sums(output).flat_map(of_key).sum())
        };
        let gains = PRIORS.map(|rows| gain((rows * hess as f64 / self.rows() as f64).max(1.0)));
        gains.into_iter().fold(gains[0], |best, other| if other.1 > best.1 { other } else { best })
    }
}

/// The Newton step without each fold, and then with all.
fn steps([grads, hessians]: [[i64; FOLDS]; 2], prior: f64) -> [f64; VARIANTS] {
    let others =
        |sums: [i64; FOLDS], fold| (sums.iter().sum::<i64>() - sums.get(fold).unwrap_or(&0)) as f64;
    std::array::from_fn(|fold: usize| -others(grads, fold) / (others(hessians, fold) + prior))
}
