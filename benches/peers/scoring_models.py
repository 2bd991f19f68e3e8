"""What is scored: the table of models, and making each one's folder.

A folder holds `x`, the rows to score, and the model in each format that can hold it:
`xgboost.json`, `lightgbm.txt` and, if that is the original, `model.tally`. Rust gives that one
categories as codes, from `x_codes`.
"""

import json
import subprocess
import sys
import tempfile
import warnings
import zlib
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines import install
from onnx_graphs import read_trees
from workloads import (
    WORKLOADS,
    X_TYPE,
    Y_TYPE,
    Workload,
    categorical_columns,
    materialize,
    synthesize,
)

BATCH_ROWS = 100_000
# Every third column lacks this share of its values.
MISSING_SHARE = 0.2
# The columns that become categories, and how many each has. They lack no values, because
# LightGBM's format cannot hold all the ways in which XGBoost would split those off.
CATEGORIES = {1: 3, 5: 7, 11: 12, 16: 24, 22: 50, 26: 100, 31: 1_000}
# The first rows of a real set that the default preset trains on.
AUTO_TRAINING_ROWS = 30_000


@dataclass(frozen=True)
class Long:
    """A model of Tallyboost's `plain` preset, with the number of rows for each task on it."""

    params: dict[str, int]
    tasks: dict[str, int]
    data: Workload = field(default=Workload(500_000, 28, test_rows=200_000))

    def make(self, folder: Path, cache: Path, worker: str) -> None:
        """Trains on squared error, so that SHAP's weights are the same in every format."""
        data = materialize(self.data, cache)
        params = {"objective": "squared"} | {key: str(value) for key, value in self.params.items()}
        files = {"x": data / "x_train", "y": data / "y_train", "model": folder}
        recipe = {"features": self.data.features, "params": params, **files}
        (folder / "recipe.json").write_text(json.dumps(recipe, default=str))
        subprocess.run([worker, "train", folder / "recipe.json"], check=True)
        write_rows(folder, read_rows(data / "x_test", self.data.features))


