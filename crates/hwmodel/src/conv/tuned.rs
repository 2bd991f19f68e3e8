//! One line of the lookup table.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Blocking, Config, Dim, Fma, Space};
use crate::error::check_length;
use crate::row::whole_number;
use crate::{Arch, ConvProblem, DataType, Error, Propagation, TypeConfig};

/// The types of a tensor that a [`TunedBlocking`] applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypePattern {
    /// `any`.
    Any,
    /// `x8`: an 8-bit integer.
    Bits8,
    /// `xf8`: an 8-bit float.
    Float8,
    /// `xf4`: a 4-bit float.
    Float4,
    /// `x16`: any 16-bit type.
    Bits16,
    /// One type.
    Exactly(DataType),
}

impl TypePattern {
    /// The pattern by which oneDNN files this type.
    fn of(kind: DataType) -> Self {
        match kind {
            DataType::S8 | DataType::U8 => Self::Bits8,
            DataType::Hf8 | DataType::Bf8 => Self::Float8,
            DataType::F4E2M1 | DataType::F4E3M0 => Self::Float4,
            DataType::F16 | DataType::Bf16 => Self::Bits16,
            _ => Self::Exactly(kind),
        }
    }

    /// Whether it covers this type.
    pub fn matches(self, kind: DataType) -> bool {
        [Self::Any, Self::of(kind), Self::Exactly(kind)].contains(&self)
    }

    fn example(self) -> Option<DataType> {
        match self {
            Self::Any => None,
            Self::Bits8 => Some(DataType::S8),
            Self::Float8 => Some(DataType::Hf8),
            Self::Float4 => Some(DataType::F4E2M1),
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
            "xf8" => Ok(Self::Float8),
            "xf4" => Ok(Self::Float4),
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
            Self::Float8 => "xf8",
            Self::Float4 => "xf4",
            Self::Bits16 => "x16",
            Self::Exactly(only) => only.name(),
        })
    }
}

serialize_as_text!(TypePattern);

/// A line `hw[:line] fma prop types mb<N>[b] desc simd= l= T= i= [bufs=]`, whose descriptor has
/// channels per group. It displays as oneDNN writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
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
    /// The width of the vectors.
    pub simd: u32,
    /// The blocking.
    pub blocking: Blocking,
    /// Buffers for loading ahead, if stated.
    pub buffers: Option<u32>,
}

impl TunedBlocking {
    /// The entry that makes oneDNN use this blocking for the space, from its batch size up.
    pub fn new(space: &Space, config: Config) -> Result<Self, Error> {
        let (size, blocking) = (|dim| space.shape.size(dim), config.blocking);
        space.check_for_lookup(&blocking).map_err(|reason| {
            Error::about(&blocking.to_string(), format_args!("oneDNN would ignore it: {reason}"))
        })?;
        if space.arch() == Arch::Xe3p {
            let reason =
                "oneDNN's table has three names for xe3p, and the device does not say which";
            return Err(Error::Invalid(reason.into()));
        }
        let mut types = types_in_key(space).map(TypePattern::of);
        let result = match space.shape.propagation() {
            Propagation::BackwardData => 0,
            Propagation::BackwardWeights => 1,
            Propagation::Forward => 2,
        };
        types[result] = TypePattern::Any;
        let channels = (size(Dim::Ic), size(Dim::Oc));
        Ok(Self {
            arch: space.arch(),
            line: space.device.part().and_then(|part| part.line).map(str::to_owned),
            fma: space.fma,
            propagation: space.shape.propagation(),
            types,
            problem: ConvProblem::unnamed(size(Dim::G), size(Dim::Mb), channels, space.kernel_axes),
            batch_blocked: space.is_batch_blocked(),
            simd: space.vector_width(),
            blocking,
            buffers: config.buffers,
        })
    }

    /// The blocking with its settings.
    pub fn config(&self) -> Config {
        Config { blocking: self.blocking, simd: Some(self.simd), buffers: self.buffers }
    }

