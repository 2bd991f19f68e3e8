//! What the device cannot do is an error.

use super::*;
use crate::GpuError;

fn fault(error: TrainError) -> GpuError {
    let TrainError::Backend(cause) = error else { panic!("{error}") };
    *cause.downcast().unwrap()
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn opening_checks_the_device_and_names_those_that_there_are() {
    let gpu = Gpu::open(0).unwrap();
    assert!(Arc::ptr_eq(&gpu.device, &Gpu::open(0).unwrap().device));
    assert!(Gpu::open(99).unwrap_err().to_string().contains(gpu.name()));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_lost_device_ends_the_run_and_leaves_its_rounds() {
    let (gpu, params) = (Gpu::on(Device::open(0).unwrap().into()), params("max_depth=2"));
    let dataset = gpu.holding(Rows::new(500).dataset(9, &params));
    let mut trainer = Trainer::new(&dataset, &params).unwrap();
    trainer.step().unwrap();
    gpu.device.raw.destroy();
    assert_eq!(fault(trainer.step().unwrap_err()), GpuError::Lost("Destroyed".into()));
    assert_eq!(trainer.model().rounds(), 1);
    assert!(matches!(fault(fit(&dataset, &params).unwrap_err()), GpuError::Lost(_)));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn what_does_not_fit_is_refused() {
    let (rows, params) = (Rows::new(500), params("rounds=1"));
    let small = gpu().with_buffer_bytes(9000).holding(rows.dataset(9, &params));
    assert!(fault(fit(&small, &params).unwrap_err()).to_string().contains("lower max_bin"));

    let shard = || Examples::new(rows.features(), &rows.signal);
    let shards = gpu().holding(Dataset::new(Rows::schema(), &[shard(), shard()], 256).unwrap());
    assert!(fit(&shards, &params).unwrap_err().to_string().contains("several shards"));

    let values = [vec![0.0; 40_000], vec![1.0; 40_000]].concat();
    let wide = [Examples::new(Features::row_major(&values, 40_000).unwrap(), &[0.0, 1.0])];
    let wide = gpu().holding(Dataset::new(Schema::numeric(40_000), &wide, 256).unwrap());
    assert!(fault(fit(&wide, &params).unwrap_err()).to_string().contains("40000 features"));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_run_that_overflows_ends_as_on_the_cpu() {
    let params = params("learning_rate=1e150 max_depth=2");
    let dataset = Rows::new(500).dataset(9, &params);
    let [found, expected] =
        [gpu().holding(dataset.clone()), dataset].map(|it| fit(&it, &params).unwrap_err());
    assert!(matches!(found, TrainError::Diverged { .. }));
    assert_eq!(found.to_string(), expected.to_string());
}
