//! The protocol between a job and its workers, with every message going through its bytes.

use std::ops::ControlFlow::Continue;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tallyboost::shards::{Cluster, Reply, Request, Worker};
use tallyboost::{Batches, Error, Job, Reader, Recipe, Result, StorageOptions, Table, Trained};

fn table(rows: std::ops::Range<usize>) -> Table {
    let row = |i: usize| {
        format!(
            "{},k{},m{},{},c{}\n",
            i * 37 % 101,
            i % 9,
            i % 7,
            i % 3,
            (i % 9 + i * 37 % 101 / 40) % 3
        )
    };
    let csv = std::io::Cursor::new(format!("x,k,m,w,y\n{}", rows.map(row).collect::<String>()));
    Reader::new("d.csv", csv, &Default::default()).unwrap().read_all().unwrap()
}

fn recipe() -> Recipe {
    let mut recipe = Recipe::new("y");
    recipe.columns.weight = Some("w".into());
    recipe.metrics = vec!["logloss".parse().unwrap()];
    let settings = [
        ("rounds", "3"),
        ("max_depth", "2"),
        ("subsample", "0.8"),
        ("category_encoding", "crosses"),
    ];
    settings.iter().for_each(|(name, text)| _ = recipe.settings.set(name, text).unwrap());
    recipe
}

fn worker(which: usize) -> Worker {
    let mut worker = Worker::default();
    let all = [
        (0, 0, 0..40),
        (0, 1, 40..40),
        (0, 2, 40..170),
        (0, 3, 170..200),
        (1, 0, 200..230),
        (1, 1, 230..260),
    ];
    for (set, number, rows) in all.into_iter().skip(which).step_by(2) {
        worker.add(set, number, Arc::new(table(rows)));
    }
    worker
}

/// Two workers, of which the second is replaced in the middle of some requests.
struct Flaky {
    workers: Mutex<[Worker; 2]>,
    asked: AtomicUsize,
    losses: Vec<usize>,
}

impl Cluster for Flaky {
    fn ask(&self, request: &Request) -> Result<Reply> {
        let ([first, second], mut total) = (&mut *self.workers.lock().unwrap(), Reply::default());
        let mut ask = |worker: &mut Worker| {
            let reply = worker.answer(&Request::from_bytes(&request.to_bytes())?)?;
            total.merge(Reply::from_bytes(&reply.to_bytes())?)
        };
        ask(first)?;
        if self.losses.contains(&self.asked.fetch_add(1, Ordering::Relaxed)) {
            *second = worker(1);
            return Err(Error::Lost);
        }
        ask(second).map(|()| total)
    }
}

fn train(losses: Vec<usize>) -> (Trained, usize) {
    let cluster =
        Arc::new(Flaky { workers: Mutex::new([0, 1].map(worker)), asked: 0.into(), losses });
    let mut job = Job::on_cluster(cluster.clone(), &recipe(), None).unwrap();
    job.validate_on_cluster("d.csv", 1).unwrap();
    (job.train(|_| Continue(())).unwrap(), cluster.asked.load(Ordering::Relaxed))
}

#[test]
fn a_worker_may_be_lost_at_any_request_and_again_while_it_is_replaced() {
    let mut job = Job::new(table(0..200), &recipe()).unwrap();
    job.validate_on(table(200..260)).unwrap();
    let (local, (_, requests)) = (job.train(|_| Continue(())).unwrap(), train(Vec::new()));
    assert!(requests > 50);
    for at in 0..requests {
        let (spread, _) = train(vec![at, at + 1 + at % 4]);
        assert!(spread.model == local.model, "lost at {at}");
        assert_eq!((&spread.curves, &spread.evaluations), (&local.curves, &local.evaluations));
    }
}

#[test]
fn rows_that_change_between_passes_are_an_error() {
    struct Growing(AtomicUsize);
    impl Batches for Growing {
        fn name(&self) -> String {
            "growing".into()
        }
        fn replay(&self, _: usize, visit: &mut dyn FnMut(Table) -> Result<()>) -> Result<()> {
            visit(table(0..self.0.fetch_add(10, Ordering::Relaxed)))
        }
    }
    let outcome =
        Job::streaming(Arc::new(Growing(50.into())), &recipe(), &StorageOptions::default(), None);
    assert!(outcome.err().unwrap().to_string().contains("differ from one pass to the next"));
}

#[test]
fn a_message_of_another_release_or_a_damaged_one_is_refused() {
    let mut bytes = Reply::default().to_bytes();
    assert!(
        Reply::from_bytes(&bytes[..bytes.len() - 1]).unwrap_err().to_string().contains("damaged")
    );
    bytes[1] = b'9';
    assert!(Reply::from_bytes(&bytes).unwrap_err().to_string().contains("mixes releases"));
}
