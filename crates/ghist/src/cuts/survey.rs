//! Finds exact cuts by asking shards for ever finer counts.

use rayon::prelude::*;

use super::choose::{CutChoice, choose};
use super::place::{Gap, place};
use super::probe::{
    Bucket, FeatureQuery, KeySpan, MOST_SAMPLED, Probe, ProbeCounts, QueryKind, Question,
    SlotCounts,
};
use super::{BinKind, CutError, Cuts, FeatureCuts, summarise};
use crate::bucketiser::{Bucketiser, shift_for};
use crate::key::{self, MISSING};
use crate::{Absent, Categories, Distribution, PerFeature, Schema, Seen};

/// A probe asks for one bucket per this many stored values, which bounds the survey's memory...
const VALUES_PER_BUCKET: u64 = 24;
/// ...but may always ask for this many.
const MIN_PROBE_BUCKETS: u64 = 1 << 18;

/// A bucket is held by a counter, an answer, the answer that that is merged into, and the survey.
const BYTES_PER_BUCKET: usize = 160;
/// A sampled value, with the spare room of its list.
const BYTES_PER_SAMPLED: usize = 64;
const FEWEST_SAMPLED: usize = 24;

/// The most slots per bin in one query. Tables that outgrow the cache cost more than another pass.
const SLOTS_PER_BIN: u64 = 64;
/// The most slots per distinct value in the sample, so that a few-valued feature has a small table.
const SLOTS_PER_SAMPLED_VALUE: u64 = 64;
/// Listing this many values costs about as much as counting in one slot and then looking again.
const LISTED_PER_SLOT: u64 = 8;

/// The search for [`Cuts`] over rows that need not be in one place: send each [`Probe`] to every
/// shard, merge their [`ProbeCounts`], and absorb them. Most columns take a sample and one or two
/// passes: counts in some thousand slots, then a list of the values in the slots that hold a cut.
///
/// [`Cuts::fit`] is this loop over views in memory.
#[derive(Debug)]
pub struct Survey {
    absent: Absent,
    value_bins: usize,
    width: usize,
    /// The cuts of a sparse feature that no row stores.
    empty: FeatureCuts,
    /// By rising feature. A sparse one that no row stores has none.
    columns: Vec<(usize, FeatureState)>,
    probe: Option<Probe>,
    /// The most buckets in an answer, unless they are all one feature's.
    room: Option<u64>,
}

#[derive(Clone, Copy)]
struct SurveyLimits {
    /// The bins for a feature's present values.
    bins: usize,
    /// The most values that one query may list.
    most_listed: u64,
}

/// What is known of one feature.
#[derive(Debug)]
enum FeatureState {
    /// The next query comes with the number of buckets that its answer may have.
    Open {
        buckets: Vec<Bucket>,
        next: Option<(FeatureQuery, u64)>,
    },
    Done(FeatureCuts),
}

impl Survey {
    /// Starts a survey for at most `max_bin` bins per numeric feature, the missing bin included.
    ///
    /// # Errors
    /// If `max_bin` is outside `2..=65536`, or a feature has more than [`Categories::MAX`] categories.
    pub fn new(schema: &Schema, max_bin: usize) -> Result<Self, CutError> {
        if !(2..=1 << 16).contains(&max_bin) {
            return Err(CutError::MaxBin(max_bin));
        }
        let (mut columns, mut categorical) = (Vec::new(), Vec::new());
        for (feature, field) in schema.fields.described().iter().enumerate() {
            let Some(count) = field.kind.categories().map(Categories::len) else { continue };
            if count > Categories::MAX {
                return Err(CutError::Categories { name: field.name.clone(), count });
            }
            columns.push((feature, FeatureState::Done(FeatureCuts::categorical(count as u16))));
            categorical.push((feature, count));
        }
        let (absent, width) = (schema.absent, schema.width());
        let question = Question::Sample { width, categorical, most_sampled: MOST_SAMPLED };
        let probe = Some(Probe { absent, question });
        let empty = describe(&[], &[], absent, false);
        Ok(Self { absent, value_bins: max_bin - 1, width, empty, columns, probe, room: None })
    }

    /// Asks so that the counts take about this much memory at most, whatever the number of rows. That
    /// may cost more passes, and never changes the cuts.
    #[must_use]
    pub fn within(mut self, bytes: usize) -> Self {
        if let Some(Probe { question: Question::Sample { most_sampled, .. }, .. }) = &mut self.probe
        {
            let each = bytes / (self.width - self.columns.len()).max(1) / BYTES_PER_SAMPLED;
            *most_sampled = each.clamp(FEWEST_SAMPLED, MOST_SAMPLED);
        }
        Self { room: Some((bytes / BYTES_PER_BUCKET) as u64), ..self }
    }

