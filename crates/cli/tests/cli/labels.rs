//! Targets, weights and offsets.

use crate::*;

#[test]
fn the_objective_follows_from_the_target_and_is_reported() {
    let folder = Folder::new();
    let row = |i| {
        format!(
            "{},{},{},{},{},{},{}",
            smooth_row(i),
            i % 2,
            ["no", "yes"][i % 3 / 2],
            i % 10,
            i % 40,
            1 + i % 3,
            i / 10
        )
    };
    folder.write("d.csv", csv("a,b,y,bit,flag,digit,age,years,query", 100, row));
    for (flags, said, header) in [
        ("y", "squared, because the target is a number", "prediction"),
        ("bit", "logistic", "prediction,p_0,p_1"),
        ("flag", "logistic", "prediction,p_no,p_yes"),
        ("digit", "pass --objective squared", "prediction,p_0,p_1,p_2,p_3,p_4,p_5,p_6,p_7,p_8,p_9"),
        ("digit --numeric digit", "squared", "prediction"),
        ("age", "pass --objective softmax", "prediction"),
        ("digit --exposure years", "poisson", "prediction"),
        ("digit --group query", "lambdamart", "prediction"),
        ("y --quantiles 0.1,0.9", "quantile", "prediction_0.1,prediction_0.9"),
        ("y --target a", "squared", "prediction_y,prediction_a"),
        ("bit --target flag", "logistic", "p_bit,p_flag"),
    ] {
        let (scores, notes) = folder.both(&format!("train d.csv --rounds 2 -o m --target {flags}"));
        assert_has(&notes, said);
        assert!(!scores.contains("training:") || scores.contains("mape"), "{scores}");
        assert_eq!(folder.ok("predict m d.csv").lines().next(), Some(header));
    }
}

#[test]
fn bad_labels_and_weights_name_file_line_and_column() {
    let folder = Folder::new();
    let with = |row: &str| format!("x,y,w\n0,,0\n1,0.5,1\n{row}\n3,2.5,1\n4,3.5,1\n");
    folder.write("good.csv", with("2,1.5,1"));
    for (row, column) in [
        ("2,,1", "y"),
        ("2,NaN,1", "y"),
        ("2,inf,1", "y"),
        ("2,1,-1", "w"),
        ("2,1,inf", "w"),
        ("2,1,", "w"),
    ] {
        folder.write("bad.csv", with(row));
        for files in ["bad.csv", "good.csv --valid bad.csv"] {
            let place = format!("bad.csv, line 4, column \"{column}\"");
            folder.fails(&format!("train {files} --target y --weight w -o m"), &place);
        }
    }
    assert!(!folder.path("m").exists());
}

#[test]
fn labels_that_the_objective_cannot_take_are_refused() {
    let folder = Folder::new();
    folder.write("good.csv", "x,y,g\n1,1,a\n2,2,a\n");
    for (rows, flags, phrase) in [
        (
            "1,1,b\n2,-1,a\n3,1,b\n",
            "d.csv --objective poisson --group g",
            "d.csv, line 3, column \"y\"",
        ),
        ("1,1,a\n2,0,a\n", "d.csv --objective gamma", "d.csv, line 3, column \"y\""),
        (
            "1,1,a\n2,0,a\n",
            "good.csv --valid d.csv --objective gamma",
            "d.csv, line 3, column \"y\"",
        ),
        (
            "1,0,a\n2,2,a\n3,1,a\n",
            "d.csv --objective logistic",
            "line 3, column \"y\": \"2\" is a third class",
        ),
        ("1,0,a\n2,0,a\n", "d.csv --objective logistic", "a classifier needs two"),
        ("1,1,a\n0,1,a\n", "d.csv --exposure x", "line 3, column \"x\": the exposure is 0"),
        ("", "d.csv", "d.csv: there are no rows"),
        ("0,1,a\n0,2,a\n", "d.csv --weight x", "every row has weight 0"),
        ("1,1,a\n2,2,a\n", "d.csv --weight Y", "\"y\""),
    ] {
        folder.write("d.csv", format!("x,y,g\n{rows}"));
        folder.fails(&format!("train {flags} --target y -o m"), phrase);
    }
}

#[test]
fn an_id_is_refused_as_the_target() {
    let folder = Folder::new();
    folder.write("d.csv", csv("x,name,id", 5000, |i| format!("{},user{i},{}", noise(i, 0), i + 7)));
    folder.fails("train d.csv --target name -o m", "look like IDs");
    folder.fails("train d.csv --target id -o m", "like an ID");
    folder.fails("train d.csv --target id --objective softmax -o m", "look like IDs");
}

#[test]
fn rows_of_weight_zero_leave_no_trace() {
    let folder = Folder::new();
    let row = |i| format!("{},c{},{},{}", noise(i, 0), i % 4, 1 + i % 3, noise(i, 0) > noise(i, 1));
    folder.write("a.csv", csv("x,c,w,y", 200, row));
    folder.write("b.csv", csv("x,c,w,y", 200, |i| format!("1e30,own,0,wild\n{}", row(i))));
    for flags in ["", "--subsample 0.5 --holdout 0.2"] {
        let run = |file| {
            let scores =
                folder.ok(&format!("train {file} --target y --weight w --rounds 5 {flags} -o m"));
            (scores, folder.read("m"), folder.json(&format!("eval m {file}"))["metrics"].clone())
        };
        assert!(run("a.csv") == run("b.csv"));
    }
}

