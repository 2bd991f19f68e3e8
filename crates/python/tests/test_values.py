"""A model that is trained by one route scores the same values by every other."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallyboost as tb

EXACT = {"preset": "plain", "objective": "squared", "rounds": 1, "learning_rate": 1}
EXACT |= {"reg_lambda": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.*is read as categories")


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(["NA", "EU", None, "null"]),
        pd.Series(["Yes", "No", "NA", None]),
        pd.Series([" a", "b ", "c", "d"]),
        pd.Series(["00501", "02134", None, "90210"]),
        pd.Series(["$1,274.65", "($3.00)", "$0.50", None]),
        pd.Series(["15%", "2.5%", "100%", None]),
        pd.Series(["Jan-2020", "Feb-2020", "Jan-2021", None]),
        pd.Series([2**60, 2**60 + 1, 2**60 + 2, None], dtype="Int64"),
        pd.Series([0.1, 1.0, 1.5, None], dtype="category"),
        pd.Series(pd.date_range("2020", periods=4)).astype("category"),
        pd.Series(pd.date_range("2020", periods=4, freq="h", tz="Europe/Oslo")),
    ],
    ids=lambda values: str(values[0]),
)
def test_every_route_agrees_with_every_other(values, tmp_path):
    frame = pd.DataFrame({"x": values, "y": [0.0, 1.0, 3.0, 7.0]}).iloc[np.arange(40) % 4]
    frame = frame.reset_index(drop=True)
    frame.to_csv(tmp_path / "d.csv", index=False)
    frame.to_parquet(tmp_path / "d.parquet")
    routes = [frame, pl.from_pandas(frame), tmp_path / "d.csv", tmp_path / "d.parquet"]
    for training in routes:
        model = tb.train(EXACT, training, "y")
        for scoring in routes:
            np.testing.assert_allclose(model.predict(scoring), frame["y"], atol=1e-9)


def test_empty_text_is_a_value_beside_nulls(tmp_path):
    frame = pl.DataFrame({"x": ["", None, "a"] * 10, "y": [0.0, 1.0, 3.0] * 10})
    frame.write_csv(tmp_path / "d.csv")
    model = tb.train(EXACT, frame, "y")
    for scoring in (frame, frame.to_pandas(), tmp_path / "d.csv"):
        np.testing.assert_allclose(model.predict(scoring), frame["y"], atol=1e-9)


def test_codes_match_after_pandas_has_stripped_their_zeros(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("zip,y\n" + "00501,0\n02134,1\n90210,3\n" * 10)
    stripped = pd.read_csv(path)
    for model in (
        tb.train(EXACT, path, "y"),
        tb.train(EXACT, stripped, "y", categorical_feature=["zip"]),
    ):
        for scoring in (path, stripped):
            np.testing.assert_allclose(model.predict(scoring), stripped["y"], atol=1e-9)
