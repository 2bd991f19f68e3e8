"""Times until an event, also against the real XGBoost, LightGBM and ONNX Runtime."""

import pickle

import lightgbm as lgb
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.stats
import xgboost as xgb
from sklearn.model_selection import cross_val_score

import tallyboost as tb

pytestmark = pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")

QUICK = {"n_estimators": 30, "learning_rate": 0.2, "max_depth": 2}
MATCHED = {"eta": 0.3, "max_depth": 3, "nthread": 1}
AFTS = [
    {"objective": "survival:aft", "aft_loss_distribution": name, "aft_loss_distribution_scale": it}
    for name, it in [("normal", 1), ("normal", 1.2), ("logistic", 0.7), ("extreme", 1.2)]
]


def cohort(rows=500, seed=0):
    """Few values per feature, so that both libraries have the same bins, and times without ties."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 6, (rows, 3)).astype(float)
    time = random.exponential(np.exp((5 - X[:, 0] - X[:, 1]) / 2))
    end = random.exponential(4, rows)
    return X, np.minimum(time, end).astype(np.float32).astype(float), time <= end


def with_intervals(time, event):
    kind = np.arange(len(time)) % 4
    lower = np.where(event & (kind == 0), 0, time)
    return np.c_[lower, np.where(event, np.where(kind == 1, 2 * time, time), np.inf)]


def for_xgboost(loss, X, time, event):
    """Its matrix, and our labels."""
    if loss["objective"] == "survival:cox":
        return xgb.DMatrix(X, np.where(event, time, -time)), {"y": time, "event": event}
    y = with_intervals(time, event)
    weight = 1.0 + np.arange(len(y)) % 3
    matrix = xgb.DMatrix(X, label_lower_bound=y[:, 0], label_upper_bound=y[:, 1], weight=weight)
    return matrix, {"y": y, "weight": weight}


@pytest.mark.parametrize("loss", [{"objective": "survival:cox"}, *AFTS])
def test_matched_settings_give_the_trees_and_metric_of_xgboost(loss, tmp_path):
    X, time, event = cohort()
    matrix, labels = for_xgboost(loss, X, time, event)
    data = tb.Dataset(X, **labels)
    ours = tb.train(MATCHED | loss | {"preset": "xgboost"}, data, 8, valid_sets=[data])
    start = {"base_score": np.exp(ours._core.intercepts()[0])}
    history = {}
    watch = {"evals": [(matrix, "valid_0")], "evals_result": history, "verbose_eval": False}
    theirs = xgb.train(MATCHED | loss | start, matrix, 8, **watch)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(matrix), rtol=2e-4)
    [(name, curve)] = history["valid_0"].items()
    # XGBoost 3.5.0 scores at a scale of 1, whatever the model's is.
    if loss.get("aft_loss_distribution_scale", 1) == 1:
        np.testing.assert_allclose(ours.evals_result["valid_0"][name], curve, rtol=1e-5)

    theirs.save_model(tmp_path / "theirs.json")
    imported = tb.load(tmp_path / "theirs.json")
    assert imported.evaluate(data) == pytest.approx(ours.evaluate(data), rel=1e-4)
    longer = tb.train({"rounds": 0}, data, init_model=imported)
    expected = ours.predict_survival(X, [0.5, 2])
    np.testing.assert_allclose(longer.predict_survival(X, [0.5, 2]), expected, atol=1e-4)


@pytest.mark.parametrize("loss", [{"objective": "survival:cox"}, AFTS[3]])
def test_exports_predict_the_same(loss, tmp_path):
    X, time, event = cohort()
    matrix, labels = for_xgboost(loss, X, time, event)
    model = tb.train(MATCHED | loss | {"preset": "xgboost", "rounds": 5}, X, **labels)
    for format in ("xgboost", "lightgbm", "onnx"):
        model.save(tmp_path / f"{format}.model", format)
    booster = xgb.Booster(
        {"nthread": 1}, model_file=bytearray((tmp_path / "xgboost.model").read_bytes())
    )
    session = onnxruntime.InferenceSession(tmp_path / "onnx.model")
    for found in (
        booster.predict(matrix),
        lgb.Booster(model_file=tmp_path / "lightgbm.model").predict(X, num_threads=1),
        session.run(["prediction"], {"input": X})[0].ravel(),
    ):
        np.testing.assert_allclose(found, model.predict(X), rtol=1e-5)
    booster.save_model(tmp_path / "again.json")
    again = tb.load(tmp_path / "again.json").evaluate(X, **labels)
    assert again == pytest.approx(model.evaluate(X, **labels), rel=1e-4)


@pytest.mark.parametrize("params", [{}, {"objective": "aft", "aft_distribution": "extreme"}])
def test_the_default_preset_gives_the_true_probabilities(params):
    (X, time, event), (new, new_time, new_event) = cohort(1500), cohort(seed=1)
    fitted = tb.TallyRegressor(**params).fit(X, time, event=event)
    times = np.array([0.2, 1, 3])
    truth = scipy.stats.expon.sf(times, scale=np.exp((5 - new[:, :1] - new[:, 1:2]) / 2))
    assert np.abs(fitted.predict_survival(new, times) - truth).mean() < 0.04
    assert fitted.score(new, new_time, event=new_event) > 0.75
    again = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(again.predict_survival(new, 1), fitted.predict_survival(new, times)[:, 1])
    explained = fitted.explain(new)
    margins = explained.values.sum(1) + explained.base_values
    np.testing.assert_allclose(np.exp(margins), fitted.predict(new))


@pytest.mark.parametrize(("scale", "share"), [(0.1, 0.9), (0.3, 0.05), (3, 0.05)])
def test_the_scale_is_found_however_rare_events_are(scale, share):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 1))
    time = np.exp(scale * (X[:, 0] + random.normal(size=2000)))
    end = np.quantile(time, share)
    fitted = tb.TallyRegressor(objective="aft", **QUICK)
    fitted.fit(X, np.minimum(time, end), event=time <= end)
    assert float(fitted.model_.params["aft_scale"]) == pytest.approx(scale, rel=0.3)


def test_the_unit_of_time_and_the_order_of_rows_play_no_part():
    X, time, event = cohort(200)
    time, order = np.ceil(time), np.random.default_rng(1).permutation(200)
    for objective in ("cox", "aft"):
        fits = [
            tb.TallyRegressor(objective=objective, **QUICK).fit(
                X[rows], time[rows], event=event[rows]
            )
            for rows in (slice(None), order)
        ]
        assert fits[0].model_.to_bytes() == fits[1].model_.to_bytes()
        fixed = {"objective": objective, "preset": "plain", **QUICK}
        days, seconds = (
            tb.TallyRegressor(**fixed)
            .fit(X, time * unit, event=event)
            .predict_survival(X, 2 * unit)
            for unit in (1, 86400)
        )
        np.testing.assert_allclose(days, seconds, atol=1e-6)


def test_events_are_no_feature_and_are_never_done_without():
    X, time, event = cohort(200)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(died=event)
    by_name = tb.TallyRegressor(**QUICK).fit(frame, time, event="died")
    by_values = tb.TallyRegressor(**QUICK).fit(frame, time, event=frame["died"])
    assert by_name.model_.feature_names == ["a", "b", "c"]
    assert by_values.model_.to_bytes() == by_name.model_.to_bytes()
    scores = cross_val_score(
        tb.TallyRegressor(**QUICK), frame, time, cv=2, params={"event": "died"}
    )
    assert min(scores) > 0.65

    bare = frame.drop(columns="died")
    assert np.array_equal(by_name.predict(bare), by_name.predict(frame))
    stopping = tb.TallyRegressor(**QUICK, early_stopping_rounds=2, eval_metric="concordance")
    stopping.fit(X[:100], time[:100], event=event[:100], eval_set=[(X, time)], eval_event=[event])
    assert stopping.best_score == stopping.score(X, time, event=event)
    for call, phrase in [
        (lambda: by_name.score(bare, time), "died"),
        (lambda: tb.TallyRegressor().fit(frame, time, event=event), '"died" says in every row'),
        (lambda: tb.TallyRegressor(**QUICK).fit(np.c_[X, 2 - event], time, event=event), '"f3"'),
        (lambda: stopping.fit(X, time, event=event, eval_set=[(X[:9], time[:9])]), "event"),
        (lambda: tb.TallyRegressor(objective="cox").fit(X, time), "needs event"),
        (lambda: tb.TallyRegressor(**QUICK).fit(bare, time, init_model=by_name), "needs event"),
        (lambda: tb.TallyClassifier().fit(X, time > 1, event=event), "cox or aft"),
        (lambda: tb.TallyRegressor(**QUICK).fit(X, time).score(X, time, event=event), "survival"),
        (lambda: by_name.predict_survival(bare, []), "times must be"),
    ]:
        with pytest.raises(tb.TallyError, match=phrase):
            call()
