"""One row, in any form, gives what it gives among the rows of a table."""

import collections
import datetime
import decimal
import pickle
import tracemalloc
import warnings
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import tallyboost as tb

FEW = {"rounds": 12, "eta": 0.3, "threads": 1, "min_child_samples": 1}
ZONE = ZoneInfo("Europe/Oslo")


def make_frame(count=400):
    random = np.random.default_rng(0)
    hours = pd.to_timedelta(random.integers(24 * 300, size=count), "h")
    frame = pd.DataFrame(
        {
            "size": random.normal(size=count),
            "single": random.normal(size=count).astype(np.float32),
            "rooms": random.integers(6, size=count),
            "town": random.choice(["Oslo", "Bergen", "NA", "", "007"], count),
            "shop": pd.Categorical(random.choice([10, 20, 30], count)),
            "share": pd.Categorical(random.choice([0.1, 0.2, 0.7], count)),
            "sold": random.random(count) < 0.5,
            "day": pd.Timestamp("2024-01-01") + hours,
            "moment": (pd.Timestamp("2024-01-01", tz="UTC") + hours[::-1]).tz_convert(ZONE),
            "wait": pd.to_timedelta(random.integers(9000, size=count), "s"),
            "id": 2**60 + random.integers(4, size=count),
            "floors": pd.array(random.integers(3, size=count), "Int64"),
        }
    )
    y = sum(np.sin(frame[name].rank(method="dense").to_numpy(float) / 2) for name in frame)
    for start, name in enumerate(("size", "town", "shop", "day", "moment", "wait", "floors")):
        frame.loc[start::11, name] = None
    return frame, y


X, Y = make_frame()
RECORD = X.iloc[[8]].to_dict("records")[0]


@pytest.fixture(scope="module")
def model():
    found = tb.train(FEW | {"rounds": 40, "calibrate": 0.2}, X, Y)
    assert found.feature_importance("split").all()
    return found


@pytest.fixture
def no_table(monkeypatch):
    """Fails if a table is made."""
    return lambda: monkeypatch.setattr("tallyboost._model.Frame", None)


