//! Between a model's features, with what training saw of them, and their stored structs.

use std::ops::RangeInclusive;

use ghist::{Distribution, Field, Fields, Groups, Notation, Schema, Seen};

use super::convert::{floats, reals};
use super::real::Real;
use super::stored::{self, FeatureSection, Numbered, SeenValues};
use super::{FileError, damaged};
use crate::{Model, ModelError};

/// So many numbered fields are stored as a range. Fewer are listed, which earlier releases read too.
/// The upper end is the width of the widest table, and keeps a small file from claiming any more.
const AS_RANGE: RangeInclusive<u32> = 4097..=(1 << 22) + 1;

/// The sections about features.
pub(super) struct StoredFeatures {
    pub features: FeatureSection,
    pub numbered: Option<Numbered>,
    pub notations: Vec<(u32, Notation)>,
    pub seen: Option<Vec<SeenValues>>,
    pub filled: Option<Vec<(u32, SeenValues)>>,
}

impl StoredFeatures {
    pub fn of(model: &Model) -> Self {
        let Schema { fields, absent, .. } = model.schema();
        let numbered =
            fields.numbering().map(|it| Numbered { first: it.start, count: it.len() as u32 });
        let numbered = numbered.filter(|it| AS_RANGE.contains(&it.count));
        let field = |it: &Field| stored::Field { name: it.name.clone(), kind: it.kind.clone() };
        let listed =
            if numbered.is_some() { Vec::new() } else { fields.iter().map(field).collect() };
        let notations =
            (0..).zip(fields.described()).filter(|(_, it)| it.notation != Notation::Plain);
        let (mut seen, mut filled) = (None, None);
        match model.seen_by_feature() {
            Some(all) if numbered.is_some() => {
                filled = Some(all.listed().map(|(i, it)| (i as u32, store_seen(it))).collect());
            }
            all => seen = all.map(|all| all.iter().map(store_seen).collect()),
        }
        Self {
            features: FeatureSection { fields: listed, absent: *absent },
            numbered,
            notations: notations.map(|(feature, it)| (feature, it.notation.clone())).collect(),
            seen,
            filled,
        }
    }
}

pub(super) fn restore_schema(
    FeatureSection { fields, absent }: FeatureSection,
    numbered: Option<Numbered>,
    notations: Vec<(u32, Notation)>,
) -> Result<Schema, FileError> {
    let mut schema = Schema::default();
    schema.absent = absent;
    schema.fields = match numbered {
        None => fields.into_iter().map(|field| Field::new(field.name, field.kind)).collect(),
        Some(Numbered { first, count }) => {
            let fits = fields.is_empty() && count <= *AS_RANGE.end();
            let end = first.checked_add(count).filter(|_| fits);
            let unfit =
                || damaged("its numbered features are too many, or have listed ones beside");
            Fields::numbered(first..end.ok_or_else(unfit)?)
        }
    };
    for (feature, notation) in notations {
        let field = schema.fields.get_mut(feature as usize);
        let field = field.filter(|field| notation.suits(&field.kind));
        let unsuited = || damaged(format!("feature {feature} cannot have its notation"));
        field.ok_or_else(unsuited)?.notation = notation;
    }
    Ok(schema)
}

fn store_seen(seen: &Seen) -> SeenValues {
    SeenValues { zero: seen.zero, missing: seen.missing, fine_cuts: reals(&seen.fine_cuts) }
}

pub(super) fn restore_seen(
    model: &mut Model,
    seen: Option<Vec<SeenValues>>,
    filled: Option<Vec<(u32, SeenValues)>>,
) -> Result<(), FileError> {
    let width = model.schema().fields.len();
    let unfit = || damaged("its record of the training values does not fit its features");
    let all: Vec<(u32, SeenValues)> = match (seen, filled) {
        (None, None) => return Ok(()),
        (Some(all), None) if all.len() == width => (0..).zip(all).collect(),
        (None, Some(some)) if some.is_sorted_by(|a, b| a.0 < b.0) => some,
        _ => return Err(unfit()),
    };
    let fits = |(feature, seen): &(u32, SeenValues)| {
        (*feature as usize) < width && seen.fine_cuts.is_sorted_by(|a, b| a.0 < b.0)
    };
    if !all.iter().all(fits) {
        return Err(unfit());
    }
    model.set_seen(all.into_iter().map(|(feature, SeenValues { zero, missing, fine_cuts })| {
        let mut seen = Seen::default();
        (seen.zero, seen.missing, seen.fine_cuts) = (zero, missing, floats(fine_cuts));
        (feature as usize, seen)
    }));
    Ok(())
}

pub(super) fn store_distribution(
    (feature, Distribution { groups, counts, .. }): &(usize, Distribution),
) -> (u32, stored::Distribution) {
    let counts = counts.clone();
    let stored = match groups {
        Groups::Ranges { ends, extent, size } => {
            let (ends, extent, size) = (reals(ends), extent.map(Real), size.map(Real));
            stored::Distribution::Ranges { ends, extent, size, counts }
        }
        Groups::Categories(codes) => {
            stored::Distribution::Categories { codes: codes.clone(), counts }
        }
    };
    (*feature as u32, stored)
}

pub(super) fn restore_distribution(
    (feature, stored): (u32, stored::Distribution),
) -> Result<(usize, Distribution), ModelError> {
    let (groups, counts) = match stored {
        stored::Distribution::Ranges { ends, extent, size, counts } => {
            let [extent, size] = [extent, size].map(|pair| pair.map(|end| end.0));
            (Groups::Ranges { ends: floats(ends), extent, size }, counts)
        }
        stored::Distribution::Categories { codes, counts } => (Groups::Categories(codes), counts),
    };
    let feature = feature as usize;
    Ok((feature, Distribution::new(groups, counts).ok_or(ModelError::Distribution { feature })?))
}
