//! Fits one regression tree, with no boosting, and prints it.

use ghist::{BinIndex, Cuts, Features, Schema};
use hist_kernels::{Peaks, simd_level};
use tree::{Draws, GrowParams, Grower, MemoryShard, Test, Workspace};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let xs: Vec<f64> = (0..200).map(f64::from).collect();
    let features = [Features::row_major(&xs, 1)?];
    let cuts = Cuts::fit(&Schema::numeric(1), &features, 256)?;
    let index = BinIndex::new(&features[0], &cuts)?;

    // Squared error from a prediction of zero: the gradient is minus the label.
    let grads: Vec<f64> = xs.iter().map(|x| -(x / 50.0).floor()).collect();
    let hessians = vec![1.0; xs.len()];
    let mut params = GrowParams::default();
    params.reg_lambda = 0.0;

    let mut work = Workspace::default();
    let mut shard = MemoryShard::new(&index, &grads, &hessians, &mut work);
    let peaks = Peaks::of(simd_level(), &grads, &hessians);
    let tree = Grower::new(index.layout(), params).grow(&mut shard, peaks, Draws::new(0))?;

    let thresholds = cuts.features()[0].thresholds().ok_or("x is numeric")?;
    for (id, node) in tree.nodes().iter().enumerate() {
        match node.split.as_ref().map(|split| (&split.rule.test, split.left.0)) {
            Some((&Test::UpTo { bin, .. }, left)) => {
                println!("{id}: x <= {} ? {left} : {}", thresholds[usize::from(bin) - 1], left + 1);
            }
            _ => println!("{id}: {} ({} rows)", node.weight, node.rows),
        }
    }
    Ok(())
}
