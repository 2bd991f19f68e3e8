//! A level of a tree in one trip to the device: partition, sum, subtract, search.

use tree::{Candidate, SearchNode, SplitRequest};

use super::DeviceRows;
use super::histograms::Summation;
use crate::error::Result;
use crate::kernels::Side;

impl DeviceRows {
    /// It takes further trips only if the level's histograms do not fit the pool together.
    pub(super) fn search_level(
        &mut self,
        request: &SplitRequest<'_>,
    ) -> Result<Vec<Option<Candidate>>> {
        self.pool.release(&request.released);
        let (mut rest, mut candidates) = (&request.nodes[..], Vec::new());
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(rest.len().min(2 * self.pool.free_pairs()));
            candidates.extend(self.search_batch(request, batch)?);
            rest = later;
        }
        Ok(candidates)
    }

    fn search_batch(
        &mut self,
        request: &SplitRequest<'_>,
        nodes: &[SearchNode],
    ) -> Result<Vec<Option<Candidate>>> {
        let parents = Vec::from_iter(nodes.iter().step_by(2).filter_map(|node| node.parent));
        let children = self.split(&parents);
        let (sums, slots) = self.plan(nodes);
        self.sum(&sums, &children, request.cell_type.is_counted())?;
        let with_slots =
            || nodes.iter().zip(&slots).filter_map(|(node, slot)| Some((node, (*slot)?)));
        let searched = Vec::from_iter(with_slots().filter(|(node, _)| node.splittable));
        let search = self.search(request, &searched);

        let answers = self.stream.wait()?;
        self.partition.place_children(&parents, answers.get(&children));
        for (node, slot) in with_slots() {
            self.pool.give(slot, node.keep_histogram.then_some(node.id));
        }
        let mut found = search.finish(request, &self.bins, &searched, &answers)?.into_iter();
        Ok(nodes.iter().map(|node| if node.splittable { found.next()? } else { None }).collect())
    }

    /// Decides how each node gets its histogram, and in which slot: the larger sibling by subtraction, if the
    /// parent's was kept, and any other from its rows.
    fn plan(&mut self, nodes: &[SearchNode]) -> (Vec<Summation>, Vec<Option<u32>>) {
        let (mut sums, mut slots) = (Vec::new(), Vec::new());
        for (split, siblings) in (0..).zip(nodes.chunks(2)) {
            let parent = siblings[0].parent;
            let kept = parent.and_then(|parent| self.pool.take_kept(parent));
            let mut sum = |side| {
                let (node, slot) = (parent.unwrap_or(siblings[0].id), self.pool.take());
                sums.push(Summation { node, split, side, slot, subtracted_from: kept });
                slot
            };
            match (siblings, kept) {
                ([left, right], None) => slots.extend([
                    left.splittable.then(|| sum(Side::Left)),
                    right.splittable.then(|| sum(Side::Right)),
                ]),
                ([_, _], Some(_)) => slots.extend([Some(sum(Side::Smaller)), kept]),
                _ => slots.push(Some(sum(Side::Whole))),
            }
        }
        (sums, slots)
    }
}
