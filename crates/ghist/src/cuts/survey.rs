//! Finds exact cuts by asking shards for ever finer counts.

use rayon::prelude::*;

use super::choose::{Choice, choose};
use super::probe::{Bucket, Counts, Probe, Query, Span};
use super::{Bins, CutError, Cuts, FeatureCuts};
use crate::key::{self, MISSING, OCTAVE_SHIFT};
use crate::{Absent, Categories, Schema};

/// Up to this many features, the first probe counts every octave. Wider data is probably sparse, and
/// a table per feature would cost more than the pass that it saves.
const MAX_OCTAVE_FEATURES: usize = 4096;
/// A probe asks for one bucket per this many stored values, which bounds the survey's memory...
const VALUES_PER_BUCKET: u64 = 64;
/// ...but may always ask for this many.
const MIN_PROBE_BUCKETS: u64 = 1 << 18;

/// The most slots per bin in one query. Tables that outgrow the cache cost more than another pass.
const SLOTS_PER_BIN: u64 = 8;

/// The search for [`Cuts`] over rows that need not be in one place: send each [`Probe`] to every
/// shard, merge their [`Counts`], and absorb them. Most columns take three or four probes.
///
/// [`Cuts::fit`] is this loop over views in memory.
#[derive(Debug)]
pub struct Survey {
    absent: Absent,
    value_bins: usize,
    columns: Vec<Column>,
    probe: Option<Probe>,
}

/// What is known of one feature.
#[derive(Debug)]
enum Column {
    Open { buckets: Vec<Bucket>, next: Option<Query> },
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
        let spans = if schema.fields.len() <= MAX_OCTAVE_FEATURES {
            vec![Span { min: 0, max: u64::MAX, shift: OCTAVE_SHIFT }]
        } else {
            // Missing values and zeros get a bucket each, which leaves few values in the others.
            let zero = key::key(0.0);
            let bounds =
                [(MISSING, MISSING), (MISSING + 1, zero - 1), (zero, zero), (zero + 1, u64::MAX)];
            bounds.map(|(min, max)| Span { min, max, shift: 63 }).to_vec()
        };
        let (mut columns, mut queries) = (Vec::new(), Vec::new());
        for (feature, field) in schema.fields.iter().enumerate() {
            columns.push(match field.kind.categories().map(Categories::len) {
                Some(count) if count > Categories::MAX => {
                    return Err(CutError::Categories { name: field.name.clone(), count });
                }
                Some(count) => Column::Done(FeatureCuts::categorical(count as u16)),
                None => {
                    queries.push(Query { feature, spans: spans.clone(), list: false });
                    Column::Open { buckets: Vec::new(), next: None }
                }
            });
        }
        let probe = Some(Probe { absent: schema.absent, queries });
        Ok(Self { absent: schema.absent, value_bins: max_bin - 1, columns, probe })
    }

    /// The open question, or `None` when the cuts are known.
    pub fn probe(&self) -> Option<&Probe> {
        self.probe.as_ref()
    }

    /// Takes the merged answers of all shards to the open question.
    ///
    /// # Panics
    /// If `counts` does not answer that question.
    pub fn absorb(&mut self, counts: Counts) {
        let asked = self.probe.take().expect("a question is open").queries;
        assert_eq!(asked.len(), counts.answers.len(), "the counts answer another probe");
        let mut answers = asked.iter().zip(counts.answers).peekable();
        let answered: Vec<_> = (self.columns.iter_mut().enumerate())
            .filter_map(|(i, column)| Some((column, answers.next_if(|(q, _)| q.feature == i)?)))
            .collect();
        answered.into_par_iter().for_each(|(column, (query, answer))| {
            column.refine(query, answer, self.value_bins, self.absent);
        });

        let mut room = (counts.stored / VALUES_PER_BUCKET).max(MIN_PROBE_BUCKETS);
        let mut queries = Vec::new();
        for column in &mut self.columns {
            let Column::Open { buckets, next } = column else { continue };
            room = room.saturating_sub(slot_budget(buckets, self.value_bins));
            queries.extend(next.take());
            if room == 0 {
                break;
            }
        }
        self.probe = (!queries.is_empty()).then_some(Probe { absent: self.absent, queries });
    }

    /// The cuts, or `None` while a question is open.
    pub fn finish(self) -> Option<Cuts> {
        let done = |column| match column {
            Column::Done(cuts) => Some(cuts),
            Column::Open { .. } => None,
        };
        let features = self.columns.into_iter().map(done).collect::<Option<_>>()?;
        Some(Cuts { features, absent: self.absent })
    }
}

impl Column {
    /// Replaces the buckets that `query` looked into by their parts, and applies the rule again.
    fn refine(&mut self, query: &Query, parts: Vec<(u64, Bucket)>, bins: usize, absent: Absent) {
        let Self::Open { buckets, next } = self else { return };
        let mut spans = query.spans.iter().peekable();
        buckets.retain(|bucket| spans.next_if(|span| span.min == bucket.min).is_none());
        buckets.extend(parts.into_iter().map(|(_, bucket)| bucket));
        buckets.sort_by_key(|bucket| bucket.min);

        let missing = usize::from(buckets.first().is_some_and(|bucket| bucket.min == MISSING));
        let coarse = if missing == 1 && !buckets[0].is_single() {
            (0..buckets.len()).filter(|&i| !buckets[i].is_single()).collect()
        } else {
            match choose(&buckets[missing..], bins) {
                Choice::Refine(coarse) => coarse.into_iter().map(|i| i + missing).collect(),
                Choice::Thresholds(thresholds) => {
                    *self = Self::Done(describe(thresholds, buckets, absent));
                    return;
                }
            }
        };
        *next = Some(ask(query.feature, buckets, coarse, bins));
    }
}

/// The slots that one query may use. Finer counts leave fewer values to list afterwards, and the
/// two costs balance at the geometric mean of bins and values.
fn slot_budget(buckets: &[Bucket], bins: usize) -> u64 {
    let unknown: u64 = buckets.iter().filter(|b| !b.is_single()).map(|b| b.count).sum();
    (unknown * bins.max(256) as u64).isqrt().min(unknown)
}

/// The query that looks into the `coarse` buckets, sharing the slots by their counts.
fn ask(feature: usize, buckets: &[Bucket], coarse: Vec<usize>, bins: usize) -> Query {
    let budget = slot_budget(buckets, bins);
    let values: u64 = coarse.iter().map(|&i| buckets[i].count).sum();
    let list = values <= 3 * budget;
    let budget = budget.min(SLOTS_PER_BIN * bins.max(256) as u64);
    let span = |Bucket { min, max, count }| {
        let slots = (budget as f64 * count as f64 / values as f64) as usize;
        Span { min, max, shift: if list { 0 } else { key::shift_for(max - min, slots) } }
    };
    Query { feature, spans: coarse.into_iter().map(|i| span(buckets[i])).collect(), list }
}

fn describe(thresholds: Vec<f64>, buckets: &[Bucket], absent: Absent) -> FeatureCuts {
    let rows: u64 = buckets.iter().map(|bucket| bucket.count).sum();
    let is_absent = |b: &&Bucket| b.is_single() && b.min == key::key(absent.value());
    let present = rows - buckets.iter().find(is_absent).map_or(0, |bucket| bucket.count);
    let partly_missing = buckets.len() > 1 && buckets[0].min == MISSING;
    FeatureCuts {
        varies: partly_missing || !thresholds.is_empty(),
        density: present as f32 / rows.max(1) as f32,
        bins: Bins::Thresholds(thresholds),
    }
}
