//! The dimensions of a convolution, and their roles in a batched matrix product.

use std::fmt;

use serde::Serialize;

use super::Dim::{self, *};
use super::{Blocking, Tile};
use crate::arith::product_within;
use crate::limits::{MAX_CONV_VOLUME, MAX_EXTENT};
use crate::pairs::Pairs;
use crate::{ConvProblem, Error, Propagation};

/// A value for each dimension of `b` matrix products of `m`×`k` by `k`×`n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bmnk<T = u64> {
    /// Independent products.
    pub b: T,
    /// Rows of a result.
    pub m: T,
    /// Columns of a result.
    pub n: T,
    /// Terms of each sum.
    pub k: T,
}

impl<T> Bmnk<T> {
    /// `[b, m, n, k]`.
    pub fn into_array(self) -> [T; 4] {
        [self.b, self.m, self.n, self.k]
    }

    pub(super) fn map<U>(self, f: impl FnMut(T) -> U) -> Bmnk<U> {
        let [b, m, n, k] = self.into_array().map(f);
        Bmnk { b, m, n, k }
    }

    pub(super) fn transposed(self) -> Self {
        Self { m: self.n, n: self.m, ..self }
    }
}

impl Bmnk {
    pub(super) fn volume(self) -> u64 {
        self.b * self.m * self.n * self.k
    }
}

/// The sizes that a kernel runs over, such as `g1mb16ic64oc64od1oh56ow56kd1kh3kw3`.
///
/// Channels are per group. The axes are the input's for backward data, else the output's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    propagation: Propagation,
    sizes: Tile,
}

fn dims(propagation: Propagation) -> [Dim; 10] {
    match propagation {
        Propagation::BackwardData => [G, Mb, Ic, Oc, Id, Ih, Iw, Kd, Kh, Kw],
        _ => [G, Mb, Ic, Oc, Od, Oh, Ow, Kd, Kh, Kw],
    }
}

impl Shape {
    /// The shape of one pass over a layer. A pointwise layer's axes merge into its width.
    pub fn new(problem: &ConvProblem, propagation: Propagation) -> Result<Self, Error> {
        let too_wide = || {
            let reason = format!("its merged axes are above the limit of {MAX_EXTENT}");
            Error::about(&problem.to_string(), reason)
        };
        let axes = problem.kernel_axes().filter(|axes| axes[2].input <= MAX_EXTENT);
        let axes = axes.ok_or_else(too_wide)?;
        let (input, output) = problem.channels_per_group();
        let backward = propagation == Propagation::BackwardData;
        let sizes = [problem.groups(), problem.batch(), input, output]
            .into_iter()
            .chain(axes.map(|axis| if backward { axis.input } else { axis.output }))
            .chain(axes.map(|axis| axis.kernel));
        let sized = dims(propagation).into_iter().zip(sizes);
        Self::checked(propagation, sized.fold(Tile::UNIT, |tile, (dim, size)| tile.with(dim, size)))
    }

    /// Reads a displayed shape. All ten dimensions must be there, so that a layer's descriptor,
    /// whose channels and defaults mean something else, is not taken for one.
    pub fn parse(text: &str, propagation: Propagation) -> Result<Self, Error> {
        let pairs = Pairs::parse(text, &dims(propagation).map(Dim::name), MAX_EXTENT)?.plain()?;
        let mut sizes = Tile::UNIT;
        for dim in dims(propagation) {
            sizes = sizes.with(dim, pairs.required(dim.name())?);
        }
        Self::checked(propagation, sizes)
    }

    fn checked(propagation: Propagation, sizes: Tile) -> Result<Self, Error> {
        let shape = Self { propagation, sizes };
        if sizes.product(Dim::ALL) > MAX_CONV_VOLUME {
            return Err(too_large(&shape.to_string()));
        }
        Ok(shape)
    }

