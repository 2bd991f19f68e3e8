"""Cross-validation, metadata routing, segments, calibration, drift and the model card."""

import html

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

import tallyboost as tb

RANDOM = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {
        "age": RANDOM.integers(20, 80, 3000).astype(float),
        "power": RANDOM.integers(1, 9, 3000).astype(float),
        "zone": RANDOM.choice(["north", "south", "<b>east"], 3000),
    }
)
YEARS = RANDOM.uniform(0.1, 2, 3000)
CLAIMS = RANDOM.poisson(YEARS * np.exp(FRAME.power / 3 - 1))
COST = (FRAME.age / 10 + FRAME.power + RANDOM.normal(size=3000)).to_numpy()
FLAG = RANDOM.random(3000) < 1 / (1 + np.exp(5 - FRAME.power / 2))
PLAIN = {"preset": "plain", "rounds": 15, "max_depth": 2, "learning_rate": 0.4}


@pytest.mark.parametrize(
    "splitter", [KFold(3), GroupKFold(3), TimeSeriesSplit(2), ShuffleSplit(1, random_state=0)]
)
def test_out_of_fold_predictions_are_those_of_each_folds_own_model(splitter):
    X, groups = FRAME[["age", "power"]], np.arange(3000) % 7
    groups = groups if isinstance(splitter, GroupKFold) else None
    found = tb.cv(PLAIN, X, COST, folds=splitter, fold_by=groups)
    expected = np.full(3000, np.nan)
    for number, (train, test) in enumerate(splitter.split(X, COST, groups)):
        expected[test] = tb.train(PLAIN, X.iloc[train], COST[train]).predict(X.iloc[test])
        rmse = np.sqrt(np.mean((expected - COST)[test] ** 2))
        assert found.scores["rmse"][number] == pytest.approx(rmse)
    np.testing.assert_allclose(found.predictions, expected)
    assert "<table" in found._repr_html_() and len(found["test-rmse-mean"]) == 15


def test_a_fold_cannot_score_what_it_trains_on():
    with pytest.raises(tb.TallyError, match="fold 1"):
        tb.cv(PLAIN, FRAME, COST, folds=[(np.arange(2000), np.arange(1999, 3000))])


def test_a_pricing_model_works_in_scikit_learn():
    def new():
        return tb.TallyRegressor(**PLAIN)

    expected = []
    for train, test in KFold(3).split(FRAME):
        fitted = new().fit(FRAME.iloc[train], CLAIMS[train], exposure=YEARS[train])
        counts = fitted.predict(FRAME.iloc[test], exposure=YEARS[test])
        expected.append(r2_score(CLAIMS[test], counts))
    with pytest.raises(tb.DataError, match="enable_metadata_routing"):
        fitted.score(FRAME, CLAIMS)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_val_score(new(), FRAME, CLAIMS, cv=3, params={"exposure": YEARS})
        assert list(found) == expected
        rates = fitted.set_predict_request(exposure=False)
        curve = partial_dependence(rates, FRAME, ["power"])["average"][0]
        np.testing.assert_allclose(curve, np.exp(np.arange(1, 9) / 3 - 1), rtol=0.25)

    with_years = FRAME.assign(years=YEARS)
    by_name = new().fit(with_years, CLAIMS, exposure="years")
    age, power, _, years = permutation_importance(by_name, with_years, CLAIMS).importances_mean
    assert min(power, years) > 10 * abs(age)


def test_segments_have_the_scores_of_their_rows():
    model = tb.train(PLAIN, FRAME, COST)
    found = model.evaluate(FRAME, COST, by="zone")
    zones = FRAME.groupby("zone").indices
    assert found == {zone: model.evaluate(FRAME.iloc[i], COST[i]) for zone, i in zones.items()}
    assert len(model.evaluate(FRAME, COST, by=FRAME.age)) == 10


@pytest.mark.parametrize("y", [FLAG, FLAG + (FRAME.age > 70).to_numpy(int)])
def test_calibration_undoes_class_weights(y):
    settings = PLAIN | {"class_weight": "balanced"}
    weighted = tb.TallyClassifier(**settings).fit(FRAME, y).predict_proba(FRAME)
    mended = tb.TallyClassifier(**settings, calibrate=0.3).fit(FRAME, y).predict_proba(FRAME)
    shares = np.bincount(y) / len(y)
    assert np.abs(mended.mean(0) - shares).max() < 0.02 < np.abs(weighted.mean(0) - shares).max()
    assert log_loss(y, mended) < log_loss(y, weighted)


def test_drift_finds_the_column_that_moved_and_scoring_warns_of_gross_changes():
    model = tb.train(PLAIN, FRAME, COST)
    assert max(model.drift(FRAME).values()) < 1e-9
    (first, index), (_, next_index), _ = model.drift(FRAME[FRAME.zone != "north"]).items()
    assert first == "zone" and index > 0.25 and next_index < 0.01
    model.predict(FRAME.assign(age=FRAME.age + 10))
    for change, said in ((FRAME.age * 365, "age"), (np.nan, "missing in all")):
        with pytest.warns(tb.TallyWarning, match=said):
            model.predict(FRAME.assign(age=change))


@pytest.mark.parametrize(("y", "parts"), [(FLAG, ["ROC", "Lift"]), (COST, ["Residuals"])])
def test_a_card_has_each_part_and_keeps_text_as_text(y, parts):
    params = PLAIN | {"monotone_constraints": {"power": 1}}
    model = tb.train(params, FRAME, y, valid_sets=[(FRAME[:500], y[:500])])
    card = model.report(FRAME, y=y, by="zone")
    assert all(part in card for part in [*parts, "constant", "Drift", "Learning", "power"])
    assert "<b>east" in html.unescape(card) and "<b>east" not in card
    assert "<svg" in model._repr_html_()
