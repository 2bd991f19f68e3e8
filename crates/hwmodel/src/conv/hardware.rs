//! A device as the cost models see it.

use serde::Serialize;

use crate::limits::MAX_EUS;
use crate::{Arch, Error, TypeClass};

named_enum! {
    /// One of the two generations that oneDNN's models were trained on.
    Family, "hardware family" {
        /// Stands for XeLP, XeHP and XeHPG.
        XeHpg = "xehpg",
        /// Stands for XeHPC and all that came later.
        XeHpc = "xehpc",
    }
}

impl From<Arch> for Family {
    fn from(arch: Arch) -> Self {
        if arch >= Arch::XeHpc { Self::XeHpc } else { Self::XeHpg }
    }
}

impl Family {
    /// The generation whose figures stand for the whole family.
    pub fn arch(self) -> Arch {
        match self {
            Self::XeHpg => Arch::XeHpg,
            Self::XeHpc => Arch::XeHpc,
        }
    }

    /// The clock rate in hertz.
    pub fn clock(self) -> f32 {
        match self {
            Self::XeHpg => 2.05e9,
            Self::XeHpc => 1.6e9,
        }
    }
}

named_enum! {
    /// The instruction that multiplies and adds.
    Fma, "instruction" {
        /// The vector multiply-add.
        Mad = "mad",
        /// XeLP's dot product of four bytes.
        Dp4a = "dp4a",
        /// The systolic matrix instruction.
        Dpas = "dpas" | "dpasw",
    }
}

impl Fma {
    /// Whether blocking rules and cost models treat it as dpas, as they do dp4a.
    pub fn counts_as_dpas(self) -> bool {
        self != Self::Mad
    }
}

named_enum! {
    /// Which of the four cost models scores a kernel.
    ModelKind, "model" {
        /// XeHPG family, not depthwise.
        XeHpgCommon = "xehpg_common",
        /// XeHPC family, not depthwise.
        XeHpcCommon = "xehpc_common",
        /// XeHPG family, depthwise.
        XeHpgDepthwise = "xehpg_dw",
        /// XeHPC family, depthwise.
        XeHpcDepthwise = "xehpc_dw",
    }
}

impl ModelKind {
    /// The model for this family and kind of layer.
    pub fn new(family: Family, depthwise: bool) -> Self {
        match (family, depthwise) {
            (Family::XeHpg, false) => Self::XeHpgCommon,
            (Family::XeHpc, false) => Self::XeHpcCommon,
            (Family::XeHpg, true) => Self::XeHpgDepthwise,
            (Family::XeHpc, true) => Self::XeHpcDepthwise,
        }
    }
}

/// The family, instruction and size of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Hardware {
    #[serde(rename = "hw")]
    pub(super) family: Family,
    pub(super) fma: Fma,
    pub(super) eus: u32,
}

impl Hardware {
    /// An `eus` of 0 means 512.
    pub fn new(family: Family, fma: Fma, eus: u32) -> Result<Self, Error> {
        if eus > MAX_EUS {
            return Err(Error::Invalid(format!("{eus} EUs are above the limit of {MAX_EUS}")));
        }
        Ok(Self { family, fma, eus: if eus == 0 { 512 } else { eus } })
    }

    /// The family.
    pub fn family(self) -> Family {
        self.family
    }

    /// The instruction.
    pub fn fma(self) -> Fma {
        self.fma
    }

    /// The execution units.
    pub fn eus(self) -> u32 {
        self.eus
    }

    /// Threads that one execution unit holds.
    pub fn threads_per_eu(self) -> u32 {
        if self.fma.counts_as_dpas() { 4 } else { 8 }
    }

    /// Threads that the device holds at once: one wave.
    pub fn max_threads(self) -> u32 {
        self.eus * self.threads_per_eu()
    }

    /// Thread groups that the models take to fill the device, whatever their size.
    pub fn max_groups(self) -> u32 {
        self.eus / self.family.arch().eus_per_subslice() * self.threads_per_eu()
    }

    /// Peak operations per clock and execution unit. Up to 16 bits, this is the rate of dpas even
    /// for mad, because the models' predictions are fractions of that.
    pub fn ops_per_clock(self, operand: TypeClass) -> u32 {
        let on_xehpg = match (operand, self.fma.counts_as_dpas()) {
            (TypeClass::Bits8, _) => 512,
            (TypeClass::Bits16, _) => 256,
            (TypeClass::Bits32, true) => 128,
            (TypeClass::Bits32, false) => 16,
            (TypeClass::Bits64, true) => 64,
            (TypeClass::Bits64, false) => 8,
        };
        if self.family == Family::XeHpc { 2 * on_xehpg } else { on_xehpg }
    }

    /// The device's peak, in 10⁹ operations per second.
    pub fn max_gops_per_sec(self, operand: TypeClass) -> f32 {
        self.family.clock() * self.eus as f32 * self.ops_per_clock(operand) as f32 / 1e9
    }
}
