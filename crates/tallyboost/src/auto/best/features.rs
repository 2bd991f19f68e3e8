//! Arithmetic features to try, from the numeric columns that the search's winner leant on most.

use gbm::{Dataset, Expressions, Fold, Params, Task};
use ghist::Kind;

use super::projections::Correlations;
use super::rebinned;
use crate::Result;
use crate::auto::searcher::Searcher;
use crate::auto::trials::{RunResult, TrialResult, Trials};
use crate::input::expression::{is_operand, quoted};
use crate::input::moments::Variable;

const OPERATORS: [char; 4] = ['-', '*', '/', '+'];
/// Pairs are formed among so many columns, and so many are kept.
const PAIRED_COLUMNS: usize = 6;
const BEST_PAIRS: usize = 10;
/// So many of those are combined with each of so many columns, and so many of all are kept.
const TRIPLES: (usize, usize) = (3, 5);
const BEST_TRIPLES: usize = 14;
/// The runs that choose among them, with their most leaves and share of the columns at a node.
const SCREENING_RUNS: usize = 3;
const SCREENING_LEAVES: u32 = 24;
const SCREENING_COLUMNS: f64 = 0.5;
/// The columns in principal components, and in a linear model.
const ROTATED_COLUMNS: usize = 16;
const LINEAR_COLUMNS: usize = 32;
/// Each class needs a linear model of its own.
const LINEAR_CLASSES: usize = 10;
/// A sum is missing if any of its columns is, so those lack at most this share of their values.
const MOST_MISSING: f64 = 0.02;

/// A feature's text, and the columns that it reads.
#[derive(Clone)]
struct Expression {
    text: String,
    inputs: Vec<u32>,
}

/// Linear models of the label: of all rows, and of each run's training rows if it holds some out.
#[derive(Default)]
pub(super) struct Linear {
    pub of_all: Vec<String>,
    pub by_run: Vec<Vec<String>>,
}

pub(super) struct Generator<'a> {
    searcher: &'a Searcher<'a>,
    params: Params,
    /// The numeric columns by falling gain, each with whether it has more than two values.
    columns: Vec<(usize, bool)>,
    rows: usize,
    /// By falling gain, once they are known.
    best_pairs: Option<Vec<Expression>>,
    linear: Option<Linear>,
    /// That of the runs which chose among expressions.
    pub work: f64,
}

impl<'a> Generator<'a> {
    pub fn new(
        searcher: &'a Searcher<'a>,
        dataset: &Dataset,
        winner: &TrialResult,
    ) -> Result<Self> {
        let (plan, params) = (searcher.trials.plan, searcher.params(winner.point)?);
        let (schema, gains) = (&plan.input.schema, &winner.gains);
        let is_open = !params.portable && !plan.recipe.settings.is_set("arithmetic_features");
        let is_wanted = |&feature: &usize| {
            is_open
                && gains[feature] > 0.0
                && is_operand(schema, feature)
                && schema.fields[feature].kind != Kind::Time
                && params.constraints_allow(schema, &[feature as u32])
        };
        let mut columns: Vec<_> =
            (0..gains.len().min(plan.profile.len())).filter(is_wanted).collect();
        columns.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
        // One bin is for missing values.
        let with_size = |feature: usize| (feature, dataset.cuts().features()[feature].bins() > 3);
        let (columns, rows) = (columns.into_iter().map(with_size).collect(), dataset.rows());
        Ok(Self { searcher, params, columns, rows, best_pairs: None, linear: None, work: 0.0 })
    }

    /// The best operations on two columns.
    pub fn pairs(&mut self) -> Result<Vec<String>> {
        let best = match self.best_pairs.take() {
            Some(known) => known,
            None => self.screen(self.all_pairs(), BEST_PAIRS)?,
        };
        Ok(texts(self.best_pairs.insert(best)))
    }