FORMS = {
    "record": lambda row: row.to_dict("records")[0],
    "NumPy scalars": lambda row: {name: row[name].array[0] for name in row},
    "reversed": lambda row: dict(reversed(row.to_dict("records")[0].items())),
    "extra keys": lambda row: {"tags": [1, {}], 7: object(), **row.to_dict("records")[0]},
    "list": lambda row: row.to_dict("records"),
    "pandas": lambda row: row,
    "pandas objects": lambda row: row.astype(object),
    "pandas on Arrow": lambda row: row.convert_dtypes(dtype_backend="pyarrow"),
    "pandas with nulls": lambda row: row.convert_dtypes(),
    "series": lambda row: row.astype(object).iloc[0],
    "polars": lambda row: pl.from_arrow(pa.Table.from_pandas(row)),
    "Arrow": lambda row: pa.Table.from_pandas(row),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_row_needs_no_table_to_give_the_same(model, no_table, form):
    options = [{}, {"margin": True, "rounds": 3}, {"leaves": True}]
    expected = [model.predict(X, **each) for each in options]
    ends = model.predict_interval(X)
    no_table()
    for i in range(14):
        row = FORMS[form](X.iloc[[i]])
        for each, values in zip(options, expected, strict=True):
            np.testing.assert_array_equal(model.predict(row, **each), values[[i]], strict=True)
        np.testing.assert_array_equal(model.predict_interval(row), ends[[i]], strict=True)


def outcome(model, rows):
    """The first prediction and the number of warnings, or the error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return model.predict(rows)[0], len(caught)
        except (tb.DataError, TypeError) as error:
            return type(error), str(error)


VALUES = [
    *(None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT"), np.float32("nan"), np.inf),
    *("Oslo", " Oslo ", "oslo", "Rome", "NA", "", "7", "20", "0.1", "1,5", "1,234", "yes", "?"),
    *("2024-03-01", "2024-03-01T10:00+01:00", "01/02/2024", "13/02/2024", b"Oslo", np.str_("Oslo")),
    *(True, np.False_, 0, 1, 7, 20, 21, 2**60 + 1, 2**63 + 1, np.int8(20), np.uint64(30)),
    *(0.1, 20.0, 2.0**60, np.float32(0.1), np.float16(0.5), decimal.Decimal("0.7")),
    datetime.date(2024, 5, 17),
    datetime.datetime(2024, 5, 17, 12, 30),
    datetime.datetime(1, 1, 2),
    datetime.datetime(2024, 10, 27, 2, 30, tzinfo=ZONE, fold=1),
    pd.Timestamp("2024-05-17 12:30:00.000000999"),
    pd.Timestamp("2024-05-17", tz="Asia/Tokyo"),
    *(np.datetime64("2024-05-17T12"), pd.Period("2024-05"), datetime.time(12, 30)),
    *(datetime.timedelta(hours=1), pd.Timedelta(-1, "h"), np.timedelta64(90, "m")),
]


@pytest.mark.parametrize("name", list(X))
def test_any_value_means_what_it_does_in_a_data_frame(model, name):
    found = set()
    for value in VALUES:
        record = RECORD | {name: value}
        frame = pd.DataFrame([record, record])
        expected = outcome(model, frame)
        for rows in record, [record, record], collections.OrderedDict(record), frame.iloc[:1]:
            given = outcome(model, rows)
            # Some errors count the rows.
            assert given == expected or "differ from" in str(given[1]), (value, type(rows))
            assert given[0] == expected[0]
        found.add(expected[0])
    assert tb.DataError in found and len(found) > 2


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "Sparse[float32]"])
def test_a_32_bit_float_stands_for_the_category_that_rounds_to_it(model, dtype):
    row = X.iloc[[8]].astype({"share": float})
    assert model.predict(row.astype({"share": dtype})) == model.predict(row)


def test_records_serve_wherever_rows_are_scored(model):
    frame = X.iloc[:30]
    records = frame.to_dict("records")
    records[3] = {"note": {"a": 1}, **dict(reversed(records[3].items()))}
    assert np.array_equal(model.predict(records), model.predict(frame))
    assert model.evaluate(records, Y[:30]) == model.evaluate(frame, Y[:30])
    assert model.report(records) == model.report(frame)
    ours, theirs = model.explain(RECORD), model.explain(X.iloc[[8]])
    assert np.array_equal(ours.values, theirs.values)
    assert list(ours.display_data[0, 3:5]) == [RECORD["town"], RECORD["shop"]]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(RECORD), model.predict(RECORD))


@pytest.mark.parametrize("kind", [tb.TallyRegressor, tb.TallyClassifier])
def test_estimators_take_records(kind, no_table):
    y = np.digitize(Y, [-1, 1])
    fitted = kind(n_estimators=5, learning_rate=0.3, max_depth=3, drop=["rooms"]).fit(X, y)
    records = X.to_dict("records")
    methods = [getattr(fitted, name, None) for name in ("predict_proba", "decision_function")]
    methods = [fitted.predict, fitted.apply, *filter(None, methods)]
    expected = [method(X) for method in methods]
    assert fitted.score(records, y) == fitted.score(X, y)
    assert np.array_equal(fitted.explain(records[:2]).values, fitted.explain(X[:2]).values)
    no_table()
    for method, values in zip(methods, expected, strict=True):
        np.testing.assert_array_equal(method(RECORD), values[[8]], strict=True)


def without(key):
    return {name: value for name, value in RECORD.items() if name != key}


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (without("size"), tb.DataError, 'no column "size"'),
        (collections.defaultdict(float, without("size")), tb.DataError, 'no column "size"'),
        ([RECORD, without("size")], tb.DataError, "row 2: there is no key 'size'"),
        ([without("size"), RECORD], tb.DataError, "row 1: there is no key 'size'"),
        ([RECORD, [1.0] * 12], tb.DataError, "row 2: expected a dict"),
        (RECORD | {"size": "big"}, tb.DataError, 'column "size": "big" is not a number'),
        (RECORD | {"size": [1.0]}, TypeError, "'size' holds values of the types list"),
        (RECORD | {"size": np.ones(1)}, TypeError, "'size' holds values of the types ndarray"),
        (without("size") | {"SIZE": 1j}, TypeError, "'SIZE' holds values of the types complex"),
        (RECORD | {"rooms": 2**64}, tb.DataError, "past 64 bits"),
        ([RECORD, RECORD | {"town": 7}], TypeError, "types int, str"),
        (pd.concat([X[:1], X[:1][["size"]]], axis=1), tb.DataError, '2 columns are called "size"'),
    ],
)
def test_a_faulty_record_is_refused(model, rows, error, message):
    with pytest.raises(error, match=message):
        model.predict(rows)


def test_keys_match_as_names_of_columns_do(model):
    loud = {name.upper(): value for name, value in RECORD.items()}
    assert model.predict(loud) == model.predict(RECORD)


def test_an_unknown_category_warns_at_the_callers_line(model, no_table):
    no_table()
    with pytest.warns(tb.TallyWarning, match='"town" has 1 value.* such as "Rome"') as caught:
        model.predict(RECORD | {"town": "Rome"})
    assert [each.filename for each in caught] == [__file__]


def test_the_order_of_keys_never_stands_for_positions(smooth):
    X, y = smooth
    model, row = tb.train(FEW, X, y), X[0].tolist()
    for keys in ["f0", "f1", "f2", "f3"], range(4):
        assert model.predict(dict(reversed(list(zip(keys, row, strict=True))))) == model.predict(
            row
        )
    with pytest.raises(tb.DataError, match='no column "f0"'):
        model.predict(dict(zip("abcd", row, strict=True)))
    assert model.predict(pd.DataFrame([row], columns=list("abcd"))) == model.predict(row)


def test_a_record_brings_its_offset_and_exposure(smooth, no_table):
    frame = pd.DataFrame(np.abs(smooth[0]), columns=["x", "z", "shift", "years"])
    frame["years"] += 1
    counts = np.round(np.abs(smooth[1]))
    model = tb.train(FEW, frame, counts, offset="shift", exposure="years")
    record = frame.to_dict("records")[0]
    for fault in {"years": -1}, {"years": None}, {"shift": np.inf}:
        with pytest.raises(tb.DataError, match="but the row needs"):
            model.predict(record | fault)
    with pytest.raises(tb.DataError, match="adds as an offset"):
        model.predict({"x": 1, "z": 1})
    with pytest.raises(tb.DataError, match="adds as an offset"):
        model.predict(scipy.sparse.csr_matrix([[1.0, 1.0]]))
    expected, rate = model.predict(frame)[0], model.predict(frame, no_offset=True)[0]
    no_table()
    assert model.predict(record) == expected == model.predict(frame[:1])
    assert model.predict({"x": record["x"], "z": record["z"]}, no_offset=True) == rate


def test_rows_of_a_matrix_need_no_table(smooth, no_table):
    X = np.round(smooth[0] * 2) * 10
    plain = tb.train(FEW, X, smooth[1])
    coded = tb.train(FEW, X, smooth[1], categorical_feature=[0])
    unknown = X[:2] + 1
    with pytest.warns(tb.TallyWarning, match="has 2 value"):
        for_unknown = coded.predict(unknown)
    with pytest.raises(tb.DataError, match="only a dense matrix"):
        coded.predict(scipy.sparse.csr_matrix(X[:1]))
    by_plain, by_coded = plain.predict(X), coded.predict(X)
    no_table()
    for rows in X[:3], X[:3].astype(np.int16), np.asfortranarray(X)[:3]:
        assert np.array_equal(coded.predict(rows), by_coded[:3])
    assert coded.predict(X[0].tolist()) == coded.predict(X[:1].tolist()) == by_coded[0]
    with pytest.warns(tb.TallyWarning, match="has 1 value"):
        assert coded.predict(unknown[0]) == for_unknown[0]
    for dtype in np.float32, np.float64, np.int64:
        assert plain.predict(scipy.sparse.csr_array(X[:1].astype(dtype))) == by_plain[0]


def peak_bytes(call):
    """The most memory that Python holds for a call after the first."""
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("rows", [1, 2])
def test_a_sparse_row_makes_nothing_as_wide_as_the_model(rows):
    width = 1 << 15
    X = scipy.sparse.csr_matrix((np.arange(50.0) % 2, (range(50), [width - 1] * 50)))
    fitted = tb.TallyClassifier(preset="plain", n_estimators=1).fit(X, np.arange(50) % 2)
    few, offset = X[:rows], np.zeros(rows)
    assert peak_bytes(lambda: fitted.predict_proba(few)) < width
    assert peak_bytes(lambda: fitted.predict_proba(few, offset=offset)) < width


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("dtype", [object, "str", "string[python]", "enum"])
def test_a_row_leaves_the_other_values_of_a_categorical_type_alone(dtype, rows):
    labels = [f"shop {i}" for i in range(20_000)]
    values = [labels[-1], None, labels[5]]
    model = tb.train(FEW, {"shop": values * 9 + labels * 2}, [3.5, 6, 9] * 9 + [0, 0] * len(labels))
    if dtype == "enum":
        frame = pl.DataFrame({"shop": pl.Series(values, dtype=pl.Enum(labels))})[:rows]
    else:
        frame = pd.DataFrame({"shop": pd.Categorical(values, pd.Index(labels, dtype))})[:rows]
    expected = model.predict({"shop": values})
    assert len(set(expected)) > 1 and np.array_equal(model.predict(frame), expected[:rows])
    assert peak_bytes(lambda: model.predict(frame)) < len(labels)
    assert peak_bytes(lambda: model.explain(frame)) < 2 * len(labels)