    /// Types that the entry applies to: `s8` for `x8`, `f16` for `x16`, and the others' for `any`.
    pub fn example_types(&self) -> TypeConfig {
        let usual = self.types.iter().find_map(|pattern| pattern.example());
        let [source, weights, destination] =
            self.types.map(|pattern| pattern.example().or(usual).unwrap_or(DataType::F32));
        TypeConfig { source, weights, destination }
    }

    /// The start of its line, which says what it is for.
    pub(super) fn key(&self) -> String {
        let Self { arch, fma, propagation, types: [source, weights, destination], .. } = self;
        let line = self.line.as_ref().map_or(String::new(), |line| format!(":{line}"));
        let (batch, mark) = (self.problem.batch(), if self.batch_blocked { "b" } else { "" });
        let layer = self.problem.per_group();
        format!(
            "{arch}{line} {fma} {propagation} {source}:{weights}:{destination} mb{batch}{mark} {layer}"
        )
    }

    pub(super) fn applies(&self, space: &Space) -> bool {
        let (problem, size) = (&self.problem, |dim| space.shape.size(dim));
        let line = space.device.part().and_then(|part| part.line);
        // A pointwise entry whose axes are not merged is for post-ops that keep them apart.
        problem.axes() == space.kernel_axes
            && problem.groups() == size(Dim::G)
            && problem.channels_per_group() == (size(Dim::Ic), size(Dim::Oc))
            && problem.batch() <= size(Dim::Mb)
            && self.batch_blocked == space.is_batch_blocked()
            && (self.arch, self.fma) == (space.arch(), space.fma)
            && (self.line.is_none() || self.line.as_deref() == line)
            && space.is(self.propagation)
            && self.types.iter().zip(types_in_key(space)).all(|(wanted, kind)| wanted.matches(kind))
    }
}

/// The types as they are multiplied: before XeHPC, `tf32` is `f32`.
fn types_in_key(space: &Space) -> [DataType; 3] {
    let TypeConfig { source, weights, destination } = space.types;
    let is_emulated = |kind| kind == DataType::Tf32 && space.arch() < Arch::XeHpc;
    [source, weights, destination].map(|kind| if is_emulated(kind) { DataType::F32 } else { kind })
}

impl fmt::Display for TunedBlocking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [loops, group, iteration] = self.blocking.tiles().map(|tile| tile.in_sorted_order());
        write!(f, "{} simd={} l={loops} T={group} i={iteration}", self.key(), self.simd)?;
        self.buffers.map_or(Ok(()), |buffers| write!(f, " bufs={buffers}"))
    }
}

impl FromStr for TunedBlocking {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        check_length(text)?;
        let words = Vec::from_iter(text.split_whitespace());
        let [hardware, fma, propagation, types, batch, layer, ref rest @ ..] = words[..] else {
            return Err(Error::about(
                text,
                "expected `hw fma prop types mb<N> desc simd= l= T= i=`",
            ));
        };
        let (arch, line) = hardware.split_once(':').map_or((hardware, None), |(a, l)| (a, Some(l)));
        let patterns = types.split(':').map(str::parse).collect::<Result<Vec<_>, _>>()?;
        let Config { blocking, simd, buffers } = rest.join(" ").parse()?;
        let batch = batch.to_ascii_lowercase();
        let least_batch = batch.strip_prefix("mb").map(|rest| rest.trim_end_matches(['+', 'b']));
        let least_batch = least_batch.and_then(|digits| whole_number(digits).ok());
        let least_batch =
            least_batch.ok_or_else(|| Error::about(&batch, "expected `mb` and a number"))?;
        Ok(Self {
            arch: arch.parse()?,
            line: line.map(str::to_ascii_lowercase),
            fma: fma.parse()?,
            propagation: propagation.parse()?,
            types: patterns
                .try_into()
                .map_err(|_| Error::about(types, "expected source:weights:destination"))?,
            problem: ConvProblem::parse_per_group(layer)?.with_batch(least_batch)?,
            batch_blocked: batch.ends_with('b'),
            simd: simd.ok_or_else(|| Error::about(text, "`simd=` is missing"))?,
            blocking,
            buffers,
        })
    }
}