    /// The best among those, and operations on one of them and a column.
    pub fn triples(&mut self) -> Result<Vec<String>> {
        self.pairs()?;
        let mut all = self.best_pairs.clone().unwrap_or_default();
        for pair in all.clone().into_iter().take(TRIPLES.0) {
            let pair = Expression { text: format!("({})", pair.text), ..pair };
            all.extend(self.leading(TRIPLES.1).iter().flat_map(|it| self.combined(&pair, it)));
        }
        Ok(texts(&self.screen(all, BEST_TRIPLES)?))
    }

    /// The `count` expressions that gain most in a few runs of modest trees which see them all.
    fn screen(&mut self, all: Vec<Expression>, count: usize) -> Result<Vec<Expression>> {
        if all.is_empty() {
            return Ok(all);
        }
        let mut params = self.params.clone();
        params.arithmetic_features = Expressions(texts(&all));
        params.max_leaves = params.max_leaves.min(SCREENING_LEAVES);
        params.colsample_bynode = params.colsample_bynode.min(SCREENING_COLUMNS);
        let (trials, folds) = rebinned(self.searcher, &params, SCREENING_RUNS)?;
        let runs = trials.run(&folds, params, 0.0)?;
        self.work += runs.iter().map(|run| run.work).sum::<f64>();

        // They are the last features to be binned.
        let of_run =
            |run: &RunResult, place| run.binned_gains[run.binned_gains.len() - all.len() + place];
        let gain = |place: usize| runs.iter().map(|run| of_run(run, place)).sum::<f64>();
        let mut ranked: Vec<_> = (0..all.len()).filter(|&place| gain(place) > 0.0).collect();
        ranked.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        Ok(ranked.into_iter().take(count).map(|place| all[place].clone()).collect())
    }

    /// The principal components of the leading columns, so that trees can split along other axes.
    pub fn components(&self) -> Result<Vec<String>> {
        let columns = self.summable(ROTATED_COLUMNS, true);
        let Some(correlations) = self.correlations(&columns, &[], None)? else {
            return Ok(Vec::new());
        };
        let name = |number| format!("component({number})");
        Ok(self.sums(&columns, correlations.components(), name))
    }

    /// A run's own have not seen the labels that it holds out.
    pub fn linear(&mut self) -> Result<&Linear> {
        let linear = match self.linear.take() {
            Some(known) => known,
            None => self.fit_linear()?,
        };
        Ok(self.linear.insert(linear))
    }

    fn fit_linear(&self) -> Result<Linear> {
        let (columns, targets) = (self.summable(LINEAR_COLUMNS, false), self.targets());
        let fit = |fold: Option<&Fold>, suffix: String| -> Result<_> {
            let correlations = self.correlations(&columns, &targets, fold)?;
            let models = correlations.map(|it| it.regressions()).unwrap_or_default();
            Ok(self.sums(&columns, models, |number| format!("linear({number}{suffix})")))
        };
        let of_all = if targets.is_empty() { Vec::new() } else { fit(None, String::new())? };
        let folds = self.searcher.datasets.iter().filter_map(Dataset::fold);
        let folds = folds.filter(|_| !of_all.is_empty()).enumerate();
        let by_run = folds.map(|(run, fold)| fit(Some(fold), format!(", run {run}")));
        Ok(Linear { by_run: by_run.collect::<Result<_>>()?, of_all })
    }

    /// What linear models predict. Cross-validation and the pilot runs of an `sd` get none, since their
    /// folds share the features.
    fn targets(&self) -> Vec<Variable> {
        let plan = self.searcher.trials.plan;
        let classes = plan.input.target.kind.categories().map_or(0, |classes| classes.len());
        match self.params.objective.task() {
            _ if plan.recipe.folds.is_some() || self.params.lacks_sd_factor() => Vec::new(),
            Task::Survival => Vec::new(),
            Task::Multiclass if classes > LINEAR_CLASSES => Vec::new(),
            Task::Multiclass => (0..classes).map(Variable::Class).collect(),
            _ => vec![Variable::Label],
        }
    }

