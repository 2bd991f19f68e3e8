//! Pooling, worked by hand.

use hwmodel::pool::{Algorithm, CutEnd, Pooling, Refusal, Warning};
use hwmodel::{Arch, DataType};

fn pooling(device: &str, layer: &str, layout: &str) -> Pooling {
    let (device, layer) = (device.parse().unwrap(), layer.parse().unwrap());
    let mut pooling = Pooling::new(device, layer, Algorithm::Max, DataType::F16);
    pooling.layout = layout.parse().unwrap();
    pooling
}

fn refusal(pooling: &Pooling) -> Option<Refusal> {
    pooling.analyze().unwrap().plan.err()
}

#[test]
fn a_small_window() {
    let analysis = pooling("a770", "mb1ic64ih112kh3sh2ph1", "nhwc").analyze().unwrap();
    let expected = "64,mb1ic64ih112oh56kh3sh2ph1,f16,1,64,0,1 64 1 56 64,1 64 1 1 1 1 3 3,1 1 64,\
        1 56 1,16 56 64,16 1 64,87.5,87.5,stuck,1 64 1 1 1 1 1 3/1 56 1;1 32 1 1 1 1 1 3/2 56 1";
    assert_eq!(analysis.cells().join(","), expected);
    let json = serde_json::to_value(&analysis).unwrap();
    assert_eq!((&json["plan"]["cut_end"], json["refusal"].is_null()), (&"stuck".into(), true));
}

#[test]
fn a_large_window() {
    let plan = pooling("a770", "mb1ic16ih32kh4sh4", "nhwc").analyze().unwrap().plan.unwrap();
    assert_eq!((plan.thread_group, plan.kernel_grid), ([1, 2, 8], [1, 1, 4]));
    let windows = Vec::from_iter(plan.cuts().map(|cut| cut.loops.window));
    assert_eq!(windows, [[1, 2, 4], [1, 1, 4], [1, 1, 2], [1, 1, 1]]);
    assert_eq!((plan.cut_end, plan.warnings), (CutEnd::Done, vec![]));
}

#[test]
fn wrong_grids_come_with_a_warning() {
    let warnings = |layer| pooling("a770", layer, "nhwc").analyze().unwrap().plan.unwrap().warnings;
    let dropped = Warning::CutDropsChannels { covered: 32, channels: 48 };
    assert_eq!(warnings("mb8ic48ih112kh3sh2"), [dropped, Warning::CutsGetStuck]);
    // Groups of 64 columns become six groups of ten.
    let (covered, outputs) = (1536 * 16 * 64 * 60, 1536 * 16 * 64 * 64);
    assert_eq!(warnings("mb1536ic16ih128kh2sh2"), [Warning::GridDropsOutputs { covered, outputs }]);
}

#[test]
fn refusals_have_their_reason() {
    for (device, layer, layout, reason) in [
        ("xe2:64:64", "ic16ih9kh3", "nhwc", Refusal::ThreadGroup { threads: 4 }),
        ("a770", "ic16ih9kh3", "nchw", Refusal::ChannelsNotInnermost),
        ("a770", "ic24ih9kh3", "nhwc", Refusal::ChannelBlock { block: 24, simd: 16 }),
        ("b580", "ic16id9kd3", "nhwc", Refusal::DeepWindow),
        ("a770", "ic16ih7kh7", "nhwc", Refusal::Global),
        ("a770", "ic16ih9kh3dh1", "nhwc", Refusal::Dilated),
        ("a770", "ic24ih9kh3sh2ph1", "nChw16c", Refusal::PaddedChannelsAndAxis),
    ] {
        assert_eq!(refusal(&pooling(device, layer, layout)), Some(reason));
    }
    let mut layer = pooling("a770", "ic24ih9kh3", "nChw16c");
    for (ops, refused) in
        [("relu+mul", false), ("linear:2:0", false), ("linear:1:0.5", true), ("sum", true)]
    {
        layer.post_ops = ops.parse().unwrap();
        assert_eq!(refusal(&layer), refused.then_some(Refusal::PaddedChannelsAndPostOps), "{ops}");
    }
    layer.source = DataType::Bf16;
    assert_eq!(refusal(&layer), Some(Refusal::MixedTypes));
    layer.destination = DataType::Bf16;
    let unsupported = Refusal::UnsupportedType { kind: DataType::Bf16, arch: Arch::XeHpg };
    assert_eq!(refusal(&layer), Some(unsupported));
}

#[test]
fn settings_out_of_range_are_errors() {
    let mut layer = pooling("a770", "ic16ih9kh3", "nhwc");
    layer.simd = 0;
    assert!(layer.analyze().is_err());
    assert!(pooling("a770", "ic16id16777216kd2", "nhwc").analyze().is_err());
    assert!("nChw0c".parse::<hwmodel::pool::Layout>().is_err());
}
