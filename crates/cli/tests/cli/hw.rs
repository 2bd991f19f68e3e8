//! `tallyboost hw`. No time here is a measurement: each is derived from a formula or a model.

use std::collections::HashMap;

use crate::*;

const LAYER: &str = "mb32ic64ih56oc64kh3ph1";
const KERNEL: &str = "xehpg,dpas,512,fwd,f16,mb32ic64ih56oc64kh3ph1,ic2kh3kw3,oc4ow4,mb32ic32oc16";
const COLUMNS: &str = "hw,fma,eus,prop,type_cfg,problem,loop,tg,iter";

type Row = HashMap<String, String>;

fn rows(folder: &Folder, name: &str) -> Vec<Row> {
    let table = tallyboost::Table::read(folder.path(name), &Default::default()).unwrap();
    let mut rows = vec![Row::new(); table.rows()];
    for column in table.columns() {
        for (row, cell) in rows.iter_mut().zip(column.text().unwrap()) {
            row.insert(column.name().into(), cell);
        }
    }
    rows
}

/// A folder with copies of these files of oneDNN's.
fn with_data(names: &[&str]) -> Folder {
    let (folder, data) = (Folder::new(), std::env::var("TALLYBOOST_DATA").unwrap());
    let models = hwmodel::conv::ModelKind::ALL.iter().map(|kind| format!("models/{kind}.bin"));
    for name in models.chain(names.iter().map(|&name| name.into())) {
        let bytes = fs::read(format!("{data}/onednn/{name}")).unwrap();
        folder.write(name.rsplit('/').next().unwrap(), bytes);
    }
    folder
}

/// Fills in `sec` from the scores of `hw rank --csv`, as `times.csv`.
pub fn derive_times(folder: &Folder, flags: &str, slowdown: f64) {
    let listed = folder.ok(&format!("hw rank {flags} --top 0 --csv"));
    folder.write("listed.csv", &listed);
    folder.ok("hw conv --batch listed.csv --no-model -o figures.csv");
    let (mut lines, figures) = (listed.lines(), rows(folder, "figures.csv"));
    let mut text = format!("{}\n", lines.next().unwrap());
    for ((line, row), ranked) in lines.zip(figures).zip(rows(folder, "listed.csv")) {
        let [ops, peak, useful] =
            ["x_ops", "max_gops_per_sec", "pad_eff"].map(|name| row[name].parse::<f64>().unwrap());
        let score: f64 = ranked["score"].parse().unwrap();
        if score > 0.01 {
            text += &format!("{line}{}\n", slowdown * ops * useful / (1e9 * peak * score));
        }
    }
    folder.write("times.csv", text);
}

