//! The spellings whose meaning depends on the library, on the objective or on each other.

use super::settings::{ParamTexts, canonical};
use super::{ClassWeight, ParamError, Parameter, Params, Preset, Settings};
use crate::objective::Library::{self, Lightgbm, Xgboost};
use crate::objective::{Alias, MaxDeltaStep, Objective};
use metrics::{Metric, MetricError, Task};

/// A `max_delta_step` that no leaf under a log link comes near.
const UNBOUNDED: &str = "1000000";
/// Where XGBoost's `ndcg` and `map` end if they name no cut-off.
const XGBOOST_CUTOFF: usize = 32;
/// LightGBM's `eval_at`.
const LIGHTGBM_CUTOFFS: &str = "1,2,3,4,5";
/// Our parameters that LightGBM calls `alpha`.
const LIGHTGBM_ALPHAS: [&str; 2] = ["quantiles", "huber_delta"];

impl Settings {
    /// The library whose meaning a shared name has.
    fn library(&self) -> Option<Library> {
        let spelled = self.spelled_objective.map(|spelling| spelling.alias.library);
        self.preset.library().or(spelled.filter(|library| matches!(library, Xgboost | Lightgbm)))
    }

    /// Whether the objective is spelled as LightGBM's `binary`, which takes any label above 0 for 1.
    pub fn refuses_fractions(&self) -> bool {
        self.lightgbm_binary().is_some_and(|alias| !alias.is_for_fractions)
    }

    /// The objective's alias, if it is spelled as one of LightGBM's for two classes.
    fn lightgbm_binary(&self) -> Option<&Alias> {
        let spelling = self.spelled_objective.filter(|it| it.objective.task() == Task::Binary)?;
        Some(spelling.alias).filter(|alias| alias.library == Lightgbm)
    }

    /// The share of the rows that scikit-learn would set aside to stop on.
    pub fn validation_fraction(&self) -> Option<f64> {
        self.get("early_stopping_rounds").filter(|&rounds| rounds != "0")?;
        self.get("validation_fraction")?.parse().ok()
    }

    /// The number of classes, if `num_class` asks for more than one output.
    pub fn classes(&self) -> Option<usize> {
        self.get("num_class")?.parse().ok().filter(|&count| count > 1)
    }

    /// `None` if early stopping follows one validation set. Otherwise it follows all, as in LightGBM, and
    /// this says whether by the first metric only.
    pub fn first_metric_only(&self) -> Option<bool> {
        let usual = (self.preset == Preset::Lightgbm).then_some(false);
        self.get("first_metric_only").map(|flag| flag == "true").or(usual)
    }

