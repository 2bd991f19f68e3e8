//! Feature values reach the model as the file has them.

use tallyboost::ghist::Categories;
use tallyboost::tables::Output;

use crate::*;

#[test]
fn timestamps_that_f32_would_merge_are_fitted_by_every_route() {
    let folder = Folder::new();
    let xs: Vec<i64> = (1_700_000_000..).take(100).collect();
    let ys: Vec<f64> = (0..100).map(|i| f64::from(i >= 50)).collect();
    let y = Output::numbers("y", ys.clone());
    folder.write("a.csv", csv("x,y", 100, |i| format!("{},{}", xs[i], ys[i])));
    folder.parquet("b.parquet", &[Output::numbers("x", xs.iter().map(|&x| x as f64)), y.clone()]);
    folder.parquet("c.parquet", &[Output::labels("x", &Categories::Integer(xs), 0..100), y]);
    let models = ["a.csv", "b.parquet", "c.parquet"].map(|file| {
        let model = folder.train(&format!("{file} --target y {PLAIN_FIT}"));
        assert_eq!(folder.predict(file), ys);
        model
    });
    assert!(models[0] == models[1] && models[1] == models[2]);
}

#[test]
fn extreme_values_are_fitted_or_named() {
    let folder = Folder::new();
    folder.write("big.csv", csv("x,y", 100, |i| format!("{},{}", (1 << 60) + i, i / 50)));
    folder.train(&format!("big.csv --target y --objective squared {PLAIN_FIT}"));
    assert_eq!(folder.predict("big.csv"), [[0.0; 50], [1.0; 50]].concat());
    let fits = [1.0, 1e-49, 1e60].map(|scale| {
        let row = |[a, b, y]: [f64; 3]| format!("{:e},{:e},{y}", a * scale, b * scale);
        folder.write("d.csv", csv("a,b,y", 300, |i| row(smooth(i))));
        folder.train("d.csv --target y --rounds 10");
        folder.predict("d.csv")
    });
    assert!(fits[0] == fits[1] && fits[0] == fits[2]);
}

#[test]
fn infinite_and_subnormal_values_survive_both_forms_of_model() {
    let folder = Folder::new();
    folder.write("d.csv", "x,y\n-inf,0\n0,1\n5e-324,2\n1,3\ninf,4\nNaN,5\n");
    let bytes = folder.train(&format!("d.csv --target y {PLAIN_FIT}"));
    assert_abs_diff_eq!(
        folder.predict("d.csv")[..],
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0][..],
        epsilon = 1e-9
    );
    folder.ok(&format!("train d.csv --target y {PLAIN_FIT} -o m.json"));
    assert!(folder.read("m.json").starts_with(b"{"));
    assert!(tallyboost::load(folder.path("m.json")).unwrap().model.to_bytes() == bytes);
}

#[test]
fn csv_dialects_agree_and_faults_name_their_place() {
    let folder = Folder::new();
    folder.write("plain.csv", "x,c,y\n1.5,\"a,b\",1\n2,\"c\nd\",2\n3,e,4\n");
    let model = folder.train(&format!("plain.csv --target y {PLAIN_FIT}"));
    for (text, flags) in [
        ("\u{feff}\"x\",c,y\r\n1.5,\"a,b\",1\r\n2,\"c\nd\",2\r\n3,e,4", ""),
        (
            "Title\nx:c:y\n1,5:a,b:1\n2:\"c\nd\":2\n3:e:4\n",
            "--delimiter : --header-line 2 --decimal comma --format csv",
        ),
    ] {
        folder.write("d.csv", text);
        assert!(folder.train(&format!("d.csv --target y {flags} {PLAIN_FIT}")) == model);
    }
    for (bad, place) in
        [("1", "line 50000"), ("1,2,3", "line 50000"), ("12abc,1", "line 50000, column \"x\"")]
    {
        folder.write(
            "d.csv",
            csv("x,y", 50_010, |i| if i == 49_998 { bad.into() } else { format!("{i},{}", i % 2) }),
        );
        folder.fails("train d.csv --target y -o m", &format!("d.csv, {place}"));
    }
    assert!(folder.read("m") == model);
}

#[test]
fn reading_flags_settle_dates_and_missing_values() {
    let folder = Folder::new();
    folder.write("d.csv", "t,x,c,y\n01/02/2024,-9,NA,1\n02/01/2024,1,SE,2\n");
    folder.fails("train d.csv --target y -o m", "--date-order");
    let model = folder.train(&format!(
        "d.csv --target y --date-order dmy --missing -9 --not-missing NA {PLAIN_FIT}"
    ));
    folder.write("d.csv", "t,x,c,y\n2024-02-01,,NA,1\n2024-01-02,1,SE,2\n");
    assert!(folder.train(&format!("d.csv --target y --not-missing NA {PLAIN_FIT}")) == model);
    assert_eq!(folder.json("inspect m")["features"][2]["categories"][0], "NA");
}
