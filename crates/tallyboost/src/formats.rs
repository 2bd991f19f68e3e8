//! Model files in every format: our own, and those of other libraries.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use gbm::{FileError, Model};
use interop::{Format, ImportError, Note, Source};

use crate::{Error, Result};

/// How much of a file is read to decide whether it can be a model at all.
const HEAD_BYTES: u64 = 4096;

/// The outcome of [`load`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The model.
    pub model: Model,
    /// The other library's format, if it was imported.
    pub source: Option<Source>,
    /// What the user should know about the import.
    pub notes: Vec<Note>,
}

/// Reads a model in any format that is understood, which its content tells.
///
/// # Errors
/// If the file cannot be read, or is not a complete and valid model.
pub fn load(path: impl AsRef<Path>) -> Result<Loaded> {
    let path = path.as_ref();
    let bytes = read(path).map_err(|cause| FileError::Read { path: path.into(), cause })?;
    match interop::import(&bytes) {
        Ok(it) => Ok(Loaded { model: it.model, source: Some(it.source), notes: it.notes }),
        Err(ImportError::Unrecognised) => match Model::from_bytes(&bytes) {
            Ok(model) => Ok(Loaded { model, source: None, notes: Vec::new() }),
            Err(FileError::NotAModel) => Err(Error::NotAModel { path: path.into() }),
            Err(cause) => Err(Error::Load { path: path.into(), cause }),
        },
        Err(cause) => Err(Error::Import { path: path.into(), cause }),
    }
}

/// The whole file, or only its start if that is no model's, so that a huge data file costs nothing.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
    if !matches!(Model::from_bytes(&bytes), Err(FileError::NotAModel))
        || !matches!(interop::import(&bytes), Err(ImportError::Unrecognised))
    {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// A format that [`save`] can write. It parses from the names in [`ModelFormat::NAMED`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelFormat {
    /// Our binary form.
    Native,
    /// Our JSON form.
    Json,
    /// Another library's.
    Foreign(Format),
}

impl ModelFormat {
    /// Every format, with its name.
    pub const NAMED: &[(&str, Self)] = &[
        ("native", Self::Native),
        ("json", Self::Json),
        ("xgboost", Self::Foreign(Format::Xgboost)),
        ("lightgbm", Self::Foreign(Format::Lightgbm)),
        ("onnx", Self::Foreign(Format::Onnx)),
        ("onnx-float32", Self::Foreign(Format::OnnxFloat32)),
        ("onednn", Self::Foreign(Format::Onednn)),
    ];
}

impl FromStr for ModelFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, format)| format).ok_or_else(|| {
            let names: Vec<_> = Self::NAMED.iter().map(|&(name, _)| name).collect();
            Error::Options(format!("{text:?} is not among the formats {}", names.join(", ")))
        })
    }
}

/// Writes a model, and returns what the format could not carry over. Whatever happens meanwhile, the
/// path holds either its old contents or the whole model.
///
/// # Errors
/// If the format cannot give the model's predictions, or the file cannot be written.
pub fn save(model: &Model, format: ModelFormat, path: impl AsRef<Path>) -> Result<Vec<Note>> {
    let (bytes, notes) = match format {
        ModelFormat::Native => (model.to_bytes(), Vec::new()),
        ModelFormat::Json => (model.to_json().into_bytes(), Vec::new()),
        ModelFormat::Foreign(format) => {
            let exported = interop::export(model, format)?;
            (exported.bytes, exported.notes)
        }
    };
    gbm::replace_file(path.as_ref(), &bytes)?;
    Ok(notes)
}
