//! The descriptions of the objectives agree with the tables that they name.

use gbm::{
    Library, Metric, Model, Objective, Parameter, Params, Preset, Settings, Task, Transform,
};
use ghist::Schema;

fn model(objective: &str, outputs: usize, transform: Transform) -> Model {
    Model::new(Schema::numeric(1), objective, vec![0.0; outputs], transform).unwrap()
}

#[test]
fn each_own_parameter_exists_and_is_unused_by_the_others() {
    for &objective in Objective::ALL {
        for &name in objective.description().parameters {
            let is_fraction = Parameter::named(name).unwrap().default_text().contains("0.5");
            let value = if is_fraction { "0.25" } else { "1.25" };
            let mut settings = Settings::default();
            if let gbm::ParamKind::Choice(names) = Parameter::named(name).unwrap().kind {
                settings.set(name, names[1]).unwrap();
            } else if settings.set(name, value).is_err() {
                settings.set(name, 7).unwrap();
            }
            for &other in Objective::ALL {
                let expected = if other == objective { vec![] } else { vec![(name, objective)] };
                assert_eq!(settings.unused(other, &[]), expected, "{name} with {other}");
            }
        }
    }
}

#[test]
fn each_alias_names_its_objective_in_settings_and_in_files() {
    for &objective in Objective::ALL {
        for library in [Library::Xgboost, Library::Lightgbm, Library::Sklearn] {
            let Some(alias) = objective.alias(library) else { continue };
            assert_eq!(Objective::named(alias.name()), Ok(objective));
            // In XGBoost's files, its margins are the predictions themselves.
            let in_files = (objective != Objective::SquaredLog).then_some(objective);
            assert_eq!(library.objective(alias.name()).unwrap().ours, in_files);
        }
    }
    assert!(Objective::named(Objective::Squared.alias(Library::Onednn).unwrap().name()).is_err());
    assert!(Objective::named("rank:pairwise").is_err());
}

#[test]
fn every_metric_of_an_objective_suits_its_task() {
    for &objective in Objective::ALL {
        let mut params = Params::default();
        params.objective = objective;
        let mut metrics = model(objective.name(), 2, objective.description().link).usual_metrics();
        assert_eq!(metrics[0], params.loss(3).metric());
        for preset in [Preset::Xgboost, Preset::Lightgbm] {
            metrics.extend(Settings::new(preset).usual_metrics(&params).into_iter().map(|it| it.1));
        }
        for metric in metrics {
            assert_eq!(metric.is_for_classes(), objective.task().has_classes(), "{metric}");
            assert_eq!(metric.is_for_queries(), objective.task() == Task::Ranking, "{metric}");
        }
    }
}

#[test]
fn a_model_tells_its_task_whoever_trained_it() {
    use Transform::{Argmax, Exp, Identity, Softmax, Step};
    const LOGISTIC: Transform = Transform::LOGISTIC;
    for (name, outputs, transform, task, link, metric) in [
        ("lambdamart", 1, Identity, Task::Ranking, None, Some(Metric::Ndcg(10))),
        ("logistic", 3, LOGISTIC, Task::Binary, None, Some(Metric::LogLoss)),
        ("multiclassova", 3, LOGISTIC, Task::Multiclass, None, Some(Metric::LogLoss)),
        ("multi:softmax", 3, Argmax, Task::Multiclass, Some(Softmax), Some(Metric::LogLoss)),
        ("binary:logitraw", 1, Identity, Task::Binary, Some(LOGISTIC), Some(Metric::LogLoss)),
        ("binary:hinge", 1, Step, Task::Binary, None, Some(Metric::Accuracy)),
        ("survival:cox", 1, Exp, Task::Regression, None, None),
        ("custom", 1, Identity, Task::Regression, None, Some(Metric::Rmse)),
        ("custom", 1, LOGISTIC, Task::Binary, None, Some(Metric::LogLoss)),
        ("mine", 3, Softmax, Task::Multiclass, None, Some(Metric::LogLoss)),
    ] {
        let model = model(name, outputs, transform);
        assert_eq!((model.task(), model.probability_link()), (task, link), "{name}");
        assert_eq!(model.usual_metrics().first(), metric.as_ref(), "{name}");
    }
}

#[test]
fn quantiles_name_their_outputs_and_others_are_numbered() {
    for (name, expected) in [("quantile", ["0.1", "0.9"]), ("squared", ["0", "1"])] {
        let mut model = model(name, 2, Transform::Identity);
        model.set_parameters(vec![("quantiles".into(), "[0.1,0.90]".into())]);
        assert_eq!(model.output_names(), expected);
    }
}
