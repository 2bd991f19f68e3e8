//! Model files: a compact binary form and a JSON form, with the same content.
//!
//! Both decode to the structs of [`stored`], from which a model is built by the same checked calls as
//! any other. `docs/model-format.md` describes the bytes.

mod binary;
mod convert;
mod derived;
mod features;
mod json;
mod real;
mod stored;
mod survival;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use atomic_file::AtomicFile;

use crate::{Model, ModelError};

/// The version of both forms. It rises only if the layout of an existing section changes.
const VERSION: u32 = 1;
/// How much of a file is read to decide whether it can be a model at all.
const HEAD_BYTES: u64 = 4096;

/// Why a model cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum FileError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("this is not a Tallyboost model")]
    NotAModel,
    #[error("the model has format version {found}, but this release reads version {VERSION}")]
    Version { found: u32 },
    #[error("the model needs section {tag:?}, which only a newer release can read")]
    UnknownSection { tag: String },
    #[error("the model is damaged: {problem}")]
    Damaged { problem: String },
    #[error("the model's JSON is damaged, or from a newer release: {problem}")]
    Json { problem: String },
    #[error("the model is not valid: {0}")]
    Invalid(ModelError),
}

impl From<ModelError> for FileError {
    fn from(error: ModelError) -> Self {
        Self::Invalid(error)
    }
}

fn damaged(problem: impl Into<String>) -> FileError {
    FileError::Damaged { problem: problem.into() }
}

fn check_version(found: u32) -> Result<(), FileError> {
    if found == VERSION { Ok(()) } else { Err(FileError::Version { found }) }
}

/// Files. Equal models give equal bytes.
impl Model {
    /// The binary form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        binary::write(&self.stored(), &mut bytes).expect("memory takes any bytes");
        bytes
    }

    /// The JSON form, which keeps every bit of every number.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        json::write(self.stored(), &mut bytes).expect("every stored key is text");
        String::from_utf8(bytes).expect("JSON is UTF-8")
    }

    /// Reads either form.
    ///
    /// # Errors
    /// If the bytes are not a complete and valid model that this release understands.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        let stored = if binary::recognises(bytes) {
            binary::decode(bytes)?
        } else if json::recognises(bytes) {
            json::decode(bytes)?
        } else {
            return Err(FileError::NotAModel);
        };
        stored.try_into()
    }

    /// Reads a file of either form.
    ///
    /// # Errors
    /// If the file cannot be read, and as [`Model::from_bytes`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
            // A huge data file given in the model's place is refused without being read.
            if binary::recognises(&bytes) || json::recognises(&bytes) {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        let bytes =
            read().map_err(|cause| FileError::Read { path: path.as_ref().into(), cause })?;
        Self::from_bytes(&bytes)
    }

    /// Writes the binary form and syncs it to disk. Whatever happens meanwhile, the path holds either
    /// its old contents or the whole model.
    ///
    /// # Errors
    /// If the file cannot be written, is read-only, or is no regular file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        replace(path.as_ref(), |file| binary::write(&self.stored(), file))
    }

    /// As [`Model::save`], in the JSON form.
    ///
    /// # Errors
    /// As [`Model::save`].
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        replace(path.as_ref(), |file| {
            let mut out = BufWriter::new(file);
            json::write(self.stored(), &mut out)?;
            out.flush()
        })
    }
}

/// Writes any bytes as [`Model::save`] does: the path holds either its old contents or all of the new.
///
/// # Errors
/// As [`Model::save`].
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace(path, |mut file| file.write_all(bytes))
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<(), FileError> {
    let written = AtomicFile::create(path).and_then(|draft| {
        fill(draft.file())?;
        draft.commit()
    });
    written.map_err(|cause| FileError::Write { path: path.into(), cause })
}
