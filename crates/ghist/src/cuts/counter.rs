//! The tables in which a shard answers one query.

use super::probe::{Bucket, KeySpan, QueryKind, SlotCounts};
use crate::bucketiser::Bucketiser;
use crate::key::{self, key};

/// The values in one slot of a bucketiser. Floats compare in fewer instructions than their keys.
#[derive(Clone, Copy)]
pub(super) struct SlotStats {
    min: f64,
    max: f64,
    count: u64,
}

impl SlotStats {
    const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, count: 0 };

    /// NaN replaces both bounds, and stays, because it has a slot to itself.
    #[inline(always)]
    fn add(&mut self, value: f64, times: u64) {
        self.min = if self.min < value { self.min } else { value };
        self.max = if self.max > value { self.max } else { value };
        self.count += times;
    }
}

pub(super) enum Counter<'a> {
    /// Every value, by the bucketiser.
    Slots { bucketiser: Bucketiser, slots: Vec<SlotStats> },
    /// The values in some spans. The bucketiser's slots that no span touches turn the others away cheaply.
    Spans { bucketiser: Bucketiser, touched: Vec<bool>, within: SpanCounter<'a> },
}

/// Counts or lists the values that lie in some spans.
pub(super) struct SpanCounter<'a> {
    spans: &'a [KeySpan],
    /// Each span's first slot. There are none for a list.
    first_slots: Vec<usize>,
    slots: Vec<SlotStats>,
    /// Keys, some of which may lie outside the spans.
    listed: Vec<u64>,
    /// A key that was added many times at once.
    repeated: Option<Bucket>,
}

impl<'a> Counter<'a> {
    pub fn new(bucketiser: Bucketiser, kind: &'a QueryKind) -> Self {
        let (spans, counted): (&[KeySpan], &[KeySpan]) = match kind {
            QueryKind::Slots => {
                return Self::Slots {
                    bucketiser,
                    slots: vec![SlotStats::EMPTY; bucketiser.slots()],
                };
            }
            QueryKind::Count(spans) => (spans, spans),
            QueryKind::List(spans) => (spans, &[]),
            QueryKind::Sample => (&[KeySpan::ALL], &[]),
        };
        let mut touched = vec![false; bucketiser.slots()];
        for span in spans {
            let [first, last] = [span.min, span.max].map(|key| bucketiser.slot(key::value(key)));
            touched[first..=last].fill(true);
        }
        let (mut first_slots, mut slots) = (Vec::new(), Vec::new());
        for span in counted {
            first_slots.push(slots.len());
            slots.resize(slots.len() + span.slots(), SlotStats::EMPTY);
        }
        let within = SpanCounter { spans, first_slots, slots, listed: Vec::new(), repeated: None };
        Self::Spans { bucketiser, touched, within }
    }

    #[inline(always)]
    pub fn add(&mut self, values: &[f64]) {
        match self {
            Self::Slots { bucketiser, slots } => {
                let slots = &mut slots[..];
                bucketiser.for_each(values, |i, slot| slots[slot].add(values[i], 1));
            }
            Self::Spans { bucketiser, touched, within } => {
                let (mut near, touched) = ([0.0; 256], &touched[..]);
                for values in values.chunks(near.len()) {
                    let mut kept = 0;
                    bucketiser.for_each(values, |i, slot| {
                        near[kept % 256] = values[i];
                        kept += usize::from(touched[slot]);
                    });
                    near[..kept].iter().for_each(|&value| within.add(value, 1));
                }
            }
        }
    }

    /// Adds one value, which only once may stand for several.
    pub fn add_one(&mut self, value: f64, times: u64) {
        match self {
            _ if times == 0 => {}
            Self::Slots { bucketiser, slots } => slots[bucketiser.slot(value)].add(value, times),
            Self::Spans { within, .. } => within.add(value, times),
        }
    }

    pub fn finish(self) -> SlotCounts {
        match self {
            Self::Slots { slots, .. } => occupied(slots).collect(),
            Self::Spans { within, .. } if within.slots.is_empty() => within.list(),
            Self::Spans { within, .. } => occupied(within.slots).collect(),
        }
    }
}

fn occupied(slots: Vec<SlotStats>) -> impl Iterator<Item = (u64, Bucket)> {
    let bucket = |SlotStats { min, max, count }| Bucket { min: key(min), max: key(max), count };
    (0..).zip(slots).filter(|(_, slot)| slot.count > 0).map(move |(i, slot)| (i, bucket(slot)))
}

impl SpanCounter<'_> {
    #[inline(always)]
    fn add(&mut self, value: f64, times: u64) {
        let key = key(value);
        if !self.slots.is_empty() {
            let at = self.spans.partition_point(|span| span.max < key);
            if let Some(span) = self.spans.get(at).filter(|span| span.min <= key) {
                let slot = self.first_slots[at] + ((key - span.min) >> span.shift) as usize;
                self.slots[slot].add(value, times);
            }
        } else if times == 1 {
            self.listed.push(key);
        } else {
            self.repeated = Some(Bucket { min: key, max: key, count: times });
        }
    }

    fn list(mut self) -> SlotCounts {
        self.listed.sort_unstable();
        let run =
            |run: &[u64]| (run[0], Bucket { min: run[0], max: run[0], count: run.len() as u64 });
        let mut answer: SlotCounts = self.listed.chunk_by(u64::eq).map(run).collect();
        if let Some(bucket) = self.repeated {
            super::probe::join(&mut answer, vec![(bucket.min, bucket)]);
        }
        let mut spans = self.spans.iter().peekable();
        answer.retain(|&(key, _)| {
            while spans.next_if(|span| span.max < key).is_some() {}
            spans.peek().is_some_and(|span| span.min <= key)
        });
        answer
    }
}
