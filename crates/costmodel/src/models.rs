//! Finding and loading models.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gbm::Model;
use hwmodel::conv::{Analysis, LookupTable, ModelKind};
use interop::ImportError;
use interop::onednn::{Ensemble, arrays};

use crate::{CostModel, Error};

/// Where oneDNN's source tree keeps its models.
const IN_SOURCE_TREE: &str = "src/gpu/intel/conv/jit";
/// The names of the lookup table beside them, as lines and as source.
const TABLES: [&str; 2] = ["lookup_table.txt", "lookup_table_data.cpp"];

/// A cost model for every kind of layer and device, and the lookup table that came with them.
#[derive(Clone, Debug)]
pub struct Models {
    choice: ModelChoice,
    table: LookupTable,
}

#[derive(Clone, Debug)]
enum ModelChoice {
    One(Box<CostModel>),
    /// Every kind is present.
    ByKind(BTreeMap<ModelKind, CostModel>),
}

impl From<CostModel> for Models {
    fn from(model: CostModel) -> Self {
        Self { choice: ModelChoice::One(Box::new(model)), table: LookupTable::default() }
    }
}

impl Models {
    /// The files that [`Models::load`] reads.
    pub fn files(path: &Path) -> Vec<PathBuf> {
        model_files(path).into_iter().chain(table_file(path)).collect()
    }

    /// Loads one model in any format, which then scores everything, or else all four kinds from:
    ///
    /// - a folder with `xehpg_common.bin` and so on, each in any format;
    /// - a C++ file that holds them;
    /// - oneDNN's source tree, or its folder with `model_xehpg_common_data.cpp` or `model_data.cpp`.
    ///
    /// A folder's `lookup_table.txt`, or else its `lookup_table_data.cpp`, is read too.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut found = Vec::new();
        for file in model_files(path) {
            found.extend(in_file(&file)?);
        }
        let is_one = found.len() == 1 && !path.is_dir();
        let mut by_kind = BTreeMap::new();
        for (name, model) in found {
            match (name.parse(), is_one) {
                (Ok(kind), true) => return Ok(model.assume(kind).into()),
                (Err(_), true) => return Ok(model.into()),
                (Ok(kind), false) => _ = by_kind.insert(kind, model.assume(kind)),
                (Err(_), false) => {}
            }
        }
        match ModelKind::ALL.iter().find(|kind| !by_kind.contains_key(kind)) {
            Some(kind) => Err(Error::load(
                path,
                format_args!("it has no model {kind}, as {kind}.bin or as oneDNN's C++ source"),
            )),
            None => {
                let table = table_file(path).map(|file| read_table(&file)).transpose()?;
                Ok(Self { choice: ModelChoice::ByKind(by_kind), table: table.unwrap_or_default() })
            }
        }
    }

    /// The tuned blockings that lay beside the models. It may be empty.
    pub fn lookup_table(&self) -> &LookupTable {
        &self.table
    }

    /// The model that scores kernels of this kind.
    pub fn get(&self, kind: ModelKind) -> &CostModel {
        match &self.choice {
            ModelChoice::One(model) => model,
            ModelChoice::ByKind(models) => &models[&kind],
        }
    }

    /// The model, if one scores every kind.
    pub fn single(&self) -> Option<&CostModel> {
        match &self.choice {
            ModelChoice::One(model) => Some(model),
            ModelChoice::ByKind(_) => None,
        }
    }

    /// [`CostModel::predict`], by each kernel's own model.
    pub fn predict(&self, kernels: &[Analysis]) -> Result<Vec<f32>, Error> {
        let mut predictions = vec![0.0; kernels.len()];
        for &kind in ModelKind::ALL {
            let of_kind = kernels.iter().enumerate().filter(|(_, kernel)| kernel.model == kind);
            let (places, of_kind): (Vec<usize>, Vec<Analysis>) = of_kind.unzip();
            if !places.is_empty() {
                let found = places.into_iter().zip(self.get(kind).predict(&of_kind)?);
                found.for_each(|(place, prediction)| predictions[place] = prediction);
            }
        }
        Ok(predictions)
    }
}

fn with_models(folder: &Path) -> PathBuf {
    Some(folder.join(IN_SOURCE_TREE)).filter(|nested| nested.is_dir()).unwrap_or(folder.into())
}

fn table_file(path: &Path) -> Option<PathBuf> {
    TABLES.map(|name| with_models(path).join(name)).into_iter().find(|file| file.is_file())
}

fn read_table(path: &Path) -> Result<LookupTable, Error> {
    let text = fs::read_to_string(path).map_err(|problem| Error::load(path, problem))?;
    text.parse().map_err(|problem| Error::load(path, problem))
}

fn model_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    let folder = with_models(path);
    let file_of = |kind: &ModelKind| {
        let names =
            [format!("{kind}.bin"), format!("model_{kind}_data.cpp"), "model_data.cpp".into()];
        names.map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
    };
    let mut files: Vec<_> = ModelKind::ALL.iter().filter_map(file_of).collect();
    // The file with several comes first, so that a model in a file of its own replaces it.
    files.sort_by_key(|path| !path.ends_with("model_data.cpp"));
    files.dedup();
    files
}

/// A file's models, each with the name that the source or the file gives it.
fn in_file(path: &Path) -> Result<Vec<(String, CostModel)>, Error> {
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        let bytes = fs::read(path)?;
        if path.extension().is_some_and(|extension| extension == "cpp") {
            let mut found = Vec::new();
            for array in arrays(&String::from_utf8_lossy(&bytes))? {
                let model = Ensemble::from_bytes(&array.bytes)?.to_model()?;
                found.push((array.name, CostModel::new(model)?));
            }
            return Ok(found);
        }
        let model = match interop::import(&bytes) {
            Err(ImportError::Unrecognised) => Model::from_bytes(&bytes)?,
            imported => imported?.model,
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(vec![(name.into(), CostModel::new(model)?)])
    };
    read().map_err(|problem| Error::load(path, problem))
}
