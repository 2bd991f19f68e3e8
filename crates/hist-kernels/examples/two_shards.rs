//! Builds a histogram of rows in two places, and shows that it equals the histogram of all of them.

use ghist::{BinIndex, Cuts, Features, Schema};
use hist_kernels::{Counted, Grid, NodeHistogram, Sums, merge, simd_level};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let level = simd_level();
    let values: Vec<f64> = (0..1000).map(|row| f64::from(row * 7 % 100)).collect();
    let grads: Vec<f64> = values.iter().map(|value| 0.1 * (value - 30.0)).collect();
    let hessians = vec![1.0; 1000];

    let cuts = Cuts::fit(&Schema::numeric(1), &[Features::row_major(&values, 1)?], 5)?;
    let grid = Grid::fine(level, &grads, &hessians)?;
    let build = |rows: std::ops::Range<usize>| -> Result<_, Box<dyn std::error::Error>> {
        let index = BinIndex::new(&Features::row_major(&values[rows.clone()], 1)?, &cuts)?;
        let (grads, hessians) = (&grads[rows.clone()], &hessians[rows]);
        Ok(NodeHistogram::<Counted>::of_rows(level, grid, &index, grads, hessians))
    };

    let mut merged = build(123..1000)?;
    merge(level, &mut merged, &build(0..123)?);
    assert_eq!(merged, build(0..1000)?);

    let feature =
        merged.feature(&ghist::Layout::new(&cuts)?, 0).ok_or("the feature is constant")?;
    for (bin, sums) in feature.iter().enumerate() {
        println!("bin {bin}: {} rows, {:?}", sums.count(), grid.real(sums.wide()));
    }
    Ok(())
}
