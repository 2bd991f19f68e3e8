"""Times a prediction of one row from Python: `latency.py`.

Beside a peer, both libraries score the peer's own model of 100 trees on one thread, and must agree.
The calls of a case take turns in short bursts over different rows, and each gets its median burst.
Prints Markdown, and fails if a figure misses its target.
"""

import json
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import report

tb, lightgbm, xgboost = map(import_module, ("tallyboost", "lightgbm", "xgboost"))
pd, sparse = map(import_module, ("pandas", "scipy.sparse"))

TREES = 100
#: The rows that a burst goes through, so that no call finds its own last row in the cache.
ROWS = 64
BURSTS = 9
#: A slow call ends its burst early.
BURST_SECONDS = 0.01
RECORD_MICROSECONDS = 30

Frame = Any
Predict = Callable[[Any], Any]


@dataclass(frozen=True)
class Case:
    """Some rows to score one at a time, and the most that Tallyboost may take for each."""

    name: str
    rows: Sequence[object]
    ours: Predict
    peer: Predict | None = None
    # A share of the peer's time. Without a peer, the target is `RECORD_MICROSECONDS`.
    share: float = 1


def table(rows: int, numbers: int, levels: Sequence[int]) -> tuple[Frame, Frame]:
    """Columns of numbers, and a categorical one for each of `levels`. All bear on the label."""
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, numbers))
    columns: dict[str, object] = {f"x{i}": values[:, i] for i in range(numbers)}
    y = np.sin(values).sum(axis=1) / np.sqrt(numbers) + random.normal(size=rows) / 2
    for i, count in enumerate(levels):
        codes = random.permutation(rows) % count
        labels = [f"value {code:05}" for code in range(count)]
        columns[f"c{i}"] = pd.Categorical.from_codes(codes, labels)
        y += random.normal(size=count)[codes]
    return pd.DataFrame(columns), y


def frames(folder: Path) -> Iterator[Case]:
    """A pandas row against LightGBM, through the model and through the estimator."""
    for width in 15, 200:
        for levels in [], [20] * 5, [60_000]:
            x, y = table(max([3000, *levels]), width - len(levels), levels)
            fitted = lightgbm.LGBMRegressor(n_estimators=TREES, n_jobs=1, verbose=-1)
            # The categorical types keep all their values.
            fitted.fit(x[:3000], y[:3000]).booster_.save_model(path := folder / "lightgbm.txt")
            rows = [x.iloc[i : i + 1].copy() for i in range(ROWS)]
            kinds = f"{len(levels)} of {levels[0]:,} categories" if levels else "all numbers"
            name = f"pandas, {width} columns, {kinds}"
            peer = partial(fitted.booster_.predict, num_threads=1)
            yield Case(name, rows, tb.load(path).predict, peer, 0.5)
            ours = tb.TallyRegressor(n_jobs=1).load_model(path).predict
            yield Case(f"{name}, estimator", rows, ours, fitted.predict, 0.5)


def sparse_rows(folder: Path) -> Iterator[Case]:
    """A CSR row against XGBoost. The same trees and entries are spread over each width."""
    random, used = np.random.default_rng(0), 1 << 10
    words = (used ** random.random((2000, 20))).astype(int)
    places = np.repeat(np.arange(len(words)), words.shape[1]), words.ravel()
    x = sparse.csr_matrix((np.ones(words.size, np.float32), places), (len(words), used))
    y = x @ random.normal(size=used)
    trained = xgboost.train({"nthread": 1}, xgboost.DMatrix(x, y), TREES).save_raw("json")
    for bits in 10, 15, 20:
        width, file = 1 << bits, json.loads(trained)
        step, learner = width // used, file["learner"]
        learner["learner_model_param"]["num_feature"] = str(width)
        for tree in learner["gradient_booster"]["model"]["trees"]:
            tree["tree_param"]["num_feature"] = str(width)
            tree["split_indices"] = [feature * step for feature in tree["split_indices"]]
        (path := folder / "xgboost.json").write_text(json.dumps(file))
        wide = sparse.csr_matrix((x.data, x.indices * step, x.indptr), (x.shape[0], width))
        rows = [wide[i : i + 1] for i in range(ROWS)]
        booster = xgboost.Booster({"nthread": 1}, model_file=path)
        peer = partial(booster.inplace_predict, validate_features=False)
        yield Case(f"CSR, width 2^{bits}", rows, tb.load(path).predict, peer)


def records() -> Iterator[Case]:
    """A dict of scalars, with a time among them, for a plain model and for a default one."""
    for levels in 20, 60_000:
        x, y = table(max(5000, 2 * levels), 10, [levels, 20, 20, 20])
        hours = np.random.default_rng(1).integers(24 * 365, size=len(x))
        x["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
        y += np.cos(hours * np.pi / 12)
        rows = [row | {"when": row["when"].to_pydatetime()} for row in x[:ROWS].to_dict("records")]
        plain = tb.train({"preset": "plain", "rounds": TREES}, x, y)
        fitted = tb.TallyClassifier().fit(x, y > 0, verbose=0)
        default = fitted.model_
        name = f"dict, 15 keys, {len(default.categories['c0']):,} categories"
        yield Case(f"{name}, plain, {plain.num_trees} trees", rows, plain.predict)
        yield Case(f"{name}, default, {default.num_trees} trees", rows, default.predict)
        yield Case(f"{name}, the same, `predict_proba`", rows, fitted.predict_proba)


def burst(predict: Predict, rows: Sequence[object]) -> float:
    """The mean microseconds of a call."""
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < BURST_SECONDS:
        for row in rows[calls % ROWS :][:8]:
            predict(row)
            calls += 1
    return seconds / calls * 1e6


def measure(case: Case) -> tuple[str, bool]:
    """A line of the table, and whether the case meets its target."""
    calls = [case.ours, *([case.peer] if case.peer else [])]
    results = [[predict(row) for row in case.rows[:8]] for predict in calls]
    np.testing.assert_allclose(results[0], results[-1], atol=1e-4, err_msg=case.name)
    bursts = [[burst(predict, case.rows) for predict in calls] for _ in range(BURSTS)]
    ours, *peer = map(statistics.median, zip(*bursts, strict=True))
    if peer:
        is_met = ours < case.share * peer[0]
        rest = f"{peer[0]:,.0f} | {ours / peer[0]:.3f} | {case.share}"
    else:
        is_met, rest = ours < RECORD_MICROSECONDS, f" | | {RECORD_MICROSECONDS} µs"
    return f"| {case.name} | {ours:,.1f} | {rest}{'' if is_met else ', missed'} |", is_met


def main() -> None:
    """Training and loading stay outside the measurement."""
    warnings.simplefilter("ignore", tb.TallyWarning)
    packages = ("lightgbm", "xgboost", "pandas")
    versions = ", ".join(f"{name} {import_module(name).__version__}" for name in packages)
    print(f"# One row from Python\n\n- Hardware: {report.hardware()}")
    print(f"- Versions: tallyboost {tb.__version__}, {versions}\n")
    print("| Row | Tallyboost, µs | Peer, µs | Ratio | Target |\n|---|--:|--:|--:|--:|")
    all_are_met = True
    with tempfile.TemporaryDirectory() as folder:
        for cases in frames(Path(folder)), sparse_rows(Path(folder)), records():
            for case in cases:
                line, is_met = measure(case)
                print(line, flush=True)
                all_are_met &= is_met
    sys.exit(not all_are_met)


if __name__ == "__main__":
    main()
