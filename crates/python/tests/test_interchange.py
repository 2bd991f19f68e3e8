"""Random tables and settings, both ways, against the real XGBoost, LightGBM and ONNX Runtime.

TALLYBOOST_SEEDS sets how many cases each test draws.
"""

import os
from dataclasses import dataclass

import lightgbm as lgb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost as xgb

import tallyboost as tb

SEEDS = range(int(os.environ.get("TALLYBOOST_SEEDS", "100")))
ROWS = 300

pytestmark = pytest.mark.filterwarnings("ignore")


@dataclass(eq=False)
class Kind:
    """A sort of column, by the values that it draws from."""

    values: object
    dtype: str = "float64"
    #: Whether it has pandas' categorical type, or is only named as categorical.
    typed: bool = False
    declared: bool = False
    #: The formats that cannot hold it.
    refused: str = ""


def category(values, dtype="object", refused=""):
    return Kind(values, dtype, typed=True, refused=refused)


SPREAD = np.random.default_rng(0).normal(size=5000)
FLOAT32 = "xgboost onnx-float32"
NUMBERS = [
    Kind(SPREAD),
    Kind(SPREAD, "float32"),
    Kind(SPREAD.clip(0)),
    Kind(SPREAD.round(1)),
    Kind(37.7 + SPREAD / 10),
    Kind(1.7e9 + 86400 * np.arange(400)),
    Kind(range(-3, 9), "int8"),
    Kind(range(3), "int64"),
    Kind(range(0, 10**6, 997), "uint32"),
    Kind([False, True], "bool"),
    Kind([7]),
    Kind(1.7e9 + np.arange(600), refused=FLOAT32),
    Kind([1e-40, 2e-40, 3e-40], refused="lightgbm"),
]
FRACTIONS = Kind([0.5, 1, 1.5], declared=True, refused="xgboost lightgbm")
DECLARED = [
    Kind(range(6), "int64", declared=True),
    Kind([1, 2, 3, 5, 8, 13], "int32", declared=True),
    Kind([1010, 2100, 9999], declared=True),
    Kind([False, True], "bool", declared=True),
    Kind([-1, 0, 1], "int64", declared=True, refused="xgboost lightgbm"),
    FRACTIONS,
]
TYPED = [
    category(list("fedcba")),
    category(["no", "yes"]),
    category([f"s{i}" for i in range(40)]),
    category([" a", "a", "b ", "", " ", "NA", "null"]),
    category(["1000", "2000", "30", "+4"]),
    category(["007", "7", "1.0", "true"]),
    category(["東京", "é", "e\u0301", "z", 'a,"b"\n']),
    category([30, -5, 2**40, 7], "int64"),
    category(range(1, 13), "int32"),
    category([1, 2, 40000], "uint16"),
    category([0.1, 2.0, -1e-7, np.inf], "float64", refused="xgboost"),
    category([0.1, 0.2, 0.3], "float32", refused="xgboost"),
    category([1, 2, 3], "float64", refused="xgboost"),
    category([True, False], "bool", refused="xgboost"),
]
CONTAINERS = {
    "pandas": NUMBERS + DECLARED + TYPED,
    "nullable": NUMBERS + DECLARED + TYPED,
    "arrow": NUMBERS + DECLARED,
    "polars": NUMBERS + DECLARED,
    "array": NUMBERS + DECLARED,
    "sparse": NUMBERS,
}


def pick(random, options):
    return options[random.integers(len(options))]


