"""Each feature gives the same model bytes and scores in memory, from disk and on Dask."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.metrics import mean_absolute_error

import tallyboost as tb
import tallyboost.dask
from tallyboost.dask import _cluster, _worker

BASE = {"rounds": 4, "learning_rate": 0.1, "max_depth": 3, "subsample": 0.8, "threads": 2}
NUMBER = {"y": "y", "drop": ["label", "grade", "shop"]}
CLASS = {"y": "label", "drop": ["y", "grade", "shop"], "weight": "w"}
RANK = {"y": "grade", "drop": ["y", "label"], "qid": "shop"}


def squared(y, margins):
    return margins - y, np.ones_like(y)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(processes=False, protocol="tcp", host="127.0.0.1", **options) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    random, count = np.random.default_rng(0), 900
    frame = pd.DataFrame(random.normal(size=(count, 2)), columns=["a", "b"])
    frame["kind"] = random.choice([f"k{i}" for i in range(9)], count)
    frame["y"] = frame.a + np.sin(2 * frame.b) + (frame.kind < "k4") + random.normal(size=count)
    frame["grade"] = np.digitize(frame.y, [0, 1])
    frame["label"] = np.array(["low", "middle", "high"])[frame.grade]
    return frame.assign(w=random.integers(0, 4, count), shop=np.arange(count) // 10)


@pytest.fixture(scope="module")
def elsewhere(frame, tmp_path_factory):
    """The rows in each other form, with the parameters that go with it."""
    folder, parts = tmp_path_factory.mktemp("parts"), [frame[:50], frame[50:600], frame[600:]]
    for number, part in enumerate(parts):
        part.to_parquet(folder / f"{number}.parquet", index=False)
    limit = {"memory_limit": "20GB"}
    return [(frame, limit), (folder, {}), (tb.Batches(parts), limit)]


def outcome(model):
    return model.to_bytes(), model.evals_result


@pytest.mark.parametrize(
    ("params", "columns"),
    [
        ({"holdout": 0.2, "early_stopping_rounds": 1}, CLASS),
        ({"holdout": 0.2, "calibrate": 0.3, "category_encoding": "statistics"}, NUMBER),
        ({"holdout": 0.2, "multi_strategy": "multi_output_tree"}, CLASS),
        ({"holdout": 0.3}, RANK),
        ({"holdout": 0.2, "metric": ["auc", "average_precision"]}, CLASS),
        ({"holdout": 0.2, "metric": [mean_absolute_error, "rmse"]}, NUMBER),
        ({"holdout": 0.2, "objective": squared}, NUMBER),
        ({"holdout": 0.2, "metric": ["f1", "mcc", "gini"]}, CLASS),
    ],
)
def test_training_and_continuing_from_disk(frame, elsewhere, params, columns):
    def twice(rows, more):
        valid = tb.Dataset(frame[:300], **{k: v for k, v in columns.items() if k != "drop"})
        first = tb.train(BASE | params | more, rows, **columns)
        second = tb.train(BASE | params | more, rows, **columns, valid_sets=valid, init_model=first)
        return outcome(first), outcome(second)

    expected = twice(frame, {})
    assert all(twice(*place) == expected for place in elsewhere)


@pytest.mark.parametrize(
    ("kind", "target", "params"),
    [
        ("Classifier", "label", {"holdout": 0.2, "eval_metric": "auc"}),
        ("Regressor", "y", {"holdout": 0.2, "calibrate": 0.3, "eval_metric": mean_absolute_error}),
        ("Regressor", "y", {"holdout": 0.2, "calibrate": 0.3, "objective": "normal"}),
    ],
)
def test_estimators_from_disk_and_on_dask(frame, client, kind, target, params):
    def twice(estimator, rows, **more):
        X, y, settings = rows[["a", "b", "kind"]], rows[target], BASE | params | more
        first = estimator(**settings).fit(X, y, rows["w"])
        second = estimator(**settings).fit(X, y, rows["w"], eval_set=[(X, y)], init_model=first)
        intervals = np.array(second.predict_interval(X, 0.8)) if "calibrate" in params else []
        return outcome(first.model_), outcome(second.model_), [list(row) for row in intervals]

    local, spread = getattr(tb, f"Tally{kind}"), getattr(tallyboost.dask, f"DaskTally{kind}")
    expected = twice(local, frame)
    assert twice(local, frame, memory_limit="20GB") == expected
    assert twice(spread, dd.from_pandas(frame, npartitions=3)) == expected


@pytest.mark.parametrize(
    ("params", "columns"),
    [
        ({"metric": "auc", "class_weight": "balanced", "early_stopping_rounds": 1}, CLASS),
        ({"category_encoding": "statistics"}, NUMBER | {"drop": ["label"], "fold_by": "shop"}),
        ({"metric": mean_absolute_error}, NUMBER | {"time_by": "b"}),
        ({}, RANK),
    ],
)
def test_cross_validation_from_disk_and_on_dask(frame, elsewhere, client, params, columns):
    params, columns = BASE | params | {"rounds": 2}, columns | {"nfold": 3}
    expected, spread = tb.cv(params, frame, **columns), dd.from_pandas(frame, npartitions=3)
    found = [tb.cv(params | more, rows, predictions=True, **columns) for rows, more in elsewhere]
    found.append(tallyboost.dask.cv(params, spread, predictions=True, **columns))
    counted = frame[columns["weight"]] > 0 if "weight" in columns else slice(None)
    for each in found:
        assert each == expected
        np.testing.assert_array_equal(each.predictions, expected.predictions[counted])


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_several_labels_from_disk_and_on_dask(frame, client, strategy):
    def fit(kind, rows, **more):
        X, y = rows[["a", "b", "kind"]], rows[["y", "a"]] > 0
        y = y.rename(columns={"a": "is_a"})
        fitted = kind(**BASE, multi_strategy=strategy, **more).fit(X, y, eval_set=[(X, y)])
        return outcome(fitted.model_), np.asarray(fitted.predict(X)).tolist(), fitted.score(X, y)

    expected = fit(tb.TallyClassifier, frame)
    assert fit(tb.TallyClassifier, frame, memory_limit="20GB") == expected
    spread = dd.from_pandas(frame, npartitions=3)
    assert fit(tallyboost.dask.DaskTallyClassifier, spread) == expected


def test_folds_may_go_by_values_that_are_no_column(frame, client):
    params, X = BASE | {"rounds": 1}, frame[["a", "b"]]
    expected = tb.cv(params, X, frame.y, fold_by=frame.shop, nfold=2)
    limited = params | {"memory_limit": "20GB"}
    assert tb.cv(limited, X, frame.y, fold_by=frame.shop.to_numpy(), nfold=2) == expected
    batches = tb.Batches([tb.Dataset(frame[["a", "b", "shop"]], frame.y)])
    assert tb.cv(params, batches, fold_by="shop", nfold=2) == expected
    spread = dd.from_pandas(frame, npartitions=3)
    found = tallyboost.dask.cv(params, spread[["a", "b"]], spread.y, fold_by=spread.shop, nfold=2)
    assert found == expected


def test_times_that_are_no_column_are_no_feature(frame, client):
    params, X = BASE | {"rounds": 1}, frame[["a", "b"]]
    expected = tb.cv(params, X.assign(t=frame.y), frame.y, time_by="t", drop="t", nfold=2)
    assert tb.cv(params, X, frame.y, time_by=frame.y, nfold=2) == expected
    spread = dd.from_pandas(frame, npartitions=2)
    found = tallyboost.dask.cv(params, spread[["a", "b"]], spread.y, time_by=spread.y, nfold=2)
    assert found == expected


@pytest.mark.parametrize(
    ("params", "splits"),
    [
        ({"rounds": 3, "max_depth": 2}, {}),
        (BASE | {"fallbacks": ["when", "shop"], "holdout": 0.2}, {"fold_by": "who"}),
        (BASE | {"fallbacks": ["shop"], "calibrate": 0.2}, {"time_by": "when"}),
    ],
)
def test_zones_splits_and_fallbacks_from_disk_and_on_dask(sales, client, tmp_path, params, splits):
    params = params | {"category_encoding": "statistics"}
    expected = tb.train(params, sales, "y", **splits)
    assert expected.fallbacks == params.get("fallbacks", expected.fallbacks)
    for number, part in enumerate([sales[:90], sales[90:]]):
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    on_disk = tb.train(params | splits | {"memory_limit": "20GB"}, tmp_path, "y")
    spread = tallyboost.dask.train(params, dd.from_pandas(sales, npartitions=2), "y", **splits)
    assert outcome(on_disk) == outcome(spread) == outcome(expected)


@pytest.mark.parametrize("role", ["fold_by", "time_by"])
def test_splits_that_are_no_column_from_disk_and_on_dask(sales, client, role):
    def fit(kind, rows, **more):
        X, fitted = rows[["x"]], kind(**BASE, holdout=0.3, **more)
        return outcome(fitted.fit(X, rows.y, eval_set=[(X, rows.y)], **{role: rows.who}).model_)

    expected = fit(tb.TallyRegressor, sales)
    assert fit(tb.TallyRegressor, sales, memory_limit="20GB") == expected
    assert fit(tallyboost.dask.DaskTallyRegressor, dd.from_pandas(sales, npartitions=2)) == expected
    parts = sales[:90], sales[90:]
    rows = tb.Batches([tb.Dataset(it[["x"]], it.y, **{role: it.who}) for it in parts])
    assert outcome(tb.train(BASE | {"holdout": 0.3}, rows, valid_sets=[(rows, None)])) == expected


def test_a_loss_counts_once_for_all_folds(frame, client, monkeypatch):
    def replace_workers(state):
        if state.iteration == 0:
            _worker._STATES.clear()

    monkeypatch.setattr(_cluster, "MOST_LOSSES", 1)
    params, rows = BASE | {"rounds": 2, "max_depth": 1}, frame[["a", "y"]]
    spread = dd.from_pandas(rows, npartitions=1)
    found = tallyboost.dask.cv(params, spread, "y", nfold=3, callbacks=[replace_workers])
    assert found == tb.cv(params, rows, "y", nfold=3)
