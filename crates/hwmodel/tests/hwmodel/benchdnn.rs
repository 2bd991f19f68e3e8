//! What benchdnn takes and prints. No time here is a measurement.

use approx::assert_relative_eq;
use hwmodel::Error;
use hwmodel::conv::{Blocking, Case, Config, Layout, Log, Space, TimedOn};

use crate::conv::space;

const LAYER: &str = "mb4ic8oc8iw9kw3";

fn cases(text: &str) -> Result<Vec<Case>, Error> {
    Case::parse_all(text, |name| match name {
        "shapes" | "of/benchdnn" => Ok(format!("{LAYER}\n--mb=7 {LAYER}")),
        "itself" => Ok("--batch=itself".into()),
        _ => Err("it is absent".into()),
    })
}

/// The batch, pass, types and layout of each case.
fn settings(text: &str) -> String {
    let or_none = |text: Option<String>| text.unwrap_or("-".into());
    let setting = |case: &Case| {
        let pass = or_none(case.propagation.map(|it| it.to_string()));
        let types = or_none(case.types.map(|it| it.to_string()));
        let layout = or_none(case.layout.map(|it| it.to_string()));
        format!("{} {pass} {types} {layout}", case.problem.batch())
    };
    Vec::from_iter(cases(&text.replace('@', LAYER)).unwrap().iter().map(setting)).join(", ")
}

#[test]
fn flags_hold_as_in_benchdnn() {
    for (text, expected) in [
        ("@", "4 - - -"),
        ("--dt=u8:s8:f32 @ --dir=BWD_WB @", "4 - u8s8f32 -, 4 bwd_w u8s8f32 -"),
        ("./benchdnn --conv @", "4 fwd f32 blocked"),
        (
            "0:PASSED (3 ms) __REPRO: --conv --engine=gpu --stag=acdb --dtag=acdb @",
            "4 fwd f32 nhwc",
        ),
        (
            "benchdnn.exe -v1 --conv \\\n --dt=f8_e4m3 --stag=aBx16b '@' | tee log",
            "4 fwd hf8 blocked",
        ),
        ("--conv --attr-fpmath=tf32 --stag=abx --dtag=abx @", "4 fwd tf32 nchw"),
        ("--dir=FWD_I,FWD_B,BWD_D --mb=0,16 @", "4 fwd - -, 4 bwd_d - -, 16 fwd - -, 16 bwd_d - -"),
        ("--dt=f16 --mb=2\n@\n--reset\n@", "2 - f16 -, 4 fwd f32 blocked"),
        ("benchdnn --conv --dt=f16 @\nbenchdnn --conv @", "4 fwd f16 blocked, 4 fwd f32 blocked"),
        ("--dt=, \\\n f16 --stag=abx --dtag=axb @", "4 - f32 nchw:nhwc, 4 - f16 nchw:nhwc"),
        ("--dt=bf16 --batch=shapes", "4 - bf16 -, 7 - bf16 -"),
        ("--dt=bf16 --batch=of/benchdnn", "4 - bf16 -, 7 - bf16 -"),
    ] {
        assert_eq!(settings(text), expected, "{text}");
    }
    let flagged =
        format!("--attr-post-ops=relu --wtag=any --attr-zero-points=src:common:1 {LAYER}");
    assert_eq!(cases(&flagged).unwrap()[0].unmodelled, ["--attr-zero-points"]);
}

