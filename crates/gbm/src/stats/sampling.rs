//! Row sampling. A row that is not drawn gets a negative Hessian, which drops it from the tree.

use exact::{Draws, scale, simd_level, vectorised_512};
use hist_kernels::Grid;
use serde::{Deserialize, Serialize};

/// How much a Hessian adds to a row's size, both in coarse units. Without it, rows that are fitted
/// well would never be drawn, and leaves would lose their cover.
const HESSIAN_SHARE: f64 = 0.1;
/// Sizes are counted in buckets of an eighth of an octave: the top bits of an `f32`.
const BUCKET_SHIFT: u32 = 20;
/// Sizes lie between these, in coarse units. The largest gradient has under 2^17.
const SMALLEST: f32 = 1.0 / 1024.0;
const LARGEST: f32 = (1 << 18) as f32;
const BUCKETS: usize = ((LARGEST.to_bits() - SMALLEST.to_bits()) >> BUCKET_SHIFT) as usize;

/// The rule for drawing one tree's rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Sampler {
    /// Each row with this probability.
    Uniform(f64),
    /// Minimal variance sampling: a row with probability `size / threshold`, and weighted by the
    /// inverse, so that every sum keeps its expectation.
    #[allow(missing_docs, reason = "the variant's comment covers them")]
    BySize { coarse: Grid, threshold: f64 },
}

impl Sampler {
    /// For a twin in another language: the least and the greatest size, and the number of buckets.
    #[doc(hidden)]
    pub const SIZES: ([f32; 2], usize) = ([SMALLEST, LARGEST.next_down()], BUCKETS);

    /// What a row's gradient and its Hessian are multiplied by in its size.
    #[doc(hidden)]
    pub fn size_factors(coarse: Grid) -> [f64; 2] {
        [scale(1.0, -coarse.grad_power()), scale(HESSIAN_SHARE, -coarse.hess_power())]
    }

    /// Draws from consecutive rows, numbered from `first_row` through all shards.
    pub fn apply(self, draws: Draws, first_row: u64, grads: &mut [f64], hessians: &mut [f64]) {
        match self {
            Self::Uniform(share) => {
                // `draws.unit(row) < share` in whole numbers, which vectorises.
                let limit = scale(share, 53).ceil() as i64;
                vectorised_512!(simd_level(), {
                    for (i, hess) in hessians.iter_mut().enumerate() {
                        let draw = (draws.bits(first_row.wrapping_add(i as u64)) >> 11) as i64;
                        *hess = if draw < limit { *hess } else { -1.0 };
                    }
                });
            }
            Self::BySize { coarse, threshold } => {
                let size = sizer(coarse);
                for ((grad, hess), row) in grads.iter_mut().zip(hessians).zip(first_row..) {
                    let probability = (f64::from(size(*grad, *hess)) / threshold).min(1.0);
                    *grad /= probability;
                    *hess = if draws.unit(row) < probability { *hess / probability } else { -1.0 };
                }
            }
        }
    }

    /// The answer to [`Step::CountSizes`](crate::backend::Step::CountSizes): the number of rows in each bucket of
    /// sizes, and the sum of their sizes in whole units of the least.
    pub fn count_sizes(coarse: Grid, grads: &[f64], hessians: &[f64]) -> Vec<u64> {
        let (mut sizes, size) = (vec![0; 2 * BUCKETS], sizer(coarse));
        for (&grad, &hess) in grads.iter().zip(hessians).filter(|(_, hess)| **hess >= 0.0) {
            let size = size(grad, hess);
            let [count, sum] = &mut sizes.as_chunks_mut().0
                [((size.to_bits() - SMALLEST.to_bits()) >> BUCKET_SHIFT) as usize];
            (*count, *sum) = (*count + 1, *sum + u64::from((size / SMALLEST) as u32));
        }
        sizes
    }
}

fn sizer(coarse: Grid) -> impl Fn(f64, f64) -> f32 {
    let [grad_factor, hess_factor] = Sampler::size_factors(coarse);
    move |grad, hess| {
        let (grad, hess) = (grad * grad_factor, hess * hess_factor);
        ((grad * grad + hess * hess).sqrt() as f32).max(SMALLEST).min(LARGEST.next_down())
    }
}

/// The threshold at which `share` of the rows are expected to be drawn. From the largest sizes
/// down, a bucket is drawn for certain while its mean is above the threshold for the rest.
pub(crate) fn threshold(sizes: &[u64], share: f64) -> f64 {
    let buckets = sizes.as_chunks::<2>().0;
    let [rows, mut mass] =
        [0, 1].map(|field| buckets.iter().map(|bucket| bucket[field]).sum::<u64>());
    let mut wanted = share * rows as f64;
    for &[count, sum] in buckets.iter().rev().filter(|[count, _]| *count > 0) {
        if sum == mass || sum as f64 / count as f64 <= mass as f64 / wanted {
            break;
        }
        (mass, wanted) = (mass - sum, wanted - count as f64);
    }
    mass as f64 * f64::from(SMALLEST) / wanted
}