@dataclass(frozen=True)
class Grid:
    """100 trees that XGBoost grows on synthetic columns: `plain`, `missing` or `categories`."""

    params: dict[str, int | str]
    columns: str
    tasks: dict[str, int] = field(default_factory=lambda: {"batch": BATCH_ROWS})
    data: Workload = field(default=Workload(200_000, 33, test_rows=BATCH_ROWS))

    def rows(self, count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Features and labels. With `categories`, values are missing too."""
        x, y = synthesize(count, self.data.features, seed)
        for column, categories in CATEGORIES.items() if self.columns == "categories" else ():
            # Ranges of the value, in an order that tells nothing.
            ranges = np.clip((x[:, column] + 3) / 6 * categories, 0, categories - 1).astype(int)
            x[:, column] = np.random.default_rng(column).permutation(categories)[ranges]
        if self.columns != "plain":
            some = x[:, ::3]
            some[np.random.default_rng([seed, 0]).random(some.shape) < MISSING_SHARE] = np.nan
        return x, y

    def make(self, folder: Path, _cache: Path, worker: str) -> None:
        """Squared error leaves the trees fuller than logistic loss would."""
        install("xgboost")
        xgboost = import_module("xgboost")
        categorical = CATEGORIES if self.columns == "categories" else {}
        types = ["c" if column in categorical else "q" for column in range(self.data.features)]
        x, y = self.rows(self.data.rows, seed=1)
        data = xgboost.QuantileDMatrix(x, y - 0.5, feature_types=types, enable_categorical=True)
        params = {"learning_rate": 0.1, "base_score": 0, **self.params}
        xgboost.train(params, data, 100).save_model(folder / "xgboost.json")
        subprocess.run([worker, "convert", folder], check=True)
        write_rows(folder, self.rows(self.data.test_rows, seed=2)[0])


@dataclass(frozen=True)
class Auto:
    """What the default preset makes of a real data set. `portable` keeps it within peers' reach."""

    data: Workload
    tasks: dict[str, int]

    def make(self, folder: Path, cache: Path, _worker: str) -> None:
        """A set with few rows to test on has them repeated."""
        workload = self.data
        data, first = materialize(workload, cache), slice(AUTO_TRAINING_ROWS)
        x, y = read_rows(data / "x_train", workload.features), np.fromfile(data / "y_train", Y_TYPE)
        params = {"objective": workload.objective, "portable": True, "verbose": 0}
        model = import_module("tallyboost").train(
            params, x[first], y[first], categorical_feature=categorical_columns(data)
        )
        model.save(folder / "model.tally")
        # The referee checks all that matters here of what the exports warn of.
        with warnings.catch_warnings(action="ignore"):
            model.save(folder / "xgboost.json", "xgboost")
            model.save(folder / "lightgbm.txt")
        test = read_rows(data / "x_test", workload.features)
        test = np.resize(scored_alike(test, folder), (self.tasks["batch"], workload.features))
        write_rows(folder, test)
        as_codes(test, x[first], categorical_columns(data)).tofile(folder / "x_codes")


Model = Long | Grid | Auto

SHAPES: dict[str, dict[str, int | str]] = {
    **{f"depth{depth}": {"max_depth": depth} for depth in (4, 6, 8, 10, 12)},
    **{
        f"leaves{leaves}": {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": leaves}
        for leaves in (31, 127, 255)
    },
}
MODELS: dict[str, Model] = {
    **{
        f"{shape}-{columns}": Grid(params, columns)
        for shape, params in SHAPES.items()
        for columns in ("plain", "missing", "categories")
    },
    "auto-adult": Auto(Workload(32_561, 14, 16_281, source="datasets/adult"), {"batch": 20_000}),
    "auto-california_housing": Auto(
        Workload(16_512, 9, 4_128, objective="squared", source="datasets/california_housing"),
        {"batch": 4_096},
    ),
    "auto-flights": Auto(WORKLOADS["flights"], {"batch": 20_000}),
    "auto-weather_aus": Auto(WORKLOADS["weather_aus"], {"batch": 20_000}),
    "auto-letter": Auto(WORKLOADS["letter"], {"batch": 2_048}),
    "shallow": Long(
        {"rounds": 100, "max_depth": 6}, {"batch": 200_000, "shap": 3_000, "row": 200_000}
    ),
    "deep": Long({"rounds": 500, "max_leaves": 255}, {"batch": 20_000, "shap": 200}),
}


@dataclass(frozen=True)
class Facts:
    """What the comparison needs to know of a model and its rows."""

    features: int
    has_missing: bool
    outputs: int
    trees: int
    leaves: int

    @staticmethod
    def read(folder: Path) -> "Facts":
        """From a model's folder."""
        return Facts(**json.loads((folder / "facts.json").read_bytes()))


def scored_alike(x: NDArray[np.float32], folder: Path) -> NDArray[np.float32]:
    """Without the rows that lie so near a threshold that XGBoost's float32 one moves them."""
    files, load = ("xgboost.json", "lightgbm.txt"), import_module("tallyboost").load
    with warnings.catch_warnings(action="ignore"):
        rounded, exact = (load(folder / file).predict(x).reshape(len(x), -1) for file in files)
    alike = np.isclose(rounded, exact, rtol=1e-5, atol=1e-5).all(axis=1)
    if alike.mean() < 0.9:
        raise ValueError("the exports differ on too many rows")
    kept: NDArray[np.float32] = x[alike]
    return kept


def as_codes(
    x: NDArray[np.float32], training: NDArray[np.float32], categorical: list[int]
) -> NDArray[np.float32]:
    """With each category's position among those in training, or -1 for an unknown one."""
    x = x.copy()
    for column in categorical:
        known, values = np.unique(training[:, column]), x[:, column]
        codes = np.where(np.isin(values, known), np.searchsorted(known, values), -1)
        x[:, column] = np.where(np.isnan(values), np.nan, codes)
    return x


def read_rows(path: Path, features: int) -> NDArray[np.float32]:
    """A raw file as a matrix."""
    return np.fromfile(path, X_TYPE).reshape(-1, features)


def write_rows(folder: Path, x: NDArray[np.float32]) -> None:
    """Completes a folder with the rows to score, and the facts."""
    x.astype(X_TYPE, copy=False).tofile(folder / "x")
    trees, _ = read_trees(folder)
    outputs = 1 + max(tree["output"] for tree in trees)
    leaves = sum(tree["left_children"].count(-1) for tree in trees)
    facts = Facts(x.shape[1], bool(np.isnan(x).any()), outputs, len(trees), leaves)
    (folder / "facts.json").write_text(json.dumps(asdict(facts)))


def folder_of(name: str, model: Model, cache: Path, worker: str) -> Path:
    """The folder with a model's files, made once."""
    folder = cache / f"{name}-{zlib.crc32(repr(model).encode()):08x}"
    if not folder.exists():
        print(f"training {name}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            model.make(draft, cache, worker)
            draft.rename(folder)
    return folder
