//! One pass over a shard: counting its values in the key ranges that a survey asks about.

use exact::{simd_level, vectorised};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::key::{Locator, key, read_keys};
use crate::{Absent, Features};

/// Features that one task counts together, so that row-major data is read a cache line at a time.
const FEATURES_PER_TASK: usize = 8;
/// Rows converted at once: the cache lines of a row-major block serve all the task's features.
const BLOCK_ROWS: usize = 512;
/// Fewer rows than this do not repay a task's own tables.
const MIN_TASK_ROWS: usize = 1 << 15;

/// No value has this key: it lies above that of infinity.
const NO_KEY: u64 = u64::MAX;

/// A [`Survey`](super::Survey)'s question, which every shard answers with [`Probe::count`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub(super) absent: Absent,
    /// In feature order.
    pub(super) queries: Vec<Query>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Query {
    pub feature: usize,
    /// Disjoint and ascending.
    pub spans: Vec<Span>,
    /// Whether to list the distinct keys in the spans, rather than count in slots.
    pub list: bool,
}

/// The keys `min..=max`, divided into slots of `2^shift` keys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Span {
    pub min: u64,
    pub max: u64,
    pub shift: u32,
}

impl Span {
    pub fn slots(&self) -> usize {
        ((self.max - self.min) >> self.shift) as usize + 1
    }
}

/// The values that occur in a range of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Bucket {
    pub min: u64,
    pub max: u64,
    pub count: u64,
}

impl Bucket {
    const EMPTY: Self = Self { min: u64::MAX, max: 0, count: 0 };

    /// Whether all its values are equal.
    pub fn is_single(&self) -> bool {
        self.min == self.max
    }

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.count += other.count;
    }
}

/// A shard's answer to a [`Probe`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The values that a pass reads, which sets how much a survey asks at once.
    pub(super) stored: u64,
    /// Per query, the occupied slots in order, each named by its first key.
    pub(super) answers: Vec<Vec<(u64, Bucket)>>,
}

impl Counts {
    /// The answer for the rows of both shards. The order of merging never matters.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.stored += other.stored;
        for (answer, other) in self.answers.iter_mut().zip(other.answers) {
            answer.extend(other);
            answer.sort_by_key(|&(slot, _)| slot);
            join_equal_slots(answer);
        }
        self
    }
}

fn join_equal_slots(answer: &mut Vec<(u64, Bucket)>) {
    answer.dedup_by(|next, kept| {
        if next.0 == kept.0 {
            kept.1.merge(next.1);
        }
        next.0 == kept.0
    });
}

impl Probe {
    /// Reads the features that the probe asks about, in the current rayon pool.
    ///
    /// # Panics
    /// If `features` is narrower than the survey's schema.
    pub fn count(&self, features: &Features<'_>) -> Counts {
        assert!(self.queries.last().is_none_or(|query| query.feature < features.width()));
        let dense = self.queries.partition_point(|query| query.feature < features.dense_width());
        let (dense, sparse) = self.queries.split_at(dense);

        let groups = dense.len().div_ceil(FEATURES_PER_TASK).max(1);
        let parts = rayon::current_num_threads().div_ceil(groups);
        let part_rows = features.rows().div_ceil(parts).max(MIN_TASK_ROWS);
        let count_group = |queries| {
            let starts = (0..features.rows().max(1)).into_par_iter().step_by(part_rows);
            let count = |start| count_dense(queries, features, start, start + part_rows);
            starts.map(count).reduce_with(Counts::merge).map_or(Vec::new(), |all| all.answers)
        };
        let mut answers: Vec<_> =
            dense.par_chunks(FEATURES_PER_TASK).flat_map_iter(count_group).collect();
        if !sparse.is_empty() {
            answers.extend(count_sparse(sparse, features, self.absent));
        }
        Counts { stored: features.stored_values() as u64, answers }
    }
}

fn count_dense(queries: &[Query], features: &Features<'_>, start: usize, end: usize) -> Counts {
    let locator = |query: &Query| {
        (query.spans.len() > 1).then(|| Locator::new(query.spans.iter().map(|span| span.max)))
    };
    let mut counters: Vec<_> = queries.iter().map(|q| (Counter::new(q), locator(q))).collect();
    let (mut keys, mut spans) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
    let end = end.min(features.rows());
    // Each step is a short loop of its own, so that the cache misses of many rows overlap.
    vectorised!(simd_level(), {
        for first in (start..end).step_by(BLOCK_ROWS) {
            let keys = &mut keys[..BLOCK_ROWS.min(end - first)];
            for (counter, locator) in &mut counters {
                read_keys(features, counter.query.feature, first, keys);
                match locator {
                    Some(locator) => {
                        locator.count_below(keys, spans.iter_mut(), |i, span| *span = i)
                    }
                    None => spans.fill(0),
                }
                counter.add(keys, &mut spans);
            }
        }
    });
    Counts { stored: 0, answers: counters.into_iter().map(|(all, _)| all.finish()).collect() }
}

