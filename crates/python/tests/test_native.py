"""The other libraries' own ways to train and predict give what they give there."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

import tallyboost as tb

RANDOM = np.random.default_rng(0)
# Few values, so that every library has the same cuts.
X = RANDOM.integers(12, size=(800, 4)).astype(float)
Y = X[:, 0] / 4 + np.sin(X[:, 1]) + RANDOM.normal(size=800) / 3 + 2
FLAG = (Y > 3.4).astype(int)
XGBOOST = {"preset": "xgboost"}


def close(ours, theirs):
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def both(params, y, rounds=6, **more):
    ours = tb.train(params | XGBOOST, tb.Dataset(X, label=y), rounds, **more)
    return ours, xgb.train(params, xgb.DMatrix(X, label=y), rounds, **more)


def test_evals_fill_evals_result_with_functions_too():
    def worst(predictions, data):
        return "worst", float(np.abs(predictions - data.get_label()).max())

    found = []
    for library, rows, own in ((tb, tb.Dataset, XGBOOST), (xgb, xgb.DMatrix, {})):
        train, test, history = rows(X[:600], FLAG[:600]), rows(X[600:], FLAG[600:]), {}
        params = {"objective": "binary:logistic", "max_depth": 2, "base_score": 0.3} | own
        more = {"evals_result": history, "custom_metric": worst, "verbose_eval": False}
        library.train(params, train, 4, evals=[(train, "train"), (test, "test")], **more)
        found.append(pd.concat({name: pd.DataFrame(it) for name, it in history.items()}))
    pd.testing.assert_frame_equal(*found, atol=1e-5)


def test_a_loss_of_predictions_and_a_dataset():
    def loss(margins, data):
        return margins - data.get_label(), np.full(len(margins), 2.0)

    ours, theirs = both({"base_score": 0.5, "max_depth": 2}, Y, obj=loss)
    close(ours.predict(tb.Dataset(X)), theirs.predict(xgb.DMatrix(X)))


def test_ranges_of_rounds_and_slices():
    (ours, theirs), rows = both({"max_depth": 3}, Y), xgb.DMatrix(X)
    assert ours.num_boosted_rounds() == 6
    for span in ((0, 2), (2, 5), (0, 0)):
        close(ours.predict(X, iteration_range=span), theirs.predict(rows, iteration_range=span))
    close(ours[3].predict(X), theirs[3].predict(rows))
    close(ours.predict(X, iteration_range=(0, ours.best_iteration + 1)), ours.predict(X))
    with pytest.raises(tb.ParameterError, match="not among"):
        ours.predict(X, iteration_range=(0, 9))
    stages = list(ours.staged_predict(X))
    assert all(np.array_equal(it, ours.predict(X, rounds=i + 1)) for i, it in enumerate(stages))
    assert len(stages) == 6


def test_base_margin_takes_the_intercepts_place():
    (ours, theirs), margins = both({"max_depth": 2}, Y), X[:, 3] / 10
    expected = theirs.predict(xgb.DMatrix(X, base_margin=margins))
    close(ours.predict(tb.Dataset(X, base_margin=margins)), expected)


def test_a_schedule_of_rates_is_lightgbms_and_is_recorded():
    params = {"num_leaves": 4, "verbose": -1, "min_data_in_bin": 1}
    schedule = {"learning_rate": lambda i: 0.5 * 0.7**i}
    theirs = lgb.train(params, lgb.Dataset(X, Y), 5, callbacks=[lgb.reset_parameter(**schedule)])
    params = {"num_leaves": 4, "preset": "lightgbm"}
    for library in (tb, lgb):
        ours = tb.train(
            params, tb.Dataset(X, Y), 5, callbacks=[library.reset_parameter(**schedule)]
        )
        close(ours.predict(X), theirs.predict(X))
    assert (
        tb.train(
            params | {"rounds": 5, "learning_rates": ours.params["learning_rates"]}, X, Y
        ).to_bytes()
        == ours.to_bytes()
    )


def test_min_delta_stops_sooner():
    def rounds(delta):
        sets, stop = [tb.Dataset(X[600:], Y[600:])], tb.early_stopping(3, min_delta=delta)
        data = tb.Dataset(X[:600], Y[:600])
        return tb.train({"preset": "plain"}, data, 99, valid_sets=sets, callbacks=[stop]).rounds

    assert 1 < rounds(0.1) < rounds(0)


def test_the_table_of_nodes_gives_the_predictions():
    model = tb.train(
        {"preset": "plain", "max_depth": 2}, tb.Dataset(X, Y, feature_name=[*"abcd"]), 3
    )
    nodes = model.trees_to_dataframe().set_index(["tree_index", "node_index"])

    def leaf(tree, row, at=0):
        node = nodes.loc[tree, at]
        if pd.isna(node.left_child):
            return node.value
        is_left = row["abcd".index(node.split_feature)] <= node.threshold
        return leaf(tree, row, node.left_child if is_left else node.right_child)

    sums = [sum(leaf(tree, row) for tree in range(3)) for row in X[:20]]
    close(np.diff(sums), np.diff(model.predict(X[:20])))


def test_xgboost_reads_our_ubjson(tmp_path):
    model = both({"objective": "binary:logistic"}, FLAG)[0]
    with pytest.warns(tb.TallyWarning):
        model.save_model(tmp_path / "m.ubj")
    close(model.predict(X), xgb.Booster(model_file=tmp_path / "m.ubj").predict(xgb.DMatrix(X)))
    close(model.predict(X), tb.load(model_file=tmp_path / "m.ubj").predict(X))


def test_checkpoints_in_a_directory_are_all_kept(tmp_path):
    kept = [tb.checkpoint(directory=tmp_path, interval=2, as_pickle=it) for it in (False, True)]
    model = tb.train({"preset": "plain"}, tb.Dataset(X, Y), 5, callbacks=kept)
    assert len(list(tmp_path.iterdir())) == 4
    close(tb.load(tmp_path / "model_2.tally").predict(X), model.predict(X, rounds=2))
    close(pickle.loads((tmp_path / "model_4.pkl").read_bytes()).predict(X), model[:4].predict(X))


def test_a_feature_of_weight_zero_is_never_drawn():
    params = {"preset": "plain", "colsample_bynode": 0.5, "feature_weights": [0, 1, 1, 9]}
    splits = tb.train(params, X, RANDOM.normal(size=800)).feature_importance("split")
    assert splits[0] == 0 and splits[3] > splits[1] > 0


def test_squared_log_is_least_squares_on_logarithms():
    plain = {"preset": "plain", "rounds": 5}
    model = tb.train(plain | {"objective": "reg:squaredlogerror"}, X, Y)
    close(model.predict(X), np.expm1(tb.train(plain, X, np.log1p(Y)).predict(X)))


def test_catboosts_spellings_are_our_parameters():
    frame = pd.DataFrame(X.astype(int), columns=[*"abcd"])
    theirs = {"iterations": 4, "depth": 2, "l2_leaf_reg": 3, "border_count": 7, "thread_count": 1}
    theirs |= {"loss_function": "Huber:delta=2", "cat_features": ["b"], "learning_rate": 0.2}
    ours = {"rounds": 4, "max_depth": 2, "reg_lambda": 3, "max_bin": 9, "learning_rate": 0.2}
    ours |= {"objective": "huber", "huber_delta": 2, "categorical_feature": ["b"]}
    first, second = (tb.TallyRegressor(**it).fit(frame, Y).model_ for it in (theirs, ours))
    assert first.to_bytes() == second.to_bytes()


def test_only_close_names_are_offered():
    with pytest.raises(tb.ParameterError, match="did you mean max_depth"):
        tb.train({"max_dept": 3}, X, Y)
    with pytest.raises(tb.ParameterError) as caught:
        tb.train({"langevin": True}, X, Y)
    assert "did you mean" not in str(caught.value)


def test_the_preset_sklearn_has_its_trees_and_attributes():
    ours = tb.TallyRegressor(preset="sklearn", n_estimators=8, min_samples_split=150).fit(X, Y)
    theirs = GradientBoostingRegressor(n_estimators=8, min_samples_split=150).fit(X, Y)
    close(ours.predict(X), theirs.predict(X))
    close(ours.train_score_, theirs.train_score_)
    assert ours.apply(X).shape == theirs.apply(X).shape
    for y in (FLAG, np.digitize(Y, [2.5, 4])):
        ours = tb.TallyClassifier(preset="sklearn", n_estimators=8).fit(X, y)
        theirs = GradientBoostingClassifier(n_estimators=8).fit(X, y)
        np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=0.05)
        assert ours.apply(X).shape == theirs.apply(X).shape
