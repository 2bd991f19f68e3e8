//! Algorithms, memory layouts and post-ops.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::error::check_length;

/// The largest block of a layout.
const MAX_BLOCK: u32 = 4096;

named_enum! {
    /// What is computed over a window.
    Algorithm, "pooling algorithm" {
        /// The largest value.
        Max = "max",
        /// The mean, with padding counted as zeros.
        AverageWithPadding = "avg_p",
        /// The mean of the real values.
        AverageWithoutPadding = "avg_np",
    }
}

/// The order of a tensor in memory. The names also serve for one and three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `nchw`.
    ChannelsFirst,
    /// `nhwc`.
    ChannelsLast,
    /// `nChw16c` or, with a batch block, `NChw32n16c`. A block is at most 4096.
    Blocked {
        /// The batch block.
        batch: Option<u32>,
        /// The channel block, which is innermost.
        channels: u32,
    },
}

impl Layout {
    pub(super) fn batch_block(self) -> Option<u32> {
        match self {
            Self::Blocked { batch, .. } => batch,
            _ => None,
        }
    }

    pub(super) fn validate(self) -> Result<Self, Error> {
        let fits = |block| (1..=MAX_BLOCK).contains(&block);
        match self {
            Self::Blocked { batch, channels } if !(fits(channels) && batch.is_none_or(fits)) => {
                Err(Error::about(&self.to_string(), format!("a block must be 1 to {MAX_BLOCK}")))
            }
            _ => Ok(self),
        }
    }

    fn parse_blocked(name: &str) -> Option<Self> {
        let blocks = name.strip_prefix("nchw")?.strip_suffix('c')?;
        let (batch, channels) = match blocks.split_once('n') {
            Some((batch, channels)) => (Some(batch.parse().ok()?), channels),
            None => (None, blocks),
        };
        Some(Self::Blocked { batch, channels: channels.parse().ok()? })
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known = ["nhwc", "nchw", "nChw<X>c", "NChw<Y>n<X>c"];
        match text.trim().to_ascii_lowercase().as_str() {
            "nchw" => Ok(Self::ChannelsFirst),
            "nhwc" => Ok(Self::ChannelsLast),
            name => Self::parse_blocked(name)
                .ok_or_else(|| Error::unknown("layout", text, known))?
                .validate(),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChannelsFirst => f.write_str("nchw"),
            Self::ChannelsLast => f.write_str("nhwc"),
            Self::Blocked { batch: None, channels } => write!(f, "nChw{channels}c"),
            Self::Blocked { batch: Some(batch), channels } => write!(f, "NChw{batch}n{channels}c"),
        }
    }
}

/// An operation on each result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PostOp {
    /// `relu`.
    Relu,
    /// `linear:alpha:beta`.
    Linear {
        /// The factor.
        alpha: f32,
        /// What is added.
        beta: f32,
    },
    /// `sum`: adds what the destination held.
    Sum,
    /// `add` another tensor.
    Add,
    /// `sub`tract another tensor.
    Sub,
    /// `mul`tiply by another tensor.
    Mul,
    /// The `max`imum with another tensor.
    Max,
}

const PLAIN_OPS: [(&str, PostOp); 6] = [
    ("relu", PostOp::Relu),
    ("sum", PostOp::Sum),
    ("add", PostOp::Add),
    ("sub", PostOp::Sub),
    ("mul", PostOp::Mul),
    ("max", PostOp::Max),
];

impl FromStr for PostOp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_ascii_lowercase();
        let number = |text: &str| text.parse().ok().filter(|value: &f32| value.is_finite());
        let linear = || {
            let (alpha, beta) = name.strip_prefix("linear:")?.split_once(':')?;
            Some(Self::Linear { alpha: number(alpha)?, beta: number(beta)? })
        };
        let plain = PLAIN_OPS.iter().find(|(known, _)| *known == name).map(|&(_, op)| op);
        plain.or_else(linear).ok_or_else(|| {
            let known = PLAIN_OPS.iter().map(|&(known, _)| known).chain(["linear:<alpha>:<beta>"]);
            Error::unknown("post-op", text, known)
        })
    }
}

impl fmt::Display for PostOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear { alpha, beta } => write!(f, "linear:{alpha}:{beta}"),
            _ => f.write_str(
                PLAIN_OPS.iter().find(|(_, op)| op == self).map_or("", |(name, _)| name),
            ),
        }
    }
}

/// Post-ops joined by `+`, or `-` for none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PostOps(pub Vec<PostOp>);

impl PostOps {
    /// Whether they may turn the zeros of padded channels into something else.
    pub(super) fn are_additive(&self, integer_destination: bool) -> bool {
        let mut offset = 0.0;
        for op in &self.0 {
            match *op {
                PostOp::Relu => {}
                PostOp::Sum | PostOp::Add | PostOp::Sub => return true,
                _ if offset != 0.0 => return true,
                PostOp::Linear { beta, .. } => offset = beta,
                PostOp::Mul | PostOp::Max => {}
            }
        }
        if integer_destination { offset.abs() >= 1.0 } else { offset != 0.0 }
    }
}

impl FromStr for PostOps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        check_length(text)?;
        match text.trim() {
            "-" | "" => Ok(Self::default()),
            list => list.split('+').map(str::parse).collect::<Result<_, _>>().map(Self),
        }
    }
}

impl fmt::Display for PostOps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("-");
        }
        f.write_str(&Vec::from_iter(self.0.iter().map(PostOp::to_string)).join("+"))
    }
}

serialize_as_text!(Layout, PostOps);
