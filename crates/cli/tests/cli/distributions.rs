//! The objective `normal`, from the flags to the columns that are written.

use super::*;

/// The noise is five times as large where `a` is above 0. It is even, with this deviation.
fn deviation(a: f64) -> f64 {
    (if a > 0.0 { 1.0 } else { 0.2 }) * (4.0f64 / 3.0).sqrt()
}

fn folder(rows: usize, unit: f64) -> Folder {
    let row = |i: usize| {
        let [a, b, error] = [0, 1, 2].map(|column| noise(i, column));
        let y = (2.0 * b).sin() + error * deviation(a) / deviation(1.0);
        format!("{a},{b},{}", y * unit)
    };
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", rows, row));
    folder.write("new.csv", csv("a,b,y", 3000, |i| row(rows + i)));
    folder
}

fn score(folder: &Folder, metric: &str) -> f64 {
    folder.json("eval m new.csv")["metrics"][metric].as_f64().unwrap()
}

#[test]
fn the_default_finds_the_noise_in_any_unit() {
    let best = 0.5 * (1.0 + std::f64::consts::TAU.ln() + (deviation(1.0) * deviation(-1.0)).ln());
    let losses = [1.0, 1e-9].map(|unit| {
        let folder = folder(400, unit);
        folder.train("d.csv --target y --objective normal --rounds 150");
        assert_abs_diff_eq!(score(&folder, "standardised_rmse"), 1.0, epsilon = 0.15);
        score(&folder, "normal_nll") - unit.ln()
    });
    assert!(losses[0] < best + 0.25, "{losses:?} against {best}");
    assert_abs_diff_eq!(losses[0], losses[1], epsilon = 0.03);
}

#[test]
fn sd_does_not_collapse_where_the_mean_fits_its_own_rows_too_well() {
    let folder = folder(600, 1.0);
    let flags = "d.csv --target y --objective normal --preset plain --rounds 150";
    folder.train(&format!("{flags} --normal-sd-factor 1"));
    assert!(score(&folder, "standardised_rmse") > 2.0);
    let model = folder.train(flags);
    assert_abs_diff_eq!(score(&folder, "standardised_rmse"), 0.9, epsilon = 0.3);

    // The factor is recorded, and does not depend on the order of the rows.
    folder.write("run.toml", folder.ok("inspect m --config"));
    assert!(folder.train("d.csv --config run.toml") == model);
    let text = String::from_utf8(folder.read("d.csv")).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    lines[1..].reverse();
    folder.write("d.csv", lines.join("\n"));
    assert!(folder.train(flags) == model);
}

#[test]
fn intervals_widen_where_the_noise_does() {
    let folder = folder(3000, 1.0);
    folder
        .train("d.csv --target y --objective normal --preset plain --max-depth 3 --calibrate 0.3");
    assert!(folder.ok("predict m new.csv").starts_with("mean,sd\n"));
    assert!(folder.ok("predict m new.csv --margin").starts_with("margin_mean,margin_sd\n"));
    let text = folder.ok("predict m new.csv --interval 0.8 --keep a --keep y");
    assert!(text.starts_with("a,y,mean,sd,lower,upper\n"));
    let [quiet, noisy] = [false, true].map(|side| {
        let rows: Vec<_> = numbers(&text).into_iter().filter(|it| (it[0] > 0.0) == side).collect();
        let held = rows.iter().filter(|row| (row[4]..=row[5]).contains(&row[1])).count();
        assert_abs_diff_eq!(held as f64 / rows.len() as f64, 0.8, epsilon = 0.07);
        rows.iter().map(|row| row[5] - row[4]).sum::<f64>() / rows.len() as f64
    });
    assert!(noisy > 3.5 * quiet, "{noisy} and {quiet}");
}

#[test]
fn what_has_no_meaning_for_it_is_refused() {
    let (folder, flags) = (folder(100, 1.0), "d.csv --target y --preset plain --rounds 2");
    folder.fails(&format!("train {flags} --objective normal --offset a -o m"), "every output");
    folder.fails(&format!("train {flags} --objective normal --target a -o m"), "one label");
    folder.fails(&format!("train {flags} --normal-sd-factor 2 -o m"), "--objective normal");
    folder.fails(
        &format!("train {flags} --metric normal_nll --holdout 0.2 -o m"),
        "a mean and an sd",
    );
    folder.train(&format!("{flags} --objective normal"));
    folder.fails("convert m -o m.txt", "exported to LightGBM, because of its mean and sd");
}
