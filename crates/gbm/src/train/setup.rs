//! What is settled before the first tree.

use std::sync::Arc;

use hist_kernels::MaxAbs;

use super::class_weights::class_factors;
use super::intercepts::{from_base_score, intercepts};
use super::validation::Validation;
use super::{Dataset, Trainer};
use crate::backend::{Booster, Change, Question, RunSetup, Timings};
use crate::data::{TrainError, ensure};
use crate::model::Model;
use crate::objective::{Intercept, Loss, Outputs};
use crate::params::Params;
use crate::stats::categories::EncodingInputs;
use metrics::Task;

/// The most margins per row.
pub const MAX_OUTPUTS: usize = 10_000;
/// The most in all. Each takes up to 24 bytes during training.
const MAX_MARGINS: u64 = 1 << 34;

impl Trainer<'_> {
    /// Starts a run with the objective that `params` names.
    ///
    /// # Errors
    /// If a parameter is out of range or does not fit the data, or a label does not suit the objective.
    pub fn new(dataset: &Dataset, params: &Params) -> Result<Self, TrainError> {
        Self::start(dataset, params, built_in_loss(dataset, params)?, true)
    }

    /// Starts a run with your own loss, in place of `params.objective`.
    ///
    /// # Errors
    /// As [`Trainer::new`], and if the rows are in other processes.
    pub fn with_loss(
        dataset: &Dataset,
        params: &Params,
        loss: Arc<dyn Loss>,
    ) -> Result<Self, TrainError> {
        Self::start(dataset, params, loss, false)
    }

    fn start(
        dataset: &Dataset,
        params: &Params,
        loss: Arc<dyn Loss>,
        is_built_in: bool,
    ) -> Result<Self, TrainError> {
        let outputs = checked_outputs(dataset, params, &*loss)?;
        let Dataset { schema, derived, cuts, .. } = dataset;
        let booster = Booster::new(params, Arc::clone(&loss), schema, derived, cuts)?;
        let setup = RunSetup { params: Arc::clone(&booster.params), loss, is_built_in, outputs };
        let (mut run, loss) = (dataset.backend.start(setup)?, &*booster.loss);

        if let Some(fold) = &dataset.fold {
            run.change(Change::HoldOut(fold.clone()))?;
        }
        if let Some(factors) = class_factors(dataset, params, loss, &*run)? {
            run.change(Change::WeighClasses(factors))?;
        }
        let intercepts = match &params.base_score.0[..] {
            [] => intercepts(loss, outputs, &mut *run)?,
            scores => from_base_score(scores, loss.transform(), outputs)?,
        };
        run.change(Change::StartFrom(intercepts.clone()))?;

        let mut trainer = Self {
            model: empty_model(dataset, params, loss, intercepts)?,
            booster,
            run,
            validation: Validation::default(),
            labels_per_row: dataset.summary.labels_per_row,
            tree_bytes: 0,
            timings: Timings { binning: dataset.binning_time, ..Timings::default() },
            broken: false,
        };
        trainer.encode_categories(dataset)?;
        Ok(trainer)
    }

    /// Derives features from categorical ones, if the parameters ask for any.
    fn encode_categories(&mut self, dataset: &Dataset) -> Result<(), TrainError> {
        let inputs = EncodingInputs {
            schema: &dataset.schema,
            cuts: &dataset.cuts,
            params: &self.booster.params,
            rows: dataset.rows(),
            outputs: self.model.outputs(),
            compared_outputs: self.model.outputs() - usize::from(self.model.transform().has_sd()),
            interactions: &self.booster.grow_params.interactions,
            ignored: &self.booster.grow_params.ignored,
        };
        if !inputs.changes_bins() {
            return Ok(());
        }
        let mut grids = Vec::new();
        if inputs.needs_gradients() {
            super::trainer::supply_gradients(&*self.booster.loss, &mut *self.run, None)?;
            let largest: Vec<MaxAbs> = self.run.ask(Question::MaxGradients, None)?.try_into()?;
            let all = largest.into_iter().map(MaxAbs::coarse_grid).collect::<Result<_, _>>();
            grids = all.map_err(|_| TrainError::Diverged { round: 0 })?;
        }
        let ask = |probe| self.run.ask(Question::Categories(probe), None)?.try_into();
        let encoding = inputs.fit(dataset.statistic_folds(inputs.params.seed)?, &grids, ask)?;
        let derived = encoding.derived();
        self.booster.use_encoding(&encoding, &derived);
        for feature in derived {
            self.model.push_derived(feature)?;
        }
        self.run.change(Change::Encode(Arc::new(encoding)))
    }
}

