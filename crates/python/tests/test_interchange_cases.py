"""Exports and imports that random tables seldom reach, against the real libraries."""

import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost as xgb

import tallyboost as tb

FIT = {"preset": "plain", "objective": "squared", "rounds": 4, "learning_rate": 0.5, "threads": 1}
LIGHTGBM = {"verbose": -1, "num_threads": 1}
CODES = np.arange(600) % 6
BY_CODE = np.array([3, -2, 5, 0, -4, 1.0])[CODES]

pytestmark = pytest.mark.filterwarnings("ignore")


def in_library(model, format, X, folder):
    model.save(path := folder / "m.txt", format)
    if format == "lightgbm":
        return lgb.Booster(model_file=path).predict(X, num_threads=1)
    booster = xgb.Booster({"nthread": 1}, model_file=bytearray(path.read_bytes()))
    return booster.predict(xgb.DMatrix(X, enable_categorical=True))


def edited(model, folder, edit):
    model.save(path := folder / "m.json")
    edit(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    return tb.load(path)


def forget(document):
    del document["required"]["notations"], document["optional"]["seen"]


def test_many_rows_of_ordinary_floats_keep_their_branches_in_float32(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal([37.7, 1000, 1.7e9], [0.05, 1, 1e6], size=(30_000, 3))
    model = tb.train(FIT | {"max_depth": 8}, X, random.normal(size=len(X)))
    found = in_library(model, "xgboost", X, tmp_path)
    np.testing.assert_allclose(found, model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("format", "X"),
    [
        ("lightgbm", (CODES + 1)[:, None]),
        ("xgboost", (CODES + 1)[:, None]),
        ("xgboost", pd.DataFrame({"c": CODES + 1})),
        ("xgboost", pd.DataFrame({"c": pd.Categorical(CODES + 1)})),
        ("lightgbm", pd.DataFrame({"c": pd.Categorical(CODES + 1)})),
        ("lightgbm", pd.DataFrame({"c": pd.Categorical((CODES + 1).astype(str))})),
        ("lightgbm", pd.DataFrame({"c": pd.Categorical(CODES / 2)})),
        ("lightgbm", pd.DataFrame({"c": pd.Categorical(CODES > 2)})),
    ],
)
def test_categories_of_unrecorded_type_are_exported(format, X, tmp_path):
    model = tb.train(FIT, X, BY_CODE, categorical_feature=[0])
    model = edited(model, tmp_path, forget)
    np.testing.assert_allclose(in_library(model, format, X, tmp_path), model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("column", "advice"),
    [(pd.cut(CODES, 3), r"astype\(str\)"), (2**60 + CODES, "subtract a base")],
)
@pytest.mark.parametrize("format", ["xgboost", "lightgbm"])
def test_a_column_that_no_library_can_match_is_refused(column, advice, format, tmp_path):
    model = tb.train(FIT, pd.DataFrame({"c": column}), BY_CODE)
    with pytest.raises(tb.ModelError, match=f'"c".*{advice}'):
        model.save(tmp_path / "m.txt", format)
    assert not list(tmp_path.iterdir())


def test_a_stored_zero_beside_absent_entries_is_refused_by_lightgbm(tmp_path):
    X = scipy.sparse.csr_matrix(np.where(CODES > 0, CODES + 1.0, 0)[:, None])
    X.data[X.data == 2] = 0
    model = tb.train(FIT | {"absent_is_missing": True}, X, BY_CODE)
    with pytest.raises(tb.ModelError, match="a stored 0 differs"):
        model.save(tmp_path / "m.txt")


def test_further_training_keeps_a_fine_cut_on_record(tmp_path):
    X = 1.7e9 + CODES[:, None]
    model = tb.train(FIT, X + 1e6 * CODES[:, None], BY_CODE, init_model=tb.train(FIT, X, BY_CODE))
    with pytest.raises(tb.ModelError, match="the same in float32"):
        model.save(tmp_path / "m.json", "xgboost")


def test_integers_that_lightgbm_would_round_are_refused_in_an_array(tmp_path):
    X = 1_700_000_000 + CODES[:, None]
    with pytest.raises(tb.ModelError, match="float64, and train on that too"):
        tb.TallyRegressor(n_estimators=4).fit(X, BY_CODE).save_model(tmp_path / "m.txt")
    assert not (tmp_path / "m.txt").exists()
    for sound in (X.astype(float), pd.DataFrame({"t": X[:, 0]}), CODES[:, None]):
        model = tb.train(FIT, sound, BY_CODE)
        model.save(tmp_path / "m.txt")
        exported = lgb.Booster(model_file=tmp_path / "m.txt")
        np.testing.assert_allclose(exported.predict(sound), model.predict(sound), atol=1e-12)


def test_large_integers_are_shown_and_scored_as_they_were_given():
    X = pd.DataFrame({"id": 2**60 + CODES})
    model = tb.train(FIT, X, CODES > 2)
    assert model.tree_text().startswith(f"0: id <= {2**60 + 2} ")
    assert model.explain(X).data[0, 0] == 2.0**60
    assert str(2**60) in model.report(X)
    with pytest.raises(tb.DataError, match="lost digits"):
        model.predict(np.array([[2.0**60]]))


def test_codes_without_a_list_refuse_a_column_that_has_its_own(tmp_path):
    rows = xgb.DMatrix(CODES[:, None], BY_CODE, feature_types=["c"], enable_categorical=True)
    booster = xgb.train({"nthread": 1}, rows, 2)
    booster.save_model(tmp_path / "m.json")
    model = tb.load(tmp_path / "m.json")
    found = model.predict(pd.DataFrame({"f0": pd.Categorical(CODES)}))
    np.testing.assert_allclose(found, booster.predict(rows), atol=1e-5)
    with pytest.raises(tb.DataError, match=r"\.cat\.codes"):
        model.predict(pd.DataFrame({"f0": pd.Categorical(CODES + 1)}))


def test_a_stored_missing_value_holds_for_every_container(tmp_path):
    X = np.where(CODES == 2, -999.0, CODES)[:, None]
    rows = xgb.DMatrix(X, np.isin(CODES, [2, 5]), missing=-999)
    booster = xgb.train({"nthread": 1}, rows, 2)
    booster.set_attr(scikit_learn='{"missing": -999}')
    booster.save_model(tmp_path / "m.json")
    model, expected = tb.load(tmp_path / "m.json"), booster.predict(rows)
    for given in (X, X[:6], X.astype(int), pd.DataFrame({"f0": X[:, 0]})):
        np.testing.assert_allclose(model.predict(given), expected[: len(given)], atol=1e-5)


def test_an_import_keeps_its_constraints_and_leaf_numbers_when_saved(tmp_path):
    X = np.c_[CODES, np.arange(600)]
    booster = lgb.train(LIGHTGBM | {"monotone_constraints": [0, -1]}, lgb.Dataset(X, BY_CODE), 2)
    booster.save_model(tmp_path / "m.txt")
    model = edited(tb.load(tmp_path / "m.txt"), tmp_path, lambda document: None)
    model = tb.Model.from_bytes(model.to_bytes())
    assert model.params["monotone_constraints"] == {"Column_1": -1}
    np.testing.assert_array_equal(model.predict(X, leaves=True), booster.predict(X, pred_leaf=True))


def test_an_extension_chooses_the_format(tmp_path):
    model = tb.train(FIT, CODES[:, None], BY_CODE)
    model.save_model(tmp_path / "m.txt")
    assert lgb.Booster(model_file=tmp_path / "m.txt").num_trees() == 4
    with pytest.raises(tb.ParameterError, match=r"\.pkl"):
        model.save(tmp_path / "m.pkl")
    with pytest.raises(tb.ParameterError, match="own formats"):
        tb.checkpoint(tmp_path / "m.onnx")
