//! Lists of blockings that were found by timing.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Blocking, Fma, Space};
use crate::descriptor::word_lines;
use crate::error::check_length;
use crate::row::whole_number;
use crate::{Arch, ConvProblem, DataType, Error, Propagation, TypeConfig};

/// The types of a tensor that a [`TunedBlocking`] applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum TypePattern {
    /// `any`.
    Any,
    /// `x8`: any 8-bit type.
    Bits8,
    /// `x16`: any 16-bit type.
    Bits16,
    /// One type.
    Exactly(DataType),
}

impl TypePattern {
    /// Whether it covers this type.
    pub fn matches(self, kind: DataType) -> bool {
        match self {
            Self::Any => true,
            Self::Bits8 => {
                kind.bytes() == 1 && !matches!(kind, DataType::F4E2M1 | DataType::F4E3M0)
            }
            Self::Bits16 => kind.bytes() == 2,
            Self::Exactly(only) => kind == only,
        }
    }

    fn example(self) -> Option<DataType> {
        match self {
            Self::Any => None,
            Self::Bits8 => Some(DataType::S8),
            Self::Bits16 => Some(DataType::F16),
            Self::Exactly(only) => Some(only),
        }
    }
}

impl FromStr for TypePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "any" => Ok(Self::Any),
            "x8" => Ok(Self::Bits8),
            "x16" => Ok(Self::Bits16),
            _ => text.parse().map(Self::Exactly),
        }
    }
}

impl fmt::Display for TypePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any",
            Self::Bits8 => "x8",
            Self::Bits16 => "x16",
            Self::Exactly(only) => only.name(),
        })
    }
}

serialize_as_text!(TypePattern);

/// A line `hw[:line] fma prop types mb<N>[b] desc simd= l= T= i= [bufs=]`, whose descriptor has
/// channels per group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct TunedBlocking {
    /// The generation that it was tuned on.
    pub arch: Arch,
    /// The [product line](crate::Part::line), if it is for only one.
    pub line: Option<String>,
    /// The instruction.
    pub fma: Fma,
    /// The pass.
    pub propagation: Propagation,
    /// The types of source, weights and destination.
    pub types: [TypePattern; 3],
    /// The layer, with the least batch that the entry applies to.
    pub problem: ConvProblem,
    /// Whether it is for a layout that is blocked by batch.
    pub batch_blocked: bool,
    /// Lanes per thread.
    pub simd: u32,
    /// The blocking.
    pub blocking: Blocking,
    /// Buffers for loading ahead, if stated.
    pub buffers: Option<u32>,
}

impl TunedBlocking {
    /// Reads one entry per line; `#` starts a comment.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Error> {
        word_lines(text)
            .map(|(line, words)| (line, Vec::from_iter(words).join(" ")))
            .filter(|(_, entry)| !entry.is_empty())
            .map(|(line, entry)| entry.parse().map_err(|error: Error| error.on_line(line)))
            .collect()
    }

    /// The entry for a space: of those for the same layer without batch blocking, the one with the
    /// largest batch that is not above the space's. It may still be [illegal](Space::check).
    pub fn find<'a>(entries: &'a [Self], space: &Space, problem: &ConvProblem) -> Option<&'a Self> {
        let applicable = entries.iter().filter(|entry| entry.applies(space, problem));
        applicable.max_by_key(|entry| (entry.problem.batch(), entry.line.is_some()))
    }

    /// Types that the entry applies to: `s8` for `x8`, `f16` for `x16`, and the others' for `any`.
    pub fn example_types(&self) -> TypeConfig {
        let usual = self.types.iter().find_map(|pattern| pattern.example());
        let [source, weights, destination] =
            self.types.map(|pattern| pattern.example().or(usual).unwrap_or(DataType::F32));
        TypeConfig { source, weights, destination }
    }

    fn applies(&self, space: &Space, problem: &ConvProblem) -> bool {
        let layer = |p: &ConvProblem| (p.groups(), p.channels_per_group(), p.kernel_axes());
        let TypeConfig { source, weights, destination } = space.types;
        let line = space.device.part().and_then(|part| part.line);
        (self.arch, self.fma) == (space.device.arch(), space.fma)
            && (self.line.is_none() || self.line.as_deref() == line)
            && space.is(self.propagation)
            && self.types.iter().zip([source, weights, destination]).all(|(p, t)| p.matches(t))
            && !self.batch_blocked
            && self.problem.batch() <= problem.batch()
            && layer(&self.problem) == layer(problem)
    }
}

impl FromStr for TunedBlocking {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        check_length(text)?;
        let words = Vec::from_iter(text.split_whitespace());
        let [hardware, fma, propagation, types, batch, layer, simd, ref rest @ ..] = words[..]
        else {
            return Err(Error::about(
                text,
                "expected `hw fma prop types mb<N> desc simd= l= T= i=`",
            ));
        };
        let (arch, line) = hardware.split_once(':').map_or((hardware, None), |(a, l)| (a, Some(l)));
        let patterns = types.split(':').map(str::parse).collect::<Result<Vec<_>, _>>()?;
        let (tiles, buffers) = match rest.split_last() {
            Some((last, tiles)) if last.starts_with("bufs=") => {
                (tiles, Some(after("bufs=", last)?))
            }
            _ => (rest, None),
        };
        let least_batch = after("mb", batch.strip_suffix('b').unwrap_or(batch))?;
        Ok(Self {
            arch: arch.parse()?,
            line: line.map(str::to_owned),
            fma: fma.parse()?,
            propagation: propagation.parse()?,
            types: patterns
                .try_into()
                .map_err(|_| Error::about(types, "expected source:weights:destination"))?,
            problem: ConvProblem::parse_per_group(layer)?.with_batch(least_batch)?,
            batch_blocked: batch.ends_with('b'),
            simd: after("simd=", simd)?,
            blocking: tiles.join(" ").parse()?,
            buffers,
        })
    }
}

/// The number that follows `prefix`.
fn after(prefix: &str, word: &str) -> Result<u32, Error> {
    let number = word.strip_prefix(prefix).and_then(|digits| whole_number(digits).ok());
    number.ok_or_else(|| Error::about(word, format_args!("expected `{prefix}` and a number")))
}
