//! A job does the same whether its rows are in a table, on disk or on a cluster that loses workers.

use std::ops::ControlFlow::Continue;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tallyboost::gbm::{Batch, Loss, Measure, MetricError, Scored, TrainError};
use tallyboost::shards::{Cluster, Reply, Request, Worker};
use tallyboost::{Batches, Error, Job, Model, Reader, Recipe, Result, StorageOptions, Table};

/// Uneven partitions of 240 rows, which cut no query.
const PARTITIONS: [Range<usize>; 4] = [0..12, 12..12, 12..150, 150..240];

/// Most `rare` categories have a single row. The first partition has only numbers for `site`, and the others text too.
fn reader(rows: Range<usize>) -> Reader {
    let row = |i: usize| {
        let (x, kind, query) = (i * 37 % 101, i % 9, i / 6);
        let site = if i >= 12 && query % 7 == 6 { "north".into() } else { (query % 7).to_string() };
        let (y, rare, weight) = ((x + 10 * kind + i * i % 23) as f64 / 8.0, i.min(40), i % 5);
        format!(
            "{x},k{kind},r{rare},{weight},{query},{site},{},{y},{},c{}\n",
            i * 7 % 50,
            y > 12.0,
            y as usize / 9
        )
    };
    let header = "x,kind,rare,w,query,site,time,y,flag,class\n";
    let csv = std::io::Cursor::new(header.to_owned() + &rows.map(row).collect::<String>());
    Reader::new("d.csv", csv, &Default::default()).unwrap()
}

fn table(rows: Range<usize>) -> Table {
    reader(rows).read_all().unwrap()
}

/// `lines` have `;` between them.
fn recipe(lines: &str) -> Recipe {
    let common = "features=['x', 'kind', 'rare']; weight='w'; max_depth=2; subsample=0.8";
    let mut recipe = Recipe::from_toml(&format!("{common}; {lines}").replace("; ", "\n")).unwrap();
    if !recipe.settings.is_set("rounds") {
        recipe.settings.set("rounds", 4).unwrap();
    }
    recipe
}

/// Counts its passes.
#[derive(Default)]
struct File(AtomicUsize);

impl Batches for File {
    fn name(&self) -> String {
        "d.csv".into()
    }

    fn replay(&self, _: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
        self.0.fetch_add(1, Relaxed);
        reader(0..240).batches(70).try_for_each(|batch| visit(batch?))
    }
}

/// Two workers, of which the second is replaced at every `period`th request, for a while.
struct Flaky {
    workers: Mutex<[Worker; 2]>,
    asked: AtomicUsize,
    period: usize,
}

fn worker(which: usize) -> Worker {
    let mut worker = Worker::default();
    for (number, rows) in PARTITIONS.into_iter().enumerate().skip(which).step_by(2) {
        worker.add(0, number, Arc::new(table(rows)));
    }
    worker
}

impl Cluster for Flaky {
    fn ask(&self, request: &Request) -> Result<Reply> {
        let (mut workers, mut total) = (self.workers.lock().unwrap(), Reply::default());
        let asked = 1 + self.asked.fetch_add(1, Relaxed);
        if asked.is_multiple_of(self.period) && asked <= 4 * self.period {
            workers[1] = worker(1);
            return Err(Error::Lost);
        }
        for worker in workers.iter_mut() {
            let reply = worker.answer(&Request::from_bytes(&request.to_bytes())?)?;
            total.merge(Reply::from_bytes(&reply.to_bytes())?)?;
        }
        Ok(total)
    }
}

fn in_memory(recipe: &Recipe, start: Option<Model>) -> Result<Job> {
    match start {
        Some(model) => Job::continuing(table(0..240), recipe, model),
        None => Job::new(table(0..240), recipe),
    }
}

fn on_disk(recipe: &Recipe, start: Option<Model>) -> Result<Job> {
    let mut storage = StorageOptions::default();
    storage.limit_memory("4GB")?;
    Job::streaming(Arc::new(File::default()), recipe, &storage, start)
}

fn on_cluster<const PERIOD: usize>(recipe: &Recipe, start: Option<Model>) -> Result<Job> {
    let workers = Mutex::new([0, 1].map(worker));
    Job::on_cluster(Arc::new(Flaky { workers, asked: 0.into(), period: PERIOD }), recipe, start)
}

type Source = fn(&Recipe, Option<Model>) -> Result<Job>;

/// The clusters lose workers never, while the job is prepared, and while it trains.
const ELSEWHERE: [Source; 4] = [on_disk, on_cluster::<0>, on_cluster::<3>, on_cluster::<29>];

