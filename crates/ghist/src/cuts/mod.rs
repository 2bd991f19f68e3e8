//! Cuts: the map from each feature's values to its bins.

mod choose;
mod counter;
mod place;
mod probe;
mod summarise;
mod survey;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use probe::{Probe, ProbeCounts};
pub use survey::Survey;

use crate::layout::MAX_SPARSE_DENSITY;
use crate::{Absent, Categories, Distribution, Features, Layout, PerFeature, Schema, Seen};

/// The bin of missing values in every feature, and of unknown categories unless they have
/// [their own](Cuts::with_unknown_bins).
pub const MISSING_BIN: u16 = 0;

/// Why cuts cannot be found or applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum CutError {
    #[error("max_bin is {0}, but must be between 2 and 65536")]
    MaxBin(usize),
    #[error("feature `{name}` has {count} categories, but the limit is {}", Categories::MAX)]
    Categories { name: String, count: usize },
    #[error("the data has {found} features, but {expected} are expected")]
    Width { found: usize, expected: usize },
    #[error(
        "the features need {cells} histogram cells, but the limit is {}; lower max_bin",
        u32::MAX
    )]
    Cells { cells: usize },
}

/// The bins of every feature. They depend only on which values occur how often, and can be saved
/// with serde and applied to new data.
///
/// ```
/// use ghist::{Cuts, Features, Schema};
///
/// let features = Features::column_major(&[1.0, 2.0, 2.0, 6.0], 1)?;
/// let cuts = Cuts::fit(&Schema::numeric(1), &[features], 256)?;
/// let feature = &cuts.features()[0];
/// assert_eq!(feature.thresholds(), Some(&[1.5, 4.0][..]));
/// assert_eq!([f64::NAN, 0.0, 1.5, 3.0, 9.0].map(|value| feature.bin(value)), [0, 1, 1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cuts {
    features: PerFeature<FeatureCuts>,
    absent: Absent,
    /// All indexes with these cuts share it.
    #[serde(skip)]
    layout: OnceLock<Result<Arc<Layout>, CutError>>,
}

impl PartialEq for Cuts {
    fn eq(&self, other: &Self) -> bool {
        (&self.features, self.absent) == (&other.features, other.absent)
    }
}

