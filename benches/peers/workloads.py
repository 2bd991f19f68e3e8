"""What is trained: the table of workloads, their data and the test loss."""

import inspect
import os
import tempfile
import zlib
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# The types in the raw files that workers read and write. Predictions are stored like labels.
X_TYPE, Y_TYPE, INDEX_TYPE, OFFSET_TYPE = "<f4", "<f8", "<i4", "<i8"


@dataclass(frozen=True)
class Params:
    """Settings that every engine matches, by Tallyboost's names. The defaults are `plain`.

    A new field needs its translation for each peer in `worker.py`.
    """

    rounds: int = 100
    learning_rate: float = 0.1
    grow_policy: str = "depthwise"
    # For both, 0 is no limit.
    max_depth: int = 6
    max_leaves: int = 0
    reg_lambda: float = 1.0
    min_child_weight: float = 1.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    max_cat_threshold: int = 32
    max_bin: int = 256

    def leaves(self) -> int:
        """The most leaves that a tree can have."""
        return self.max_leaves or 1 << self.max_depth


@dataclass(frozen=True)
class Workload:
    """A shape of synthetic data or a real data set, and how to train on it."""

    rows: int
    features: int
    test_rows: int = 100_000
    params: Params = field(default_factory=Params)
    objective: str = "logistic"
    classes: int = 2
    # A folder under `TALLYBOOST_DATA`, of Parquet files or, if sparse, libsvm files.
    source: str | None = None
    sparse: bool = False

    def reduced(self) -> "Workload":
        """For a quick run: a tenth of the rows, though enough for full trees, or of the rounds."""
        if self.source:
            return self.with_rounds(self.params.rounds // 10)
        return replace(self, rows=max(self.rows // 10, min(self.rows, 10_000)))

    def with_rounds(self, rounds: int) -> "Workload":
        """The same, for another number of rounds."""
        return replace(self, params=replace(self.params, rounds=rounds))


TALL = Workload(1_000_000, 28)
REAL = [
    Workload(193_280, 14, 48_320, objective="squared", source="datasets/sgemm"),
    Workload(261_876, 24, 65_470, source="datasets/flights"),
    Workload(213_853, 23, 53_464, source="datasets/weather_aus"),
    Workload(22_500, 23, 7_500, source="suite/credit_default"),
    Workload(24_576, 9, 8_193, source="suite/amazon_access"),
    Workload(19_446, 11, 6_483, objective="softmax", classes=5, source="suite/crash_injury"),
    Workload(16_000, 16, 4_000, objective="softmax", classes=26, source="datasets/letter"),
    Workload(4_000, 784, 1_000, objective="softmax", classes=10, source="datasets/mnist_5k"),
    Workload(
        10_003,
        10_292,
        3_080,
        objective="softmax",
        classes=77,
        source="datasets/banking77",
        sparse=True,
    ),
]
WORKLOADS = {
    "tall": TALL,
    "wide": Workload(50_000, 500, test_rows=50_000),
    "small": Workload(10_000, 20, params=Params(rounds=500)),
    "leafwise": replace(TALL, params=Params(grow_policy="lossguide", max_depth=0, max_leaves=255)),
    "sampled": replace(TALL, params=Params(subsample=0.5, colsample_bytree=0.5)),
} | {Path(str(workload.source)).name: workload for workload in REAL}


def synthesize(
    rows: int, features: int, seed: int
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Standard normal features, and a 0/1 label drawn from a logistic model of them.

    Features act in groups of five, each group weaker than the last: a slope, a wave, a
    product of two and a threshold. At least a quarter of the features, and all but 50 of a
    wide table, are noise. The rule depends only on the width, so another seed gives a test set.
    """
    draws = np.random.default_rng(seed)
    x = draws.standard_normal((rows, features), dtype=np.float32)
    # Scattered, so that the order of the columns favours no layout in memory.
    order = np.random.default_rng(features).permutation(features)
    margin = np.zeros(rows)
    for group in range(min(features * 3 // 4, 50) // 5):
        a, b, c, d, e = x[:, order[5 * group : 5 * group + 5]].astype(np.float64).T
        terms = 0.8 * a + np.sin(2 * b) + 0.8 * c * d + np.where(abs(e) > 0.7, 0.5, -0.5)
        margin += terms / (1 + group) ** 0.75
    return x, (draws.logistic(size=rows) < margin).astype(np.float64)


def convert_libsvm(source: Path, target: Path) -> NDArray[np.float64]:
    """Writes a file's values to `target`, with `.indices` and `.offsets` beside it, as CSR.

    Returns the labels.
    """
    rows = [line.split() for line in source.read_text().splitlines()]
    entries = np.array([entry.split(":") for row in rows for entry in row[1:]], dtype=np.float64)
    entries[:, 1].astype(X_TYPE).tofile(target)
    (entries[:, 0] - 1).astype(INDEX_TYPE).tofile(f"{target}.indices")
    np.cumsum([0] + [len(row) - 1 for row in rows]).astype(OFFSET_TYPE).tofile(f"{target}.offsets")
    return np.array([row[0] for row in rows], dtype=np.float64)


def convert_parquet(source: Path, target: Path) -> NDArray[np.float64]:
    """Writes a file's features to `target` as one matrix, and returns the labels.

    Text becomes its position among the sorted values of the training file, and the numbers of
    those columns go to `categorical`. Missing values and unseen text become NaN.
    """
    read, compute = import_module("pyarrow.parquet").read_table, import_module("pyarrow.compute")
    table, train = read(source), read(source.with_stem("train"))
    columns, categorical = [], []
    for number, name in enumerate(train.drop_columns("target").column_names):
        column = table[name]
        if "string" in str(column.type):
            column = compute.index_in(column, train[name].drop_null().unique().sort())
            categorical.append(number)
        columns.append(column.to_numpy())
    np.column_stack(columns).astype(X_TYPE).tofile(target)
    target.with_name("categorical").write_text(" ".join(map(str, categorical)))
    return np.array(table["target"].to_numpy(), dtype=np.float64)


def categorical_columns(data: Path) -> list[int]:
    """The numbers of the columns in a workload's folder that hold category codes."""
    path = data / "categorical"
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def materialize(workload: Workload, cache: Path) -> Path:
    """The folder with a workload's `x_train`, `y_train`, `x_test` and `y_test`, made once."""
    is_table = workload.source and not workload.sparse
    recipe = zlib.crc32(inspect.getsource(convert_parquet if is_table else synthesize).encode())
    folder = cache / f"{workload.rows}x{workload.features}-{workload.test_rows}-{recipe:08x}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            for part, rows, seed in ("train", workload.rows, 1), ("test", workload.test_rows, 2):
                if workload.source:
                    stem = Path(os.environ["TALLYBOOST_DATA"], workload.source, part)
                    convert = convert_libsvm if workload.sparse else convert_parquet
                    suffix = ".libsvm" if workload.sparse else ".parquet"
                    y = convert(stem.with_suffix(suffix), draft / f"x_{part}")
                else:
                    x, y = synthesize(rows, workload.features, seed)
                    x.astype(X_TYPE, copy=False).tofile(draft / f"x_{part}")
                y.astype(Y_TYPE, copy=False).tofile(draft / f"y_{part}")
            draft.rename(folder)
    return folder


def loss(workload: Workload, y: NDArray[np.float64], predictions: NDArray[np.float64]) -> float:
    """RMSE for `squared`, otherwise the log loss. Predictions are flat and row-major."""
    outputs = workload.classes if workload.objective == "softmax" else 1
    if predictions.size != y.size * outputs:
        raise ValueError(f"{predictions.size} predictions, not {y.size * outputs}")
    if not np.isfinite(predictions).all():
        raise ValueError("a prediction is not finite")
    if workload.objective == "squared":
        return float(np.sqrt(np.mean((predictions - y) ** 2)))
    if predictions.min() < 0 or predictions.max() > 1:
        raise ValueError("a prediction is not a probability")
    if workload.objective == "softmax":
        of_label = predictions.reshape(-1, outputs)[np.arange(y.size), y.astype(np.intp)]
    else:
        of_label = np.where(y == 1, predictions, 1 - predictions)
    # An engine that answers in f32 can round a probability to 0 or 1.
    return float(-np.mean(np.log(np.maximum(of_label, 1e-15))))
