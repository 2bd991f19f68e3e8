//! Replacing a file so that no failure leaves half of one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::OnceLock;

static LISTENER: OnceLock<fn(&Path)> = OnceLock::new();

/// Tells `listener` of each temporary file before a save creates it, so that a program can remove it
/// when a signal comes. Only the first call counts.
#[doc(hidden)]
pub fn announce_drafts(listener: fn(&Path)) {
    _ = LISTENER.set(listener);
}

/// Lets `fill` write a new file beside `path`, then syncs it and renames it to `path`.
///
/// As with writing in place, a link to an existing file is followed and that file's permissions stay.
pub(super) fn replace(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let (path, permissions) = match fs::metadata(path) {
        // A rename would replace it all the same.
        Ok(old) if old.is_file() && old.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        Ok(old) if old.is_file() => (fs::canonicalize(path)?, Some(old.permissions())),
        // A rename would replace a device or a pipe, rather than write to it.
        Ok(_) => return Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    // Creating the file here gives it ordinary permissions; tempfile's own are for the owner alone.
    let mut new = tempfile::Builder::new().prefix(".tallyboost-").make_in(folder, |at| {
        LISTENER.get().inspect(|listener| listener(at));
        File::create_new(at)
    })?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    fill(new.as_file_mut())?;
    where_possible(new.as_file().sync_all())?;
    new.persist(&path)?;
    // The rename is on disk once its folder is. Only Unix can open a folder as a file.
    if cfg!(unix) {
        where_possible(File::open(folder).and_then(|folder| folder.sync_all()))?;
    }
    Ok(())
}

/// Some file systems cannot sync, as with network shares on macOS, and some folders cannot be read.
fn where_possible(sync: io::Result<()>) -> io::Result<()> {
    const APPLE_ENOTSUP: i32 = 45;
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match sync {
        Err(error) if matches!(error.kind(), Unsupported | InvalidInput | PermissionDenied) => {
            Ok(())
        }
        Err(error)
            if cfg!(target_vendor = "apple") && error.raw_os_error() == Some(APPLE_ENOTSUP) =>
        {
            Ok(())
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_write_that_fails_midway_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        fs::write(&path, "old").unwrap();
        let failed = replace(&path, |file| {
            file.write_all(b"half of the new")?;
            assert_eq!(fs::read(&path)?, b"old");
            Err(ErrorKind::StorageFull.into())
        });
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
