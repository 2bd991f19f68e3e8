//! The spatial axes of a descriptor.

use std::fmt;

use serde::Serialize;

use crate::Error;
use crate::limits::MAX_SIZE;
use crate::pairs::Pairs;

/// Per axis, the keys of input, output, kernel, stride, dilation and padding.
pub(super) const KEYS: [[&str; 6]; 3] = [
    ["id", "od", "kd", "sd", "dd", "pd"],
    ["ih", "oh", "kh", "sh", "dh", "ph"],
    ["iw", "ow", "kw", "sw", "dw", "pw"],
];

/// One spatial axis of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Axis {
    /// Input size.
    pub input: u32,
    /// Output size.
    pub output: u32,
    /// Kernel size.
    pub kernel: u32,
    /// Step between windows.
    pub stride: u32,
    /// Gap between kernel elements; 0 is dense.
    pub dilation: u32,
    /// Leading padding. A derived one can be negative.
    pub padding: i32,
}

impl Axis {
    /// An axis that the layer does not use.
    pub const UNIT: Self =
        Self { input: 1, output: 1, kernel: 1, stride: 1, dilation: 0, padding: 0 };

    /// The values in the order of [`KEYS`], without the default stride and dilation.
    fn printed(&self) -> [Option<i64>; 6] {
        [
            Some(self.input.into()),
            Some(self.output.into()),
            Some(self.kernel.into()),
            (self.stride != 1).then_some(self.stride.into()),
            (self.dilation != 0).then_some(self.dilation.into()),
            Some(self.padding.into()),
        ]
    }
}

/// Depth, height and width, or `None` if the descriptor has no axis.
pub(super) fn read_all(pairs: &Pairs, dilation_counts: bool) -> Result<Option<[Axis; 3]>, Error> {
    let [depth, height, width] = KEYS.map(|keys| read(pairs, keys, dilation_counts));
    Ok(match (depth?, height?, width?) {
        (Some(depth), Some(height), Some(width)) => Some([depth, height, width]),
        (Some(depth), None, None) => Some([depth; 3]),
        (Some(_), _, _) => {
            return Err(pairs.blame("id", "with a depth, give both height and width, or neither"));
        }
        (None, Some(height), width) => Some([Axis::UNIT, height, width.unwrap_or(height)]),
        (None, None, width) => width.map(|width| [Axis::UNIT, Axis::UNIT, width]),
    })
}

pub(super) fn none_given(pairs: &Pairs) -> Error {
    Error::about(pairs.text, "no axis is given; add an input and a kernel size, such as `ih56kh3`")
}

fn read(pairs: &Pairs, keys: [&str; 6], dilation_counts: bool) -> Result<Option<Axis>, Error> {
    let [input_key, output_key, kernel_key, stride_key, dilation_key, padding_key] = keys;
    let stride = pairs.positive(stride_key)?.unwrap_or(1);
    let dilation = pairs.get(dilation_key).unwrap_or(0);
    let sized = [input_key, output_key, kernel_key, padding_key]
        .iter()
        .any(|key| pairs.get(key).is_some_and(|value| value > 0));
    if !(sized || stride != 1 || dilation_counts && dilation > 0) {
        return Ok(None);
    }

    let (input, kernel) = (pairs.required(input_key)?, pairs.required(kernel_key)?);
    let window = i64::from(kernel - 1) * i64::from(dilation + 1) + 1;
    let (slack, step) = (i64::from(input) - window, i64::from(stride));
    let padding = pairs.get(padding_key).map(i64::from);
    let (output, padding) = match pairs.get(output_key).map(i64::from) {
        None | Some(0) => ((slack + 2 * padding.unwrap_or(0)) / step + 1, padding.unwrap_or(0)),
        Some(output) => (output, padding.unwrap_or(((output - 1) * step - slack) / 2)),
    };
    if output < 1 {
        return Err(pairs.blame(kernel_key, "the kernel is larger than the padded input"));
    }
    if output.max(padding.abs()) > MAX_SIZE.into() {
        let reason = format!("the derived output or padding is above the limit of {MAX_SIZE}");
        return Err(pairs.blame(input_key, reason));
    }
    let (output, padding) = (output as u32, padding as i32);
    Ok(Some(Axis { input, output, kernel, stride, dilation, padding }))
}

/// Writes the axes so that they parse back. A negative padding is left to be derived again.
pub(super) fn write_all(f: &mut fmt::Formatter<'_>, axes: &[Axis; 3]) -> fmt::Result {
    let unused = axes[..2].iter().take_while(|&&axis| axis == Axis::UNIT).count();
    for (axis, keys) in axes.iter().zip(KEYS).skip(unused) {
        f.write_str("_")?;
        for (key, value) in keys.iter().zip(axis.printed()) {
            if let Some(value @ 0..) = value {
                write!(f, "{key}{value}")?;
            }
        }
    }
    Ok(())
}

/// Applies a text such as `ph-1pw0`. An axis that it leaves out copies the one before.
pub(super) fn set_paddings(axes: &mut [Axis; 3], text: &str) -> Result<(), Error> {
    for pair in text.split('p').skip(1) {
        let parsed = pair
            .split_at_checked(1)
            .and_then(|(axis, number)| Some(("dhw".find(axis)?, number.parse::<i32>().ok()?)));
        let (first, padding) = parsed.ok_or_else(|| Error::about(text, "expected paddings"))?;
        axes[first..].iter_mut().for_each(|axis| axis.padding = padding);
    }
    Ok(())
}

/// For each field of [`KEYS`], its pairs on the axes that oneDNN shows.
pub(super) fn canonical(axes: &[Axis; 3]) -> [String; 6] {
    let [depth, height, width] = *axes;
    let cubic = depth == height && height == width;
    let square = depth == Axis::UNIT && height == width;
    let shown = [depth != Axis::UNIT, height != Axis::UNIT && !cubic, !cubic && !square];
    let pair = |axis: usize, field: usize| {
        let value = axes[axis].printed()[field].filter(|_| shown[axis])?;
        Some(format!("{}{value}", KEYS[axis][field]))
    };
    std::array::from_fn(|field| (0..3).filter_map(|axis| pair(axis, field)).collect())
}
