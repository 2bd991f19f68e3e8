//! What the objective's name says about a model, be that ours, imported or a user's own.

use ghist::Kind;

use super::description::LossParams;
use super::foreign::IMPORTED;
use super::{ForeignObjective, Objective, Outputs};
use crate::model::{Model, Transform};
use metrics::{Metric, Task};

impl Model {
    /// What the model takes labels for.
    pub fn task(&self) -> Task {
        // A user's own loss is "custom", as LightGBM's is, and only its transform tells the task.
        let named = self.built_in().map(Objective::task).or(self.imported().map(|row| row.task));
        match (self.transform(), named) {
            (Transform::Softmax | Transform::Argmax, _) | (_, Some(Task::Multiclass)) => {
                Task::Multiclass
            }
            (Transform::Sigmoid { .. }, _) => Task::Binary,
            _ => named.unwrap_or(Task::Regression),
        }
    }

    /// The function from margins to probabilities, for an imported classifier that has one but predicts
    /// only its margins or its likeliest class.
    pub fn probability_link(&self) -> Option<Transform> {
        let lacks_link = matches!(self.transform(), Transform::Identity | Transform::Argmax);
        let task = Some(self.task()).filter(|task| lacks_link && task.has_classes())?;
        Some(Objective::for_task(task).description().link)
    }

    /// What tells the outputs apart: their target column, class, quantile level, name or else number.
    pub fn output_names(&self) -> Vec<String> {
        let classes =
            self.classes().map(|all| (0..all.len()).filter_map(|i| all.label(i)).collect());
        let own = self.built_in().and_then(|objective| match objective.description().outputs {
            Outputs::PerLabel | Outputs::PerClass => None,
            Outputs::PerQuantile => self.parameter("quantiles").and_then(|list| {
                let level = |text: &str| Some(text.trim().parse::<f64>().ok()?.to_string());
                list.trim_matches(['[', ']']).split(',').map(level).collect()
            }),
            Outputs::Named(names) => Some(names.iter().map(|&name| name.to_owned()).collect()),
        });
        let mut lists = [Some(self.target().columns.clone()), classes, own].into_iter().flatten();
        let fitting = lists.find(|names: &Vec<String>| names.len() == self.outputs());
        fitting.unwrap_or_else(|| (0..self.outputs()).map(|output| output.to_string()).collect())
    }

    pub(crate) fn metrics_with(&self, params: &LossParams) -> Vec<Metric> {
        if let Some(metrics) = self.imported().and_then(|row| row.metrics) {
            return metrics.to_vec();
        }
        // One column of fractions has no classes to be right about.
        let has_fractions = self.target().kind == Kind::Number && self.target().columns.len() == 1;
        if has_fractions && matches!(self.transform(), Transform::Sigmoid { .. }) {
            return vec![Metric::LogLoss, Metric::Rmse];
        }
        let objective = self.built_in().unwrap_or_else(|| Objective::for_task(self.task()));
        (objective.description().metrics)(params)
    }

    fn built_in(&self) -> Option<Objective> {
        Objective::from_name(self.objective())
    }

    fn imported(&self) -> Option<&'static ForeignObjective> {
        IMPORTED.iter().find(|row| row.alias.names == self.objective())
    }
}
