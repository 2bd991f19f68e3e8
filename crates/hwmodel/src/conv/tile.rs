//! Factors per dimension, and the three tiles of a blocking.

use std::fmt;
use std::ops::Index;
use std::str::FromStr;

use serde::Serialize;

use super::Config;
use crate::Error;
use crate::limits::MAX_EXTENT;
use crate::pairs::Pairs;

named_enum! {
    /// A dimension of a convolution.
    Dim, "dimension" {
        /// Groups.
        G = "g",
        /// Batch.
        Mb = "mb",
        /// Input channels of a group.
        Ic = "ic",
        /// Output channels of a group.
        Oc = "oc",
        /// Input depth.
        Id = "id",
        /// Input height.
        Ih = "ih",
        /// Input width.
        Iw = "iw",
        /// Output depth.
        Od = "od",
        /// Output height.
        Oh = "oh",
        /// Output width.
        Ow = "ow",
        /// Kernel depth.
        Kd = "kd",
        /// Kernel height.
        Kh = "kh",
        /// Kernel width.
        Kw = "kw",
    }
}

impl Dim {
    /// In the order of their names, which is how oneDNN keeps and prints them.
    pub(super) const SORTED: [Self; Self::ALL.len()] = {
        use Dim::*;
        [G, Ic, Id, Ih, Iw, Kd, Kh, Kw, Mb, Oc, Od, Oh, Ow]
    };
}

/// A positive factor per dimension, such as `ic32oc64`. A missing one is 1, and `x` is all ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tile([u32; Dim::ALL.len()]);

impl Tile {
    /// All ones.
    pub const UNIT: Self = Self([1; Dim::ALL.len()]);

    /// The factors above 1.
    pub fn factors(&self) -> impl Iterator<Item = (Dim, u32)> {
        Dim::ALL.iter().copied().zip(self.0).filter(|&(_, factor)| factor > 1)
    }

    /// As oneDNN prints it.
    pub(super) fn in_sorted_order(&self) -> String {
        let split = Dim::SORTED.into_iter().filter(|&dim| self[dim] > 1);
        let text: String = split.map(|dim| format!("{dim}{}", self[dim])).collect();
        if text.is_empty() { self.to_string() } else { text }
    }

    pub(super) fn with(mut self, dim: Dim, factor: u32) -> Self {
        self.0[dim as usize] = factor;
        self
    }

    /// The product over `dims`, which saturates.
    pub(super) fn product(&self, dims: &[Dim]) -> u64 {
        dims.iter().map(|&dim| u64::from(self[dim])).fold(1, u64::saturating_mul)
    }
}

impl Index<Dim> for Tile {
    type Output = u32;

    fn index(&self, dim: Dim) -> &u32 {
        &self.0[dim as usize]
    }
}

impl FromStr for Tile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("x") {
            return Ok(Self::UNIT);
        }
        if text.trim().is_empty() {
            return Err(Error::Invalid("a tile is empty; write `x` for no factors".into()));
        }
        let keys = Vec::from_iter(Dim::ALL.iter().map(|dim| dim.name()));
        let pairs = Pairs::parse(text, &keys, MAX_EXTENT)?.plain()?;
        Dim::ALL.iter().try_fold(Self::UNIT, |tile, &dim| {
            Ok(tile.with(dim, pairs.positive(dim.name())?.unwrap_or(1)))
        })
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::UNIT {
            return f.write_str("x");
        }
        self.factors().try_for_each(|(dim, factor)| write!(f, "{dim}{factor}"))
    }
}

serialize_as_text!(Tile);

/// How a kernel splits its work, written `l=ic4kh3kw3 T=ow8 i=ic32oc64ow10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Blocking {
    /// `l=`: the trips of each thread's loops.
    #[serde(rename = "loop")]
    pub loops: Tile,
    /// `T=`: the threads of a group.
    #[serde(rename = "tg")]
    pub thread_group: Tile,
    /// `i=`: what a thread holds in registers during one trip.
    #[serde(rename = "iter")]
    pub iteration: Tile,
}

impl Blocking {
    pub(super) fn tiles(&self) -> [&Tile; 3] {
        [&self.loops, &self.thread_group, &self.iteration]
    }

    /// How much of `dim` one thread group covers, which saturates.
    pub(super) fn span(&self, dim: Dim) -> u64 {
        self.tiles().map(|tile| u64::from(tile[dim])).into_iter().fold(1, u64::saturating_mul)
    }
}

impl FromStr for Blocking {
    type Err = Error;

    /// Reads a [`Config`], and keeps its tiles.
    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(text.parse::<Config>()?.blocking)
    }
}

impl fmt::Display for Blocking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "l={} T={} i={}", self.loops, self.thread_group, self.iteration)
    }
}
