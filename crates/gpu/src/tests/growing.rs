//! The kernels that grow a tree. Each request goes both to them and to rows in memory.

use ghist::PerFeature;
use tree::{
    Candidate, CellType, Counted, Grid, GrowParams, Grower, Histograms, HostSearch, MaxAbs,
    MemoryRows, Monotone, NodeId, NodeSplit, Policy, RoundingStats, SplitRequest, TreeRows, Wide,
    Workspace,
};

use super::*;

struct Twins<'a> {
    host: MemoryRows<'a>,
    device: &'a mut DeviceRows,
    is_refined: bool,
}

fn same<T: PartialEq + std::fmt::Debug>(
    host: Result<T, tree::GrowError>,
    device: Result<T, TrainError>,
) -> Result<T, TrainError> {
    let host = host?;
    assert_eq!(device?, host);
    Ok(host)
}

impl TreeRows for Twins<'_> {
    type Error = TrainError;

    fn max_abs(&mut self) -> Result<MaxAbs, TrainError> {
        Ok(self.host.max_abs()?)
    }

    fn begin(
        &mut self,
        grid: Grid,
        only: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, TrainError> {
        same(self.host.begin(grid, only), self.device.begin(grid, only))
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, TrainError> {
        self.is_refined = true;
        same(self.host.refine(fine), self.device.refine(fine))
    }

    fn histograms(&mut self, _: &[NodeId], _: CellType) -> Result<Histograms<'_>, TrainError> {
        unreachable!()
    }

    fn best_splits(
        &mut self,
        request: &SplitRequest<'_>,
        search: &mut HostSearch,
    ) -> Result<Vec<Option<Candidate>>, TrainError> {
        same(self.host.best_splits(request, search), self.device.best_splits(request, search))
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, TrainError> {
        self.host.partition(splits)?;
        self.device.partition(splits)
    }

    fn sum_leaves(
        &mut self,
        splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, TrainError> {
        same(self.host.sum_leaves(splits, nodes, fine), self.device.sum_leaves(splits, nodes, fine))
    }
}

/// Grows a tree on twins. Gives its number of nodes, and whether it was on the fine grid.
fn grow(
    count: usize,
    max_bin: usize,
    outlier: f64,
    change: impl Fn(&mut GrowParams),
) -> (usize, bool) {
    let (rows, mut params, mut work) =
        (Rows::new(count), GrowParams::default(), Workspace::default());
    change(&mut params);
    let (index, mut grads) =
        (rows.index(max_bin), Vec::from_iter(rows.signal.iter().map(|y| 1.4 - y)));
    let mut hessians =
        Vec::from_iter((0..count as u64).map(|row| Draws::new(9).unit(row) * 2.0 - 0.2));
    (grads[0], hessians[0]) = (outlier, outlier);
    let mut device = on_device(&index);
    device.upload([&grads, &hessians]).unwrap();

    let host = MemoryRows::new(&index, &grads, &hessians, &mut work);
    let mut twins = Twins { host, device: &mut device, is_refined: false };
    let tree = Grower::new(index.layout(), params).grow(&mut twins, Draws::new(3)).unwrap();
    let is_refined = twins.is_refined;
    assert!(device.download_row_nodes().unwrap() == work.row_nodes());
    (tree.nodes().len(), is_refined)
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn any_number_of_rows_grows_the_same_tree() {
    for rows in [1, 2, 7, 255, 256, 257, 2047, 2049, 4097, 8193, 20_001, 45_000] {
        let (nodes, _) = grow(rows, 256, 1.0, |params| params.max_depth = Some(4));
        assert!(nodes > 20 || rows < 255, "{rows}");
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn so_do_outliers_tall_features_and_deep_trees() {
    let (nodes, is_refined) = grow(30_000, 256, 1e9, |params| params.min_child_samples = 5);
    assert!(nodes > 30 && is_refined);
    assert!(grow(9000, 3000, 1.0, |params| params.max_depth = Some(4)).0 > 20);
    // More nodes than a workgroup has totals for.
    assert!(
        grow(3000, 16, 1.0, |params| (params.max_depth, params.reg_lambda) = (None, 0.0)).0 > 700
    );
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn so_does_every_kind_of_search() {
    let changes: [fn(&mut GrowParams); 8] = [
        |it| (it.policy, it.max_depth, it.max_leaves) = (Policy::Lossguide, None, Some(40)),
        |it| (it.reg_alpha, it.max_delta_step) = (3.0, Some(0.4)),
        |it| it.monotone = vec![Monotone::Increasing, Monotone::Decreasing, Monotone::Increasing],
        |it| it.random_thresholds = 1,
        |it| (it.random_thresholds, it.min_child_samples) = (7, 9),
        |it| (it.colsample_bytree, it.colsample_bynode) = (0.8, 0.5),
        |it| (it.min_child_weight, it.cat_smooth) = (40.5, 0.0),
        |it| (it.min_child_weight, it.reg_lambda) = (0.0, 0.0),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        assert!(grow(3000, 256, 1.0, change).0 > 20, "{case}");
    }
}
