"""One tree for all classes, and several labels for one row."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from sklearn.model_selection import cross_val_predict, cross_val_score

import tallyboost as tb

QUICK = {"n_estimators": 30, "learning_rate": 0.3, "max_depth": 3}


@pytest.fixture(scope="module")
def sectors():
    X = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    return X, ((np.arctan2(X[:, 0], X[:, 1]) + np.pi) * 1.27).astype(int)


def test_the_search_shares_trees_among_many_classes(sectors):
    X, y = sectors
    model = tb.TallyClassifier().fit(X, y).model_
    assert model.chosen["multi_strategy"] == "multi_output_tree"
    assert model.predict(X[:1], leaves=True).shape == (1, model.rounds)
    assert model.evaluate(X, y, metrics="accuracy")["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("classes", "params"),
    [(7, {"max_bin": 8}), (8, {"n_estimators": 5}), (8, {"max_depth": 2, "max_bin": 8})],
)
def test_few_classes_and_given_sizes_keep_a_tree_per_class(sectors, classes, params):
    X, y = sectors
    model = tb.TallyClassifier(**params).fit(X[:100], y[:100] % classes).model_
    assert model.params["multi_strategy"] == "one_output_per_tree"


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
def test_explanations_rows_and_exports_agree_with_the_margins(sectors, tmp_path):
    X, y = sectors
    fitted = tb.TallyClassifier(**QUICK, preset="plain", multi_strategy="multi_output_tree")
    model = fitted.fit(X, y).model_
    margins = model.predict(X, margin=True)
    shares = model.predict(X, contributions=True).reshape(*margins.shape, -1)
    assert shares.sum(axis=2) == pytest.approx(margins, abs=1e-9)
    assert (model.predict(X[:1], margin=True) == margins[:1]).all()
    assert fitted.feature_importances_[2] < 0.05

    model.save(tmp_path / "x.json", format="xgboost")
    model.save(tmp_path / "l.txt", format="lightgbm")
    expected = pytest.approx(model.predict(X), abs=1e-5)
    assert xgboost.Booster(model_file=tmp_path / "x.json").inplace_predict(X) == expected
    assert lightgbm.Booster(model_file=tmp_path / "l.txt").predict(X) == expected


@pytest.mark.parametrize(
    "form", [np.asarray, lambda y: y * 1.0, np.ndarray.tolist, pd.DataFrame, scipy.sparse.csr_array]
)
def test_a_classifier_takes_several_labels_in_any_form(sectors, form):
    X, _ = sectors
    y = X > [0, 0.5, -1]
    fitted = tb.TallyClassifier(**QUICK).fit(X, form(y))
    expected = tb.TallyRegressor(**QUICK, objective="logistic").fit(X, y * 1).predict(X)
    assert (fitted.predict_proba(X) == expected).all()
    assert (fitted.predict(X) == y).mean() > 0.99


@pytest.mark.parametrize("labels", [2, 3])
def test_scikit_learn_scores_several_labels(sectors, labels):
    X, _ = sectors
    y, estimator = (X[:, :labels] > 0) * 1, tb.TallyClassifier(**QUICK)
    for scoring in "roc_auc", "f1_macro", "average_precision":
        assert cross_val_score(estimator, X, y, scoring=scoring, cv=2).min() > 0.95
    assert cross_val_predict(estimator, X, y, cv=2, method="predict_proba").shape == y.shape


def test_several_labels_are_0_or_1(sectors):
    X, y = sectors
    for bad in np.c_[y % 2, y], np.full((300, 2), "a"), np.full((300, 2), np.nan):
        with pytest.raises(tb.DataError, match=r"y, row \d+, column \d: .* 0 or 1"):
            tb.TallyClassifier(**QUICK).fit(X, bad)
    with pytest.raises(tb.ParameterError, match="logistic or a function"):
        tb.TallyClassifier(objective="softmax").fit(X, X > 0)


@pytest.mark.parametrize("kind", [tb.TallyClassifier, tb.TallyRegressor])
def test_targets_in_another_order_are_refused(kind):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = pd.DataFrame({"p": X[:, 0] > 0, "q": X[:, 1] > 0}).astype(int)
    estimator, other = kind(preset="plain", n_estimators=2).fit(X, y), y[["q", "p"]]
    for call in (
        lambda: estimator.score(X, other),
        lambda: estimator.model_.evaluate(X, other),
        lambda: estimator.fit(X, y, eval_set=[(X, other)]),
    ):
        with pytest.raises(tb.DataError, match="another order"):
            call()