/// All that a user gets from training.
fn outcome(job: &Job) -> (Model, String) {
    let trained = job.train(|_| Continue(())).unwrap();
    assert!(trained.evaluations.iter().flat_map(|it| &it.scores).all(|score| score.value.is_ok()));
    (trained.model, format!("{:?}", (trained.curves, trained.evaluations)))
}

/// A weighted sum that depends on the order of the rows.
struct InOrder;

impl Measure for InOrder {
    fn name(&self) -> String {
        "in order".into()
    }

    fn higher_is_better(&self) -> bool {
        false
    }

    fn measure(&self, scored: &Scored<'_>) -> Result<f64, MetricError> {
        Ok(scored
            .predictions()
            .iter()
            .chain(scored.labels())
            .fold(0.0, |sum, value| 0.9 * sum + value))
    }
}

#[test]
fn rows_that_are_set_aside_give_the_same_model_and_scores() {
    for lines in [
        "target='flag'; holdout=0.3; metric=['auc', 'average_precision']; early_stopping_rounds=1",
        "target='class'; holdout=0.25; category_encoding='statistics'",
        "target='class'; holdout=0.25; fallbacks='kind'; multi_strategy='multi_output_tree'",
        "target='y'; holdout=0.2; quantiles=[0.1, 0.9]; multi_strategy='multi_output_tree'",
        "target='y'; calibrate=0.3",
        "target='y'; objective='normal'; calibrate=0.2; holdout=0.2; metric=['normal_nll', 'gini']",
        "target='y'; calibrate=0.2; holdout=0.2; quantiles=[0.1, 0.9]",
        "target='flag'; group='query'; holdout=0.3",
        "target='y'; holdout=0.3; fold_by='site'; category_encoding='crosses'",
        "target='y'; holdout=0.2; calibrate=0.2; time_by='time'; category_encoding='statistics'",
        "target='y'; holdout=0.3; fallbacks='rare,kind'; category_encoding='statistics'",
        "target='time'; event='flag'; holdout=0.3; metric=['concordance']; category_encoding='statistics'",
        "target='y'; event='flag'; objective='aft'; holdout=0.3; early_stopping_rounds=2",
    ] {
        let train = |source: Source| {
            let mut job = source(&recipe(lines), None).unwrap();
            job.add_measure(Arc::new(InOrder));
            (outcome(&job), job.warnings().to_vec())
        };
        let expected = train(in_memory);
        let ((model, _), _) = &expected;
        assert_eq!(model.calibration().is_some(), lines.contains("calibrate"));
        // Of the 33 with any weight, those that only rows set aside have are unknown.
        assert!(model.schema().fields[2].kind.categories().unwrap().len() < 33, "{lines}");
        ELSEWHERE.into_iter().for_each(|source| assert_eq!(train(source), expected, "{lines}"));
    }
}

#[test]
fn runs_with_other_arithmetic_features_have_the_shards_binned_again() {
    let members = "members=[{weight=2, parameters={arithmetic_features='x+time'}}, \
                   {weight=1, parameters={category_encoding='wide_crosses'}}]";
    for lines in [
        format!(
            "target='y'; holdout=0.3; arithmetic_features='x/time'; fallbacks='kind'; {members}"
        ),
        "target='y'; preset='best'; rounds=12; holdout=0.2".into(),
        "target='class'; preset='best'; rounds=6; fold_by='site'".into(),
    ] {
        let mut recipe = recipe(&lines);
        recipe.columns.features.push("time".into());
        let expected = outcome(&in_memory(&recipe, None).unwrap());
        // The classes' search bins again too, though it keeps no such feature.
        let has_arithmetic = expected.0.derived().iter().any(|it| it.as_arithmetic().is_some());
        assert!(has_arithmetic || lines.contains("class"), "{lines}");
        for source in ELSEWHERE.into_iter().chain([on_cluster::<401> as Source]) {
            let job = source(&recipe, None).unwrap();
            // The second time, the workers start with the bins of the last run.
            assert!(outcome(&job) == expected && outcome(&job) == expected, "{lines}");
        }
    }
}

#[test]
fn equal_rows_that_part_do_so_alike() {
    let mut recipe = recipe("target='flag'; holdout=0.3; category_encoding='statistics'");
    recipe.columns.features = vec!["kind".into()];
    let expected = outcome(&in_memory(&recipe, None).unwrap());
    ELSEWHERE.into_iter().for_each(|it| assert_eq!(outcome(&it(&recipe, None).unwrap()), expected));
}

