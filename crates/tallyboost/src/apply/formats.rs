//! Model files in every format: our own, and those of other libraries.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use gbm::{FileError, Model};
use interop::{Format, ImportError, ImportFormat, Note, ScoringInput};
use messages::message;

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
    pub source: Option<ImportFormat>,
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

    /// The extensions that stand for a format. Each has the formats that such a file may hold, with
    /// the one that it chooses first.
    const EXTENSIONS: &[(&str, &[Self])] = &[
        ("tally", &[Self::Native, Self::Json]),
        ("json", &[Self::Json, Self::Foreign(Format::Xgboost)]),
        ("txt", &[Self::Foreign(Format::Lightgbm), Self::Json, Self::Foreign(Format::Xgboost)]),
        ("ubj", &[Self::Foreign(Format::Xgboost)]),
        ("onnx", &[Self::Foreign(Format::Onnx), Self::Foreign(Format::OnnxFloat32)]),
    ];
    /// Extensions that say only that the file is some model.
    const NEUTRAL: &[&str] = &["model", "bin", "checkpoint", "ckpt"];
    /// Extensions that promise an encoding which no format has.
    const NEVER_WRITTEN: &[&str] = &["pkl", "pickle", "joblib", "gz", "bz2", "xz", "zst", "zip"];

    /// The format for a file of this name: the one `asked` for, or else the one that its extension
    /// chooses. A name without one, or with a neutral one such as `.model`, chooses the native form.
    ///
    /// ```
    /// use tallyboost::ModelFormat;
    ///
    /// assert_eq!(ModelFormat::for_path("m.onnx", None)?, "onnx".parse()?);
    /// assert!(ModelFormat::for_path("m.onnx", Some(ModelFormat::Native)).is_err());
    /// assert!(ModelFormat::for_path("m.pmml", None).is_err());
    /// # Ok::<(), tallyboost::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the extension stands for another format than the one asked for, or chooses none.
    pub fn for_path(path: impl AsRef<Path>, asked: Option<Self>) -> Result<Self> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        // The end of a name such as `rate0.05` is no extension.
        let is_neutral =
            !extension.starts_with(char::is_alphabetic) || Self::NEUTRAL.contains(&&*extension);
        let known = Self::EXTENSIONS.iter().find(|(name, _)| *name == extension);
        let problem = match (known.map(|&(_, formats)| formats), asked) {
            (Some(formats), None) => return Ok(formats[0]),
            (Some(formats), Some(asked)) if formats.contains(&asked) => return Ok(asked),
            (Some(formats), Some(asked)) => {
                format!("a .{extension} file is in the format {}, not {asked}", formats[0])
            }
            (None, _) if is_neutral => return Ok(asked.unwrap_or(Self::Native)),
            (None, Some(asked)) if !Self::NEVER_WRITTEN.contains(&&*extension) => return Ok(asked),
            (None, _) => format!("a model cannot be written as a .{extension} file"),
        };
        Err(Error::InvalidOption(message!(
            "{}: {problem}; end the name in .tally, .json (Tallyboost's, unless xgboost is asked \
             for), .ubj (XGBoost's), .txt (LightGBM's) or .onnx",
            path.display()
        )))
    }

    /// As [`ModelFormat::for_path`], for the result of training. An export can be refused, and by then
    /// the model would be lost, so only our own forms will do.
    ///
    /// # Errors
    /// If the extension chooses neither.
    pub fn for_training(path: impl AsRef<Path>) -> Result<Self> {
        match Self::for_path(&path, None) {
            Ok(own @ (Self::Native | Self::Json)) => Ok(own),
            _ => Err(Error::InvalidOption(message!(
                "{}: training saves Tallyboost's own formats, so end the name in .tally or .json; \
                 that file can then be converted",
                path.as_ref().display()
            ))),
        }
    }
}

impl fmt::Display for ModelFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = Self::NAMED.iter().find(|(_, format)| format == self);
        formatter.pad(named.map_or("", |&(name, _)| name))
    }
}

impl FromStr for ModelFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names = Vec::from_iter(Self::NAMED.iter().map(|&(name, _)| name)).join(", ");
        let unknown = message!("{text:?} is not among the formats {names}");
        found.map(|&(_, format)| format).ok_or(Error::InvalidOption(unknown))
    }
}

/// Writes a model, and returns what the format could not carry over. Whatever happens meanwhile, the
/// path holds either its old contents or the whole model.
///
/// # Errors
/// If the format cannot give the model's predictions or [belies the name](ModelFormat::for_path), or
/// the file cannot be written.
pub fn save(model: &Model, format: ModelFormat, path: impl AsRef<Path>) -> Result<Vec<Note>> {
    save_for(model, format, path.as_ref(), ScoringInput::AsNoted)
}

/// As [`save`], and it refuses an export with which the other library would misread `input`.
pub fn save_for(
    model: &Model,
    format: ModelFormat,
    path: &Path,
    input: ScoringInput,
) -> Result<Vec<Note>> {
    match ModelFormat::for_path(path, Some(format))? {
        ModelFormat::Native => model.save(path)?,
        ModelFormat::Json => model.save_json(path)?,
        ModelFormat::Foreign(format) => {
            let mut exported = interop::export_for(model, format, input)?;
            if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ubj")) {
                exported.bytes = interop::to_ubjson(&exported.bytes).expect("XGBoost's is JSON");
            }
            gbm::replace_file(path, &exported.bytes)?;
            return Ok(exported.notes);
        }
    }
    Ok(Vec::new())
}
