//! The blockings worth scoring.

use super::Dim::{self, *};
use super::factors::{self, Admits};
use super::{Blocking, Space, Tile};
use crate::limits::MAX_CANDIDATES;
use crate::{Arch, Error, Propagation};

/// The dimensions that a family of blockings splits at its two inner levels.
struct Scheme {
    iteration: Vec<Dim>,
    thread_group: Vec<Dim>,
}

/// Every way to give `dim` one of `factors` in each of `tiles`.
fn extend(tiles: Vec<Tile>, dim: Dim, factors: &[u32]) -> Vec<Tile> {
    tiles
        .iter()
        .flat_map(|tile| factors.iter().map(move |&factor| tile.with(dim, factor)))
        .collect()
}

fn combinations(dims: &[Dim], factors: impl Fn(Dim) -> Vec<u32>) -> Vec<Tile> {
    dims.iter().fold(vec![Tile::UNIT], |tiles, &dim| extend(tiles, dim, &factors(dim)))
}

impl Space {
    /// The legal blockings that waste little, without repeats and in a fixed order.
    pub fn candidates(&self) -> Result<Vec<Blocking>, Error> {
        let mut all = Vec::new();
        for scheme in self.schemes() {
            let legal = self.legal_blockings(&scheme, MAX_CANDIDATES - all.len())?;
            all.extend(self.apply_soft_limits(legal));
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    fn schemes(&self) -> Vec<Scheme> {
        let scheme = |iteration: &[Dim], thread_group: &[Dim]| Scheme {
            iteration: iteration.to_vec(),
            thread_group: thread_group.to_vec(),
        };
        let (unrolled, width) = (self.unrolled_dim(), self.width_dim());
        let (vector, summed) = (self.vector_dim(), self.summed_channels());
        if self.shape.is_depthwise() {
            return vec![match self.shape.propagation() {
                Propagation::Forward => scheme(&[unrolled, G, Kw], &[width]),
                Propagation::BackwardData => scheme(&[unrolled, G], &[width]),
                Propagation::BackwardWeights => scheme(&[unrolled, G], &[]),
            }];
        }
        let mut schemes = Vec::new();
        if self.is(Propagation::BackwardWeights) {
            schemes.push(scheme(&[Ic, Oc, unrolled], &[Oc, Ic]));
            if self.has_few_inputs() {
                schemes.push(scheme(&[Ic, Kw, Oc, unrolled], &[Oc, Ic]));
                schemes.extend((unrolled == Mb).then(|| scheme(&[Kw, Oc, Mb], &[Oc, Ic])));
            }
            return schemes;
        }
        let usual = [unrolled, vector, summed];
        schemes.extend([scheme(&usual, &[vector, width]), scheme(&usual, &[summed])]);
        schemes.extend((unrolled == Mb).then(|| scheme(&usual, &[vector, Mb])));
        if self.is(Propagation::Forward) && self.has_few_inputs() && self.shape.size(Kw) > 1 {
            schemes.push(scheme(&[unrolled, vector, Ic, Kw], &[vector, width]));
        }
        schemes
    }

    /// Whether a thread's tile runs along the batch or along the width.
    fn unrolled_dim(&self) -> Dim {
        let width = self.shape.size(self.width_dim());
        let is_pointwise = [Kd, Kh, Kw].iter().all(|&dim| self.shape.size(dim) == 1);
        let least_batch = if is_pointwise && width.is_multiple_of(16) { width } else { 15 };
        let by_batch = self.shape.size(Mb) >= least_batch || self.strided_width().is_some();
        if by_batch { Mb } else { self.width_dim() }
    }

    fn has_few_inputs(&self) -> bool {
        let few = match self.operand().bytes() {
            1 => 16,
            2 | 4 => 8,
            _ => 4,
        };
        self.shape.size(Ic) <= few
    }

    fn legal_blockings(&self, scheme: &Scheme, room: usize) -> Result<Vec<Blocking>, Error> {
        let looped = self.looped_dims();
        let mut legal = Vec::new();
        for iteration in self.iterations(&scheme.iteration) {
            let mut groups = combinations(&scheme.thread_group, |dim| {
                factors::thread_group(self.remaining(dim, &iteration, &Tile::UNIT))
            });
            groups.retain(|group| self.check_thread_group(group).is_ok());
            for thread_group in groups {
                let loops = combinations(&looped, |dim| {
                    let remaining = self.remaining(dim, &iteration, &thread_group);
                    let may_split = self.is(Propagation::BackwardWeights);
                    if may_split { factors::loops(remaining) } else { vec![remaining] }
                });
                if legal.len() + loops.len() > room {
                    let reason = format!("more than the limit of {MAX_CANDIDATES} blockings");
                    return Err(Error::about(&self.shape.to_string(), reason));
                }
                legal.extend(loops.iter().map(|&loops| Blocking {
                    loops,
                    thread_group,
                    iteration,
                }));
            }
        }
        Ok(legal)
    }

    fn iterations(&self, dims: &[Dim]) -> Vec<Tile> {
        let summed = self.shape.roles().k;
        let (in_sum, outside): (Vec<Dim>, Vec<Dim>) =
            dims.iter().partition(|&d| summed.contains(d));
        let factors = |dim| factors::iteration(self.shape.size(dim), self.admits(dim));
        let mut tiles = if self.fma.counts_as_dpas() && in_sum == [Ic, Kw] {
            // Channels and kernel width share the depth of one dpas, in every proportion.
            let (depth, tiles) = (self.dpas_depth(), combinations(&outside, factors));
            let tiles = extend(tiles, Ic, &Vec::from_iter(factors::powers_of_two(1, depth)));
            tiles.iter().map(|tile| tile.with(Kw, depth / tile[Ic])).collect()
        } else {
            combinations(dims, factors)
        };
        tiles.retain(|tile| self.check_iteration(tile).is_ok());
        tiles
    }

    fn admits(&self, dim: Dim) -> Admits {
        let (roles, is_dpas) = (self.shape.roles(), self.fma.counts_as_dpas());
        if dim == self.vector_dim() {
            Admits::PowersFrom(self.vector_width())
        } else if is_dpas && roles.k.contains(&dim) {
            Admits::PowersFrom(self.dpas_depth())
        } else if self.shape.is_depthwise() {
            Admits::From(if dim == Kw { 1 } else { 6 }, 8)
        } else if !is_dpas && self.operand().bytes() == 1 && roles.m.contains(&dim) {
            Admits::From(2, 2)
        } else {
            Admits::From(6, 8)
        }
    }

    /// The whole sum, except that backward weights loops over only its longest dimensions.
    fn looped_dims(&self) -> Vec<Dim> {
        if !self.is(Propagation::BackwardWeights) {
            return self.shape.roles().k.to_vec();
        }
        let unrolled = self.unrolled_dim();
        let mut dims = vec![Mb, Oh, Ow];
        dims.retain(|&dim| dim != Mb || unrolled != Mb || self.shape.is_depthwise());
        dims.sort_by_key(|&dim| {
            std::cmp::Reverse(self.shape.size(dim).div_ceil(if dim == unrolled { 16 } else { 1 }))
        });
        dims.truncate(if self.device.arch() >= Arch::XeHpc { 2 } else { 1 });
        dims
    }

    /// Keeps the blockings within both soft limits; failing that, within the second; else all.
    fn apply_soft_limits(&self, mut blockings: Vec<Blocking>) -> Vec<Blocking> {
        if blockings.iter().any(|blocking| self.has_usual_depth(blocking)) {
            blockings.retain(|blocking| self.has_usual_depth(blocking));
            if !blockings.iter().all(|blocking| self.is_nearly_serial(blocking)) {
                blockings.retain(|blocking| !self.is_nearly_serial(blocking));
            }
        }
        blockings
    }

    fn has_usual_depth(&self, blocking: &Blocking) -> bool {
        let (tile, operand) = (self.shape.project(&blocking.iteration), self.operand());
        let depth = u64::from(self.dpas_depth());
        if !self.fma.counts_as_dpas() {
            return tile.k <= 2 * depth;
        }
        let is_small_float = operand.bytes() == 1 && !operand.is_integer();
        let is_large_tile = self.is(Propagation::BackwardWeights) && tile.m * tile.n > 128;
        let doubles = self.register_count() == 256 && !is_small_float && !is_large_tile;
        tile.k == if doubles { 2 * depth } else { depth }
    }

    /// Whether a handful of threads run a very long loop.
    fn is_nearly_serial(&self, blocking: &Blocking) -> bool {
        blocking.loops.product(Dim::ALL) > 512
            && self.analyze(blocking).is_ok_and(|analysis| analysis.occupancy.threads < 16)
    }
}
