//! Convolutions, worked by hand.

use approx::assert_abs_diff_eq;
use hwmodel::conv::{Analysis, Dim, Fma, Illegal, Kernel, Registers, Space};

const LAYER: &str = "mb32ic64ih56oc64kh3ph1";
const BLOCKING: &str = "l=ic4kh3kw3 T=oc2ow4 i=mb32ic16oc32";

pub fn space(device: &str, layer: &str, pass: &str, types: &str) -> Space {
    let (device, layer) = (device.parse().unwrap(), layer.parse().unwrap());
    Space::new(device, &layer, pass.parse().unwrap(), types.parse().unwrap()).unwrap()
}

fn analysis(pass: &str, blocking: &str) -> Analysis {
    space("a770", LAYER, pass, "f16").analyze(&blocking.parse().unwrap()).unwrap()
}

#[test]
fn features_of_a_forward_pass() {
    let found = analysis("fwd", BLOCKING);
    assert_eq!(found.padded.into_array(), [1, 32 * 56 * 56, 64, 64 * 9]);
    let ops = 2.0 * 100_352.0 * 64.0 * 576.0;
    let expected =
        [1., 1., 0., 1., ops, 784., 1., 4., 2., 1., 1., 32., 32., 16., 36., 1., 1., 2., 2.];
    assert_eq!(found.features, expected);
    assert_eq!((found.occupancy.waves, found.occupancy.wave_utilization), (4, 6272.0 / 8192.0));
    assert!(!found.atomic);

    let twice_the_least = 2.0 * f64::from(ops) / (2.05e9 * 512.0 * 256.0);
    assert_abs_diff_eq!(found.efficiency(twice_the_least).unwrap(), 0.5, epsilon = 1e-6);
    assert_abs_diff_eq!(found.seconds(0.5).unwrap() / twice_the_least, 1.0, epsilon = 1e-6);
    assert_eq!([0.0, -1.0, f64::NAN].map(|seconds| found.efficiency(seconds)), [None; 3]);
}

#[test]
fn padding_transposition_and_atomics() {
    let found = analysis("bwd_w", "l=oh7 T=oc2 i=ic16oc32ow16");
    assert_eq!(found.padded.into_array(), [1, 576, 64, 32 * 56 * 64]);
    assert_eq!((found.padding_efficiency, found.grid.k, found.atomic), (0.875, 32 * 8 * 4, true));
    let in_layout = |layer| {
        let layout_shape = Some(space("a770", layer, "bwd_w", "f16").shape());
        Kernel { layout_shape, ..found.kernel }.analyze().map(|one| one.padding_efficiency).ok()
    };
    assert_eq!(
        ["mb32ic64oc64ih56kh3ph1iw64kw3pw1", "ic8oc8iw4kw1"].map(in_layout),
        [Some(1.0), None]
    );
    let swapped = Kernel { transpose: true, ..found.kernel }.analyze().unwrap();
    assert_eq!((swapped.padded.m, swapped.iteration.n, swapped.thread_group.m), (64, 16, 2));
}

#[test]
fn axes_merge_or_move_to_the_width() {
    let shape = |layer, pass| space("a770", layer, pass, "f16").shape().to_string();
    assert_eq!(shape("g2ic8oc4ih7kh1", "fwd"), "g2mb2ic4oc2od1oh1ow49kd1kh1kw1");
    assert_eq!(shape("ic8oc4id9kd3ih1kh1iw5kw2", "bwd_d"), "g1mb2ic8oc4id1ih9iw5kd1kh3kw2");
}

#[test]
fn the_instruction_follows_device_types_and_channels() {
    for (device, layer, types, fma, vector) in [
        ("a770", LAYER, "f16", Fma::Dpas, 8),
        ("a770", LAYER, "tf32", Fma::Mad, 16),
        ("max1100", LAYER, "tf32", Fma::Dpas, 16),
        ("max1100", LAYER, "f64", Fma::Mad, 16),
        ("uhd770", LAYER, "u8s8u8", Fma::Dp4a, 8),
        ("uhd770", LAYER, "f16", Fma::Mad, 16),
        ("b580", "g32ic32oc32ih9kh3", "f16", Fma::Mad, 16),
        ("b580", "mb1ic3oc3ih9kh3", "f16", Fma::Mad, 16),
        ("b580", "mb8ic3oc3ih9kh3", "f16", Fma::Dpas, 16),
    ] {
        let space = space(device, layer, "fwd", types);
        assert_eq!((space.hardware().fma(), space.vector_width()), (fma, vector), "{space:?}");
    }
}