/// Runs a golden file's inputs through `--batch`, and compares all but the `others`.
fn check_golden(command: &str, file: &str, inputs: &str, others: &[&str], count: usize) {
    let folder = with_data(&[file]);
    let golden = rows(&folder, file);
    let line = |i: usize| Vec::from_iter(inputs.split(',').map(|name| &*golden[i][name])).join(",");
    folder.write("in.csv", csv(inputs, golden.len(), line));
    folder.ok(&format!("hw {command} --batch in.csv -o out.csv"));
    let found = rows(&folder, "out.csv");
    assert_eq!((golden.len(), found.len()), (count, count));
    for (golden, found) in golden.iter().zip(&found) {
        for (name, wanted) in golden.iter().filter(|(name, _)| !others.contains(&name.as_str())) {
            let agree = match (wanted.parse::<f32>(), found[name].parse::<f32>()) {
                (Ok(a), Ok(b)) if name == "prediction" => abs_diff_eq!(a, b, epsilon = 1e-5),
                (Ok(a), Ok(b)) => a.to_bits() == b.to_bits(),
                _ => *wanted == found[name],
            };
            assert!(agree, "{name} is {} in {golden:?}", found[name]);
        }
    }
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn golden_convolutions_match() {
    let inputs = "arch,problem,fma,eus,prop,type_cfg,loop,tg,iter,transpose,layout_desc";
    check_golden(
        "conv --model .",
        "conv_golden.csv",
        inputs,
        &["layout", "rank", "candidates"],
        1500,
    );
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn golden_pooling_matches() {
    let inputs = hwmodel::pool::Pooling::COLUMNS.join(",");
    check_golden("pool", "pool_golden.csv", &inputs, &["post_ops"], 1000);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn training_recovers_times_derived_from_the_shipped_models() {
    let folder = with_data(&["shapes/conv_resnet_50.txt"]);
    derive_times(&folder, "conv_resnet_50.txt --model .", 1.5);
    let r2 = |report: &Value, row: usize| report["held_out"][row]["r2"].as_f64().unwrap();
    let fresh = folder.json("hw train times.csv -o fresh --rounds 60");
    assert!(r2(&fresh, 0) > 0.5 && r2(&fresh, 0) > r2(&fresh, 1), "{fresh:#}");
    let on_top = folder.json("hw train times.csv -o top --rounds 60 --model . --to onednn");
    assert!(r2(&on_top, 0) > 0.9 && r2(&on_top, 0) > r2(&on_top, 1), "{on_top:#}");
    assert_eq!(on_top["trees"], 260);

    let score = |model| folder.json(&format!("hw conv {LAYER} --model {model}"))["score"].as_f64();
    assert_abs_diff_eq!(score(".").unwrap() / score("top").unwrap(), 1.5, epsilon = 0.15);
    for (flags, phrase) in
        [("--types f64", "not know 64-bit"), ("--device b580", "scored as xehpc")]
    {
        assert_has(&folder.both(&format!("hw rank {LAYER} --model . {flags}")).1, phrase);
    }
}

#[test]
fn ranked_rows_train_a_model_that_ranks_and_explains() {
    let folder = Folder::new();
    folder.write(
        "net",
        csv("# a network", 6, |i| format!("mb32ic64ih{}oc64kh3n\"=l{i}\"", 14 + 7 * i)),
    );
    folder.ok("hw rank net --no-model --csv empty.csv");
    folder.fails("hw train empty.csv -o m", "fill in the column `sec`");
    derive_times(&folder, "net --no-model", 1.0);
    assert_has(&folder.ok("hw train times.csv -o m --rounds 30"), "regret@5");
    folder.ok("hw train times.csv -o o --rounds 30 --to onednn");
    folder.ok("convert m --to onednn -o converted");
    assert!(folder.read("converted") == folder.read("o"));

    let [native, onednn] =
        ["m", "o"].map(|m| folder.json(&format!("hw rank net --model {m} --explain")));
    assert_eq!(native["scored_by"], "model");
    let score = |all: &Value, at: usize| all["layers"][5]["best"][at]["score"].as_f64().unwrap();
    assert_abs_diff_eq!(score(&native, 0), score(&onednn, 0), epsilon = 1e-6);
    let gap = native["layers"][5]["explanation"]["gap"].as_f64().unwrap();
    assert_abs_diff_eq!(gap, score(&native, 0) - score(&native, 1), epsilon = 1e-9);

    let mut named = folder.command("hw rank net --types s8");
    let done = named.env("TALLYBOOST_HW_MODELS", "m").output().unwrap();
    assert_has(&String::from_utf8_lossy(&done.stderr), "does not know 8-bit");
    folder.fails("hw train times.csv -o times.csv", "is an input");

    // A folder of models may hold results too, but not in a model's place.
    for kind in hwmodel::conv::ModelKind::ALL {
        folder.write(&format!("{kind}.bin"), folder.read("o"));
    }
    folder.ok("hw rank net --model . --csv");
    folder.ok("hw rank net --model . --csv ranked.csv");
    folder.ok("hw conv --batch ranked.csv --model . -o figures.csv");
    folder.ok("hw train times.csv --model . -o more --rounds 1");
    for line in ["rank net --csv", "conv --batch ranked.csv -o", "train times.csv -o"] {
        folder.fails(&format!("hw {line} xehpg_dw.bin --model ."), "is an input");
    }
    std::fs::create_dir(folder.path("source")).unwrap();
    folder.write("source/model_data.cpp", "");
    folder.fails("hw rank net --model source --csv source/model_data.cpp", "is an input");
    folder.fails("hw train times.csv -o m --objective poisson", "squared or relative_squared");
}

#[test]
fn ranking_without_a_model_says_so_and_judges_a_blocking() {
    let folder = Folder::new();
    let line = format!("hw rank {LAYER} --no-model --top 1");
    for phrase in ["analytical estimate", "cargo xtask onednn-models", "channels-last", " T="] {
        assert_has(&folder.ok(&line), phrase);
    }
    let with = |blocking| {
        let done = folder.command(&line).args(["--blocking", blocking]).output().unwrap();
        String::from_utf8(done.stdout).unwrap()
    };
    assert_has(&with("simd=8 l=ic2kh3kw3 T=oc4ow8 i=mb32ic32oc16 bufs=0"), "(yours)");
    assert_has(&with("l=ic2kh3kw3 T=oc4ow4 i=mb32ic32oc16"), "36864 bytes of shared local memory");
    assert_has(
        &with("l=ic2kh3 T=oc2ow4 i=mb32ic32oc16"),
        "illegal: a group must sum over all of `kw`",
    );
    folder.fails(&format!("{line} --explain"), "needs a model");
    folder.fails("hw rank absent.txt", "is no file");
    folder.fails(&format!("hw rank {LAYER} --model penguins.csv"), "cannot load penguins.csv");
}

/// Stands in for benchdnn: it prints its template, with a time that depends on the blocking.
const BENCHDNN: &str = r#"for word; do case $word in --perf-template=*) template=${word#*=};; esac; done
echo "Output template: $template"
echo "${template%%%*}0.$(echo "$cfg" | cksum | cut -c1-4),jit:ir"
echo "tests:1 passed:1"
"#;

#[cfg(unix)]
#[test]
fn the_loop_closes_from_a_ranking_to_the_files_that_onednn_loads() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    folder.write("net", format!("{LAYER}\nmb1ic128ih14oc64kh1\n"));
    folder.write("fake", format!("#!/bin/sh\n{BENCHDNN}"));
    fs::set_permissions(folder.path("fake"), fs::Permissions::from_mode(0o755)).unwrap();
    let rank = "hw rank net --no-model --device b580 --layout blocked";
    folder.ok(&format!("{rank} --top 12 --benchdnn time.sh"));
    let done =
        folder.shell("BENCHDNN=./fake sh time.sh | tee log | tallyboost hw lookup - -o table");
    assert!(done.status.success(), "{done:?}");
    assert_eq!(folder.ok("hw lookup log").as_bytes(), folder.read("table"));

    let log = String::from_utf8(folder.read("log")).unwrap();
    let rows = log.lines().filter(|line| line.starts_with("tallyboost,"));
    let rows = Vec::from_iter(rows.map(|line| Vec::from_iter(line.split(','))));
    let tuned = folder.json(&format!("{rank} --tuned table"));
    assert_eq!(rows.len(), 24);
    for (layer, rows) in rows.chunks(12).enumerate() {
        let fastest = rows.iter().min_by_key(|cells| cells[11]).unwrap();
        let first = &tuned["layers"][layer]["best"][0];
        assert_eq!(
            first["blocking"],
            format!("l={} T={} i={}", fastest[7], fastest[8], fastest[9])
        );
        assert_eq!(first["tuned"], true);
    }
    assert_eq!(
        folder.ok(&format!("{rank} --tuned table --lookup")).as_bytes(),
        folder.read("table")
    );
    let key = "xe2 dpas fwd x16:x16:any mb1 ic64ih56oc64oh56kh3ph1";
    folder.write("shallow", format!("{key} simd=16 l=ic4kh3kw3 T=x i=ic16mb32oc32"));
    let ignored = folder.ok("hw rank net --no-model --device b580 --tuned shallow");
    assert_has(&ignored, "oneDNN ignores the tuned");
    folder.fails(&format!("{rank} --tuned table --lookup table"), "is an input");

    let source = "model_xehpc_common_data.cpp";
    folder.ok(&format!("hw train log --rounds 5 -o {source}"));
    folder.ok("hw train log --rounds 5 --to onednn -o bytes");
    let [array] =
        &interop::onednn::arrays(&String::from_utf8(folder.read(source)).unwrap()).unwrap()[..]
    else {
        panic!()
    };
    assert!(array.name == "xehpc_common" && array.bytes.starts_with(&folder.read("bytes")));
    folder.fails("hw train log -o model_xehpg_dw_data.cpp", "the rows are for xehpc_common");
    let features = &folder.json(&format!("inspect {source}"))["features"];
    let names =
        features.as_array().unwrap().iter().map(|feature| feature["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(names), hwmodel::conv::FEATURE_NAMES);
}

#[test]
fn rows_with_times_keep_their_layout_for_the_lookup_table() {
    let folder = Folder::new();
    let flags = "mb40ic24ih14oc40kh3 --no-model --layout blocked";
    derive_times(&folder, flags, 1.0);
    let scores = |name| Vec::from_iter(rows(&folder, name).iter().map(|row| row["score"].clone()));
    let estimates = folder.json("hw conv --batch listed.csv --no-model");
    assert_eq!(
        estimates[0]["score"].as_f64().unwrap() as f32,
        scores("listed.csv")[0].parse::<f32>().unwrap()
    );
    assert_has(
        &folder.ok("hw lookup times.csv"),
        "xehpg:dg2 dpas fwd x16:x16:any mb40b ic24ih14oc40",
    );
}

#[test]
fn the_tuners_output_is_read_as_printed_and_as_saved() {
    let folder = Folder::new();
    let header = "perf,conv,hw,fma,prop,cfg,desc,simd,loop,tg,iter,bufs_hint,nsec,gops_sec";
    let row = |i: usize| {
        let (layer, group) = ("mb32ic64ih56oc64oh56kh3ph1", 2 << i);
        format!(
            "perf,conv,xe2:bmg,dpas,fwd,f16,{layer},16,ic2kh3kw3,ow{group},ic32mb32oc16,0,{}00000,7",
            4 - i
        )
    };
    let clean = csv(header, 3, row);
    let printed = format!("{clean}onednn_tune_best,conv,{}\ntests:3 passed:3\n", row(2));
    let wide = format!("\u{feff}{printed}");
    folder.write("clean", &clean);
    folder.write("printed", &printed);
    folder.write("wide", Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    folder.write("saved", clean.replace(',', ";").replace("bufs_hint", "Bufs Hint"));
    let results = ["clean", "printed", "wide", "saved"].map(|name| {
        folder.fails(&format!("hw train {name} -o m"), "--device arc-a770");
        assert_eq!(
            folder.json(&format!("hw train {name} --device b580 --rounds 2 -o m"))["rows"],
            3
        );
        (folder.read("m"), folder.ok(&format!("hw lookup {name} --device b580")))
    });
    assert!(results.iter().all(|result| *result == results[0]));
    assert_has(&results[0].1, "T=ow8 i=ic32mb32oc16 bufs=0");
    folder.fails("hw train printed --device a770 -o m", "is of xehpg");
}

#[test]
fn a_whole_line_of_benchdnn_means_what_the_flags_do() {
    let folder = Folder::new();
    let layer = "mb2ic64ih56oc64kh1";
    folder.write("shapes", format!("# a network\r{layer}\r"));
    let ranked = |line: &str, flags: &str| {
        let done = folder
            .command("hw rank --no-model --device b580 --json")
            .arg(line)
            .args(flags.split_whitespace())
            .output();
        serde_json::from_slice::<Value>(&done.unwrap().stdout).unwrap()
    };
    let by_flags = ranked(layer, "--prop FWD_I --types u8:s8:f32 --layout plain");
    assert_eq!(by_flags["layers"][0]["transpose"], true);
    let flags = "--conv --dir=FWD_I --dt=u8:s8:f32 --stag=abx --dtag=abx";
    assert_eq!(ranked(&format!("{flags} {layer}"), ""), by_flags);
    assert_eq!(ranked(&format!("./benchdnn {flags} --batch=shapes"), ""), by_flags);
    assert_eq!(ranked(&format!("{flags} {layer}"), "--types f16")["types"], "f16");

    let (usual, wide) = (&ranked(layer, "")["layers"][0], &ranked(layer, "--wide")["layers"][0]);
    assert!(wide["candidates"].as_u64() > usual["candidates"].as_u64());
    assert_eq!(wide["default"]["blocking"], usual["best"][0]["blocking"]);
}

#[test]
fn batches_are_read_as_people_save_them() {
    let folder = Folder::new();
    let clean = format!("{COLUMNS},note,sec\n{KERNEL},=1+1,0.00025\n");
    let saved = clean.to_uppercase().replace(',', ";").replace('.', ",").replace('\n', "\r\n\r\n");
    folder.write("clean.csv", &clean);
    folder.write("saved.csv", format!("\u{feff}My kernels\r\n{saved}"));
    let [a, b] = ["clean", "saved"].map(|name| {
        folder.ok(&format!("hw train {name}.csv -o m --rounds 1"));
        (folder.json(&format!("hw conv --no-model --batch {name}.csv")), folder.read("m"))
    });
    assert!(a == b && a.0[0]["padded"]["k"] == 576);
    assert_has(&folder.ok("hw conv --no-model --batch clean.csv"), ",'=1+1,");

    folder.write("bad.csv", format!("{clean}{},,-1\n", KERNEL.replace("oc4ow4", "oc4zz4")));
    folder.fails("hw conv --no-model --batch bad.csv", "line 3");
    folder.fails("hw conv --batch clean.csv --device b580", "cannot be used with");
    folder.write("bad.csv", format!("{clean}{KERNEL},,-1\n"));
    folder.fails("hw train bad.csv -o m", "above 0");
}

#[test]
fn single_problems_are_described() {
    let folder = Folder::new();
    assert_has(&folder.ok(&format!("hw conv {LAYER} --no-model")), "padding waste");
    let pool = "hw pool mb1ic64ih112kh3sh2ph1";
    assert_eq!(folder.json(pool)["plan"]["local_range"], serde_json::json!([16, 1, 64]));
    assert_has(&folder.ok(&format!("{pool} --layout nchw")), "refusal");

    let header = hwmodel::pool::Pooling::COLUMNS.join(",");
    folder.write(
        "in.csv",
        format!("{header}\nxehpg,512,1024,128,16,f16,f16,nhwc,max,-,ic64ih8kh2\n"),
    );
    folder.ok("hw pool --batch in.csv -o out.csv");
    assert_eq!(folder.ok("hw pool --batch out.csv").as_bytes(), folder.read("out.csv"));
}
