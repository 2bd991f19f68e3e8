//! The pool in which reading, training and scoring run.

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

    /// Starts `count` threads, or for 0 as many as the affinity mask and the container's quota allow.
    ///
    /// # Errors
    /// If that is more than [`Threads::MAX`], or the system refuses.
    pub fn new(count: usize) -> Result<Self> {
        ensure(count <= Self::MAX, format_args!("--threads must be at most {}", Self::MAX))?;
        let count = match count {
            0 => std::thread::available_parallelism().map_or(1, usize::from).min(Self::MAX),
            count => count,
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
        pool.map(Self).map_err(|error| Error::Threads(error.to_string()))
    }

    /// The number of threads.
    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Starts `work` on these threads alone, and returns at once. A panic in it ends the process.
    #[doc(hidden)]
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.0.spawn(work);
    }

    /// Does `work` on these threads alone, while the calling one waits.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(work)
    }
}
