"""XGBoost's and LightGBM's spellings, against those libraries."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score, roc_auc_score

import tallyboost as tb

QUIET = {"verbose": -1, "num_threads": 1}
random = np.random.default_rng(0)
# So few values that every library has a bin for each, and then all grow the same trees.
X = random.integers(-8, 9, size=(900, 4)) / 4
NUMBER = X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * random.normal(size=900)
COUNT = random.poisson(np.exp(NUMBER / 3))
FLAG, CLASS = (NUMBER > 1) * 1, np.digitize(NUMBER, [-1.5, 0.3])
WEIGHT = random.uniform(0.5, 2, 900)
FIRST, REST = slice(600), slice(600, None)


def with_lightgbm(params, y, rounds=10, **data):
    ours = tb.train({"preset": "lightgbm", **QUIET, **params}, X, y, num_boost_round=rounds, **data)
    return ours, lgb.train(QUIET | params, lgb.Dataset(X, y, **data), rounds)


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "regression", "alpha": 0.3, "extra_trees": "false"}, NUMBER),
        ({"lambda_l1": 3, "lambda_l2": 5, "min_gain_to_split": 2, "max_tree_output": 1}, NUMBER),
        ({"num_leaf": 5, "min_data_per_leaf": 40, "shrinkage_rate": 0.3}, NUMBER),
        ({"bagging_fraction": 0.5}, NUMBER),
        ({"bagging_fraction": 0.5, "bagging_freq": "0"}, NUMBER),
        ({"interaction_constraints": [[1, 2]]}, NUMBER),
        ({"interaction_constraints": "[0],[1,2]"}, NUMBER),
        ({"objective": "poisson"}, COUNT * np.where(X[:, 2] > 1.8, 30, 1)),
        ({"objective": "tweedie", "max_delta_step": 0}, COUNT * np.where(X[:, 2] > 1.8, 30, 1)),
        ({"objective": "poisson", "poisson_max_delta_step": 1.5}, COUNT),
        ({"objective": "binary", "is_unbalance": "false", "boost_from_average": "true"}, FLAG),
        ({"objective": "multiclass", "num_class": 3, "is_unbalance": True}, CLASS),
    ],
)
@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_lightgbms_parameters_give_its_model(params, y):
    small = {} if "num_leaf" in params else {"num_leaves": 4, "min_data_in_leaf": 0}
    ours, theirs = with_lightgbm(small | params, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "reg:squarederror", "alpha": 3, "lambda": 5, "gamma": 9}, NUMBER),
        ({"interaction_constraints": "[[1, 2]]", "eta": 0.5}, NUMBER),
        ({"objective": "count:poisson"}, COUNT),
        ({"objective": "count:poisson", "max_delta_step": 0.2}, COUNT),
        ({"objective": "binary:logistic", "min_child_weight": 9}, FLAG),
    ],
)
def test_xgboosts_parameters_give_its_model(params, y):
    params = {"max_depth": 2, "nthread": 1} | params
    ours = tb.train({"preset": "xgboost"} | params, X, y, num_boost_round=10)
    theirs = xgb.train(params, xgb.DMatrix(X, y), 10)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(xgb.DMatrix(X)), atol=1e-4)


def test_without_a_preset_the_objective_says_whose_a_name_is():
    def resolved(**params):
        return tb.train({"rounds": 1, "alpha": 0.3} | params, X, NUMBER).params

    assert resolved()["reg_alpha"] == resolved(objective="reg:quantileerror")["reg_alpha"] == 0.3
    assert resolved(objective="quantile")["quantiles"] == [0.3]
    with pytest.warns(tb.TallyWarning, match="alpha has no effect"):
        assert resolved(objective="regression")["reg_alpha"] == 0


def test_is_unbalance_counts_rows_and_not_weights():
    weight = np.where(FLAG, 3.0, 1.0)
    params = {"objective": "binary", "is_unbalance": "+", "min_gain_to_split": 1e9}
    with pytest.warns(tb.TallyWarning, match="no tree"):
        ours = tb.train({"preset": "lightgbm"} | params, X, FLAG, weight=weight)
    assert ours.predict(X) == pytest.approx(0.75)


def test_lightgbms_balance_counts_rows():
    settings = {"n_estimators": 1, "class_weight": "balanced", "min_split_gain": 1e9, **QUIET}
    theirs = lgb.LGBMClassifier(**settings).fit(X, CLASS, 1.0 + CLASS)
    with pytest.warns(tb.TallyWarning, match="no tree"):
        ours = tb.TallyClassifier(preset="lightgbm", **settings).fit(X, CLASS, 1.0 + CLASS)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_base_margin_replaces_the_intercept_of_xgboosts_model(tmp_path):
    theirs = xgb.XGBRegressor(n_estimators=3, n_jobs=1).fit(X, NUMBER + 5, base_margin=WEIGHT)
    theirs.save_model(tmp_path / "m.json")
    ours = tb.load(tmp_path / "m.json").predict(X, base_margin=WEIGHT)
    np.testing.assert_allclose(ours, theirs.predict(X, base_margin=WEIGHT), atol=1e-5)


def test_num_class_makes_each_label_its_column():
    y = np.array([0, 2, 3])[CLASS]
    ours, theirs = with_lightgbm({"objective": "multiclass", "num_class": 5}, y)
    assert ours.predict(X).shape == (900, 5)
    assert (ours.predict(X).argmax(1) == theirs.predict(X).argmax(1)).mean() > 0.97
    data = tb.Dataset(X, y)
    assert [
        tb.train({"objective": "softmax", "num_class": k}, data, 1).outputs for k in (4, None, 6)
    ] == [4, 3, 6]


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"num_class": 2}, CLASS, "num_class is 2"),
        ({"num_class": 4}, CLASS + 2, "num_class is 4"),
        ({"objective": "binary", "num_class": 2}, FLAG, "needs the objective softmax"),
        ({"objective": "binary"}, FLAG / 2, "fractions"),
        ({"objective": "xentropy", "is_unbalance": True}, FLAG, "use binary"),
        ({"is_unbalance": "no way"}, FLAG, "true or false"),
        ({"absent_is_missing": "maybe"}, FLAG, "true or false"),
        ({"linear_tree": True}, NUMBER, "only be false"),
        ({"tweedie_variance_power": 1.2}, NUMBER, "without a name the objective is squared"),
        ({"metric": "ndcg-"}, CLASS, "always scores 1"),
        ({"metric": "poisson"}, COUNT, "poisson_deviance"),
        ({"base_score": 1.5}, FLAG, "below 1"),
        ({"cat_l2": 3}, FLAG, "cat_smooth"),
        ({"zebra": 3}, FLAG, 'no parameter "zebra"$'),
    ],
)
def test_what_cannot_have_its_meaning_is_refused(params, y, message):
    with pytest.raises(tb.ParameterError, match=message):
        tb.train({"rounds": 1} | params, X, y)


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"metric": "l1,l2,rmse,mape,huber,quantile", "alpha": 0.3}, NUMBER),
        ({"objective": "huber", "alpha": 0.4}, NUMBER),
        ({"objective": "quantile", "alpha": 0.2}, NUMBER),
        ({"objective": "gamma", "metric": "gamma_deviance"}, COUNT + 0.5),
        ({"objective": "binary", "metric": "binary_logloss,binary_error,auc"}, FLAG),
        ({"objective": "binary", "metric": "average_precision,cross_entropy"}, FLAG),
        ({"objective": "multiclass", "num_class": 3, "metric": "multi_error"}, CLASS),
    ],
)
def test_lightgbms_metrics_have_its_values(params, y):
    """LightGBM scores our margins, as the start of a run whose one round changes nothing."""
    params = QUIET | {"objective": "regression"} | params
    ours = tb.train(
        params | {"preset": "lightgbm"},
        data := tb.Dataset(X, y, weight=WEIGHT),
        3,
        valid_sets=[data],
    )
    rows = lgb.Dataset(X, y, weight=WEIGHT, init_score=ours.predict(X, margin=True))
    theirs = {}
    record = [lgb.record_evaluation(theirs)]
    lgb.train(params | {"eta": 1e-30}, rows, 1, valid_sets=[rows], callbacks=record)
    found = {name: curve[-1] for name, curve in ours.evals_result["valid_0"].items()}
    assert found == pytest.approx({name: it[0] for name, it in theirs["training"].items()}, 1e-5)


@pytest.mark.parametrize(
    ("params", "y", "data"),
    [
        ({"eval_metric": ["rmse", "mae", "mape"]}, NUMBER, {}),
        ({"objective": "reg:quantileerror", "quantile_alpha": 0.2}, NUMBER, {}),
        ({"objective": "reg:gamma"}, COUNT + 0.5, {}),
        ({"objective": "binary:logistic", "eval_metric": ["error", "auc", "aucpr"]}, FLAG, {}),
        ({"num_class": 3, "eval_metric": ["mlogloss", "merror", "auc", "aucpr"]}, CLASS, {}),
        ({"objective": "rank:ndcg", "eval_metric": "ndcg"}, CLASS, {"qid": np.arange(900) // 90}),
        ({"objective": "rank:ndcg"}, CLASS, {"qid": np.arange(900) // 90}),
        ({"objective": "rank:ndcg", "eval_metric": "map"}, FLAG, {"qid": np.arange(900) // 90}),
        ({"objective": "rank:ndcg", "eval_metric": "map@2"}, FLAG, {"qid": np.arange(900) // 4}),
        ({"objective": "reg:gamma", "eval_metric": "rmsle"}, COUNT + 0.5, {}),
    ],
)
def test_xgboosts_metrics_have_its_values(params, y, data):
    params = ({"objective": "multi:softprob"} if "num_class" in params else {}) | params
    # The libraries break ties in a ranking differently.
    features = X + random.normal(size=X.shape) / 99 if data else X
    offset = {"offset": features[:, 2] / 999} if data else {}
    rows = tb.Dataset(features, y, **data, **offset)
    ours = tb.train(params | {"preset": "xgboost"}, rows, 2, valid_sets=[rows])
    rows = xgb.DMatrix(X, y, base_margin=ours.predict(features, margin=True, **offset), **data)
    theirs = {}
    idle = params | {"eta": 0, "nthread": 1}
    xgb.train(idle, rows, 1, evals=[(rows, "own")], evals_result=theirs, verbose_eval=False)
    found = {name: curve[-1] for name, curve in ours.evals_result["valid_0"].items()}
    assert found == pytest.approx({name: it[0] for name, it in theirs["own"].items()}, 1e-5)


@pytest.mark.parametrize("first_only", [False, True])
def test_lightgbms_early_stopping_skips_the_training_set_and_heeds_every_other(first_only):
    params = QUIET | {"metric": ["l2", "mape"], "num_leaves": 4, "min_data": 0, "eta": 0.3}
    parts, rounds = (slice(600, 750), slice(750, None)), []
    for library, more in (tb, {"preset": "lightgbm"}), (lgb, {}):
        rows = library.Dataset(X[FIRST], NUMBER[FIRST])
        sets = [*(library.Dataset(X[part], NUMBER[part]) for part in parts), rows]
        stop = [lgb.early_stopping(4, first_only, verbose=False), lgb.record_evaluation({})]
        model = library.train(params | more, rows, 300, valid_sets=sets, callbacks=stop)
        rounds.append(model.best_iteration)
    assert rounds[0] == rounds[1] < 100


@pytest.mark.parametrize("storage", [{}, {"memory_limit": "4GB"}])
def test_the_training_rows_never_judge_a_run(storage):
    training, valid = (X[FIRST], NUMBER[FIRST]), (X[REST], NUMBER[REST])
    again = training[0][::-1].copy(), training[1][::-1].copy()

    def trained(params, *sets):
        return tb.train(params | storage, *training, valid_sets=sets).to_bytes()

    stops = {"rounds": 200, "eta": 0.5, "early_stopping_rounds": 3}
    assert trained(stops, valid, again) == trained(stops, valid)
    if not storage:
        assert trained({"max_depth": 2}, again) == trained({"max_depth": 2})


def stopped(estimator, y, **params):
    estimator.set_params(
        **{"n_estimators": 60, "max_depth": 2, "early_stopping_rounds": 5} | params
    )
    estimator.fit(X[FIRST], y[FIRST], eval_set=[(X[REST], y[REST])])
    return estimator, list(estimator.evals_result_.values())[-1]


def logistic(labels, margins):
    p = 1 / (1 + np.exp(-margins))
    return p - labels, p * (1 - p)


@pytest.mark.parametrize(
    ("kind", "y", "params", "metric", "best"),
    [
        (tb.TallyRegressor, NUMBER, {}, r2_score, np.argmax),
        (tb.TallyRegressor, NUMBER, {}, mean_absolute_error, np.argmin),
        (tb.TallyRegressor, NUMBER, {}, lambda y, p: ("fit", -np.abs(y - p).mean()), np.argmax),
        (tb.TallyClassifier, FLAG, {"preset": "xgboost"}, roc_auc_score, np.argmax),
        (tb.TallyClassifier, FLAG, {"n_estimators": None}, roc_auc_score, len),
        (
            tb.TallyClassifier,
            FLAG,
            {"objective": logistic},
            lambda *it: roc_auc_score(*it),
            np.argmax,
        ),
        (tb.TallyClassifier, CLASS, {}, lambda y, p: accuracy_score(y, p.argmax(1)), np.argmax),
    ],
)
def test_a_function_that_names_no_direction_is_followed_the_right_way(
    kind, y, params, metric, best
):
    if best is len:
        # The search adds early stopping only for the objective's own metric.
        params = params | {"early_stopping_rounds": None}
    fitted, curves = stopped(kind(eval_metric=metric), y, **params)
    (curve,) = curves.values()
    assert 1 < fitted.best_iteration_ == best(curve) + (best is not len)


def test_a_direction_that_cannot_be_told_is_asked_for():
    def squared(labels, margins):
        return margins - labels, np.ones_like(labels)

    unknown = tb.TallyRegressor(objective=squared, eval_metric=lambda *it: r2_score(*it))
    with pytest.raises(tb.ParameterError, match="higher_is_better"):
        stopped(unknown, NUMBER)
    stop = [xgb.callback.EarlyStopping(rounds=5, maximize=True)]
    assert stopped(unknown, NUMBER, callbacks=stop)[0].best_score > 0.7
    with pytest.raises(tb.ParameterError, match="maximize is True"):
        stopped(tb.TallyRegressor(), NUMBER, callbacks=stop)


def test_functions_keep_their_own_curves_and_may_come_first():
    metrics = [lambda y, p: np.abs(y - p).max(), "mae", lambda y, p: np.abs(y - p).min()]
    fitted, curves = stopped(tb.TallyRegressor(eval_metric=metrics), NUMBER)
    assert list(curves) == ["mae", "<lambda>", "<lambda>_2"]
    assert fitted.best_score == min(curves["<lambda>"]) > min(curves["<lambda>_2"])


def test_beside_a_loss_a_function_gets_margins():
    least = tb.TallyClassifier(
        objective=logistic, eval_metric=lambda _, p: ("least", p.min(), False)
    )
    fitted, curves = stopped(least, FLAG, early_stopping_rounds=0)
    assert curves["least"][-1] == pytest.approx(fitted.decision_function(X[REST]).min())


def test_cross_validation_reports_to_callbacks_and_scores_functions():
    seen = {}
    result = tb.cv({"rounds": 3}, X, FLAG, callbacks=[tb.record_evaluation(seen)])
    assert seen == {"cv": {"logloss": result.curve}}
    result = tb.cv({"rounds": 3, "metric": [mean_absolute_error, "mae"]}, X, NUMBER)
    assert result.scores["mean_absolute_error"] == pytest.approx(result.scores["mae"])
    assert result.mean[result.metric] == pytest.approx(result.curve[-1])


@pytest.mark.parametrize(("name", "advice"), [("evals", "pairs"), ("seed", "in params")])
def test_another_librarys_argument_gets_advice(name, advice):
    with pytest.raises(tb.ParameterError, match=advice):
        tb.train({}, tb.Dataset(X, FLAG), **{name: 0})


def test_a_models_parameters_can_be_given_back():
    model = tb.train({"rounds": 9, "holdout": 0.2, "metric": "l2", "max_leaves": 5}, X, NUMBER)
    assert tb.train(model.params, X, NUMBER).to_bytes() == model.to_bytes()
