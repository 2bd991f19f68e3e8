//! Rows that keep the search for splits to themselves, and rows that fail.

use std::collections::HashMap;

use ghist::PerFeature;
use tree::{
    Candidate, CellType, Counted, Grid, GrowError, Histograms, HostSearch, Layout, LeftBins,
    MaxAbs, NodeSplit, Policy, RoundingStats, Rule, SearchNode, SplitRequest, SummedHistograms,
    Sums, TreeRows, Wide,
};

use crate::*;

#[derive(Debug, PartialEq)]
enum DeviceError {
    Grow(GrowError),
    HistogramsStayHere,
    Unplugged,
}

impl From<GrowError> for DeviceError {
    fn from(error: GrowError) -> Self {
        Self::Grow(error)
    }
}

/// Per feature, the sums of each bin.
type Histogram = Vec<Vec<Counted>>;

/// What a GPU would be: it has its own partition, histograms, subtraction and search, for numeric
/// features without bounds or an L1 penalty.
struct Device<'a> {
    data: &'a Data,
    rounded: Vec<Wide>,
    row_nodes: Vec<NodeId>,
    kept: HashMap<NodeId, Histogram>,
    subtractions: usize,
}

impl<'a> Device<'a> {
    fn new(data: &'a Data) -> Self {
        let rounded = vec![Wide::default(); data.grads.len()];
        Self { data, rounded, row_nodes: Vec::new(), kept: HashMap::new(), subtractions: 0 }
    }

    fn round(&mut self, grid: Grid) {
        grid.round_wide(simd_level(), &self.data.grads, &self.data.hessians, &mut self.rounded);
    }

    fn sum(&self, request: &SplitRequest<'_>, node: NodeId) -> Histogram {
        let count = f64::from(request.cell_type.is_counted());
        let of_feature = |feature| {
            let mut bins = vec![Counted::default(); request.layout.lane(feature).unwrap().bins];
            for row in (0..self.rounded.len()).filter(|&row| self.row_nodes[row] == node) {
                let bin = usize::from(self.data.bin(row as u32, feature));
                bins[bin] += Counted::new(self.rounded[row], count);
            }
            bins
        };
        (0..request.layout.features()).map(of_feature).collect()
    }
}

fn search(
    request: &SplitRequest<'_>,
    node: &SearchNode,
    histogram: &Histogram,
) -> Option<Candidate> {
    let (criterion, mut best) = (&request.criterion, None::<Candidate>);
    let allows = |feature: usize| node.features.as_ref().is_none_or(|allowed| allowed[feature]);
    for (feature, bins) in histogram.iter().enumerate().filter(|&(feature, _)| allows(feature)) {
        let mut left = Counted::default();
        for (bin, &sums) in (0..).zip(bins).skip(1) {
            left += sums;
            let right = node.sums - left;
            let [l, r] = [left, right].map(|side| side.wide().grad);
            let [a, b] = [left, right].map(|side| side.wide().hess + criterion.lambda);
            let score = (l * l * b + r * r * a) / (a * b);
            if [left, right].iter().all(|&side| criterion.is_enough_for(side, 1.0))
                && best.as_ref().is_none_or(|best| score > best.score)
            {
                let missing_left = left.wide().hess >= right.wide().hess;
                let rule = Rule { feature, left_bins: LeftBins::UpTo { bin, missing_left } };
                best = Some(Candidate { score, rule, left });
            }
        }
    }
    best
}

