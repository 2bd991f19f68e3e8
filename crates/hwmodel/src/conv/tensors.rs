//! How a convolution's tensors lie in memory while its kernel runs.
//!
//! The user names a [`Layout`] for the activations. oneDNN computes in that layout where it can, and
//! otherwise reorders into blocks. The blocks decide the padding, the tile's axis and the depth of
//! dpas, so [`Tensors`] follows that choice for source, weights and destination.

use super::Dim::{self, *};
use super::{Layout, Space, Tile};
use crate::{Arch, DataType, Propagation};

/// The order of the source or the destination.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    ChannelsLast,
    Plain,
    Blocks { batch: u32, channels: u32 },
}

/// The source or the destination of a layer.
struct Activations {
    kind: DataType,
    layout: Layout,
    /// Whether the pass computes it.
    is_result: bool,
    /// Width, height and depth.
    axes: [(Dim, u32); 3],
    /// Those of one group.
    channels: (Dim, u32),
    groups: u32,
    batch: u32,
}

/// What the tiler knows of one tensor.
#[derive(Clone, Copy)]
struct Tensor {
    /// The size of each dimension's block.
    blocks: Tile,
    /// By dimension, whether its neighbours are adjacent in memory.
    dense: [bool; Dim::ALL.len()],
}

/// The layouts in which a kernel reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tensors {
    /// The block that the operands have in common.
    pub operand_blocks: Tile,
    /// The largest block in any tensor, to which a dimension is padded.
    pub blocks: Tile,
    /// Whether an operand is in [`Layout::Plain`].
    pub reads_plain: bool,
    dense_in_operand: [bool; Dim::ALL.len()],
}

impl Tensors {
    /// What a space holds until its own are worked out.
    pub const UNBLOCKED: Self = Self {
        operand_blocks: Tile::UNIT,
        blocks: Tile::UNIT,
        reads_plain: false,
        dense_in_operand: [false; Dim::ALL.len()],
    };

    pub fn of(space: &Space) -> Self {
        let both = Activations::sharing_channels_last(space);
        let orders = orders(space, &both);
        let [source, destination] = [0, 1].map(|side| both[side].tensor(orders[side]));
        let channels_last = both.iter().all(|it| it.asked() == Some(Order::ChannelsLast));
        let weights = weights(space, channels_last);
        let (operands, shared) = match space.shape.propagation() {
            Propagation::Forward => ([source, weights], Ic),
            Propagation::BackwardData => ([destination, weights], Oc),
            Propagation::BackwardWeights => ([source, destination], Mb),
        };
        // Blocks are powers of two, so the smaller divides the larger.
        let mut tensors = Self::UNBLOCKED;
        for &dim in Dim::ALL {
            let [a, b] = operands.map(|tensor| tensor.blocks[dim]);
            let common = if dim == shared || dim == G { a.min(b) } else { a.max(b) };
            let largest = [source, weights, destination].map(|tensor| tensor.blocks[dim]);
            tensors.operand_blocks = tensors.operand_blocks.with(dim, common);
            tensors.blocks = tensors.blocks.with(dim, largest.into_iter().fold(1, u32::max));
            tensors.dense_in_operand[dim as usize] =
                operands.iter().any(|tensor| tensor.dense[dim as usize]);
        }
        tensors.reads_plain =
            both.iter().zip(orders).any(|(it, order)| !it.is_result && order == Order::Plain);
        tensors
    }

    /// Whether an operand is read along `dim` in one run, which no block ends.
    pub fn is_contiguous(&self, dim: Dim) -> bool {
        self.operand_blocks[dim] == 1 && self.dense_in_operand[dim as usize]
    }
}

impl Tensor {
    /// Both lists start with the innermost dimension.
    fn new(blocks: &[(Dim, u32)], outside: &[(Dim, u32)]) -> Self {
        let mut tensor = Self { blocks: Tile::UNIT, dense: [false; Dim::ALL.len()] };
        for &(dim, size) in blocks {
            tensor.blocks = tensor.blocks.with(dim, tensor.blocks[dim] * size);
        }
        for &(dim, size) in blocks.iter().filter(|block| block.1 > 1).chain(outside) {
            tensor.dense[dim as usize] = true;
            if size > 1 {
                break;
            }
        }
        tensor
    }
}

/// The orders in which the source and the destination are computed.
fn orders(space: &Space, both: &[Activations; 2]) -> [Order; 2] {
    let size = |dim| space.shape.size(dim);
    let [source, destination] = both.each_ref().map(|it| it.choice(space));
    let is_tiny = [Ic, Oc, Mb].iter().all(|&dim| size(dim) < 4) && space.is_pointwise();
    let skips_reorders = is_tiny && source.stays_unblocked && destination.stays_unblocked;
    let mut orders =
        [&source, &destination].map(|it| if skips_reorders { it.stored } else { it.computed });
    for (side, stored) in [source.stored, destination.stored].into_iter().enumerate() {
        let writes_directly = match stored {
            Order::ChannelsLast => true,
            // A tile along the batch cannot write rows of pixels.
            Order::Plain => {
                orders[1 - side] == Order::Plain
                    || !matches!(orders[side], Order::Blocks { batch: 2.., .. })
            }
            Order::Blocks { .. } => false,
        };
        if both[side].is_result && writes_directly {
            orders[side] = stored;
        }
    }
    orders
}

