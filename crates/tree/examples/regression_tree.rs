//! Fits one regression tree, with no boosting, and prints it.

use ghist::{BinIndex, Cuts, Features, Schema};
use tree::{Draws, GrowParams, Grower};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let xs: Vec<f64> = (0..220).map(|i| if i < 200 { f64::from(i) } else { f64::NAN }).collect();
    let labels = xs.iter().map(|x| if x.is_nan() { 10.0 } else { (x / 50.0).floor() });
    let features = [Features::row_major(&xs, 1)?];
    let cuts = Cuts::fit(&Schema::numeric(1), &features, 256)?;
    let index = BinIndex::new(&features[0], &cuts)?;

    // Squared error from a prediction of zero: the gradient is minus the label.
    let grads: Vec<f64> = labels.map(|label| -label).collect();
    let hessians = vec![1.0; xs.len()];
    let mut params = GrowParams::default();
    params.reg_lambda = 0.0;
    let tree = Grower::new(index.layout(), params).fit(&index, &grads, &hessians, Draws::new(0))?;

    for (id, node) in tree.nodes().iter().enumerate() {
        let Some(split) = &node.split else {
            println!("{id}: {} ({} rows)", node.weight, node.rows);
            continue;
        };
        let threshold = split.rule.threshold(&cuts).ok_or("x is numeric")?;
        let or_missing = if split.rule.missing_goes_left() { " or missing" } else { "" };
        let [left, right] = split.left.pair().map(|child| child.0);
        println!("{id}: x <= {threshold}{or_missing} ? {left} : {right}");
    }
    Ok(())
}
