//! A model's trees in the form that the sweep runs.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::bins::{Binner, NONE};
use super::conditions::Conditions;
use super::leaves::{Leaves, Values};
use super::program::{Crown, MAX_NUMBERS, Program, Steps};
use super::rows::RowSet;
use super::sides::Sides;
use crate::Model;

// Estimates of cost in processor cycles, from counts of instructions. They only choose the engine.
/// One row's step down a tree.
const STEP_COST: usize = 4;
/// Binning one value.
const BIN_COST: usize = 4;
/// Filling one of the binner's sets, apart from that.
const SET_COST: usize = 4;
/// Compiling one leaf.
const COMPILE_COST: usize = 64;

pub(super) struct CompiledTree {
    /// The sides that no other split has. All trees use the same slots for them.
    pub(super) sides: Sides,
    pub(super) program: Program,
    pub(super) exits: Exits,
    /// The steps that it saves a walk, about.
    steps_saved: usize,
}

/// What a program's numbers stand for.
pub(super) enum Exits {
    /// Leaves that add one constant each to this output.
    Leaves { leaves: Leaves, output: usize },
    /// These vector leaves.
    Vectors(Vec<u32>),
    /// The nodes from which a walk goes on.
    Nodes(Vec<u32>),
}

pub(in crate::score) struct Compiled {
    pub(super) binner: Binner,
    /// The sides that several splits share.
    pub(super) sides: Sides,
    pub(super) trees: Vec<CompiledTree>,
    pub(super) steps: Steps,
    pub(super) values: Values,
    /// The number of sets that a thread needs.
    pub(super) slots: usize,
    /// Sets that earlier calls used. Fresh pages for them would take longer than a block does.
    pub(super) spare: Mutex<Vec<Vec<RowSet>>>,
}

impl Compiled {
    /// The model's compiled form, which it keeps once a call has needed it.
    pub(in crate::score) fn of(model: &Model) -> &Self {
        let kept: &dyn Any = &**model.cache.compiled.get_or_init(|| Arc::new(Self::new(model)));
        kept.downcast_ref().expect("nothing else fills the cache")
    }

    /// The compiled form, once walking would have taken about as long as compiling does, these `steps`
    /// and those of earlier calls together. So a few rows never wait for a large model.
    pub(in crate::score) fn once_it_pays(model: &Model, steps: usize) -> Option<&Self> {
        if model.cache.compiled.get().is_none() {
            let walked = model.cache.steps.fetch_add(steps, Relaxed).saturating_add(steps);
            let leaves: usize = model.trees().iter().map(|it| it.leaves().min(MAX_NUMBERS)).sum();
            if walked < leaves * (COMPILE_COST / STEP_COST) {
                return None;
            }
        }
        Some(Self::of(model))
    }

    /// Whether sweeping these trees beats walking them, for blocks of this size.
    pub(in crate::score) fn pays(&self, trees: Range<usize>, rows: usize, features: usize) -> bool {
        let trees = &self.trees[trees];
        let steps: usize = trees.iter().map(|tree| tree.steps_saved).sum();
        let loads: usize = trees.iter().map(|tree| tree.sides.loads() + tree.program.loads()).sum();
        let per_block = self.binner.end as usize * SET_COST + self.sides.loads() + loads;
        per_block + rows * features * BIN_COST < rows * steps * STEP_COST
    }

    fn new(model: &Model) -> Self {
        let crowns: Vec<_> = model.trees().iter().map(Crown::new).collect();
        let mut conditions = Conditions::default();
        let note = |crown: &Crown<'_>| crown.conditions().map(|it| conditions.note(it)).collect();
        let numbers: Vec<Vec<u32>> = crowns.iter().map(note).collect();
        let (all, is_shared) = (&conditions.all, &conditions.is_shared);

        let binner = Binner::new(model, all);
        let with_terms = |number: usize| (number, binner.terms(&all[number]));
        let shared = (0..all.len()).filter(|&number| is_shared[number]).map(with_terms);
        let mut slots = vec![NONE; all.len()];
        let sides = Sides::new(shared, binner.end as usize, &mut slots);
        let first_own = sides.end().unwrap_or(binner.end as usize);

        let (mut steps, mut values) = (Steps::default(), Values::default());
        let mut trees = Vec::with_capacity(crowns.len());
        for ((tree, crown), numbers) in model.trees().iter().zip(crowns).zip(numbers) {
            let numbers = numbers.iter().map(|&number| number as usize);
            let own = numbers.clone().filter(|&number| !is_shared[number]).map(with_terms);
            let sides = Sides::new(own, first_own, &mut slots);
            let left_sides: Vec<_> = numbers.map(|number| slots[number]).collect();
            let (program, nodes) = steps.push(&crown, &left_sides);
            let is_whole = crown.exits() == tree.leaves();
            let exits = if is_whole && tree.outputs().len() == 1 && tree.linear.is_empty() {
                let leaves = values.push(nodes.iter().map(|&node| tree.values[node as usize]));
                Exits::Leaves { leaves, output: tree.outputs().start }
            } else if is_whole && tree.outputs().len() > 1 {
                Exits::Vectors(nodes)
            } else {
                Exits::Nodes(nodes)
            };
            let steps_saved = if is_whole { tree.depth() } else { crown.exits().ilog2() as usize };
            trees.push(CompiledTree { sides, program, exits, steps_saved });
        }
        let slots = trees.iter().filter_map(|tree| tree.sides.end()).max().unwrap_or(first_own);
        Self {
            binner,
            sides,
            trees,
            steps,
            values: values.finish(),
            slots,
            spare: Mutex::default(),
        }
    }
}