    /// The open question, or `None` when the cuts are known.
    pub fn probe(&self) -> Option<&Probe> {
        self.probe.as_ref()
    }

    /// Takes the merged answers of all shards to the open question.
    ///
    /// # Panics
    /// If `counts` does not answer that question.
    pub fn absorb(&mut self, counts: ProbeCounts) {
        match self.probe.take().expect("a question is open").question {
            Question::Sample { .. } => {
                self.summarise_categories(&counts.categories);
                self.open(counts.answers, counts.rows);
            }
            Question::Queries(asked) => self.refine(&asked, counts.answers),
        }

        let usual = (counts.stored / VALUES_PER_BUCKET).max(MIN_PROBE_BUCKETS);
        let mut room = self.room.unwrap_or(usual);
        let mut queries = Vec::new();
        for (_, column) in &mut self.columns {
            let FeatureState::Open { next, .. } = column else { continue };
            let Some((query, buckets)) = next.take() else { continue };
            room = room.saturating_sub(buckets);
            queries.push(query);
            if room == 0 {
                break;
            }
        }
        let probe = |queries| Probe { absent: self.absent, question: Question::Queries(queries) };
        self.probe = (!queries.is_empty()).then(|| probe(queries));
    }

    fn summarise_categories(&mut self, counted: &[(usize, Vec<u64>)]) {
        for ((_, column), (_, by_bin)) in self.columns.iter_mut().zip(counted) {
            if let FeatureState::Done(cuts) = column {
                cuts.distribution = summarise::of_categories(by_bin).map(Box::new);
            }
        }
    }

    /// Takes on the features that the shards have sampled.
    fn open(&mut self, samples: Vec<(usize, SlotCounts)>, rows: u64) {
        if rows > 0 {
            self.empty.seen = Seen::only(self.absent);
        }
        let bins = self.value_bins;
        self.columns.par_extend(samples.into_par_iter().map(|(feature, sample)| {
            let next = first_query(feature, sample.into_iter().map(|(_, it)| it), rows, bins);
            (feature, FeatureState::Open { buckets: Vec::new(), next: Some(next) })
        }));
        self.columns.sort_by_key(|&(feature, _)| feature);
    }

    fn refine(&mut self, asked: &[FeatureQuery], answers: Vec<(usize, SlotCounts)>) {
        let is_answered = asked.iter().map(|it| it.feature).eq(answers.iter().map(|it| it.0));
        assert!(is_answered, "the counts answer another probe");
        let mut answers = asked.iter().zip(answers).peekable();
        let answered: Vec<_> = (self.columns.iter_mut())
            .filter_map(|(i, column)| Some((column, answers.next_if(|(q, _)| q.feature == *i)?)))
            .collect();
        let most_listed = self.room.map_or(u64::MAX, |_| most_slots(self.value_bins));
        let limits = SurveyLimits { bins: self.value_bins, most_listed };
        answered.into_par_iter().for_each(|(column, (query, (_, answer)))| {
            column.refine(query, answer, limits, self.absent);
        });
    }

    /// The cuts, or `None` while a question is open.
    pub fn finish(self) -> Option<Cuts> {
        let done = |(feature, column): &(usize, FeatureState)| match column {
            // A copy, or these small blocks would keep other threads' heaps from shrinking.
            FeatureState::Done(cuts) => Some((*feature, cuts.clone())),
            FeatureState::Open { .. } => None,
        };
        let listed = self.columns.iter().map(done).collect::<Option<Vec<_>>>();
        let listed = listed.filter(|_| self.probe.is_none())?;
        let features = PerFeature::new(self.width, self.empty, listed);
        Some(Cuts { features, absent: self.absent, layout: Default::default() })
    }
}

impl FeatureState {
    /// Replaces the buckets that `query` looked into by their parts, and applies the rule again.
    fn refine(
        &mut self,
        query: &FeatureQuery,
        parts: SlotCounts,
        limits: SurveyLimits,
        absent: Absent,
    ) {
        let Self::Open { buckets, next } = self else { return };
        let bins = limits.bins;
        let parts = parts.into_iter().map(|(_, bucket)| bucket);
        let mut spans = match &query.kind {
            QueryKind::Sample | QueryKind::Slots => [].iter().peekable(),
            QueryKind::Count(spans) | QueryKind::List(spans) => spans.iter().peekable(),
        };
        buckets.retain(|bucket| spans.next_if(|span| span.min == bucket.min).is_none());
        buckets.extend(parts);
        buckets.sort_by_key(|bucket| bucket.min);

        let missing = usize::from(buckets.first().is_some_and(|bucket| bucket.min == MISSING));
        let present = &buckets[missing..];
        match choose(present, bins) {
            CutChoice::Refine(coarse) => *next = Some(look_into(query, present, coarse, limits)),
            CutChoice::Gaps(gaps) => {
                let is_summarised = query.feature < Distribution::FEATURES;
                *self = Self::Done(describe(&gaps, buckets, absent, is_summarised));
            }
        }
    }
}

