"""pandas, polars and Arrow input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tallyboost as tb

FEW = {"rounds": 8, "learning_rate": 0.1}


@pytest.fixture
def frame():
    random = np.random.default_rng(0)

    def some(values, dtype=None):
        series = pd.Series(values, dtype=dtype)
        return series.mask(random.random(len(series)) < 0.1)

    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=400), "D")
    frame = pd.DataFrame(
        {
            "größe": some(random.normal(size=400)),
            "count": some(random.integers(50, size=400), "Int64"),
            "flag": some(random.random(400) < 0.5, "boolean"),
            "town": some(random.choice(["東京", "Oslo", "a,b", "007"], 400), "str"),
            "size": some(pd.Categorical(random.choice(["S", "M"], 400), ["XL", "S", "M"])),
            "day": some(days),
            "moment": some(days.tz_localize("Asia/Tokyo")),
        }
    )
    parts = [frame["größe"] > 0, frame["count"] > 20, frame["flag"], frame["town"] == "Oslo"]
    parts += [frame["size"] == "S", frame["day"] > "2021-01-01"]
    frame["y"] = sum(part.fillna(False).astype(float) for part in parts) + random.random(400)
    return frame


def command_line_model(path, target):
    arguments = ["train", path, "--target", target, "-o", path.with_name("model")]
    arguments += ["--rounds", "8", "--learning-rate", "0.1"]
    subprocess.run(
        [sys.executable, "-m", "tallyboost", *arguments], check=True, capture_output=True
    )
    return path.with_name("model").read_bytes()


def test_every_library_gives_the_bytes_of_the_command(frame, tmp_path):
    frame.to_csv(tmp_path / "d.csv", index=False)
    pq.write_table(pa.table(frame), tmp_path / "d.parquet")
    expected = command_line_model(tmp_path / "d.csv", "y")
    assert command_line_model(tmp_path / "d.parquet", "y") == expected
    model = tb.train(FEW, frame.drop(columns="y"), frame["y"])
    assert model.to_bytes() == expected
    kinds = ["number", "number", "boolean", "category", "category", "time", "time"]
    assert model.feature_types == kinds

    arrow = pa.table(frame)
    for table in [
        frame.astype(object),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"town": pd.StringDtype("python")}),
        pl.from_arrow(arrow),
        pa.Table.from_batches(arrow.to_batches(max_chunksize=70)),
        tmp_path / "d.csv",
    ]:
        assert tb.train(FEW, table, "y").to_bytes() == expected
        assert np.array_equal(model.predict(table), model.predict(frame))
    polars = pl.from_arrow(arrow)
    assert tb.train(FEW, polars.drop("y"), polars["y"]).to_bytes() == expected


def test_a_classifier_gives_the_bytes_of_the_command(penguins, tmp_path):
    frame = pd.read_csv(penguins)
    (tmp_path / "d.csv").write_bytes(penguins.read_bytes())
    fitted = tb.TallyClassifier(**FEW).fit(frame.drop(columns="species"), frame["species"])
    assert fitted.model_.to_bytes() == command_line_model(tmp_path / "d.csv", "species")


def test_columns_go_by_name_and_categories_by_value(frame):
    model = tb.train(FEW | {"unknown_categories": "missing"}, frame, "y")
    other = frame[frame.columns[::-1]].assign(extra=1)
    other["size"] = other["size"].cat.reorder_categories(["M", "S", "XL"])
    assert np.array_equal(model.predict(other), model.predict(frame))
    assert [model.predict(other.iloc[i])[0] for i in range(9)] == list(model.predict(frame)[:9])
    with pytest.raises(tb.DataError, match='no column "town"'):
        model.predict(frame.drop(columns="town"))
    with pytest.raises(tb.DataError, match='2 columns are called "day"'):
        model.predict(frame.rename(columns={"moment": "day"}))
    with pytest.warns(tb.TallyWarning, match="Rome"):
        unknown = model.predict(frame.assign(town="Rome"))
    with pytest.warns(tb.TallyWarning, match="missing in all of 400 rows"):
        assert np.array_equal(unknown, model.predict(frame.assign(town=None)))


def test_names_that_are_numbers_and_models_without_names(smooth):
    X, y = smooth
    numbered, named = pd.DataFrame(X), pd.DataFrame(X, columns=list("abcd"))
    unnamed = tb.train(FEW, X, y)
    expected = unnamed.predict(X)
    assert np.array_equal(tb.train(FEW, numbered, y).predict(numbered[[3, 1, 0, 2]]), expected)
    assert np.array_equal(unnamed.predict(numbered[[3, 1, 0, 2]]), expected)
    assert np.array_equal(unnamed.predict(named), expected)
    assert np.array_equal(tb.train(FEW, named, y).predict(X), expected)
    with pytest.raises(tb.DataError, match="5 features, but the model has 4"):
        unnamed.predict(named.assign(e=1))
    with pytest.raises(tb.ParameterError, match="position and another's name"):
        tb.train(FEW, numbered[[3, 1, 0, 2]], y, categorical_feature=[0])


def test_a_feature_may_share_its_name_with_the_labels_or_weights(smooth):
    X, y = smooth
    frame = pd.DataFrame(np.abs(X), columns=["Target", "weight", "c", "d"])
    model = tb.train(FEW, frame, y, weight=frame["weight"], valid_sets=[(frame, y)])
    assert model.feature_names == list(frame)
    expected = tb.train(FEW, np.abs(X), y, weight=frame["weight"].to_numpy())
    assert np.array_equal(model.predict(frame), expected.predict(np.abs(X)))