    fn all_pairs(&self) -> Vec<Expression> {
        let columns = self.leading(PAIRED_COLUMNS);
        let pairs = (0..columns.len()).flat_map(|a| (a + 1..columns.len()).map(move |b| (a, b)));
        pairs.flat_map(|(a, b)| self.combined(&columns[a], &columns[b])).collect()
    }

    fn leading(&self, count: usize) -> Vec<Expression> {
        let columns = self.columns.iter().filter(|it| it.1).take(count);
        columns
            .map(|&(it, _)| Expression { text: self.spelling(it), inputs: vec![it as u32] })
            .collect()
    }

    /// Each operation on two expressions, as far as the constraints allow.
    fn combined(&self, a: &Expression, b: &Expression) -> Vec<Expression> {
        let inputs = [&a.inputs[..], &b.inputs].concat();
        let operators = OPERATORS.iter().filter(|_| self.allows(&inputs));
        let text = |operator| format!("{} {operator} {}", a.text, b.text);
        operators.map(|it| Expression { text: text(it), inputs: inputs.clone() }).collect()
    }

    /// Up to `count` columns that one sum may have, with only those of `many_values` if that is asked.
    fn summable(&self, count: usize, many_values: bool) -> Vec<usize> {
        let (profile, mut kept) = (&self.searcher.trials.plan.profile, Vec::new());
        for &(feature, has_many) in &self.columns {
            let is_full = profile[feature].missing as f64 <= MOST_MISSING * self.rows as f64;
            kept.push(feature as u32);
            if !(is_full && (has_many || !many_values) && kept.len() <= count && self.allows(&kept))
            {
                kept.pop();
            }
        }
        kept.into_iter().map(|feature| feature as usize).collect()
    }

    /// Those of the rows that `fold` trains on, if there are several columns.
    fn correlations(
        &self,
        columns: &[usize],
        targets: &[Variable],
        fold: Option<&Fold>,
    ) -> Result<Option<Correlations>> {
        if columns.len() < 2 {
            return Ok(None);
        }
        let Trials { runner, .. } = self.searcher.trials;
        let variables =
            columns.iter().copied().map(Variable::Feature).chain(targets.iter().copied());
        let moments = runner.moments(variables.collect(), fold)?;
        Ok(Some(Correlations::new(&moments, columns.len(), targets.len())))
    }

    /// The weighted sums of `columns` that have several terms, each under the `name` for its number.
    fn sums(
        &self,
        columns: &[usize],
        all: Vec<Vec<f64>>,
        name: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let sum = |(number, weights): (usize, Vec<f64>)| {
            let terms = weights.iter().zip(columns).filter(|(weight, _)| weight.is_normal());
            let term = |(weight, &column): (&f64, _)| {
                let sign = if *weight < 0.0 { '-' } else { '+' };
                format!("{sign} {:.4e} * {}", weight.abs(), self.spelling(column))
            };
            let terms: Vec<_> = terms.map(term).collect();
            let text = terms.join(" ");
            (terms.len() > 1)
                .then(|| format!("{} = {}", name(number), text.trim_start_matches("+ ")))
        };
        (1..).zip(all).filter_map(sum).collect()
    }

    fn allows(&self, inputs: &[u32]) -> bool {
        self.params.constraints_allow(&self.searcher.trials.plan.input.schema, inputs)
    }

    fn spelling(&self, feature: usize) -> String {
        quoted(&self.searcher.trials.plan.input.schema.fields.name(feature)).into()
    }
}

fn texts(expressions: &[Expression]) -> Vec<String> {
    expressions.iter().map(|it| it.text.clone()).collect()
}

/// Each feature of some lists, once.
pub(super) fn union(lists: &[Vec<String>]) -> Vec<String> {
    let mut all = Vec::new();
    for text in lists.iter().flatten() {
        all.extend((!all.contains(text)).then(|| text.clone()));
    }
    all
}
