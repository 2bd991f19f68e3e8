//! Other libraries' objectives: those that are ours under another name, and those that we only score.

use super::Objective;
use crate::model::Transform;
use metrics::{Metric, Task};

/// Another library that has objectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Library {
    Xgboost,
    Lightgbm,
    Catboost,
    Sklearn,
    /// It numbers its objectives, so their names are digits.
    Onednn,
}

/// What another library calls an objective, and how it treats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    /// Whose it is.
    pub library: Library,
    /// Whether it takes labels for probabilities, where ours may take them for classes.
    pub is_for_fractions: bool,
    /// Whether LightGBM ignores `sqrt` with it, which otherwise squares a regression's margins.
    pub ignores_sqrt: bool,
    /// Whether its margins mean something else there, so that only training takes the name.
    pub(crate) has_other_link: bool,
    /// The spellings, between spaces.
    pub(crate) names: &'static str,
    /// The metric that the library watches if none is named, where ours differs in name or value.
    pub(crate) metric: Option<&'static str>,
    pub(crate) max_delta_step: MaxDeltaStep,
    /// The key of an argument that may follow the name, and our parameter for it.
    pub(crate) argument: Option<(&'static str, &'static str)>,
}

/// What `max_delta_step` means to a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaxDeltaStep {
    /// The same as to us.
    Ours,
    /// Unless it is set, leaves have no bound.
    Unbounded,
    /// It is the parameter `with` as well, and has this `usual` value.
    Shared { with: &'static str, usual: &'static str },
}

pub(super) const XGBOOST: Alias = Alias {
    library: Library::Xgboost,
    is_for_fractions: false,
    ignores_sqrt: false,
    has_other_link: false,
    names: "",
    metric: None,
    max_delta_step: MaxDeltaStep::Ours,
    argument: None,
};
pub(super) const LIGHTGBM: Alias = Alias { library: Library::Lightgbm, ..XGBOOST };
pub(super) const CATBOOST: Alias = Alias { library: Library::Catboost, ..XGBOOST };
pub(super) const SKLEARN: Alias = Alias { library: Library::Sklearn, ..XGBOOST };
pub(super) const ONEDNN: Alias = Alias { library: Library::Onednn, ..XGBOOST };

impl Alias {
    /// The spelling that the library's files have.
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    pub(super) const fn named(self, names: &'static str) -> Self {
        Self { names, ..self }
    }

    pub(super) const fn watching(self, metric: &'static str) -> Self {
        Self { metric: Some(metric), ..self }
    }

    pub(super) const fn taking(self, key: &'static str, parameter: &'static str) -> Self {
        Self { argument: Some((key, parameter)), ..self }
    }

    pub(super) const fn for_fractions(self) -> Self {
        Self { is_for_fractions: true, ..self }
    }
}

/// An objective that another library's model files can have.
#[derive(Clone, Copy, Debug)]
pub struct ForeignObjective {
    /// What it is called there.
    pub alias: Alias,
    /// Ours that an imported model records in its place, and goes on training with.
    pub ours: Option<Objective>,
    /// What it takes the labels for.
    pub task: Task,
    /// The function from margins to predictions.
    pub link: Transform,
    /// Whether our exports may name it.
    pub is_exported: bool,
    /// The metrics that suit it, unless those are its task's.
    pub(super) metrics: Option<&'static [Metric]>,
}

/// The objectives that we cannot train with.
pub(super) const IMPORTED: &[ForeignObjective] = {
    use ForeignObjective as Row;
    use Task::{Binary, Multiclass, Ranking, Regression};
    use Transform::{Argmax, Exp, Identity, Softplus, Stacked, Step};
    const fn imported(alias: Alias, task: Task, link: Transform) -> Row {
        Row { alias, ours: None, task, link, is_exported: false, metrics: None }
    }
    const fn exported(alias: Alias, task: Task, link: Transform) -> Row {
        Row { is_exported: true, ..imported(alias, task, link) }
    }
    const fn survival(name: &'static str) -> Row {
        Row { metrics: NO_METRICS, ..imported(XGBOOST.named(name), Regression, Exp) }
    }
    const RANKER: Option<Objective> = Some(Objective::LambdaMart);
    const NO_METRICS: Option<&[Metric]> = Some(&[]);
    const ACCURACY: Option<&[Metric]> = Some(&[Metric::Accuracy]);
    const MAPE: Option<&[Metric]> = Some(&[Metric::Mape, Metric::Rmse, Metric::Mae, Metric::R2]);
    &[
        imported(XGBOOST.named("reg:squaredlogerror"), Regression, Identity),
        imported(XGBOOST.named("reg:pseudohubererror"), Regression, Identity),
        imported(XGBOOST.named("reg:expectileerror"), Regression, Stacked),
        imported(XGBOOST.named("binary:logitraw").for_fractions(), Binary, Identity),
        Row { metrics: ACCURACY, ..exported(XGBOOST.named("binary:hinge"), Binary, Step) },
        exported(XGBOOST.named("multi:softmax"), Multiclass, Argmax),
        // Imports by earlier releases record these names, and nothing of what their predictions mean.
        Row { ours: Some(Objective::Cox), ..survival("survival:cox") },
        Row { ours: Some(Objective::Aft), ..survival("survival:aft") },
        Row {
            ours: RANKER,
            ..imported(XGBOOST.named("rank:map rank:pairwise"), Ranking, Identity)
        },
        Row { ours: RANKER, ..imported(LIGHTGBM.named("rank_xendcg"), Ranking, Identity) },
        imported(LIGHTGBM.named("custom"), Regression, Identity),
        exported(LIGHTGBM.named("fair"), Regression, Identity),
        Row { metrics: MAPE, ..exported(LIGHTGBM.named("mape"), Regression, Identity) },
        exported(LIGHTGBM.named("cross_entropy_lambda"), Regression, Softplus),
        exported(LIGHTGBM.named("multiclassova"), Multiclass, Transform::LOGISTIC),
    ]
};

impl ForeignObjective {
    /// The name that an imported model records.
    pub fn recorded_name(&self) -> &'static str {
        self.ours.map_or(self.alias.name(), Objective::name)
    }

    /// Whether a model with so many outputs predicts one of some numbered classes.
    pub fn has_classes(&self, outputs: usize) -> bool {
        let has_two = self.task == Task::Binary && outputs == 1 && !self.alias.is_for_fractions;
        has_two || self.task == Task::Multiclass
    }
}

impl Library {
    /// Its objectives: first those that are ours, in our order.
    pub fn objectives(self) -> impl DoubleEndedIterator<Item = ForeignObjective> {
        let built_in = Objective::ALL.iter().flat_map(|&objective| {
            let description = objective.description();
            let same = description.aliases.iter().filter(|alias| !alias.has_other_link);
            same.map(move |&alias| ForeignObjective {
                alias,
                ours: Some(objective),
                task: description.task,
                link: description.link,
                is_exported: true,
                metrics: None,
            })
        });
        built_in.chain(IMPORTED.iter().copied()).filter(move |row| row.alias.library == self)
    }

    /// The objective of a model file that has this name. A name that trains as one of ours may still
    /// predict otherwise, as `multi:softmax` does, so the imported ones are asked first.
    pub fn objective(self, name: &str) -> Option<ForeignObjective> {
        self.objectives().rfind(|row| row.alias.names.split(' ').any(|spelling| spelling == name))
    }
}

impl Objective {
    /// What a library calls it, if that has it.
    pub fn alias(self, library: Library) -> Option<&'static Alias> {
        self.description().aliases.iter().find(|alias| alias.library == library)
    }
}
