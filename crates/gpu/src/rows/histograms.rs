//! The histograms on the device, each in a slot of one buffer.

use std::collections::HashMap;

use tree::NodeId;
use wgpu::Buffer;

use super::DeviceRows;
use super::partition::{Children, Span, next_tiles};
use crate::bins::Bins;
use crate::error::{GpuError, Result};
use crate::kernels::{HISTOGRAM_ROWS, Kernel, Side, THREADS};
use crate::stream::{Stream, bind};

/// The most memory for histograms, unless a pair of them takes more.
const POOL_BYTES: usize = 512 << 20;

/// A gradient and a Hessian of two words each, and a count.
pub(super) type Cell = [u32; 5];

pub(super) struct HistogramPool {
    pub cells: Buffer,
    /// Room for each slot's best score on each numeric feature.
    pub scores: Buffer,
    /// The bytes of a slot in each.
    slot_bytes: [usize; 2],
    /// The slots that the buffers have room for, that have been handed out, and that there may be.
    room: usize,
    used: usize,
    most: usize,
    free: Vec<u32>,
    /// Those of the nodes whose children may want to subtract from them.
    kept: HashMap<NodeId, u32>,
}

/// A histogram to sum from one side of a node's rows.
pub(super) struct Summation {
    pub node: NodeId,
    /// The node's place among those that were just split.
    pub split: u32,
    pub side: Side,
    pub slot: u32,
    /// The slot of the node's own histogram, if this one is to be taken from it.
    pub subtracted_from: Option<u32>,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Job {
    first_tile: u32,
    span: Span,
    split: u32,
    side: u32,
    slot: u32,
}

impl HistogramPool {
    pub fn new(stream: &Stream, bins: &Bins) -> Result<Self> {
        let slot_bytes = [size_of::<Cell>() * bins.cells.max(1), 8 * bins.numeric.len()];
        let (largest, cells) = (stream.gpu.buffer_bytes, bins.cells);
        if 2 * slot_bytes[0] > largest {
            return Err(GpuError::TooLarge(format!("histograms of {cells} bins; lower max_bin")));
        }
        let most = (largest.min(POOL_BYTES) / slot_bytes[0]).max(2);
        let (cells, scores, (free, kept)) =
            (stream.buffer(0)?, stream.buffer(0)?, Default::default());
        Ok(Self { cells, scores, slot_bytes, room: 0, used: 0, most, free, kept })
    }

    /// How many pairs of siblings can get slots. It is at least 1 between batches.
    pub fn free_pairs(&self) -> usize {
        (self.most - self.used + self.free.len()) / 2
    }

    pub fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.used += 1;
            self.used as u32 - 1
        })
    }

    /// Hands over the slot that a node has kept.
    pub fn take_kept(&mut self, node: NodeId) -> Option<u32> {
        self.kept.remove(&node)
    }

    /// Takes a slot back, to keep for a node if there is room.
    pub fn give(&mut self, slot: u32, keeper: Option<NodeId>) {
        match keeper.filter(|_| self.kept.len() < (self.most / 2).min(self.most - 2)) {
            Some(node) => _ = self.kept.insert(node, slot),
            None => self.free.push(slot),
        }
    }

    pub fn release(&mut self, nodes: &[NodeId]) {
        self.free.extend(nodes.iter().filter_map(|node| self.kept.remove(node)));
    }

    pub fn release_all(&mut self) {
        (self.used, self.free, self.kept) = Default::default();
    }

    /// Makes room for the slots that have been handed out.
    fn grow(&mut self, stream: &mut Stream) -> Result<()> {
        if self.used > self.room {
            let room = self.used.next_power_of_two().min(self.most);
            let cells = stream.buffer(room * self.slot_bytes[0])?;
            stream.copy(&self.cells, &cells);
            (self.scores, self.cells, self.room) =
                (stream.buffer(room * self.slot_bytes[1])?, cells, room);
        }
        Ok(())
    }
}

impl DeviceRows {
    /// Queues some sums, and their subtractions.
    pub(super) fn sum(
        &mut self,
        sums: &[Summation],
        children: &Children,
        counts_rows: bool,
    ) -> Result<()> {
        let Self { stream, pages, bins, partition, pool, limbs, .. } = self;
        pool.grow(stream)?;
        let slots = stream.list(&Vec::from_iter(sums.iter().map(|it| it.slot)));
        let workgroups = (sums.len() * bins.cells).div_ceil(THREADS);
        stream.run(Kernel::Clear, workgroups, &[&bins.cells], bind![slots, pool.cells]);

        let (groups, group_count) = &bins.groups;
        for (number, page) in pages.iter().enumerate() {
            // Only the device knows how many rows a side has, so each gets tiles for all of its node's.
            let mut tiles = 0;
            let job = |&Summation { node, split, side, slot, .. }: &Summation| {
                let span = partition.spans[&node][number];
                let first_tile = next_tiles(&mut tiles, span, HISTOGRAM_ROWS);
                Job { first_tile, span, split, side: side as u32, slot }
            };
            let jobs = stream.list(&Vec::from_iter(sums.iter().map(job)));
            stream.run(
                Kernel::Histogram,
                tiles * *limbs * group_count,
                &[
                    &page.rows.len(),
                    &bins.record_words,
                    &number,
                    &pages.len(),
                    &bins.cells,
                    limbs,
                    &counts_rows,
                    group_count,
                ],
                bind![
                    pool.cells,
                    jobs,
                    *children,
                    *groups,
                    bins.first_cells,
                    page.records,
                    page.order,
                    page.limbs
                ],
            );
        }

        let subtraction = |it: &Summation| Some([it.split, it.slot, it.subtracted_from?]);
        let subtractions = Vec::from_iter(sums.iter().filter_map(subtraction));
        let jobs = stream.list(&subtractions);
        stream.run(
            Kernel::Subtract,
            (subtractions.len() * bins.cells).div_ceil(THREADS),
            &[&bins.cells, &pages.len()],
            bind![jobs, *children, pool.cells],
        );
        Ok(())
    }
}
