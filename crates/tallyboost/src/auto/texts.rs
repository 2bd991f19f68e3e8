//! Whether free text helps. Thousands of tokens that say nothing would drown the other features.

use std::borrow::Cow;
use std::time::Instant;

use gbm::Dataset;
use ghist::Cuts;

use super::searcher::Searcher;
use super::trials::TrialResult;
use super::{Search, Trial};
use crate::Result;
use crate::prepare::features::with_names;
use crate::prepare::plan::TrainingPlan;

/// The share of the loss that a text must take off. Without it, the search affords more trials.
const TEXT_GAIN: f64 = 0.01;

/// Tries the `first` setting without each text that the user has not named. If any is of no help, it
/// returns the plan to search again with.
pub(super) fn without_needless(
    searcher: &Searcher<'_>,
    first: &TrialResult,
    record: &mut dyn FnMut(Trial),
) -> Result<Option<TrainingPlan>> {
    let Searcher { trials, datasets, .. } = searcher;
    let (plan, mut params) = (trials.plan, searcher.params(first.point)?);
    let (mut needless, mut loss) = (Vec::new(), first.loss);
    for name in plan.optional_texts() {
        let mut without = params.clone();
        without.ignored_features = with_names(&params.ignored_features, [name.clone()]);
        let (fields, ignored) = (&plan.input.schema.fields, &without.ignored_features);
        if fields.iter().all(|field| ignored.0.contains(&field.name)) || trials.is_late() {
            break;
        }
        let began = Instant::now();
        let runs = trials.run(datasets, without.clone(), searcher.copies())?;
        let result = TrialResult::of(first.point, &runs, searcher.scored_rows(), began.elapsed());
        let Some(result) = result.filter(|_| !trials.is_late()) else { continue };
        let mut trial = searcher.describe(&result, result.loss - loss <= TEXT_GAIN * loss.abs());
        trial.parameters.retain(|parameter| parameter.0 != "ignored_features");
        trial.parameters.insert(0, ("ignored_features", ignored.to_string()));
        if trial.improved {
            needless.push(name);
            (params, loss) = (without, result.loss);
        }
        record(trial);
    }
    (!needless.is_empty()).then(|| plan.leaving_out_texts(needless)).transpose()
}

/// A search that began again with `plan`, after the `earlier` trials.
pub(super) fn after(earlier: Vec<Trial>, mut search: Search, plan: &TrainingPlan) -> Search {
    search.trials.splice(..0, earlier);
    if !search.chosen.is_empty() && search.chosen.iter().all(|it| it.0 != "ignored_features") {
        search.chosen.push(("ignored_features", plan.params.ignored_features.to_string()));
    }
    search
}

/// The cuts without the tokens of texts that the plan ignores, which cost a run nothing.
pub(super) fn usable_cuts<'d>(dataset: &'d Dataset, plan: &TrainingPlan) -> Cow<'d, Cuts> {
    let (schema, ignored) = (dataset.schema(), &plan.params.ignored_features.0);
    let texts = schema.texts().filter(|it| ignored.contains(&schema.fields[it.0].name));
    match Vec::from_iter(texts.flat_map(|(field, _, tokens)| tokens.chain([field]))) {
        features if features.is_empty() => Cow::Borrowed(dataset.cuts()),
        features => Cow::Owned(dataset.cuts().clone().retiring_any(&features)),
    }
}
