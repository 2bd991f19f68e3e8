//! Training from disk, and from folders.

use crate::*;

const HEADER: &str = "a,b,kind,id,w,query,y,class,grade";

/// Rows with missing values, categories, weights of 0, and queries whose names are in no order.
fn row(i: usize) -> String {
    let [a, b, y] = smooth(i);
    let b = if i.is_multiple_of(11) { String::new() } else { b.to_string() };
    let (y, grade) = (y + noise(i % 13, 3), (y + 2.0).clamp(0.0, 3.0) as u8);
    format!(
        "{a},{b},k{},i{},{},q{},{y},c{grade},{grade}",
        i % 13,
        i % 29,
        i % 4,
        i / 17 * 7919 % 10_007
    )
}

fn with_rows(rows: usize) -> Folder {
    let folder = Folder::new();
    folder.write("d.csv", csv(HEADER, rows, row));
    folder.write("v.csv", csv(HEADER, 1500, |i| row(rows + i).replace("k3", "unseen")));
    folder
}

/// The limit that the refusal of a low one names, at which shards are small and none stays in memory.
fn least(folder: &Folder, flags: &str) -> u64 {
    least_for(folder, &format!("train {flags} -o m"))
}

fn least_for(folder: &Folder, line: &str) -> u64 {
    let done = folder.command(&format!("{line} --memory-limit 1MB")).output().unwrap();
    let message = String::from_utf8(done.stderr).unwrap();
    let (_, size) = message.split_once("the least that works is ").expect(&message);
    size.trim().trim_end_matches("MB").parse().unwrap()
}

#[test]
fn the_least_limit_gives_the_bytes_and_scores_of_memory() {
    let folder = with_rows(9000);
    let number = "--target y --drop query --drop class --drop grade";
    for flags in [
        &format!(
            "{number} --weight w --subsample 0.7 --colsample-bynode 0.6 --min-child-samples 9"
        ),
        &format!(
            "{number} --quantiles 0.1,0.9 --num-parallel-tree 2 --subsample 0.5 --sampling-method mvs"
        ),
        &format!("{number} --category-encoding crosses --max-leaves 20 --valid v.csv --offset a"),
        "--target class --drop query --drop y --drop grade --class-weight balanced --valid v.csv --metric logloss",
        "--target grade --group query --drop y --drop class --weight w --valid v.csv --early-stopping-rounds 1",
        &format!("{number} --holdout 0.2 --calibrate 0.1 --weight w --subsample 0.7"),
        "--target class --drop query --drop y --drop grade --holdout 0.2 --valid v.csv --metric auc",
    ] {
        let flags = format!("d.csv --rounds 4 --learning-rate 0.1 --threads 2 {flags}");
        let expected = (folder.json(&format!("train {flags} -o m")), folder.read("m"));
        let limited = format!("train {flags} -o m --memory-limit {}MB", least(&folder, &flags));
        assert!((folder.json(&limited), folder.read("m")) == expected, "{limited}");
    }
}

#[test]
fn the_least_limit_gives_the_folds_and_scores_of_memory() {
    let folder = with_rows(5000);
    for flags in [
        "--target class --drop query --drop y --drop grade --metric auc --weight w",
        "--target y --drop query --fold-by id --category-encoding statistics",
        "--target y --drop query --time-by a --subsample 0.7",
        "--target grade --group query --drop y --drop class",
    ] {
        let line = format!("cv d.csv --folds 3 --rounds 2 --learning-rate 0.1 --threads 2 {flags}");
        let limited = format!("{line} --memory-limit {}MB", least_for(&folder, &line));
        assert!(folder.json(&limited) == folder.json(&line), "{limited}");
    }
}

