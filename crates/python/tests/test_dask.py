import os
import pickle
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from sklearn.base import clone

import tallyboost as tb
from tallyboost.dask import (
    DaskTallyClassifier,
    DaskTallyRanker,
    DaskTallyRegressor,
    _cluster,
    _worker,
)

#: Uneven, with an empty partition first and one in the middle.
SIZES = (0, 50, 400, 0, 30, 220)
PARAMS = {
    "n_estimators": 5,
    "learning_rate": 0.1,
    "max_depth": 3,
    "subsample": 0.7,
    "colsample_bynode": 0.8,
}


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=3, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    count = sum(SIZES)
    frame = pd.DataFrame(random.normal(size=(count, 2)), columns=["a", "b"])
    frame["kind"] = random.choice([f"k{i}" for i in range(9)], count)
    frame.loc[600:, "kind"] = "late"
    frame["y"] = frame.a + np.sin(2 * frame.b) + (frame.kind < "k4") + random.normal(size=count) / 3
    frame.loc[::7, "b"], frame.loc[::11, "kind"] = np.nan, None
    frame["w"] = random.integers(0, 4, count)
    frame["label"] = np.array(["10", "9", "NA"])[np.digitize(frame.y, [0, 1])]
    return frame


FEATURES = ["a", "b", "kind"]


def spread(client, frame, workers=3):
    """Partitions that lie on so many workers, and can be made again on any."""
    client.wait_for_workers(workers)
    homes, ends, parts = sorted(client.nthreads())[:workers], np.cumsum(SIZES), []
    for i, (size, end) in enumerate(zip(SIZES, ends, strict=True)):
        place = {"workers": [homes[i % workers]], "allow_other_workers": True, "pure": False}
        parts.append(client.submit(pd.DataFrame.copy, frame[end - size : end], **place))
        wait(parts)
    return dd.from_delayed(parts, meta=frame[:0])


def holders(client):
    """The number of workers that hold rows of a fit."""
    return sum(client.run(lambda: len(_worker._STATES)).values())


def pin(monkeypatch, client, workers):
    """Makes each partition's home one of the first workers, wherever Dask has computed it."""
    start = _cluster.Cluster.job

    def job(self, *arguments):
        homes = sorted(client.nthreads())[:workers]
        self._homes = {place: homes[place[1] % workers] for place in self._partitions}
        return start(self, *arguments)

    monkeypatch.setattr(_cluster.Cluster, "job", job)


def fit(model, data, target="y", **more):
    return model.fit(data[FEATURES], data[target], sample_weight=data["w"], **more)


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_any_number_of_workers_gives_the_bytes_of_one_process(client, rows, monkeypatch, workers):
    pin(monkeypatch, client, workers)
    monkeypatch.setattr(_cluster, "FAN_IN", 2)
    params, busy = PARAMS | {"category_encoding": "statistics"}, []
    watch = [lambda _: busy.append(holders(client))]
    found = fit(DaskTallyRegressor(**params), spread(client, rows, workers), callbacks=watch)
    assert found.model_.to_bytes() == fit(tb.TallyRegressor(**params), rows).model_.to_bytes()
    assert set(busy) == {workers}
    assert holders(client) == 0


def test_free_text_gives_the_bytes_and_predictions_of_one_process(client, reviews):
    data, features = spread(client, reviews), ["stars", "review"]
    local = tb.TallyClassifier(**PARAMS).fit(reviews[features], reviews.y)
    found = DaskTallyClassifier(**PARAMS).fit(data[features], data.y)
    assert found.booster_.feature_types == ["number", "text"]
    assert found.booster_.to_bytes() == local.booster_.to_bytes()
    expected = local.predict_proba(reviews[features])
    np.testing.assert_array_equal(found.predict_proba(data[features]).compute(), expected)


def test_risk_sets_span_the_partitions(client, rows):
    rows = rows.assign(time=np.ceil(np.exp(rows.y)), died=rows.a > -1)
    parts = spread(client, rows)
    found = fit(DaskTallyRegressor(**PARAMS), parts, "time", event=parts["died"])
    local = fit(tb.TallyRegressor(**PARAMS), rows, "time", event=rows["died"])
    assert found.model_.to_bytes() == local.model_.to_bytes()
    survival = found.predict_survival(parts[FEATURES], [1, 3]).compute()
    assert np.array_equal(survival, local.predict_survival(rows[FEATURES], [1, 3]))


def test_a_classifier_stops_early_and_predicts_as_the_local_one(client, rows):
    params = PARAMS | {"n_estimators": 30, "learning_rate": 1, "early_stopping_rounds": 1}
    other = rows.assign(a=rows.a.to_numpy()[::-1])
    data, valid = spread(client, rows), spread(client, other)
    local = fit(
        tb.TallyClassifier(**params), rows, "label", eval_set=[(other[FEATURES], other.label)]
    )
    found = clone(DaskTallyClassifier(client=client, **params))
    fit(found, data, "label", eval_set=[(valid[FEATURES], valid.label)])
    assert found.model_.to_bytes() == local.model_.to_bytes()
    assert found.best_iteration_ < 30
    assert found.evals_result_ == local.evals_result_

    found.client = client
    found = pickle.loads(pickle.dumps(found))
    for method in "predict", "predict_proba", "decision_function", "apply":
        expected = getattr(local, method)(rows[FEATURES])
        np.testing.assert_array_equal(getattr(found, method)(data[FEATURES]).compute(), expected)
    assert found.score(data[FEATURES], data.label) == local.score(rows[FEATURES], rows.label)
    assert type(found.to_local()) is tb.TallyClassifier


