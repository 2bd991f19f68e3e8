//! Floats as integers that sort the same way, and a fast search among sorted ones.

use crate::Features;

/// The key of a missing value, below that of every number.
pub(crate) const MISSING: u64 = 0;
/// The leading bits of a key, sign and exponent, tell its *octave*.
pub(crate) const OCTAVE_SHIFT: u32 = 52;

/// An integer that orders as `value` does. Both zeros share a key.
#[inline(always)]
pub(crate) fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    let ordered = bits ^ ((bits as i64 >> 63) as u64 | 1 << 63);
    if value.is_nan() { MISSING } else { ordered }
}

/// The number that has this key.
pub(crate) fn value(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
}

/// Counts the bounds below a key with two table look-ups in place of a binary search.
///
/// The first table picks the octave. Within one, keys are linear in value, so evenly spaced slots
/// rarely hold more than one bound.
pub(crate) struct Locator {
    /// Ascending, and closed by two keys that nothing exceeds.
    bounds: Vec<u64>,
    /// For each octave, the first ruler in or after it.
    octaves: Box<[u16; 1 << (64 - OCTAVE_SHIFT)]>,
    rulers: Vec<Ruler>,
    /// The number of bounds below each slot's start, and perhaps [`CROWDED`].
    slots: Vec<u32>,
}

/// The slots that span one octave's bounds.
struct Ruler {
    start: u64,
    shift: u32,
    first_slot: u32,
    last: u32,
}

/// Marks a slot that holds more than one bound.
const CROWDED: u32 = 1 << 31;
/// Slots per bound: enough that few slots hold two, while the table stays in the first-level cache.
const SLOTS_PER_BOUND: usize = 8;

impl Locator {
    pub(crate) fn new(bounds: impl IntoIterator<Item = u64>) -> Self {
        let bounds: Vec<u64> = bounds.into_iter().chain([u64::MAX; 2]).collect();
        let mut octaves = Box::new([0; _]);
        let (mut rulers, mut slots) = (Vec::new(), Vec::new());
        let (mut next_octave, mut below) = (0, 0);
        for group in bounds.chunk_by(|a, b| a >> OCTAVE_SHIFT == b >> OCTAVE_SHIFT) {
            let (start, span) = (group[0], group[group.len() - 1] - group[0]);
            let octave = (start >> OCTAVE_SHIFT) as usize;
            octaves[next_octave..=octave].fill(rulers.len() as u16);
            next_octave = octave + 1;

            let shift = shift_for(span, group.len() * SLOTS_PER_BOUND);
            let last = (span >> shift) as u32;
            rulers.push(Ruler { start, shift, first_slot: slots.len() as u32, last });
            for slot in 0..=u64::from(last) {
                let first = start + (slot << shift);
                while bounds[below] < first {
                    below += 1;
                }
                let second = bounds[below + 1];
                let crowded = second <= start + span && (second - first) >> shift == 0;
                slots.push(below as u32 | if crowded { CROWDED } else { 0 });
            }
        }
        Self { bounds, octaves, rulers, slots }
    }

    /// Gives `visit` the number of bounds below each key, with the next of `items`.
    #[inline(always)]
    pub(crate) fn count_below<I: Iterator>(
        &self,
        keys: &[u64],
        items: I,
        mut visit: impl FnMut(usize, I::Item),
    ) {
        let (bounds, octaves, rulers, slots) =
            (&*self.bounds, &*self.octaves, &*self.rulers, &*self.slots);
        for (&key, item) in keys.iter().zip(items) {
            let ruler = &rulers[usize::from(octaves[(key >> OCTAVE_SHIFT) as usize])];
            let slot = (key.saturating_sub(ruler.start) >> ruler.shift).min(u64::from(ruler.last));
            let below = slots[ruler.first_slot as usize + slot as usize] as usize;
            // A crowded slot's flag puts it out of range, so one test covers both.
            let count = match bounds.get(below) {
                Some(&bound) => below + usize::from(bound < key),
                None => self.search(key),
            };
            visit(count, item);
        }
    }

    #[cold]
    fn search(&self, key: u64) -> usize {
        self.bounds.partition_point(|&bound| bound < key)
    }
}

/// Reads a block of a dense feature as keys.
#[inline(always)]
pub(crate) fn read_keys(features: &Features<'_>, feature: usize, first: usize, keys: &mut [u64]) {
    features.read(feature, first, bytemuck::cast_slice_mut(keys));
    keys.iter_mut().for_each(|bits| *bits = key(f64::from_bits(*bits)));
}

/// The least shift that brings `span` below `slots`, rounded up to a power of two (and at least 2).
pub(crate) fn shift_for(span: u64, slots: usize) -> u32 {
    (u64::BITS - span.leading_zeros()).saturating_sub(slots.max(2).next_power_of_two().ilog2())
}
