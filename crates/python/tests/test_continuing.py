"""Going on from a model."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tallyboost as tb

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(800, 3)), columns=["a", "b", "c"])
NUMBER = (X.a + X.b + random.normal(size=800)).rename("y")
COUNT = random.poisson(np.exp(NUMBER / 3))
CLASS = np.digitize(NUMBER, [-1, 1])


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "quantile", "alpha": 0.9, "monotone_constraints": {"c": 1}}, NUMBER),
        ({"objective": "huber", "huber_delta": 0.2, "subsample": 0.6, "seed": 4}, NUMBER),
        ({"preset": "lightgbm", "num_leaves": 5, "interaction_constraints": [[0, 2]]}, NUMBER),
        ({"preset": "xgboost", "objective": "count:poisson", "max_leaves": 5, "eta": 0.1}, COUNT),
        ({"class_weight": {0: 3}, "num_class": 4, "max_bin": 9, "metric": "merror"}, CLASS),
        ({"objective": "binary", "is_unbalance": True}, CLASS > 1),
    ],
)
@pytest.mark.parametrize("storage", [{}, {"memory_limit": "4GB"}])
def test_all_that_is_not_set_again_is_kept(params, y, storage):
    params = {"eta": 0.1} | params
    half, whole = (tb.train(params, X, y, num_boost_round=rounds) for rounds in (3, 7))
    for again in {}, {"preset": params.get("preset")}, params:
        more = tb.train(again | storage, X, y, num_boost_round=4, init_model=half)
        assert more.to_bytes() == whole.to_bytes()


def test_what_is_set_overrides():
    half = tb.train({"rounds": 2, "max_depth": 3, "extra_trees": True, "eta": 0.5}, X, NUMBER)
    more = tb.train(
        {"rounds": 1, "num_leaves": 4, "extra_trees": False}, X, NUMBER, init_model=half
    )
    names = "rounds", "max_depth", "max_leaves", "random_thresholds", "learning_rate"
    assert [more.params[name] for name in names] == [3, 3, 4, 0, 0.5]


def test_an_estimator_goes_on_by_every_route():
    settings = {"quantiles": 0.9, "max_depth": 2, "learning_rate": 0.1}
    whole = tb.TallyRegressor(n_estimators=9, **settings).fit(X, NUMBER).model_.to_bytes()
    half = tb.TallyRegressor(n_estimators=4, warm_start=True, **settings).fit(X, NUMBER)
    for route in "init_model", "xgb_model":
        more = tb.TallyRegressor(n_estimators=5).fit(X, NUMBER, **{route: half})
        assert more.model_.to_bytes() == whole
    assert half.set_params(n_estimators=9).fit(X, NUMBER).model_.to_bytes() == whole
    with pytest.raises(tb.ParameterError, match="counts the 9 rounds"):
        half.set_params(n_estimators=2).fit(X, NUMBER)


@pytest.mark.parametrize("labels", [[3, 5, 8], ["10", "9", "x"], ["a", "b", "c"]])
def test_a_classifier_keeps_the_classes_that_new_rows_lack(labels):
    y, kept = np.array(labels)[CLASS], CLASS > 0
    first = tb.TallyClassifier(n_estimators=20, learning_rate=0.1).fit(X, y)
    more = tb.TallyClassifier(n_estimators=1).fit(X[kept], y[kept], init_model=first)
    assert more.classes_.tolist() == labels
    assert (more.predict(X) == first.predict(X)).mean() > 0.9


def test_a_column_keeps_its_job_and_an_array_is_for_one_run():
    table, weight = X.assign(w=1 + CLASS, y=NUMBER), 1.0 + CLASS
    half, whole = (
        tb.train({"rounds": rounds, "eta": 0.1}, table, "y", weight="w") for rounds in (2, 4)
    )
    assert tb.train({"rounds": 2}, table, init_model=half).to_bytes() == whole.to_bytes()
    half = tb.train({"rounds": 2}, X, NUMBER, weight=weight)
    assert "weight" not in tb.train({"rounds": 2}, X, NUMBER, init_model=half).config().split()
    half = tb.train({"rounds": 2}, X, COUNT, exposure=weight)
    with pytest.raises(tb.ParameterError, match="offsets"):
        tb.train({}, X, COUNT, init_model=half)


def test_a_loss_that_we_lack_is_never_swapped_in_silence(tmp_path):
    def cautious(labels, margins):
        return margins - labels - 1, np.ones_like(labels)

    own = tb.train({"rounds": 2, "objective": cautious}, X, NUMBER)
    assert tb.train({"rounds": 2, "objective": cautious}, X, NUMBER, init_model=own).rounds == 4
    theirs = xgb.XGBRegressor(n_estimators=2, objective="reg:pseudohubererror", n_jobs=1)
    theirs.fit(X, NUMBER).save_model(tmp_path / "m.json")
    for start in own, tmp_path / "m.json":
        with pytest.raises(tb.ParameterError, match="not built in"):
            tb.TallyRegressor().fit(X, NUMBER, init_model=start)
        assert (
            tb.train({"objective": "huber", "rounds": 1}, X, NUMBER, init_model=start).rounds == 3
        )


def test_xgboosts_softmax_goes_on(tmp_path):
    theirs = xgb.XGBClassifier(n_estimators=3, objective="multi:softmax", n_jobs=1).fit(X, CLASS)
    theirs.save_model(tmp_path / "m.json")
    more = tb.TallyClassifier(n_estimators=2).fit(X, CLASS, xgb_model=tmp_path / "m.json")
    assert more.best_iteration_ == 5
    np.testing.assert_allclose(more.predict_proba(X, rounds=3), theirs.predict_proba(X), atol=1e-5)


def test_an_imported_model_keeps_its_quantile(tmp_path):
    params = {"objective": "quantile", "alpha": 0.9, "verbose": -1, "num_threads": 1}
    lgb.train(params, lgb.Dataset(X, NUMBER), 5).save_model(tmp_path / "m.txt")
    more = tb.train({"max_depth": 2}, X, NUMBER, init_model=tmp_path / "m.txt")
    assert (more.predict(X) >= NUMBER).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("share", ["holdout", "calibrate"])
def test_rows_that_the_model_may_have_seen_are_not_set_aside(share):
    plain, aside = (
        tb.train({"rounds": 2, "eta": 0.1} | it, X, NUMBER) for it in ({}, {share: 0.2})
    )
    whole = tb.train({"rounds": 4, "eta": 0.1, share: 0.2}, X, NUMBER)
    assert tb.train({"rounds": 2}, X, NUMBER, init_model=aside).to_bytes() == whole.to_bytes()
    turned = tb.train({"rounds": 2}, X[::-1], NUMBER[::-1], init_model=aside)
    assert turned.to_bytes() == whole.to_bytes()
    fewer = X[100:], NUMBER[100:]
    for start, rows in (plain, (X, NUMBER)), (aside, fewer):
        with pytest.raises(tb.ParameterError, match="may have been trained on"):
            tb.train({share: 0.2}, *rows, init_model=start)
    with pytest.warns(tb.TallyWarning, match="is not kept"):
        assert share not in tb.train({"rounds": 2}, *fewer, init_model=aside).params
    assert share in tb.train({"rounds": 2, "new_rows": True}, -X, -NUMBER, init_model=aside).params
    assert share not in tb.train({"rounds": 2, share: 0}, X, NUMBER, init_model=aside).params


def test_early_stopping_never_cuts_into_a_finished_model():
    rows, valid = (X[:400], NUMBER[:400]), [(X[400:], NUMBER[400:])]
    overfitted = tb.train({"rounds": 30, "eta": 0.5}, *rows)
    stops = {"rounds": 50, "eta": 0.1, "early_stopping_rounds": 3}
    assert tb.train(stops, *rows, valid_sets=valid, init_model=overfitted).rounds >= 30
    stopped = tb.train(stops, *rows, valid_sets=valid)
    assert tb.train({"rounds": 5}, *rows, init_model=stopped).rounds == stopped.rounds + 5


def test_a_checkpoint_past_the_best_round_ends_as_its_run_did(tmp_path):
    rows, valid = (X[:400], NUMBER[:400]), [(X[400:], NUMBER[400:])]
    params = {"preset": "lightgbm", "rounds": 90, "early_stopping_rounds": 6, "metric": "l1,l2"}
    whole = tb.train(params, *rows, valid_sets=valid)
    done, path = whole.rounds + 2, tmp_path / "so-far"
    tb.train(params, *rows, valid_sets=valid, callbacks=[tb.checkpoint(path, done)])
    resumed = tb.train({"rounds": 90 - done}, *rows, valid_sets=valid, init_model=path)
    assert resumed.to_bytes() == whole.to_bytes()
