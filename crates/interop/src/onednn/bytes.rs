//! The file: little-endian, without alignment, mark or version.

use super::{Ensemble, MAX_EDGES, MAX_FEATURES, Node, Tree};
use crate::import::{ImportProblem, at_most, ensure};

const LEAF: u8 = 0xFF;
const CUT_OFF: &str = "it ends too early";

/// The bytes that are still to be read.
struct ByteReader<'a>(&'a [u8]);

impl<'a> ByteReader<'a> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N], ImportProblem> {
        let (first, rest) =
            self.0.split_first_chunk().ok_or_else(|| ImportProblem::invalid(CUT_OFF))?;
        self.0 = rest;
        Ok(*first)
    }

    fn float(&mut self) -> Result<f32, ImportProblem> {
        self.take().map(f32::from_le_bytes)
    }

    /// A number of items, each of which takes at least one of the bytes that remain.
    fn count(&mut self) -> Result<usize, ImportProblem> {
        let count = u64::from_le_bytes(self.take()?);
        ensure(count <= self.0.len() as u64, CUT_OFF)?;
        Ok(count as usize)
    }

    fn block(&mut self) -> Result<&'a [u8], ImportProblem> {
        let length = self.count()?;
        let (block, rest) = self.0.split_at(length);
        self.0 = rest;
        Ok(block)
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Ensemble, ImportProblem> {
    let mut input = ByteReader(bytes);
    let learning_rate = input.float()?;
    let features = at_most(MAX_FEATURES, input.count()?, "features")?;
    ensure(features > 0, "it has no features")?;
    let edges = (0..features).map(|_| read_edges(&mut input)).collect::<Result<_, _>>()?;
    let base = input.float()?;
    ensure(learning_rate.is_finite() && base.is_finite(), "its rate or base is not finite")?;
    let trees = (0..input.count()?)
        .map(|tree| read_tree(&mut input, features).map_err(|fault| fault.in_tree(tree)))
        .collect::<Result<_, _>>()?;
    let only_padding = input.0.len() < 8 && input.0.iter().all(|&byte| byte == 0);
    ensure(only_padding, format_args!("{} bytes follow the last tree", input.0.len()))?;
    Ok(Ensemble { learning_rate, edges, base, trees })
}

fn read_edges(input: &mut ByteReader<'_>) -> Result<Vec<f32>, ImportProblem> {
    let count = at_most(MAX_EDGES, input.count()?, "edges for one feature")?;
    let edges: Vec<f32> = (0..count).map(|_| input.float()).collect::<Result<_, _>>()?;
    let ascend = edges.is_sorted() && !edges.iter().any(|edge| edge.is_nan());
    ensure(ascend, "a feature's edges do not ascend")?;
    Ok(edges)
}

/// The stored depth is not checked: oneDNN's own trees are a level deeper.
fn read_tree(input: &mut ByteReader<'_>, features: usize) -> Result<Tree, ImportProblem> {
    let mut settings = [0; 4];
    for setting in &mut settings {
        *setting = i32::from_le_bytes(input.take()?);
    }
    let block = input.block()?;
    let (mut rest, mut nodes) = (ByteReader(block), Vec::new());
    // Splits whose right child is still to come, each with the offset that it claims for it.
    let mut open = Vec::new();
    loop {
        let [feature] = rest.take()?;
        if feature != LEAF {
            let known = usize::from(feature) < features;
            ensure(known, format_args!("it splits on feature {feature} of {features}"))?;
            let [bucket] = rest.take()?;
            open.push((nodes.len(), u16::from_le_bytes(rest.take()?)));
            nodes.push(Node::Split { feature, bucket, right: 0 });
            continue;
        }
        let value = rest.float()?;
        ensure(value.is_finite(), "a leaf is not finite")?;
        nodes.push(Node::Leaf(value));
        let Some((parent, claimed)) = open.pop() else { break };
        let (offset, next) = (block.len() - rest.0.len(), nodes.len() as u32);
        ensure(
            usize::from(claimed) == offset,
            format_args!("a right child is said to be at byte {claimed}, but is at {offset}"),
        )?;
        if let Node::Split { right, .. } = &mut nodes[parent] {
            *right = next;
        }
    }
    ensure(rest.0.is_empty(), "bytes follow its last leaf")?;
    Ok(Tree { settings, nodes })
}

/// The byte at which each node starts, and then the length of all.
pub(super) fn offsets(nodes: &[Node]) -> Vec<usize> {
    let ends = nodes.iter().scan(0, |end, node| {
        *end += if matches!(node, Node::Leaf(_)) { 5 } else { 4 };
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

pub(super) fn write(ensemble: &Ensemble) -> Vec<u8> {
    let count = |count: usize| (count as u64).to_le_bytes();
    let mut out = Vec::from(ensemble.learning_rate.to_le_bytes());
    out.extend(count(ensemble.edges.len()));
    for edges in &ensemble.edges {
        out.extend(count(edges.len()));
        out.extend(edges.iter().flat_map(|edge| edge.to_le_bytes()));
    }
    out.extend(ensemble.base.to_le_bytes());
    out.extend(count(ensemble.trees.len()));
    for Tree { settings, nodes } in &ensemble.trees {
        let offsets = offsets(nodes);
        out.extend(settings.iter().flat_map(|setting| setting.to_le_bytes()));
        out.extend(count(offsets[nodes.len()]));
        for node in nodes {
            match *node {
                Node::Leaf(value) => out.extend([LEAF].into_iter().chain(value.to_le_bytes())),
                Node::Split { feature, bucket, right } => {
                    out.extend([feature, bucket]);
                    out.extend((offsets[right as usize] as u16).to_le_bytes());
                }
            }
        }
    }
    out
}
