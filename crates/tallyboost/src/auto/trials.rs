//! Runs one setting on some folds, until its held-out loss stops falling.

use std::time::{Duration, Instant};

use gbm::{Dataset, EarlyStopping, Importance, Margins, Metric, MetricError, Params, TrainError};

use super::TrialRunner;
use super::cost::WorkEstimate;
use super::curve::{self, best_mean, scored_rounds};
use super::runs::{advance, each_run};
use super::schedule::Schedule;
use super::space::SearchPoint;
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::TreeGuard;
use crate::{Interrupt, Result};

/// More rounds count only if they gain more than the loss of this many rows.
const SLACK: f64 = 1.5;
/// Copies may not recur after all, so they count for only this much of their share.
const TRUST_IN_COPIES: f64 = 0.5;
/// Nor do they count at all once fitting them has added this share to the held-out loss.
const COST_OF_COPIES: f64 = 0.02;

/// What all trials of a job share.
pub(super) struct Trials<'a> {
    pub runner: &'a dyn TrialRunner,
    pub plan: &'a TrainingPlan,
    pub interrupt: &'a Interrupt,
    pub work: WorkEstimate,
    pub schedule: Schedule,
    pub metric: Metric,
    /// Under a time limit, the search gets half of it.
    pub deadline: Option<Instant>,
}

/// How long a run goes on, and what it is scored on.
struct RunPlan {
    rounds: usize,
    stopping: EarlyStopping,
    /// The weight of the training rows' score beside the held-out one.
    training_share: f64,
    keeps_margins: bool,
}

/// A run at its least loss.
pub(super) struct BestRound {
    pub margins: Margins,
    /// What the training rows, which stand in for copies, added to the score.
    pub for_copies: f64,
}

/// One setting on one fold.
pub(super) struct RunResult {
    curve: EarlyStopping,
    pub work: f64,
    vector_values: usize,
    gains: Vec<f64>,
    /// Those of the derived features that the data set has.
    pub binned_gains: Vec<f64>,
    /// It is there only if margins are kept.
    pub best_round: Option<BestRound>,
}

pub(super) struct TrialResult {
    pub point: SearchPoint,
    pub rounds: usize,
    pub loss: f64,
    /// Each run's own least.
    pub losses: Vec<f64>,
    /// Of all its runs.
    pub work: f64,
    pub work_per_run: f64,
    pub work_per_round: f64,
    /// The values in a round's vector leaves.
    pub vector_values_per_round: usize,
    pub time_per_round: Duration,
    /// Each feature's share of the gain.
    pub gains: Vec<f64>,
}

