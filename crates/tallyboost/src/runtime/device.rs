//! Where the trees are grown.

use std::fmt;
use std::str::FromStr;

use gbm::Dataset;
use messages::{Opt, message};

use crate::{Error, Result, Warning};

/// Where the trees are grown. It never changes a model, and is not kept in one.
///
/// ```
/// use tallyboost::Device;
///
/// assert_eq!("gpu".parse::<Device>()?, Device::Gpu(0));
/// # Ok::<(), tallyboost::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The processor's cores.
    #[default]
    Cpu,
    /// The GPU with this number, where 0 is the best. It needs the feature `gpu`, and rows in memory.
    Gpu(usize),
}

impl Device {
    /// Finds out whether it can train, and whether there is a doubt about that.
    pub(crate) fn check(self) -> Result<Option<Warning>> {
        match self {
            Self::Cpu => Ok(None),
            #[cfg(feature = "gpu")]
            Self::Gpu(number) => {
                let gpu = gpu::Gpu::open(number).map_err(fault)?;
                Ok(gpu.is_software().then(|| Warning::SoftwareGpu { name: gpu.name().into() }))
            }
            #[cfg(not(feature = "gpu"))]
            Self::Gpu(_) => Err(Error::Unsupported(message!(
                "{} needs a build with the Cargo feature gpu, which the Python package has",
                Opt::Device.with(self.to_string())
            ))),
        }
    }

    /// The same rows, for runs on this device.
    pub(crate) fn holding(self, dataset: Dataset) -> Result<Dataset> {
        match self {
            #[cfg(feature = "gpu")]
            Self::Gpu(number) => Ok(gpu::Gpu::open(number).map_err(fault)?.holding(dataset)),
            _ => self.check().map(|_| dataset),
        }
    }
}

#[cfg(feature = "gpu")]
fn fault(error: gpu::GpuError) -> Error {
    gbm::TrainError::from(error).into()
}

impl FromStr for Device {
    type Err = Error;

    /// `cpu`, `gpu` or `gpu:1`, in any letter case. XGBoost and LightGBM write `cuda` for `gpu`.
    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        match lower.split_once(':').map_or((&*lower, None), |(name, it)| (name, Some(it.parse()))) {
            ("cpu", None) => Ok(Self::Cpu),
            ("gpu" | "cuda", None) => Ok(Self::Gpu(0)),
            ("gpu" | "cuda", Some(Ok(number))) => Ok(Self::Gpu(number)),
            _ => Err(Error::InvalidOption(message!(
                "{} must be cpu, gpu, or gpu with its number, such as gpu:1; not {text:?}",
                Opt::Device
            ))),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            Self::Gpu(0) => formatter.write_str("gpu"),
            Self::Gpu(number) => write!(formatter, "gpu:{number}"),
        }
    }
}
