"""Files and folders as other tools write them, against those tools' own readers."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import tallyboost as tb

FEW = {"rounds": 3, "eta": 0.1, "threads": 1, "objective": "squared", "min_child_samples": 1}
LIMITED = FEW | {"memory_limit": "8GB"}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=90), "year": random.integers(2020, 2023, 90)})
    frame["town"] = random.choice(np.array(["a/b", "c d", "100%", "k=v", "é", None]), 90)
    return frame.assign(y=frame.a + frame.year % 2 + (frame.town == "c d"))


def assert_reads_as(path, expected):
    """Training in memory and from disk, and scoring, see the rows of `expected`."""
    model, names = tb.train(FEW, expected, "y"), [name for name in expected if name != "y"]
    scores = model.predict(expected)
    np.testing.assert_array_equal(np.sort(model.predict(path)), np.sort(scores))
    assert model.evaluate(path) == pytest.approx(model.evaluate(expected))
    assert tb.cv(FEW, path, "y", nfold=2).rounds == 3
    for params in FEW, LIMITED:
        found = tb.train(params, path, "y")
        assert sorted(found.feature_names) == sorted(names)
        assert found.categories == model.categories
        np.testing.assert_array_equal(found.predict(expected), scores)


WRITERS = {
    "pandas.feather": pd.DataFrame.to_feather,
    "zstd.feather": lambda rows, path: rows.to_feather(path, compression="zstd", chunksize=7),
    "polars.arrow": lambda rows, path: (
        pl.from_pandas(rows).cast({"town": pl.Categorical}).write_ipc(path)
    ),
    "polars.arrows": lambda rows, path: pl.from_pandas(rows).write_ipc_stream(path),
    "brotli.parquet": lambda rows, path: rows.to_parquet(path, compression="brotli"),
    "t.csv.zst": lambda rows, path: path.write_bytes(
        pa.compress(rows.to_csv(index=False).encode(), "zstd", asbytes=True)
    ),
    "utf16.txt": lambda rows, path: rows.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "pyarrow-hive": lambda rows, path: rows.to_parquet(path, partition_cols=["year", "town"]),
    "polars-hive": lambda rows, path: pl.from_pandas(rows).write_parquet(path, partition_by="town"),
    "csv-hive": lambda rows, path: pa.dataset.write_dataset(
        pa.Table.from_pandas(rows),
        path,
        format="csv",
        partitioning=["town", "year"],
        partitioning_flavor="hive",
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_is_the_same_in_every_form(rows, tmp_path, name):
    WRITERS[name](rows, tmp_path / name)
    assert_reads_as(tmp_path / name, rows)


@pytest.mark.parametrize("keys", [None, ["town", "year"]])
def test_a_delta_table_has_only_its_live_rows(rows, tmp_path, keys):
    deltalake = pytest.importorskip("deltalake")
    rows["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rows.index % 2, "D")
    keys = keys and [*keys, "day"]
    deltalake.write_deltalake(tmp_path, rows.assign(y=100.0), partition_by=keys)
    deltalake.write_deltalake(tmp_path, rows[:60], mode="overwrite")
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    for commit in (tmp_path / "_delta_log").glob("*0.json"):
        commit.unlink()
    deltalake.write_deltalake(
        tmp_path, rows[60:].assign(late=rows.y), mode="append", schema_mode="merge"
    )
    deltalake.DeltaTable(tmp_path).delete("a > 1")
    live = deltalake.DeltaTable(tmp_path).to_pyarrow_dataset().to_table().to_pandas()
    assert len(live) == (rows.a <= 1).sum()
    assert_reads_as(tmp_path, live)
    for partition in tmp_path.glob("town=*"):
        with pytest.raises(tb.DataError, match="part of the Delta Lake table"):
            tb.train(FEW, partition, "y")


def test_an_empty_key_is_not_a_missing_one(tmp_path):
    rows = pd.DataFrame({"town": ["", "a", None] * 5, "y": [1.0, 2, 5] * 5})
    rows.to_parquet(tmp_path, partition_cols=["town"])
    assert_reads_as(tmp_path, rows)


def stored(path, name):
    """A column as the trees see it."""
    model = tb.train(FEW, path, "y")
    return model.explain(path).data[:, model.feature_names.index(name)]


def test_int96_times_keep_their_year(tmp_path):
    days = [datetime.datetime(year, 12, 31) for year in (1500, 2020, 9999)]
    table = pa.table({"until": pa.array(days, pa.timestamp("us")), "y": [1.0, 2, 4]})
    for has_schema in False, True:
        path = tmp_path / f"{has_schema}.parquet"
        pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=has_schema)
        assert list(stored(path, "until")) == list(np.array(days, "M8[s]").astype(int))


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "M", "W", "W-WED", "2D", "min"])
def test_a_period_is_the_time_of_its_start(tmp_path, frequency):
    periods = pd.PeriodIndex(["1969-07-20", "2023-12-31 13:14"], freq=frequency)
    frame = pd.DataFrame({"when": periods, "y": [1.0, 2]})
    frame.to_parquet(tmp_path / "t.parquet")
    for data in tmp_path / "t.parquet", pa.Table.from_pandas(frame):
        assert list(stored(data, "when")) == [each.start_time.timestamp() for each in periods]


def test_a_categorical_of_any_type_is_read(tmp_path):
    for values in [True, False], [0.5, 1.5], [decimal.Decimal("1.5"), decimal.Decimal("2.5")]:
        frame = pd.DataFrame({"c": pd.Categorical(values * 5), "y": [0.0, 1] * 5})
        frame.assign(empty=pd.Categorical([None] * 10)).to_parquet(tmp_path / "t.parquet")
        first, second = stored(tmp_path / "t.parquet", "c")[:2]
        assert abs(first - second) == 1


def test_a_stored_index_is_a_feature_only_on_request(rows, tmp_path):
    indexed = rows.set_index(["year", "town"])
    indexed.to_parquet(tmp_path / "t.parquet")
    pa.feather.write_feather(indexed, tmp_path / "t.feather")
    for data in tmp_path / "t.parquet", tmp_path / "t.feather", pa.Table.from_pandas(indexed):
        with pytest.warns(tb.TallyWarning, match="is a row index"):
            assert tb.train(LIMITED, data, "y", weight="year").feature_names == ["a"]
        model = tb.train(FEW, data, "y", numeric_feature="year", categorical_feature="town")
        np.testing.assert_array_equal(model.predict(data), model.predict(rows))


def test_libsvm_is_never_shifted_or_stripped_of_its_weights(smooth, tmp_path):
    X, y = smooth
    X[5:, 3] = 0
    train, test = str(tmp_path / "train.svm"), str(tmp_path / "test.svm")
    dump_svmlight_file(X, y, train, zero_based=False)
    dump_svmlight_file(X[5:], y[5:], test, zero_based=False)
    model = tb.train(FEW, *load_svmlight_file(train))
    np.testing.assert_array_equal(model.predict(train), model.predict(X))
    np.testing.assert_array_equal(model.predict(test), model.predict(X[5:]))
    # Without its first feature too, neither base gives rows like those of training.
    doubtful = X[5:] * [0, 1, 1, 1]
    for base in (0, 1):
        dump_svmlight_file(doubtful, y[5:], test, zero_based=base == 0)
        with pytest.raises(tb.DataError, match=r"pass index_base$"):
            model.predict(test)
        np.testing.assert_array_equal(model.predict(test, index_base=base), model.predict(doubtful))

    weights = np.arange(len(y)) % 3
    lines = (tmp_path / "train.svm").read_text().splitlines()
    lines = [line.replace(" ", f":{w} ", 1) for line, w in zip(lines, weights, strict=True)]
    (tmp_path / "train.svm").write_text("\n".join(lines))
    expected = tb.train(FEW, X, y, weight=weights).predict(X)
    for params in FEW, LIMITED:
        np.testing.assert_allclose(tb.train(params, train).predict(train), expected)


@pytest.mark.parametrize("params", [FEW, LIMITED])
def test_every_use_of_libsvm_finds_the_base_that_predict_does(smooth, tmp_path, params):
    X, y = smooth
    # No index in the file tells its base, since the last feature is always 0.
    X[:, -1], path = 0, str(tmp_path / "t.svm")
    dump_svmlight_file(X, y, path, zero_based=False)
    model = tb.train(params, X, y, valid_sets=[(X, y), (path,)])
    expected = model.evaluate(X, y)
    assert model.evals_result["valid_1"]["rmse"] == pytest.approx(
        model.evals_result["valid_0"]["rmse"]
    )
    assert model.evaluate(path) == model.evaluate(path, "label") == pytest.approx(expected)
    longer = tb.train(params, path, "label", init_model=model).predict(X)
    np.testing.assert_allclose(longer, tb.train(params, X, y, init_model=model).predict(X))


def test_python_takes_the_options_for_reading(tmp_path):
    path = tmp_path / "t.txt"
    path.write_text(
        "x:day:town:y\n1,250:01/02/2024:NA:1\n?!:02/01/2024:b:2\n2,500:03/01/2024:b:4\n"
    )
    with pytest.raises(tb.DataError, match="pass delimiter or header_line"):
        tb.train(FEW, path, "y")
    reading = {"delimiter": ":", "decimal": "comma", "date_order": "dmy", "not_missing": "NA"}
    with pytest.raises(tb.DataError, match=r'missing="\?!".* categorical_feature="x"'):
        tb.train(FEW, path, "y", **reading)
    reading["missing"] = "?!"
    days = pd.to_datetime(["2024-02-01", "2024-01-02", "2024-01-03"])
    frame = pd.DataFrame({"x": [1.25, None, 2.5], "day": days, "town": ["NA", "b", "b"]})
    expected = tb.train(FEW, frame, [1.0, 2, 4]).explain(frame).data
    for params in FEW, LIMITED:
        model = tb.train(params, path, "y", valid_sets=[(path, "y")], **reading)
        np.testing.assert_array_equal(model.explain(path, **reading).data, expected)
    data = tb.Dataset(path, "y", **reading)
    np.testing.assert_array_equal(model.predict(data), model.predict(frame))
    assert model.evaluate(data)["rmse"] == pytest.approx(model.evals_result["valid_0"]["rmse"][-1])
    with pytest.raises(tb.ParameterError, match="decimal cannot be 'dot'"):
        model.predict(path, decimal="dot")


@pytest.mark.parametrize("code", [-999, -999.9])
def test_a_code_for_missing_takes_effect_in_every_container(smooth, code):
    X, y = smooth
    X[::5, 0], y[0] = np.nan, code
    expected = tb.train(FEW, X, y).predict(X)
    coded = np.nan_to_num(X, nan=code)
    for data in coded, coded.astype("f4"), pd.DataFrame(coded), scipy.sparse.csr_matrix(coded):
        model = tb.train(FEW, data, y, missing=code)
        np.testing.assert_array_equal(model.predict(X), expected)
        np.testing.assert_array_equal(model.predict(data, missing=code), expected)
    estimator = clone(tb.TallyRegressor(missing=code, **FEW)).fit(coded, y, eval_set=[(coded, y)])
    np.testing.assert_array_equal(estimator.predict(coded), expected)
    assert estimator.best_score == pytest.approx(np.sqrt(np.mean((expected - y) ** 2)))


def test_a_blank_line_of_one_column_gets_its_prediction(tmp_path):
    frame = pl.DataFrame({"x": [None, 1.5, None, None, 2.5, None]})
    model = tb.train(FEW, frame, [0.0, 1, 0, 0, 2, 0])
    frame.write_csv(tmp_path / "t.csv")
    with pytest.warns(tb.TallyWarning, match="4 row"):
        np.testing.assert_array_equal(model.predict(tmp_path / "t.csv"), model.predict(frame))


def test_a_folder_is_explained_as_its_rows_are(rows, tmp_path):
    rows = rows.sort_values("year", kind="stable").reset_index(drop=True)
    rows.to_parquet(tmp_path / "t", partition_cols=["year"], index=False)
    model = tb.train(FEW, rows, "y")
    found, expected = (model.explain(X, background=X) for X in (tmp_path / "t", rows))
    np.testing.assert_array_equal(found.values, expected.values)
    assert model.report(tmp_path / "t") == model.report(rows)
