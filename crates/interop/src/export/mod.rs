//! Writing a model in a foreign format, and the steps that the writers share.

pub(crate) mod coding;
pub(crate) mod notes;
pub(crate) mod numbers;
pub(crate) mod objective;
pub(crate) mod plain;
pub(crate) mod portable;

use std::fmt;

use gbm::{Model, Transform};

use crate::{Note, Topic, lightgbm, onednn, xgboost};

/// A format that can be exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// XGBoost's `.json`.
    Xgboost,
    /// LightGBM's text.
    Lightgbm,
    /// oneDNN's model bytes.
    Onednn,
    /// An ONNX graph that takes float64 rows.
    #[cfg(feature = "onnx")]
    Onnx,
    /// An ONNX graph that takes float32 rows.
    #[cfg(feature = "onnx")]
    OnnxFloat32,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Xgboost => "XGBoost",
            Self::Lightgbm => "LightGBM",
            Self::Onednn => "oneDNN",
            #[cfg(feature = "onnx")]
            Self::Onnx | Self::OnnxFloat32 => "ONNX",
        })
    }
}

/// What the other library is to score with an export.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScoringInput {
    /// Whatever the export's notes ask for.
    #[default]
    AsNoted,
    /// An array of integers, like the one that the model was trained on. The model cannot tell.
    IntegerArray,
}

/// The result of [`export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The content of the file.
    pub bytes: Vec<u8>,
    /// Everything that could not be carried over. Show it to the user.
    pub notes: Vec<Note>,
}

/// A model whose predictions a format cannot give.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the model cannot be exported to {format}, because of {obstacle}")]
#[non_exhaustive]
pub struct ExportError {
    /// The format that was asked for.
    pub format: Format,
    /// The part of the model that is in the way.
    pub obstacle: String,
}

/// What becomes [`ExportError::obstacle`].
pub(crate) struct Obstacle(pub String);

impl Obstacle {
    pub fn new(obstacle: impl fmt::Display) -> Self {
        Self(obstacle.to_string())
    }

    pub fn transform(model: &Model) -> Self {
        let (transform, outputs) = (model.transform(), model.outputs());
        if transform == Transform::Sorted {
            return Self(format!(
                "its {outputs} quantiles, which would not be sorted and so could cross; train a \
                 model for each level, or export to onnx"
            ));
        }
        if transform.has_sd() {
            return Self::new(
                "its mean and sd, for which it has no objective; export to onnx or xgboost",
            );
        }
        Self(format!("its transform, {transform:?} on {outputs} outputs"))
    }
}

/// Writes the model's default rounds in another library's format.
///
/// # Errors
/// If the other library would score the training data differently.
pub fn export(model: &Model, format: Format) -> Result<Exported, ExportError> {
    export_for(model, format, ScoringInput::AsNoted)
}

/// As [`export`], for a known kind of input.
///
/// # Errors
/// As [`export`], and if the other library would misread that input.
pub fn export_for(
    model: &Model,
    format: Format,
    input: ScoringInput,
) -> Result<Exported, ExportError> {
    portable::refuse_text(model).map_err(|Obstacle(obstacle)| ExportError { format, obstacle })?;
    // XGBoost matches no frame with a feature that has no categories.
    let (as_numbers, mut notes) = (format == Format::Xgboost, Vec::new());
    let texts = notes::columns_where(model, |field| field.kind.vocabulary().is_some());
    if let Some(names) = texts.filter(|_| as_numbers) {
        notes.push(Note::new(
            Topic::Codes,
            format!("no tree reads the text in {names}; supply NaN in its place"),
        ));
    }
    let without_texts = model.without_texts(as_numbers);
    let model = without_texts.as_ref().unwrap_or(model);
    let bytes = match format {
        Format::Xgboost => xgboost::write(model, &mut notes),
        Format::Onednn => onednn::write(model, &mut notes),
        Format::Lightgbm => lightgbm::write(model, &mut notes),
        #[cfg(feature = "onnx")]
        Format::Onnx => crate::onnx::write(model, crate::onnx::DOUBLE, &mut notes),
        #[cfg(feature = "onnx")]
        Format::OnnxFloat32 => crate::onnx::write(model, crate::onnx::FLOAT, &mut notes),
    };
    let bytes = bytes.map_err(|Obstacle(obstacle)| ExportError { format, obstacle })?;
    if (format, input) == (Format::Lightgbm, ScoringInput::IntegerArray)
        && let Some(note) = notes.iter().find(|note| note.topic == Topic::Thresholds)
    {
        let obstacle = format!("the array that it was trained on: {note}, and train on that too");
        return Err(ExportError { format, obstacle });
    }
    notes.extend(notes::for_any_format(model));
    Ok(Exported { bytes, notes })
}