/// The orders of one tensor, before the other is considered.
struct Choice {
    /// As the kernel would have it.
    computed: Order,
    /// As the user has it.
    stored: Order,
    /// Whether it has so few channels that the user never gets it in blocks.
    stays_unblocked: bool,
}

impl Activations {
    /// The source and the destination.
    fn of(space: &Space) -> [Self; 2] {
        let size = |dim| space.shape.size(dim);
        let (groups, batch, [depth, height, width]) = (size(G), size(Mb), space.kernel_axes);
        let source = Self {
            kind: space.types.source,
            layout: space.layouts.source,
            is_result: space.is(Propagation::BackwardData),
            axes: [(Iw, width.input), (Ih, height.input), (Id, depth.input)],
            channels: (Ic, size(Ic)),
            groups,
            batch,
        };
        let destination = Self {
            kind: space.types.destination,
            layout: space.layouts.destination,
            is_result: space.is(Propagation::Forward),
            axes: [(Ow, width.output), (Oh, height.output), (Od, depth.output)],
            channels: (Oc, size(Oc)),
            groups,
            batch,
        };
        [source, destination]
    }

    /// The same once one that is channels-last has passed that on to one that is left to oneDNN. The
    /// source of a network's first layer does not.
    fn sharing_channels_last(space: &Space) -> [Self; 2] {
        let both = Self::of(space);
        let [source, destination] =
            both.each_ref().map(|it| it.asked() == Some(Order::ChannelsLast));
        let is_first = are_few(both[0].kind, both[0].channels.1) && !space.shape.is_depthwise();
        let shares = source && !is_first || destination;
        both.map(|it| match it.layout {
            Layout::Blocked if shares => Self { layout: Layout::ChannelsLast, ..it },
            _ => it,
        })
    }

    fn all_channels(&self) -> u32 {
        self.groups * self.channels.1
    }

    fn pixels(&self) -> u64 {
        self.axes.iter().map(|axis| u64::from(axis.1)).fold(1, u64::saturating_mul)
    }

    /// The order that the user fixed. With one channel or one pixel, plain is also channels-last.
    fn asked(&self) -> Option<Order> {
        match self.layout {
            Layout::Blocked => None,
            Layout::Plain if !self.lie_alike(Order::Plain, Order::ChannelsLast) => {
                Some(Order::Plain)
            }
            _ => Some(Order::ChannelsLast),
        }
    }

    /// Whether two orders put every element in the same place.
    fn lie_alike(&self, a: Order, b: Order) -> bool {
        let (images, all) = (u64::from(self.batch), u64::from(self.all_channels()));
        let pixels = (Iw, self.pixels());
        let runs = |order| {
            let mut runs = match order {
                Order::ChannelsLast => vec![(Ic, all), pixels, (Mb, images)],
                Order::Plain => vec![pixels, (Ic, all), (Mb, images)],
                Order::Blocks { batch, channels } => {
                    let (batch, channels) = (u64::from(batch), u64::from(channels));
                    let outside = [(Ic, all.div_ceil(channels)), (Mb, images.div_ceil(batch))];
                    [&[(Ic, channels), (Mb, batch), pixels], &outside[..]].concat()
                }
            };
            runs.retain(|run| run.1 > 1);
            let merged = runs.chunk_by(|a, b| a.0 == b.0);
            Vec::from_iter(merged.map(|same| (same[0].0, same.iter().map(|run| run.1).product())))
        };
        let [a, b]: [Vec<(Dim, u64)>; 2] = [a, b].map(runs);
        a == b
    }

    fn choice(&self, space: &Space) -> Choice {
        let (asked, preferred) = (self.asked(), self.preferred(space));
        let is_stored_as = |order| asked.is_some_and(|asked| self.lie_alike(asked, order));
        let has_few = self.groups == 1 && are_few(space.types.source, self.channels.1);
        let computed = match asked {
            _ if is_stored_as(preferred) => preferred,
            Some(Order::ChannelsLast) if !has_few => Order::ChannelsLast,
            Some(Order::Plain) if self.loads_in_rows(space) => Order::Plain,
            _ => preferred,
        };
        let stays_unblocked = has_few && !is_stored_as(computed);
        let stored = match asked {
            Some(Order::Plain) if !is_stored_as(preferred) => Order::Plain,
            _ if stays_unblocked => asked.unwrap_or(Order::ChannelsLast),
            _ => computed,
        };
        Choice { computed, stored, stays_unblocked }
    }

