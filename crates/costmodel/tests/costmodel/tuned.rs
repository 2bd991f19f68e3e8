//! Blockings that were found by timing: how they are ranked, and where oneDNN's own land.

use hwmodel::Arch;
use hwmodel::conv::{Illegal, Layout, LookupTable, TunedBlocking};

use crate::*;

#[test]
fn an_entry_comes_first_unless_onednn_would_ignore_it() {
    let space = space(&"mb32ic64ih56oc64kh3ph1".parse().unwrap());
    let ranked = |config: &str| {
        let key = "xehpg dpas fwd x16:x16:any mb16 ic64ih56oc64oh56kh3ph1 simd=8";
        Ranking::with_table(space, None, &format!("{key} {config}").parse().unwrap()).unwrap()
    };
    let by_score = Ranking::new(space, None).unwrap();
    let (best, worst) = (by_score.entries()[0], by_score.entries().last().unwrap().analysis);

    let candidate = ranked(&worst.kernel.blocking.to_string());
    let [first, second, ..] = candidate.entries() else { panic!() };
    assert_eq!((first.analysis, first.rank, first.tuned), (worst, 1, true));
    assert_eq!((second.analysis, second.rank, second.tuned), (best.analysis, 2, false));
    assert_eq!(candidate.entries().len(), by_score.entries().len());

    let along_width = ranked("l=ic2kh3kw3 T=x i=ic32oc32ow8");
    assert_eq!(along_width.entries().len(), by_score.entries().len() + 1);
    assert_eq!(along_width.entries()[0].analysis.iteration.m, 8);

    let shallow = ranked("l=ic4kh3kw3 T=x i=ic16mb32oc32");
    assert_eq!(shallow.entries(), by_score.entries());
    assert_eq!(shallow.looked_up().unwrap().1, Err(Illegal::UnusualDepth { terms: 16, usual: 32 }));
}

/// The table does not say how large its devices were, and of the layout only whether the batch was
/// in blocks.
fn space_of(entry: &TunedBlocking) -> Space {
    let eus = if entry.arch == Arch::Xe2 { 160 } else { 512 };
    let device = format!("{}:{eus}", entry.arch).parse().unwrap();
    let layout = if entry.batch_blocked { Layout::Blocked } else { Layout::ChannelsLast };
    let space = Space::new(device, &entry.problem, entry.propagation, entry.example_types());
    space.unwrap().with_fma(entry.fma).with_layout(layout)
}

/// A row of the table in the manual, and the number of entries that are candidates.
fn row(name: &str, table: &LookupTable, models: Option<&Models>, wide: bool) -> (String, usize) {
    let (mut ranks, mut lengths, mut legal) = (Vec::new(), Vec::new(), 0);
    for entry in table.entries() {
        let space = if wide { space_of(entry).widened() } else { space_of(entry) };
        let ranking = Ranking::with_table(space, models, &LookupTable::default()).unwrap();
        let Ok(place) = ranking.place(&entry.blocking) else { continue };
        legal += 1;
        if place.candidate {
            ranks.push(place.rank);
            lengths.push(ranking.entries().len());
        }
    }
    ranks.sort_unstable();
    lengths.sort_unstable();
    let within = |top| ranks.iter().filter(|&&rank| rank <= top).count();
    let (listed, first, ten) = (ranks.len(), within(1), within(10));
    let (rank, length) = (ranks[listed / 2], lengths[listed / 2]);
    (format!("| {name} | {legal} | {listed} | {first} | {ten} | {rank} | {length} |\n"), listed)
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn the_docs_say_where_tuned_blockings_land() {
    let text = std::fs::read_to_string(data("shapes/tuned_blockings.txt")).unwrap();
    let (table, models) = (text.parse().unwrap(), Models::load(data("models")).unwrap());
    let [usual, estimate, wide, wide_estimate] = [
        row("oneDNN's models", &table, Some(&models), false),
        row("The estimate", &table, None, false),
        row("oneDNN's models, `--wide`", &table, Some(&models), true),
        row("The estimate, `--wide`", &table, None, true),
    ];
    assert_documented(&[usual.0, estimate.0, wide.0, wide_estimate.0].concat());
    assert!(wide.1 >= 385);
}
