//! The kernels that make gradients and draw rows.

use exact::simd_level;
use gbm::Batch;
use gbm::backend::{Answer, OutputRows, RunRows, Sampler, Step};
use hist_kernels::MaxAbs;

use super::*;
use crate::resident::{Resident, Turn};

const ROWS: usize = 20_257;

/// The bits of the gradients and Hessians, without those of the dropped rows.
fn kept([grads, hessians]: [&[f64]; 2]) -> Vec<Option<[u64; 2]>> {
    let bits =
        |(grad, hess): (&f64, &f64)| (*hess >= 0.0).then(|| [grad.to_bits(), hess.to_bits()]);
    grads.iter().zip(hessians).map(bits).collect()
}

fn on_the_device(device: &mut DeviceRows) -> Vec<Option<[u64; 2]>> {
    let mut all = Vec::new();
    for page in &device.pages {
        let both: Vec<f64> = device.stream.download(&page.gradients, 2 * page.rows.len()).unwrap();
        all.extend(kept(both.split_at(page.rows.len()).into()));
    }
    all
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn gradients_and_draws_are_the_cpus() {
    let index = Rows::new(ROWS).index(16);
    let column = |key, of: fn(f64) -> f64| {
        Vec::from_iter((0..ROWS as u64).map(|row| of(Draws::new(key).unit(row))))
    };
    let weights = column(0, |unit| 9.0 * unit - 1.0);
    let labels = column(1, |unit| (2.0 * unit).floor());
    for (objective, outputs) in [("squared", 1), ("logistic", 1), ("poisson", 1), ("softmax", 3)] {
        let loss =
            params(&format!("objective={objective} poisson_max_delta_step=0.3")).loss(outputs);
        let spread =
            |unit: f64| 99.0 * (unit - 0.9) * unit.powi(9) - 900.0 * f64::from(unit < 0.01);
        let mut margins = Vec::from_iter((2..2 + outputs as u64).map(|key| column(key, spread)));
        let (mut grads, mut hessians) = (margins.clone(), margins.clone());
        let [all_grads, all_hessians] =
            [&mut grads, &mut hessians].map(|all| all.iter_mut().map(|it| &mut it[..]).collect());
        let given = margins.iter().map(|it| &it[..]).collect();
        loss.gradients(&mut Batch::new(&labels, None, given, all_grads, all_hessians));
        let (output, grads, hessians) =
            (outputs - 1, &mut grads[outputs - 1], &mut hessians[outputs - 1]);
        for (row, &weight) in weights.iter().enumerate() {
            (grads[row], hessians[row]) =
                (grads[row] * weight, if weight < 0.0 { -1.0 } else { hessians[row] * weight });
        }

        let mut device = on_device(&index);
        let (index, labels, weights) = (&index, &labels[..], Some(&weights[..]));
        let host = RunRows { index, labels, weights, held_out: &[], margins: &mut margins };
        let resident = Resident::upload(&device, loss.closed_form().unwrap(), &host).unwrap();
        resident.begin_round(&mut device);
        let mut apply = |step| {
            let host = RunRows { index, labels, weights, held_out: &[], margins: &mut [] };
            let answer = Turn::new(&resident, &mut device, host, output).apply(step).unwrap();
            (answer, on_the_device(&mut device))
        };
        let mut check = |step, expected: [&[f64]; 2]| {
            let largest = MaxAbs::of(simd_level(), expected[0], expected[1]);
            let (answer, found) = apply(step);
            assert!(found == kept(expected), "{objective}");
            assert!(matches!(answer, Answer::MaxAbs(it) if it == [largest]), "{objective}");
            largest.coarse_grid().unwrap()
        };
        check(Step::Gradients, [grads, hessians]);
        Sampler::Uniform(0.6).apply(Draws::new(4), 0, grads, hessians);
        let coarse = check(Step::Sample(Sampler::Uniform(0.6), Draws::new(4)), [grads, hessians]);
        let by_size = Sampler::BySize { coarse, threshold: 7777.7 };
        by_size.apply(Draws::new(5), 0, grads, hessians);
        let coarse = check(Step::Sample(by_size, Draws::new(5)), [grads, hessians]);
        let sizes = Sampler::count_sizes(coarse, grads, hessians);
        assert!(matches!(apply(Step::CountSizes(coarse)).0, Answer::Counts(it) if it == sizes));
    }
}
