//! The pool in which reading, training and scoring run.

use messages::Opt;

use crate::error::ensure;
use crate::{Error, Result};

/// A pool of threads. Its size never changes a result. A forked process needs a new one.
///
/// ```
/// let threads = tallyboost::Threads::new(3)?;
/// assert_eq!(threads.run(rayon::current_num_threads), 3);
/// # Ok::<(), tallyboost::Error>(())
/// ```
#[derive(Debug)]
pub struct Threads(rayon::ThreadPool);

impl Threads {
    /// The most threads in a pool.
    pub const MAX: usize = 1024;

    /// The threads that the affinity mask and the container's quota allow, or fewer if `OMP_NUM_THREADS`
    /// says so. That is how joblib and job schedulers share a machine among processes.
    pub fn available() -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        cores.min(Self::limit().unwrap_or(Self::MAX)).min(Self::MAX)
    }

    /// The number in `OMP_NUM_THREADS`, which may go on with one for each level of nesting.
    pub fn limit() -> Option<usize> {
        let levels = std::env::var("OMP_NUM_THREADS").ok()?;
        levels.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
    }

    /// The `count` for [`Threads::new`] that a user means. As in joblib, -1 is all and -2 is all but one.
    ///
    /// ```
    /// use tallyboost::Threads;
    ///
    /// assert_eq!([3, -1, -9999].map(Threads::count_for), [3, 0, 1]);
    /// assert_eq!(Threads::count_for(-2), (Threads::available() - 1).max(1));
    /// ```
    pub fn count_for(asked: isize) -> usize {
        match asked {
            -1 => 0,
            0.. => asked.unsigned_abs(),
            _ => Self::available().saturating_add_signed(asked + 1).max(1),
        }
    }

    /// Starts `count` threads, or for 0 all that are [available](Threads::available).
    ///
    /// # Errors
    /// If that is more than [`Threads::MAX`], or the system refuses.
    pub fn new(count: usize) -> Result<Self> {
        let most = Self::MAX;
        ensure!(count <= most, InvalidOption, "{} must be at most {most}", Opt::Threads);
        let count = if count == 0 { Self::available() } else { count };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
        pool.map(Self).map_err(|error| Error::Threads(error.to_string()))
    }

    /// The number of threads.
    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Starts `work` on these threads alone, and returns at once. A panic in it ends the process.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.0.spawn(work);
    }

    /// Does `work` on these threads alone, while the calling one waits.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(work)
    }
}
