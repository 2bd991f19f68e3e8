//! Random numbers that are a function of a key.

/// An endless table of random numbers, picked by a seed and any number of keys.
///
/// A draw depends only on those and its item number, so threads and shards need not agree on an
/// order, and a resumed run draws what an uninterrupted one would.
///
/// ```
/// let tree_7 = exact::Draws::new(42).key(7);
/// assert_eq!(tree_7.unit(1000), exact::Draws::new(42).key(7).unit(1000));
/// assert_ne!(tree_7.unit(1000), tree_7.unit(1001));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Draws(u64);

/// 2^64 divided by the golden ratio: its multiples spread evenly over the integers.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The SplitMix64 finaliser, a bijection in which every input bit affects every output bit.
#[inline(always)]
fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

impl Draws {
    /// All that the draws depend on, for a twin of [`Draws::bits`] in another language.
    #[doc(hidden)]
    pub fn state(self) -> u64 {
        self.0
    }

    /// The table for a seed.
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(mix(seed.wrapping_add(STEP)))
    }

    /// An unrelated table for a purpose, a tree or a node.
    #[must_use]
    #[inline]
    pub fn key(self, key: u64) -> Self {
        Self(mix(!self.bits(key)))
    }

    /// The 64 random bits of an item.
    #[inline(always)]
    pub fn bits(self, item: u64) -> u64 {
        mix(self.0.wrapping_add(item.wrapping_mul(STEP)))
    }

    /// An item's uniform draw from `[0, 1)`.
    #[inline(always)]
    pub fn unit(self, item: u64) -> f64 {
        (self.bits(item) >> 11) as f64 / (1u64 << 53) as f64
    }
}
