//! The seam between the grower and the rows.
//!
//! The grower never sees a row. It sends requests that are plain data, and gets summaries that merge
//! exactly, so one tree results wherever the rows are and however they are divided.

mod histograms;
mod leaves;
mod memory;
mod merged;

use ghist::{Layout, PerFeature};
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Wide};
use serde::{Deserialize, Serialize};

pub(crate) use histograms::with_cell_type;
pub use histograms::{CellType, Histograms, SummedHistograms};
pub use memory::{MemoryRows, Workspace, WorkspaceAccess};

use crate::{Candidate, GrowError, HostSearch, NodeId, Rule, SplitRequest};

/// A node whose rows are to go to its children.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSplit {
    /// The node.
    pub node: NodeId,
    /// Which of its rows go left.
    pub rule: Rule,
    /// Its left child. The right one has the next number.
    pub left: NodeId,
}

/// The rows that a tree grows on, with their bins, gradients and Hessians.
///
/// For each tree, [`Grower::grow`](crate::Grower::grow) calls
///
/// 1. `check` and `max_abs`,
/// 2. `begin`, once or twice, and perhaps `refine`,
/// 3. `best_splits` and `partition` in turn, once for each level or batch of nodes, and
/// 4. `sum_leaves`.
///
/// An error from any of them ends the tree and reaches the grower's caller, which is also the way to
/// stop a tree midway. A slice of implementors is one too, and merges their answers.
pub trait TreeRows {
    /// Why a request fails. The grower's own errors are converted to it.
    type Error: From<GrowError>;

    /// Refuses rows that do not suit a grower with this layout.
    fn check(&self, _layout: &Layout) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The largest absolute gradient and Hessian, which set the coarse grid.
    fn max_abs(&mut self) -> Result<MaxAbs, Self::Error>;

    /// Puts all rows in the root and rounds them to the coarse grid. If `features` has flags, the
    /// tree's histograms need only hold the flagged ones.
    fn begin(
        &mut self,
        coarse: Grid,
        features: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, Self::Error>;

    /// Rounds the rows to the fine grid instead, and returns their sums.
    fn refine(&mut self, fine: Grid) -> Result<Wide, Self::Error>;

    /// The histograms of some nodes that have not been split. After `refine`, the cells are never
    /// narrow. The grower itself does not call this: [`HostSearch`] and slices do.
    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cell_type: CellType,
    ) -> Result<Histograms<'_>, Self::Error>;

    /// The best split of each node of `request`, or `None` where the limits allow none.
    ///
    /// By default the host subtracts and searches the [`histograms`](Self::histograms). Rows on a
    /// device override this, and keep the histograms to themselves. A wrapper must forward it.
    fn best_splits(
        &mut self,
        request: &SplitRequest<'_>,
        host: &mut HostSearch,
    ) -> Result<Vec<Option<Candidate>>, Self::Error> {
        host.best_splits(request, self)
    }

    /// Hands the rows of some nodes to their children, and returns how many each child got. The counts
    /// only save time, so rows that are slow to reach may give none, and do the work along with their
    /// next request.
    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, Self::Error>;

    /// Applies the splits whose children are leaves, and returns sums on the fine grid for each of the
    /// tree's `nodes` nodes: those of its rows for a leaf, and zero for any other.
    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, Self::Error>;

    /// The most bytes of histograms to ask for at once, unless a single one has more.
    fn batch_bytes(&self) -> usize {
        usize::MAX
    }
}
