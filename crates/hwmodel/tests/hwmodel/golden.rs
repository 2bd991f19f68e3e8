//! Agreement with what oneDNN 3.12.2 computes.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use hwmodel::conv::{self, Kernel, Space, TunedBlocking};
use hwmodel::pool::{self, Pooling, Warning};
use hwmodel::{Arch, ConvProblem, Device, PoolProblem, Propagation, parse_list};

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
    Space::new(device, &row["problem"].parse().unwrap(), shape.propagation(), types).unwrap()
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
fn candidates_hold_the_first_choices() {
    let mut rows = rows("conv_golden.csv");
    rows.retain(|row| row["rank"] == "1");
    let holds = |row: &&Row| space(row).candidates().unwrap().contains(&kernel(row).blocking);
    let assumed = |row: &&Row| row["layout"] == "nhwc" && row["transpose"] == "0";
    let counts = |rows: Vec<&Row>| (rows.iter().copied().filter(holds).count(), rows.len());
    let all = counts(rows.iter().collect());
    let channels_last = counts(rows.iter().filter(assumed).collect());
    // The rest rely on layouts or transposition, which `Space` does not model.
    assert_eq!((channels_last, all), ((342, 347), (433, 506)));
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn candidates_hold_tuned_blockings() {
    let text = std::fs::read_to_string(path("shapes/tuned_blockings.txt")).unwrap();
    let entries = TunedBlocking::parse_list(&text).unwrap();
    assert_eq!(entries.len(), 432);
    let (mut legal, mut ranks) = (0, Vec::new());
    for entry in &entries {
        let eus = if entry.arch == Arch::Xe2 {
            160
        } else if entry.line.is_some() {
            128
        } else {
            512
        };
        let device = Device::new(entry.arch, eus, 1024).unwrap();
        let space = Space::new(device, &entry.problem, entry.propagation, entry.example_types());
        let space = space.unwrap().with_fma(entry.fma);
        legal += usize::from(space.check(&entry.blocking).is_ok());
        let ranked = space.rank_by_estimate().unwrap();
        let blockings = Vec::from_iter(ranked.iter().map(|one| one.analysis.kernel.blocking));
        assert_eq!(HashSet::<_>::from_iter(&blockings).len(), blockings.len());
        ranks.extend(blockings.iter().position(|found| *found == entry.blocking).map(|at| at + 1));
    }
    ranks.sort_unstable();
    assert_eq!((legal, ranks.len()), (432, 216));
    let within = |top| ranks.partition_point(|&rank| rank <= top);
    println!(
        "by the estimate, {} are first and {} in the top ten; the median rank is {}",
        within(1),
        within(10),
        ranks[ranks.len() / 2],
    );
}
