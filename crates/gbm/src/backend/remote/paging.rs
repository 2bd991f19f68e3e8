//! Which of a shard's buffers a request touches, so that one on disk brings in no others.
//!
//! Only the busiest instructions are spelled out. Any other gets all that it could touch, so a new one is
//! right without a line here.

use std::sync::Arc;

use ghist::Access::{Read, Replace, Unused, Update};
use ghist::{Access, Pager};
use tree::WorkspaceAccess;

use super::message::{Instruction, TreeRequest};
use super::{Request, Shard};
use crate::backend::memory::{OutputBuffers, ShardState};
use crate::backend::{Change, Question, Step};
use crate::data::ShardData;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Buffer {
    Meta,
    /// The data set's own bins, whole.
    DataBins,
    /// The run's own bins, whole.
    EncodedBins,
    /// Of the bins that trees grow on: those by row, and a feature's column.
    Records,
    Column(usize),
    Weights,
    AllMargins,
    Margins(usize),
    /// All outputs' gradients, or what they share. Then one output's, and the room that it is derived in.
    AllGradients,
    Gradients(usize),
    Spare,
    ForestStart,
    Coarse,
    Fine,
    Partition,
}

use Buffer::*;

/// What a request does, in order.
struct Accesses(Vec<(Buffer, Access)>);

impl Accesses {
    fn of(request: Option<&Request>, data: &ShardData) -> Self {
        let instructions = request.iter().flat_map(|request| &request.instructions);
        Self(instructions.flat_map(|instruction| of_instruction(instruction, data)).collect())
    }

    /// The access to a buffer that goes by any of these names.
    fn to(&self, names: &[Buffer]) -> Access {
        self.to_any(|buffer| names.contains(buffer))
    }

    fn to_any(&self, is_meant: impl Fn(&Buffer) -> bool) -> Access {
        let uses = self.0.iter().filter(|(buffer, _)| is_meant(buffer));
        uses.fold(Unused, |all, &(_, next)| all.then(next))
    }

    fn uses(&self, buffer: Buffer) -> bool {
        self.to(&[buffer]) != Unused
    }
}

fn of_instruction(instruction: &Instruction, data: &ShardData) -> Vec<(Buffer, Access)> {
    let state = |access| vec![(Meta, Read), (Weights, access), (AllMargins, access)];
    match instruction {
        Instruction::Data(question) if question.needs_bins() => {
            vec![(Meta, Read), (DataBins, Read)]
        }
        Instruction::Data(_) => vec![(Meta, Read)],
        Instruction::Question(question) if !data.holds(question.scope()) => Vec::new(),
        Instruction::Question(Question::Score(_) | Question::Replay { .. }) => state(Read),
        Instruction::Question(Question::GradientSums | Question::RiskSets) => state(Read),
        Instruction::Question(_) => [state(Read), vec![(DataBins, Read)]].concat(),
        Instruction::Change(Change::Supply(_)) => Vec::new(),
        Instruction::Change(Change::Encode(_)) => {
            [state(Read), vec![(DataBins, Read), (EncodedBins, Replace)]].concat()
        }
        Instruction::Change(Change::HoldOut(fold)) if fold.needs_bins() => {
            [state(Update), vec![(DataBins, Read)]].concat()
        }
        Instruction::Resume(_) => [state(Update), vec![(DataBins, Read)]].concat(),
        Instruction::Start { .. } | Instruction::Change(_) => state(Update),
        Instruction::Step(output, step) => of_step(*output, step),
        Instruction::Tree(_, TreeRequest::Histograms { .. }) if data.set.is_some() => Vec::new(),
        Instruction::Tree(output, request) => of_tree(*output, request),
    }
}

fn of_step(output: usize, step: &Step) -> Vec<(Buffer, Access)> {
    let (margins, gradients) = (Margins(output), Gradients(output));
    let labels = vec![(Meta, Read), (Weights, Read)];
    let own = match step {
        Step::Gradients | Step::Project { .. } => {
            let mut own = vec![(margins, Read), (Spare, Replace), (ForestStart, Replace)];
            if output == 0 {
                own.extend([(AllMargins, Read), (AllGradients, Replace)]);
            }
            own
        }
        Step::CountSizes(_) => return vec![(gradients, Read)],
        Step::Sample(..) => return vec![(gradients, Update), (ForestStart, Read)],
        Step::AddTree(_) => return vec![(margins, Update), (Partition, Read)],
        Step::LeafResiduals { .. } => {
            [margins, gradients, ForestStart, Partition].map(|it| (it, Read)).into()
        }
        Step::SumOutputs { .. } | Step::OfOutput(..) => {
            [AllMargins, Spare, ForestStart, Partition].map(|it| (it, Read)).into()
        }
        _ => [margins, gradients, ForestStart, Partition].map(|it| (it, Update)).into(),
    };
    [labels, own].concat()
}

