"""Errors have the class of their cause, and name options as the function at hand takes them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tallyboost as tb

FEW = {"preset": "plain", "rounds": 2, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore:no tree has a split")


def message_of(kind, call, *args, **kwargs):
    with pytest.raises(kind) as caught:
        call(*args, **kwargs)
    return str(caught.value)


def fit(X, y, **params):
    return tb.TallyRegressor(preset="plain", n_estimators=2, **params).fit(X, y)


@pytest.mark.parametrize(
    ("params", "in_train", "in_fit"),
    [
        ({"early_stopping_rounds": 3}, 'valid_sets or params["holdout"]', "eval_set or holdout"),
        ({"holdout": 20}, 'params["holdout"] must', "holdout must"),
        ({"n_jobs": 9999}, 'params["threads"] must', "n_jobs must"),
    ],
)
def test_an_option_has_the_name_that_the_caller_can_pass(smooth, params, in_train, in_fit):
    assert in_train in message_of(
        tb.ParameterError, tb.train, {"preset": "plain"} | params, *smooth
    )
    assert in_fit in message_of(tb.ParameterError, fit, *smooth, **params)


@pytest.mark.parametrize("count", [-1, 2.5, "3", 10**30])
def test_a_bad_number_of_folds_is_a_parameter_error(smooth, count):
    assert "nfold must" in message_of(tb.ParameterError, tb.cv, FEW, *smooth, nfold=count)


def test_other_functions_have_their_own_names_too(smooth):
    assert "nfold must" in message_of(tb.ParameterError, tb.cv, FEW, *smooth, nfold=1)
    X, y = smooth
    model = tb.train(FEW, X, y, offset=y)
    assert "no_offset=True" in message_of(tb.DataError, model.predict, X)
    assert "with calibrate=0.2" in message_of(tb.ParameterError, fit(X, y).predict_interval, X)


@pytest.mark.parametrize("name", ["--target", "{x}", 'a " --folds 3'])
def test_a_users_own_text_is_not_respelled_and_advice_can_be_pasted(name):
    frame, y = pd.DataFrame({name: [*map(str, range(39)), "12 --valid"]}), np.arange(40.0)
    model = fit(pd.DataFrame({name: y}), y)
    message = message_of(tb.DataError, model.predict, frame)
    assert f'column "{name}"' in message
    assert 'missing="12 --valid"' in message
    advice = message.split("train with ")[1].split(" if the values")[0]
    assert fit(frame, y, **eval(f"dict({advice})")).model_.feature_types == ["category"]


def test_an_estimator_takes_the_keywords_that_its_warnings_advise(smooth):
    X, y = smooth
    frame = pd.DataFrame({"x": X[:, 0], "code": [str(i % 7) for i in range(len(y))]})
    with pytest.warns(tb.TallyWarning, match="pass numeric_feature if"):
        fit(frame, y)
    assert fit(frame, y, numeric_feature="code").model_.feature_types == ["number", "number"]
    without = tb.TallyRegressor(preset="plain", n_estimators=2, drop="code")
    without.fit(frame, y, eval_set=[(frame, y)])
    np.testing.assert_array_equal(without.predict(frame), fit(frame[["x"]], y).predict(frame))
    assert without.feature_importances_.tolist() == [1, 0]


def test_only_a_guess_at_the_objective_is_a_warning(smooth):
    X, few = smooth[0], np.arange(600) % 3
    with pytest.warns(tb.TallyWarning, match=r'is softmax.* params\["objective"\]="squared"'):
        tb.train(FEW, X, few)
    assert tb.train(FEW, X, np.array(["whole", "half", "none"])[few]).objective == "softmax"


def test_the_class_of_an_error_tells_its_cause(smooth, penguins):
    X, y = smooth
    model = tb.train(FEW, X, y)
    message_of(tb.ParameterError, model.predict, X, rounds=3)
    message_of(tb.ParameterError, model.predict, penguins, delimiter='"')
    message_of(tb.DataError, model.report, X[:0])
    wide = tb.train(FEW, np.eye(2, 2000), [0.5, 1.5])
    message_of(MemoryError, wide.explain, np.zeros((1000, 2000)), interactions=True)


def test_a_damaged_parquet_file_is_an_error_and_prints_nothing(tmp_path, capfd):
    path, table = tmp_path / "t.parquet", pa.table({"x": [1.0, 2.0, 1.0]})
    model = tb.train(FEW, table, [0.5, 1.5, 2.5])
    pq.write_table(table, path, store_schema=False)
    whole, messages = path.read_bytes(), []
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            model.predict(path)
        except tb.DataError as error:
            messages.append(str(error))
    assert any(message.endswith("as Parquet: the file is damaged") for message in messages)
    assert capfd.readouterr().err == ""
