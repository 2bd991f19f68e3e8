"""The estimators among scikit-learn, Optuna, SHAP and Matplotlib."""

import inspect
import pickle
import re

import lightgbm
import matplotlib
import numpy as np
import optuna
import pandas as pd
import pytest
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tallyboost as tb
from tallyboost import TallyClassifier, TallyRanker, TallyRegressor
from tallyboost._run import Run

matplotlib.use("agg")


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
@parametrize_with_checks(
    [kind(n_estimators=30, learning_rate=0.1) for kind in (TallyRegressor, TallyClassifier)]
)
def test_the_estimator_checks(estimator, check):
    check(estimator)


def test_every_parameter_is_declared_and_unset(smooth):
    renamed = {"rounds": "n_estimators", "seed": "random_state"}
    declared = inspect.signature(TallyRegressor).parameters
    names = Run({"preset": "plain"}, tb.Dataset(*smooth)).params
    assert len(names) > 30
    assert all(declared[renamed.get(name, name)].default is None for name in names)


def test_a_pipeline_in_a_parallel_search_over_an_alias(smooth):
    pipeline = make_pipeline(StandardScaler(), TallyRegressor(n_estimators=30, eta=0.2))
    search = GridSearchCV(pipeline, {"tallyregressor__num_leaves": [2, 12]}, cv=3, n_jobs=2)
    best = search.fit(*smooth).best_estimator_[-1]
    assert search.best_score_ > 0.9
    assert (best.model_.params["max_leaves"], best.model_.params["learning_rate"]) == (12, 0.2)
    assert clone(best).get_params() == best.get_params()


def test_calibration(smooth):
    X, y = smooth
    calibrated = CalibratedClassifierCV(TallyClassifier(n_estimators=20), cv=3).fit(X, y > 0)
    assert calibrated.score(X, y > 0) > 0.95
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx((y > 0).mean(), abs=0.03)


def test_an_optuna_study_prunes(smooth):
    X, y = smooth
    data, valid = tb.Dataset(X[:400], y[:400]), tb.Dataset(X[400:], y[400:])

    def objective(trial):
        def prune(state):
            trial.report(state.evaluation_result_list[0].metric_value, state.iteration)
            if trial.should_prune():
                raise optuna.TrialPruned

        params = {"rounds": 20, "learning_rate": trial.suggest_float("rate", 1e-4, 0.5)}
        model = tb.train(params, data, valid_sets=[valid], callbacks=[prune])
        return model.evals_result["valid_0"]["rmse"][-1]

    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
    for rate in (0.3, 1e-3):
        study.enqueue_trial({"rate": rate})
    study.optimize(objective, n_trials=2)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 1],
        [3, 7, 9],
        [False, True],
        ["yes", "no"],
        ["10", "9", "NA"],
        [2.0, 5],
    ],
)
def test_labels_come_back_as_they_were_given(smooth, labels):
    X = smooth[0]
    y = np.array(labels)[np.digitize(X[:, 0], [0, 1][: len(labels) - 1])]
    weights = {labels[0]: 2}
    fitted = TallyClassifier(n_estimators=20, class_weight=weights).fit(X, y, eval_set=[(X, y)])
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.classes_.tolist() == sorted(labels) and fitted.score(X, y) > 0.98


@pytest.mark.parametrize("labels", [["a", "a "], ["yes", "Yes"], ["a", "-"], ["1", "1.0"]])
def test_labels_that_are_slips_are_refused(smooth, labels):
    with pytest.raises(tb.DataError):
        TallyClassifier(n_estimators=1).fit(smooth[0], np.resize([*labels, "2"], 600))


def test_a_missing_label_is_no_class(smooth):
    X = smooth[0][:4]
    for y in (["a", "b", None, "a"], pd.Series(["a", "b", None, "a"]), [0, 1, np.nan, 0]):
        with pytest.raises(tb.DataError):
            TallyClassifier().fit(X, y)
    with pytest.raises(tb.DataError):
        TallyClassifier().fit(X, np.ma.masked_equal([0, 1, 2, 0], 2))


def test_a_script_for_lightgbm(smooth):
    X, y = smooth
    params = {"n_estimators": 500, "num_leaves": 15, "max_depth": -1, "verbose": -1, "n_jobs": -1}
    params |= {"objective": "binary", "boosting_type": "gbdt", "min_data_in_leaf": None}
    fitted = []
    for estimator in (
        TallyClassifier(preset="lightgbm", **params),
        lightgbm.LGBMClassifier(**params),
    ):
        callbacks = [lightgbm.early_stopping(5), lightgbm.log_evaluation(10)]
        estimator.fit(X[:400], y[:400] > 0, eval_X=X[400:], eval_y=y[400:] > 0, callbacks=callbacks)
        curve = estimator.evals_result_["valid_0"]["binary_logloss"]
        assert np.argmin(curve) + 1 == estimator.best_iteration_ == len(curve) - 5
        assert estimator.predict(X, raw_score=True, num_iteration=3).shape == (600,)
        assert estimator.predict(X, pred_contrib=True).shape == (600, 5)
        fitted.append(estimator.best_score_["valid_0"]["binary_logloss"])
    assert fitted[0] == pytest.approx(fitted[1], rel=0.3)


