//! Shared local memory, layouts and transposition, worked by hand.

use std::collections::BTreeSet;

use hwmodel::conv::{Dim, Illegal, Layout, Layouts, Space};

use crate::conv::space;

const LAYER: &str = "mb32ic64ih56oc64kh3ph1";

fn check(space: Space, blocking: &str) -> Result<(), Illegal> {
    space.check(&blocking.parse().unwrap())
}

/// The depths of the candidates' tiles, and the dimensions that those run along.
fn forms(space: Space) -> (Vec<u32>, Vec<Dim>) {
    let tiles = Vec::from_iter(space.candidates().unwrap().iter().map(|one| one.iteration));
    let depths = BTreeSet::from_iter(tiles.iter().map(|tile| tile[Dim::Ic]));
    let axes = [Dim::Mb, Dim::Ow].into_iter().filter(|&dim| tiles.iter().any(|tile| tile[dim] > 1));
    (depths.into_iter().collect(), axes.collect())
}

#[test]
fn shared_local_memory_limits_groups_before_xehpc() {
    let over = |needed, available| Err(Illegal::OutOfLocalMemory { needed, available });
    let sixteen = "l=ic2kh3kw3 T=oc4ow4 i=mb32ic32oc16";
    let eight = "l=ic2kh3kw3 T=oc2ow4 i=mb32ic32oc16";
    let bytes_per_line = 32 * 2;
    let a770 = space("a770", LAYER, "fwd", "f16");
    assert_eq!(check(a770, sixteen), over(3 * bytes_per_line * (4 * 32 + 4 * 16), 32_768));
    assert_eq!(check(space("max1100", LAYER, "fwd", "f16"), sixteen), Ok(()));
    // Two buffers fill the share of eight threads exactly, but a single image needs three.
    assert_eq!(check(a770, eight), Ok(()));
    let single = space("a770", "mb1ic64ih56oc64kh3ph1", "fwd", "f16");
    assert_eq!(check(single, &eight.replace("mb32", "ow32")), over(24_576, 16_384));
    // XeLP has half as much, for 112 threads.
    let xelp = space("uhd770", LAYER, "fwd", "f32");
    assert_eq!(check(xelp, "l=ic4kh3kw3 T=oc2 i=mb16ic16oc16"), over(4096, 65_536 / 56));
}

#[test]
fn the_layout_sets_the_depth_and_a_wide_list_has_both() {
    let usual = space("max1100", LAYER, "fwd", "f16");
    assert_eq!(forms(usual), (vec![32], vec![Dim::Mb]));
    assert_eq!(forms(usual.with_layout(Layout::Blocked)), (vec![16], vec![Dim::Mb]));
    assert_eq!(forms(usual.widened()), (vec![16, 32], vec![Dim::Mb, Dim::Ow]));
    let single = space("max1100", "mb1ic64ih56oc64kh3ph1", "fwd", "f16").widened();
    assert!(single.candidates().unwrap().iter().all(|one| one.iteration[Dim::Ow] > 1));
}

#[test]
fn channels_last_passes_to_a_tensor_that_is_left_to_onednn() {
    let depths = |pass, layouts: &str| {
        let space =
            space("max1100", LAYER, pass, "f16").with_layout(layouts.parse::<Layouts>().unwrap());
        let all = space.candidates().unwrap();
        BTreeSet::from_iter(all.iter().map(|one| space.analyze(one).unwrap().iteration.k))
    };
    assert_eq!(
        [depths("fwd", "any:nhwc"), depths("bwd_d", "nhwc:any")],
        [[32].into(), [32].into()]
    );
    assert_eq!(
        [depths("fwd", "nchw:nhwc"), depths("bwd_d", "nchw:nhwc")],
        [[16].into(), [32].into()]
    );
}

#[test]
fn blocks_pad_the_shape_and_bound_the_tile() {
    let blocked = space("a770", "mb40ic20oc20iw8kw1", "fwd", "f16").with_layout(Layout::Blocked);
    let analysis = blocked.analyze(&"l=ic2 i=mb32ic16oc32".parse().unwrap()).unwrap();
    let padded = analysis.kernel.layout_shape.unwrap().to_string();
    assert_eq!((&*padded, analysis.padding_efficiency), ("g1mb64ic32oc32od1oh1ow8kd1kh1kw1", 1.0));
    let split = Illegal::SplitsBlock { dim: Dim::Mb, block: 32 };
    assert_eq!(check(blocked, "l=ic2 i=mb20ic16oc32"), Err(split));
    let small = Illegal::TileTooSmall { rows: 8, least: 16 };
    assert_eq!(check(blocked, "l=ic2 i=mb8ic16oc32"), Err(small));
}

#[test]
fn plain_rows_and_few_channels_are_transposed() {
    let plain = |device, layer| space(device, layer, "fwd", "f16").with_layout(Layout::Plain);
    let pointwise = "mb32ic64ih56oc64kh1";
    let transposed = plain("max1100", pointwise);
    assert!(transposed.is_transposed());
    assert!(!plain("a770", pointwise).is_transposed() && !plain("max1100", LAYER).is_transposed());
    // The planes of 7 by 7 are not aligned.
    assert!(!plain("max1100", "mb32ic64ih7oc64kh1").is_transposed());
    assert_eq!(forms(transposed).1, [Dim::Ow]);

    let long = "l=ic2 i=ic32oc16ow64";
    assert_eq!(check(transposed, long), Ok(()));
    assert_eq!(transposed.analyze(&long.parse().unwrap()).unwrap().iteration.n, 64);
    assert!(check(transposed.with_layout(Layout::ChannelsLast), long).is_err());
    let both = Illegal::TwoVectors { first: Dim::Mb, second: Dim::Ow };
    assert_eq!(check(transposed, "l=ic2 i=mb2ic32oc16ow16"), Err(both));

    let is_transposed = |layer, pass| space("a770", layer, pass, "f32").is_transposed();
    assert!(is_transposed("mb32ic2oc2ih9kh3", "fwd") && !is_transposed("mb32ic3oc3ih9kh3", "fwd"));
    assert!(is_transposed("mb8ic16oc3ih9kh3", "bwd_w") && !is_transposed("g8ic8oc8ih9kh1", "fwd"));
}
