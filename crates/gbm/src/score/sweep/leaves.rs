//! Adding the leaf that each row's number stands for.

use std::ops::Range;

use exact::SimdLevel;
use exact::fearless_simd::f64x4;
use exact::fearless_simd::prelude::*;

#[cfg(target_arch = "x86_64")]
use super::pages::{self, PAGE, Page};
use super::program::MAX_NUMBERS;
use super::rows::Numbers;
use crate::score::block::ROWS;

/// One output's margins for the rows of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Sums(pub(super) [f64; ROWS]);

/// The leaves of all trees, each tree's in the order of its program's numbers.
#[derive(Default)]
pub(super) struct Values {
    values: Vec<f64>,
    #[cfg(target_arch = "x86_64")]
    pages: Vec<Page>,
}

impl Values {
    pub(super) fn push(&mut self, values: impl Iterator<Item = f64>) -> Leaves {
        let first = self.values.len();
        self.values.extend(values);
        Leaves {
            values: first..self.values.len(),
            #[cfg(target_arch = "x86_64")]
            pages: {
                let first_page = self.pages.len();
                self.pages.extend(pages::pages(&self.values[first..]));
                first_page..self.pages.len()
            },
        }
    }

    /// Pads the list, so that any number can index any tree's part.
    pub(super) fn finish(mut self) -> Self {
        self.values.resize(self.values.len() + MAX_NUMBERS, 0.0);
        self.values.shrink_to_fit();
        self
    }
}

/// One tree's part of the [`Values`].
pub(super) struct Leaves {
    values: Range<usize>,
    #[cfg(target_arch = "x86_64")]
    pages: Range<usize>,
}

impl Leaves {
    /// Adds to the first `rows` sums, and perhaps to later ones.
    pub(super) fn add(
        &self,
        level: SimdLevel,
        all: &Values,
        numbers: &Numbers,
        rows: usize,
        sums: &mut Sums,
    ) {
        #[cfg(target_arch = "x86_64")]
        if let (SimdLevel::Avx512(_, avx512), false) = (level, self.pages.is_empty()) {
            let (pages, places) = (&all.pages[self.pages.clone()], numbers.bytes(level, 0));
            let numbers = numbers.bytes(level, PAGE.ilog2() as usize);
            return pages::add(avx512, pages, &numbers, &places, rows, sums);
        }
        let values: &[f64; MAX_NUMBERS] =
            all.values[self.values.start..].first_chunk().expect("the list is padded");
        if self.values.len() <= 1 << u8::BITS {
            let (numbers, value) = (numbers.bytes(level, 0), |at: u8| values[usize::from(at)]);
            exact::vectorised!(level, simd => look_up(simd, numbers.as_flattened(), value, rows, sums));
        } else {
            let numbers = numbers.by_row(level);
            let value = |at: u16| values[usize::from(at) % MAX_NUMBERS];
            exact::vectorised!(level, simd => look_up(simd, &numbers, value, rows, sums));
        }
    }
}

#[inline(always)]
fn look_up<S: Simd, T: Copy>(
    simd: S,
    numbers: &[T],
    value: impl Fn(T) -> f64,
    rows: usize,
    sums: &mut Sums,
) {
    let groups = sums.0.as_chunks_mut::<16>().0.iter_mut().zip(numbers.as_chunks::<16>().0);
    for (sums, numbers) in groups.take(rows.div_ceil(16)) {
        for (sums, &[a, b, c, d]) in
            sums.as_chunks_mut::<4>().0.iter_mut().zip(numbers.as_chunks::<4>().0)
        {
            let leaves = f64x4::load_array(simd, [value(a), value(b), value(c), value(d)]);
            (f64x4::load_array_ref(simd, sums) + leaves).store_array(sums);
        }
    }
}
