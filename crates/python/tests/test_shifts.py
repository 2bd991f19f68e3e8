"""Calendars, fallbacks and what other formats can hold of them."""

import datetime
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tallyboost as tb

FEW = {"rounds": 5, "learning_rate": 0.3, "max_depth": 3}
NEW_YORK = "America/New_York"


class LikePytz(datetime.tzinfo):
    """pytz gives each time a zone of one offset, which knows the name."""

    zone = NEW_YORK

    def __init__(self, offset):
        self.offset = offset

    def utcoffset(self, _):
        return self.offset


def in_zone(sales, zone):
    return sales.assign(when=sales.when.dt.tz_convert(zone))


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        (ZoneInfo(NEW_YORK), NEW_YORK),
        (dateutil.tz.gettz(NEW_YORK), NEW_YORK),
        (datetime.timezone(datetime.timedelta(hours=-9.5)), "-09:30"),
        (dateutil.tz.tzoffset(None, 19_800), "+05:30"),
    ],
)
def test_the_calendar_is_in_the_zone_of_the_column(sales, tmp_path, zone, name):
    in_zone(sales, name).to_parquet(tmp_path / "rows.parquet", index=False)
    expected = tb.train(FEW, tmp_path / "rows.parquet", "y").to_bytes()
    assert expected != tb.train(FEW, in_zone(sales, "UTC"), "y").to_bytes()
    rows = in_zone(sales, zone)
    for each in rows, rows.astype({"when": object}):
        assert tb.train(FEW, each, "y").to_bytes() == expected


def test_other_libraries_keep_the_zone_too(sales):
    times = [it.to_pydatetime() for it in sales.when]
    times = np.array([it.replace(tzinfo=LikePytz(it.utcoffset())) for it in times])
    expected = tb.train(FEW, sales, "y").to_bytes()
    for rows in pl.from_pandas(sales), pa.table(sales), {**sales, "when": times}:
        assert tb.train(FEW, rows, "y").to_bytes() == expected


def test_lists_are_python_lists(sales):
    own = [{"column": "shop", "parameters": {"max_depth": 1, "ignored_features": ["shop", "x"]}}]
    fitted = tb.TallyRegressor(**FEW, ignored_features=[3], fallbacks=own, calendar=False)
    model = fitted.fit(sales.drop(columns="y"), sales.y).model_
    assert (model.params["ignored_features"], model.fallbacks) == (["who"], ["shop"])
    assert "fallbacks for shop" in repr(model)
    with pytest.warns(tb.TallyWarning):
        at = [model.predict(sales.assign(shop="new", x=x)) for x in (-2, 2)]
    assert np.array_equal(*at)


@pytest.mark.parametrize(
    "params",
    [
        {"rounds": 10},
        FEW | {"preset": "plain", "holdout": 0.2},
        FEW | {"fold_by": "who", "fallbacks": ["when"], "colsample_bynode": 0.5},
    ],
)
@pytest.mark.filterwarnings("ignore:.*looks like an ID")
def test_the_parameters_of_a_model_make_it_again(sales, params):
    rows = sales.assign(number=range(len(sales)))
    model = tb.train(params, rows, "y")
    assert tb.train(model.params, rows, "y").to_bytes() == model.to_bytes()


def test_a_record_keeps_a_column_of_groups_that_its_model_used(sales):
    model = tb.train(FEW, sales, "y", fold_by="who", numeric_feature="who")
    assert model.feature_importance()[3] > 0
    assert tb.train(model.params, sales, "y").to_bytes() == model.to_bytes()


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
@pytest.mark.parametrize("params", [{"rounds": 30}, FEW | {"fallbacks": ["when", "shop"]}])
def test_onnx_agrees_on_later_dates_and_new_categories(sales, tmp_path, params):
    X = sales[["when", "shop", "x"]]
    model = tb.train(params, X, sales.y)
    model.save(tmp_path / "m.onnx")
    later = X.assign(when=X.when + pd.Timedelta(days=500))
    rows = pd.concat([X, later, X.assign(shop="new"), later.assign(shop="new")])
    codes = {name: code for code, name in enumerate(model.categories["shop"])} | {"new": -1}
    seconds = (rows.when - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    numbers = np.column_stack([seconds, rows.shop.map(codes), rows.x])
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    found = session.run(None, {session.get_inputs()[0].name: numbers})[0]
    np.testing.assert_allclose(found.ravel(), model.predict(rows), atol=1e-4)


@pytest.mark.filterwarnings("ignore::tallyboost.TallyWarning")
def test_a_model_says_what_other_libraries_cannot_hold(sales, tmp_path):
    X = sales[["when", "shop", "x"]]
    model = tb.train(FEW, X, sales.y)
    assert "calendar" in model.beyond_portable and "portable=True" in repr(model)
    with pytest.raises(tb.ModelError):
        model.save(tmp_path / "m.txt")
    model = tb.TallyRegressor(**FEW, portable=True).fit(X, sales.y).model_
    assert model.beyond_portable is None and "portable" not in repr(model)
    model.save(tmp_path / "m.txt")
