//! What Rust callers get beyond the command line: callbacks, and their own loss and metric.

use std::ops::ControlFlow;
use std::sync::Arc;

use approx::assert_abs_diff_eq;
use tallyboost::gbm::{Batch, Loss, Measure, MetricError, Scored};
use tallyboost::{
    Dataset, Explainer, ExplainerOptions, Interrupt, Job, Model, Reader, Recipe, Table,
};
use tallyboost::{ghist::Features, tables::Matrix};

fn table() -> Table {
    let rows: String =
        (0..200).map(|i| format!("{i},{},{}\n", i % 7, f64::from(i % 7 + i / 50) / 4.0)).collect();
    let csv = std::io::Cursor::new(format!("a,b,y\n{rows}"));
    Reader::new("d.csv", csv, &Default::default()).unwrap().read_all().unwrap()
}

fn recipe() -> Recipe {
    let mut recipe = Recipe::new("y");
    recipe.holdout = Some(0.25);
    recipe.settings.set("rounds", 12).unwrap().set("subsample", 0.8).unwrap();
    recipe.settings.preset = tallyboost::Preset::Plain;
    recipe
}

fn finish(job: &Job) -> Model {
    job.train(|_| ControlFlow::Continue(())).unwrap().model
}

#[test]
fn a_callback_can_stop_a_run_and_its_checkpoint_goes_on() {
    let (job, mut checkpoint) = (Job::new(table(), &recipe()).unwrap(), None);
    let stopped = job.train(|progress| {
        assert_eq!(progress.curves()[0].scores.len(), progress.rounds());
        checkpoint = Some(progress.checkpoint());
        if progress.rounds() < 5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let (stopped, checkpoint) = (stopped.unwrap(), checkpoint.unwrap());
    assert!(stopped.stopped && stopped.rounds_run == 5 && stopped.model == checkpoint);

    let recipe = Recipe::from_toml(&Recipe::of(&checkpoint).unwrap().to_toml().unwrap()).unwrap();
    assert!(finish(&Job::continuing(table(), &recipe, checkpoint).unwrap()) == finish(&job));
}

/// Aims at 10 above the label.
struct Raised;

impl Loss for Raised {
    fn name(&self) -> String {
        "raised".into()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        for (row, label) in batch.labels.iter().enumerate() {
            batch.grads[0][row] = batch.margins[0][row] - label - 10.0;
            batch.hessians[0][row] = 1.0;
        }
    }
}

#[test]
fn a_loss_of_your_own_is_minimised() {
    let mut recipe = recipe();
    recipe.settings.set("learning_rate", 0.8).unwrap();
    let mut job = Job::new(table(), &recipe).unwrap();
    job.set_loss(Arc::new(Raised));
    let error = tallyboost::evaluate(&finish(&job), table(), &Default::default())
        .unwrap()
        .get("mae")
        .unwrap();
    assert_abs_diff_eq!(error, 10.0, epsilon = 0.1);
}

struct NotANumber;

impl Measure for NotANumber {
    fn name(&self) -> String {
        "broken".into()
    }

    fn higher_is_better(&self) -> bool {
        true
    }

    fn measure(&self, _: &Scored<'_>) -> Result<f64, MetricError> {
        Ok(f64::NAN)
    }
}

#[test]
fn a_metric_that_turns_nan_is_an_error() {
    let mut job = Job::new(table(), &recipe()).unwrap();
    job.add_measure(Arc::new(NotANumber));
    let error = job.train(|_| ControlFlow::Continue(())).unwrap_err();
    assert_eq!(error.to_string(), "broken on holdout is NaN in round 1");
}

/// Rows of two features.
#[derive(Debug)]
struct Numbers(Vec<f32>);

impl Matrix for Numbers {
    fn features(&self) -> Features<'_> {
        Features::row_major(&self.0, 2).unwrap()
    }
}

/// The same rows as a file, and as a matrix beside the file's labels and weights.
fn file_and_matrix(rows: u16) -> [Table; 2] {
    let line = |i| format!("{i},{},{},{}\n", i % 7 * 3, i % 7 + i / 50, i % 10);
    let csv =
        std::io::Cursor::new(format!("f0,f1,y,w\n{}", (0..rows).map(line).collect::<String>()));
    let file = Reader::new("d.csv", csv, &Default::default()).unwrap().read_all().unwrap();
    let column = |name: &str| (name.into(), vec![file.column(name).unwrap().array().unwrap()]);
    let numbers =
        Arc::new(Numbers((0..rows).flat_map(|i| [i, i % 7 * 3]).map(f32::from).collect()));
    let columns = ["y", "w"].map(column).into();
    [Table::from_columns("X", columns, Some(numbers), &Default::default()).unwrap(), file]
}

#[test]
fn a_matrix_gives_the_model_of_its_file() {
    let mut recipe = recipe();
    recipe.settings.set("objective", "squared").unwrap();
    (recipe.columns.weight, recipe.columns.categorical) = (Some("w".into()), vec!["f1".into()]);
    recipe.columns.numeric = vec!["y".into()];
    let [matrix, file] = file_and_matrix(200).map(|all| finish(&Job::new(all, &recipe).unwrap()));
    assert!(matrix == file && matrix.schema().fields[1].kind.categories().is_some());
}

#[test]
fn a_dataset_bins_again_only_if_it_must_and_changes_no_model() {
    let (dataset, mut recipe) = (Dataset::new(table()), recipe());
    let changes =
        [("max_depth", 2, false), ("rounds", 5, true), ("seed", 1, false), ("max_bin", 9, false)];
    for (name, value, shares) in changes {
        recipe.settings.set(name, value).unwrap();
        let job = dataset.job(&recipe).unwrap();
        assert_eq!(job.is_binned(), shares, "{name}");
        assert!(finish(&job) == finish(&Job::new(table(), &recipe).unwrap()), "{name}");
    }
}

#[test]
fn an_interrupt_ends_explaining_and_otherwise_changes_nothing() {
    let [_, file] = file_and_matrix(3000);
    let (model, interrupt) =
        (finish(&Job::new(file.clone(), &recipe()).unwrap()), Interrupt::default());
    let explain = |interrupt| {
        let mut explaining = ExplainerOptions::default();
        explaining.interrupt = interrupt;
        Explainer::new(&model, explaining).unwrap().explain(&file).map(|all| all.values)
    };
    assert_eq!(explain(Some(interrupt.clone())).unwrap(), explain(None).unwrap());
    interrupt.raise();
    assert!(matches!(explain(Some(interrupt)), Err(tallyboost::Error::Interrupted)));
}
