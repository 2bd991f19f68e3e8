//! An efficiency from first principles, for ranking without a model.
//!
//! The constants are round assumptions about a GPU of this kind. None is measured or fitted.

use super::{Analysis, Bmnk, Fma};

/// Clocks for an execution unit to fill a register from the cache that its group shares.
const NEAR_CLOCKS: f64 = 2.0;
/// Clocks to move a register to or from the device's cache.
const FAR_CLOCKS: f64 = 8.0;
/// Clocks of address arithmetic and branching in one trip.
const TRIP_CLOCKS: f64 = 8.0;
/// Clocks to start and end a thread.
const THREAD_CLOCKS: f64 = 200.0;
/// The cost of an atomic add, in plain stores.
const ATOMIC_COST: f64 = 4.0;

impl Analysis {
    /// An analytical stand-in for a model's prediction, between 0 and 1. Use it only to rank.
    ///
    /// It is the share of a thread's time that peak-rate arithmetic would take, times the true wave
    /// utilisation. The rest goes to loading operands (less with larger tiles and groups), to loop
    /// overhead and to storing results (more where `k` is split).
    pub fn estimate(&self) -> f32 {
        let hardware = self.kernel.hardware;
        let operand = self.kernel.types.operand(self.kernel.shape.propagation());
        let register = f64::from(hardware.family.arch().register_bytes());
        let operand_bytes = f64::from(operand.bytes());
        let Bmnk { b, m, n, k } = self.iteration.map(|size| size as f64);
        let group = self.thread_group.map(|size| size as f64);

        let peak_rate = f64::from(hardware.ops_per_clock(operand.class()));
        let rate = match hardware.fma {
            Fma::Dpas => peak_rate,
            Fma::Dp4a => 2.0 * register / operand_bytes,
            // A register of multiply-adds per clock; bytes are widened first.
            Fma::Mad => 2.0 * register / operand_bytes.max(2.0),
        };
        let ops = 2.0 * b * m * n * k;
        let registers_per_line = b * k * operand_bytes / register;
        let near_loads = registers_per_line * (m + n) * NEAR_CLOCKS;
        let far_loads = registers_per_line * (m / group.n + n / group.m) * FAR_CLOCKS;
        let trip = ops / rate.min(peak_rate) + near_loads + far_loads + TRIP_CLOCKS;

        let results = b * m * n * operand_bytes.max(4.0) / register;
        let store = results * FAR_CLOCKS * if self.atomic { ATOMIC_COST } else { 1.0 };
        let group_sum = if group.k > 1.0 { 2.0 * results * NEAR_CLOCKS } else { 0.0 };

        let trips = self.loops.volume() as f64;
        let thread = trips * trip + group_sum + store + THREAD_CLOCKS;
        (trips * ops / peak_rate / thread) as f32 * self.occupancy.wave_utilization
    }
}
