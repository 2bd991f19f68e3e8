//! The features of a libsvm file. Each is named `f` and its index.

use std::sync::{Arc, OnceLock};

use ghist::{Absent, CsrBuf, Field, Kind, Schema, Seen};
use messages::{Opt, message};
use serde::{Deserialize, Serialize};

use crate::origin::Origin;
use crate::{Error, Result};

/// With fewer rows than this, an index can be in all of them or in none by chance.
const TELLING_ROWS: usize = 30;

/// Rows of entries in rising order, with indices as the file has them.
#[derive(Clone, Debug)]
pub(crate) struct Sparse {
    pub offsets: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    /// The base that the file has proved to have. The batches of a stream share it.
    pub proven_base: Arc<OnceLock<u32>>,
}

/// How the indices of a libsvm file meet the features of a schema.
#[derive(Clone, Copy)]
pub(crate) enum Matching<'a> {
    /// `f0` is index 0.
    Names,
    /// The first feature has the file's first index, which what training saw may help to tell.
    Positions(&'a [Seen]),
}

/// The indices that the features span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IndexRange {
    base: u32,
    end: u32,
}

impl IndexRange {
    pub fn merge(self, other: Self) -> Self {
        Self { base: self.base.min(other.base), end: self.end.max(other.end) }
    }

    pub fn width(self) -> usize {
        self.end.saturating_sub(self.base) as usize
    }

    pub fn fields(self) -> impl Iterator<Item = Field> {
        (self.base..self.end).map(|index| Field::new(format!("f{index}"), Kind::Number))
    }
}

impl Sparse {
    pub fn new(proven_base: Arc<OnceLock<u32>>) -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new(), proven_base }
    }

    pub fn filter(&self, keep: &[bool]) -> Self {
        let mut kept = Self::new(self.proven_base.clone());
        for (bounds, _) in self.offsets.windows(2).zip(keep).filter(|&(_, &keep)| keep) {
            kept.indices.extend(&self.indices[bounds[0]..bounds[1]]);
            kept.values.extend(&self.values[bounds[0]..bounds[1]]);
            kept.offsets.push(kept.values.len());
        }
        kept
    }

    pub fn followed_by(mut self, next: Self) -> Self {
        let before = self.values.len();
        self.offsets.extend(next.offsets[1..].iter().map(|offset| before + offset));
        self.indices.extend(next.indices);
        self.values.extend(next.values);
        self
    }

    pub fn span(&self, base: Option<u32>) -> IndexRange {
        let base = base.unwrap_or_else(|| u32::from(!self.indices.contains(&0)));
        IndexRange { base, end: self.indices.iter().max().map_or(0, |last| last + 1) }
    }

    pub fn encode(&self, origin: &Origin, schema: &Schema, by: Matching) -> Result<CsrBuf> {
        let (file, width) = (&origin.source.name, schema.fields.len());
        if origin.source.missing.is_custom_number(0.0) && schema.absent == Absent::Zero {
            let message = message!(
                "{} does not reach the entries that the file leaves out; train with {} too",
                Opt::Missing.with(0),
                Opt::AbsentIsMissing
            );
            return Err(Error::file(file, message));
        }
        let base = self.base(origin, schema, by)?;
        let outside = |&index: &u32| index < base || (index - base) as usize >= width;
        if let Some(entry) = self.indices.iter().position(outside) {
            let row = self.offsets.partition_point(|&offset| offset <= entry) - 1;
            return Err(origin.locate(Some(row), None).error(message!(
                "index {} is outside the {width} features, whose indices start at {base}; \
                 if the file counts from another base, pass {}",
                self.indices[entry],
                Opt::IndexBase
            )));
        }
        let indices: Vec<_> = self.indices.iter().map(|index| index - base).collect();
        CsrBuf::new(self.offsets.clone(), indices, self.values.clone(), width)
            .map_err(|error| Error::file(file, error.to_string()))
    }

    /// The base under which every row has the features that every training row had a value other
    /// than 0 for, if under the other base no row has one of them.
    fn fitting_base(&self, width: usize, seen: &[Seen]) -> Option<u32> {
        let is_always = |&feature: &usize| !seen[feature].zero && !seen[feature].missing;
        let always: Vec<_> = (0..width.min(seen.len())).filter(is_always).collect();
        let rows = self.offsets.len() - 1;
        let mut counts = vec![0; width + 1];
        for &index in &self.indices {
            *counts.get_mut(index as usize)? += 1;
        }
        let fits = |&base: &usize| {
            always.iter().all(|feature| counts[feature + base] == rows)
                && always.iter().any(|feature| counts[feature + 1 - base] == 0)
        };
        (0..2).find(fits).filter(|_| rows >= TELLING_ROWS).map(|base| base as u32)
    }

    /// The index of the schema's first feature: from the user, from the file or the names, or else
    /// from an index that only one base allows, or from the features that training always had.
    fn base(&self, origin: &Origin, schema: &Schema, by: Matching) -> Result<u32> {
        let numbered_from = |base: u32| {
            if let Some(numbers) = schema.fields.numbering().filter(|all| !all.is_empty()) {
                return (numbers.start == base).then_some(base);
            }
            let is_numbered =
                schema.fields.iter().zip(base..).all(|(Field { name, .. }, index)| {
                    let number = name.strip_prefix('f').or_else(|| name.strip_prefix("Column_"));
                    number.is_some_and(|number| number.parse() == Ok(index))
                });
            is_numbered.then_some(base)
        };
        let proven = || {
            let width = schema.fields.len();
            let ends = [(0, 0), (1, width as u32)];
            let by_index = ends.into_iter().find(|(_, index)| self.indices.contains(index));
            let base = match (by_index, by) {
                (Some((base, _)), _) => base,
                (None, Matching::Positions(seen)) => self.fitting_base(width, seen)?,
                (None, Matching::Names) => return None,
            };
            Some(*self.proven_base.get_or_init(|| base))
        };
        (origin.source.options.index_base)
            .or_else(|| numbered_from(1))
            .or_else(|| self.proven_base.get().copied())
            .or_else(|| numbered_from(0).filter(|_| matches!(by, Matching::Names)))
            .or_else(proven)
            .or(self.indices.is_empty().then_some(0))
            .ok_or_else(|| {
                let message = message!(
                    "neither the model nor the file shows whether the first feature has index 0 \
                     or 1; pass {}",
                    Opt::IndexBase
                );
                Error::file(&origin.source.name, message)
            })
    }
}
