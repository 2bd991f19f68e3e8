//! The same bytes on every platform, and the same predictions in every release.
//!
//! `saved/hashes.txt` may be renewed after a deliberate change of algorithm, by running this with
//! `TALLYBOOST_UPDATE=1`. That also saves a model for a new case. The saved models never change.

mod backend;
#[cfg(feature = "gpu")]
mod gpu;
mod text;

use std::fs;
use std::io::Cursor;
use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};

use tallyboost::exact::{Draws, exp};
use tallyboost::{Job, Model, Preset, Reader, Recipe, ScoringOptions, Table};

/// Each case's name, and its recipe with `;` between the lines.
const CASES: [(&str, &str); 28] = [
    ("squared", "target='y'; weight='w'; monotone_constraints={a=1}"),
    ("relative_squared", "target='size'; objective='relative_squared'; min_child_weight=0"),
    ("squared_log", "target='size'; objective='squared_log'; learning_rates=[0.9, 0.5, 0.1]"),
    ("absolute", "target='y'; objective='absolute'; subsample=0.7"),
    ("huber", "target='y'; objective='huber'; offset='w'; reg_alpha=0.5"),
    ("quantile", "target='y'; quantiles=[0.1, 0.5, 0.9]"),
    ("poisson", "target='count'; exposure='size'"),
    ("gamma", "target='size'; objective='gamma'; colsample_bynode=0.6"),
    ("tweedie", "target='count'; objective='tweedie'; min_child_samples=30"),
    ("logistic", "target='flag'; subsample=0.5; sampling_method='mvs'"),
    ("softmax", "target='class'; class_weight='balanced'"),
    ("lambdamart", "target='grade'; group='query'"),
    ("normal", "target='y'; objective='normal'; weight='w'; calibrate=0.001"),
    ("cox", "target='grade'; event='flag'; weight='w'"),
    ("aft", "target='size'; event='flag'; objective='aft'; aft_scale=0.5"),
    ("several_targets", "target=['y', 'size']"),
    ("vector_leaves", "target='class'; multi_strategy='multi_output_tree'; weight='w'"),
    ("lossguide", "target='y'; max_leaves=5; max_bin=1000; random_thresholds=2"),
    ("forest", "target='flag'; num_parallel_tree=2; colsample_bytree=0.5; seed=7"),
    ("codes", "target='y'; category_encoding='codes'"),
    ("statistics", "target='class'; category_encoding='statistics'"),
    ("crosses", "target='y'; features=['town', 'kind']; category_encoding='crosses'"),
    ("calibrated", "target='size'; objective='gamma'; calibrate=0.001"),
    ("stopped_early", "target='y'; holdout=0.2; early_stopping_rounds=1; learning_rate=2.5"),
    (
        "fallbacks",
        "target='y'; calendar=true; fallbacks='day,town'; unknown_categories='average'; \
         category_encoding='statistics'",
    ),
    (
        "members",
        "target='y'; arithmetic_features='a*b,sum=2*a-b'; members=[{weight=0.5, parameters=\
         {arithmetic_features='a/b', category_encoding='wide_crosses', rounds=5}}]",
    ),
    ("auto", "target='flag'"),
    ("best", "target='y'; preset='best'"),
];

/// Runs on [`wide_rows`] that are deep and long enough for a change in any kernel to show. They
/// have only a hash.
const DEEP_CASES: [(&str, &str); 7] = [
    ("deep_squared", "target='y'; rounds=40; max_depth=9"),
    ("deep_logistic", "target='flag'; rounds=60; max_leaves=63; min_child_samples=20"),
    ("deep_softmax", "target='class'; rounds=20; max_depth=7; colsample_bylevel=0.7"),
    ("deep_poisson", "target='count'; objective='poisson'; rounds=30; max_depth=8; max_bin=600"),
    ("deep_absolute", "target='y'; objective='absolute'; rounds=15; max_depth=8"),
    ("deep_sampled", "target='flag'; rounds=40; max_depth=8; subsample=0.4; sampling_method='mvs'"),
    ("deep_fine_grid", "target='y'; weight='uneven'; rounds=15; max_depth=8"),
];

const FEATURES: &str = "['a', 'b', 'town', 'kind', 'open', 'day']";

/// Numbers, categories, truth values and dates, with missing values, and labels of every kind.
fn rows(count: u64) -> String {
    let row = |i: u64| {
        let unit = |column| Draws::new(i).unit(column);
        let (a, b, town, kind) = (4.0 * unit(0) - 2.0, unit(1), i * 7 % 23, i % 6);
        let y = a * b + (town * kind % 5) as f64 / 3.0 + unit(2);
        let b = if i % 9 == 4 { String::new() } else { b.to_string() };
        let (size, grade) = (exp(y / 2.0), y.clamp(0.0, 3.0) as u8);
        let (open, day, count) = (i % 5 < 2, 1 + i % 28, (size * unit(3)) as u8);
        let labels = format!("{y},{size},{count},{},c{grade},{grade}", y > 1.0);
        format!("{a},{b},t{town},k{kind},{open},2024-02-{day:02},{},{},{labels}\n", i % 4, i / 20)
    };
    let header = "a,b,town,kind,open,day,w,query,y,size,count,flag,class,grade\n";
    header.to_owned() + &(0..count).map(row).collect::<String>()
}

