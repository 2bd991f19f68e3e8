//! What `predict` and `inspect` write.

use std::process::Stdio;

use tallyboost::Table;

use crate::*;

#[test]
fn predict_streams_kept_columns_and_exact_numbers() {
    let folder = Folder::new();
    let row = |i| format!("{i:07},{}", i % 10);
    folder.write("d.csv", csv("x,y", 100, |i| format!("{},{}", i % 10, noise(i % 10, 0))));
    folder.write("p.csv", csv("id,x", 70_000, row));
    folder.train("d.csv --target y --rounds 3");
    let expected: Vec<f64> = folder.predict("d.csv").into_iter().cycle().take(70_000).collect();
    for file in ["out.csv", "out.parquet"] {
        folder.ok(&format!("predict m p.csv --keep id -o {file}"));
        let table = Table::read(folder.path(file), &Default::default()).unwrap();
        assert_eq!(table.column("id").unwrap().text().unwrap()[69_999], "0069999");
        assert!(table.column("prediction").unwrap().numbers().unwrap() == expected);
    }

    let before = folder.read("out.csv");
    folder.write("late.csv", csv("id,x", 70_000, row) + "1,oops\n");
    folder.fails("predict m late.csv -o out.csv", "line 70002");
    assert!(folder.read("out.csv") == before);

    let mut command = folder.command("predict m -");
    command.stdin(fs::File::open(folder.path("p.csv")).unwrap());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let done = child.wait_with_output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
}

#[test]
fn margins_and_first_rounds() {
    let folder = Folder::new();
    folder.write(
        "d.csv",
        csv("a,y", 100, |i| format!("{},{}", noise(i, 0), noise(i, 0) > noise(i, 1))),
    );
    folder.train("d.csv --target y --rounds 2");
    let short = folder.predict("d.csv");
    folder.train("d.csv --target y --rounds 6");
    assert_eq!(folder.predict("d.csv --rounds 2"), short);
    let margins = folder.predict("d.csv --rounds 2 --margin");
    assert_abs_diff_eq!(
        margins.iter().map(|m| 1.0 / (1.0 + (-m).exp())).collect::<Vec<_>>()[..],
        short[..],
        epsilon = 1e-9
    );
    folder.fails("predict m d.csv --rounds 7", "the model has 6");
}

#[test]
fn inspect_reports_size_importances_trees_and_constraints() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 300, smooth_row));
    let bytes = folder.train("d.csv --target y --rounds 5 --monotone a=+1 --metadata by=me").len();
    let summary = folder.json("inspect m");
    assert_eq!(summary["bytes"], bytes);
    assert_eq!(summary["metadata"]["by"], "me");
    let gain = |feature: usize| summary["features"][feature]["gain"].as_f64().unwrap();
    assert!(gain(0) > gain(1) && gain(1) > 0.0);
    assert_has(&folder.ok("inspect m"), "increasing: proved");
    assert!(folder.ok("inspect m --tree 4").starts_with("0: a <= "));
    folder.fails("inspect m --tree 5", "the model has 5");
    folder.fails("inspect m --monotone b=+1", "not proved to be increasing in \"b\"");
    folder.fails("inspect m --monotone a=-1", "not proved to be decreasing");
}
