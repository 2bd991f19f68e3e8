//! How other rows differ from those that a model was trained on.

use ghist::{Distribution, Features, Groups, Kind};

use super::{Model, ModelError};

/// A gross change is looked for in up to so many rows, and needs at least so many to show.
const SAMPLED: usize = 64;
const FEWEST: usize = 20;
/// The factor on the median size of a column's values that points to another unit. If nearly all lie
/// outside those of training, the smaller one does.
const OTHER_UNIT: f64 = 30.0;
const OTHER_UNIT_IF_OUTSIDE: f64 = 2.0;
/// The share that stands in for none in the stability index.
const LEAST_SHARE: f64 = 1e-4;

/// One feature of some rows, beside that of the training rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColumnDrift {
    /// Its position in the schema.
    pub feature: usize,
    /// What training saw.
    pub training: Distribution,
    /// The rows in each of that one's groups, and last those without a value.
    pub counts: Vec<u64>,
}

/// A change in a column that is more likely a fault of the data than of the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GrossChange {
    /// No row has a value, although most training rows had one.
    AllMissing,
    /// The values look as if they had another unit.
    OtherScale {
        /// The median size of those that are not 0.
        size: f64,
        /// The same in training.
        usual: f64,
    },
}

impl ColumnDrift {
    /// The index from which a shift is by custom called moderate.
    pub const MODERATE: f64 = 0.1;
    /// The one from which it is called large.
    pub const LARGE: f64 = 0.25;

    /// Each group's share of the training rows, and of these.
    pub fn shares(&self) -> impl Iterator<Item = [f64; 2]> {
        let both = [&self.training.counts, &self.counts];
        let totals = both.map(|counts| counts.iter().sum::<u64>().max(1) as f64);
        (0..self.counts.len()).map(move |group| [0, 1].map(|i| both[i][group] as f64 / totals[i]))
    }

    /// The population stability index, which is 0 if the shares are the same.
    pub fn index(&self) -> f64 {
        let shares = self.shares().map(|pair| pair.map(|share| share.max(LEAST_SHARE)));
        shares.map(|[before, now]| (now - before) * exact::ln(now / before)).sum()
    }

    /// The index that samples of these sizes from one source stay below, 99 times in 100.
    pub fn noise(&self) -> f64 {
        let rows = [&self.training.counts, &self.counts].map(|it| it.iter().sum::<u64>() as f64);
        let freedom = self.shares().filter(|pair| *pair != [0.0; 2]).count().max(2) as f64 - 1.0;
        // The index is about chi-squared, whose quantile this is by Wilson and Hilferty.
        let root = 1.0 - 2.0 / (9.0 * freedom) + 2.326 * (2.0 / (9.0 * freedom)).sqrt();
        freedom * root * root * root * (1.0 / rows[0] + 1.0 / rows[1])
    }

    /// `large` or `moderate`, unless the shift is smaller or could be chance.
    pub fn verdict(&self) -> Option<&'static str> {
        let index = Some(self.index()).filter(|&it| it >= Self::MODERATE.max(self.noise()))?;
        Some(if index >= Self::LARGE { "large" } else { "moderate" })
    }
}

impl Model {
    /// How the training rows were spread in some features, which rise. An imported model has none.
    pub fn distributions(&self) -> &[(usize, Distribution)] {
        &self.distributions
    }

    pub(crate) fn set_distributions(
        &mut self,
        all: Vec<(usize, Distribution)>,
    ) -> Result<(), ModelError> {
        let mut next = 0;
        for &(feature, _) in &all {
            if !(next..self.schema.fields.len()).contains(&feature) {
                return Err(ModelError::Distribution { feature });
            }
            next = feature + 1;
        }
        self.distributions = all.into();
        Ok(())
    }

