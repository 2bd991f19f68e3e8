//! A few tiny fits, which a device must get right before it is trusted with a real one.

use std::ops::ControlFlow::Continue;

use exact::Draws;
use gbm::{Dataset, Examples, Params, Target, TrainError, Trainer};
use ghist::{Categories, Features, Kind, Schema};

use crate::error::{GpuError, Result};
use crate::handle::Gpu;

/// Enough for a histogram in workgroup memory, and for two workgroups that partition.
const ROWS: u64 = 2500;

/// Between them, they run every kernel that all fits need, each way of computing `exp`, and both scores.
const CASES: [&[(&str, &str)]; 2] = [
    &[("objective", "logistic"), ("min_child_samples", "20")],
    &[("objective", "softmax"), ("reg_alpha", "0.5")],
];

pub(crate) fn against_the_cpu(gpu: &Gpu) -> Result<()> {
    match agrees(gpu) {
        Ok(true) => Ok(()),
        Err(TrainError::Backend(cause)) => {
            Err(cause.downcast().map_or_else(crate::device::driver, |own| *own))
        }
        // Wrong sums can also end a run.
        Ok(false) | Err(_) => Err(GpuError::Wrong("a small model")),
    }
}

fn agrees(gpu: &Gpu) -> Result<bool, TrainError> {
    let unit = |row: u64, column| Draws::new(row).unit(column);
    let features = |row| {
        let with_gaps = if row % 7 == 0 { f64::NAN } else { unit(row, 1) };
        [unit(row, 0), with_gaps, (row % 6) as f64]
    };
    let label =
        |row| f64::from(unit(row, 0) * unit(row, 1) + (row % 3) as f64 / 5.0 > unit(row, 2));
    let values = Vec::from_iter((0..ROWS).flat_map(features));
    let labels = Vec::from_iter((0..ROWS).map(label));
    let mut schema = Schema::numeric(3);
    schema.fields[2].kind = Kind::Category(Categories::Codes(6));
    let examples = [Examples::new(Features::row_major(&values, 3)?, &labels)];
    let classes = Target::new(vec!["class".into()], Kind::Category(Categories::Codes(2)));
    let dataset = Dataset::new(schema, &examples, Params::default().max_bin)?.with_target(classes);

    for case in CASES {
        let mut params = Params::default();
        (params.rounds, params.max_depth) = (2, 3);
        case.iter().try_for_each(|(name, text)| params.set(name, text).map(drop))?;
        let fit = |rows: &Dataset| Trainer::new(rows, &params)?.run(|_| Continue(()));
        if fit(&gpu.holding(dataset.clone()))?.to_bytes() != fit(&dataset)?.to_bytes() {
            return Ok(false);
        }
    }
    Ok(true)
}