/// The loss that `params` names, if the data has what it needs.
fn built_in_loss(dataset: &Dataset, params: &Params) -> Result<Arc<dyn Loss>, TrainError> {
    let (objective, data) = (params.objective, &dataset.summary);
    let (task, labels) = (objective.task(), data.labels_per_row);
    ensure(
        labels == 1
            || task == Task::Survival
            || objective.description().outputs == Outputs::PerLabel,
        format_args!("{objective} takes one label per row, not {labels}"),
    )?;
    ensure(
        data.has_groups || task != Task::Ranking,
        format_args!("{objective} needs each row's group"),
    )?;

    let by_labels = (data.label_range[1] as usize).saturating_add(1);
    let classes = dataset.target.kind.categories().map_or(by_labels, |classes| classes.len());
    // A label such as -1 is no class at all, and is refused later with its row.
    ensure(
        task != Task::Multiclass || classes > 1 || data.label_range != [0.0; 2],
        format_args!("{objective} needs two classes or more, but all rows have the same"),
    )?;
    Ok(params.loss(classes))
}

/// The loss's margins per row, if it and the parameters suit the data.
fn checked_outputs(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
) -> Result<usize, TrainError> {
    params.validate()?;
    let width = dataset.schema.width() + dataset.derived.len();
    ensure(width == dataset.cuts.features().len(), "the cuts are not those of the features")?;
    let (asked, binned) = (params.max_bin, dataset.max_bin);
    let problem = format_args!("max_bin is {asked}, but the data was binned with {binned}");
    ensure(asked == binned, problem)?;
    let (rows, outputs) = (dataset.rows(), loss.outputs(dataset.summary.labels_per_row));
    if rows == 0 {
        return Err(TrainError::NoRows);
    }
    if outputs > MAX_OUTPUTS || rows as u64 * outputs as u64 > MAX_MARGINS {
        return Err(TrainError::TooManyOutputs { rows, outputs });
    }
    ensure(outputs > 0, "a loss needs at least one output")?;
    ensure(
        !(loss.transform().has_sd() && params.has_vector_leaves(outputs)),
        "a mean and an sd have different units, and cannot share trees; leave multi_strategy out",
    )?;
    ensure(
        params.num_parallel_tree == 1 || !params.has_vector_leaves(outputs),
        "multi_output_tree grows one tree a round; leave num_parallel_tree at 1",
    )?;
    let first_level =
        |k| if let Intercept::Quantile(level) = loss.intercept(k) { Some(level) } else { None };
    let mut levels = (0..outputs).flat_map(|k| [first_level(k), loss.leaf_quantile(k)]).flatten();
    let are_shares = levels.all(|level| (0.0..=1.0).contains(&level));
    ensure(are_shares, "a loss's quantiles must be from 0 to 1")?;
    Ok(outputs)
}

fn empty_model(
    dataset: &Dataset,
    params: &Params,
    loss: &dyn Loss,
    intercepts: Vec<f64>,
) -> Result<Model, TrainError> {
    let mut model = Model::new(dataset.schema.clone(), loss.name(), intercepts, loss.transform())?;
    model.set_target(dataset.target.clone())?;
    model.set_roles(dataset.roles.clone());
    model.set_survival(loss.survival())?;
    let own_cuts = dataset.cuts.features().listed().filter(|it| it.0 < dataset.schema.fields.len());
    model.set_seen(own_cuts.clone().map(|(feature, cuts)| (feature, cuts.seen().clone())));
    let distributions = own_cuts.filter_map(|(i, cuts)| Some((i, cuts.distribution()?.clone())));
    model.set_distributions(distributions.collect())?;
    for feature in &dataset.derived {
        model.push_derived(feature.clone())?;
    }
    let mut parameters = params.pairs();
    parameters.retain(|(name, text)| name != "objective" || *text == loss.name());
    model.set_parameters(parameters);
    Ok(model)
}