class Table:
    """A few columns in one container, and a signal that depends on each."""

    def __init__(self, random, allows=lambda kind: True):
        self.container = pick(random, [*CONTAINERS, "pandas", "pandas"])
        kinds = [kind for kind in CONTAINERS[self.container] if allows(kind)]
        self.kinds = [pick(random, kinds) for _ in range(random.integers(1, 6))]
        self.signal = random.normal(scale=0.1, size=ROWS)
        stem = pick(random, ["x", "größe", "my col "])
        columns = {f"{stem}{i}": self.column(random, kind) for i, kind in enumerate(self.kinds)}
        self.frame = pd.DataFrame(columns)
        self.declared = [i for i, kind in enumerate(self.kinds) if kind.declared]
        self.X = self.contain(random)

    def column(self, random, kind):
        values = pd.Index(list(kind.values), dtype=kind.dtype)
        count = len(values)
        codes = random.permutation(np.resize(random.permutation(count), ROWS))
        smooth = np.sin(3 * values.argsort().argsort() / count)
        self.signal += (random.normal(size=count) if count < 50 else smooth)[codes]
        can_miss = kind.typed or kind.dtype.startswith("float") or self.container == "nullable"
        is_missing = random.random(ROWS) < pick(random, [0, 0.1]) * can_miss
        is_missing &= self.container != "sparse"
        self.signal += is_missing
        if kind.typed:
            codes = np.where(is_missing, -1, codes)
            return pd.Categorical.from_codes(codes, values, ordered=random.random() < 0.2)
        series = pd.Series(values[codes])
        if self.container == "nullable":
            series = series.convert_dtypes(convert_integer=not kind.dtype.startswith("float"))
        return series.mask(is_missing) if is_missing.any() else series

    def contain(self, random):
        match self.container:
            case "arrow":
                return pa.Table.from_pandas(self.frame)
            case "polars":
                return pl.from_pandas(self.frame)
            case "array":
                return self.frame.to_numpy(pick(random, [np.float64, np.float32]))
            case "sparse":
                is_stored = random.random(self.frame.shape) < 0.7
                self.signal += ~is_stored[:, 0]
                return scipy.sparse.csr_matrix(self.frame.to_numpy(np.float64) * is_stored)
        return self.frame

    def labels(self, sort):
        y = self.signal
        return {
            "real": y,
            "positive": np.exp(y / 4),
            "counts": np.exp(y / 4).round(),
            "zeros": 0 * y,
            "binary": (y > np.median(y)).astype(int),
            "classes": y.argsort().argsort() * 3 // ROWS,
            "several": np.c_[y, np.cos(y)],
            "flags": np.c_[y > np.median(y), y > np.inf].astype(int),
        }[sort]

    def numbers(self, model):
        """What an ONNX graph takes: a code for each value of a categorical type."""
        if self.container == "array":
            return self.X
        if self.container == "sparse":
            return model.explain(self.X).data
        rows = self.frame.copy()
        for (name, values), kind in zip(self.frame.items(), self.kinds, strict=True):
            if kind.typed:
                rows[name] = model.explain(self.frame).data[:, self.frame.columns.get_loc(name)]
            else:
                rows[name] = values.to_numpy(np.float64, na_value=np.nan)
        return rows.to_numpy(np.float64)


def assert_agree(found, expected, tolerance):
    expected = np.asarray(expected, np.float64)
    np.testing.assert_allclose(
        np.reshape(found, expected.shape), expected, rtol=tolerance, atol=tolerance
    )


def score(format, path, table, model):
    if format == "lightgbm":
        return lgb.Booster(model_file=path).predict(table.X, num_threads=1)
    if format == "xgboost":
        booster = xgb.Booster({"nthread": 1}, model_file=path)
        copied = booster.predict(xgb.DMatrix(table.X, enable_categorical=True))
        assert_agree(booster.inplace_predict(table.X), copied, 1e-6)
        return copied
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    rows = table.numbers(model).astype(np.float64 if format == "onnx" else np.float32)
    return session.run(["prediction"], {"input": rows})[0]


