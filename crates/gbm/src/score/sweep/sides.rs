//! The left sides of the splits that are no set of the [binner](super::bins)'s own.

use std::ops::Range;

use exact::SimdLevel;
use exact::fearless_simd::prelude::*;

use super::bins::{NONE, Slot};
use super::rows::RowSet;

/// Lists of terms are padded to a multiple of this, so that fewer lengths occur.
const GROUP: usize = 2;

/// Sets to compute, each the exclusive or of some others.
#[derive(Default)]
pub(super) struct Sides {
    terms: Vec<[Slot; GROUP]>,
    runs: Vec<Run>,
}

/// Sets with consecutive slots and equally many terms, so that the processor predicts the loops.
struct Run {
    slots: Range<usize>,
    groups: usize,
}

impl Sides {
    /// Takes the numbers and terms of some conditions, and writes each one's left side to `slots`.
    /// New sets have the slots from `first` on.
    pub(super) fn new(
        conditions: impl Iterator<Item = (usize, Vec<Slot>)>,
        first: usize,
        slots: &mut [Slot],
    ) -> Self {
        let mut lists = Vec::new();
        for (number, terms) in conditions {
            match terms[..] {
                [] => slots[number] = NONE,
                [only] => slots[number] = only,
                _ => lists.push((terms.len().div_ceil(GROUP), terms, number)),
            }
        }
        lists.sort_unstable();
        lists.iter().zip(first..).for_each(|(&(.., number), slot)| slots[number] = slot as Slot);
        let (mut sides, mut next) = (Self::default(), first);
        for run in lists.chunk_by(|a, b| a.0 == b.0) {
            let groups = run[0].0;
            sides.runs.push(Run { slots: next..next + run.len(), groups });
            next += run.len();
            for (_, terms, _) in run {
                let term = |at: usize| terms.get(at).copied().unwrap_or(NONE);
                let group = |group| std::array::from_fn(|i| term(group * GROUP + i));
                sides.terms.extend((0..groups).map(group));
            }
        }
        sides
    }

    /// The slot after its last, if it has any.
    pub(super) fn end(&self) -> Option<usize> {
        self.runs.last().map(|run| run.slots.end)
    }

    /// The sets that [`Sides::fill`] reads.
    pub(super) fn loads(&self) -> usize {
        self.terms.len() * GROUP
    }

    pub(super) fn fill(&self, level: SimdLevel, sets: &mut [RowSet]) {
        if !self.runs.is_empty() {
            exact::vectorised_512!(level, simd => self.fill_with(simd, sets));
        }
    }

    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, sets: &mut [RowSet]) {
        let mut terms = self.terms.as_slice();
        for run in &self.runs {
            let (inputs, outputs) = sets[..run.slots.end].split_at_mut(run.slots.start);
            for output in outputs {
                let (own, rest) = terms.split_at(run.groups);
                terms = rest;
                let mut side = RowSet::NONE.load(simd);
                for &[a, b] in own {
                    side ^= inputs[a as usize].load(simd) ^ inputs[b as usize].load(simd);
                }
                output.store(side);
            }
        }
    }
}
