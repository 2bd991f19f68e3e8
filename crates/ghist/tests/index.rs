//! Views, and every kind of storage against binning one value at a time.

use exact::Draws;
use ghist::{
    BinIndex, Categories, Column, Csr, CsrBuf, Cuts, Features, Kind, Schema, SlabBins, ViewError,
};

/// Row-major values: every 16th column dense with many values, one categorical, one constant, and
/// the rest nearly all zero.
fn table(rows: usize, width: usize, seed: u64) -> (Schema, Vec<f64>) {
    let draws = Draws::new(seed);
    let value = |i: usize| match (i % width, draws.bits(i as u64) % 1000) {
        (1, draw) => (draw % 310) as f64 - 5.0,
        (2, _) => 7.0,
        (_, 0) => f64::NAN,
        (feature, draw) if feature % 16 == 0 => (draw % (feature as u64 * 7 + 3)) as f64 - 2.0,
        (_, draw) if draw < 100 => draws.key(1).unit(i as u64) - 0.5,
        _ => 0.0,
    };
    let mut schema = Schema::numeric(width);
    schema.fields[1].kind = Kind::Category(Categories::Codes(300));
    (schema, (0..rows * width).map(value).collect())
}

fn to_csr(values: &[f64], width: usize) -> CsrBuf {
    let (mut offsets, mut indices, mut stored) = (vec![0], Vec::new(), Vec::new());
    for row in values.chunks(width) {
        for (index, &value) in (0..).zip(row).filter(|(_, value)| **value != 0.0) {
            indices.push(index);
            stored.push(value);
        }
        offsets.push(indices.len());
    }
    CsrBuf::new(offsets, indices, stored, width).unwrap()
}

/// The cells that a row adds to in a slab, absent bins of sparse rows aside.
fn stored_cells(index: &BinIndex, slab: usize, row: usize) -> Vec<usize> {
    let lanes = |records: ghist::BinRecords<'_>, bits: usize| {
        let panels = index.layout().slabs()[slab].panels.iter();
        let cells = panels.zip(&records.words[row * records.width..]).flat_map(|(panel, word)| {
            let bin = move |lane| (word >> (lane * bits)) as usize & ((1 << bits) - 1);
            (0..panel.lanes.len()).map(move |l| panel.cells.start + bin(l) * panel.stride + l)
        });
        cells.collect()
    };
    match index.slab(slab) {
        SlabBins::Bytes(records) => lanes(records, 8),
        SlabBins::Words(records) => lanes(records, 16),
        SlabBins::Sparse16(stored) => sparse_cells(stored, row),
        SlabBins::Sparse32(stored) => sparse_cells(stored, row),
    }
}

fn sparse_cells<T: Copy + Into<u32>>(stored: ghist::SparseRows<'_, T>, row: usize) -> Vec<usize> {
    let entries =
        stored.cells[stored.offsets[row]..stored.offsets[row + 1]].iter().map(|&cell| cell.into());
    entries
        .chain(stored.bundles.iter().flat_map(|plane| plane.cells_of(row)))
        .map(|cell| cell as usize)
        .collect()
}

