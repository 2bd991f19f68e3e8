//! Pooling layers and their figures as rows of a table.

use super::{Analysis, Cut, Plan, Pooling};
use crate::row::Row;
use crate::{Device, Error};

impl Pooling {
    /// The columns of [`Self::cells`].
    #[rustfmt::skip]
    pub const COLUMNS: [&str; 11] = [
        "hw", "eu_count", "max_wg_size", "regs", "simd", "src_type", "dst_type",
        "layout", "alg", "post_ops", "desc",
    ];

    /// Reads a row of the [`Self::COLUMNS`], given as a function from a column's name to its cell.
    /// `post_ops` is optional.
    pub fn from_row<'a>(cell: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Error> {
        let row = Row(cell);
        Ok(Self {
            device: Device::new(
                row.get("hw")?,
                row.number("eu_count")?,
                row.number("max_wg_size")?,
            )?,
            registers: row.number("regs")?,
            simd: row.number("simd")?,
            source: row.get("src_type")?,
            destination: row.get("dst_type")?,
            layout: row.get("layout")?,
            algorithm: row.get("alg")?,
            post_ops: row.optional("post_ops", str::parse)?.unwrap_or_default(),
            problem: row.get("desc")?,
        })
    }

    /// A row that [`Self::from_row`] reads back.
    pub fn cells(&self) -> [String; 11] {
        [
            self.device.arch().to_string(),
            self.device.eus().to_string(),
            self.device.max_work_group().to_string(),
            self.registers.to_string(),
            self.simd.to_string(),
            self.source.to_string(),
            self.destination.to_string(),
            self.layout.to_string(),
            self.algorithm.to_string(),
            self.post_ops.to_string(),
            self.problem.to_string(),
        ]
    }
}

impl Analysis {
    /// The columns of [`Self::cells`].
    #[rustfmt::skip]
    pub const COLUMNS: [&str; 16] = [
        "max_tg", "canonical", "acc_type", "compatible", "oc_block", "mb_blocked", "padded",
        "loop_grid", "tg_grid", "kernel_grid", "global_range", "local_range",
        "thread_util", "wave_util", "cut_end", "cuts",
    ];

    /// The computed cells. Those after `compatible` are empty if the layer is refused.
    pub fn cells(&self) -> Vec<String> {
        let mut cells = vec![
            self.max_thread_group.to_string(),
            self.canonical.clone(),
            self.accumulator.to_string(),
            u8::from(self.plan.is_ok()).to_string(),
        ];
        cells.extend(self.plan.as_ref().map(plan_cells).unwrap_or_default());
        cells
    }
}

fn plan_cells(plan: &Plan) -> [String; 12] {
    let cut = |cut: Cut| format!("{}/{}", spaced(&cut.loops.grid()), spaced(&cut.kernel_grid));
    [
        plan.channel_block.to_string(),
        u8::from(plan.batch_blocked).to_string(),
        spaced(&plan.padded),
        spaced(&plan.loops.grid()),
        spaced(&plan.thread_group),
        spaced(&plan.kernel_grid),
        spaced(&plan.global_range),
        spaced(&plan.local_range),
        plan.thread_utilization.to_string(),
        plan.wave_utilization.to_string(),
        plan.cut_end.to_string(),
        Vec::from_iter(plan.cuts().map(cut)).join(";"),
    ]
}

fn spaced(numbers: &[i64]) -> String {
    Vec::from_iter(numbers.iter().map(i64::to_string)).join(" ")
}
