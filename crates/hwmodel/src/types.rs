//! Data types, and the pass of training that a convolution belongs to.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::Error;
use crate::error::check_length;

named_enum! {
    /// Which of a convolution's tensors is computed.
    Propagation, "propagation" {
        /// The destination, from source and weights.
        Forward = "fwd" | "fwd_i" | "fwd_d" | "fwd_b",
        /// The source's gradient.
        BackwardData = "bwd_d",
        /// The weights' gradient.
        BackwardWeights = "bwd_w" | "bwd_wb",
    }
}

named_enum! {
    /// The type of a tensor's elements.
    DataType, "data type" {
        /// Signed 8-bit integer.
        S8 = "s8",
        /// Unsigned 8-bit integer.
        U8 = "u8",
        /// 8-bit float with 4 exponent bits.
        Hf8 = "hf8" | "f8_e4m3",
        /// 8-bit float with 5 exponent bits.
        Bf8 = "bf8" | "f8_e5m2",
        /// 4-bit float with 2 exponent bits.
        F4E2M1 = "f4_e2m1",
        /// 4-bit float with 3 exponent bits.
        F4E3M0 = "f4_e3m0",
        /// Signed 16-bit integer; only an accumulator of pooling.
        S16 = "s16",
        /// Unsigned 16-bit integer; only an accumulator of pooling.
        U16 = "u16",
        /// Half precision.
        F16 = "f16",
        /// The upper half of an `f32`.
        Bf16 = "bf16",
        /// Single precision.
        F32 = "f32",
        /// Single precision, multiplied with a 10-bit mantissa.
        Tf32 = "tf32",
        /// Signed 32-bit integer.
        S32 = "s32",
        /// Double precision.
        F64 = "f64",
    }
}

impl DataType {
    /// The class of its width.
    pub fn class(self) -> TypeClass {
        use DataType::*;
        match self {
            S8 | U8 | Hf8 | Bf8 | F4E2M1 | F4E3M0 => TypeClass::Bits8,
            S16 | U16 | F16 | Bf16 => TypeClass::Bits16,
            F32 | Tf32 | S32 => TypeClass::Bits32,
            F64 => TypeClass::Bits64,
        }
    }

    /// Bytes per element; 4-bit types count as one.
    pub fn bytes(self) -> u32 {
        1 << (self.class() as u32 - 1)
    }

    /// Whether it holds whole numbers.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::S8 | Self::U8 | Self::S16 | Self::U16 | Self::S32)
    }

    pub(crate) fn of_tensors() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|kind| !matches!(kind, Self::S16 | Self::U16))
    }
}

/// All that the cost model knows of a type. The discriminant is the feature's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TypeClass {
    /// 8 bits or fewer.
    Bits8 = 1,
    /// 16 bits.
    Bits16,
    /// 32 bits.
    Bits32,
    /// 64 bits.
    Bits64,
}

/// The types of a convolution's tensors: one name for all (`f16`), or those of source, weights and
/// destination (`u8s8f32` or `u8:s8:f32`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeConfig {
    /// The source.
    pub source: DataType,
    /// The weights.
    pub weights: DataType,
    /// The destination.
    pub destination: DataType,
}

impl TypeConfig {
    pub(crate) fn all(kind: DataType) -> Self {
        Self { source: kind, weights: kind, destination: kind }
    }

    /// The type of the activations that are multiplied.
    pub fn operand(self, propagation: Propagation) -> DataType {
        if propagation == Propagation::BackwardData { self.destination } else { self.source }
    }

    /// The features `src_type` and `dst_type`, with the overrides that the models were trained on.
    pub fn classes(self, propagation: Propagation) -> (TypeClass, TypeClass) {
        let operand = self.operand(propagation).class();
        let result = match propagation {
            Propagation::Forward if operand == TypeClass::Bits8 => TypeClass::Bits8,
            Propagation::Forward => self.destination.class(),
            Propagation::BackwardData => self.source.class(),
            Propagation::BackwardWeights => TypeClass::Bits32,
        };
        (operand, result)
    }
}

impl FromStr for TypeConfig {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        check_length(text)?;
        let text =
            text.trim().to_ascii_lowercase().replace("f8_e4m3", "hf8").replace("f8_e5m2", "bf8");
        let (mut types, mut rest) = (Vec::new(), text.as_str());
        while !rest.is_empty() {
            let Some(kind) = DataType::of_tensors().find(|kind| rest.starts_with(kind.name()))
            else {
                let known = Vec::from_iter(DataType::of_tensors().map(DataType::name)).join(", ");
                let bytes = text.len() - rest.len()..text.len();
                return Err(Error::token(&text, bytes, format!("expected one of {known}")));
            };
            types.push(kind);
            rest = &rest[kind.name().len()..];
            rest = rest.strip_prefix(':').unwrap_or(rest);
        }
        match types[..] {
            [all] => Ok(Self::all(all)),
            [source, weights, destination] => Ok(Self { source, weights, destination }),
            _ => Err(Error::about(&text, "give one type, or source, weights and destination")),
        }
    }
}

impl fmt::Display for TypeConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, weights, destination } = self;
        if source == weights && weights == destination {
            write!(f, "{source}")
        } else {
            write!(f, "{source}{weights}{destination}")
        }
    }
}

serialize_as_text!(TypeConfig);
