//! Which of a shard's buffers a request touches, so that one on disk brings in no others.

use std::sync::Arc;

use ghist::Access::{Read, Replace, Unused, Update};
use ghist::{Access, Pager};

use super::order::{Order, Step};
use super::shard::Phase;
use crate::train::dataset::Part;
use crate::train::output::Bench;
use crate::train::protocol::{Change, Question, Scope};
use crate::train::rows::RowState;

#[derive(Default)]
pub(super) struct Needs {
    /// All of the data set's own bins.
    part_bins: bool,
    /// Whether the run's own bins are made anew.
    encodes: bool,
    /// Of the bins that trees grow on: those by row, and the columns of some features.
    records: bool,
    columns: Vec<usize>,
    answers: Access,
    weights: Access,
    /// In order of use, each for one output or for all.
    margins: Vec<(Option<usize>, Access)>,
    slopes: Vec<(usize, Access)>,
    /// The output whose turn begins.
    derives: Option<usize>,
    start: Access,
    coarse: Access,
    fine: Access,
    partition: Access,
}

impl Needs {
    pub fn of(orders: &[Order], scope: Scope) -> Self {
        let mut needs = Self::default();
        for order in orders {
            match order {
                Order::Question(Question::Score { rows, .. })
                    if matches!(rows, Scope::Set(_)) != (scope != Scope::Training) => {}
                Order::Replay { rows, .. } if *rows != scope => {}
                Order::Grow(output, step) => needs.add_step(*output, step, scope),
                other => needs.add_order(other),
            }
        }
        needs
    }

    fn add_order(&mut self, order: &Order) {
        let changes = matches!(order, Order::Start { .. } | Order::Change(_) | Order::Resume(_));
        let access = if changes { Update } else { Read };
        self.answers = Read;
        self.weights = self.weights.then(access);
        self.margins.push((None, access));
        self.encodes |= matches!(order, Order::Change(Change::Encode(_)));
        self.part_bins |= self.encodes || matches!(order, Order::Question(Question::Tally(_)));
    }

    fn add_step(&mut self, output: usize, step: &Step, scope: Scope) {
        // Its margins, slopes and forest's start; the rounded values; and the rows' nodes.
        let [margins, slopes, start, coarse, fine, partition] = match step {
            Step::Derive => [Unused; 6],
            Step::KeepStart => [Read, Read, Replace, Unused, Unused, Unused],
            Step::Sizes(_) => [Unused, Read, Unused, Unused, Unused, Unused],
            Step::Sample(..) => [Unused, Update, Read, Unused, Unused, Unused],
            Step::Begin(..) => [Unused, Read, Unused, Replace, Unused, Replace],
            Step::Refine(_) => [Unused, Read, Unused, Unused, Replace, Unused],
            Step::Split(_) => [Unused, Unused, Unused, Unused, Unused, Update],
            Step::Histograms { .. } if scope != Scope::Training => [Unused; 6],
            Step::Histograms { refined: false, .. } => [Unused, Unused, Unused, Read, Unused, Read],
            Step::Histograms { refined: true, .. } => [Unused, Unused, Unused, Unused, Read, Read],
            Step::Settle { .. } => [Unused, Read, Unused, Unused, Unused, Update],
            Step::LeafDigits { .. } => [Read, Read, Read, Unused, Unused, Read],
            Step::AddTree(_) => [Update, Unused, Unused, Unused, Unused, Read],
        };
        self.margins.push((Some(output), margins));
        self.slopes.push((output, slopes));
        (self.start, self.partition) = (self.start.then(start), self.partition.then(partition));
        (self.coarse, self.fine) = (self.coarse.then(coarse), self.fine.then(fine));
        match step {
            Step::Derive => {
                (self.derives, self.answers, self.weights) =
                    (Some(output), Read, self.weights.then(Read));
                self.margins.push(((output > 0).then_some(output), Read));
            }
            Step::LeafDigits { .. } => self.answers = Read,
            Step::Histograms { .. } => self.records = scope == Scope::Training,
            Step::Split(routes) | Step::Settle { routes, .. } => {
                self.columns.extend(routes.iter().map(|route| route.rule.feature));
            }
            _ => {}
        }
    }

