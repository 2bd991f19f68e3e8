//! The blockings worth scoring.

use std::collections::HashSet;

use super::Dim::{self, *};
use super::factors::{self, Admits};
use super::scheme::Scheme;
use super::{Blocking, Space, Tile};
use crate::limits::MAX_CANDIDATES;
use crate::{Error, Propagation};

/// Every way to give each of `dims` one of its factors.
fn combinations(dims: &[Dim], factors: impl Fn(Dim) -> Vec<u32>) -> Vec<Tile> {
    dims.iter().fold(vec![Tile::UNIT], |tiles, &dim| {
        let factors = factors(dim);
        let extended = |tile: Tile| factors.iter().map(move |&factor| tile.with(dim, factor));
        tiles.into_iter().flat_map(extended).collect()
    })
}

impl Space {
    /// The legal blockings that waste little, without repeats and in oneDNN's order.
    pub fn candidates(&self) -> Result<Vec<Blocking>, Error> {
        let (schemes, mut all) = (self.schemes(), Vec::new());
        for scheme in &schemes {
            let legal = self.legal_blockings(scheme, MAX_CANDIDATES - all.len())?;
            all.extend(self.apply_soft_limits(scheme, legal).into_iter().map(|one| (scheme, one)));
        }
        all.sort_by_cached_key(|(scheme, blocking)| scheme.order(blocking));
        let mut seen = HashSet::new();
        Ok(all.into_iter().map(|(_, blocking)| blocking).filter(|&one| seen.insert(one)).collect())
    }

    fn legal_blockings(&self, scheme: &Scheme, room: usize) -> Result<Vec<Blocking>, Error> {
        let mut legal = Vec::new();
        for iteration in self.iterations(scheme) {
            let remaining = |dim| self.padded_size(dim).div_ceil(iteration[dim]);
            let mut groups =
                combinations(&scheme.thread_group, |dim| factors::thread_group(remaining(dim)));
            groups.retain(|group| self.check_thread_group(&iteration, group).is_ok());
            for thread_group in groups {
                let loops = combinations(&scheme.loops, |dim| {
                    let remaining = remaining(dim).div_ceil(thread_group[dim]);
                    if dim == Mb && scheme.unrolls_batch {
                        vec![self.tensors.blocks[Mb].div_ceil(iteration[Mb])]
                    } else if self.is(Propagation::BackwardWeights) {
                        factors::loops(remaining)
                    } else {
                        vec![remaining]
                    }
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

    fn iterations(&self, scheme: &Scheme) -> Vec<Tile> {
        let summed = self.shape.roles().k;
        let (in_sum, outside): (Vec<Dim>, Vec<Dim>) =
            scheme.iteration.iter().partition(|&dim| summed.contains(dim));
        let factors = |dim| factors::iteration(self.padded_size(dim), self.admits(scheme, dim));
        let mut tiles = if self.fma.counts_as_dpas() && in_sum == [Ic, Kw] {
            let shares = self.shares_of_depth();
            let with_shares =
                |tile: Tile| shares.iter().map(move |&(ic, kw)| tile.with(Ic, ic).with(Kw, kw));
            combinations(&outside, factors).into_iter().flat_map(with_shares).collect()
        } else {
            combinations(&scheme.iteration, factors)
        };
        tiles.retain(|tile| self.check_iteration(tile).is_ok());
        tiles
    }

    /// The ways in which few channels and the kernel's width can share the depth of a dpas.
    fn shares_of_depth(&self) -> Vec<(u32, u32)> {
        let (block, single) = (self.tensors.blocks[Ic], self.dpas_depth());
        let terms = self.padded_size(Ic).saturating_mul(self.padded_size(Kw));
        let mut depths = factors::least_wasteful(terms, single.max(block));
        if self.wide {
            depths.extend([single, 2 * single]);
        }
        let shares = |depth| factors::powers_of_two(block, depth).map(move |ic| (ic, depth / ic));
        depths.into_iter().flat_map(shares).collect()
    }

    fn admits(&self, scheme: &Scheme, dim: Dim) -> Admits {
        let (roles, is_dpas) = (self.roles(), self.fma.counts_as_dpas());
        let unit = if self.vector_dims().contains(&dim) {
            self.vector_width()
        } else if roles.k.contains(&dim) {
            // A loop may finish a block of the batch. Otherwise each trip takes whole blocks.
            let is_unrolled = dim == Mb && scheme.unrolls_batch;
            let block = if is_unrolled { 1 } else { self.tensors.blocks[dim] };
            block.max(if is_dpas { self.dpas_depth() } else { 1 })
        } else {
            1
        };
        if unit > 1 {
            Admits::PowersFrom(unit)
        } else if self.shape.is_depthwise() && dim == Kw {
            Admits::From(1, 8)
        } else if self.widens_bytes() && roles.m.contains(&dim) {
            Admits::From(2, 2)
        } else {
            Admits::From(6, 8)
        }
    }

    /// Keeps the blockings within both soft limits; failing that, within the first; else all. A wide
    /// list has those of either depth besides.
    fn apply_soft_limits(&self, scheme: &Scheme, mut blockings: Vec<Blocking>) -> Vec<Blocking> {
        let has_usual_depth = |one: &Blocking| self.check_depth(one, &scheme.iteration).is_ok();
        let is_parallel = |one: &Blocking| self.check_parallelism(one).is_ok();
        if blockings.iter().any(has_usual_depth) {
            let has_parallel = blockings.iter().any(|one| has_usual_depth(one) && is_parallel(one));
            let has_either_depth = |one: &Blocking| {
                let terms = self.project(&one.iteration).k;
                self.fma.counts_as_dpas() && terms <= 2 * u64::from(self.dpas_depth())
            };
            blockings.retain(|one| {
                (has_usual_depth(one) || self.wide && has_either_depth(one))
                    && (is_parallel(one) || !has_parallel)
            });
        }
        blockings
    }
}
