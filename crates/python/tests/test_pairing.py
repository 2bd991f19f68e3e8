"""Each row meets its own label, weight and prediction."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import tallyboost as tb

FEW = {"rounds": 3, "learning_rate": 0.1, "threads": 1}
ROWS = np.arange(60)
INDEXES = {
    "range": pd.RangeIndex(60),
    "text": pd.Index([f"r{i}" for i in ROWS]),
    "repeated": pd.Index(ROWS // 3),
    "levels": pd.MultiIndex.from_arrays([ROWS // 6, ROWS % 6], names=["shop", "day"]),
    "with a gap": pd.Index([np.nan, *ROWS[1:]]),
}


def table(index):
    return pd.DataFrame({"a": ROWS * 7 % 60 / 4, "y": ROWS * 7 % 60 / 2}, index=index)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_an_index_in_another_order_is_refused(index):
    data = table(index)
    X = data[["a"]].sort_values("a")
    for features, y, more in [
        (X, data.y, {}),
        (X, data[["y"]], {}),
        ({"a": X.a}, data.y, {}),
        ({"a": X.a, "b": data.a}, ROWS, {}),
        (X, ROWS, {"weight": data.y}),
        (X.to_numpy(), X.a, {"offset": data.y}),
    ]:
        with pytest.raises(tb.DataError, match=r"in another order.*to_numpy"):
            tb.train(FEW, tb.Dataset(features, y, **more))


def test_other_labels_are_paired_by_position():
    data = table(INDEXES["levels"])
    expected = tb.train(FEW, data, "y").to_bytes()
    assert tb.train(FEW, data[["a"]], data.y.swaplevel()).to_bytes() == expected
    data = table(INDEXES["range"])
    for index in (ROWS + 1, ROWS // 2, pd.Index(ROWS, dtype="Float64"), INDEXES["text"]):
        assert tb.train(FEW, data[["a"]], data.y.set_axis(index)).to_bytes() == expected


def test_large_integers_of_a_sparse_matrix_must_stay_apart():
    with pytest.raises(tb.DataError, match="f1 has 1152921504606846976 and 1152921504606846977"):
        tb.train(FEW, scipy.sparse.csr_matrix(np.c_[ROWS, 2**60 + ROWS % 2]), ROWS)
    apart = scipy.sparse.csr_matrix(np.c_[2**60 + ROWS * 0 + 1, 2**60 + ROWS % 2 * 1024])
    predictions = tb.train(FEW, apart, ROWS % 2).predict(apart)
    assert predictions[0] < predictions[1]


def test_a_matrix_past_the_limit_is_refused_before_its_features_are_named():
    with pytest.raises(tb.DataError, match="the limit is 4194305"):
        tb.train(FEW, scipy.sparse.csr_matrix((2, 2**30)), [0, 1])


def test_indexes_that_share_some_labels_must_agree_on_them():
    data = table(pd.date_range("2024-01-01", periods=60))
    X, y = data[["a"]], data.y
    for features, labels in [
        (X.sample(50, random_state=1), y.sample(50, random_state=2)),
        (X.drop(X.index[10]), y.drop(y.index[40])),
    ]:
        with pytest.raises(tb.DataError, match="in another order"):
            tb.train(FEW, features, labels)
    with pytest.raises(tb.DataError, match="weight has the index of target"):
        tb.train(FEW, X.reset_index(drop=True), y, weight=y[::-1])
    # Labels that lie a day ahead are meant so.
    assert (
        tb.train(FEW, X[:-1], y[1:]).to_bytes()
        == tb.train(FEW, X[:-1], y[1:].set_axis(X.index[:-1])).to_bytes()
    )


def test_features_that_were_numbered_afresh_can_still_be_split():
    data = table(INDEXES["range"]).sample(50, random_state=0)
    X, y = data[["a"]].reset_index(drop=True)[10:], data.y[10:]
    assert tb.train(FEW, X, y).to_bytes() == tb.train(FEW, data[10:], "y").to_bytes()


def test_a_lazy_table_is_refused():
    with pytest.raises(tb.DataError, match=r"LazyFrame; call collect\(\)"):
        tb.train(FEW, pl.LazyFrame({"a": ROWS}), ROWS)
