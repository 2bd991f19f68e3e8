//! What a model knows of its training values, for those who write it in another format.

use std::sync::{Arc, OnceLock};

use ghist::{Kind, PerFeature, Seen, float32};

use super::{Model, Node, Rule};

/// Dates are cut at noon or midnight, far from any value.
const HALF_DAY: f64 = 43_200.0;
/// A threshold this large only parts infinity from the other values.
const ENDLESS: f64 = 1e300;

/// What was seen of each feature of the schema.
#[derive(Debug)]
pub(super) struct SeenValues {
    /// It lists those that differ from a sparse feature without entries.
    by_feature: PerFeature<Seen>,
    /// The same, written out when it is first asked for.
    all: OnceLock<Vec<Seen>>,
}

impl PartialEq for SeenValues {
    fn eq(&self, other: &Self) -> bool {
        self.by_feature == other.by_feature
    }
}

impl Model {
    /// What each feature's training values were like, if the model records it. Imported and hand-built
    /// models do not.
    pub fn seen(&self) -> Option<&[Seen]> {
        let seen = self.seen.as_ref()?;
        Some(seen.all.get_or_init(|| seen.by_feature.iter().cloned().collect()))
    }

    pub(crate) fn seen_by_feature(&self) -> Option<&PerFeature<Seen>> {
        self.seen.as_ref().map(|seen| &seen.by_feature)
    }

    /// Each feature's ascending thresholds that rounding to float32 takes training values across. Where
    /// the model does not record them, they are those that show signs of it.
    pub fn fine_cuts(&self) -> Vec<Vec<f64>> {
        if let Some(seen) = self.seen() {
            return seen.iter().map(|seen| seen.fine_cuts.clone()).collect();
        }
        let mut all = vec![Vec::new(); self.schema.fields.len()];
        for node in self.trees.iter().flat_map(|tree| tree.nodes()) {
            if let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = node
                && let Some(cuts) = all.get_mut(feature as usize)
                && threshold.abs() < ENDLESS
            {
                cuts.push(threshold);
            }
        }
        all.into_iter().zip(&self.schema.fields).map(|(cuts, f)| suspects(cuts, &f.kind)).collect()
    }

    /// Takes rising features. The others had no entry.
    pub(crate) fn set_seen(&mut self, seen: impl IntoIterator<Item = (usize, Seen)>) {
        let empty = Seen::only(self.schema.absent);
        let listed = seen.into_iter().filter(|(_, seen)| *seen != empty);
        let by_feature = PerFeature::new(self.schema.fields.len(), empty.clone(), listed);
        self.seen = Some(Arc::new(SeenValues { by_feature, all: OnceLock::new() }));
    }

    /// Adds the facts about further training rows.
    #[cfg(feature = "train")]
    pub(crate) fn see_more(&mut self, more: &[Seen]) {
        let merge = |(feature, (more, earlier_cuts)): (usize, (&Seen, Vec<f64>))| {
            let (mut both, earlier) = (more.clone(), self.seen().map(|all| &all[feature]));
            both.zero |= earlier.is_some_and(|seen| seen.zero);
            both.missing |= earlier.is_none_or(|seen| seen.missing);
            both.fine_cuts.extend(earlier_cuts);
            tidy(&mut both.fine_cuts);
            (feature, both)
        };
        let merged: Vec<_> = more.iter().zip(self.fine_cuts()).enumerate().map(merge).collect();
        self.set_seen(merged);
    }
}

fn tidy(cuts: &mut Vec<f64>) {
    cuts.sort_by(f64::total_cmp);
    cuts.dedup();
}

/// The thresholds that are beyond float32, or only a few steps from another, or alone where float32
/// skips whole numbers. Those on a float32 or halfway between two came from float32 values.
fn suspects(mut cuts: Vec<f64>, kind: &Kind) -> Vec<f64> {
    tidy(&mut cuts);
    let is_suspect = |&(i, &cut): &(usize, &f64)| {
        let single = cut as f32;
        let is_near = |other: &f64| float32::steps(*other, cut).abs() < float32::FEW_STEPS;
        let is_crowded =
            cuts[..i].last().is_some_and(is_near) || cuts.get(i + 1).is_some_and(is_near);
        let is_date = *kind == Kind::Time && cut % HALF_DAY == 0.0;
        let is_alone = cuts.len() == 1 && cut.abs() >= f64::from(1 << f32::MANTISSA_DIGITS);
        let is_tie =
            [cut, cut.next_down()].contains(&float32::last_rounding_to(cut.next_down() as f32));
        f64::from(single) != cut
            && !is_tie
            && (!single.is_normal() || is_crowded || (is_alone && !is_date))
    };
    cuts.iter().enumerate().filter(is_suspect).map(|(_, &cut)| cut).collect()
}
