//! Refuses work that plainly cannot fit in memory, where it would end in an abort or a kill.
//!
//! These figures are on the low side, so that nothing is refused that could work.

use std::path::Path;

use gbm::{MAX_OUTPUTS, Params, Target};
use messages::{Message, Opt, message};
use tables::{Columns, ReadOptions};

use crate::{Error, Result};

/// Less than this is not worth asking the system about.
const NOTABLE: u64 = 32 << 20;
/// Per feature, for its name, its cuts, and its counts while those are found.
const FEATURE: u64 = 700;
/// Per row of a run, for its rounded gradients and its node.
const ROW: u64 = 12;

/// Refuses to go on if the process cannot take `bytes` more.
fn require(bytes: u64, what: impl FnOnce() -> Message) -> Result<()> {
    match (bytes >= NOTABLE).then(room).flatten() {
        Some((room, bound)) if room < bytes => {
            Err(Error::OutOfMemory { what: what(), bytes, room, bound })
        }
        _ => Ok(()),
    }
}

pub(crate) fn require_features(width: usize) -> Result<()> {
    require(width as u64 * FEATURE, || {
        message!("{width} features (renumber or hash them to fewer)")
    })
}

/// Refuses to read a whole file that is more than twice as large as memory. Long numbers take half
/// the room of their text.
///
/// # Errors
/// [`Error::OutOfMemory`].
pub fn require_room_for(path: &Path, options: &ReadOptions) -> Result<()> {
    let reads_all = matches!(&options.columns, Columns::Except(names) if names.is_empty());
    let bytes = path.metadata().map_or(0, |file| if reads_all { file.len() / 2 } else { 0 });
    let file = path.display();
    require(bytes, || message!("the rows of {file} ({} keeps them on disk)", Opt::MemoryLimit))
}

pub(crate) fn outputs(params: &Params, target: &Target) -> usize {
    let classes = target.kind.categories().map_or(0, |classes| classes.len());
    params.loss(classes).outputs(target.columns.len())
}

/// The numbers that training keeps per row and output: a margin, and unless the loss derives them
/// output by output, a gradient and a Hessian.
pub(crate) fn numbers_per_output(params: &Params) -> u32 {
    if params.loss(0).by_output().is_some() { 1 } else { 3 }
}

/// Refuses to train on so many rows at once, if their state and `more` bytes cannot fit.
pub(crate) fn require_rows(rows: u64, params: &Params, target: &Target, more: u64) -> Result<()> {
    let outputs = outputs(params, target);
    let per_row = ROW + 8 * outputs as u64 * u64::from(numbers_per_output(params));
    // The trainer's own refusal of too many outputs says more.
    let bytes = if outputs > MAX_OUTPUTS { 0 } else { more + rows * per_row };
    require(bytes, || {
        message!("{rows} rows of {outputs} outputs ({} keeps rows on disk)", Opt::MemoryLimit)
    })
}

/// Watches a model grow, so that a run ends with an error while there is room to save it.
#[derive(Default)]
pub(crate) struct TreeGuard {
    /// The bytes of the trees after the last round, and when the system was last asked.
    last: usize,
    asked: Option<usize>,
}

impl TreeGuard {
    pub fn check(&mut self, bytes: usize) -> Result<()> {
        let round = bytes - std::mem::replace(&mut self.last, bytes);
        if bytes - *self.asked.get_or_insert(bytes) < NOTABLE as usize / 4 {
            return Ok(());
        }
        self.asked = Some(bytes);
        // The lists of all nodes double as they grow.
        let next = NOTABLE + (2 * round + bytes / 2) as u64;
        require(next, || "more trees (use fewer rounds or leaves)".into())
    }
}

/// The bytes that the process holds in memory.
pub(crate) fn resident() -> Result<f64> {
    let unknown = || message!("{} cannot measure memory on this system", Opt::MemoryLimit);
    let stats = memory_stats::memory_stats().ok_or_else(|| Error::Unsupported(unknown()))?;
    Ok(stats.physical_mem as f64)
}

/// How much more the process could take if it were alone, and what sets that bound. Only Linux tells:
/// other systems swap to a file that grows.
fn room() -> Option<(u64, &'static str)> {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let [status, limits, machine] =
        ["/proc/self/status", "/proc/self/limits", "/proc/meminfo"].map(read);
    let kib = |text: &str, key: &str| Some(number(text, key)? << 10);
    let (held, swap) = (kib(&status, "RssAnon:")?, kib(&machine, "SwapTotal:")?);
    let group = group_limit(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"));
    [
        (kib(&machine, "MemTotal:").map(|bytes| bytes + swap), held, "the machine's memory"),
        (group.map(|bytes| bytes.saturating_add(swap)), held, "the container's limit"),
        (number(&limits, "Max address space"), kib(&status, "VmSize:")?, "ulimit -v"),
        (number(&limits, "Max data size"), kib(&status, "VmData:")?, "ulimit -d"),
    ]
    .into_iter()
    .filter_map(|(limit, used, bound)| Some((limit?.saturating_sub(used), bound)))
    .min()
}

/// The number that follows `key` on its line.
fn number(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// The lowest memory limit of the control groups in `membership` and of those above them.
fn group_limit(root: &Path, membership: &str) -> Option<u64> {
    let limits = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (folder, file) = match controllers {
            "" => ("", "memory.max"),
            "memory" => ("memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group| {
            number(&std::fs::read_to_string(root.join(folder).join(group).join(file)).ok()?, "")
        };
        Path::new(group).ancestors().filter_map(limit).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pod/job/memory.max", "max\n"),
            ("pod/memory.max", "500\n"),
            ("memory/memory.limit_in_bytes", "300\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(group_limit(root.path(), "0::/pod/job\n"), Some(500));
        assert_eq!(group_limit(root.path(), "4:memory:/docker/1\n1:cpu:/pod\n"), Some(300));
        assert_eq!(group_limit(root.path(), "0::/\n"), None);
    }
}
