//! Moves a shard's buffers between memory and a temporary file.

use std::any::Any;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use ghist::{Access, Pager};

/// A file without a name, which the system removes however the process ends.
pub(super) struct SpillFile {
    pub file: File,
    /// The bytes that are given out.
    pub end: u64,
}

/// Where one buffer of one shard is.
#[derive(Clone, Copy, Default)]
pub(super) struct Page {
    offset: u64,
    capacity: usize,
    pub bytes: usize,
    pub residence: Residence,
    /// Whether it is to stay in memory between requests.
    pub is_cached: bool,
    /// What it would have cost so far to keep it on disk, in reads.
    pub traffic: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Residence {
    #[default]
    Memory,
    Disk,
    /// In memory as it is on disk.
    Both,
}

/// A vector per page, which shards take turns in. That saves the page faults of a new one.
#[derive(Default)]
pub(super) struct BufferPool(Vec<Option<Box<dyn Any + Send>>>);

impl BufferPool {
    fn at<T: Pod + Send>(&mut self, position: usize) -> &mut Vec<T> {
        self.0.resize_with(self.0.len().max(position + 1), || None);
        let held = &mut self.0[position];
        held.take_if(|held| !held.is::<Vec<T>>());
        let held = held.get_or_insert_with(|| Box::new(Vec::<T>::new()));
        held.downcast_mut().expect("it is that type")
    }
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    In,
    Out,
}

/// One visit to the buffers of a shard's rows, or of one of its runs.
pub(super) struct Transfer<'a> {
    pub direction: Direction,
    pub file: &'a Mutex<SpillFile>,
    pub pages: &'a mut Vec<Page>,
    pub pool: &'a mut BufferPool,
    pub position: usize,
    pub outcome: io::Result<()>,
}

impl Pager for Transfer<'_> {
    fn page<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) {
        self.pages.resize(self.pages.len().max(self.position + 1), Page::default());
        if self.outcome.is_ok() {
            self.outcome = match self.direction {
                Direction::In => self.page_in(buffer, access),
                Direction::Out => self.page_out(buffer, access),
            };
        }
        self.position += 1;
    }
}

impl Transfer<'_> {
    fn page_in<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) -> io::Result<()> {
        let page = &mut self.pages[self.position];
        // Writing costs about twice what reading does.
        page.traffic += match access {
            Access::Unused => return Ok(()),
            Access::Read => 1,
            Access::Replace => 2,
            Access::Update => 3,
        };
        if page.residence != Residence::Disk {
            return Ok(());
        }
        std::mem::swap(buffer, self.pool.at(self.position));
        let len = page.bytes / size_of::<T>();
        buffer.reserve_exact(len.saturating_sub(buffer.len()));
        buffer.resize(len, T::zeroed());
        page.residence = Residence::Both;
        if access == Access::Replace {
            return Ok(());
        }
        let file = &mut self.file.lock().unwrap_or_else(PoisonError::into_inner).file;
        file.seek(SeekFrom::Start(page.offset))?;
        file.read_exact(bytemuck::cast_slice_mut(buffer))
    }

    fn page_out<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) -> io::Result<()> {
        let page = &mut self.pages[self.position];
        if page.residence == Residence::Disk && buffer.is_empty() {
            return Ok(());
        }
        let is_unchanged = matches!(access, Access::Read | Access::Unused);
        let is_saved = page.residence == Residence::Both && is_unchanged;
        let bytes: &[u8] = bytemuck::cast_slice(buffer);
        page.bytes = bytes.len();
        page.residence = Residence::Memory;
        if page.is_cached || bytes.is_empty() {
            return Ok(());
        }
        if !is_saved {
            let SpillFile { file, end } =
                &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
            if page.capacity < bytes.len() {
                page.offset = *end;
                page.capacity = bytes.len();
                *end += bytes.len().next_multiple_of(4096) as u64;
            }
            file.seek(SeekFrom::Start(page.offset))?;
            file.write_all(bytes)?;
        }
        page.residence = Residence::Disk;
        *self.pool.at(self.position) = std::mem::take(buffer);
        Ok(())
    }
}
