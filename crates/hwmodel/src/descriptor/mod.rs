//! benchdnn's descriptors of convolution and pooling layers.

mod axis;
mod label;
mod list;

use std::fmt;
use std::str::FromStr;

pub use axis::Axis;
pub use label::Label;
pub use list::parse_list;
pub(crate) use list::{joined_lines, word_lines};

use crate::Error;
use crate::limits::MAX_SIZE;
use crate::pairs::Pairs;

const DEFAULT_BATCH: u32 = 2;

fn read_pairs<'a>(text: &'a str, own_keys: &[&'static str]) -> Result<Pairs<'a>, Error> {
    Pairs::parse(text, &[own_keys, axis::KEYS.as_flattened()].concat(), MAX_SIZE)
}

fn check_batch(batch: u32) -> Result<u32, Error> {
    if !(1..=MAX_SIZE).contains(&batch) {
        return Err(Error::Invalid(format!("the batch must be 1 to {MAX_SIZE}, not {batch}")));
    }
    Ok(batch)
}

/// A convolution layer, such as `g2mb16ic64oc128ih56kh3ph1n"res2*3"`.
///
/// `ic` and `oc` are totals over the `g` groups. Each axis `d`, `h`, `w` takes the prefixes `i`
/// (input), `o` (output), `k` (kernel), `s` (stride), `d` (dilation) and `p` (leading padding). A
/// missing output size or padding is derived, and missing inner axes copy the outer one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConvProblem {
    groups: u32,
    batch: u32,
    channels_per_group: (u32, u32),
    axes: [Axis; 3],
    label: Label,
}

impl ConvProblem {
    /// The number of groups.
    pub fn groups(&self) -> u32 {
        self.groups
    }

    /// The batch size.
    pub fn batch(&self) -> u32 {
        self.batch
    }

    /// Input and output channels of one group.
    pub fn channels_per_group(&self) -> (u32, u32) {
        self.channels_per_group
    }

    /// Depth, height and width.
    pub fn axes(&self) -> [Axis; 3] {
        self.axes
    }

    /// Its name, and how often it occurs.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The same layer with another batch size.
    pub fn with_batch(self, batch: u32) -> Result<Self, Error> {
        Ok(Self { batch: check_batch(batch)?, ..self })
    }

    /// The axes as a kernel sees them: merged into the width if the layer is pointwise, else with
    /// the unit axes first.
    pub(crate) fn kernel_axes(&self) -> Option<[Axis; 3]> {
        let mut axes = self.axes;
        if axes.iter().all(|axis| (axis.kernel, axis.stride, axis.input) == (1, 1, axis.output)) {
            let size = axes.iter().map(|axis| axis.input).try_fold(1, u32::checked_mul)?;
            return Some([
                Axis::UNIT,
                Axis::UNIT,
                Axis { input: size, output: size, ..Axis::UNIT },
            ]);
        }
        axes.sort_by_key(|&axis| axis != Axis::UNIT);
        Some(axes)
    }

    pub(crate) fn unnamed(groups: u32, batch: u32, channels: (u32, u32), axes: [Axis; 3]) -> Self {
        let label = Label { name: String::new(), repeats: 1 };
        Self { groups, batch, channels_per_group: channels, axes, label }
    }

    /// The dialect of oneDNN's lookup table and tuner: channels are per group, no axis means unit
    /// axes, and a padding can be negative.
    pub(crate) fn parse_per_group(text: &str) -> Result<Self, Error> {
        // The paddings come last, so the others read as usual without them.
        let (sizes, paddings) = text.split_at(text.find('p').unwrap_or(text.len()));
        let is_signed = paddings.contains('-');
        let pairs = read_pairs(if is_signed { sizes } else { text }, &["g", "mb", "ic", "oc"])?;
        let mut axes = axis::read_all(&pairs, true)?.unwrap_or([Axis::UNIT; 3]);
        if is_signed {
            axis::set_paddings(&mut axes, paddings)?;
        }
        Self::assemble(&pairs, (pairs.required("ic")?, pairs.required("oc")?), axes)
    }

    /// That dialect without the batch, letter for letter: oneDNN compares keys as text.
    pub(crate) fn per_group(&self) -> String {
        let groups = if self.groups > 1 { format!("g{}", self.groups) } else { String::new() };
        let (inputs, outputs) = self.channels_per_group;
        let [input_sizes, rest @ ..] = axis::canonical(&self.axes);
        format!("{groups}ic{inputs}{input_sizes}oc{outputs}{}", rest.concat())
    }

    fn assemble(pairs: &Pairs, channels: (u32, u32), axes: [Axis; 3]) -> Result<Self, Error> {
        Ok(Self {
            groups: pairs.positive("g")?.unwrap_or(1),
            batch: pairs.positive("mb")?.unwrap_or(DEFAULT_BATCH),
            channels_per_group: channels,
            axes,
            label: Label::read(pairs)?,
        })
    }
}

impl FromStr for ConvProblem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let pairs = read_pairs(text, &["g", "mb", "ic", "oc"])?;
        let groups = pairs.positive("g")?.unwrap_or(1);
        let per_group = |key| match pairs.required(key)? {
            total if total.is_multiple_of(groups) => Ok(total / groups),
            _ => Err(pairs.blame(key, format!("a total over {groups} groups must divide by that"))),
        };
        let channels = (per_group("ic")?, per_group("oc")?);
        let axes = axis::read_all(&pairs, true)?.ok_or_else(|| axis::none_given(&pairs))?;
        Self::assemble(&pairs, channels, axes)
    }
}

impl fmt::Display for ConvProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (groups, (input, output)) = (u64::from(self.groups), self.channels_per_group);
        if groups > 1 {
            write!(f, "g{groups}")?;
        }
        let [input, output] = [input, output].map(|channels| u64::from(channels) * groups);
        write!(f, "mb{}ic{input}oc{output}", self.batch)?;
        axis::write_all(f, &self.axes)?;
        self.label.write(f)
    }
}

/// A pooling layer, such as `mb32ic64ih112kh3sh2ph1`: a [`ConvProblem`] without `g` and `oc`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PoolProblem {
    batch: u32,
    channels: u32,
    axes: [Axis; 3],
    label: Label,
}

impl PoolProblem {
    /// The batch size.
    pub fn batch(&self) -> u32 {
        self.batch
    }

    /// The number of channels.
    pub fn channels(&self) -> u32 {
        self.channels
    }

    /// Depth, height and width.
    pub fn axes(&self) -> [Axis; 3] {
        self.axes
    }

    /// Its name, and how often it occurs.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The same layer with another batch size.
    pub fn with_batch(self, batch: u32) -> Result<Self, Error> {
        Ok(Self { batch: check_batch(batch)?, ..self })
    }

    /// oneDNN's short spelling. Unlike the displayed one, it does not always parse back.
    pub fn canonical(&self) -> String {
        format!("mb{}ic{}{}", self.batch, self.channels, axis::canonical(&self.axes).concat())
    }
}

impl FromStr for PoolProblem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let pairs = read_pairs(text, &["mb", "ic"])?;
        Ok(Self {
            batch: pairs.positive("mb")?.unwrap_or(DEFAULT_BATCH),
            channels: pairs.required("ic")?,
            axes: axis::read_all(&pairs, false)?.ok_or_else(|| axis::none_given(&pairs))?,
            label: Label::read(&pairs)?,
        })
    }
}

impl fmt::Display for PoolProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mb{}ic{}", self.batch, self.channels)?;
        axis::write_all(f, &self.axes)?;
        self.label.write(f)
    }
}

serialize_as_text!(ConvProblem, PoolProblem);