fn assert_holds(index: &BinIndex, cuts: &Cuts, rows: &[&[f64]]) {
    assert_eq!(index.rows(), rows.len());
    for (row, values) in rows.iter().enumerate() {
        for (number, slab) in index.layout().slabs().iter().enumerate() {
            let mut expected = Vec::new();
            for panel in &slab.panels {
                for (l, lane) in panel.lanes.iter().enumerate() {
                    let bin = cuts.features()[lane.feature].bin(values[lane.feature]);
                    assert_eq!(index.column(lane.feature).unwrap().bin(row as u32), bin);
                    if slab.storage != ghist::Storage::Sparse || bin != lane.absent_bin {
                        expected.push(panel.cells.start + usize::from(bin) * panel.stride + l);
                    }
                }
            }
            let mut found = stored_cells(index, number, row);
            found.sort_unstable();
            expected.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn every_storage_holds_the_bins_of_fitted_new_and_selected_rows() {
    let mut seen = std::collections::HashSet::new();
    for (rows, width, max_bin) in
        [(513, 9, 256), (4097, 60, 256), (4000, 250, 1000), (70, 700, 256)]
    {
        let (schema, values) = table(rows, width, 1);
        let features = Features::row_major(&values, width).unwrap();
        let cuts = Cuts::fit(&schema, &[features], max_bin).unwrap();
        for values in [values.clone(), table(9, width, 2).1, Vec::new()] {
            let (matrix, rows): (_, Vec<_>) =
                (to_csr(&values, width), values.chunks(width).collect());
            for view in [Features::row_major(&values, width), Features::sparse(matrix.view())] {
                let view = view.unwrap();
                let index = BinIndex::new(&view, &cuts).unwrap();
                assert_holds(&index, &cuts, &rows);
                assert!(index.column(2).is_none(), "a constant feature has no place");
                let slabs = 0..index.layout().slabs().len();
                seen.extend(slabs.map(|slab| format!("{:.8}", format!("{:?}", index.slab(slab)))));

                let picks: Vec<u32> = (0..rows.len() as u32).rev().step_by(7).collect();
                let picked: Vec<_> = picks.iter().map(|&row| rows[row as usize]).collect();
                assert_holds(&index.select(&picks), &cuts, &picked);
                let selection = view.select(&picks).unwrap();
                assert_holds(&BinIndex::new(&selection, &cuts).unwrap(), &cuts, &picked);
            }
        }
    }
    for storage in ["Bytes", "Words", "Sparse16", "Sparse32"] {
        assert!(seen.iter().any(|name| name.starts_with(storage)), "no {storage} slab was tested");
    }
}

#[test]
fn one_hot_groups_are_bundled_without_loss() {
    // Nine groups of 20 columns, of which each row sets one to 1, 2 or NaN. One more column clashes.
    let (rows, width, draws) = (3000, 181, Draws::new(4));
    let value = |i: u64| match (i / width, i % width) {
        (row, 180) => f64::from(row % 10 == 0),
        (row, column) if draws.key(column / 20).bits(row) % 20 == column % 20 => {
            [1.0, 2.0, f64::NAN][draws.bits(i) as usize % 3]
        }
        _ => 0.0,
    };
    let (values, width): (Vec<f64>, _) = ((0..rows * width).map(value).collect(), width as usize);
    let features = [Features::row_major(&values, width).unwrap()];
    let cuts = Cuts::fit(&Schema::numeric(width), &features, 256).unwrap();
    let index = BinIndex::new(&features[0], &cuts).unwrap();

    let SlabBins::Sparse16(stored) = index.slab(0) else { panic!("the features are thin") };
    assert_eq!(stored.bundles.iter().map(|plane| plane.cells.len()).collect::<Vec<_>>(), [8, 1]);
    assert_eq!(stored.cells.len(), 300, "only the clashing column is left in the rows");
    let rows: Vec<_> = values.chunks(width).collect();
    assert_holds(&index, &cuts, &rows);
    assert_holds(&index.select(&[7, 0, 2999]), &cuts, &[rows[7], rows[0], rows[2999]]);
}

#[test]
fn values_on_and_beside_a_threshold_take_its_side() {
    let fitted: Vec<f64> = (0..5000).map(|i| (Draws::new(3).unit(i) - 0.3).powi(5)).collect();
    let cuts =
        Cuts::fit(&Schema::numeric(1), &[Features::row_major(&fitted, 1).unwrap()], 256).unwrap();
    let thresholds = cuts.features()[0].thresholds().unwrap();
    let values: Vec<f64> =
        thresholds.iter().flat_map(|t| [t.next_down(), *t, t.next_up()]).collect();
    let index = BinIndex::new(&Features::row_major(&values, 1).unwrap(), &cuts).unwrap();
    for row in 0..values.len() as u32 {
        assert_eq!(u32::from(index.column(0).unwrap().bin(row)), 1 + (row + 1) / 3);
    }
}

#[test]
fn views_of_every_order_and_type_read_the_same() {
    let (ints, floats) = ([1u8, 2, 3], [4.0f32, 5.0, 6.0]);
    for view in [
        Features::row_major(&[1i64, 4, 2, 5, 3, 6], 2),
        Features::column_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2),
        Features::new(3, vec![Column::new(&ints), Column::new(&floats)], None),
    ] {
        let (view, mut read) = (view.unwrap(), [0.0; 2]);
        view.read(1, 1, &mut read);
        assert_eq!(read, [5.0, 6.0]);
        view.select(&[2, 1, 0]).unwrap().select(&[2, 0]).unwrap().read(0, 0, &mut read);
        assert_eq!(read, [1.0, 3.0]);
    }
}

#[test]
fn malformed_views_are_errors() {
    let shape = ViewError::Shape { values: 3, width: 2 };
    assert_eq!(Features::row_major(&[0.0; 3], 2).unwrap_err(), shape);
    let length = ViewError::Length { feature: 0, found: 1, expected: 2 };
    assert_eq!(Features::new(2, vec![Column::new(&[1.0])], None).unwrap_err(), length);
    let inexact = ViewError::Inexact { row: 1, feature: 1 };
    assert_eq!(Features::row_major(&[0, 1 << 60, 0, (1i64 << 60) + 1], 2).unwrap_err(), inexact);

    let csr = |offsets: &[usize], indices: &[u32]| Csr::new(offsets, indices, &[1.0; 2], 3).err();
    assert_eq!(csr(&[0, 2], &[1, 1]), Some(ViewError::IndexOrder { row: 0, index: 1 }));
    assert_eq!(csr(&[0, 2], &[1, 3]), Some(ViewError::IndexRange { index: 3, limit: 3 }));
    assert_eq!(csr(&[0, 3, 2], &[0, 1]), Some(ViewError::Offsets { indices: 2, values: 2 }));
}

#[test]
fn sparse_features_that_stay_are_stored_anew_when_others_retire() {
    let (schema, values) = table(500, 90, 3);
    let features = Features::row_major(&values, 90).unwrap();
    let cuts = Cuts::fit(&schema, std::slice::from_ref(&features), 256).unwrap();
    let index = BinIndex::new(&features, &cuts).unwrap();
    // Too few stay in the second case to be stored sparsely.
    for (retired, has_sparse_slab) in [(20..40, true), (20..85, false)] {
        let fewer = cuts.clone().retiring_any(&Vec::from_iter(retired));
        let index = index.widened(&fewer, Vec::new()).unwrap();
        let last = index.layout().slabs().last().unwrap();
        assert_eq!(last.storage == ghist::Storage::Sparse, has_sparse_slab);
        assert!(index.column(21).is_none() && index.column(86).is_some());
        assert_holds(&index, &fewer, &Vec::from_iter(values.chunks(90)));
    }
}