impl Cuts {
    /// Finds the cuts for the rows of all `shards` together, in the current rayon pool. A numeric
    /// feature gets at most `max_bin` bins, the missing bin included.
    ///
    /// # Errors
    /// As [`Survey::new`], and if a shard is not as wide as the schema.
    pub fn fit(schema: &Schema, shards: &[Features<'_>], max_bin: usize) -> Result<Self, CutError> {
        shards.iter().try_for_each(|shard| check_width(shard, schema.width()))?;
        let mut survey = Survey::new(schema, max_bin)?;
        while let Some(probe) = survey.probe() {
            let counts = shards.iter().map(|shard| probe.count(shard)).reduce(ProbeCounts::merge);
            survey.absorb(counts.unwrap_or_default());
        }
        Ok(survey.finish().expect("no question is open"))
    }

    /// The cuts of each feature. A sparse one that no fitted row stores is not listed.
    pub fn features(&self) -> &PerFeature<FeatureCuts> {
        &self.features
    }

    /// These cuts with those of `more` after them, for [`BinIndex::widened`](crate::BinIndex::widened).
    #[must_use]
    pub fn widened(&self, more: Self) -> Self {
        let (ours, width) = (&self.features, self.features.len());
        let dense = |cuts: &FeatureCuts| FeatureCuts { density: 1.0, ..cuts.clone() };
        let listed = ours.listed().map(|(feature, cuts)| (feature, cuts.clone()));
        let listed = listed.chain((width..).zip(more.features.iter().map(dense)));
        let features = PerFeature::new(width + more.features.len(), ours.shared().clone(), listed);
        Self { features, absent: self.absent, layout: OnceLock::new() }
    }

    /// These cuts, in which the `features` keep their numbers but get no place in a layout, as far as
    /// they [can be retired](FeatureCuts::can_retire).
    ///
    /// # Panics
    /// If one does not exist.
    #[must_use]
    pub fn retiring(self, features: &[usize]) -> Self {
        let dense = features.iter().copied().filter(|&it| self.features[it].can_retire());
        let dense: Vec<_> = dense.collect();
        self.retiring_any(&dense)
    }

    /// The same for features however sparse. An index then has to store its other sparse ones anew.
    #[must_use]
    pub fn retiring_any(mut self, features: &[usize]) -> Self {
        for &feature in features {
            self.features.listed_mut(feature).into_iter().for_each(|cuts| cuts.varies = false);
        }
        Self { layout: OnceLock::new(), ..self }
    }

    /// These cuts, with a last bin for the unknown values of each categorical feature that has room.
    #[must_use]
    pub fn with_unknown_bins(mut self) -> Self {
        for feature in self.features.values_mut() {
            if let BinKind::Categories(count) = feature.bins
                && count < u16::MAX
            {
                feature.bins = BinKind::CategoriesAndUnknown(count);
            }
        }
        Self { layout: OnceLock::new(), ..self }
    }

    pub(crate) fn layout(&self) -> Result<Arc<Layout>, CutError> {
        self.layout.get_or_init(|| Layout::new(self).map(Arc::new)).clone()
    }

    pub(crate) fn absent(&self) -> Absent {
        self.absent
    }
}

pub(crate) fn check_width(features: &Features<'_>, expected: usize) -> Result<(), CutError> {
    let found = features.width();
    if found == expected { Ok(()) } else { Err(CutError::Width { found, expected }) }
}

/// The bins of one feature: [`MISSING_BIN`], then one per category or per range of numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureCuts {
    bins: BinKind,
    /// Whether the fitted rows can fall in more than one bin.
    pub(crate) varies: bool,
    /// The share of the fitted rows that sparse storage would have to hold.
    pub(crate) density: f32,
    seen: Seen,
    distribution: Option<Box<Distribution>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum BinKind {
    Thresholds(#[serde(deserialize_with = "checked_thresholds")] Vec<f64>),
    Categories(u16),
    CategoriesAndUnknown(#[serde(deserialize_with = "checked_count")] u16),
}

fn checked_count<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u16, D::Error> {
    let count = Some(u16::deserialize(input)?).filter(|&count| count < u16::MAX);
    count.ok_or_else(|| serde::de::Error::custom("unknown categories need room for their bin"))
}

/// Keeps saved cuts from naming a bin that storage has no room for.
fn checked_thresholds<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<f64>, D::Error> {
    let all = Vec::<f64>::deserialize(input)?;
    let ascending = all.is_sorted_by(|a, b| a < b) && !all.iter().any(|cut| cut.is_nan());
    if ascending && all.len() < usize::from(u16::MAX) {
        Ok(all)
    } else {
        Err(serde::de::Error::custom("thresholds must ascend and number fewer than 65535"))
    }
}

impl FeatureCuts {
    fn categorical(count: u16) -> Self {
        Self {
            bins: BinKind::Categories(count),
            varies: count > 0,
            density: 1.0,
            seen: Seen::default(),
            distribution: None,
        }
    }

    /// What the fitted values of a numeric feature were like.
    pub fn seen(&self) -> &Seen {
        &self.seen
    }

    /// How the fitted rows were spread, if it varies and is among the [first features](Distribution::FEATURES).
    pub fn distribution(&self) -> Option<&Distribution> {
        self.distribution.as_deref()
    }

    /// The number of bins, the missing bin included.
    pub fn bins(&self) -> usize {
        match &self.bins {
            BinKind::Thresholds(thresholds) => thresholds.len() + 2,
            BinKind::Categories(count) => usize::from(*count) + 1,
            BinKind::CategoriesAndUnknown(count) => usize::from(*count) + 2,
        }
    }

    /// A numeric feature's ascending thresholds. A value is in bin `i + 1` or below exactly when it is
    /// at most `thresholds[i]`. `None` for a categorical feature, whose code `c` has bin `c + 1`.
    pub fn thresholds(&self) -> Option<&[f64]> {
        match &self.bins {
            BinKind::Thresholds(thresholds) => Some(thresholds),
            BinKind::Categories(_) | BinKind::CategoriesAndUnknown(_) => None,
        }
    }

    /// The bin of a categorical feature's unknown values.
    pub fn unknown_bin(&self) -> u16 {
        if let BinKind::CategoriesAndUnknown(count) = self.bins { count + 1 } else { MISSING_BIN }
    }

    /// Whether it has a place in a layout, and is too dense to share its storage with others.
    pub fn can_retire(&self) -> bool {
        self.varies && self.density > MAX_SPARSE_DENSITY
    }

    /// The share of the fitted rows that a sparse matrix would hold, or 0 if they all have one bin.
    pub fn density(&self) -> f64 {
        if self.varies { self.density.into() } else { 0.0 }
    }

    /// The bin of a value.
    #[inline]
    pub fn bin(&self, value: f64) -> u16 {
        match &self.bins {
            BinKind::Thresholds(all) if !value.is_nan() => {
                all.partition_point(|&threshold| threshold < value) as u16 + 1
            }
            BinKind::Categories(count) | BinKind::CategoriesAndUnknown(count)
                if value >= 0.0 && (value as u16) < *count =>
            {
                value as u16 + 1
            }
            BinKind::CategoriesAndUnknown(count) if !value.is_nan() => count + 1,
            _ => MISSING_BIN,
        }
    }
}