impl TreeRows for Device<'_> {
    type Error = DeviceError;

    fn max_abs(&mut self) -> Result<MaxAbs, DeviceError> {
        Ok(MaxAbs::of(simd_level(), &self.data.grads, &self.data.hessians))
    }

    fn begin(
        &mut self,
        coarse: Grid,
        _: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, DeviceError> {
        self.row_nodes = vec![NodeId::ROOT; self.rounded.len()];
        self.round(coarse);
        let mut narrow = vec![Default::default(); self.rounded.len()];
        Ok(coarse.round_narrow(simd_level(), &self.data.grads, &self.data.hessians, &mut narrow))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, DeviceError> {
        self.round(fine);
        Ok(hist_kernels::total(simd_level(), &self.rounded))
    }

    fn histograms(&mut self, _: &[NodeId], _: CellType) -> Result<Histograms<'_>, DeviceError> {
        Err(DeviceError::HistogramsStayHere)
    }

    fn best_splits(
        &mut self,
        request: &SplitRequest<'_>,
        _: &mut HostSearch,
    ) -> Result<Vec<Option<Candidate>>, DeviceError> {
        self.kept.retain(|node, _| !request.released.contains(node));
        let mut histograms = Vec::new();
        for siblings in request.nodes.chunks(2) {
            let left = self.sum(request, siblings[0].id);
            let right = siblings[0].parent.map(|parent| {
                let mut rest = self.kept.remove(&parent).expect("it was to be kept");
                let cells = rest.iter_mut().flatten().zip(left.iter().flatten());
                cells.for_each(|(rest, &left)| *rest -= left);
                self.subtractions += 1;
                rest
            });
            histograms.extend([left].into_iter().chain(right));
        }
        let best = |(node, histogram): (&SearchNode, Histogram)| {
            let best = search(request, node, &histogram);
            self.kept.extend(node.keep_histogram.then_some((node.id, histogram)));
            best
        };
        Ok(request.nodes.iter().zip(histograms).map(best).collect())
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, DeviceError> {
        for (row, node) in (0..).zip(&mut self.row_nodes) {
            if let Some(NodeSplit { rule, left, .. }) = splits.iter().find(|it| it.node == *node) {
                *node = left.pair()[usize::from(!rule.goes_left(self.data.bin(row, rule.feature)))];
            }
        }
        Ok(None)
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, DeviceError> {
        self.partition(last_splits)?;
        self.round(fine);
        let mut sums = vec![Counted::default(); nodes];
        for (node, &value) in self.row_nodes.iter().zip(&self.rounded) {
            sums[node.index()] += Counted::new(value, 1.0);
        }
        Ok(sums)
    }
}

fn numeric_data() -> Data {
    let values: Vec<f64> = (0..4 * 1500).map(|i| (Draws::new(1).unit(i) * 50.0).floor()).collect();
    let grad = |x: &[f64]| (x[0] / 7.0).sin() + x[1] * x[2] / 1000.0 + x[3] / 90.0 - 1.0;
    let hessians = (0..1500).map(|row| 0.1 + Draws::new(2).unit(row)).collect();
    Data::new(&Schema::numeric(4), &values, values.chunks(4).map(grad).collect(), hessians)
}

#[test]
fn rows_that_search_for_themselves_give_the_same_tree() {
    let (plain, mut with_outlier) = (numeric_data(), numeric_data());
    (with_outlier.grads[17], with_outlier.hessians[17]) = (3e7, 1e7);
    let lossguide = params(|p| {
        (p.policy, p.max_depth, p.max_leaves) = (Policy::Lossguide, None, Some(40));
        (p.min_child_samples, p.colsample_bynode) = (10, 0.75);
    });
    for data in [&plain, &with_outlier] {
        for params in [&GrowParams::default(), &lossguide] {
            let mut device = Device::new(data);
            let rows: &mut dyn TreeRows<Error = DeviceError> = &mut device;
            let tree = Grower::new(data.index.layout(), params.clone()).grow(rows, Draws::new(8));
            assert_eq!(tree.unwrap(), data.grow(params));
            assert!(device.subtractions > 10);
        }
    }
}

/// Rows in memory that fail one request, or spoil the histograms.
struct Flaky<'a> {
    rows: MemoryRows<'a>,
    requests_left: usize,
    histograms: Option<SummedHistograms>,
}

impl<'a> Flaky<'a> {
    fn ask(&mut self) -> Result<&mut MemoryRows<'a>, DeviceError> {
        self.requests_left = self.requests_left.checked_sub(1).ok_or(DeviceError::Unplugged)?;
        Ok(&mut self.rows)
    }
}

impl TreeRows for Flaky<'_> {
    type Error = DeviceError;

    fn check(&self, layout: &Layout) -> Result<(), DeviceError> {
        Ok(self.rows.check(layout)?)
    }

    fn max_abs(&mut self) -> Result<MaxAbs, DeviceError> {
        Ok(self.ask()?.max_abs()?)
    }

    fn begin(
        &mut self,
        coarse: Grid,
        only: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, DeviceError> {
        Ok(self.ask()?.begin(coarse, only)?)
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, DeviceError> {
        Ok(self.ask()?.refine(fine)?)
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        of: CellType,
    ) -> Result<Histograms<'_>, DeviceError> {
        match self.histograms.take() {
            Some(spoilt) => Ok(spoilt.into()),
            None => Ok(self.ask()?.histograms(nodes, of)?),
        }
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, DeviceError> {
        Ok(self.ask()?.partition(splits)?)
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, DeviceError> {
        Ok(self.ask()?.sum_leaves(last_splits, nodes, fine)?)
    }
}

#[test]
fn any_failure_reaches_the_caller_and_leaves_the_grower_fit_for_use() {
    let (data, mut work) = (Data::random(2, 500, 40), Workspace::default());
    let mut grower = Grower::new(data.index.layout(), GrowParams::default());
    let mut grow = |requests_left, histograms| {
        let rows = MemoryRows::new(&data.index, &data.grads, &data.hessians, &mut work);
        grower.grow(&mut Flaky { rows, requests_left, histograms }, Draws::new(8))
    };
    let expected = Ok(data.grow(&GrowParams::default()));

    // Two requests to round, six for histograms, five to partition, and one for the leaves.
    for requests in 0..14 {
        assert_eq!(grow(requests, None), Err(DeviceError::Unplugged));
        assert_eq!(grow(14, None), expected);
    }
    let cells = data.index.layout().cells();
    for spoilt in [
        SummedHistograms::Narrow(vec![Default::default(); cells - 1]),
        SummedHistograms::Wide(vec![Default::default(); cells]),
    ] {
        let refusal = DeviceError::Grow(GrowError::Answer { request: "histograms" });
        assert_eq!(grow(14, Some(spoilt)), Err(refusal));
    }
}
