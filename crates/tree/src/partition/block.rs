//! The work on one block of rows: splitting a segment by its marks or its list, and listing marks.

use std::ops::Range;

use exact::{SimdLevel, vectorised_512};
use hist_kernels::{RowSet, Scratch};

use super::marks::{self, GROUP, NO_MARK};
use super::{ColumnSplit, Form, Segment, compress};
use crate::NodeId;

/// Marks are so many times more use for a last split, which leaves nothing to list or to note.
const LAST_SPLIT_GAIN: usize = 6;

/// One block's share of the buffers of a [`RowPartition`](super::RowPartition).
pub(crate) struct Block<'a> {
    pub(super) level: SimdLevel,
    pub(super) number: u32,
    pub first_row: usize,
    pub places: &'a mut [u32],
    pub(super) marks: &'a mut [u8],
    pub(super) kept: &'a [u64],
    pub(super) scratch: &'a Scratch,
}

pub(super) fn span(places: &Range<u32>) -> Range<usize> {
    places.start as usize..places.end as usize
}

impl Block<'_> {
    /// The one among a node's segments that lies in this block.
    pub(super) fn own(&self, segments: &[Segment]) -> Option<Segment> {
        let at = segments.binary_search_by_key(&self.number, |segment| segment.block).ok()?;
        Some(segments[at].clone())
    }

    /// About as many listed rows as take as long to split.
    pub(super) fn cost(&self, segment: &Segment) -> usize {
        match segment.form {
            Form::Listed => segment.len(),
            _ => segment.len().min(self.places.len() / marks::speed_up(self.level).max(1)),
        }
    }

    /// The children's segments. If they are marked, the smaller is listed too, as it is likely to be summed.
    pub(super) fn split(&mut self, split: &ColumnSplit<'_>, segment: Segment) -> [Segment; 2] {
        if self.splits_by_marks(split, &segment, 1) {
            return self.split_marks(split, &segment, true);
        }
        let (level, segment) = (self.level, self.list_all(split.node, segment));
        let [kept, dropped] = [&segment.kept, &segment.dropped].map(|places| {
            let lefts = self.with_flags(split, places, |rows, flags, spare| {
                compress::divide(level, rows, flags, spare)
            });
            places.start + lefts as u32
        });
        segment.cut(kept, dropped)
    }

    /// Lists the kept rows of a segment.
    pub(super) fn list_kept(&mut self, node: NodeId, segment: Segment) -> Segment {
        if segment.form != Form::Marked {
            return segment;
        }
        self.list_marked(node, &segment.kept, true);
        Segment { form: Form::Both, ..segment }
    }

    /// Writes each row's leaf over the lists, and adds the leaves' kept rows to `counts`. A node's entry
    /// in `last_splits` is applied on the way.
    pub fn note_leaves(
        &mut self,
        nodes: &[Vec<Segment>],
        last_splits: &[Option<ColumnSplit<'_>>],
        counts: &mut [usize],
    ) {
        let mut listed = Vec::new();
        for (node, segments) in (0..).map(NodeId).zip(nodes) {
            let Some(segment) = self.own(segments) else { continue };
            match &last_splits[node.index()] {
                Some(split) if self.splits_by_marks(split, &segment, LAST_SPLIT_GAIN) => {
                    let children = self.split_marks(split, &segment, false);
                    counts[split.left.index()] += children[0].kept.len();
                    counts[split.left.index() + 1] += children[1].kept.len();
                }
                None if segment.form != Form::Listed => counts[node.index()] += segment.kept.len(),
                _ => listed.push((node, self.list_all(node, segment))),
            }
        }
        if listed.is_empty() {
            return widen(self.level, self.marks, self.places);
        }
        self.scratch.with(self.places.len(), |row_nodes: &mut [u32]| {
            widen(self.level, self.marks, row_nodes);
            for (node, Segment { kept, dropped, .. }) in listed {
                let split = last_splits[node.index()].as_ref();
                let lefts = self.note_listed(node, split, &kept, row_nodes);
                self.note_listed(node, split, &dropped, row_nodes);
                let last = split.map_or(node.index(), |split| split.left.index() + 1);
                counts[last] += kept.len() - lefts;
                split.iter().for_each(|split| counts[split.left.index()] += lefts);
            }
            self.places.copy_from_slice(row_nodes);
        });
    }

    /// Writes the leaf of some listed rows to `row_nodes`, and tells how many `split` sent left.
    fn note_listed(
        &mut self,
        node: NodeId,
        split: Option<&ColumnSplit<'_>>,
        places: &Range<u32>,
        row_nodes: &mut [u32],
    ) -> usize {
        let first_row = self.first_row;
        let Some(split) = split else {
            let rows = RowSet::List(&self.places[span(places)]);
            rows.for_each(move |_, row| row_nodes[row - first_row] = node.0);
            return 0;
        };
        let (level, right) = (self.level, split.left.0 + 1);
        self.with_flags(split, places, |rows, flags, _| {
            RowSet::List(rows)
                .for_each(move |i, row| row_nodes[row - first_row] = right - u32::from(flags[i]));
            exact::vectorised!(level, flags.iter().map(|&flag| u32::from(flag)).sum::<u32>())
                as usize
        })
    }

    fn splits_by_marks(&self, split: &ColumnSplit<'_>, segment: &Segment, gain: usize) -> bool {
        segment.form != Form::Listed
            && split.left.0 + 1 < u32::from(NO_MARK)
            && split.predicate.is_quick_on_runs()
            && gain * segment.len() * marks::speed_up(self.level) > self.places.len()
    }

    fn split_marks(&mut self, split: &ColumnSplit<'_>, of: &Segment, lists: bool) -> [Segment; 2] {
        let (level, groups) = (self.level, self.marks.len() / GROUP);
        self.scratch.with(2 * groups, |bits: &mut [u64]| {
            let (lefts, rights) = bits.split_at_mut(groups);
            let rows = self.first_row..self.first_row + self.places.len();
            split.predicate.with_bytes(level, rows, self.scratch, |test| {
                let nodes = [split.node, split.left].map(|node| node.0 as u8);
                marks::split(level, self.marks, nodes, test, [lefts, rights]);
            });
            let (all, kept) = marks::keep(level, lefts, self.kept, true);
            let marked = Segment { form: Form::Marked, ..of.clone() };
            let mut children = marked.cut(of.kept.start + kept, of.dropped.start + all - kept);
            if lists {
                let side = usize::from(children[1].kept.len() < children[0].kept.len());
                if side == 1 && !self.kept.is_empty() {
                    marks::keep(level, rights, self.kept, true);
                }
                self.list_bits([lefts, rights][side], &children[side].kept);
                children[side].form = Form::Both;
            }
            children
        })
    }

    fn list_all(&mut self, node: NodeId, segment: Segment) -> Segment {
        let segment = self.list_kept(node, segment);
        if segment.form == Form::Both {
            self.list_marked(node, &segment.dropped, false);
        }
        Segment { form: Form::Listed, ..segment }
    }

    /// Lists the rows with a node's mark that are kept, or else those that are dropped.
    fn list_marked(&mut self, node: NodeId, places: &Range<u32>, is_kept: bool) {
        if places.len() == self.places.len() {
            self.places.iter_mut().zip(self.first_row as u32..).for_each(|(to, row)| *to = row);
        } else if !places.is_empty() {
            self.scratch.with(self.marks.len() / GROUP, |bits: &mut [u64]| {
                marks::find(self.level, self.marks, node.0 as u8, bits);
                marks::keep(self.level, bits, self.kept, is_kept);
                self.list_bits(bits, places);
            });
        }
    }

    fn list_bits(&mut self, bits: &[u64], places: &Range<u32>) {
        self.scratch.with(places.len() + GROUP, |rows: &mut [u32]| {
            marks::list(self.level, bits, self.first_row as u32, rows);
            self.places[span(places)].copy_from_slice(&rows[..places.len()]);
        });
    }

    /// Calls `work` with the rows at some places, a flag for each that is 1 if it goes left, and room
    /// for as many rows. With no rows it returns 0.
    fn with_flags(
        &mut self,
        split: &ColumnSplit<'_>,
        places: &Range<u32>,
        work: impl FnOnce(&mut [u32], &[u8], &mut [u32]) -> usize,
    ) -> usize {
        let (rows, len) = (&mut self.places[span(places)], places.len());
        if len == 0 {
            return 0;
        }
        self.scratch.with(len + len.div_ceil(size_of::<u32>()), |buffer: &mut [u32]| {
            let (spare, flags) = buffer.split_at_mut(len);
            let flags = &mut bytemuck::cast_slice_mut(flags)[..len];
            let is_run = (rows[len - 1] - rows[0]) as usize == len - 1;
            let run = RowSet::Run { first: rows[0] as usize, len };
            split.predicate.flag(self.level, if is_run { run } else { RowSet::List(rows) }, flags);
            work(rows, flags, spare)
        })
    }
}

impl Segment {
    /// The rows before and after these places.
    fn cut(self, kept: u32, dropped: u32) -> [Self; 2] {
        let (block, form) = (self.block, self.form);
        [
            Self { block, form, kept: self.kept.start..kept, dropped: self.dropped.start..dropped },
            Self { block, form, kept: kept..self.kept.end, dropped: dropped..self.dropped.end },
        ]
    }
}

fn widen(level: SimdLevel, marks: &[u8], out: &mut [u32]) {
    vectorised_512!(level, out.iter_mut().zip(marks).for_each(|(out, &mark)| *out = mark.into()));
}