def test_a_script_for_xgboost(smooth):
    X, y = smooth
    params = {"objective": "reg:squarederror", "gamma": 0.1, "tree_method": "hist", "max_depth": 3}
    params |= {"eval_metric": ["mae", "rmse"], "early_stopping_rounds": 5, "random_state": 1}
    params |= {"monotone_constraints": (1, 0, 0, 0), "interaction_constraints": "[[0], [1, 2, 3]]"}
    fitted = []
    for estimator in (TallyRegressor(preset="xgboost", **params), xgboost.XGBRegressor(**params)):
        estimator.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False)
        curve = estimator.evals_result()["validation_0"]["rmse"]
        assert np.argmin(curve) == estimator.best_iteration
        best = estimator.predict(X, iteration_range=(0, estimator.best_iteration + 1))
        assert np.array_equal(best, estimator.predict(X))
        assert estimator.feature_importances_.sum() == pytest.approx(1)
        fitted.append(estimator.best_score)
    assert fitted[0] == pytest.approx(fitted[1], rel=0.2)


def test_a_classifier_loads_a_model_of_xgboost(smooth, tmp_path):
    X, y = smooth[0], np.digitize(smooth[1], [-1, 1])
    theirs = xgboost.XGBClassifier(n_estimators=3).fit(X, y)
    theirs.save_model(tmp_path / "model.json")
    ours = TallyClassifier().load_model(tmp_path / "model.json")
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_a_custom_loss_for_several_classes(smooth):
    X, y = smooth[0], np.digitize(smooth[1], [-1, 1])

    def softmax(labels, margins):
        p = np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)
        return p - np.eye(3)[labels.astype(int)], p * (1 - p)

    assert TallyClassifier(n_estimators=20, objective=softmax).fit(X, y).score(X, y) > 0.95


def test_a_ranker_takes_sizes_or_ids(smooth):
    X, y = smooth[0], np.digitize(smooth[1], [-1, 0, 1])
    sizes, ids = [20] * 30, np.arange(600) // 20
    ranker = TallyRanker(n_estimators=10)
    ranker.fit(X, y, group=sizes, eval_set=[(X, y)], eval_qid=[ids], eval_at=[3, 10])
    assert ranker.score(X, y, qid=ids) == ranker.evals_result_["valid_0"]["ndcg@10"][-1] > 0.95
    assert np.array_equal(clone(ranker).fit(X, y, qid=ids).predict(X), ranker.predict(X))


def test_progress_and_plots(smooth, capsys):
    X = pd.DataFrame(smooth[0], columns=["$a^$", "b", "c", "d"])
    callbacks = [tb.progress_bar(), tb.log_evaluation(4)]
    fitted = TallyRegressor(n_estimators=8, learning_rate=0.1)
    fitted.fit(X, smooth[1], eval_set=[(X, smooth[1])], callbacks=callbacks)
    printed = capsys.readouterr()
    assert "8/8" in printed.err and re.findall(r"\[(\d)\]\tvalid_0's rmse", printed.out) == [
        "4",
        "8",
    ]
    bars, curves = tb.plot_importance(fitted), tb.plot_metric(fitted)
    tree = tb.plot_tree(fitted, max_depth=2)
    for axes in (bars, curves, tree):
        axes.figure.canvas.draw()
    assert bars.get_yticklabels()[-1].get_text() == "$a^$"
    assert list(curves.lines[0].get_ydata()) == fitted.evals_result_["valid_0"]["rmse"]
    assert (len(tree.lines), len(tree.texts)) == (6, 7 + 6)


def test_a_plotted_tree_shows_names_as_they_are():
    name, x = "leaf 0.1234567 [a]", np.arange(40) / 3
    model = tb.train({"preset": "plain", "rounds": 1}, {name: x}, x > 5)
    *_, root = tb.plot_tree(model, max_depth=1).texts
    assert " ".join(root.get_text().split()).startswith(f"{name} <= 5.16667 (")
    assert root.get_bbox_patch().get_facecolor() == (1, 1, 1, 1)


def test_the_plots_of_shap_take_an_explanation(penguins):
    import shap

    frame = pd.read_csv(penguins).dropna()
    X, y = frame.drop(columns="body_mass_g"), frame["body_mass_g"]
    fitted = TallyRegressor(n_estimators=10, learning_rate=0.1).fit(X, y)
    found = fitted.explain(X)
    assert np.allclose(found.values.sum(axis=1) + found.base_values, fitted.predict(X))
    shap.plots.bar(found, show=False)
    shap.plots.beeswarm(found, show=False)
    shap.plots.scatter(found[:, "species"], show=False)
    axes = shap.plots.waterfall(found[0], show=False)
    assert any("Adelie" in label.get_text() for label in axes.figure.axes[0].get_yticklabels())


def test_the_examples_in_the_manual(manual, penguins, tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples" / "penguins.csv").write_bytes(penguins.read_bytes())
    monkeypatch.chdir(tmp_path)
    pages = (manual.parents[1] / "README.md", *sorted(manual.parent.glob("*.md")))
    examples = re.findall(r"```python\n(.*?)```", "".join(map(type(manual).read_text, pages)), re.S)
    assert len(examples) > 4
    exec("\n".join(examples), {})


def test_the_default_preset_reports_its_choice_and_calibrates_intervals(smooth):
    X, y = smooth
    regressor = tb.TallyRegressor(calibrate=0.5, max_depth=2).fit(X[:400], y[:400])
    chosen = regressor.model_.chosen
    assert "rounds" in chosen and "max_leaves" not in chosen
    assert chosen.items() <= regressor.model_.params.items()
    lower, upper = regressor.predict_interval(X[400:], 0.8).T
    assert 0.68 < np.mean((lower <= y[400:]) & (y[400:] <= upper)) < 0.92
    with pytest.warns(tb.TallyWarning, match="not reproducible"):
        tb.TallyRegressor(time_limit=1e-6).fit(X, y)