#[test]
fn an_illegal_blocking_has_its_reason() {
    let forward = space("a770", LAYER, "fwd", "f16");
    let registers = forward.registers(&BLOCKING.parse().unwrap());
    assert_eq!(registers, Registers { needed: (16 * 64 * 2 + 32 * 32 * 4) / 32, available: 240 });
    for (blocking, reason) in [
        ("i=iw8", "fwd has no dimension `iw`"),
        ("i=ic16oc4", "`i=` has oc4, but needs a power of two that is at least 8"),
        ("i=ic8oc8", "`i=` sums 8 terms, but dpas needs a power of two that is at least 16"),
        ("i=ic16oc8ow56", "`i=` makes a tile of 56 by 8, above 32 by 64"),
        ("i=mb32ic16oc64", "`i=` needs 352 registers, but 240 are available"),
        ("T=oc8ow16 i=ic16oc8", "`T=` has 128 threads, but a group holds at most 64"),
        ("T=ow16 i=ic16oc8", "`T=` has ow16, but a group has at most 8 threads a side"),
        ("l=ic2kh3kw3 i=ic16oc8", "a group must sum over all of `ic`: `l=` needs ic4"),
    ] {
        assert_eq!(forward.check(&blocking.parse().unwrap()).unwrap_err().to_string(), reason);
    }
    let looped = "l=ow2 i=ic16oc8".parse().unwrap();
    assert_eq!(forward.check(&looped), Err(Illegal::LoopOutsideSum { dim: Dim::Ow }));
    let strided = space("a770", "mb16ic8oc16ih14kh2sh2", "bwd_d", "f16");
    let split = "l=kh2kw2 T=iw2 i=mb16ic8oc16".parse().unwrap();
    assert_eq!(strided.check(&split), Err(Illegal::StrideSplit { strides: 7 }));
    let along_width = "l=kh2kw2 i=iw14ic8oc16".parse().unwrap();
    assert_eq!(strided.check(&along_width), Err(Illegal::StrideTile));
}

#[test]
fn all_candidates_of_a_small_layer() {
    let candidates = space("a770", "mb1ic16oc8iw8kw1", "fwd", "f16").candidates().unwrap();
    assert_eq!(candidates, ["i=ic16oc8ow8".parse().unwrap()]);
    let huge = space("b580", "mb1ic64oc64ih720720kh3ph1", "bwd_w", "f32");
    assert!(huge.candidates().unwrap_err().to_string().contains("limit of 500000"));
}

#[test]
fn few_channels_share_a_dpas_with_the_kernel_width() {
    let all = space("b580", "mb1ic3oc16iw14kw7", "fwd", "s8").candidates().unwrap();
    let splits = all.iter().map(|one| (one.iteration[Dim::Ic], one.iteration[Dim::Kw]));
    // The three channels lie in a block of four.
    let expected = [(4, 8), (8, 4), (16, 2), (32, 1)];
    assert_eq!(std::collections::BTreeSet::from_iter(splits), expected.into());
}

#[test]
fn ranking_orders_by_score_and_then_by_reduction() {
    let space = space("a770", LAYER, "bwd_w", "f16");
    let ranked = space.rank(|all| vec![0.5; all.len()]).unwrap();
    let reduction = |at: usize| ranked[at].analysis.loops.k * ranked[at].analysis.iteration.k;
    assert_eq!((ranked[0].score, reduction(0)), (0.5, 56 * 32));
    assert!(space.rank(|_| vec![0.5]).is_err());
    assert!(space.rank(|all| vec![f32::NAN; all.len()]).is_err());
    let small_tile = analysis("fwd", "l=ic4kh3kw3 i=mb8ic16oc8");
    assert!(analysis("fwd", BLOCKING).estimate() > 2.0 * small_tile.estimate());
}

#[test]
fn rows_name_the_column_at_fault() {
    let cells = analysis("fwd", BLOCKING).kernel.cells();
    let with = |column: &str, cell: &str| {
        let usual = |name: &str| Kernel::COLUMNS.iter().position(|known| *known == name);
        Kernel::from_row(
            |name| if name == column { Some(cell) } else { Some(&cells[usual(name)?]) },
        )
    };
    assert_eq!(with("problem", LAYER), with("arch", "xelp"));
    for (column, cell, start) in [
        ("eus", "", "column `eus`: a value is needed"),
        ("tg", "zz2", "column `tg`: `zz2`"),
        ("arch", "xe2", "column `hw`: `xehpg`: column `arch` gives `xehpc`"),
        ("problem", "ic8oc8iw4kw1", "column `desc`"),
    ] {
        let message = with(column, cell).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn an_analysis_serialises() {
    let json = serde_json::to_value(analysis("fwd", BLOCKING)).unwrap();
    assert_eq!((&json["kernel"]["tg"], &json["model"]), (&"oc2ow4".into(), &"xehpg_common".into()));
    assert_eq!(json["padded"]["k"], 576);
}
