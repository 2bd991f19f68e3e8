//! The grower against a brute-force splitter, and the promises that make trees reproducible.

mod brute_force;
mod checks;
mod device;
mod raw_values;
mod reproducible;
mod shape;

use exact::{SimdLevel, simd_level};
use ghist::{BinIndex, Categories, Cuts, Features, Kind, Schema};
use tree::{Draws, GrowParams, Grower, MemoryRows, NodeId, Tree, Workspace};

/// Binned rows whose gradients and Hessians are multiples of 1/64, so that no grid rounds them.
struct Data {
    index: BinIndex,
    grads: Vec<f64>,
    hessians: Vec<f64>,
}

/// Many values, few values, missing values, four categories, 16-bit bins, and a copy of the first.
const DENSE: usize = 6;
const CATEGORICAL: usize = 3;

impl Data {
    /// The dense features, then `thin` nearly empty ones.
    fn random(seed: u64, rows: usize, thin: usize) -> Self {
        let (draws, width) = (Draws::new(seed), DENSE + thin);
        let value = |row: u64, feature: usize| {
            let unit = draws.key(if feature == 5 { 0 } else { feature as u64 }).unit(row);
            match feature {
                0 | 5 => (unit * 40.0).floor(),
                1 => (unit * 3.0).floor(),
                2 if unit > 0.7 => f64::NAN,
                2 => (unit * 20.0).floor(),
                CATEGORICAL => (unit * 4.0).floor(),
                4 => (unit * 400.0).floor(),
                _ if unit < 0.09 => (unit * 50.0).floor() - 1.0,
                _ => 0.0,
            }
        };
        let cells = (0..rows as u64).flat_map(|row| (0..width).map(move |f| value(row, f)));
        let values: Vec<f64> = cells.collect();
        let signal = |(x, row): (&[f64], u64)| {
            let missing = if x[2].is_nan() { (seed % 3) as f64 - 1.0 } else { x[2] / 14.0 - 0.5 };
            let sum = (x[0] / 6.0).sin() + x[1] * (x[3] % 2.0) / 2.0 + missing + x[4] / 400.0;
            ((sum + x[width - 1] % 3.0 - 2.0 * draws.key(99).unit(row)) * 64.0).round() / 64.0
        };
        let grads = values.chunks(width).zip(0..).map(signal).collect();
        let hessian = |row| (1 + draws.key(98).bits(row) % 64) as f64 / 64.0;

        let mut schema = Schema::numeric(width);
        schema.fields[CATEGORICAL].kind = Kind::Category(Categories::Codes(4));
        Self::new(&schema, &values, grads, (0..rows as u64).map(hessian).collect())
    }

    fn new(schema: &Schema, values: &[f64], grads: Vec<f64>, hessians: Vec<f64>) -> Self {
        let features = [Features::row_major(values, schema.fields.len()).unwrap()];
        let cuts = Cuts::fit(schema, &features, 300).unwrap();
        Self { index: BinIndex::new(&features[0], &cuts).unwrap(), grads, hessians }
    }

    fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row as usize]).collect();
        Self {
            index: self.index.select(rows),
            grads: pick(&self.grads),
            hessians: pick(&self.hessians),
        }
    }

    fn bin(&self, row: u32, feature: usize) -> u16 {
        self.index.column(feature).unwrap().bin(row)
    }

    fn grow(&self, params: &GrowParams) -> Tree {
        self.grow_at(simd_level(), params)
    }

    /// Grows a tree, and checks that every row was noted in the leaf that its bins lead to.
    fn grow_at(&self, level: SimdLevel, params: &GrowParams) -> Tree {
        let mut work = Workspace::default();
        let mut rows = MemoryRows::new(&self.index, &self.grads, &self.hessians, &mut work)
            .with_simd_level(level);
        let mut grower = Grower::new(self.index.layout(), params.clone()).with_simd_level(level);
        let tree = grower.grow(&mut rows, Draws::new(8)).unwrap();
        for (row, &node) in (0..).zip(work.row_nodes()) {
            assert_eq!(
                tree.node_map()[node as usize],
                walk(&tree, |feature| self.bin(row, feature))
            );
        }
        tree
    }
}

fn walk(tree: &Tree, bin_of: impl Fn(usize) -> u16) -> NodeId {
    let mut node = NodeId::ROOT;
    while let Some(split) = &tree.nodes()[node.index()].split {
        node = split.left.pair()[usize::from(!split.rule.goes_left(bin_of(split.rule.feature)))];
    }
    node
}

fn params(change: impl FnOnce(&mut GrowParams)) -> GrowParams {
    let mut params = GrowParams::default();
    change(&mut params);
    params
}
