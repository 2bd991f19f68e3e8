//! Every way to name models.

use std::fs;

use costmodel::{CostModel, Models};
use gbm::{Model, Transform};
use ghist::Schema;
use hwmodel::conv::ModelKind;

fn constant(features: usize, value: f64) -> Model {
    Model::new(Schema::numeric(features), "squared", vec![value], Transform::Identity).unwrap()
}

fn source(number: usize) -> String {
    let model = CostModel::new(constant(19, number as f64)).unwrap();
    model.to_source(ModelKind::ALL[number]).unwrap()
}

#[test]
fn models_load_from_folders_source_trees_and_files() {
    let root = tempfile::tempdir().unwrap();
    let (root, tree) = (root.path(), root.path().join("tree/src/gpu/intel/conv/jit"));
    let values = |path: &str| {
        let models = Models::load(root.join(path)).unwrap();
        Vec::from_iter(ModelKind::ALL.iter().map(|&kind| models.get(kind).model().intercepts()[0]))
    };
    fs::create_dir_all(&tree).unwrap();
    for (number, kind) in ModelKind::ALL.iter().enumerate() {
        let error = Models::load(root.join("tree")).unwrap_err().to_string();
        assert!(error.contains(&format!("no model {kind}")), "{error}");
        fs::write(tree.join(format!("model_{kind}_data.cpp")), source(number)).unwrap();
    }
    let entries =
        |path: &str| Models::load(root.join(path)).unwrap().lookup_table().entries().len();
    let table =
        "get_lookup_table_entries() {\n \"xe2 mad fwd f32:f32:any mb1 ic8oc8 simd=16 i=oc16\",\n}";
    assert_eq!(entries("tree"), 0);
    fs::write(tree.join("lookup_table_data.cpp"), table).unwrap();
    assert_eq!(entries("tree"), 1);
    fs::write(root.join("model_data.cpp"), String::from_iter([2, 0, 3, 1].map(source))).unwrap();
    for path in ["tree", "model_data.cpp", ""] {
        assert_eq!(values(path), [0.0, 1.0, 2.0, 3.0]);
    }
    constant(19, 9.0).save(root.join("xehpg_common.bin")).unwrap();
    assert_eq!(values(""), [9.0, 1.0, 2.0, 3.0]);
    assert_eq!(values("xehpg_common.bin"), [9.0; 4]);
}

#[test]
fn a_model_of_something_else_is_refused() {
    assert!(CostModel::new(constant(18, 0.0)).unwrap_err().to_string().contains("19 numbers"));
}
