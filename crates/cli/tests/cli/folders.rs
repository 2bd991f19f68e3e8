//! A folder of files is applied to as the one table that it holds.

use crate::*;

#[test]
fn predict_eval_and_explain_read_a_folder_as_they_read_its_rows() {
    let folder = Folder::new();
    let row = |i: usize| format!("{},{}", smooth_row(i), 2023 + i / 60);
    folder.write("whole.csv", csv("a,b,y,year", 120, row));
    for (year, part, first) in [(2023, 2, 0), (2023, 10, 30), (2024, 1, 60), (2024, 2, 90)] {
        fs::create_dir_all(folder.path(&format!("parts/year={year}"))).unwrap();
        let rows = csv("a,b,y", 30, |i| smooth_row(first + i));
        folder.write(&format!("parts/year={year}/{part}.csv"), rows);
    }
    folder.train("whole.csv --target y --preset plain --rounds 3");

    for line in ["predict m DATA --keep year", "explain m DATA --background DATA"] {
        let on = |data| folder.ok(&line.replace("DATA", data));
        assert_eq!(on("parts"), on("whole.csv"), "{line}");
    }
    let [parts, whole] = ["parts", "whole.csv"].map(|data| folder.json(&format!("eval m {data}")));
    assert_eq!((&parts["rows"], &parts["metrics"]), (&whole["rows"], &whole["metrics"]));
    folder.ok("explain m parts --html report.html");
    assert_has(&String::from_utf8_lossy(&folder.read("report.html")), "<dd>120</dd>");

    folder.write("parts/year=2024/3.csv", "a,b,y\n1,2,3\n1,x,3\n");
    for command in ["predict", "eval", "explain"] {
        folder.fails(&format!("{command} m parts"), "3.csv, line 3");
    }
}
