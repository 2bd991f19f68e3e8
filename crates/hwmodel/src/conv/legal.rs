//! The limits that oneDNN's tiler puts on a blocking.

use serde::Serialize;

use super::{Blocking, Bmnk, Dim, Space, Tile};
use crate::{Arch, DataType, Propagation};

/// Registers kept for addresses and temporaries.
const RESERVED_REGISTERS: u32 = 16;
/// Threads of a group along one dimension.
const MAX_GROUP_SIDE: u32 = 8;
/// Bytes of shared local memory that one group can have, before XeHPC.
const MAX_LOCAL_MEMORY: u64 = 1 << 16;

/// Why oneDNN refuses a blocking.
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
    #[error("`T=` has {dim}{threads}, but a group has at most {MAX_GROUP_SIDE} threads a side")]
    GroupTooWide { dim: Dim, threads: u32 },
    #[error("a group needs {needed} bytes of shared local memory, but has {available}")]
    OutOfLocalMemory { needed: u64, available: u64 },
    #[error("the layout has blocks of {dim}{block}, which `i=` and `T=` must divide or fill")]
    SplitsBlock { dim: Dim, block: u32 },
    #[error("this strided layer cannot have `iw` in `i=`")]
    StrideTile,
    #[error("this strided layer needs the `iw` of `T=` to divide iw/sw, which is {strides}")]
    StrideSplit { strides: u32 },
    #[error("`i=` has {dim}{factor}, but needs a power of two that is at least {width}")]
    NotVectorized { dim: Dim, factor: u32, width: u32 },
    #[error("this layer is transposed, so `i=` cannot have both `{first}` and `{second}`")]
    TwoVectors { first: Dim, second: Dim },
    #[error("`i=` sums {terms} terms, but dpas needs a power of two that is at least {depth}")]
    DpasDepth { terms: u64, depth: u32 },
    #[error("`i=` makes a tile of {rows} by {columns}, above {max_rows} by {max_columns}")]
    TileTooLarge { rows: u64, columns: u64, max_rows: u64, max_columns: u64 },
    #[error("`i=` makes a tile of {rows} rows, but the layout's blocks need at least {least}")]
    TileTooSmall { rows: u64, least: u64 },
    #[error("`i=` needs {needed} registers, but {available} are available")]
    OutOfRegisters { needed: u64, available: u32 },
    #[error("`i=` sums {terms} terms, but in this layout oneDNN's tiler takes {usual}")]
    UnusualDepth { terms: u64, usual: u64 },
    #[error("only {threads} threads would run, each for {trips} trips")]
    NearlySerial { threads: u64, trips: u64 },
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
        self.check_thread_group(&blocking.iteration, &blocking.thread_group)?;
        self.check_loops(blocking)
    }

    /// Checks the soft limits too. oneDNN passes over an entry of its lookup table that fails them.
    pub fn check_for_lookup(&self, blocking: &Blocking) -> Result<(), Illegal> {
        self.check(blocking)?;
        let split = Vec::from_iter(blocking.iteration.factors().map(|(dim, _)| dim));
        self.check_depth(blocking, &split)?;
        self.check_parallelism(blocking)
    }

    /// The registers that a blocking needs.
    pub fn registers(&self, blocking: &Blocking) -> Registers {
        self.registers_for(self.project(&blocking.iteration))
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
        self.check_vector(iteration)?;
        let tile = self.project(iteration);
        let (is_dpas, depth) = (self.fma.counts_as_dpas(), self.dpas_depth());
        if is_dpas && (!tile.k.is_power_of_two() || tile.k < depth.into()) {
            return Err(Illegal::DpasDepth { terms: tile.k, depth });
        }
        let (max_rows, max_columns) = if is_dpas { (32, 64) } else { (16, 32) };
        if tile.m > max_rows || tile.n > max_columns {
            let (rows, columns) = (tile.m, tile.n);
            return Err(Illegal::TileTooLarge { rows, columns, max_rows, max_columns });
        }
        let split = self.roles().m.iter().filter(|&&dim| iteration[dim] > 1);
        let block = split.map(|&dim| self.tensors.operand_blocks[dim]).fold(1, u32::max);
        let least = block.min(if self.widens_bytes() { 2 } else { 16 }).into();
        if tile.m < least {
            return Err(Illegal::TileTooSmall { rows: tile.m, least });
        }
        let Registers { needed, available } = self.registers_for(tile);
        if needed > available.into() {
            return Err(Illegal::OutOfRegisters { needed, available });
        }
        Ok(())
    }

    fn check_vector(&self, iteration: &Tile) -> Result<(), Illegal> {
        let (dims, width) = (self.vector_dims(), self.vector_width());
        let mut split = dims.iter().copied().filter(|&dim| iteration[dim] > 1);
        let dim = split.next().unwrap_or(dims[0]);
        if let Some(second) = split.next() {
            return Err(Illegal::TwoVectors { first: dim, second });
        }
        let factor = iteration[dim];
        // oneDNN's own table has transposed tiles for mad of any length.
        let is_free = self.transposed && !self.fma.counts_as_dpas() && factor > 1;
        if !is_free && (!factor.is_power_of_two() || factor < width) {
            return Err(Illegal::NotVectorized { dim, factor, width });
        }
        Ok(())
    }

    /// The iteration must have passed its own check, which bounds the products here.
    pub(super) fn check_thread_group(&self, iteration: &Tile, group: &Tile) -> Result<(), Illegal> {
        let (threads, limit) = (group.product(Dim::ALL), self.max_thread_group());
        if threads > limit.into() {
            return Err(Illegal::GroupTooLarge { threads, limit });
        }
        if let Some((dim, threads)) = group.factors().find(|side| side.1 > MAX_GROUP_SIDE) {
            return Err(Illegal::GroupTooWide { dim, threads });
        }
        if let Some(strides) = self.strided_width() {
            if iteration[Dim::Iw] > 1 {
                return Err(Illegal::StrideTile);
            }
            if !strides.is_multiple_of(group[Dim::Iw]) || !group[Dim::Iw].is_power_of_two() {
                return Err(Illegal::StrideSplit { strides });
            }
        }
        for (dim, block) in self.tensors.blocks.factors() {
            let nests = |span: u32| block.is_multiple_of(span) || span.is_multiple_of(block);
            if !nests(iteration[dim]) || !nests(iteration[dim] * group[dim]) {
                return Err(Illegal::SplitsBlock { dim, block });
            }
        }
        self.check_local_memory(self.project(iteration), self.project(group))
    }

    /// Before XeHPC, the threads of a group pass operands through shared local memory, which the
    /// groups on one subslice divide among them.
    fn check_local_memory(&self, tile: Bmnk, group: Bmnk) -> Result<(), Illegal> {
        let arch = self.arch();
        if arch >= Arch::XeHpc {
            return Ok(());
        }
        let is_f32 = |kind| matches!(kind, DataType::F32 | DataType::Tf32);
        let all_f32 = is_f32(self.types.source) && is_f32(self.types.weights);
        let needs_less = (group.m * group.n <= 8 || all_f32) && self.shape.size(Dim::Mb) > 1;
        let buffers = if needs_less { 2 } else { 3 };
        let shared = |threads: u64, lines: u64| if threads > 1 { threads * lines } else { 0 };
        let lines = shared(group.n, tile.m) + shared(group.m, tile.n);
        let needed = buffers * lines * tile.b * tile.k * u64::from(self.operand().bytes());

        let threads = arch.eus_per_subslice() * arch.threads_per_eu(self.register_count());
        let whole = if arch == Arch::XeLp { 1 << 16 } else { 1 << 17 };
        let available = (whole / (u64::from(threads) / group.volume())).min(MAX_LOCAL_MEMORY);
        if needed > available {
            return Err(Illegal::OutOfLocalMemory { needed, available });
        }
        Ok(())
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
            let needed = (self.shape.size(dim).div_ceil(blocking.iteration[dim]))
                .div_ceil(blocking.thread_group[dim]);
            if blocking.loops[dim] < needed {
                return Err(Illegal::UnfinishedSum { dim, needed });
            }
            Ok(())
        })
    }

    /// A soft limit. dpas sums twice as deep where that loads whole cache lines of one of the `split`
    /// dimensions, or where the tile is small.
    pub(super) fn check_depth(&self, blocking: &Blocking, split: &[Dim]) -> Result<(), Illegal> {
        let (tile, operand) = (self.project(&blocking.iteration), self.operand());
        let (single, is_dpas) = (u64::from(self.dpas_depth()), self.fma.counts_as_dpas());
        let is_small_float = matches!(operand, DataType::Hf8 | DataType::Bf8);
        let is_contiguous = |dim| self.roles().k.contains(dim) && self.tensors.is_contiguous(*dim);
        let pays = tile.m * tile.n <= 128 || split.iter().any(is_contiguous);
        let doubles = !is_dpas || self.register_count() > 128 && !is_small_float && pays;
        let usual = if doubles { 2 * single } else { single };
        if tile.k > usual || is_dpas && tile.k < usual {
            return Err(Illegal::UnusualDepth { terms: tile.k, usual });
        }
        Ok(())
    }

    /// A soft limit, against a handful of threads that run a very long loop.
    pub(super) fn check_parallelism(&self, blocking: &Blocking) -> Result<(), Illegal> {
        let trips = blocking.loops.product(Dim::ALL);
        if trips <= 512 {
            return Ok(());
        }
        let mut each = self.shape.project(&blocking.iteration);
        each.k = each.k.saturating_mul(trips);
        let sizes = self.padded_shape().bmnk().into_array().into_iter().zip(each.into_array());
        let threads = sizes.map(|(all, each)| all.div_ceil(each)).fold(1, u64::saturating_mul);
        if threads < 16 {
            return Err(Illegal::NearlySerial { threads, trips });
        }
        Ok(())
    }
}