#[test]
fn cross_validation_gives_the_same_scores() {
    for (lines, fold_by, time_by) in [
        ("target='flag'; metric='auc'; early_stopping_rounds=1", None, None),
        ("target='class'; class_weight='balanced'; metric='logloss'", None, None),
        ("target='y'; metric='mae'", Some("site"), None),
        ("target='flag'; group='query'; metric='ndcg@3'", Some("site"), None),
        ("target='y'; metric='mae'", None, Some("time")),
        ("target='time'; event='flag'; metric='cox_nloglik'", None, None),
    ] {
        let mut recipe = recipe(lines);
        recipe.columns.fold_by = fold_by.map(String::from);
        recipe.columns.time_by = time_by.map(String::from);
        recipe.folds = Some(3);
        let validate = |source: Source| {
            let mut job = source(&recipe, None).unwrap();
            job.add_measure(Arc::new(InOrder));
            job.cross_validate(|_| Continue(())).unwrap()
        };
        let expected = validate(in_memory);
        // The last scan reads the rows that the trainers held out.
        let mean = expected.summary()[0].mean_and_deviation.unwrap().0;
        approx::assert_relative_eq!(mean, expected.curve[expected.rounds - 1], max_relative = 1e-9);
        let scored: usize = expected.folds.iter().map(|fold| fold.rows).sum();
        assert_eq!(scored == 192, time_by.is_none());
        for source in ELSEWHERE {
            assert_eq!(format!("{:?}", validate(source)), format!("{expected:?}"), "{lines}");
        }
    }
}

#[test]
fn a_continued_model_validates_on_the_rows_that_it_set_aside() {
    let lines =
        |rounds| format!("target='flag'; holdout=0.3; metric='auc'; eta=0.1; rounds={rounds}");
    let [start, whole] = [2, 5].map(|it| outcome(&in_memory(&recipe(&lines(it)), None).unwrap()));
    for source in ELSEWHERE.into_iter().chain([in_memory as Source]) {
        assert_eq!(outcome(&source(&recipe(&lines(5)), Some(start.0.clone())).unwrap()), whole);
        let other_rows = recipe(&format!("{}; seed=1", lines(5)));
        assert!(matches!(source(&other_rows, Some(start.0.clone())), Err(Error::Conflict(_))));
    }
}

#[test]
fn a_model_without_fingerprints_may_have_seen_any_query_or_second_subset() {
    for (lines, is_known) in [
        ("target='y'; holdout=0.3", true),
        ("target='y'; holdout=0.3; calibrate=0.2", false),
        ("target='flag'; holdout=0.3; group='query'", false),
    ] {
        let (mut model, _) = outcome(&in_memory(&recipe(lines), None).unwrap());
        let kept = model.parameters().iter().filter(|(name, _)| !name.starts_with("rows_aside"));
        model.set_parameters(kept.cloned().collect());
        let longer = recipe(&format!("{lines}; rounds=6"));
        assert_eq!(in_memory(&longer, Some(model)).is_ok(), is_known, "{lines}");
    }
}

/// Pulls each margin to its label, and all of them to their mean if it needs all rows.
struct Own {
    needs_all_rows: bool,
}

impl Loss for Own {
    fn name(&self) -> String {
        "own".into()
    }

    fn needs_all_rows(&self) -> bool {
        self.needs_all_rows
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        let mean = batch.labels.iter().sum::<f64>() / batch.labels.len() as f64;
        for (row, &label) in batch.labels.iter().enumerate() {
            let aim = if self.needs_all_rows { (label + mean) / 2.0 } else { label };
            batch.grads[0][row] = batch.margins[0][row] - aim;
            batch.hessians[0][row] = 1.0;
        }
    }
}

#[test]
fn a_loss_of_your_own_trains_from_disk_but_cannot_be_sent() {
    for needs_all_rows in [false, true] {
        let [memory, disk] = [in_memory as Source, on_disk].map(|source| {
            let mut job = source(&recipe("target='y'; holdout=0.2"), None).unwrap();
            job.set_loss(Arc::new(Own { needs_all_rows }));
            outcome(&job)
        });
        assert_eq!(memory, disk);
    }
    let mut job = on_cluster::<0>(&recipe("target='y'"), None).unwrap();
    job.set_loss(Arc::new(Own { needs_all_rows: false }));
    let refusal = job.train(|_| Continue(())).unwrap_err();
    assert!(matches!(refusal, Error::Train(TrainError::Unsupported(_))), "{refusal}");
}

#[test]
fn setting_rows_aside_takes_few_more_passes() {
    let passes = |lines| {
        let (file, mut recipe) = (Arc::new(File::default()), recipe(lines));
        // The passes for the cuts of numbers depend on the rows.
        recipe.columns.features.remove(0);
        Job::streaming(file.clone(), &recipe, &StorageOptions::default(), None).unwrap();
        file.0.load(Relaxed)
    };
    // One finds the bounds, one the categories that are left, and one the fingerprints under those.
    assert_eq!(passes("target='y'; holdout=0.2; calibrate=0.2"), passes("target='y'") + 3);
}
