//! The rows' end of the protocol.

use std::sync::Arc;

use ghist::{BinIndex, Cuts, Features, Pager};
use serde::{Deserialize, Serialize};
use tree::TreeRows;

use super::needs::Needs;
use super::order::{Order, Step};
use super::{Reply, Request};
use crate::train::dataset::{Part, Shape};
use crate::train::error::ensure;
use crate::train::output::Bench;
use crate::train::protocol::{Answer, Scope, unfit};
use crate::train::rows::RowState;
use crate::{Examples, Params, TrainError};

/// What a shard's rows are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// They are trained on.
    Training {
        /// The training rows of all earlier shards, which number these for random draws.
        rows_before: u64,
    },
    /// They follow the trees, for [`Trainer::validate_on_shards`](crate::Trainer::validate_on_shards).
    Validation {
        /// The number of their set.
        set: usize,
    },
}

/// Some binned rows, and their state in the present run.
pub struct Shard {
    /// It is `None` only while it changes.
    pub(super) phase: Option<Phase>,
}

pub(super) enum Phase {
    Idle(Arc<Part>),
    Running(Box<(RowState, Bench)>),
}

impl Shard {
    /// Checks and bins some rows. A query must lie whole in one shard.
    ///
    /// # Errors
    /// As [`Dataset::new`](crate::Dataset::new), and if a row has weight 0.
    pub fn new(examples: &Examples<'_>, cuts: &Cuts, role: Role) -> Result<Self, TrainError> {
        let (features, mut answers) = examples.prepare(0)?;
        ensure(answers.rows == answers.given_rows, "leave rows of weight 0 out of a shard")?;
        Arc::make_mut(&mut answers.labels);
        let (rows_before, scope) = match role {
            Role::Training { rows_before } => (rows_before, Scope::Training),
            Role::Validation { set } => (0, Scope::Set(set)),
        };
        let part = Part { index: BinIndex::new(&features, cuts)?, answers, rows_before, scope };
        Ok(Self { phase: Some(Phase::Idle(Arc::new(part))) })
    }

    /// Checks the labels as a run would, given the number of `classes` if they are classes. An error
    /// counts rows from the shard's first.
    ///
    /// # Errors
    /// If a label does not suit the objective.
    pub fn check(&self, params: &Params, classes: usize) -> Result<(), TrainError> {
        let (answers, loss) = (&self.part().answers, params.loss(classes));
        answers.check_for(&*loss, answers.labels_per_row, loss.outputs(answers.labels_per_row))
    }

    /// Does the work of a request, in the current rayon pool, and adds the answer to `reply`.
    /// `features` are those of the shard's rows, if the request [needs](Request::needs_features) them.
    ///
    /// # Errors
    /// If the labels or the metrics do not suit the run, or the shard has missed its start.
    pub fn answer(
        &mut self,
        request: &Request,
        features: Option<&Features<'_>>,
        reply: &mut Reply,
    ) -> Result<(), TrainError> {
        if self.part().answers.rows == 0 {
            return Ok(());
        }
        for order in &request.0 {
            let answer = self.obey(order, features, reply)?;
            reply.answer.merge(answer)?;
        }
        Ok(())
    }

    /// Shows `pager` every buffer that grows with the rows, and what `request` does with it. Call it
    /// before and after [`Shard::answer`] to keep the shard on disk in between.
    pub fn page(&mut self, request: Option<&Request>, pager: &mut impl Pager) {
        let orders = request.map_or(&[][..], |request| &request.0);
        Needs::of(orders, self.part().scope).page(self.phase.as_mut().expect("it has one"), pager);
    }

    fn part(&self) -> &Arc<Part> {
        match self.phase.as_ref().expect("it has one") {
            Phase::Idle(part) => part,
            Phase::Running(run) => &run.0.part,
        }
    }

