//! Reading, searching and writing oneDNN's lookup table.

use hwmodel::conv::{Layout, Log, LookupTable, Space, TimedOn, TunedBlocking};

use crate::conv::space;

fn written(space: Space, config: &str) -> String {
    let entry = TunedBlocking::new(&space, config.parse().unwrap());
    entry.map_or_else(|error| error.to_string(), |entry| entry.to_string())
}

#[test]
fn the_nearest_entry_applies() {
    let keys =
        [("xe2", "mb1"), ("xe2:bmg", "mb8"), ("xe2", "mb12"), ("xe2", "mb16b"), ("xe2", "mb32")];
    let line =
        |(hw, batch)| format!("{hw} dpas fwd x8:x8:any {batch} g2ic32ih9oc4kh3 simd=16 i=oc16\n");
    let table: LookupTable = keys.map(line).concat().parse().unwrap();
    let batch = |device, types, layout| {
        let space = space(device, "g2mb16ic64oc8ih9kh3", "fwd", types).with_layout(layout);
        table.find(&space).map(|entry| entry.problem.batch())
    };
    assert_eq!(batch("b580", "s8", Layout::ChannelsLast), Some(8));
    assert_eq!(batch("xe2:64", "u8s8f32", Layout::ChannelsLast), Some(12));
    assert_eq!(batch("b580", "s8", Layout::Blocked), Some(16));
    for (device, types) in [("b580", "f16"), ("b580", "hf8"), ("a770", "s8")] {
        assert_eq!(batch(device, types, Layout::ChannelsLast), None);
    }
}

#[test]
fn a_pointwise_layer_is_found_by_its_merged_axes() {
    let layer = space("b580", "mb1ic64ih8oc64kh1", "fwd", "f16");
    let has = |desc| {
        let line = format!("xe2 dpas fwd x16:x16:any mb1 {desc} simd=16 i=oc16");
        line.parse::<LookupTable>().unwrap().find(&layer).is_some()
    };
    assert!(has("ic64iw64oc64ow64kw1pw0") && !has("ic64ih8oc64oh8kh1ph0"));
}

#[test]
fn lines_are_spelled_as_onednn_compares_them() {
    let blocked =
        space("a770", "g2mb32ic64oc128ih56kh3sh2ph1", "fwd", "bf16").with_layout(Layout::Blocked);
    assert_eq!(
        written(blocked, "l=kw3ic2kh3 i=oc32mb32ic16 bufs=0"),
        "xehpg:dg2 dpas fwd x16:x16:any mb32b g2ic32ih56oc64oh28kh3sh2ph1 \
         simd=8 l=ic2kh3kw3 T=x i=ic16mb32oc32 bufs=0"
    );
    let cropped = space("xehpc:448", "mb1ic16oc16ih12oh8kh3iw20ow18kw3", "bwd_d", "f32");
    let line = written(cropped, "l=kh3kw3 i=ic16iw10oc16");
    assert_eq!(
        line,
        "xehpc mad bwd_d any:f32:f32 mb1 ic16ih12iw20oc16oh8ow18kh3kw3ph-1pw0 \
         simd=16 l=kh3kw3 T=x i=ic16iw10oc16"
    );
    assert!(line.parse::<LookupTable>().unwrap().find(&cropped).is_some());
    assert!(written(blocked, "l=kh3kw3 i=mb32ic32oc32").contains("oneDNN would ignore it"));
}

#[test]
fn a_table_reads_alike_as_lines_and_as_source() {
    let line = "xe2 mad fwd f32:f32:any mb1 ic8oc8 simd=16 l=x T=x i=ic8oc16";
    let older = line.replace("ic8oc16", "ic8oc32");
    let source = format!(
        "#include \"a.hpp\"\nget_lookup_table_entries() {{\n  \"{line}\",\n  nullptr,\n}};"
    );
    let typed = format!("\u{feff}# mine\r\n{older}\r\n\r\n  {} # new\r\n", line.to_uppercase());
    for text in [source, typed] {
        assert_eq!(text.parse::<LookupTable>().unwrap().to_string(), format!("{line}\n"));
    }
    assert!(
        "# top\nxe2 dpas".parse::<LookupTable>().unwrap_err().to_string().starts_with("line 2")
    );
}

#[test]
fn the_fastest_that_onednn_would_take_is_written() {
    let row = |types, tiles, time| {
        format!(
            "perf,conv,xe2:bmg,dpas,fwd,{types},mb1ic64iw64oc64ow64kw1pw0,16,{tiles},{time},1\n"
        )
    };
    let rows = [
        row("f16", "ic2,ow2,ic32oc32ow16,-1", 1500),
        row("f16", "ic4,ow2,ic16oc32ow16,-1", 1000),
        row("f16", "ic2,ow4,ic32oc32ow16,0", 1250),
        row("bf16", "ic2,x,ic32oc32ow16,-1", 900),
    ];
    let log = Log::parse(&rows.concat(), TimedOn { device: "b580".parse().ok(), layout: None });
    let (table, warnings) = LookupTable::of_fastest(&log.unwrap().timings).unwrap();
    assert_eq!(
        table.to_string(),
        "xe2:bmg dpas fwd x16:x16:any mb1 ic64iw64oc64ow64kw1pw0 \
         simd=16 l=ic2 T=ow4 i=ic32oc32ow16 bufs=0\n"
    );
    let [shallow, same_key] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(shallow.contains("25.0% slower") && same_key.contains("same key"), "{warnings:?}");
}
