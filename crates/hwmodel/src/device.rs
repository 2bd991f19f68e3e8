//! GPU generations, real parts, and their limits on threads.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::Error;
use crate::limits::MAX_EUS;
use crate::row::whole_number;

named_enum! {
    /// A generation of Intel GPUs, oldest first.
    Arch, "architecture" {
        /// Integrated graphics without matrix units.
        XeLp = "xelp",
        /// The first generation with matrix units.
        XeHp = "xehp",
        /// Arc A and Data Center GPU Flex.
        XeHpg = "xehpg",
        /// Data Center GPU Max.
        XeHpc = "xehpc",
        /// Arc B and Lunar Lake.
        Xe2 = "xe2",
        /// Xe3.
        Xe3 = "xe3",
        /// Xe3P.
        Xe3p = "xe3p" | "xe3p_35_10" | "xe3p_35_11" | "xe3p_35_unknown",
    }
}

impl Arch {
    /// Bytes in one register.
    pub fn register_bytes(self) -> u32 {
        if self >= Self::XeHpc { 64 } else { 32 }
    }

    /// Execution units that utilisation counts as one subslice.
    pub fn eus_per_subslice(self) -> u32 {
        if self >= Self::XeHpc { 8 } else { 16 }
    }

    /// Threads that an execution unit holds when each has this many registers.
    pub fn threads_per_eu(self, registers: u32) -> u32 {
        match self {
            Self::XeLp => 7,
            _ if registers > 128 => 4,
            _ => 8,
        }
    }
}

/// A product that can be named as a [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// The name to type. Letter case, spaces, hyphens and a leading `arc` do not matter.
    pub name: &'static str,
    /// Its generation.
    pub arch: Arch,
    /// Its execution units.
    pub eus: u32,
    /// Work items in its largest work group.
    pub max_work_group: u32,
    /// The product line by which oneDNN's lookup table can single it out, if any.
    pub line: Option<&'static str>,
}

const fn part(name: &'static str, arch: Arch, eus: u32, line: &'static str) -> Part {
    Part { name, arch, eus, max_work_group: 1024, line: Some(line) }
}

/// The known products, as their drivers report them.
///
/// `max-1550` is one of that card's two stacks. Some systems report 448 EUs for it: `xehpc:448`.
pub const PARTS: &[Part] = &[
    Part { name: "uhd-770", arch: Arch::XeLp, eus: 32, max_work_group: 512, line: None },
    part("arc-a380", Arch::XeHpg, 128, "dg2"),
    part("arc-a770", Arch::XeHpg, 512, "dg2"),
    part("max-1100", Arch::XeHpc, 448, "pvc"),
    part("max-1550", Arch::XeHpc, 512, "pvc"),
    part("arc-b580", Arch::Xe2, 160, "bmg"),
    part("arc-140t", Arch::XeHpg, 128, "arl"),
];

/// A GPU: the name of one of the [`PARTS`], or `arch:eus[:max_work_group]` such as `xe3:96`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Device {
    name: Option<&'static str>,
    arch: Arch,
    eus: u32,
    max_work_group: u32,
}

impl Device {
    /// A device of at least one subslice, whose largest work group is a power of two.
    pub fn new(arch: Arch, eus: u32, max_work_group: u32) -> Result<Self, Error> {
        let least = arch.eus_per_subslice();
        if !(least..=MAX_EUS).contains(&eus) {
            return Err(Error::Invalid(format!(
                "{arch} needs {least} to {MAX_EUS} EUs, not {eus}"
            )));
        }
        if !max_work_group.is_power_of_two() {
            let reason =
                format!("the largest work group, {max_work_group}, must be a power of two");
            return Err(Error::Invalid(reason));
        }
        Ok(Self { name: None, arch, eus, max_work_group })
    }

    /// Its generation.
    pub fn arch(self) -> Arch {
        self.arch
    }

    /// Its execution units.
    pub fn eus(self) -> u32 {
        self.eus
    }

    /// Work items in its largest work group.
    pub fn max_work_group(self) -> u32 {
        self.max_work_group
    }

    /// The product, if it was named.
    pub fn part(self) -> Option<&'static Part> {
        PARTS.iter().find(|part| Some(part.name) == self.name)
    }

    /// Threads in the largest thread group, each with this many registers and `simd` lanes.
    pub fn max_thread_group(self, registers: u32, simd: u32) -> u32 {
        let eus_per_core = if self.arch == Arch::XeHpg { 16 } else { 8 };
        // Rounding down to a power of two counts XeLP's seven threads as four.
        let threads_per_eu = 1 << self.arch.threads_per_eu(registers).ilog2();
        let work_items = self.max_work_group / if registers > 128 { 2 } else { 1 };
        (work_items / simd.max(1)).min(eus_per_core * threads_per_eu)
    }
}

impl From<&Part> for Device {
    fn from(&Part { name, arch, eus, max_work_group, .. }: &Part) -> Self {
        Self { name: Some(name), arch, eus, max_work_group }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some((arch, sizes)) = text.trim().split_once(':') {
            let arch = arch.parse()?;
            let usual = if arch == Arch::XeLp { "512" } else { "1024" };
            let (eus, max_work_group) = sizes.split_once(':').unwrap_or((sizes, usual));
            return Self::new(arch, whole_number(eus)?, whole_number(max_work_group)?);
        }
        let bare = |name: &str| {
            let name = name.to_ascii_lowercase().replace([' ', '-', '_'], "");
            name.trim_start_matches("arc").to_owned()
        };
        let wanted = bare(text);
        PARTS.iter().find(|part| bare(part.name) == wanted).map(Self::from).ok_or_else(|| {
            let known = PARTS.iter().map(|part| part.name).chain(["or ARCH:EUS such as xe3:96"]);
            Error::unknown("device", text, known)
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name),
            None => write!(f, "{}:{}:{}", self.arch, self.eus, self.max_work_group),
        }
    }
}