    /// The blocks that oneDNN would choose. Those of a result suit the layer that reads it next.
    fn preferred(&self, space: &Space) -> Order {
        let (kind, per_group) = (self.kind, self.channels.1);
        let next_is_dpas = kind.bytes() == 1 || kind.bytes() == 2 && space.arch() > Arch::XeLp;
        let channels = if space.shape.is_depthwise() {
            channel_block(space.fma.counts_as_dpas(), kind, self.groups)
        } else {
            let is_dpas = if self.is_result { next_is_dpas } else { space.fma.counts_as_dpas() };
            let own = channel_block(is_dpas, kind, per_group);
            let ungrouped = channel_block(next_is_dpas, kind, self.all_channels());
            let holds_whole_groups = ungrouped.is_multiple_of(per_group)
                && self.groups.is_multiple_of(ungrouped / per_group);
            match self.groups {
                1 => own,
                _ if holds_whole_groups => ungrouped,
                _ if per_group.is_multiple_of(own) => own,
                _ => 1,
            }
        };
        let large = if kind.bytes() <= 2 { 32 } else { 16 };
        let batch = match self.batch {
            images if images >= large => large,
            16.. if channels >= 8 => 16,
            _ => 1,
        };
        if channels == 1 { Order::ChannelsLast } else { Order::Blocks { batch, channels } }
    }

    /// Whether this is a plain operand that two-dimensional loads can read as it lies.
    fn loads_in_rows(&self, space: &Space) -> bool {
        const BYTES: std::ops::Range<u64> = 64..1 << 24;
        let (width, bytes) = (space.kernel_axes[2], u64::from(self.kind.bytes()));
        let (row, plane) = (u64::from(self.axes[0].1) * bytes, self.pixels().saturating_mul(bytes));
        let alignment = if space.arch() >= Arch::Xe3p { 4 } else { 64 };
        space.arch() >= Arch::XeHpc
            && !self.is_result
            && self.asked() == Some(Order::Plain)
            && (width.kernel, width.stride) == (1, 1)
            && BYTES.contains(&row)
            && BYTES.contains(&plane)
            && row.is_multiple_of(4)
            && plane.is_multiple_of(alignment)
    }

    fn tensor(&self, order: Order) -> Tensor {
        let channels = [self.channels, (G, self.groups)];
        let images = [(Mb, self.batch)];
        match order {
            Order::ChannelsLast => Tensor::new(&[], &[&channels[..], &self.axes, &images].concat()),
            Order::Plain => Tensor::new(&[], &[&self.axes[..], &channels, &images].concat()),
            Order::Blocks { batch, channels: block } => {
                // A block that is larger than a group spans several.
                let (dim, per_group) = self.channels;
                let own = if self.groups > 1 { block.min(per_group) } else { block };
                Tensor::new(&[(dim, own), (G, block / own), (Mb, batch)], &[])
            }
        }
    }
}

/// Whether the pass reads plain activations as they lie, with the pixels in its vectors.
pub(super) fn loads_in_rows(space: &Space) -> bool {
    Activations::of(space).iter().any(|it| it.loads_in_rows(space))
}

fn weights(space: &Space, channels_last: bool) -> Tensor {
    let size = |dim| space.shape.size(dim);
    let sized = |dims: &[Dim]| Vec::from_iter(dims.iter().map(|&dim| (dim, size(dim))));
    if space.shape.is_depthwise() {
        return Tensor::new(&[(G, space.vector_width())], &[]);
    }
    let (written, read) = if space.is(Propagation::BackwardData) { (Ic, Oc) } else { (Oc, Ic) };
    let is_aligned = size(G) == 1 && size(Ic).is_multiple_of(16) && size(Oc).is_multiple_of(16);
    if channels_last && is_aligned && space.arch() >= Arch::XeHpc {
        return Tensor::new(&[], &sized(&[written, read]));
    }
    let is_result = space.is(Propagation::BackwardWeights);
    let kind = if is_result { DataType::F32 } else { space.types.weights };
    let vector = (written, space.vector_width());
    let blocks = if space.fma.counts_as_dpas() {
        let per_word = (4 / kind.bytes()).max(1);
        let words = if size(read) * kind.bytes() >= 32 { 8 } else { 1 };
        if space.transposed {
            vec![(read, per_word * words), (written, size(written).next_power_of_two())]
        } else {
            vec![(read, per_word), vector, (read, words)]
        }
    } else if space.transposed && !is_result {
        Vec::new()
    } else {
        vec![vector, (read, channel_block(false, kind, size(read)))]
    };
    Tensor::new(&blocks, &sized(&[Ic, Kw, Kh, Kd, Oc]))
}

fn mad_block(kind: DataType) -> u32 {
    match kind.bytes() {
        1 => 32,
        2 | 4 => 16,
        _ => 8,
    }
}

/// Whether these channels would leave half of a block empty.
pub(super) fn are_few(kind: DataType, channels: u32) -> bool {
    channels <= mad_block(kind) / 2
}

fn channel_block(is_dpas: bool, kind: DataType, channels: u32) -> u32 {
    match (is_dpas, are_few(kind, channels)) {
        (true, true) => channels.next_power_of_two().max(4 / kind.bytes()),
        (true, false) => 32 / kind.bytes(),
        (false, true) => 1,
        (false, false) => mad_block(kind),
    }
}
