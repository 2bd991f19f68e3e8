//! A value for each feature, of which only some take memory.

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A value for each of many features. Some are *listed* with their own, and the others share one. So a
/// hashed matrix pays only for the columns that hold something.
///
/// ```
/// let counts = ghist::PerFeature::new(1 << 20, 0, [(7, 3), (900_000, 5)]);
/// assert_eq!((counts.len(), counts[7], counts[8]), (1 << 20, 3, 0));
/// assert_eq!(counts.listed().map(|(_, count)| count).sum::<i32>(), 8);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>")]
pub struct PerFeature<T> {
    listing: Arc<Listing>,
    values: Vec<T>,
    shared: T,
}

/// Which features are listed.
#[derive(Debug, Serialize)]
struct Listing {
    len: u32,
    /// Rising.
    features: Vec<u32>,
    /// For each 32 features up to the last that is listed: a bit for each, and how many come before.
    #[serde(skip)]
    words: Vec<(u32, u32)>,
}

impl Listing {
    fn new(len: u32, features: Vec<u32>) -> Option<Arc<Self>> {
        if !features.is_sorted_by(|a, b| a < b) || features.last() >= Some(&len) {
            return None;
        }
        let mut words = Vec::new();
        for (&feature, before) in features.iter().zip(0..) {
            let word = feature as usize / 32;
            words.resize(word + 1, (0, before));
            words[word].0 |= 1 << (feature % 32);
        }
        Some(Arc::new(Self { len, features, words }))
    }

    /// A feature's position among the listed ones.
    #[inline]
    fn position(&self, feature: usize) -> Option<usize> {
        if self.features.len() == self.len as usize {
            return (feature < self.features.len()).then_some(feature);
        }
        let (&(bits, before), bit) = (self.words.get(feature / 32)?, 1 << (feature % 32));
        (bits & bit != 0).then(|| (before + (bits & (bit - 1)).count_ones()) as usize)
    }
}

impl<T> PerFeature<T> {
    /// `len` features, which have the `shared` value unless they are `listed`.
    ///
    /// # Panics
    /// Unless the listed features rise and are below `len`, and that fits 32 bits.
    pub fn new(len: usize, shared: T, listed: impl IntoIterator<Item = (usize, T)>) -> Self {
        let narrow = |number: usize| u32::try_from(number).expect("features have 32-bit numbers");
        let (features, values) = listed.into_iter().map(|(i, value)| (narrow(i), value)).unzip();
        let listing = Listing::new(narrow(len), features).expect("the features rise, and exist");
        Self { listing, values, shared }
    }

    /// The number of features, listed or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.listing.len as usize
    }

    /// Whether there are no features.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of a feature, if there is such a one.
    #[inline]
    pub fn get(&self, feature: usize) -> Option<&T> {
        match self.listing.position(feature) {
            Some(position) => Some(&self.values[position]),
            None => (feature < self.len()).then_some(&self.shared),
        }
    }

    /// The value of a feature that is listed, to change.
    #[inline]
    pub fn listed_mut(&mut self, feature: usize) -> Option<&mut T> {
        self.listing.position(feature).map(|position| &mut self.values[position])
    }

    /// The value of every feature.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        (0..self.len()).map(|feature| &self[feature])
    }

    /// The listed features in order, with their values.
    pub fn listed(&self) -> impl ExactSizeIterator<Item = (usize, &T)> + Clone {
        self.listing.features.iter().map(|&feature| feature as usize).zip(&self.values)
    }

    /// The values of the listed features, to change.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The value of the features that are not listed.
    pub fn shared(&self) -> &T {
        &self.shared
    }

    /// Other values, with the same features listed.
    pub fn map<U>(&self, shared: U, mut own: impl FnMut(usize, &T) -> U) -> PerFeature<U> {
        let values = self.listed().map(|(feature, value)| own(feature, value)).collect();
        PerFeature { listing: Arc::clone(&self.listing), values, shared }
    }
}

impl<T> Index<usize> for PerFeature<T> {
    type Output = T;

    #[inline]
    fn index(&self, feature: usize) -> &T {
        self.get(feature).expect("the feature exists")
    }
}

/// Every feature is listed.
impl<T: Default> FromIterator<T> for PerFeature<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = Vec::from_iter(values);
        Self::new(values.len(), T::default(), values.into_iter().enumerate())
    }
}

/// It does not matter which features are listed.
impl<T: PartialEq> PartialEq for PerFeature<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Eq> Eq for PerFeature<T> {}

#[derive(Deserialize)]
struct Unchecked<T> {
    listing: UncheckedListing,
    values: Vec<T>,
    shared: T,
}

#[derive(Deserialize)]
struct UncheckedListing {
    len: u32,
    features: Vec<u32>,
}

impl<T> TryFrom<Unchecked<T>> for PerFeature<T> {
    type Error = &'static str;

    fn try_from(Unchecked { listing, values, shared }: Unchecked<T>) -> Result<Self, Self::Error> {
        let fits = listing.features.len() == values.len();
        let listing = fits.then(|| Listing::new(listing.len, listing.features)).flatten();
        let listing = listing.ok_or("the listed features must rise, and have one value each")?;
        Ok(Self { listing, values, shared })
    }
}
