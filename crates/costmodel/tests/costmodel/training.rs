//! Fitting, and explaining what was fitted.

use approx::assert_abs_diff_eq;
use costmodel::{TrainOptions, train};
use gbm::Objective;
use interop::onednn::Ensemble;

use crate::*;

fn options<'a>(rounds: usize) -> TrainOptions<'a> {
    let mut options = TrainOptions::default();
    options.params.rounds = rounds;
    options
}

#[test]
fn a_fit_carries_over_to_unseen_layers_in_any_row_order() {
    let mut samples = samples(&layers(30), None, 3, 1.0);
    for objective in [Objective::Squared, Objective::RelativeSquared] {
        let mut options = options(60);
        options.params.objective = objective;
        let trained = train(&samples, &options).unwrap();
        assert_eq!((trained.layers, trained.held_out_layers), (30, 6));
        let [fit, estimate] = &trained.quality[..] else { panic!("{:?}", trained.quality) };
        assert!(fit.r2.unwrap() > 0.7, "{fit:?}");
        assert!(estimate.mape.unwrap() < 1e-6 && estimate.regret[0].mean.unwrap() < 1e-6);

        samples.reverse();
        let again = train(&samples, &options).unwrap();
        assert!(again.model == trained.model && again.quality == trained.quality);
    }
}

#[test]
fn a_held_out_layer_takes_every_batch_size_with_it() {
    let batches = |layer: ConvProblem| [16, 32, 64].map(|mb| layer.clone().with_batch(mb).unwrap());
    let all: Vec<_> = layers(2).into_iter().flat_map(batches).collect();
    let trained = train(&samples(&all, None, 1, 1.0), &options(1)).unwrap();
    let sizes = [&all[..3], &all[3..]].map(|layer| samples(layer, None, 1, 1.0).len());
    assert!(trained.layers == 2 && sizes.contains(&trained.quality[0].rows));
}

#[test]
fn trees_on_top_of_a_base_correct_it_and_still_fit_onednn() {
    let many = layers(300);
    let base = train(&samples(&many[..200], None, 29, 1.0), &options(40)).unwrap().model;
    let slower = samples(&many[100..], None, 31, 2.0);
    let mut options = options(40);
    options.base = Some(&base);
    let trained = train(&slower, &options).unwrap();
    assert_eq!(trained.model.model().trees()[..40], *base.model().trees());
    assert!(trained.quality[0].mae.unwrap() < trained.quality[1].mae.unwrap() / 3.0);

    let exported = Ensemble::from_model(trained.model.model()).unwrap().to_model().unwrap();
    let kernels: Vec<_> = slower.iter().map(|sample| *sample.analysis()).collect();
    let theirs = costmodel::CostModel::new(exported).unwrap().predict(&kernels).unwrap();
    let ours = trained.model.predict(&kernels).unwrap();
    assert_abs_diff_eq!(ours[..], theirs[..], epsilon = 1e-6);
}

#[test]
fn a_time_without_buffers_counts_only_where_there_is_no_other() {
    let row = |group: &str, buffers: i32| {
        format!(
            "perf,conv,xe2,dpas,fwd,f16,mb1ic32iw64oc32ow64kw1pw0,16,x,{group},ic32oc32ow16,{buffers},9000,1\n"
        )
    };
    let text = [row("ow2", -1), row("ow2", 0), row("ow4", 0)].concat();
    let on = hwmodel::conv::TimedOn { device: "b580".parse().ok(), layout: None };
    let timings = hwmodel::conv::Log::parse(&text, on).unwrap().timings;
    let all = Vec::from_iter(timings.iter().map(|timing| Measurement::of(timing, 1.0).unwrap()));
    assert_eq!((all.len(), train(&all, &options(1)).unwrap().rows), (3, 2));
}

#[test]
fn contributions_add_up_to_the_gap() {
    let layers = layers(8);
    let models = train(&samples(&layers, None, 1, 1.0), &options(20)).unwrap().model.into();
    let ranking = Ranking::new(space(&layers[0]), Some(&models)).unwrap();
    let (best, others) = ranking.entries().split_first().unwrap();
    assert!(
        others.iter().any(|o| o.analysis.padding_efficiency != best.analysis.padding_efficiency)
    );
    for other in others {
        let explanation = ranking.explain(best, other).unwrap();
        let sum: f64 = explanation.contributions.iter().map(|part| part.effect).sum();
        assert_abs_diff_eq!(sum, f64::from(best.score - other.score), epsilon = 1e-6);
    }
}
