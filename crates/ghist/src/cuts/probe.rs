//! One pass over a shard: counting its values in the ranges that a survey asks about.

use exact::{simd_level, vectorised_512};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::counter::Counter;
use crate::bucketiser::Bucketiser;
use crate::tile::{TILE_FEATURES, for_each_run};
use crate::{Absent, Features, key};

/// Fewer rows than this do not repay a task's own tables.
const MIN_TASK_ROWS: usize = 1 << 15;
/// The fewest rows that a feature is counted in at a time. Large tables call for more.
const MIN_RUN_ROWS: usize = 1 << 10;
/// A sample takes at most this many of a shard's rows, and at most one in `ROWS_PER_SAMPLED`.
const SAMPLE_ROWS: usize = 256;
const ROWS_PER_SAMPLED: usize = 32;
/// Past this, or past less if memory is short, the merged samples of many shards are thinned to about half.
pub(super) const MOST_SAMPLED: usize = 3 * SAMPLE_ROWS;

/// A [`Survey`](super::Survey)'s question, which every shard answers with [`Probe::count`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub(super) absent: Absent,
    /// In feature order. Either all ask for a sample, or none does.
    pub(super) queries: Vec<FeatureQuery>,
    pub(super) most_sampled: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FeatureQuery {
    pub feature: usize,
    pub bucketiser: Bucketiser,
    pub kind: QueryKind,
}

/// Spans are disjoint and ascending.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum QueryKind {
    /// The values of a few rows. They only guide the search, so it does not matter which.
    Sample,
    /// Every value, counted in the bucketiser's slots.
    Slots,
    /// The values in these spans, counted in the spans' slots.
    Count(Vec<KeySpan>),
    /// The distinct values in these spans.
    List(Vec<KeySpan>),
}

/// The keys `min..=max`, divided into slots of `2^shift` keys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct KeySpan {
    pub min: u64,
    pub max: u64,
    pub shift: u32,
}

impl KeySpan {
    pub const ALL: Self = Self { min: key::MISSING, max: key::INFINITY, shift: 0 };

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
    /// Whether all its values are equal.
    pub fn is_single(&self) -> bool {
        self.min == self.max
    }
}

/// The occupied slots of one query in order, each with a number that all shards agree on.
pub(super) type SlotCounts = Vec<(u64, Bucket)>;

/// Adds the answer for other rows.
pub(super) fn join(answer: &mut SlotCounts, other: SlotCounts) {
    answer.extend(other);
    answer.sort_by_key(|&(slot, _)| slot);
    answer.dedup_by(|(slot, next), (kept_slot, kept)| {
        if slot == kept_slot {
            let (min, max) = (kept.min.min(next.min), kept.max.max(next.max));
            *kept = Bucket { min, max, count: kept.count + next.count };
        }
        slot == kept_slot
    });
}

/// A shard's answer to a [`Probe`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeCounts {
    pub(super) rows: u64,
    /// The values that a pass reads, which sets how much a survey asks at once.
    pub(super) stored: u64,
    /// If it is a sample, the size past which that is thinned.
    pub(super) most_sampled: Option<usize>,
    /// One per query.
    pub(super) answers: Vec<SlotCounts>,
}

impl ProbeCounts {
    /// The answer for the rows of both shards. The order of merging never changes the cuts.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let (rows, stored) = (self.rows + other.rows, self.stored + other.stored);
        let mut answers = join_all(self.answers, other.answers);
        if let Some(most) = self.most_sampled {
            answers.iter_mut().filter(|it| it.len() > most).for_each(|sample| thin(sample, most));
        }
        Self { rows, stored, answers, ..self }
    }
}

/// Lets each light value stand for the light ones after it.
fn thin(sample: &mut SlotCounts, most: usize) {
    let total: u64 = sample.iter().map(|(_, bucket)| bucket.count).sum();
    let share = total.div_ceil(most as u64 / 3);
    sample.dedup_by(|(_, next), (_, kept)| {
        let joins = kept.count.max(next.count) < share;
        kept.count += if joins { next.count } else { 0 };
        joins
    });
    sample.shrink_to_fit();
}