#[test]
fn a_line_that_cannot_be_followed_is_refused() {
    let batches = Vec::from_iter((1..=500).map(|n| n.to_string())).join(",");
    for (text, phrase) in [
        ("benchdnn --pool @", "`--pool`: expected `--conv`"),
        ("@\n--dir=UP @", "line 2: unknown propagation `UP`"),
        ("--batch=other", "`other`: it is absent"),
        ("--batch=itself", "nested 8 deep"),
        (&format!("--mb={batches} {}", "@ ".repeat(201)), "limit of 100000"),
    ] {
        let message = cases(&text.replace('@', LAYER)).unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn a_blocking_has_several_spellings() {
    let tiles = "l=kh3 T=ow2 i=ic4oc64kw8";
    for (text, simd, buffers) in [
        (format!("simd=16 {tiles} bufs=3"), Some(16), Some(3)),
        (format!("cfg=\"simd=8 {tiles} s=x0 p=x0\""), Some(8), Some(0)),
        (format!("{tiles} bufs=-1"), None, None),
    ] {
        let config: Config = text.parse().unwrap();
        assert_eq!(
            (config.blocking.to_string(), config.simd, config.buffers),
            (tiles.into(), simd, buffers)
        );
        assert_eq!(text.parse::<Blocking>(), Ok(config.blocking));
    }
    assert!(format!("{tiles} bufs=2 s=x0").parse::<Config>().is_err());
}

#[test]
fn a_command_says_what_it_times() {
    let tiles = "l=ic2kh3kw3 T=x i=mb32ic32oc32";
    let usual = space("a770", "mb32ic64ih56oc64kh3ph1n\"$(x)\"", "fwd", "u8s8f32");
    assert_eq!(
        usual.benchdnn_command(format!("{tiles} bufs=0").parse().unwrap()),
        "cfg='l=ic2kh3kw3 T=x i=mb32ic32oc32 s=x0 p=x0' \"${BENCHDNN:-benchdnn}\" --conv \
         --engine=gpu --mode=P --dir=FWD_I --dt=u8:s8:f32 --stag=axb --dtag=axb \
         --perf-template=tallyboost,arc-a770,nhwc,dpas,fwd,u8s8f32,\
         mb32ic64oc64_ih56oh56kh3ph1_iw56ow56kw3pw1,ic2kh3kw3,x,mb32ic32oc32,0,%-time%,%impl% \
         mb32ic64oc64_ih56oh56kh3ph1_iw56ow56kw3pw1"
    );
    for (pass, types) in [("fwd", "bf8"), ("bwd_d", "tf32"), ("bwd_w", "bf16f32bf16")] {
        for &layout in Layout::ALL {
            let space = space("xe2:64", "g2mb3ic64oc96ih8kh1", pass, types).with_layout(layout);
            let config = space.candidates().unwrap()[0].into();
            let command = space.benchdnn_command(config);

            let [case] = &cases(&command).unwrap()[..] else { panic!("{command}") };
            let (pass, types) = (case.propagation.unwrap(), case.types.unwrap());
            let read = Space::new(space.device(), &case.problem, pass, types).unwrap();
            assert_eq!(
                (read.with_layout(case.layout.unwrap()), case.config),
                (space, Some(config))
            );

            let template =
                command.split(' ').find_map(|it| it.strip_prefix("--perf-template=")).unwrap();
            let report = |outcome| template.replace("%-time%,%impl%", outcome);
            let [good, failed, other] = ["0.25,jit:ir", "0,jit:ir", "9,ocl:ref:any"].map(report);
            let printed =
                format!("Output template: {template}\n{good}\n{failed}\n{other}\ntests:1");
            let log = Log::parse(&printed, TimedOn::default()).unwrap();
            let [timing] = log.timings[..] else { panic!("{log:?}") };
            assert_eq!((timing.space, timing.config, timing.seconds), (space, config, 0.00025));
            assert_eq!(log.failures, 2);
        }
    }
}

const HEADER: &str = "perf,conv,hw,fma,prop,cfg,desc,simd,loop,tg,iter,bufs_hint,nsec,gops_sec";
const ROW: &str = "perf,conv,xehpg:dg2,dpas,fwd,u8s8f32,mb2g4ic32ih9oc16oh9kh3ph1,8,kh3kw3,x,ic32oc16ow9,0,2500,1.5";

#[test]
fn the_tuners_rows_are_picked_out_of_all_that_is_printed() {
    let report =
        |tags| format!("perf,gpu,jit:ir,,--mode=P --conv --engine=gpu {tags}{LAYER},1,2,3");
    let (plain, unnamed) = (report("--stag=abx --dtag=abx "), report(""));
    let last = report("--stag=axb --dtag=axb ");
    let text = format!(
        "Warning: a path is not set.\n{HEADER}\r\n{ROW}\r\nonednn_tune_best,conv,{ROW}\n{plain}\n\
         [12:00:01] {ROW}\n{unnamed}\n{ROW}\n{last}\ntests:2 passed:2\n"
    );
    assert!(Log::recognises(&text));
    let on = TimedOn { device: "a380".parse().ok(), layout: None };
    let timings = Log::parse(&text, on).unwrap().timings;
    let layouts = Vec::from_iter(timings.iter().map(|timing| timing.space.layouts()));
    assert_eq!(layouts, [Layout::Plain, Layout::Blocked, Layout::ChannelsLast].map(Into::into));
    let cut_off = Log::parse(text.split(&last).next().unwrap(), on).unwrap_err().to_string();
    assert!(cut_off.contains("line 8") && cut_off.contains("name the layout"), "{cut_off}");
    // The tuner's channels are per group.
    assert_eq!(timings[2].space, space("a380", "g4mb2ic128oc64ih9kh3ph1", "fwd", "u8s8f32"));
    assert_eq!(timings[2].config.buffers, Some(0));
    assert_relative_eq!(timings[2].seconds, 2.5e-6);

    let named = Log::parse(&text, TimedOn { layout: Some(Layout::Blocked.into()), ..on }).unwrap();
    assert!(named.timings.iter().all(|timing| timing.space.layouts() == Layout::Blocked.into()));
    assert!(!Log::recognises(&format!("{HEADER},weight\n{ROW},2")));
    assert!(!Log::recognises("Timed for tallyboost, in May\nproblem,sec"));
}

#[test]
fn a_log_needs_its_device_and_whole_rows() {
    let failure = |text: &str, device: &str| {
        Log::parse(text, TimedOn { device: device.parse().ok(), layout: None }).unwrap_err()
    };
    assert_eq!(failure(ROW, ""), Error::NoDevice);
    for (text, device, phrase) in [
        (ROW, "uhd770", "the device uhd-770 is of xelp"),
        (&format!("{HEADER}\n{}", &ROW[..ROW.len() - 6]), "a770", "line 2"),
        (&ROW.replace("2500", "-4"), "a770", "above 0"),
    ] {
        let message = failure(text, device).to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
