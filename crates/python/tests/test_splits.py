"""`fold_by` and `time_by`, by every route."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import tallyboost as tb

FEW = {"rounds": 3, "learning_rate": 0.3, "objective": "squared", "holdout": 0.3}
either_role = pytest.mark.parametrize("role", ["fold_by", "time_by"])


@either_role
@pytest.mark.parametrize("form", [np.asarray, csr_array, lambda frame: frame])
def test_values_give_one_model_by_every_route_and_are_no_feature(sales, role, form):
    X, y, split = form(sales[["x"]]), sales.y, {role: sales.who.to_numpy()}
    expected = tb.train(FEW, X, y, **split)
    assert len(expected.feature_names) == 1
    assert expected.evals_result != tb.train(FEW, X, y).evals_result
    for model in (
        tb.train(FEW | split, X, y),
        tb.train(FEW, tb.Dataset(X, y, **split)),
        tb.train(FEW, tb.Dataset(X, y, fold_by=y), **split),
        tb.train(expected.params, X, y, **split),
        tb.TallyRegressor(**FEW).fit(X, y, **split).model_,
        tb.TallyRegressor(**FEW, **split).fit(X, y).model_,
    ):
        assert model.to_bytes() == expected.to_bytes()
    assert tb.cv(FEW | split | {"holdout": 0}, X, y) == tb.cv(FEW | {"holdout": 0}, X, y, **split)


@either_role
def test_a_column_gives_one_model_by_every_route(sales, role):
    X, y, split = sales[["x", "who"]], sales.y, {role: "who"}
    expected = tb.train(FEW, X, y, **split)
    assert (expected.feature_names, expected.params[role]) == (["x", "who"], "who")
    for model in (
        tb.train(FEW | split, X, y),
        tb.train(expected.params, X, y),
        tb.TallyRegressor(**FEW).fit(X, y, **split).model_,
        tb.TallyRegressor(**FEW).set_params(**split).fit(X, y).model_,
    ):
        assert model.to_bytes() == expected.to_bytes()
    dropped = tb.train(FEW, X, y, drop="who", **split)
    assert dropped.to_bytes() == tb.train(FEW, X[["x"]], y, **{role: X.who}).to_bytes()


def test_the_hold_out_has_only_new_groups_or_later_rows():
    # The label is the feature, so a tree fits exactly those values that it has seen.
    who = np.repeat(np.arange(20.0), 10)
    params = FEW | {"rounds": 1, "learning_rate": 1, "reg_lambda": 0, "max_depth": 0}

    def error(**split):
        return tb.train(params, who[:, None], who, **split).evals_result["holdout"]["rmse"][0]

    assert error() < 1e-6 < 1 <= error(fold_by=who)
    assert error(time_by=who) == pytest.approx(np.sqrt(np.mean(np.arange(1, 7) ** 2)))


@either_role
def test_a_validation_set_needs_none_and_may_have_its_own(sales, role):
    rows, later = sales[:300], sales[300:]
    data = tb.Dataset(rows[["x"]], rows.y, **{role: rows.who})
    sets = [tb.Dataset(later[["x"]], later.y, **own) for own in ({}, {role: later.when})]
    for training in data, tb.Dataset(rows[["x"]], rows.y):
        scores = tb.train(FEW, training, valid_sets=sets).evals_result
        assert scores["valid_0"] == scores["valid_1"]


@either_role
def test_a_column_keeps_its_role_and_values_are_for_one_run(sales, role):
    X, y = sales[["x", "who"]], sales.y
    for split, again in ({role: "who"}, {}), ({role: sales.when}, {role: sales.when}):
        half, whole = (tb.train(FEW | {"rounds": rounds}, X, y, **split) for rounds in (2, 4))
        more = tb.train({"rounds": 2}, X, y, init_model=half, **again)
        assert more.to_bytes() == whole.to_bytes()
    fitted = tb.TallyRegressor(n_estimators=2, learning_rate=0.3, warm_start=True)
    assert fitted.fit(X, y, **{role: sales.when}).model_.params[role] == "when"
    assert role not in fitted.set_params(n_estimators=4).fit(X, y).model_.params


def test_an_empty_name_keeps_the_default_from_choosing_a_time(sales):
    with pytest.warns(tb.TallyWarning, match='time_by=""'):
        assert tb.train(FEW, sales, "y").params["time_by"] == "when"
    model = tb.train(FEW, sales, "y", time_by="")
    assert "time_by" not in model.params
    assert tb.train(model.params, sales, "y").to_bytes() == model.to_bytes()


def test_faults_are_named(sales):
    X, y = sales[["x"]], sales.y
    with pytest.raises(tb.ParameterError, match="fold_by or time_by, not both"):
        tb.train(FEW, X, y, fold_by=sales.who, time_by=sales.when)
    with pytest.raises(tb.DataError, match="who"):
        tb.train(FEW, X, y, fold_by="who")
    with pytest.raises(tb.DataError, match="fold_by"):
        tb.TallyRegressor(**FEW).fit(X, y, fold_by=sales.who[::-1])
    with pytest.raises(tb.DataError, match="the time is missing"):
        tb.train(FEW, X, y, time_by=sales.who.where(sales.who > 1))