/// The slots for counting `values` values. Finer counts leave fewer to list afterwards, and the two
/// costs balance at the geometric mean of bins and values.
fn slot_budget(values: u64, bins: usize) -> u64 {
    (values * bins.max(256) as u64).isqrt().min(values)
}

fn most_slots(bins: usize) -> u64 {
    SLOTS_PER_BIN * bins.max(256) as u64
}

/// The query that counts all values, by a bucketiser that suits the sample.
fn first_query(
    feature: usize,
    sample: impl ExactSizeIterator<Item = Bucket>,
    rows: u64,
    bins: usize,
) -> (FeatureQuery, u64) {
    let for_sample = SLOTS_PER_SAMPLED_VALUE * sample.len() as u64 * bins.div_ceil(256) as u64;
    let slots = slot_budget(rows, bins).min(most_slots(bins)).min(for_sample);
    let marks = sample.flat_map(|b| std::iter::repeat_n(key::value(b.min), b.count as usize));
    let bucketiser = Bucketiser::fit(&marks.collect::<Vec<_>>(), slots as usize);
    (FeatureQuery { feature, bucketiser, kind: QueryKind::Slots }, bucketiser.slots() as u64)
}

/// The query that looks into the `coarse` buckets, sharing the slots by their counts.
fn look_into(
    last: &FeatureQuery,
    buckets: &[Bucket],
    coarse: Vec<usize>,
    limits: SurveyLimits,
) -> (FeatureQuery, u64) {
    let SurveyLimits { bins, most_listed } = limits;
    let unknown = buckets.iter().filter(|b| !b.is_single()).map(|b| b.count).sum();
    let values: u64 = coarse.iter().map(|&i| buckets[i].count).sum();
    let list = values <= most_listed.min(LISTED_PER_SLOT * slot_budget(unknown, bins));
    let budget = slot_budget(unknown, bins).min(most_slots(bins));
    let span = |Bucket { min, max, count }| {
        let slots = (budget as f64 * count as f64 / values as f64) as usize;
        KeySpan { min, max, shift: if list { 0 } else { shift_for(max - min, slots) } }
    };
    let spans = coarse.into_iter().map(|i| span(buckets[i])).collect();
    let (kind, answer) =
        if list { (QueryKind::List(spans), values) } else { (QueryKind::Count(spans), budget) };
    (FeatureQuery { kind, ..*last }, answer)
}

fn describe(gaps: &[Gap], buckets: &[Bucket], absent: Absent, is_summarised: bool) -> FeatureCuts {
    // No bucket straddles one of these thresholds, so each lies in one bin.
    let thresholds: Vec<_> = gaps.iter().map(|gap| gap.halfway()).collect();
    let above = thresholds.partition_point(|&threshold| threshold < 0.0);
    let key_of = |at: usize, or: u64| thresholds.get(at).map_or(or, |&top| key::key(top));
    let absent_bin = match absent {
        Absent::Missing => MISSING..=MISSING,
        Absent::Zero => key_of(above.wrapping_sub(1), MISSING) + 1..=key_of(above, u64::MAX),
    };
    let rows: u64 = buckets.iter().map(|bucket| bucket.count).sum();
    let stored = buckets.iter().filter(|bucket| !absent_bin.contains(&bucket.min));
    let missing = buckets.first().is_some_and(|bucket| bucket.min == MISSING);
    let present = &buckets[usize::from(missing)..];
    let ends = [present.first().map(|bucket| bucket.min), present.last().map(|bucket| bucket.max)];
    let [least, most] = ends.map(|end| key::value(end.unwrap_or(MISSING)));
    let missing_rows = if missing { buckets[0].count } else { 0 };
    // A constant has none, just like the sparse features that no row stores. No tree can use it.
    let varies = (missing && !present.is_empty()) || !thresholds.is_empty();
    let distribution = (is_summarised && varies)
        .then(|| summarise::of_numbers(&thresholds, present, missing_rows));
    let (thresholds, fine_cuts) = place(gaps, least, most);
    let zero = present.iter().any(|bucket| bucket.min == key::key(0.0));
    FeatureCuts {
        varies,
        seen: Seen { zero, missing, fine_cuts },
        density: stored.map(|bucket| bucket.count).sum::<u64>() as f32 / rows.max(1) as f32,
        bins: BinKind::Thresholds(thresholds),
        distribution: distribution.flatten().map(Box::new),
    }
}
