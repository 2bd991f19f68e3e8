"""The preset `best`, whose model is an ordinary one."""

import pickle

import numpy as np
import onnxruntime
import pytest
import xgboost

import tallyboost as tb


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    X = random.uniform(1, 5, (300, 3))
    return X, X[:, 0] / X[:, 1] + 0.1 * random.normal(size=300)


def best(rows, **params):
    return tb.TallyRegressor(preset="best", n_estimators=40, threads=1, **params).fit(*rows)


def test_it_explains_pickles_and_exports(rows, tmp_path):
    estimator, X = best(rows), np.vstack([rows[0], [[1, 0, 2], [0, 0, np.nan], [np.inf, 1, 1]]])
    model, expected = estimator.model_, estimator.predict(X)
    assert model.beyond_portable == "arithmetic features"
    assert np.allclose(model.predict(X, contributions=True).sum(axis=1), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), expected)
    assert [model.predict(row[None])[0] for row in X] == list(expected)
    with pytest.warns(tb.TallyWarning):
        model.save(tmp_path / "m.onnx")
    found = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["prediction"], {"input": X})
    assert np.allclose(found[0][:, 0], expected, atol=1e-5)


def test_a_portable_mean_exports_to_xgboost(rows, tmp_path):
    model = best(rows, portable=True).model_
    assert model.num_trees > model.rounds
    with pytest.warns(tb.TallyWarning):
        model.save(tmp_path / "m.json", format="xgboost")
    found = xgboost.Booster(model_file=tmp_path / "m.json").inplace_predict(rows[0])
    assert np.allclose(found, model.predict(rows[0]), atol=1e-4)


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "normal", "calibrate": 0.2},
        {"quantiles": [0.1, 0.9]},
        {"objective": "gamma", "holdout": 0.2, "early_stopping_rounds": 5},
    ],
)
def test_other_objectives_gain_too(rows, params):
    X, y = rows[0], np.exp(rows[1])
    new = np.random.default_rng(1).uniform(1, 5, (2000, 3))
    truth = np.exp(new[:, 0] / new[:, 1] + 0.1 * np.random.default_rng(2).normal(size=2000))
    params = params | {"rounds": 60, "threads": 1}
    auto, lowest = (
        next(iter(tb.train(params | {"preset": preset}, X, y).evaluate(new, truth).values()))
        for preset in ("auto", "best")
    )
    assert lowest < auto


def test_cross_validation_refuses_a_metric_that_would_miss_the_members(rows):
    with pytest.raises(tb.ParameterError, match="members"):
        tb.cv({"preset": "best", "metric": lambda y, found: 0.0}, *rows)