fn of_tree(output: usize, request: &TreeRequest) -> Vec<(Buffer, Access)> {
    let gradients = (Gradients(output), Read);
    let partition = |splits: &[tree::NodeSplit]| {
        let columns = splits.iter().map(|split| (Column(split.rule.feature), Read));
        columns.chain([(Partition, Update)]).collect()
    };
    match request {
        TreeRequest::Begin { .. } => vec![gradients, (Coarse, Replace), (Partition, Replace)],
        TreeRequest::Refine(_) => vec![gradients, (Fine, Replace)],
        TreeRequest::Histograms { refined, .. } => {
            vec![(Records, Read), (if *refined { Fine } else { Coarse }, Read), (Partition, Update)]
        }
        TreeRequest::Partition(splits) => partition(splits),
        TreeRequest::SumLeaves { splits, .. } => [partition(splits), vec![gradients]].concat(),
    }
}

/// Each method shows `pager` buffers that grow with the rows, always in the same order, and what
/// `request` does with them. Call them before and after [`Shard::answer`] to keep the shard on disk in
/// between.
impl Shard {
    /// Visits the buffers that all runs share.
    pub fn page_data(&mut self, request: Option<&Request>, pager: &mut impl Pager) {
        let accesses = Accesses::of(request, &self.data);
        let run = request.and_then(|request| self.runs.get(request.run)?.as_ref());
        let grows = run.is_none_or(|(state, _)| state.encoded.is_none());
        let is_used = |part| accesses.uses(DataBins) || (grows && accesses.uses(part));
        let ShardData { index, meta, .. } = &mut self.data;
        index.page(is_used(Records), |feature| is_used(Column(feature)), pager);

        let access = accesses.to(&[Meta]);
        pager.page(Arc::make_mut(&mut meta.labels), access);
        meta.offsets.iter_mut().for_each(|offsets| pager.page(offsets, access));
        meta.weights.iter_mut().for_each(|weights| pager.page(weights, access));
        meta.groups.iter_mut().for_each(|groups| pager.page(groups, access));
        meta.split_keys.iter_mut().for_each(|keys| pager.page(keys, access));
    }

    /// Visits the buffers of one run, if it has started. `request` must be [for it](Request::run).
    pub fn page_run(&mut self, run: usize, request: Option<&Request>, pager: &mut impl Pager) {
        let Some(Some((state, buffers))) = self.runs.get_mut(run) else { return };
        let accesses = Accesses::of(request, &self.data);
        pager.page(&mut state.weights, accesses.to(&[Weights]));
        pager.page(&mut state.held_out, accesses.to(&[Weights]));
        pager.page(&mut state.timeline.keys, accesses.to(&[Weights]));
        pager.page(&mut state.timeline.places, accesses.to(&[Weights]));
        for (output, margins) in state.margins.iter_mut().enumerate() {
            let turn = if state.has_vector_leaves { 0 } else { output };
            pager.page(margins, accesses.to(&[AllMargins, Margins(turn)]));
        }
        page_gradients(state, buffers, &accesses, pager);
        let access = accesses.to(&[ForestStart]);
        buffers.forest_start.iter_mut().for_each(|all| pager.page(all, access));
        let [coarse, fine, partition] = [Coarse, Fine, Partition].map(|it| accesses.to(&[it]));
        buffers.workspace.page(WorkspaceAccess { coarse, fine, partition }, pager);
        match &mut state.encoded {
            Some((_, index)) if accesses.uses(EncodedBins) => {
                index.page(false, |_| false, &mut Replacing(pager));
            }
            Some((_, index)) => {
                index.page(accesses.uses(Records), |f| accesses.uses(Column(f)), pager)
            }
            None => {}
        }
    }
}

fn page_gradients(
    state: &mut ShardState,
    buffers: &mut OutputBuffers,
    accesses: &Accesses,
    pager: &mut impl Pager,
) {
    let is_derived = state.loss.by_output().is_some() || state.has_vector_leaves;
    for (output, pair) in state.gradients.pairs.iter_mut().enumerate() {
        let access = match is_derived {
            true if accesses.uses(Spare) => accesses.to(&[AllGradients]).then(Read),
            true => Unused,
            false => accesses.to(&[AllGradients, Gradients(output)]),
        };
        pair.iter_mut().for_each(|values| pager.page(values, access));
    }
    let access = accesses.to_any(|buffer| is_derived && matches!(buffer, Spare | Gradients(_)));
    buffers.spare.iter_mut().for_each(|values| pager.page(values, access));
}

/// Says of every buffer that it is replaced.
struct Replacing<'a, P>(&'a mut P);

impl<P: Pager> Pager for Replacing<'_, P> {
    fn page<T: bytemuck::Pod + Send>(&mut self, buffer: &mut Vec<T>, _: Access) {
        self.0.page(buffer, Replace);
    }
}
