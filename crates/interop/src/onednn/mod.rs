//! The boosted models with which [oneDNN](https://github.com/uxlfoundation/oneDNN) chooses GPU
//! convolution kernels.
//!
//! An [`Ensemble`] keeps every field of a file, so it writes back the bytes that it read.
//! [`arrays`] finds those bytes in oneDNN's C++ source, and [`Ensemble::to_source`] writes such a file.
//!
//! ```
//! use gbm::{Model, Transform};
//! use interop::onednn::Ensemble;
//!
//! let model = Model::new(ghist::Schema::numeric(2), "squared", vec![0.5], Transform::Identity)?;
//! let bytes = Ensemble::from_model(&model)?.to_bytes();
//! assert_eq!(Ensemble::from_bytes(&bytes)?.to_model()?.intercepts(), [0.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bytes;
mod convert;
mod source;

use gbm::Model;

pub use convert::edge_for;
pub use source::{Array, arrays};

use crate::export::Obstacle;
use crate::import::ImportProblem;
use crate::{ExportError, Format, ImportError, ImportFormat, Note};

/// The most features: a node names its own in one byte, of which 255 marks a leaf.
pub const MAX_FEATURES: usize = 255;
/// The most thresholds of one feature: a value's bucket is one byte.
pub const MAX_EDGES: usize = 255;
/// The most leaves with which a tree of any shape fits the 16-bit offsets of its children.
pub const MAX_LEAVES: usize = 7282;

/// A valid model in oneDNN's own terms.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    learning_rate: f32,
    /// For each feature, the ascending upper ends of its buckets.
    edges: Vec<Vec<f32>>,
    base: f32,
    trees: Vec<Tree>,
}

#[derive(Clone, Debug, PartialEq)]
struct Tree {
    /// Features, depth limit, subsample size and metric. Scoring reads none of them.
    settings: [i32; 4],
    /// In pre-order.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Node {
    /// The value before the learning rate.
    Leaf(f32),
    /// Buckets up to `bucket` go to the next node, and the others to the node at `right`.
    Split { feature: u8, bucket: u8, right: u32 },
}

impl Ensemble {
    /// Reads a model, which may be padded with zeros to a multiple of eight bytes.
    ///
    /// # Errors
    /// If the bytes are not one complete and valid model.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ImportError> {
        bytes::read(bytes).map_err(|fault| fault.in_format(ImportFormat::Onednn))
    }

    /// The bytes that oneDNN's writer would give, without padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        bytes::write(self)
    }

    /// The C++ file that oneDNN compiles as `model_NAME_data.cpp`, for a `name` such as `xehpg_dw`.
    pub fn to_source(&self, name: &str) -> String {
        source::write(name, &self.to_bytes())
    }

    /// A model that takes the same branches for float32 rows. Its features have no names.
    ///
    /// # Errors
    /// If a leaf overflows when it is multiplied by the learning rate.
    pub fn to_model(&self) -> Result<Model, ImportError> {
        convert::to_model(self).map_err(|fault| fault.in_format(ImportFormat::Onednn))
    }

    /// The default rounds of a model. [`export`](crate::export()) also says what is lost.
    ///
    /// # Errors
    /// Unless it is a plain sum of numeric trees, within this module's limits.
    pub fn from_model(model: &Model) -> Result<Self, ExportError> {
        convert::from_model(model, &mut Vec::new())
            .map_err(|Obstacle(obstacle)| ExportError { format: Format::Onednn, obstacle })
    }
}

/// Whether this is a model or C++ source. The format has no mark, but its count of features is a
/// small number in eight bytes.
pub(crate) fn recognises(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, 1..=255, 0, 0, 0, 0, 0, 0, 0, ..]) || source::recognises(bytes)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Model, ImportProblem> {
    if !source::recognises(bytes) {
        return convert::to_model(&bytes::read(bytes)?);
    }
    match &source::read(&String::from_utf8_lossy(bytes))?[..] {
        [only] => convert::to_model(&bytes::read(&only.bytes)?),
        all => Err(ImportProblem::Unsupported(format!(
            "the source holds {} models, not one",
            all.len()
        ))),
    }
}

pub(crate) fn write(model: &Model, notes: &mut Vec<Note>) -> Result<Vec<u8>, Obstacle> {
    Ok(convert::from_model(model, notes)?.to_bytes())
}
