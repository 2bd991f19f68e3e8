//! Rows that a grid cannot hold give no histogram.

use std::panic::catch_unwind;

use ghist::{BinIndex, Cuts, Features, Schema};
use hist_kernels::{FeatureHistogram, Grid, NodeHistogram, Wide, simd_level};

#[test]
fn the_grid_of_other_rows_is_refused_where_sums_would_be_wrong() {
    let (level, features) = (simd_level(), [Features::row_major(&[1.0, 2.0], 1).unwrap()]);
    let cuts = Cuts::fit(&Schema::numeric(1), &features, 256).unwrap();
    let grid = Grid::fine(level, &[1.0, -1.0], &[1.0; 2]).unwrap();
    for (grad, holds) in [(0.5, true), (1000.0, false), (f64::NAN, false)] {
        let (grads, hessians) = ([grad, 1.0], [1.0; 2]);
        let one = catch_unwind(|| {
            FeatureHistogram::<Wide>::new(2).add_rows(level, grid, &[0u8, 1], &grads, &hessians);
        });
        let all = catch_unwind(|| {
            let index = BinIndex::new(&features[0], &cuts).unwrap();
            NodeHistogram::<Wide>::of_rows(level, grid, &index, &grads, &hessians)
        });
        assert_eq!([one.is_ok(), all.is_ok()], [holds; 2], "{grad}");
    }
}