fn count_sparse(
    queries: &[Query],
    features: &Features<'_>,
    absent: Absent,
) -> Vec<Vec<(u64, Bucket)>> {
    let mut counters: Vec<_> = queries.iter().map(|q| (Counter::new(q), features.rows())).collect();
    let mut counter_of = vec![u32::MAX; features.width()];
    queries.iter().zip(0..).for_each(|(query, i)| counter_of[query.feature] = i);
    for (feature, value) in (0..features.rows()).flat_map(|row| features.stored(row)) {
        if let Some((counter, left_out)) = counters.get_mut(counter_of[feature] as usize) {
            counter.add(&[key(value)], &mut [counter.span_from(key(value))]);
            *left_out -= 1;
        }
    }
    let finish = |(counter, left_out): (Counter<'_>, usize)| {
        counter.finish_with(key(absent.value()), left_out as u64)
    };
    counters.into_iter().map(finish).collect()
}

/// The tables that answer one query.
struct Counter<'a> {
    query: &'a Query,
    /// Each span with its first slot, and then one that holds no key.
    spans: Vec<(Span, usize)>,
    slots: Vec<Bucket>,
    listed: Vec<u64>,
}

impl<'a> Counter<'a> {
    fn new(query: &'a Query) -> Self {
        let (mut spans, mut slots) = (Vec::with_capacity(query.spans.len() + 1), 0);
        for &span in &query.spans {
            spans.push((span, slots));
            slots += if query.list { 0 } else { span.slots() };
        }
        spans.push((Span { min: NO_KEY, max: NO_KEY, shift: 0 }, slots));
        Self { query, spans, slots: vec![Bucket::EMPTY; slots], listed: Vec::new() }
    }

    /// The first span that does not end below `key`.
    fn span_from(&self, key: u64) -> usize {
        self.query.spans.partition_point(|span| span.max < key)
    }

    /// Counts the keys that lie in the span whose number is in `places`, which it overwrites.
    #[inline(always)]
    fn add(&mut self, keys: &[u64], places: &mut [usize]) {
        const OUTSIDE: usize = usize::MAX;
        let spans = &*self.spans;
        for (place, key) in places.iter_mut().zip(keys) {
            let (span, first_slot) = &spans[*place];
            let offset = key.wrapping_sub(span.min);
            let slot = first_slot.wrapping_add((offset >> span.shift) as usize);
            *place = std::hint::select_unpredictable(offset <= span.max - span.min, slot, OUTSIDE);
        }
        let inside = keys.iter().zip(&*places).filter(|(_, slot)| **slot != OUTSIDE);
        if self.query.list {
            return self.listed.extend(inside.map(|(key, _)| key));
        }
        let slots = &mut *self.slots;
        inside.for_each(|(&key, &slot)| slots[slot].merge(Bucket { min: key, max: key, count: 1 }));
    }

    fn finish(mut self) -> Vec<(u64, Bucket)> {
        self.listed.sort_unstable();
        let listed = self
            .listed
            .chunk_by(u64::eq)
            .map(|run| (run[0], Bucket { min: run[0], max: run[0], count: run.len() as u64 }));
        let starts =
            self.query.spans.iter().flat_map(|span| {
                (0..span.slots() as u64).map(|slot| span.min + (slot << span.shift))
            });
        let slots = self.slots.into_iter().zip(starts).filter(|(bucket, _)| bucket.count > 0);
        listed.chain(slots.map(|(bucket, start)| (start, bucket))).collect()
    }

    /// Finishes as if `key` had been added `count` more times.
    fn finish_with(self, key: u64, count: u64) -> Vec<(u64, Bucket)> {
        let span = self.query.spans.get(self.span_from(key)).filter(|span| span.min <= key);
        let mut answer = self.finish();
        if let Some(span) = span.filter(|_| count > 0) {
            let start = span.min + ((key - span.min) >> span.shift << span.shift);
            let place = answer.partition_point(|&(slot, _)| slot < start);
            answer.insert(place, (start, Bucket { min: key, max: key, count }));
            join_equal_slots(&mut answer);
        }
        answer
    }
}
