//! Trees as programs for the [sweep](super::sweep).
//!
//! A program covers a tree's *prefix*: the splits nearest the root, up to 255 of them, that bytes can
//! decide. It yields the *exit* by which each row leaves the prefix. In most trees that is its leaf.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::bins::{Binner, MISSING, SPARE, UNKNOWN, fits_a_byte};
use crate::{Model, Node, Rule, Side, Tree};

/// An exit's number is a byte.
pub(super) const MAX_EXITS: usize = 256;

/// One instruction of a stack machine whose values hold an exit for every row. Children come before
/// their parent. A split sends a row left when its byte in `column` is below `limit`.
#[derive(Clone, Copy)]
pub(super) struct Op {
    pub(super) column: u32,
    pub(super) limit: i8,
    pub(super) exit: u8,
    pub(super) opcode: Opcode,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opcode {
    /// Pushes the choice between `exit - 1` and `exit`.
    Fork,
    /// A fork that is followed by another and their join. It does all three, without the stack between.
    TwoForks,
    /// Chooses between `exit` and the top of the stack.
    ExitLeft,
    /// Chooses between the top of the stack and `exit`.
    ExitRight,
    /// Replaces the top two values by the choice between them.
    Join,
    /// Looks the codes in `column` up in the tree's set number `exit`, and writes to the spare
    /// column: -1 for left and 0 for right.
    LookUp,
}

/// Where one tree's parts lie in a [`Compiled`].
pub(super) struct Program {
    pub(super) ops: Range<usize>,
    pub(super) first_set: usize,
    pub(super) first_exit: usize,
    /// Whether every exit is a leaf of one constant.
    pub(super) complete: bool,
    /// The steps that the prefix saves a walk, about.
    pub(super) steps_saved: usize,
}

/// All of a model's trees as programs.
pub(super) struct Compiled {
    pub(super) binner: Binner,
    pub(super) programs: Vec<Program>,
    pub(super) ops: Vec<Op>,
    /// One bit for each code that goes right.
    pub(super) sets: Vec<[i8; 32]>,
    /// The node at each exit. It is padded, so that any byte can index any tree's part.
    pub(super) exit_nodes: Vec<u32>,
    /// The value of that node, padded likewise.
    pub(super) exit_values: Vec<f64>,
    /// The most values that any program has on its stack.
    pub(super) stack: usize,
}

impl Compiled {
    /// The model's programs, which it keeps once a call has needed them.
    pub(super) fn of(model: &Model) -> &Self {
        let kept: &dyn Any = &**model.cache.compiled.get_or_init(|| Arc::new(Self::new(model)));
        kept.downcast_ref().expect("nothing else fills the cache")
    }

    fn new(model: &Model) -> Self {
        let prefixes: Vec<_> = model.trees().iter().map(|tree| prefix(model, tree)).collect();
        let thresholds = prefixes.iter().flatten().filter_map(|node| match node {
            Some(PrefixSplit { feature, rule: Rule::Numeric { threshold, .. }, .. }) => {
                Some((*feature, *threshold))
            }
            _ => None,
        });
        let mut compiled = Self {
            binner: Binner::new(thresholds),
            programs: Vec::new(),
            ops: Vec::new(),
            sets: Vec::new(),
            exit_nodes: Vec::new(),
            exit_values: Vec::new(),
            stack: 0,
        };
        model.trees().iter().zip(&prefixes).for_each(|(tree, prefix)| compiled.push(tree, prefix));
        compiled.exit_nodes.extend([0; MAX_EXITS]);
        compiled.exit_values.extend([0.0; MAX_EXITS]);
        compiled
    }

    fn push(&mut self, tree: &Tree, prefix: &[Option<PrefixSplit>]) {
        let mut program = Program {
            ops: self.ops.len()..self.ops.len(),
            first_set: self.sets.len(),
            first_exit: self.exit_nodes.len(),
            complete: false,
            steps_saved: 0,
        };
        self.emit(&program, prefix, 0);
        let exits = &self.exit_nodes[program.first_exit..];
        self.exit_values.extend(exits.iter().map(|&node| tree.values[node as usize]));
        let whole = exits.len() == tree.leaves();
        program.ops.end = self.ops.len();
        program.complete = whole && tree.outputs().len() == 1 && tree.linear.is_empty();
        program.steps_saved = if whole { tree.depth() } else { exits.len().ilog2() as usize };
        let mut height = 0;
        for op in &self.ops[program.ops.clone()] {
            height += usize::from(matches!(op.opcode, Opcode::Fork | Opcode::TwoForks));
            height -= usize::from(op.opcode == Opcode::Join);
            self.stack = self.stack.max(height);
        }
        self.programs.push(program);
    }

    /// Appends the instructions for a subtree. If its root is an exit, returns that exit's number.
    fn emit(&mut self, program: &Program, prefix: &[Option<PrefixSplit>], node: u32) -> Option<u8> {
        let Some(Some(split)) = prefix.get(node as usize) else {
            self.exit_nodes.push(node);
            return Some((self.exit_nodes.len() - 1 - program.first_exit) as u8);
        };
        let first = self.ops.len();
        let left = self.emit(program, prefix, split.left);
        let (opcode, exit) = match (left, self.emit(program, prefix, split.left + 1)) {
            (Some(_), Some(right)) => (Opcode::Fork, right),
            (Some(left), None) => (Opcode::ExitLeft, left),
            (None, Some(right)) => (Opcode::ExitRight, right),
            (None, None) => (Opcode::Join, 0),
        };
        let (column, limit) = match split.rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                self.binner.numeric(split.feature, threshold, missing, zero_is_missing)
            }
            Rule::Categorical { ref codes, missing, unknown } => {
                let column = self.binner.categorical(split.feature);
                let set = (self.sets.len() - program.first_set) as u8;
                self.sets.push(going_right(codes, missing, unknown));
                self.ops.push(Op { column, limit: 0, exit: set, opcode: Opcode::LookUp });
                (SPARE, 0)
            }
        };
        if let [left @ Op { opcode: Opcode::Fork, .. }, Op { opcode: Opcode::Fork, .. }] =
            &mut self.ops[first..]
        {
            left.opcode = Opcode::TwoForks;
        }
        self.ops.push(Op { column, limit, exit, opcode });
        None
    }
}

struct PrefixSplit {
    feature: u32,
    rule: Rule,
    left: u32,
}

/// For each of a tree's first nodes, its split if that belongs to the prefix.
fn prefix(model: &Model, tree: &Tree) -> Vec<Option<PrefixSplit>> {
    let (mut prefix, mut exits) = (Vec::new(), 1);
    let mut reached = vec![false; tree.nodes().len()];
    reached[0] = true;
    for (at, node) in tree.nodes().enumerate() {
        if exits == MAX_EXITS {
            break;
        }
        let Node::Split { feature, rule, left, .. } = node else { continue };
        if reached[at] && (matches!(rule, Rule::Numeric { .. }) || fits_a_byte(model, feature)) {
            reached[left as usize..][..2].fill(true);
            exits += 1;
            prefix.resize_with(at, || None);
            prefix.push(Some(PrefixSplit { feature, rule, left }));
        }
    }
    prefix
}

fn going_right(left: &[u32], missing: Side, unknown: Side) -> [i8; 32] {
    let mut set = [!0; 32];
    let others = [(MISSING, missing), (UNKNOWN, unknown)].into_iter();
    let others = others.filter(|&(_, side)| side == Side::Left).map(|(code, _)| code.into());
    for code in left.iter().copied().chain(others) {
        set[code as usize / 8] &= !(1 << (code % 8));
    }
    set
}