#[test]
fn the_default_preset_and_continuing_work_on_disk() {
    let folder = with_rows(1300);
    let flags = "d.csv --target y --drop query --drop class --drop grade --threads 2";
    let searched =
        format!("{flags} --max-depth 1 --random-thresholds 0 --colsample-bynode 1 --reg-lambda 1");
    let limit = format!("--memory-limit {}MB", least(&folder, &searched));
    assert!(folder.train(&searched) == folder.train(&format!("{searched} {limit}")));

    let flags = format!("{flags} --learning-rate 0.1 --category-encoding statistics");
    let whole = folder.train(&format!("{flags} --rounds 6"));
    folder.ok(&format!("train {flags} --rounds 3 -o half {limit}"));
    assert!(folder.train(&format!("d.csv --continue-from half --rounds 6 {limit}")) == whole);
    let validated = "train d.csv --continue-from half --rounds 5 --valid v.csv -o m";
    assert!(folder.json(&format!("{validated} {limit}")) == folder.json(validated));
}

#[test]
fn sparse_rows_and_parquet_are_streamed_too() {
    let folder = Folder::new();
    let line = |i: usize| {
        format!("{} qid:{} {}:1 {}:{}\n", i % 3, i / 10, 1 + i % 60, 61 + i % 3, noise(i, 0))
    };
    folder.write("d.libsvm", (0..5000).map(line).collect::<String>());
    let column =
        |c: usize| tables::Output::numbers(["a", "b", "y"][c], (0..5000).map(|i| smooth(i)[c]));
    folder.parquet("d.parquet", &[0, 1, 2].map(column));
    for flags in [
        "d.libsvm --rounds 3 --objective softmax --valid d.libsvm --metric auc",
        "d.libsvm --rounds 3",
        "d.parquet --target y --rounds 3",
    ] {
        let limited = format!("{flags} --memory-limit {}MB", least(&folder, flags));
        assert!(folder.train(flags) == folder.train(&limited), "{flags}");
    }
}

#[test]
fn a_folder_is_its_files_in_the_order_of_their_numbers() {
    let folder = with_rows(300);
    fs::create_dir(folder.path("parts")).unwrap();
    for (name, rows) in [("p.2.csv", 0..100), ("p.9.csv", 100..100), ("p.10.csv", 100..300)] {
        folder.write(&format!("parts/{name}"), csv(HEADER, rows.len(), |i| row(rows.start + i)));
    }
    folder.write("parts/_SUCCESS", "");
    let flags = "--target y --rounds 3 --subsample 0.5";
    let split = format!("{flags} --holdout 0.2 --calibrate 0.2");
    assert!(folder.train(&format!("parts {split}")) == folder.train(&format!("d.csv {split}")));
    assert!(folder.train(&format!("parts {flags}")) == folder.train(&format!("d.csv {flags}")));
    folder
        .fails("train parts --target grade --group query -o m", "bring each query's rows together");
    folder.fails(&format!("train parts {flags} -o parts/m"), "is in the folder");
    assert_eq!(folder.ok(&format!("cv parts {flags}")), folder.ok(&format!("cv d.csv {flags}")));
    assert_eq!(folder.predict("parts"), folder.predict("d.csv"));
    folder.fails("predict m parts -o parts/p.csv", "is in the folder");

    folder.write(
        "parts/p.11.csv",
        csv(HEADER, 5, |i| row(i).replacen('.', "x", usize::from(i == 3))),
    );
    folder.fails(&format!("train parts {flags} -o m"), "p.11.csv, line 5, column \"a\"");
    folder.write("parts/p.11.csv", "a,y\n1,2\n");
    folder.fails(&format!("train parts {flags} -o m"), "p.11.csv");
}