    /// The parameter of ours that `alpha` is with this objective, if any.
    fn alpha(&self, objective: Objective) -> Option<&'static str> {
        let mut own = objective.description().parameters.iter().copied();
        let own = own.find(|name| LIGHTGBM_ALPHAS.contains(name));
        match self.library() {
            Some(Xgboost) => Some("reg_alpha"),
            Some(_) => own,
            None => own.or(Some("reg_alpha")),
        }
    }

    /// All that the user set, as parameters of ours.
    pub(super) fn meant(&self, objective: Objective) -> Result<ParamTexts, ParamError> {
        let mut meant = self.chosen.clone();
        meant.retain(|name, _| Params::TABLE.iter().any(|entry| entry.name == *name));
        let refuse = |name: &str, advice: &str| {
            Err(ParamError::Refused { name: name.into(), advice: advice.into() })
        };
        let is_on = |name| self.get(name) == Some("true");
        let weighs =
            is_on("is_unbalance") || self.get("scale_pos_weight").is_some_and(|x| x != "1");
        if weighs && self.lightgbm_binary().is_some_and(|alias| alias.is_for_fractions) {
            return refuse(
                "a weight on a class",
                "LightGBM has none with cross_entropy; use binary",
            );
        }
        if self.classes().is_some() && objective.task() != Task::Multiclass {
            return refuse("num_class", "above 1, it needs the objective softmax");
        }

        let mut put = |spelling: &str, name: &'static str, text: &str| {
            let text = canonical(name, text)?;
            match meant.insert(name, text.clone()).is_some_and(|other| other != text) {
                true => Err(ParamError::Twice { first: name.into(), second: spelling.into() }),
                false => Ok(()),
            }
        };
        if self.classes().is_some() {
            put("num_class", "objective", objective.name())?;
        }
        if let Some((text, name)) = self.get("alpha").zip(self.alpha(objective)) {
            put("alpha", name, text)?;
        }
        if let Some(share) = self.get("bagging_fraction") {
            put("bagging_fraction", "subsample", share)?;
        }
        let count = |name| self.get(name).and_then(|text| text.parse::<u64>().ok());
        if let Some(borders) = count("border_count") {
            // One bin more than there are borders, and one for missing values.
            put("border_count", "max_bin", &(borders + 2).to_string())?;
        }
        if let Some(most) = count("one_hot_max_size") {
            put("one_hot_max_size", "max_cat_to_onehot", &(most + 1).to_string())?;
        }
        if is_on("extra_trees") {
            put("extra_trees", "random_thresholds", "1")?;
        }
        if is_on("is_unbalance") && objective.task() == Task::Binary {
            put("is_unbalance", "class_weight", &ClassWeight::Majority.to_string())?;
        }
        self.imply(&mut meant);
        self.bound_steps(&mut meant, objective);
        Ok(meant)
    }

    /// Adds what follows from a switch that is off, or from whose a name is.
    fn imply(&self, meant: &mut ParamTexts) {
        let is_lightgbm = self.library() == Some(Lightgbm);
        if self.get("bagging_freq") == Some("0") || self.lacks_bagging_freq() {
            meant.insert("subsample", "1".into());
        }
        if is_lightgbm && self.get("class_weight") == Some("balanced") {
            meant.insert("class_weight", ClassWeight::BalancedRows.to_string());
        }
        let majority = ClassWeight::Majority.to_string();
        for (spelling, applies, name, text) in [
            ("extra_trees", true, "random_thresholds", "0"),
            (
                "is_unbalance",
                self.inherited.get("class_weight") == Some(&majority),
                "class_weight",
                "none",
            ),
            ("interaction_constraints", is_lightgbm, "ungrouped_features", "unused"),
        ] {
            if applies && self.get(spelling).is_some() {
                meant.entry(name).or_insert(text.into());
            }
        }
    }

    /// Gives the leaves the bound that the preset's library has.
    fn bound_steps(&self, meant: &mut ParamTexts, objective: Objective) {
        use MaxDeltaStep::{Shared, Unbounded};
        let Some(alias) = self.preset.library().and_then(|it| objective.alias(it)) else { return };
        let (name, text) = match (alias.max_delta_step, self.get("max_delta_step")) {
            (_, None) if self.inherited.contains_key("max_delta_step") => return,
            (Shared { usual, .. }, None) => ("max_delta_step", usual),
            (Shared { with, .. }, Some(step)) if self.get(with).is_none() => (with, step),
            (Unbounded, None | Some("0")) => ("max_delta_step", UNBOUNDED),
            _ => return,
        };
        meant.insert(name, text.into());
    }

    /// Whether `bagging_fraction` asks for a sample that LightGBM, and so we, would not draw.
    pub fn lacks_bagging_freq(&self) -> bool {
        self.get("bagging_fraction").is_some_and(|share| share != "1")
            && self.get("bagging_freq").is_none()
    }

    /// Each parameter that was set to no effect on this objective or these metrics, with an objective
    /// that would use it.
    pub fn unused(
        &self,
        objective: Objective,
        metrics: &[Metric],
    ) -> Vec<(&'static str, Objective)> {
        let usual = self.preset.params();
        let is_changed = |name| {
            let is_usual = |text| Parameter::named(name).is_ok_and(|it| it.text(&usual) == text);
            self.get(name).is_some_and(|text| !is_usual(text))
        };
        let mut unused = Vec::new();
        for &user in Objective::ALL {
            let own = user.description().parameters.iter();
            unused.extend(own.filter(|name| is_changed(name)).map(|&name| (name, user)));
        }
        if self.get("alpha").is_some() && self.alpha(objective).is_none() {
            unused.push(("alpha", Objective::Quantile));
        }
        if self.get("is_unbalance") == Some("true") {
            unused.push(("is_unbalance", Objective::for_task(Task::Binary)));
        }
        let is_measured = |user: Objective| {
            let mut arguments = metrics.iter().filter_map(parameter_of);
            arguments.any(|name| user.description().parameters.contains(&name))
        };
        unused.retain(|&(_, user)| user != objective && !is_measured(user));
        unused
    }

    /// The metrics that were set, each under the user's name for it. The one that early stopping follows
    /// comes first: under the `xgboost` preset, that is the user's last.
    ///
    /// # Errors
    /// If we have no such metric.
    pub fn metrics(&self, params: &Params) -> Result<Vec<(String, Metric)>, MetricError> {
        let names = self.get("metric").or(self.get("eval_at").map(|_| "ndcg"));
        let mut metrics = self.metrics_named(names.unwrap_or_default(), params)?;
        if self.preset == Preset::Xgboost && !metrics.is_empty() {
            metrics.rotate_right(1);
        }
        Ok(metrics)
    }

    /// Those that the preset's library watches if none is set, or else the objective's own.
    pub fn usual_metrics(&self, params: &Params) -> Vec<(String, Metric)> {
        let own = params.loss(0).metric();
        let names =
            self.preset.library().and_then(|library| params.objective.alias(library)?.metric);
        let named = names.and_then(|names| self.metrics_named(names, params).ok());
        named.unwrap_or_else(|| vec![(own.to_string(), own)])
    }

    fn metrics_named(
        &self,
        names: &str,
        params: &Params,
    ) -> Result<Vec<(String, Metric)>, MetricError> {
        let is_none = |name: &&str| {
            ["none", "null", "na", "custom"].iter().any(|none| none.eq_ignore_ascii_case(name))
        };
        let is_lightgbm = self.library() == Some(Lightgbm);
        let cutoffs = self.get("eval_at").or(is_lightgbm.then_some(LIGHTGBM_CUTOFFS));
        let mut metrics: Vec<(String, Metric)> = Vec::new();
        for name in items(names).filter(|name| !is_none(name)) {
            let metric = name.parse::<Metric>()?;
            let stem = if matches!(metric, Metric::Map(_)) { "map" } else { "ndcg" };
            let each = match cutoffs.filter(|_| !name.contains('@') && metric.is_for_queries()) {
                Some(cutoffs) => items(cutoffs).map(|cutoff| format!("{stem}@{cutoff}")).collect(),
                None => vec![name.to_owned()],
            };
            for name in each {
                if metrics.iter().all(|(other, _)| *other != name) {
                    metrics.push((name.clone(), self.metric(&name, params)?));
                }
            }
        }
        Ok(metrics)
    }

    fn metric(&self, name: &str, params: &Params) -> Result<Metric, MetricError> {
        let (metric, library) = (name.parse::<Metric>()?, self.library());
        if name.contains(['@', '=']) {
            return Ok(metric);
        }
        // LightGBM's two metrics share `alpha`, whatever the objective.
        let alpha = self.get("alpha").filter(|_| library == Some(Lightgbm));
        let alpha = alpha.and_then(|text| text.parse::<f64>().ok());
        let task = params.objective.task();
        let metric = match (metric, library) {
            (Metric::Huber(_), _) => Metric::Huber(alpha.unwrap_or(params.huber_delta)),
            (Metric::Pinball(_), _) => {
                Metric::Pinball(alpha.map_or_else(|| params.quantiles.0.clone(), |it| vec![it]))
            }
            (Metric::TweedieDeviance(_), _) => {
                Metric::TweedieDeviance(params.tweedie_variance_power)
            }
            (Metric::Mape, Some(Lightgbm)) => Metric::FlooredMape,
            // With a hyphen, it is XGBoost's name for the mean.
            (Metric::GammaDeviance, Some(Lightgbm)) if !name.contains('-') => {
                Metric::TotalGammaDeviance
            }
            (Metric::Ndcg(_), Some(Xgboost)) => Metric::Ndcg(XGBOOST_CUTOFF),
            (Metric::Map(_), Some(Xgboost)) => Metric::Map(Some(XGBOOST_CUTOFF)),
            (Metric::Auc, Some(Xgboost)) | (Metric::Aucpr, _) if task == Task::Ranking => {
                let advice = "XGBoost takes it within each query, which we do not; use ndcg".into();
                return Err(MetricError::Lacking { name: name.into(), advice });
            }
            (Metric::Auc, Some(Xgboost)) if task == Task::Multiclass => Metric::WeightedAuc,
            (other, _) => other,
        };
        metric.check().map(|()| metric)
    }
}

/// The parameter that gives a metric its argument, if its name has none.
fn parameter_of(metric: &Metric) -> Option<&'static str> {
    match metric {
        Metric::Huber(_) => Some("huber_delta"),
        Metric::Pinball(_) => Some("quantiles"),
        Metric::TweedieDeviance(_) => Some("tweedie_variance_power"),
        _ => None,
    }
}

/// The items of a list, with or without the brackets and quotes of JSON.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let is_padding = |c: char| c.is_whitespace() || "[]\"".contains(c);
    list.split(',').map(move |item| item.trim_matches(is_padding)).filter(|item| !item.is_empty())
}