    fn obey(
        &mut self,
        order: &Order,
        features: Option<&Features<'_>>,
        reply: &mut Reply,
    ) -> Result<Answer, TrainError> {
        let part = Arc::clone(self.part());
        let features = || {
            let own = features.filter(|features| features.rows() == part.answers.rows);
            own.ok_or_else(|| {
                TrainError::Mismatch("a shard needs its features again to resume".into())
            })
        };
        match (order, &mut self.phase) {
            (Order::Describe, _) if part.scope == Scope::Training => {
                return Ok(Answer::Shape(Shape::of(&part.answers)));
            }
            (Order::Describe, _) => {}
            (Order::Start { params, outputs }, phase) => {
                let loss = params.loss(*outputs);
                part.answers.check_for(&*loss, part.answers.labels_per_row, *outputs)?;
                *phase = None;
                let state = RowState::new(Arc::clone(&part), loss, *outputs);
                *phase = Some(Phase::Running(Box::new((state, Bench::default()))));
            }
            (_, None | Some(Phase::Idle(_))) => return Err(TrainError::Lost),
            (Order::Change(change), Some(Phase::Running(run))) => run.0.change(change)?,
            (Order::Question(question), Some(Phase::Running(run))) => {
                return run.0.answer(question);
            }
            (Order::Resume(model), Some(Phase::Running(run))) => {
                run.0.resume(model, features()?)?
            }
            (Order::Replay { rows, .. }, _) if *rows != part.scope => {}
            (Order::Replay { model, rounds, metrics, .. }, Some(Phase::Running(run))) => {
                return run.0.replay(model, features()?, rounds.clone(), metrics);
            }
            (Order::Grow(output, step), Some(Phase::Running(run))) => {
                return grow(run, *output, step, reply);
            }
        }
        Ok(Answer::Nothing)
    }
}

fn grow(
    (state, bench): &mut (RowState, Bench),
    output: usize,
    step: &Step,
    reply: &mut Reply,
) -> Result<Answer, TrainError> {
    if matches!(step, Step::Derive) && output == 0 {
        state.begin_round();
    }
    let waiting = state.outputs().nth(output).ok_or_else(unfit)?;
    if matches!(step, Step::Derive) {
        return Ok(Answer::MaxAbs(vec![waiting.derive(bench)]));
    }
    let trains = waiting.part.scope == Scope::Training;
    let mut rows = waiting.on(bench);
    let floats = |sums: &[u8]| Answer::Floats(bytemuck::cast_slice(sums).to_vec());
    match step {
        Step::Derive => {}
        Step::KeepStart => rows.keep_start(),
        Step::Sizes(coarse) => return Ok(Answer::Integers(rows.sizes(*coarse).0)),
        Step::Sample(sampler, draws) => {
            return Ok(Answer::MaxAbs(vec![rows.sample(*sampler, *draws)]));
        }
        Step::Begin(coarse, features) => {
            return Ok(Answer::RoundingStats(rows.shard().begin(*coarse, features.as_deref())?));
        }
        Step::Refine(fine) => return Ok(floats(bytemuck::bytes_of(&rows.shard().refine(*fine)?))),
        Step::Split(routes) => drop(rows.shard().partition(routes)?),
        Step::Histograms { .. } if !trains => {}
        Step::Histograms { nodes, cell_type, .. } => {
            if matches!(reply.answer, Answer::Nothing) {
                reply.answer = Answer::Histograms(Default::default());
            }
            let Answer::Histograms(summed) = &mut reply.answer else { return Err(unfit()) };
            summed.add(&rows.shard().histograms(nodes, *cell_type)?, &reply.scratch)?;
        }
        Step::Settle { routes, nodes, fine } => {
            return Ok(floats(bytemuck::cast_slice(
                &rows.shard().sum_leaves(routes, *nodes, *fine)?,
            )));
        }
        Step::LeafDigits { landings, coarse, digits } => {
            return Ok(Answer::Integers(rows.leaf_residuals(landings, *coarse).count(digits)));
        }
        Step::AddTree(values) => rows.add_tree(values),
    }
    Ok(Answer::Nothing)
}
