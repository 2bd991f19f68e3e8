//! Which layers the kernel takes.

use super::{Layout, Pooling};
use crate::{Arch, DataType};

/// Why oneDNN leaves a layer to another pooling kernel. It serialises as its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field means")]
pub enum Refusal {
    #[error("the window is dilated")]
    Dilated,
    #[error("source and destination have different types")]
    MixedTypes,
    #[error("{kind} is not supported on {arch}")]
    UnsupportedType { kind: DataType, arch: Arch },
    #[error("the largest thread group has {threads} threads, which is not a multiple of 8")]
    ThreadGroup { threads: u32 },
    #[error("channels are not innermost in memory")]
    ChannelsNotInnermost,
    #[error("the channel block of {block} is not a multiple of the {simd} lanes")]
    ChannelBlock { block: u32, simd: u32 },
    #[error("a window with depth is not supported from xehpc on")]
    DeepWindow,
    #[error("this is global pooling: every axis has a kernel or an output of size 1")]
    Global,
    #[error("the channels are padded, and so is an axis")]
    PaddedChannelsAndAxis,
    #[error("the channels are padded, and the post-ops could make that padding nonzero")]
    PaddedChannelsAndPostOps,
}

serialize_as_text!(Refusal);

impl Pooling {
    pub(super) fn check_support(&self) -> Result<(), Refusal> {
        let refuse_if = |condition, reason| if condition { Err(reason) } else { Ok(()) };
        let (arch, axes, kind) = (self.device.arch(), self.problem.axes(), self.source);
        let (threads, block, simd) = (self.max_thread_group(), self.channel_block(), self.simd);

        refuse_if(axes.iter().any(|axis| axis.dilation > 0), Refusal::Dilated)?;
        refuse_if(kind != self.destination, Refusal::MixedTypes)?;
        let too_old = kind == DataType::Bf16 && arch < Arch::XeHpc;
        refuse_if(too_old, Refusal::UnsupportedType { kind, arch })?;
        refuse_if(threads == 0 || threads % 8 != 0, Refusal::ThreadGroup { threads })?;
        refuse_if(self.layout == Layout::ChannelsFirst, Refusal::ChannelsNotInnermost)?;
        refuse_if(block % simd != 0, Refusal::ChannelBlock { block, simd })?;
        refuse_if(axes[0].kernel > 1 && arch >= Arch::XeHpc, Refusal::DeepWindow)?;
        let is_global = axes.iter().any(|axis| axis.kernel > 1)
            && axes.iter().all(|axis| axis.kernel == 1 || axis.output == 1);
        refuse_if(is_global, Refusal::Global)?;

        if self.problem.channels().is_multiple_of(block) {
            return Ok(());
        }
        let is_padded = axes.iter().any(|axis| axis.input / axis.stride < axis.output);
        refuse_if(is_padded, Refusal::PaddedChannelsAndAxis)?;
        let is_additive = self.post_ops.are_additive(self.destination.is_integer());
        refuse_if(is_additive, Refusal::PaddedChannelsAndPostOps)
    }
}
