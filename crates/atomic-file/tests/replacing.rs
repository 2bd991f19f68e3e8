//! The path holds the old content or all of the new.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use atomic_file::AtomicFile;

fn draft(path: &Path, content: &str) -> AtomicFile {
    let draft = AtomicFile::create(path).unwrap();
    draft.file().write_all(content.as_bytes()).unwrap();
    draft
}

#[test]
fn a_draft_that_is_dropped_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    fs::write(&path, "old").unwrap();
    let unfinished = draft(&path, "half of the new");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    drop(unfinished);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_its_file_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    draft(&link, "new").commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_path_that_cannot_be_a_file_is_refused_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    for (name, problem) in
        [(".", "not a regular file"), ("new/", "names a folder"), ("no/file", "no folder")]
    {
        let error = AtomicFile::create(&folder.path().join(name)).unwrap_err();
        assert!(error.to_string().contains(problem), "{name}: {error}");
    }
}

#[test]
fn a_program_hears_of_a_draft_before_it_exists() {
    static HEARD: Mutex<Vec<(PathBuf, bool)>> = Mutex::new(Vec::new());
    atomic_file::announce_drafts(|path| HEARD.lock().unwrap().push((path.into(), path.exists())));
    let folder = tempfile::tempdir().unwrap();
    let _unfinished = draft(&folder.path().join("model"), "");
    let only = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert!(HEARD.lock().unwrap().contains(&(only, false)));
}
