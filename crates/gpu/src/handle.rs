//! The public face of a device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gbm::Dataset;

use crate::backend::GpuBackend;
use crate::device::Device;
use crate::error::Result;

/// Kernels number a buffer's words, and sums of such numbers, in 32 bits.
const MOST_BUFFER_BYTES: u64 = 1 << 31;

/// The devices that have passed their check, by process and number. A forked process cannot use its parent's.
static OPENED: Mutex<BTreeMap<(u32, usize), Arc<Device>>> = Mutex::new(BTreeMap::new());

/// A GPU to train on.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: Arc<Device>,
    pub(crate) buffer_bytes: usize,
    traffic: Arc<Mutex<Traffic>>,
}

/// What has passed between the host and a [`Gpu`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes that went to the device.
    pub uploaded: u64,
    /// Those that came back.
    pub downloaded: u64,
    /// How often the host waited for it.
    pub waits: u64,
}

impl Gpu {
    /// Opens the GPU with this number, where 0 is the best. The first time, it trains a few tiny models, which
    /// must have the CPU's bytes. The device then stays open.
    ///
    /// # Errors
    /// If there is no such GPU, it lacks what the kernels need, or it fails that check.
    pub fn open(number: usize) -> Result<Self> {
        let key = (std::process::id(), number);
        if let Some(device) = lock(&OPENED).get(&key).filter(|device| !device.is_lost()) {
            return Ok(Self::on(Arc::clone(device)));
        }
        // The check runs in the rayon pool, so no lock may be held.
        let device = Arc::new(Device::open(number)?);
        crate::check::against_the_cpu(&Self::on(Arc::clone(&device)))?;
        lock(&OPENED).insert(key, Arc::clone(&device));
        Ok(Self::on(device))
    }

    pub(crate) fn on(device: Arc<Device>) -> Self {
        let limits = &device.limits;
        let most = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
        let buffer_bytes = most.min(MOST_BUFFER_BYTES) as usize;
        Self { device, buffer_bytes, traffic: Arc::default() }
    }

    /// Splits the rows and histograms into buffers of at most this size, if the device allows larger ones.
    #[must_use]
    pub fn with_buffer_bytes(self, bytes: usize) -> Self {
        Self { buffer_bytes: self.buffer_bytes.min(bytes), ..self }
    }

    /// The same data set, whose runs train here. It must be one shard in memory.
    pub fn holding(&self, dataset: Dataset) -> Dataset {
        dataset.wrapped(|host| Arc::new(GpuBackend::new(self.clone(), host)))
    }

    /// Its name, as its driver gives it.
    pub fn name(&self) -> &str {
        &self.device.info.name
    }

    /// Whether it is a program on the CPU, such as lavapipe, and so far slower than training without it.
    pub fn is_software(&self) -> bool {
        self.device.info.device_type == wgpu::DeviceType::Cpu
    }

    /// The traffic of this value and its clones so far.
    pub fn traffic(&self) -> Traffic {
        *lock(&self.traffic)
    }

    pub(crate) fn count(&self, change: impl FnOnce(&mut Traffic)) {
        change(&mut lock(&self.traffic));
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Gpu").field(&self.name()).finish()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
