//! Model files: a compact binary form and a JSON form, with the same content.
//!
//! Both decode to the structs of [`stored`], from which a model is built by the same checked calls as
//! any other. `docs/model-format.md` describes the bytes.

mod atomic;
mod binary;
mod convert;
mod json;
mod real;
mod stored;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::{Model, ModelError};
use stored::Stored;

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
        binary::encode(&Stored::from(self))
    }

    /// The JSON form, which keeps every bit of every number.
    pub fn to_json(&self) -> String {
        json::encode(Stored::from(self))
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
    /// If the file cannot be written, or the path names something other than a regular file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        replace_file(path.as_ref(), &self.to_bytes())
    }

    /// As [`Model::save`], in the JSON form.
    ///
    /// # Errors
    /// As [`Model::save`].
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        replace_file(path.as_ref(), self.to_json().as_bytes())
    }
}

/// Writes any bytes as [`Model::save`] does: the path holds either its old contents or all of the new.
///
/// # Errors
/// As [`Model::save`].
#[doc(hidden)]
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    atomic::replace(path, |file| file.write_all(bytes))
        .map_err(|cause| FileError::Write { path: path.into(), cause })
}
