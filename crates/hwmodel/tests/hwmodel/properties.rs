//! Properties of seeded random inputs. Overflow panics in a test build, so these also check limits.

use hwmodel::conv::{
    Blocking, Case, Dim, Kernel, Layouts, Log, LookupTable, Shape, Space, TimedOn, TunedBlocking,
};
use hwmodel::pool::{Algorithm, CutEnd, Layout, Pooling, PostOps};
use hwmodel::{
    Arch, ConvProblem, DataType, Device, PoolProblem, Propagation, TypeConfig, parse_list,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

/// Mostly small, at times of any magnitude up to the limit.
fn size() -> impl Strategy<Value = u32> {
    prop_oneof![8 => 1..70_u32, 1 => (0..=24_u32).prop_flat_map(|bits| 1..=1_u32 << bits)]
}

fn axes() -> impl Strategy<Value = String> {
    let kernel = prop_oneof![4 => 1..4_u32, 1 => size()];
    let axis = (size(), kernel, 1..4_u32, proptest::option::of(size()));
    proptest::collection::vec(axis, 1..4).prop_map(|axes| {
        let write = |((input, kernel, stride, output), x): ((u32, u32, u32, Option<u32>), char)| {
            let last = output.map_or(format!("p{x}{}", kernel / 2), |size| format!("o{x}{size}"));
            format!("i{x}{input}k{x}{kernel}s{x}{stride}{last}")
        };
        axes.into_iter().zip(['w', 'h', 'd']).map(write).collect()
    })
}

fn device() -> impl Strategy<Value = Device> {
    (
        select(Arch::ALL),
        prop_oneof![16..600_u32, Just(1 << 16)],
        select(&[64, 256, 1024, 1 << 31][..]),
    )
        .prop_map(|(arch, eus, work_group)| Device::new(arch, eus, work_group).unwrap())
}

fn convolution() -> impl Strategy<Value = ConvProblem> {
    let channels = || prop_oneof![Just(1), size()];
    (
        select(&[1_u32, 1, 2, 48][..]),
        size(),
        channels(),
        channels(),
        axes(),
        "(n[a-z*\"0-9é]{0,5})?",
    )
        .prop_filter_map("not a layer", |(g, mb, ic, oc, axes, name)| {
            format!("g{g}mb{mb}ic{}oc{}{axes}{name}", g * ic, g * oc).parse().ok()
        })
}

fn space() -> impl Strategy<Value = Space> {
    let types = select(&["f16", "u8s8f32", "bf8", "f32", "tf32", "f64"][..]);
    let layout = || select(hwmodel::conv::Layout::ALL);
    let layout =
        (layout(), layout()).prop_map(|(source, destination)| Layouts { source, destination });
    (device(), convolution(), select(Propagation::ALL), types, layout).prop_filter_map(
        "too large",
        |(device, layer, pass, types, layout)| {
            Some(Space::new(device, &layer, pass, types.parse().unwrap()).ok()?.with_layout(layout))
        },
    )
}

fn blocking() -> impl Strategy<Value = Blocking> {
    let tile = || {
        let factor = prop_oneof![4 => size(), 1 => Just(1 << 31)];
        proptest::collection::btree_map(select(Dim::ALL), factor, 1..4)
            .prop_map(|tile| String::from_iter(tile.iter().map(|(dim, n)| format!("{dim}{n}"))))
    };
    [tile(), tile(), tile()].prop_map(|[l, t, i]| format!("l={l} T={t} i={i}").parse().unwrap())
}

fn pooling() -> impl Strategy<Value = Pooling> {
    let layer = (size(), size(), axes()).prop_filter_map("not a layer", |(mb, vectors, axes)| {
        format!("mb{mb}ic{}{axes}", 16 * vectors).parse::<PoolProblem>().ok()
    });
    let block =
        || prop_oneof![(0..=12_u32).prop_map(|bits| 1 << bits), (1..40_u32).prop_map(|n| 16 * n)];
    let blocked = (proptest::option::of(block()), block());
    let blocked = blocked.prop_map(|(batch, channels)| Layout::Blocked { batch, channels });
    let layout = prop_oneof![Just(Layout::ChannelsLast), blocked];
    let lanes = (select(&[128, 256][..]), select(&[8, 16, 32][..]));
    (device(), layer, select(Algorithm::ALL), select(DataType::ALL), layout, lanes).prop_map(
        |(device, layer, algorithm, kind, layout, (registers, simd))| {
            let mut pooling = Pooling::new(device, layer, algorithm, kind);
            (pooling.layout, pooling.registers, pooling.simd) = (layout, registers, simd);
            pooling
        },
    )
}

fn cell<'a>(columns: &[&str], cells: &'a [String], name: &str) -> Option<&'a str> {
    columns.iter().position(|column| *column == name).map(|at| cells[at].as_str())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn what_is_printed_parses_back(layer in convolution(), blocking in blocking(), device in device()) {
        prop_assert_eq!(layer.to_string().parse(), Ok(layer));
        prop_assert_eq!(blocking.to_string().parse(), Ok(blocking));
        prop_assert_eq!(device.to_string().parse(), Ok(device));
    }

    #[test]
    fn noise_never_panics(text in "(mb|g|ic|oc|[iokspd][dhw]|[0-9]{1,11}|[ilT]=|[-_ n*:#\\\\\"é\n]){0,14}") {
        let errors = [
            text.parse::<ConvProblem>().err(),
            text.parse::<PoolProblem>().err(),
            text.parse::<Blocking>().err(),
            text.parse::<TypeConfig>().err(),
            text.parse::<Device>().err(),
            text.parse::<Layout>().err(),
            text.parse::<PostOps>().err(),
            Shape::parse(&text, Propagation::Forward).err(),
            parse_list::<ConvProblem>(&text).err(),
            format!("xe2 mad fwd any:any:any mb1 {text} simd=8 i=x").parse::<LookupTable>().err(),
            Case::parse_all(&format!("cfg={text} --conv --dt={text}"), |_| Ok(text.clone())).err(),
            Log::parse(&format!("perf,conv,xe2,mad,fwd,f32,{text},8,x,x,x,0,1,1"), TimedOn::default()).err(),
        ];
        for error in errors.iter().flatten() {
            prop_assert!(error.to_string().len() < 1000);
        }
    }

    #[test]
    fn any_blocking_is_analysed_or_refused(space in space(), blocking in blocking()) {
        if space.check(&blocking).is_ok() {
            let registers = space.registers(&blocking);
            prop_assert!(registers.needed <= registers.available.into());
        }
        let Ok(analysis) = space.analyze(&blocking) else { return Ok(()) };
        prop_assert!(analysis.features.iter().all(|value| value.is_finite()));
        prop_assert!((0.0..=1.0).contains(&analysis.score(analysis.estimate())));
        let cells = analysis.kernel.cells();
        let unpadded = Kernel { layout_shape: None, ..analysis.kernel };
        prop_assert_eq!(Kernel::from_row(|name| cell(&Kernel::COLUMNS, &cells, name)), Ok(unpadded));
    }

    #[test]
    fn cuts_end_and_keep_the_work_unless_warned(pooling in pooling()) {
        let cells = pooling.cells();
        let read = Pooling::from_row(|name| cell(&Pooling::COLUMNS, &cells, name));
        prop_assert_eq!(read.as_ref(), Ok(&pooling));
        let Ok(Ok(plan)) = pooling.analyze().map(|analysis| analysis.plan) else { return Ok(()) };
        prop_assert!(plan.cuts().take(200).count() < 200);

        let last = plan.cuts().last().map_or(plan.loops, |cut| cut.loops);
        let vectors = if plan.cut_end == CutEnd::Stuck { 2 } else { 1 };
        prop_assert_eq!((last.batch, last.channels), (1, vectors * i64::from(pooling.simd)));
        let outputs: i64 = plan.padded.iter().product();
        let drops = plan.warnings.iter().any(|warning| warning.to_string().contains("covers only"));
        for cut in plan.cuts() {
            let threads: i64 = cut.kernel_grid.iter().chain(&plan.thread_group).product();
            prop_assert!(drops || threads * cut.loops.batch * cut.loops.channels >= outputs);
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn candidates_are_legal_and_distinct(space in space()) {
        let candidates = match space.candidates() {
            Ok(candidates) => candidates,
            Err(error) => {
                prop_assert!(error.to_string().contains("limit"));
                return Ok(());
            }
        };
        let distinct = std::collections::HashSet::<_>::from_iter(&candidates);
        prop_assert_eq!(distinct.len(), candidates.len());
        prop_assert_eq!(candidates.is_empty(), space.max_thread_group() == 0);
        let Ok(wide) = space.widened().candidates() else { return Ok(()) };
        prop_assert_eq!(wide.iter().filter(|one| distinct.contains(one)).count(), distinct.len());
        for blocking in &wide {
            prop_assert_eq!(space.check(blocking), Ok(()));
        }
    }

    #[test]
    fn an_entry_parses_back_and_is_found_for_its_space(space in space(), buffers in -1..4) {
        let Some(&blocking) = space.candidates().unwrap_or_default().first() else { return Ok(()) };
        let config = format!("{blocking} bufs={buffers}").parse().unwrap();
        let Ok(entry) = TunedBlocking::new(&space, config) else { return Ok(()) };
        match entry.to_string().parse::<LookupTable>() {
            Ok(table) => prop_assert_eq!(table.find(&space), Some(&entry)),
            // Merged axes can be longer than any that is read.
            Err(error) => prop_assert!(error.to_string().contains("limit"), "{}", error),
        }
    }
}
