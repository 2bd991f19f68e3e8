"""The default preset on the real data sets, beside the peers' recorded losses and CatBoost's time.

`cargo xtask defaults` runs this with the names of the sets, or none for all.
"""

import csv
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from engines import install
from training_report import number, table

THREADS = 2
#: Each task's objective and metric.
TASKS = {
    "regression": ("squared", "rmse"),
    "binary": ("logistic", "logloss"),
    "multiclass": ("softmax", "logloss"),
    "poisson": ("poisson", "poisson_deviance"),
    "ranking": ("lambdamart", "ndcg@10"),
}


@dataclass(frozen=True)
class Result:
    """One data set. `recorded` has the peers' losses, by library and settings."""

    name: str
    loss: float
    seconds: float
    catboost_seconds: float | None
    recorded: Mapping[tuple[str, str], float]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result of some work, and its seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def fit_ours(task: str, train: object, test: object) -> tuple[float, float]:
    """The test loss and the seconds to fit. Only the objective and the threads are given."""
    objective, metric = TASKS[task]
    roles = {"poisson": {"exposure": "exposure"}, "ranking": {"qid": "qid"}}.get(task, {})
    label = "label" if isinstance(train, Path) else "target"
    params, train_model = (
        {"objective": objective, "threads": THREADS},
        import_module("tallyboost").train,
    )
    model, seconds = timed(lambda: train_model(params, train, label, **roles))
    score: float = model.evaluate(test, metrics=metric)[metric]
    return 1 - score if task == "ranking" else score, seconds


def time_catboost(entry: Mapping[str, Any], path: Path) -> float:
    """The seconds that CatBoost's defaults take, given the same."""
    catboost, x = import_module("catboost"), import_module("pandas").read_parquet(path)
    y, task, categorical = x.pop("target"), entry["task"], entry["categorical"]
    x[categorical] = x[categorical].fillna("").astype(object)
    more = {"baseline": np.log(x.pop("exposure").to_numpy())} if task == "poisson" else {}
    more |= {"group_id": x.pop("qid")} if task == "ranking" else {}
    kind = {"regression": "Regressor", "poisson": "Regressor", "ranking": "Ranker"}.get(task)
    options = {"thread_count": THREADS, "verbose": False, "allow_writing_files": False}
    loss = {"loss_function": "Poisson"} if task == "poisson" else {}
    model = getattr(catboost, f"CatBoost{kind or 'Classifier'}")(**options, **loss)
    return timed(lambda: model.fit(catboost.Pool(x, y, cat_features=categorical, **more)))[1]


def measure(folder: Path, entry: Mapping[str, Any]) -> Result:
    """Fits both libraries to a set's training file."""
    name = entry["name"]
    with (folder / "peer-scores.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == name]
    recorded = {(row["peer"], row["settings"]): float(row["loss"]) for row in rows}
    paths = [folder / name / f"{part}.{entry['format']}" for part in ("train", "test")]
    read = import_module("pandas").read_parquet if entry["format"] == "parquet" else Path
    loss, seconds = fit_ours(entry["task"], read(paths[0]), read(paths[1]))
    theirs = time_catboost(entry, paths[0]) if ("catboost", "default") in recorded else None
    print(f"{name}: {loss:.5g} in {seconds:.1f} s; CatBoost takes {theirs} s", file=sys.stderr)
    return Result(name, loss, seconds, theirs, recorded)


def report(results: list[Result]) -> str:
    """The table in Markdown, and the total times on the sets that both libraries ran."""
    rows = []
    for it in results:
        peers = (it.recorded.get((peer, "default")) for peer in ("xgboost", "lightgbm", "catboost"))
        losses = [it.loss, *peers, min(it.recorded.values())]
        lowest = min(loss for loss in losses if loss)
        cells = [f"**{x:.5g}**" if x == lowest else number(x, ".5g") for x in losses]
        rows.append([it.name, *cells, f"{it.seconds:.1f}", number(it.catboost_seconds, ".1f")])
    if both := [(it.seconds, it.catboost_seconds) for it in results if it.catboost_seconds]:
        totals = (f"{total:.0f}" for total in np.sum(both, axis=0))
        rows.append(["Total where both ran", *[""] * 5, *totals])
    libraries = ["Tallyboost", "XGBoost", "LightGBM", "CatBoost"]
    return table(["Data set", *libraries, "Best recorded", "Seconds", "CatBoost's"], rows)


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    folder = Path(os.environ["TALLYBOOST_DATA"], "datasets")
    entries = {it["name"]: it for it in json.loads((folder / "datasets.json").read_text())}
    if unknown := set(names) - entries.keys():
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(entries)}")
    versions = {package: install(package) for package in ("catboost", "pandas", "pyarrow")}
    warnings.simplefilter("ignore", import_module("tallyboost").TallyWarning)
    print(report([measure(folder, entries[name]) for name in names or entries]))
    print(f"\nCatBoost {versions['catboost']}, {THREADS} threads.")


if __name__ == "__main__":
    main(sys.argv[1:])
