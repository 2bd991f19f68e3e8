//! One output's turn in a round, or with vector leaves that of all.

use exact::Draws;
use gbm::TrainError;
use gbm::backend::{Answer, NextTree, OutputRows, RunRows, Sampler, Step};
use hist_kernels::Grid;
use rayon::prelude::*;
use tree::NodeId;
use wgpu::Buffer;

use super::{Gradients, Resident};
use crate::error::Result;
use crate::kernels::{Kernel, SUMMED_ROWS, THREADS};
use crate::rows::{DeviceRows, Maxima, Page};
use crate::stream::bind;

pub(crate) struct Turn<'a> {
    resident: &'a Resident,
    device: &'a mut DeviceRows,
    host: RunRows<'a>,
    output: usize,
    /// The rows that the latest gradients do not drop.
    counted: u64,
    /// Per page, the gradients that each tree of a forest is drawn from.
    forest_start: Vec<Buffer>,
    /// The latest tree, which the held-out rows are yet to follow.
    tree: Option<tree::Tree>,
}

impl<'a> Turn<'a> {
    pub fn new(
        resident: &'a Resident,
        device: &'a mut DeviceRows,
        host: RunRows<'a>,
        output: usize,
    ) -> Self {
        Self { resident, device, host, output, counted: 0, forest_start: Vec::new(), tree: None }
    }

    fn settle(&mut self, maxima: &Maxima) -> Result<Answer> {
        let (maxima, counted) = self.device.settle(maxima)?;
        self.counted = counted;
        Ok(Answer::MaxAbs(maxima))
    }

    fn derive(&mut self, gradients: Gradients<'_>) -> Result<Answer> {
        let maxima = self.resident.derive(self.device, gradients);
        self.settle(&maxima)
    }

    fn count_sizes(&mut self, coarse: Grid) -> Result<Answer> {
        let DeviceRows { stream, pages, .. } = self.device;
        let ([grad, hess], sizes) =
            (Sampler::size_factors(coarse), stream.slot(2 * Sampler::SIZES.1));
        for Page { rows, gradients, .. } in pages {
            let workgroups = rows.len().div_ceil(SUMMED_ROWS);
            stream.run(
                Kernel::Sizes,
                workgroups,
                &[&grad, &hess, &rows.len()],
                bind![sizes, *gradients],
            );
        }
        Ok(Answer::Counts(stream.wait()?.get(&sizes).to_vec()))
    }

    fn start_forest(&mut self) -> Result<Answer> {
        for page in &self.device.pages {
            let copy = self.device.stream.buffer(page.gradients.size() as usize)?;
            self.device.stream.copy(&page.gradients, &copy);
            self.forest_start.push(copy);
        }
        Ok(Answer::Nothing)
    }

    fn sample(&mut self, sampler: Sampler, draws: Draws) -> Result<Answer> {
        let ([grad, hess], threshold, is_by_size) = match sampler {
            Sampler::Uniform(share) => ([0.0; 2], share, false),
            Sampler::BySize { coarse, threshold } => {
                (Sampler::size_factors(coarse), threshold, true)
            }
        };
        let DeviceRows { stream, pages, .. } = self.device;
        self.forest_start
            .iter()
            .zip(&*pages)
            .for_each(|(it, page)| stream.copy(it, &page.gradients));
        let maxima = stream.slot(1);
        for Page { rows, gradients, .. } in pages {
            stream.run(
                Kernel::Sample,
                rows.len().div_ceil(THREADS),
                &[&grad, &hess, &threshold, &draws.state(), &rows.len(), &rows.start, &is_by_size],
                bind![maxima, *gradients],
            );
        }
        self.settle(&maxima)
    }

    fn sum_outputs(&mut self, nodes: usize, grids: &[Grid]) -> Result<Answer> {
        let sum = |(output, &grid)| {
            self.resident.derive(self.device, Gradients::Of(output));
            self.device.sum_nodes(nodes, grid)
        };
        let slots = Vec::from_iter(grids.iter().enumerate().map(sum));
        let answers = self.device.stream.wait()?;
        let sums = slots.iter().flat_map(|slot| answers.get(slot));
        Ok(Answer::FineSums(sums.flat_map(|&[grad, hess, _]| [hess as f64, grad as f64]).collect()))
    }

    /// The host has the held-out rows follow the tree too, so that scoring them fetches no margins.
    fn add_tree(&mut self, values: &[f64]) -> Result<Answer, TrainError> {
        let tree = self.tree.take().ok_or(TrainError::Misuse("there is no tree to add"))?;
        let nodes = tree.node_map().len();
        self.resident.add_tree(self.device, self.output, values.len() / nodes, values);

        let RunRows { index, held_out, margins, .. } = &mut self.host;
        let column = |node: &tree::Node| index.column(node.split.as_ref()?.rule.feature);
        let columns = Vec::from_iter(tree.nodes().iter().map(column));
        // The values go by the numbers that nodes had while the tree grew.
        let mut grown_as = vec![0; tree.nodes().len()];
        tree.node_map().iter().enumerate().for_each(|(old, new)| grown_as[new.index()] = old);
        let leaf = |&row: &u32| {
            let mut at = NodeId::ROOT.index();
            while let (Some(split), Some(column)) = (&tree.nodes()[at].split, &columns[at]) {
                at = split.left.index() + usize::from(!split.rule.goes_left(column.bin(row)));
            }
            grown_as[at]
        };
        let leaves: Vec<_> = held_out.par_iter().with_min_len(SUMMED_ROWS).map(leaf).collect();
        for (margins, values) in margins[self.output..].iter_mut().zip(values.chunks(nodes)) {
            held_out
                .iter()
                .zip(&leaves)
                .for_each(|(&row, &leaf)| margins[row as usize] += values[leaf]);
        }
        Ok(Answer::Nothing)
    }
}

impl OutputRows for Turn<'_> {
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError> {
        Ok(match step {
            Step::Gradients => self.derive(Gradients::Of(self.output))?,
            Step::Project { ref direction, hess_factor } => {
                self.derive(Gradients::Projected { direction, hess_factor })?
            }
            Step::CountRows => Answer::Counts(vec![self.counted]),
            Step::CountSizes(coarse) => self.count_sizes(coarse)?,
            Step::StartForest => self.start_forest()?,
            Step::Sample(sampler, draws) => self.sample(sampler, draws)?,
            Step::SumOutputs { nodes, grids } => self.sum_outputs(nodes, &grids)?,
            Step::AddTree(values) => self.add_tree(&values)?,
            other => return Err(TrainError::Unsupported(format!("{other:?}"))),
        })
    }

    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError> {
        Ok(self.tree.insert(tree.grow_on(self.device)?).clone())
    }
}