    /// Which tensor is computed.
    pub fn propagation(&self) -> Propagation {
        self.propagation
    }

    /// The size of a dimension; 1 for one that this pass does not have.
    pub fn size(&self, dim: Dim) -> u32 {
        self.sizes[dim]
    }

    /// Whether there are several groups, each of one input and one output channel.
    pub fn is_depthwise(&self) -> bool {
        self.size(G) > 1 && self.size(Ic) == 1 && self.size(Oc) == 1
    }

    /// The dimensions that multiply into each of `b`, `m`, `n` and `k`.
    pub fn roles(&self) -> Bmnk<&'static [Dim]> {
        const OUTPUTS: &[Dim] = &[Mb, Od, Oh, Ow];
        const FILTER: &[Dim] = &[Ic, Kd, Kh, Kw];
        match self.propagation {
            Propagation::Forward => Bmnk { b: &[G], m: OUTPUTS, n: &[Oc], k: FILTER },
            Propagation::BackwardData => {
                Bmnk { b: &[G], m: &[Mb, Id, Ih, Iw], n: &[Ic], k: &[Oc, Kd, Kh, Kw] }
            }
            Propagation::BackwardWeights => Bmnk { b: &[G], m: FILTER, n: &[Oc], k: OUTPUTS },
        }
    }

    /// The matrix product, without padding.
    pub fn bmnk(&self) -> Bmnk {
        self.project(&self.sizes)
    }

    pub(super) fn project(&self, tile: &Tile) -> Bmnk {
        self.roles().map(|dims| tile.product(dims))
    }

    /// Each dimension rounded up to its block.
    pub(super) fn in_blocks(&self, blocks: &Tile) -> Self {
        let pad = |sizes: Tile, (dim, block)| sizes.with(dim, sizes[dim].next_multiple_of(block));
        Self { sizes: blocks.factors().fold(self.sizes, pad), ..*self }
    }

    /// Whether this is `other`, perhaps padded.
    pub(super) fn contains(&self, other: &Self) -> bool {
        self.propagation == other.propagation
            && Dim::ALL.iter().all(|&dim| self.size(dim) >= other.size(dim))
    }

    /// A dimension that the blocking splits and this pass does not have.
    pub(super) fn foreign_dim(&self, blocking: &Blocking) -> Option<Dim> {
        let other_axes =
            if self.propagation == Propagation::BackwardData { [Od, Oh, Ow] } else { [Id, Ih, Iw] };
        other_axes.into_iter().find(|&dim| blocking.span(dim) > 1)
    }

    /// The matrix product after each dimension is rounded up to whole thread groups.
    pub(super) fn padded(&self, blocking: &Blocking) -> Result<Bmnk, Error> {
        let padded = self.roles().map(|dims| {
            dims.iter().map(|&dim| self.padded_size(dim, blocking)).fold(1, u64::saturating_mul)
        });
        match product_within(MAX_CONV_VOLUME, padded.into_array()) {
            Some(_) => Ok(padded),
            None => Err(too_large(&format!("{self} {blocking}"))),
        }
    }

    /// The share of the padded work that is not padding.
    pub fn padding_efficiency(&self, blocking: &Blocking) -> f32 {
        let used = |dim| f64::from(self.size(dim)) / self.padded_size(dim, blocking) as f64;
        dims(self.propagation).map(used).iter().product::<f64>() as f32
    }

    fn padded_size(&self, dim: Dim, blocking: &Blocking) -> u64 {
        // A span above the size is the result itself, so this cannot overflow.
        u64::from(self.size(dim)).next_multiple_of(blocking.span(dim))
    }
}

fn too_large(what: &str) -> Error {
    Error::about(what, format_args!("above the limit of {MAX_CONV_VOLUME} multiply-adds"))
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        dims(self.propagation).iter().try_for_each(|&dim| write!(f, "{dim}{}", self.size(dim)))
    }
}

serialize_as_text!(Shape);