def test_a_ranker_takes_arrays_and_refuses_a_query_that_is_cut(client, rows):
    X, y = rows[["a", "b"]].to_numpy(), np.digitize(rows.y, [0, 1, 2])
    qid = np.arange(len(y)) // 10 * 37 % 101
    dX = da.from_array(X, chunks=(SIZES, 1))
    dy, dq, cut = (da.from_array(values, chunks=(SIZES,)) for values in (y, qid, np.roll(qid, 1)))
    local, found = tb.TallyRanker(**PARAMS).fit(X, y, qid=qid), DaskTallyRanker(**PARAMS)
    assert found.fit(dX, dy, qid=dq).model_.to_bytes() == local.model_.to_bytes()
    np.testing.assert_array_equal(found.predict(dX).compute(), local.predict(X))
    assert found.score(dX, dy, qid=dq) == pytest.approx(local.score(X, y, qid=qid))
    with pytest.raises(tb.DataError, match="each query's rows together"):
        found.fit(dX, dy, qid=cut)


def test_the_default_preset_searches_on_the_cluster(client, rows):
    # The user's settings keep the trials short and few.
    params = {"max_depth": 1, "reg_lambda": 1, "colsample_bynode": 1, "category_encoding": "sets"}
    params["n_estimators"] = 10
    other = rows.assign(a=rows.a + 0.1)
    data, valid = spread(client, rows), spread(client, other)
    local = fit(tb.TallyRegressor(**params), rows, eval_set=[(other[FEATURES], other.y)])
    found = fit(DaskTallyRegressor(**params), data, eval_set=[(valid[FEATURES], valid.y)])
    assert "random_thresholds" in found.model_.chosen
    assert found.model_.to_bytes() == local.model_.to_bytes()


def test_members_have_the_workers_bin_their_rows_again(client, rows):
    members = [{"weight": 2, "parameters": {"arithmetic_features": ["a - b"]}}]
    params = {"n_estimators": 3, "learning_rate": 0.3, "max_depth": 2, "members": members}
    params["arithmetic_features"] = "a*b"
    local = fit(tb.TallyRegressor(**params), rows).model_
    found = fit(DaskTallyRegressor(**params), spread(client, rows)).model_
    assert (found.num_trees, found.to_bytes()) == (6, local.to_bytes())


def test_bad_input_and_options_are_clear_errors(client, rows):
    data = spread(client, rows)
    for params, phrase in [
        ({"memory_limit": "1GB"}, "one process"),
        ({"objective": lambda y, m: (m - y, np.ones_like(y))}, "loss of your own"),
    ]:
        with pytest.raises(tb.ParameterError, match=phrase):
            fit(DaskTallyRegressor(**PARAMS, **params), data)
    with pytest.raises(tb.DataError, match="must be a Dask"):
        DaskTallyRegressor().fit(data[FEATURES], rows.y)
    with pytest.raises(tb.DataError, match="repartition"):
        DaskTallyRegressor().fit(data[FEATURES], dd.from_pandas(rows.y, npartitions=2))
    with pytest.raises(tb.DataError, match="partition 2 of X, row 1"):
        DaskTallyRegressor().fit(data[["a"]], data.y.mask(data.y == rows.y[50]))
    with pytest.raises(ZeroDivisionError):
        broken = da.from_delayed(dask.delayed(divmod)(1, 0), (5, 2), float)
        DaskTallyRegressor().fit(broken, da.zeros(5))
    assert holders(client) == 0


def test_a_worker_that_stays_paused_is_an_error(client, rows, monkeypatch):
    pin(monkeypatch, client, 1)
    monkeypatch.setattr(_cluster, "LONGEST_PAUSE", 0.5)

    def pause_at(fraction):
        def change(dask_worker):
            dask_worker.memory_manager.memory_pause_fraction = fraction

        client.run(change)
        while (not client.sync(client.scheduler.ncores_running)) != (fraction < 0.5):
            time.sleep(0.02)

    with pytest.raises(tb.ClusterError, match="paused for lack of memory"):
        fit(
            DaskTallyRegressor(**PARAMS), spread(client, rows), callbacks=[lambda _: pause_at(1e-9)]
        )
    pause_at(0.8)


def test_a_killed_worker_changes_nothing(client, rows, monkeypatch):
    pin(monkeypatch, client, 3)
    params, before = PARAMS | {"category_encoding": "statistics"}, client.run(os.getpid)

    def kill(state):
        if state.iteration == 2:
            os.kill(before[sorted(before)[1]], signal.SIGKILL)

    found = fit(DaskTallyRegressor(**params), spread(client, rows), callbacks=[kill])
    assert sorted(before)[1] not in client.nthreads()
    assert found.model_.to_bytes() == fit(tb.TallyRegressor(**params), rows).model_.to_bytes()


def test_a_model_that_is_continued_keeps_its_settings(client, rows):
    settings, parts = (
        PARAMS | {"quantiles": 0.9, "monotone_constraints": {"b": 1}},
        spread(client, rows),
    )
    whole = tb.TallyRegressor(**settings | {"n_estimators": 7}).fit(rows[FEATURES], rows.y)
    first = tb.TallyRegressor(**settings).fit(rows[FEATURES], rows.y)
    more = DaskTallyRegressor(n_estimators=2).fit(parts[FEATURES], parts.y, init_model=first)
    assert more.model_.to_bytes() == whole.model_.to_bytes()
