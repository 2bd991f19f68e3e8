//! The hard limits on a blocking.

use serde::Serialize;

use super::{Blocking, Bmnk, Dim, Space, Tile};
use crate::Propagation;

/// Registers kept for addresses and temporaries.
const RESERVED_REGISTERS: u32 = 16;

/// Why no kernel can be built from a blocking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field means")]
pub enum Illegal {
    #[error("{propagation} has no dimension `{dim}`")]
    ForeignDim { dim: Dim, propagation: Propagation },
    #[error("`l=` loops over `{dim}`, but only the dimensions that are summed over can loop")]
    LoopOutsideSum { dim: Dim },
    #[error("a group must sum over all of `{dim}`: `l=` needs {dim}{needed}")]
    UnfinishedSum { dim: Dim, needed: u32 },
    #[error("`T=` has {threads} threads, but a group holds at most {limit}")]
    GroupTooLarge { threads: u64, limit: u32 },
    #[error("this strided layer needs the `iw` of `T=` to divide iw/sw, which is {strides}")]
    StrideSplit { strides: u32 },
    #[error("`i=` has {dim}{factor}, but needs a power of two that is at least {width}")]
    NotVectorized { dim: Dim, factor: u32, width: u32 },
    #[error("`i=` sums {terms} terms, but dpas needs a power of two that is at least {depth}")]
    DpasDepth { terms: u64, depth: u32 },
    #[error("`i=` makes a tile of {rows} by {columns}, above {max_rows} by {max_columns}")]
    TileTooLarge { rows: u64, columns: u64, max_rows: u64, max_columns: u64 },
    #[error("`i=` needs {needed} registers, but {available} are available")]
    OutOfRegisters { needed: u64, available: u32 },
}

/// The registers of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Registers {
    /// Those that hold one trip's operands and the accumulators.
    pub needed: u64,
    /// Those that can, after 16 are kept for addresses and temporaries.
    pub available: u32,
}

impl Space {
    /// Checks the hard limits. A blocking can pass them and not be among the candidates.
    pub fn check(&self, blocking: &Blocking) -> Result<(), Illegal> {
        if let Some(dim) = self.shape.foreign_dim(blocking) {
            return Err(Illegal::ForeignDim { dim, propagation: self.shape.propagation() });
        }
        self.check_iteration(&blocking.iteration)?;
        self.check_thread_group(&blocking.thread_group)?;
        self.check_loops(blocking)
    }

    /// The registers that a blocking needs.
    pub fn registers(&self, blocking: &Blocking) -> Registers {
        self.registers_for(self.shape.project(&blocking.iteration))
    }

    fn registers_for(&self, Bmnk { b, m, n, k }: Bmnk) -> Registers {
        let operand_bytes = match self.operand().bytes() {
            // mad keeps a byte and its widened copy.
            1 if !self.fma.counts_as_dpas() => 5,
            bytes => bytes.into(),
        };
        let product = |factors: &[u64]| factors.iter().copied().fold(1, u64::saturating_mul);
        let operands = product(&[b, k, m.saturating_add(n), operand_bytes]);
        let accumulators = product(&[m, n, self.accumulator_bytes().into()]);
        let register = self.device.arch().register_bytes().into();
        Registers {
            needed: operands.saturating_add(accumulators).div_ceil(register),
            available: self.register_count() - RESERVED_REGISTERS,
        }
    }

    pub(super) fn check_iteration(&self, iteration: &Tile) -> Result<(), Illegal> {
        let (dim, width) = (self.vector_dim(), self.vector_width());
        let factor = iteration[dim];
        if !factor.is_power_of_two() || factor < width {
            return Err(Illegal::NotVectorized { dim, factor, width });
        }
        let tile = self.shape.project(iteration);
        let (is_dpas, depth) = (self.fma.counts_as_dpas(), self.dpas_depth());
        if is_dpas && (!tile.k.is_power_of_two() || tile.k < depth.into()) {
            return Err(Illegal::DpasDepth { terms: tile.k, depth });
        }
        let (max_rows, max_columns) = if is_dpas { (32, 64) } else { (16, 32) };
        if tile.m > max_rows || tile.n > max_columns {
            let (rows, columns) = (tile.m, tile.n);
            return Err(Illegal::TileTooLarge { rows, columns, max_rows, max_columns });
        }
        let Registers { needed, available } = self.registers_for(tile);
        if needed > available.into() {
            return Err(Illegal::OutOfRegisters { needed, available });
        }
        Ok(())
    }

    pub(super) fn check_thread_group(&self, group: &Tile) -> Result<(), Illegal> {
        let (threads, limit) = (group.product(Dim::ALL), self.max_thread_group());
        if threads > limit.into() {
            return Err(Illegal::GroupTooLarge { threads, limit });
        }
        match self.strided_width() {
            Some(strides) if !strides.is_multiple_of(group[Dim::Iw]) => {
                Err(Illegal::StrideSplit { strides })
            }
            _ => Ok(()),
        }
    }

    fn check_loops(&self, blocking: &Blocking) -> Result<(), Illegal> {
        let summed = self.shape.roles().k;
        if let Some((dim, _)) = blocking.loops.factors().find(|(dim, _)| !summed.contains(dim)) {
            return Err(Illegal::LoopOutsideSum { dim });
        }
        if self.is(Propagation::BackwardWeights) {
            return Ok(());
        }
        summed.iter().try_for_each(|&dim| {
            let needed = self.remaining(dim, &blocking.iteration, &blocking.thread_group);
            if blocking.loops[dim] < needed {
                return Err(Illegal::UnfinishedSum { dim, needed });
            }
            Ok(())
        })
    }

    /// The trips that it takes a thread group to cover `dim`.
    pub(super) fn remaining(&self, dim: Dim, iteration: &Tile, group: &Tile) -> u32 {
        self.shape.size(dim).div_ceil(iteration[dim]).div_ceil(group[dim])
    }
}
