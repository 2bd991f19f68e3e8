//! Our rankings against those that oneDNN 3.12.2 computes.

use std::collections::{BTreeMap, HashMap};

use hwmodel::conv::{Analysis, Dim, Fma, Kernel, Layout};
use hwmodel::{Arch, parse_list};

use crate::*;

/// Per layout, the problems in which the first blockings are the same, and all problems.
type Tally = BTreeMap<Layout, (usize, usize)>;

fn row(name: &str, tally: &Tally) -> String {
    let cell =
        |layout| tally.get(layout).map_or("-".into(), |(same, all)| format!("{same} of {all}"));
    format!("| {name} | {} |\n", Vec::from_iter(Layout::ALL.iter().map(cell)).join(" | "))
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn the_first_choice_is_onednns() {
    let models = Models::load(data("models")).unwrap();
    let text = std::fs::read_to_string(data("conv_golden.csv")).unwrap();
    let mut lines = text.lines().map(|line| line.split(','));
    let header = lines.next().unwrap();
    let (mut by_arch, mut overall) = (BTreeMap::<Arch, Tally>::new(), Tally::new());
    for cells in lines {
        let row: HashMap<_, _> = header.clone().zip(cells).collect();
        if row["rank"] != "1" {
            continue;
        }
        let theirs = Kernel::from_row(|name| row.get(name).copied()).unwrap();
        let device = format!("{}:{}", row["arch"], row["eus"]).parse().unwrap();
        let (layer, layout) =
            (row["problem"].parse().unwrap(), row["layout"].parse::<Layout>().unwrap());
        let space = Space::new(device, &layer, theirs.shape.propagation(), theirs.types).unwrap();
        let ranking = Ranking::new(space.with_layout(layout), Some(&models)).unwrap();
        let ours = ranking.entries()[0].analysis.kernel.blocking;
        for tally in [by_arch.entry(device.arch()).or_default(), &mut overall] {
            let (same, all) = tally.entry(layout).or_default();
            (*same, *all) = (*same + usize::from(ours == theirs.blocking), *all + 1);
        }
    }
    let rows = String::from_iter(by_arch.iter().map(|(arch, tally)| row(arch.name(), tally)));
    assert_documented(&(rows + &row("All", &overall)));
    for (same, all) in by_arch.values().map(|tally| tally[&Layout::ChannelsLast]) {
        assert!(10 * same >= 9 * all);
    }
}

/// The limit on shared local memory of an Arc A770, worked out from a kernel's figures alone.
fn fits_an_a770(analysis: &Analysis) -> bool {
    let Analysis { kernel, thread_group: group, iteration: tile, .. } = analysis;
    let bytes = u64::from(kernel.types.source.bytes());
    let is_double = (group.m * group.n <= 8 || bytes == 4) && kernel.shape.size(Dim::Mb) > 1;
    let rows = u64::from(group.n > 1) * group.n * tile.m;
    let columns = u64::from(group.m > 1) * group.m * tile.n;
    let needed = if is_double { 2 } else { 3 } * bytes * tile.b * tile.k * (rows + columns);
    let per_thread = if kernel.hardware.fma() == Fma::Dpas { 2048 } else { 1024 };
    needed <= (per_thread * analysis.occupancy.group_size).min(65_536)
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn no_ranked_blocking_needs_too_much_local_memory() {
    let text = std::fs::read_to_string(data("shapes/conv_resnet_50.txt")).unwrap();
    let mut checked = 0;
    for (types, batch) in [("f16", 1), ("f16", 32), ("s8", 32), ("f32", 32)] {
        for layer in parse_list::<ConvProblem>(&text).unwrap() {
            let (device, layer) = ("a770".parse().unwrap(), layer.with_batch(batch).unwrap());
            for &pass in Propagation::ALL {
                let space = Space::new(device, &layer, pass, types.parse().unwrap()).unwrap();
                for &layout in Layout::ALL {
                    let ranking = Ranking::new(space.with_layout(layout).widened(), None).unwrap();
                    for entry in ranking.entries() {
                        assert!(fits_an_a770(&entry.analysis), "{entry:?}");
                        checked += 1;
                    }
                }
            }
        }
    }
    println!("{checked} blockings fit");
    assert!(checked > 100_000);
}