    /// Adds some rows to the drift so far, which starts empty. Weights play no part.
    ///
    /// # Panics
    /// If the rows are narrower than the schema.
    pub fn count_drift(&self, rows: &Features<'_>, drift: &mut Vec<ColumnDrift>) {
        if drift.is_empty() {
            drift.extend(self.distributions.iter().map(|(feature, training)| ColumnDrift {
                feature: *feature,
                training: training.clone(),
                counts: vec![0; training.counts.len()],
            }));
        }
        let dense = drift.partition_point(|it| it.feature < rows.dense_width());
        let ((dense, sparse), mut values) = (drift.split_at_mut(dense), vec![0.0; rows.rows()]);
        for ColumnDrift { feature, training, counts } in dense {
            rows.read(*feature, 0, &mut values);
            values.iter().for_each(|&value| counts[training.group(value)] += 1);
        }
        let absent = self.schema.absent.value();
        sparse.iter_mut().for_each(|it| it.counts[it.training.group(absent)] += rows.rows() as u64);
        for (feature, value) in (0..rows.rows()).flat_map(|row| rows.stored(row)) {
            if let Ok(place) = sparse.binary_search_by_key(&feature, |it| it.feature) {
                let ColumnDrift { training, counts, .. } = &mut sparse[place];
                counts[training.group(absent)] -= 1;
                counts[training.group(value)] += 1;
            }
        }
    }

    /// The gross changes in the dense features that the trees use. If there are none, this mostly looks at
    /// three values of each.
    pub fn gross_changes(&self, rows: &Features<'_>) -> Vec<(usize, GrossChange)> {
        let dense = self.distributions.iter().take_while(|it| it.0 < rows.dense_width());
        let mut found: Vec<_> = (dense.filter(|_| rows.rows() >= FEWEST))
            .filter_map(|(feature, training)| {
                Some((*feature, self.gross_change(rows, *feature, training)?))
            })
            .collect();
        found.retain(|&(feature, _)| {
            let mut used = self.trees.iter().flat_map(|tree| &*tree.features);
            used.any(|used| self.sources(used).contains(&(feature as u32)))
        });
        found
    }

    fn gross_change(
        &self,
        rows: &Features<'_>,
        feature: usize,
        training: &Distribution,
    ) -> Option<GrossChange> {
        let value = |row: usize| rows.get(row, feature).unwrap_or(f64::NAN);
        if training.missing_share() < 0.5 && (0..rows.rows()).all(|row| value(row).is_nan()) {
            return Some(GrossChange::AllMissing);
        }
        // Later times are expected.
        let kind = self.schema.fields.described().get(feature).map_or(&Kind::Number, |it| &it.kind);
        let (&Groups::Ranges { extent, size: [low, high], .. }, Kind::Number) =
            (&training.groups, kind)
        else {
            return None;
        };
        let is_within = |size: f64, factor: f64| (low / factor..=high * factor).contains(&size);
        let is_inside = |value: &f64| (extent[0]..=extent[1]).contains(value);
        let is_ordinary = |it: f64| is_inside(&it) && is_within(it.abs(), OTHER_UNIT);
        let spread = |count: usize| (0..count).map(move |i| value(i * rows.rows() / count));
        if high == 0.0 || spread(3).all(is_ordinary) {
            return None;
        }

        let sampled = spread(SAMPLED.min(rows.rows()));
        let mut values: Vec<_> = sampled.filter(|it| it.is_finite() && *it != 0.0).collect();
        values.sort_unstable_by(|a, b| a.abs().total_cmp(&b.abs()));
        // One value that training had, in all rows, is how partial dependence is found.
        if values.len() < FEWEST || values.iter().all(|it| *it == values[0] && is_inside(it)) {
            return None;
        }
        let is_outside = 10 * values.iter().filter(|it| is_inside(it)).count() <= values.len();
        let (size, usual) = (values[values.len() / 2].abs(), low.midpoint(high));
        let factor = if is_outside { OTHER_UNIT_IF_OUTSIDE } else { OTHER_UNIT };
        (!is_within(size, factor)).then_some(GrossChange::OtherScale { size, usual })
    }
}