OUR_LOSSES = [
    ("real", {"objective": "squared"}),
    ("real", {"objective": "absolute"}),
    ("real", {"objective": "huber"}),
    ("real", {"objective": "quantile", "quantiles": [0.8]}),
    ("real", {"objective": "quantile", "quantiles": [0.4, 0.5, 0.6]}),
    ("several", {"objective": "squared"}),
    ("counts", {"objective": "poisson"}),
    ("positive", {"objective": "gamma"}),
    ("positive", {"objective": "tweedie"}),
    ("binary", {"objective": "logistic"}),
    ("classes", {"objective": "softmax"}),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_scores_the_training_data_as_we_do_or_is_refused(seed, tmp_path):
    random = np.random.default_rng([1, seed])
    table, (sort, loss) = Table(random), pick(random, OUR_LOSSES)
    settings = {
        "preset": pick(random, ["plain", "xgboost", "lightgbm"]),
        "max_bin": pick(random, [8, 256]),
        "category_encoding": pick(random, ["sets", "sets", "statistics", "codes"]),
        **pick(random, [{}, {"max_leaves": 9}, {"num_parallel_tree": 2, "subsample": 0.7}]),
    }
    params = {"rounds": 4, "learning_rate": 0.5, "threads": 1} | loss | settings
    model = tb.train(params, table.X, table.labels(sort), categorical_feature=table.declared)
    expected = model.predict(table.X)
    for format, name, tolerance in [
        ("lightgbm", "m.txt", 1e-12),
        ("xgboost", "m.json", 1e-5),
        ("onnx", "m.onnx", 1e-5),
        ("onnx-float32", "m.onnx", 1e-5),
    ]:
        path = str(tmp_path / name)
        try:
            model.save(path, format)
        except tb.ModelError as error:
            causes = zip(model.feature_names, table.kinds, strict=True)
            causes = [f'"{name}"' for name, kind in causes if format in kind.refused.split()]
            causes += ["3 quantiles"] * (format == "lightgbm")
            assert any(cause in str(error) for cause in causes), error
            continue
        assert_agree(score(format, path, table, model), expected, tolerance)
        if not format.startswith("onnx"):
            assert_agree(tb.load(path).predict(table.X), expected, tolerance)


XGBOOST_LOSSES = [
    ("real", {"objective": "reg:squarederror"}),
    ("real", {"objective": "reg:absoluteerror"}),
    ("real", {"objective": "reg:pseudohubererror"}),
    ("real", {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}),
    ("real", {"objective": "reg:expectileerror", "expectile_alpha": 0.3}),
    ("real", {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.5, 0.9]}),
    ("several", {}),
    ("several", {"multi_strategy": "multi_output_tree"}),
    ("positive", {"objective": "reg:squaredlogerror"}),
    ("positive", {"objective": "reg:gamma"}),
    ("positive", {"objective": "reg:tweedie"}),
    ("positive", {"objective": "survival:cox"}),
    ("counts", {"objective": "count:poisson"}),
    ("zeros", {"objective": "count:poisson"}),
    ("binary", {"objective": "binary:logistic"}),
    ("binary", {"objective": "binary:logitraw"}),
    ("binary", {"objective": "rank:ndcg"}),
    ("flags", {"objective": "binary:logistic"}),
    ("classes", {"objective": "multi:softprob", "num_class": 3}),
    ("classes", {"objective": "multi:softmax", "num_class": 3}),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_import_scores_as_xgboost_does(seed, tmp_path):
    random = np.random.default_rng([2, seed])
    table = Table(random, lambda kind: "xgboost" not in kind.refused or kind in NUMBERS)
    sort, loss = pick(random, XGBOOST_LOSSES)
    settings = [
        {},
        {"grow_policy": "lossguide", "max_leaves": 9},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"booster": "dart", "rate_drop": 0.5},
        {"max_cat_to_onehot": 100, "gamma": 1},
    ]
    types = ["c" if kind.typed or kind.declared else "q" for kind in table.kinds]
    rows = xgb.DMatrix(table.X, table.labels(sort), feature_types=types, enable_categorical=True)
    booster = xgb.train({"nthread": 1, "max_depth": 4} | loss | pick(random, settings), rows, 4)
    path = tmp_path / pick(random, ["m.json", "m.ubj"])
    booster.save_model(path)
    model = tb.load(path)
    assert_agree(model.predict(table.X), booster.predict(rows), 1e-5)
    assert_agree(model.predict(table.X, pred_leaf=True), booster.predict(rows, pred_leaf=True), 0)
    if sort in ("classes", "binary"):
        found, expected = (
            it.predict(X, pred_contribs=True) for it, X in [(model, table.X), (booster, rows)]
        )
        np.testing.assert_allclose(found, expected, atol=1e-4)


LIGHTGBM_LOSSES = [
    *(("real", {"objective": name}) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")),
    ("real", {"objective": "l2", "reg_sqrt": True}),
    *(("positive", {"objective": name}) for name in ("poisson", "gamma", "tweedie")),
    *(("binary", {"objective": name}) for name in ("binary", "xentropy", "xentlambda")),
    ("zeros", {"objective": "binary"}),
    ("classes", {"objective": "multiclass", "num_class": 3}),
    ("classes", {"objective": "multiclassova", "num_class": 4, "sigmoid": 0.7}),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_import_scores_as_lightgbm_does(seed, tmp_path):
    random = np.random.default_rng([3, seed])
    table = Table(random, lambda kind: kind is not FRACTIONS)
    sort, loss = pick(random, LIGHTGBM_LOSSES)
    settings = [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting": "dart"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
        {"max_cat_to_onehot": 100},
        {"linear_tree": loss["objective"] == "l2"},
    ]
    params = {"num_threads": 1, "verbose": -1, "min_data_per_group": 5, "min_data_in_leaf": 5}
    # LightGBM splits a column of categorical type as a number unless it is named too.
    named = [i for i, kind in enumerate(table.kinds) if kind.typed and random.random() < 0.7]
    named = sorted(named + table.declared) if random.random() < 0.7 else "auto"
    rows = lgb.Dataset(table.X, table.labels(sort), categorical_feature=named)
    booster = lgb.train(params | loss | pick(random, settings), rows, 4)
    booster.save_model(path := tmp_path / "m.txt")
    try:
        model = tb.load(path)
        model.predict(table.X)
    except (tb.ModelError, tb.DataError) as error:
        # Only then can the file leave it open which column a list is for.
        typed = [i for i, kind in enumerate(table.kinds) if kind.typed]
        ordered = [i for i in typed if table.frame.dtypes.iloc[i].ordered]
        assert ordered if named == "auto" else named != typed
        assert "pandas_columns:" in str(error)
        head, last = path.read_text().split("pandas_categorical:")
        path.write_text(f"{head}pandas_columns:{typed}\npandas_categorical:{last}")
        model = tb.load(path)
    assert_agree(model.predict(table.X), booster.predict(table.X), 1e-9)
    leaves = booster.predict(table.X, pred_leaf=True)
    assert_agree(model.predict(table.X, pred_leaf=True), leaves, 0)
