//! The shipped shaders against their twins on the CPU. They need a GPU or lavapipe, so they run only with
//! `--ignored`.

mod arithmetic;
mod faults;
mod gradients;
mod growing;
mod models;

use std::ops::ControlFlow::Continue;
use std::sync::{Arc, LazyLock};

use exact::Draws;
use gbm::{Dataset, Examples, Model, Params, Target, TrainError, Trainer};
use ghist::{BinIndex, Categories, Cuts, Features, Kind, Schema};

use crate::Gpu;
use crate::bins::Bins;
use crate::device::Device;
use crate::rows::{DeviceRows, ROW_BYTES};
use crate::stream::Stream;

const WIDTH: usize = 7;

/// The one device, with traffic of its own. It is not checked, so that a fault shows in its kernel's test.
fn gpu() -> Gpu {
    static OPENED: LazyLock<Arc<Device>> = LazyLock::new(|| Device::open(0).unwrap().into());
    Gpu::on(Arc::clone(&OPENED))
}

/// Numbers with many values, with gaps and with few; a copy, for ties; a constant; few and many categories.
struct Rows {
    values: Vec<f64>,
    /// From 0 to 3.
    signal: Vec<f64>,
}

impl Rows {
    fn new(count: usize) -> Self {
        let (mut values, mut signal) = (Vec::new(), Vec::new());
        for row in 0..count as u64 {
            let unit = |column| Draws::new(row).unit(column);
            let (few, town) = ((unit(2) * 5.0).floor(), (unit(3) * unit(4) * 400.0).floor());
            let gaps = if row % 5 == 0 { f64::NAN } else { unit(1) };
            values.extend([unit(0), gaps, few, few, 1.0, (row % 3) as f64, town]);
            signal.push(unit(0) * unit(1) + (few + town % 3.0 + (row % 3) as f64) / 8.0 + unit(5));
        }
        Self { values, signal }
    }

    fn schema() -> Schema {
        let mut schema = Schema::numeric(WIDTH);
        schema.fields[5].kind = Kind::Category(Categories::Codes(3));
        schema.fields[6].kind = Kind::Category(Categories::Codes(400));
        schema
    }

    fn features(&self) -> Features<'_> {
        Features::row_major(&self.values, WIDTH).unwrap()
    }

    fn index(&self, max_bin: usize) -> BinIndex {
        let cuts = Cuts::fit(&Self::schema(), &[self.features()], max_bin).unwrap();
        BinIndex::new(&self.features(), &cuts).unwrap()
    }

    /// Its labels are whole numbers below `classes`.
    fn dataset(&self, classes: usize, params: &Params) -> Dataset {
        let labels = Vec::from_iter(self.signal.iter().map(|y| (y / 3.0 * classes as f64).floor()));
        let examples = [Examples::new(self.features(), &labels)];
        let target =
            Target::new(vec!["y".into()], Kind::Category(Categories::Codes(classes as u32)));
        let dataset = Dataset::new(Self::schema(), &examples, params.max_bin).unwrap();
        if params.objective.task().has_classes() { dataset.with_target(target) } else { dataset }
    }
}

/// In pages of at most 20,000 rows, with few slots for histograms.
fn on_device(index: &BinIndex) -> DeviceRows {
    let stream = Stream::new(gpu().with_buffer_bytes(20_000 * ROW_BYTES));
    let bins = Bins::upload(&stream, index, ROW_BYTES).unwrap();
    DeviceRows::new(stream, bins.into()).unwrap()
}

/// From `name=value` between spaces.
fn params(text: &str) -> Params {
    let mut params = Params::default();
    for (name, value) in text.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        params.set(name, value).unwrap();
    }
    params
}

fn fit(dataset: &Dataset, params: &Params) -> Result<Model, TrainError> {
    Trainer::new(dataset, params)?.run(|_| Continue(()))
}
