//! Finds a feature's bins with one table look-up in place of a binary search.

use crate::FeatureCuts;
use crate::bucketiser::Bucketiser;

/// Slots per threshold: enough that few slots hold two, while the table stays in the first-level cache.
const SLOTS_PER_THRESHOLD: usize = 16;

pub(super) struct Locator<'a> {
    cuts: &'a FeatureCuts,
    /// `None` for categories.
    table: Option<LookupTable>,
}

struct LookupTable {
    bucketiser: Bucketiser,
    /// The lowest bin of a value in each slot.
    lowest: Vec<u16>,
    /// The largest value of each bin and of the next.
    tops: Vec<[f64; 2]>,
}

impl<'a> Locator<'a> {
    pub fn new(cuts: &'a FeatureCuts) -> Self {
        Self { cuts, table: cuts.thresholds().map(LookupTable::new) }
    }

    /// Writes each value's bin, in the form that `narrow` gives it.
    #[inline(always)]
    pub fn bin<T>(&self, values: &[f64], out: &mut [T], narrow: impl Fn(u16) -> T) {
        let out = &mut out[..values.len()];
        let Some(LookupTable { bucketiser, lowest, tops }) = &self.table else {
            return out
                .iter_mut()
                .zip(values)
                .for_each(|(out, &x)| *out = narrow(self.cuts.bin(x)));
        };
        let (lowest, tops) = (&lowest[..], &tops[..]);
        bucketiser.for_each(
            values,
            #[inline(always)]
            |i, slot| {
                let (bin, value) = (lowest[slot], values[i]);
                let [top, next] = tops[usize::from(bin)];
                out[i] = narrow(match next < value {
                    false => bin + u16::from(top < value),
                    true => self.search(value),
                });
            },
        );
    }

    #[cold]
    fn search(&self, value: f64) -> u16 {
        self.cuts.bin(value)
    }
}

impl LookupTable {
    fn new(thresholds: &[f64]) -> Self {
        let bucketiser = Bucketiser::fit(thresholds, SLOTS_PER_THRESHOLD * thresholds.len());
        let mut lowest = vec![crate::MISSING_BIN];
        for (bin, &threshold) in (1..=u16::MAX).zip(thresholds) {
            lowest.resize(bucketiser.slot(threshold) + 1, bin);
        }
        lowest.resize(bucketiser.slots(), thresholds.len() as u16 + 1);
        let top = |bin: usize| *thresholds.get(bin.wrapping_sub(1)).unwrap_or(&f64::INFINITY);
        let tops = (0..thresholds.len() + 2).map(|bin| [top(bin), top(bin + 1)]).collect();
        Self { bucketiser, lowest, tops }
    }
}
