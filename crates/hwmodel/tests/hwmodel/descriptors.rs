//! Descriptors, lists and names, worked by hand.

use hwmodel::conv::{Blocking, Shape, Tile};
use hwmodel::{
    Arch, Axis, ConvProblem, Device, Error, PoolProblem, Propagation, TypeConfig, parse_list,
};

fn conv(text: &str) -> ConvProblem {
    text.parse().unwrap()
}

fn refusal(text: &str) -> String {
    text.parse::<ConvProblem>().unwrap_err().to_string()
}

#[test]
fn missing_values_are_derived() {
    let axis = Axis { input: 224, output: 112, kernel: 7, stride: 2, dilation: 0, padding: 3 };
    assert_eq!(conv("ic3oc64ih224kh7sh2ph3").axes(), [Axis::UNIT, axis, axis]);
    assert_eq!(conv("ic3oc64id224od112kd7sd2").axes(), [Axis { padding: 2, ..axis }; 3]);
    assert_eq!(conv("ic3oc8iw20kw3dw2").axes()[2].output, 14);
    assert_eq!(conv("ic3oc8iw20ow10kw3").axes()[2].padding, -4);
    assert_eq!(conv("ic9_IC4_oc8_iw5kw1_"), conv("mb2g1ic4oc8iw5ow5kw1sw1dw0pw0"));
}

#[test]
fn a_name_is_not_searched_for_keys() {
    let layer = conv("ic3oc8ih9kh3n\"vgg16:mb7*4\"");
    assert_eq!((layer.label().name.as_str(), layer.label().repeats), ("vgg16:mb7", 4));
    assert_eq!((layer.groups(), layer.batch()), (1, 2));
}

#[test]
fn errors_point_at_the_bad_token() {
    for (text, expected, at) in [
        ("ic3oc8zz4ih9kh3", "zz4", 7),
        ("ic3oc8ih9kh3ph-1", "ph-1", 13),
        ("ic3oc8ih9kh", "kh", 10),
        ("_ic3oc8ih9kh3", "_", 1),
        ("ic3__oc8ih9kh3", "_", 5),
        ("ic3oc8ih9kh3sh0", "sh0", 13),
        ("g2ic3oc8ih9kh3", "ic3", 3),
        ("ic3oc8ih2kh5", "kh5", 10),
        ("ic3oc8id4kd1ih4kh1", "id4", 7),
        ("ic3oc8ih9×9", "×", 10),
        ("ic3oc99999999999999999999", "oc99999999999999999999", 4),
        ("ic3oc8ih9kh3nx*0", "nx*0", 13),
    ] {
        let Err(Error::Token { token, position, .. }) = text.parse::<ConvProblem>() else {
            panic!("no token is blamed in {text}");
        };
        assert_eq!((token.as_str(), position), (expected, at), "{text}");
    }
    assert!(refusal("ic3ih9kh3").contains("`oc` is missing"));
    assert!(refusal("ic3oc8ih9").contains("`kh` is missing"));
    assert!(refusal("ic3oc8").contains("no axis"));
    assert!("ic3oc8ih9kh3".parse::<PoolProblem>().is_err());
}

#[test]
fn input_past_a_limit_is_refused_briefly() {
    let message = refusal(&"ic1".repeat(1_000_000));
    assert!(message.contains("4096 bytes") && message.len() < 300, "{message}");
    for layer in ["ic1oc1id16777216kd1", "mb16777216ic16777216oc16777216ih9kh3"] {
        let error = Shape::new(&conv(layer), Propagation::Forward).unwrap_err();
        assert!(error.to_string().contains("limit"), "{error}");
    }
}

#[test]
fn lists_have_comments_and_joined_words() {
    let list = "\u{feff}# title\r\nic1oc1iw4kw1 ic2oc2\\ # note\r\n\r\n  iw4kw1n\"a#b\"\r\n";
    let expected = [conv("ic1oc1iw4kw1"), conv("ic2oc2iw4kw1na#b")];
    assert_eq!(parse_list::<ConvProblem>(list).unwrap(), expected);
    for bad in ["ic1oc1iw4kw1\n\n--reset", "\n\nic1oc1iw4kw1\\\n"] {
        assert!(matches!(parse_list::<ConvProblem>(bad), Err(Error::Line { line: 3, .. })));
    }
}

#[test]
fn canonical_descriptors_omit_copied_axes() {
    for (text, canonical) in [
        ("ic8id9kd3sd3", "mb2ic8id9od3kd3sd3pd0"),
        ("ic8ih9kh3iw9kw3", "mb2ic8ih9oh7kh3ph0"),
        ("ic8ih9kh3iw8kw2sw2", "mb2ic8ih9iw8oh7ow4kh3kw2sw2ph0pw0"),
    ] {
        assert_eq!(text.parse::<PoolProblem>().unwrap().canonical(), canonical);
    }
}

#[test]
fn tiles_and_blockings_are_strict() {
    let blocking: Blocking = "i=oc8ic4 T=x".parse().unwrap();
    assert_eq!(blocking.to_string(), "l=x T=x i=ic4oc8");
    for bad in ["", "ic0", "ic2ic4", "ic2n", "sw2", "ic2x"] {
        assert!(bad.parse::<Tile>().is_err(), "{bad}");
    }
    for bad in ["l=x T=x", "i=x i=x", "i=x regs=8", "ic4"] {
        assert!(bad.parse::<Blocking>().is_err(), "{bad}");
    }
    assert!(Shape::parse("mb2ic8oc8oh7kh3", Propagation::Forward).is_err());
}

#[test]
fn types_and_devices_by_name() {
    assert_eq!("U8:s8:BF16".parse::<TypeConfig>().unwrap().to_string(), "u8s8bf16");
    for bad in ["", "f16f16", "f17", "s16"] {
        assert!(bad.parse::<TypeConfig>().is_err(), "{bad}");
    }
    let device: Device = "Arc B580".parse().unwrap();
    assert_eq!((device.arch(), device.eus(), "b580".parse()), (Arch::Xe2, 160, Ok(device)));
    assert_eq!("xelp:96".parse::<Device>().unwrap().max_thread_group(128, 8), 32);
    assert_eq!("xehpg:512".parse::<Device>().unwrap().max_thread_group(256, 16), 32);
    assert!("h100".parse::<Device>().unwrap_err().to_string().contains("arc-a770"));
    for bad in ["xe2:0", "xe2:99999", "xe2:64:1000", "xe9:64"] {
        assert!(bad.parse::<Device>().is_err(), "{bad}");
    }
}
