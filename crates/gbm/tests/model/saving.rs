//! Writing a model to a path.

use std::fs;

use gbm::Model;

use crate::files::one_stump;
use crate::samples::everything;

#[test]
fn saving_replaces_a_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    one_stump(1.0).save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), one_stump(1.0));
    everything().save_json(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), everything());

    let nowhere = folder.path().join("absent").join("model");
    assert!(everything().save(&nowhere).unwrap_err().to_string().contains("absent"));
    assert!(Model::load(&nowhere).unwrap_err().to_string().contains("absent"));
    assert!(everything().save(&folder).unwrap_err().to_string().contains("not a regular file"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_treats_permissions_and_links_as_a_plain_write_does() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, saved, link] = ["plain", "saved", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    one_stump(1.0).save(&saved).unwrap();
    assert_eq!(mode(&saved), mode(&plain));

    fs::set_permissions(&saved, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&saved, &link).unwrap();
    everything().save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!((mode(&saved), Model::load(&saved).unwrap()), (0o640, everything()));

    fs::set_permissions(&saved, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(one_stump(1.0).save(&saved).unwrap_err().to_string().contains("read-only"));
}
