//! Agreement with what oneDNN 3.12.2 computes.

use std::collections::HashMap;
use std::path::PathBuf;

use hwmodel::conv::{self, Kernel, LookupTable, Space};
use hwmodel::pool::{self, Pooling, Warning};
use hwmodel::{ConvProblem, PoolProblem, Propagation, parse_list};

type Row = HashMap<String, String>;

fn path(name: &str) -> PathBuf {
    let data = std::env::var_os("TALLYBOOST_DATA").expect("set TALLYBOOST_DATA");
    PathBuf::from(data).join("onednn").join(name)
}

fn rows(name: &str) -> Vec<Row> {
    let text = std::fs::read_to_string(path(name)).unwrap();
    let mut lines = text.lines().map(|line| line.split(',').map(String::from));
    let header = lines.next().unwrap();
    lines.map(|cells| header.clone().zip(cells).collect()).collect()
}

fn assert_cells(row: &Row, columns: &[impl AsRef<str>], cells: &[String]) {
    assert_eq!(columns.len(), cells.len());
    for (column, cell) in columns.iter().map(AsRef::as_ref).zip(cells) {
        let is_float = ["x_", "_util", "pad_eff", "max_gops"].iter().any(|s| column.contains(s));
        if is_float && column != "max_tg" && !cell.is_empty() {
            let bits = |text: &str| text.parse::<f32>().unwrap().to_bits();
            assert_eq!(bits(cell), bits(&row[column]), "{column} is {cell} in {row:?}");
        } else {
            assert_eq!(*cell, row[column], "{column} in {row:?}");
        }
    }
}

fn kernel(row: &Row) -> Kernel {
    Kernel::from_row(|name| row.get(name).map(String::as_str)).unwrap()
}

fn space(row: &Row) -> Space {
    let device = format!("{}:{}", row["arch"], row["eus"]).parse().unwrap();
    let Kernel { shape, types, .. } = kernel(row);
    let space = Space::new(device, &row["problem"].parse().unwrap(), shape.propagation(), types);
    space.unwrap().with_layout(row["layout"].parse::<conv::Layout>().unwrap())
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn convolution_rows_match() {
    let rows = rows("conv_golden.csv");
    assert_eq!(rows.len(), 1500);
    for row in &rows {
        let (kernel, space) = (kernel(row), space(row));
        assert_cells(row, &conv::Analysis::columns(), &kernel.analyze().unwrap().cells());
        assert_eq!(space.shape().to_string(), row["desc"]);
        assert_eq!(space.hardware().family().name(), row["hw"]);
        assert_eq!(space.hardware().fma().counts_as_dpas(), row["fma"] == "dpas", "{row:?}");
        assert_cells(row, &Kernel::COLUMNS[5..], &kernel.cells()[5..]);
    }
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn pooling_rows_match_and_their_faults_are_reported() {
    let rows = rows("pool_golden.csv");
    assert_eq!(rows.len(), 1000);
    let mut warnings = Vec::new();
    for row in &rows {
        let pooling = Pooling::from_row(|name| row.get(name).map(String::as_str)).unwrap();
        let analysis = pooling.analyze().unwrap();
        assert_cells(row, &pool::Analysis::COLUMNS, &analysis.cells());
        assert_cells(row, &Pooling::COLUMNS[..10], &pooling.cells()[..10]);
        warnings.extend(analysis.plan.into_iter().flat_map(|plan| plan.warnings));
    }
    let count = |is: fn(&Warning) -> bool| warnings.iter().filter(|warning| is(warning)).count();
    assert_eq!(count(|warning| *warning == Warning::CutsGetStuck), 400);
    assert_eq!(count(|warning| matches!(warning, Warning::CutDropsChannels { .. })), 44);
    assert_eq!(count(|warning| *warning == Warning::EmptyLoop), 4);
    assert_eq!(warnings.len(), 400 + 44 + 4);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn every_list_parses_and_every_convolution_has_candidates() {
    let (mut convolutions, mut poolings) = (0, 0);
    for entry in std::fs::read_dir(path("shapes")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        if name.starts_with("pool_") {
            assert!(!parse_list::<PoolProblem>(&text).unwrap().is_empty());
            poolings += 1;
        } else if name.starts_with("conv_") {
            for layer in parse_list::<ConvProblem>(&text).unwrap() {
                let (device, types) = ("max-1100".parse().unwrap(), "bf16".parse().unwrap());
                for &propagation in Propagation::ALL {
                    let space = Space::new(device, &layer, propagation, types).unwrap();
                    assert!(!space.candidates().unwrap().is_empty(), "{propagation} {layer}");
                }
            }
            convolutions += 1;
        }
    }
    assert_eq!((convolutions, poolings), (11, 6));
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn layouts_give_onednns_transposition_padding_and_candidates() {
    for row in &rows("conv_golden.csv") {
        let (kernel, space) = (kernel(row), space(row));
        let ours = space.analyze(&kernel.blocking).unwrap().kernel;
        assert_eq!(ours.transpose, kernel.transpose, "{row:?}");
        assert_eq!(ours.layout_shape.unwrap_or(ours.shape).to_string(), row["layout_desc"]);
        let all = space.candidates().unwrap();
        assert!(all.contains(&kernel.blocking), "{row:?}");

        // oneDNN counts a blocking once for each scheme that gives it, which is at most three times.
        let theirs: usize = row["candidates"].parse().unwrap();
        let repeats = if kernel.shape.is_depthwise() { 1 } else { 3 };
        assert!((all.len()..=repeats * all.len()).contains(&theirs), "{} in {row:?}", all.len());
    }
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn the_lookup_table_is_written_back_letter_for_letter() {
    let text = std::fs::read_to_string(path("shapes/tuned_blockings.txt")).unwrap();
    let table: LookupTable = text.parse().unwrap();
    assert_eq!(table.entries().len(), 432);
    let mut lines = Vec::from_iter(text.lines().filter(|line| !line.starts_with('#')));
    lines.sort_unstable();
    assert_eq!(Vec::from_iter(table.to_string().lines()), lines);
}