    /// Buffers that only some runs have are visited even when they are absent, or else last, so that
    /// each keeps its place in the order.
    pub fn page(&self, phase: &mut Phase, pager: &mut impl Pager) {
        let (state, bench) = match phase {
            Phase::Idle(part) => return self.page_part(part, true, pager),
            Phase::Running(run) => (&mut run.0, &mut run.1),
        };
        self.page_part(&mut state.part, state.encoded.is_none(), pager);
        page_optional(state.weights.as_mut(), self.weights, pager);
        self.page_outputs(state, bench, pager);
        for i in 0..3 {
            page_optional(bench.start.as_mut().map(|all| &mut all[i]), self.start, pager);
        }
        bench.work.page(
            tree::WorkspaceAccess {
                coarse: self.coarse,
                fine: self.fine,
                partition: self.partition,
            },
            pager,
        );
        match &mut state.encoded {
            Some((_, index)) if self.encodes => index.page(false, |_| false, &mut Replacing(pager)),
            Some((_, index)) => index.page(self.records, |f| self.columns.contains(&f), pager),
            None => {}
        }
    }

    fn page_part(&self, part: &mut Arc<Part>, grows: bool, pager: &mut impl Pager) {
        let Part { index, answers, .. } = Arc::get_mut(part).expect("a shard shares nothing");
        let wanted = |feature| self.part_bins || (grows && self.columns.contains(&feature));
        index.page(self.part_bins || (grows && self.records), wanted, pager);
        pager.page(Arc::make_mut(&mut answers.labels), self.answers);
        pager.page(&mut answers.offsets, self.answers);
        page_optional(answers.weights.as_mut(), self.answers, pager);
        page_optional(answers.groups.as_mut(), self.answers, pager);
    }

    fn page_outputs(&self, state: &mut RowState, bench: &mut Bench, pager: &mut impl Pager) {
        for (output, margins) in state.margins.iter_mut().enumerate() {
            let uses = self.margins.iter().filter(|(of, _)| of.is_none_or(|of| of == output));
            pager.page(margins, uses.fold(Unused, |all, &(_, next)| all.then(next)));
        }
        let slopes = |output: Option<usize>| {
            let uses =
                self.slopes.iter().filter(|(of, _)| output.is_none_or(|output| *of == output));
            uses.fold(Unused, |all, &(_, next)| all.then(next))
        };
        // A turn begins with the last order of a request, so nothing reads the old slopes after that.
        let by_output = state.loss.by_output().is_some();
        for (output, pair) in state.gradients.pairs.iter_mut().enumerate() {
            let access = match self.derives {
                Some(0) => Replace,
                Some(_) if by_output => Read,
                _ if by_output => Unused,
                _ => slopes(Some(output)),
            };
            pair.iter_mut().for_each(|values| pager.page(values, access));
        }
        let access = match self.derives {
            _ if !by_output => Unused,
            Some(_) => Replace,
            None => slopes(None),
        };
        bench.spare.iter_mut().for_each(|values| pager.page(values, access));
    }
}

/// Says of every buffer that it is replaced.
struct Replacing<'a, P>(&'a mut P);

impl<P: Pager> Pager for Replacing<'_, P> {
    fn page<T: bytemuck::Pod + Send>(&mut self, buffer: &mut Vec<T>, _: Access) {
        self.0.page(buffer, Replace);
    }
}

fn page_optional<T: bytemuck::Pod + Send>(
    buffer: Option<&mut Vec<T>>,
    access: Access,
    pager: &mut impl Pager,
) {
    match buffer {
        Some(buffer) => pager.page(buffer, access),
        None => pager.page(&mut Vec::<T>::new(), Unused),
    }
}
