//! The shaders. A kernel's source is the constants below, the files of `shared/` that it names, and its own.

use gbm::backend::Sampler;

macro_rules! kernels {
    ($($(#[$only:meta])* $kernel:ident $file:literal [$($shared:ident)*],)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Kernel {
            $($(#[$only])* $kernel,)*
        }

        impl Kernel {
            pub const ALL: &[Self] = &[$($(#[$only])* Self::$kernel,)*];

            pub fn source(self) -> String {
                constants() + include_str!("shared/place.wgsl") + match self {
                    $($(#[$only])* Self::$kernel => concat!(
                        $(include_str!(concat!("shared/", stringify!($shared), ".wgsl")),)*
                        include_str!($file),
                    ),)*
                }
            }
        }
    };
}

kernels! {
    Softmax "softmax.wgsl" [float exp],
    Gradients "gradients.wgsl" [float exp maxima],
    Sizes "sizes.wgsl" [float size sums totals],
    Sample "sample.wgsl" [float size draws maxima],
    Round "round.wgsl" [float grid sums totals],
    Partition "partition.wgsl" [rule span],
    Clear "clear.wgsl" [cell],
    Histogram "histogram.wgsl" [span sides sums],
    Subtract "subtract.wgsl" [cell sides],
    Search "search.wgsl" [float draws cell node],
    Choose "choose.wgsl" [float node],
    Gather "gather.wgsl" [float cell node],
    Route "route.wgsl" [rule],
    Leaves "leaves.wgsl" [float grid sums totals],
    AddTree "add_tree.wgsl" [float],
    #[cfg(test)]
    Arithmetic "../tests/arithmetic.wgsl" [float exp draws],
}

/// Stands for no place, in any table.
pub(crate) const NONE: u32 = u32::MAX;
/// The threads of a workgroup.
pub(crate) const THREADS: usize = 256;
/// The workgroups in a row of a dispatch, which every device limits to 65,535.
pub(crate) const DISPATCH_WIDTH: usize = 1 << 15;
/// A value on the coarse grid has this many bits, and one on the fine grid three times as many.
const LIMB_BITS: usize = 17;
/// The rows of a workgroup that sums a histogram. The sums of 2^14 limbs would still fit 32 bits.
pub(crate) const HISTOGRAM_ROWS: usize = 1 << 13;
/// The rows of one that partitions, and of one that takes totals.
pub(crate) const PARTITIONED_ROWS: usize = 8 * THREADS;
pub(crate) const SUMMED_ROWS: usize = 16 * THREADS;
/// The cells that a workgroup sums in its own memory: those of eight features with 256 bins.
pub(crate) const GROUP_CELLS: usize = 2048;
/// What the kernels need of a device, at most.
pub(crate) const WORKGROUP_BYTES: u32 = 12 * GROUP_CELLS as u32;
pub(crate) const STORAGE_BUFFERS: u32 = 8;

/// The formula of the gradients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Formula {
    Squared,
    Logistic,
    Poisson,
    Softmax,
}

/// The rows of a node that a histogram is summed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
    /// The child with fewer rows, which only the device knows.
    Smaller,
    Whole,
}

fn constants() -> String {
    let (sizes, buckets) = Sampler::SIZES;
    let integers = [
        ("NONE", NONE as usize),
        ("THREADS", THREADS),
        ("DISPATCH_WIDTH", DISPATCH_WIDTH),
        ("LIMB_BITS", LIMB_BITS),
        ("HISTOGRAM_ROWS", HISTOGRAM_ROWS),
        ("PARTITIONED_ROWS", PARTITIONED_ROWS),
        ("SUMMED_ROWS", SUMMED_ROWS),
        ("GROUP_CELLS", GROUP_CELLS),
        ("SIZE_BUCKETS", buckets),
        ("SQUARED", Formula::Squared as usize),
        ("LOGISTIC", Formula::Logistic as usize),
        ("SOFTMAX", Formula::Softmax as usize),
        ("LEFT", Side::Left as usize),
        ("SMALLER", Side::Smaller as usize),
        ("WHOLE", Side::Whole as usize),
    ];
    let floats = [
        ("ONE", 1.0),
        ("ROUNDER", exact::ROUNDER),
        ("BIASED_ROUNDER", exact::ROUNDER + 1023.0),
        ("LOG2_E", std::f64::consts::LOG2_E),
        ("LN_2_HIGH", exact::LN_2_HIGH),
        ("LN_2_LOW", exact::LN_2_LOW),
        ("EXP_LEAST", -746.0),
        ("EXP_MOST", 710.0),
        ("QUICK_EXP_LEAST", -1000.0),
        ("LEAST_SIZE", sizes[0].into()),
        ("GREATEST_SIZE", sizes[1].into()),
    ];
    let bits = |value: &f64| format!("{:#x}lu", value.to_bits());
    let list = |all: &[f64]| format!("array({})", Vec::from_iter(all.iter().map(bits)).join(", "));
    let series = [
        ("EXP_SERIES", list(&exact::EXP_SERIES)),
        ("QUICK_EXP_SERIES", list(&exact::QUICK_EXP_SERIES)),
    ];
    (integers.into_iter().map(|(name, value)| (name, format!("{value}u"))))
        .chain(floats.map(|(name, value)| (name, bits(&value))))
        .chain(series)
        .map(|(name, value)| format!("const {name} = {value};\n"))
        .collect()
}
