"""What an estimator takes and gives beside its predictions."""

import os
import pickle
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel

import tallyboost as tb

random = np.random.default_rng(0)
X = pd.DataFrame(random.integers(-8, 9, size=(600, 3)) / 4, columns=["signal", "weak", "noise"])
NUMBER = X.signal + X.weak / 3 + random.normal(size=600) / 3
CLASS = pd.Series(np.digitize(NUMBER, [-1, 1]))


@pytest.mark.parametrize(
    ("objective", "y"),
    [
        ("multi:softmax", CLASS),
        ("binary:logitraw", CLASS > 0),
        ("binary:logistic", np.c_[CLASS > 0, X.weak > 0] * 1),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_classifier_loads_any_of_xgboosts(tmp_path, objective, y):
    theirs = xgb.XGBClassifier(n_estimators=5, objective=objective, n_jobs=1).fit(X, y)
    theirs.save_model(tmp_path / "m.json")
    ours = tb.TallyClassifier().load_model(tmp_path / "m.json")
    margins = theirs.predict(X, output_margin=True)
    assert ours.feature_names_in_.tolist() == list(X)
    np.testing.assert_allclose(ours.decision_function(X), margins, atol=1e-5)
    if objective == "binary:logitraw":
        np.testing.assert_allclose(ours.predict_proba(X)[:, 1], 1 / (1 + np.exp(-margins)), 1e-5)
    else:
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
        assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_a_model_of_the_other_kind_is_not_loaded(tmp_path):
    for y, other in (NUMBER, tb.TallyClassifier), (CLASS.astype(str) + "!", tb.TallyRegressor):
        tb.train({"rounds": 1}, X.to_numpy(), y).save(tmp_path / "m")
        with pytest.raises(tb.ModelError):
            other().load_model(tmp_path / "m")
    assert not hasattr(tb.TallyClassifier().load_model(tmp_path / "m"), "feature_names_in_")


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
def test_values_per_feature_line_up_with_the_columns():
    table = pd.concat(
        [pd.DataFrame({"Unnamed: 0": range(600), "years": 1.0 + CLASS % 2}), X], axis=1
    )
    counts = random.poisson(table.years * np.exp(X.signal))
    fitted = tb.TallyRegressor(n_estimators=10).fit(table, counts, exposure="years")
    shares = dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True))
    assert shares["Unnamed: 0"] == shares["years"] == 0 and shares["signal"] > 0.9
    selector = SelectFromModel(fitted, prefit=True).fit(table, counts)
    assert selector.get_feature_names_out().tolist() == ["signal"]
    assert np.array_equal(fitted.predict(table.to_numpy()), fitted.predict(table))

    found, own = fitted.explain(table), fitted.model_.explain(table)
    assert list(found.feature_names) == list(table)
    assert np.array_equal(found.values, np.c_[np.zeros((600, 2)), own.values])
    assert np.array_equal(fitted.predict(table, pred_contrib=True)[:, :-1], found.values)
    assert fitted.explain(table[:2], interactions=True).values.shape == (2, 5, 5)


def test_an_array_has_the_order_of_the_last_fit():
    first = tb.TallyRegressor(n_estimators=3).fit(X, NUMBER)
    turned = X[X.columns[::-1]]
    more = tb.TallyRegressor(n_estimators=3).fit(turned, NUMBER, init_model=first)
    assert more.feature_names_in_[more.feature_importances_.argmax()] == "signal"
    assert np.array_equal(more.predict(turned.to_numpy()), more.predict(X))


@pytest.mark.parametrize(
    ("preset", "theirs", "kinds"),
    [
        ("xgboost", xgb.XGBRegressor(), [None, "weight", "gain", "cover", "total_gain"]),
        ("lightgbm", lgb.LGBMRegressor(verbose=-1), ["split", "gain"]),
    ],
)
def test_importances_are_those_of_the_presets_library(preset, theirs, kinds):
    theirs.set_params(n_estimators=5, max_depth=2, n_jobs=1)
    ours = tb.TallyRegressor(preset=preset, **theirs.get_params()).fit(X, NUMBER)
    theirs.fit(X, NUMBER)
    for kind in kinds:
        ours.importance_type = theirs.importance_type = kind
        np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, 1e-4)


@pytest.mark.parametrize("kind", [tb.TallyClassifier, tb.TallyRegressor])
def test_every_method_refuses_an_index_in_another_order(kind):
    y = CLASS.map({0: "10", 1: "9", 2: "x"}) if kind is tb.TallyClassifier else NUMBER
    weight, fitted = CLASS + 1.0, kind(n_estimators=2).fit(X, y)
    for call in [
        lambda: clone(fitted).fit(X, y[::-1]),
        lambda: clone(fitted).fit(X, y[::-1].to_frame()),
        lambda: clone(fitted).fit(X.to_numpy(), y, weight[::-1]),
        lambda: clone(fitted).fit(X, y, eval_set=[(X, y[::-1])]),
        lambda: clone(fitted).fit(X, y, eval_set=[(X, y)], eval_sample_weight=[weight[::-1]]),
        lambda: fitted.score(X, y[::-1]),
        lambda: fitted.score(X, y, weight[::-1]),
    ]:
        with pytest.raises(tb.DataError, match="another order"):
            call()


@pytest.mark.parametrize(
    ("y", "factors"),
    [
        (CLASS > 1, {0: 1, 1: 4}),
        (CLASS > 1, {True: 4}),
        ((CLASS > 1) * 1, {True: 4}),
        ((CLASS > 1) * 1.0, {0: 1, 1.0: 4, 2: 9}),
        (np.where(CLASS > 1, "9", "10"), {"10": 1, "9": 4, 0: 9}),
    ],
)
def test_class_weight_finds_its_classes(y, factors):
    fitted = tb.TallyClassifier(n_estimators=0, class_weight=factors).fit(X, y)
    share = (CLASS > 1).mean()
    assert fitted.predict_proba(X)[0, 1] == pytest.approx(4 * share / (1 + 3 * share))
    with pytest.raises(tb.ParameterError, match="a class"):
        fitted.set_params(class_weight={7: 4}).fit(X, y)


def test_any_spelling_of_a_parameter_is_an_attribute():
    estimator = tb.TallyRegressor(n_estimators=1, eta=0.5)
    estimator.num_leaves, estimator.note = 3, "no parameter"
    estimator = pickle.loads(pickle.dumps(clone(estimator)))
    assert (estimator.num_leaves, estimator.eta) == (3, 0.5) and not hasattr(estimator, "note")
    assert estimator.fit(X, NUMBER).model_.params["max_leaves"] == 3


def test_a_pickle_may_lack_newer_attributes():
    fitted = tb.TallyRegressor(n_estimators=2).fit(X, NUMBER, eval_set=[(X, NUMBER)])
    expected = fitted.predict(X), fitted.best_score
    for name in "warm_start", "ungrouped_features", "_columns", "_followed":
        delattr(fitted, name)
    assert np.array_equal(fitted.predict(X.to_numpy()), expected[0])
    assert fitted.best_score == expected[1] and clone(fitted).fit(X, NUMBER).best_iteration_ == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_threads_follow_omp_num_threads():
    script = """
import os, numpy as np, tallyboost as tb
X, before = np.random.default_rng(0).normal(size=(30_000, 2)), len(os.listdir("/proc/self/task"))
model = tb.train({"rounds": 2, "n_jobs": -1}, {"a": X[:, 0], "b": X[:, 1]}, X[:, 0])
model.predict(X)
print(len(os.listdir("/proc/self/task")) - before)
"""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert done.stdout.strip() == b"1", done.stderr
