"""Metrics have the values that scikit-learn, CatBoost and LightGBM give under the same names."""

import lightgbm as lgb
import numpy as np
import pytest
from sklearn import metrics

import tallyboost as tb

random = np.random.default_rng(0)
X = random.normal(size=(600, 3))
NOISY = X + random.normal(size=X.shape)
WEIGHT = random.random(600) + 0.1
LABELS = {
    "logistic": (NOISY[:, 0] > 0.5) * 1,
    "softmax": np.digitize(NOISY[:, 0], [-1, 0, 2]),
    "several": (NOISY > [0, 0.5, 1]) * 1,
    "gamma": np.exp(NOISY[:, 0]),
    "normal": NOISY[:, 0],
}


def fitted(task):
    objective = "logistic" if task == "several" else task
    params = {"objective": objective, "preset": "plain", "rounds": 20, "max_depth": 2}
    return tb.train(params, X, LABELS[task]), LABELS[task]


@pytest.mark.parametrize("task", ["logistic", "softmax", "several"])
def test_classes_score_as_in_scikit_learn(task):
    model, y = fitted(task)
    chances = model.predict(X)
    pair = y, chances.argmax(1) if task == "softmax" else chances > 0.5
    usual = "binary" if task == "logistic" else "macro"
    averages = {"": usual, "_macro": "macro", "@weighted": "weighted", "_micro": "micro"}
    expected = {
        name + suffix: getattr(metrics, f"{name}_score")(
            *pair, average=average, sample_weight=WEIGHT, zero_division=0
        )
        for name in ("f1", "precision", "recall")
        for suffix, average in averages.items()
    }
    area = metrics.roc_auc_score(y, chances, sample_weight=WEIGHT, multi_class="ovr")
    expected |= {"roc_auc_ovr": area, "gini": 2 * area - 1}
    if task != "several":
        expected["mcc"] = metrics.matthews_corrcoef(*pair, sample_weight=WEIGHT)
        expected["balanced_accuracy"] = metrics.balanced_accuracy_score(*pair, sample_weight=WEIGHT)
    assert model.evaluate(X, y, weight=WEIGHT, metrics=list(expected)) == pytest.approx(expected)


def test_rmsle_and_map_score_as_in_scikit_learn():
    model, y = fitted("gamma")
    expected = metrics.root_mean_squared_log_error(y, model.predict(X), sample_weight=WEIGHT)
    assert model.evaluate(X, y, weight=WEIGHT, metrics="rmsle")["rmsle"] == pytest.approx(expected)

    # The offsets leave no ties, which scikit-learn would count otherwise.
    y, queries = LABELS["logistic"], {"qid": np.arange(600) // 50, "offset": X[:, 2] / 9}
    model = tb.train({"preset": "plain", "rounds": 3}, X, y, **queries)
    pairs = zip(
        y.reshape(12, 50), model.predict(X, offset=X[:, 2] / 9).reshape(12, 50), strict=True
    )
    expected = np.mean([metrics.average_precision_score(*pair) for pair in pairs])
    assert model.evaluate(X, y, metrics="map", **queries)["map"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("logistic", "F1 TotalF1 Precision Recall MCC BalancedAccuracy HammingLoss CrossEntropy"),
        ("softmax", "TotalF1 MCC MultiClass HammingLoss"),
        ("several", "MultiLogloss MultiCrossEntropy HammingLoss"),
        ("gamma", "MSLE Quantile:alpha=0.3 Huber:delta=0.5"),
        ("normal", "RMSEWithUncertainty"),
    ],
)
def test_catboosts_names_have_its_values(task, names):
    eval_metric = pytest.importorskip("catboost.utils").eval_metric
    model, y = fitted(task)
    raw = model.predict(X, margin=task != "gamma")
    # With weights, CatBoost 1.2.10's log loss for several labels is no weighted mean.
    weight = None if task == "several" else WEIGHT
    expected = {name: eval_metric(y, raw, name, weight)[0] for name in names.split()}
    found = model.evaluate(X, y, weight=weight, metrics=names.split())
    assert found == pytest.approx(expected, 1e-5)


def test_map_has_lightgbms_cutoffs_and_values():
    y, queries, scores = LABELS["softmax"] // 2, [6] * 100, NOISY[:, 1].copy()
    params = {"objective": "lambdarank", "metric": "map", "eta": 1e-30, "verbose": -1}
    theirs = {}
    rows = lgb.Dataset(X, y, group=queries, init_score=scores)
    lgb.train(params, rows, 1, valid_sets=[rows], callbacks=[lgb.record_evaluation(theirs)])
    rows = tb.Dataset(X, y, group=queries, offset=scores)
    ours = tb.train(params | {"preset": "lightgbm"}, rows, 1, valid_sets=[rows])
    expected = {name: pytest.approx(curve) for name, curve in theirs["training"].items()}
    assert ours.evals_result["valid_0"] == expected


def test_early_stopping_takes_a_higher_f1_for_better():
    params = {"preset": "plain", "metric": "f1", "holdout": 0.3, "early_stopping_rounds": 10}
    model = tb.train(params, X, LABELS["logistic"])
    curve = model.evals_result["holdout"]["f1"]
    assert model.rounds == np.argmax(curve) + 1 > 1
