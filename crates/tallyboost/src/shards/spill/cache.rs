//! Shards that live on disk, but for the busiest of their buffers.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gbm::backend::remote::{Reply, Request, Shard};
use ghist::Features;

use super::budget::Budget;
use super::disk::{BufferPool, Direction, Page, Residence, SpillFile, Transfer};
use crate::runtime::allocator::release_freed;
use crate::{Error, Result};

/// A file serves one thread at a time, so neighbouring shards use different ones.
const FILES: usize = 32;
/// It takes about a round to see which buffers are busy.
const FIRST_REVIEW: u64 = 16;

pub(crate) struct ShardCache {
    pub budget: Budget,
    folder: PathBuf,
    files: Vec<Mutex<SpillFile>>,
    shards: usize,
    /// Since the cache was last empty.
    requests: u64,
    has_shrunk: bool,
}

/// A shard, and where its buffers are.
pub(crate) struct PagedShard {
    shard: Shard,
    file: usize,
    /// The pages that all runs share, and then those of each run.
    sections: Vec<Vec<Page>>,
}

/// The memory that one thread brings shards into. Runs take turns in it too.
#[derive(Default)]
pub(crate) struct SpareBuffers {
    shared: BufferPool,
    run: BufferPool,
}

impl ShardCache {
    pub(super) fn new(budget: Budget, folder: PathBuf) -> Result<Self> {
        let open = |_| Ok(Mutex::new(SpillFile { file: tempfile::tempfile_in(&folder)?, end: 0 }));
        let files = (0..FILES).map(open).collect::<io::Result<_>>();
        let files = files.map_err(|cause| Error::Spill { folder: folder.clone(), cause })?;
        Ok(Self { budget, folder, files, shards: 0, requests: 0, has_shrunk: false })
    }

    /// Chooses the buffers that stay in memory from now on: as many as there is room for, the busiest first.
    pub fn review(&mut self, shards: &mut [&mut PagedShard]) {
        self.requests += 1;
        // What the last review gave up has been freed by now.
        if std::mem::take(&mut self.has_shrunk) {
            release_freed();
        }
        let spare = self.budget.spare_bytes();
        if spare >= 0 && (self.requests < FIRST_REVIEW || !self.requests.is_power_of_two()) {
            return;
        }
        let mut pages: Vec<_> = shards.iter_mut().flat_map(|shard| shard.pages()).collect();
        let held = pages.iter().filter(|page| page.residence != Residence::Disk);
        // Leaving some room saves another review each time that the model grows.
        let mut room = (held.map(|page| page.bytes as i64).sum::<i64>() + spare) / 16 * 15;
        pages.sort_by_key(|page| Reverse(page.traffic));
        for page in pages {
            room -= page.bytes as i64;
            let stays = room >= 0 && page.traffic > 0 && page.bytes > 0;
            self.has_shrunk |= std::mem::replace(&mut page.is_cached, stays) && !stays;
        }
    }

    /// Hands the files' space out anew, once there are no shards.
    pub fn clear(&mut self) {
        for file in &mut self.files {
            file.get_mut().unwrap_or_else(PoisonError::into_inner).end = 0;
        }
    }

    /// Moves all buffers to disk.
    pub fn evict<'a>(&mut self, shards: impl Iterator<Item = &'a mut PagedShard>) -> Result<()> {
        self.requests = 0;
        for shard in shards {
            shard.pages().for_each(|page| page.is_cached = false);
            shard.transfer(Direction::Out, None, self, &mut SpareBuffers::default())?;
        }
        release_freed();
        Ok(())
    }
}

impl PagedShard {
    /// Without a cache, it stays in memory.
    pub fn new(shard: Shard, cache: Option<&mut ShardCache>) -> Result<Self> {
        let mut paged = Self { shard, file: 0, sections: vec![Vec::new()] };
        if let Some(cache) = cache {
            paged.file = cache.shards % FILES;
            cache.shards += 1;
            paged.transfer(Direction::Out, None, cache, &mut SpareBuffers::default())?;
        }
        Ok(paged)
    }

    /// As [`Shard::answer`], with the buffers that it needs in memory meanwhile.
    pub fn answer(
        &mut self,
        request: &Request,
        features: Option<&Features<'_>>,
        reply: &mut Reply,
        cache: Option<&ShardCache>,
        spare: &mut SpareBuffers,
    ) -> Result<()> {
        let Some(cache) = cache else { return Ok(self.shard.answer(request, features, reply)?) };
        self.sections.resize(self.sections.len().max(request.run() + 2), Vec::new());
        self.transfer(Direction::In, Some(request), cache, spare)?;
        let outcome = self.shard.answer(request, features, reply);
        self.transfer(Direction::Out, Some(request), cache, spare)?;
        Ok(outcome?)
    }

    fn pages(&mut self) -> impl Iterator<Item = &mut Page> {
        self.sections.iter_mut().flatten()
    }

    /// Moves the shared buffers and those of the request's run, or without one, of all runs.
    fn transfer(
        &mut self,
        direction: Direction,
        request: Option<&Request>,
        cache: &ShardCache,
        spare: &mut SpareBuffers,
    ) -> Result<()> {
        let file = &cache.files[self.file];
        for (section, pages) in self.sections.iter_mut().enumerate() {
            let pool = if section == 0 { &mut spare.shared } else { &mut spare.run };
            let mut transfer =
                Transfer { direction, file, pages, pool, position: 0, outcome: Ok(()) };
            match section.checked_sub(1) {
                None => self.shard.page_data(request, &mut transfer),
                Some(run) if request.is_some_and(|request| request.run() != run) => {}
                Some(run) => self.shard.page_run(run, request, &mut transfer),
            }
            let failed = |cause| Error::Spill { folder: cache.folder.clone(), cause };
            transfer.outcome.map_err(failed)?;
        }
        Ok(())
    }
}