#[test]
fn a_part_alone_does_not_settle_how_a_column_is_read() {
    let folder = Folder::new();
    fs::create_dir(folder.path("parts")).unwrap();
    let train = "train parts --target y --rounds 2 -o m";
    let parts = |first: &str, second: &str| {
        folder.write("parts/1.tsv", format!("x\ty\n{first}"));
        folder.write("parts/2.tsv", format!("x\ty\n{second}"));
        folder.write("d.tsv", format!("x\ty\n{first}{second}"));
    };
    let is_as_one_file = |flags: &str| {
        folder.ok(&format!("{train} {flags}"));
        folder.read("m") == folder.train(&format!("d.tsv --target y --rounds 2 {flags}"))
    };
    parts("1\tN\n2\tN\n", "3\tY\n4\tN\n");
    assert!(is_as_one_file(""));
    parts("1.234,5\t0.5\n", "1.234\t1.5\n2.345\t2.5\n");
    folder.fails(train, "pass --decimal");
    parts("13/01/2024\t0.5\n", "01/13/2024\t1.5\n");
    folder.fails(train, "pass --date-order");

    fs::remove_file(folder.path("parts/1.tsv")).unwrap();
    fs::remove_file(folder.path("parts/2.tsv")).unwrap();
    let numbers = |name, rows| tables::Output::numbers(name, (0..rows).map(|i| noise(i, 0)));
    let digits = tallyboost::ghist::Categories::Text(vec!["7".into()]);
    folder.parquet("parts/1.parquet", &[numbers("x", 20), numbers("y", 20)]);
    folder
        .parquet("parts/2.parquet", &[tables::Output::labels("x", &digits, [0]), numbers("y", 1)]);
    folder.ok(train);
    assert_eq!(folder.json("inspect m")["features"][0]["type"], "number");
}

#[test]
fn a_metric_that_fails_leaves_the_others_right() {
    let folder = with_rows(9000);
    let flags = "d.csv --target y --drop query --rounds 2 --eta 0.1 --metric gamma_deviance,rmse --threads 2";
    let rmse = |more: &str| {
        folder.json(&format!("train {flags} -o m {more}"))["sets"][0]["metrics"]["rmse"].as_f64()
    };
    let limited = rmse(&format!("--memory-limit {}MB", least(&folder, flags)));
    assert!(limited.is_some() && limited == rmse(""));
}

#[test]
fn what_cannot_work_is_refused_and_leaves_nothing_behind() {
    let folder = with_rows(100);
    fs::create_dir(folder.path("spill")).unwrap();
    let train = "train d.csv --target grade -o m --rounds 2 --memory-limit";
    for (flags, phrase) in [
        ("lots", "a size like 400MB"),
        ("400", "the least that works"),
        ("1GB --temp-dir nowhere", "--temp-dir"),
        ("1GB --temp-dir spill --objective logistic", "third class"),
    ] {
        folder.fails(&format!("{train} {flags}"), phrase);
    }
    folder.fails("train - --target y -o m --memory-limit 1GB", "regular file");
    folder.ok(&format!("{train} 1GB --temp-dir spill"));
    assert_eq!(fs::read_dir(folder.path("spill")).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_process_stays_within_a_limit_that_memory_alone_would_break() {
    let folder = Folder::new();
    let column = |c: usize| {
        tables::Output::numbers(format!("x{c}"), (0..500_000).map(|i| noise(i * 2 + c / 8, c % 8)))
    };
    folder.parquet("d.parquet", &(0..12).map(column).collect::<Vec<_>>());
    let flags = "d.parquet --target x0 --rounds 5 --learning-rate 0.1 --threads 2 --quiet";
    let peak = |more: &str| {
        let mut child = folder
            .command(&format!("train {flags} -o m {more}"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let (status, mut peak) = (format!("/proc/{}/status", child.id()), 0);
        while child.try_wait().unwrap().is_none() {
            let text = fs::read_to_string(&status).unwrap_or_default();
            let kib = text
                .split("VmHWM:")
                .nth(1)
                .and_then(|it| it.split_whitespace().next()?.parse().ok());
            peak = kib.map_or(peak, |kib: u64| kib * 1024 / 1_000_000);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success());
        (peak, folder.read("m"))
    };
    let limit = least(&folder, flags) + 10;
    let (free, limited) = (peak(""), peak(&format!("--memory-limit {limit}MB")));
    assert!(limited.0 < limit && limit < free.0, "{} and {} for {limit}", limited.0, free.0);
    assert!(limited.1 == free.1);
}
