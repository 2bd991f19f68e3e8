//! Where the blockings that oneDNN found by timing land in our ranking.

use hwmodel::conv::TunedBlocking;
use hwmodel::{Arch, Device};

use crate::*;

/// The list does not say how large its devices were.
fn device(arch: Arch) -> Device {
    let eus = match arch {
        Arch::XeLp | Arch::Xe3 => 96,
        Arch::Xe2 => 160,
        _ => 512,
    };
    format!("{arch}:{eus}").parse().unwrap()
}

/// A row of the table in the docs.
fn row(name: &str, tuned: &[TunedBlocking], models: Option<&Models>) -> String {
    let (mut ranks, mut lengths, mut legal) = (Vec::new(), Vec::new(), 0);
    for entry in tuned {
        let types = entry.example_types();
        let space = Space::new(device(entry.arch), &entry.problem, entry.propagation, types);
        let ranking = Ranking::new(space.unwrap().with_fma(entry.fma), models).unwrap();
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
    let (all, listed, first, ten) = (tuned.len(), ranks.len(), within(1), within(10));
    let (rank, length) = (ranks[listed / 2], lengths[listed / 2]);
    format!("| {name} | {all} | {legal} | {listed} | {first} | {ten} | {rank} | {length} |\n")
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn the_docs_say_where_tuned_blockings_land() {
    let text = std::fs::read_to_string(data("shapes/tuned_blockings.txt")).unwrap();
    let tuned = TunedBlocking::parse_list(&text).unwrap();
    let models = Models::load(data("models")).unwrap();
    let rows = row("oneDNN's models", &tuned, Some(&models)) + &row("The estimate", &tuned, None);
    println!("{rows}");
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/gpu.md");
    assert!(std::fs::read_to_string(page).unwrap().contains(&rows), "docs/gpu.md is out of date");
}