/// Dense columns, some with gaps, then sparse ones, a one-hot group and categories: every storage.
fn wide_rows() -> Table {
    let row = |i: u64| {
        let unit = |column| Draws::new(i).unit(column);
        let dense = (0..10)
            .map(|column| (unit(column) * [9.0, 80.0, 700.0, 6e3][column as usize % 4]).floor());
        let sparse = (10..46).map(|column| (unit(column) * 200.0 - 190.0).floor().max(0.0));
        let one_hot = (0..12).map(|level| f64::from(i % 12 == level));
        let x: Vec<f64> = dense.chain(sparse).chain(one_hot).collect();
        let y =
            unit(0) * unit(3) + unit(2) + (x[11] + x[20] + x[47] + (i % 5) as f64) / 9.0 + unit(60);
        let cell = |(column, x): (u64, &f64)| match column < 3 && unit(70 + column) < 0.1 {
            true => ",".into(),
            false => format!("{x},"),
        };
        let (count, uneven) =
            ((y * y * unit(61)) as u8, if i.is_multiple_of(997) { 1e7 } else { 1.0 });
        let labels = format!("{y},{},c{},{count},{uneven}", y > 1.5, (2.0 * y) as u8 % 4);
        format!("{}t{},{labels}\n", (0..).zip(&x).map(cell).collect::<String>(), i % 35)
    };
    let header: String = (0..58).map(|column| format!("x{column},")).collect();
    table(header + "town,y,flag,class,count,uneven\n" + &(0..36_000).map(row).collect::<String>())
}

fn table(csv: String) -> Table {
    Reader::new("rows.csv", Cursor::new(csv), &Default::default()).unwrap().read_all().unwrap()
}

fn searches(name: &str) -> bool {
    matches!(name, "auto" | "best")
}

fn train(table: &Table, name: &str, lines: &str) -> Model {
    let mut recipe = Recipe::from_toml(&lines.replace("; ", "\n")).unwrap();
    if recipe.columns.features.is_empty() {
        recipe.columns.features =
            Recipe::from_toml(&format!("features={FEATURES}")).unwrap().columns.features;
    }
    if !searches(name) {
        recipe.settings.preset = Preset::Plain;
        recipe.settings.set("rounds", 3).unwrap().set("max_depth", 3).unwrap();
    }
    Job::new(table.clone(), &recipe).unwrap().train(|_| Continue(())).unwrap().model
}

fn deep_recipe(lines: &str) -> Recipe {
    let mut recipe = Recipe::from_toml(&lines.replace("; ", "\n")).unwrap();
    recipe.columns.features =
        (0..58).map(|column| format!("x{column}")).chain(["town".into()]).collect();
    recipe.settings.preset = Preset::Plain;
    recipe
}

fn train_deep(table: &Table, lines: &str) -> Model {
    Job::new(table.clone(), &deep_recipe(lines)).unwrap().train(|_| Continue(())).unwrap().model
}

/// A model's line among the hashes. A file ends with the CRC-32 of the rest.
fn hash_line(name: &str, model: &Model) -> String {
    let bytes = model.to_bytes();
    format!("{name} {} {:08x}\n", bytes.len(), u32::from_le_bytes(*bytes.last_chunk().unwrap()))
}

fn saved(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved").join(name)
}

/// A line per row, with every digit.
fn predictions(model: &Model) -> String {
    let mut options = ScoringOptions::default();
    options.interval = model.calibration().map(|_| 0.8);
    options.at = model.survival().map_or(Vec::new(), |_| vec![1.0, 2.5]);
    let rows = Table::read(saved("rows.csv"), &Default::default()).unwrap();
    let found = tallyboost::predict(model, &rows, &options).unwrap();
    found.values.chunks(found.width).map(|row| format!("{row:?}\n")).collect()
}

fn is_update() -> bool {
    std::env::var_os("TALLYBOOST_UPDATE").is_some()
}

#[test]
fn training_gives_the_recorded_bytes() {
    // Enough rows for several threads and for flushing narrow cells, and few for the search.
    let (many, few) = (table(rows(40_000)), table(rows(100)));
    let mut hashes = String::new();
    for (name, lines) in CASES {
        let model = train(if searches(name) { &few } else { &many }, name, lines);
        hashes += &hash_line(name, &model);
        if is_update() && !searches(name) && !saved(&format!("{name}.tally")).exists() {
            fs::write(saved(&format!("{name}.tally")), model.to_bytes()).unwrap();
            fs::write(saved(&format!("{name}.txt")), predictions(&model)).unwrap();
        }
    }
    let wide = wide_rows();
    hashes.extend(DEEP_CASES.map(|(name, lines)| hash_line(name, &train_deep(&wide, lines))));
    if is_update() {
        fs::write(saved("hashes.txt"), &hashes).unwrap();
    }
    assert_eq!(hashes, fs::read_to_string(saved("hashes.txt")).unwrap());
}

#[test]
fn saved_models_open_whole_and_give_their_recorded_predictions() {
    for (name, _) in CASES.into_iter().filter(|&(name, _)| !searches(name) && !is_update()) {
        let bytes = fs::read(saved(&format!("{name}.tally"))).unwrap();
        let model = Model::from_bytes(&bytes).unwrap();
        assert!(model.to_bytes() == bytes, "{name}");
        assert!(Recipe::of(&model).is_ok(), "{name}");
        let expected = fs::read_to_string(saved(&format!("{name}.txt"))).unwrap();
        assert_eq!(predictions(&model), expected, "{name}");
    }
}

#[test]
fn a_saved_model_goes_on_with_the_rows_that_it_set_aside_by_their_numbers() {
    let table = table(rows(40_000));
    let mut model = Model::load(saved("stopped_early.tally")).unwrap();
    // The second time, the model records the fingerprint of those rows, and is refused any others.
    for rounds in [4, 5] {
        let lines = format!("rounds={rounds}\nholdout=0.2\nearly_stopping_rounds=0");
        let job =
            Job::continuing(table.clone(), &Recipe::from_toml(&lines).unwrap(), model).unwrap();
        model = job.train(|_| Continue(())).unwrap().model;
        assert_eq!((model.rounds(), model.parameter("rows_aside_by")), (rounds, None));
    }
}