fn join_all(mut answers: Vec<SlotCounts>, others: Vec<SlotCounts>) -> Vec<SlotCounts> {
    answers.par_iter_mut().zip(others).for_each(|(answer, other)| join(answer, other));
    answers
}

impl Probe {
    /// Reads the features that the probe asks about, in the current rayon pool.
    ///
    /// # Panics
    /// If `features` is narrower than the survey's schema.
    pub fn count(&self, features: &Features<'_>) -> ProbeCounts {
        assert!(self.queries.last().is_none_or(|query| query.feature < features.width()));
        let rows = features.rows();
        let is_sample =
            matches!(self.queries.first(), Some(FeatureQuery { kind: QueryKind::Sample, .. }));
        let answers = match is_sample {
            true => {
                let step = rows.div_ceil(SAMPLE_ROWS).max(ROWS_PER_SAMPLED);
                let sample: Vec<u32> = (0..rows as u32).step_by(step).collect();
                self.answer(&features.select(&sample).expect("the rows are in range"))
            }
            false => self.answer(features),
        };
        let most_sampled = is_sample.then_some(self.most_sampled);
        ProbeCounts {
            rows: rows as u64,
            stored: features.stored_values() as u64,
            most_sampled,
            answers,
        }
    }

    fn answer(&self, features: &Features<'_>) -> Vec<SlotCounts> {
        let dense = self.queries.partition_point(|query| query.feature < features.dense_width());
        let (dense, sparse) = self.queries.split_at(dense);

        // Where there are few groups, each is shared out evenly among the threads.
        let (threads, groups) = (rayon::current_num_threads(), dense.len().div_ceil(TILE_FEATURES));
        let parts = if groups >= 2 * threads { 1 } else { threads };
        let part_rows = features.rows().div_ceil(parts).max(MIN_TASK_ROWS);
        let count_group = |queries| {
            let starts = (0..features.rows().max(1)).into_par_iter().step_by(part_rows);
            let count = |start| count_dense(queries, features, start, start + part_rows);
            starts.map(count).reduce_with(join_all).unwrap_or_default()
        };
        let mut answers: Vec<_> =
            dense.par_chunks(TILE_FEATURES).flat_map_iter(count_group).collect();
        if !sparse.is_empty() {
            answers.extend(count_sparse(sparse, features, self.absent));
        }
        answers
    }
}

fn counters(queries: &[FeatureQuery]) -> Vec<Counter<'_>> {
    queries.iter().map(|query| Counter::new(query.bucketiser, &query.kind)).collect()
}

fn count_dense(
    queries: &[FeatureQuery],
    features: &Features<'_>,
    start: usize,
    end: usize,
) -> Vec<SlotCounts> {
    let wanted: Vec<_> = queries.iter().map(|query| query.feature).collect();
    let mut counters = counters(queries);
    let slots = queries.iter().map(|query| query.bucketiser.slots()).max().unwrap_or(0);
    let run_rows = match queries[0].kind {
        QueryKind::Slots => slots.clamp(MIN_RUN_ROWS, 16 * MIN_RUN_ROWS),
        _ => MIN_RUN_ROWS,
    };
    for_each_run(features, &wanted, start..end.min(features.rows()), run_rows, |i, _, values| {
        vectorised_512!(simd_level(), counters[i].add(values));
    });
    counters.into_par_iter().map(Counter::finish).collect()
}

fn count_sparse(
    queries: &[FeatureQuery],
    features: &Features<'_>,
    absent: Absent,
) -> Vec<SlotCounts> {
    let mut counters: Vec<_> =
        counters(queries).into_iter().map(|c| (c, features.rows())).collect();
    let mut counter_of = vec![u32::MAX; features.width()];
    queries.iter().zip(0..).for_each(|(query, i)| counter_of[query.feature] = i);
    for (feature, value) in (0..features.rows()).flat_map(|row| features.stored(row)) {
        if let Some((counter, left_out)) = counters.get_mut(counter_of[feature] as usize) {
            counter.add_one(value, 1);
            *left_out -= 1;
        }
    }
    let finish = |(mut counter, left_out): (Counter<'_>, usize)| {
        counter.add_one(absent.value(), left_out as u64);
        counter.finish()
    };
    counters.into_par_iter().map(finish).collect()
}