impl Trials<'_> {
    /// Runs on each data set. One that holds no rows out is scored on the judging set.
    ///
    /// No fold holds out copies of its training rows. If the share `copies` of new rows will be such, the
    /// loss on the training rows stands in for them.
    pub fn run(&self, datasets: &[Dataset], params: Params, copies: f64) -> Result<Vec<RunResult>> {
        self.run_all(alike(datasets, params), self.until_stalled(copies))
    }

    /// As [`Trials::run`], with parameters for each run, and with their margins on the rows that score them.
    pub fn run_keeping_margins(
        &self,
        runs: Vec<(&Dataset, Params)>,
        copies: f64,
    ) -> Result<Vec<RunResult>> {
        self.run_all(runs, RunPlan { keeps_margins: true, ..self.until_stalled(copies) })
    }

    fn until_stalled(&self, copies: f64) -> RunPlan {
        let (rounds, stopping) = (self.schedule.most_rounds, curve::stopping());
        RunPlan { rounds, stopping, training_share: TRUST_IN_COPIES * copies, keeps_margins: false }
    }

    /// The mean loss after just so many rounds, if there is one.
    pub fn loss_after(
        &self,
        datasets: &[Dataset],
        params: Params,
        rounds: usize,
    ) -> Result<Option<f64>> {
        let plan = RunPlan { rounds, stopping: EarlyStopping::new(0), ..self.until_stalled(0.0) };
        let runs = self.run_all(alike(datasets, params), plan)?;
        let losses: Vec<_> =
            runs.iter().filter_map(|run| Some(run.curve.losses().last()?.1)).collect();
        Ok((!losses.is_empty()).then(|| losses.iter().sum::<f64>() / losses.len() as f64))
    }

    fn run_all(&self, runs: Vec<(&Dataset, Params)>, plan: RunPlan) -> Result<Vec<RunResult>> {
        let in_parallel = runs.iter().all(|run| run.0.runs_in_parallel());
        each_run(runs, in_parallel, |(dataset, mut params)| {
            params.rounds = plan.rounds;
            params.learning_rate = self.schedule.rate;
            params.early_stopping_rounds = 0;
            self.run_one(dataset, &params, &plan)
        })
    }

    fn run_one(&self, dataset: &Dataset, params: &Params, plan: &RunPlan) -> Result<RunResult> {
        let mut trainer = self.runner.start(dataset, params, dataset.held_out_rows() == 0)?;
        let (mut curve, mut guard) = (plan.stopping.clone(), TreeGuard::default());
        let (mut least, mut least_loss, mut best_round) = (f64::INFINITY, f64::INFINITY, None);
        for rounds in scored_rounds(params.rounds) {
            advance(&mut trainer, rounds, (&mut guard, self.interrupt), || false)?;
            let score = match trainer.curves().first() {
                Some(validation) => validation.scores[rounds - 1],
                None => match trainer.held_out_score(&self.metric) {
                    Err(TrainError::Metric(MetricError::Undefined { .. })) => break,
                    other => other?,
                },
            };
            least = least.min(score);
            let with_copies = match plan.training_share {
                0.0 => score,
                _ if score > least * (1.0 + COST_OF_COPIES) => score,
                share => score + share * (trainer.training_score(&self.metric)? - score),
            };
            let loss = self.as_loss(with_copies);
            curve.record(rounds, loss);
            if plan.keeps_margins && loss < least_loss {
                let (margins, for_copies) = (trainer.held_out_margins()?, with_copies - score);
                (least_loss, best_round) = (loss, Some(BestRound { margins, for_copies }));
            }
            if curve.has_stalled() || self.is_late() {
                break;
            }
        }
        let gains = trainer.model().importance(Importance::Gain).unwrap_or_default();
        let vector_trees = trainer.model().trees().iter().filter(|tree| tree.outputs().len() > 1);
        let vector_values = vector_trees.map(|tree| tree.leaves() * tree.outputs().len()).sum();
        let mut binned_gains =
            trainer.model().derived_importance(Importance::Gain).unwrap_or_default();
        binned_gains.resize(dataset.derived().len(), 0.0);
        let work = self.work.of(trainer.model());
        Ok(RunResult { curve, work, vector_values, gains, binned_gains, best_round })
    }

    /// A score as a loss whose gains count as shares of it. A log likelihood has no 0 for that, and moves
    /// with the unit of time and the number of rows, so the loss is its exponential.
    pub fn as_loss(&self, score: f64) -> f64 {
        if self.metric.is_for_survival() {
            exact::exp(score.min(600.0))
        } else {
            self.flipped(score)
        }
    }

    /// The reverse.
    pub fn as_score(&self, loss: f64) -> f64 {
        if self.metric.is_for_survival() { exact::ln(loss) } else { self.flipped(loss) }
    }

    fn flipped(&self, value: f64) -> f64 {
        if self.metric.higher_is_better() { 1.0 - value } else { value }
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

fn alike(datasets: &[Dataset], params: Params) -> Vec<(&Dataset, Params)> {
    datasets.iter().map(|dataset| (dataset, params.clone())).collect()
}

impl TrialResult {
    /// Of `runs` that scored so many `rows` in all, and took so much `time`. It is `None` if no run has
    /// a score, as with too few queries.
    pub fn of(point: SearchPoint, runs: &[RunResult], rows: f64, time: Duration) -> Option<Self> {
        let curves = runs.iter().map(|run| run.curve.clone());
        let curves: Vec<_> = curves.filter(|curve| !curve.losses().is_empty()).collect();
        let (rounds, loss) = best_mean(&curves, SLACK / rows)?;
        let rounds_run: usize =
            curves.iter().filter_map(|it| it.losses().last()).map(|it| it.0).sum();
        let work: f64 = runs.iter().map(|run| run.work).sum();

        let total: f64 = runs.iter().flat_map(|run| &run.gains).sum();
        let share = |feature: usize| runs.iter().map(|run| run.gains[feature]).sum::<f64>() / total;
        let width = runs.iter().map(|run| run.gains.len()).min().filter(|_| total > 0.0);
        Some(Self {
            point,
            rounds,
            loss,
            losses: curves.iter().filter_map(|curve| Some(curve.best()?.1)).collect(),
            work,
            work_per_run: work / runs.len() as f64,
            work_per_round: work / rounds_run as f64,
            vector_values_per_round: runs.iter().map(|run| run.vector_values).sum::<usize>()
                / rounds_run,
            time_per_round: time / rounds_run as u32,
            gains: (0..width.unwrap_or(0)).map(share).collect(),
        })
    }
}
