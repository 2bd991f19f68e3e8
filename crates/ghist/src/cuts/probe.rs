//! One pass over a shard: counting its values in the ranges that a survey asks about.

use exact::{simd_level, vectorised_512};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::counter::Counter;
use super::summarise;
use crate::bucketiser::Bucketiser;
use crate::tile::{TILE_FEATURES, for_each_run};
use crate::{Absent, Distribution, Features, PerFeature, key};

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
    pub(super) question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// A sample of each feature that is dense or has an entry. The survey hears of no other, and so spends
    /// nothing on it. The `categorical` ones rise, each with its number of categories, and are counted.
    Sample { width: usize, categorical: Vec<(usize, usize)>, most_sampled: usize },
    /// In feature order.
    Queries(Vec<FeatureQuery>),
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

/// A shard's answer to a [`Probe`]. By default, that of no rows to the first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeCounts {
    pub(super) rows: u64,
    /// The values that a pass reads, which sets how much a survey asks at once.
    pub(super) stored: u64,
    /// If it is a sample, the size past which that is thinned.
    pub(super) most_sampled: Option<usize>,
    /// By rising feature.
    pub(super) answers: Vec<(usize, SlotCounts)>,
    /// With a sample, the rows in each bin of some categorical features, and last those of unknown values.
    pub(super) categories: Vec<(usize, Vec<u64>)>,
}

impl ProbeCounts {
    /// The answer for the rows of both shards. The order of merging never changes the cuts.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let (rows, stored) = (self.rows + other.rows, self.stored + other.stored);
        let mut both = self.answers;
        both.extend(other.answers);
        both.sort_by_key(|&(feature, _)| feature);
        let most_sampled = self.most_sampled.or(other.most_sampled);
        let answers = both.par_chunk_by_mut(|a, b| a.0 == b.0).map(|parts| {
            let (feature, mut answer) = std::mem::take(&mut parts[0]);
            parts[1..].iter_mut().for_each(|(_, other)| join(&mut answer, std::mem::take(other)));
            if let Some(most) = most_sampled.filter(|&most| answer.len() > most) {
                thin(&mut answer, most);
            }
            (feature, answer)
        });
        let (mut categories, mut others) = (self.categories, other.categories);
        if categories.is_empty() {
            std::mem::swap(&mut categories, &mut others);
        }
        for ((_, ours), (_, theirs)) in categories.iter_mut().zip(others) {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours += theirs);
        }
        Self { rows, stored, most_sampled, answers: answers.collect(), categories }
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
        let mut categories = Vec::new();
        let (answers, most_sampled) = match &self.question {
            Question::Queries(queries) => (self.answer(queries, features), None),
            Question::Sample { width, categorical, most_sampled } => {
                assert!(*width <= features.width(), "the view has every feature");
                let is_wanted = |it: &usize| {
                    it < width && categorical.binary_search_by_key(it, |other| other.0).is_err()
                };
                let first = categorical.partition_point(|it| it.0 < Distribution::FEATURES);
                categories =
                    summarise::count_categories(features, &categorical[..first], self.absent);
                let bucketiser = Bucketiser::fit(&[], 0);
                let query = |feature| FeatureQuery { feature, bucketiser, kind: QueryKind::Sample };
                let queries: Vec<_> = filled(features).filter(is_wanted).map(query).collect();
                (self.answer(&queries, &sample(features)), Some(*most_sampled))
            }
        };
        let (rows, stored) = (features.rows() as u64, features.stored_values() as u64);
        ProbeCounts { rows, stored, most_sampled, answers, categories }
    }

    fn answer(
        &self,
        queries: &[FeatureQuery],
        features: &Features<'_>,
    ) -> Vec<(usize, SlotCounts)> {
        assert!(queries.last().is_none_or(|query| query.feature < features.width()));
        let dense = queries.partition_point(|query| query.feature < features.dense_width());
        let (dense, sparse) = queries.split_at(dense);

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
        queries.iter().map(|query| query.feature).zip(answers).collect()
    }
}

/// The features that are dense or have an entry, rising.
fn filled(features: &Features<'_>) -> impl Iterator<Item = usize> {
    let mut has_entry = vec![0u64; features.width().div_ceil(64)];
    for row in (0..features.rows()).take_while(|_| features.dense_width() < features.width()) {
        features
            .stored(row)
            .for_each(|(feature, _)| has_entry[feature / 64] |= 1 << (feature % 64));
    }
    let words = has_entry.into_iter().enumerate().filter(|&(_, bits)| bits != 0);
    let sparse = words.flat_map(|(word, bits)| {
        (0..64).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| 64 * word + bit)
    });
    (0..features.dense_width()).chain(sparse)
}

fn sample<'a>(features: &Features<'a>) -> Features<'a> {
    let step = features.rows().div_ceil(SAMPLE_ROWS).max(ROWS_PER_SAMPLED);
    let rows: Vec<u32> = (0..features.rows() as u32).step_by(step).collect();
    features.select(&rows).expect("the rows are in range")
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
    let asked = queries.iter().map(|query| query.feature).zip(0..);
    let counter_of = PerFeature::new(features.width(), u32::MAX, asked);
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
