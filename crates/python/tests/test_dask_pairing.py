"""On Dask too, each row meets its own label."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import tallyboost as tb
from tallyboost.dask import DaskTallyClassifier, DaskTallyRegressor
from tallyboost.dask._partitions import side_by_side

PARAMS = {"n_estimators": 2, "learning_rate": 0.1, "max_depth": 2}


@pytest.fixture(scope="module")
def client():
    with Client(processes=False, threads_per_worker=1, dashboard_address=None) as client:
        yield client


@pytest.fixture
def rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=list("abcdef"))
    return frame.assign(y=frame.a, w=frame.a.abs(), label=np.where(frame.a > 0, "10", "9"))


def shuffled(part):
    return part.sample(frac=1).reset_index(drop=True)


STEPS = {
    "nothing": lambda data: data,
    "a random order": lambda data: data.map_partitions(shuffled),
    "a shuffle": lambda data: data.shuffle("label", shuffle_method="disk", ignore_index=True),
    "a filter": lambda data: (lambda it: it[it.c > 0])(data.map_partitions(shuffled)),
    "a merge": lambda data: data.merge(data[["a"]].assign(g=1), on="a", shuffle_method="disk"),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_all_arguments_come_from_one_evaluation(rows, tmp_path, step):
    dd.from_pandas(rows, 4).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    data = step(dd.read_parquet(tmp_path))
    for X in data[["a", "b"]], data.drop(columns=["y", "w"]).fillna({"b": 0}):
        parts = side_by_side({"X": X, "y": data.y * 2, "weight": data["w"]})
        parts = dask.compute(*parts, scheduler="sync")
        assert sum(len(part["X"]) for part in parts) > 50
        for part in parts:
            assert list(part["X"].a * 2) == list(part["y"])
            assert list(part["X"].a.abs()) == list(part["weight"])


def test_arrays_share_a_random_step():
    both = da.ones((40, 2), chunks=(10, 2)).map_blocks(
        lambda it: it * np.random.default_rng().random()
    )
    for part in dask.compute(*side_by_side({"X": both[:, :1], "y": both[:, 1]}), scheduler="sync"):
        assert list(part["X"][:, 0]) == list(part["y"])


def test_only_the_columns_in_use_are_read(rows):
    asked = []

    def read(number, columns=None):
        asked.append(columns)
        return rows if columns is None else rows[columns]

    data = dd.from_map(read, [0], meta=rows[:0], label="read")
    dask.compute(*side_by_side({"X": data[["a", "b"]], "y": data.y}), scheduler="sync")
    assert asked == [["a", "b", "y"]]


def test_the_estimators_fit_and_score_what_read_parquet_gives(client, rows, tmp_path):
    dd.from_pandas(rows, 4).to_parquet(tmp_path)
    for kind, target in (DaskTallyRegressor, "y"), (DaskTallyClassifier, "label"):
        local = kind._local(**PARAMS).fit(rows[["a", "b"]], rows[target])
        data = dd.read_parquet(tmp_path)
        found = kind(**PARAMS).fit(data[["a", "b"]], data[target])
        assert found.model_.to_bytes() == local.model_.to_bytes()
        data = data.map_partitions(shuffled)
        expected = local.score(rows[["a", "b"]], rows[target])
        assert found.score(data[["a", "b"]], data[target]) == pytest.approx(expected)


def test_another_index_is_an_error_of_the_caller(client, rows):
    X = dd.from_pandas(rows[["a"]].sample(frac=1, random_state=0), 2, sort=False)
    for kind, target in (DaskTallyRegressor, "y"), (DaskTallyClassifier, "label"):
        with pytest.raises(tb.DataError, match="y has another index than X"):
            kind(**PARAMS).fit(X, dd.from_pandas(rows[target], 2))
    with pytest.raises(tb.DataError, match="is a Dask collection"):
        tb.train({}, X, X.a)
