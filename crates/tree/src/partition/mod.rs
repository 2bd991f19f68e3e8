//! Keeps the rows of every open node together, in ascending order.
//!
//! A node owns a range of positions in one of two buffers. Splitting it writes its children to the
//! same range of the other buffer, so no row is copied back.

mod compress;
mod mask;

use std::ops::Range;

use exact::Level;
use hist_kernels::Rows;
use rayon::prelude::*;

pub(crate) use mask::{Sieve, mask_dense};

use crate::NodeId;

/// Rows per task: a multiple of 8, and few enough to be in cache still when they are divided.
const TASK_ROWS: usize = 1 << 14;

#[derive(Clone, Debug, Default)]
struct Span {
    positions: Range<usize>,
    /// `None` for a root that holds every row, whose positions are the rows.
    buffer: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Partition {
    buffers: [Vec<u32>; 2],
    /// Indexed by node.
    spans: Vec<Span>,
}

/// One node's split: where its rows are, and where its children's go.
struct Job<'a, M> {
    rows: Rows<'a>,
    out: &'a mut [u32],
    mask: M,
}

impl Partition {
    /// Starts again with all of `rows` rows in the root.
    pub fn reset(&mut self, rows: usize) {
        self.buffers.iter_mut().for_each(|buffer| buffer.resize(rows, 0));
        self.spans.clear();
        self.spans.push(Span { positions: 0..rows, buffer: None });
    }

    /// Keeps in the root the rows that `mask` selects, and makes the others the root of `rest`.
    pub fn separate(
        &mut self,
        level: Level,
        rest: &mut Self,
        mask: impl Fn(Rows<'_>, &mut [u8]) + Sync,
    ) {
        let all = self.buffers[0].len();
        let kept = Job { rows: Rows::all(all), out: &mut self.buffers[0], mask }.run(level);
        rest.reset(all - kept);
        rest.buffers[0].copy_from_slice(&self.buffers[0][kept..]);
        self.spans[0] = Span { positions: 0..kept, buffer: Some(0) };
        rest.spans[0].buffer = Some(0);
    }

    pub fn rows(&self, node: NodeId) -> Rows<'_> {
        let Span { positions, buffer } = &self.spans[node.index()];
        match buffer {
            None => Rows::all(positions.len()),
            Some(buffer) => Rows::List(&self.buffers[*buffer][positions.clone()]),
        }
    }

    /// The part of a node's rows that lies in `range`.
    pub fn rows_within(&self, node: NodeId, range: Range<usize>) -> Rows<'_> {
        match self.rows(node) {
            Rows::List(rows) => {
                let below = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
                Rows::List(&rows[below(range.start)..below(range.end)])
            }
            all => all.part(range),
        }
    }

    /// Hands each node's rows to its left child and the node after that, as its sieve says.
    pub fn split(&mut self, level: Level, splits: &[(NodeId, NodeId, &Sieve<'_>)]) {
        let mut splits = splits.to_vec();
        splits.sort_by_key(|(node, ..)| {
            let positions = &self.spans[node.index()].positions;
            (positions.start, positions.end)
        });

        let [mut first, mut second] = self.buffers.each_mut().map(Vec::as_mut_slice);
        let (mut jobs, mut passed, mut total) = (Vec::new(), 0, 0);
        for &(node, _, sieve) in &splits {
            let Span { positions, buffer } = &self.spans[node.index()];
            let [first, second] = [&mut first, &mut second].map(|rest| {
                &mut rest.split_off_mut(..positions.end - passed).expect("spans are disjoint")
                    [positions.start - passed..]
            });
            let (rows, out) = match buffer {
                None => (Rows::all(positions.len()), first),
                Some(0) => (Rows::List(first), second),
                Some(_) => (Rows::List(second), first),
            };
            let mask = move |rows: Rows<'_>, mask: &mut [u8]| sieve.mask(level, rows, mask);
            jobs.push(Job { rows, out, mask });
            (passed, total) = (positions.end, total + positions.len());
        }
        let together = if total <= TASK_ROWS { usize::MAX } else { 1 };
        let lefts: Vec<_> =
            jobs.into_par_iter().with_min_len(together).map(|job| job.run(level)).collect();

        for ((node, left, _), lefts) in splits.into_iter().zip(lefts) {
            let Span { positions: Range { start, end }, buffer } = self.spans[node.index()];
            let buffer = Some(usize::from(buffer == Some(0)));
            self.spans.resize(self.spans.len().max(left.index() + 2), Span::default());
            self.spans[left.index()] = Span { positions: start..start + lefts, buffer };
            self.spans[left.index() + 1] = Span { positions: start + lefts..end, buffer };
        }
    }
}

impl<M: Fn(Rows<'_>, &mut [u8]) + Sync> Job<'_, M> {
    /// Masks the rows, which tells every task where its rows go, and then divides them. Returns how
    /// many went left.
    fn run(self, level: Level) -> usize {
        let part = |task: usize| self.rows.part(task * TASK_ROWS..(task + 1) * TASK_ROWS);
        let mut mask = vec![0u8; self.rows.len().div_ceil(8)];
        let mask_part = |(task, mask): (usize, &mut [u8])| {
            (self.mask)(part(task), mask);
            count_ones(level, mask)
        };
        let counts: Vec<_> =
            mask.par_chunks_mut(TASK_ROWS / 8).enumerate().map(mask_part).collect();

        let lefts = counts.iter().sum();
        let (mut left, mut right) = self.out.split_at_mut(lefts);
        let place = |(task, &count): (usize, &usize)| {
            let (left, right) =
                (left.split_off_mut(..count)?, right.split_off_mut(..part(task).len() - count)?);
            Some((part(task), left, right))
        };
        let tasks: Vec<_> = counts.iter().enumerate().map_while(place).collect();
        tasks.into_par_iter().zip(mask.par_chunks(TASK_ROWS / 8)).for_each(
            |((rows, left, right), mask)| {
                compress::divide(level, rows, mask, left, right);
            },
        );
        lefts
    }
}

pub(crate) fn count_ones(level: Level, mask: &[u8]) -> usize {
    exact::vectorised!(level, mask.iter().map(|bits| bits.count_ones()).sum::<u32>() as usize)
}
