//! The families of blockings: which dimensions each level splits.

use super::Dim::{self, *};
use super::tensors::are_few;
use super::{Blocking, Space};
use crate::{Arch, Propagation};

/// The dimensions that a family of blockings splits at its three levels, each in [`Dim::SORTED`]
/// order.
pub(super) struct Scheme {
    pub loops: Vec<Dim>,
    pub thread_group: Vec<Dim>,
    pub iteration: Vec<Dim>,
    /// Whether the loop over the batch only finishes a block of the layout.
    pub unrolls_batch: bool,
}

impl Scheme {
    /// The key by which oneDNN lists blockings, and so breaks ties between their scores. A factor
    /// of 1 counts in it if the scheme splits that dimension.
    pub fn order(&self, blocking: &Blocking) -> [[(&'static str, u32); 4]; 3] {
        let mut key = [[("", 0); 4]; 3];
        let levels = [&self.loops, &self.thread_group, &self.iteration];
        for ((key, dims), tile) in key.iter_mut().zip(levels).zip(blocking.tiles()) {
            key.iter_mut().zip(dims).for_each(|(slot, &dim)| *slot = (dim.name(), tile[dim]));
        }
        key
    }
}

impl Space {
    pub(super) fn schemes(&self) -> Vec<Scheme> {
        let (usual, mut axes) = (self.tile_axis(), vec![Mb, self.width_dim()]);
        // Along a dimension of size 1, a tile would be a single row, or else padding.
        axes.retain(|&axis| axis == usual || self.wide && self.shape.size(axis) > 1);
        axes.into_iter().flat_map(|axis| self.schemes_along(axis)).collect()
    }

    fn schemes_along(&self, axis: Dim) -> Vec<Scheme> {
        let scheme = |iteration: &[Dim], thread_group: &[Dim]| self.scheme(iteration, thread_group);
        let width = self.width_dim();
        if self.shape.is_depthwise() {
            return vec![match self.shape.propagation() {
                Propagation::Forward => scheme(&[axis, G, Kw], &[width]),
                Propagation::BackwardData => scheme(&[axis, G], &[width]),
                Propagation::BackwardWeights => scheme(&[axis, G], &[]),
            }];
        }
        let has_few_inputs = are_few(self.types.source, self.shape.size(Ic));
        let mut schemes = Vec::new();
        if self.is(Propagation::BackwardWeights) {
            schemes.push(scheme(&[Ic, Oc, axis], &[Oc, Ic]));
            if has_few_inputs {
                schemes.push(scheme(&[Ic, Kw, Oc, axis], &[Oc, Ic]));
                schemes.extend((axis == Mb).then(|| scheme(&[Kw, Oc, Mb], &[Oc, Ic])));
            }
            return schemes;
        }
        let (written, summed) = (self.shape.roles().n[0], self.summed_channels());
        let usual = [axis, written, summed];
        schemes.extend([scheme(&usual, &[written, width]), scheme(&usual, &[summed])]);
        schemes.extend((axis == Mb).then(|| scheme(&usual, &[written, Mb])));
        if self.is(Propagation::Forward) && has_few_inputs && self.shape.size(Kw) > 1 {
            schemes.push(scheme(&[axis, written, Ic, Kw], &[written, width]));
        }
        schemes
    }

    fn scheme(&self, iteration: &[Dim], thread_group: &[Dim]) -> Scheme {
        let is_depthwise = self.shape.is_depthwise();
        let unrolls_batch =
            self.is(Propagation::BackwardWeights) && iteration.contains(&Mb) && !is_depthwise;
        let loops = match self.shape.propagation() {
            Propagation::BackwardWeights => self.longest_sums(iteration, unrolls_batch),
            _ if is_depthwise => vec![Kd, Kh, Kw],
            _ => self.shape.roles().k.to_vec(),
        };
        let sorted = |dims: &[Dim]| Dim::SORTED.into_iter().filter(|d| dims.contains(d)).collect();
        Scheme {
            loops: sorted(&loops),
            thread_group: sorted(thread_group),
            iteration: sorted(iteration),
            unrolls_batch,
        }
    }

    /// Backward weights loops over only the longest dimensions of its sum.
    fn longest_sums(&self, iteration: &[Dim], unrolls_batch: bool) -> Vec<Dim> {
        let trips =
            |dim| self.padded_size(dim).div_ceil(if iteration.contains(&dim) { 16 } else { 1 });
        let mut dims = if unrolls_batch { vec![Oh, Ow] } else { vec![Mb, Oh, Ow] };
        dims.sort_by_key(|&dim| std::cmp::Reverse(trips(dim)));
        dims.truncate(if self.arch() >= Arch::XeHpc { 2 } else { 1 });
        dims.extend(unrolls_batch.then_some(Mb));
        dims
    }

    /// Whether a thread's tile runs along the batch or along the width.
    fn tile_axis(&self) -> Dim {
        let width = self.shape.size(self.width_dim());
        let least_batch = if self.is_pointwise() && width.is_multiple_of(16) { width } else { 15 };
        let prefers_batch = self.is_batch_blocked() || self.shape.size(Mb) >= least_batch;
        let by_batch = self.strided_width().is_some() || prefers_batch && !self.tensors.reads_plain;
        if by_batch { Mb } else { self.width_dim() }
    }
}
