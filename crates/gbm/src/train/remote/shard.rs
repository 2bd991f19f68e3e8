//! The rows' end of the protocol.

use std::sync::Arc;

use exact::simd_level;
use ghist::{BinIndex, Cuts, Features, Layout, Pager};
use hist_kernels::{Counted, Narrow, NarrowCounted, Scratch, Sums, Wide, merge};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tree::{Histograms, NodeId, Shard as _};

use super::needs::Needs;
use super::order::{Order, Step};
use super::{Reply, Request};
use crate::train::dataset::{Part, Shape};
use crate::train::error::ensure;
use crate::train::output::{Bench, OutputRows};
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
        return Ok(Answer::Peaks(vec![waiting.derive(bench)]));
    }
    let (layout, trains) = (waiting.index.layout(), waiting.part.scope == Scope::Training);
    let mut rows = waiting.on(bench);
    let floats = |sums: &[u8]| Answer::Floats(bytemuck::cast_slice(sums).to_vec());
    match step {
        Step::Derive => {}
        Step::KeepStart => rows.keep_start(),
        Step::Sizes(coarse) => return Ok(Answer::Integers(rows.sizes(*coarse).0)),
        Step::Sample(sampler, draws) => {
            return Ok(Answer::Peaks(vec![rows.sample(*sampler, *draws)]));
        }
        Step::Begin(coarse, features) => {
            return Ok(Answer::Census(rows.shard().begin(*coarse, features.as_deref())));
        }
        Step::Refine(fine) => return Ok(floats(bytemuck::bytes_of(&rows.shard().refine(*fine)))),
        Step::Split(routes) => drop(rows.shard().split(routes)),
        Step::Histograms { .. } if !trains => {}
        Step::Histograms { nodes, narrow, counted, .. } => match (narrow, counted) {
            (true, false) => add_histograms::<Narrow>(rows, layout, nodes, reply)?,
            (true, true) => add_histograms::<NarrowCounted>(rows, layout, nodes, reply)?,
            (false, false) => add_histograms::<Wide>(rows, layout, nodes, reply)?,
            (false, true) => add_histograms::<Counted>(rows, layout, nodes, reply)?,
        },
        Step::Settle { routes, nodes, fine } => {
            return Ok(floats(bytemuck::cast_slice(&rows.shard().settle(routes, *nodes, *fine))));
        }
        Step::LeafDigits { landings, coarse, digits } => {
            return Ok(Answer::Integers(rows.leaf_residuals(landings, *coarse).count(digits)));
        }
        Step::AddTree(values) => rows.add_tree(values),
    }
    Ok(Answer::Nothing)
}

/// Adds each slab to the reply while it is in cache. A reply of its own would be far larger.
fn add_histograms<S: Sums>(
    mut rows: OutputRows<'_>,
    layout: &Layout,
    nodes: &[NodeId],
    Reply { answer, scratch }: &mut Reply,
) -> Result<(), TrainError> {
    let len = nodes.len() * layout.cells();
    if matches!(answer, Answer::Nothing) {
        let words = len * size_of::<S>() / size_of::<u64>();
        *answer = if S::NARROW {
            Answer::Integers(vec![0; words])
        } else {
            Answer::Floats(vec![0.0; words])
        };
    }
    let mut rest: &mut [S] = match answer {
        Answer::Integers(words) if S::NARROW => bytemuck::cast_slice_mut(words),
        Answer::Floats(words) if !S::NARROW => bytemuck::cast_slice_mut(words),
        _ => return Err(unfit()),
    };
    let mut tasks = Vec::new();
    for position in 0..nodes.len() {
        for (slab, of) in layout.slabs().iter().enumerate() {
            tasks.push((position, slab, rest.split_off_mut(..of.cells.len()).ok_or_else(unfit)?));
        }
    }
    let (mut shard, scratch): (_, &Scratch) = (rows.shard(), scratch);
    let source = shard.histograms::<S>(nodes);
    tasks.into_par_iter().for_each(|(position, slab, totals)| {
        scratch.with(totals.len(), |cells| {
            source.fill(position, slab, scratch, cells);
            merge(simd_level(), totals, cells);
        });
    });
    Ok(())
}
