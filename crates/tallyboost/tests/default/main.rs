//! The default preset on data as it really comes, made up so that the right answer is known.

mod arithmetic;
mod best;
mod limits;
mod members;
mod new_values;
mod splits;
mod text;

use std::io::Cursor;
use std::ops::ControlFlow::Continue;

use tallyboost::exact::Draws;
use tallyboost::{Job, Model, Reader, Recipe, Table, Threads, Trained};

/// A number from 0 to 1, by what it is for and for which row.
fn unit(stream: u64, row: usize) -> f64 {
    Draws::new(stream).unit(row as u64)
}

/// About normal, with a deviation of 1.
fn noise(stream: u64, row: usize) -> f64 {
    2.0 * ((0..3).map(|part| unit(100 * stream + part + 1000, row)).sum::<f64>() - 1.5)
}

/// Midnight on a day from 2021-01-04 on, which was a Monday.
fn date(day: usize) -> String {
    const MONTHS: [usize; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (year, mut left, mut month) = (2021 + (day + 3) / 365, (day + 3) % 365, 0);
    while left >= MONTHS[month] {
        (left, month) = (left - MONTHS[month], month + 1);
    }
    format!("{year}-{:02}-{:02}", month + 1, left + 1)
}

fn table(header: &str, rows: impl IntoIterator<Item = String>) -> Table {
    let csv = rows.into_iter().fold(format!("{header}\n"), |csv, row| csv + &row + "\n");
    Reader::new("d.csv", Cursor::new(csv), &Default::default()).unwrap().read_all().unwrap()
}

/// The target is `y`, and `lines` have `;` between them.
fn job(table: &Table, lines: &str) -> Job {
    let recipe = Recipe::from_toml(&format!("target='y'; {lines}").replace("; ", "\n")).unwrap();
    Job::new(table.clone(), &recipe).unwrap()
}

/// The tests run side by side, and on so few rows a second thread only costs time.
fn train(job: &Job) -> Trained {
    Threads::new(1).unwrap().run(|| job.train(|_| Continue(()))).unwrap()
}

fn fit(table: &Table, lines: &str) -> Model {
    train(&job(table, lines)).model
}

fn predict(model: &Model, table: &Table) -> Vec<f64> {
    tallyboost::predict(model, table, &Default::default()).unwrap().values
}

fn score(model: &Model, table: &Table, metric: &str) -> f64 {
    tallyboost::evaluate(model, table.clone(), &Default::default()).unwrap().get(metric).unwrap()
}

/// A label of two classes that `x0` and `x1` explain in part. A constant has a log loss of 0.69, and the
/// truth one of 0.55.
fn noisy_row(row: usize) -> String {
    let x = [0, 1, 2, 3].map(|stream| noise(stream, row));
    let y = unit(9, row) < 1.0 / (1.0 + (-x[0] - 0.7 * x[1]).exp());
    format!("{},{},{},{},{}", x[0], x[1], x[2], x[3], u8::from(y))
}

fn noisy(rows: impl IntoIterator<Item = usize>) -> Table {
    table("x0,x1,x2,x3,y", rows.into_iter().map(noisy_row))
}

#[track_caller]
fn assert_near_the_truth(model: &Model) {
    let loss = score(model, &noisy(10_000..13_000), "logloss");
    assert!(loss < 0.63, "the log loss is {loss}");
}