#[test]
fn tiny_weights_learn() {
    let folder = Folder::new();
    let fits = [1.0, 1e-9, 1e9].map(|weight| {
        folder.write("d.csv", csv("a,b,y,w", 200, |i| format!("{},{weight}", smooth_row(i))));
        folder.train(&format!("d.csv --target y --weight w {PLAIN_FIT} --max-depth 3"));
        folder.predict("d.csv")
    });
    fits.iter().for_each(|fit| assert_abs_diff_eq!(fit[..], fits[0][..], epsilon = 1e-9));
}

#[test]
fn predictions_use_the_original_labels_in_sorted_order() {
    let folder = Folder::new();
    for (labels, header) in [
        (&["1", "-1"][..], "prediction,p_-1,p_1"),
        (&["9", "30", "7"], "prediction,p_7,p_9,p_30"),
        (&["dog", "cat"], "prediction,p_cat,p_dog"),
    ] {
        let label = |i: usize| labels[i % labels.len()];
        folder.write("d.csv", csv("x,y", 60, |i| format!("{},{}", i % labels.len(), label(i))));
        folder.train("d.csv --target y --holdout 0.3 --rounds 5");
        let text = folder.ok("predict m d.csv");
        assert_eq!(text.lines().next(), Some(header));
        assert!(
            text.lines().skip(1).map(|line| line.split(',').next().unwrap()).eq((0..60).map(label))
        );
    }
}

#[test]
fn offsets_and_exposures_multiply_counts() {
    let folder = Folder::new();
    folder.write(
        "d.csv",
        csv("x,e,o,y", 60, |i| format!("{},{},0.{},{}", i % 4, 1 + i % 3, i % 5, i % 7)),
    );
    folder.write("p.csv", format!("x,e,o\n1,1,0\n1,2,{}\n", std::f64::consts::LN_2));
    folder.write("bare.csv", "x\n1\n");
    for flags in ["--exposure e --drop o", "--offset o --drop e --objective poisson"] {
        folder.train(&format!("d.csv --target y --rounds 5 {flags}"));
        let rate = folder.predict("bare.csv --no-offset")[0];
        assert_abs_diff_eq!(folder.predict("p.csv")[..], [rate, 2.0 * rate][..], epsilon = 1e-9);
        folder.fails("predict m bare.csv", "--no-offset");
    }
}

#[test]
fn slips_in_a_text_target_are_refused() {
    let folder = Folder::new();
    folder.write("d.csv", "x,y\n1,cat\n2,dog\n3,Cat\n");
    folder.fails("train d.csv --target y -o m", "\"Cat\" and \"cat\" differ only in letter case");
    folder.fails("train d.csv --target y --objective poisson -o m", "poisson needs numbers");
    folder.write("d.csv", "x,y\n1,yes\n2,no\n3,-\n");
    folder.fails("train d.csv --target y -o m", "\"-\" stands for a missing label");
}

#[test]
fn a_target_of_counts_or_prices_is_not_taken_for_classes() {
    let folder = Folder::new();
    let count = |i: usize| (i as u64).count_ones();
    folder.write("d.csv", csv("x,y", 256, |i| format!("{i},{}", count(i))));
    folder.fails("train d.csv --target y -o m", "spread like counts or ratings");
    folder.write("d.csv", csv("x,y", 90, |i| format!("{},${}", i % 3, 5 * (i % 3))));
    folder.train(&format!("d.csv --target y {PLAIN_FIT}"));
    assert_abs_diff_eq!(folder.predict("d.csv")[..3], [0.0, 5.0, 10.0][..], epsilon = 1e-9);
}

#[test]
fn small_hessians_give_no_constant_model() {
    let folder = Folder::new();
    let row = |i| {
        let [a, b, y] = smooth(i);
        format!("{a},{b},{y},0.002,{},{},{}", 1e-5 * (y + 4.0), 1e5 * (y + 4.0), y > 0.0)
    };
    folder.write("d.csv", csv("a,b,y,w,rate,price,class", 500, row));
    folder.write("ab.toml", "features = ['a', 'b']");
    for (flags, metric) in [
        ("--target y --weight w --rounds 60", "r2"),
        ("--target class --weight w --rounds 60", "accuracy"),
        ("--target rate --objective poisson --rounds 60", "r2"),
        ("--target rate --objective poisson --max-depth 3 --colsample-bynode 1", "r2"),
        ("--target price --objective huber --rounds 60", "r2"),
        ("--target price --objective relative_squared --rounds 60 --memory-limit 1GB", "r2"),
    ] {
        let flags = format!("d.csv --config ab.toml --metric {metric} {flags}");
        let score = &folder.json(&format!("train {flags} -o m"))["sets"][0]["metrics"][metric];
        assert!(score.as_f64().unwrap() > 0.85, "{flags}: {score}");
    }
    let weighted = "d.csv --config ab.toml --target y --weight w --rounds 60";
    assert!(folder.json(&format!("cv {weighted}"))["mean"]["r2"].as_f64().unwrap() > 0.8);
    folder.fails(&format!("train {weighted} --preset plain -o m"), "--min-child-weight 0.002");
    assert_has(
        &folder.both(&format!("train {weighted} --min-child-weight 1 -o m")).1,
        "no tree has a split",
    );
}
