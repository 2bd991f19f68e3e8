//! Replaces a file so that no failure leaves half of one.
//!
//! The new content goes into a *draft* beside the file, which takes the file's name once it is on
//! disk. As with writing in place, a link to an existing file is followed, that file's permissions
//! stay, and a read-only file is refused.
//!
//! ```
//! use std::io::Write;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("scores.csv");
//! let draft = atomic_file::AtomicFile::create(&path)?;
//! draft.file().write_all(b"0.5\n")?;
//! assert!(!path.exists());
//! draft.commit()?;
//! assert_eq!(std::fs::read(&path)?, b"0.5\n");
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

static LISTENER: OnceLock<fn(&Path)> = OnceLock::new();

/// Tells `listener` of each draft before it is created, so that a program can remove it when a signal
/// comes. Only the first call counts, so this is for a program's `main`.
pub fn announce_drafts(listener: fn(&Path)) {
    _ = LISTENER.set(listener);
}

/// A file that is being written. Dropping it removes the draft, and leaves any old file as it was.
#[derive(Debug)]
pub struct AtomicFile {
    draft: NamedTempFile,
    destination: PathBuf,
}

impl AtomicFile {
    /// Starts an empty draft for `path`.
    ///
    /// # Errors
    /// If `path` is read-only or no regular file, or its folder takes no new file.
    pub fn create(path: &Path) -> io::Result<Self> {
        let (destination, permissions) = resolve(path)?;
        let folder = folder_of(&destination);
        if !folder.is_dir() {
            let problem = format!("there is no folder {}", folder.display());
            return Err(io::Error::new(ErrorKind::NotFound, problem));
        }
        // Creating the file here gives it ordinary permissions; tempfile's own are for the owner alone.
        let draft = tempfile::Builder::new().prefix(".tallyboost-").make_in(folder, |draft| {
            LISTENER.get().inspect(|listener| listener(draft));
            File::create_new(draft)
        })?;
        if let Some(permissions) = permissions {
            draft.as_file().set_permissions(permissions)?;
        }
        Ok(Self { draft, destination })
    }

    /// The draft, to write to.
    pub fn file(&self) -> &File {
        self.draft.as_file()
    }

    /// Puts the draft in the file's place, durably.
    ///
    /// # Errors
    /// If it cannot be synced or renamed.
    pub fn commit(self) -> io::Result<()> {
        where_possible(self.file().sync_all())?;
        self.draft.persist(&self.destination)?;
        // The rename is on disk once its folder is. Only Unix can open a folder as a file.
        if cfg!(unix) {
            let folder = File::open(folder_of(&self.destination));
            where_possible(folder.and_then(|folder| folder.sync_all()))?;
        }
        Ok(())
    }
}

/// The absolute path that writing to `path` would reach, and the permissions of any file there.
fn resolve(path: &Path) -> io::Result<(PathBuf, Option<Permissions>)> {
    match fs::metadata(path) {
        // A rename would replace a device or a pipe, rather than write to it.
        Ok(old) if !old.is_file() => Err(io::Error::other("it is not a regular file")),
        // A rename would replace it all the same.
        Ok(old) if old.permissions().readonly() => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"))
        }
        Ok(old) => Ok((fs::canonicalize(path)?, Some(old.permissions()))),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
            Err(io::Error::new(ErrorKind::IsADirectory, "it names a folder"))
        }
        Err(_) => Ok((std::path::absolute(path)?, None)),
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Some file systems cannot sync, as with network shares on macOS, and some folders cannot be read.
fn where_possible(sync: io::Result<()>) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    const APPLE_ENOTSUP: i32 = 45;
    sync.or_else(|error| {
        let is_impossible = matches!(error.kind(), Unsupported | InvalidInput | PermissionDenied)
            || (cfg!(target_vendor = "apple") && error.raw_os_error() == Some(APPLE_ENOTSUP));
        if is_impossible { Ok(()) } else { Err(error) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sync_may_be_impossible_but_must_not_fail() {
        // Linux cannot sync this device, and says so as it does for such file systems.
        #[cfg(target_os = "linux")]
        where_possible(Err(File::open("/dev/null").unwrap().sync_all().unwrap_err())).unwrap();
        assert!(where_possible(Err(ErrorKind::Unsupported.into())).is_ok());
        assert!(where_possible(Err(ErrorKind::StorageFull.into())).is_err());
    }
}
