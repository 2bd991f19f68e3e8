"""The objective `normal`."""

import numpy as np
import onnxruntime
import pytest
import xgboost as xgb
from sklearn.metrics import r2_score

import tallyboost as tb

random = np.random.default_rng(0)
X = random.normal(size=(800, 3)).astype(np.float32)
Y = 50 + X[:, 0] + np.where(X[:, 1] > 0, 1, 0.2) * random.normal(size=800)
PARAMS = {"objective": "normal", "preset": "plain", "rounds": 30, "max_depth": 3}


def likelihood(y, predictions):
    mean, sd = predictions.T
    return np.mean(np.log(sd * np.sqrt(2 * np.pi)) + 0.5 * ((y - mean) / sd) ** 2)


@pytest.fixture(scope="module")
def model():
    return tb.train(PARAMS, X, Y)


def test_a_regressor_predicts_both_and_is_scored_by_the_mean(model):
    regressor = tb.TallyRegressor(**PARAMS).fit(X, Y)
    assert np.array_equal(regressor.predict(X), model.predict(X))
    assert regressor.score(X, Y) == r2_score(Y, model.predict(X)[:, 0])
    assert model.evaluate(X, Y)["normal_nll"] == pytest.approx(likelihood(Y, model.predict(X)))


def test_shap_values_tell_the_mean_from_the_noise(model):
    found = model.explain(X)
    mean, ln_sd = (found.values.sum(1) + found.base_values).T
    assert np.column_stack([mean, np.exp(ln_sd)]) == pytest.approx(model.predict(X))
    assert list(np.abs(found.values).mean(0).argmax(0)) == [0, 1]


def test_early_stopping_finds_the_direction_of_your_own_metric():
    params = PARAMS | {"rounds": 900, "holdout": 0.3, "early_stopping_rounds": 5}
    own, built_in = (tb.train(params | {"metric": it}, X, Y) for it in (likelihood, "normal_nll"))
    assert 10 < own.rounds == built_in.rounds < 900


def test_onnx_gives_both_outputs(model, tmp_path):
    with pytest.warns(tb.TallyWarning):
        model.save(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    found = session.run(["prediction"], {"input": X.astype(np.float64)})[0]
    assert found == pytest.approx(model.predict(X), 1e-5)


@pytest.mark.skipif(xgb.__version__.startswith("3.4."), reason="reg:normal is newer")
def test_xgboost_has_the_logarithm_of_the_variance_in_place_of_sd(model, tmp_path):
    def as_ours(booster):
        mean, ln_variance = booster.predict(xgb.DMatrix(X)).T
        return pytest.approx(np.column_stack([mean, np.exp(ln_variance / 2)]), 1e-5)

    with pytest.warns(tb.TallyWarning) as notes:
        model.save(tmp_path / "ours.json", "xgboost")
    assert any("variance" in str(note.message) for note in notes)
    assert model.predict(X) == as_ours(xgb.Booster(model_file=tmp_path / "ours.json"))

    rows = xgb.DMatrix(X, Y)
    theirs = xgb.train({"objective": "reg:normal", "nthread": 1}, rows, 5)
    theirs.save_model(tmp_path / "theirs.json")
    imported = tb.load(tmp_path / "theirs.json")
    assert imported.predict(X) == as_ours(theirs)
    name, score = theirs.eval(rows, "own").split("own-")[1].split(":")
    assert imported.evaluate(X, Y, metrics=name)[name] == pytest.approx(float(score), 1e-5)


def test_one_wild_label_does_not_multiply_every_sd():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3))
    y = X[:, 0] + random.normal(size=400)
    y[7] = 99_999
    model = tb.train({"objective": "normal", "preset": "plain"}, X, y)
    assert float(model.params["normal_sd_factor"]) < 20
